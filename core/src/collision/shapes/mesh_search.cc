#include "collision/shapes/mesh_search.h"

namespace splatcollide {
namespace {

// A probe stands off by this many tolerances, so that kHidingSine of it is well above rounding.
constexpr float kProbePerTolerance = 200;
// Enough for the front of a triangle to be clear of a neighbour that leans over it.
constexpr float kInsetPerTolerance = 4;
// Motion at a smaller cosine to a triangle's normal is along it. Rounded corners tilt a fine mesh's
// triangles by about this much.
constexpr float kAlongCosine = 1e-4F;

// Of the hiding angle. All of it would hide a ridge that runs along the way.
constexpr float kLeanShare = 0.9F;
// A way out at over 60 degrees to a triangle's normal is sideways.
constexpr float kSidewaysCosine = 0.5F;

// A point straight above the surface's highest is nearest to that; any other is nearest elsewhere.
bool RisesFrom(const Triangle& triangle, Vec3 point, Vec3 normal, float reach) {
  const float tolerance = reach + RoundingAt(triangle.Extent());
  if (std::abs(triangle.Height(point)) > tolerance ||
      triangle.HighAlong(normal) <= glm::dot(point, normal) + tolerance) {
    return false;
  }
  const CorePoint foot = NearestOnTriangle(triangle, point);
  if (foot.distance > tolerance) return false;
  const Vec3 probe = foot.point + kProbePerTolerance * tolerance * normal;
  const Vec3 slid = NearestOnTriangle(triangle, probe).point - foot.point;
  const float length = glm::length(slid);
  // A triangle smaller than the probe cuts the slide short, so the slope decides.
  return length > tolerance && glm::dot(slid, normal) > MeshSearch::kHidingSine * length;
}

}  // namespace

bool MeshSearch::Hides(const Triangle& triangle, Vec3 point, Vec3 normal, float seam) const {
  const float reach = seam + RoundingOf(triangle);
  if (last_to_hide_ && RisesFrom(*last_to_hide_, point, normal, reach)) return true;
  return !ForEachTriangleNear({point, point}, reach, [&](const Triangle& other) {
    if (!RisesFrom(other, point, normal, reach)) return true;
    last_to_hide_ = other;
    return false;
  });
}

std::optional<Triangle> MeshSearch::FindScreen(Vec3 eye, const Triangle& triangle, Vec3 point,
                                               float seam) const {
  // The aim is just in front of the triangle and well within its sides, off its neighbours' planes.
  const float tolerance = seam + RoundingOf(triangle);
  const float inset = kInsetPerTolerance * tolerance;
  Vec3 aim = NearestOnTriangle(triangle, point).point + tolerance * triangle.normal;
  for (int i = 0; i < 3; ++i) {
    const Vec3 inward = NormalizeOr(glm::cross(triangle.normal, triangle.Side(i)), Vec3(0));
    aim += std::max(inset - glm::dot(inward, aim - triangle.corners[i]), 0.F) * inward;
  }
  float distance = glm::distance(aim, eye);
  if (distance <= inset) return std::nullopt;
  const auto index = FindFirst(frame_.origin_in_shape + eye, (aim - eye) / distance, distance);
  if (!index) return std::nullopt;
  Triangle screen = TriangleAt(*index);
  screen.TurnTowards(eye);
  return screen;
}

std::optional<uint32_t> MeshSearch::FindFirst(Vec3 origin, Vec3 direction, float& distance) const {
  std::optional<uint32_t> first;
  const TravelFrom travel_to({origin, origin}, direction);
  ForEachItemWithin(data_.tree, travel_to, distance, [&](uint32_t index) {
    const float found = DistanceToTriangle(data_.mesh, index, origin, direction);
    if (found > distance || found == kInfinity) return;
    distance = found;
    first = index;
  });
  return first;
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
  const Vec3 on_mesh = nearest->point_on_a;
  if (std::abs(glm::dot(nearest->normal, triangle.normal)) > kSidewaysCosine ||
      !Hides(triangle, on_mesh, nearest->normal, 0)) {
    return nearest;
  }
  triangle.TurnTowards(piece.Center());
  const float below = 2 * piece.BoundingRadius();
  const auto bottom =
      splatcollide::CastRay(piece, on_mesh - below * triangle.normal, triangle.normal, below);
  const float distance = std::min(nearest->distance, bottom ? bottom->distance - below : 0);
  return Separation{distance, triangle.normal, on_mesh, on_mesh + distance * triangle.normal};
}

std::optional<CastHit> MeshSearch::CastRay(Vec3 direction, float max_distance) const {
  const std::optional<uint32_t> first = FindFirst(frame_.origin_in_shape, direction, max_distance);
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
  const Vec3 center = moving.Center() + hit->distance * direction;
  triangle.TurnTowards(center);
  const bool is_on_face = glm::dot(hit->normal, triangle.normal) > kHidingCosine;
  // Leaning back, the normal finds hidden an edge that the piece only comes to along a surface.
  const Vec3 leaning = glm::normalize(hit->normal - kLeanShare * kHidingSine * direction);
  if (!is_on_face && !Hides(triangle, hit->point, leaning, 0)) return hit;
  if (glm::dot(triangle.normal, direction) > -kAlongCosine) return std::nullopt;
  if (!is_on_face && triangle.IsThinnerThan(RoundingOf(triangle))) return std::nullopt;
  // Only a piece that starts on or in the mesh can come to a face that lies under other ones.
  const auto screen = FindScreen(center, triangle, hit->point, 0);
  if (screen && triangle.HighAlong(screen->normal) <= glm::dot(screen->normal, screen->corners[0]) +
                                                          RoundingOf(*screen) +
                                                          RoundingOf(triangle)) {
    return std::nullopt;
  }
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
