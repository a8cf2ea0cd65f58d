// Finds the large planes of a scene and asks of each how much it acts like the ground. Size alone
// cannot tell a floor from a ceiling or a wall, but the things in a room can: they stand on the
// floor, stay near it, and show more tops than undersides. So can the cameras, which keep to one
// height above the floor that they stood on.
#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <glm/mat2x2.hpp>
#include <map>
#include <optional>

#include "scene/scene_state.h"

namespace splatcollide {
namespace {

constexpr size_t kMinPatches = 8;
// Surface counts in full up to this many times the distance within which half of what the cameras
// saw lies. It fades fast beyond, as the ground outside a window must.
constexpr float kFullWeightRange = 2;
// Cameras whose height varies by this share of its mean were not carried over that plane.
constexpr float kUnsteadyHeight = 0.4F;
constexpr size_t kMaxPlanes = 10;
constexpr float kFacingCosine = 0.87F;  // 30 degrees.
// The half thickness of a plane, as a share of the scene's typical radius.
constexpr float kBandPerRadius = 0.03F;
// Of the layers that face one way, the lowest with this share of the largest's weight is the base.
constexpr float kBaseShare = 0.25F;
// A plane with less than this share of the surface behind it, and this share of the largest
// plane's weight on it, encloses the scene: it is a floor, wall or ceiling.
constexpr float kEnclosingBehind = 0.1F;
constexpr float kEnclosingSize = 0.1F;
// A plane with less than this share of the largest's weight only grazes some rough surface. A
// street between walls ten times as high as it is wide has three times as much.
constexpr float kLeastSize = 0.03F;
// Things count in full once they are this share of the surface.
constexpr float kTellingThings = 0.01F;
// What each sign of being the ground is worth, against 1 for facing the way that most surface does.
constexpr float kStandingWorth = 1.2F;
constexpr float kLowWorth = 0.7F;
constexpr float kTopsWorth = 0.4F;
constexpr float kSteadyWorth = 0.6F;
constexpr float kBehindCost = 4;
constexpr float kGravityWorth = 0.05F;

// A few neighbouring samples.
struct Patch {
  Vec3 point{0};
  Vec3 normal{0};
  float area = 0;
  float weight = 0;  // Area, but for what is far from the cameras, which counts for little.
  Vec3 to_eye{0};    // To the nearest camera; zero if none is known.
};

template <class Value>
float Median(std::span<const Patch> patches, const Value& value) {
  std::vector<float> values(patches.size());
  std::ranges::transform(patches, values.begin(), value);
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

// One for the surfels of each cell that face each way.
void AddPatches(const SurfelBlock& block, float voxel_size, std::vector<Patch>& patches) {
  std::map<std::array<int, 4>, Patch> sums;
  for (int lane = 0; lane < block.count; ++lane) {
    if ((block.normals[lane] & kOnOutline) != 0) continue;
    const Vec3 normal = block.Normal(lane);
    const glm::ivec3 cell(
        glm::floor(block.Point(lane) / (kCellSide * std::max(block.spacing, voxel_size))));
    const int axis = WidestAxis({Vec3(0), glm::abs(normal)});
    Patch& sum = sums[{cell.x, cell.y, cell.z, 2 * axis + (normal[axis] < 0 ? 1 : 0)}];
    const float weight = 1 / std::abs(normal[axis]);
    sum.point += weight * block.Point(lane);
    sum.normal += normal;
    sum.weight += weight;
  }
  for (const auto& [place, sum] : sums) {
    patches.push_back({sum.point / sum.weight, NormalizeOr(sum.normal, Vec3(0)),
                       sum.weight * Square(block.spacing), sum.weight});
  }
}

// The median of the squared distances to the cameras, by how large the patches look from there.
float TypicalSquaredRange(std::span<const Patch> patches) {
  std::vector<std::pair<float, float>> solid_angles;
  double total = 0;
  for (const Patch& patch : patches) {
    const float squared = std::max(LengthSquared(patch.to_eye), patch.area);
    const float cosine = std::abs(glm::dot(patch.normal, NormalizeOr(patch.to_eye, Vec3(0))));
    total += solid_angles.emplace_back(squared, patch.area * cosine / squared).second;
  }
  std::ranges::sort(solid_angles);
  double nearer = 0;
  for (const auto& [squared, solid_angle] : solid_angles) {
    nearer += solid_angle;
    if (nearer >= total / 2) return squared;
  }
  return kInfinity;
}

// With no record of the cameras, patches keep the weight of their number of samples.
void WeighByNearness(std::span<const Vec3> eyes, std::span<Patch> patches) {
  if (eyes.empty()) return;
  for (Patch& patch : patches) {
    const auto distance = [&](Vec3 eye) { return LengthSquared(eye - patch.point); };
    patch.to_eye = std::ranges::min(eyes, {}, distance) - patch.point;
  }
  const float full = Square(kFullWeightRange) * TypicalSquaredRange(patches);
  for (Patch& patch : patches) {
    patch.weight = patch.area * Square(std::min(1.0F, full / LengthSquared(patch.to_eye)));
  }
}

void AddPatches(const FrameSurface& frame, std::vector<Patch>& patches) {
  const FrameCamera& camera = frame.image->camera();
  const int step = std::max(1, std::max(camera.width, camera.height) / 160);
  for (Pixel pixel; pixel.v < camera.height; pixel.v += step) {
    for (pixel.u = 0; pixel.u < camera.width; pixel.u += step) {
      if (!frame.IsSurface(frame.image->At(pixel))) continue;
      const Footprint seen = frame.image->FootprintAt(pixel);
      const float area = glm::length(glm::cross(seen.along_u, seen.along_v));
      const float face_on = Square(frame.image->At(pixel) * camera.Pitch());
      patches.push_back({seen.point, seen.normal, area * Square(static_cast<float>(step)),
                         std::min(area / face_on, 4.0F)});
    }
  }
}

// The directions that much surface faces, commonest first, by mean shift over binned normals.
std::vector<Vec3> CommonNormals(std::span<const Patch> patches) {
  std::map<std::array<int, 3>, Vec3> bins;
  for (const Patch& patch : patches) {
    const glm::ivec3 bin(glm::round(6.0F * patch.normal));
    bins.try_emplace({bin.x, bin.y, bin.z}, 0).first->second += patch.weight * patch.normal;
  }
  std::vector<Vec3> peaks;
  for (const auto& [bin, start] : bins) {
    Vec3 peak = start;
    for (int i = 0; i < 6; ++i) {
      const Vec3 direction = NormalizeOr(peak, Vec3(0));
      peak = Vec3(0);
      for (const auto& [other, sum] : bins) {
        peak += std::max(0.0F, glm::dot(direction, NormalizeOr(sum, Vec3(0))) - 0.92F) * sum;
      }
    }
    if (LengthSquared(peak) > 0) peaks.push_back(peak);
  }
  std::ranges::stable_sort(peaks, std::greater(), LengthSquared);
  std::vector<Vec3> normals;
  for (const Vec3 peak : peaks) {
    const Vec3 normal = glm::normalize(peak);
    const auto alike = [&](Vec3 other) { return glm::dot(other, normal) > 0.96F; };
    if (normals.size() < kMaxPlanes && std::ranges::none_of(normals, alike)) {
      normals.push_back(normal);
    }
  }
  return normals;
}

struct Plane {
  [[nodiscard]] float Height(const Patch& patch) const { return glm::dot(up, patch.point - point); }
  [[nodiscard]] bool Faces(const Patch& patch) const {
    return glm::dot(up, patch.normal) > kFacingCosine;
  }

  Vec3 up{0};
  Vec3 point{0};
  // Shares of the weight of all surface.
  float on = 0;
  float facing = 0;
  float behind = 0;
};

// From 1 if all the eyes are equally high above the plane, down to 0.
float Steadiness(const Plane& plane, std::span<const Vec3> eyes) {
  float mean = 0;
  float deviation = 0;
  const auto count = static_cast<float>(eyes.size());
  for (const Vec3 eye : eyes) mean += plane.Height({eye}) / count;
  for (const Vec3 eye : eyes) deviation += std::abs(plane.Height({eye}) - mean) / count;
  return mean > 0 ? std::max(0.0F, 1 - deviation / (kUnsteadyHeight * mean)) : 0;
}

class GroundSearch {
 public:
  GroundSearch(std::vector<Patch> patches, float voxel_size) : patches_(std::move(patches)) {
    const float total = Sum([](const Patch&) { return 1; });
    for (Patch& patch : patches_) patch.weight /= total;
    for (int axis = 0; axis < 3; ++axis) {
      center_[axis] = Median(patches_, [&](const Patch& patch) { return patch.point[axis]; });
    }
    const float radius =
        Median(patches_, [&](const Patch& at) { return glm::distance(at.point, center_); });
    band_ = std::max({kBandPerRadius * radius, voxel_size, 1e-9F});
    link_ = std::max(1.5F * band_, 5 * voxel_size);
    std::vector<Plane> fits;
    for (const Vec3 normal : CommonNormals(patches_)) fits.push_back(FitBase(normal));
    // A fit that starts on a ramp can end slanting across the floor, and be credited with all that
    // faces as the floor does. So of those that face alike, only the fullest stays.
    std::ranges::stable_sort(fits, std::greater(), &Plane::on);
    for (const Plane& fit : fits) {
      const auto alike = [&](const Plane& kept) {
        return glm::dot(kept.up, fit.up) > kFacingCosine;
      };
      if (fit.on >= kLeastSize * fits.front().on && std::ranges::none_of(planes_, alike)) {
        planes_.push_back(fit);
      }
    }
  }

  std::optional<GroundPlane> Choose(Vec3 gravity, std::span<const Vec3> eyes) const {
    if (planes_.empty()) return std::nullopt;
    const std::vector<Thing> things = FindThings();
    const float most_facing = std::ranges::max(planes_, {}, &Plane::facing).facing;
    const Plane& best = *std::ranges::max_element(planes_, {}, [&](const Plane& plane) {
      return plane.facing / most_facing + Support(plane, things) +
             kSteadyWorth * Steadiness(plane, eyes) - kBehindCost * plane.behind -
             kGravityWorth * glm::dot(plane.up, NormalizeOr(gravity, Vec3(0)));
    });
    double area = 0;
    double area_on = 0;
    for (const Patch& patch : patches_) {
      area += patch.area;
      if (IsOn(best, patch)) area_on += patch.area;
    }
    if (!(area_on > 0)) return std::nullopt;
    return GroundPlane{best.up, best.point, static_cast<float>(area_on / area)};
  }

 private:
  using Thing = std::vector<const Patch*>;

  template <class Value>
  float Sum(const Value& value) const {
    double sum = 0;
    for (const Patch& patch : patches_) sum += patch.weight * value(patch);
    return static_cast<float>(sum);
  }

  [[nodiscard]] bool IsOn(const Plane& plane, const Patch& patch) const {
    return plane.Faces(patch) && std::abs(plane.Height(patch)) < band_;
  }

  // The height of the lowest large layer that faces the plane's way. What lies straight under a
  // camera counts the most: lower ground shows only at a slant, past the floor's edge.
  [[nodiscard]] float BaseHeight(const Plane& plane) const {
    std::map<float, float> layers;
    for (const Patch& patch : patches_) {
      if (!plane.Faces(patch)) continue;
      const float layer = std::floor(plane.Height(patch) / band_);
      const float steepness = glm::dot(plane.up, NormalizeOr(patch.to_eye, plane.up));
      const float weight = patch.weight * Square(Square(steepness));
      layers[layer] += weight;
      layers[layer + 1] += weight;
    }
    float largest = 0;
    for (const auto& [layer, weight] : layers) largest = std::max(largest, weight);
    auto base = std::ranges::find_if(
        layers, [&](const auto& layer) { return layer.second >= kBaseShare * largest; });
    if (base == layers.end()) return 0;
    for (auto next = std::next(base); next != layers.end(); base = next++) {
      if (next->first > base->first + 1 || next->second <= base->second) break;
    }
    return base->first * band_;
  }

  // Least squares through the patches near the plane. Their normals settle what their places leave
  // open, as along a narrow strip.
  void Refit(Plane& plane, float band) const {
    const Vec3 aside = std::abs(plane.up.x) < 0.7F ? Vec3(1, 0, 0) : Vec3(0, 1, 0);
    const Vec3 u = glm::normalize(glm::cross(plane.up, aside));
    const Mat3 axes(u, glm::cross(plane.up, u), plane.up);
    double total = 0;
    glm::dvec3 mean(0);
    glm::dvec3 normal(0);
    glm::dmat3 spread(0);
    for (const Patch& patch : patches_) {
      const float nearness = 1 - Square(plane.Height(patch) / band);
      if (nearness <= 0 || !plane.Faces(patch)) continue;
      const double weight = patch.weight * nearness;
      const glm::dvec3 local = (patch.point - plane.point) * axes / band;
      total += weight;
      mean += weight * local;
      normal += weight * glm::dvec3(patch.normal * axes);
      spread += glm::outerProduct(weight * local, local);
    }
    if (!(total > 0)) return;
    mean /= total;
    spread = spread / total - glm::outerProduct(mean, mean);
    const glm::dvec2 slope = glm::inverse(glm::dmat2(spread) + glm::dmat2(1)) *
                             (glm::dvec2(spread[2]) - glm::dvec2(normal) / normal.z);
    plane.point += axes * Vec3(mean) * band;
    plane.up = glm::normalize(axes * Vec3(-slope, 1));
  }

  [[nodiscard]] Plane FitBase(Vec3 normal) const {
    Plane plane{normal, center_};
    for (const float bands : {2.0F, 1.0F}) {
      plane.point += BaseHeight(plane) * plane.up;
      for (int i = 0; i < 4; ++i) Refit(plane, bands * band_);
    }
    plane.on = Sum([&](const Patch& patch) { return IsOn(plane, patch); });
    plane.facing = Sum([&](const Patch& patch) { return plane.Faces(patch); });
    plane.behind = Sum([&](const Patch& patch) { return plane.Height(patch) < -2 * band_; });
    return plane;
  }

  // The connected pieces of all that is not floor, wall or ceiling.
  [[nodiscard]] std::vector<Thing> FindThings() const {
    const float largest = std::ranges::max(planes_, {}, &Plane::on).on;
    using Cell = std::array<int, 3>;
    absl::flat_hash_map<Cell, Thing> cells;
    std::vector<Cell> order;  // A hash map's own differs from run to run.
    for (const Patch& patch : patches_) {
      const auto encloses = [&](const Plane& plane) {
        return plane.behind < kEnclosingBehind && plane.on > kEnclosingSize * largest &&
               plane.Height(patch) < band_;
      };
      if (std::ranges::any_of(planes_, encloses)) continue;
      const glm::ivec3 cell(glm::clamp(glm::floor((patch.point - center_) / link_), -1e6F, 1e6F));
      cells[order.emplace_back(Cell{cell.x, cell.y, cell.z})].push_back(&patch);
    }
    std::vector<Thing> things;
    for (const Cell& seed : order) {
      if (!cells.contains(seed)) continue;
      Thing& thing = things.emplace_back();
      for (std::vector<Cell> open = {seed}; !open.empty();) {
        const auto [x, y, z] = open.back();
        open.pop_back();
        for (int i = 0; i < 27; ++i) {
          const auto found = cells.extract(Cell{x + i % 3 - 1, y + i / 3 % 3 - 1, z + i / 9 - 1});
          if (found.empty()) continue;
          thing.insert(thing.end(), found.mapped().begin(), found.mapped().end());
          open.push_back(found.key());
        }
      }
    }
    return things;
  }

  // How much the things speak for this plane as their ground.
  [[nodiscard]] float Support(const Plane& plane, std::span<const Thing> things) const {
    float top = band_;
    for (const Patch& patch : patches_) top = std::max(top, plane.Height(patch));
    float total = 0;
    float standing = 0;
    float support = 0;
    for (const Thing& thing : things) {
      const bool stands = std::ranges::any_of(thing, [&](const Patch* patch) {
        return std::abs(plane.Height(*patch)) < band_ + link_;
      });
      for (const Patch* patch : thing) {
        total += patch->weight;
        const float height = plane.Height(*patch);
        if (height < 0) continue;
        if (stands) standing += patch->weight;
        support += patch->weight * (kLowWorth * (1 - height / top) +
                                    kTopsWorth * glm::dot(patch->normal, plane.up));
      }
    }
    if (total == 0) return 0;
    // Much touches a wall, but nearly everything touches the floor: hence the square.
    return (support + kStandingWorth * Square(standing) / total) / std::max(total, kTellingThings);
  }

  std::vector<Patch> patches_;
  Vec3 center_{0};
  float band_ = 0;
  float link_ = 0;  // Patches this near each other belong to one thing.
  std::vector<Plane> planes_;
};

}  // namespace

absl::StatusOr<GroundPlane> Scene::EstimateGround() const {
  std::vector<Patch> patches;
  state_->field->ForEachBrick([&](const CubeKey&, const Brick& brick) {
    if (!brick.surface) return;
    for (const SurfelBlock& block : brick.surface->blocks)
      AddPatches(block, state_->memory_info.voxel_size, patches);
  });
  WeighByNearness(state_->viewpoints, patches);
  if (patches.empty()) {
    for (const LatestFrame& latest : state_->frames) AddPatches(*latest.surface, patches);
  }
  std::erase_if(patches, [](const Patch& patch) { return !(patch.weight > 0); });
  if (patches.size() >= kMinPatches) {
    const GroundSearch search(std::move(patches), state_->memory_info.voxel_size);
    if (const auto ground = search.Choose(state_->settings.Gravity(), state_->viewpoints))
      return *ground;
  }
  return absl::FailedPreconditionError(
      "the scene has too little surface to find the ground in; send frames that show it first");
}

}  // namespace splatcollide
