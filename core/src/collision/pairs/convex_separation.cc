#include <algorithm>

#include "collision/pairs/convex_pair.h"
#include "collision/pairs/separating_axis.h"
#include "collision/pairs/triangle_pair.h"
#include "geometry/hull.h"

namespace splatcollide {
namespace {

using glm::dvec3;

// A core in double precision: a gap is a tiny difference of large coordinates, and its direction
// would be noise in floats.
struct PreciseCore {
  [[nodiscard]] dvec3 Support(dvec3 direction) const {
    const dvec3 local = direction * axes;
    dvec3 farthest(std::copysign(half_extents.x, local.x), std::copysign(half_extents.y, local.y),
                   std::copysign(half_extents.z, local.z));
    double reach = -kInfinity;
    for (const Vec3 vertex : vertices) {
      if (const double along = glm::dot(dvec3(vertex), local); along > reach) {
        reach = along;
        farthest = vertex;
      }
    }
    return position + axes * farthest;
  }

  dvec3 position;
  glm::dmat3 axes;
  dvec3 half_extents;
  std::span<const Vec3> vertices;
  dvec3 middle{0};  // From `position`, if that is far from the core.
};

PreciseCore CoreOf(const Convex& convex, dvec3 origin) {
  return {dvec3(convex.position) - origin, convex.axes, convex.half_extents,
          convex.data != nullptr ? convex.data->hull.vertices : std::span<const Vec3>()};
}

PreciseCore CoreOf(const Triangle& triangle, dvec3 origin) {
  return {-origin, glm::dmat3(1), dvec3(0), triangle.corners, Center(triangle.Bounds())};
}

// A point of the Minkowski difference b - a, and the point of a that made it.
struct Difference {
  dvec3 gap;
  dvec3 on_a;
};

// Up to three corners, and the point between them that is nearest to the origin.
struct Simplex {
  [[nodiscard]] double DistanceSquared() const { return glm::dot(nearest.gap, nearest.gap); }

