// Finds the triangles of a mesh that a piece or ray meets. All is in one LocalFrame of the mesh.
//
// An edge or corner between triangles is real only in directions in which it stands out. Met in any
// other, as by a box that slides over a flat floor, it would be a snag. Whether it stands out is
// asked of the triangles that pass through the very point, so they need not share vertices, be
// wound alike, or even end there.
#pragma once

#include "collision/pairs/triangle_pair.h"
#include "collision/shapes/local_frame.h"

namespace splatcollide {

// For one thread.
class MeshSearch {
 public:
  // The sine of 1.5 degrees. Surface that rises less steeply beside a point does not hide it.
  static constexpr float kHidingSine = 0.026F;
  static constexpr float kHidingCosine = 1 - 0.5F * kHidingSine * kHidingSine;

  MeshSearch(const Shape& mesh, const LocalFrame& frame) : data_(*mesh.data()), frame_(frame) {}

  // Calls visit(Triangle) for those whose bounds come within `reach` of a box, until one returns
  // false. Returns whether none did.
  template <class Visit>
  bool ForEachTriangleNear(const Aabb& box, float reach, Visit&& visit) const {
    const GapFrom gap_to{frame_.ToShape(box)};
    return ForEachItemIn(data_.tree, Inflate(gap_to.box, reach), [&](uint32_t index) {
      return gap_to(BoundsOf(index)) > reach || visit(TriangleAt(index));
    });
  }

  // Whether the mesh rises along `normal` from a point of the triangle. Gaps up to `seam` are
  // closed.
  [[nodiscard]] bool Hides(const Triangle& triangle, Vec3 point, Vec3 normal, float seam) const;
  // Another triangle, turned to `eye`, that stands between it and the front of this one near a
  // point. A body on a table is in front of the inner face of its side, but cannot touch that.
  [[nodiscard]] std::optional<Triangle> FindScreen(Vec3 eye, const Triangle& triangle, Vec3 point,
                                                   float seam) const;

  // As their namesakes in shape_search.h. The ray starts at the frame's origin.
  [[nodiscard]] std::optional<Separation> FindNearest(const Convex& piece, float reach) const;
  [[nodiscard]] std::optional<CastHit> CastRay(Vec3 direction, float max_distance) const;
  [[nodiscard]] std::optional<CastHit> CastConvex(const Convex& moving, Vec3 direction,
                                                  float max_distance) const;

 private:
  [[nodiscard]] Triangle TriangleAt(uint32_t index) const {
    return {data_.mesh, index, frame_.origin_in_shape};
  }
  // In the mesh's own frame.
  [[nodiscard]] Aabb BoundsOf(uint32_t index) const {
    const auto [a, b, c] = data_.mesh.triangles[index];
    const std::vector<Vec3>& vertices = data_.mesh.vertices;
    return Union(Union(Aabb{vertices[a], vertices[a]}, vertices[b]), vertices[c]);
  }
  [[nodiscard]] float RoundingOf(const Triangle& triangle) const {
    return RoundingAt(frame_.origin_in_shape) + RoundingAt(triangle.Extent());
  }
  // The first triangle on a ray from a point in the mesh's own frame. It lowers `distance` to it.
  std::optional<uint32_t> FindFirst(Vec3 origin, Vec3 direction, float& distance) const;
  [[nodiscard]] std::optional<CastHit> CastAt(Triangle triangle, const Convex& moving,
                                              Vec3 direction, float max_distance) const;

  const ShapeData& data_;
  const LocalFrame& frame_;
  mutable std::optional<Triangle> last_to_hide_;  // It most likely hides the next point too.
};

}  // namespace splatcollide
