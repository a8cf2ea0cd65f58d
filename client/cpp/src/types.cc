#include "splatcollide/client/types.h"

#include <bit>
#include <cstring>
#include <string>
#include <utility>

namespace splatcollide::client {
namespace {

static_assert(std::endian::native == std::endian::little, "Packed columns are copied as they are");

template <typename Column, typename Row>
Column PackRows(absl::Span<const Row> rows) {
  Column column;
  if (!rows.empty()) column.set_packed(rows.data(), rows.size() * sizeof(Row));
  return column;
}

template <typename Row, typename Column>
std::vector<Row> UnpackRows(const Column& column) {
  const bool plain = column.packed().empty();
  const void* data = plain ? static_cast<const void*>(column.values().data())
                           : static_cast<const void*>(column.packed().data());
  const size_t bytes =
      plain ? column.values().size() * sizeof(column.values(0)) : column.packed().size();
  std::vector<Row> rows(bytes / sizeof(Row));
  if (!rows.empty()) std::memcpy(static_cast<void*>(rows.data()), data, rows.size() * sizeof(Row));
  return rows;
}

// For columns that pack a row into one byte.
template <typename Row, typename Column>
std::vector<Row> UnpackBytes(const Column& column) {
  std::vector<Row> rows;
  rows.reserve(column.packed().size() + column.values().size());
  for (const unsigned char byte : column.packed()) rows.push_back(static_cast<Row>(byte));
  for (const auto value : column.values()) rows.push_back(static_cast<Row>(value));
  return rows;
}

void SetMatrices(auto* camera, absl::Span<const double> intrinsics,
                 absl::Span<const double> world_to_camera) {
  camera->mutable_intrinsics()->Add(intrinsics.begin(), intrinsics.end());
  camera->mutable_world_to_camera()->Add(world_to_camera.begin(), world_to_camera.end());
}

template <typename Enum>
std::vector<Enum> UnpackEnums(const v1::Uints& column) {
  std::vector<Enum> rows;
  for (const uint32_t number : Unpack(column)) rows.push_back(static_cast<Enum>(number));
  return rows;
}

void SetTargets(auto& request, const v1::Targets& targets, const Space& space) {
  *request.mutable_targets() = targets;
  if (!space.worlds.empty()) *request.mutable_worlds() = PackWorlds(space.worlds);
  request.set_unknown(space.unknown);
}

RayHits UnpackHits(const auto& reply) {
  const v1::Hits& hits = reply.hits();
  return {.frame_id = reply.frame().frame_id(),
          .hits = Unpack(hits.hits()),
          .distances = Unpack(hits.distances()),
          .normals = UnpackVectors(hits.normals()),
          .points = UnpackVectors(hits.points()),
          .body_ids = Unpack(hits.body_ids()),
          .states = Unpack(hits.states())};
}

// Calls visit(mutable column, column, member) for each option that is one number for all rows.
void ForEachNumber(const auto& visit) {
  using P = v1::BodyProperties;
  using B = BodyOptions;
  visit(&P::mutable_restitutions, &P::restitutions, &B::restitution);
  visit(&P::mutable_frictions, &P::frictions, &B::friction);
  visit(&P::mutable_rolling_resistances, &P::rolling_resistances, &B::rolling_resistance);
  visit(&P::mutable_masses, &P::masses, &B::mass_kg);
  visit(&P::mutable_densities, &P::densities, &B::density);
  visit(&P::mutable_linear_dampings, &P::linear_dampings, &B::linear_damping);
  visit(&P::mutable_angular_dampings, &P::angular_dampings, &B::angular_damping);
  visit(&P::mutable_gravity_scales, &P::gravity_scales, &B::gravity_scale);
  visit(&P::mutable_locked_axes, &P::locked_axes, &B::locked_axes);
  visit(&P::mutable_layers, &P::layers, &B::layer);
  visit(&P::mutable_masks, &P::masks, &B::mask);
  visit(&P::mutable_sensors, &P::sensors, &B::sensor);
  visit(&P::mutable_continuous, &P::continuous, &B::continuous);
  visit(&P::mutable_can_sleep, &P::can_sleep, &B::can_sleep);
}

}  // namespace

v1::Shape Sphere(float radius) {
  v1::Shape shape;
  shape.mutable_sphere()->set_radius(radius);
  return shape;
}

v1::Shape Box(Vec3 half_extents) {
  v1::Shape shape;
  *shape.mutable_box()->mutable_half_extents() = ToMessage(half_extents);
  return shape;
}

v1::Shape Capsule(float radius, float half_length) {
  v1::Shape shape;
  shape.mutable_capsule()->set_radius(radius);
  shape.mutable_capsule()->set_half_length(half_length);
  return shape;
}

v1::Shape Hull(absl::Span<const Vec3> points) {
  v1::Shape shape;
  *shape.mutable_hull()->mutable_points() = Pack(points);
  return shape;
}

v1::Shape TriangleMesh(absl::Span<const Vec3> vertices, absl::Span<const Triangle> triangles) {
  v1::Shape shape;
  *shape.mutable_triangle_mesh()->mutable_vertices() = Pack(vertices);
  *shape.mutable_triangle_mesh()->mutable_triangles() = PackRows<v1::Uints>(triangles);
  return shape;
}

v1::ShapeBatch Place(const v1::Shape& shape, absl::Span<const Vec3> positions,
                     absl::Span<const Quat> rotations) {
  v1::ShapeBatch batch;
  v1::Instances& instances = *batch.mutable_instances();
  *instances.mutable_shape() = shape;
  *instances.mutable_positions() = Pack(positions);
  if (!rotations.empty()) *instances.mutable_rotations() = Pack(rotations);
  return batch;
}

v1::QueryRequest MakeQuery(v1::ShapeBatch shapes, const QueryOptions& options) {
  v1::QueryRequest request;
  *request.add_shapes() = std::move(shapes);
  if (options.margin) request.set_margin(*options.margin);
  SetTargets(request, options.targets, options.space);
  return request;
}

v1::RaycastRequest MakeRaycast(absl::Span<const Vec3> origins, absl::Span<const Vec3> directions,
                               absl::Span<const float> max_distances, const v1::Targets& targets,
                               const Space& space) {
  v1::RaycastRequest request;
  *request.mutable_origins() = Pack(origins);
  *request.mutable_directions() = Pack(directions);
  if (!max_distances.empty()) *request.mutable_max_distances() = Pack(max_distances);
  SetTargets(request, targets, space);
  return request;
}

v1::SweepRequest MakeSweep(v1::ShapeBatch shapes, absl::Span<const Vec3> displacements,
                           const v1::Targets& targets, const Space& space) {
  v1::SweepRequest request;
  *request.add_shapes() = std::move(shapes);
  *request.mutable_displacements() = Pack(displacements);
  SetTargets(request, targets, space);
  return request;
}

v1::Camera OpenCvCamera(absl::Span<const double> intrinsics,
                        absl::Span<const double> world_to_camera) {
  v1::Camera camera;
  SetMatrices(camera.mutable_opencv(), intrinsics, world_to_camera);
  return camera;
}

v1::Camera GsplatCamera(absl::Span<const double> intrinsics,
                        absl::Span<const double> world_to_camera) {
  v1::Camera camera;
  SetMatrices(camera.mutable_gsplat(), intrinsics, world_to_camera);
  return camera;
}

v1::Camera FisheyeCamera(absl::Span<const double> intrinsics,
                         absl::Span<const double> world_to_camera,
                         absl::Span<const double> radial_coeffs) {
  v1::Camera camera;
  SetMatrices(camera.mutable_fisheye(), intrinsics, world_to_camera);
  camera.mutable_fisheye()->mutable_radial_coeffs()->Add(radial_coeffs.begin(),
                                                         radial_coeffs.end());
  return camera;
}

v1::Camera OrthographicCamera(absl::Span<const double> intrinsics,
                              absl::Span<const double> world_to_camera) {
  v1::Camera camera;
  SetMatrices(camera.mutable_orthographic(), intrinsics, world_to_camera);
  return camera;
}

v1::DepthFrame MakeFrame(uint32_t width, uint32_t height, absl::Span<const float> depth,
                         v1::Camera camera, absl::Span<const uint8_t> alpha) {
  v1::DepthFrame frame;
  frame.set_width(width);
  frame.set_height(height);
  *frame.mutable_camera() = std::move(camera);
  *frame.mutable_depth() = PackRows<v1::Image>(depth);
  frame.mutable_depth()->set_type(v1::PIXEL_TYPE_FLOAT32);
  if (!alpha.empty()) {
    *frame.mutable_alpha() = PackRows<v1::Image>(alpha);
    frame.mutable_alpha()->set_type(v1::PIXEL_TYPE_UINT8);
  }
  return frame;
}

v1::Vector3 ToMessage(Vec3 vector) {
  v1::Vector3 message;
  message.set_x(vector.x);
  message.set_y(vector.y);
  message.set_z(vector.z);
  return message;
}

v1::BodyProperties ToMessage(const BodyOptions& options) {
  v1::BodyProperties properties;
  properties.set_kind(options.kind);
  properties.set_response(options.response);
  properties.set_restitution_rule(options.restitution_rule);
  properties.set_friction_rule(options.friction_rule);
  if (!options.velocities.empty()) *properties.mutable_velocities() = Pack(options.velocities);
  if (!options.angular_velocities.empty()) {
    *properties.mutable_angular_velocities() = Pack(options.angular_velocities);
  }
  ForEachNumber([&](auto column, auto, auto member) {
    if (const auto& value = options.*member) (properties.*column)()->add_values(*value);
  });
  if (options.center_of_mass) {
    *properties.mutable_centers_of_mass() = Pack(std::array{*options.center_of_mass});
  }
  if (!options.worlds.empty()) *properties.mutable_worlds() = PackWorlds(options.worlds);
  properties.mutable_names()->Add(options.names.begin(), options.names.end());
  properties.mutable_user_data()->Add(options.user_data.begin(), options.user_data.end());
  return properties;
}

v1::Floats Pack(absl::Span<const float> rows) { return PackRows<v1::Floats>(rows); }
v1::Floats Pack(absl::Span<const Vec3> rows) { return PackRows<v1::Floats>(rows); }
v1::Floats Pack(absl::Span<const Quat> rows) { return PackRows<v1::Floats>(rows); }
v1::Floats Pack(absl::Span<const Mat4> rows) { return PackRows<v1::Floats>(rows); }
v1::Ids Pack(absl::Span<const uint64_t> rows) { return PackRows<v1::Ids>(rows); }
v1::Ints PackWorlds(absl::Span<const int32_t> rows) { return PackRows<v1::Ints>(rows); }

std::vector<float> Unpack(const v1::Floats& column) { return UnpackRows<float>(column); }
std::vector<Vec3> UnpackVectors(const v1::Floats& column) { return UnpackRows<Vec3>(column); }
std::vector<Quat> UnpackRotations(const v1::Floats& column) { return UnpackRows<Quat>(column); }
std::vector<uint32_t> Unpack(const v1::Uints& column) { return UnpackRows<uint32_t>(column); }
std::vector<int32_t> Unpack(const v1::Ints& column) { return UnpackRows<int32_t>(column); }
std::vector<uint64_t> Unpack(const v1::Ids& column) { return UnpackRows<uint64_t>(column); }
std::vector<bool> Unpack(const v1::Bools& column) { return UnpackBytes<bool>(column); }
std::vector<v1::State> Unpack(const v1::States& column) { return UnpackBytes<v1::State>(column); }

Characters Unpack(const v1::CharacterStates& characters) {
  return {.ids = Unpack(characters.ids()),
          .grounded = Unpack(characters.grounded()),
          .ground_normals = UnpackVectors(characters.ground_normals()),
          .ground_body_ids = Unpack(characters.ground_body_ids()),
          .ground_velocities = UnpackVectors(characters.ground_velocities()),
          .unknown_ahead = Unpack(characters.unknown_ahead()),
          .stuck = Unpack(characters.stuck())};
}

Joints Unpack(const v1::JointStates& joints) {
  return {.ids = Unpack(joints.ids()),
          .kinds = UnpackEnums<v1::JointKind>(joints.kinds()),
          .a = Unpack(joints.a()),
          .b = Unpack(joints.b()),
          .positions = Unpack(joints.positions()),
          .speeds = Unpack(joints.speeds()),
          .forces = UnpackVectors(joints.forces()),
          .torques = UnpackVectors(joints.torques()),
          .anchors = UnpackVectors(joints.anchors()),
          .anchors_b = UnpackVectors(joints.anchors_b()),
          .axes = UnpackVectors(joints.axes())};
}

Contacts Unpack(const v1::Contacts& contacts) {
  return {.body_ids = Unpack(contacts.body_ids()),
          .other_ids = Unpack(contacts.other_ids()),
          .points = UnpackVectors(contacts.points()),
          .normals = UnpackVectors(contacts.normals()),
          .depths = Unpack(contacts.depths()),
          .impulses = Unpack(contacts.impulses()),
          .sources = UnpackBytes<v1::ContactSource>(contacts.sources())};
}

QueryResult Unpack(const v1::QueryResponse& reply) {
  return {.frame_id = reply.frame().frame_id(),
          .states = Unpack(reply.states()),
          .collisions = Unpack(reply.collisions()),
          .distances = Unpack(reply.distances()),
          .normals = UnpackVectors(reply.normals()),
          .points = UnpackVectors(reply.points()),
          .body_ids = Unpack(reply.body_ids())};
}

RayHits Unpack(const v1::RaycastResponse& reply) { return UnpackHits(reply); }
RayHits Unpack(const v1::SweepResponse& reply) { return UnpackHits(reply); }

absl::StatusOr<std::vector<BodyDescription>> Unpack(const v1::BodyDescriptions& bodies) {
  const v1::BodyProperties& properties = bodies.properties();
  std::vector<BodyDescription> rows;
  for (const uint64_t id : Unpack(bodies.ids())) rows.push_back({.id = id});
  bool is_whole = true;
  const auto spread = [&](const auto& column, const auto& set) {
    is_whole = is_whole && static_cast<size_t>(column.size()) == rows.size();
    auto row = rows.begin();
    for (auto value = column.begin(); is_whole && value != column.end(); ++value) {
      set(*row++, *value);
    }
  };
  const auto fill = [&](const auto& column, auto member) {
    spread(column, [&](BodyDescription& row, const auto& value) { row.options.*member = value; });
  };
  const auto fill_list = [&](const auto& column, auto member) {
    spread(column, [&](BodyDescription& row, const auto& value) { row.options.*member = {value}; });
  };
  ForEachNumber(
      [&](auto, auto column, auto member) { fill(Unpack((properties.*column)()), member); });
  fill(UnpackEnums<v1::BodyKind>(bodies.kinds()), &BodyOptions::kind);
  fill(UnpackEnums<v1::ContactResponse>(bodies.responses()), &BodyOptions::response);
  fill(UnpackEnums<v1::CombineRule>(bodies.restitution_rules()), &BodyOptions::restitution_rule);
  fill(UnpackEnums<v1::CombineRule>(bodies.friction_rules()), &BodyOptions::friction_rule);
  fill(UnpackVectors(properties.centers_of_mass()), &BodyOptions::center_of_mass);
  fill_list(Unpack(properties.worlds()), &BodyOptions::worlds);
  fill_list(properties.names(), &BodyOptions::names);
  fill_list(properties.user_data(), &BodyOptions::user_data);
  spread(Unpack(bodies.editable()), [](BodyDescription& row, bool value) { row.editable = value; });
  if (!is_whole) return absl::DataLossError("the columns of bodies differ in length");
  for (BodyDescription& row : rows) {
    row.mass_kg = row.options.mass_kg.value_or(0);
    (row.options.density > 0 ? row.options.mass_kg : row.options.density).reset();
  }
  return rows;
}

absl::StatusOr<std::vector<Event>> Unpack(const v1::Events& events) {
  const auto kinds = UnpackBytes<v1::EventKind>(events.kinds());
  const auto ticks = Unpack(events.ticks());
  const auto body_ids = Unpack(events.body_ids());
  const auto other_ids = Unpack(events.other_ids());
  const auto points = UnpackVectors(events.points());
  const auto normals = UnpackVectors(events.normals());
  const auto impulses = Unpack(events.impulses());
  std::vector<uint64_t> joint_ids = Unpack(events.joint_ids());
  if (!events.has_joint_ids()) joint_ids.resize(kinds.size());  // From an older server.
  for (const size_t size : {ticks.size(), body_ids.size(), other_ids.size(), points.size(),
                            normals.size(), impulses.size(), joint_ids.size()}) {
    if (size != kinds.size()) return absl::DataLossError("the columns of events differ in length");
  }
  std::vector<Event> rows(kinds.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = {kinds[i],  ticks[i],   body_ids[i], other_ids[i],
               points[i], normals[i], impulses[i], joint_ids[i]};
  }
  return rows;
}

}  // namespace splatcollide::client
