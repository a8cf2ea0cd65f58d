#include "service/edit_list.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include <algorithm>

namespace splatcollide::server {
namespace {

// Checked for type and for NaN here; the core knows each property's range.
class PropertyColumns {
 public:
  PropertyColumns(Batch& batch, const std::string& path, const v1::BodyProperties& in) {
    batch.Enter(path + ".properties");
    ReadEnum(batch, "kind", in.kind(), v1::BodyKind_MAX, shared_.kind);
    ReadEnum(batch, "response", in.response(), v1::ContactResponse_MAX, shared_.response);
    ReadEnum(batch, "restitution_rule", in.restitution_rule(), v1::CombineRule_MAX,
             shared_.restitution_rule);
    ReadEnum(batch, "friction_rule", in.friction_rule(), v1::CombineRule_MAX,
             shared_.friction_rule);
    const auto vectors = [&](const char* name, const v1::Floats& column) {
      return batch.Floats<Vec3>(name, column, Need::kOptional, kCoordinate);
    };
    const auto numbers = [&](const char* name, const v1::Floats& column, const Range& range) {
      return batch.Floats<float>(name, column, Need::kOptional, range);
    };
    velocities_ = vectors("velocities", in.velocities());
    angular_velocities_ = vectors("angular_velocities", in.angular_velocities());
    restitutions_ = numbers("restitutions", in.restitutions(), kShare);
    frictions_ = numbers("frictions", in.frictions(), kFinite);
    rolling_resistances_ = numbers("rolling_resistances", in.rolling_resistances(), kFinite);
    densities_ = numbers("densities", in.densities(), kFinite);
    masses_ = numbers("masses", in.masses(), kFinite);
    linear_dampings_ = numbers("linear_dampings", in.linear_dampings(), kFinite);
    angular_dampings_ = numbers("angular_dampings", in.angular_dampings(), kFinite);
    gravity_scales_ = numbers("gravity_scales", in.gravity_scales(), kFinite);
    locked_axes_ = batch.Uints("locked_axes", in.locked_axes());
    layers_ = batch.Uints("layers", in.layers());
    masks_ = batch.Uints("masks", in.masks());
    sensors_ = batch.Bools("sensors", in.sensors());
    continuous_ = batch.Bools("continuous", in.continuous());
    can_sleep_ = batch.Bools("can_sleep", in.can_sleep());
  }

  BodyProperties operator[](size_t row) const {
    BodyProperties properties = shared_;
    properties.velocity = velocities_.Find(row);
    properties.angular_velocity = angular_velocities_.Find(row);
    properties.restitution = restitutions_.Find(row);
    properties.friction = frictions_.Find(row);
    properties.rolling_resistance = rolling_resistances_.Find(row);
    properties.density = densities_.Find(row);
    properties.mass = masses_.Find(row);
    properties.linear_damping = linear_dampings_.Find(row);
    properties.angular_damping = angular_dampings_.Find(row);
    properties.gravity_scale = gravity_scales_.Find(row);
    properties.locked_axes = locked_axes_.Find(row);
    properties.layer = layers_.Find(row);
    properties.mask = masks_.Find(row);
    if (sensors_.rows() > 0) properties.sensor = sensors_[row] != 0;
    if (continuous_.rows() > 0) properties.continuous = continuous_[row] != 0;
    if (can_sleep_.rows() > 0) properties.can_sleep = can_sleep_[row] != 0;
    return properties;
  }

 private:
  // The core's enums have the API's numbers.
  template <typename Enum>
  static void ReadEnum(Batch& batch, const char* name, int value, int highest,
                       std::optional<Enum>& out) {
    if (value == 0) return;
    batch.Fail(CheckEnum(batch.Field(name), value, 0, highest));
    out = static_cast<Enum>(value);
  }

