#include "collision/pairs/separating_axis.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <span>

#include "collision/pairs/triangle_pair.h"
#include "geometry/hull.h"

namespace splatcollide {
namespace {

// Edges that are more nearly parallel give no axis that the faces do not.
constexpr float kParallelSineSquared = 1e-12F;

// Piece b in the frame of piece a, where all the work is done.
struct Relative {
  Relative(const Convex& a, const Convex& b)
      : rows(glm::transpose(b.axes) * a.axes), position(a.ToLocal(b.position)) {}

  [[nodiscard]] Vec3 TurnToA(Vec3 in_b) const { return in_b * rows; }
  [[nodiscard]] Vec3 TurnToB(Vec3 in_a) const { return rows * in_a; }

  Mat3 rows;  // rows[i][j] is the cosine between axis i of a and axis j of b.
  Vec3 position;
};

Vec3 Next(Vec3 v) { return {v.y, v.z, v.x}; }
Vec3 Previous(Vec3 v) { return {v.z, v.x, v.y}; }

int LargestAxis(Vec3 v) { return v.x >= v.y && v.x >= v.z ? 0 : v.y >= v.z ? 1 : 2; }

// The three axes at right angles to axis I of box a and to an axis of box b. Each radius is
// measured along the very vector that is tested, so nearly parallel edges cannot fake a gap.
template <int I>
void TryBoxEdges(Vec3 half_a, Vec3 half_b, const Relative& b, SeparatingAxis& best) {
  constexpr int kJ = (I + 1) % 3;
  constexpr int kK = (I + 2) % 3;
  const Vec3 u = b.rows[kJ];
  const Vec3 v = b.rows[kK];
  const Vec3 minors = glm::abs(glm::cross(u, v));
  const Vec3 offsets = b.position[kK] * u - b.position[kJ] * v;
  const Vec3 gaps = glm::abs(offsets) - half_a[kJ] * glm::abs(v) - half_a[kK] * glm::abs(u) -
                    Next(half_b) * Previous(minors) - Previous(half_b) * Next(minors);
  const Vec3 lengths_squared = u * u + v * v;
  // Comparing signed squares saves the roots.
  const Vec3 leads =
      gaps * glm::abs(gaps) - best.separation * std::abs(best.separation) * lengths_squared;
  if (MaxComponent(leads) <= 0) return;
  for (int j = 0; j < 3; ++j) {
    if (leads[j] <= 0 || lengths_squared[j] < kParallelSineSquared) continue;
    const float scale = 1 / std::sqrt(lengths_squared[j]);
    if (gaps[j] * scale <= best.separation) continue;
    best.separation = gaps[j] * scale;
    best.normal[I] = 0;
    best.normal[kJ] = -v[j] * std::copysign(scale, offsets[j]);
    best.normal[kK] = u[j] * std::copysign(scale, offsets[j]);
  }
}

// Gottschalk's fifteen axes. A point and a segment are boxes too.
SeparatingAxis BoxAxis(const Convex& a, const Convex& b, float enough, float bias) {
  const Relative relative(a, b);
  const Mat3 spread(glm::abs(relative.rows[0]), glm::abs(relative.rows[1]),
                    glm::abs(relative.rows[2]));
  const Vec3 gaps_a = glm::abs(relative.position) - a.half_extents - b.half_extents * spread;
  const int i = LargestAxis(gaps_a);
  SeparatingAxis face{gaps_a[i], std::copysign(1.0F, relative.position[i]) * a.axes[i]};
  if (face.separation > enough) return face;

  const Vec3 position_in_b = relative.TurnToB(relative.position);
  const Vec3 gaps_b = glm::abs(position_in_b) - b.half_extents - spread * a.half_extents;
  if (const int j = LargestAxis(gaps_b); gaps_b[j] > std::min(face.separation + bias, enough)) {
    face = {gaps_b[j], std::copysign(1.0F, position_in_b[j]) * b.axes[j]};
    if (face.separation > enough) return face;
  }

  const float to_beat = std::min(face.separation + bias, enough);
  SeparatingAxis edge{to_beat};
  TryBoxEdges<0>(a.half_extents, b.half_extents, relative, edge);
  TryBoxEdges<1>(a.half_extents, b.half_extents, relative, edge);
  TryBoxEdges<2>(a.half_extents, b.half_extents, relative, edge);
  return edge.separation > to_beat ? SeparatingAxis{edge.separation, a.axes * edge.normal} : face;
}

// Bit i of a box's vertex is set on the positive side of axis i, where face 2i + 1 lies.
constexpr std::array<HullEdge, 12> kBoxEdges = {{
    {0, 1, 2, 4},
    {2, 3, 4, 3},
    {4, 5, 5, 2},
    {6, 7, 3, 5},  // Along x.
    {0, 2, 4, 0},
    {1, 3, 1, 4},
    {4, 6, 0, 5},
    {5, 7, 5, 1},  // Along y.
    {0, 4, 0, 2},
    {1, 5, 2, 1},
    {2, 6, 3, 0},
    {3, 7, 1, 3},  // Along z.
}};

// The vertices, face planes and edges of any core, in its own frame.
class Polytope {
 public:
  explicit Polytope(const Convex& convex) {
    if (convex.data != nullptr) {
      vertices = convex.data->hull.vertices;
      faces = convex.data->hull.faces;
      edges = convex.data->hull.edges;
      center = convex.data->center;
      return;
    }
    for (int i = 0; i < 8; ++i) {
      box_vertices_[i] = convex.half_extents * (2.0F * Vec3(i % 2, i / 2 % 2, i >> 2) - 1.0F);
    }
    for (int i = 0; i < 6; ++i) {
      box_faces_[i].normal[i / 2] = i % 2 == 0 ? -1 : 1;
      box_faces_[i].offset = convex.half_extents[i / 2];
    }
  }
  Polytope(const Polytope&) = delete;
  Polytope& operator=(const Polytope&) = delete;

