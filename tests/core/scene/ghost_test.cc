// Nothing is solid that is not there: along silhouettes, and in space that views saw through.
#include "geometry/checks.h"
#include "scene_helpers.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

// The greatest distance from the truth of any surface that points along the view's silhouette rays
// find near them.
double WorstGhost(const AnalyticScene& truth, const Rendering& view, bool memory) {
  SceneBuilder builder = NewBuilder({.memory = memory});
  Show(builder, view);
  std::vector<PlacedShape> probes;
  const int width = view.view.width;
  for (int row = 1; row + 1 < view.view.height; row += 3) {
    for (int column = 1; column + 1 < width; ++column) {
      const float* depth = &view.depth[row * width + column];
      const auto [near, far] =
          std::minmax({depth[0], depth[-1], depth[1], depth[-width], depth[width]});
      for (float z = near; z < std::min(far, near + 2) && far > near + 0.2F; z += 0.1F) {
        probes.push_back(
            {Shape(), {view.view.eye + view.view.RayThrough(column, row) * double{z}}});
      }
    }
  }
  std::vector<QueryResult> results(probes.size());
  EXPECT_OK(builder.scene().Query(probes, 0.08F, results));
  double worst = 0;
  for (const QueryResult& result : results) {
    if (std::isfinite(result.distance))
      worst = std::max(worst, std::abs(truth.Distance(result.point)));
  }
  return worst;
}

TEST(GhostTest, OneExactFrameOfAPillarMakesNoSurfaceAlongItsSilhouette) {
  const AnalyticScene room = AnalyticScene()
                                 .AddPlane({0, 0, 0}, {0, 0, 1})
                                 .AddPlane({0, 0, 3}, {0, 0, -1})
                                 .AddPlane({3, 0, 0}, {-1, 0, 0})
                                 .AddPlane({0, -2, 0}, {0, 1, 0})
                                 .AddPlane({0, 5, 0}, {0, -1, 0})
                                 .AddBox({1.5, 1.5, 1.5}, {0.2, 0.2, 1.5});
  const char* many = std::getenv("SPLATCOLLIDE_PILLAR_VIEWS");
  Random random(1);
  glm::dvec3 eye(0, 2, 1.5);
  glm::dvec3 target = eye + glm::dvec3(0.5, -0.866, 0.5);
  for (int i = 0; i < (many != nullptr ? std::atoi(many) : 12); ++i) {
    View view = View::LookAt(eye, target, {0, 0, 1});
    view.width = 320;
    view.height = 240;
    view.focal = i % 2 == 0 ? 250 : 160;
    for (const bool memory : {false, true}) {
      EXPECT_LT(WorstGhost(room, room.Render(view), memory), 0.05)
          << i << " with memory " << memory;
    }
    eye = {random.Uniform(-1, 0.8F), random.Uniform(0, 3), random.Uniform(0.5F, 2.5F)};
    target = Vec3(1.5) + random.InBox(-1, 1);
  }
}

TEST(GhostTest, SpaceThatThreeViewsSawThroughIsNeverHidden) {
  for (const double scale : {1.0, 6.0}) {
    AnalyticScene room = EmptyRoom({5 * scale, 2.6 * std::sqrt(scale), 4 * scale});
    room.AddBox({-scale, 0.73, 0.6 * scale}, {0.8, 0.02, 0.5}).AddBall({1.2 * scale, 0.3, 0}, 0.3);
    room.AddBox({0.3 * scale, 2, -0.5 * scale}, {0.2, 2, 0.2});
    std::vector<Rendering> views = LookAround(room, 16, {1.9 * scale, 1.2, 1.6 * scale});
    SceneBuilder builder;
    for (const Rendering& view : views) Show(builder, view);
    Show(builder, AnalyticScene().Render(WideView({0, 99, 0}, {0, 100, 1})));
    Random random(2);
    int clear = 0;
    int count = 0;
    while (count < 5000) {
      const glm::dvec3 point =
          glm::dvec3(random.InBox(-1, 1) + Vec3(0, 1, 0)) * glm::dvec3(2.5 * scale, 1.3, 2 * scale);
      const auto sees_through = [&](const Rendering& rendering) {
        const glm::dvec3 offset = point - rendering.view.eye;
        const glm::dvec3 seen = offset * rendering.view.axes;
        return std::abs(seen.x) < seen.z && std::abs(seen.y) < 0.75 * seen.z &&
               room.Raycast(rendering.view.eye, glm::normalize(offset)) > glm::length(offset) + 0.2;
      };
      if (std::ranges::count_if(views, sees_through) < 3) continue;
      const State state = Ask(builder.scene(), point).state;
      ASSERT_NE(state, State::kHidden) << ToText(point) << " at scale " << scale;
      clear += state == State::kClear ? 1 : 0;
      ++count;
    }
    EXPECT_GT(clear, 0.97 * count);
  }
}

TEST(GhostTest, NoisyViewsThatSeeTooDeepLeaveNoClearSpaceUnderTheFloor) {
  Random random(3);
  // The floor's place among memory's cells must not matter.
  for (const float height : {0.0F, 0.02F, 0.04F, 0.06F}) {
    const AnalyticScene floor = AnalyticScene().AddPlane({0, height, 0}, {0, 1, 0});
    SceneBuilder builder = NewBuilder();
    for (int i = 0; i < 12; ++i) {
      Rendering view = floor.Render(
          View::LookAt({std::cos(0.5 * i), 1.5, std::sin(0.5 * i)}, {0, 0, 0}, {0, 1, 0}));
      const float bias = 0.025F * static_cast<float>(i % 3 - 1);
      for (float& depth : view.depth) depth += bias + random.Uniform(-0.015F, 0.015F);
      Show(builder, view);
    }
    Show(builder, AnalyticScene().Render(WideView({0, 99, 0}, {0, 100, 1})));
    for (int i = 0; i < 200; ++i) {
      const Vec3 spot = random.InBox(-0.4F, 0.4F) * Vec3(1, 0, 1) + Vec3(0, height, 0);
      ASSERT_EQ(Ask(builder.scene(), spot - Vec3(0, 0.03, 0)).state, State::kHidden) << height;
      ASSERT_EQ(Ask(builder.scene(), spot + Vec3(0, 0.03, 0)).state, State::kClear) << height;
    }
  }
}

}  // namespace
}  // namespace splatcollide::testing
