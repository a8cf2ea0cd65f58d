// Plain arrays, and their conversions to and from the API's messages.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "splatcollide/v1/bodies.pb.h"
#include "splatcollide/v1/frames.pb.h"
#include "splatcollide/v1/queries.pb.h"

namespace splatcollide::client {

struct Vec3 {
  float x = 0, y = 0, z = 0;
};

struct Quat {
  float x = 0, y = 0, z = 0, w = 1;
};

// Row-major, with the translation in the last column.
using Mat4 = std::array<float, 16>;

// Three indices into a mesh's vertices.
using Triangle = std::array<uint32_t, 3>;

// What a query, ray or sweep can meet, beyond what its targets say.
struct Space {
  std::vector<int32_t> worlds;  // Whose bodies: one for each row, or one for all. Empty is world 0.
  v1::UnknownSpace unknown = v1::UNKNOWN_SPACE_FREE;  // What space that was never seen counts as.
};

struct QueryOptions {
  // How far from a shape to look for surface; the default is 5 cm.
  std::optional<float> margin;
  v1::Targets targets;
  Space space;
};

// One row per shape.
struct QueryResult {
  uint64_t frame_id = 0;
  std::vector<v1::State> states;
  std::vector<bool> collisions;
  std::vector<float> distances;  // Negative is penetration; infinite beyond the margin.
  std::vector<Vec3> normals;
  std::vector<Vec3> points;
  std::vector<uint64_t> body_ids;  // Empty unless bodies were targets; 0 is the scene.
};

// One row per ray or swept shape.
struct RayHits {
  uint64_t frame_id = 0;
  std::vector<bool> hits;
  std::vector<float> distances;  // Infinite for a miss.
  std::vector<Vec3> normals;
  std::vector<Vec3> points;
  std::vector<uint64_t> body_ids;  // Empty unless bodies were targets; 0 is the scene.
  std::vector<v1::State> states;   // CONTACT on a surface; else that of the place where it ended.
};

// What is left empty takes the server's default.
struct BodyOptions {
  v1::BodyKind kind = v1::BODY_KIND_DYNAMIC;
  v1::ContactResponse response = v1::CONTACT_RESPONSE_BOUNCE;
  std::vector<Quat> rotations;
  std::vector<Vec3> velocities;          // Per second.
  std::vector<Vec3> angular_velocities;  // In radians per second.
  std::optional<float> restitution;
  std::optional<float> friction;
  std::optional<float> rolling_resistance;
  std::optional<float> mass_kg;
  std::optional<float> density;         // In kilograms per cubic metre. Not with `mass_kg`.
  std::optional<float> linear_damping;  // Per second.
  std::optional<float> angular_damping;
  std::optional<float> gravity_scale;
  // Bits 0 to 2 lock movement along world x, y, z, and bits 3 to 5 rotation about them.
  std::optional<uint32_t> locked_axes;
  // Two bodies meet if each has a layer bit in the other's mask.
  std::optional<uint32_t> layer;
  std::optional<uint32_t> mask;
  std::optional<bool> sensor;
  std::optional<bool> continuous;
  std::optional<bool> can_sleep;
  v1::CombineRule restitution_rule = v1::COMBINE_RULE_UNSPECIFIED;
  v1::CombineRule friction_rule = v1::COMBINE_RULE_UNSPECIFIED;
  std::optional<Vec3> center_of_mass;  // In the shape's frame.
  // Each of these has a row for each body, or one for all.
  std::vector<int32_t> worlds;  // Bodies of different worlds never meet. All meet world -1.
  std::vector<std::string> names;
  std::vector<std::string> user_data;
};

// What is left empty takes the server's default.
struct CharacterOptions {
  std::optional<float> radius;
  std::optional<float> height;  // From feet to crown.
  std::optional<float> max_step;
  std::optional<float> max_slope_deg;
  // Whether it refuses to walk off into unseen space with nothing below.
  bool stop_at_unknown = false;
  float timeout_seconds = 0;  // If not 0, it is lost after this long without a drive.
  BodyOptions body;           // Such as its mass, layer and mask. `rotations` do not apply.
};

// One row per character, in order of id.
struct Characters {
  std::vector<uint64_t> ids;
  std::vector<bool> grounded;
  std::vector<Vec3> ground_normals;
  std::vector<uint64_t> ground_body_ids;  // 0 on the scene and in the air.
  std::vector<Vec3> ground_velocities;
  std::vector<bool> unknown_ahead;
  std::vector<bool> stuck;
};

struct Event {
  v1::EventKind kind = v1::EVENT_KIND_UNSPECIFIED;
  uint64_t tick = 0;
  uint64_t body_id = 0;
  uint64_t other_id = 0;  // 0 is the scene.
  Vec3 point;
  Vec3 normal;  // From the other towards the body.
  float impulse = 0;
  uint64_t joint_id = 0;  // The joint that broke.
};

// One row per joint. Anchors and axes are in the world, now.
struct Joints {
  std::vector<uint64_t> ids;
  std::vector<v1::JointKind> kinds;
  std::vector<uint64_t> a;
  std::vector<uint64_t> b;       // 0 is the scene.
  std::vector<float> positions;  // An angle in radians, or a travel or length.
  std::vector<float> speeds;
  std::vector<Vec3> forces;  // On `a`.
  std::vector<Vec3> torques;
  std::vector<Vec3> anchors;
  std::vector<Vec3> anchors_b;
  std::vector<Vec3> axes;
};

// One row per point.
struct Contacts {
  std::vector<uint64_t> body_ids;
  std::vector<uint64_t> other_ids;  // 0 is the scene.
  std::vector<Vec3> points;
  std::vector<Vec3> normals;  // From the other towards the body.
  std::vector<float> depths;
  std::vector<float> impulses;
  std::vector<v1::ContactSource> sources;
};

struct BodyDescription {
  uint64_t id = 0;
  // Every property but the rotations and velocities, and only one of `mass_kg` and `density`; so
  // it makes another body like this one.
  BodyOptions options;
  float mass_kg = 0;
  bool editable = false;  // With this client's token.
};

struct EditResult {
  std::vector<uint64_t> added_ids;  // Of bodies and joints, in order.
  uint32_t skipped_triangles = 0;   // Those of the added meshes that had no area.
};

// What a step carries. If any part fails, nothing changes.
struct StepOptions {
  std::vector<v1::BodyEdit> edits;  // Before the step.
  // After it. MakeQuery, MakeRaycast and MakeSweep make them.
  std::vector<v1::QueryRequest> queries;
  std::vector<v1::RaycastRequest> raycasts;
  std::vector<v1::SweepRequest> sweeps;
  bool include_joints = false;
};

// One row per body, in order of id.
struct StepResult {
  uint64_t frame_id = 0;
  uint64_t tick = 0;
  double time_seconds = 0;
  std::vector<uint64_t> ids;
  std::vector<Vec3> positions;
  std::vector<Quat> rotations;
  std::vector<Vec3> velocities;
  std::vector<Vec3> angular_velocities;
  std::vector<bool> asleep;
  std::vector<Event> events;
  uint64_t events_dropped = 0;
  Characters characters;
  std::vector<bool> on_assumed_ground;  // A support plane carries it where no surface was seen.
  // These answer the StepOptions.
  EditResult edited;
  std::vector<QueryResult> queries;
  std::vector<RayHits> raycasts;
  std::vector<RayHits> sweeps;
  Joints joints;
};

v1::Shape Sphere(float radius);
v1::Shape Box(Vec3 half_extents);
// Along the y axis; `half_length` reaches the centre of a cap.
v1::Shape Capsule(float radius, float half_length);
v1::Shape Hull(absl::Span<const Vec3> points);
// For static and kinematic bodies only.
v1::Shape TriangleMesh(absl::Span<const Vec3> vertices, absl::Span<const Triangle> triangles);
// A copy of `shape` at each position. No rotations means the identity.
v1::ShapeBatch Place(const v1::Shape& shape, absl::Span<const Vec3> positions,
                     absl::Span<const Quat> rotations = {});

v1::QueryRequest MakeQuery(v1::ShapeBatch shapes, const QueryOptions& options = {});
// No distances means unlimited.
v1::RaycastRequest MakeRaycast(absl::Span<const Vec3> origins, absl::Span<const Vec3> directions,
                               absl::Span<const float> max_distances = {},
                               const v1::Targets& targets = {}, const Space& space = {});
v1::SweepRequest MakeSweep(v1::ShapeBatch shapes, absl::Span<const Vec3> displacements,
                           const v1::Targets& targets = {}, const Space& space = {});

// Cameras with x right, y down and z forward, from the row-major 3x3 matrix K and a 3x4 or 4x4
// pose. Pixel centres lie at integers for OpenCV, and at +0.5 for gsplat.
v1::Camera OpenCvCamera(absl::Span<const double> intrinsics,
                        absl::Span<const double> world_to_camera);
v1::Camera GsplatCamera(absl::Span<const double> intrinsics,
                        absl::Span<const double> world_to_camera);
// As GsplatCamera, for gsplat's other camera models. `radial_coeffs` are k1 to k4, or none.
v1::Camera FisheyeCamera(absl::Span<const double> intrinsics,
                         absl::Span<const double> world_to_camera,
                         absl::Span<const double> radial_coeffs = {});
v1::Camera OrthographicCamera(absl::Span<const double> intrinsics,
                              absl::Span<const double> world_to_camera);

// A frame of z-depth, top row first, with optional alpha. Set its other fields for other encodings.
v1::DepthFrame MakeFrame(uint32_t width, uint32_t height, absl::Span<const float> depth,
                         v1::Camera camera, absl::Span<const uint8_t> alpha = {});

v1::Vector3 ToMessage(Vec3 vector);
// All but the rotations, which belong to the shapes.
v1::BodyProperties ToMessage(const BodyOptions& options);

// Packed columns, for requests written by hand.
v1::Floats Pack(absl::Span<const float> rows);
v1::Floats Pack(absl::Span<const Vec3> rows);
v1::Floats Pack(absl::Span<const Quat> rows);
v1::Floats Pack(absl::Span<const Mat4> rows);
v1::Ids Pack(absl::Span<const uint64_t> rows);
v1::Ints PackWorlds(absl::Span<const int32_t> rows);

// The rows of a reply's column, packed or plain.
std::vector<float> Unpack(const v1::Floats& column);
std::vector<Vec3> UnpackVectors(const v1::Floats& column);
std::vector<Quat> UnpackRotations(const v1::Floats& column);
std::vector<uint32_t> Unpack(const v1::Uints& column);
std::vector<int32_t> Unpack(const v1::Ints& column);
std::vector<uint64_t> Unpack(const v1::Ids& column);
std::vector<bool> Unpack(const v1::Bools& column);
std::vector<v1::State> Unpack(const v1::States& column);
Characters Unpack(const v1::CharacterStates& characters);
Joints Unpack(const v1::JointStates& joints);
Contacts Unpack(const v1::Contacts& contacts);
QueryResult Unpack(const v1::QueryResponse& reply);
RayHits Unpack(const v1::RaycastResponse& reply);
RayHits Unpack(const v1::SweepResponse& reply);
// These are DATA_LOSS if the columns differ in length.
absl::StatusOr<std::vector<BodyDescription>> Unpack(const v1::BodyDescriptions& bodies);
absl::StatusOr<std::vector<Event>> Unpack(const v1::Events& events);

}  // namespace splatcollide::client
