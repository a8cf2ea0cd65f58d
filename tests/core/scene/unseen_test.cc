// With unknown space solid, against what the cameras truly saw.
#include "geometry/checks.h"
#include "geometry/convex.h"
#include "scene_helpers.h"
#include "support/room.h"
#include "support/simd_targets.h"

namespace splatcollide::testing {
namespace {

constexpr UnknownSpace kSolid = UnknownSpace::kSolid;

// What some cameras see of a scene, in double precision.
struct Truth {
  [[nodiscard]] bool IsSeen(glm::dvec3 point) const {
    return std::ranges::any_of(views, [&](const View& view) {
      const glm::dvec3 local = (point - view.eye) * view.axes;
      return 2 * view.focal * std::abs(local.x) < view.width * local.z &&
             2 * view.focal * std::abs(local.y) < view.height * local.z &&
             solids.Raycast(view.eye, point - view.eye) > 1;
    });
  }

  AnalyticScene solids;
  std::vector<View> views;
};

struct Setting {
  std::string name;
  bool memory = true;
  int views = 1;
  float noise = 0;  // As a share of depth, for each pixel and again in patches.
  bool outdoors = false;
};

void PrintTo(const Setting& setting, std::ostream* out) { *out << setting.name; }

// With a pillar, and a pole and a rail whose shadows are thinner than a voxel.
Truth TruthOf(const Setting& setting) {
  AnalyticScene solids =
      setting.outdoors ? AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}).AddBall({0, 0.5, 1}, 0.4)
                       : FurnishedRoom();
  solids.AddBox({-0.6, 1.3, -0.5}, {0.15, 1.3, 0.15});
  solids.AddBox({0.9, 1.3, 0.1}, {0.01, 1.3, 0.01}).AddBox({0.4, 1.1, 0.4}, {0.01, 0.01, 0.6});
  std::vector<View> views = RingOfViews(7);
  views.resize(setting.views);
  return {solids, views};
}

// With memory on, the last frame shows nothing, so that memory alone answers.
Scene Capture(const Truth& truth, const Setting& setting) {
  SceneBuilder builder = NewBuilder(Settings{.memory = setting.memory});
  Random random(1);
  for (size_t i = 0; i < truth.views.size(); ++i) {
    Rendering rendering = truth.solids.Render(truth.views[i]);
    const Vec3 phase = random.InBox(0, 6);
    for (int pixel = 0; pixel < std::ssize(rendering.depth) && setting.noise > 0; ++pixel) {
      const Vec3 place(pixel % rendering.view.width, pixel / rendering.view.width, 0);
      const Vec3 wave = glm::sin(0.1F * place + phase);
      rendering.depth[pixel] *= 1 + setting.noise * (random.Gaussian().x + 2 * wave.x * wave.y);
    }
    DepthFrame frame = rendering.Frame();
    if (!setting.memory) frame.source = std::to_string(i);
    EXPECT_OK(builder.Ingest(frame));
  }
  if (setting.memory) Show(builder, Wall(0));
  return builder.scene();
}

std::vector<Shape> SomeShapes(Random& random) {
  std::vector<Shape> shapes{Shape()};
  for (const float size : {0.01F, 0.05F, 0.1F, 0.2F}) {
    std::vector<Vec3> points(10);
    for (Vec3& point : points) point = size * random.Direction();
    const Shape box = *Shape::Box(size * random.InBox(0.1F, 0.6F));
    const std::array<PlacedShape, 2> parts{
        {{*Shape::Sphere(0.3F * size), {{0.7F * size, 0, 0}}},
         {*Shape::Box(Vec3(0.2F * size)), {{-0.6F * size, 0, 0}}}}};
    shapes.insert(shapes.end(),
                  {*Shape::Sphere(size), box, *Shape::Capsule(0.3F * size, 0.7F * size),
                   *Shape::Hull(points), *Shape::Compound(parts)});
  }
  return shapes;
}

Vec3 SomePlace(Random& random) {
  return Vec3(0, 1.3, 0) + random.InBox(-1, 1) * Vec3(2.7, 1.5, 2.2);
}

