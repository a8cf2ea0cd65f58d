// One joint: what it is told to do, and how its two frames stand to each other.
#pragma once

#include <array>
#include <optional>

#include "dynamics/body.h"

namespace splatcollide {

struct Joint {
  static constexpr size_t kMaxLockedRows = 6;

  // Impulses on a in the last substep, from which the next one starts. They are scaled to a
  // substep of a round in one slice.
  struct Impulses {
    std::array<float, kMaxLockedRows> locked{};
    float lower = 0;  // These four act along the joint's position.
    float upper = 0;
    float motor = 0;
    float spring = 0;
  };

  [[nodiscard]] bool has_spring() const { return spring_hertz > 0; }
  [[nodiscard]] bool has_motor() const {
    return motor_max > 0 && (motor_target ? !has_spring() : motor_speed.has_value());
  }
  [[nodiscard]] bool is_angular() const {
    return kind == JointKind::kHinge || kind == JointKind::kBall;
  }
  // The limits that apply. An angle of swing or a length needs none to stay above 0.
  [[nodiscard]] JointLimits Limits() const;
  // Whether its motor has further to go, so that its bodies must not sleep.
  [[nodiscard]] bool IsDriving(const Tuning& tuning) const;

  JointId id = 0;
  JointKind kind = JointKind::kFixed;
  BodyId a = 0;
  BodyId b = 0;
  // In the frames of the two shapes, or in the world for the scene. Their x axis is the joint's.
  Pose frame_a;
  Pose frame_b;

  std::optional<JointLimits> limits;
  std::optional<float> motor_speed;
  std::optional<float> motor_target;
  float motor_max = kInfinity;
  float spring_hertz = 0;
  float spring_damping = 1;
  float break_force = kInfinity;
  float break_torque = kInfinity;
  bool collide = false;

  float first_position = 0;
  double position = 0;  // Kept, because the poses do not tell a hinge's whole turns.
  Impulses impulses;
  Vec3 force{0};  // On a, over the last round. The torque is about a's anchor.
  Vec3 torque{0};
  bool broken = false;  // In this round, at whose end it goes.
};

// A joint's frame as it stands, in the world.
struct JointEnd {
  JointEnd() = default;
  // `body` is null for the scene.
  JointEnd(const Body* body, const Pose& frame);

  [[nodiscard]] glm::dvec3 anchor() const { return center + arm; }
  // After its body has shifted, and turned about its centre of mass by a rotation vector.
  [[nodiscard]] JointEnd Moved(glm::dvec3 shift, glm::dvec3 turn) const;

  glm::dvec3 center{0};  // Of mass.
  glm::dvec3 arm{0};     // From there to the anchor.
  glm::dquat rotation{1, 0, 0, 0};
};

// A coordinate between two ends. It changes at linear.(va - vb) + angular_a.wa - angular_b.wb.
struct JointRow {
  glm::dvec3 linear{0};
  glm::dvec3 angular_a{0};
  glm::dvec3 angular_b{0};
  double value = 0;
};

// Writes the coordinates that the joint holds at 0, and returns how many they are.
size_t ListLockedRows(JointKind kind, const JointEnd& a, const JointEnd& b,
                      std::span<JointRow, Joint::kMaxLockedRows> rows);
// The joint's position. A hinge's is the one within half a turn of `last_position`.
JointRow FreeRow(JointKind kind, const JointEnd& a, const JointEnd& b, double last_position);

// Fills in all but the id. `b` is null for the scene.
absl::Status MakeJoint(const AddJoint& add, const Body& a, const Body* b, Joint& joint);
absl::Status SetJointProperties(const JointProperties& properties, Joint& joint);
// Whether its properties are within their ranges, and suit its kind.
absl::Status CheckJoint(const Joint& joint);
JointState StateOf(const Joint& joint, const Body& a, const Body* b);

}  // namespace splatcollide
