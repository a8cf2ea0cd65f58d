#include "geometry/convex.h"

#include <algorithm>

#include "geometry/hull.h"

namespace splatcollide {
namespace {

// A shorter vector has no direction, as its square underflows.
constexpr float kLeastLength = 1e-15F;
// As shares of a hull's radius: how far rounding bends its merged faces, and moves a point.
constexpr float kBendPerRadius = 1e-4F;
constexpr float kRoundingPerRadius = 1e-6F;

// These work in the piece's own frame.

CorePoint NearestOnSegment(float half_length, Vec3 point) {
  const Vec3 nearest(0, std::clamp(point.y, -half_length, half_length), 0);
  const Vec3 away = point - nearest;
  const float distance = glm::length(away);
  return {distance, nearest, distance > kLeastLength ? away / distance : Vec3(1, 0, 0)};
}

CorePoint NearestOnBox(Vec3 half_extents, Vec3 point) {
  Vec3 nearest = glm::clamp(point, -half_extents, half_extents);
  const float distance = glm::distance(point, nearest);
  if (distance > kLeastLength) return {distance, nearest, (point - nearest) / distance};

  const Vec3 outside = glm::abs(point) - half_extents;
  int axis = outside.y >= outside.x ? 1 : 0;
  if (outside.z > outside[axis]) axis = 2;
  Vec3 normal(0);
  normal[axis] = std::copysign(1.0F, point[axis]);
  nearest[axis] = normal[axis] * half_extents[axis];
  return {outside[axis], nearest, normal};
}

// Lowers `nearest` to this face's nearest point. True if that is inside the face, and so final.
bool ApproachFace(const ConvexHull& hull, const HullFace& face, Vec3 point, CorePoint& nearest) {
  bool inside = true;
  Vec3 from = hull.vertices[hull.corners[face.first_corner + face.corner_count - 1]];
  for (uint32_t i = 0; i < face.corner_count; ++i) {
    const Vec3 to = hull.vertices[hull.corners[face.first_corner + i]];
    const Vec3 side = to - from;
    if (glm::dot(glm::cross(side, face.normal), point - from) > 0) {
      inside = false;
      const float along = std::clamp(glm::dot(point - from, side) / LengthSquared(side), 0.F, 1.F);
      const Vec3 away = point - from - along * side;
      if (LengthSquared(away) < Square(nearest.distance)) {
        nearest = {glm::length(away), from + along * side, NormalizeOr(away, face.normal)};
      }
    }
    from = to;
  }
  if (inside) {
    const float height = glm::dot(face.normal, point) - face.offset;
    nearest = {height, point - height * face.normal, face.normal};
  }
  return inside;
}

CorePoint NearestOnHull(const ShapeData& data, Vec3 point) {
  const ConvexHull& hull = data.hull;
  const HullFace* highest = hull.faces.data();
  float height = -kInfinity;
  for (const HullFace& face : hull.faces) {
    const float above = glm::dot(face.normal, point) - face.offset;
    if (above > height) {
      height = above;
      highest = &face;
    }
  }
  const CorePoint on_plane{height, point - height * highest->normal, highest->normal};
  if (height <= 0) return on_plane;

  CorePoint nearest{.distance = kInfinity};
  if (ApproachFace(hull, *highest, point, nearest)) return nearest;
  // Among nearly coplanar faces, rounding can put the point just under the one that it lies on.
  const float slack = kBendPerRadius * data.bounding_radius;
  for (const HullFace& face : hull.faces) {
    if (&face == highest || glm::dot(face.normal, point) <= face.offset - slack) continue;
    if (ApproachFace(hull, face, point, nearest)) break;
  }
  // This close to an edge, the direction from it is rounding noise.
  return nearest.distance > std::max(height, kRoundingPerRadius * data.bounding_radius) ? nearest
                                                                                        : on_plane;
}

}  // namespace

Vec3 Convex::CoreSupport(Vec3 direction) const {
  const Vec3 local = direction * axes;
  if (data == nullptr) {
    return ToWorld({std::copysign(half_extents.x, local.x), std::copysign(half_extents.y, local.y),
                    std::copysign(half_extents.z, local.z)});
  }
  return ToWorld(data->hull.vertices[FarthestVertex(data->hull.vertices, local)]);
}

Aabb Convex::Bounds() const {
  if (data == nullptr) {
    const Vec3 reach = glm::abs(axes[0]) * half_extents.x + glm::abs(axes[1]) * half_extents.y +
                       glm::abs(axes[2]) * half_extents.z + radius;
    return {position - reach, position + reach};
  }
  Aabb turned;
  for (const Vec3 vertex : data->hull.vertices) turned = Union(turned, axes * vertex);
  return {position + turned.min, position + turned.max};
}

CorePoint NearestOnCore(const Convex& convex, Vec3 point) {
  const Vec3 local = convex.ToLocal(point);
  const CorePoint nearest =
      convex.kind == ShapeKind::kBox ? NearestOnBox(convex.half_extents, local)
      : convex.data != nullptr       ? NearestOnHull(*convex.data, local)
                                     : NearestOnSegment(convex.half_extents.y, local);
  return {nearest.distance, convex.ToWorld(nearest.point), convex.axes * nearest.normal};
}

}  // namespace splatcollide
