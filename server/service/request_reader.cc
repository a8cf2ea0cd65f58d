#include "service/request_reader.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

namespace splatcollide::server {
namespace {

absl::StatusOr<Shape> Named(const std::string& path, absl::StatusOr<Shape> shape) {
  RETURN_IF_ERROR(Prefixed(path + ": ", shape.status()));
  return shape;
}

}  // namespace

absl::Status UnknownShape(absl::string_view field, size_t row, uint64_t id) {
  return absl::NotFoundError(
      absl::StrCat(field, " row ", row, " is ", id, "; expected the id of a registered shape"));
}

absl::StatusOr<PlacedShape> ShapeColumns::At(size_t row) const {
  const auto name_row = [&](const absl::Status& status) {
    return Prefixed(absl::StrCat(path, " row ", row, ": "), status);
  };
  Pose pose{positions[row]};
  if (rotations.rows() > 0) pose.rotation = ToRotation(rotations[row]);
  if (kind == v1::ShapeBatch::kCapsules) {
    absl::StatusOr<PlacedShape> capsule = CapsuleBetween(pose.position, vectors[row], radii[row]);
    if (!capsule.ok()) return name_row(capsule.status());
    return capsule;
  }
  if (kind == v1::ShapeBatch::kSpheres || kind == v1::ShapeBatch::kBoxes) {
    absl::StatusOr<Shape> own =
        kind == v1::ShapeBatch::kSpheres ? Shape::Sphere(radii[row]) : Shape::Box(vectors[row]);
    if (!own.ok()) return name_row(own.status());
    return PlacedShape{*std::move(own), pose};
  }
  if (shape_ids.rows() == 0) return PlacedShape{shape, pose};
  const auto found = registry->shapes.find(shape_ids[row]);
  if (found == registry->shapes.end())
    return UnknownShape(path + ".shape_ids", row, shape_ids[row]);
  return PlacedShape{found->second, pose};
}

absl::StatusOr<size_t> RequestReader::CountRows(const Batch& batch, uint64_t bytes_per_row) {
  ASSIGN_OR_RETURN(const size_t rows, batch.Rows());
  rows_ += rows;
  RETURN_IF_ERROR(
      CheckLimit("the number of rows", rows_, "max_batch_rows", call_.limits().max_batch_rows));
  RETURN_IF_ERROR(call_.Reserve(rows * bytes_per_row));
  return rows;
}

absl::StatusOr<Shape> RequestReader::ReadShape(const std::string& path, const v1::Shape& shape) {
  switch (shape.kind_case()) {
    case v1::Shape::kSphere:
      return Named(path, Shape::Sphere(shape.sphere().radius()));
    case v1::Shape::kBox:
      return Named(path, Shape::Box(ToVec3(shape.box().half_extents())));
    case v1::Shape::kCapsule:
      return Named(path, Shape::Capsule(shape.capsule().radius(), shape.capsule().half_length()));
    case v1::Shape::kPlane:
      return Named(path, Shape::Plane(ToVec3(shape.plane().normal())));
    case v1::Shape::kHull:
      return ReadHull(path + ".hull", shape.hull());
    case v1::Shape::kCompound:
      return ReadCompound(path + ".compound", shape.compound());
    case v1::Shape::kTriangleMesh:
      return ReadMesh(path + ".triangle_mesh", shape.triangle_mesh());
    case v1::Shape::KIND_NOT_SET:
      break;
  }
  return Invalid(path, "empty", "a sphere, box, capsule, hull, compound, plane or triangle_mesh");
}

absl::StatusOr<Shape> RequestReader::ReadHull(const std::string& path, const v1::Hull& hull) {
  constexpr uint64_t kWorkPerPoint = 10;
  constexpr uint64_t kBuildingBytesPerPoint = 128;
  Batch batch = NewBatch(path);
  const auto column = batch.Floats<Vec3>("points", hull.points(), Need::kRequired, kCoordinate);
  ASSIGN_OR_RETURN(const size_t count, batch.Rows());
  hull_points_ += count;
  RETURN_IF_ERROR(CheckLimit("the number of hull points", hull_points_, "max_hull_points",
                             call_.limits().max_hull_points));
  RETURN_IF_ERROR(call_.Reserve(count * kBuildingBytesPerPoint));
  ASSIGN_OR_RETURN(const auto turn, BeginBuilding(count * kWorkPerPoint));
  return Account(path, Shape::Hull(column.ToVector()));
}

absl::StatusOr<Shape> RequestReader::ReadMesh(const std::string& path,
                                              const v1::TriangleMesh& mesh) {
  constexpr uint64_t kWorkPerTriangle = 10;
  constexpr uint64_t kBuildingBytesPerTriangle = 160;
  constexpr uint64_t kBuildingBytesPerVertex = 48;
  // Two batches, since the columns differ in length.
  Batch points = NewBatch(path);
  const auto vertices =
      points.Floats<Vec3>("vertices", mesh.vertices(), Need::kRequired, kCoordinate);
  RETURN_IF_ERROR(points.Rows().status());
  Batch faces = NewBatch(path);
  const auto triangles = faces.Triangles("triangles", mesh.triangles());
  RETURN_IF_ERROR(faces.Rows().status());
  RETURN_IF_ERROR(call_.Reserve(vertices.rows() * kBuildingBytesPerVertex +
                                triangles.rows() * kBuildingBytesPerTriangle));
  ASSIGN_OR_RETURN(const auto turn, BeginBuilding(triangles.rows() * kWorkPerTriangle));
  ASSIGN_OR_RETURN(Shape shape,
                   Account(path, Shape::TriangleMesh(vertices.ToVector(), triangles.ToVector())));
  skipped_triangles_ += static_cast<uint32_t>(shape.skipped_triangles());
  return shape;
}

absl::StatusOr<FairSemaphore::Hold> RequestReader::BeginBuilding(uint64_t work) {
  building_work_ += work;
  if (building_work_ <= Call::kLightWork) return FairSemaphore::Hold();
  if (call_.cancelled()()) return absl::CancelledError("the call was cancelled");
  return call_.BeginHeavyWork();
}

absl::StatusOr<Shape> RequestReader::ReadCompound(const std::string& path,
                                                  const v1::Compound& compound) {
  if (static_cast<size_t>(compound.parts_size()) > Shape::kMaxCompoundParts) {
    return Invalid(path + ".parts", absl::StrCat(compound.parts_size(), " parts long"),
                   absl::StrCat("at most ", Shape::kMaxCompoundParts));
  }
  std::vector<PlacedShape> parts;
  for (const v1::CompoundPart& part : compound.parts()) {
    const std::string part_path = absl::StrCat(path, ".parts[", parts.size(), "]");
    Xyzw xyzw{0, 0, 0, 1};
    if (part.rotation_size() != 0 && part.rotation_size() != 4) {
      return Invalid(part_path + ".rotation", absl::StrCat(part.rotation_size(), " numbers long"),
                     "x, y, z, w, or none");
    }
    std::copy(part.rotation().begin(), part.rotation().end(), xyzw.begin());
    RETURN_IF_ERROR(CheckRotation(part_path + ".rotation", xyzw));
    ASSIGN_OR_RETURN(Shape shape, ReadShape(part_path + ".shape", part.shape()));
    parts.push_back({std::move(shape), {ToVec3(part.position()), ToRotation(xyzw)}});
  }
  return Account(path, Shape::Compound(parts));
}

absl::StatusOr<Shape> RequestReader::Account(const std::string& path, absl::StatusOr<Shape> shape) {
  if (call_.cancelled()()) return absl::CancelledError("the call was cancelled");
  if (shape.ok()) {
    // A compound's hulls were counted as they were read.
    const uint64_t bytes =
        shape->parts().empty() ? ShapeBytes(*shape) : shape->parts().size() * ShapeBytes(Shape());
    shape_bytes_ += bytes;
    RETURN_IF_ERROR(call_.Reserve(bytes));
  }
  return Named(path, std::move(shape));
}

ShapeColumns RequestReader::ReadShapeColumns(Batch& batch, const std::string& path,
                                             const v1::ShapeBatch& shapes) {
  ShapeColumns columns{shapes.kind_case()};
  const auto enter = [&](const char* kind) { batch.Enter(columns.path = path + kind); };
  const auto points = [&](const char* name, const v1::Floats& column) {
    return batch.Floats<Vec3>(name, column, Need::kRequired, kCoordinate);
  };
  const auto radii = [&](const v1::Floats& column) {
    return batch.Floats<float>("radii", column, Need::kRequired, kSize);
  };
  switch (shapes.kind_case()) {
    case v1::ShapeBatch::kPoints:
      enter(".points");
      columns.positions = points("positions", shapes.points().positions());
      break;
    case v1::ShapeBatch::kSpheres:
      enter(".spheres");
      columns.positions = points("centers", shapes.spheres().centers());
      columns.radii = radii(shapes.spheres().radii());
      break;
    case v1::ShapeBatch::kBoxes:
      enter(".boxes");
      columns.positions = points("centers", shapes.boxes().centers());
      columns.vectors =
          batch.Floats<Vec3>("half_extents", shapes.boxes().half_extents(), Need::kRequired, kSize);
      columns.rotations = batch.Rotations("rotations", shapes.boxes().rotations());
      break;
    case v1::ShapeBatch::kCapsules:
      enter(".capsules");
      columns.positions = points("a", shapes.capsules().a());
      columns.vectors = points("b", shapes.capsules().b());
      columns.radii = radii(shapes.capsules().radii());
      break;
    case v1::ShapeBatch::kInstances: {
      const v1::Instances& instances = shapes.instances();
      enter(".instances");
      columns.positions = points("positions", instances.positions());
      columns.rotations = batch.Rotations("rotations", instances.rotations());
      if (!instances.has_shape_ids()) {
        const absl::StatusOr<Shape> shape = ReadShape(batch.Field("shape"), instances.shape());
        batch.Fail(shape.status());
        columns.shape = shape.value_or(Shape());
      } else if (registry_ == nullptr) {
        batch.Fail(
            Invalid("session", "empty", "the session that holds " + batch.Field("shape_ids")));
      } else {
        columns.shape_ids = batch.Ids("shape_ids", instances.shape_ids());
        columns.registry = registry_;
      }
      break;
    }
    case v1::ShapeBatch::KIND_NOT_SET:
      batch.Fail(Invalid(path, "empty", "points, spheres, boxes, capsules or instances"));
      break;
  }
  return columns;
}

absl::StatusOr<std::vector<PlacedShape>> RequestReader::ReadShapes(
    const char* field, const google::protobuf::RepeatedPtrField<v1::ShapeBatch>& batches) {
  std::vector<PlacedShape> shapes;
  for (int index = 0; index < batches.size(); ++index) {
    Batch batch = NewBatch();
    const ShapeColumns columns =
        ReadShapeColumns(batch, absl::StrCat(field, "[", index, "]"), batches[index]);
    ASSIGN_OR_RETURN(const size_t rows, CountRows(batch));
    if (index == 0) shapes.reserve(rows);
    for (size_t row = 0; row < rows; ++row) {
      ASSIGN_OR_RETURN(PlacedShape shape, columns.At(row));
      shapes.push_back(std::move(shape));
    }
  }
  return shapes;
}

absl::StatusOr<BodyFilter> RequestReader::ReadTargets(const v1::Targets& targets) {
  if (targets.exclude_scene() && !targets.include_bodies()) {
    return Invalid("targets", "neither the scene nor bodies",
                   "include_bodies to be set with exclude_scene");
  }
  BodyFilter filter;
  if (targets.has_mask()) filter.mask = targets.mask();
  filter.ignore = {targets.ignore_body_ids().data(),
                   static_cast<size_t>(targets.ignore_body_ids_size())};
  RETURN_IF_ERROR(CheckLimit("the length of targets.ignore_body_ids", filter.ignore.size(),
                             "max_batch_rows", call_.limits().max_batch_rows));
  return filter;
}

absl::StatusOr<std::vector<uint64_t>> RequestReader::ReadIds(const char* field,
                                                             const v1::Ids& ids) {
  Batch batch = NewBatch();
  const auto column = batch.Ids(field, ids);
  RETURN_IF_ERROR(CountRows(batch).status());
  return column.ToVector();
}

void Write(v1::Shape* out, const Shape& shape, const ColumnWriter& writer) {
  switch (shape.kind()) {
    case ShapeKind::kSphere:
      out->mutable_sphere()->set_radius(shape.radius());
      break;
    case ShapeKind::kBox:
      Write(out->mutable_box()->mutable_half_extents(), shape.half_extents());
      break;
    case ShapeKind::kCapsule:
      out->mutable_capsule()->set_radius(shape.radius());
      out->mutable_capsule()->set_half_length(shape.half_length());
      break;
    case ShapeKind::kPlane:
      Write(out->mutable_plane()->mutable_normal(), shape.plane_normal());
      break;
    case ShapeKind::kHull:
      writer.Write(out->mutable_hull()->mutable_points(), shape.hull_vertices());
      break;
    case ShapeKind::kTriangleMesh:
      writer.Write(out->mutable_triangle_mesh()->mutable_vertices(), shape.mesh_vertices());
      writer.Write(out->mutable_triangle_mesh()->mutable_triangles(), shape.mesh_triangles());
      break;
    case ShapeKind::kCompound:
      for (const PlacedShape& placed : shape.parts()) {
        v1::CompoundPart& part = *out->mutable_compound()->add_parts();
        Write(part.mutable_shape(), placed.shape, writer);
        Write(part.mutable_position(), placed.pose.position);
        for (const float number : ToXyzw(placed.pose.rotation)) part.add_rotation(number);
      }
      break;
  }
}

}  // namespace splatcollide::server
