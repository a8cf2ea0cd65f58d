// Pixels that say nothing of the scene: excluded shapes and an unknown background.
#include "scene_helpers.h"
#include "splatcollide/drawn_bodies.h"

namespace splatcollide::testing {
namespace {

std::vector<float> DepthOf(const DepthFrame& frame) {
  return SceneOf(frame, /*memory=*/false).Preview(0).depth;
}

View Small(View view) {
  view.width = 161;
  view.height = 123;
  view.focal = 150;
  return view;
}

// A shape, and the same solid for the analytic renderer.
std::pair<PlacedShape, AnalyticScene> RandomSolid(int kind, Random& random) {
  const Pose pose{0.5F * random.Direction(), random.Rotation()};
  const Vec3 half(random.Uniform(0.1F, 0.5F), random.Uniform(0.1F, 0.5F), 0.2F);
  const glm::dquat rotation(pose.rotation);
  AnalyticScene drawn;
  if (kind == 0) return {{*Shape::Sphere(half.x), pose}, drawn.AddBall(pose.position, half.x)};
  if (kind == 1) {
    for (int i = -20; i <= 20; ++i) drawn.AddBall(ToWorld(pose, {0, half.y * i / 20, 0}), 0.2);
    return {{*Shape::Capsule(0.2F, half.y), pose}, drawn};
  }
  drawn.AddBox(pose.position, half, rotation);
  if (kind == 2) return {{*Shape::Box(half), pose}, drawn};
  std::vector<Vec3> corners;
  for (int i = 0; i < 8; ++i)
    corners.push_back(half * Vec3(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1));
  if (kind == 3) return {{*Shape::Hull(corners), pose}, drawn};
  const Vec3 beside(0.6, 0, 0);
  const std::vector<PlacedShape> parts{{*Shape::Hull(corners), {}},
                                       {*Shape::Sphere(0.2F), {beside}}};
  return {{*Shape::Compound(parts), pose}, drawn.AddBall(ToWorld(pose, beside), 0.2)};
}

TEST(ExclusionTest, NoisyPixelsOfAShapeGoAndThoseBeforeAndBehindItStay) {
  Random random(1);
  for (int trial = 0; trial < 10; ++trial) {
    const auto [placed, body] = RandomSolid(trial % 5, random);
    const View view = Small(View::LookAt({random.Uniform(-1, 1), 0.5, 3}, {0, 0, 0}));
    AnalyticScene all = body;
    all.AddPlane({0, 0, -0.6}, {0, 0, 1}).AddBox({0, 0, 1.3}, {0.04, 2, 0.04});
    Rendering rendering = all.Render(view);
    const std::vector<float> truth = rendering.depth;
    for (float& depth : rendering.depth) depth *= 1 + random.Uniform(-0.008F, 0.008F);
    DepthFrame frame = rendering.Frame();
    const std::vector<float> before = DepthOf(frame);
    frame.excluded = {&placed, 1};
    const std::vector<float> after = DepthOf(frame);

    int gone = 0;
    int stayed = 0;
    for (int i = 0; i < view.width * view.height; ++i) {
      const glm::dvec3 ray = view.RayThrough(i % view.width, i / view.width);
      const double gap = body.Distance(view.eye + ray * double{before[i]});
      if (body.Distance(view.eye + ray * double{truth[i]}) < 1e-4 &&
          before[i] == rendering.depth[i]) {
        ASSERT_EQ(after[i], 0) << trial << " at " << i;
        ++gone;
      } else if (gap > 0.12) {
        ASSERT_EQ(after[i], before[i]) << trial << " at " << i;
        ++stayed;
      }
    }
    EXPECT_GT(gone, 50) << trial;
    EXPECT_GT(stayed, 10000) << trial;
  }
}

TEST(ExclusionTest, APanoramaLosesAPlaneAndABallAcrossItsSeam) {
  constexpr int kWidth = 128;
  constexpr int kHeight = 64;
  const std::vector<float> depth(size_t{kWidth} * kHeight, 2);
  DepthFrame frame{.width = kWidth,
                   .height = kHeight,
                   .depth = {.bytes = std::as_bytes(std::span(depth))},
                   .camera = {.model = CameraModel::kPanorama}};
  const std::vector<PlacedShape> shapes{
      {*Shape::Sphere(0.5F), {{0, 0, -2}}},
      {*Shape::Plane({0, -1, 0}), {{0, 2 * std::sin(M_PI / 4), 0}}}};
  frame.excluded = shapes;
  const std::vector<float> after = DepthOf(frame);
  const auto at = [&](int u, int v) { return after[v * kWidth + u]; };
  EXPECT_EQ(at(0, 32) + at(3, 32) + at(127, 32) + at(124, 32), 0);
  EXPECT_EQ(at(9, 32) + at(64, 32), 4);
  EXPECT_EQ(at(64, 48), 0);  // 45 degrees down.
  EXPECT_EQ(at(64, 40) + at(64, 60), 4);
}

TEST(ExclusionTest, PastItsWorkLimitAFrameSaysNothingNearTheShapes) {
  // Stripes at 3 and 6 m, and discs between them that no pixel shows, but no tile can rule out.
  Rendering rendering{Small(View()), std::vector<float>(size_t{161} * 123)};
  for (size_t i = 0; i < rendering.depth.size(); ++i) rendering.depth[i] = i % 161 % 8 < 4 ? 3 : 6;
  Random random(2);
  std::vector<Vec3> points(256);
  for (Vec3& point : points) point = random.Direction() * Vec3(9, 9, 0.01);
  const std::vector<PlacedShape> discs(100, {*Shape::Hull(points), {{0, 0, 4.5}}});
  DepthFrame frame = rendering.Frame();
  const std::vector<float> whole = DepthOf(frame);
  frame.excluded = std::span(discs).first(1);
  EXPECT_TRUE(DepthOf(frame) == whole);
  frame.excluded = discs;
  EXPECT_EQ(std::ranges::max(DepthOf(frame)), 0);
}

TEST(ExclusionTest, AnUnknownBackgroundSaysNothingAndItsSlitsStayOpen) {
  const View view = Small(View());
  Rendering rendering{view, std::vector<float>(size_t{161} * 123, 2)};
  for (size_t i = 0; i < rendering.depth.size(); ++i) {
    rendering.alpha.push_back(i % 161 == 40 || i % 161 > 100 ? 0 : 255);
  }
  DepthFrame frame = rendering.Frame();
  const Vec3 against_the_sky(view.RayThrough(140, 60));
  EXPECT_EQ(Ask(SceneOf(frame, false), against_the_sky).state, State::kClear);
  frame.background = Background::kUnknown;
  for (const bool memory : {false, true}) {
    EXPECT_EQ(Ask(SceneOf(frame, memory), against_the_sky).state, State::kUnknown);
  }
  const std::vector<float> depth = DepthOf(frame);
  for (size_t i = 0; i < depth.size(); ++i) ASSERT_EQ(depth[i], rendering.alpha[i] == 0 ? 0 : 2);
}

TEST(ExclusionTest, AMovingBodyIsAlsoWhereItWasAndARemovedOneIsNowhere) {
  World world;
  const Shape ball = *Shape::Sphere(0.1F);
  const std::vector<BodyEdit> edits{AddBody{{ball}, {.velocity = Vec3(6, 0, 0)}},
                                    AddBody{{ball, {{0, 5, 0}}}}, AddBody{{ball}}};
  EXPECT_OK(world.Edit(Scene(), edits).status());
  EXPECT_OK(world.Edit(Scene(), std::vector<BodyEdit>{RemoveBody{3}}).status());
  const std::vector<PlacedShape> drawn = DrawnShapes(world, std::vector<BodyId>{2, 3, 1}).value();
  ASSERT_EQ(drawn.size(), 5);
  EXPECT_EQ(drawn[0].pose.position.y, 5);
  for (int late = 0; late <= 3; ++late)
    EXPECT_NEAR(drawn[1 + late].pose.position.x, -0.1 * late, 1e-6);
  for (const BodyId id : {0, 4})
    EXPECT_TRUE(absl::IsNotFound(DrawnShapes(world, {&id, 1}).status()));
}

TEST(ExclusionTest, BadSourcesAndShapesAreRefused) {
  const Rendering rendering{Small(View()), std::vector<float>(size_t{161} * 123, 2)};
  DepthFrame frame = rendering.Frame();
  for (const std::string& source : {std::string("caméra 左 🎥"), std::string(64, 'x')}) {
    frame.source = source;
    EXPECT_OK(CheckFrame(frame));
  }
  for (const std::string& source : std::vector<std::string>{std::string(65, 'x'),
                                                            "a\nb",
                                                            {"\0", 1},
                                                            "\xC2\x85",
                                                            "caf\xE9",
                                                            "\xC0\xAF",
                                                            "\xED\xA0\x80",
                                                            "\xE5\xB7"}) {
    frame.source = source;
    EXPECT_TRUE(absl::StartsWith(CheckFrame(frame).message(), "source is \"")) << source;
  }
  frame.source.clear();
  std::vector<PlacedShape> shapes(21846, {*Shape::Box(Vec3(1))});
  frame.excluded = shapes;
  EXPECT_TRUE(absl::StrContains(CheckFrame(frame).message(), "131076 faces"));
  shapes[1].pose.position.x = NAN;
  EXPECT_TRUE(absl::StrContains(CheckFrame(frame).message(), "excluded row 1"));
}

}  // namespace
}  // namespace splatcollide::testing
