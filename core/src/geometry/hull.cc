#include "geometry/hull.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>
#include <libqhull_r/libqhull_r.h>

#include <algorithm>
#include <cfloat>
#include <cstdio>
#include <cstdlib>
#include <string>

#include "geometry/checks.h"
#include "geometry/mass.h"

extern "C" {
#include <libqhull_r/poly_r.h>
}

namespace splatcollide {
namespace {

// How far rounding to float may have moved the points.
float RoundingNoise(const Aabb& bounds) {
  return 2 * FLT_EPSILON * MaxComponent(glm::max(glm::abs(bounds.min), glm::abs(bounds.max)));
}

Aabb BoundsOf(std::span<const Vec3> points) {
  Aabb bounds;
  for (const Vec3 point : points) bounds = Union(bounds, point);
  return bounds;
}

// Grows a simplex from the farthest points; the first direction with no extent names the problem.
absl::Status CheckSpansVolume(std::span<const Vec3> points, double noise) {
  constexpr std::array kProblems = {"all the same point", "all on one line",
                                    "all in one plane, so the hull is flat"};
  std::array<glm::dvec3, 3> basis{};
  for (size_t rank = 0; rank < 3; ++rank) {
    glm::dvec3 farthest{0};
    for (const Vec3 point : points) {
      glm::dvec3 rest = glm::dvec3(point) - glm::dvec3(points[0]);
      for (const glm::dvec3& axis : basis) rest -= axis * glm::dot(axis, rest);
      if (glm::dot(rest, rest) > glm::dot(farthest, farthest)) farthest = rest;
    }
    if (glm::length(farthest) <= 4 * noise) {
      return absl::InvalidArgumentError(absl::StrCat("hull points are ", kProblems[rank],
                                                     "; expected points that enclose a volume"));
    }
    basis[rank] = glm::normalize(farthest);
  }
  return absl::OkStatus();
}

// One run of Qhull (Barber, Dobkin and Huhdanpaa), whose messages go to memory and are dropped.
class QhullRun {
 public:
  QhullRun(std::span<const Vec3> points, const std::string& options)
      : points_(points), log_(open_memstream(&log_text_, &log_size_)) {
    if (log_ == nullptr) return;
    const glm::dvec3 center = Center(BoundsOf(points));
    coordinates_.reserve(3 * points.size());
    for (const Vec3 point : points) {
      for (int axis = 0; axis < 3; ++axis) coordinates_.push_back(point[axis] - center[axis]);
    }
    std::string command = "qhull Pp " + options;
    qh_zero(qh_.get(), log_);
    ok_ = qh_new_qhull(qh_.get(), 3, static_cast<int>(points.size()), coordinates_.data(), False,
                       command.data(), nullptr, log_) == 0;
  }
  QhullRun(const QhullRun&) = delete;
  QhullRun& operator=(const QhullRun&) = delete;
  ~QhullRun() {
    if (log_ == nullptr) return;
    int leaked_blocks = 0;
    int leaked_bytes = 0;
    qh_freeqhull(qh_.get(), False);
    qh_memfreeshort(qh_.get(), &leaked_blocks, &leaked_bytes);
    std::fclose(log_);
    std::free(log_text_);
  }

  // Empty if the run failed.
  [[nodiscard]] std::vector<Vec3> Vertices() const {
    std::vector<Vec3> vertices;
    if (!ok_) return vertices;
    for (vertexT* vertex = qh_->vertex_list; vertex->next != nullptr; vertex = vertex->next) {
      vertices.push_back(PointOf(vertex));
    }
    return vertices;
  }

  std::optional<Shape> ToShape() {
    if (!ok_) return std::nullopt;
    // Qhull reports errors by jumping here, so nothing below may need a destructor.
    if (setjmp(qh_->errexit) != 0) return std::nullopt;
    qh_->NOerrexit = False;
    for (facetT* facet = qh_->facet_list; facet->next != nullptr; facet = facet->next) {
      AddFace(facet);
    }
    qh_->NOerrexit = True;
    return AssembleHull(std::move(hull_));
  }

 private:
  [[nodiscard]] Vec3 PointOf(vertexT* vertex) const {
    return points_[qh_pointid(qh_.get(), vertex->point)];
  }

  void AddFace(facetT* facet) {
    setT* ring = qh_facet3vertex(qh_.get(), facet);
    const int count = qh_setsize(qh_.get(), ring);
    hull_.faces.push_back({.normal = Vec3(facet->normal[0], facet->normal[1], facet->normal[2]),
                           .corner_count = static_cast<uint32_t>(count)});
    for (int i = count - 1; i >= 0; --i) {  // Qhull's rings run clockwise from outside.
      const Vec3 point = PointOf(SETelemt_(ring, i, vertexT));
      const auto index = std::ranges::find(hull_.vertices, point) - hull_.vertices.begin();
      if (index == std::ssize(hull_.vertices)) hull_.vertices.push_back(point);
      hull_.corners.push_back(static_cast<uint16_t>(index));
    }
    qh_settempfree(qh_.get(), &ring);
  }

