// A shape is a u8 kind and its sizes. A hull or compound has a u32 instead: 0 if its contents
// follow, else its place, from 1, among those whose contents have ended so far.
#include "geometry/shape_codec.h"

#include "geometry/checks.h"
#include "geometry/hull.h"

namespace splatcollide {
namespace {

constexpr size_t kVec3Bytes = 3 * sizeof(float);

void WriteHull(const ConvexHull& hull, ByteWriter& out) {
  out.Put<uint64_t>(hull.vertices.size());
  for (const Vec3 vertex : hull.vertices) WriteVec3(vertex, out);
  out.Put<uint64_t>(hull.faces.size());
  for (const HullFace& face : hull.faces) {
    WriteVec3(face.normal, out);
    out.Put(face.corner_count);
  }
  out.Put<uint64_t>(hull.corners.size());
  out.PutArray<uint16_t>(hull.corners);
}

size_t ReadCount(ByteReader& in, size_t min_item_bytes, size_t limit) {
  const size_t count = in.GetCount(min_item_bytes);
  return in.Require(count <= limit, "a shape has too many elements") ? count : 0;
}

Shape ReadHull(ByteReader& in) {
  ConvexHull hull;
  hull.vertices.resize(ReadCount(in, kVec3Bytes, Shape::kMaxHullVertices));
  for (Vec3& vertex : hull.vertices) vertex = ReadVec3(in);
  hull.faces.resize(ReadCount(in, kVec3Bytes, kMaxHullFaces));
  for (HullFace& face : hull.faces) {
    face.normal = ReadVec3(in);
    face.corner_count = in.Get<uint32_t>();
  }
  hull.corners.resize(ReadCount(in, sizeof(uint16_t), 2 * kMaxHullEdges));
  in.GetArray<uint16_t>(hull.corners);
  if (!in.ok()) return {};
  const std::optional<Shape> shape = AssembleHull(std::move(hull));
  in.Require(shape.has_value(), "a hull is not a closed convex solid");
  return shape.value_or(Shape());
}

Shape Accept(absl::StatusOr<Shape> shape, ByteReader& in) {
  if (shape.ok()) return in.ok() ? *std::move(shape) : Shape();
  in.Require(false, "a shape's " + std::string(shape.status().message()));
  return {};
}

}  // namespace

void ShapeWriter::Write(const Shape& shape, ByteWriter& out) {
  out.Put(static_cast<uint8_t>(shape.kind()));
  switch (shape.kind()) {
    case ShapeKind::kSphere:
      return out.Put(shape.radius());
    case ShapeKind::kBox:
      return WriteVec3(shape.half_extents(), out);
    case ShapeKind::kCapsule:
      out.Put(shape.radius());
      return out.Put(shape.half_length());
    case ShapeKind::kPlane:
      return WriteVec3(shape.plane_normal(), out);
    case ShapeKind::kHull:
    case ShapeKind::kCompound:
      break;
  }
  if (const auto known = indices_.find(shape.data()); known != indices_.end()) {
    return out.Put(known->second);
  }
  out.Put<uint32_t>(0);
  if (shape.kind() == ShapeKind::kHull) {
    WriteHull(shape.data()->hull, out);
  } else {
    out.Put<uint64_t>(shape.parts().size());
    for (const PlacedShape& part : shape.parts()) {
      WritePose(part.pose, out);
      Write(part.shape, out);
    }
  }
  indices_.emplace(shape.data(), static_cast<uint32_t>(indices_.size() + 1));
}

Shape ShapeReader::Read(ByteReader& in, bool is_part) {
  const auto kind = static_cast<ShapeKind>(in.Get<uint8_t>());
  switch (kind) {
    case ShapeKind::kSphere:
      return Accept(Shape::Sphere(in.Get<float>()), in);
    case ShapeKind::kBox:
      return Accept(Shape::Box(ReadVec3(in)), in);
    case ShapeKind::kCapsule: {
      const auto radius = in.Get<float>();
      return Accept(Shape::Capsule(radius, in.Get<float>()), in);
    }
    case ShapeKind::kPlane:
      return Accept(Shape::Plane(ReadVec3(in)), in);
    case ShapeKind::kHull:
      return ReadShared(in, kind);
    case ShapeKind::kCompound:
      return in.Require(!is_part, "a compound holds another") ? ReadShared(in, kind) : Shape();
  }
  in.Require(false, "a shape is of an unknown kind");
  return {};
}

Shape ShapeReader::ReadShared(ByteReader& in, ShapeKind kind) {
  const auto place = in.Get<uint32_t>();
  if (place == 0) {
    const Shape shape = kind == ShapeKind::kHull ? ReadHull(in) : ReadCompound(in);
    return shared_.emplace_back(shape);
  }
  const bool known = place <= shared_.size() && shared_[place - 1].kind() == kind;
  return in.Require(known, "a shape refers to one that is not there") ? shared_[place - 1]
                                                                      : Shape();
}

Shape ShapeReader::ReadCompound(ByteReader& in) {
  std::vector<PlacedShape> parts(ReadCount(in, kVec3Bytes, Shape::kMaxCompoundParts));
  for (PlacedShape& part : parts) {
    part.pose = ReadPose(in);
    part.shape = Read(in, /*is_part=*/true);
  }
  return Accept(Shape::Compound(parts), in);
}

void WriteVec3(Vec3 v, ByteWriter& out) {
  for (const float value : {v.x, v.y, v.z}) out.Put(value);
}

void WritePose(const Pose& pose, ByteWriter& out) {
  WriteVec3(pose.position, out);
  const Quat& q = pose.rotation;
  for (const float value : {q.x, q.y, q.z, q.w}) out.Put(value);
}

Vec3 ReadVec3(ByteReader& in) {
  const Vec3 v{in.Get<float>(), in.Get<float>(), in.Get<float>()};
  return in.Require(IsCoordinate(v), "a coordinate is out of range") ? v : Vec3(0);
}

Pose ReadPose(ByteReader& in) {
  const Vec3 position = ReadVec3(in);
  const Vec3 xyz = ReadVec3(in);
  const Quat rotation(in.Get<float>(), xyz);
  const bool valid = in.Require(IsUnit(rotation), "a rotation is not of unit length");
  return valid ? Pose{position, rotation} : Pose{};
}

}  // namespace splatcollide
