// Finding up, and walking through places.
#include "scan/visit/under_floor.h"
#include "tiled_scene.h"

namespace splatcollide::scan {
namespace {

// The usual up is set the wrong way round, so it cannot be what finds the answer.
void ExpectUpInAnyPose(float spacing, void (*build)(TiledScene&)) {
  for (const float turn : {0.0F, 1.1F}) {
    TiledScene scene(1, spacing, turn);
    build(scene);
    const auto ground = FindGround(SampleSurface(scene.splats()), 1, -scene.up());
    ASSERT_TRUE(ground);
    EXPECT_GT(glm::dot(ground->up, scene.up()), std::cos(glm::radians(1.5F))) << turn;
    EXPECT_TRUE(ground->is_sure) << turn;
  }
}

void AddFoggyRoom(TiledScene& scene) {
  const glm::vec3 low(-2.5, 0, -2);
  const glm::vec3 high(2.5, 2.6, 2);
  for (int axis = 0; axis < 3; ++axis) {
    const glm::vec3 across = glm::mat3(1)[axis];
    scene.AddFog(low - 0.2F * across, glm::mix(high, low, across));
    scene.AddFog(glm::mix(low, high, across), high + 0.2F * across);
  }
  scene.AddBox({1.7, 0, 0}, {2.5, 0.7, 1});
}

TEST(Up, InAClosedRoomWithOneBoxAgainstAWall) {
  ExpectUpInAnyPose(0.1F, [](TiledScene& scene) {
    scene.AddBox({-2.5, 0, -2}, {2.5, 2.6, 2});
    scene.AddBox({1.9, 0, 0}, {2.5, 0.6, 0.6});
  });
}

TEST(Up, InARoomThatLooksOutOnLowerGround) {
  ExpectUpInAnyPose(0.1F, [](TiledScene& scene) {
    scene.AddBox({-2.5, 0, -2}, {2.5, 2.6, 2});
    scene.AddBox({0, 0, 0}, {1, 0.7, 1});
    scene.AddBox({3, -2, -3}, {7, -2, 3});
  });
}

TEST(Up, InARoomWhoseWallsAreFog) { ExpectUpInAnyPose(0.1F, AddFoggyRoom); }

TEST(Up, InACorridorThatIsHigherThanItIsWide) {
  ExpectUpInAnyPose(0.1F, [](TiledScene& scene) {
    scene.AddBox({-6, 0, -0.9}, {6, 3, 0.9});
    scene.AddBox({0, 0, 0.4}, {1, 0.8, 0.9});
    scene.AddBox({-3, 2.7, -0.1}, {-2.8, 3, 0.1});
  });
}

TEST(Up, OnAPathBetweenBuildingsTenTimesAsHighAsItIsWide) {
  ExpectUpInAnyPose(0.25F, [](TiledScene& scene) {
    scene.AddBox({-15, 0, -1.5}, {15, 0, 1.5});
    for (const float side : {-1.5F, 1.5F}) scene.AddBox({-15, 0, side}, {15, 30, side});
  });
}

TEST(Up, IsUnsureOfABareSheetAndAbsentFromABall) {
  TiledScene sheet(1, 0.1F);
  sheet.AddBox({-2, 0, -2}, {2, 0, 2});
  for (const glm::vec3 usual : {sheet.up(), -sheet.up()}) {
    const Ground ground = FindGround(SampleSurface(sheet.splats()), 1, usual).value();
    EXPECT_GT(glm::dot(ground.up, usual), 0.999F);
    EXPECT_FALSE(ground.is_sure);
  }
  TiledScene ball(1, 0.1F);
  ball.AddSphere(5, 8000);
  EXPECT_FALSE(FindGround(SampleSurface(ball.splats()), 1, ball.up()));
}

TEST(Visit, GoesThroughADoorAndUpStairsButNotThroughAWindow) {
  TiledScene scene(100, 0.08F);
  scene.AddBox({-4, 0, -2}, {6, 0, 2});
  scene.AddBox({-4, 4.4, -2}, {6, 4.4, 2});
  scene.AddBox({6, 0, -2}, {6, 4.4, 2});
  for (const float z : {-2.0F, 2.0F}) scene.AddBox({-4, 0, z}, {6, 4.4, z});
  scene.AddBox({0, 0, -2}, {0, 4.4, 1.2});   // A partition that leaves a door 0.8 m wide.
  scene.AddBox({-4, 0, -2}, {-4, 0.96, 2});  // A window sill, with ground outside and below it.
  scene.AddBox({-9, -2, -4}, {-4, -2, 4});
  for (const float step : {1, 2, 3, 4, 5, 6, 7, 8, 9}) {
    scene.AddBox({0.8 + 0.32 * step, 0, -2}, {1.12 + 0.32 * step, 0.2 * step, -0.88});
  }
  scene.AddBox({4, 2, -2}, {6, 2, 2});  // A loft, with floor under it.
  scene.AddBox({-3, 0.7, -1}, {-1.6, 0.7, 0});
  scene.Scan({.hints = {.up = scene.up(), .units_per_meter = 100}});

  ASSERT_TRUE(scene.plan().walk);
  EXPECT_GT(scene.ShareOfFloor(PointsIn({-3.6, 0, 0.4}, {-0.4, 0, 1.6})), 0.98);
  EXPECT_GT(scene.ShareOfFloor(PointsIn({0.4, 0, -0.4}, {5.6, 0, 1.6})), 0.98);
  EXPECT_GT(scene.ShareOfFloor(PointsIn({4.4, 2, -1.6}, {5.6, 2, 1.6})), 0.98) << "the loft";
  EXPECT_EQ(scene.ShareOfFloor(PointsIn({-2.8, 0, -0.8}, {-1.8, 0, -0.2})), 0) << "the table";
  for (const glm::vec3 eye : scene.Eyes()) EXPECT_TRUE(Within(eye, {-4, 0, -2}, {6, 4.4, 2}));
  EXPECT_GT(scene.Coverage(PointsIn({-3.9, 0, -1.9}, {-0.1, 0, 1.9})), 0.98);
  EXPECT_GT(scene.Coverage(PointsIn({-3.9, 4.4, -1.9}, {-0.1, 4.4, 1.9})), 0.98);
}

TEST(Visit, CountsNoSofaAsFloor) {
  TiledScene scene(1, 0.1F);
  scene.AddBox({-3, 0, -3}, {3, 0, 3});
  scene.AddBox({-1, 0, -0.5}, {1, 0.3, 0.5});
  scene.Scan({.hints = {.up = scene.up()}, .start = scene.ToFile({2, 1, 2})});
  const Walk& walk = scene.plan().walk.value();
  EXPECT_GT(scene.ShareOfFloor(PointsIn({-0.7, 0.3, -0.2}, {0.7, 0.3, 0.2})), 0.9) << "climbed";
  for (const FloorCell& cell : walk.floor.cells()) {
    const float height = glm::dot(walk.frame.ToScene(cell.Center()) - scene.ToFile({}), scene.up());
    ASSERT_TRUE(height < 0.25F || !cell.IsWalkable()) << height;
  }
  EXPECT_NEAR(walk.floor.WalkableSquareMeters(), 6 * 6 - 2, 2);
}

TEST(Visit, StaysInsideWallsOfFog) {
  TiledScene scene(1, 0.1F);
  AddFoggyRoom(scene);
  scene.Scan();
  ASSERT_TRUE(scene.plan().walk);
  EXPECT_GT(scene.ShareOfFloor(PointsIn({-2, 0, -1.5}, {1.2, 0, 1.5})), 0.98);
  for (const glm::vec3 eye : scene.Eyes()) EXPECT_TRUE(Within(eye, {-2.5, 0, -2}, {2.5, 2.6, 2}));
}

TEST(Visit, KeepsWithinReachOfTheStartAndNoticesAHole) {
  TiledScene scene(1, 0.2F);
  scene.AddBox({-10, 0, -10}, {5, 0, 10});
  scene.AddBox({6.2, 0, -10}, {10, 0, 10});
  scene.AddBox({5, 0, -10}, {6.2, 0, 0});
  scene.AddBox({5, 0, 1.2}, {6.2, 0, 10});
  scene.Scan({.hints = {.up = scene.up()}, .start = scene.ToFile({4, 1.6, 0}), .reach = 5});
  const Walk& walk = scene.plan().walk.value();
  EXPECT_TRUE(walk.ended_at_reach);
  EXPECT_NEAR(walk.floor.WalkableSquareMeters(), 3.14 * 5 * 5, 3);
  EXPECT_EQ(scene.ShareOfFloor(PointsIn({5.4, 0, 0.4}, {5.8, 0, 0.8}), Footing::kHole), 1);
  for (const glm::vec3 eye : scene.Eyes()) EXPECT_LT(std::hypot(eye.x - 4, eye.z), 5.01);

  Splats splats = scene.splats();
  const absl::Status status =
      PlanScan(splats, {.hints = {.up = scene.up()}, .start = scene.ToFile({0, -3, 0})}).status();
  EXPECT_NE(status.message().find("--start"), std::string::npos) << status;
}

TEST(Visit, RaysEndAtTheFloorThatItSawButNotInAPit) {
  TiledScene scene(10, 0.1F);
  scene.AddBox({-3, 0, -3}, {1, 0, 3});
  scene.AddBox({1, -1, -3}, {4, -1, 3});
  scene.Scan(
      {.hints = {.up = scene.up(), .units_per_meter = 10}, .start = scene.ToFile({0, 1, 0})});
  const Walk& walk = scene.plan().walk.value();
  const auto depth_towards = [&](glm::vec3 end) {
    const glm::vec3 eye = scene.ToFile({0, 2, 0});
    const glm::vec3 span = scene.ToFile(end) - eye;
    float depth = glm::length(span);
    EndRaysAtFloor(walk, View::Square(eye, AxesAlong(span / depth), 1), {&depth, 1});
    return depth / glm::length(span);
  };
  EXPECT_NEAR(depth_towards({-2, -2, 1}), 0.5, 0.02) << "a reflection";
  EXPECT_FLOAT_EQ(depth_towards({-2, 0, 1}), 1) << "the floor";
  EXPECT_FLOAT_EQ(depth_towards({3, -1, 0}), 1) << "the pit";
}

TEST(Visit, FewViewsStillCoverALargeGround) {
  TiledScene scene(1, 0.25F);
  scene.AddBox({-12, 0, -12}, {12, 0, 12});
  scene.AddBox({-2, 0, -2}, {2, 3, 2});
  scene.Scan({.max_views = 100});
  ASSERT_TRUE(scene.plan().walk);
  EXPECT_LE(scene.plan().views.size() + scene.plan().spare_views, 100);
  for (const Footing footing : {Footing::kOpen, Footing::kHole}) {
    EXPECT_EQ(scene.ShareOfFloor(PointsIn({-1.8, 0, -1.8}, {1.8, 0, 1.8}), footing), 0)
        << "indoors";
  }
  EXPECT_NEAR(scene.plan().walk->floor.WalkableSquareMeters(), 24 * 24 - 4 * 4, 25);
  EXPECT_GT(scene.Coverage(PointsIn({2.5, 0, -11.5}, {11.5, 0, 11.5})), 0.98);
}

}  // namespace
}  // namespace splatcollide::scan
