// The batched queries of a Scene.
#include "collision/queries/query_checks.h"
#include "collision/queries/row_order.h"
#include "collision/surface/piece_query.h"
#include "collision/surface/space_state.h"
#include "collision/surface/unseen_touch.h"
#include "geometry/checks.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

// Rows for one task: enough that smaller batches never pay for threads.
constexpr size_t kQueryGrain = 256;
constexpr size_t kRayGrain = 1024;
constexpr size_t kSweepGrain = 64;

// Among pieces that touch, the deepest; otherwise the one with the least gap.
std::optional<PieceContact> NearestToShape(const SurfaceView& view, const PlacedShape& placed,
                                           float reach, float tolerance) {
  std::optional<PieceContact> best;
  const auto rank = [tolerance](const PieceContact& piece) {
    return piece.gap <= tolerance ? std::min(piece.contact.distance, tolerance) : piece.gap;
  };
  ForEachConvex(placed.shape, placed.pose, [&](const Convex& convex) {
    const std::optional<PieceContact> piece = NearestToPiece(view, convex, reach);
    if (piece && (!best || rank(*piece) < rank(*best))) best = piece;
  });
  return best;
}

Vec3 CenterOf(const PlacedShape& placed) {
  const ShapeData* data = placed.shape.data();
  return data != nullptr ? ToWorld(placed.pose, data->center) : placed.pose.position;
}

// About its centre.
float RadiusOf(const Shape& shape) {
  return shape.data() != nullptr ? shape.data()->bounding_radius
                                 : glm::length(shape.half_extents()) + shape.radius();
}

QueryResult QueryShape(const SurfaceView& view, const PlacedShape& placed, float margin) {
  const Settings& settings = view.scene().settings;
  const float tolerance = settings.Tolerance();
  const float reach = std::max(margin, tolerance);
  const Shape& shape = placed.shape;
  const Vec3 center = CenterOf(placed);
  std::optional<PieceContact> nearest;
  // A sphere's search is also a search around its centre, which the state of that can reuse.
  std::optional<NearestPlace> near_center;
  if (shape.kind() == ShapeKind::kSphere) {
    near_center = view.Nearest(center, reach + shape.radius());
    if (near_center) nearest = PieceContact::OfBall(*near_center, shape.radius());
  } else {
    nearest = NearestToShape(view, placed, reach, tolerance);
  }

  if (nearest && nearest->gap <= tolerance) {
    const SurfaceContact& contact = nearest->contact;
    return {State::kContact, true, contact.distance, contact.normal, contact.point};
  }
  QueryResult result{.state = StateOfSpace(view, center, near_center)};
  const bool hidden = result.state == State::kHidden;
  if (nearest) {
    result.distance = hidden ? std::min(nearest->contact.distance, -nearest->gap) : nearest->gap;
    result.normal = nearest->contact.normal;
    result.point = nearest->contact.point;
  } else if (hidden) {
    result.distance = -kInfinity;
  }
  if (hidden && !nearest && settings.thickness > reach && settings.thickness < kInfinity) {
    nearest = NearestToShape(view, placed, settings.thickness, tolerance);
  }
  result.collision = hidden && (nearest ? nearest->gap : kInfinity) <= settings.thickness;
  return result;
}

// Turns the answer for free unknown space into that for solid.
QueryResult WithUnseenSolid(const SurfaceView& view, const PlacedShape& placed,
                            QueryResult result) {
  if (result.state == State::kContact) return result;
  // A compound's centre need not lie in it.
  const auto center_state =
      placed.shape.kind() == ShapeKind::kCompound ? std::nullopt : std::optional(result.state);
  std::optional<UnseenTouch> touch;
  ForEachConvex(placed.shape, placed.pose, [&](const Convex& convex) {
    if (!touch) touch = FindUnseenTouch(view, convex, Vec3(0), 0, center_state);
  });
  if (!touch) return {State::kClear, false, std::abs(result.distance), result.normal, result.point};
  if (result.state != State::kHidden)
    return {touch->hit.state, true, 0, touch->hit.normal, touch->hit.point};
  result.collision = true;
  return result;
}

Hit SweepShape(const SurfaceView& view, const PlacedShape& placed, Vec3 direction, float length) {
  if (direction == Vec3(0)) {
    const auto touching = NearestToShape(view, placed, 0, 0);
    return touching ? Hit{true, 0, touching->contact.normal, touching->contact.point} : Hit();
  }
  Hit first;
  ForEachConvex(placed.shape, placed.pose, [&](const Convex& convex) {
    const Hit hit = SweepPiece(view, convex, direction, std::min(length, first.distance));
    if (hit.distance < first.distance) first = hit;
  });
  return first;
}

// Completes a ray's hit on the surface by what is known of the space along it.
void AddState(const SurfaceView& view, const Ray& ray, UnknownSpace unknown, Hit& hit) {
  const auto& [origin, direction, length] = ray;
  hit.state = hit.hit ? State::kContact : State::kClear;
  if (unknown == UnknownSpace::kSolid) {
    const auto touch =
        FindUnseenTouch(view, Convex(Shape(), {origin}), direction, std::min(length, hit.distance));
    // A ray measures, so it goes on to the surface itself.
    if (touch && !IsBoundedBy(*touch, hit, direction)) hit = touch->hit;
  } else if (!hit.hit) {
    hit.state = StateOfSpace(view, origin + length * direction);
  }
}

