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

Hit CastRay(const SurfaceView& view, const Ray& ray, UnknownSpace unknown) {
  const Vec3 direction = DirectionOf(ray.direction);
  const float length = std::min(ray.max_distance, kFarthest);
  Hit hit = view.Raycast(ray.origin, direction, length);
  hit.state = hit.hit ? State::kContact : State::kClear;
  if (unknown == UnknownSpace::kSolid) {
    const auto touch = FindUnseenTouch(view, Convex(Shape(), {ray.origin}), direction,
                                       std::min(length, hit.distance));
    // A ray measures, so it goes on to the surface itself.
    if (touch && !IsBoundedBy(*touch, hit, direction)) return touch->hit;
  } else if (!hit.hit) {
    hit.state = StateOfSpace(view, ray.origin + length * direction);
  }
  return hit;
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

// Sets answers[row] to answer(view, row). The rows are taken in order of place_of(row), a few at a
// time, and widen(row, bundle) adds what a row will search to the bundle of those few.
template <class Result, class PlaceOf, class Widen, class Answer>
absl::Status AnswerRows(const SceneState& scene, std::span<Result> answers, size_t grain,
                        const CancelCheck& cancelled, const PlaceOf& place_of, const Widen& widen,
                        const Answer& answer) {
  // With more rows a bundle spreads over too many blocks, and with fewer it does not pay.
  constexpr size_t kMostInBundle = 32;
  constexpr size_t kFewestInBundle = 8;
  const SurfaceView whole(scene, SurfaceView::For::kQueries);
  const std::vector<uint32_t> order = OrderByPlace(answers.size(), place_of);
  const auto row_at = [&order](size_t i) -> size_t { return order.empty() ? i : order[i]; };
  return ForEachRange(answers.size(), grain, cancelled, [&](size_t begin, size_t end) {
    for (size_t first = begin; first < end; first += kMostInBundle) {
      const size_t last = std::min(first + kMostInBundle, end);
      const auto answer_all = [&](const SurfaceView& view) {
        for (size_t i = first; i < last; ++i) answers[row_at(i)] = answer(view, row_at(i));
      };
      Allowance::CountWork(last - first);
      Bundle bundle;
      for (size_t i = first; i < last && last - first >= kFewestInBundle; ++i) {
        widen(row_at(i), bundle);
        __builtin_prefetch(&answers[row_at(i)], /*rw=*/1);
      }
      bundle.origins.empty() ? answer_all(whole) : whole.FocusOn(bundle, answer_all);
    }
  });
}

}  // namespace

absl::Status Scene::Query(std::span<const PlacedShape> shapes, float margin,
                          std::span<QueryResult> results, const CancelCheck& cancelled,
                          UnknownSpace unknown) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckQueries(shapes, margin, results.size()));
  const float reach = std::min(std::max(margin, settings().Tolerance()), kFarthest);
  const auto widen = [&](size_t row, Bundle& bundle) {
    const Vec3 center = CenterOf(shapes[row]);
    bundle.origins =
        Union(bundle.origins, Inflate({center, center}, RadiusOf(shapes[row].shape) + reach));
  };
  const auto answer = [&](const SurfaceView& view, size_t row) {
    const QueryResult result = QueryShape(view, shapes[row], margin);
    return unknown == UnknownSpace::kSolid ? WithUnseenSolid(view, shapes[row], result) : result;
  };
  return AnswerRows(
      *state_, results, kQueryGrain, cancelled,
      [&](size_t row) { return shapes[row].pose.position; }, widen, answer);
}

absl::Status Scene::Raycast(std::span<const Ray> rays, std::span<Hit> hits,
                            const CancelCheck& cancelled, UnknownSpace unknown) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRays(rays, hits.size()));
  // A little way along, so that rays from one origin are ordered by their direction.
  const auto place_of = [&, meter = settings().units_per_meter](size_t row) {
    const Ray& ray = rays[row];
    return ray.origin + std::min(ray.max_distance, meter) * NormalizeOr(ray.direction, Vec3(0));
  };
  const auto widen = [&](size_t row, Bundle& bundle) {
    const Ray& ray = rays[row];
    bundle.directions =
        Union(bundle.origins.empty() ? Aabb() : bundle.directions, DirectionOf(ray.direction));
    bundle.origins = Union(bundle.origins, ray.origin);
    bundle.length = std::max(bundle.length, std::min(ray.max_distance, kFarthest));
  };
  return AnswerRows(
      *state_, hits, kRayGrain, cancelled, place_of, widen,
      [&](const SurfaceView& view, size_t row) { return CastRay(view, rays[row], unknown); });
}

absl::Status Scene::Sweep(std::span<const PlacedShape> shapes, std::span<const Vec3> displacements,
                          std::span<Hit> hits, const CancelCheck& cancelled,
                          UnknownSpace unknown) const {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSweeps(shapes, displacements, hits.size()));
  // A sweep searches too widely to gain from a bundle.
  return AnswerRows(
      *state_, hits, kSweepGrain, cancelled, [&](size_t row) { return shapes[row].pose.position; },
      [](size_t, Bundle&) {},
      [&](const SurfaceView& view, size_t row) {
        return CastShape(view, shapes[row], displacements[row], unknown);
      });
}

}  // namespace splatcollide
