#include "collision/shapes/shape_search.h"

#include "collision/shapes/mesh_search.h"

namespace splatcollide {
namespace {

// Keeps the least of what find(target, limit) gives for the half-space or convex pieces of a shape.
// For a compound, make_bound(frame) gives the bound by which its tree is searched.
template <class MakeBound, class Find>
auto FindLeast(const Shape& shape, const Pose& pose, Vec3 origin, float limit,
               const MakeBound& make_bound, const Find& find) {
  if (shape.kind() == ShapeKind::kPlane) return find(HalfSpace::Of(shape, pose), limit);
  decltype(find(HalfSpace(), limit)) least;
  const auto visit = [&](const Convex& target) {
    const auto found = find(target, limit);
    if (!found || (least && found->distance >= limit)) return;
    least = found;
    limit = found->distance;
  };
  if (shape.kind() != ShapeKind::kCompound) {
    ForEachConvex(shape, pose, visit);
    return least;
  }
  const auto bound = make_bound(LocalFrame(pose, origin));
  ForEachItemWithin(shape.data()->tree, bound, limit, [&](uint32_t index) {
    const PlacedShape& part = shape.data()->parts[index];
    ForEachConvex(part.shape, Compose(pose, part.pose), visit);
  });
  return least;
}

// Parts are tested in the world, so their boxes must allow for its rounding.
Aabb ToShape(const LocalFrame& frame, const Aabb& local) {
  return Inflate(frame.ToShape(local), RoundingAt(frame.origin_in_world));
}

std::optional<CastHit> ToWorld(const LocalFrame& frame, const std::optional<CastHit>& hit) {
  if (!hit) return hit;
  return CastHit{hit->distance, frame.TurnOut(hit->normal), frame.ToWorld(hit->point)};
}

}  // namespace

std::optional<Separation> FindNearest(const Shape& shape, const Pose& pose, const Convex& piece,
                                      float reach) {
  if (shape.kind() == ShapeKind::kTriangleMesh) {
    const LocalFrame frame(pose, piece.position);
    const auto found = MeshSearch(shape, frame).FindNearest(frame.ToLocal(piece), reach);
    if (!found) return found;
    return Separation{found->distance, frame.TurnOut(found->normal),
                      frame.ToWorld(found->point_on_a), frame.ToWorld(found->point_on_b)};
  }
  return FindLeast(
      shape, pose, piece.position, reach,
      [&](const LocalFrame& frame) {
        return GapFrom{ToShape(frame, frame.ToLocal(piece).Bounds())};
      },
      [&](const auto& target, float limit) {
        const Separation found = FindSeparation(target, piece);
        return found.distance <= limit ? std::optional(found) : std::nullopt;
      });
}

std::optional<CastHit> CastRay(const Shape& shape, const Pose& pose, Vec3 origin, Vec3 direction,
                               float max_distance) {
  if (shape.kind() == ShapeKind::kTriangleMesh) {
    const LocalFrame frame(pose, origin);
    return ToWorld(frame, MeshSearch(shape, frame).CastRay(frame.TurnIn(direction), max_distance));
  }
  return FindLeast(
      shape, pose, origin, max_distance,
      [&](const LocalFrame& frame) {
        return TravelFrom(ToShape(frame, {Vec3(0), Vec3(0)}), frame.TurnIn(direction));
      },
      [&](const auto& target, float limit) { return CastRay(target, origin, direction, limit); });
}

std::optional<CastHit> CastConvex(const Shape& shape, const Pose& pose, const Convex& moving,
                                  Vec3 direction, float max_distance) {
  if (shape.kind() == ShapeKind::kTriangleMesh) {
    const LocalFrame frame(pose, moving.position);
    const MeshSearch search(shape, frame);
    return ToWorld(frame,
                   search.CastConvex(frame.ToLocal(moving), frame.TurnIn(direction), max_distance));
  }
  return FindLeast(
      shape, pose, moving.position, max_distance,
      [&](const LocalFrame& frame) {
        return TravelFrom(ToShape(frame, frame.ToLocal(moving).Bounds()), frame.TurnIn(direction));
      },
      [&](const auto& target, float limit) {
        return CastConvex(target, moving, direction, limit);
      });
}

}  // namespace splatcollide
