// A piece is first laid on the flat grounds that it is over, which settles most triangles at a
// glance. Each of the rest meets it with its face, or with an edge or corner that stands out. Where
// that is hidden, a neighbour has the true contact, and the face only catches the piece's corners.
#include "collision/shapes/mesh_manifolds.h"

#include <absl/container/inlined_vector.h>

namespace splatcollide {
namespace {

constexpr size_t kUsualTriangles = 256;  // More are kept on the heap.
constexpr size_t kMaxGrounds = 4;        // A floor, two walls and a ceiling.
// Under a ground, a triangle at over 60 degrees to it is an inner wall or the side of a slab.
constexpr float kSteepCosine = 0.5F;
// A capsule lies along an edge if both of its ends meet that within 8 degrees of one normal.
constexpr float kLyingCosine = 0.99F;
// A corner further behind a triangle than this many deep overlaps did not get there through it.
constexpr float kSunkPerDeep = 4;
// A body that only slides over a hidden edge overlaps it by less than this many seams.
constexpr float kOverlapPerSeam = 2;

// Turned to the piece.
struct NearTriangle : Triangle {
  Vec3 lowest;   // The point of the piece's core that is furthest against the normal.
  float height;  // Of the piece there.
  // A sliver within a seam's width may stand at any angle in smooth ground, and is met as an edge.
  bool has_face;
};

class ContactFinder {
 public:
  ContactFinder(const MeshSearch& mesh, const Convex& piece, const MeshContactSearch& search,
                ManifoldMerger& merger)
      : mesh_(mesh), piece_(piece), search_(search), merger_(merger) {
    piece_.position += search.ahead;
    center_ = piece_.Center();
  }

  void Find() {
    Convex core = piece_;
    core.radius = 0;
    mesh_.ForEachTriangleNear(core.Bounds(), piece_.radius + search_.margin,
                              [&](const Triangle& triangle) {
                                Gather(triangle);
                                return true;
                              });
    if (triangles_.empty()) return;
    ListCorners();
    for (const HalfSpace& ground : grounds_) LayOn(ground);
    for (const NearTriangle& triangle : triangles_) {
      Allowance::CountWork(corners().size());
      if (MeetsOnlyWithFace(triangle)) {
        AddFace(triangle);
      } else if (HasFaces()) {
        MeetFaces(triangle);
      } else {
        MeetNearest(triangle, FindSeparation(triangle, piece_));
      }
    }
  }

 private:
  void Gather(Triangle triangle) {
    triangle.TurnTowards(center_);
    const Vec3 lowest = piece_.CoreSupport(-triangle.normal);
    const float height = triangle.Height(lowest) - piece_.radius;
    if (height > search_.margin) return;
    const bool has_face = !triangle.IsThinnerThan(search_.seam + RoundingAt(triangle.Extent()));
    triangles_.push_back({triangle, lowest, height, has_face});
    if (has_face && triangle.Covers(center_)) NoteGround(triangle, height);
  }

  // The piece's lowest point is over it, or the piece is wholly in front of it and held there by
  // ground that faces alike.
  [[nodiscard]] bool MeetsOnlyWithFace(const NearTriangle& triangle) const {
    if (!triangle.has_face || triangle.height < -search_.deep) return false;
    return triangle.Covers(triangle.lowest) ||
           (!grounds_.empty() && triangle.height >= -kOverlapPerSeam * search_.seam &&
            glm::dot(triangle.normal, up_) > ManifoldMerger::kSameCosine);
  }

  [[nodiscard]] bool HasFaces() const {
    return piece_.kind == ShapeKind::kBox || piece_.kind == ShapeKind::kHull;
  }
  [[nodiscard]] std::span<const Vec3> corners() const { return {corners_.data(), corner_count_}; }

  void ListCorners() {
    if (piece_.data != nullptr) {
      for (const Vec3 vertex : piece_.data->hull.vertices) {
        corners_[corner_count_++] = piece_.ToWorld(vertex);
      }
      return;
    }
    corners_[corner_count_++] = piece_.position;
    for (int axis = 0; axis < 3; ++axis) {
      if (piece_.half_extents[axis] == 0) continue;
      const Vec3 half = piece_.half_extents[axis] * piece_.axes[axis];
      for (size_t i = 0; i < corner_count_; ++i) {
        corners_[corner_count_ + i] = corners_[i] + half;
        corners_[i] -= half;
      }
      corner_count_ *= 2;
    }
  }

  [[nodiscard]] Vec3 OnCore(Vec3 midway, float separation, Vec3 normal) const {
    return midway + (piece_.radius + 0.5F * separation) * normal;
  }
  void Add(Vec3 normal, Vec3 on_core, float separation) {
    merger_.Add({normal, on_core - search_.ahead, piece_.radius,
                 separation - glm::dot(normal, search_.ahead)});
  }
  void Add(const Manifold& manifold) {
    for (const auto& [point, separation] : std::span(manifold.points).first(manifold.count)) {
      Add(manifold.normal, OnCore(point, separation, manifold.normal), separation);
    }
  }

