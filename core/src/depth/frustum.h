// Culls boxes by the four sides of a camera's view.
#pragma once

#include <algorithm>
#include <array>

#include "depth/frame_camera.h"

namespace splatcollide {

// A little wider than the camera's pixels. A panorama's has no sides.
class Frustum {
 public:
  explicit Frustum(const FrameCamera& camera) : origin_(camera.origin) {
    if (camera.panorama) return;
    const auto& axes = camera.axes;
    const std::array inward{
        camera.fx * axes[0] + (camera.cx + 1) * axes[2],
        (static_cast<float>(camera.width) - camera.cx) * axes[2] - camera.fx * axes[0],
        camera.fy * axes[1] + (camera.cy + 1) * axes[2],
        (static_cast<float>(camera.height) - camera.cy) * axes[2] - camera.fy * axes[1]};
    for (int axis = 0; axis < 3; ++axis) {
      normals_[axis] = {inward[0][axis], inward[1][axis], inward[2][axis], inward[3][axis]};
    }
  }

  [[nodiscard]] bool MaySee(const Aabb& bounds) const {
    if (bounds.empty()) return false;
    const Vec3 low = bounds.min - origin_;
    const Vec3 high = bounds.max - origin_;
    std::array<float, 4> inside{};
    for (int axis = 0; axis < 3; ++axis) {
      for (size_t side = 0; side < inside.size(); ++side) {
        const float from_low = normals_[axis][side] * low[axis];
        const float from_high = normals_[axis][side] * high[axis];
        inside[side] += from_low > from_high ? from_low : from_high;
      }
    }
    return std::min(std::min(inside[0], inside[1]), std::min(inside[2], inside[3])) >= 0;
  }

 private:
  Vec3 origin_;
  std::array<std::array<float, 4>, 3> normals_{};
};

}  // namespace splatcollide
