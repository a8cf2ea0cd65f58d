// Rigid bodies and characters in a scene.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "splatcollide/geometry.h"
#include "splatcollide/joints.h"
#include "splatcollide/scene.h"

namespace splatcollide {

// Bodies of different worlds never meet, and all meet the scene.
using WorldId = int32_t;
inline constexpr WorldId kEveryWorld = -1;  // For static and kinematic bodies that all worlds meet.
inline constexpr WorldId kMaxWorldId = 65535;

enum class BodyKind : uint8_t { kDynamic = 1, kKinematic = 2, kStatic = 3 };
enum class ContactResponse : uint8_t { kBounce = 1, kSlide = 2, kStop = 3 };
// If two bodies' rules differ, the higher wins.
enum class CombineRule : uint8_t { kAverage = 1, kMinimum = 2, kProduct = 3, kMaximum = 4 };

// An unset property takes its default in a new body, and stays in an update.
struct BodyProperties {
  static constexpr size_t kMaxNameBytes = 256;
  static constexpr size_t kMaxUserDataBytes = 4096;

  std::optional<BodyKind> kind;                 // Dynamic.
  std::optional<ContactResponse> response;      // Bounce.
  std::optional<Vec3> velocity;                 // Of the centre of mass, in units/s.
  std::optional<Vec3> angular_velocity;         // About the world axes, in rad/s.
  std::optional<float> restitution;             // 0.
  std::optional<float> friction;                // 0.5.
  std::optional<float> rolling_resistance;      // 0.02: torque / (normal force * radius).
  std::optional<float> density;                 // 1000 kg/m^3. Not with `mass`.
  std::optional<float> mass;                    // In kg.
  std::optional<float> linear_damping;          // 0 per second.
  std::optional<float> angular_damping;         // 0 per second.
  std::optional<float> gravity_scale;           // 1.
  std::optional<uint32_t> locked_axes;          // Bits 0-2 lock x, y, z; bits 3-5 turns about them.
  std::optional<uint32_t> layer;                // 1.
  std::optional<uint32_t> mask;                 // All bits.
  std::optional<bool> sensor;                   // False.
  std::optional<bool> continuous;               // True.
  std::optional<bool> can_sleep;                // True.
  std::optional<CombineRule> restitution_rule;  // Average.
  std::optional<CombineRule> friction_rule;     // Average.
  std::optional<Vec3> center_of_mass;           // In the shape's frame; by default its centroid.
  std::optional<WorldId> world;                 // 0.
  std::optional<std::string> name;              // Empty.
  std::optional<std::string> user_data;         // Empty.
  std::optional<uint64_t> owner;                // 0. Like the two above, it is only kept.
};

struct AddBody {
  PlacedShape placed;
  BodyProperties properties;
};

struct UpdateBody {
  BodyId id = 0;
  std::optional<Vec3> position;
  std::optional<Quat> rotation;
  std::optional<Shape> shape;
  BodyProperties properties;
};

struct PushBody {
  BodyId id = 0;
  bool is_force = false;  // A force acts throughout the next Step call; an impulse acts at once.
  Vec3 linear{0};
  Vec3 angular{0};
  std::optional<Vec3> point;  // Where `linear` acts, in the world; unset is the centre of mass.
  // The force acts until the body's next lasting one replaces it, and `point` moves with the body.
  bool lasting = false;
};

struct RemoveBody {
  BodyId id = 0;
};

// An upright capsule that walks, falls and rides with each step. Its position is that of its feet.
// Unset lengths take their default, scaled by `units_per_meter`.
struct AddCharacter {
  Vec3 feet{0};
  std::optional<float> radius;    // 0.3 m.
  std::optional<float> height;    // 1.7 m.
  std::optional<float> max_step;  // 0.3 m.
  float max_slope_deg = 45;
  bool stop_at_unknown = false;  // As in CharacterMove.
  float timeout_seconds = 0;     // If not 0, it is lost after this long without a drive.
  // The mass is 70 kg by default. Its kind, response, density, locks and `sensor` are fixed.
  BodyProperties properties;
};

struct DriveCharacter {
  BodyId id = 0;
  Vec3 velocity{0};  // Over its ground, until the next drive. The part along gravity is left out.
  float jump_speed = 0;  // It leaves the ground at this speed, if it stands at the next step.
  // If not 0, the velocity is ignored when a drive with a higher number has come before.
  uint32_t sequence = 0;
};

using BodyEdit = std::variant<AddBody, UpdateBody, PushBody, RemoveBody, AddCharacter,
                              DriveCharacter, AddJoint, UpdateJoint, RemoveJoint>;

// The index of the edit that an error of World::Edit is about.
std::optional<size_t> FailedEditIndex(const absl::Status& status);
// Its message, without the "edit N: ".
std::string FailedEditReason(const absl::Status& status);

struct BodyState {
  BodyId id = 0;
  Pose pose;  // Of the shape's origin.
  Vec3 velocity{0};
  Vec3 angular_velocity{0};
  bool asleep = false;             // Also true for a stopped or static body.
  bool on_assumed_ground = false;  // A support plane carries it where no surface was seen.
};

struct BodyShape {
  Shape shape;
  BodyKind kind = BodyKind::kDynamic;
};

struct BodyDescription {
  BodyId id = 0;
  Shape shape;
  // All are set. `density` is 0 if the mass was given.
  BodyProperties properties;
  uint64_t revision = 0;  // The descriptions_revision() of its last change.
};

enum class EventKind : uint8_t {
  kBegin = 1,
  kEnd = 2,
  kLost = 3,
  kJointBroke = 4,
  kAssumedGround = 5
};

struct Event {
  EventKind kind = EventKind::kBegin;
  uint64_t tick = 0;
  BodyId body = 0;
  BodyId other = 0;  // 0 for the scene and the world bounds.
  Vec3 point{0};
  Vec3 normal{0};     // From the other towards the body.
  float impulse = 0;  // Along the normal over that step, in kg * units/s.
  JointId joint = 0;  // The one that broke, and is gone.
};

struct StepEvents {
  static constexpr size_t kMaxEvents = size_t{1} << 20U;