  [[nodiscard]] float Reach(Vec3 direction) const {
    float reach = -kInfinity;
    for (const Vec3 vertex : vertices) reach = std::max(reach, glm::dot(vertex, direction));
    return reach;
  }
  // Of a ball about `center` that lies inside.
  [[nodiscard]] float InnerRadius() const {
    float radius = kInfinity;
    for (const HullFace& face : faces) radius = std::min(radius, -Height(face, center));
    return radius;
  }
  static float Height(const HullFace& face, Vec3 point) {
    return glm::dot(face.normal, point) - face.offset;
  }

 private:
  std::array<Vec3, 8> box_vertices_;
  std::array<HullFace, 6> box_faces_;

 public:
  std::span<const Vec3> vertices = box_vertices_;
  std::span<const HullFace> faces = box_faces_;
  std::span<const HullEdge> edges = kBoxEdges;
  Vec3 center{0};
};

// The ball inside one polytope, in the frame of the other. No axis separates the polytopes by more
// than it separates this ball, which rules out most faces and edges at a glance.
struct InnerBall {
  [[nodiscard]] bool RulesOut(const HullFace& face, float to_beat) const {
    return Polytope::Height(face, center) - radius <= to_beat;
  }
  [[nodiscard]] bool RulesOut(const HullFace& left, const HullFace& right, float to_beat) const {
    const float height = std::max(Polytope::Height(left, center), Polytope::Height(right, center));
    const float allowed = to_beat + radius;
    if (height <= 0) return height <= allowed;
    // Between the two normals the height grows by at most 1 / cos(half their angle).
    return allowed > 0 &&
           2 * Square(height) <= Square(allowed) * (1 + glm::dot(left.normal, right.normal));
  }

