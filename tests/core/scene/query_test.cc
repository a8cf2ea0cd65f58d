// The meaning of states, distances, rays and sweeps.
#include "collision/surface/solid_surface.h"
#include "scene_helpers.h"
#include "support/random.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

class QueryTest : public ::testing::TestWithParam<bool> {
 protected:
  static Scene Of(const Rendering& rendering) { return SceneOf(rendering.Frame(), GetParam()); }
  static Scene Floor() {
    return Of(AnalyticScene()
                  .AddPlane({0, 0, 0}, {0, 1, 0})
                  .AddPlane({0, 0, 4}, {0, 0, -1})
                  .Render(View::LookAt({0, 1.5, -1}, {0, 0, 2})));
  }
};

TEST_P(QueryTest, AWallGivesTheFourStates) {
  const Scene scene = Of(Wall(5));
  EXPECT_EQ(Ask(scene, {2.4, 1.8, 4.5}).state, State::kClear);
  EXPECT_EQ(Ask(scene, {0, 0, 4.995}).state, State::kContact);
  EXPECT_EQ(Ask(scene, {0, 0, 5.005}).state, State::kContact);
  EXPECT_EQ(Ask(scene, {0, 0, 5.5}).state, State::kHidden);
  EXPECT_EQ(Ask(scene, {0, 0, -1}).state, State::kUnknown);
  EXPECT_EQ(Ask(scene, {9, 0, 4}).state, State::kUnknown);
  EXPECT_EQ(Ask(Scene(), {0, 0, 1}).state, State::kUnknown);
}

TEST_P(QueryTest, DistancesAreSignedWithinTheMarginAndInfiniteBeyond) {
  const Scene scene = Of(Wall(5));
  EXPECT_NEAR(Ask(scene, {1, 1, 4.87}, 0.1F).distance, 0.03, 1e-4);
  EXPECT_NEAR(Ask(scene, {1, 1, 5.04}, 0.1F).distance, -0.14, 1e-4);
  const QueryResult behind = Ask(scene, {1, 1, 5.13}, 0.1F);
  EXPECT_EQ(behind.state, State::kHidden);
  EXPECT_NEAR(behind.distance, -0.23, 1e-4);
  EXPECT_LT(DegreesBetween(behind.normal, {0, 0, -1}), 0.1);
  const QueryResult boxed = Ask(scene, {*Shape::Box(Vec3(0.1)), {{1, 1, 5.13}}});
  EXPECT_EQ(boxed.state, State::kHidden);
  EXPECT_NEAR(boxed.distance, -0.23, 1e-4);

  const QueryResult far = Ask(scene, {1, 1, 4.8}, 0.1F);
  EXPECT_EQ(far.distance, kInfinity);
  EXPECT_EQ(far.normal, Vec3(0));
  EXPECT_EQ(far.point, Vec3(0));
  EXPECT_EQ(Ask(scene, {1, 1, 5.2}, 0.1F).distance, -kInfinity);
  EXPECT_NEAR(Ask(scene, {1, 1, 3}, 0.1F, kInfinity).distance, 1.9, 1e-3);
}

TEST_P(QueryTest, ThicknessLimitsHowDeepHiddenCollides) {
  SceneBuilder builder = NewBuilder({.memory = GetParam(), .thickness = 0.3F});
  Show(builder, Wall(5));
  EXPECT_TRUE(Ask(builder.scene(), {0, 0, 5.25}).collision);
  const QueryResult deep = Ask(builder.scene(), {0, 0, 5.35});
  EXPECT_EQ(deep.state, State::kHidden);
  EXPECT_FALSE(deep.collision);
}

TEST_P(QueryTest, DepthBeyondMaxDepthMakesNoSurface) {
  SceneBuilder builder = NewBuilder({.memory = GetParam(), .max_depth = 3.0F});
  Show(builder, Wall(5));
  EXPECT_EQ(Ask(builder.scene(), {0, 0, 2}).state, State::kClear);
  EXPECT_FALSE(Ask(builder.scene(), {0, 0, 5}, 0.2F).collision);
  EXPECT_EQ(Ask(builder.scene(), {0, 0, 6}).state, State::kUnknown);
}

