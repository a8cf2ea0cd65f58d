// Any placed shape against one convex piece or a ray, in the world's frame. Compounds and meshes
// are searched through their trees. Meanings are those of convex_pair.h, but a mesh has no inside.
#pragma once

#include "collision/pairs/convex_pair.h"
#include "collision/shapes/local_frame.h"

namespace splatcollide {

// Calls visit(const Convex&) for the pieces that may reach into a ball, of any shape but a plane or
// mesh.
template <class Visit>
void ForEachConvexNear(const Shape& shape, const Pose& pose, Vec3 center, float radius,
                       Visit&& visit) {
  if (shape.kind() != ShapeKind::kCompound) return ForEachConvex(shape, pose, visit);
  const Vec3 local = ToLocal(pose, center);
  const Aabb region = Inflate({local, local}, radius + RoundingAt(center) + RoundingAt(local));
  ForEachItemIn(shape.data()->tree, region, [&](uint32_t index) {
    const PlacedShape& part = shape.data()->parts[index];
    ForEachConvex(part.shape, Compose(pose, part.pose), visit);
    return true;
  });
}

// From the nearest or deepest part or triangle to the piece, if that is at most `reach`.
std::optional<Separation> FindNearest(const Shape& shape, const Pose& pose, const Convex& piece,
                                      float reach);
std::optional<CastHit> CastRay(const Shape& shape, const Pose& pose, Vec3 origin, Vec3 direction,
                               float max_distance);
std::optional<CastHit> CastConvex(const Shape& shape, const Pose& pose, const Convex& moving,
                                  Vec3 direction, float max_distance);

}  // namespace splatcollide
