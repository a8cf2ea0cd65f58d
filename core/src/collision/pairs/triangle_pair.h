// One triangle against one convex piece, both in the same frame. These know nothing of the
// triangle's neighbours, and mean what their namesakes in convex_pair.h and separating_axis.h do.
#pragma once

#include "collision/pairs/convex_pair.h"
#include "collision/pairs/separating_axis.h"
#include "geometry/triangle.h"

namespace splatcollide {

// Of the piece's lowest point above the triangle's plane. No separation is less.
inline float HeightOver(const Triangle& a, const Convex& b) {
  return a.Height(b.CoreSupport(-a.normal)) - b.radius;
}

SeparatingAxis FindSeparatingAxis(const Triangle& a, const Convex& b, float enough, float bias);
Separation FindSeparation(const Triangle& a, const Convex& b);
// The piece is a box or hull.
Manifold ClipFaces(const Triangle& a, const Convex& b, Vec3 normal, float margin);
// Where a capsule's axis lies in front of the triangle.
Manifold ClipAxis(const Triangle& a, const Convex& capsule, float margin);
std::optional<CastHit> CastConvex(const Triangle& target, const Convex& moving, Vec3 direction,
                                  float max_distance);

}  // namespace splatcollide
