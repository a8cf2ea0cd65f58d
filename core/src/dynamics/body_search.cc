#include "dynamics/body_search.h"

#include <algorithm>

#include "collision/query_checks.h"
#include "geometry/checks.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

constexpr size_t kRowsPerTask = 256;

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
    ForEachPiece(body, [&](const auto& target) {
      const Separation found = FindSeparation(target, piece);
      if (found.distance > reach || found.distance >= best.distance) return;
      best.distance = found.distance;
      best.normal = found.normal;
      best.point = found.point_on_a;
      best.body = body.id;
    });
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
    ForEachPiece(body, [&](const auto& target) {
      const std::optional<CastHit> hit = cast(target, limit);
      if (!hit || hit->distance >= best.distance) return;
      best = {true, hit->distance, hit->normal, hit->point, body.id};
      limit = hit->distance;
    });
  };
  if (index_ != nullptr) index_->ForEachAlong(box, direction, limit, visit);
  const Aabb path = Union(box, Aabb{box.min + limit * direction, box.max + limit * direction});
  for (const NearbyBody& body : nearby_) {
    if (Overlaps(body.bounds, path)) visit(body.index);
  }
}

void BodySearch::Raycast(Vec3 origin, Vec3 direction, float max_distance, Hit& best) const {
  FindFirst({origin, origin}, direction, max_distance, best, [&](const auto& target, float limit) {
    return CastRay(target, origin, direction, limit);
  });
}

void BodySearch::Sweep(const Convex& piece, Vec3 direction, float max_distance, Hit& best) const {
  FindFirst(piece.Bounds(), direction, max_distance, best, [&](const auto& target, float limit) {
    return CastConvex(target, piece, direction, limit);
  });
}

absl::Status World::Query(const Settings& settings, std::span<const PlacedShape> shapes,
                          float margin, const BodyFilter& filter, std::span<QueryResult> results,
                          const CancelCheck& cancelled) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckQueries(shapes, margin, results.size()));
  const BodySearch search(*state_, filter);
  const float tolerance = settings.Tolerance();
  return ForEachRange(shapes.size(), kRowsPerTask, cancelled, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      QueryResult nearest;
      ForEachConvex(shapes[row].shape, shapes[row].pose, [&](const Convex& piece) {
        search.Nearest(piece, std::max(margin, tolerance), nearest);
      });
      if (nearest.body == 0) continue;
      QueryResult& result = results[row];
      const bool touches = nearest.distance <= tolerance;
      // A body that the shape touches says more than a surface that it merely lies behind.
      if (nearest.distance >= result.distance && !(touches && result.state == State::kHidden))
        continue;
      nearest.state = touches ? State::kContact : result.state;
      nearest.collision = touches || result.collision;
      result = nearest;
    }
  });
}

absl::Status World::Raycast(std::span<const Ray> rays, const BodyFilter& filter,
                            std::span<Hit> hits, const CancelCheck& cancelled) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRays(rays, hits.size()));
  const BodySearch search(*state_, filter);
  return ForEachRange(rays.size(), kRowsPerTask, cancelled, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const Ray& ray = rays[row];
      search.Raycast(ray.origin, DirectionOf(ray.direction), ray.max_distance, hits[row]);
    }
  });
}

absl::Status World::Sweep(std::span<const PlacedShape> shapes, std::span<const Vec3> displacements,
                          const BodyFilter& filter, std::span<Hit> hits,
                          const CancelCheck& cancelled) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSweeps(shapes, displacements, hits.size()));
  const BodySearch search(*state_, filter);
  return ForEachRange(shapes.size(), kRowsPerTask, cancelled, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const Vec3 displacement = displacements[row];
      ForEachConvex(shapes[row].shape, shapes[row].pose, [&](const Convex& piece) {
        if (displacement != Vec3(0)) {
          search.Sweep(piece, DirectionOf(displacement), glm::length(displacement), hits[row]);
          return;
        }
        QueryResult overlap;
        search.Nearest(piece, 0, overlap);
        if (overlap.body != 0 && hits[row].distance > 0) {
          hits[row] = {true, 0, overlap.normal, overlap.point, overlap.body};
        }
      });
    }
  });
}

}  // namespace splatcollide
