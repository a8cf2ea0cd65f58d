// Building and searching convex hulls.
#pragma once

#include <optional>

#include "geometry/convex.h"

namespace splatcollide {

// The most points that one hull is built from.
inline constexpr size_t kMaxHullPoints = size_t{1} << 22U;
// Euler's formula bounds a hull's other counts by its vertices.
inline constexpr size_t kMaxHullFaces = 2 * Shape::kMaxHullVertices - 4;
inline constexpr size_t kMaxHullEdges = 3 * Shape::kMaxHullVertices - 6;

// The index of the vertex that lies farthest along `direction`.
inline size_t FarthestVertex(std::span<const Vec3> vertices, Vec3 direction) {
  size_t farthest = 0;
  float reach = -kInfinity;
  for (size_t i = 0; i < vertices.size(); ++i) {
    const float along = glm::dot(vertices[i], direction);
    if (along > reach) {
      reach = along;
      farthest = i;
    }
  }
  return farthest;
}

// Derives face offsets, edges and bounds from vertices, face normals and corners. Each face's
// corners follow those of the face before. Gives nothing unless they form a closed convex solid.
std::optional<Shape> AssembleHull(ConvexHull hull);

}  // namespace splatcollide
