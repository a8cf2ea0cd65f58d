// Where the planner looks from at what cannot be walked through.
#include <numbers>

#include "tiled_scene.h"

namespace splatcollide::scan {
namespace {

TEST(Plan, ScansRoomsAtTheWrongScaleFromInsideAndIgnoresTheSky) {
  for (const float scale : {0.05F, 100.0F}) {
    SCOPED_TRACE(scale);
    TiledScene scene(scale, 0.1F);
    scene.AddBox({-5, 0, -2}, {5, 2.6, 2});
    scene.AddBox({0, 0, -2}, {0, 2.6, 0.9});  // A partition with a doorway.
    scene.AddBox({-4, 0.7, -1}, {-2, 0.7, 0.5});
    scene.AddBox({2.5, 0, -1}, {4, 1.5, 1});
    scene.AddSphere(80, 4000);
    scene.Scan();
    ASSERT_FALSE(scene.plan().walk);
    ASSERT_EQ(scene.plan().survey->side, Side::kInside);
    EXPECT_EQ(scene.plan().background_count, 4000);
    for (const glm::vec3 eye : scene.Eyes()) {
      EXPECT_TRUE(Within(eye, {-5, 0, -2}, {5, 2.6, 2}));
      EXPECT_FALSE(Within(eye, {2.5, 0, -1}, {4, 1.5, 1}));
    }
    EXPECT_GT(scene.Coverage(PointsIn({-5, 0, -2}, {2.4, 0, 2})), 0.98);
    EXPECT_GT(scene.Coverage(PointsIn({-4, 0, -1}, {-2, 0, 0.5})), 0.98) << "under the table";
    EXPECT_GT(scene.Coverage(PointsIn({4.1, 0, -1}, {5, 0, 1})), 0.9) << "behind the cupboard";
  }
}

TEST(Plan, ScansAHollowObjectFromAllRound) {
  TiledScene scene(3, 0.04F);
  scene.AddSphere(1, 8000);
  scene.Scan();
  EXPECT_FALSE(scene.plan().survey->ground_normal);
  for (const glm::vec3 eye : scene.Eyes()) EXPECT_GT(glm::length(eye), 1);
  EXPECT_EQ(scene.Coverage(Directions(300)), 1);
}

TEST(Plan, AnEmptyBoxIsACrateOrARoomByItsSizeUnlessTold) {
  const auto side_of = [](const SurveyHints& hints) {
    TiledScene scene(1, 0.1F);
    scene.AddBox({0, 0, 0}, {4, 3, 4});
    scene.Scan({.hints = hints, .max_views = 3});
    EXPECT_EQ(scene.plan().views.size(), 3);
    return Within(scene.Eyes().at(0), {0, 0, 0}, {4, 3, 4}) ? Side::kInside : Side::kOutside;
  };
  EXPECT_EQ(side_of({}), Side::kInside);
  EXPECT_EQ(side_of({.units_per_meter = 10}), Side::kOutside);
  EXPECT_EQ(side_of({.side = Side::kOutside}), Side::kOutside);
  EXPECT_EQ(side_of({.side = Side::kInside, .units_per_meter = 10}), Side::kInside);
}

TEST(Plan, ScansOpenGroundFromAboveDespiteFloaters) {
  TiledScene scene(1, 0.15F);
  scene.AddBox({-9, 0, -9}, {9, 0, 9});
  scene.AddBox({-3, 0, -3}, {3, 3, 3});
  for (const glm::vec3 point : PointsIn(glm::vec3(-14), glm::vec3(14))) {
    scene.AddDisc(point, {1, 0, 0}, 0.02F);
  }
  scene.Scan({.hints = {.side = Side::kOutside}});
  ASSERT_TRUE(scene.plan().survey->ground_normal);
  EXPECT_GT(glm::dot(*scene.plan().survey->ground_normal, scene.up()), 0.99);
  for (const glm::vec3 eye : scene.Eyes()) {
    EXPECT_GT(eye.y, 0);
    EXPECT_FALSE(Within(eye, {-3, 0, -3}, {3, 3, 3}));
  }
  EXPECT_GT(scene.Coverage(PointsIn({3.2, 0, -8.8}, {8.8, 0, 8.8})), 0.98);
  EXPECT_GT(scene.Coverage(PointsIn({-3, 3, -3}, {3, 3, 3})), 0.98);
}

TEST(Plan, AValleyIsNoRoom) {
  TiledScene scene(1, 0.5F);
  for (const glm::vec3 place : PointsIn({-50, 0, -50}, {50, 0, 50}, 30'000)) {
    const float height =
        6 * std::sin(place.x / 11) * std::cos(place.z / 9) + 3 * std::sin(place.z / 5);
    scene.AddDisc({place.x, height, place.z}, {0, 1, 0}, 0.5F);
  }
  scene.Scan({.hints = {.up = scene.up(), .units_per_meter = 0.1F}, .max_views = 4});
  EXPECT_EQ(scene.plan().survey->side, Side::kOutside);
}

TEST(Plan, ADetailedSubjectGetsCloseUps) {
  TiledScene scene(1, 0.4F);
  scene.AddBox({-10, -0.5, -10}, {10, -0.5, 10});
  scene.AddSphere(0.5F, 3000);
  scene.Scan({.hints = {.units_per_meter = 20}});
  const auto is_close = [](glm::vec3 eye) { return glm::length(eye) < 2.5F; };
  EXPECT_GE(std::ranges::count_if(scene.Eyes(), is_close), 8);
  for (const glm::vec3 eye : scene.Eyes()) EXPECT_TRUE(eye.y > -0.5F && glm::length(eye) > 0.5F);
}

TEST(Plan, ScansBareGroundFromTheGivenUp) {
  TiledScene scene(1, 0.1F);
  scene.AddBox({-3, 0, -3}, {3, 0, 3});
  scene.Scan({.hints = {.up = -scene.up(), .side = Side::kOutside}});
  for (const glm::vec3 eye : scene.Eyes()) EXPECT_LT(eye.y, 0);
  EXPECT_GT(scene.Coverage(PointsIn({-3, 0, -3}, {3, 0, 3})), 0.98);
}

TEST(Plan, AFlatSceneIsNotScannedFromUpClose) {
  Splats splats;
  for (const glm::vec3 point : PointsIn({-1, -1, 0}, {1, 1, 0}, 3000)) {
    splats.Add({.center = point, .sigmas = {0.04, 0.04, 0.001}});
  }
  const auto plan = PlanScan(splats, {});
  ASSERT_TRUE(plan.ok());
  EXPECT_GT(plan->typical_depth, 0.5);
}

TEST(Plan, AGivenRadiusDecidesWhatIsBackground) {
  TiledScene scene(1, 0.1F);
  scene.AddSphere(1, 2000);
  scene.AddSphere(1.5F, 1500);
  scene.Scan({.radius = 1.25F, .max_views = 1});
  EXPECT_EQ(scene.plan().background_count, 1500);
}

TEST(Plan, RefusesSplatsThatFormNoSurface) {
  for (const Splat& splat : {Splat{.sigmas = glm::vec3(1), .opacity = 0}, Splat{}}) {
    Splats splats;
    splats.Add(splat);
    EXPECT_TRUE(absl::IsFailedPrecondition(PlanScan(splats, {}).status()));
  }
}

TEST(Plan, RefusesCamerasThatLookAway) {
  Splats splats;
  splats.Add({.sigmas = glm::vec3(1)});
  EXPECT_FALSE(PlanScan(splats, {.cameras = {View::Square({0, 0, 5}, glm::mat3(1), 64)}}).ok());
  const auto plan = PlanScan(splats, {.cameras = {View::Square({0, 0, -5}, glm::mat3(1), 64)}});
  ASSERT_TRUE(plan.ok());
  // Half of the opaque pixels are within sqrt(ln 2) of the centre, where rays pass nearest to it.
  EXPECT_NEAR(plan->typical_depth, 5 / (1 + std::numbers::ln2 / 25), 0.005);
}

}  // namespace
}  // namespace splatcollide::scan
