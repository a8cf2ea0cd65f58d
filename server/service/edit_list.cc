#include "service/edit_list.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "service/ownership.h"

namespace splatcollide::server {
namespace {

constexpr uint64_t kBytesPerBody = 2048;  // In a world, with its share of contacts.
constexpr uint64_t kBytesPerJoint = 1024;

}  // namespace

absl::Status EditList::Read(const google::protobuf::RepeatedPtrField<v1::BodyEdit>& edits) {
  for (int index = 0; index < edits.size(); ++index) {
    RETURN_IF_ERROR(Read(absl::StrCat("edits[", index, "]"), edits[index]));
  }
  return absl::OkStatus();
}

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
      return ReadRemove<RemoveBody>(path, "remove", edit.remove(), bodies_);
    case v1::BodyEdit::kAddCharacters:
      return ReadAddCharacters(path + ".add_characters", edit.add_characters());
    case v1::BodyEdit::kDrive:
      return ReadDrive(path + ".drive", edit.drive());
    case v1::BodyEdit::kAddJoints:
      return ReadAddJoints(path + ".add_joints", edit.add_joints());
    case v1::BodyEdit::kUpdateJoints:
      return ReadUpdateJoints(path + ".update_joints", edit.update_joints());
    case v1::BodyEdit::kRemoveJoints:
      return ReadRemove<RemoveJoint>(path, "remove_joints", edit.remove_joints(), joints_);
    case v1::BodyEdit::KIND_NOT_SET:
      break;
  }
  return Invalid(path, "empty",
                 "add, update, impulse, force, remove, add_characters, drive, add_joints, "
                 "update_joints or remove_joints");
}

absl::StatusOr<size_t> EditList::Begin(const std::string& path, const Batch& batch,
                                       uint64_t text_bytes) {
  sources_.push_back({edits_.size(), path});
  // A vector grows by doubling.
  return reader_.CountRows(batch, 2 * sizeof(BodyEdit) + text_bytes);
}

absl::Status EditList::Grow(Count& count, size_t rows) {
  count.Add(static_cast<int64_t>(rows));
  return CheckCounts(0, 0);
}

BodyProperties EditList::Take(const PropertyColumns<BodyProperties>& columns, size_t row,
                              bool is_new) {
  BodyProperties properties = columns[row];
  if (is_new) properties.owner = call_.grant().player;
  if (properties.name) text_bytes_ += properties.name->size();
  if (properties.user_data) text_bytes_ += properties.user_data->size();
  if (properties.world == kEveryWorld) {
    ++rows_in_every_world_;
  } else if (properties.world.value_or(0) != 0) {
    worlds_named_.insert(*properties.world);
  }
  return properties;
}

absl::Status EditList::ReadAdd(const std::string& path, const v1::AddBodies& add) {
  Batch batch = reader_.NewBatch();
  const ShapeColumns shapes = reader_.ReadShapeColumns(batch, path + ".shapes", add.shapes());
  const auto properties = ReadProperties(batch, path, add.properties());
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch, properties.text_bytes));
  RETURN_IF_ERROR(Grow(bodies_, rows));
  for (size_t row = 0; row < rows; ++row) {
    ASSIGN_OR_RETURN(PlacedShape placed, shapes.At(row));
    added_parts_ += ConvexParts(placed.shape);
    edits_.emplace_back(AddBody{std::move(placed), Take(properties, row, true)});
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
  const auto properties = ReadProperties(batch, path, add.properties());
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch, properties.text_bytes));
  RETURN_IF_ERROR(Grow(bodies_, rows));
  added_parts_ += StepParts(rows, rows, 0);
  for (size_t row = 0; row < rows; ++row) {
    AddCharacter edit{feet[row], radii.Find(row), heights.Find(row), max_steps.Find(row)};
    edit.max_slope_deg = max_slopes.Find(row).value_or(edit.max_slope_deg);
    edit.stop_at_unknown = stops.Find(row).value_or(0) != 0;
    edit.timeout_seconds = timeouts.Find(row).value_or(0);
    edit.properties = Take(properties, row, true);
    edits_.emplace_back(std::move(edit));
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
  const auto properties = ReadProperties(batch, path, update.properties());
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch, properties.text_bytes));
  std::optional<Shape> shape;
  if (update.has_shape()) {
    ASSIGN_OR_RETURN(shape, reader_.ReadShape(path + ".shape", update.shape()));
    added_parts_ += rows * (ConvexParts(*shape) - 1);
  }
  for (size_t row = 0; row < rows; ++row) {
    UpdateBody edit{ids[row], positions.Find(row), std::nullopt, shape,
                    Take(properties, row, false)};
    if (rotations.rows() > 0) edit.rotation = ToRotation(rotations[row]);
    edits_.emplace_back(std::move(edit));
  }
  return absl::OkStatus();
}

