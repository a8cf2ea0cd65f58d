// Seeded numbers, directions and rotations.
#pragma once

#include <cstdint>
#include <random>

#include "splatcollide/geometry.h"

namespace splatcollide::testing {

class Random {
 public:
  explicit Random(uint32_t seed) : engine_(seed) {}

  float Uniform(float low, float high) {
    return std::uniform_real_distribution(low, high)(engine_);
  }
  size_t Below(size_t count) {
    return std::uniform_int_distribution<size_t>(0, count - 1)(engine_);
  }
  Vec3 InBox(float low, float high) {
    return {Uniform(low, high), Uniform(low, high), Uniform(low, high)};
  }
  Vec3 Gaussian() { return {normal_(engine_), normal_(engine_), normal_(engine_)}; }
  Vec3 Direction() { return glm::normalize(Gaussian()); }
  Quat Rotation() { return glm::normalize(Quat{normal_(engine_), Gaussian()}); }

 private:
  std::mt19937 engine_;
  std::normal_distribution<float> normal_;
};

}  // namespace splatcollide::testing