TEST_P(QueryTest, AThinPoleCutsAShapeOffCentre) {
  const Scene scene = Of(AnalyticScene()
                             .AddPlane({0, 0, 5}, {0, 0, -1})
                             .AddBox({0.17, 0, 2}, {0.01, 2, 0.01})
                             .Render({}));
  EXPECT_EQ(Ask(scene, {0, 0, 2.1}, 0.3F).state, State::kContact);
  EXPECT_EQ(Ask(scene, {*Shape::Box(Vec3(0.3)), {{0, 0, 2.1}}}).state, State::kContact);
  EXPECT_EQ(Ask(scene, {-0.2, 0, 2}, 0.3F).state, State::kClear);
  // From the side, where the camera saw no face.
  const Hit hit = Sweep(scene, {*Shape::Sphere(0.1F), {{-0.5, 0, 1.99}}}, {1, 0, 0});
  EXPECT_NEAR(hit.distance, 0.56, 0.012);
}

TEST_P(QueryTest, AFloorSeenAtAGrazingAngleHasNoGaps) {
  const Scene scene = Of(AnalyticScene().AddPlane({0, 1.5, 0}, {0, -1, 0}).Render({}));
  for (float z = 4; z < 30; z += 0.173F) {
    SCOPED_TRACE(z);
    EXPECT_NEAR(Ask(scene, {0.3, 1.48, z}).distance, 0.02, 0.003);
    EXPECT_NEAR(Ask(scene, {*Shape::Box(Vec3(0.03)), {{0.3, 1.48, z}}}).distance, -0.01, 0.003);
    EXPECT_NEAR(Cast(scene, {{0.3, 1, z}, {0, 1, 0}}).distance, 0.5, 0.003);
    EXPECT_NEAR(Sweep(scene, {*Shape::Sphere(0.05F), {{0.3, 1, z}}}, {0, 1, 0}).distance, 0.45,
                0.003);
  }
}

TEST_P(QueryTest, RaysKeepToTheirRangeAndTheSeenSide) {
  const Scene scene = Of(Wall(5));
  EXPECT_NEAR(Cast(scene, {{0, 0, 0}, {0, 0, 1e-20}}).distance, 5, 1e-4);
  EXPECT_NEAR(Cast(scene, {{0, 0, -3}, {0.3, 0, 0.8}}).distance, 10 * std::hypot(0.3, 0.8), 1e-3);
  EXPECT_NEAR(Cast(scene, {{1, 1, 4.999}, {0, 0, 1}}).distance, 0.001, 1e-4);
  EXPECT_FALSE(Cast(scene, {{0, 0, 0}, {0, 0, 1}, 4.99F}).hit);
  EXPECT_FALSE(Cast(scene, {{0, 0, 6}, {0, 0, -1}}).hit);
  EXPECT_FALSE(Cast(scene, {{0, 0, 4}, {1, 0, 0}}).hit);
}

TEST_P(QueryTest, SweepsPassThroughABackAsRaysDo) {
  const Scene scene = Of(Wall(5));
  for (const Shape& shape : {*Shape::Sphere(0.01F), *Shape::Sphere(0.2F), *Shape::Box(Vec3(0.15)),
                             *Shape::Capsule(0.1F, 0.2F)}) {
    for (const float aside : {0.0F, 1.0F, 4.0F}) {
      const PlacedShape behind{shape, {{-2, 0, 5.4}, glm::normalize(Quat(1, 0.2, 0.3, 0.1))}};
      const Vec3 move(aside, 0, -0.8);
      EXPECT_FALSE(Cast(scene, {behind.pose.position, move}).hit);
      const Hit hit = Sweep(scene, behind, move);
      EXPECT_FALSE(hit.hit) << aside;
      EXPECT_EQ(hit.state, State::kClear);
    }
  }
  // Bodies and characters still stop in it.
  const Convex ball(*Shape::Sphere(0.2F), {{0, 0, 5.4}});
  EXPECT_TRUE(SweepSolid(scene.state(), ball, {0, 0, -1}, 1).hit);
}