  BodyProperties shared_;
  Column<Vec3> velocities_, angular_velocities_;
  Column<float> restitutions_, frictions_, rolling_resistances_, densities_, masses_;
  Column<float> linear_dampings_, angular_dampings_, gravity_scales_;
  Column<uint32_t> locked_axes_, layers_, masks_;
  Column<uint8_t> sensors_, continuous_, can_sleep_;
};

}  // namespace

absl::Status EditList::Read(const std::string& path, const v1::BodyEdit& edit) {
  switch (edit.kind_case()) {
    case v1::BodyEdit::kAdd:
      return ReadAdd(path + ".add", edit.add());
    case v1::BodyEdit::kUpdate:
      return ReadUpdate(path + ".update", edit.update());
    case v1::BodyEdit::kImpulse:
      return ReadPush(path + ".impulse", edit.impulse(), false);
    case v1::BodyEdit::kForce:
      return ReadPush(path + ".force", edit.force(), true);
    case v1::BodyEdit::kRemove:
      return ReadRemove(path, edit.remove());
    case v1::BodyEdit::kAddCharacters:
      return ReadAddCharacters(path + ".add_characters", edit.add_characters());
    case v1::BodyEdit::kDrive:
      return ReadDrive(path + ".drive", edit.drive());
    case v1::BodyEdit::KIND_NOT_SET:
      break;
  }
  return Invalid(path, "empty", "add, update, impulse, force, remove, add_characters or drive");
}

absl::StatusOr<size_t> EditList::Begin(const std::string& path, const Batch& batch) {
  sources_.push_back({edits_.size(), path});
  return reader_.CountRows(batch, 2 * sizeof(BodyEdit));  // A vector grows by doubling.
}

absl::Status EditList::Grow(size_t bodies) {
  growth_ += static_cast<int64_t>(bodies);
  peak_growth_ = std::max(peak_growth_, growth_);
  return CheckBodyCount(0);
}

absl::Status EditList::ReadAdd(const std::string& path, const v1::AddBodies& add) {
  Batch batch = reader_.NewBatch();
  const ShapeColumns shapes = reader_.ReadShapeColumns(batch, path + ".shapes", add.shapes());
  const PropertyColumns properties(batch, path, add.properties());
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch));
  RETURN_IF_ERROR(Grow(rows));
  for (size_t row = 0; row < rows; ++row) {
    ASSIGN_OR_RETURN(PlacedShape placed, shapes.At(row));
    edits_.emplace_back(AddBody{std::move(placed), properties[row]});
  }
  return absl::OkStatus();
}

absl::Status EditList::ReadAddCharacters(const std::string& path, const v1::AddCharacters& add) {
  Batch batch = reader_.NewBatch(path);
  const auto sizes = [&](const char* name, const v1::Floats& column) {
    return batch.Floats<float>(name, column, Need::kOptional, kSize);
  };
  const auto feet = batch.Floats<Vec3>("feet", add.feet(), Need::kRequired, kCoordinate);
  const auto radii = sizes("radii", add.radii());
  const auto heights = sizes("heights", add.heights());
  const auto max_steps = sizes("max_steps", add.max_steps());
  const auto max_slopes = sizes("max_slopes_deg", add.max_slopes_deg());
  const auto timeouts = sizes("timeouts", add.timeouts());
  const auto stops = batch.Bools("stop_at_unknown", add.stop_at_unknown());
  const PropertyColumns properties(batch, path, add.properties());
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch));
  RETURN_IF_ERROR(Grow(rows));
  for (size_t row = 0; row < rows; ++row) {
    AddCharacter edit{feet[row], radii.Find(row), heights.Find(row), max_steps.Find(row)};
    edit.max_slope_deg = max_slopes.Find(row).value_or(edit.max_slope_deg);
    edit.stop_at_unknown = stops.Find(row).value_or(0) != 0;
    edit.timeout_seconds = timeouts.Find(row).value_or(0);
    edit.properties = properties[row];
    edits_.emplace_back(edit);
  }
  return absl::OkStatus();
}

absl::Status EditList::ReadDrive(const std::string& path, const v1::DriveCharacters& drive) {
  Batch batch = reader_.NewBatch(path);
  const auto ids = batch.Ids("ids", drive.ids());
  const auto velocities =
      batch.Floats<Vec3>("velocities", drive.velocities(), Need::kRequired, kCoordinate);
  const auto jumps = batch.Floats<float>("jumps", drive.jumps(), Need::kOptional, kSize);
  const auto sequences = batch.Uints("sequences", drive.sequences());
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch));
  for (size_t row = 0; row < rows; ++row) {
    edits_.emplace_back(DriveCharacter{ids[row], velocities[row], jumps.Find(row).value_or(0),
                                       sequences.Find(row).value_or(0)});
  }
  return absl::OkStatus();
}

