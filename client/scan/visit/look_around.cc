// Small depth images are binned into columns, with a bit for each height at which something shows.
// A flood from the visitor's feet then finds the floor that can be walked to.
#include "scan/visit/look_around.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <utility>

#include "scan/sampling.h"

namespace splatcollide::scan {
namespace {

constexpr float kQuarterTurn = std::numbers::pi_v<float> / 2;
constexpr float kEyeMeters = 1.35F;
// At this range a cell of floor still gets a row of pixels.
constexpr int kRangeCells = 26;
constexpr int kSideViewPixels = 144;
constexpr int kDownViewPixels = 64;
// Further off, noise or a floater may seem to close a door, so the visitor goes and looks.
constexpr float kSureRangeCells = 16;

// Heights count in bits.
constexpr float kBitMeters = 0.0625F;
constexpr int kFeetBit = 28;
constexpr int kStepBits = 5;       // 0.31 m.
constexpr int kSteepestBits = 6;   // Across three cells, which admits a steep flight of stairs.
constexpr int kChestBits = 16;     // 1 m.
constexpr int kHeadroomBits = 24;  // 1.5 m.
constexpr int kFewestSeenAround = 5;

uint64_t BitsFrom(int low, int high) {
  low = std::max(low, 0);
  high = std::min(high, 63);
  return low > high ? 0 : (UINT64_MAX >> (63 - high)) & (UINT64_MAX << low);
}

class Surroundings {
 public:
  explicit Surroundings(glm::vec3 feet) : feet_(feet), middle_(ColumnOf(feet)) {}

  void AddView(const View& view, DepthImage image, const LevelFrame& frame) {
    const glm::vec3 scale(1 / kCellMeters, 1 / kCellMeters, 1 / kBitMeters);
    const glm::vec3 corner(middle_ - kMargin, feet_.z / kBitMeters - kFeetBit - 0.5F);
    const glm::vec3 eye = frame.FromScene(view.eye) * scale - corner;
    glm::mat3 to_grid = glm::transpose(frame.axes) * view.axes / frame.meter;
    for (int axis = 0; axis < 3; ++axis) to_grid[axis] *= scale;
    for (int row = 0; row < view.height; ++row) {
      for (int column = 0; column < view.width; ++column) {
        const float depth = image.median_depth[row * view.width + column];
        if (!(depth > 0)) continue;
        const glm::vec2 slope = (glm::vec2(column, row) + 0.5F - view.principal_point) / view.focal;
        const glm::vec3 at = eye + to_grid * glm::vec3(slope, 1) * depth;
        if (std::min({at.x, at.y, at.z}) < 0 || std::max(at.x, at.y) >= kSide || at.z >= 64)
          continue;
        columns_[Index(glm::ivec2(at) - kMargin)] |= uint64_t{1} << static_cast<int>(at.z);
      }
    }
    sights_.push_back({view, eye, glm::inverse(to_grid), std::move(image.median_depth)});
  }

  [[nodiscard]] std::vector<FloorCell> Flood() const {
    std::vector<bool> reached(columns_.size());
    std::vector<Place> places = FindSeed();
    if (!places.empty()) reached[Index(places[0].offset)] = true;
    std::vector<FloorCell> cells;
    for (size_t next = 0; next < places.size(); ++next) {
      const Place place = places[next];
      const Footing footing = Judge(place);
      cells.push_back({middle_ + place.offset,
                       feet_.z + static_cast<float>(place.bit - kFeetBit) * kBitMeters, footing});
      if (footing != Footing::kOpen) continue;
      for (const glm::ivec2 step : kAround) {
        const glm::ivec2 offset = place.offset + step;
        if (reached[Index(offset)]) continue;
        reached[Index(offset)] = true;
        places.push_back({offset, FloorBit({offset, place.bit}).value_or(place.bit)});
      }
    }
    return cells;
  }

 private:
  static constexpr int kMargin = kRangeCells + 2;
  static constexpr int kSide = 2 * kMargin + 1;

  struct Place {
    glm::ivec2 offset;  // From the visitor's column.
    int bit;
  };

  struct Sight {
    View view;
    glm::vec3 eye;  // In the grid.
    glm::mat3 from_grid;
    std::vector<float> depths;
  };

  static size_t Index(glm::ivec2 offset) {
    return (offset.y + kMargin) * kSide + offset.x + kMargin;
  }

  // The highest thing within a step of a height.
  [[nodiscard]] std::optional<int> FloorBit(Place place) const {
    const uint64_t near =
        columns_[Index(place.offset)] & BitsFrom(place.bit - kStepBits, place.bit + kStepBits);
    return near == 0 ? std::nullopt : std::optional(63 - std::countl_zero(near));
  }

  [[nodiscard]] bool IsBlocked(Place place) const {
    return (columns_[Index(place.offset)] &
            BitsFrom(place.bit + kStepBits + 1, place.bit + kHeadroomBits)) != 0;
  }

