#include "depth/depth_image.h"

#include <array>

namespace splatcollide {
namespace {

// A surface seen at 85 degrees recedes this many pixel widths per pixel.
constexpr float kSteepestSlope = 12;
// Depth noise stays under the first share; above the second, real edges would be missed.
constexpr float kMinJump = 0.02F;
constexpr float kMaxJump = 0.25F;
// A bend sharper than this, in pixel widths per pixel, is a crease and not a curve.
constexpr float kCreaseBend = 0.5F;

}  // namespace

void DepthImage::Reset(const FrameCamera& camera, const DepthResolution& resolution) {
  camera_ = camera;
  resolution_ = resolution;
  jump_ = std::clamp(std::max(kSteepestSlope * camera.Pitch(), 2.5F * resolution.relative),
                     kMinJump, kMaxJump);
  depth_.Resize(camera.width, camera.height);

  const auto fill_rays = [&camera](int count, float center, float focal, std::vector<float>& across,
                                   std::vector<float>& ahead) {
    across.resize(count + 6 * kBorder);
    ahead.resize(across.size());
    for (int i = 0; i < std::ssize(across); ++i) {
      const float offset = (static_cast<float>(i - kBorder) - center) / focal;
      across[i] = camera.panorama ? std::sin(offset) : offset;
      ahead[i] = camera.panorama ? std::cos(offset) : 1;
    }
  };
  fill_rays(camera.width, camera.cx, camera.fx, column_x_, column_z_);
  fill_rays(camera.height, camera.cy, camera.fy, row_y_, row_level_);
}

// Inverse depth is linear across a plane, so differences are taken of q = z / neighbour. Of three
// symmetric stencils the straightest wins: a wide one on flat, noisy or quantised depth, a narrow
// one on curves and beside edges (the idea of Harten's ENO schemes).
float DepthImage::SlopeAt(const float* pixel, ptrdiff_t step) const {
  const float z = *pixel;
  const auto ratio = [&](int offset) { return z / pixel[offset * step]; };
  const float pitch = camera_.Pitch();
  const float noise = resolution_.StepAt(z) / z;

  std::array<float, 3> bends{};
  std::array<float, 3> slopes{};
  const auto measure = [&](size_t stencil, int radius) {
    const float before = ratio(-radius);
    const float after = ratio(radius);
    const float inverse_radius = 1 / static_cast<float>(radius);
    const float bend = (std::abs(before + after - 2) + 2 * noise) * inverse_radius;
    bends[stencil] = std::min(before, after) > 0 ? bend : kInfinity;
    slopes[stencil] = 0.5F * (before - after) * inverse_radius;
  };
  measure(0, 8);
  measure(1, 3);
  measure(2, 1);
  // Chosen by arithmetic, since on noisy depth a branch here cannot be predicted.
  const size_t wider = bends[1] < bends[0] ? 1 : 0;
  const size_t straightest = wider + (2 - wider) * static_cast<size_t>(bends[2] < bends[wider]);
  float least_bend = bends[straightest];
  float slope = slopes[straightest];
  if (least_bend <= kCreaseBend * pitch + noise) return slope * z;

  // At a crease or an edge, follow the straighter side that is the same surface.
  if (least_bend > jump_) {
    least_bend = kInfinity;
    slope = 0;
  }
  for (const int side : {-1, 1}) {
    const float next = ratio(side);
    const float beyond = ratio(2 * side);
    const float bend = std::min(jump_, std::abs(1 - 2 * next + beyond));
    const bool continues = std::abs(next - 1) <= jump_ || bend < 0.1F * std::abs(next - 1);
    if (continues && next > 0 && next < kInfinity && bend < least_bend) {
      least_bend = bend;
      slope = static_cast<float>(side) * (bend < 0.5F * jump_ ? 0.5F * (1 - beyond) : 1 - next);
    }
  }
  return std::clamp(slope, -1.0F, 1.0F) * z;
}

Footprint DepthImage::FootprintAt(Pixel pixel) const {
  const auto [u, v] = pixel;
  const float* depth = &depth_.At(u, v);
  const float half_depth = 0.5F * *depth;
  const Vec3 ray = RayInCamera(u, v);
  const Vec3 along_u =
      ray * SlopeAt(depth, 1) + (RayInCamera(u + 1, v) - RayInCamera(u - 1, v)) * half_depth;
  const Vec3 along_v = ray * SlopeAt(depth, depth_.stride()) +
                       (RayInCamera(u, v + 1) - RayInCamera(u, v - 1)) * half_depth;
  const float to_unit = camera_.fx / *depth;
  const Vec3 normal =
      NormalizeOr(glm::cross(along_v * to_unit, along_u * to_unit), -glm::normalize(ray));
  const Mat3& axes = camera_.axes;
  return {camera_.origin + axes * (ray * *depth), axes * normal, axes * along_u, axes * along_v};
}

}  // namespace splatcollide
