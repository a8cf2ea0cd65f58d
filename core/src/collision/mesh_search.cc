#include "collision/mesh_search.h"

namespace splatcollide {
namespace {

// A probe stands off by this many tolerances, so that kHidingSine of it is well above rounding.
constexpr float kProbePerTolerance = 200;
// Motion at a smaller cosine to a triangle's normal is along it. Rounded corners tilt a fine mesh's
// triangles by about this much.
constexpr float kAlongCosine = 1e-4F;

}  // namespace

// A point straight above the surface's highest is nearest to that; any other is nearest elsewhere.
bool MeshSearch::Hides(const Triangle& triangle, Vec3 point, Vec3 normal, float seam) const {
  const float reach = seam + RoundingAt(frame_.origin_in_shape) + RoundingAt(triangle.Extent());
  return !ForEachTriangleIn(Inflate({point, point}, reach), [&](const Triangle& other) {
    const float tolerance = reach + RoundingAt(other.Extent());
    if (other.HighAlong(normal) <= glm::dot(point, normal) + tolerance) return true;
    const CorePoint foot = NearestOnTriangle(other, point);
    if (foot.distance > tolerance) return true;
    const float stand_off = kProbePerTolerance * tolerance;
    const Vec3 slid = NearestOnTriangle(other, foot.point + stand_off * normal).point - foot.point;
    const float length = glm::length(slid);
    // A triangle smaller than the probe cuts the slide short, and is judged by its slope.
    return length <= tolerance || glm::dot(slid, normal) <= kHidingSine * length;
  });
}

std::optional<Separation> MeshSearch::FindNearest(const Convex& piece, float reach) const {
  Convex core = piece;
  core.radius = 0;
  const GapFrom gap_to{frame_.ToShape(core.Bounds()), piece.radius};
  std::optional<Separation> nearest;
  uint32_t nearest_index = 0;
  ForEachItemWithin(data_.tree, gap_to, reach, [&](uint32_t index) {
    if (gap_to(BoundsOf(index)) > reach) return;
    Triangle triangle = TriangleAt(index);
    triangle.TurnTowards(piece.Center());
    if (HeightOver(triangle, piece) > reach) return;
    Allowance::CountWork(piece.data != nullptr ? piece.data->hull.vertices.size() : 1);
    const Separation found = FindSeparation(triangle, piece);
    if (found.distance > reach) return;
    nearest = found;
    nearest_index = index;
    reach = found.distance;
  });
  if (!nearest || nearest->distance > -piece.radius) return nearest;
  // A core that pierces a small triangle leaves that soonest sideways, but not the mesh.
  Triangle triangle = TriangleAt(nearest_index);
  if (!Hides(triangle, nearest->point_on_a, nearest->normal, 0)) return nearest;
  triangle.TurnTowards(piece.Center());
  const float height = HeightOver(triangle, piece);
  const Vec3 on_mesh = nearest->point_on_a;
  return Separation{height, triangle.normal, on_mesh, on_mesh + height * triangle.normal};
}

std::optional<CastHit> MeshSearch::CastRay(Vec3 direction, float max_distance) const {
  const Vec3 origin = frame_.origin_in_shape;
  std::optional<uint32_t> first;
  const TravelFrom travel_to({origin, origin}, direction);
  ForEachItemWithin(data_.tree, travel_to, max_distance, [&](uint32_t index) {
    const float distance = DistanceToTriangle(data_.mesh, index, origin, direction);
    if (distance > max_distance || distance == kInfinity) return;
    max_distance = distance;
    first = index;
  });
  if (!first) return std::nullopt;
  const Vec3 normal = TriangleAt(*first).normal;
  return CastHit{max_distance, glm::dot(normal, direction) > 0 ? -normal : normal,
                 max_distance * direction};
}

std::optional<CastHit> MeshSearch::CastAt(Triangle triangle, const Convex& moving, Vec3 direction,
                                          float max_distance) const {
  triangle.TurnTowards(moving.Center());
  const float descent = std::max(-glm::dot(triangle.normal, direction), 0.F);
  if (HeightOver(triangle, moving) > (descent > 0 ? descent * max_distance : 0))
    return std::nullopt;
  Allowance::CountWork(moving.data != nullptr ? moving.data->hull.vertices.size() : 1);
  std::optional<CastHit> hit = splatcollide::CastConvex(triangle, moving, direction, max_distance);
  if (!hit) return hit;
  triangle.TurnTowards(moving.Center() + hit->distance * direction);
  const bool is_on_face = glm::dot(hit->normal, triangle.normal) > kHidingCosine;
  if (!is_on_face && !Hides(triangle, hit->point, hit->normal, 0)) return hit;
  if (glm::dot(triangle.normal, direction) > -kAlongCosine) return std::nullopt;
  if (!is_on_face) hit->normal = triangle.normal;
  return hit;
}

std::optional<CastHit> MeshSearch::CastConvex(const Convex& moving, Vec3 direction,
                                              float max_distance) const {
  const TravelFrom travel_to(frame_.ToShape(moving.Bounds()), direction);
  std::optional<CastHit> first;
  ForEachItemWithin(data_.tree, travel_to, max_distance, [&](uint32_t index) {
    const float to_bounds = travel_to(BoundsOf(index));
    if (to_bounds > max_distance || to_bounds == kInfinity || (first && max_distance == 0)) return;
    if (const auto hit = CastAt(TriangleAt(index), moving, direction, max_distance)) {
      first = hit;
      max_distance = hit->distance;
    }
  });
  return first;
}

}  // namespace splatcollide
