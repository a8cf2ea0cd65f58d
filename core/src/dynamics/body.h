// One rigid body.
#pragma once

#include <cassert>
#include <memory>
#include <optional>
#include <string>

#include "collision/pairs/convex_pair.h"
#include "dynamics/tuning.h"
#include "geometry/math.h"
#include "splatcollide/world.h"

namespace splatcollide {

// The last ground that a body really touched. It carries the body on through unseen space.
struct Support {
  Vec3 point{0};  // Under the body's centre at that time.
  Vec3 normal{0};
  bool in_use = false;
};

struct LastingForce {
  friend bool operator==(const LastingForce&, const LastingForce&) = default;

  Vec3 force{0};
  Vec3 torque{0};
  std::optional<Vec3> point;  // In the shape's frame; unset is the centre of mass.
};

// What few bodies have. It is never changed, so that the copies of a body can share it.
struct BodyExtras {
  [[nodiscard]] size_t ByteSize() const { return sizeof(*this) + name.size() + user_data.size(); }

  std::string name;
  std::string user_data;
  uint64_t owner = 0;
  std::optional<Vec3> center_of_mass;
  std::optional<LastingForce> lasting;
};

// NewBody() gives one with the defaults of body_properties.h.
struct Body {
  [[nodiscard]] const BodyExtras& extras() const {
    static const BodyExtras none;
    return shared_extras ? *shared_extras : none;
  }
  [[nodiscard]] bool has_lasting_force() const { return shared_extras && shared_extras->lasting; }
  // Whether its shape has no volume, and so no mass.
  [[nodiscard]] bool is_surface() const {
    return shape.kind() == ShapeKind::kPlane || shape.kind() == ShapeKind::kTriangleMesh;
  }
  [[nodiscard]] bool ShapeSuitsKind() const {
    if (shape.kind() == ShapeKind::kPlane) return kind == BodyKind::kStatic;
    return is_surface() ? !dynamic() : inner_radius > 0;
  }
  [[nodiscard]] bool dynamic() const { return kind == BodyKind::kDynamic; }
  // Whether contacts change its velocity.
  [[nodiscard]] bool pushable() const {
    return dynamic() && !sensor && response != ContactResponse::kStop;
  }
  [[nodiscard]] float Skin(const Tuning& tuning) const {
    // The second term keeps thin plates and rods from having next to no skin.
    return std::min(tuning.max_skin, kSkinPerSize * std::max(inner_radius, 0.1F * radius));
  }
  [[nodiscard]] Aabb Bounds() const;
  // Both are zero along locked axes. The inertia is about the world axes.
  [[nodiscard]] Vec3 InverseMass() const { return FreeAxes(0) / mass; }
  [[nodiscard]] Mat3 InverseInertia() const;
  // Ones and zeros, from the three lock bits that start at `first_bit`.
  [[nodiscard]] Vec3 FreeAxes(uint32_t first_bit) const {
    const uint32_t free = ~locked_axes >> first_bit;
    return {free & 1U, (free >> 1U) & 1U, (free >> 2U) & 1U};
  }

  // Recomputes all that follows from the shape, and returns its volume.
  double MeasureShape();
  void Place(const Pose& new_pose);
  // Shifts the centre of mass and turns about it by a rotation vector.
  void Move(Vec3 shift, Vec3 turn);
  // Applies the locks and the speed limits.
  void LimitVelocity(const Tuning& tuning);
  // Lets the angular velocity wander as a free body's does.
  void Precess(float seconds);

  bool asleep = false;
  bool stopped = false;  // Halted by the `stop` response; it is also asleep.
  bool edited = true;    // Since the last step.
  bool pressed = false;  // A contact pushed it in the last round.
  BodyKind kind = BodyKind::kDynamic;
  ContactResponse response = ContactResponse::kBounce;
  bool sensor = false;
  bool continuous = false;
  bool can_sleep = false;
  CombineRule restitution_rule = CombineRule::kAverage;
  CombineRule friction_rule = CombineRule::kAverage;
  bool is_character = false;
  bool is_copy = false;  // Of a body of kEveryWorld.
  bool on_assumed_ground = false;
  bool has_hull = false;  // As its shape or as a part.
  bool isotropic = true;  // Its inertia is the same about every axis.

  Pose pose;
  Vec3 center{0};  // Of mass, in the world.
  Vec3 velocity{0};
  Vec3 angular_velocity{0};
  Vec3 force{0};
  Vec3 torque{0};
  float rest_seconds = 0;
  // Its net motion since it came to the spot where it is, and the time since.
  Vec3 net_shift{0};
  Vec3 net_turn{0};
  float on_spot_seconds = 0;
  Shape shape;

  // Measures of the shape.
  float radius = 0;        // About the centre of mass, holding the whole shape.
  float swing_radius = 0;  // How far a turn of one radian moves its boundary: 0 for a sphere.
  float inner_radius = 0;  // Of a ball inside it...
  Vec3 inner_center{0};    // ...and that ball's centre, in the shape's frame.
  Vec3 local_center{0};
  Mat3 inverse_unit_inertia{0};

  float mass = 0;
  std::optional<float> density;  // In kg/m^3; unset if the mass was given.
  float restitution = 0;
  float friction = 0;
  float rolling_resistance = 0;
  float linear_damping = 0;
  float angular_damping = 0;
  float gravity_scale = 0;
  uint32_t locked_axes = 0;
  uint32_t layer = 0;
  uint32_t mask = 0;
  WorldId world = 0;
  std::shared_ptr<const BodyExtras> shared_extras;  // Null for none.

  BodyId id = 0;
  uint64_t revision = 0;  // Of its description.
  // Asleep: the same for all that wake together. Stopped: what it halted at, 0 for the scene.
  BodyId anchor = 0;
  std::optional<Support> support;
  uint64_t scene_epoch = 0;     // When it last looked at the scene...
  uint64_t local_revision = 0;  // ...and the revision of the surface near it then.
};

// Whether the two can have a contact.
bool CanMeet(const Body& a, const Body& b);

// Calls visit(const HalfSpace&) for the six walls around `bounds`.
template <class Visit>
void ForEachWall(const Aabb& bounds, Visit&& visit) {
  for (int axis = 0; axis < 3; ++axis) {
    Vec3 inward(0);
    inward[axis] = 1;
    visit(HalfSpace{inward, bounds.min[axis]});
    visit(HalfSpace{-inward, -bounds.max[axis]});
  }
}

// The rotation by a rotation vector, perhaps not of unit length: that is (1, tan(angle / 2) *
// axis), for which small angles take the series.
template <class T>
[[gnu::always_inline]] inline glm::qua<T> RotationBy(glm::vec<3, T> turn) {
  constexpr T kMostForSeries = 0.1;
  const T squared = glm::dot(turn, turn);
  if (squared <= kMostForSeries) {
    return {1, turn * (T{0.5} + squared * (T{1} / 24 + squared * (T{1} / 240)))};
  }
  const T angle = std::sqrt(squared);
  return glm::angleAxis(angle, turn / angle);
}

inline Vec3 ClampLength(Vec3 v, float limit) {
  if (LengthSquared(v) <= limit * limit) return v;
  const glm::dvec3 wide(v);
  return Vec3(wide * (limit / glm::length(wide)));
}

inline bool IsOnBounds(const Settings& settings, Vec3 point, float within) {
  return settings.world_bounds && !Contains(Inflate(*settings.world_bounds, -within), point);
}

// The opposite of gravity; y where there is none.
inline Vec3 UpOf(const Settings& settings) { return NormalizeOr(-settings.Gravity(), {0, 1, 0}); }

}  // namespace splatcollide
