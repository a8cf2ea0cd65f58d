#include <absl/strings/str_cat.h>

#include "geometry/checks.h"
#include "geometry/convex.h"

namespace splatcollide {
namespace {

absl::Status CheckSize(std::string_view field, float size) {
  return CheckRange(field, size, 0, kMaxCoordinate);
}

void BoundParts(ShapeData& data) {
  std::vector<BoxTree::Entry> entries;
  for (const auto& [shape, pose] : data.parts) {
    entries.push_back({Convex(shape, pose).Bounds(), static_cast<uint32_t>(entries.size())});
  }
  data.tree = BoxTree::Build(entries);
  data.bounds = data.tree.nodes[0].box;
  data.center = Center(data.bounds);
  for (const auto& [shape, pose] : data.parts) {
    const Convex part(shape, pose);
    data.bounding_radius = std::max(
        data.bounding_radius, glm::distance(part.Center(), data.center) + part.BoundingRadius());
  }
  data.bounding_radius = std::min(data.bounding_radius, glm::length(data.bounds.max - data.center));
}

}  // namespace

Shape ShapeData::MakeShape(ShapeKind kind, std::shared_ptr<const ShapeData> data) {
  Shape shape;
  shape.kind_ = kind;
  shape.data_ = std::move(data);
  return shape;
}

absl::StatusOr<Shape> Shape::Sphere(float radius) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSize("radius", radius));
  Shape shape;
  shape.radius_ = radius;
  return shape;
}

absl::StatusOr<Shape> Shape::Box(Vec3 half_extents) {
  if (!IsCoordinate(half_extents) || MaxComponent(-half_extents) > 0) {
    return Invalid("half_extents", ToText(half_extents),
                   absl::StrCat("numbers from 0 to ", kMaxCoordinate));
  }
  Shape shape;
  shape.kind_ = ShapeKind::kBox;
  shape.vector_ = half_extents;
  return shape;
}

absl::StatusOr<Shape> Shape::Capsule(float radius, float half_length) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSize("radius", radius));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSize("half_length", half_length));
  Shape shape;
  shape.kind_ = ShapeKind::kCapsule;
  shape.radius_ = radius;
  shape.vector_.y = half_length;
  return shape;
}

absl::StatusOr<Shape> Shape::Compound(std::span<const PlacedShape> parts) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckPlacedShapes("compound parts", parts));
  size_t count = 0;
  for (const PlacedShape& part : parts) count += std::max<size_t>(1, part.shape.parts().size());
  if (count == 0 || count > kMaxCompoundParts) {
    return Invalid("compound", count == 0 ? "empty" : absl::StrCat(count, " parts"),
                   absl::StrCat("1 to ", kMaxCompoundParts, " parts, nested ones included"));
  }
  auto data = std::make_shared<ShapeData>();
  data->parts.reserve(count);
  for (const PlacedShape& part : parts) {
    if (part.shape.kind() != ShapeKind::kCompound) data->parts.push_back(part);
    for (const PlacedShape& inner : part.shape.parts()) {
      const Pose pose = Compose(part.pose, inner.pose);
      data->parts.push_back({inner.shape, {pose.position, glm::normalize(pose.rotation)}});
    }
  }
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckPlacedShapes("flattened compound parts", data->parts));
  BoundParts(*data);
  return ShapeData::MakeShape(ShapeKind::kCompound, std::move(data));
}

absl::StatusOr<Shape> Shape::Plane(Vec3 normal) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("normal", normal));
  const double length = glm::length(glm::dvec3(normal));
  if (length == 0) return Invalid("normal", ToText(normal), "a direction");
  Shape shape;
  shape.kind_ = ShapeKind::kPlane;
  // A unit normal keeps its bits, so that a restored plane is the one that was stored.
  constexpr double kUnitRounding = 2e-7;
  shape.vector_ = std::abs(length - 1) < kUnitRounding ? normal : Vec3(glm::dvec3(normal) / length);
  return shape;
}

std::span<const Vec3> Shape::hull_vertices() const {
  return data_ != nullptr ? data_->hull.vertices : std::span<const Vec3>();
}

std::span<const PlacedShape> Shape::parts() const {
  return data_ != nullptr ? data_->parts : std::span<const PlacedShape>();
}

uint64_t Shape::ByteSize() const {
  if (data_ == nullptr) return 0;
  const auto bytes_of = [](const auto&... lists) { return (std::span(lists).size_bytes() + ...); };
  const ConvexHull& hull = data_->hull;
  return sizeof(ShapeData) + data_->tree.ByteSize() +
         bytes_of(data_->parts, hull.vertices, hull.faces, hull.corners, hull.edges,
                  data_->mesh.vertices, data_->mesh.triangles);
}

absl::StatusOr<PlacedShape> CapsuleBetween(Vec3 a, Vec3 b, float radius) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("a", a));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("b", b));
  absl::StatusOr<Shape> shape = Shape::Capsule(radius, 0.5F * glm::distance(a, b));
  if (!shape.ok()) return shape.status();
  // A capsule is symmetric, so its axis can point upwards, where the shortest turn from y is
  // stable.
  const Vec3 axis = NormalizeOr(b.y >= a.y ? b - a : a - b, {0, 1, 0});
  const Quat rotation = glm::normalize(Quat(1 + axis.y, axis.z, 0, -axis.x));
  return PlacedShape{*std::move(shape), {0.5F * (a + b), rotation}};
}

}  // namespace splatcollide
