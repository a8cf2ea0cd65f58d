#include "collision/contacts/scene_manifolds.h"

#include <algorithm>
#include <vector>

#include "collision/surface/solid_surface.h"

namespace splatcollide {
namespace {

constexpr size_t kMaxClusters = 4;
constexpr size_t kMaxPlanes = 16;
// Cosines. Contacts within 16 degrees share a normal; a round piece must feel finer differences,
// since they are all that holds it in a hollow.
constexpr float kSameNormal = 0.96F;
constexpr float kSameNormalWhenRound = 0.995F;
// Samples stray from the smooth surface by about this share of their spacing.
constexpr float kFlatnessPerSpacing = 0.1F;
// Raw samples' normals count for this little beside the smooth surface's.
constexpr float kRawNormalWeight = 1e-3F;
// A vertex's contact stands for a plane if it is no more than this share of `touch` higher.
constexpr float kBoundingPerTouch = 0.25F;
// Points up to this share of `touch` above the deepest bear the load with it.
constexpr float kBearingPerTouch = 0.5F;
// Samples further apart than this many times `touch` are taken to stray no more for it.
constexpr float kMostSpacingPerTouch = 10;
// A sample pushes a face that it meets at this cosine or more. One whose plane cuts deep into the
// piece does so even from a little behind, as the piece would otherwise swallow it.
constexpr float kLeastFacing = 0.2F;
constexpr float kLeastFacingWhenDeep = -0.3F;
// The surfaces that one vertex is tried against: its own, and three of a corner.
constexpr size_t kMostSurfacesPerVertex = 4;

struct Plane {
  [[nodiscard]] float HeightOf(Vec3 other) const { return glm::dot(normal, other - point); }

  Vec3 point;
  Vec3 normal;
  // The vertices' own contacts keep the whole piece above it.
  bool bounds_piece = false;
};

struct Vertex {
  Vec3 position;
  std::optional<SurfaceContact> nearest;
  float separation = kInfinity;  // Of its contact, if it has one.
  Vec3 normal{0};
};

struct Cluster {
  Vec3 first_normal;
  Vec3 normal_sum{0};
  Footing footing = Footing::kRough;
  std::vector<ManifoldPoint> points;
};

// Kept by each thread, so that a search allocates nothing.
struct Scratch {
  std::vector<Vertex> vertices;
  std::vector<SurfaceSample> samples;
  std::array<Cluster, kMaxClusters> clusters;
  Cluster assumed;
};

class ManifoldFinder {
 public:
  ManifoldFinder(const SceneState& scene, const Convex& piece, const SceneSearch& search,
                 Scratch& scratch)
      : scene_(scene),
        piece_(piece),
        search_(search),
        scratch_(scratch),
        center_(piece.Center()),
        round_(piece.kind == ShapeKind::kSphere || piece.kind == ShapeKind::kCapsule) {}

  SceneManifolds Find() {
    const float extent = piece_.BoundingRadius();
    const std::optional<SurfaceContact> nearest =
        NearestSolid(scene_, center_, extent + search_.look_ahead);
    result_.clearance = nearest ? std::abs(nearest->distance) - extent : search_.look_ahead;
    const bool near = nearest && result_.clearance <= search_.margin;
    if (!near && !search_.support) return result_;

    ListVertices();
    scratch_.samples.clear();
    scratch_.assumed.points.clear();
    if (near) {
      GatherSolid(scene_, piece_, search_.margin, scratch_.samples);
      AddIfBuried(*nearest);
      ProbeVertices(*nearest);
    }
    if (search_.support) AddSupport(*search_.support);
    if (near) {
      AddRims();
      AddSamples();
      if (piece_.kind != ShapeKind::kSphere) AddSecondSurfaces();
      result_.clearance = search_.margin;
    }
    for (size_t i = 0; i < cluster_count_; ++i) Reduce(scratch_.clusters[i]);
    if (UsesSupport()) Reduce(scratch_.assumed);
    return result_;
  }

 private:
  [[nodiscard]] bool UsesSupport() const { return !scratch_.assumed.points.empty(); }

