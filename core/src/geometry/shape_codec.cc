// A shape is a u8 kind and its sizes. A hull, compound or mesh has a u32 instead: 0 if its
// contents follow, else its place, from 1, among those whose contents have ended so far.
#include "geometry/shape_codec.h"

#include "geometry/codec.h"
#include "geometry/hull.h"
#include "geometry/triangle_mesh.h"

namespace splatcollide {
namespace {

constexpr size_t kVec3Bytes = 3 * sizeof(float);

// All of a shape but the contents of a hull, compound or mesh.
struct Outline {
  [[nodiscard]] bool shared() const {
    return kind == ShapeKind::kHull || kind == ShapeKind::kCompound ||
           kind == ShapeKind::kTriangleMesh;
  }

  ShapeKind kind = ShapeKind::kSphere;
  float radius = 0;
  Vec3 vector{0};  // Half extents, a half length as y, or a plane's normal.
};

void CodeOutline(auto& io, auto& outline) {
  CodeChoice(io, outline.kind, ShapeKind::kSphere, ShapeKind::kTriangleMesh);
  const ShapeKind kind = outline.kind;
  if (kind == ShapeKind::kSphere || kind == ShapeKind::kCapsule) Code(io, outline.radius);
  if (kind == ShapeKind::kCapsule) Code(io, outline.vector.y);
  if (kind == ShapeKind::kBox || kind == ShapeKind::kPlane) Code(io, outline.vector);
}

void CodeHull(auto& io, auto& hull) {
  CodeCount(io, hull.vertices, kVec3Bytes, Shape::kMaxHullVertices);
  for (auto& vertex : hull.vertices) CodeWithin(io, vertex, kMaxCoordinate);
  CodeCount(io, hull.faces, kVec3Bytes, kMaxHullFaces);
  for (auto& face : hull.faces) {
    CodeWithin(io, face.normal, kMaxCoordinate);
    Code(io, face.corner_count);
  }
  CodeList(io, hull.corners, 2 * kMaxHullEdges);
}

// Its tree is built again on reading, so that stored bytes cannot describe a false one.
void CodeMesh(auto& io, auto& mesh) {
  CodeCount(io, mesh.vertices, kVec3Bytes, Shape::kMaxMeshVertices);
  for (auto& vertex : mesh.vertices) Code(io, vertex);
  CodeCount(io, mesh.triangles, sizeof(mesh.triangles[0]), Shape::kMaxMeshTriangles);
  for (auto& triangle : mesh.triangles) CodeArray(io, triangle);
  CodeWithin(io, mesh.skipped, 0, Shape::kMaxMeshTriangles - mesh.triangles.size());
}

absl::StatusOr<Shape> MakePrimitive(const Outline& outline) {
  switch (outline.kind) {
    case ShapeKind::kBox:
      return Shape::Box(outline.vector);
    case ShapeKind::kCapsule:
      return Shape::Capsule(outline.radius, outline.vector.y);
    case ShapeKind::kPlane:
      return Shape::Plane(outline.vector);
    default:
      return Shape::Sphere(outline.radius);
  }
}

Shape Accept(ByteReader& in, absl::StatusOr<Shape> shape) {
  if (!shape.ok()) in.Require(false, "a shape's " + std::string(shape.status().message()));
  return in.ok() ? *std::move(shape) : Shape();
}

Shape ReadMesh(ByteReader& in) {
  MeshSurface mesh;
  CodeMesh(in, mesh);
  if (!in.Spend(BoxTree::MaxBytes(mesh.triangles.size()))) return {};
  return Accept(in, BuildMesh(mesh.vertices, mesh.triangles, mesh.skipped));
}

}  // namespace

void ShapeCodec::CodeParts(auto& io, auto& parts) {
  CodeCount(io, parts, kVec3Bytes, Shape::kMaxCompoundParts);
  for (auto& part : parts) {
    splatcollide::Code(io, part.pose);
    Code(io, part.shape);
  }
}

void ShapeCodec::Code(ByteWriter& out, const Shape& shape) {
  const Outline outline{shape.kind(), shape.radius(), shape.half_extents()};
  CodeOutline(out, outline);
  if (!outline.shared()) return;
  if (const auto known = places_written_.find(shape.data()); known != places_written_.end()) {
    return out.Put(known->second);
  }
  out.Put<uint32_t>(0);
  if (shape.kind() == ShapeKind::kHull) {
    CodeHull(out, shape.data()->hull);
  } else if (shape.kind() == ShapeKind::kTriangleMesh) {
    CodeMesh(out, shape.data()->mesh);
  } else {
    CodeParts(out, shape.data()->parts);
  }
  places_written_.emplace(shape.data(), static_cast<uint32_t>(places_written_.size() + 1));
}

void ShapeCodec::Code(ByteReader& in, Shape& shape) {
  Outline outline;
  CodeOutline(in, outline);
  shape = outline.shared() ? ReadShared(in, outline.kind) : Accept(in, MakePrimitive(outline));
}

Shape ShapeCodec::ReadShared(ByteReader& in, ShapeKind kind) {
  if (!in.Require(kind != ShapeKind::kCompound || !reading_compound_, "a compound holds another")) {
    return {};
  }
  const auto place = in.Get<uint32_t>();
  if (place == 0) {
    if (!in.Spend(sizeof(ShapeData))) return {};
    const Shape shape = kind == ShapeKind::kHull           ? ReadHull(in)
                        : kind == ShapeKind::kTriangleMesh ? ReadMesh(in)
                                                           : ReadCompound(in);
    return shared_read_.emplace_back(shape);
  }
  const bool known = place <= shared_read_.size() && shared_read_[place - 1].kind() == kind;
  return in.Require(known, "a shape refers to one that is not there") ? shared_read_[place - 1]
                                                                      : Shape();
}

Shape ShapeCodec::ReadHull(ByteReader& in) {
  ConvexHull hull;
  CodeHull(in, hull);
  // Two corners make an edge.
  if (!in.Spend(hull.corners.size() / 2 * sizeof(HullEdge))) return {};
  const std::optional<Shape> shape = AssembleHull(std::move(hull));
  in.Require(shape.has_value(), "a hull is not a closed convex solid");
  return shape.value_or(Shape());
}

Shape ShapeCodec::ReadCompound(ByteReader& in) {
  std::vector<PlacedShape> parts;
  reading_compound_ = true;
  CodeParts(in, parts);
  reading_compound_ = false;
  return in.Spend(BoxTree::MaxBytes(parts.size())) ? Accept(in, Shape::Compound(parts)) : Shape();
}

}  // namespace splatcollide
