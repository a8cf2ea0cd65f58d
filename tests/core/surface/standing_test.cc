#include <absl/strings/match.h>
#include <gtest/gtest.h>

#include "splatcollide/surface.h"
#include "surface_helpers.h"

namespace splatcollide::testing {
namespace {

TEST(FindStandingPoints, GivesSeparatePlacesOnTheFloorWithRoomForTheCharacter) {
  const AnalyticScene room = FurnishedRoom();
  const Scene scene = RememberedRoom(room);
  const std::vector<Vec3> feet = *FindStandingPoints(scene, {.count = 6});
  ASSERT_EQ(feet.size(), 6);
  for (const Vec3& point : feet) {
    EXPECT_NEAR(point.y, 0, 0.03);
    for (const float height : {0.3F, 0.6F, 0.9F, 1.4F}) {
      EXPECT_GT(room.Distance(point + Vec3(0, height, 0)), 0.27);
    }
    for (const Vec3& other : feet) {
      EXPECT_TRUE(&other == &point || glm::distance(point, other) > 0.599F);
    }
  }

  // The table's top is nearer, and a small character fits both on it and under it.
  const Vec3 over_table(-1, 0.8F, 0.6F);
  const Vec3 beside = FindStandingPoints(scene, {.near = over_table})->at(0);
  EXPECT_NEAR(beside.y, 0, 0.03);
  EXPECT_GT(room.Distance(beside + Vec3(0, 0.73F, 0)), 0.27);
  EXPECT_LT(glm::distance(beside, over_table * Vec3(1, 0, 1)), 1.3F);
  EXPECT_TRUE(FindStandingPoints(scene, {.height = 2.7F})->empty());
  EXPECT_TRUE(absl::IsCancelled(FindStandingPoints(scene, {}, [] { return true; }).status()));
}

TEST(FindStandingPoints, FindsNoneInAnEmptySceneAndNamesABadOption) {
  EXPECT_TRUE(FindStandingPoints(Scene(), {})->empty());
  const std::pair<StandingOptions, const char*> cases[] = {{{.count = 0}, "count"},
                                                           {{.count = 10'001}, "count"},
                                                           {{.near = Vec3(NAN)}, "near"},
                                                           {{.radius = 0}, "radius"},
                                                           {{.height = 0.5F}, "height"}};
  for (const auto& [options, field] : cases) {
    const absl::Status status = FindStandingPoints(Scene(), options).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status) && absl::StartsWith(status.message(), field))
        << status;
  }
  SceneBuilder weightless;
  ASSERT_TRUE(weightless.Configure({.gravity = Vec3(0)}).ok());
  EXPECT_TRUE(absl::IsFailedPrecondition(FindStandingPoints(weightless.scene(), {}).status()));
}

}  // namespace
}  // namespace splatcollide::testing
