#include "dynamics/joint.h"

#include <numbers>

namespace splatcollide {
namespace {

using glm::dvec3;

constexpr dvec3 kAxis(1, 0, 0);
// A motor this near its target or limit has arrived, in radians or metres.
constexpr float kArrival = 1e-3F;

dvec3 DirectionOr(dvec3 v, dvec3 fallback) {
  const double length = glm::length(v);
  return length > 1e-12 ? v / length : fallback;
}

JointRow Turning(dvec3 axis, double angle) { return {dvec3(0), axis, axis, angle}; }

// Of the anchors' offset along a direction that stays as it is...
JointRow Shifting(const JointEnd& a, const JointEnd& b, dvec3 direction) {
  return {direction, glm::cross(a.arm, direction), glm::cross(b.arm, direction),
          glm::dot(a.anchor() - b.anchor(), direction)};
}

// ...and along one that turns with b.
JointRow Sliding(const JointEnd& a, const JointEnd& b, dvec3 direction) {
  JointRow row = Shifting(a, b, direction);
  row.angular_b = glm::cross(a.anchor() - b.center, direction);
  return row;
}

// In b's frame, by the shorter way.
glm::dquat RotationBetween(const JointEnd& a, const JointEnd& b) {
  const glm::dquat between = glm::conjugate(b.rotation) * a.rotation;
  return between.w < 0 ? -between : between;
}

}  // namespace

JointLimits Joint::Limits() const {
  const bool is_rod = kind == JointKind::kDistance && !has_spring() && !has_motor();
  JointLimits in_force =
      limits.value_or(is_rod ? JointLimits{first_position, first_position} : JointLimits{});
  const bool is_signed = kind == JointKind::kHinge || kind == JointKind::kSlider;
  if (!is_signed && in_force.lower <= 0) in_force.lower = -kInfinity;
  return in_force;
}

bool Joint::IsDriving(const Tuning& tuning) const {
  if (!has_motor() || motor_speed == 0) return false;
  const auto [lower, upper] = Limits();
  const float goal = motor_target ? *motor_target : std::copysign(kInfinity, *motor_speed);
  return std::abs(std::clamp(goal, lower, upper) - position) >
         kArrival * (is_angular() ? 1 : tuning.meter);
}

JointEnd::JointEnd(const Body* body, const Pose& frame)
    : arm(frame.position), rotation(frame.rotation) {
  if (body == nullptr) return;
  const glm::dquat body_rotation(body->pose.rotation);
  center = body->center;
  arm = body_rotation * (arm - dvec3(body->local_center));
  rotation = glm::normalize(body_rotation * rotation);
}

JointEnd JointEnd::Moved(dvec3 shift, dvec3 turn) const {
  JointEnd moved = *this;
  moved.center += shift;
  if (turn == dvec3(0)) return moved;
  const glm::dquat step = glm::normalize(RotationBy(turn));
  moved.arm = step * arm;
  moved.rotation = step * rotation;
  return moved;
}

size_t ListLockedRows(JointKind kind, const JointEnd& a, const JointEnd& b,
                      std::span<JointRow, Joint::kMaxLockedRows> rows) {
  if (kind == JointKind::kDistance) return 0;
  size_t count = 0;
  const glm::dmat3 axes = glm::mat3_cast(b.rotation);
  if (kind == JointKind::kSlider) {
    for (const int i : {1, 2}) rows[count++] = Sliding(a, b, axes[i]);
  } else {
    for (const int i : {0, 1, 2}) rows[count++] = Shifting(a, b, glm::dmat3(1)[i]);
  }
  if (kind == JointKind::kHinge) {
    const dvec3 swing = glm::cross(axes[0], a.rotation * kAxis);
    for (const int i : {1, 2}) rows[count++] = Turning(axes[i], glm::dot(swing, axes[i]));
  } else if (kind != JointKind::kBall) {
    const glm::dquat between = RotationBetween(a, b);
    const dvec3 angles = 2.0 * dvec3(between.x, between.y, between.z);
    for (const int i : {0, 1, 2}) rows[count++] = Turning(axes[i], angles[i]);
  }
  return count;
}

JointRow FreeRow(JointKind kind, const JointEnd& a, const JointEnd& b, double last_position) {
  const dvec3 axis = b.rotation * kAxis;
  switch (kind) {
    case JointKind::kHinge: {
      const glm::dquat between = RotationBetween(a, b);
      const double change = 2 * std::atan2(between.x, between.w) - last_position;
      constexpr double kTurn = 2 * std::numbers::pi;
      return Turning(axis, last_position + change - kTurn * std::round(change / kTurn));
    }
    case JointKind::kBall: {
      const dvec3 axis_a = a.rotation * kAxis;
      const dvec3 swing = glm::cross(axis, axis_a);
      return Turning(DirectionOr(swing, b.rotation * dvec3(0, 1, 0)),
                     std::atan2(glm::length(swing), glm::dot(axis, axis_a)));
    }
    case JointKind::kSlider:
      return Sliding(a, b, axis);
    case JointKind::kDistance:
      return Shifting(a, b, DirectionOr(a.anchor() - b.anchor(), axis));
    case JointKind::kFixed:
      break;
  }
  return {};
}

JointState StateOf(const Joint& joint, const Body& a, const Body* b) {
  const JointEnd end_a(&a, joint.frame_a);
  const JointEnd end_b(b, joint.frame_b);
  const JointRow row = FreeRow(joint.kind, end_a, end_b, joint.position);
  const auto speed_of = [&](const Body& body, dvec3 angular) {
    return glm::dot(row.linear, dvec3(body.velocity)) +
           glm::dot(angular, dvec3(body.angular_velocity));
  };
  const double speed =
      speed_of(a, row.angular_a) - (b != nullptr ? speed_of(*b, row.angular_b) : 0);
  return {.id = joint.id,
          .kind = joint.kind,
          .a = joint.a,
          .b = joint.b,
          .position = static_cast<float>(row.value),
          .speed = static_cast<float>(speed),
          .force = joint.force,
          .torque = joint.torque,
          .anchor = end_a.anchor(),
          .anchor_b = end_b.anchor(),
          .axis = joint.kind == JointKind::kDistance ? row.linear : end_b.rotation * kAxis};
}

}  // namespace splatcollide
