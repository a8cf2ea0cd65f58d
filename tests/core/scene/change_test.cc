// Scene memory over time: things that move, mirrors, cameras that come nearer, and several at once.
#include "collision/surface/solid_surface.h"
#include "scene_helpers.h"
#include "splatcollide/world.h"

namespace splatcollide::testing {
namespace {

const AnalyticScene kFloor = AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0});

// 320x240, with the default's field of view.
View Small(View view) {
  view.width = 320;
  view.height = 240;
  view.focal = 250;
  return view;
}

Rendering Sky() { return AnalyticScene().Render(Small(View::LookAt({0, 1, 0}, {0, 3, 1}))); }

DepthFrame From(const char* source, const Rendering& rendering) {
  DepthFrame frame = rendering.Frame();
  frame.source = source;
  return frame;
}

bool StopsAThrownBall(const Scene& scene, Vec3 from, float wall_z) {
  World world;
  const BodyEdit add =
      AddBody{{*Shape::Sphere(0.05F), {from}}, {.velocity = Vec3(0, 0, 6), .gravity_scale = 0}};
  EXPECT_OK(world.Edit(scene, {&add, 1}).status());
  EXPECT_OK(world.Step(scene, 1.0 / 60, 8).status());
  return world.States()[0].pose.position.z < wall_z + 0.1F;
}

TEST(ChangeTest, ASlabThatMovesThroughSeenSpaceStopsABall) {
  const AnalyticScene wall = AnalyticScene().AddPlane({0, 0, 4}, {0, 0, -1});
  for (const Vec3 step :
       {Vec3(0, 0, -0.005), Vec3(0, 0, -0.03), Vec3(0, 0, 0.02), Vec3(0.03, 0, 0)}) {
    SceneBuilder builder;
    Show(builder, wall.Render(Small({})), 20);
    int stopped = 0;
    for (int frame = 1; frame < 32; ++frame) {
      const Vec3 center = Vec3(-0.3, 0, 2.5) + static_cast<float>(frame) * step;
      Show(builder, AnalyticScene(wall).AddBox(center, {0.3, 0.3, 0.02}).Render(Small({})));
      if (frame >= 12)
        stopped += StopsAThrownBall(builder.scene(), center - Vec3(0, 0, 0.4), center.z);
    }
    EXPECT_GE(stopped, 18) << "of 20, at " << step.x << ", " << step.z;
  }
}

TEST(ChangeTest, AFloorThatMirrorsTheRoomAtALowAngleStaysSolid) {
  for (const float noise : {0.0F, 0.01F}) {
    SceneBuilder builder;
    Random random(1);
    const auto show = [&](Rendering view) {
      for (float& depth : view.depth) depth += noise * random.Uniform(-1, 1);
      Show(builder, view);
    };
    for (int i = 0; i < 8; ++i) {
      show(kFloor.Render(
          Small(View::LookAt({2 * std::cos(0.785 * i), 1.6, 2 * std::sin(0.785 * i)}, {0, 0, 0}))));
    }
    Rendering low = kFloor.Render(Small(View::LookAt({2.9, 0.78, 0.3}, {0, 0, 0})));
    for (int pixel = 0; pixel < 320 * 240; ++pixel) {
      const glm::dvec3 point =
          low.view.eye + low.view.RayThrough(pixel % 320, pixel / 320) * double{low.depth[pixel]};
      if (std::max(std::abs(point.x), std::abs(point.z)) < 0.6) low.depth[pixel] = 6;
    }
    for (int i = 0; i < 60; ++i) show(low);
    for (int i = 0; i < 200; ++i) {
      const Vec3 above(random.Uniform(-0.6F, 0.6F), 0.5, random.Uniform(-0.6F, 0.6F));
      ASSERT_NEAR(RaycastSolid(builder.scene().state(), above, {0, -1, 0}, 1).distance, 0.5, 0.01)
          << noise;
    }
  }
}

