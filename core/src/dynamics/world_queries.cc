// Batches of queries, rays and sweeps against bodies.
#include "collision/queries/query_checks.h"
#include "dynamics/row_searches.h"
#include "geometry/checks.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

constexpr size_t kRowsPerTask = 256;

}  // namespace

absl::Status World::Query(const Settings& settings, std::span<const PlacedShape> shapes,
                          float margin, const BodyFilter& filter, std::span<QueryResult> results,
                          const CancelCheck& cancelled) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckQueries(shapes, margin, results.size()));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckWorlds(filter.worlds, shapes.size()));
  const RowSearches searches(*state_, filter);
  const float tolerance = settings.Tolerance();
  return ForEachRange(shapes.size(), kRowsPerTask, cancelled, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const BodySearch* search = searches.Of(row);
      if (search == nullptr) continue;
      QueryResult nearest;
      ForEachConvex(shapes[row].shape, shapes[row].pose, [&](const Convex& piece) {
        search->Nearest(piece, std::max(margin, tolerance), nearest);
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
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckWorlds(filter.worlds, rays.size()));
  const RowSearches searches(*state_, filter);
  return ForEachRange(rays.size(), kRowsPerTask, cancelled, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const BodySearch* search = searches.Of(row);
      if (search == nullptr) continue;
      const Ray& ray = rays[row];
      search->Raycast(ray.origin, DirectionOf(ray.direction), ray.max_distance, hits[row]);
      if (hits[row].body != 0) hits[row].state = State::kContact;
    }
  });
}

absl::Status World::Sweep(std::span<const PlacedShape> shapes, std::span<const Vec3> displacements,
                          const BodyFilter& filter, std::span<Hit> hits,
                          const CancelCheck& cancelled) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSweeps(shapes, displacements, hits.size()));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckWorlds(filter.worlds, shapes.size()));
  const RowSearches searches(*state_, filter);
  return ForEachRange(shapes.size(), kRowsPerTask, cancelled, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      const BodySearch* search = searches.Of(row);
      if (search == nullptr) continue;
      const Vec3 displacement = displacements[row];
      ForEachConvex(shapes[row].shape, shapes[row].pose, [&](const Convex& piece) {
        if (displacement != Vec3(0)) {
          search->Sweep(piece, DirectionOf(displacement), glm::length(displacement), hits[row]);
          return;
        }
        QueryResult overlap;
        search->Nearest(piece, 0, overlap);
        if (overlap.body != 0 && hits[row].distance > 0) {
          hits[row] = {true, 0, overlap.normal, overlap.point, overlap.body};
        }
      });
      if (hits[row].body != 0) hits[row].state = State::kContact;
    }
  });
}

}  // namespace splatcollide
