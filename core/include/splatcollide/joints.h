// Joints between two bodies, or between a body and the scene.
#pragma once

#include <cstdint>
#include <optional>

#include "splatcollide/geometry.h"
#include "splatcollide/scene.h"

namespace splatcollide {

using JointId = uint64_t;  // Joints and bodies draw their ids from one sequence.

// A joint's position is the one coordinate that it leaves free: a hinge's angle in radians, which
// counts whole turns, a slider's travel, or a distance joint's length. Angle and travel are those
// of `a` against `b` along the axis, and start at 0. A ball joint's position is how far the axis
// has swung, and it takes an upper limit and a spring. A fixed joint has none.
enum class JointKind : uint8_t { kFixed = 1, kBall = 2, kHinge = 3, kSlider = 4, kDistance = 5 };

struct JointLimits {
  float lower = -kInfinity;
  float upper = kInfinity;
};

// An unset property takes its default in a new joint, and stays in an update.
struct JointProperties {
  // None, but a distance joint with no limits, spring or motor keeps its length.
  std::optional<JointLimits> limits;
  // The motor runs once a speed or a target was given. It holds `motor_speed`, or goes to
  // `motor_target` no faster than that. A speed given alone drops the target.
  std::optional<float> motor_speed;
  std::optional<float> motor_target;
  // Its greatest force or torque; 0 turns it off. The default, infinity, stands for enough to lift
  // all that it moves about four times over.
  std::optional<float> motor_max;
  // The spring pulls to `motor_target`, which the motor then leaves to it, or else to the position
  // at which the joint was made.
  std::optional<float> spring_hertz;    // 0, which is no spring.
  std::optional<float> spring_damping;  // 1, which is critical.
  std::optional<float> break_force;     // Infinite.
  std::optional<float> break_torque;    // Infinite.
  std::optional<bool> collide;          // False: the two bodies pass through each other.
};

// Anchors and the axis are in the world, as the bodies stand now.
struct AddJoint {
  JointKind kind = JointKind::kFixed;
  BodyId a = 0;
  BodyId b = 0;                  // 0 is the scene.
  std::optional<Vec3> anchor;    // On a; unset is its centre of mass.
  std::optional<Vec3> anchor_b;  // On b. Unset is `anchor`; a distance joint to the scene needs it.
  std::optional<Vec3> axis;      // Any length but 0. Hinges and sliders need it.
  JointProperties properties;
};

struct UpdateJoint {
  JointId id = 0;
  JointProperties properties;
};

struct RemoveJoint {
  JointId id = 0;
};

struct JointState {
  JointId id = 0;
  JointKind kind = JointKind::kFixed;
  BodyId a = 0;
  BodyId b = 0;
  float position = 0;
  float speed = 0;  // Of the position, per second.
  // What the joint did to `a`, on average over its last step awake or the last 1/60 s of that. The
  // torque is about the anchor.
  Vec3 force{0};
  Vec3 torque{0};
  Vec3 anchor{0};  // These three are in the world, now.
  Vec3 anchor_b{0};
  Vec3 axis{0};
};

}  // namespace splatcollide
