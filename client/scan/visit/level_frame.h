#pragma once

#include <cmath>

#include "scan/view.h"

namespace splatcollide::scan {

// A visitor's frame: metres, with z up.
struct LevelFrame {
  [[nodiscard]] glm::vec3 ToScene(glm::vec3 point) const { return origin + axes * point * meter; }
  [[nodiscard]] glm::vec3 FromScene(glm::vec3 point) const {
    return (point - origin) * axes / meter;
  }
  [[nodiscard]] glm::vec3 up() const { return axes[2]; }

  // A square view of 90 degrees. Angles are in radians, and a positive pitch looks up.
  [[nodiscard]] View Look(glm::vec3 eye, float yaw, float pitch, int size) const {
    const glm::vec3 right(std::sin(yaw), -std::cos(yaw), 0);
    const glm::vec3 forward(std::cos(yaw) * std::cos(pitch), std::sin(yaw) * std::cos(pitch),
                            std::sin(pitch));
    return View::Square(ToScene(eye), axes * glm::mat3(right, glm::cross(forward, right), forward),
                        size);
  }

  glm::vec3 origin{0};
  glm::mat3 axes{1};  // To the scene.
  float meter = 1;    // In scene units.
};

}  // namespace splatcollide::scan
