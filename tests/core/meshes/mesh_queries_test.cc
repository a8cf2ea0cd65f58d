// Meshes as shapes, and what queries, rays, sweeps and frames find on them.
#include <gmock/gmock.h>

#include "../dynamics/simulation.h"
#include "geometry/shape_codec.h"
#include "soup.h"
#include "splatcollide/cancel.h"
#include "splatcollide/pairs.h"

namespace splatcollide::testing {
namespace {

using glm::dvec3;
using ::testing::HasSubstr;
using Corners = std::array<dvec3, 3>;

// Brute force in double precision.

double PointToSegment(dvec3 p, dvec3 a, dvec3 b) {
  const double along = a == b ? 0 : glm::dot(p - a, b - a) / glm::dot(b - a, b - a);
  return glm::distance(p, glm::mix(a, b, std::clamp(along, 0.0, 1.0)));
}

// The multiples of the triangle's two sides and of `way` that lead from its first corner to `from`.
dvec3 Solve(const Corners& t, dvec3 from, dvec3 way) {
  return glm::inverse(glm::dmat3(t[1] - t[0], t[2] - t[0], -way)) * (from - t[0]);
}
bool IsInside(dvec3 solved) { return solved.x >= 0 && solved.y >= 0 && solved.x + solved.y <= 1; }

double PointToTriangle(dvec3 p, const Corners& t) {
  const dvec3 solved = Solve(t, p, glm::normalize(glm::cross(t[1] - t[0], t[2] - t[0])));
  if (IsInside(solved)) return std::abs(solved.z);
  return std::min({PointToSegment(p, t[0], t[1]), PointToSegment(p, t[1], t[2]),
                   PointToSegment(p, t[2], t[0])});
}

double SegmentToTriangle(dvec3 a, dvec3 b, const Corners& t) {
  double least = std::min(PointToTriangle(a, t), PointToTriangle(b, t));
  if (a == b) return least;
  if (const dvec3 s = Solve(t, a, b - a); IsInside(s) && s.z >= 0 && s.z <= 1) return 0;
  for (int i = 0; i < 3; ++i) {
    least = std::min(least, PointToSegment(t[i], a, b));
    const dvec3 side = t[(i + 1) % 3] - t[i];
    const dvec3 across = glm::normalize(glm::cross(side, b - a));
    const dvec3 s = glm::inverse(glm::dmat3(side, a - b, across)) * (a - t[i]);
    if (s.x >= 0 && s.x <= 1 && s.y >= 0 && s.y <= 1) least = std::min(least, std::abs(s.z));
  }
  return least;
}

// To a sphere, capsule, box or hull that is outside the triangles. All lines between a core's
// corners cover its edges, and all triangles between them its faces.
double BruteDistance(const std::vector<Corners>& triangles, const PlacedShape& placed) {
  std::vector<dvec3> core;
  for (const Vec3 vertex : placed.shape.hull_vertices()) core.emplace_back(vertex);
  for (int i = 0; i < 8 && placed.shape.data() == nullptr; ++i) {
    const dvec3 corner =
        placed.shape.half_extents() * Vec3(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1);
    if (std::ranges::count(core, corner) == 0) core.push_back(corner);
  }
  const dvec3 center(placed.pose.position);
  double size = 0;
  for (dvec3& corner : core) {
    size = std::max(size, glm::length(corner));
    corner = center + glm::dquat(placed.pose.rotation) * corner;
  }
  double least = kInfinity;
  for (const Corners& t : triangles) least = std::min(least, PointToTriangle(core[0], t));
  for (const Corners& t : triangles) {
    if (PointToTriangle(center, t) - size > least) continue;
    for (size_t i = 0; i < core.size(); ++i) {
      for (size_t j = 0; j < i; ++j) {
        least = std::min(least, SegmentToTriangle(core[i], core[j], t));
        for (size_t k = 0; k < j; ++k) {
          for (int c = 0; c < 3; ++c) {
            least = std::min(least,
                             SegmentToTriangle(t[c], t[(c + 1) % 3], {core[i], core[j], core[k]}));
          }
        }
      }
    }
  }
  return least - placed.shape.radius();
}

// Hills and loose triangles, placed askew.
class MeshQueriesTest : public ::testing::Test {
 protected:
  MeshQueriesTest() {
    Soup soup = Soup().AddHills(4, 10, 0.4F);
    for (uint32_t i = 0; i < 30; ++i) {
      const Vec3 middle = random.InBox(-2, 2);
      const auto first = static_cast<uint32_t>(soup.vertices.size());
      for (int k = 0; k < 3; ++k) soup.vertices.push_back(middle + 0.4F * random.Gaussian());
      soup.triangles.push_back({first, first + 1, first + 2});
    }
    mesh = {soup.Mesh(), {{3, -2, 1}, random.Rotation()}};
    id = sim.Add(mesh.shape, mesh.pose.position, {.kind = BodyKind::kStatic}, mesh.pose.rotation);
    for (const auto& triangle : soup.triangles) {
      Corners& corners = triangles.emplace_back();
      for (int k = 0; k < 3; ++k) {
        corners[k] = dvec3(mesh.pose.position) +
                     glm::dquat(mesh.pose.rotation) * dvec3(soup.vertices[triangle[k]]);
      }
    }
  }