TEST(ChangeTest, AnObjectSeenFromAllRoundGoesInAStillViewFromElsewhere) {
  SceneBuilder builder;
  for (int i = 0; i < 8; ++i) {
    const View view =
        Small(View::LookAt({2 * std::cos(0.785 * i), 1.2, 2 * std::sin(0.785 * i)}, {0, 0.2, 0}));
    Show(builder, AnalyticScene(kFloor).AddBall({0, 0.3, 0}, 0.3).Render(view));
  }
  Show(builder, kFloor.Render(Small(View::LookAt({1.2, 1.8, 0.5}, {0, 0, 0}))), 12);
  EXPECT_EQ(Ask(builder.scene(), {0, 0.4, 0}, 0.35F).state, State::kClear);
}

TEST(ResolutionTest, AFloorStaysFlatWhereItsVoxelsChangeSize) {
  SceneBuilder builder;
  Show(builder, kFloor.Render(View::LookAt({0, 3, 0}, {8, 0, 0})));
  for (int i = 0; i < 1000; ++i) {
    const Vec3 above(3.5F + 0.01F * static_cast<float>(i), 0.03F, 0.1F);
    const QueryResult result = Ask(builder.scene(), above);
    ASSERT_NEAR(result.distance, above.y, 0.002) << above.x;
    ASSERT_LT(DegreesBetween(result.normal, {0, 1, 0}), 2) << above.x;
  }
}

TEST(ResolutionTest, NearViewsRefineWhatFarOnesSaw) {
  const AnalyticScene table = AnalyticScene(kFloor)
                                  .AddBox({0, 0.72, 0}, {0.6, 0.03, 0.4})
                                  .AddBox({0.03, 0.8, 0.02}, {0.04, 0.05, 0.04});
  const glm::dvec3 target(0, 0.8, 0);
  SceneBuilder builder;
  for (int i = 0; i <= 30; ++i) {
    const double distance = 25 * std::pow(0.3 / 25, i / 30.0);
    Show(
        builder,
        table.Render(Small(View::LookAt(target + distance * glm::dvec3(0.2, 0.75, 0.63), target))));
    if (i == 0) {
      EXPECT_GT(builder.scene().memory().voxel_size, 0.15);
    }
  }
  Show(builder, Sky());
  const Scene scene = builder.scene();
  EXPECT_LT(scene.memory().voxel_size, 0.03);
  EXPECT_NEAR(Cast(scene, {{0.03, 2, 0.02}, {0, -1, 0}}).point.y, 0.85, 0.005);
  for (const float x : {-0.4F, -0.1F, 0.12F, 0.4F}) {
    EXPECT_NEAR(Cast(scene, {{x, 2, 0.1}, {0, -1, 0}}).point.y, 0.75, 0.005) << x;
  }
}

TEST(ResolutionTest, AWireThinnerThanAVoxelIsRemembered) {
  const AnalyticScene yard = AnalyticScene(kFloor).AddBox({0.011, 0.6, 0.004}, {0.005, 0.6, 0.005});
  SceneBuilder builder;
  for (int i = 0; i < 6; ++i) {
    Show(builder, yard.Render(View::LookAt({2 * std::cos(i), 1, 2 * std::sin(i)}, {0, 0.6, 0})));
  }
  Show(builder, Sky());
  for (float y = 0.2F; y < 1.1F; y += 0.033F) {
    EXPECT_NEAR(Ask(builder.scene(), {0.116, y, 0.004}, 0.1F).distance, 0, 0.012) << y;
  }
}