  // Splats right beside the eye smear over the view, and may hide the wall that they belong to. So
  // an empty column proves nothing unless the view passes through it.
  [[nodiscard]] bool IsVeiled(Place place) const {
    const glm::vec3 chest = glm::vec3(place.offset + kMargin, place.bit + kChestBits) + 0.5F;
    return std::ranges::any_of(sights_, [&](const Sight& sight) {
      const View& view = sight.view;
      const glm::vec3 local = sight.from_grid * (chest - sight.eye);
      if (local.z <= 0) return false;
      const glm::vec2 pixel = glm::vec2(local) / local.z * view.focal + view.principal_point;
      if (pixel != glm::clamp(pixel, glm::vec2(0), glm::vec2(view.width, view.height) - 0.5F)) {
        return false;
      }
      const glm::ivec2 at(pixel);
      const float depth = sight.depths[at.y * view.width + at.x];
      return depth != 0 && !(depth > local.z);
    });
  }

  [[nodiscard]] Footing Judge(Place place) const {
    const float range = glm::length(glm::vec2(place.offset));
    if (range > kRangeCells) return Footing::kUnsure;
    bool blocked = IsBlocked(place);
    int seen = 0;
    int lowest = place.bit;
    int highest = place.bit;
    for (const glm::ivec2 step : kAround) {
      const Place beside{place.offset + step, place.bit};
      blocked = blocked || IsBlocked(beside);
      const std::optional<int> floor = FloorBit(beside);
      if (!floor) continue;
      ++seen;
      lowest = std::min(lowest, *floor);
      highest = std::max(highest, *floor);
    }
    if (!FloorBit(place)) return Footing::kUnsure;
    if (blocked || highest - lowest > kSteepestBits) {
      return range <= kSureRangeCells ? Footing::kEdge : Footing::kUnsure;
    }
    return seen >= kFewestSeenAround && !IsVeiled(place) ? Footing::kOpen : Footing::kUnsure;
  }

  // The open place nearest to the feet, if there is one within half a metre.
  [[nodiscard]] std::vector<Place> FindSeed() const {
    for (int distance = 0; distance <= 4; ++distance) {
      for (const glm::ivec2 step : kAround) {
        const glm::ivec2 offset = distance * step;
        const std::optional<int> floor = FloorBit({offset, kFeetBit});
        if (floor && Judge({offset, *floor}) == Footing::kOpen) return {{offset, *floor}};
      }
    }
    return {};
  }

  glm::vec3 feet_;
  glm::ivec2 middle_;
  std::vector<Sight> sights_;
  std::vector<uint64_t> columns_ = std::vector<uint64_t>(size_t{kSide} * kSide);
};

}  // namespace

Visitor::Visitor(const Splats& splats, const LevelFrame& frame)
    : frame_(frame),
      renderer_(splats, kNearMeters * frame.meter, Renderer::Alpha::kOpaqueAboveHalf) {}

std::vector<FloorCell> Visitor::LookAround(glm::vec3 feet) {
  const float far = (kRangeCells + 2) * kCellMeters * frame_.meter;
  const glm::vec3 eye = feet + glm::vec3(0, 0, kEyeMeters);
  Surroundings surroundings(feet);
  const auto add = [&](const View& view) {
    surroundings.AddView(view, renderer_.Render(view, far), frame_);
  };
  add(frame_.Look(eye, 0, -kQuarterTurn, kDownViewPixels));
  for (const float side : {0.0F, 1.0F, 2.0F, 3.0F}) {
    View view = frame_.Look(eye, side * kQuarterTurn, 0, kSideViewPixels);
    // The top quarter shows only what is over the visitor's head.
    view.height -= kSideViewPixels / 4;
    view.principal_point.y /= 2;
    add(view);
  }
  return surroundings.Flood();
}

std::vector<float> Visitor::DepthsAlongUp(glm::vec3 eye, float sign, float spread,
                                          float max_meters) {
  constexpr int kPixels = 16;
  View view = frame_.Look(eye, 0, sign * kQuarterTurn, kPixels);
  view.focal /= spread;
  std::vector<float> depths = renderer_.Render(view, max_meters * frame_.meter).median_depth;
  std::erase_if(depths, [](float depth) { return !(depth > 0); });
  for (float& depth : depths) depth /= frame_.meter;
  return depths;
}

std::optional<float> Visitor::MeasureDrop(glm::vec3 eye, float max_meters) {
  constexpr float kSpread = 0.2F;
  std::vector<float> depths = DepthsAlongUp(eye, -1, kSpread, max_meters);
  return depths.empty() ? std::nullopt : std::optional(Quantile(depths, 0.5));
}

std::optional<float> Visitor::MeasureHeadroom(glm::vec3 eye, float max_meters) {
  constexpr float kSpread = 0.5F;
  const std::vector<float> depths = DepthsAlongUp(eye, 1, kSpread, max_meters);
  return depths.empty() ? std::nullopt : std::optional(std::ranges::min(depths));
}

}  // namespace splatcollide::scan
