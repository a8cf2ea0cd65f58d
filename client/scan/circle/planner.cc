// Greedy set cover with lazy evaluation (Minoux, 1978). A view earns, for each patch that it sees,
// the quality of that sight times what the patch still needs.
#include "scan/circle/planner.h"

#include <tbb/parallel_for.h>

#include <algorithm>
#include <queue>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "scan/sampling.h"

namespace splatcollide::scan {
namespace {

constexpr size_t kMaxPatches = 4000;
constexpr int kPatchCells = 3;
constexpr size_t kSpreadEyes = 160;
constexpr size_t kMaxEyes = 320;
constexpr int kHeadings = 24;
// Splat depth is biased towards the camera at a slant, so quality is the cosine of incidence.
constexpr float kMinCosine = 0.2F;
constexpr float kGoodQuality = 0.5F;
// A perfect sight meets this much of a patch's need, so that later views can outvote a floater.
constexpr float kNeedMet = 0.75F;
// Stop when the best view earns less than this share of all patches.
constexpr float kMinGain = 0.002F;

struct Patch {
  glm::vec3 point;  // Just off the surface.
  glm::vec3 normal;
  size_t finder;  // A station that sees it.
};

struct Sight {
  uint32_t patch;
  uint32_t headings;  // A bit for each heading whose view holds the patch.
  float quality;
};

struct Eye {
  glm::vec3 position;
  std::vector<Sight> sights;
};

class Planner {
 public:
  Planner(const Occupancy& grid, const std::vector<glm::vec3>& stations, Ball region)
      : grid_(grid), stations_(stations) {
    for (const glm::vec3 forward : Directions(kHeadings)) headings_.push_back(AxesAlong(forward));
    FindPatches(region);
    PlaceEyes();
  }

  std::vector<View> Choose(size_t max_views, int size) {
    std::vector<float> needs(patches_.size(), 1);
    const auto gain = [&](size_t eye, int heading) {
      float sum = 0;
      for (const Sight& sight : eyes_[eye].sights) {
        sum +=
            static_cast<float>(sight.headings >> heading & 1) * sight.quality * needs[sight.patch];
      }
      return sum;
    };
    // Gains only fall, so a stale one is an upper bound.
    std::priority_queue<std::tuple<float, size_t, int>> queue;
    for (size_t eye = 0; eye < eyes_.size(); ++eye) {
      for (int heading = 0; heading < kHeadings; ++heading) {
        queue.emplace(gain(eye, heading), eye, heading);
      }
    }
    std::vector<View> views;
    while (!queue.empty() && views.size() < max_views) {
      const auto [bound, eye, heading] = queue.top();
      queue.pop();
      if (bound <= kMinGain * static_cast<float>(patches_.size())) break;
      if (const float current = gain(eye, heading); current < 0.98F * bound) {
        queue.emplace(current, eye, heading);
        continue;
      }
      views.push_back(View::Square(grid_.ToWorld(eyes_[eye].position), headings_[heading], size));
      for (Sight& sight : eyes_[eye].sights) {
        if ((sight.headings >> heading & 1) == 0) continue;
        needs[sight.patch] *= 1 - kNeedMet * sight.quality;
        sight.headings = 0;  // A second look from the same place tells nothing new.
      }
    }
    return views;
  }

 private:
  // Keeps one hit per side of each block of cells, so that patches stand for equal areas.
  void FindPatches(Ball region) {
    const std::vector<glm::vec3> rays = Directions(192);
    absl::flat_hash_set<std::tuple<int, int, int, int>> taken;
    std::vector<float> distances;
    for (size_t station = 0; station < stations_.size(); ++station) {
      for (const glm::vec3 ray : rays) {
        const auto distance = grid_.Cast(stations_[station], ray);
        if (!distance) continue;
        const glm::vec3 point = stations_[station] + (*distance - 0.5F) * ray;
        if (glm::distance(point, region.center) > region.radius) continue;
        distances.push_back(*distance);
        const glm::ivec3 block = glm::ivec3(point) / kPatchCells;
        const int octant = (ray.x > 0) + 2 * (ray.y > 0) + 4 * (ray.z > 0);
        if (!taken.emplace(block.x, block.y, block.z, octant).second) continue;
        const glm::vec3 normal = grid_.Normal(point);
        const int side = 8 + (glm::dot(normal, glm::vec3(0.8F, 0.5F, 0.3F)) > 0);
        if (glm::dot(normal, ray) < -kMinCosine &&
            taken.emplace(block.x, block.y, block.z, side).second) {
          patches_.push_back({point + 0.5F * normal, normal, station});
        }
      }
    }
    patches_ = Thin(patches_, kMaxPatches);
    // In a flat scene most stations skim the surface, which says nothing of a good range.
    good_range_ = std::min(region.radius, 0.25F * glm::length(grid_.size()));
    if (!distances.empty()) good_range_ = std::max(good_range_, Quantile(distances, 0.8));
  }

  [[nodiscard]] Eye Look(glm::vec3 position) const {
    Eye eye{position, {}};
    for (uint32_t i = 0; i < patches_.size(); ++i) {
      const float distance = glm::distance(patches_[i].point, position);
      const glm::vec3 ray = (patches_[i].point - position) / distance;
      const float cosine = -glm::dot(ray, patches_[i].normal);
      if (!(cosine > kMinCosine) || grid_.Cast(position, ray, distance)) continue;
      uint32_t headings = 0;
      for (int heading = 0; heading < kHeadings; ++heading) {
        const glm::vec3 local = ray * headings_[heading];
        const bool in_view = std::max(std::abs(local.x), std::abs(local.y)) < 0.95F * local.z;
        headings |= static_cast<uint32_t>(in_view) << heading;
      }
      const float nearness = std::min(1.0F, good_range_ / distance);
      eye.sights.push_back({i, headings, cosine * nearness * nearness});
    }
    return eye;
  }

  // An even spread, and then the stations that look into the nooks which those miss.
  void PlaceEyes() {
    eyes_.resize(std::min(stations_.size(), kSpreadEyes));
    tbb::parallel_for(size_t{0}, eyes_.size(), [&](size_t i) { eyes_[i] = Look(stations_[i]); });
    std::vector<bool> used(stations_.size());
    std::fill_n(used.begin(), eyes_.size(), true);
    std::vector<float> best(patches_.size());
    const auto record = [&](const Eye& eye) {
      for (const Sight& s : eye.sights) best[s.patch] = std::max(best[s.patch], s.quality);
    };
    std::ranges::for_each(eyes_, record);
    for (size_t i = 0; i < patches_.size() && eyes_.size() < kMaxEyes; ++i) {
      if (best[i] >= kGoodQuality || used[patches_[i].finder]) continue;
      used[patches_[i].finder] = true;
      record(eyes_.emplace_back(Look(stations_[patches_[i].finder])));
    }
  }

  const Occupancy& grid_;
  const std::vector<glm::vec3>& stations_;
  std::vector<glm::mat3> headings_;
  std::vector<Patch> patches_;
  std::vector<Eye> eyes_;
  float good_range_ = 1;  // Quality falls beyond it, in cells.
};

}  // namespace

std::vector<View> PlanViews(const Occupancy& grid, const std::vector<glm::vec3>& stations,
                            Ball region, size_t max_views, int size) {
  return Planner(grid, stations, region).Choose(max_views, size);
}

}  // namespace splatcollide::scan
