// The fields of a joint in a snapshot.
#pragma once

#include "dynamics/joint.h"
#include "geometry/codec.h"

namespace splatcollide {

inline constexpr size_t kLeastJointBytes = 160;

void CodeJoint(auto& io, auto& joint) {
  constexpr float kFinite = std::numeric_limits<float>::max();
  CodeAll(io, joint.id, joint.a, joint.b, joint.frame_a, joint.frame_b);
  CodeChoice(io, joint.kind, JointKind::kFixed, JointKind::kDistance);
  if (CodePresence(io, joint.limits)) CodeAll(io, joint.limits->lower, joint.limits->upper);
  CodeAll(io, joint.motor_speed, joint.motor_target, joint.motor_max, joint.spring_hertz,
          joint.spring_damping, joint.break_force, joint.break_torque, joint.collide);
  Expect(io, CheckJoint(joint).ok(), "a joint's properties are out of range");
  CodeWithin(io, joint.first_position, -kFinite, kFinite);
  CodeWithin(io, joint.position, -std::numeric_limits<double>::max(),
             std::numeric_limits<double>::max());
  auto& impulses = joint.impulses;
  for (auto& impulse : impulses.locked) CodeWithin(io, impulse, -kFinite, kFinite);
  for (auto* impulse : {&impulses.lower, &impulses.upper, &impulses.motor, &impulses.spring}) {
    CodeWithin(io, *impulse, -kFinite, kFinite);
  }
  CodeWithin(io, joint.force, kFinite);
  CodeWithin(io, joint.torque, kFinite);
}

}  // namespace splatcollide
