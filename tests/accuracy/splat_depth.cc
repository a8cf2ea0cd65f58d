// Expected and median depth of Gaussian splats, pixel by pixel, by the rules of gsplat's classic
// mode: project each splat to an ellipse, sort by the depth of centres, and blend from the front.
#include <algorithm>
#include <cmath>
#include <glm/glm.hpp>
#include <span>
#include <vector>

namespace {

constexpr float kNearPlane = 0.2F;
constexpr float kBlurPixels2 = 0.3F;
constexpr float kMinAlpha = 1.0F / 255;
constexpr float kMaxAlpha = 0.999F;
constexpr float kMinTransmittance = 1e-4F;
constexpr float kFrustumSlack = 1.3F;  // The projection is linearised no further out than this.

struct Splat {
  glm::vec3 center;
  glm::vec3 sigmas;  // Along the world's axes.
  float opacity;
};

struct Camera {
  glm::mat3 world_to_camera;
  glm::vec3 eye;
  float focal_pixels;
};

struct Pixel {
  float expected_depth;
  float median_depth;
  float alpha;
};

struct Ellipse {
  float depth;
  float opacity;
  glm::vec2 center;
  glm::mat2 inverse_covariance;
  float max_distance2;  // Beyond this Mahalanobis distance, squared, alpha is under the minimum.
  glm::ivec2 first;
  glm::ivec2 last;
};

std::vector<Ellipse> Project(std::span<const Splat> splats, const Camera& camera, glm::vec2 size) {
  const glm::vec2 max_slope = kFrustumSlack * 0.5F * size / camera.focal_pixels;
  std::vector<Ellipse> ellipses;
  for (const auto& [center, sigmas, opacity] : splats) {
    const glm::vec3 p = camera.world_to_camera * (center - camera.eye);
    if (p.z < kNearPlane || opacity <= kMinAlpha) continue;
    const glm::vec2 slope = glm::vec2(p) / p.z;
    glm::mat2 covariance(kBlurPixels2);
    for (int axis = 0; axis < 3; ++axis) {
      const glm::vec3 arm = camera.world_to_camera[axis] * sigmas[axis];
      const glm::vec2 on_screen =
          (glm::vec2(arm) - glm::clamp(slope, -max_slope, max_slope) * arm.z) *
          camera.focal_pixels / p.z;
      covariance += glm::outerProduct(on_screen, on_screen);
    }
    const float max_distance2 = 2 * std::log(opacity / kMinAlpha);
    const glm::vec2 reach =
        glm::sqrt(max_distance2 * glm::vec2(covariance[0][0], covariance[1][1]));
    // Pixel centres are at +0.5.
    const glm::vec2 pixel = slope * camera.focal_pixels + 0.5F * size - 0.5F;
    const glm::ivec2 first(glm::max(glm::ceil(pixel - reach), 0.0F));
    const glm::ivec2 last(glm::min(glm::floor(pixel + reach), size - 1.0F));
    if (first.x > last.x || first.y > last.y) continue;
    ellipses.push_back({p.z, opacity, pixel, glm::inverse(covariance), max_distance2, first, last});
  }
  std::ranges::stable_sort(ellipses, {}, &Ellipse::depth);
  return ellipses;
}

void Blend(const Ellipse& splat, glm::vec2 offset, Pixel& pixel) {
  const float transmittance = 1 - pixel.alpha;
  if (transmittance < kMinTransmittance) return;
  const float distance2 = glm::dot(offset, splat.inverse_covariance * offset);
  if (distance2 > splat.max_distance2) return;
  const float weight =
      transmittance * std::min(kMaxAlpha, splat.opacity * std::exp(-distance2 / 2));
  pixel.alpha += weight;
  pixel.expected_depth += weight * splat.depth;
  if (transmittance > 0.5F && pixel.alpha >= 0.5F) pixel.median_depth = splat.depth;
}

}  // namespace

// The structs are rows of float32. `image` starts as zeros, top row first.
extern "C" void RenderSplatDepth(const void* splats, int count, const void* camera, int width,
                                 int height, void* image) {
  const std::span pixels(static_cast<Pixel*>(image), static_cast<size_t>(width) * height);
  for (const Ellipse& splat :
       Project({static_cast<const Splat*>(splats), static_cast<size_t>(count)},
               *static_cast<const Camera*>(camera), {width, height})) {
    for (int v = splat.first.y; v <= splat.last.y; ++v) {
      for (int u = splat.first.x; u <= splat.last.x; ++u) {
        Blend(splat, glm::vec2(u, v) - splat.center, pixels[v * width + u]);
      }
    }
  }
  for (Pixel& pixel : pixels) pixel.expected_depth /= std::max(pixel.alpha, kMinAlpha);
}