  void ListVertices() {
    std::vector<Vertex>& vertices = scratch_.vertices;
    vertices.clear();
    if (piece_.kind == ShapeKind::kHull) {
      for (const Vec3& local : piece_.data->hull.vertices)
        vertices.push_back({piece_.ToWorld(local)});
      return;
    }
    const int count = piece_.kind == ShapeKind::kBox       ? 8
                      : piece_.kind == ShapeKind::kCapsule ? 2
                                                           : 1;
    for (int i = 0; i < count; ++i) {
      const Vec3 signs((i & 2) != 0 ? 1 : -1, (i & 1) != 0 ? 1 : -1, (i & 4) != 0 ? 1 : -1);
      vertices.push_back({piece_.ToWorld(signs * piece_.half_extents)});
    }
  }

  // `core` is the point of the piece's core that the contact is at.
  void AddContact(Vec3 core, Vec3 normal, float separation, bool smooth) {
    if (separation > search_.margin) return;
    Cluster* best = nullptr;
    float best_cosine = -1;
    for (size_t i = 0; i < cluster_count_; ++i) {
      const float cosine = glm::dot(scratch_.clusters[i].first_normal, normal);
      if (cosine > best_cosine)
        std::tie(best, best_cosine) = std::pair(&scratch_.clusters[i], cosine);
    }
    const bool is_new = best_cosine < (round_ ? kSameNormalWhenRound : kSameNormal);
    if (is_new && cluster_count_ < kMaxClusters) {
      best = &scratch_.clusters[cluster_count_++];
      best->first_normal = normal;
      best->normal_sum = Vec3(0);
      best->footing = Footing::kRough;
      best->points.clear();
    } else if (best_cosine < kSameSurface) {
      return;
    }
    best->normal_sum += (smooth ? 1 : kRawNormalWeight) * normal;
    if (smooth) best->footing = Footing::kSmooth;
    best->points.push_back({core, separation});
  }

  void AddPlane(Vec3 point, Vec3 normal) {
    if (planes_.size() < kMaxPlanes) planes_.push_back({point, normal});
  }

  // Returns the vertex's separation from that plane.
  float NoteVertexPlane(Vertex& vertex, Vec3 point, Vec3 normal) {
    const float separation = glm::dot(normal, vertex.position - point) - piece_.radius;
    if (separation < vertex.separation)
      std::tie(vertex.separation, vertex.normal) = std::pair(separation, normal);
    if (separation <= search_.margin) AddPlane(point, normal);
    return separation;
  }

  void AddVertexContact(Vertex& vertex, Vec3 point, Vec3 normal, bool smooth) {
    AddContact(vertex.position, normal, NoteVertexPlane(vertex, point, normal), smooth);
  }

  // The surface is one-sided, so it pushes only a piece whose centre is in front of it, unless it
  // runs right through the piece, or would but for its noise.
  void AddIfBuried(const SurfaceContact& nearest) {
    if (nearest.on_rim || nearest.distance > 0 ||
        NearestOnCore(piece_, nearest.point).distance >= piece_.radius + search_.unseen.noise()) {
      return;
    }
    for (Vertex& vertex : scratch_.vertices) {
      AddVertexContact(vertex, nearest.point, nearest.normal, true);
    }
  }

  [[nodiscard]] bool Faces(Vec3 point, Vec3 normal) const {
    return glm::dot(normal, center_ - point) > 0;
  }

  void ProbeVertices(const SurfaceContact& nearest_to_center) {
    float depth = 0;
    for (const SurfaceSample& sample : scratch_.samples) depth = std::max(depth, -sample.distance);
    const Plane under_center{nearest_to_center.point, nearest_to_center.normal};
    for (Vertex& vertex : scratch_.vertices) {
      if (vertex.separation < kInfinity) continue;
      // A small piece can sink between the samples.
      const float own_depth =
          std::min(-under_center.HeightOf(vertex.position), search_.unseen.depth);
      const float reach = piece_.radius + search_.margin + 2 * std::max(depth, own_depth);
      vertex.nearest = piece_.kind == ShapeKind::kSphere
                           ? nearest_to_center
                           : NearestSolid(scene_, vertex.position, reach);
      if (vertex.nearest && !vertex.nearest->on_rim &&
          Faces(vertex.nearest->point, vertex.nearest->normal)) {
        AddVertexContact(vertex, vertex.nearest->point, vertex.nearest->normal, true);
      }
    }
  }

