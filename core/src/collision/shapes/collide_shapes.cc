#include <algorithm>

#include "collision/pairs/collide_boxes.h"
#include "collision/pairs/convex_pair.h"
#include "collision/pairs/separating_axis.h"
#include "collision/shapes/shape_search.h"
#include "geometry/checks.h"
#include "geometry/parallel.h"
#include "splatcollide/pairs.h"

namespace splatcollide {
namespace {

constexpr size_t kRowsPerTask = 1024;
constexpr float kSameAxisCosine = 0.9999F;  // 0.8 degrees.

void CopyPoints(const Manifold& manifold, PairContact& contact) {
  for (uint32_t i = 0; i < manifold.count; ++i) contact.points[i] = manifold.points[i].point;
  contact.point_count = manifold.count;
}

bool HasFaces(const Shape& shape) {
  return shape.kind() == ShapeKind::kHull ||
         (shape.kind() == ShapeKind::kBox && MaxComponent(-shape.half_extents()) < 0);
}

PairContact Describe(const Convex& a, const Convex& b, const Separation& separation) {
  PairContact contact{separation.distance <= 0, -separation.distance, separation.normal};
  if (!contact.overlap) return contact;
  // The solver's manifold may settle for a nearly as good axis; its points then do not fit ours.
  const Manifold manifold = FindManifold(a, b, 0);
  if (manifold.count == 0 || glm::dot(manifold.normal, separation.normal) < kSameAxisCosine) {
    contact.points[contact.point_count++] = 0.5F * (separation.point_on_a + separation.point_on_b);
    return contact;
  }
  CopyPoints(manifold, contact);
  return contact;
}

// Boxes and hulls that cut each other are settled by their best axis alone, with no distance
// search.
std::optional<PairContact> CollideByFaces(const Convex& a, const Convex& b) {
  const SeparatingAxis axis = FindSeparatingAxis(a, b, 0, 0);
  if (axis.separation >= 0) return std::nullopt;
  const Manifold manifold = ClipFaces(a, b, axis.normal, 0);
  if (manifold.count == 0) return std::nullopt;
  PairContact contact{true, -axis.separation, axis.normal};
  CopyPoints(manifold, contact);
  return contact;
}

// The contact is that of the nearest or deepest triangle, at one point.
PairContact CollideWithMesh(const PlacedShape& mesh, const PlacedShape& other) {
  Separation least{.distance = kInfinity};
  ForEachConvex(other.shape, other.pose, [&](const Convex& piece) {
    least = FindNearest(mesh.shape, mesh.pose, piece, least.distance).value_or(least);
  });
  PairContact contact{least.distance <= 0, -least.distance, least.normal};
  if (contact.overlap) {
    contact.points[contact.point_count++] = 0.5F * (least.point_on_a + least.point_on_b);
  }
  return contact;
}

bool IsMesh(const PlacedShape& placed) { return placed.shape.kind() == ShapeKind::kTriangleMesh; }

PairContact Collide(const PlacedShape& a, const PlacedShape& b, const CancelCheck& cancelled) {
  if (IsMesh(a)) return CollideWithMesh(a, b);
  if (IsMesh(b)) {
    PairContact contact = CollideWithMesh(b, a);
    contact.normal = -contact.normal;
    return contact;
  }
  // Hulls and compounds can make one row cost as much as thousands of plain ones.
  const bool poll = cancelled && (a.shape.data() != nullptr || b.shape.data() != nullptr);
  if (HasFaces(a.shape) && HasFaces(b.shape) && !(poll && cancelled())) {
    if (const auto contact = CollideByFaces({a.shape, a.pose}, {b.shape, b.pose})) return *contact;
  }
  std::optional<std::pair<Convex, Convex>> deepest;
  Separation least{.distance = kInfinity};
  ForEachConvex(a.shape, a.pose, [&](const Convex& part_a) {
    if (poll && cancelled()) return;
    const float reach = part_a.BoundingRadius() + std::max(least.distance, 0.F);
    ForEachConvexNear(b.shape, b.pose, part_a.Center(), reach, [&](const Convex& part_b) {
      const float between_balls = glm::distance(part_a.Center(), part_b.Center()) -
                                  part_a.BoundingRadius() - part_b.BoundingRadius();
      if (between_balls >= least.distance) return;
      const Separation separation = FindSeparation(part_a, part_b);
      if (separation.distance >= least.distance) return;
      least = separation;
      deepest.emplace(part_a, part_b);
    });
  });
  return deepest ? Describe(deepest->first, deepest->second, least) : PairContact{};
}

absl::Status CheckSide(std::string_view field, std::span<const PlacedShape> shapes) {
  for (size_t row = 0; row < shapes.size(); ++row) {
    const auto& [shape, pose] = shapes[row];
    if (shape.kind() == ShapeKind::kPlane) {
      return Invalid(RowField(field, row), "a plane", "a bounded shape; planes are static bodies");
    }
    if (!IsCoordinate(pose.position) || !IsUnit(pose.rotation)) {
      return CheckPose(RowField(field, row), pose);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CollideShapes(std::span<const PlacedShape> a, std::span<const PlacedShape> b,
                           std::span<PairContact> contacts, const CancelCheck& cancelled) {
  const size_t rows = a.size() == 1 ? b.size() : a.size();
  if (b.size() != 1) SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("b", b.size(), rows));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("contacts", contacts.size(), rows));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSide("a", a));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSide("b", b));
  const PairRows pairs{a, b, contacts};
  for (size_t row = 0; row < rows; ++row) {
    if (IsMesh(pairs.A(row)) && IsMesh(pairs.B(row))) {
      return Invalid(RowField("b", b.size() == 1 ? 0 : row),
                     "a triangle mesh, as is its partner in a",
                     "a mesh on one side of a pair at most");
    }
  }
  SPLATCOLLIDE_RETURN_IF_ERROR(
      ForEachRange(rows, kRowsPerTask, cancelled, [&](size_t begin, size_t end) {
        CollideBoxes(pairs, begin, end, [&](size_t row) {
          contacts[row] = Collide(pairs.A(row), pairs.B(row), cancelled);
        });
      }));
  return cancelled && cancelled() ? absl::CancelledError("the call was cancelled")
                                  : absl::OkStatus();
}

}  // namespace splatcollide
