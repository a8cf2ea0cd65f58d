// A camera that moves a little each frame, whose frames are fused in part.
#include "collision/surface/solid_surface.h"
#include "scene/validate.h"
#include "scene_helpers.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

// Walks at 0.6 m/s and 60 Hz, looking at one spot of a room.
class StreamTest : public ::testing::TestWithParam<float> {
 protected:
  void Film(const AnalyticScene& solids, int frames) {
    for (int i = 0; i < frames; ++i, ++frame_) {
      const double angle = 0.006 * frame_;
      Rendering view =
          solids.Render(WideView({1.7 * std::sin(angle), 1.5, 1.7 * std::cos(angle)}, kSpot));
      for (float& depth : view.depth) depth *= 1 + GetParam() * random_.Uniform(-1, 1);
      const Scene before = builder_.scene();
      Show(builder_, view);
      ASSERT_EQ(FindFault(builder_.scene().state(), before.state()), "");
    }
  }

  // Of memory alone, along a ray down onto `point`.
  [[nodiscard]] float RememberedHeight(Vec3 point) const {
    SceneState state = builder_.scene().state();
    state.frames.clear();
    return 1 - RaycastSolid(state, {point.x, 1, point.z}, {0, -1, 0}, 2).distance;
  }

  static constexpr Vec3 kSpot{0, 0, 0};
  const AnalyticScene empty_ = EmptyRoom();
  const AnalyticScene crate_ = EmptyRoom().AddBox({0, 0.2, 0}, Vec3(0.2));
  SceneBuilder builder_;
  Random random_{1};
  int frame_ = 0;
};

// The test is repeated from each of three frames, so that it cannot pass by a brick's turn.
TEST_P(StreamTest, AChangeIsTakenInAsSoonAsIfEveryFrameWereFusedInFull) {
  Film(empty_, 20);
  for (int wait = 0; wait < 3; ++wait) {
    Film(empty_, 1);
    const Scene start = builder_.scene();
    const int start_frame = frame_;
    Film(crate_, 1);
    EXPECT_TRUE(Ask(builder_.scene(), {0, 0.4, 0}, 0.03F).collision) << wait;
    Film(crate_, 13);
    EXPECT_NEAR(RememberedHeight(kSpot), 0.4, 0.02) << wait;
    Film(crate_, 4);
    Film(empty_, 13);
    EXPECT_LT(RememberedHeight(kSpot), 0.02) << wait;
    builder_ = SceneBuilder(start);
    frame_ = start_frame;
  }
}

TEST_P(StreamTest, AllThatComesIntoViewIsRememberedTruly) {
  Film(crate_, 90);
  for (int i = 0; i < 500; ++i) {
    // The floor in front of the crate, and beside it where the crate first hid it.
    const Vec3 point(random_.Uniform(0.3F, 1), 0, random_.Uniform(-1, 0.5F));
    ASSERT_NEAR(RememberedHeight(point), 0, 0.008) << point.x << ", " << point.z;
  }
}

INSTANTIATE_TEST_SUITE_P(Noise, StreamTest, ::testing::Values(0.0F, 0.005F));

TEST(ValidatorTest, NamesABrokenInvariant) {
  const Scene scene = SceneOf(Wall(2).Frame(), true);
  EXPECT_EQ(FindFault(scene.state(), {}), "");
  SceneState broken = scene.state();
  const auto root = std::make_shared<Branch>(*broken.field->root);
  root->children[0] = nullptr;
  const auto field = std::make_shared<Field>(*broken.field);
  field->root = root;
  broken.field = field;
  EXPECT_EQ(FindFault(broken, scene.state()), "a branch's totals are not those of its children");
}

}  // namespace
}  // namespace splatcollide::testing