  void AddSupport(const SupportPlane& support) {
    const Plane plane{support.point, support.normal};
    if (plane.HeightOf(center_) < 0) return;
    const auto is_carried = [&](const Vertex& vertex) {
      return vertex.separation <= search_.margin &&
             glm::dot(vertex.normal, plane.normal) > kSameSurface;
    };
    Cluster& assumed = scratch_.assumed;
    assumed.first_normal = assumed.normal_sum = plane.normal;
    assumed.footing = Footing::kAssumed;
    for (Vertex& vertex : scratch_.vertices) {
      if (is_carried(vertex)) continue;
      const float height = plane.HeightOf(vertex.position);
      const float separation = height - piece_.radius;
      if (separation > search_.support_margin) {
        result_.clearance = std::min(result_.clearance, separation);
        continue;
      }
      result_.clearance = std::min(result_.clearance, search_.margin);
      const Vec3 foot = vertex.position - height * plane.normal;
      if (!MayGoOn(scene_, support, foot, search_.unseen)) continue;
      assumed.points.push_back({vertex.position, NoteVertexPlane(vertex, foot, plane.normal)});
    }
  }

  // Whether a point is no higher than the support plane that carries the piece.
  [[nodiscard]] bool IsLevelWithSupport(Vec3 point) const {
    return UsesSupport() &&
           glm::dot(search_.support->normal, point - search_.support->point) <= search_.touch;
  }

  // A round piece rolls off an edge; the samples take care of edges under faces.
  void AddRims() {
    if (!round_) return;
    for (Vertex& vertex : scratch_.vertices) {
      if (!vertex.nearest || !vertex.nearest->on_rim || IsLevelWithSupport(vertex.nearest->point)) {
        continue;
      }
      const Vec3 point = vertex.nearest->point;
      AddVertexContact(vertex, point, NormalizeOr(vertex.position - point, vertex.nearest->normal),
                       false);
    }
  }

  [[nodiscard]] bool BoundsPiece(const Plane& plane) const {
    return std::ranges::all_of(scratch_.vertices, [&](const Vertex& vertex) {
      const float separation = plane.HeightOf(vertex.position) - piece_.radius;
      return separation > search_.margin ||
             (vertex.separation <= separation + kBoundingPerTouch * search_.touch &&
              glm::dot(vertex.normal, plane.normal) > kSameSurface);
    });
  }

  // The plane that a sample lies on or under; of several, one that bounds the piece, or else the
  // one most like the sample's own.
  [[nodiscard]] const Plane* PlaneOver(const SurfaceSample& sample) const {
    const float flatness =
        kFlatnessPerSpacing * std::min(sample.spacing, kMostSpacingPerTouch * search_.touch);
    const Plane* best = nullptr;
    for (const Plane& plane : planes_) {
      if (plane.HeightOf(sample.point) > flatness) continue;
      if (plane.bounds_piece) return &plane;
      if (best == nullptr || glm::dot(plane.normal - best->normal, sample.normal) > 0)
        best = &plane;
    }
    return best;
  }

  void AddSamples() {
    for (Plane& plane : planes_) plane.bounds_piece = BoundsPiece(plane);
    std::vector<SurfaceSample>& samples = scratch_.samples;
    std::erase_if(samples, [&](const SurfaceSample& sample) {
      const Plane* plane = PlaneOver(sample);
      return (plane != nullptr && plane->bounds_piece) || IsLevelWithSupport(sample.point);
    });
    std::ranges::sort(samples, {}, &SurfaceSample::distance);
    for (const SurfaceSample& sample : samples) {
      const Plane* plane = PlaneOver(sample);
      if (plane == nullptr) {
        AddNewSurface(sample);
      } else if (!plane->bounds_piece) {
        // It carries a face or an edge whose vertices overhang.
        const CorePoint core = NearestOnCore(piece_, sample.point);
        const float cosine = -glm::dot(core.normal, plane->normal);
        if (cosine > (round_ ? kSameNormal : kSameSurface)) {
          AddContact(core.point, plane->normal, (core.distance - piece_.radius) / cosine, false);
        }
      }
    }
  }