  std::vector<Event> events;
  uint64_t dropped = 0;           // Contact events past kMaxEvents.
  std::vector<BodyId> added_ids;  // By the step's edits, in order.
};

// Lets a caller refuse a step, which then changes nothing and fails with the status returned here.
struct StepGuard {
  // Asked before the world grows to `bytes` more than its ByteSize() at the start. It runs on any
  // thread, but on one at a time.
  std::function<absl::Status(uint64_t bytes)> may_grow;
  // Asked last, when the world already shows the outcome.
  std::function<absl::Status(const StepEvents&)> accept;
};

// kAssumed is a support plane, carried into space that was never seen.
enum class ContactSource : uint8_t {
  kMemory = 1,
  kFrame = 2,
  kAssumed = 3,
  kBody = 4,
  kBounds = 5
};

struct ContactPoint {
  Vec3 point{0};
  Vec3 normal{0};  // From the other towards the body.
  BodyId body = 0;
  BodyId other = 0;  // 0 for the scene and the world bounds.
  float depth = 0;   // Of penetration; minus the gap when just apart.
  float impulse =
      0;  // Along the normal, in kg * units/s, over its last step awake or the last 1/60 s of that.
  ContactSource source = ContactSource::kMemory;
};

struct BodyFilter {
  uint32_t mask = ~uint32_t{0};
  std::span<const BodyId> ignore;
  std::span<const WorldId> worlds;  // One for each row, or one for all. Empty is world 0.
};

// An upright capsule. Unset lengths take their default, scaled by `units_per_meter`.
struct CharacterMove {
  Vec3 feet{0};
  Vec3 displacement{0};
  std::optional<float> radius;    // 0.3 m.
  std::optional<float> height;    // 1.7 m.
  std::optional<float> max_step;  // 0.3 m.
  float max_slope_deg = 45;
  float mass = 70;  // In kg; 0 pushes nothing.
  // It does not walk off into space that was never seen, unless something below would catch it.
  bool stop_at_unknown = false;
};

struct CharacterOptions {
  double dt = 1.0 / 60;  // The time that the move takes, for the speed of pushes.
  bool include_scene = true;
  bool include_bodies = true;
  BodyFilter filter;
};

struct CharacterResult {
  Vec3 position{0};
  bool grounded = false;
  Vec3 ground_normal{0};
  BodyId ground_body = 0;
  bool unknown_ahead = false;
  bool stuck = false;       // It is in something and cannot get free, so it has not moved.
  Vec3 ground_velocity{0};  // Of the ground body, at the feet.
};

struct CharacterState : CharacterResult {
  BodyId id = 0;
  uint32_t sequence = 0;     // The highest of its drives.
  float driven_seconds = 0;  // Simulated since its velocity was last set.
};

struct WorldSet;

// Bodies. Settings come from the scene passed to each call. Const calls may run together; the
// others need the world to themselves. A call that fails or is cancelled changes nothing.
class World {
 public:
  static constexpr double kMinStepSeconds = 1e-9;
  // Each world holds a copy of every body of kEveryWorld. This many copies may exist.
  static constexpr size_t kMaxSharedCopies = size_t{1} << 19U;
  static constexpr uint32_t kMaxSubsteps = 1U << 20U;  // In one call to Step.

