// Scene memory on real depth.
#include <absl/strings/str_format.h>

#include "collision/surface/solid_surface.h"
#include "scene_helpers.h"
#include "support/agreement.h"

namespace splatcollide::testing {
namespace {

constexpr float kRadius = 0.05F;

template <class Collides>
double PercentColliding(const std::vector<Vec3>& centers, const Collides& collides) {
  return 100.0 * static_cast<double>(std::ranges::count_if(centers, collides)) /
         static_cast<double>(centers.size());
}

class RecordedTest : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const auto folder = FindRecording(GetParam());
    if (!folder) GTEST_SKIP() << "../shared/scenes/" << GetParam() << " is absent";
    recording_ = *LoadRecording(*folder);
    for (const RecordedView& view : recording_.views) EXPECT_OK(builder_.Ingest(view.Frame()));
  }

  [[nodiscard]] Hit Land(const Drop& drop, float radius) const {
    return SweepSolid(builder_.scene().state(), Convex(*Shape::Sphere(radius), {drop.start}),
                      glm::normalize(recording_.gravity), kInfinity);
  }

  // How far above its recorded contact a dropped ball first touches.
  [[nodiscard]] float DropError(const Drop& drop, float radius) const {
    return glm::distance(drop.start, drop.contact) - radius - Land(drop, radius).distance;
  }

  Recording recording_;
  SceneBuilder builder_;
};

class RoomSizedTest : public RecordedTest {};

TEST_P(RoomSizedTest, SpheresCollideOnAgreedSurfaceAndNotInOpenAir) {
  const AgreedPlaces places = FindAgreedPlaces(recording_, 5000);
  ASSERT_EQ(places.in_open_air.size(), 5000);
  const Scene scene = builder_.scene();
  const auto ours = [&](Vec3 center) { return Ask(scene, center, kRadius).collision; };
  const double found = PercentColliding(places.on_surface, ours);
  const double invented = PercentColliding(places.in_open_air, ours);
  EXPECT_GE(found, 99);
  const auto for_bodies = [&](Vec3 center) {
    return NearestSolid(scene.state(), center, kRadius).has_value();
  };
  EXPECT_GE(PercentColliding(places.on_surface, for_bodies), 99);
  EXPECT_LE(invented, 0.5);
}

TEST_P(RoomSizedTest, DropsTouchWhereTheViewsAgreeAndStayThere) {
  std::vector<float> first;
  std::vector<Aabb> supports;
  for (const auto& drop : recording_.drops) {
    first.push_back(DropError(drop, kRadius));
    const Vec3 center = drop.start + Land(drop, kRadius).distance * recording_.gravity;
    supports.push_back(Inflate({center, center}, kRadius));
  }
  for (int cycle = 0; cycle < 2; ++cycle) {
    for (const RecordedView& view : recording_.views) {
      EXPECT_OK(builder_.Ingest(view.Frame(), supports));
      for (size_t i = 0; i < first.size(); ++i) {
        EXPECT_NEAR(DropError(recording_.drops[i], kRadius), first[i], 0.005);
      }
    }
  }
  for (const float error : first) {
    absl::PrintF("%s: a drop touches %+.1f mm from its contact\n", GetParam(), 1000 * error);
    EXPECT_LE(std::abs(error), 0.035);
  }
}

TEST_P(RoomSizedTest, NoRaySlipsThroughSeenGround) {
  Random random(6);
  const Vec3 down = glm::normalize(recording_.gravity);
  int slipped = 0;
  for (const auto& drop : recording_.drops) {
    for (int i = 0; i < 3000; ++i) {
      const Vec3 target = drop.contact + 0.06F * glm::cross(random.Direction(), down);
      const Vec3 direction = glm::normalize(down + 0.6F * random.Direction());
      slipped += Cast(builder_.scene(), {target - 0.2F * direction, direction, 0.4F}).hit ? 0 : 1;
    }
  }
  EXPECT_EQ(slipped, 0);
}

TEST_P(RoomSizedTest, AFirstFrameAloneIsSolid) {
  const RecordedView& view = recording_.views[5];
  SceneBuilder builder;
  EXPECT_OK(builder.Ingest(view.Frame()));
  const Scene latest_only = SceneOf(view.Frame(), false);
  std::vector<Vec3> centers;
  for (uint32_t pixel = 0; pixel < view.width * view.height; pixel += 37) {
    const uint32_t column = pixel % view.width;
    const uint32_t row = pixel / view.width;
    const Vec3 point = view.Unproject(column, row, view.DepthAt(column, row));
    if (Ask(latest_only, point).state == State::kContact) centers.push_back(point);
  }
  const Scene scene = builder.scene();
  EXPECT_GE(PercentColliding(
                centers, [&](Vec3 c) { return Ask(scene, c, kRadius).state == State::kContact; }),
            99.5);
  EXPECT_GE(
      PercentColliding(centers,
                       [&](Vec3 c) { return NearestSolid(scene.state(), c, kRadius).has_value(); }),
      99);
}

INSTANTIATE_TEST_SUITE_P(Scenes, RoomSizedTest, ::testing::Values("cabinet", "playbot"));

class AerialTest : public RecordedTest {};

TEST_P(AerialTest, DefaultsSuitALargeSceneWhoseViewsDisagree) {
  const MemoryInfo memory = builder_.scene().memory();
  absl::PrintF("%s: voxel %.2f, %.1f MiB\n", GetParam(), memory.voxel_size,
               static_cast<double>(memory.bytes) / (1 << 20));
  EXPECT_LT(memory.bytes, 10 << 20);  // It takes 7 MiB.
  EXPECT_EQ(memory.evicted_bytes, 0);
  for (const auto& drop : recording_.drops) {
    absl::PrintF("%s: a drop touches %+.2f from its contact\n", GetParam(), DropError(drop, 1.5F));
    EXPECT_LE(std::abs(DropError(drop, 1.5F)), 1.5);
  }
}

INSTANTIATE_TEST_SUITE_P(Scenes, AerialTest, ::testing::Values("stadium"));

}  // namespace
}  // namespace splatcollide::testing