  std::span<const Vec3> points_;
  std::vector<double> coordinates_;
  char* log_text_ = nullptr;
  size_t log_size_ = 0;
  FILE* log_;
  std::unique_ptr<qhT> qh_ = std::make_unique<qhT>();
  bool ok_ = false;
  ConvexHull hull_;
};

// Up to `limit` vertices, each in turn the point farthest outside the hull of those before (Q9).
// Points that defeat Qhull's merging are joggled instead (QJ).
std::vector<Vec3> FarthestVertices(std::span<const Vec3> points, size_t limit, float noise) {
  const std::string options = absl::StrCat("Q9 TA", limit - 4, " W", noise);
  std::vector<Vec3> vertices = QhullRun(points, options).Vertices();
  return vertices.empty() ? QhullRun(points, options + " QJ").Vertices() : vertices;
}

// Pairs each side of a face with the one that runs the other way.
bool LinkEdges(ConvexHull& hull) {
  absl::flat_hash_map<std::pair<uint16_t, uint16_t>, uint16_t> face_of_side;
  std::vector<HullEdge> sides;
  for (size_t index = 0; index < hull.faces.size(); ++index) {
    const HullFace& face = hull.faces[index];
    for (uint32_t i = 0; i < face.corner_count; ++i) {
      const HullEdge side{hull.corners[face.first_corner + i],
                          hull.corners[face.first_corner + (i + 1) % face.corner_count],
                          static_cast<uint16_t>(index)};
      if (!face_of_side.insert({{side.from, side.to}, side.left_face}).second) return false;
      sides.push_back(side);
    }
  }
  hull.edges.clear();
  for (HullEdge side : sides) {
    const auto twin = face_of_side.find({side.to, side.from});
    if (twin == face_of_side.end() || twin->second == side.left_face) return false;
    side.right_face = twin->second;
    if (side.from < side.to) hull.edges.push_back(side);
  }
  return hull.edges.size() <= kMaxHullEdges &&
         hull.vertices.size() + hull.faces.size() == hull.edges.size() + 2;
}

// Sets each face's first corner and offset. False unless its corners lie on a supporting plane.
bool PlaceFaces(ConvexHull& hull, float flatness) {
  constexpr float kUnitTolerance = 1e-5F;  // Far above the rounding of a stored normal.
  std::vector<bool> used(hull.vertices.size());
  size_t next_corner = 0;
  for (HullFace& face : hull.faces) {
    if (face.corner_count < 3 || face.corner_count > hull.vertices.size() ||
        face.corner_count > hull.corners.size() - next_corner ||
        !(std::abs(LengthSquared(face.normal) - 1) < kUnitTolerance)) {
      return false;
    }
    face.first_corner = static_cast<uint32_t>(next_corner);
    face.offset = -kInfinity;
    for (const Vec3 vertex : hull.vertices) {
      face.offset = std::max(face.offset, glm::dot(face.normal, vertex));
    }
    for (uint32_t i = 0; i < face.corner_count; ++i) {
      const uint16_t corner = hull.corners[next_corner++];
      if (corner >= hull.vertices.size() ||
          face.offset - glm::dot(face.normal, hull.vertices[corner]) > flatness) {
        return false;
      }
      used[corner] = true;
    }
  }
  return next_corner == hull.corners.size() && std::ranges::count(used, false) == 0;
}

}  // namespace

std::optional<Shape> AssembleHull(ConvexHull hull) {
  if (hull.vertices.size() < 4 || hull.vertices.size() > Shape::kMaxHullVertices ||
      hull.faces.size() > kMaxHullFaces) {
    return std::nullopt;
  }
  auto data = std::make_shared<ShapeData>();
  data->bounds = BoundsOf(hull.vertices);
  // How far a corner may lie under its face. Stored hulls rely on these, so they may only grow.
  constexpr float kFlatnessPerSize = 1e-4F;
  constexpr float kFlatnessPerNoise = 16;
  const float flatness = kFlatnessPerSize * MaxComponent(data->bounds.max - data->bounds.min) +
                         kFlatnessPerNoise * RoundingNoise(data->bounds);
  if (!PlaceFaces(hull, flatness) || !LinkEdges(hull)) return std::nullopt;
  data->hull = std::move(hull);

  Shape shape = ShapeData::MakeShape(ShapeKind::kHull, data);
  const MassProperties mass = ComputeMassProperties(shape);
  if (mass.volume <= 0 || !Contains(data->bounds, mass.center)) return std::nullopt;
  data->center = mass.center;
  for (const Vec3 vertex : data->hull.vertices) {
    data->bounding_radius = std::max(data->bounding_radius, glm::distance(vertex, data->center));
  }
  return shape;
}

absl::StatusOr<Shape> Shape::Hull(std::span<const Vec3> points) {
  if (points.size() < 4 || points.size() > kMaxHullPoints) {
    return Invalid("hull", points.empty() ? "empty" : absl::StrCat(points.size(), " points"),
                   absl::StrCat("4 to ", kMaxHullPoints, " points, not all in one plane"));
  }
  for (size_t row = 0; row < points.size(); ++row) {
    if (!IsCoordinate(points[row])) {
      return CheckCoordinate(RowField("hull points", row), points[row]);
    }
  }
  const float noise = RoundingNoise(BoundsOf(points));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckSpansVolume(points, noise));

  // The first pass has room to spare for points that later ones swallow.
  std::vector<Vec3> vertices = FarthestVertices(points, 2 * kMaxHullVertices, noise);
  if (vertices.size() > kMaxHullVertices) {
    vertices = FarthestVertices(vertices, kMaxHullVertices, noise);
  }
  if (!vertices.empty()) {
    // Faces that are coplanar but for rounding merge, unless that breaks a very thin hull.
    for (const std::string& options :
         {absl::StrCat("C", noise), std::string(), std::string("QJ")}) {
      if (std::optional<Shape> shape = QhullRun(vertices, options).ToShape()) return *shape;
    }
  }
  return absl::InvalidArgumentError(
      "hull points are too nearly flat to tell their faces apart; expected points that enclose a "
      "volume");
}

}  // namespace splatcollide
