// A manifold's plane can catch a fast body that would in truth pass by, so such manifolds are
// replaced by those at the place where a cast of the shape really hits.
#include "dynamics/body_manifolds.h"

#include "collision/shapes/mesh_manifolds.h"
#include "collision/shapes/shape_search.h"

namespace splatcollide {
namespace {

static_assert(ManifoldMerger::kMaxManifolds <= kMaxPatchesPerContact);

// As shares of the skin. Points nearer to each other than the first carry no more than one does.
// The second is well above the rounding of a mesh's vertices, and too low a step to be felt.
constexpr float kSamePlacePerSkin = 0.05F;
constexpr float kSeamPerSkin = 0.01F;
// As shares of the skin and of the inner radius. A body at rest sinks by less than either.
constexpr float kDeepPerSkin = 0.5F;
constexpr float kDeepPerInnerRadius = 0.25F;

// Whether the body may well miss what gave a manifold, though it is due to cross its plane.
bool MayPassBy(const Approach& approach, const Manifold& manifold) {
  const float sideways_squared =
      Square(approach.distance) - Square(glm::dot(manifold.normal, approach.travel));
  return sideways_squared > Square(approach.skin) && approach.WouldCross(manifold);
}

bool IsMesh(const Body& body) { return body.shape.kind() == ShapeKind::kTriangleMesh; }

// Pairs of convex pieces. Manifolds found where the pieces are go to `add_here`, with the radius of
// a's piece.
template <class AddHere>
class PieceSearch {
 public:
  PieceSearch(const Approach& approach, AddManifold add, const AddHere& add_here)
      : approach_(approach), add_(add), add_here_(add_here) {}

  ManifoldRange Find(const Body& a, const Body& b) {
    const float margin = approach_.margin;
    ForEachConvexNear(a.shape, a.pose, b.center, b.radius + margin, [&](const Convex& piece) {
      if (b.shape.kind() == ShapeKind::kPlane) return Meet(HalfSpace::Of(b.shape, b.pose), piece);
      ForEachConvexNear(b.shape, b.pose, piece.Center(), piece.BoundingRadius() + margin,
                        [&](const Convex& other) { Meet(other, piece); });
    });
    return range_;
  }

 private:
  void Meet(const HalfSpace& wall, const Convex& piece) {
    const auto add = [&](const Manifold& found, Vec3 /*ahead*/) { add_here_(found, piece.radius); };
    range_.clearance =
        std::min(range_.clearance, FindWallManifold(wall, piece, approach_.margin, add));
  }

  void Meet(const Convex& other, Convex piece) {
    const auto& [skin, travel, distance, swing, margin] = approach_;
    const float gap = glm::distance(piece.Center(), other.Center()) - piece.BoundingRadius() -
                      other.BoundingRadius();
    range_.clearance = std::min(range_.clearance, std::max(gap, margin));
    if (gap > margin) return;
    const Manifold manifold = FindManifold(other, piece, margin);
    if (manifold.count == 0) return;
    if (!MayPassBy(approach_, manifold)) return add_here_(manifold, piece.radius);
    range_ = {.clearance = 0, .is_for_one_round = true};
    const Vec3 direction = travel / distance;
    if (const auto hit = CastConvex(other, piece, direction, distance + skin)) {
      piece.position += hit->distance * direction;
      add_(FindManifold(other, piece, skin + swing), hit->distance * direction);
    }
  }

  const Approach& approach_;
  AddManifold add_;
  const AddHere& add_here_;
  ManifoldRange range_;
};

ManifoldRange FindWithCompound(const Body& a, const Body& b, const Approach& approach,
                               AddManifold add) {
  ManifoldMerger merger(glm::mat3_cast(a.pose.rotation), kSamePlacePerSkin * approach.skin);
  const auto merge = [&](const Manifold& manifold, float radius) { merger.Add(manifold, radius); };
  ManifoldRange range = PieceSearch(approach, add, merge).Find(a, b);
  merger.Drain([&](const Manifold& manifold) { add(manifold, Vec3(0)); });
  // The trees do not tell how far the parts are that they leave out.
  range.clearance = std::min(range.clearance, approach.margin);
  return range;
}

// A body of convex pieces against a mesh. It works in the mesh's axes, about the body.
class BodyOnMesh {
 public:
  BodyOnMesh(const Body& body, const Body& mesh, const Approach& approach, AddManifold add)
      : body_(body),
        add_(add),
        frame_(mesh.pose, body.center),
        mesh_(mesh.shape, frame_),
        approach_(approach),
        merger_(glm::transpose(frame_.axes) * glm::mat3_cast(body.pose.rotation),
                kSamePlacePerSkin * approach.skin) {
    approach_.travel = frame_.TurnIn(approach.travel);
  }