// The shape's furthest point along a direction, when it stands at the origin.
Vec3 Furthest(const Shape& shape, Quat rotation, Vec3 direction) {
  std::optional<Vec3> best;
  ForEachConvex(shape, {Vec3(0), rotation}, [&](const Convex& convex) {
    const Vec3 point = convex.CoreSupport(direction) + convex.radius * direction;
    if (!best || glm::dot(point - *best, direction) > 0) best = point;
  });
  return *best;
}

class UnseenTruthTest : public ::testing::TestWithParam<Setting> {
 protected:
  // A point that was never seen, just past the edge of seen space, and the way to it from there.
  std::pair<Vec3, Vec3> JustUnseen() {
    constexpr float kStep = 0.01F;
    for (;;) {
      Vec3 point = SomePlace(random_);
      if (!truth_.IsSeen(point)) continue;
      const Vec3 direction = random_.Direction();
      for (int i = 0; i < 100; ++i) {
        point += kStep * direction;
        if (!truth_.IsSeen(point)) return {point, direction};
      }
    }
  }

  bool IsSeenAround(Vec3 center, float radius) {
    for (int i = 0; i < 300; ++i) {
      const float share = i % 4 == 0 ? random_.Uniform(0, 1) : 1;
      if (!truth_.IsSeen(center + share * radius * random_.Direction())) return false;
    }
    return true;
  }

  Random random_{2};
  const Truth truth_ = TruthOf(GetParam());
  const Scene scene_ = Capture(truth_, GetParam());
  const std::vector<Shape> shapes_ = SomeShapes(random_);
};

// 16,000 in each of the seven settings. Most only just reach unseen space, with one point.
TEST_P(UnseenTruthTest, NothingThatTouchesUnseenSpaceIsClear) {
  constexpr int kEdges = 2000;
  std::vector<PlacedShape> still, moving;
  std::vector<Vec3> moves, witnesses;
  std::vector<float> latest;
  for (int i = 0; i < kEdges; ++i) {
    const auto [point, onward] = JustUnseen();
    for (int j = 0; j < 4; ++j) {
      const Shape& shape = shapes_[random_.Below(shapes_.size())];
      const Quat rotation = random_.Rotation();
      const Vec3 position =
          point - (j == 0 ? random_.Uniform(0, 1) : 1) * Furthest(shape, rotation, onward);
      if (shape.kind() == ShapeKind::kCompound && j == 0) {
        --j;  // It is not convex, so it might not hold the point.
        continue;
      }
      still.push_back({shape, {position, rotation}});
      witnesses.push_back(point);
      const Vec3 move = random_.Uniform(0.05F, 1) * (j % 2 == 0 ? onward : random_.Direction());
      const float share = random_.Uniform(0.01F, 0.99F);
      moving.push_back({shape, {position - share * move, rotation}});
      moves.push_back(move);
      latest.push_back(share * glm::length(move));
    }
  }
  std::vector<QueryResult> results(still.size());
  std::vector<Hit> hits(moving.size());
  ASSERT_TRUE(scene_.Query(still, 0.05F, results, {}, kSolid).ok());
  ASSERT_TRUE(scene_.Sweep(moving, moves, hits, {}, kSolid).ok());
  for (size_t row = 0; row < still.size(); ++row) {
    const auto where = [&] {
      return ToText(witnesses[row]) + ", " +
             std::to_string(truth_.solids.Distance(witnesses[row])) + " from a solid";
    };
    EXPECT_TRUE(results[row].collision && results[row].state != State::kClear) << where();
    EXPECT_TRUE(hits[row].hit && hits[row].state != State::kClear &&
                hits[row].distance <= latest[row])
        << where();
  }
}

