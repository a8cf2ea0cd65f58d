#include <gtest/gtest.h>

#include <glm/gtc/type_ptr.hpp>

#include "splatcollide/scene.h"
#include "support/random.h"
#include "support/recording.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

using glm::dvec3;

// Turns the world by turning every camera.
Scene FuseTurned(std::vector<DepthFrame> frames, const Quat& turn, const Settings& settings) {
  SceneBuilder builder;
  EXPECT_TRUE(builder.Configure(settings).ok());
  for (DepthFrame& frame : frames) {
    // glm reads the row-major matrix as its transpose.
    const glm::dmat4 pose =
        glm::mat4_cast(glm::normalize(glm::dquat(turn))) * glm::make_mat4(frame.camera.pose.data());
    std::copy_n(glm::value_ptr(pose), 16, frame.camera.pose.begin());
    EXPECT_TRUE(builder.Ingest(frame).ok());
  }
  return builder.scene();
}

std::vector<DepthFrame> FramesOf(const auto& views) {
  std::vector<DepthFrame> frames;
  for (const auto& view : views) frames.push_back(view.Frame());
  return frames;
}

// Gravity is set the wrong way round, so it cannot be what finds the answer.
void ExpectUpInAnyPose(const std::vector<DepthFrame>& frames, Vec3 up, bool memory = true) {
  Random random(9);
  for (const Quat& turn : {Quat(0, 1, 0, 0), random.Rotation(), random.Rotation()}) {
    const auto ground =
        FuseTurned(frames, turn, {.gravity = turn * up, .memory = memory}).EstimateGround();
    ASSERT_TRUE(ground.ok()) << ground.status();
    EXPECT_LT(glm::degrees(std::acos(std::min(1.F, glm::dot(ground->up, turn * up)))), 5);
  }
}

TEST(EstimateGround, TellsAFloorFromTheCeilingAndWalls) {
  const std::vector<Rendering> views = LookAround(FurnishedRoom(), 10);
  ExpectUpInAnyPose(FramesOf(views), {0, 1, 0});
  const GroundPlane ground = *FuseTurned(FramesOf(views), {1, 0, 0, 0}, {}).EstimateGround();
  EXPECT_NEAR(ground.point.y, 0, 0.01);
  EXPECT_NEAR(ground.share, 0.2, 0.04);
}

TEST(EstimateGround, FindsTheFloorOfACorridorWhoseWallsAreLarger) {
  AnalyticScene corridor = EmptyRoom({7, 3, 1.8});
  corridor.AddBox({1, 0.3, 0.1}, {0.4, 0.3, 0.3}).AddBall({-1, 0.3, -0.1}, 0.3);
  corridor.AddBox({0, 0.5, 0.7}, {0.4, 0.5, 0.2});  // Stands against a wall.
  corridor.AddBall({0, 2.85, 0}, 0.15);             // Hangs from the ceiling.
  ExpectUpInAnyPose(FramesOf(LookAround(corridor, 10, {2.5, 1.6, 0.4})), {0, 1, 0});
}

TEST(EstimateGround, FindsTheFloorWhenAllFurnitureIsAgainstWalls) {
  AnalyticScene room = EmptyRoom({3.6, 2.8, 3});
  room.AddBox({0, 1, 1.2}, {0.8, 1, 0.3});           // A wardrobe,
  room.AddBox({-1.3, 0.25, -0.5}, {0.5, 0.25, 1});   // a bed in a corner,
  room.AddBox({1.6, 0.4, -0.3}, {0.2, 0.4, 0.5});    // a chest,
  room.AddBox({1.65, 1.8, -0.3}, {0.15, 0.3, 0.5});  // and a cupboard that hangs above it.
  ExpectUpInAnyPose(FramesOf(LookAround(room, 10, {0.9, 1.5, 0.6})), {0, 1, 0});
}

TEST(EstimateGround, PrefersTheFloorUnderTheCamerasToWiderGroundBelow) {
  AnalyticScene terrace;
  terrace.AddBox({0, -2.5, 0}, {25, 0.5, 25}).AddBox({0, -1, 0}, {3, 1, 3});
  terrace.AddBox({0, 1.3, 2.9}, {3, 1.3, 0.1}).AddBox({0.5, 0.3, 0}, dvec3(0.3));
  const Scene scene = FuseTurned(FramesOf(LookAround(terrace, 10)), {1, 0, 0, 0}, {});
  const GroundPlane ground = *scene.EstimateGround();
  EXPECT_GT(ground.up.y, 0.999F);
  EXPECT_NEAR(ground.point.y, 0, 0.02);
}

TEST(EstimateGround, WorksFromOneFrameWithMemoryOff) {
  const Rendering view = FurnishedRoom().Render(WideView({2, 1.5, 1.5}, {-0.5, 0.4, 0}));
  ExpectUpInAnyPose({view.Frame()}, {0, 1, 0}, false);
}

TEST(EstimateGround, LeavesATrueTieToGravity) {
  const std::vector<Rendering> views = LookAround(EmptyRoom(), 18, {1.7, 1.3, 1.2});
  for (const float sign : {1.F, -1.F}) {
    const Scene scene = FuseTurned(FramesOf(views), {1, 0, 0, 0}, {.gravity = Vec3(0, -sign, 0)});
    EXPECT_GT(scene.EstimateGround()->up.y * sign, 0.999F);
  }
}

TEST(EstimateGround, NeedsSomeSurface) {
  EXPECT_TRUE(absl::IsFailedPrecondition(Scene().EstimateGround().status()));
}

class RecordedGround : public ::testing::TestWithParam<const char*> {};

TEST_P(RecordedGround, IsFoundInAnyPose) {
  const auto folder = FindRecording(GetParam());
  if (!folder) GTEST_SKIP() << "the recording is absent";
  const Recording recording = *LoadRecording(*folder);
  ExpectUpInAnyPose(FramesOf(recording.views), -glm::normalize(recording.gravity));
}

INSTANTIATE_TEST_SUITE_P(, RecordedGround, ::testing::Values("cabinet", "playbot", "stadium"),
                         [](const auto& test) { return std::string(test.param); });

}  // namespace
}  // namespace splatcollide::testing
