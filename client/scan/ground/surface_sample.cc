#include "scan/ground/surface_sample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "scan/principal_axes.h"
#include "scan/sampling.h"

namespace splatcollide::scan {
namespace {

constexpr size_t kMinPoints = 20'000;
constexpr size_t kMaxPoints = 100'000;
constexpr float kPointsPerPatch = 40;
// A wall that is a fog looks flat only in a cube that is several times as wide as the fog is deep.
constexpr std::array<float, 3> kPatchScales = {6, 3, 1};
constexpr float kMaxPatchThickness = 0.12F;
constexpr float kMaxSplatThickness = 0.3F;  // Of its middle axis.

float SizeOf(const Splat& splat) { return std::sqrt(splat.sigmas.y * splat.sigmas.z); }

// A splat's chance follows its width. By area, a blurred backdrop would outweigh the place; by
// count, one detailed thing would outweigh a plain floor.
void Scatter(const Splats& splats, SurfaceSample& sample) {
  std::vector<Splat> chosen;
  std::vector<float> sizes;
  const size_t count = std::min(splats.size(), kMaxPoints);
  for (size_t i = 0; i < count; ++i) {
    chosen.push_back(splats.At(i * splats.size() / count));
    sizes.push_back(SizeOf(chosen.back()));
  }
  sample.typical_splat_size = Quantile(sizes, 0.5);
  const float largest_size = Quantile(sizes, 0.75);
  const auto weight = [&](const Splat& s) { return s.opacity * std::min(SizeOf(s), largest_size); };
  double total = 0;
  for (const Splat& splat : chosen) total += weight(splat);
  if (total == 0) return;
  const auto wanted = static_cast<double>(std::clamp(4 * count, kMinPoints, kMaxPoints));
  double due = 0;
  for (const Splat& splat : chosen) {
    const glm::mat3 axes = glm::mat3_cast(splat.rotation);
    const bool is_flat = splat.sigmas.x < kMaxSplatThickness * splat.sigmas.y;
    for (due += wanted * weight(splat) / total; due >= 1; due -= 1) {
      const glm::vec3 offset = (2.0F * PointInCube(sample.points.size()) - 1.0F) * splat.sigmas;
      sample.points.push_back({splat.center + axes * offset, is_flat ? axes[0] : glm::vec3(0)});
    }
  }
}

// The points, sorted into cubes.
struct Patches {
  Patches(const std::vector<SurfacePoint>& points, float size) {
    absl::flat_hash_map<std::tuple<float, float, float>, size_t> indices;
    for (const SurfacePoint& point : points) {
      const glm::vec3 cube = glm::floor((point.position - points[0].position) / size);
      const auto [entry, is_new] = indices.try_emplace({cube.x, cube.y, cube.z}, fits.size());
      if (is_new) fits.emplace_back();
      fits[entry->second].Add(point.position);
      patch_of_point.push_back(entry->second);
    }
  }

  std::vector<PlaneFit> fits;
  std::vector<size_t> patch_of_point;
};

// The number of points in a cube grows with the square of its side.
float ChoosePatchSize(const std::vector<SurfacePoint>& points, float size) {
  constexpr int kRounds = 4;
  for (int round = 0; round < kRounds; ++round) {
    const Patches patches(points, size);
    std::vector<float> counts;
    for (const size_t patch : patches.patch_of_point) {
      counts.push_back(static_cast<float>(patches.fits[patch].count()));
    }
    size *= std::sqrt(kPointsPerPatch / Quantile(counts, 0.5));
  }
  return size;
}

void TakeNormalsFromPatches(std::vector<SurfacePoint>& points, float size) {
  const Patches patches(points, size);
  std::vector<PlaneFit::Plane> planes;
  for (const PlaneFit& fit : patches.fits) planes.push_back(fit.Solve());
  for (size_t i = 0; i < points.size(); ++i) {
    const PlaneFit::Plane& plane = planes[patches.patch_of_point[i]];
    if (plane.thickness < kMaxPatchThickness) points[i].normal = plane.normal;
  }
}

}  // namespace

void PlaneFit::Add(glm::dvec3 point) {
  if (count_++ == 0) origin_ = point;
  sum_ += point - origin_;
  products_ += glm::outerProduct(point - origin_, point - origin_);
}

PlaneFit::Plane PlaneFit::Solve() const {
  constexpr int kFewestPoints = 10;
  if (count_ < kFewestPoints) return {origin_, {0, 0, 1}, INFINITY};
  const glm::dvec3 mean = sum_ / static_cast<double>(count_);
  const auto [variances, axes] =
      FindPrincipalAxes(products_ / static_cast<double>(count_) - glm::outerProduct(mean, mean));
  return {origin_ + mean, axes[0],
          variances.y > 0 ? static_cast<float>(variances.x / variances.y) : INFINITY};
}

SurfaceSample SampleSurface(const Splats& splats) {
  SurfaceSample sample;
  Scatter(splats, sample);
  if (sample.points.empty()) return sample;
  constexpr float kFirstGuessInSplats = 10;
  sample.patch_size = ChoosePatchSize(
      sample.points, kFirstGuessInSplats * std::max(sample.typical_splat_size, 1e-9F));
  // A small patch's normal is the best, then a large one's, and then the splat's own.
  for (const float scale : kPatchScales) {
    TakeNormalsFromPatches(sample.points, scale * sample.patch_size);
  }
  return sample;
}

}  // namespace splatcollide::scan