  World();
  explicit World(std::unique_ptr<WorldSet> state);
  World(const World& other);
  World(World&&) noexcept;
  World& operator=(World&&) noexcept;
  ~World();

  // The substeps that one step of `dt` seconds takes.
  static uint32_t SubstepCount(double dt);

  // These take the place of the scene's settings of the same names, until they are unset again.
  // Empty bounds, Aabb{}, are none.
  absl::Status SetGravity(const std::optional<Vec3>& gravity);
  absl::Status SetBounds(const std::optional<Aabb>& world_bounds);

  // Applies all edits in order, or none, and returns the ids of what they added. An error's message
  // starts with "edit N: ", N being the index into `edits`. An unknown id is kNotFound.
  absl::StatusOr<std::vector<BodyId>> Edit(const Scene& scene, std::span<const BodyEdit> edits);
  // Advances by dt * steps seconds, in equal substeps of at most 1/240 s. With `cancelled` or a
  // guard, the world keeps a second copy of its bodies and contacts to go back to.
  absl::StatusOr<StepEvents> Step(const Scene& scene, double dt, uint32_t steps = 1,
                                  const CancelCheck& cancelled = {}, const StepGuard& guard = {});
  // Edit and then Step, as one call: if either fails, neither happens.
  absl::StatusOr<StepEvents> EditAndStep(const Scene& scene, std::span<const BodyEdit> edits,
                                         double dt, uint32_t steps = 1,
                                         const CancelCheck& cancelled = {},
                                         const StepGuard& guard = {});
  absl::Status MoveCharacters(const Scene& scene, std::span<const CharacterMove> moves,
                              const CharacterOptions& options, std::span<CharacterResult> results,
                              const CancelCheck& cancelled = {});

  // These replace each row of a scene's answers, or of default ones, where a body is nearer.
  absl::Status Query(const Settings& settings, std::span<const PlacedShape> shapes, float margin,
                     const BodyFilter& filter, std::span<QueryResult> results,
                     const CancelCheck& cancelled = {}) const;
  absl::Status Raycast(std::span<const Ray> rays, const BodyFilter& filter, std::span<Hit> hits,
                       const CancelCheck& cancelled = {}) const;
  absl::Status Sweep(std::span<const PlacedShape> shapes, std::span<const Vec3> displacements,
                     const BodyFilter& filter, std::span<Hit> hits,
                     const CancelCheck& cancelled = {}) const;

  [[nodiscard]] uint64_t tick() const;
  [[nodiscard]] double time() const;  // In seconds.
  [[nodiscard]] size_t body_count() const;
  [[nodiscard]] size_t character_count() const;
  [[nodiscard]] size_t joint_count() const;
  [[nodiscard]] size_t part_count() const;  // A compound counts its parts, any other body 1.
  // Grows whenever Shapes() would change.
  [[nodiscard]] uint64_t shapes_revision() const;
  // Grows whenever Descriptions() would change, velocities aside, or a joint comes or goes.
  [[nodiscard]] uint64_t descriptions_revision() const;
  [[nodiscard]] uint64_t ByteSize() const;
  [[nodiscard]] std::vector<BodyState> States() const;              // In order of id.
  [[nodiscard]] std::vector<BodyShape> Shapes() const;              // In order of id.
  [[nodiscard]] std::vector<CharacterState> Characters() const;     // In order of id.
  [[nodiscard]] std::vector<BodyDescription> Descriptions() const;  // In order of id.
  [[nodiscard]] std::vector<JointState> Joints() const;             // In order of id.
  // Both are empty for an unknown id.
  [[nodiscard]] std::optional<BodyDescription> Describe(BodyId id) const;
  [[nodiscard]] std::optional<JointState> DescribeJoint(JointId id) const;
  [[nodiscard]] std::vector<ContactPoint> Contacts() const;
  // Each listed body's, with it as `body`. An unknown id is kNotFound.
  [[nodiscard]] absl::StatusOr<std::vector<ContactPoint>> Contacts(
      std::span<const BodyId> ids) const;
  // Around the bodies that touch the scene.
  [[nodiscard]] std::vector<Aabb> SupportRegions() const;

  // Opaque outside the library.
  [[nodiscard]] const WorldSet& state() const { return *state_; }

 private:
  std::unique_ptr<WorldSet> state_;
};

}  // namespace splatcollide
