// The checks of batched queries, which a scene and a world share.
#pragma once

#include <absl/status/status.h>

#include <glm/geometric.hpp>
#include <span>

#include "splatcollide/scene.h"

namespace splatcollide {

absl::Status CheckQueries(std::span<const PlacedShape> shapes, float margin, size_t result_count);
absl::Status CheckRays(std::span<const Ray> rays, size_t hit_count);
absl::Status CheckSweeps(std::span<const PlacedShape> shapes, std::span<const Vec3> displacements,
                         size_t hit_count);

// Of a vector that is not zero, however small or large.
inline Vec3 DirectionOf(Vec3 v) {
  const glm::dvec3 wide(v);
  return wide * (1 / glm::length(wide));
}

}  // namespace splatcollide
