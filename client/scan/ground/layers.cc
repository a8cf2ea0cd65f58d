#include "scan/ground/layers.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "scan/sampling.h"
#include "scan/view.h"

namespace splatcollide::scan {
namespace {

constexpr float kLevelCosine = 0.9F;   // 26 degrees.
constexpr float kFlatCosine = 0.985F;  // 10 degrees.
constexpr float kWallCosine = 0.3F;    // Within 17 degrees of upright.
constexpr float kThicknessInPatches = 0.25F;

bool MayBeLevel(const SurfacePoint& point, glm::vec3 up, float cosine = kLevelCosine) {
  return point.normal == glm::vec3(0) || std::abs(glm::dot(point.normal, up)) > cosine;
}

// What is lower than a floor but not straight beneath it may be the ground outside a window.
float UnderShare(size_t beneath, size_t lower, size_t total) {
  constexpr float kAsideWeight = 0.25F;
  return Share(beneath, total) + kAsideWeight * Share(lower - beneath, total);
}

// Sorts points into columns one patch wide, and into steps of half a patch's height.
class Lattice {
 public:
  using Column = std::tuple<float, float>;

  Lattice(const SurfaceSample& sample, glm::vec3 up) : sample_(sample), axes_(AxesAlong(up)) {}

  [[nodiscard]] float HeightOf(const SurfacePoint& point) const { return Local(point).z; }
  [[nodiscard]] float StepOf(const SurfacePoint& point) const {
    return std::floor(2 * HeightOf(point) / sample_.patch_size);
  }
  [[nodiscard]] Column ColumnOf(const SurfacePoint& point) const {
    const glm::vec3 cube = glm::floor(Local(point) / sample_.patch_size);
    return {cube.x, cube.y};
  }

 private:
  [[nodiscard]] glm::vec3 Local(const SurfacePoint& point) const {
    return (point.position - sample_.points[0].position) * axes_;
  }

