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
  using Properties = v1::BodyProperties;
  Properties properties;
  properties.set_kind(options.kind);
  properties.set_response(options.response);
  properties.set_restitution_rule(options.restitution_rule);
  properties.set_friction_rule(options.friction_rule);
  if (!options.velocities.empty()) *properties.mutable_velocities() = Pack(options.velocities);
  if (!options.angular_velocities.empty()) {
    *properties.mutable_angular_velocities() = Pack(options.angular_velocities);
  }
  const auto set = [&properties](auto column, const auto& value) {
    if (value) (properties.*column)()->add_values(*value);
  };
  set(&Properties::mutable_restitutions, options.restitution);
  set(&Properties::mutable_frictions, options.friction);
  set(&Properties::mutable_rolling_resistances, options.rolling_resistance);
  set(&Properties::mutable_masses, options.mass_kg);
  set(&Properties::mutable_densities, options.density);
  set(&Properties::mutable_linear_dampings, options.linear_damping);
  set(&Properties::mutable_angular_dampings, options.angular_damping);
  set(&Properties::mutable_gravity_scales, options.gravity_scale);
  set(&Properties::mutable_locked_axes, options.locked_axes);
  set(&Properties::mutable_layers, options.layer);
  set(&Properties::mutable_masks, options.mask);
  set(&Properties::mutable_sensors, options.sensor);
  set(&Properties::mutable_continuous, options.continuous);
  set(&Properties::mutable_can_sleep, options.can_sleep);
  return properties;
}

v1::Floats Pack(absl::Span<const float> rows) { return PackRows<v1::Floats>(rows); }
v1::Floats Pack(absl::Span<const Vec3> rows) { return PackRows<v1::Floats>(rows); }
v1::Floats Pack(absl::Span<const Quat> rows) { return PackRows<v1::Floats>(rows); }
v1::Floats Pack(absl::Span<const Mat4> rows) { return PackRows<v1::Floats>(rows); }
v1::Ids Pack(absl::Span<const uint64_t> rows) { return PackRows<v1::Ids>(rows); }

std::vector<float> Unpack(const v1::Floats& column) { return UnpackRows<float>(column); }
std::vector<Vec3> UnpackVectors(const v1::Floats& column) { return UnpackRows<Vec3>(column); }
std::vector<Quat> UnpackRotations(const v1::Floats& column) { return UnpackRows<Quat>(column); }
std::vector<uint32_t> Unpack(const v1::Uints& column) { return UnpackRows<uint32_t>(column); }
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

absl::StatusOr<std::vector<Event>> Unpack(const v1::Events& events) {
  const auto kinds = UnpackBytes<v1::EventKind>(events.kinds());
  const auto ticks = Unpack(events.ticks());
  const auto body_ids = Unpack(events.body_ids());
  const auto other_ids = Unpack(events.other_ids());
  const auto points = UnpackVectors(events.points());
  const auto normals = UnpackVectors(events.normals());
  const auto impulses = Unpack(events.impulses());
  for (const size_t size : {ticks.size(), body_ids.size(), other_ids.size(), points.size(),
                            normals.size(), impulses.size()}) {
    if (size != kinds.size()) return absl::DataLossError("the columns of events differ in length");
  }
  std::vector<Event> rows(kinds.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = {kinds[i], ticks[i], body_ids[i], other_ids[i], points[i], normals[i], impulses[i]};
  }
  return rows;
}

}  // namespace splatcollide::client