  // Whether it did. A face that looks the way of the nearest ground is taken to be in the open.
  bool AddOnFace(const Triangle& triangle, Vec3 on_core, float separation) {
    if (glm::dot(triangle.normal, up_) < kSteepCosine &&
        mesh_.FindScreen(center_, triangle, on_core, search_.seam)) {
      return false;
    }
    Add(triangle.normal, on_core, separation);
    return true;
  }

  [[nodiscard]] bool IsUnder(const Triangle& triangle, const HalfSpace& ground) const {
    return triangle.HighAlong(ground.normal) <= ground.offset + search_.seam;
  }
  [[nodiscard]] bool IsPartOf(const Triangle& triangle, const HalfSpace& ground) const {
    return glm::dot(triangle.normal, ground.normal) > MeshSearch::kHidingCosine &&
           triangle.LowAlong(ground.normal) >= ground.offset - search_.seam &&
           IsUnder(triangle, ground);
  }

  // The triangle covers the piece's centre.
  void NoteGround(const Triangle& triangle, float height) {
    if (triangle.Height(center_) < height_of_center_) {
      height_of_center_ = triangle.Height(center_);
      up_ = triangle.normal;
    }
    if (height < -search_.deep) return;
    const auto holds = [&](const HalfSpace& ground) { return IsPartOf(triangle, ground); };
    if (grounds_.size() == kMaxGrounds || std::ranges::any_of(grounds_, holds)) return;
    grounds_.push_back({triangle.normal, glm::dot(triangle.normal, triangle.corners[0])});
  }

  // If the ground is under every low corner, it is as good as a plane, and all under it is settled.
  void LayOn(const HalfSpace& ground) {
    std::array<Vec3, Shape::kMaxHullVertices> low;
    size_t count = 0;
    for (const Vec3 corner : corners()) {
      const float height = glm::dot(ground.normal, corner) - ground.offset - piece_.radius;
      if (height <= search_.margin) low[count++] = corner;
    }
    for (const Triangle& triangle : triangles_) {
      if (count == 0) break;
      if (!IsPartOf(triangle, ground)) continue;
      Allowance::CountWork();
      for (size_t i = count; i-- > 0;) {
        if (!triangle.Covers(low[i])) continue;
        Add(triangle.normal, low[i], triangle.Height(low[i]) - piece_.radius);
        low[i] = low[--count];
      }
    }
    const auto is_settled = [&](const Triangle& triangle) {
      return (count == 0 || glm::dot(triangle.normal, ground.normal) < kSteepCosine) &&
             IsUnder(triangle, ground);
    };
    triangles_.erase(std::remove_if(triangles_.begin(), triangles_.end(), is_settled),
                     triangles_.end());
  }

  void MeetFaces(const NearTriangle& triangle) {
    const SeparatingAxis axis = FindSeparatingAxis(triangle, piece_, search_.margin, search_.seam);
    if (axis.separation > search_.margin) return;
    const bool is_face = triangle.has_face && std::abs(glm::dot(axis.normal, triangle.normal)) >
                                                  MeshSearch::kHidingCosine;
    if (is_face && AddFace(triangle) <= axis.separation + search_.deep) return;
    const Manifold manifold =
        is_face ? Manifold{} : ClipFaces(triangle, piece_, axis.normal, search_.margin);
    const std::span points = std::span(manifold.points).first(manifold.count);
    const auto deepest = std::ranges::min_element(points, {}, &ManifoldPoint::separation);
    // The best axis is not the way between pieces that are nearest at corners.
    if (deepest == points.end() || deepest->separation > axis.separation + search_.seam) {
      return MeetNearest(triangle, FindSeparation(triangle, piece_));
    }
    const Vec3 on_mesh = deepest->point - 0.5F * deepest->separation * axis.normal;
    if (mesh_.Hides(triangle, on_mesh, axis.normal, search_.seam)) {
      MeetHidden(triangle, on_mesh, axis.separation);
    } else {
      Add(manifold);
      AddCorners(triangle, axis.separation);
    }
  }

  void MeetNearest(const NearTriangle& triangle, const Separation& nearest) {
    if (nearest.distance > search_.margin) return;
    const Vec3 on_core = nearest.point_on_b + piece_.radius * nearest.normal;
    if (triangle.has_face &&
        glm::dot(nearest.normal, triangle.normal) > MeshSearch::kHidingCosine) {
      AddOnFace(triangle, on_core, nearest.distance);
      AddFace(triangle);
    } else if (mesh_.Hides(triangle, nearest.point_on_a, nearest.normal, search_.seam)) {
      MeetHidden(triangle, nearest.point_on_a, nearest.distance);
    } else {
      Add(nearest.normal, on_core, nearest.distance);
      if (piece_.kind == ShapeKind::kCapsule) AddLyingCapsule(triangle, nearest.normal);
      if (piece_.kind != ShapeKind::kSphere) AddCorners(triangle, nearest.distance);
    }
  }

