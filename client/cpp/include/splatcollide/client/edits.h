// Edits of bodies and joints, for Session::Edit and StepOptions. A list of them applies in order,
// all or none.
#pragma once

#include <cstdint>
#include <optional>

#include "splatcollide/client/types.h"

namespace splatcollide::client {

// Of a joint's position: an angle in radians, or a travel or length. Either may be infinite.
struct JointLimits {
  float lower = 0, upper = 0;
};

// What is left empty takes the server's default in a new joint, and stays in an update.
struct JointProperties {
  std::optional<JointLimits> limits;
  // The motor holds `motor_speed`, or goes to `motor_target` no faster than that.
  std::optional<float> motor_speed;
  std::optional<float> motor_target;
  std::optional<float> motor_max;  // Its greatest force or torque.
  std::optional<float> spring_hertz;
  std::optional<float> spring_damping;
  std::optional<float> break_force;
  std::optional<float> break_torque;
  std::optional<bool> collide;  // Whether the two bodies still collide.
};

// Anchors and the axis are in the world, as the bodies stand when the joint is made.
struct JointOptions {
  uint64_t b = 0;                // The second body; 0 is the scene.
  std::optional<Vec3> anchor;    // By default the first body's centre of mass.
  std::optional<Vec3> anchor_b;  // By default `anchor`.
  std::optional<Vec3> axis;      // Hinges and sliders need it.
  JointProperties properties;
};

struct ForceOptions {
  std::vector<Vec3> torques;
  std::vector<Vec3> points;  // Where the forces act; by default the centres of mass.
  // It acts until the body's next lasting force replaces it, and not just in the next step.
  bool lasting = false;
};

namespace edit {

v1::BodyEdit AddBodies(const v1::Shape& shape, absl::Span<const Vec3> positions,
                       const BodyOptions& options = {});
v1::BodyEdit RemoveBodies(absl::Span<const uint64_t> ids);
v1::BodyEdit ApplyForces(absl::Span<const uint64_t> ids, absl::Span<const Vec3> forces,
                         const ForceOptions& options = {});
v1::BodyEdit AddCharacters(absl::Span<const Vec3> feet, const CharacterOptions& options = {});
v1::BodyEdit DriveCharacters(absl::Span<const uint64_t> ids, absl::Span<const Vec3> velocities,
                             absl::Span<const float> jump_speeds = {});
v1::BodyEdit AddJoint(v1::JointKind kind, uint64_t a, const JointOptions& options = {});
v1::BodyEdit UpdateJoints(absl::Span<const uint64_t> ids, const JointProperties& properties);
v1::BodyEdit RemoveJoints(absl::Span<const uint64_t> ids);

}  // namespace edit

}  // namespace splatcollide::client