Hit CastShape(const SurfaceView& view, const PlacedShape& placed, Vec3 displacement,
              UnknownSpace unknown) {
  const Vec3 direction = displacement == Vec3(0) ? Vec3(0) : DirectionOf(displacement);
  const float length = glm::length(displacement);
  Hit hit = SweepShape(view, placed, direction, length);
  hit.state = hit.hit ? State::kContact : State::kClear;
  if (unknown == UnknownSpace::kFree) {
    if (!hit.hit) hit.state = StateOfSpace(view, CenterOf(placed) + displacement);
    return hit;
  }
  std::optional<UnseenTouch> first;
  ForEachConvex(placed.shape, placed.pose, [&](const Convex& convex) {
    const auto touch = FindUnseenTouch(view, convex, direction, std::min(length, hit.distance));
    if (touch && (!first || touch->hit.distance < first->hit.distance)) first = touch;
  });
  if (!first) return hit;
  if (!IsBoundedBy(*first, hit, direction)) return first->hit;
  // A shape stays in seen space, from where it can move on.
  hit.distance = first->hit.distance;
  return hit;
}

// Calls answer(view, numbers) with the numbers of a few rows at a time, which lie close together by
// place_of(row).
template <class Row, class Result, class PlaceOf, class Answer>
absl::Status ForEachBundle(const SceneState& scene, std::span<const Row> rows,
                           std::span<Result> answers, size_t grain, const CancelCheck& cancelled,
                           const PlaceOf& place_of, const Answer& answer) {
  const SurfaceView view(scene, SurfaceView::For::kQueries);
  const std::vector<uint32_t> order =
      OrderByPlace(rows.size(), [&](size_t row) { return place_of(rows[row]); });
  const auto row_at = [&order](size_t i) -> size_t { return order.empty() ? i : order[i]; };
  return ForEachRange(rows.size(), grain, cancelled, [&](size_t begin, size_t end) {
    std::array<size_t, SurfaceView::kMostInBundle> numbers;
    for (size_t first = begin; first < end; first += numbers.size()) {
      const size_t count = std::min(numbers.size(), end - first);
      for (size_t i = 0; i < count; ++i) {
        numbers[i] = row_at(first + i);
        // Neighbours in space lie anywhere in memory.
        __builtin_prefetch(&answers[numbers[i]], /*rw=*/1);
        __builtin_prefetch(&rows[row_at(std::min(first + count + i, end - 1))]);
      }
      Allowance::CountWork(count);
      answer(view, std::span(numbers).first(count));
    }
  });
}

Vec3 PositionOf(const PlacedShape& placed) { return placed.pose.position; }

}  // namespace

absl::Status Scene::Query(std::span<const PlacedShape> shapes, float margin,
                          std::span<QueryResult> results, const CancelCheck& cancelled,
                          UnknownSpace unknown) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckQueries(shapes, margin, results.size()));
  const float reach = std::min(std::max(margin, settings().Tolerance()), kFarthest);
  const auto answer = [&](const SurfaceView& whole, std::span<const size_t> rows) {
    const auto answer_in = [&](const SurfaceView& view) {
      for (const size_t row : rows) {
        results[row] = QueryShape(view, shapes[row], margin);
        if (unknown == UnknownSpace::kSolid)
          results[row] = WithUnseenSolid(view, shapes[row], results[row]);
      }
    };
    if (rows.size() < SurfaceView::kFewestInBundle) return answer_in(whole);
    Aabb region;
    for (const size_t row : rows) {
      const Vec3 center = CenterOf(shapes[row]);
      region = Union(region, Inflate({center, center}, RadiusOf(shapes[row].shape) + reach));
    }
    whole.FocusOn(region, answer_in);
  };
  return ForEachBundle(*state_, shapes, results, kQueryGrain, cancelled, PositionOf, answer);
}

absl::Status Scene::Raycast(std::span<const Ray> rays, std::span<Hit> hits,
                            const CancelCheck& cancelled, UnknownSpace unknown) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRays(rays, hits.size()));
  // A little way along, so that rays from one origin are ordered by their direction.
  const auto place_of = [meter = settings().units_per_meter](const Ray& ray) {
    return ray.origin + std::min(ray.max_distance, meter) * NormalizeOr(ray.direction, Vec3(0));
  };
  const auto answer = [&](const SurfaceView& view, std::span<const size_t> rows) {
    std::array<Ray, SurfaceView::kMostInBundle> bundle;
    std::array<Hit, SurfaceView::kMostInBundle> found;
    for (size_t i = 0; i < rows.size(); ++i) {
      const Ray& ray = rays[rows[i]];
      bundle[i] = {ray.origin, DirectionOf(ray.direction), std::min(ray.max_distance, kFarthest)};
    }
    view.Raycast(std::span(bundle).first(rows.size()), std::span(found).first(rows.size()));
    for (size_t i = 0; i < rows.size(); ++i) {
      hits[rows[i]] = found[i];
      AddState(view, bundle[i], unknown, hits[rows[i]]);
    }
  };
  return ForEachBundle(*state_, rays, hits, kRayGrain, cancelled, place_of, answer);
}

absl::Status Scene::Sweep(std::span<const PlacedShape> shapes, std::span<const Vec3> displacements,
                          std::span<Hit> hits, const CancelCheck& cancelled,
                          UnknownSpace unknown) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSweeps(shapes, displacements, hits.size()));
  // A sweep searches too widely to gain from a focused view.
  const auto answer = [&](const SurfaceView& view, std::span<const size_t> rows) {
    for (const size_t row : rows)
      hits[row] = CastShape(view, shapes[row], displacements[row], unknown);
  };
  return ForEachBundle(*state_, shapes, hits, kSweepGrain, cancelled, PositionOf, answer);
}

}  // namespace splatcollide
