#include "geometry/convex.h"

namespace splatcollide {

absl::StatusOr<Shape> Shape::TriangleMesh(std::span<const Vec3>,
                                          std::span<const std::array<uint32_t, 3>>) {
  return absl::UnimplementedError("meshes");
}
std::span<const Vec3> Shape::mesh_vertices() const { return {}; }
std::span<const std::array<uint32_t, 3>> Shape::mesh_triangles() const { return {}; }
size_t Shape::skipped_triangles() const { return 0; }

uint64_t Shape::ByteSize() const {
  if (data_ == nullptr) return 0;
  const ConvexHull& hull = data_->hull;
  return sizeof(ShapeData) + data_->parts.size() * sizeof(PlacedShape) +
         hull.vertices.size() * sizeof(Vec3) + hull.faces.size() * sizeof(HullFace) +
         hull.corners.size() * sizeof(uint16_t) + hull.edges.size() * sizeof(HullEdge);
}

}  // namespace splatcollide
