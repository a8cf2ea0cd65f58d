// Even, repeatable samples.
#pragma once

#include <algorithm>
#include <cmath>
#include <glm/glm.hpp>
#include <vector>

namespace splatcollide::scan {

// The additive recurrence R3 (Roberts, 2018), which fills the unit cube evenly at every length.
inline glm::vec3 PointInCube(size_t index) {
  constexpr double kRoot = 1.2207440846057596;  // Of x^4 = x + 1.
  const glm::dvec3 step(1 / kRoot, 1 / (kRoot * kRoot), 1 / (kRoot * kRoot * kRoot));
  return glm::fract(0.5 + step * static_cast<double>(index));
}

// A Fibonacci spiral of unit vectors.
inline std::vector<glm::vec3> Directions(int count) {
  constexpr double kGoldenAngle = 2.399963229728653;
  std::vector<glm::vec3> directions;
  for (int i = 0; i < count; ++i) {
    const double z = 1 - (2.0 * i + 1) / count;
    const double radius = std::sqrt(1 - z * z);
    directions.emplace_back(radius * std::cos(kGoldenAngle * i),
                            radius * std::sin(kGoldenAngle * i), z);
  }
  return directions;
}

// At most `count` of the items, evenly spaced.
template <typename T>
std::vector<T> Thin(const std::vector<T>& items, size_t count) {
  if (items.size() <= count) return items;
  std::vector<T> kept;
  for (size_t i = 0; i < count; ++i) kept.push_back(items[i * items.size() / count]);
  return kept;
}

inline float Share(size_t part, size_t whole) {
  return static_cast<float>(part) / static_cast<float>(std::max<size_t>(whole, 1));
}

// Reorders `values`, which must not be empty.
inline float Quantile(std::vector<float>& values, double share) {
  const auto nth =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, nth);
  return *nth;
}

}  // namespace splatcollide::scan
