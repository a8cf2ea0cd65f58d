#pragma once

#include <algorithm>
#include <cmath>
#include <glm/glm.hpp>

namespace splatcollide::scan {

// Rotates a frame whose z is `forward` into the world. Its roll is arbitrary.
inline glm::mat3 AxesAlong(glm::vec3 forward) {
  const glm::vec3 side = std::abs(forward.y) < 0.9F ? glm::vec3(0, 1, 0) : glm::vec3(0, 0, 1);
  const glm::vec3 right = glm::normalize(glm::cross(forward, side));
  return {right, glm::cross(forward, right), forward};
}

// A pinhole camera as gsplat has it: x right, y down, z forward, and pixel centres at +0.5.
struct View {
  static constexpr int kMaxSize = 4096;

  // A square view of 90 degrees.
  static View Square(glm::vec3 eye, const glm::mat3& axes, int size) {
    const glm::vec2 half(static_cast<float>(size) / 2);
    return {eye, axes, size, size, half, half};
  }

  // The same field of view with `size` pixels along the longer side.
  [[nodiscard]] View Resized(int size) const {
    const glm::vec2 pixels(width, height);
    const glm::vec2 resized = glm::max(
        glm::round(pixels * (static_cast<float>(size) / std::max(pixels.x, pixels.y))), 1.0F);
    const glm::vec2 scale = resized / pixels;
    const glm::ivec2 whole(resized);
    return {eye, axes, whole.x, whole.y, focal * scale, principal_point * scale};
  }

  glm::vec3 eye{0};
  glm::mat3 axes{1};  // Camera to world, orthonormal.
  int width = 0;
  int height = 0;
  glm::vec2 focal{0};  // In pixels.
  glm::vec2 principal_point{0};
};

}  // namespace splatcollide::scan
