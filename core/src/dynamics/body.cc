#include "dynamics/body.h"

#include "geometry/mass.h"

namespace splatcollide {
namespace {

// A plane's bounds hold every position and size.
constexpr float kPlaneExtent = 8 * kMaxCoordinate;

float InnerRadius(const Convex& piece) {
  if (piece.kind == ShapeKind::kBox) return -MaxComponent(-piece.half_extents);
  if (piece.kind != ShapeKind::kHull) return piece.radius;
  float radius = kInfinity;
  for (const HullFace& face : piece.data->hull.faces) {
    radius = std::min(radius, face.offset - glm::dot(face.normal, piece.data->center));
  }
  return piece.data->hull.faces.empty() ? 0 : radius;
}

glm::dmat3 CrossMatrix(glm::dvec3 v) { return {0, v.z, -v.y, -v.z, 0, v.x, v.y, -v.x, 0}; }

}  // namespace

Aabb Body::Bounds() const {
  if (shape.kind() == ShapeKind::kSphere)
    return Inflate({pose.position, pose.position}, shape.radius());
  if (shape.kind() == ShapeKind::kPlane) return {Vec3(-kPlaneExtent), Vec3(kPlaneExtent)};
  if (shape.kind() == ShapeKind::kTriangleMesh) {
    const Aabb& local = shape.data()->bounds;
    const Mat3 axes = glm::mat3_cast(pose.rotation);
    const Vec3 middle = ToWorld(pose, Center(local));
    const Vec3 half =
        Mat3(glm::abs(axes[0]), glm::abs(axes[1]), glm::abs(axes[2])) * (local.max - Center(local));
    return {middle - half, middle + half};
  }
  Aabb bounds;
  ForEachConvex(shape, pose, [&](const Convex& piece) { bounds = Union(bounds, piece.Bounds()); });
  return bounds;
}

Mat3 Body::InverseInertia() const {
  Mat3 inverse = inverse_unit_inertia;
  if (!isotropic) {
    const Mat3 axes = glm::mat3_cast(pose.rotation);
    inverse = axes * inverse * glm::transpose(axes);
  }
  // A lock is a constraint on one axis; the Schur complement is what remains of the inverse.
  for (int axis = 0; axis < 3 && locked_axes >= 8; ++axis) {
    if ((locked_axes & (8U << axis)) == 0) continue;
    const Vec3 column = inverse[axis];
    if (column[axis] > 0) inverse -= glm::outerProduct(column, column / column[axis]);
    for (int other = 0; other < 3; ++other) inverse[axis][other] = inverse[other][axis] = 0;
  }
  return inverse * (1 / mass);
}

double Body::MeasureShape() {
  if (shape.kind() == ShapeKind::kPlane) {
    radius = inner_radius = kPlaneExtent;
    swing_radius = 0;
    local_center = inner_center = Vec3(0);
    return 0;
  }
  if (shape.kind() == ShapeKind::kTriangleMesh) {
    local_center = inner_center = extras().center_of_mass.value_or(Vec3(0));
    radius = swing_radius =
        glm::distance(shape.data()->center, local_center) + shape.data()->bounding_radius;
    inner_radius = 0;
    return 0;
  }
  // A centre of mass that was given takes the shape's own inertia with it.
  const MassProperties properties = ComputeMassProperties(shape);
  local_center = extras().center_of_mass.value_or(properties.center);
  radius = inner_radius = 0;
  has_hull = false;
  ForEachConvex(shape, Pose{}, [&](const Convex& piece) {
    has_hull |= piece.kind == ShapeKind::kHull;
    radius = std::max(radius, glm::distance(piece.Center(), local_center) + piece.BoundingRadius());
    if (const float inner = InnerRadius(piece); inner > inner_radius) {
      inner_radius = inner;
      inner_center = piece.Center();
    }
  });
  swing_radius = shape.kind() == ShapeKind::kSphere ? glm::length(local_center) : radius;
  if (!(properties.volume > 0)) return 0;

  // A needle's least moment is raised to 1e-5 of the others, which floats can still tell from 0.
  const glm::dmat3 inertia(properties.unit_inertia);
  const double mean = (inertia[0][0] + inertia[1][1] + inertia[2][2]) / 3;
  const glm::dmat3 deviation = inertia - glm::dmat3(mean);
  isotropic = glm::length(deviation[0]) + glm::length(deviation[1]) + glm::length(deviation[2]) <=
              1e-5 * mean;
  inverse_unit_inertia =
      Mat3(isotropic ? glm::dmat3(1 / mean) : glm::inverse(inertia + glm::dmat3(1e-5 * mean)));
  return properties.volume;
}

void Body::Place(const Pose& new_pose) {
  pose = new_pose;
  center = ToWorld(pose, local_center);
}

void Body::Move(Vec3 shift, Vec3 turn) {
  center += shift;
  if (LengthSquared(turn) == 0) {
    pose.position += shift;
    if (local_center != Vec3(0)) center = ToWorld(pose, local_center);
    return;
  }
  pose.rotation = glm::normalize(RotationBy(turn) * pose.rotation);
  pose.position = local_center == Vec3(0) ? center : center - pose.rotation * local_center;
}

void Body::LimitVelocity(const Tuning& tuning) {
  if (kind == BodyKind::kStatic) velocity = angular_velocity = Vec3(0);
  if (locked_axes != 0) {
    velocity *= FreeAxes(0);
    angular_velocity *= FreeAxes(3);
  }
  velocity = ClampLength(velocity, tuning.max_speed);
  angular_velocity = ClampLength(angular_velocity, kMaxSpin);
}

// Euler's equations, I w' = (I w) x w, by the implicit midpoint rule, which keeps both the energy
// and the length of the angular momentum.
void Body::Precess(float seconds) {
  if (isotropic || locked_axes >= 8 || LengthSquared(angular_velocity) < 1e-4F) return;
  const glm::dmat3 inertia = glm::inverse(glm::dmat3(inverse_unit_inertia));
  const glm::dvec3 before(glm::conjugate(pose.rotation) * angular_velocity);
  const double half = 0.5 * seconds;
  glm::dvec3 middle = before;
  for (int newton_step = 0; newton_step < 2; ++newton_step) {
    const glm::dvec3 momentum = inertia * middle;
    const glm::dvec3 residual = inertia * (middle - before) + half * glm::cross(middle, momentum);
    const glm::dmat3 jacobian =
        inertia + half * (CrossMatrix(middle) * inertia - CrossMatrix(momentum));
    middle -= glm::inverse(jacobian) * residual;
  }
  const glm::dvec3 after = 2.0 * middle - before;
  const double energy_ratio = glm::dot(after, inertia * after) / glm::dot(before, inertia * before);
  // Newton's method fails at several turns a round, where nobody can see a precession anyway.
  if (!(std::abs(energy_ratio - 1) < 0.01)) return;
  angular_velocity = pose.rotation * Vec3(after / std::sqrt(energy_ratio));
}

bool CanMeet(const Body& a, const Body& b) {
  if ((a.layer & b.mask) == 0 || (b.layer & a.mask) == 0) return false;
  if (a.dynamic() || b.dynamic()) return true;
  if ((a.is_copy && b.is_copy) || (a.is_surface() && b.is_surface())) return false;
  return (a.sensor || b.sensor) && (a.kind != BodyKind::kStatic || b.kind != BodyKind::kStatic);
}

}  // namespace splatcollide