TEST_P(UnseenTruthTest, WhatIsTwentyCentimetresInsideSeenSpaceIsClear) {
  constexpr float kInside = 0.2F;
  constexpr int kRows = 400;
  int clear = 0;
  int passed = 0;
  for (int rows = 0; rows < kRows;) {
    const Shape& shape = shapes_[random_.Below(shapes_.size())];
    const Quat rotation = random_.Rotation();
    const Vec3 from = SomePlace(random_);
    const Vec3 move = 0.2F * random_.Direction();
    float radius = 0;
    ForEachConvex(shape, {}, [&](const Convex& piece) {
      radius = std::max(radius, glm::length(piece.Center()) + piece.BoundingRadius());
    });
    if (!IsSeenAround(from, radius + kInside) || !IsSeenAround(from + move, radius + kInside))
      continue;
    ++rows;
    const PlacedShape placed{shape, {from, rotation}};
    clear += Ask(scene_, placed, 0.05F, kSolid).state == State::kClear;
    passed += Sweep(scene_, placed, move, kSolid).state == State::kClear;
  }
  RecordProperty("clear", clear);
  RecordProperty("passed", passed);
  EXPECT_GE(clear, 0.95 * kRows);
  EXPECT_GE(passed, 0.95 * kRows);
}

INSTANTIATE_TEST_SUITE_P(Captures, UnseenTruthTest,
                         ::testing::Values(Setting{"OneFrame", false, 1},
                                           Setting{"ThreeSources", false, 3},
                                           Setting{"NoisySources", false, 3, 0.002F},
                                           Setting{"OneViewRemembered", true, 1},
                                           Setting{"SevenViewsRemembered", true, 7},
                                           Setting{"NoisyViewsRemembered", true, 4, 0.002F},
                                           Setting{"SkyRemembered", true, 2, 0, true}),
                         ::testing::PrintToStringParamName());

class UnseenTest : public ::testing::TestWithParam<bool> {
 protected:
  // With memory on, a frame that shows nothing comes last unless `stays`.
  static Scene Of(const DepthFrame& frame, bool stays = false) {
    SceneBuilder builder = NewBuilder(Settings{.memory = GetParam()});
    EXPECT_OK(builder.Ingest(frame));
    if (GetParam() && !stays) Show(builder, Wall(0));
    return builder.scene();
  }
  // The default view's sides are at x = 0.64 z.
  static Scene OfWall(bool stays = false) { return Of(Wall(4).Frame(), stays); }
};

TEST_P(UnseenTest, ASphereInAPillarJustOutOfViewIsNotClear) {
  const AnalyticScene room =
      AnalyticScene().AddPlane({0, 0, 4}, {0, 0, -1}).AddBox({1.7, 0, 2}, {0.25, 2, 0.25});
  const Scene scene = Of(room.Render({}).Frame());
  const PlacedShape sphere{*Shape::Sphere(0.4F), {{1.1, 0, 2}}};
  EXPECT_EQ(Ask(scene, sphere).state, State::kClear);
  const QueryResult result = Ask(scene, sphere, 0.05F, kSolid);
  EXPECT_EQ(result.state, State::kUnknown);
  EXPECT_TRUE(result.collision);
  EXPECT_LE(result.distance, 0);
}

TEST_P(UnseenTest, CastsStopWhereSeenSpaceEnds) {
  const Scene scene = OfWall();
  const Vec3 inward = glm::normalize(Vec3(-1, 0, 0.64));
  for (const float radius : {0.0F, 0.2F}) {
    const PlacedShape ball{*Shape::Sphere(radius), {{0, 0.1, 2}}};
    const Hit hit = radius == 0 ? Cast(scene, {ball.pose.position, {1, 0, 0}}, kSolid)
                                : Sweep(scene, ball, {5, 0, 0}, kSolid);
    EXPECT_EQ(hit.state, State::kUnknown);
    EXPECT_LE(hit.distance, 1.28 + radius / inward.x);
    EXPECT_GE(hit.distance, 1.28 + radius / inward.x - 0.12);
    EXPECT_LT(DegreesBetween(hit.normal, inward), 20);
    EXPECT_NEAR(glm::dot(hit.point, inward), 0.05, 0.05);
    // From there it can go back.
    const PlacedShape stopped{ball.shape, {{hit.distance, 0.1, 2}}};
    EXPECT_EQ(Sweep(scene, stopped, {-1, 0, 0}, kSolid).state, State::kClear);
  }
}