  Vec3 center;
  float radius;
};

// Raises `best`, whose normal is in the frame of `own`, to the best of its faces.
bool TryFaces(const Polytope& own, const Polytope& other, const Relative& relative,
              const InnerBall& ball, float enough, SeparatingAxis& best) {
  bool raised = false;
  for (const HullFace& face : own.faces) {
    if (ball.RulesOut(face, best.separation)) continue;
    const float separation =
        Polytope::Height(face, relative.position) - other.Reach(-relative.TurnToB(face.normal));
    if (separation <= best.separation) continue;
    best = {separation, face.normal};
    raised = true;
    if (separation > enough) break;
  }
  return raised;
}

struct TurnedEdge {
  Vec3 start, direction, left_normal, right_normal;
};

// Only edges whose arcs cross on the Gauss map make a face of the Minkowski difference
// (Gregorius, "The Separating Axis Test between Convex Polyhedra").
void TryEdges(const Polytope& a, const Polytope& b, const Relative& relative,
              const InnerBall& ball_of_a, const InnerBall& ball_of_b, SeparatingAxis& best) {
  std::array<TurnedEdge, kMaxHullEdges> edges_of_b;
  size_t count = 0;
  for (const HullEdge& edge : b.edges) {
    const HullFace& left = b.faces[edge.left_face];
    const HullFace& right = b.faces[edge.right_face];
    if (ball_of_a.RulesOut(left, right, best.separation)) continue;
    edges_of_b[count++] = {relative.position + relative.TurnToA(b.vertices[edge.from]),
                           relative.TurnToA(b.vertices[edge.to] - b.vertices[edge.from]),
                           relative.TurnToA(left.normal), relative.TurnToA(right.normal)};
  }
  for (const HullEdge& edge : a.edges) {
    const HullFace& left = a.faces[edge.left_face];
    const HullFace& right = a.faces[edge.right_face];
    if (ball_of_b.RulesOut(left, right, best.separation)) continue;
    const Vec3 start = a.vertices[edge.from];
    const Vec3 direction = NormalizeOr(a.vertices[edge.to] - start, Vec3(0));
    for (const TurnedEdge& other : std::span(edges_of_b).first(count)) {
      const float side = glm::dot(other.left_normal, direction);
      if (side * glm::dot(other.right_normal, direction) >= 0 ||
          side * glm::dot(left.normal, other.direction) <= 0 ||
          side * glm::dot(right.normal, other.direction) >= 0) {
        continue;
      }
      Vec3 normal = NormalizeOr(glm::cross(direction, other.direction), left.normal);
      if (glm::dot(normal, left.normal + right.normal) < 0) normal = -normal;
      if (glm::dot(normal, other.start - start) <= best.separation) continue;
      // Rounding can pass nearly parallel edges that support neither shape, so measure in full.
      const float separation = glm::dot(normal, relative.position) - a.Reach(normal) -
                               b.Reach(-relative.TurnToB(normal));
      if (separation > best.separation) best = {separation, normal};
    }
  }
}

SeparatingAxis HullAxis(const Convex& a, const Convex& b, float enough, float bias) {
  const Polytope core_a(a);
  const Polytope core_b(b);
  const Relative b_in_a(a, b);
  const Relative a_in_b(b, a);
  const InnerBall ball_of_a{a_in_b.position + a_in_b.TurnToA(core_a.center), core_a.InnerRadius()};
  const InnerBall ball_of_b{b_in_a.position + b_in_a.TurnToA(core_b.center), core_b.InnerRadius()};

  SeparatingAxis face;
  TryFaces(core_a, core_b, b_in_a, ball_of_b, enough, face);
  face.normal = a.axes * face.normal;
  if (face.separation > enough) return face;

  SeparatingAxis rival{std::min(face.separation + bias, enough)};
  if (TryFaces(core_b, core_a, a_in_b, ball_of_a, enough, rival)) {
    face = {rival.separation, b.axes * -rival.normal};
    if (face.separation > enough) return face;
  }

  const float to_beat = std::min(face.separation + bias, enough);
  SeparatingAxis edge{to_beat};
  TryEdges(core_a, core_b, b_in_a, ball_of_a, ball_of_b, edge);
  return edge.separation > to_beat ? SeparatingAxis{edge.separation, a.axes * edge.normal} : face;
}

// The triangle is in the polytope's frame, and so is the normal that `best` is raised to. A side of
// it makes an axis with each edge whose arc on the Gauss map crosses the plane across that side.
void TryEdges(const Triangle& triangle, const Polytope& core, SeparatingAxis& best) {
  std::array<float, kMaxHullFaces> along;
  for (int i = 0; i < 3; ++i) {
    const Vec3 side = triangle.Side(i);
    for (size_t face = 0; face < core.faces.size(); ++face) {
      along[face] = glm::dot(core.faces[face].normal, side);
    }
    for (const HullEdge& edge : core.edges) {
      const float left = along[edge.left_face];
      const float right = along[edge.right_face];
      if ((left > 0) == (right > 0)) continue;
      // A blend of the two normals stays on the arc, however parallel the edges are.
      const Vec3 outward = std::abs(right) * core.faces[edge.left_face].normal +
                           std::abs(left) * core.faces[edge.right_face].normal;
      const float gap = triangle.LowAlong(outward) - glm::dot(outward, core.vertices[edge.from]);
      const float length_squared = LengthSquared(outward);
      // Comparing signed squares saves the roots.
      if (gap * std::abs(gap) <= best.separation * std::abs(best.separation) * length_squared ||
          length_squared < FLT_MIN) {
        continue;
      }
      const float scale = 1 / std::sqrt(length_squared);
      best = {gap * scale, -scale * outward};
    }
  }
}

}  // namespace

SeparatingAxis FindSeparatingAxis(const Triangle& a, const Convex& b, float enough, float bias) {
  const Polytope core(b);
  Triangle local = a;
  for (Vec3& corner : local.corners) corner = b.ToLocal(corner);
  SeparatingAxis rival;
  for (const HullFace& face : core.faces) {
    const float separation = local.LowAlong(face.normal) - face.offset;
    if (separation > rival.separation) rival = {separation, -face.normal};
  }
  if (rival.separation <= enough) TryEdges(local, core, rival);
  rival.normal = b.axes * rival.normal;
  if (rival.separation > enough) return rival;

  const float in_front = a.Height(b.CoreSupport(-a.normal));
  const float behind = -a.Height(b.CoreSupport(a.normal));
  const SeparatingAxis face{std::max(in_front, behind), in_front >= behind ? a.normal : -a.normal};
  return rival.separation > face.separation + bias ? rival : face;
}

SeparatingAxis FindSeparatingAxis(const Convex& a, const Convex& b, float enough, float bias) {
  return a.data == nullptr && b.data == nullptr ? BoxAxis(a, b, enough, bias)
                                                : HullAxis(a, b, enough, bias);
}

}  // namespace splatcollide