  const SurfaceSample& sample_;
  glm::mat3 axes_;
};

// Level slices of the scene, two steps thick. Each overlaps half of the next.
struct Slice {
  float cover = 0;  // The share of the plan in which it holds something.
  // The same, but for the parts of the plan where all is lower, as outside a window.
  float own_cover = 0;
  // Shares of all points.
  float under = 0;
  float borne = 0;  // In it, or straight above it.
  absl::flat_hash_set<Lattice::Column> columns;
  std::vector<float> heights;
};

// Walls are left out, or every slice of a street would cover most of its plan.
std::map<float, Slice> CutSlices(const SurfaceSample& sample, glm::vec3 up) {
  struct Contents {
    size_t level_count = 0;
    std::vector<float> steps;
  };
  const Lattice lattice(sample, up);
  absl::flat_hash_map<Lattice::Column, Contents> columns;
  std::map<float, Slice> slices;
  std::vector<float> all_steps;
  size_t level_count = 0;
  size_t level_columns = 0;
  for (const SurfacePoint& point : sample.points) {
    const float step = all_steps.emplace_back(lattice.StepOf(point));
    Contents& contents = columns[lattice.ColumnOf(point)];
    contents.steps.push_back(step);
    if (!MayBeLevel(point, up)) continue;
    ++level_count;
    level_columns += contents.level_count++ == 0;
    for (Slice* slice : {&slices[step - 1], &slices[step]}) {
      slice->heights.push_back(lattice.HeightOf(point));
      slice->columns.insert(lattice.ColumnOf(point));
    }
  }
  // A column with a few stray points counts for less than a whole one.
  const size_t whole = level_count / std::max<size_t>(level_columns, 1);
  size_t plan_area = 0;
  std::map<float, size_t> area_by_top;
  for (auto& [column, contents] : columns) {
    plan_area += std::min(contents.level_count, whole);
    std::ranges::sort(contents.steps);
    area_by_top[contents.steps.back()] += std::min(contents.level_count, whole);
  }
  std::ranges::sort(all_steps);
  const auto count_below = [](const std::vector<float>& steps, float step) -> size_t {
    return std::ranges::lower_bound(steps, step) - steps.begin();
  };
  size_t own_area = plan_area;
  auto top = area_by_top.begin();
  for (auto& [step, slice] : slices) {
    for (; top != area_by_top.end() && top->first < step; ++top) own_area -= top->second;
    size_t area = 0;
    size_t within = 0;
    size_t beneath = 0;
    for (const Lattice::Column& column : slice.columns) {
      const Contents& contents = columns.at(column);
      area += std::min(contents.level_count, whole);
      within += contents.steps.size();
      beneath += count_below(contents.steps, step);
    }
    slice.cover = Share(area, plan_area);
    slice.own_cover = Share(area, own_area);
    slice.borne = Share(within - beneath, all_steps.size());
    slice.under = UnderShare(beneath, count_below(all_steps, step), all_steps.size());
  }
  return slices;
}

// The lowest slice above the floor that covers nearly as much as any does.
void FindCeiling(std::map<float, Slice>& slices, float floor_index, float floor_height,
                 Layers& layers) {
  constexpr float kClearOfFloor = 4;  // In steps between slices.
  constexpr float kNearlyAsMuch = 0.8F;
  const auto first = slices.lower_bound(floor_index + kClearOfFloor);
  for (auto slice = first; slice != slices.end(); ++slice) {
    layers.ceiling_cover = std::max(layers.ceiling_cover, slice->second.cover);
  }
  const auto ceiling = std::find_if(first, slices.end(), [&](const auto& slice) {
    return slice.second.cover >= kNearlyAsMuch * layers.ceiling_cover;
  });
  if (ceiling == slices.end()) return;
  layers.ceiling_height = Quantile(ceiling->second.heights, 0.5) - floor_height;
}

void FitFloor(const SurfaceSample& sample, Layers& layers) {
  // The first rounds are wide, to take in the far ends of a floor that is tilted against the guess.
  for (const float widening : {2.0F, 1.5F, 1.0F, 1.0F, 0.5F}) {
    PlaneFit fit;
    for (const SurfacePoint& point : sample.points) {
      const bool is_near = std::abs(layers.HeightOf(point.position)) < widening * layers.thickness;
      if (is_near && MayBeLevel(point, layers.up)) fit.Add(point.position);
    }
    const PlaneFit::Plane plane = fit.Solve();
    const float agreement = glm::dot(plane.normal, layers.up);
    if (std::isinf(plane.thickness) || std::abs(agreement) < kLevelCosine) return;
    layers.up = plane.normal * std::copysign(1.0F, agreement);
    layers.floor_point = plane.point;
  }
}

// A floor of fog is thicker than a patch alone would suggest.
void MeasureThickness(const SurfaceSample& sample, Layers& layers) {
  constexpr int kRounds = 2;
  constexpr float kMedianDeviations = 2.2F;
  for (int round = 0; round < kRounds; ++round) {
    std::vector<float> deviations = {0};
    for (const SurfacePoint& point : sample.points) {
      const float deviation = std::abs(layers.HeightOf(point.position));
      if (deviation < 2 * layers.thickness && MayBeLevel(point, layers.up)) {
        deviations.push_back(deviation);
      }
    }
    layers.thickness = std::max(layers.thickness, kMedianDeviations * Quantile(deviations, 0.5));
  }
}

}  // namespace

Layers FindLayers(const SurfaceSample& sample, glm::vec3 up) {
  Layers layers{.up = up, .thickness = kThicknessInPatches * sample.patch_size};
  std::map<float, Slice> slices = CutSlices(sample, up);
  if (slices.empty()) return layers;
  const auto floor = std::ranges::max_element(slices, {}, [](const auto& slice) {
    return slice.second.cover * std::pow(1 - slice.second.under, 2) * (1 + slice.second.borne);
  });
  const float floor_height = Quantile(floor->second.heights, 0.5);
  layers.floor_point = sample.points[0].position + floor_height * up;
  layers.floor_cover = floor->second.cover;
  layers.own_floor_cover = floor->second.own_cover;
  FindCeiling(slices, floor->first, floor_height, layers);
  FitFloor(sample, layers);
  MeasureThickness(sample, layers);
  FitFloor(sample, layers);

  const auto share_of = [&](const auto& test) {
    return Share(std::ranges::count_if(sample.points, test), sample.points.size());
  };
  layers.on_floor = share_of([&](const SurfacePoint& point) {
    return std::abs(layers.HeightOf(point.position)) <= layers.thickness &&
           MayBeLevel(point, layers.up, kFlatCosine);
  });
  const Lattice lattice(sample, up);
  size_t lower = 0;
  size_t beneath = 0;
  for (const SurfacePoint& point : sample.points) {
    if (layers.HeightOf(point.position) >= -layers.thickness) continue;
    ++lower;
    beneath += floor->second.columns.contains(lattice.ColumnOf(point));
  }
  layers.under_floor = UnderShare(beneath, lower, sample.points.size());
  layers.on_walls = share_of([&](const SurfacePoint& point) {
    return point.normal != glm::vec3(0) && std::abs(glm::dot(point.normal, up)) < kWallCosine;
  });
  return layers;
}

}  // namespace splatcollide::scan