TEST_P(UnseenTest, CastsThatStartOutsideSeenSpaceHitAtOnce) {
  const Scene scene = OfWall();
  for (const auto& [start, state] :
       {std::pair(Vec3(0, 0, -1), State::kUnknown), std::pair(Vec3(0, 0, 4.3), State::kHidden)}) {
    for (const Hit& hit : {Cast(scene, {start, {0, 0, 1}}, kSolid),
                           Sweep(scene, {*Shape::Box(Vec3(0.1)), {start}}, {0, 0, 3}, kSolid),
                           Sweep(scene, {Shape(), {start}}, Vec3(0), kSolid)}) {
      EXPECT_TRUE(hit.hit);
      EXPECT_EQ(hit.distance, 0);
      EXPECT_EQ(hit.state, state);
      EXPECT_EQ(hit.point, start);
    }
  }
  EXPECT_TRUE(Ask(Scene(), PlacedShape(), 0.05F, kSolid).collision);
}

TEST_P(UnseenTest, ASeenSurfaceIsMetWhereItIs) {
  const Scene scene = OfWall(/*stays=*/true);
  Random random(3);
  for (int i = 0; i < 200; ++i) {
    const Vec3 target = Vec3(0, 0, 4) + random.InBox(-1.4F, 1.4F) * Vec3(1, 1, 0);
    // Even from the camera itself.
    const Vec3 start = i % 2 == 0 ? Vec3(0) : Vec3(0, 0, 3);
    const Hit ray = Cast(scene, {start, target - start}, kSolid);
    ASSERT_EQ(ray.state, State::kContact) << ToText(target);
    ASSERT_NEAR(ray.distance, glm::distance(start, target), 1e-3);
    const Hit ball =
        Sweep(scene, {*Shape::Sphere(0.1F), {target - Vec3(0, 0, 0.5)}}, {0, 0, 1}, kSolid);
    ASSERT_EQ(ball.state, State::kContact);
    ASSERT_NEAR(ball.distance, 0.36, 0.04);
  }
}

TEST_P(UnseenTest, AMissHasTheStateWhereItEnded) {
  const Rendering yard = AnalyticScene().AddBox({0, 0, 3}, {0.5, 0.5, 0.1}).Render({});
  const Scene scene = Of(yard.Frame());
  const Vec3 start(0, 0, 1);
  EXPECT_EQ(Cast(scene, {start, {0, 0, 1}}).state, State::kContact);
  EXPECT_EQ(Cast(scene, {start, {0.4, 0, 1}, 8}).state, State::kClear);
  EXPECT_EQ(Cast(scene, {start, {0.4, 0, 1}, 8}, kSolid).state, State::kClear);
  EXPECT_EQ(Cast(scene, {start, {1, 0, 0}, 8}).state, State::kUnknown);
  EXPECT_EQ(Cast(scene, {start, {1, 0, 0}}).state, State::kUnknown);
  const PlacedShape ball{*Shape::Sphere(0.1F), {{0, 0, 3.5}}};
  EXPECT_EQ(Sweep(scene, ball, {0, 0, 0.3}).state, State::kHidden);
  EXPECT_EQ(Sweep(scene, ball, {1.5, 0, 0}).state, State::kClear);
  // Only a latest frame sees the sky without end.
  for (const UnknownSpace unknown : {UnknownSpace::kFree, kSolid}) {
    const Hit endless = Cast(Of(yard.Frame(), /*stays=*/true), {start, {0.4, 0, 1}}, unknown);
    EXPECT_FALSE(endless.hit);
    EXPECT_EQ(endless.state, State::kClear);
  }
}

TEST_P(UnseenTest, AHoleCastsAShadowUpToTheCamera) {
  Rendering wall = Wall(4);
  for (ptrdiff_t row = 236; row < 244; ++row)
    std::fill_n(wall.depth.begin() + 640 * row + 316, 8, 0);
  const Scene scene = Of(wall.Frame());
  EXPECT_TRUE(Sweep(scene, {Shape(), {{-0.5, 0, 2}}}, {1, 0, 0}, kSolid).hit);
  EXPECT_FALSE(Sweep(scene, {Shape(), {{-0.5, 0.25, 2}}}, {1, 0, 0}, kSolid).hit);
}

