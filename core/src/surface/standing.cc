// Ranks samples of the floor, and tries a character's capsule on the best of them.
#include <algorithm>
#include <tuple>

#include "geometry/checks.h"
#include "geometry/math.h"
#include "splatcollide/surface.h"
#include "surface/floor_grid.h"

namespace splatcollide {
namespace {

constexpr float kDefaultRadiusMeters = 0.3F;
constexpr float kDefaultHeightMeters = 1.7F;
constexpr float kMinRadiusMeters = 1e-3F;
// A floor with less than this share of the largest one's area, and too small to take a few steps
// on, is the top of some furniture. Those come last.
constexpr float kFurnitureShare = 0.25F;
constexpr float kFurnitureAreaInHeights = 2;  // Squared heights: 5.8 square metres for a person.

struct Figure {
  Vec3 up;
  float radius;
  float height;
};

absl::StatusOr<Figure> CheckedFigure(const Settings& settings, const StandingOptions& options) {
  const float meter = settings.units_per_meter;
  const Figure figure{.up = NormalizeOr(-settings.Gravity(), Vec3(0)),
                      .radius = options.radius.value_or(kDefaultRadiusMeters * meter),
                      .height = options.height.value_or(kDefaultHeightMeters * meter)};
  SPLATCOLLIDE_RETURN_IF_ERROR(
      CheckRange("count", static_cast<double>(options.count), 1, StandingOptions::kMaxCount));
  if (options.near) SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("near", *options.near));
  SPLATCOLLIDE_RETURN_IF_ERROR(
      CheckRange("radius", figure.radius, kMinRadiusMeters * meter, kMaxCoordinate));
  SPLATCOLLIDE_RETURN_IF_ERROR(
      CheckRange("height", figure.height, 2 * figure.radius, kMaxCoordinate));
  if (figure.up == Vec3(0)) {
    return absl::FailedPreconditionError("gravity is 0, so no way is up; set it first");
  }
  return figure;
}

void SortBestFirst(std::vector<FloorSample>& samples, const Figure& figure,
                   const std::optional<Vec3>& near) {
  float largest_area = 0;
  for (const FloorSample& sample : samples) {
    largest_area = std::max(largest_area, sample.connected_area);
  }
  const float furniture_area =
      std::min(kFurnitureShare * largest_area, kFurnitureAreaInHeights * Square(figure.height));
  std::ranges::stable_sort(samples, {}, [&](const FloorSample& sample) {
    return std::tuple(sample.connected_area < furniture_area,
                      near ? LengthSquared(sample.point - *near) : -sample.connected_area,
                      -sample.openness);
  });
}

// Lowers the capsule onto the floor from half a radius above it, since bumps hold it higher than
// the point under its middle. Nothing if it does not fit, or comes to rest on something else.
absl::StatusOr<std::optional<Vec3>> Settle(const Scene& scene, const Figure& figure, Vec3 floor) {
  const float lift = figure.radius / 2;
  const Vec3 start = floor + lift * figure.up;
  const auto capsule =
      CapsuleBetween(start + figure.radius * figure.up,
                     start + (figure.height - figure.radius) * figure.up, figure.radius);
  if (!capsule.ok()) return std::nullopt;  // It reaches past the largest coordinate.
  QueryResult fit;
  SPLATCOLLIDE_RETURN_IF_ERROR(scene.Query({&*capsule, 1}, 0, {&fit, 1}));
  if (fit.collision) return std::nullopt;
  const Vec3 drop = -2 * lift * figure.up;
  Hit hit;
  SPLATCOLLIDE_RETURN_IF_ERROR(scene.Sweep({&*capsule, 1}, {&drop, 1}, {&hit, 1}));
  if (!hit.hit) return std::nullopt;
  return start - hit.distance * figure.up;
}

}  // namespace

absl::StatusOr<std::vector<Vec3>> FindStandingPoints(const Scene& scene,
                                                     const StandingOptions& options,
                                                     const CancelCheck& cancelled) {
  const absl::StatusOr<Figure> figure = CheckedFigure(scene.settings(), options);
  if (!figure.ok()) return figure.status();
  const absl::StatusOr<Mesh> mesh = scene.ExportMesh(cancelled);
  if (!mesh.ok()) return mesh.status();
  // The eight samples around one then span the character's footprint.
  const float spacing = figure->radius * 2 / 3;
  std::vector<FloorSample> samples = SampleFloors(*mesh, figure->up, spacing, figure->radius);
  std::erase_if(samples, [](const FloorSample& sample) { return sample.openness <= 0; });
  SortBestFirst(samples, *figure, options.near);

  std::vector<Vec3> feet;
  for (const FloorSample& sample : samples) {
    if (feet.size() == options.count) break;
    if (cancelled && cancelled()) return absl::CancelledError("the call was cancelled");
    const auto crowds = [&](Vec3 other) {
      const Vec3 apart = other - sample.point;
      const float rise = glm::dot(apart, figure->up);
      return std::abs(rise) < figure->height &&
             LengthSquared(apart - rise * figure->up) < Square(2 * figure->radius);
    };
    if (std::any_of(feet.rbegin(), feet.rend(), crowds)) continue;
    const auto settled = Settle(scene, *figure, sample.point);
    if (!settled.ok()) return settled.status();
    if (const std::optional<Vec3>& point = *settled) feet.push_back(*point);
  }
  return feet;
}

}  // namespace splatcollide
