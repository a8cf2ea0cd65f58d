#include "geometry/triangle.h"

namespace splatcollide {

CorePoint NearestOnTriangle(const Triangle& triangle, Vec3 point) {
  const float height = triangle.Height(point);
  const Vec3 front = height < 0 ? -triangle.normal : triangle.normal;
  const std::array is_beyond = {triangle.IsBeyondSide(0, point), triangle.IsBeyondSide(1, point),
                                triangle.IsBeyondSide(2, point)};
  const bool is_outside = is_beyond[0] || is_beyond[1] || is_beyond[2];
  if (!is_outside && triangle.BoundsCover(point)) {
    return {std::abs(height), point - height * triangle.normal, front};
  }
  float least_squared = kInfinity;
  Vec3 nearest(0);
  for (int i = 0; i < 3; ++i) {
    if (is_outside && !is_beyond[i]) continue;
    const Vec3 side = triangle.Side(i);
    const float length_squared = LengthSquared(side);
    const float along =
        std::clamp(glm::dot(point - triangle.corners[i], side), 0.F, length_squared);
    const Vec3 on_side = triangle.corners[i] + (along > 0 ? along / length_squared : 0) * side;
    if (const float squared = LengthSquared(point - on_side); squared < least_squared) {
      least_squared = squared;
      nearest = on_side;
    }
  }
  return {std::sqrt(least_squared), nearest, NormalizeOr(point - nearest, front)};
}

// Each side's sign depends on its two ends alone, so its two triangles agree on it.
float DistanceToTriangle(const MeshSurface& mesh, uint32_t index, Vec3 origin, Vec3 direction) {
  using glm::dvec3;
  const auto corner = [&](int i) {
    return dvec3(mesh.vertices[mesh.triangles[index][i]]) - dvec3(origin);
  };
  const dvec3 a = corner(0);
  const dvec3 b = corner(1);
  const dvec3 c = corner(2);
  const dvec3 way(direction);
  const double across_ab = glm::dot(way, glm::cross(a, b));
  const double across_bc = glm::dot(way, glm::cross(b, c));
  const double across_ca = glm::dot(way, glm::cross(c, a));
  if (std::min({across_ab, across_bc, across_ca}) < 0 &&
      std::max({across_ab, across_bc, across_ca}) > 0) {
    return kInfinity;
  }
  const double sum = across_ab + across_bc + across_ca;
  if (sum == 0) return kInfinity;
  // A mean of the corners stays on the triangle, even for a ray that all but lies in its plane.
  const double distance = glm::dot(way, across_bc * a + across_ca * b + across_ab * c) / sum;
  return distance >= 0 ? static_cast<float>(distance) : kInfinity;
}

}  // namespace splatcollide
