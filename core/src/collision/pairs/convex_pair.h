// One convex piece against another, or against a half-space. Everything is in the world's frame,
// directions are of unit length, and nothing here allocates.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "geometry/convex.h"

namespace splatcollide {

// The solid where dot(normal, x) <= offset.
struct HalfSpace {
  static HalfSpace Of(const Shape& plane, const Pose& pose) {
    const Vec3 normal = pose.rotation * plane.plane_normal();
    return {normal, glm::dot(normal, pose.position)};
  }

  Vec3 normal{0, 1, 0};
  float offset = 0;
};

struct ManifoldPoint {
  Vec3 point;        // Midway between the surfaces.
  float separation;  // Along the manifold's normal; negative is penetration.
};

struct Manifold {
  static constexpr uint32_t kMaxPoints = 4;

  Vec3 normal{0};  // From a to b.
  uint32_t count = 0;
  std::array<ManifoldPoint, kMaxPoints> points{};
};

// The places where the pieces are within `margin` of each other; none if they are further apart.
// Made for a solver: a face is preferred to an edge that is only slightly shallower, and between
// boxes and hulls a gap is measured along the best separating axis, which may understate it.
Manifold FindManifold(const Convex& a, const Convex& b, float margin);
Manifold FindManifold(const HalfSpace& a, const Convex& b, float margin);

// Where the faces that two boxes or hulls turn to each other overlap, seen along `normal`.
Manifold ClipFaces(const Convex& a, const Convex& b, Vec3 normal, float margin);

// Keeps the deepest candidate and up to three more that span the most area across `normal`.
Manifold ReduceManifold(Vec3 normal, std::span<const ManifoldPoint> candidates);

struct Separation {
  float distance = 0;  // Euclidean; negative is the depth of penetration.
  Vec3 normal{0};      // From a to b.
  Vec3 point_on_a{0};
  Vec3 point_on_b{0};  // point_on_a + distance * normal.
};

// Exact at any range.
Separation FindSeparation(const Convex& a, const Convex& b);
Separation FindSeparation(const HalfSpace& a, const Convex& b);

struct CastHit {
  float distance = 0;  // Travelled.
  Vec3 normal{0};      // Out of the target.
  Vec3 point{0};       // On the target.
};

// A ray that starts inside the target misses it.
std::optional<CastHit> CastRay(const Convex& target, Vec3 origin, Vec3 direction,
                               float max_distance);
std::optional<CastHit> CastRay(const HalfSpace& target, Vec3 origin, Vec3 direction,
                               float max_distance);

// Moves `moving` without turning it. A piece that starts in or on the target hits at distance 0,
// unless it is moving out or along.
std::optional<CastHit> CastConvex(const Convex& target, const Convex& moving, Vec3 direction,
                                  float max_distance);
std::optional<CastHit> CastConvex(const HalfSpace& target, const Convex& moving, Vec3 direction,
                                  float max_distance);

}  // namespace splatcollide