  ManifoldRange Find() {
    const bool fast = body_.continuous && approach_.distance > kFastPerSkin * approach_.skin;
    const MeshContactSearch search = SearchWith(approach_.travel);
    ForEachPiece([&](const Convex& piece) { FindMeshContacts(mesh_, piece, search, merger_); });
    if (!fast) {
      merger_.Drain([&](const Manifold& manifold) { Add(manifold); });
      // A turn brings edges out of hiding, which no manifold foresees.
      return {.clearance = search.margin, .is_for_one_round = approach_.swing > search.seam};
    }
    // The cast starts clear of what the body touches, and runs along it.
    const float clear = Approach::kApartPerSkin * approach_.skin;
    Vec3 lift(0);
    Vec3 path = approach_.travel;
    Vec3 normal(0);
    merger_.Drain([&](const Manifold& manifold) {
      // The far points of a surface follow its near ones, and stay if those do.
      if (manifold.normal != normal && approach_.WouldCross(manifold)) return;
      Add(manifold);
      normal = manifold.normal;
      const float separation = SeparationOf(manifold);
      if (separation > clear) return;
      lift += std::max(clear - separation - glm::dot(lift, normal), 0.F) * normal;
      path -= std::min(glm::dot(path, normal), 0.F) * normal;
    });
    FindAhead(lift, path);
    return {.clearance = 0, .is_for_one_round = true};
  }

 private:
  void ForEachPiece(const auto& visit) const {
    ForEachConvex(body_.shape, body_.pose,
                  [&](const Convex& piece) { visit(frame_.ToLocal(piece)); });
  }

  [[nodiscard]] MeshContactSearch SearchWith(Vec3 travel) const {
    const float skin = approach_.skin;
    travel = ClampLength(travel, kFastPerSkin * skin);
    return {.margin = skin + approach_.swing + glm::length(travel),
            .seam = kSeamPerSkin * skin,
            .deep = std::min(kDeepPerSkin * skin, kDeepPerInnerRadius * body_.inner_radius),
            .drift = kReusePerSkin * skin,
            .travel = travel};
  }

  void FindAhead(Vec3 lift, Vec3 path) {
    const float length = glm::length(path);
    if (length <= kTouchPerSkin * approach_.skin) return;
    const Vec3 direction = path / length;
    float reach = length + approach_.skin;
    ForEachPiece([&](const Convex& piece) {
      Convex lifted = piece;
      lifted.position += lift;
      const std::optional<CastHit> hit = mesh_.CastConvex(lifted, direction, reach);
      if (!hit) return;
      // Other parts matter only if they arrive at about the same time.
      reach = std::min(reach, hit->distance + kFastPerSkin * approach_.skin + approach_.swing);
      const Vec3 ahead = hit->distance * direction;
      MeshContactSearch search = SearchWith(path - ahead);
      search.ahead = ahead;
      FindMeshContacts(mesh_, piece, search, merger_);
    });
    merger_.Drain([&](const Manifold& manifold) {
      if (glm::dot(manifold.normal, direction) < -MeshSearch::kHidingSine ||
          approach_.WouldCross(manifold)) {
        Add(manifold);
      }
    });
  }

  void Add(Manifold manifold) const {
    manifold.normal = frame_.TurnOut(manifold.normal);
    for (ManifoldPoint& point : std::span(manifold.points).first(manifold.count)) {
      point.point = frame_.ToWorld(point.point);
    }
    add_(manifold, Vec3(0));
  }

  const Body& body_;
  AddManifold add_;
  LocalFrame frame_;
  MeshSearch mesh_;
  Approach approach_;
  ManifoldMerger merger_;
};

// Only a sensor makes a mesh the first of a pair. Two meshes never meet, nor a mesh and a plane.
ManifoldRange FindFromMesh(const Body& mesh, const Body& b, Approach approach, AddManifold add) {
  approach.travel = -approach.travel;
  const auto add_reversed = [&](Manifold manifold, Vec3 ahead) {
    manifold.normal = -manifold.normal;
    add(manifold, -ahead);
  };
  return BodyOnMesh(b, mesh, approach, add_reversed).Find();
}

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
  if (IsMesh(a)) return FindFromMesh(a, b, approach, add);
  if (IsMesh(b)) return BodyOnMesh(a, b, approach, add).Find();
  if (a.shape.kind() == ShapeKind::kCompound || b.shape.kind() == ShapeKind::kCompound) {
    return FindWithCompound(a, b, approach, add);
  }
  const auto add_here = [&](const Manifold& manifold, float /*radius*/) { add(manifold, Vec3(0)); };
  return PieceSearch(approach, add, add_here).Find(a, b);
}

}  // namespace splatcollide
