// Tells the groups of splats that cannot reach a view's pixels.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "scan/splats.h"
#include "scan/view.h"

namespace splatcollide::scan {

// gsplat shapes a splat as if it lay at most this share of the image's size outside the image.
inline constexpr float kFrustumSlack = 0.15F;
// And it blurs each by this variance, in square pixels.
inline constexpr float kBlurPixels2 = 0.3F;

// The box around the centres of some splats.
struct GroupBounds {
  [[nodiscard]] float LeastAlong(glm::vec3 direction, glm::vec3 origin) const {
    return glm::dot(direction, center - origin) - glm::dot(glm::abs(direction), half_size);
  }

  glm::vec3 center;
  glm::vec3 half_size;
  float largest_sigma;
};

// Of each `count` splats in turn.
inline std::vector<GroupBounds> BoundGroups(const Splats& splats, size_t count) {
  std::vector<GroupBounds> groups;
  for (size_t first = 0; first < splats.size(); first += count) {
    glm::vec3 low(INFINITY);
    glm::vec3 high(-INFINITY);
    float largest_trace = 0;
    for (size_t i = first; i < std::min(first + count, splats.size()); ++i) {
      low = glm::min(low, splats.Center(i));
      high = glm::max(high, splats.Center(i));
      const glm::mat3 covariance = splats.Covariance(i);
      largest_trace =
          std::max(largest_trace, covariance[0][0] + covariance[1][1] + covariance[2][2]);
    }
    groups.push_back({(low + high) / 2.0F, (high - low) / 2.0F, std::sqrt(largest_trace)});
  }
  return groups;
}

class Culler {
 public:
  // Centres beyond the first of `depths`, and up to the second, are drawn.
  Culler(const View& view, glm::vec2 depths) : view_(view), depths_(depths) {
    constexpr float kBlurReachPixels = 3;
    constexpr float kReachSigmas = 3.34F;  // Where an opaque splat's alpha falls to its minimum.
    for (int side = 0; side < 4; ++side) {
      const int axis = side / 2;
      const auto size = static_cast<float>(axis == 0 ? view.width : view.height);
      const float to_edge =
          side % 2 == 0 ? size - view.principal_point[axis] : view.principal_point[axis];
      const glm::vec3 outwards = view.axes[axis] * (side % 2 == 0 ? 1.0F : -1.0F);
      normals_[side] = outwards - view.axes[2] * (to_edge + kBlurReachPixels) / view.focal[axis];
      // The projection stretches a splat by the length of its Jacobian's row.
      const float slope = (std::abs(to_edge) + kFrustumSlack * size) / view.focal[axis];
      reaches_[side] = kReachSigmas * std::hypot(1.0F, slope);
    }
  }

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] glm::vec2 depths() const { return depths_; }

  [[nodiscard]] bool Hides(const GroupBounds& group) const {
    constexpr float kSlack = 1.01F;  // Rounding must not lose a wall where two ranges meet.
    bool hidden = group.LeastAlong(view_.axes[2], view_.eye) > depths_.y * kSlack ||
                  group.LeastAlong(-view_.axes[2], view_.eye) > -depths_.x / kSlack;
    for (int side = 0; side < 4 && !hidden; ++side) {
      hidden = group.LeastAlong(normals_[side], view_.eye) > reaches_[side] * group.largest_sigma;
    }
    return hidden;
  }

 private:
  const View& view_;
  glm::vec2 depths_;
  std::array<glm::vec3, 4> normals_{};
  std::array<float, 4> reaches_{};
};

}  // namespace splatcollide::scan
