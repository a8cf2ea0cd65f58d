// Small helpers on vectors, poses and bounds.
#pragma once

#include <cmath>
#include <glm/common.hpp>
#include <glm/geometric.hpp>
#include <glm/mat3x3.hpp>
#include <glm/matrix.hpp>

#include "splatcollide/geometry.h"

namespace splatcollide {

using Mat3 = glm::mat3;

inline float Square(float value) { return value * value; }
inline float LengthSquared(Vec3 v) { return glm::dot(v, v); }
inline float MaxComponent(Vec3 v) { return std::max(v.x, std::max(v.y, v.z)); }

inline Vec3 NormalizeOr(Vec3 v, Vec3 fallback) {
  const float length_squared = LengthSquared(v);
  return length_squared > 1e-30F ? v * (1 / std::sqrt(length_squared)) : fallback;
}

// The part of `offset` that is square to a unit normal.
inline Vec3 Sideways(Vec3 offset, Vec3 normal) {
  return offset - glm::dot(offset, normal) * normal;
}

inline Vec3 ToWorld(const Pose& pose, Vec3 local) { return pose.position + pose.rotation * local; }
inline Vec3 ToLocal(const Pose& pose, Vec3 world) {
  return glm::conjugate(pose.rotation) * (world - pose.position);
}
inline Pose Compose(const Pose& outer, const Pose& inner) {
  return {ToWorld(outer, inner.position), outer.rotation * inner.rotation};
}

inline Aabb Union(const Aabb& a, const Aabb& b) {
  return {glm::min(a.min, b.min), glm::max(a.max, b.max)};
}
inline Aabb Union(const Aabb& box, Vec3 point) { return Union(box, Aabb{point, point}); }
inline Aabb Inflate(const Aabb& box, float by) { return {box.min - by, box.max + by}; }
inline Vec3 Center(const Aabb& box) { return 0.5F * (box.min + box.max); }
inline bool Overlaps(const Aabb& a, const Aabb& b) {
  return a.min.x <= b.max.x && b.min.x <= a.max.x && a.min.y <= b.max.y && b.min.y <= a.max.y &&
         a.min.z <= b.max.z && b.min.z <= a.max.z;
}
inline bool Contains(const Aabb& box, Vec3 point) { return Overlaps(box, {point, point}); }

}  // namespace splatcollide
