// Frontier exploration (Yamauchi, 1997): look around, walk to where the known floor ends, and look
// again.
#include "scan/visit/explore.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "scan/sampling.h"
#include "scan/visit/look_around.h"

namespace splatcollide::scan {
namespace {

// A second look from nearer than this to an earlier one shows nothing new.
constexpr float kMinStrideMeters = 0.6F;
// In a wide place under the sky, a look behind every bush would take minutes and find no room.
constexpr size_t kStopsInSmallPlace = 500;
constexpr float kOutdoorStrideMeters = 1.9F;
// 62,500 square metres, or 20,000 stops, bound the time and memory of a scene at the wrong scale.
constexpr size_t kMaxCells = 4'000'000;
constexpr size_t kMaxStops = 20'000;

class Explorer {
 public:
  Explorer(const Splats& splats, const LevelFrame& frame, float reach_meters, bool is_outdoors)
      : visitor_(splats, frame),
        frame_(frame),
        reach_meters_(reach_meters),
        is_outdoors_(is_outdoors) {}

  Walk WalkFromAbove(glm::vec3 point) {
    constexpr float kLiftMeters = 0.5F;  // A point on the floor may be just under its splats.
    constexpr float kMaxDropMeters = 100;
    const auto drop = visitor_.MeasureDrop(point + glm::vec3(0, 0, kLiftMeters), kMaxDropMeters);
    return drop ? WalkFrom(point + glm::vec3(0, 0, kLiftMeters - *drop)) : Walk();
  }

  Walk WalkFrom(glm::vec3 start) {
    walk_ = {.frame = frame_};
    start_ = start;
    stops_ = 0;
    frontier_.clear();
    queued_.clear();
    visited_in_stop_.clear();
    StopAt(start);
    for (; !frontier_.empty(); frontier_.pop_front()) {
      const uint32_t index = frontier_.front();
      if (!IsFrontier(index)) continue;
      if (stops_ > kMaxStops || walk_.floor.cells().size() > kMaxCells) {
        walk_.ended_at_limit = true;
        break;
      }
      StopAt(walk_.floor.cells()[index].Center());
      MarkVisitedAround(index);
    }
    walk_.floor.FindHoles();
    walk_.floor.FindFurniture();
    return std::move(walk_);
  }

 private:
  [[nodiscard]] bool IsFrontier(uint32_t index) const {
    if (visited_in_stop_[index] != 0) return false;
    bool beside_unsure = false;
    walk_.floor.ForEachNeighbour(index, [&](uint32_t other) {
      beside_unsure |= walk_.floor.cells()[other].footing == Footing::kUnsure;
    });
    return beside_unsure;
  }

  void MarkVisitedAround(uint32_t index) {
    const bool strides_out = is_outdoors_ && stops_ > kStopsInSmallPlace;
    visited_in_stop_[index] = stops_;
    walk_.floor.Spread(
        index, strides_out ? kOutdoorStrideMeters : kMinStrideMeters,
        [&](uint32_t cell) { return std::exchange(visited_in_stop_[cell], stops_) != stops_; });
  }

  void StopAt(glm::vec3 feet) {
    ++stops_;
    for (const FloorCell& sight : visitor_.LookAround(feet)) {
      if (glm::distance(glm::vec2(sight.Center()), glm::vec2(start_)) > reach_meters_) {
        walk_.ended_at_reach = true;
        continue;
      }
      const uint32_t index = walk_.floor.Merge(sight);
      visited_in_stop_.resize(walk_.floor.cells().size());
      queued_.resize(visited_in_stop_.size());
      if (sight.footing != Footing::kOpen || queued_[index]) continue;
      queued_[index] = true;
      frontier_.push_back(index);
    }
  }

  Visitor visitor_;
  LevelFrame frame_;
  float reach_meters_;
  bool is_outdoors_;
  // Of the walk under way.
  Walk walk_;
  size_t stops_ = 0;
  glm::vec3 start_{0};
  std::deque<uint32_t> frontier_;  // Open cells that may still be on it.
  std::vector<bool> queued_;
  std::vector<size_t> visited_in_stop_;  // The last that was within a stride; 0 if none.
};

// Splats of the ground, in the level frame. A capture spends its splats where it was near, so an
// even choice among them favours the places that were walked through.
std::vector<glm::vec3> FindStarts(const Splats& splats, const LevelFrame& frame) {
  constexpr size_t kSampledSplats = 200'000;
  constexpr size_t kStarts = 48;
  constexpr float kGroundMeters = 0.25F;  // To either side of its plane.
  std::vector<glm::vec3> starts;
  for (size_t i = 0; i < splats.size(); i += 1 + splats.size() / kSampledSplats) {
    const glm::vec3 point = frame.FromScene(splats.Center(i));
    if (std::abs(point.z) < kGroundMeters) starts.push_back(point);
  }
  starts = Thin(starts, kStarts);
  // The most central come first.
  const std::vector<glm::vec3> all = starts;
  std::ranges::stable_sort(starts, {}, [&](glm::vec3 start) {
    float sum = 0;
    for (const glm::vec3 other : all) sum += glm::distance(start, other);
    return sum;
  });
  return starts;
}

bool Reaches(const Walk& walk, glm::vec3 point) {
  return walk.floor.Find(ColumnOf(point), point.z).has_value();
}

// A start may lie in a cupboard or outside the walls. The best walk passes the most other starts.
Walk ExploreFromBestStart(Explorer& explorer, std::vector<glm::vec3> starts) {
  Walk best;
  size_t best_passed = 0;
  while (starts.size() > best_passed && !best.ended_at_reach && !best.ended_at_limit) {
    Walk walk = explorer.WalkFrom(starts.front());
    starts.erase(starts.begin());
    if (walk.floor.cells().empty()) continue;
    const size_t passed =
        1 + std::erase_if(starts, [&](glm::vec3 start) { return Reaches(walk, start); });
    if (std::pair(passed, walk.floor.cells().size()) >
        std::pair(best_passed, best.floor.cells().size())) {
      best = std::move(walk);
      best_passed = passed;
    }
  }
  return best;
}

}  // namespace

std::optional<Walk> Explore(const Splats& splats, const Ground& ground,
                            const ExploreOptions& options) {
  const LevelFrame frame{.origin = options.start.value_or(ground.point),
                         .axes = AxesAlong(ground.up),
                         .meter = options.units_per_meter};
  Explorer explorer(splats, frame, options.reach.value_or(INFINITY) / frame.meter,
                    !ground.ceiling_height);
  Walk walk = options.start ? explorer.WalkFromAbove(glm::vec3(0))
                            : ExploreFromBestStart(explorer, FindStarts(splats, frame));
  if (walk.floor.cells().empty()) return std::nullopt;
  return walk;
}

}  // namespace splatcollide::scan
