// Every kind of shape, rays and sweeps against analytic surfaces 2 m from the camera.
#include <functional>

#include "collision/pairs/convex_pair.h"
#include "scene_helpers.h"
#include "support/simd_targets.h"

namespace splatcollide::testing {
namespace {

struct Truth {
  double distance = std::numeric_limits<double>::infinity();
  glm::dvec3 normal{0};
  glm::dvec3 point{0};
  double runner_up = distance;  // A compound's next nearest part.
};

// A convex solid in front of the default view.
struct Obstacle {
  std::string name;
  AnalyticScene scene;
  std::function<Separation(const Convex&)> separation;
  // Whether a place on it is well inside what the camera sees of one smooth face.
  std::function<bool(glm::dvec3)> is_away_from_edges;
};

bool IsWellInView(glm::dvec3 p) { return std::abs(p.x) < 0.45 * p.z && std::abs(p.y) < 0.3 * p.z; }

Obstacle PlaneObstacle(std::string name, Vec3 normal) {
  const HalfSpace solid{glm::normalize(normal), 2 * glm::normalize(normal).z};
  return {std::move(name), AnalyticScene().AddPlane({0, 0, 2}, normal),
          [solid](const Convex& piece) { return FindSeparation(solid, piece); },
          [](glm::dvec3 p) { return IsWellInView(p) && p.z < 3; }};
}

std::vector<Obstacle> Obstacles() {
  const Vec3 center(0, 0, 2.4);
  const Vec3 half(0.4, 0.35, 0.3);
  const Quat turn = glm::angleAxis(0.6F, glm::normalize(Vec3(0.6, 1, 0.1)));
  const Convex ball(*Shape::Sphere(0.4F), {center});
  const Convex box(*Shape::Box(half), {center, turn});
  const auto faces_camera = [](const Convex& solid, glm::dvec3 p) {
    return glm::dot(NearestOnCore(solid, p).normal, Vec3(glm::normalize(p))) < -0.35F;
  };
  return {PlaneObstacle("wall", {0, 0, -1}),
          PlaneObstacle("slope", {0.3, -1.2, -1}),
          {"ball", AnalyticScene().AddBall(center, 0.4),
           [ball](const Convex& piece) { return FindSeparation(ball, piece); },
           [=](glm::dvec3 p) { return faces_camera(ball, p); }},
          {"box", AnalyticScene().AddBox(center, half, turn),
           [box](const Convex& piece) { return FindSeparation(box, piece); },
           [=](glm::dvec3 p) {
             const Vec3 inset = half - glm::abs(box.ToLocal(p));
             const float middle =
                 inset.x + inset.y + inset.z - MaxComponent(inset) + MaxComponent(-inset);
             return middle > 0.06F && faces_camera(box, p);
           }}};
}

std::vector<std::pair<std::string, Shape>> Shapes() {
  Random random(3);
  std::vector<Vec3> points(14);
  for (Vec3& point : points) point = random.Direction() * Vec3(0.12, 0.08, 0.1);
  const Shape box = *Shape::Box({0.1, 0.06, 0.08});
  const std::vector<PlacedShape> parts{
      {*Shape::Sphere(0.06F), {{0.1, 0, 0}}},
      {*Shape::Box(Vec3(0.05)), {{-0.08, 0, 0}, random.Rotation()}}};
  return {{"point", Shape()},
          {"sphere", *Shape::Sphere(0.1F)},
          {"box", box},
          {"capsule", *Shape::Capsule(0.05F, 0.1F)},
          {"hull", *Shape::Hull(points)},
          {"compound", *Shape::Compound(parts)}};
}

// The pair tests, which are checked against brute force, are independent of the depth path.
Truth TruthOf(const Obstacle& obstacle, const PlacedShape& placed) {
  Truth truth;
  ForEachConvex(placed.shape, placed.pose, [&](const Convex& piece) {
    const Separation s = obstacle.separation(piece);
    truth.runner_up = std::min(truth.runner_up, std::max<double>(truth.distance, s.distance));
    if (s.distance < truth.distance) truth = {s.distance, s.normal, s.point_on_a, truth.runner_up};
  });
  return truth;
}

// A pose at about `distance` from a random place that the camera sees.
PlacedShape PoseNear(const Obstacle& obstacle, const Shape& shape, float distance, Random& random) {
  glm::dvec3 ray;
  double depth = kInfinity;
  while (depth > 4) {
    ray = {random.Uniform(-0.4F, 0.4F), random.Uniform(-0.3F, 0.3F), 1};
    depth = obstacle.scene.Raycast({0, 0, 0}, ray);
  }
  const Vec3 normal = obstacle.scene.Normal(ray * depth);
  PlacedShape placed{shape, {Vec3(ray * depth) + 0.25F * normal, random.Rotation()}};
  for (int i = 0; i < 3; ++i) {
    const Truth truth = TruthOf(obstacle, placed);
    placed.pose.position -= (truth.distance - distance) * truth.normal;
  }
  return placed;
}

struct Worst {
  void Add(double distance_error, double normal_error) {
    distance =
        std::max(distance, std::isnan(distance_error) ? kInfinity : std::abs(distance_error));
    degrees = std::max(degrees, normal_error);
    ++count;
  }