TEST(SourcesTest, EachSourceKeepsItsLatestFrameUntilItExpires) {
  const Rendering left = kFloor.Render(Small(View::LookAt({-3, 1, 0}, {-4, 0, 0})));
  const Rendering right{.view = {.eye = {3, 1, 0}, .width = 8, .height = 8, .focal = 8},
                        .depth = std::vector<float>(64, 1)};
  SceneBuilder builder = NewBuilder(false);
  const std::array pair{From("left", left), From("right", right)};
  EXPECT_OK(builder.Ingest(pair));
  EXPECT_EQ(builder.scene().stamp().frame_id, 1);
  for (uint64_t i = 0; i < Scene::kSourceLifetime; ++i) {
    ASSERT_EQ(Ask(builder.scene(), {-4, 0, 0}).state, State::kContact) << i;
    ASSERT_EQ(Ask(builder.scene(), {3, 1, 1}).state, State::kContact) << i;
    EXPECT_OK(builder.Ingest(pair[1]));
  }
  EXPECT_EQ(Ask(builder.scene(), {-4, 0, 0}).state, State::kUnknown);

  EXPECT_OK(builder.Ingest(pair[0]));
  for (size_t i = 0; i < Scene::kMaxSources; ++i) {
    EXPECT_EQ(Ask(builder.scene(), {-4, 0, 0}).state, State::kContact) << i;
    EXPECT_OK(builder.Ingest(From(std::to_string(i).c_str(), right)));
  }
  EXPECT_EQ(Ask(builder.scene(), {-4, 0, 0}).state, State::kUnknown);
}

TEST(SourcesTest, ABadBatchChangesNothing) {
  const Rendering wall = Wall(5);
  std::array pair{From("a", wall), From("a", wall)};
  SceneBuilder builder;
  EXPECT_TRUE(absl::StrContains(builder.Ingest(pair).message(), "source row 1"));
  pair[1] = From("b", wall);
  pair[1].width = 3;
  EXPECT_TRUE(absl::IsInvalidArgument(builder.Ingest(pair)));
  EXPECT_TRUE(absl::IsInvalidArgument(builder.Ingest(std::span<const DepthFrame>())));
  EXPECT_EQ(builder.scene().stamp().frame_id, 0);
  EXPECT_EQ(builder.scene().memory().bytes, 0);
}

TEST(SourcesTest, ANewObjectDoesNotFlickerBetweenTwoCameras) {
  const View facing = Small(View::LookAt({0, 1.5, 2}, {0, 0.3, 0}));
  const Rendering away = kFloor.Render(Small(View::LookAt({0, 1.5, 2}, {0, 0, 5})));
  const Rendering before = kFloor.Render(facing);
  const Rendering after = AnalyticScene(kFloor).AddBall({0, 0.6, 0}, 0.25).Render(facing);
  SceneBuilder builder;
  for (int i = 0; i < 40; ++i) {
    for (const DepthFrame& frame : {From("a", i < 20 ? before : after), From("b", away)}) {
      EXPECT_OK(builder.Ingest(frame));
      ASSERT_EQ(Ask(builder.scene(), {0, 0.6, 0.25}, 0.03F).collision, i >= 20) << i;
    }
  }
}

TEST(SourcesTest, ClearingCanTakeTheLatestFramesToo) {
  for (const bool memory : {false, true}) {
    SceneBuilder builder = NewBuilder(memory);
    Show(builder, Wall(3));
    EXPECT_OK(builder.Clear(Aabb{{-0.5, -0.5, 2}, {0.5, 0.5, 4}}, /*latest_frames=*/true));
    for (const float z : {2.5F, 3.0F, 3.5F}) {
      EXPECT_EQ(Ask(builder.scene(), {0.1, 0.1, z}).state, State::kUnknown) << memory;
    }
    EXPECT_EQ(Ask(builder.scene(), {0.6, 0, 3}).state, State::kContact);
    EXPECT_OK(builder.Clear(std::nullopt, /*latest_frames=*/true));
    EXPECT_EQ(Ask(builder.scene(), {0.6, 0, 3}).state, State::kUnknown);
    EXPECT_EQ(builder.scene().ByteSize(), 0);
  }
}

}  // namespace
}  // namespace splatcollide::testing
