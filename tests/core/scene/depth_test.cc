// Decoding, cameras, cleaning and diagnostics.
#include <absl/strings/str_join.h>

#include <numbers>

#include "geometry/checks.h"
#include "scene_helpers.h"
#include "support/simd_targets.h"

namespace splatcollide::testing {
namespace {

constexpr size_t kPixels = size_t{640} * 480;

template <class T>
ImageView ImageOf(PixelType type, const std::vector<T>& pixels) {
  return {type, std::as_bytes(std::span(pixels))};
}

// A frame of one stored value, with the other fields of `frame`.
template <class T>
Scene Uniform(PixelType type, T value, DepthFrame frame, float alpha = 1) {
  const std::vector<T> depth(kPixels, value);
  const std::vector<float> alphas(kPixels, alpha);
  frame.width = 640;
  frame.height = 480;
  frame.depth = ImageOf(type, depth);
  frame.alpha = ImageOf(PixelType::kFloat32, alphas);
  frame.camera = View().ToCamera();
  return SceneOf(frame, false);
}

float WallDistance(const Scene& scene) { return Cast(scene, {{0.5, 0.4, 0}, {0, 0, 1}}).distance; }

std::string Warnings(const Scene& scene) {
  return absl::StrJoin(scene.diagnostics().warnings, "\n");
}

TEST(DecodeTest, OneEmptyPixelIsNoMistake) {
  const Rendering blank{
      .view = {.width = 1, .height = 1, .focal = 0.5}, .depth = {NAN}, .alpha = {255}};
  EXPECT_EQ(Warnings(SceneOf(blank.Frame(), false)), "");
}

TEST(DecodeTest, EveryEncodingGivesAWallAtFiveMetres) {
  using enum DepthEncoding;
  constexpr PixelType kFloat = PixelType::kFloat32;
  const auto buffer = [](DepthEncoding encoding, float value) {
    return Uniform(kFloat, value, {.encoding = encoding, .near = 0.1F, .far = 100.0F});
  };
  ForEachSimdTarget([&](const char* target) {
    SCOPED_TRACE(target);
    for (const Scene& scene :
         {Uniform(kFloat, 3.0F, {.premultiplied = true}, 0.6F),
          Uniform(kFloat, 0.12F, {.encoding = kInverse, .premultiplied = true}, 0.6F),
          Uniform(PixelType::kUint16, uint16_t{25000}, {.scale = 0.0002F}),
          Uniform(PixelType::kFloat16, uint16_t{0x4500}, {}), buffer(kGl, 0.980981F),
          buffer(kGlReversed, 0.019019F), buffer(kGlLog, 0.388237F)}) {
      EXPECT_NEAR(WallDistance(scene), 5, 1e-3);
      EXPECT_EQ(Warnings(scene), "");
    }
    EXPECT_NEAR(WallDistance(Uniform(PixelType::kFloat16, uint16_t{0x3616}, {.encoding = kLog8})),
                5, 0.08);
  });
}

TEST(DecodeTest, EmptyPixelsAreHolesOrTransparent) {
  using enum DepthEncoding;
  constexpr PixelType kFloat = PixelType::kFloat32;
  ForEachSimdTarget([&](const char* target) {
    SCOPED_TRACE(target);
    for (const uint16_t bits : {0x0000, 0x7C00, 0xFC00, 0x7E00, 0xC500}) {
      EXPECT_EQ(Ask(Uniform(PixelType::kFloat16, bits, {}), {0, 0, 1}).state, State::kUnknown);
    }
    for (const Scene& holes :
         {Uniform(kFloat, NAN, {}), Uniform(kFloat, kInfinity, {}), Uniform(kFloat, 5.0F, {}, NAN),
          Uniform(kFloat, 0.0F, {.encoding = kInverse}),
          Uniform(PixelType::kUint16, uint16_t{65535}, {.scale = 0.001F}),
          Uniform(PixelType::kFloat16, uint16_t{0x3A76}, {.encoding = kLog8})}) {
      EXPECT_EQ(Ask(holes, {0, 0, 1}).state, State::kUnknown);
      EXPECT_TRUE(absl::StrContains(Warnings(holes), "all pixels are empty"));
    }
    for (const Scene& sky :
         {Uniform(kFloat, 5.0F, {}, 0.49F),
          Uniform(kFloat, 1.0F, {.encoding = kGl, .near = 0.1F, .far = 9.0F}),
          Uniform(kFloat, 0.0F, {.encoding = kGlReversed, .near = 0.1F, .far = 9.0F})}) {
      EXPECT_EQ(Ask(sky, {0, 0, 50}).state, State::kClear);
    }
  });
}

TEST(CameraTest, MirroredScaledAndTransposedPosesGiveTheSameWorld) {
  const AnalyticScene slope = AnalyticScene().AddPlane({0, 0, 0}, {0.2, 1, 0.1});
  View view = View::LookAt({0.3, 1.5, -1}, {0, 0, 0.5});
  view.width = 333;
  view.height = 251;
  view.axes[0] *= -1;
  Rendering rendering = slope.Render(view);
  for (float& depth : rendering.depth) depth *= 3;
  DepthFrame frame = rendering.Frame();
  const std::array<double, 16> pose = frame.camera.pose;
  for (int i = 0; i < 16; ++i) frame.camera.pose[i % 4 * 4 + i / 4] = pose[i] * (i < 12 ? 3 : 1);
  for (const bool memory : {false, true}) {
    const Scene scene = SceneOf(frame, memory);
    const QueryResult result = Ask(scene, {0, 0, 0.5}, 0.04F);
    EXPECT_NEAR(result.distance, slope.Distance({0, 0, 0.5}) - 0.04, 1e-3);
    EXPECT_LT(DegreesBetween(result.normal, {0.2, 1, 0.1}), 0.5);
    EXPECT_TRUE(absl::StrContains(Warnings(scene), "transposed"));
  }
}

TEST(CameraTest, APanoramaSeesAllRound) {
  AnalyticScene room;
  for (int axis = 0; axis < 3; ++axis) {
    glm::dvec3 normal(0);
    normal[axis] = 1;
    room.AddPlane(-2.0 * normal, normal).AddPlane(1.5 * normal, -normal);
  }
  std::vector<float> depth;
  for (int v = 0; v < 400; ++v) {
    for (int u = 0; u < 800; ++u) {
      const double longitude = (u + 0.5 - 400) * std::numbers::pi / 400;
      const double latitude = (v + 0.5 - 200) * std::numbers::pi / 400;
      depth.push_back(static_cast<float>(
          room.Raycast({0, 0, 0}, {std::cos(latitude) * std::sin(longitude), std::sin(latitude),
                                   std::cos(latitude) * std::cos(longitude)})));
    }
  }
  for (const bool memory : {false, true}) {
    const Scene scene = SceneOf({.width = 800,
                                 .height = 400,
                                 .depth = ImageOf(PixelType::kFloat32, depth),
                                 .camera = {.model = CameraModel::kPanorama}},
                                memory);
    Random random(5);
    std::vector<Vec3> directions{{0, 0, -1}, {0, 1, 0}, {0, -1, 0}};  // The seam and the poles.
    while (directions.size() < 500) directions.push_back(random.Direction());
    for (const Vec3 direction : directions) {
      const Vec3 origin = directions[0] == direction ? Vec3(0) : random.Direction();
      const auto truth = static_cast<float>(room.Raycast(origin, direction));
      const Hit hit = Cast(scene, {origin, direction});
      ASSERT_TRUE(hit.hit) << "memory " << memory << " at " << ToText(origin + truth * direction);
      EXPECT_NEAR(room.Distance(hit.point), 0, 0.02);  // A pixel, where walls meet.
      const Vec3 near_wall =
          direction * (static_cast<float>(room.Raycast({0, 0, 0}, direction)) - 0.2F);
      EXPECT_NEAR(Ask(scene, near_wall, 0.2F).distance, room.Distance(near_wall) - 0.2, 0.005);
      EXPECT_EQ(Ask(scene, origin + direction * (truth + 0.5F), 0, 0).collision, true);
    }
  }
}

TEST(CameraTest, BadDescriptionsNameTheirCause) {
  const Rendering wall = Wall(5);
  const auto expect_error = [&](const char* words, void (*spoil)(DepthFrame&)) {
    DepthFrame frame = wall.Frame();
    spoil(frame);
    SceneBuilder builder;
    const absl::Status status = builder.Ingest(frame);
    EXPECT_TRUE(absl::IsInvalidArgument(status) && absl::StrContains(status.message(), words))
        << status;
    EXPECT_EQ(builder.scene().stamp().frame_id, 0);
  };
  expect_error("depth is 1228800 bytes", [](DepthFrame& f) { f.width = 641; });
  expect_error("height is 0", [](DepthFrame& f) { f.height = 0; });
  expect_error("camera.intrinsics", [](DepthFrame& f) { f.camera.intrinsics[0] = NAN; });
  expect_error("camera.intrinsics", [](DepthFrame& f) { f.camera.intrinsics[4] = 0; });
  expect_error("singular", [](DepthFrame& f) { f.camera.pose[0] = 0; });
  expect_error("stretched", [](DepthFrame& f) { f.camera.pose[0] = 2; });
  expect_error("premultiplied", [](DepthFrame& f) { f.premultiplied = true; });
  expect_error("near and far", [](DepthFrame& f) { f.encoding = DepthEncoding::kGl; });
  expect_error("scale is -1", [](DepthFrame& f) { f.scale = -1; });
}

TEST(DiagnosticsTest, DescribeTheFrameAndWarnOfLikelyMistakes) {
  Rendering half = Wall(5);
  std::fill_n(half.depth.begin(), kPixels / 2, 0);
  const FrameDiagnostics found = SceneOf(half.Frame(), false).diagnostics();
  EXPECT_FLOAT_EQ(found.valid_share, 0.5);
  EXPECT_FLOAT_EQ(found.min_depth, 5);
  EXPECT_LT(glm::distance(found.world_bounds.min, Vec3(-3.195, 0.005, 5)), 1e-4);
  EXPECT_LT(glm::distance(found.world_bounds.max, Vec3(3.195, 2.395, 5)), 1e-4);

  EXPECT_TRUE(absl::StrContains(Warnings(Uniform(PixelType::kFloat32, 0.98F, {})), "[0, 1]"));
  EXPECT_TRUE(absl::StrContains(Warnings(Uniform(PixelType::kUint16, uint16_t{5000}, {})),
                                "without a scale"));
  EXPECT_TRUE(absl::StrContains(
      Warnings(Uniform(PixelType::kFloat16, uint16_t{0x3BD9},
                       {.encoding = DepthEncoding::kGl, .near = 0.1F, .far = 100.0F})),
      "float16"));
}

Vec3 PointAt(int u, int v, float depth) { return View().RayThrough(u, v) * double{depth}; }

TEST(CleanTest, ArtefactsGoAndThinThingsStay) {
  Rendering frame = Wall(4);
  const auto pixel = [&](int u, int v) -> float& { return frame.depth[640 * v + u]; };
  for (int v = 0; v < 480; ++v) {
    std::fill_n(&pixel(0, v), 320, 1.0F);
    pixel(320, v) = 3.1F;
    pixel(600, v) = 2;                         // A wire,
    if (v < 100) pixel(400 + v, 300 + v) = 2;  // and a diagonal one.
  }
  pixel(450, 100) = 2;
  for (int i = 0; i < 9; ++i) pixel(500 + i % 3, 200 + i / 3) = 2;
  for (int i = 0; i < 4; ++i) pixel(100 + i % 2, 100 + i / 2) = 0;
  ForEachSimdTarget([&](const char* target) {
    for (const bool memory : {false, true}) {
      SCOPED_TRACE(target);
      const Scene scene = SceneOf(frame.Frame(), memory);
      EXPECT_NE(Ask(scene, PointAt(320, 240, 3.1F), 0.05F).state, State::kContact);
      EXPECT_EQ(Ask(scene, PointAt(450, 100, 2), 0.05F).state, State::kClear);
      EXPECT_NE(Ask(scene, PointAt(501, 201, 2), 0.05F).state, State::kContact);
      EXPECT_EQ(Ask(scene, PointAt(600, 240, 2), 0.02F).state, State::kContact);
      EXPECT_EQ(Ask(scene, PointAt(450, 350, 2), 0.02F).state, State::kContact);
      EXPECT_NEAR(Cast(scene, {{0, 0, 0}, PointAt(100, 100, 1)}).point.z, 1, 1e-4);
    }
  });
}

TEST(CleanTest, TheMedianIsTheMiddleOfNine) {
  Random random(2);
  Rendering frame = Wall(2);
  for (float& depth : frame.depth) depth += random.Uniform(0, 0.01F);
  DepthFrame filtered = frame.Frame();
  filtered.median_filter = true;
  const std::vector<float> depth = SceneOf(filtered, false).Preview(0).depth;
  for (int i = 641; i < 1279; ++i) {
    std::array<float, 9> around{};
    for (int k = 0; k < 9; ++k) around[k] = frame.depth[i + (k / 3 - 1) * 640 + k % 3 - 1];
    std::ranges::sort(around);
    ASSERT_EQ(depth[i], around[4]);
  }
}

TEST(CleanTest, NormalsAreSmoothOnQuantisedDepth) {
  const glm::dvec3 normal = glm::normalize(glm::dvec3(0.3, -0.6, -1));
  const Rendering exact = AnalyticScene().AddPlane({0, 0, 4.5}, normal).Render({});
  std::vector<uint16_t> halves;
  std::vector<uint8_t> codes;
  for (const float z : exact.depth) {
    halves.push_back((std::bit_cast<uint32_t>(z) + 0x1000 - (112U << 23U)) >> 13U);
    codes.push_back(static_cast<uint8_t>(255 * 0.80823 * std::log(z) / std::log(30.0)));
  }
  DepthFrame half = exact.Frame();
  half.depth = ImageOf(PixelType::kFloat16, halves);
  DepthFrame log8 = exact.Frame();
  log8.depth = ImageOf(PixelType::kUint8, codes);
  log8.encoding = DepthEncoding::kLog8;
  for (const bool memory : {false, true}) {
    for (const auto& [frame, allowed] : {std::pair(half, 2.0), std::pair(log8, 5.0)}) {
      const Scene scene = SceneOf(frame, memory);
      double worst = 0;
      for (int i = 0; i < 300; ++i) {
        const int u = 100 + i * 37 % 440;
        const int v = 100 + i * 53 % 280;
        const Vec3 center = PointAt(u, v, exact.depth[640 * v + u]) + Vec3(0.1 * normal);
        worst = std::max(worst, DegreesBetween(Ask(scene, center, 0.1F).normal, normal));
      }
      EXPECT_LT(worst, allowed) << "memory " << memory;
    }
  }
}

TEST(CleanTest, AnySizeAndAnyBitsAreSafe) {
  Random random(9);
  std::mt19937 bits(9);
  for (const bool memory : {false, true}) {
    SceneBuilder builder = NewBuilder(memory);
    for (int round = 0; round < 60; ++round) {
      Rendering frame{
          .view = {.width = 1 + round * 7 % 70, .height = 1 + round * 11 % 50, .focal = 40}};
      for (int i = frame.view.width * frame.view.height; i > 0; --i) {
        frame.depth.push_back(round % 2 == 0 ? std::bit_cast<float>(static_cast<uint32_t>(bits()))
                                             : random.Uniform(1, 1.3F));
      }
      Show(builder, frame);
      const Vec3 center = Vec3(0, 0, 1) + 0.2F * random.Direction();
      EXPECT_FALSE(std::isnan(Ask(builder.scene(), {*Shape::Box(Vec3(0.1)), {center}}).distance));
      EXPECT_FALSE(std::isnan(Cast(builder.scene(), {center, random.Direction()}).distance));
    }
  }
}

}  // namespace
}  // namespace splatcollide::testing
