#include "dynamics/body_search.h"

#include <algorithm>

#include "collision/shapes/shape_search.h"

namespace splatcollide {
namespace {

bool Yields(const Body& body, float mass) {
  return body.is_character ? mass > 0 : body.pushable() && body.mass < mass;
}

}  // namespace

BodySearch::BodySearch(const WorldState& world, const BodyFilter& filter)
    : bodies_(world.data.bodies),
      index_(&world.QueryIndex()),
      mask_(filter.mask),
      ignored_(filter.ignore.begin(), filter.ignore.end()) {
  std::ranges::sort(ignored_);
}

bool BodySearch::Includes(const Body& body) const {
  return (body.layer & mask_) != 0 && !std::ranges::binary_search(ignored_, body.id);
}

bool BodySearch::IsLighter(BodyId id, float mass) const {
  return Yields(*std::ranges::lower_bound(bodies_, id, {}, &Body::id), mass);
}

void BodySearch::Nearest(const Convex& piece, float reach, QueryResult& best,
                         float least_mass) const {
  const Aabb box = Inflate(piece.Bounds(), reach);
  const auto visit = [&](uint32_t index) {
    const Body& body = bodies_[index];
    if (!Includes(body) || Yields(body, least_mass)) return true;
    const auto found = FindNearest(body.shape, body.pose, piece, std::min(reach, best.distance));
    if (!found || found->distance >= best.distance) return true;
    best.distance = found->distance;
    best.normal = found->normal;
    best.point = found->point_on_a;
    best.body = body.id;
    return true;
  };
  if (index_ != nullptr) index_->ForEachOverlap(box, visit);
  for (const NearbyBody& body : nearby_) {
    if (Overlaps(body.bounds, box)) visit(body.index);
  }
}

template <class Cast>
void BodySearch::FindFirst(const Aabb& box, Vec3 direction, float max_distance, Hit& best,
                           Cast&& cast) const {
  float limit = std::min(max_distance, best.distance);
  const auto visit = [&](uint32_t index) {
    const Body& body = bodies_[index];
    if (!Includes(body)) return;
    const std::optional<CastHit> hit = cast(body, limit);
    if (!hit || hit->distance >= best.distance) return;
    best = {true, hit->distance, hit->normal, hit->point, body.id};
    limit = hit->distance;
  };
  if (index_ != nullptr) index_->ForEachAlong(box, direction, limit, visit);
  const Aabb path = Union(box, Aabb{box.min + limit * direction, box.max + limit * direction});
  for (const NearbyBody& body : nearby_) {
    if (Overlaps(body.bounds, path)) visit(body.index);
  }
}

void BodySearch::Raycast(Vec3 origin, Vec3 direction, float max_distance, Hit& best) const {
  FindFirst({origin, origin}, direction, max_distance, best, [&](const Body& body, float limit) {
    return CastRay(body.shape, body.pose, origin, direction, limit);
  });
}

void BodySearch::Sweep(const Convex& piece, Vec3 direction, float max_distance, Hit& best) const {
  FindFirst(piece.Bounds(), direction, max_distance, best, [&](const Body& body, float limit) {
    return CastConvex(body.shape, body.pose, piece, direction, limit);
  });
}

}  // namespace splatcollide
