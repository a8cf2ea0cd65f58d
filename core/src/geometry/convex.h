// The convex pieces that every shape is made of. A piece is a core (point, segment, box or hull)
// grown by its radius.
#pragma once

#include <cstdint>
#include <vector>

#include "geometry/allowance.h"
#include "geometry/box_tree.h"
#include "geometry/math.h"
#include "splatcollide/geometry.h"

namespace splatcollide {

struct HullFace {
  Vec3 normal{0};    // Outward, of unit length.
  float offset = 0;  // dot(normal, x) on the face.
  uint32_t first_corner = 0;
  uint32_t corner_count = 0;
};

struct HullEdge {
  uint16_t from = 0;
  uint16_t to = 0;
  uint16_t left_face = 0;  // Runs through the edge from `from` to `to`.
  uint16_t right_face = 0;
};

struct ConvexHull {
  std::vector<Vec3> vertices;
  std::vector<HullFace> faces;    // Coplanar triangles are merged.
  std::vector<uint16_t> corners;  // Each face's vertices, counter-clockwise from outside.
  std::vector<HullEdge> edges;
};

struct MeshSurface {
  std::vector<Vec3> vertices;                      // As they were given.
  std::vector<std::array<uint32_t, 3>> triangles;  // Likewise, less those with no area.
  uint32_t skipped = 0;
};

struct ShapeData {
  ConvexHull hull;                 // Of a hull.
  std::vector<PlacedShape> parts;  // Of a compound.
  MeshSurface mesh;                // Of a mesh.
  BoxTree tree;                    // Over the parts or triangles.
  Aabb bounds;                     // In the shape's frame.
  Vec3 center{0};                  // A hull's centroid; else the middle of the bounds.
  float bounding_radius = 0;       // About `center`.

  static Shape MakeShape(ShapeKind kind, std::shared_ptr<const ShapeData> data);
};

// A sphere, box, capsule or hull placed in the world. It borrows its hull.
struct Convex {
  Convex(const Shape& shape, const Pose& pose)
      : kind(shape.kind()),
        radius(shape.radius()),
        half_extents(shape.half_extents()),
        data(shape.data()),
        position(pose.position),
        axes(glm::mat3_cast(pose.rotation)) {}

  [[nodiscard]] Vec3 ToWorld(Vec3 local) const { return position + axes * local; }
  [[nodiscard]] Vec3 ToLocal(Vec3 world) const { return (world - position) * axes; }
  // A point inside, and the radius about it that holds the whole piece.
  [[nodiscard]] Vec3 Center() const { return data != nullptr ? ToWorld(data->center) : position; }
  [[nodiscard]] float BoundingRadius() const {
    return data != nullptr ? data->bounding_radius : glm::length(half_extents) + radius;
  }
  // The core's farthest point along a world direction.
  [[nodiscard]] Vec3 CoreSupport(Vec3 direction) const;
  [[nodiscard]] Aabb Bounds() const;

  ShapeKind kind;
  float radius;
  Vec3 half_extents;  // Of the core: zero for a sphere, (0, h, 0) for a capsule; unused for a hull.
  const ShapeData* data;  // Null unless a hull.
  Vec3 position;
  Mat3 axes;  // Local to world.
};

// Where a piece's core is nearest to a point.
struct CorePoint {
  float distance = 0;  // Signed: negative inside the core.
  Vec3 point{0};       // On the core's boundary, in the world.
  Vec3 normal{0};      // Out of the core there, in the world.
};
CorePoint NearestOnCore(const Convex& convex, Vec3 point);

// Calls visit(const Convex&) for each piece of any shape but a plane or mesh.
template <class Visit>
void ForEachConvex(const Shape& shape, const Pose& pose, Visit&& visit) {
  const auto counted = [](const Convex& piece) -> const Convex& {
    Allowance::CountWork(piece.data != nullptr ? piece.data->hull.vertices.size() : 1);
    return piece;
  };
  if (shape.kind() != ShapeKind::kCompound) {
    visit(counted(Convex(shape, pose)));
    return;
  }
  for (const PlacedShape& part : shape.parts()) {
    visit(counted(Convex(part.shape, Compose(pose, part.pose))));
  }
}

}  // namespace splatcollide
