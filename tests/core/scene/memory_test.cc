// What scene memory keeps, forgets and averages.
#include "collision/surface/solid_surface.h"
#include "geometry/checks.h"
#include "scene_helpers.h"

namespace splatcollide::testing {
namespace {

AnalyticScene FloorAt(double height) { return AnalyticScene().AddPlane({0, height, 0}, {0, 1, 0}); }

View Around(double angle, double height = 1.5) {
  return View::LookAt({1.5 * std::cos(angle), height, 1.5 * std::sin(angle)}, {0, 0, 0});
}

Rendering Sky() { return AnalyticScene().Render(View::LookAt({0, 1, 0}, {0, 3, 1})); }

float HeightAt(const Scene& scene, float x, float z) {
  return Cast(scene, {{x, 0.8, z}, {0, -1, 0}}).point.y;
}

bool IsSolidForBodies(const Scene& scene, Vec3 point) {
  return NearestSolid(scene.state(), point, kVoxel).has_value();
}

TEST(MemoryTest, TheFloorStaysWhenTheCameraLooksAway) {
  for (const bool memory : {true, false}) {
    SceneBuilder builder = NewBuilder(memory);
    Show(builder, FloorAt(0).Render(Around(0)));
    Show(builder, Sky());
    const Scene scene = builder.scene();
    EXPECT_EQ(Ask(scene, {0, 0.005, 0}).state, memory ? State::kContact : State::kUnknown);
    for (const float height : {0.02F, 0.07F, 0.4F}) {
      EXPECT_EQ(Ask(scene, {0, height, 0}).state, memory ? State::kClear : State::kUnknown);
      EXPECT_EQ(Ask(scene, {0, -height, 0}).state, memory ? State::kHidden : State::kUnknown);
    }
    EXPECT_EQ(Ask(scene, {5, 0.5, 0}).state, State::kUnknown);
  }
}

TEST(MemoryTest, WhatAnyViewSawThroughIsClear) {
  const AnalyticScene room = FloorAt(0).AddBox({0, 0.4, 0}, {0.1, 0.4, 0.4});
  SceneBuilder builder = NewBuilder();
  Show(builder, room.Render(Around(0, 0.6)));
  EXPECT_EQ(Ask(builder.scene(), {-0.5, 0.3, 0}).state, State::kHidden);
  Show(builder, room.Render(Around(1.6)));
  Show(builder, room.Render(Around(0, 0.6)));
  EXPECT_EQ(Ask(builder.scene(), {-0.5, 0.3, 0}).state, State::kClear);
  EXPECT_EQ(Ask(builder.scene(), {0, 0.3, 0}).state, State::kHidden);
}

TEST(MemoryTest, ManyViewsOfARoomAreTrueToAQuarterVoxel) {
  const AnalyticScene room =
      FloorAt(0).AddBall({0.4, 0.3, 0.3}, 0.3).AddBox({-0.4, 0.25, -0.2}, Vec3(0.25));
  SceneBuilder builder = NewBuilder();
  for (int i = 0; i < 10; ++i) Show(builder, room.Render(Around(0.63 * i, 1 + 0.3 * (i % 3))));
  Show(builder, Sky());
  Random random(4);
  for (int i = 0; i < 3000; ++i) {
    const Vec3 center{random.Uniform(-0.7F, 0.7F), random.Uniform(0.08F, 0.7F),
                      random.Uniform(-0.7F, 0.7F)};
    const double truth = room.Distance(center);
    if (truth < 0.05 || truth > 0.14) continue;
    const Vec3 normal = room.Normal(center);
    if (normal.y < -0.4F) continue;  // No camera sees the ball's underside.
    const Vec3 foot = center - static_cast<float>(truth) * normal;
    const Vec3 outside_box = glm::abs(foot - Vec3(-0.4, 0.25, -0.2)) - 0.25F;
    const Vec3 near_faces(glm::lessThan(glm::abs(outside_box), Vec3(kVoxel)));
    const bool at_edge =
        MaxComponent(outside_box) < kVoxel && near_faces.x + near_faces.y + near_faces.z >= 2;
    const QueryResult result = Ask(builder.scene(), center, 0.1F);
    EXPECT_NEAR(result.distance, truth - 0.1, kVoxel / (at_edge ? 2 : 4))
        << ToText(center) << " met " << ToText(result.point);
  }
}

TEST(MemoryTest, ARemovedObstacleGoesAtTheTwelfthFrame) {
  const AnalyticScene wall = AnalyticScene().AddPlane({0, 0, 5}, {0, 0, -1});
  for (const AnalyticScene& background : {wall, AnalyticScene()}) {
    SceneBuilder builder = NewBuilder();
    Show(builder, AnalyticScene(background).AddBall({0, 0, 2.3}, 0.3).Render({}), 100);
    EXPECT_EQ(Ask(builder.scene(), {0, 0, 2}).state, State::kContact);
    Show(builder, background.Render({}), 11);
    EXPECT_EQ(Ask(builder.scene(), {0, 0, 2}).state, State::kContact);
    Show(builder, background.Render({}));
    EXPECT_EQ(Ask(builder.scene(), {0, 0, 2.3}, 0.4F).state, State::kClear);
  }
}

TEST(MemoryTest, ARemovedBoxLeavesNoStubOnTheFloor) {
  SceneBuilder builder = NewBuilder();
  Show(builder, FloorAt(0).AddBox({0, 0.2, 0}, Vec3(0.2)).Render(Around(0.5)), 5);
  Show(builder, FloorAt(0).Render(Around(0.5)), 12);
  EXPECT_EQ(Ask(builder.scene(), {*Shape::Box({0.4, 0.3, 0.4}), {{0, 0.33, 0}}}).state,
            State::kClear);
}

TEST(MemoryTest, ANewObjectCountsForQueriesAtOnceAndForBodiesSoon) {
  SceneBuilder builder = NewBuilder();
  Show(builder, Wall(5), 50);
  const Rendering with_ball =
      AnalyticScene().AddPlane({0, 0, 5}, {0, 0, -1}).AddBall({0, 0, 2.3}, 0.3).Render({});
  Show(builder, with_ball);
  EXPECT_EQ(Ask(builder.scene(), {0, 0, 2}).state, State::kContact);
  EXPECT_FALSE(IsSolidForBodies(builder.scene(), {0, 0, 2}));
  Show(builder, with_ball, 7);
  EXPECT_FALSE(IsSolidForBodies(builder.scene(), {0, 0, 2}));
  Show(builder, with_ball);
  EXPECT_TRUE(IsSolidForBodies(builder.scene(), {0, 0, 2})) << "at the ninth frame";
  Show(builder, with_ball, 3);
  Show(builder, Sky());
  EXPECT_TRUE(IsSolidForBodies(builder.scene(), {0, 0, 2}));
  EXPECT_EQ(Ask(builder.scene(), {0, 0, 2.05}).state, State::kHidden);
}

TEST(MemoryTest, OtherViewsRemoveAFloater) {
  SceneBuilder builder = NewBuilder();
  Show(builder, FloorAt(0).AddBall({0, 0.3, 0}, 0.06).Render(Around(0)));
  EXPECT_TRUE(Ask(builder.scene(), {0, 0.3, 0}, 0.08F).collision);
  for (const double angle : {1.0, 2.2, 4.0}) Show(builder, FloorAt(0).Render(Around(angle)));
  EXPECT_EQ(Ask(builder.scene(), {0, 0.3, 0}, 0.08F).state, State::kClear);
}

TEST(MemoryTest, AStillCameraDoesNotOutvoteOtherViews) {
  for (const double bias : {0.06, -0.06}) {
    SceneBuilder builder = NewBuilder();
    for (const double angle : {0.3, 2.0, 3.7}) Show(builder, FloorAt(0).Render(Around(angle)));
    // Two frames in turn, so that neither is skipped as a repeat.
    const Rendering first = FloorAt(bias + 0.003).Render(Around(5.2));
    const Rendering second = FloorAt(bias - 0.003).Render(Around(5.2));
    for (int i = 0; i < 80; ++i) Show(builder, i % 2 == 0 ? first : second);
    EXPECT_NEAR(HeightAt(builder.scene(), 0, 0), bias / 4, 0.006);
  }
}

TEST(MemoryTest, ALowObjectComesAndGoesInViewsThatKnewTheFloor) {
  for (const float noise : {0.0F, 0.005F}) {
    SceneBuilder builder = NewBuilder();
    Random random(8);
    const auto show_all = [&](const AnalyticScene& solids, int rounds) {
      const std::array views{solids.Render(Around(0.3)), solids.Render(Around(2.4)),
                             solids.Render(Around(4.5))};
      for (int i = 0; i < 3 * rounds; ++i) {
        Rendering view = views[i % 3];
        for (float& depth : view.depth) depth += random.Uniform(-2 * noise, 2 * noise);
        Show(builder, view);
      }
    };
    show_all(FloorAt(0), 2);
    show_all(FloorAt(0).AddBox({0, 0, 0}, {0.3, 0.035, 0.3}), 10);
    EXPECT_NEAR(HeightAt(builder.scene(), 0.1, 0), 0.035, 0.008);
    show_all(FloorAt(0), 10);
    EXPECT_EQ(Ask(builder.scene(), {*Shape::Box({0.25, 0.1, 0.25}), {{0, 0.128, 0}}}).state,
              State::kClear);
  }
}

TEST(MemoryTest, SpaceThatTheFrameSeesThroughIsClearAtAnyMargin) {
  const AnalyticScene table = FloorAt(0).AddBox({0, 0.5, 0}, {0.4, 0.005, 0.4});
  SceneBuilder builder = NewBuilder();
  Show(builder, table.Render(Around(0)));
  Show(builder, table.Render(View::LookAt({0, 0.5, 1.5}, {0, 0.4, 0})));
  for (const float margin : {0.02F, 0.2F}) {
    EXPECT_EQ(Ask(builder.scene(), {0, 0.44, 0}, 0, margin).state, State::kClear);
  }
}

TEST(MemoryTest, AThinSlabSeenFromBothSidesStaysSolid) {
  for (const double half_thickness : {0.003, 0.01, 0.025}) {
    const AnalyticScene slab = AnalyticScene().AddBox({0, 0, 0}, {0.5, half_thickness, 0.5});
    SceneBuilder builder = NewBuilder();
    for (int i = 0; i < 8; ++i)
      Show(builder, slab.Render(Around(0.8 * i, i % 2 == 0 ? 1.2 : -1.2)), 5);
    Show(builder, Sky());
    for (const float side : {1.0F, -1.0F}) {
      EXPECT_NEAR(Cast(builder.scene(), {{0.1, side, 0.2}, {0, -side, 0}}).distance,
                  1 - half_thickness, kVoxel / 4);
      EXPECT_NEAR(Ask(builder.scene(), {0.1, 0.06F * side, 0.2}, 0.05F).distance,
                  0.01 - half_thickness, kVoxel / 4);
    }
  }
}

TEST(MemoryTest, RepeatedFramesAreSkippedAndTakeNoRoom) {
  SceneBuilder builder = NewBuilder();
  const std::array views{FloorAt(0).Render(Around(0)), FloorAt(0).Render(Around(2))};
  for (int i = 0; i < 6; ++i) Show(builder, views[i % 2]);
  const MemoryInfo before = builder.scene().memory();
  for (int i = 0; i < 20; ++i) Show(builder, views[i % 2]);
  Show(builder, views[1], 40);
  EXPECT_EQ(builder.scene().memory().bytes, before.bytes);
  EXPECT_GE(builder.scene().memory().frames_skipped, 35);
  EXPECT_FALSE(builder.scene().diagnostics().fused);
}

TEST(MemoryTest, EvictionKeepsTheBudgetAndSparesWhatBodiesRestOn) {
  constexpr uint64_t kBudget = 4 << 20;
  SceneBuilder builder = NewBuilder({.voxel_size = kVoxel, .memory_budget_bytes = kBudget});
  const Aabb keep{Vec3(-0.1), Vec3(0.1)};
  Rendering frame = FloorAt(0).Render(View::LookAt({0, 2, 0}, {0, 0, 0}, {0, 0, 1}));
  for (int i = 0; i < 20; ++i) {
    frame.view.eye.x = 2 * i;
    EXPECT_OK(builder.Ingest(frame.Frame(), {&keep, 1}));
    EXPECT_LE(builder.scene().memory().bytes, kBudget);
    EXPECT_EQ(Ask(builder.scene(), {2 * i + 1, 0, 0.8}).state, State::kContact);
  }
  EXPECT_GT(builder.scene().memory().evicted_bytes, 0);
  EXPECT_EQ(Ask(builder.scene(), {0, 0, 0}).state, State::kContact);
  EXPECT_EQ(Ask(builder.scene(), {4, 0, 0}).state, State::kUnknown);
}

TEST(MemoryTest, AFrameLargerThanTheBudgetStillAnswersInFull) {
  SceneBuilder builder = NewBuilder({.voxel_size = kVoxel, .memory_budget_bytes = 1 << 20});
  Show(builder, Wall(5), 3);
  EXPECT_LE(builder.scene().memory().bytes, 1 << 20);
  for (float y = -2.3F; y < 2.3F; y += 0.07F) {
    EXPECT_NEAR(Ask(builder.scene(), {y, y, 4.98}).distance, 0.02, 1e-3);
  }
}

TEST(MemoryTest, ClearingForgetsARegionOrEverything) {
  SceneBuilder builder = NewBuilder(Settings());
  Show(builder, Wall(5));
  EXPECT_FLOAT_EQ(builder.scene().memory().voxel_size, 0.05F);
  Show(builder, Sky());
  const Scene before = builder.scene();
  EXPECT_TRUE(absl::IsFailedPrecondition(builder.Configure({.voxel_size = 0.1F})));
  EXPECT_TRUE(absl::IsFailedPrecondition(builder.Configure({.units_per_meter = 2})));

  EXPECT_OK(builder.Clear(Aabb{{-1, -1, 4}, {1, 1, 6}}));
  EXPECT_EQ(Ask(builder.scene(), {0, 0, 5}).state, State::kUnknown);
  EXPECT_EQ(Ask(builder.scene(), {2, 0, 5}).state, State::kContact);
  EXPECT_OK(builder.Clear());
  EXPECT_EQ(builder.scene().memory().bytes, 0);
  EXPECT_OK(builder.Configure({.voxel_size = 0.1F}));
  EXPECT_EQ(Ask(before, {0, 0, 5}).state, State::kContact);

  Show(builder, Wall(5));
  EXPECT_OK(builder.Clear());
  EXPECT_EQ(Ask(builder.scene(), {0, 0, 5}).state, State::kContact);
}

}  // namespace
}  // namespace splatcollide::testing