  void MeetHidden(const NearTriangle& triangle, Vec3 on_mesh, float separation) {
    // Slivers matter only where there is nothing else.
    if (!triangle.has_face && up_ != Vec3(0)) return;
    // What has been driven into the mesh must leave by the front.
    if (separation < -kOverlapPerSeam * search_.seam) {
      AddOnFace(triangle, on_mesh + (piece_.radius + separation) * triangle.normal, separation);
    }
    if (separation < -search_.deep && triangle.has_face) {
      AddFace(triangle);
    } else {
      AddCorners(triangle, separation);
    }
  }

  // Those that are over the triangle, or may come to be. `separation` is that of the whole piece.
  void AddCorners(const NearTriangle& triangle, float separation) {
    if (!triangle.has_face) return;
    const float lowest = separation > 0 ? 0 : -kSunkPerDeep * search_.deep;
    for (const Vec3 corner : corners()) {
      const float height = triangle.Height(corner) - piece_.radius;
      if (height > search_.margin || height < lowest) continue;
      if (height >= 0 ? MayReach(triangle, corner, height) : triangle.Covers(corner)) {
        AddOnFace(triangle, corner, height);
      }
    }
  }

  // Whether a corner in front of the triangle is over it, or may come to touch it.
  [[nodiscard]] bool MayReach(const Triangle& triangle, Vec3 corner, float height) const {
    const float descent = std::max(-glm::dot(triangle.normal, search_.travel), 0.F);
    if (triangle.Covers(corner)) return true;
    if (height > search_.drift + descent) return false;
    const Vec3 touching = corner - piece_.radius * triangle.normal;
    const Vec3 way = NearestOnTriangle(triangle, touching).point - touching;
    const float length = glm::length(way);
    return length * (length - search_.drift) <= std::max(glm::dot(way, search_.travel), 0.F);
  }

  // Returns the least separation that it added.
  float AddFace(const Triangle& triangle) {
    float least = kInfinity;
    bool overhangs = false;
    for (const Vec3 corner : corners()) {
      const float height = triangle.Height(corner) - piece_.radius;
      if (height > search_.margin) continue;
      if (!triangle.Covers(corner)) {
        overhangs = true;
      } else if (AddOnFace(triangle, corner, height)) {
        least = std::min(least, height);
      }
    }
    if (!overhangs || piece_.kind == ShapeKind::kSphere) return least;
    const Manifold clipped = HasFaces()
                                 ? ClipFaces(triangle, piece_, triangle.normal, search_.margin)
                                 : ClipAxis(triangle, piece_, search_.margin);
    for (const auto& [point, separation] : std::span(clipped.points).first(clipped.count)) {
      if (AddOnFace(triangle, OnCore(point, separation, triangle.normal), separation)) {
        least = std::min(least, separation);
      }
    }
    return least;
  }

  // The stretch that a capsule shares with an edge ends at an end of one or the other.
  void AddLyingCapsule(const Triangle& triangle, Vec3 normal) {
    const auto add = [&](Vec3 on_mesh, Vec3 on_core) {
      const float height = glm::dot(on_core - on_mesh, normal);
      if (height - piece_.radius > search_.margin) return;
      if (height > kLyingCosine * glm::distance(on_core, on_mesh)) {
        Add(normal, on_core, height - piece_.radius);
      }
    };
    for (const Vec3 end : corners()) add(NearestOnTriangle(triangle, end).point, end);
    for (const Vec3 corner : triangle.corners) add(corner, NearestOnCore(piece_, corner).point);
  }

  const MeshSearch& mesh_;
  Convex piece_;
  const MeshContactSearch& search_;
  ManifoldMerger& merger_;
  Vec3 center_{0};
  Vec3 up_{0};  // The normal of the nearest triangle that covers the centre...
  float height_of_center_ = kInfinity;  // ...and the centre's height over it.
  absl::InlinedVector<NearTriangle, kUsualTriangles, Metered<NearTriangle>> triangles_;
  absl::InlinedVector<HalfSpace, kMaxGrounds> grounds_;
  size_t corner_count_ = 0;
  std::array<Vec3, Shape::kMaxHullVertices> corners_;  // Of the core.
};

}  // namespace

void FindMeshContacts(const MeshSearch& mesh, const Convex& piece, const MeshContactSearch& search,
                      ManifoldMerger& merger) {
  ContactFinder(mesh, piece, search, merger).Find();
}

}  // namespace splatcollide