  double distance = 0;
  double degrees = 0;
  int count = 0;
};

class AccuracyTest : public ::testing::TestWithParam<bool> {
 protected:
  static double Allowed() { return GetParam() ? kVoxel / 4 : 0.002; }

  static void CheckQueries(int poses) {
    for (const Obstacle& obstacle : Obstacles()) {
      const Scene scene = SceneOf(obstacle.scene.Render({}).Frame(), GetParam());
      for (const auto& [name, shape] : Shapes()) {
        SCOPED_TRACE(name + " against " + obstacle.name);
        Random random(11);
        Worst worst;
        int missed = 0;
        int invented = 0;
        for (int i = 0; i < poses; ++i) {
          const PlacedShape placed =
              PoseNear(obstacle, shape, random.Uniform(-0.03F, 0.045F), random);
          const Truth truth = TruthOf(obstacle, placed);
          const QueryResult result = Ask(scene, placed);
          const bool is_seen = obstacle.scene.Raycast({0, 0, 0}, truth.point) > 0.999;
          if (is_seen && truth.distance < 0.01 - Allowed() && !result.collision) ++missed;
          if (!obstacle.is_away_from_edges(truth.point) || truth.distance > 0.045) continue;
          if (truth.distance > 0.01 + Allowed() && result.state == State::kContact) ++invented;
          const bool has_one_normal = truth.runner_up > truth.distance + 2 * Allowed();
          worst.Add(result.distance - truth.distance,
                    has_one_normal ? DegreesBetween(result.normal, truth.normal) : 0);
          if (has_one_normal) worst.Add(obstacle.scene.Distance(result.point), 0);
        }
        EXPECT_EQ(missed, 0);
        EXPECT_EQ(invented, 0);
        EXPECT_GT(worst.count, poses / 2);
        EXPECT_LE(worst.distance, Allowed());
        EXPECT_LE(worst.degrees, 2);
      }
    }
  }

  static void CheckSweeps(int poses) {
    for (const Obstacle& obstacle : Obstacles()) {
      const Scene scene = SceneOf(obstacle.scene.Render({}).Frame(), GetParam());
      for (const auto& [name, shape] : Shapes()) {
        SCOPED_TRACE(name + " swept at " + obstacle.name);
        Random random(12);
        Worst worst;
        for (int i = 0; i < poses; ++i) {
          PlacedShape placed = PoseNear(obstacle, shape, 0, random);
          const Truth touch = TruthOf(obstacle, placed);
          if (!obstacle.is_away_from_edges(touch.point) || std::abs(touch.distance) > 1e-4 ||
              touch.runner_up < 0.03) {
            continue;
          }
          const Vec3 direction = glm::normalize(0.7F * random.Direction() - Vec3(touch.normal));
          placed.pose.position -= 0.3F * direction;
          const Hit hit = name == "point" ? Cast(scene, {placed.pose.position, 3.0F * direction})
                                          : Sweep(scene, placed, direction);
          ASSERT_TRUE(hit.hit);
          EXPECT_FALSE(Sweep(scene, placed, (hit.distance - 0.001F) * direction).hit);
          placed.pose.position += hit.distance * direction;
          const Truth at_hit = TruthOf(obstacle, placed);
          if (obstacle.is_away_from_edges(hit.point)) {
            worst.Add(at_hit.distance, DegreesBetween(hit.normal, at_hit.normal));
          } else {
            EXPECT_LE(std::abs(at_hit.distance), 3 * Allowed());  // It grazed an edge on the way.
          }
        }
        EXPECT_GT(worst.count, poses / 10);
        EXPECT_LE(worst.distance, Allowed());
        EXPECT_LE(worst.degrees, 2);
      }
    }
  }
};

// 4 obstacles x 6 shapes x 4,200 poses is over 100,000.
TEST_P(AccuracyTest, ShapesMatchAnalyticSurfaces) { CheckQueries(4200); }

TEST_P(AccuracyTest, RaysAndSweepsMatchAnalyticSurfaces) { CheckSweeps(400); }

TEST_P(AccuracyTest, EverySimdTargetIsAccurate) {
  ForEachSimdTarget([](const char* target) {
    SCOPED_TRACE(target);
    CheckQueries(40);
    CheckSweeps(60);
  });
}

INSTANTIATE_TEST_SUITE_P(Memory, AccuracyTest, ::testing::Bool());

}  // namespace
}  // namespace splatcollide::testing