  Vec3 RandomPlace() { return mesh.pose.position + random.InBox(-2, 2); }
  // A sphere, box, capsule or hull.
  PlacedShape RandomShape() {
    return {EveryShape(random.Uniform(0.03F, 0.3F))[random.Below(4)],
            {RandomPlace(), random.Rotation()}};
  }

  Random random{1};
  Simulation sim;
  PlacedShape mesh;
  BodyId id = 0;
  std::vector<Corners> triangles;
};

TEST_F(MeshQueriesTest, RaysAgreeWithBruteForce) {
  int hits = 0;
  for (int i = 0; i < 1000; ++i) {
    const Ray ray{RandomPlace(), random.Direction(), i % 2 == 0 ? kInfinity : 2};
    double first = kInfinity;
    dvec3 normal(0);
    for (const Corners& t : triangles) {
      const dvec3 s = Solve(t, ray.origin, ray.direction);
      if (!IsInside(s) || s.z < 0 || s.z > std::min<double>(first, ray.max_distance)) continue;
      first = s.z;
      normal = glm::normalize(glm::cross(t[1] - t[0], t[2] - t[0]));
    }
    Hit hit;
    ASSERT_TRUE(sim.world.Raycast({&ray, 1}, {}, {&hit, 1}).ok());
    ASSERT_EQ(hit.hit, first < kInfinity) << i;
    if (!hit.hit) continue;
    ++hits;
    EXPECT_NEAR(hit.distance, first, 1e-4);
    EXPECT_VEC_NEAR(hit.normal, glm::faceforward(Vec3(normal), ray.direction, Vec3(normal)), 1e-4F);
    EXPECT_EQ(hit.body, id);
  }
  EXPECT_GT(hits, 200);
}

TEST_F(MeshQueriesTest, DistancesAgreeWithBruteForce) {
  int overlaps = 0;
  for (int i = 0; i < 300; ++i) {
    const PlacedShape placed = RandomShape();
    const double truth = BruteDistance(triangles, placed);
    QueryResult result;
    ASSERT_TRUE(
        sim.world.Query(sim.scene.settings(), {&placed, 1}, kInfinity, {}, {&result, 1}).ok());
    PairContact forth;
    PairContact back;
    ASSERT_TRUE(CollideShapes({&mesh, 1}, {&placed, 1}, {&forth, 1}).ok());
    ASSERT_TRUE(CollideShapes({&placed, 1}, {&mesh, 1}, {&back, 1}).ok());
    EXPECT_NEAR(forth.depth, -result.distance, 1e-5);
    EXPECT_EQ(forth.normal, -back.normal);
    ASSERT_EQ(forth.overlap, truth <= 0) << i;
    overlaps += forth.overlap ? 1 : 0;
    if (truth <= -placed.shape.radius()) continue;
    EXPECT_NEAR(result.distance, truth, 1e-5) << i;
    EXPECT_LT(BruteDistance(triangles, {Shape(), {result.point}}), 1e-5);
  }
  EXPECT_GT(overlaps, 20);
}

TEST_F(MeshQueriesTest, SweepsStopWhereBruteForceFirstTouches) {
  int hits = 0;
  for (int i = 0; i < 100; ++i) {
    PlacedShape placed = RandomShape();
    if (BruteDistance(triangles, placed) <= 0) continue;
    const Vec3 direction = random.Direction();
    const Vec3 displacement = 2.F * direction;
    Hit hit;
    ASSERT_TRUE(sim.world.Sweep({&placed, 1}, {&displacement, 1}, {}, {&hit, 1}).ok());
    hits += hit.hit ? 1 : 0;
    const Vec3 start = placed.pose.position;
    const float end = hit.hit ? hit.distance : 2;
    // Steps by the gap cannot pass through anything.
    for (float travelled = 0; travelled < end - 0.002F;) {
      placed.pose.position = start + travelled * direction;
      const double gap = BruteDistance(triangles, placed);
      ASSERT_GT(gap, 0) << i;
      travelled += std::max(static_cast<float>(gap), 0.002F);
    }
    if (!hit.hit) continue;
    placed.pose.position = start + end * direction;
    EXPECT_NEAR(BruteDistance(triangles, placed), 0, 2e-5) << i;
    EXPECT_LT(glm::dot(hit.normal, direction), 0);
  }
  EXPECT_GT(hits, 20);
}

TEST(MeshSearchTest, NoRaySlipsBetweenTriangles) {
  const Soup hills = Soup().AddHills(4, 30, 0.1F);
  Simulation sim;
  sim.Add(hills.Mesh(), Vec3(0), {.kind = BodyKind::kStatic});
  std::vector<Ray> rays;
  for (const auto& [a, b, c] : hills.triangles) {
    for (const Vec3 aim : {hills.vertices[a], 0.5F * (hills.vertices[b] + hills.vertices[c])}) {
      if (MaxComponent(glm::abs(aim)) > 1.9F) continue;
      for (const Vec3 from : {aim + Vec3(0, 1, 0), Vec3(0.3F, -5, 1)})
        rays.push_back({from, aim - from, 10});
    }
  }
  std::vector<Hit> hits(rays.size());
  ASSERT_TRUE(sim.world.Raycast(rays, {}, hits).ok());
  EXPECT_EQ(std::ranges::count(hits, false, &Hit::hit), 0);
}

TEST(MeshSearchTest, AFineTableTopAnswersAsAPlaneDoes) {
  Simulation sim;
  sim.Add(
      Soup().AddFloor(4, 200).AddQuad({2, 0, -2}, {0, -1, 0}, {0, 0, 4}, 5, 50).Scatter().Mesh(),
      Vec3(0), {.kind = BodyKind::kStatic});
  for (const Shape& shape :
       {Ball(0.1F), *Shape::Box({0.01F, 0.1F, 0.01F}), *Shape::Capsule(0.01F, 0.09F)}) {
    for (const float sunk : {0.F, 1e-5F, 0.003F, 0.05F}) {
      const PlacedShape placed{shape, {{-1, 0.1F - sunk, 0.013F}}};
      const Vec3 along(4, 0, 0.3F);
      Hit hit;
      ASSERT_TRUE(sim.world.Sweep({&placed, 1}, {&along, 1}, {}, {&hit, 1}).ok());
      EXPECT_FALSE(hit.hit) << sunk << " " << ToText(hit.normal);
      QueryResult result;
      ASSERT_TRUE(sim.world.Query(sim.scene.settings(), {&placed, 1}, 1, {}, {&result, 1}).ok());
      EXPECT_NEAR(result.distance, -sunk, 1e-6F);
      EXPECT_VEC_NEAR(result.normal, Vec3(0, 1, 0), 1e-3F) << sunk;
    }
  }
}

TEST(MeshSearchTest, ASpeckIsNoPlane) {
  const PlacedShape speck{Soup().AddFloor(1e-9F, 1).Mesh(), {}};
  const PlacedShape point{Shape(), {{3, 1e-3F, 4}}};
  PairContact contact;
  ASSERT_TRUE(CollideShapes({&speck, 1}, {&point, 1}, {&contact, 1}).ok());
  EXPECT_FLOAT_EQ(contact.depth, -5);
}

TEST(MeshSearchTest, ACompoundAnswersAsItsPartsDo) {
  Random random(2);
  const Pose pose{{5, 1, -2}, random.Rotation()};
  Simulation whole;
  Simulation apart;
  std::vector<PlacedShape> parts;
  for (int i = 0; i < 200; ++i) {
    parts.push_back({EveryShape(0.1F)[i % 4], {random.InBox(-1, 1), random.Rotation()}});
    const Pose placed = Compose(pose, parts.back().pose);
    apart.Add(parts.back().shape, placed.position, {.kind = BodyKind::kStatic}, placed.rotation);
  }
  whole.Add(*Shape::Compound(parts), pose.position, {.kind = BodyKind::kStatic}, pose.rotation);
  for (int i = 0; i < 300; ++i) {
    const PlacedShape placed{EveryShape(0.05F)[i % 5],
                             {pose.position + random.InBox(-1.5F, 1.5F), random.Rotation()}};
    const Ray ray{placed.pose.position, random.Direction(), 2};
    const auto ask = [&](const Simulation& sim) {
      QueryResult result;
      Hit by_ray;
      Hit by_sweep;
      EXPECT_TRUE(sim.world.Query(sim.scene.settings(), {&placed, 1}, 3, {}, {&result, 1}).ok());
      EXPECT_TRUE(sim.world.Raycast({&ray, 1}, {}, {&by_ray, 1}).ok());
      EXPECT_TRUE(sim.world.Sweep({&placed, 1}, {&ray.direction, 1}, {}, {&by_sweep, 1}).ok());
      return glm::min(Vec3(result.distance, by_ray.distance, by_sweep.distance), 9.F);
    };
    EXPECT_VEC_NEAR(ask(whole), ask(apart), 1e-4F) << i;
  }
}

TEST(MeshSearchTest, PixelsOfAnExcludedMeshGoAndThoseSeenThroughItStay) {
  AnalyticScene posts;
  Soup soup;
  for (const float x : {-0.5F, 0.5F}) {
    posts.AddBox({x, 0, 0.5F}, {0.2, 0.6, 0.1});
    soup.AddBox({-0.6F, -x - 0.2F, -0.1F}, {0.6F, -x + 0.2F, 0.1F});
  }
  const PlacedShape mesh{soup.Mesh(),
                         {{0, 0, 0.5F}, glm::angleAxis(glm::radians(90.F), Vec3(0, 0, 1))}};
  View view = View::LookAt({0.4, 0.5, 3}, {0, 0, 0});
  view.width = 161;
  view.height = 123;
  view.focal = 150;
  const std::vector<float> of_posts = posts.Render(view).depth;
  const Rendering rendering = AnalyticScene(posts).AddPlane({0, 0, 0}, {0, 0, 1}).Render(view);
  DepthFrame frame = rendering.Frame();
  const auto depth_of = [&] {
    Simulation sim({.memory = false});
    sim.Show(frame);
    return sim.scene.Preview(0).depth;
  };
  const std::vector<float> before = depth_of();
  frame.excluded = {&mesh, 1};
  const std::vector<float> after = depth_of();
  int gone = 0;
  for (size_t i = 0; i < before.size(); ++i) {
    if (!(before[i] > 0)) continue;
    const bool shows_post = of_posts[i] == rendering.depth[i];
    gone += shows_post ? 1 : 0;
    ASSERT_EQ(after[i] == before[i], !shows_post) << i;
  }
  EXPECT_GT(gone, 2000);
}

std::string RefusalOf(const Soup& soup) {
  const absl::Status status = Shape::TriangleMesh(soup.vertices, soup.triangles).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
  return std::string(status.message());
}

TEST(MeshShapeTest, SkipsAndCountsTrianglesWithNoArea) {
  Soup soup{{{0, 0, 0}, {1, 0, 0}, {0, 2, 0}, {3, 0, 0}, {9, 9, 9}},
            {{0, 0, 1}, {0, 1, 2}, {0, 1, 3}, {4, 4, 4}}};
  const Shape mesh = soup.Mesh();
  EXPECT_EQ(mesh.skipped_triangles(), 3);
  EXPECT_THAT(mesh.mesh_triangles(), ::testing::ElementsAre(soup.triangles[1]));
  EXPECT_EQ(mesh.mesh_vertices().size(), 5);
  soup.triangles[1] = {1, 1, 2};
  EXPECT_THAT(RefusalOf(soup), HasSubstr("4 rows with no area"));
}

TEST(MeshShapeTest, RefusesBadInputAndUses) {
  Soup soup = Soup().AddFloor(1, 1);
  const std::vector<PlacedShape> mesh = {{soup.Mesh(), {}}};
  soup.triangles[1][2] = 4;
  EXPECT_THAT(RefusalOf(soup), HasSubstr("triangles row 1 is (1, 2, 4); expected indices below"));
  soup.vertices[3].y = std::nanf("");
  EXPECT_THAT(RefusalOf(soup), HasSubstr("vertices row 3"));
  soup.triangles.resize(Shape::kMaxMeshTriangles + 1);
  EXPECT_THAT(RefusalOf(soup), HasSubstr("1000001 rows long; expected 1 to 1000000"));
  EXPECT_THAT(RefusalOf({}), HasSubstr("0 rows long"));

  Simulation sim;
  QueryResult result;
  Hit hit;
  PairContact contact;
  const Vec3 way(1, 0, 0);
  for (const absl::Status& status :
       {Shape::Compound(mesh).status(), CollideShapes(mesh, mesh, {&contact, 1}),
        sim.world.Query(sim.scene.settings(), mesh, 0, {}, {&result, 1}),
        sim.world.Sweep(mesh, {&way, 1}, {}, {&hit, 1})}) {
    EXPECT_THAT(std::string(status.message()), HasSubstr("row 0 is a triangle mesh"));
  }
}

TEST(MeshShapeTest, BuildingCanBeCancelledAndIsMetered) {
  const Soup soup = Soup().AddFloor(1, 100);
  const CancelCheck cancelled = [] { return true; };
  const auto build = [&] { return Shape::TriangleMesh(soup.vertices, soup.triangles).status(); };
  EXPECT_EQ(RunCancellable(cancelled, build).code(), absl::StatusCode::kCancelled);

  uint64_t peak = 0;
  const Allowance::MayTake note = [&](uint64_t bytes) {
    peak = bytes;
    return absl::OkStatus();
  };
  Allowance allowance(nullptr, &note);
  ASSERT_TRUE(allowance.Run([&] { build().IgnoreError(); }).ok());
  EXPECT_EQ(allowance.bytes(), 0);
  EXPECT_GE(peak, soup.Mesh().ByteSize());
  EXPECT_GT(soup.Mesh().ByteSize(), 12 * soup.vertices.size() + 16 * soup.triangles.size());
}

// Equal triangles cannot be split by place, and those of doubling sizes split one at a time.
TEST(MeshShapeTest, AwkwardTrianglesStillMakeAShallowTree) {
  Soup soup;
  for (int i = 0; i < 2000; ++i) soup.AddFloor(1, 1);
  for (float x = 1e-12F; x < 1e8F; x *= 1.2F) soup.AddQuad({x, 1, 0}, {x, 0, 0}, {0, 0, x});
  Simulation sim;
  sim.Add(soup.Mesh(), Vec3(0), {.kind = BodyKind::kStatic});
  const std::vector<Ray> rays = {{{1.5e-12F, 2, 0}, {0, -1, 0}, 9}, {{-0.2F, 2, 0}, {0, -1, 0}, 9}};
  std::vector<Hit> hits(2);
  ASSERT_TRUE(sim.world.Raycast(rays, {}, hits).ok());
  EXPECT_EQ(hits[0].distance, 1);
  EXPECT_EQ(hits[1].distance, 2);
}

TEST(MeshShapeTest, IsStoredOnceAndSurvivesDamagedBytes) {
  const Shape mesh = Soup().AddBowl(1, 2).Mesh();
  ByteWriter out;
  ShapeCodec writer;
  writer.Code(out, mesh);
  writer.Code(out, mesh);
  const auto read = [](ByteReader& in) {
    std::array<Shape, 2> shapes;
    ShapeCodec reader;
    for (Shape& shape : shapes) reader.Code(in, shape);
    return shapes;
  };
  ByteReader in(out.bytes());
  const auto [first, second] = read(in);
  ASSERT_TRUE(in.ok());
  EXPECT_EQ(first.data(), second.data());
  EXPECT_TRUE(std::ranges::equal(first.mesh_vertices(), mesh.mesh_vertices()));
  EXPECT_TRUE(std::ranges::equal(first.mesh_triangles(), mesh.mesh_triangles()));
  EXPECT_EQ(first.skipped_triangles(), 8);

  ByteReader tight(out.bytes(), kSnapshotVersion, mesh.ByteSize() - 1);
  read(tight);
  EXPECT_TRUE(tight.over_budget());
  for (size_t i = 0; i < out.bytes().size(); ++i) {
    ByteReader cut(std::string_view(out.bytes()).substr(0, i));
    read(cut);
    EXPECT_FALSE(cut.ok());
    std::string damaged = out.bytes();
    damaged[i] = '\xff';
    ByteReader reader(damaged);
    const Shape shape = read(reader)[0];
    for (const auto& triangle : shape.mesh_triangles()) {
      for (const uint32_t index : triangle) {
        ASSERT_LT(index, shape.mesh_vertices().size());
        ASSERT_TRUE(IsCoordinate(shape.mesh_vertices()[index]));
      }
    }
  }
}

}  // namespace
}  // namespace splatcollide::testing
