// One triangle of a mesh.
#pragma once

#include <algorithm>
#include <array>

#include "geometry/box_tree_search.h"
#include "geometry/convex.h"

namespace splatcollide {

struct Triangle {
  // Along the mesh's axes, about an `origin` in its frame.
  Triangle(const MeshSurface& mesh, uint32_t index, Vec3 origin) {
    const auto [a, b, c] = mesh.triangles[index];
    corners = {mesh.vertices[a] - origin, mesh.vertices[b] - origin, mesh.vertices[c] - origin};
    // A sliver's normal would be noise in floats.
    const glm::dvec3 first(mesh.vertices[a]);
    normal = glm::normalize(
        glm::cross(glm::dvec3(mesh.vertices[b]) - first, glm::dvec3(mesh.vertices[c]) - first));
  }

  [[nodiscard]] float Height(Vec3 point) const { return glm::dot(normal, point - corners[0]); }
  // From corner i to the next.
  [[nodiscard]] Vec3 Side(int i) const { return corners[i == 2 ? 0 : i + 1] - corners[i]; }
  [[nodiscard]] bool IsBeyondSide(int i, Vec3 point) const {
    return glm::dot(glm::cross(Side(i), normal), point - corners[i]) > 0;
  }
  // Whether the point lies straight in front of it, or straight behind.
  [[nodiscard]] bool Covers(Vec3 point) const {
    return !IsBeyondSide(0, point) && !IsBeyondSide(1, point) && !IsBeyondSide(2, point) &&
           BoundsCover(point);
  }
  // Rounding can flatten a sliver to a line or a point, whose sides leave out too little.
  [[nodiscard]] bool BoundsCover(Vec3 point) const {
    const float rounding = RoundingAt(point) + RoundingAt(Extent());
    return Contains(Inflate(Bounds(), rounding), point - Height(point) * normal);
  }
  // Whether it is no wider than this across its longest side.
  [[nodiscard]] bool IsThinnerThan(float width) const {
    const float longest_squared =
        std::max({LengthSquared(Side(0)), LengthSquared(Side(1)), LengthSquared(Side(2))});
    return glm::dot(glm::cross(Side(0), Side(1)), normal) <= width * std::sqrt(longest_squared);
  }
  // The least and the greatest product of a corner with `direction`.
  [[nodiscard]] float LowAlong(Vec3 direction) const {
    return std::min({glm::dot(corners[0], direction), glm::dot(corners[1], direction),
                     glm::dot(corners[2], direction)});
  }
  [[nodiscard]] float HighAlong(Vec3 direction) const { return -LowAlong(-direction); }
  [[nodiscard]] Aabb Bounds() const {
    return Union(Union(Aabb{corners[0], corners[0]}, corners[1]), corners[2]);
  }
  // The largest size of its coordinates along each axis.
  [[nodiscard]] Vec3 Extent() const {
    return glm::max(glm::max(glm::abs(corners[0]), glm::abs(corners[1])), glm::abs(corners[2]));
  }

  // A mesh is met from both sides, so a triangle's front is wherever the other thing is.
  void TurnTowards(Vec3 point) {
    if (Height(point) >= 0) return;
    std::swap(corners[1], corners[2]);
    normal = -normal;
  }

  std::array<Vec3, 3> corners;  // Counter-clockwise about `normal`.
  Vec3 normal;
};

// The distance is never negative.
CorePoint NearestOnTriangle(const Triangle& triangle, Vec3 point);

// How far along a ray it meets a triangle, from either side; infinite if it does not. No ray slips
// between triangles that share a side.
float DistanceToTriangle(const MeshSurface& mesh, uint32_t index, Vec3 origin, Vec3 direction);

}  // namespace splatcollide
