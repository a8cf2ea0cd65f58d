#include "splatcollide/client/edits.h"

namespace splatcollide::client::edit {
namespace {

v1::JointProperties JointMessage(const JointProperties& properties) {
  using Message = v1::JointProperties;
  Message message;
  if (properties.limits) {
    *message.mutable_limits() =
        Pack(std::array{properties.limits->lower, properties.limits->upper});
  }
  const auto set = [&message](auto column, const auto& value) {
    if (value) (message.*column)()->add_values(*value);
  };
  set(&Message::mutable_motor_speeds, properties.motor_speed);
  set(&Message::mutable_motor_targets, properties.motor_target);
  set(&Message::mutable_motor_maxes, properties.motor_max);
  set(&Message::mutable_spring_hertz, properties.spring_hertz);
  set(&Message::mutable_spring_dampings, properties.spring_damping);
  set(&Message::mutable_break_forces, properties.break_force);
  set(&Message::mutable_break_torques, properties.break_torque);
  set(&Message::mutable_collide, properties.collide);
  return message;
}

}  // namespace

v1::BodyEdit AddBodies(const v1::Shape& shape, absl::Span<const Vec3> positions,
                       const BodyOptions& options) {
  v1::BodyEdit edit;
  *edit.mutable_add()->mutable_shapes() = Place(shape, positions, options.rotations);
  *edit.mutable_add()->mutable_properties() = ToMessage(options);
  return edit;
}

v1::BodyEdit RemoveBodies(absl::Span<const uint64_t> ids) {
  v1::BodyEdit edit;
  *edit.mutable_remove() = Pack(ids);
  return edit;
}

v1::BodyEdit ApplyForces(absl::Span<const uint64_t> ids, absl::Span<const Vec3> forces,
                         const ForceOptions& options) {
  v1::BodyEdit edit;
  v1::PushBodies& push = *edit.mutable_force();
  *push.mutable_ids() = Pack(ids);
  *push.mutable_linear() = Pack(forces);
  if (!options.torques.empty()) *push.mutable_angular() = Pack(options.torques);
  if (!options.points.empty()) *push.mutable_points() = Pack(options.points);
  push.set_lasting(options.lasting);
  return edit;
}

v1::BodyEdit AddCharacters(absl::Span<const Vec3> feet, const CharacterOptions& options) {
  v1::BodyEdit edit;
  v1::AddCharacters& add = *edit.mutable_add_characters();
  *add.mutable_feet() = Pack(feet);
  if (options.radius) add.mutable_radii()->add_values(*options.radius);
  if (options.height) add.mutable_heights()->add_values(*options.height);
  if (options.max_step) add.mutable_max_steps()->add_values(*options.max_step);
  if (options.max_slope_deg) add.mutable_max_slopes_deg()->add_values(*options.max_slope_deg);
  add.mutable_stop_at_unknown()->add_values(options.stop_at_unknown);
  add.mutable_timeouts()->add_values(options.timeout_seconds);
  *add.mutable_properties() = ToMessage(options.body);
  return edit;
}

v1::BodyEdit DriveCharacters(absl::Span<const uint64_t> ids, absl::Span<const Vec3> velocities,
                             absl::Span<const float> jump_speeds) {
  v1::BodyEdit edit;
  v1::DriveCharacters& drive = *edit.mutable_drive();
  *drive.mutable_ids() = Pack(ids);
  *drive.mutable_velocities() = Pack(velocities);
  if (!jump_speeds.empty()) *drive.mutable_jumps() = Pack(jump_speeds);
  return edit;
}

v1::BodyEdit AddJoint(v1::JointKind kind, uint64_t a, const JointOptions& options) {
  v1::BodyEdit edit;
  v1::AddJoints& add = *edit.mutable_add_joints();
  add.set_kind(kind);
  add.mutable_a()->add_values(a);
  add.mutable_b()->add_values(options.b);
  if (options.anchor) *add.mutable_anchors() = Pack(std::array{*options.anchor});
  if (options.anchor_b) *add.mutable_anchors_b() = Pack(std::array{*options.anchor_b});
  if (options.axis) *add.mutable_axes() = Pack(std::array{*options.axis});
  *add.mutable_properties() = JointMessage(options.properties);
  return edit;
}

v1::BodyEdit UpdateJoints(absl::Span<const uint64_t> ids, const JointProperties& properties) {
  v1::BodyEdit edit;
  *edit.mutable_update_joints()->mutable_ids() = Pack(ids);
  *edit.mutable_update_joints()->mutable_properties() = JointMessage(properties);
  return edit;
}

v1::BodyEdit RemoveJoints(absl::Span<const uint64_t> ids) {
  v1::BodyEdit edit;
  *edit.mutable_remove_joints() = Pack(ids);
  return edit;
}

}  // namespace splatcollide::client::edit
