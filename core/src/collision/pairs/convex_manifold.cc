#include <algorithm>

#include "collision/pairs/convex_pair.h"
#include "collision/pairs/separating_axis.h"
#include "collision/pairs/triangle_pair.h"
#include "geometry/hull.h"

namespace splatcollide {
namespace {

// Clipping one face by another adds at most one corner for each side.
constexpr size_t kMaxCorners = 2 * Shape::kMaxHullVertices;

// A face turned into the world's axes, about a nearby origin. Its arrays start uninitialised.
struct Polygon {
  void Add(Vec3 corner) {
    if (count < kMaxCorners) corners[count++] = corner;
  }

  Vec3 normal;
  size_t count = 0;
  std::array<Vec3, kMaxCorners> corners;  // Counter-clockwise about `normal`.
};

// The better face beside the flattest edge at the farthest vertex. Unlike the face whose normal is
// nearest to `direction`, it is sure to hold the farthest vertex or edge.
const HullFace& SupportingFace(const ConvexHull& hull, Vec3 direction) {
  const size_t vertex = FarthestVertex(hull.vertices, direction);
  const HullEdge* flattest = hull.edges.data();
  float least_slope = kInfinity;
  for (const HullEdge& edge : hull.edges) {
    if (edge.from != vertex && edge.to != vertex) continue;
    const Vec3 side = hull.vertices[edge.to] - hull.vertices[edge.from];
    const float slope = Square(glm::dot(side, direction)) / LengthSquared(side);
    if (slope < least_slope) {
      least_slope = slope;
      flattest = &edge;
    }
  }
  const HullFace& left = hull.faces[flattest->left_face];
  const HullFace& right = hull.faces[flattest->right_face];
  return glm::dot(left.normal - right.normal, direction) >= 0 ? left : right;
}

void FindFace(const Convex& convex, Vec3 direction, Vec3 origin, Polygon& polygon) {
  const Vec3 local = direction * convex.axes;
  const Vec3 position = convex.position - origin;
  if (convex.data != nullptr) {
    const ConvexHull& hull = convex.data->hull;
    const HullFace& face = SupportingFace(hull, local);
    polygon.normal = convex.axes * face.normal;
    for (uint32_t i = 0; i < face.corner_count; ++i) {
      polygon.Add(position + convex.axes * hull.vertices[hull.corners[face.first_corner + i]]);
    }
    return;
  }
  const Vec3 size = glm::abs(local);
  const int i = size.x >= size.y && size.x >= size.z ? 0 : size.y >= size.z ? 1 : 2;
  const int j = i == 2 ? 0 : i + 1;
  const int k = 3 - i - j;
  const float sign = std::copysign(1.0F, local[i]);
  polygon.normal = sign * convex.axes[i];
  const Vec3 center = position + convex.half_extents[i] * polygon.normal;
  const Vec3 u = convex.half_extents[j] * convex.axes[j];
  const Vec3 v = sign * convex.half_extents[k] * convex.axes[k];
  polygon.corners[0] = center + u + v;
  polygon.corners[1] = center - u + v;
  polygon.corners[2] = center - u - v;
  polygon.corners[3] = center + u - v;
  polygon.count = 4;
}

void FindFace(const Triangle& triangle, Vec3 direction, Vec3 origin, Polygon& polygon) {
  const bool is_front = glm::dot(triangle.normal, direction) >= 0;
  polygon.normal = is_front ? triangle.normal : -triangle.normal;
  for (int i = 0; i < 3; ++i) polygon.Add(triangle.corners[is_front ? i : 2 - i] - origin);
}

// Calls visit(point, outward) for each wall of the prism that `face` sweeps along `direction`.
template <class Visit>
void ForEachWall(const Polygon& face, Vec3 direction, Visit&& visit) {
  Vec3 from = face.corners[face.count - 1];
  for (const Vec3 to : std::span(face.corners).first(face.count)) {
    visit(from, glm::cross(to - from, direction));
    from = to;
  }
}

// One pass of Sutherland and Hodgman's clipping. False, with `out` untouched, if nothing is cut.
bool Clip(const Polygon& in, Vec3 wall_point, Vec3 outward, Polygon& out) {
  std::array<float, kMaxCorners> heights;
  float highest = 0;
  for (size_t i = 0; i < in.count; ++i) {
    heights[i] = glm::dot(outward, in.corners[i] - wall_point);
    highest = std::max(highest, heights[i]);
  }
  if (highest <= 0) return false;
  out.count = 0;
  for (size_t from = in.count - 1, to = 0; to < in.count; from = to++) {
    if ((heights[from] > 0) != (heights[to] > 0)) {
      const float t = heights[from] / (heights[from] - heights[to]);
      out.Add(in.corners[from] + t * (in.corners[to] - in.corners[from]));
    }
    if (heights[to] <= 0) out.Add(in.corners[to]);
  }
  return true;
}

// The faces are about `origin`, and are used up.
Manifold ClipPolygons(Polygon& face_a, Polygon& face_b, Vec3 origin, Vec3 normal, float margin) {
  // A cosine. Heights over a face that is seen more nearly edge-on mean little.
  constexpr float kLeastAlignment = 0.1F;
  const bool a_is_flatter = glm::dot(face_a.normal + face_b.normal, normal) >= 0;
  const Polygon& reference = a_is_flatter ? face_a : face_b;
  const Vec3 direction = a_is_flatter ? normal : -normal;
  const float alignment = glm::dot(reference.normal, direction);
  if (alignment < kLeastAlignment) return {};

  Polygon scratch;
  Polygon* incident = a_is_flatter ? &face_b : &face_a;
  Polygon* spare = &scratch;
  ForEachWall(reference, direction, [&](Vec3 point, Vec3 outward) {
    if (Clip(*incident, point, outward, *spare)) std::swap(incident, spare);
  });

  std::array<ManifoldPoint, kMaxCorners> candidates;
  size_t count = 0;
  const Vec3 gradient = reference.normal / alignment;
  for (const Vec3 corner : std::span(incident->corners).first(incident->count)) {
    const float separation = glm::dot(gradient, corner - reference.corners[0]);
    if (separation > margin) continue;
    candidates[count++] = {origin + (corner - 0.5F * separation * direction), separation};
  }
  return ReduceManifold(normal, std::span(candidates).first(count));
}

Manifold SinglePoint(const Separation& separation, float margin) {
  if (separation.distance > margin) return {};
  const Vec3 middle = 0.5F * (separation.point_on_a + separation.point_on_b);
  return {separation.normal, 1, {{{middle, separation.distance}}}};
}

// The part of a capsule's axis that survives clipping, as multiples of its half length.
struct AxisRange {
  AxisRange(const Convex& capsule, Vec3 origin)
      : center(capsule.position - origin), half_axis(capsule.half_extents.y * capsule.axes[1]) {}