TEST_P(UnseenTest, APanoramaSeesAcrossItsSeamAndPoles) {
  constexpr size_t kWidth = 512;
  std::vector<float> depth(kWidth * kWidth / 2, 3);
  const DepthFrame frame{.width = kWidth,
                         .height = kWidth / 2,
                         .depth = {PixelType::kFloat32, std::as_bytes(std::span(depth))},
                         .camera = {.model = CameraModel::kPanorama}};
  const auto is_clear = [](const Scene& scene, Vec3 center) {
    return !Ask(scene, {*Shape::Sphere(0.3F), {center}}, 0.05F, kSolid).collision;
  };
  const Scene open = Of(frame);
  for (int axis = 0; axis < 3; ++axis) {
    for (const float side : {-1.0F, 1.0F}) EXPECT_TRUE(is_clear(open, 2 * side * Mat3(1)[axis]));
  }
  // A pole two pixels wide, beside the seam, shades what is behind it.
  for (size_t row = 0; row < kWidth / 2; ++row)
    depth[row * kWidth + 1] = depth[row * kWidth + 2] = 1;
  const Scene shaded = Of(frame);
  EXPECT_NE(is_clear(shaded, {0.15, 0, 2}), is_clear(shaded, {0.15, 0, -2}));
}

TEST_P(UnseenTest, ForgottenSpaceIsSolidAgain) {
  SceneBuilder builder(OfWall(/*stays=*/true));
  const PlacedShape ball{*Shape::Sphere(0.3F), {{0.5, 0, 2.5}}};
  EXPECT_FALSE(Ask(builder.scene(), ball, 0.05F, kSolid).collision);
  EXPECT_OK(builder.Clear(Aabb{{-0.25, -1, 2}, {0.25, 1, 3}}, /*latest_frames=*/true));
  EXPECT_TRUE(Ask(builder.scene(), ball, 0.05F, kSolid).collision);
  EXPECT_FALSE(Ask(builder.scene(), {ball.shape, {{0.9, 0, 2.5}}}, 0.05F, kSolid).collision);
}

TEST_P(UnseenTest, HugeAndTinyShapesAreAnsweredInBoundedWork) {
  const Scene scene =
      Of(AnalyticScene().AddBall({0, 0, 3}, 0.3).Render({}).Frame(), /*stays=*/true);
  for (const float size : {1e-40F, 1e-6F, 30.0F, 1e4F, 1e8F}) {
    for (const Shape& shape : {*Shape::Sphere(size), *Shape::Box(Vec3(size))}) {
      const PlacedShape placed{shape, {{2 + 2 * size, 0, 8 + 7 * size}}};
      const Vec3 move(kMaxCoordinate, 0, 0);
      Hit hit;
      // A check comes at least once a millisecond.
      int checks = 0;
      EXPECT_OK(
          scene.Sweep({&placed, 1}, {&move, 1}, {&hit, 1}, [&] { return ++checks > 200; }, kSolid));
      EXPECT_EQ(hit.state, State::kUnknown);
      EXPECT_NEAR(hit.distance, 3.1 + size, 0.2 + 0.4 * size);
    }
  }
}

TEST_P(UnseenTest, OneSlowRowCanBeCancelled) {
  // Near enough to the wall to need small cubes, but too far to be searched against its surface.
  const std::vector<PlacedShape> parts(20, {*Shape::Box({1.5, 1.2, 0.01})});
  const PlacedShape slab{*Shape::Compound(parts), {{0, 0, 3.88}}};
  const Scene scene = OfWall();
  QueryResult result;
  int checks = 0;
  EXPECT_TRUE(absl::IsCancelled(
      scene.Query({&slab, 1}, 0, {&result, 1}, [&] { return ++checks > 1; }, kSolid)));
}

TEST_P(UnseenTest, EverySimdTargetFindsAThinShadow) {
  const Rendering pole = AnalyticScene()
                             .AddPlane({0, 0, 4}, {0, 0, -1})
                             .AddBox({0.1, 0, 2}, {0.004, 2, 0.004})
                             .Render({});
  ForEachSimdTarget([&](const char* target) {
    const Hit hit = Cast(Of(pole.Frame()), {{-1, 0, 3}, {1, 0, 0}}, kSolid);
    EXPECT_NEAR(hit.distance, 1.144 - 0.07, 0.07) << target;
  });
}

INSTANTIATE_TEST_SUITE_P(Memory, UnseenTest, ::testing::Bool());

}  // namespace
}  // namespace splatcollide::testing
