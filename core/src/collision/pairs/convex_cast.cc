#include <algorithm>
#include <cfloat>

#include "collision/pairs/convex_pair.h"
#include "collision/pairs/triangle_pair.h"

namespace splatcollide {
namespace {

// Motion at a smaller cosine than this to a surface's normal counts as along the surface.
constexpr float kGrazingCosine = 1e-5F;

// Where a line enters a convex solid, in the solid's frame. It may be behind the line's origin.
struct Entry {
  float distance = kInfinity;
  Vec3 normal{0};
};

// Goes by the line's nearest approach, which keeps its digits when the origin is far away.
// `direction` may have any length.
Entry EnterBall(float radius, Vec3 origin, Vec3 direction) {
  constexpr float kLeastSpeedSquared = 1e-20F;  // A slower line runs along a capsule's axis.
  const float speed_squared = LengthSquared(direction);
  if (speed_squared < kLeastSpeedSquared) return {};
  const float nearest_at = -glm::dot(origin, direction) / speed_squared;
  const Vec3 nearest = origin + nearest_at * direction;
  const float half_chord_squared = (Square(radius) - LengthSquared(nearest)) / speed_squared;
  if (half_chord_squared < 0) return {};
  const float half_chord = std::sqrt(half_chord_squared);
  return {nearest_at - half_chord, NormalizeOr(nearest - half_chord * direction, -direction)};
}

Entry EnterCapsule(float radius, float half_length, Vec3 origin, Vec3 direction) {
  const Vec3 flatten(1, 0, 1);
  const Entry side = EnterBall(radius, origin * flatten, direction * flatten);
  if (std::abs(origin.y + side.distance * direction.y) <= half_length) return side;
  const Entry top = EnterBall(radius, origin - Vec3(0, half_length, 0), direction);
  const Entry bottom = EnterBall(radius, origin + Vec3(0, half_length, 0), direction);
  return top.distance < bottom.distance ? top : bottom;
}

// Cyrus and Beck's clipping of a line by the planes of a box or hull.
Entry EnterPolytope(const Convex& target, Vec3 origin, Vec3 direction) {
  Entry entry{-kInfinity};
  float exit = kInfinity;
  const auto clip = [&](Vec3 normal, float offset) {
    const float height = glm::dot(normal, origin) - offset;
    const float slope = glm::dot(normal, direction);
    if (slope > 0) exit = std::min(exit, -height / slope);
    if (slope < 0 && -height / slope > entry.distance) entry = {-height / slope, normal};
    if (slope == 0 && height > 0) exit = -kInfinity;
  };
  if (target.data != nullptr) {
    for (const HullFace& face : target.data->hull.faces) clip(face.normal, face.offset);
  } else {
    for (int axis = 0; axis < 3; ++axis) {
      clip(Mat3(1)[axis], target.half_extents[axis]);
      clip(Mat3(-1)[axis], target.half_extents[axis]);
    }
  }
  return entry.distance <= exit ? entry : Entry{};
}

bool InRange(float distance, float max_distance) {
  return distance >= 0 && distance <= max_distance && distance < kInfinity;
}

// The gap is a convex function of the distance travelled, so Newton's steps never pass its first
// root (Mirtich's conservative advancement). The target is placed about the moving piece's start,
// where positions keep more digits.
template <class Target>
std::optional<CastHit> Advance(const Target& fixed, float target_size, const Convex& moving,
                               Vec3 direction, float max_distance) {
  constexpr int kMaxIterations = 32;
  constexpr float kMaxTravel = 8 * kMaxCoordinate;  // No two shapes are further apart.
  Convex moved = moving;
  const float sizes = target_size + moving.BoundingRadius();
  CastHit hit;
  for (int i = 0; i < kMaxIterations; ++i) {
    moved.position = hit.distance * direction;
    const Separation gap = FindSeparation(fixed, moved);
    const float touching = 4 * FLT_EPSILON * (sizes + hit.distance);
    const float approach = -glm::dot(gap.normal, direction);
    hit.point = moving.position + gap.point_on_a;
    if (approach > kGrazingCosine) {
      hit.normal = gap.normal;
    } else if (i == 0 || gap.distance > touching) {
      return std::nullopt;
    }
    if (gap.distance <= touching) break;
    hit.distance += (gap.distance - 0.5F * touching) / approach;
    if (!InRange(hit.distance, std::min(max_distance, kMaxTravel))) return std::nullopt;
  }
  return hit;
}

}  // namespace

std::optional<CastHit> CastRay(const Convex& target, Vec3 origin, Vec3 direction,
                               float max_distance) {
  const Vec3 start = target.ToLocal(origin);
  const Vec3 heading = direction * target.axes;
  const Entry entry = target.kind == ShapeKind::kSphere ? EnterBall(target.radius, start, heading)
                      : target.kind == ShapeKind::kCapsule
                          ? EnterCapsule(target.radius, target.half_extents.y, start, heading)
                          : EnterPolytope(target, start, heading);
  if (!InRange(entry.distance, max_distance)) return std::nullopt;
  return CastHit{entry.distance, target.axes * entry.normal, origin + entry.distance * direction};
}

std::optional<CastHit> CastRay(const HalfSpace& target, Vec3 origin, Vec3 direction,
                               float max_distance) {
  const float approach = -glm::dot(target.normal, direction);
  if (approach <= 0) return std::nullopt;
  const float distance = (glm::dot(target.normal, origin) - target.offset) / approach;
  if (!InRange(distance, max_distance)) return std::nullopt;
  return CastHit{distance, target.normal, origin + distance * direction};
}

std::optional<CastHit> CastConvex(const Convex& target, const Convex& moving, Vec3 direction,
                                  float max_distance) {
  Convex fixed = target;
  fixed.position -= moving.position;
  return Advance(fixed, target.BoundingRadius(), moving, direction, max_distance);
}

std::optional<CastHit> CastConvex(const Triangle& target, const Convex& moving, Vec3 direction,
                                  float max_distance) {
  Triangle fixed = target;
  for (Vec3& corner : fixed.corners) corner -= moving.position;
  const Aabb bounds = fixed.Bounds();
  return Advance(fixed, MaxComponent(bounds.max - bounds.min), moving, direction, max_distance);
}

std::optional<CastHit> CastConvex(const HalfSpace& target, const Convex& moving, Vec3 direction,
                                  float max_distance) {
  const float approach = -glm::dot(target.normal, direction);
  if (approach <= kGrazingCosine) return std::nullopt;
  const Separation gap = FindSeparation(target, moving);
  if (gap.distance <= 0) return CastHit{0, target.normal, gap.point_on_a};
  const float distance = gap.distance / approach;
  if (!InRange(distance, max_distance)) return std::nullopt;
  return CastHit{distance, target.normal, gap.point_on_b + distance * direction};
}

}  // namespace splatcollide
