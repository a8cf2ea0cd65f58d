// Scenes tiled from flat splats, turned and scaled at will, and where the planner looks from.
#include "scan/plan.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "scan/renderer.h"
#include "scan/sampling.h"

namespace splatcollide::scan {
namespace {

// Built with y up, and stored in a frame that is turned, scaled and moved.
class TiledScene {
 public:
  TiledScene(float scale, float spacing) : scale_(scale), spacing_(spacing) {}

  void AddDisc(glm::vec3 center, glm::vec3 normal, float sigma) {
    splats_.Add({ToFile(center), scale_ * glm::vec3(sigma, sigma, 0.01F * sigma),
                 turn_ * glm::quat_cast(AxesAlong(normal)), 0.95F});
  }

  // A box with no thickness is a rectangle.
  void AddBox(glm::vec3 low, glm::vec3 high) {
    const glm::ivec3 last = glm::round((high - low) / spacing_);
    for (int axis = 0; axis < 3; ++axis) {
      const int u = (axis + 1) % 3;
      const int v = (axis + 2) % 3;
      for (int i = 0; i < last[u] * last[v] * (last[axis] > 0 ? 2 : 1); ++i) {
        const int row = i / last[u];
        glm::vec3 point;
        point[axis] = row < last[v] ? low[axis] : high[axis];
        point[u] = low[u] + spacing_ * (0.5F + static_cast<float>(i % last[u]));
        point[v] = low[v] + spacing_ * (0.5F + static_cast<float>(row % last[v]));
        AddDisc(point, glm::mat3(1)[axis], 0.7F * spacing_);
      }
    }
  }

  void AddSphere(float radius, int count) {
    for (const glm::vec3 normal : Directions(count)) {
      AddDisc(radius * normal, normal, 3 * radius / std::sqrt(static_cast<float>(count)));
    }
  }

  void Scan(PlanOptions options = {}) {
    options.resolution = 128;
    auto plan = PlanScan(splats_, options);
    ASSERT_TRUE(plan.ok()) << plan.status();
    plan_ = *std::move(plan);
  }

  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] glm::vec3 up() const { return turn_ * glm::vec3(0, 1, 0); }

  [[nodiscard]] std::vector<glm::vec3> Eyes() const {
    std::vector<glm::vec3> eyes;
    for (const View& view : plan_.views) {
      eyes.push_back(glm::inverse(turn_) * (view.eye / scale_ - kShift));
    }
    return eyes;
  }

  // The share of points that some view shows.
  [[nodiscard]] double Coverage(const std::vector<glm::vec3>& points) const {
    Renderer renderer(splats_, plan_.near);
    std::vector<bool> seen(points.size());
    for (const View& view : plan_.views) {
      const DepthImage image = renderer.Render(view);
      for (size_t i = 0; i < points.size(); ++i) {
        const glm::vec3 local = (ToFile(points[i]) - view.eye) * view.axes;
        if (std::max(std::abs(local.x), std::abs(local.y)) >= 0.99F * local.z) continue;
        const glm::ivec2 pixel = glm::vec2(local) / local.z * view.focal + view.principal_point;
        const float depth = image.median_depth[pixel.y * view.width + pixel.x];
        seen[i] = seen[i] || std::abs(depth - local.z) < 1.5F * spacing_ * scale_;
      }
    }
    return static_cast<double>(std::ranges::count(seen, true)) / static_cast<double>(seen.size());
  }

 private:
  static constexpr glm::vec3 kShift{40, -7, 3};

  [[nodiscard]] glm::vec3 ToFile(glm::vec3 point) const {
    return scale_ * (turn_ * point + kShift);
  }

  float scale_;
  float spacing_;
  glm::quat turn_ = glm::angleAxis(2.2F, glm::normalize(glm::vec3(3, 1, -2)));
  Splats splats_;
  Plan plan_;
};

std::vector<glm::vec3> PointsIn(glm::vec3 low, glm::vec3 high, size_t count = 300) {
  std::vector<glm::vec3> points;
  for (size_t i = 0; i < count; ++i) points.push_back(glm::mix(low, high, PointInCube(i)));
  return points;
}

bool Within(glm::vec3 point, glm::vec3 low, glm::vec3 high) {
  return point == glm::clamp(point, low, high);
}

TEST(Plan, ScansTwoRoomsFromInsideAtAnyScaleAndIgnoresTheSky) {
  for (const float scale : {0.05F, 100.0F}) {
    SCOPED_TRACE(scale);
    TiledScene scene(scale, 0.1F);
    scene.AddBox({-5, 0, -2}, {5, 2.6, 2});
    scene.AddBox({0, 0, -2}, {0, 2.6, 0.9});  // A partition with a doorway.
    scene.AddBox({-4, 0.7, -1}, {-2, 0.7, 0.5});
    scene.AddBox({2.5, 0, -1}, {4, 1.5, 1});
    scene.AddSphere(80, 4000);
    scene.Scan();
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
  scene.Scan();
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
  scene.Scan({.hints = {.up = scene.up()}, .max_views = 4});
  EXPECT_EQ(scene.plan().survey->side, Side::kOutside);
}

TEST(Plan, ADetailedSubjectGetsCloseUps) {
  TiledScene scene(1, 0.4F);
  scene.AddBox({-10, -0.5, -10}, {10, -0.5, 10});
  scene.AddSphere(0.5F, 3000);
  scene.Scan();
  const auto is_close = [](glm::vec3 eye) { return glm::length(eye) < 2.5F; };
  EXPECT_GE(std::ranges::count_if(scene.Eyes(), is_close), 8);
  for (const glm::vec3 eye : scene.Eyes()) EXPECT_TRUE(eye.y > -0.5F && glm::length(eye) > 0.5F);
}

TEST(Plan, ScansBareGroundFromTheGivenUp) {
  TiledScene scene(1, 0.1F);
  scene.AddBox({-3, 0, -3}, {3, 0, 3});
  scene.Scan({.hints = {.up = -scene.up()}});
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
  EXPECT_EQ(plan->typical_depth, 5);
}

}  // namespace
}  // namespace splatcollide::scan