  void AddNewSurface(SurfaceSample sample) {
    if (piece_.kind == ShapeKind::kSphere) {
      // A sphere rolls on the smooth surface, so the noise of raw samples must not block it.
      if (++refinements_ > kMaxPlanes) return;
      const auto smooth = NearestSolid(scene_, sample.point, 2 * sample.spacing);
      if (smooth && !smooth->on_rim)
        std::tie(sample.point, sample.normal) = std::pair(smooth->point, smooth->normal);
      if (PlaneOver(sample) != nullptr) return;
    }
    const Vec3 lowest = piece_.CoreSupport(-sample.normal);
    const float height = glm::dot(sample.normal, lowest - sample.point);
    const float aside_squared = LengthSquared(lowest - sample.point) - height * height;
    Vec3 core = lowest;
    Vec3 normal = sample.normal;
    float separation = height - piece_.radius;
    // Further aside than its neighbours, the sample is a point that meets the piece's own face.
    if (aside_squared > Square(sample.spacing)) {
      const CorePoint nearest = NearestOnCore(piece_, sample.point);
      const float cosine = -glm::dot(nearest.normal, sample.normal);
      const bool cuts_deep = separation < -std::max(2 * sample.spacing, search_.margin);
      if (cosine < (cuts_deep ? kLeastFacingWhenDeep : kLeastFacing)) return;
      core = nearest.point;
      normal = -nearest.normal;
      separation = nearest.distance - piece_.radius;
    }
    AddContact(core, normal, separation, false);
    AddPlane(sample.point, normal);
  }

  // A vertex in a corner is nearest to one surface, or to the crease, and touches two. The other is
  // found from a little further along it.
  void AddSecondSurfaces() {
    for (const Vertex& vertex : scratch_.vertices) {
      if (!vertex.nearest) continue;
      absl::InlinedVector<Vec3, kMostSurfacesPerVertex> tried{vertex.normal};
      for (const Plane& plane : planes_) {
        const auto is_like = [&](Vec3 normal) {
          return glm::dot(normal, plane.normal) > kSameSurface;
        };
        if (plane.HeightOf(vertex.position) - piece_.radius > search_.margin ||
            tried.size() == kMostSurfacesPerVertex || std::ranges::any_of(tried, is_like)) {
          continue;
        }
        tried.push_back(plane.normal);
        const Vec3 inward = Sideways(center_ - vertex.position, plane.normal);
        const float share = std::min(0.5F, 2 * search_.unseen.depth / glm::length(inward));
        const Vec3 place = vertex.position + share * inward - piece_.radius * plane.normal;
        const auto found = NearestSolid(scene_, place, 2 * search_.margin);
        if (!found || found->on_rim || !is_like(found->normal) ||
            !Faces(found->point, found->normal)) {
          continue;
        }
        const CorePoint core = NearestOnCore(piece_, found->point);
        const float cosine = -glm::dot(core.normal, found->normal);
        if (cosine > kSameSurface) {
          AddContact(core.point, found->normal, (core.distance - piece_.radius) / cosine, true);
        }
      }
    }
  }

  // Points that touch are reduced apart from those that may, so that the latter displace none.
  void Reduce(Cluster& cluster) {
    const Vec3 normal = NormalizeOr(cluster.normal_sum, cluster.first_normal);
    std::vector<ManifoldPoint>& points = cluster.points;
    float deepest = kInfinity;
    for (ManifoldPoint& point : points) {
      point.point -= (piece_.radius + 0.5F * point.separation) * normal;
      deepest = std::min(deepest, point.separation);
    }
    auto apart = points.end();
    if (points.size() > Manifold::kMaxPoints) {
      apart = std::partition(points.begin(), points.end(), [&](const ManifoldPoint& point) {
        return point.separation <= deepest + kBearingPerTouch * search_.touch;
      });
    }
    for (const std::span<const ManifoldPoint> tier :
         {std::span(points.begin(), apart), std::span(apart, points.end())}) {
      if (!tier.empty())
        result_.manifolds.push_back({ReduceManifold(normal, tier), cluster.footing});
    }
  }

  const SceneState& scene_;
  const Convex& piece_;
  const SceneSearch& search_;
  Scratch& scratch_;
  Vec3 center_;
  bool round_;
  size_t cluster_count_ = 0;
  size_t refinements_ = 0;
  absl::InlinedVector<Plane, kMaxPlanes> planes_;
  SceneManifolds result_;
};

}  // namespace

SceneManifolds FindSceneManifolds(const SceneState& scene, const Convex& piece,
                                  const SceneSearch& search) {
  thread_local Scratch scratch;
  return ManifoldFinder(scene, piece, search, scratch).Find();
}

}  // namespace splatcollide