absl::Status EditList::ReadPush(const std::string& path, const v1::PushBodies& push,
                                bool is_force) {
  Batch batch = reader_.NewBatch(path);
  if (push.lasting() && !is_force) {
    return Invalid(batch.Field("lasting"), "true", "false, since only a force can last");
  }
  const auto ids = batch.Ids("ids", push.ids());
  const auto linear = batch.Floats<Vec3>("linear", push.linear(), Need::kOptional, kFinite);
  const auto angular = batch.Floats<Vec3>("angular", push.angular(), Need::kOptional, kFinite);
  const auto points = batch.Floats<Vec3>("points", push.points(), Need::kOptional, kCoordinate);
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch));
  for (size_t row = 0; row < rows; ++row) {
    edits_.emplace_back(PushBody{ids[row], is_force, linear.Find(row).value_or(Vec3(0)),
                                 angular.Find(row).value_or(Vec3(0)), points.Find(row),
                                 push.lasting()});
  }
  return absl::OkStatus();
}

absl::Status EditList::ReadAddJoints(const std::string& path, const v1::AddJoints& add) {
  Batch batch = reader_.NewBatch(path);
  batch.Fail(CheckEnum(batch.Field("kind"), add.kind(), 1, v1::JointKind_MAX));
  const auto vectors = [&](const char* name, const v1::Floats& column) {
    return batch.Floats<Vec3>(name, column, Need::kOptional, kCoordinate);
  };
  const auto a = batch.Ids("a", add.a());
  const auto b = batch.Ids("b", add.b(), Need::kOptional);
  const auto anchors = vectors("anchors", add.anchors());
  const auto anchors_b = vectors("anchors_b", add.anchors_b());
  const auto axes = vectors("axes", add.axes());
  const auto properties = ReadProperties(batch, path, add.properties());
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch));
  RETURN_IF_ERROR(Grow(joints_, rows));
  added_parts_ += StepParts(0, 0, rows);
  for (size_t row = 0; row < rows; ++row) {
    edits_.emplace_back(AddJoint{static_cast<JointKind>(add.kind()), a[row],
                                 b.Find(row).value_or(0), anchors.Find(row), anchors_b.Find(row),
                                 axes.Find(row), properties[row]});
  }
  return absl::OkStatus();
}

absl::Status EditList::ReadUpdateJoints(const std::string& path, const v1::UpdateJoints& update) {
  Batch batch = reader_.NewBatch(path);
  const auto ids = batch.Ids("ids", update.ids());
  const auto properties = ReadProperties(batch, path, update.properties());
  ASSIGN_OR_RETURN(const size_t rows, Begin(path, batch));
  for (size_t row = 0; row < rows; ++row) {
    edits_.emplace_back(UpdateJoint{ids[row], properties[row]});
  }
  return absl::OkStatus();
}

template <typename Remove>
absl::Status EditList::ReadRemove(const std::string& path, const char* field, const v1::Ids& remove,
                                  Count& count) {
  Batch batch = reader_.NewBatch(path);
  const auto ids = batch.Ids(field, remove);
  ASSIGN_OR_RETURN(const size_t rows, Begin(batch.Field(field), batch));
  count.Add(-static_cast<int64_t>(rows));
  for (size_t row = 0; row < rows; ++row) edits_.emplace_back(Remove{ids[row]});
  return absl::OkStatus();
}

uint64_t EditList::GrowthBytes() const {
  return static_cast<uint64_t>(bodies_.peak) * kBytesPerBody +
         static_cast<uint64_t>(joints_.peak) * kBytesPerJoint + text_bytes_ + reader_.shape_bytes();
}

// Any body may be one that every world meets, and any may have a world to itself.
uint64_t EditList::CopiesBytes(const World& world) const {
  const uint64_t shared = world.body_count() + rows_in_every_world_;
  const uint64_t copies = worlds_named_.size() * shared + rows_in_every_world_ * world.body_count();
  return std::min<uint64_t>(copies, World::kMaxSharedCopies) * kBytesPerBody;
}

absl::Status EditList::CheckCounts(uint64_t bodies, uint64_t joints) const {
  RETURN_IF_ERROR(CheckLimit("the number of bodies", bodies + static_cast<uint64_t>(bodies_.peak),
                             "max_bodies", call_.limits().max_bodies));
  return CheckLimit("the number of joints", joints + static_cast<uint64_t>(joints_.peak),
                    "max_joints", call_.limits().max_joints);
}

absl::Status EditList::CheckFor(const World& world) const {
  const uint64_t player = call_.grant().player;
  for (size_t index = 0; player != 0 && index < edits_.size(); ++index) {
    const absl::Status status = CheckOwnership(world, edits_[index], player);
    if (!status.ok()) return Prefixed(NameOf(index), status);
  }
  // A full session can still move and remove its bodies.
  if (const uint64_t bytes = GrowthBytes(); bytes > 0) {
    const uint64_t spare_room = world.body_count() / 8 * kBytesPerBody;
    RETURN_IF_ERROR(call_.session().held_memory().CheckRoom("the bytes held with these bodies",
                                                            bytes + spare_room));
  }
  return CheckCounts(world.body_count(), world.joint_count());
}

absl::Status EditList::NameSource(const absl::Status& status) const {
  const std::optional<size_t> index = FailedEditIndex(status);
  return index ? absl::Status(status.code(), NameOf(*index) + FailedEditReason(status)) : status;
}

// Such as "edits[1].add row 2: ".
std::string EditList::NameOf(size_t edit) const {
  const Source& source = *std::prev(std::partition_point(
      sources_.begin(), sources_.end(), [&](const Source& s) { return s.first_edit <= edit; }));
  return absl::StrCat(source.path, " row ", edit - source.first_edit, ": ");
}

}  // namespace splatcollide::server
