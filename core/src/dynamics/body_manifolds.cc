// A manifold's plane can catch a fast body that would in truth pass by, so such manifolds are
// replaced by those at the place where a cast of the shape really hits.
#include "dynamics/body_manifolds.h"

namespace splatcollide {
namespace {

class PieceSearch {
 public:
  PieceSearch(const Approach& approach, AddManifold add) : approach_(approach), add_(add) {}

  void Meet(const HalfSpace& wall, const Convex& piece) {
    range.clearance =
        std::min(range.clearance, FindWallManifold(wall, piece, approach_.margin, add_));
  }

  void Meet(const Convex& other, Convex piece) {
    const auto& [skin, travel, distance, swing, margin] = approach_;
    const float gap = glm::distance(piece.Center(), other.Center()) - piece.BoundingRadius() -
                      other.BoundingRadius();
    range.clearance = std::min(range.clearance, std::max(gap, margin));
    if (gap > margin) return;
    const Manifold manifold = FindManifold(other, piece, margin);
    if (manifold.count == 0) return;
    const float sideways = Square(distance) - Square(glm::dot(manifold.normal, travel));
    if (sideways <= Square(skin) || !approach_.WouldCross(manifold)) {
      add_(manifold, Vec3(0));
      return;
    }
    range = {.clearance = 0, .is_for_one_round = true};
    const Vec3 direction = travel / distance;
    if (const auto hit = CastConvex(other, piece, direction, distance + skin)) {
      piece.position += hit->distance * direction;
      add_(FindManifold(other, piece, skin + swing), hit->distance * direction);
    }
  }

  ManifoldRange range;

 private:
  const Approach& approach_;
  AddManifold add_;
};

}  // namespace

float FindWallManifold(const HalfSpace& wall, const Convex& piece, float margin, AddManifold add) {
  const float gap = glm::dot(wall.normal, piece.Center()) - wall.offset - piece.BoundingRadius();
  if (gap <= margin) add(FindManifold(wall, piece, margin), Vec3(0));
  return std::max(gap, margin);
}

ManifoldRange FindBodyManifolds(const Body& a, const Body& b, const Approach& approach,
                                AddManifold add) {
  const float gap = glm::distance(a.center, b.center) - a.radius - b.radius;
  if (gap > approach.margin) return {gap};
  PieceSearch search(approach, add);
  ForEachConvex(a.shape, a.pose, [&](const Convex& piece) {
    ForEachPiece(b, [&](const auto& other) { search.Meet(other, piece); });
  });
  return search.range;
}

}  // namespace splatcollide
