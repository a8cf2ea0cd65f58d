// Making a joint and setting its properties, with their checks.
#include <absl/strings/str_cat.h>

#include "dynamics/joint.h"
#include "geometry/checks.h"

namespace splatcollide {
namespace {

// Snapshots rely on these bounds, so they never narrow.
constexpr double kMaxHertz = 1e6;
constexpr double kMaxDamping = 1e6;

absl::Status CheckLimits(const Joint& joint) {
  if (!joint.limits) return absl::OkStatus();
  const auto [lower, upper] = *joint.limits;
  const auto refuse = [&](std::string_view expected) {
    return Invalid("limits", absl::StrCat("(", lower, ", ", upper, ")"), expected);
  };
  if (joint.kind == JointKind::kFixed && (lower != -kInfinity || upper != kInfinity)) {
    return refuse("none for a fixed joint");
  }
  if (!(lower <= upper) || !(IsCoordinate(lower) || lower == -kInfinity) ||
      !(IsCoordinate(upper) || upper == kInfinity)) {
    return refuse(absl::StrCat("the lower first, each infinite or within ±", kMaxCoordinate));
  }
  if (upper < 0 && (joint.kind == JointKind::kBall || joint.kind == JointKind::kDistance)) {
    return refuse("an upper limit of 0 or more for a ball or distance joint");
  }
  return absl::OkStatus();
}

absl::Status CheckMotor(const Joint& joint, std::string_view field, std::optional<float> value) {
  if (!value) return absl::OkStatus();
  if (joint.kind == JointKind::kFixed || joint.kind == JointKind::kBall) {
    return Invalid(field, absl::StrCat(*value), "none for a fixed or ball joint");
  }
  return CheckRange(field, *value, -kMaxCoordinate, kMaxCoordinate);
}

Pose FrameOn(const Body* body, Vec3 anchor, Quat rotation) {
  if (body == nullptr) return {anchor, rotation};
  return {ToLocal(body->pose, anchor),
          glm::normalize(glm::conjugate(body->pose.rotation) * rotation)};
}

}  // namespace

absl::Status CheckJoint(const Joint& joint) {
  for (const absl::Status& status : {
           CheckLimits(joint),
           CheckMotor(joint, "motor_speed", joint.motor_speed),
           CheckMotor(joint, "motor_target", joint.motor_target),
           CheckRange("motor_max", joint.motor_max, 0, kInfinity),
           CheckRange("spring_hertz", joint.spring_hertz, 0, kMaxHertz),
           CheckRange("spring_damping", joint.spring_damping, 0, kMaxDamping),
           CheckRange("break_force", joint.break_force, 0, kInfinity),
           CheckRange("break_torque", joint.break_torque, 0, kInfinity),
       }) {
    if (!status.ok()) return status;
  }
  if (joint.kind == JointKind::kFixed && joint.has_spring()) {
    return Invalid("spring_hertz", absl::StrCat(joint.spring_hertz), "0 for a fixed joint");
  }
  return absl::OkStatus();
}

absl::Status SetJointProperties(const JointProperties& properties, Joint& joint) {
  if (properties.limits) joint.limits = properties.limits;
  // A brake would keep the motor from ever setting off.
  if (properties.motor_target && joint.motor_speed == 0) joint.motor_speed.reset();
  if (properties.motor_speed) joint.motor_speed = properties.motor_speed;
  if (properties.motor_speed || properties.motor_target)
    joint.motor_target = properties.motor_target;
  joint.motor_max = properties.motor_max.value_or(joint.motor_max);
  joint.spring_hertz = properties.spring_hertz.value_or(joint.spring_hertz);
  joint.spring_damping = properties.spring_damping.value_or(joint.spring_damping);
  joint.break_force = properties.break_force.value_or(joint.break_force);
  joint.break_torque = properties.break_torque.value_or(joint.break_torque);
  joint.collide = properties.collide.value_or(joint.collide);
  return CheckJoint(joint);
}

absl::Status MakeJoint(const AddJoint& add, const Body& a, const Body* b, Joint& joint) {
  SPLATCOLLIDE_RETURN_IF_ERROR(
      CheckRange("kind", static_cast<int>(add.kind), 1, static_cast<int>(JointKind::kDistance)));
  const bool is_distance = add.kind == JointKind::kDistance;
  if (is_distance && b == nullptr && !add.anchor_b) {
    return Invalid("anchor_b", "missing",
                   "the point of the scene that a distance joint hangs from");
  }
  if (!add.axis && (add.kind == JointKind::kHinge || add.kind == JointKind::kSlider)) {
    return Invalid("axis", "missing", "a direction for a hinge or a slider");
  }
  const Vec3 anchor = add.anchor.value_or(a.center);
  const Vec3 anchor_b = add.anchor_b.value_or(is_distance && b != nullptr ? b->center : anchor);
  const Vec3 axis = add.axis.value_or(NormalizeOr(a.center - anchor, {0, 1, 0}));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("anchor", anchor));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("anchor_b", anchor_b));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("axis", axis));
  if (axis == Vec3(0)) return Invalid("axis", ToText(axis), "a length above 0");

  const Quat rotation(glm::dquat(glm::dvec3(1, 0, 0), glm::normalize(glm::dvec3(axis))));
  joint.kind = add.kind;
  joint.a = add.a;
  joint.b = add.b;
  joint.frame_a = FrameOn(&a, anchor, rotation);
  joint.frame_b = FrameOn(b, anchor_b, rotation);
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("anchor, from its body,", joint.frame_a.position));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("anchor_b, from its body,", joint.frame_b.position));
  joint.position = FreeRow(joint.kind, {&a, joint.frame_a}, {b, joint.frame_b}, 0).value;
  joint.first_position = static_cast<float>(joint.position);
  return SetJointProperties(add.properties, joint);
}

}  // namespace splatcollide