  void KeepBehind(Vec3 wall_point, Vec3 outward) {
    const float height = glm::dot(outward, center - wall_point);
    const float slope = glm::dot(outward, half_axis);
    if (slope > 0) high = std::min(high, -height / slope);
    if (slope < 0) low = std::max(low, -height / slope);
    if (slope == 0 && height > 0) low = kInfinity;
  }

  Vec3 center;
  Vec3 half_axis;
  float low = -1;
  float high = 1;
};

// A capsule that lies along a face or another capsule rests on both ends of the shared stretch.
Manifold CapsuleManifold(const Convex& a, const Convex& capsule, float margin) {
  constexpr float kLyingSine = 0.15F;    // 9 degrees; a steeper capsule stands on one end.
  constexpr float kFacingCosine = 0.5F;  // A face turned further away is met at its edge.
  // In half lengths; the ends of a shorter stretch are one point.
  constexpr float kLeastStretch = 0.01F;
  constexpr float kSameDepthPerRadius = 1e-3F;
  const Separation nearest = FindSeparation(a, capsule);
  const Manifold single = SinglePoint(nearest, margin);
  if (single.count == 0) return single;
  const Vec3 normal = nearest.normal;
  if (std::abs(glm::dot(normal, capsule.axes[1])) > kLyingSine) return single;

  AxisRange range(capsule, a.position);
  Polygon face;
  if (a.kind == ShapeKind::kCapsule) {
    if (glm::length(glm::cross(a.axes[1], capsule.axes[1])) > kLyingSine) return single;
    range.KeepBehind(a.half_extents.y * a.axes[1], a.axes[1]);
    range.KeepBehind(-a.half_extents.y * a.axes[1], -a.axes[1]);
  } else {
    FindFace(a, normal, a.position, face);
    if (glm::dot(face.normal, normal) < kFacingCosine) return single;
    ForEachWall(face, normal, [&](Vec3 point, Vec3 outward) { range.KeepBehind(point, outward); });
  }
  if (range.high - range.low < kLeastStretch) return single;

  Manifold manifold{.normal = normal};
  const float same_depth = kSameDepthPerRadius * capsule.radius;
  bool has_deepest = false;
  for (const float t : {range.low, range.high}) {
    const Vec3 end = range.center + t * range.half_axis;
    const float height =
        a.kind == ShapeKind::kCapsule
            ? glm::length(glm::cross(end, a.axes[1])) - a.radius
            : glm::dot(face.normal, end - face.corners[0]) / glm::dot(face.normal, normal);
    const float separation = std::max(height - capsule.radius, nearest.distance);
    if (separation > margin) continue;
    has_deepest |= separation <= nearest.distance + same_depth;
    const Vec3 middle = a.position + (end - (capsule.radius + 0.5F * separation) * normal);
    manifold.points[manifold.count++] = {middle, separation};
  }
  if (!has_deepest) manifold.points[manifold.count++] = single.points[0];
  return manifold;
}

// The least half extent of a box, or a like measure for a hull; 0 if its faces may have no area.
float Thickness(const Convex& convex) {
  if (convex.data == nullptr) return -MaxComponent(-convex.half_extents);
  return -0.5F * MaxComponent(convex.data->bounds.min - convex.data->bounds.max);
}

bool HasNoFace(const Convex& convex) {
  return convex.kind == ShapeKind::kSphere ||
         (convex.kind == ShapeKind::kBox && Thickness(convex) == 0);
}

}  // namespace

Manifold ReduceManifold(Vec3 normal, std::span<const ManifoldPoint> candidates) {
  Manifold manifold{.normal = normal};
  if (candidates.size() <= Manifold::kMaxPoints) {
    for (const ManifoldPoint& point : candidates) manifold.points[manifold.count++] = point;
    return manifold;
  }
  const ManifoldPoint& deepest =
      *std::ranges::min_element(candidates, {}, &ManifoldPoint::separation);
  float spread_squared = 0;
  for (const ManifoldPoint& candidate : candidates) {
    spread_squared = std::max(spread_squared, LengthSquared(candidate.point - deepest.point));
  }
  manifold.points[manifold.count++] = deepest;

  // A point that stands clear of the deepest by this share of the spread counts half, so that far
  // points which may never touch do not crowd out those that carry the load.
  constexpr float kHalfWeightPerSpread = 0.02F;
  // A point that adds less area, as a share of the spread's square, adds no support.
  constexpr float kLeastAreaShare = 1e-4F;
  const float half_weight_squared = Square(kHalfWeightPerSpread) * spread_squared;
  const auto add_best = [&](auto&& measure) {
    const ManifoldPoint* best = nullptr;
    float best_score = kLeastAreaShare * spread_squared;
    for (const ManifoldPoint& candidate : candidates) {
      const float weight =
          half_weight_squared /
          (half_weight_squared + Square(candidate.separation - deepest.separation));
      const float score = measure(candidate.point - deepest.point) * weight;
      if (score > best_score) {
        best_score = score;
        best = &candidate;
      }
    }
    if (best != nullptr) manifold.points[manifold.count++] = *best;
    return best != nullptr;
  };
  if (!add_best([](Vec3 offset) { return LengthSquared(offset); })) return manifold;
  const Vec3 second = manifold.points[1].point - deepest.point;
  const Vec3 across = glm::cross(normal, second);
  if (!add_best([&](Vec3 offset) { return std::abs(glm::dot(across, offset)); })) return manifold;

  // The last point adds the most area outside the triangle of the first three.
  const Vec3 third = manifold.points[2].point - deepest.point;
  const Vec3 up = glm::dot(across, third) > 0 ? normal : -normal;
  const std::array outward = {glm::cross(second, up), glm::cross(third - second, up),
                              glm::cross(-third, up)};
  add_best([&](Vec3 offset) {
    return std::max({glm::dot(outward[0], offset), glm::dot(outward[1], offset - second),
                     glm::dot(outward[2], offset)});
  });
  return manifold;
}

// Crossed edges take this path too, so that a slightly tilted box keeps all of its support.
Manifold ClipFaces(const Convex& a, const Convex& b, Vec3 normal, float margin) {
  Polygon face_a;
  Polygon face_b;
  FindFace(a, normal, a.position, face_a);
  FindFace(b, -normal, a.position, face_b);
  return ClipPolygons(face_a, face_b, a.position, normal, margin);
}

Manifold ClipFaces(const Triangle& a, const Convex& b, Vec3 normal, float margin) {
  Polygon face_a;
  Polygon face_b;
  FindFace(a, normal, b.position, face_a);
  FindFace(b, -normal, b.position, face_b);
  return ClipPolygons(face_a, face_b, b.position, normal, margin);
}

Manifold ClipAxis(const Triangle& a, const Convex& capsule, float margin) {
  AxisRange range(capsule, Vec3(0));
  for (int i = 0; i < 3; ++i) range.KeepBehind(a.corners[i], glm::cross(a.Side(i), a.normal));
  Manifold manifold{.normal = a.normal};
  if (range.low > range.high) return manifold;
  for (const float t : {range.low, range.high}) {
    const Vec3 end = range.center + t * range.half_axis;
    const float separation = a.Height(end) - capsule.radius;
    if (separation > margin) continue;
    manifold.points[manifold.count++] = {end - (capsule.radius + 0.5F * separation) * a.normal,
                                         separation};
  }
  return manifold;
}

Manifold FindManifold(const Convex& a, const Convex& b, float margin) {
  if (a.kind == ShapeKind::kSphere && b.kind == ShapeKind::kSphere) {
    constexpr float kSameCenter = 1e-15F;  // The square of a shorter distance underflows.
    const Vec3 between = b.position - a.position;
    const float distance = glm::length(between);
    const float separation = distance - a.radius - b.radius;
    if (separation > margin) return {};
    const Vec3 normal = distance > kSameCenter ? between / distance : Vec3(0, 1, 0);
    return {normal, 1, {{{a.position + (a.radius + 0.5F * separation) * normal, separation}}}};
  }
  if (HasNoFace(a) || HasNoFace(b)) return SinglePoint(FindSeparation(a, b), margin);
  if (b.kind == ShapeKind::kCapsule) return CapsuleManifold(a, b, margin);
  if (a.kind == ShapeKind::kCapsule) {
    Manifold manifold = CapsuleManifold(b, a, margin);
    manifold.normal = -manifold.normal;
    return manifold;
  }
  // Enough that near ties between axes do not flicker, and too little to be seen.
  constexpr float kBiasPerThickness = 0.005F;
  const float bias = kBiasPerThickness * std::min(Thickness(a), Thickness(b));
  const SeparatingAxis axis = FindSeparatingAxis(a, b, margin, bias);
  if (axis.separation > margin) return {};
  const Manifold manifold = ClipFaces(a, b, axis.normal, margin);
  // Corners that approach each other, and knife edges, have no faces in common.
  return manifold.count > 0 ? manifold : SinglePoint(FindSeparation(a, b), margin);
}

Manifold FindManifold(const HalfSpace& a, const Convex& b, float margin) {
  std::array<ManifoldPoint, Shape::kMaxHullVertices> candidates;
  size_t count = 0;
  const Vec3 local_normal = a.normal * b.axes;
  const float center_height = glm::dot(a.normal, b.position) - a.offset - b.radius;
  const auto consider = [&](Vec3 vertex) {
    const float separation = center_height + glm::dot(local_normal, vertex);
    if (separation > margin) return;
    candidates[count++] = {b.ToWorld(vertex) - (b.radius + 0.5F * separation) * a.normal,
                           separation};
  };
  if (b.data != nullptr) {
    for (const Vec3 vertex : b.data->hull.vertices) consider(vertex);
  } else {
    const Vec3 h = b.half_extents;
    for (int x = h.x > 0 ? -1 : 1; x <= 1; x += 2) {
      for (int y = h.y > 0 ? -1 : 1; y <= 1; y += 2) {
        for (int z = h.z > 0 ? -1 : 1; z <= 1; z += 2) consider(h * Vec3(x, y, z));
      }
    }
  }
  return ReduceManifold(a.normal, std::span(candidates).first(count));
}

}  // namespace splatcollide