TEST_P(QueryTest, ARimStopsASweepThatRisesIntoIt) {
  const Scene scene = Of(AnalyticScene().AddBox({0, 0, 3}, {0.5, 0.5, 0.01}).Render({}));
  const Hit hit = Sweep(scene, {*Shape::Sphere(0.2F), {{-1.5, 0, 3.15}}}, {2, 0, -0.4});
  EXPECT_NEAR(hit.distance, 0.8 * std::hypot(1, 0.2), kVoxel);
}

TEST_P(QueryTest, ARayIntoAShadowMeetsNothing) {
  const Scene scene = Of(AnalyticScene().AddBox({0, 0, 2}, Vec3(0.3)).Render({}));
  EXPECT_FALSE(Cast(scene, {{-2, 0, 4}, {1, 0, 0}}).hit);
}

TEST_P(QueryTest, ASweepSlidesAlongAFloorAndStopsAtAWall) {
  const Scene scene = Floor();
  for (const Shape& shape : {*Shape::Sphere(0.2F), *Shape::Box(Vec3(0.2))}) {
    for (const float height : {0.2F, 0.197F}) {
      const PlacedShape resting{shape, {{0, height, 1.5}}};
      EXPECT_NEAR(Sweep(scene, resting, {0, 0, 3}).distance, 2.3, kVoxel / 2);
      EXPECT_FALSE(Sweep(scene, resting, {0, 1, 0}).hit);
      EXPECT_NEAR(Sweep(scene, resting, {0, -1, 0}).distance, 0, 1e-3);
    }
  }
}

TEST_P(QueryTest, BadRowsAreNamed) {
  const Scene scene = Of(Wall(5));
  const std::vector<PlacedShape> shapes{{}, {Shape(), {{0, NAN, 0}}}};
  std::vector<QueryResult> results(2);
  EXPECT_TRUE(absl::StrContains(scene.Query(shapes, 0.05F, results).message(), "shapes row 1"));
  const std::vector<Ray> rays{{.direction = {1, 0, 0}}, {}};
  std::vector<Hit> hits(2);
  EXPECT_TRUE(absl::StrContains(scene.Raycast(rays, hits).message(), "directions row 1"));
}

TEST_P(QueryTest, ALargeBatchAnswersEachRowAsIfAlone) {
  const Scene scene = Floor();
  Random random(1);
  std::vector<PlacedShape> balls;
  std::vector<Ray> rays;
  for (int row = 0; row < 1500; ++row) {
    const float spread = row % 500 == 1 ? 1e6F : 1;
    const Vec3 place = Vec3(0, 0.5, 3) + spread * random.InBox(-1, 1);
    balls.push_back({*Shape::Sphere(0.2F), {place}});
    rays.push_back({place, random.Direction()});
  }
  std::vector<QueryResult> results(balls.size());
  std::vector<Hit> hits(rays.size());
  ASSERT_TRUE(scene.Query(balls, 0.3F, results).ok());
  ASSERT_TRUE(scene.Raycast(rays, hits).ok());
  EXPECT_GT(std::ranges::count(hits, true, &Hit::hit), 300);
  for (size_t row = 0; row < balls.size(); ++row) {
    QueryResult result;
    Hit hit;
    ASSERT_TRUE(scene.Query({&balls[row], 1}, 0.3F, {&result, 1}).ok());
    ASSERT_TRUE(scene.Raycast({&rays[row], 1}, {&hit, 1}).ok());
    ASSERT_EQ(results[row].state, result.state) << row;
    ASSERT_EQ(results[row].point, result.point) << row;
    ASSERT_EQ(hits[row].distance, hit.distance) << row;
  }
}

TEST_P(QueryTest, ALargeBatchCanBeCancelled) {
  const std::vector<PlacedShape> shapes(5000);
  std::vector<QueryResult> results(shapes.size());
  EXPECT_TRUE(absl::IsCancelled(Of(Wall(5)).Query(shapes, 0.05F, results, [] { return true; })));
}

INSTANTIATE_TEST_SUITE_P(Memory, QueryTest, ::testing::Bool());

}  // namespace
}  // namespace splatcollide::testing