absl::Status EditList::ReadUpdate(const std::string& path, const v1::UpdateBodies& update) {
  Batch batch = reader_.NewBatch(path);
  const auto ids = batch.Ids("ids", update.ids());
  const auto positions =
      batch.Floats<Vec3>("positions", update.positions(), Need::kOptional, kCoordinate);
  const auto rotations = batch.Rotations("rotations", update.rotations());
  const PropertyColumns properties(batch, path, update.properties());
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch));
  std::optional<Shape> shape;
  if (update.has_shape()) {
    ASSIGN_OR_RETURN(shape, reader_.ReadShape(path + ".shape", update.shape()));
  }
  for (size_t row = 0; row < rows; ++row) {
    UpdateBody edit{ids[row], positions.Find(row), std::nullopt, shape, properties[row]};
    if (rotations.rows() > 0) edit.rotation = ToRotation(rotations[row]);
    edits_.emplace_back(std::move(edit));
  }
  return absl::OkStatus();
}

absl::Status EditList::ReadPush(const std::string& path, const v1::PushBodies& push,
                                bool is_force) {
  Batch batch = reader_.NewBatch(path);
  const auto ids = batch.Ids("ids", push.ids());
  const auto linear = batch.Floats<Vec3>("linear", push.linear(), Need::kOptional, kFinite);
  const auto angular = batch.Floats<Vec3>("angular", push.angular(), Need::kOptional, kFinite);
  const auto points = batch.Floats<Vec3>("points", push.points(), Need::kOptional, kCoordinate);
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch));
  for (size_t row = 0; row < rows; ++row) {
    edits_.emplace_back(PushBody{ids[row], is_force, linear.Find(row).value_or(Vec3(0)),
                                 angular.Find(row).value_or(Vec3(0)), points.Find(row)});
  }
  return absl::OkStatus();
}

absl::Status EditList::ReadRemove(const std::string& path, const v1::Ids& remove) {
  Batch batch = reader_.NewBatch(path);
  const auto ids = batch.Ids("remove", remove);
  ASSIGN_OR_RETURN(const size_t rows, Begin(path + ".remove", batch));
  growth_ -= static_cast<int64_t>(rows);
  for (size_t row = 0; row < rows; ++row) edits_.emplace_back(RemoveBody{ids[row]});
  return absl::OkStatus();
}

absl::Status EditList::CheckBodyCount(uint64_t before) const {
  return CheckLimit("the number of bodies", before + static_cast<uint64_t>(peak_growth_),
                    "max_bodies", limits_.max_bodies);
}

uint64_t EditList::GrowthBytes() const {
  return static_cast<uint64_t>(peak_growth_) * kBytesPerBody + reader_.shape_bytes();
}

absl::StatusOr<std::vector<BodyId>> EditList::Apply(World& world, const Scene& scene) const {
  RETURN_IF_ERROR(CheckBodyCount(world.body_count()));
  absl::StatusOr<std::vector<BodyId>> added = world.Edit(scene, edits_);
  if (!added.ok()) return NameSource(added.status());
  return added;
}

// "edit 7: ..." becomes "edits[1].add row 2: ...".
absl::Status EditList::NameSource(const absl::Status& status) const {
  absl::string_view message = status.message();
  if (!absl::ConsumePrefix(&message, "edit ")) return status;
  const size_t colon = message.find(':');
  size_t index = 0;
  if (colon == absl::string_view::npos || !absl::SimpleAtoi(message.substr(0, colon), &index)) {
    return status;
  }
  const Source& source = *std::prev(std::partition_point(
      sources_.begin(), sources_.end(), [&](const Source& s) { return s.first_edit <= index; }));
  return {status.code(),
          absl::StrCat(source.path, " row ", index - source.first_edit, message.substr(colon))};
}

}  // namespace splatcollide::server
