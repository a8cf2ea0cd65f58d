// The peak of a Gaussian along a ray, as in Gaussian Opacity Fields (Yu, Sattler and Geiger, 2024).
// The depth of its centre would stand each splat up to face the camera, and so turn a road of
// large, flat ones into a field of fences.
#include "scan/ray_depth.h"

#include <tbb/parallel_for.h>

#include <cmath>

#include "scan/culler.h"
#include "scan/tiled_image.h"

namespace splatcollide::scan {
namespace {

// Splatting smears a long splat near the camera over pixels whose rays pass far from it. Those
// would end in the air or under the ground. A true footprint ends at about this many deviations.
constexpr double kMissSigmas = 3.5;
// A flat splat is given at least this share of its variance as thickness, as floats lose the rest.
constexpr double kLeastVarianceShare = 1e-6;

class SplatFromEye {
 public:
  SplatFromEye() = default;
  SplatFromEye(const Splats& splats, uint32_t index, const View& view) {
    const glm::dvec3 offset = splats.Center(index) - view.eye;
    const glm::dmat3 covariance = splats.Covariance(index);
    const double pixel = glm::dot(offset, glm::dvec3(view.axes[2])) / view.focal.x;
    const double trace = covariance[0][0] + covariance[1][1] + covariance[2][2];
    precision_ = glm::inverse(
        covariance + glm::dmat3(kBlurPixels2 * pixel * pixel + kLeastVarianceShare * trace));
    pull_ = precision_ * offset;
    eye_sigmas2_ = glm::dot(offset, pull_);
  }

  [[nodiscard]] float DepthAlong(glm::dvec3 ray) const {
    const double along = glm::dot(ray, pull_);
    const double depth = along / glm::dot(ray, precision_ * ray);
    const bool meets = depth > 0 && eye_sigmas2_ - depth * along < kMissSigmas * kMissSigmas;
    return meets ? static_cast<float>(depth) : NAN;
  }

 private:
  glm::dmat3 precision_{0};
  glm::dvec3 pull_{0};
  double eye_sigmas2_ = 0;
};

}  // namespace

std::vector<float> DepthsAlongRays(const Splats& splats, const View& view,
                                   std::span<const uint32_t> splat_of_pixel) {
  std::vector<float> depths(splat_of_pixel.size());
  const glm::dmat3 axes = view.axes;
  const glm::dvec2 pitch = 1.0 / glm::dvec2(view.focal);
  tbb::parallel_for(0, view.height, [&](int row) {
    uint32_t last = SplatImage::kNoSplat;
    SplatFromEye splat;
    for (int column = 0; column < view.width; ++column) {
      const size_t pixel = static_cast<size_t>(row) * view.width + column;
      if (splat_of_pixel[pixel] == SplatImage::kNoSplat) continue;
      if (splat_of_pixel[pixel] != last) {
        last = splat_of_pixel[pixel];
        splat = SplatFromEye(splats, last, view);
      }
      const glm::dvec2 slope =
          (glm::dvec2(column, row) + 0.5 - glm::dvec2(view.principal_point)) * pitch;
      depths[pixel] = splat.DepthAlong(axes * glm::dvec3(slope, 1));
    }
  });
  return depths;
}

}  // namespace splatcollide::scan