  Difference nearest;
  int count;
  std::array<Difference, 3> corners;
};

Simplex Nearer(const Simplex& a, const Simplex& b) {
  return a.DistanceSquared() <= b.DistanceSquared() ? a : b;
}

// In these, `p` is the newest corner, which the nearest feature must include.
Simplex NearestOn(const Difference& p, const Difference& q) {
  const dvec3 side = q.gap - p.gap;
  const double along = -glm::dot(p.gap, side);
  if (along <= 0) return {p, 1, {p}};
  const double t = std::min(1.0, along / glm::dot(side, side));
  return {{p.gap + t * side, glm::mix(p.on_a, q.on_a, t)}, 2, {p, q}};
}

Simplex NearestOn(const Difference& p, const Difference& q, const Difference& r) {
  const dvec3 normal = glm::cross(q.gap - p.gap, r.gap - p.gap);
  const double area = glm::dot(normal, normal);
  const double at_q = glm::dot(normal, glm::cross(r.gap - p.gap, p.gap));
  const double at_r = glm::dot(normal, glm::cross(p.gap, q.gap - p.gap));
  if (at_q <= 0 || at_r <= 0 || at_q + at_r > area) return Nearer(NearestOn(p, q), NearestOn(p, r));
  const dvec3 on_a = p.on_a + (at_q * (q.on_a - p.on_a) + at_r * (r.on_a - p.on_a)) / area;
  return {{normal * (glm::dot(normal, p.gap) / area), on_a}, 3, {p, q, r}};
}

Simplex Grow(const Simplex& simplex, const Difference& p) {
  const auto& [q, r, s] = simplex.corners;
  if (simplex.count == 1) return NearestOn(p, q);
  if (simplex.count == 2) return NearestOn(p, q, r);
  const auto turn = [&](const Difference& from, const Difference& to) {
    return glm::dot(p.gap, glm::cross(from.gap, to.gap));
  };
  const double base = -glm::dot(q.gap, glm::cross(r.gap, s.gap));
  if (turn(q, r) * base > 0 && turn(r, s) * base > 0 && turn(s, q) * base > 0) {
    return {{dvec3(0), p.on_a}, 1, {p}};  // The tetrahedron holds the origin.
  }
  return Nearer(NearestOn(p, q, r), Nearer(NearestOn(p, r, s), NearestOn(p, s, q)));
}

// The distance algorithm of Gilbert, Johnson and Keerthi. It stops early within `touching`.
Difference NearestDifference(const PreciseCore& a, const PreciseCore& b, double touching) {
  constexpr int kMaxIterations = 128;
  constexpr double kLeastGain = 1e-12;  // A share of the distance; a smaller step is rounding.
  const auto support = [&](dvec3 direction) {
    const dvec3 on_a = a.Support(-direction);
    return Difference{b.Support(direction) - on_a, on_a};
  };
  const Difference first = support(a.position + a.middle - b.position);
  Simplex simplex{first, 1, {first}};
  for (int i = 0; i < kMaxIterations; ++i) {
    const double distance_squared = simplex.DistanceSquared();
    if (distance_squared <= touching * touching) break;
    const Difference next = support(-simplex.nearest.gap);
    if (glm::dot(next.gap, simplex.nearest.gap) >= (1 - kLeastGain) * distance_squared) break;
    const Simplex grown = Grow(simplex, next);
    if (!(grown.DistanceSquared() < distance_squared)) break;
    simplex = grown;
  }
  return simplex.nearest;
}

// In closed form, where the axis is clear of the triangle by enough that floats give the direction.
std::optional<CorePoint> NearestToAxis(const Triangle& triangle, const Convex& capsule) {
  constexpr float kClearPerSize = 0.01F;
  const Vec3 axis = 2 * capsule.half_extents.y * capsule.axes[1];
  const Vec3 start = capsule.position - 0.5F * axis;
  const float start_height = triangle.Height(start);
  const float end_height = triangle.Height(start + axis);
  if ((start_height < 0) != (end_height < 0)) return std::nullopt;
  CorePoint nearest = NearestOnTriangle(triangle, start);
  const CorePoint to_end = NearestOnTriangle(triangle, start + axis);
  if (to_end.distance < nearest.distance) nearest = to_end;
  for (int i = 0; i < 3; ++i) {
    // Where the side passes the axis's line. If that is beyond the axis, an end is nearer.
    const Vec3 side = triangle.Side(i);
    const Vec3 side_across = glm::cross(side, axis);
    const float along = glm::dot(glm::cross(start - triangle.corners[i], axis), side_across);
    const float share = along > 0 ? std::min(along / LengthSquared(side_across), 1.F) : 0;
    const Vec3 on_side = triangle.corners[i] + share * side;
    const float on_axis = glm::dot(on_side - start, axis);
    if (on_axis <= 0 || on_axis >= LengthSquared(axis)) continue;
    const Vec3 gap = start + on_axis / LengthSquared(axis) * axis - on_side;
    const float distance = glm::length(gap);
    if (distance < nearest.distance)
      nearest = {distance, on_side, NormalizeOr(gap, triangle.normal)};
  }
  const float size = MaxComponent(triangle.Extent()) + capsule.half_extents.y;
  return nearest.distance > kClearPerSize * size ? std::optional(nearest) : std::nullopt;
}

Separation GrowByRadii(float radius_a, const Convex& b, float core_distance, Vec3 normal,
                       Vec3 on_core_a) {
  const float distance = core_distance - radius_a - b.radius;
  const Vec3 on_a = on_core_a + radius_a * normal;
  return {distance, normal, on_a, on_a + distance * normal};
}

// `size` is that of the two together, and `origin` lies near them.
template <class Piece>
Separation SeparateCores(const Piece& a, float radius_a, const Convex& b, dvec3 origin,
                         double size) {
  // As shares of the size: cores this near overlap, and this far apart have a sure nearest point.
  constexpr double kTouching = 1e-9;
  constexpr double kJustApart = 1e-5;
  const PreciseCore core_a = CoreOf(a, origin);
  PreciseCore core_b = CoreOf(b, origin);
  const double touching = kTouching * size;
  const Difference nearest = NearestDifference(core_a, core_b, touching);
  if (const double distance = glm::length(nearest.gap); distance > touching) {
    return GrowByRadii(radius_a, b, static_cast<float>(distance), nearest.gap / distance,
                       origin + nearest.on_a);
  }
  // The deepest points of overlapping cores are their nearest once they are pulled just apart.
  const SeparatingAxis axis = FindSeparatingAxis(a, b, kInfinity, 0);
  core_b.position += dvec3(axis.normal) * (kJustApart * size - axis.separation);
  return GrowByRadii(radius_a, b, axis.separation, axis.normal,
                     origin + NearestDifference(core_a, core_b, touching).on_a);
}

}  // namespace

Separation FindSeparation(const Convex& a, const Convex& b) {
  if (b.kind == ShapeKind::kSphere) {
    const CorePoint nearest = NearestOnCore(a, b.position);
    return GrowByRadii(a.radius, b, nearest.distance, nearest.normal, nearest.point);
  }
  if (a.kind == ShapeKind::kSphere) {
    const CorePoint nearest = NearestOnCore(b, a.position);
    return GrowByRadii(a.radius, b, nearest.distance, -nearest.normal, a.position);
  }
  return SeparateCores(a, a.radius, b, a.position, a.BoundingRadius() + b.BoundingRadius());
}

Separation FindSeparation(const Triangle& a, const Convex& b) {
  if (b.kind == ShapeKind::kSphere) {
    const CorePoint nearest = NearestOnTriangle(a, b.position);
    return GrowByRadii(0, b, nearest.distance, nearest.normal, nearest.point);
  }
  if (b.kind == ShapeKind::kCapsule) {
    if (const auto nearest = NearestToAxis(a, b)) {
      return GrowByRadii(0, b, nearest->distance, nearest->normal, nearest->point);
    }
  }
  const Aabb bounds = a.Bounds();
  return SeparateCores(a, 0, b, b.position,
                       MaxComponent(bounds.max - bounds.min) + b.BoundingRadius());
}

Separation FindSeparation(const HalfSpace& a, const Convex& b) {
  const Vec3 on_b = b.CoreSupport(-a.normal) - b.radius * a.normal;
  const float distance = glm::dot(a.normal, on_b) - a.offset;
  return {distance, a.normal, on_b - distance * a.normal, on_b};
}

}  // namespace splatcollide
