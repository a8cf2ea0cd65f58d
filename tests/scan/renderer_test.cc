#include "scan/renderer.h"

#include <gtest/gtest.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <random>

#include "scan/sampling.h"
#include "scan/splat_file.h"
#include "support/recording.h"
#include "support/simd_targets.h"

namespace splatcollide::scan {
namespace {

constexpr float kNear = 0.01F;

struct Pixel {
  double median_depth = 0;
  double transmittance = 1;
};

// Every splat against every pixel, in double precision, with no bounds and no early exit.
std::vector<Pixel> BruteForce(std::vector<Splat> splats, const View& view) {
  const glm::dmat3 to_camera = glm::transpose(glm::dmat3(view.axes));
  const auto locate = [&](const Splat& s) { return to_camera * glm::dvec3(s.center - view.eye); };
  std::ranges::sort(splats, {}, [&](const Splat& s) { return locate(s).z; });
  const glm::dvec2 focal(view.focal);
  const glm::dvec2 center(view.principal_point);
  const glm::dvec2 size(view.width, view.height);
  std::vector<Pixel> pixels(static_cast<size_t>(view.width) * view.height);
  for (const Splat& splat : splats) {
    const glm::dvec3 p = locate(splat);
    if (p.z <= kNear) continue;
    const glm::dvec2 slack = 0.3 * (0.5 * size / focal);
    const glm::dvec2 slope =
        glm::clamp(glm::dvec2(p) / p.z, -center / focal - slack, (size - center) / focal + slack);
    const glm::dmat3 axes = to_camera * glm::mat3_cast(glm::normalize(glm::dquat(splat.rotation)));
    glm::dmat2 covariance(0.3);
    for (int k = 0; k < 3; ++k) {
      const glm::dvec3 axis = axes[k] * double{splat.sigmas[k]};
      const glm::dvec2 on_screen = focal / p.z * (glm::dvec2(axis) - slope * axis.z);
      covariance += glm::outerProduct(on_screen, on_screen);
    }
    const glm::dmat2 conic = glm::inverse(covariance);
    for (int i = 0; i < static_cast<int>(pixels.size()); ++i) {
      const int row = i / view.width;
      const glm::dvec2 offset =
          glm::dvec2(i % view.width, row) + 0.5 - (focal * glm::dvec2(p) / p.z + center);
      const double alpha =
          std::min(0.999, splat.opacity * std::exp(-0.5 * glm::dot(offset, conic * offset)));
      if (alpha < 1.0 / 255) continue;
      pixels[i].transmittance *= 1 - alpha;
      if (pixels[i].transmittance <= 0.5 && pixels[i].median_depth == 0)
        pixels[i].median_depth = p.z;
    }
  }
  return pixels;
}

// Needles, discs and blobs all around the origin.
std::vector<Splat> RandomSplats(int count) {
  std::mt19937 random(8);
  std::uniform_real_distribution<float> unit(-1, 1);
  const auto vector = [&] { return glm::vec3{unit(random), unit(random), unit(random)}; };
  std::vector<Splat> splats(count);
  for (Splat& splat : splats) {
    splat = {4.0F * vector(),
             0.04F * glm::exp(2.5F * vector()),
             {unit(random), vector()},
             std::abs(unit(random))};
  }
  return splats;
}

Splats Store(const std::vector<Splat>& list) {
  Splats splats;
  for (const Splat& splat : list) splats.Add(splat);
  return splats;
}

// Other rasterisers give a pixel the depth of its median splat's centre.
DepthImage RenderCenters(const Splats& splats, Renderer& renderer, const View& view) {
  const SplatImage blended = renderer.Blend(view);
  DepthImage image{.alpha = blended.alpha};
  for (const uint32_t splat : blended.median_splats) {
    image.median_depth.push_back(splat == SplatImage::kNoSplat
                                     ? 0
                                     : glm::dot(splats.Center(splat) - view.eye, view.axes[2]));
  }
  return image;
}

// Its size is no multiple of a tile or a band, and its principal point is off centre.
View OddView() {
  return {{0.3, -0.2, 0.1}, AxesAlong(glm::normalize(glm::vec3(1, 2, 3))), 83, 70, {60, 72},
          {47.5, 30}};
}

TEST(Renderer, MatchesBruteForceOnEveryInstructionSet) {
  const std::vector<Splat> list = RandomSplats(1501);
  const std::vector<Pixel> expected = BruteForce(list, OddView());
  const auto covered =
      std::ranges::count_if(expected, [](const Pixel& p) { return p.median_depth > 0; });
  ASSERT_GT(covered, 1000);
  ASSERT_LT(covered, std::ssize(expected) - 1000);

  const Splats splats = Store(list);
  testing::ForEachSimdTarget([&](const char* target) {
    Renderer renderer(splats, kNear);
    const DepthImage image = RenderCenters(splats, renderer, OddView());
    int wrong_depths = 0;
    for (size_t i = 0; i < expected.size(); ++i) {
      ASSERT_NEAR(image.alpha[i], 255 * (1 - expected[i].transmittance), 1.6) << target << i;
      ASSERT_EQ(image.alpha[i] >= 128, image.median_depth[i] > 0) << target << i;
      wrong_depths += std::abs(image.median_depth[i] - expected[i].median_depth) > 1e-5;
    }
    // Rounding may tip a pixel whose transmittance lands on one half.
    EXPECT_LE(wrong_depths, 2) << target;
  });
}

TEST(Renderer, LargeDiscsAtASlantLieInTheirPlane) {
  std::vector<Splat> road;
  for (const float z : {3, 4, 5, 6, 7}) road.push_back({{0, 1.5F, z}, {0.7F, 0.001F, 0.7F}});
  const Splats splats = Store(road);
  const DepthImage image = Renderer(splats, kNear).Render(View::Square({}, glm::mat3(1), 200));
  for (int row = 122; row < 150; ++row) {
    const float slope = (static_cast<float>(row) + 0.5F - 100) / 100;
    EXPECT_NEAR(image.median_depth[row * 200 + 100] * slope, 1.5, 0.02) << row;
  }
}

TEST(Renderer, LongStreaksOfARoadGiveNoDepthFarFromIt) {
  std::vector<Splat> road;
  for (size_t i = 0; i < 600; ++i) {
    const glm::vec3 place = PointInCube(i);
    road.push_back({{10 * place.x - 5, 1.5F, 10 * place.y},
                    {0.03F, 0.01F, 1.5F},
                    glm::angleAxis(3.14F * place.z, glm::vec3(0, 1, 0))});
  }
  const Splats splats = Store(road);
  const DepthImage image = Renderer(splats, kNear).Render(View::Square({}, glm::mat3(1), 200));
  int known = 0;
  for (int row = 0; row < 200; ++row) {
    const float slope = (static_cast<float>(row) + 0.5F - 100) / 100;
    for (const float depth : std::span(image.median_depth).subspan(size_t{200} * row, 200)) {
      if (!(depth > 0)) continue;
      ++known;
      // Within 3.5 deviations of a streak's thickness, blurred by half a pixel at 10 m.
      ASSERT_NEAR(depth * slope, 1.5, 0.2) << row;
    }
  }
  EXPECT_GT(known, 5000);
}

TEST(Renderer, DependsOnNeitherThreadsNorEarlierViews) {
  const Splats splats = Store(RandomSplats(40'000));
  Renderer used(splats, kNear);
  used.Render(View::Square({0, 0, -9}, glm::mat3(1), 200));
  const SplatImage image = used.Blend(OddView());
  const SplatImage alone =
      tbb::task_arena(1).execute([&] { return Renderer(splats, kNear).Blend(OddView()); });
  EXPECT_EQ(image.median_splats, alone.median_splats);
  EXPECT_EQ(image.alpha, alone.alpha);
}

TEST(Renderer, ExtremeSplatsLeaveTheImageFinite) {
  std::vector<Splat> list = {{.center = {0, 0, 2}, .sigmas = glm::vec3(50)}};
  for (const float size : {0.0F, 1e-30F, 9e8F}) {
    for (const float place : {1e-30F, 0.011F, 9e8F}) {
      list.push_back({.center = {place, 0, place}, .sigmas = {size, 1, 0}});
      list.push_back({.center = {9e8F, -9e8F, place}, .sigmas = glm::vec3(size)});
    }
  }
  const Splats splats = Store(list);
  const DepthImage image = Renderer(splats, kNear).Render(View::Square({}, glm::mat3(1), 16));
  for (const float depth : image.median_depth) ASSERT_TRUE(depth > 0 && depth <= 2) << depth;
}

TEST(Renderer, MatchesRecordedMedianDepth) {
  const auto folder = testing::FindRecording("playbot");
  if (!folder) GTEST_SKIP() << "the playbot recording is absent";
  const auto recording = testing::LoadRecording(*folder);
  const auto splats = ReadSplatFile(*folder / "playbot.ply");
  ASSERT_TRUE(recording.ok() && splats.ok());
  Renderer renderer(*splats, kNear);
  float worst_median = 0;
  for (testing::RecordedView recorded : recording->views) {
    recorded.depth = recorded.depth_median;
    const glm::dvec3 eye = recorded.Unproject(0, 0, 0);
    const glm::dvec3 corner = recorded.Unproject(0, 0, 1);
    const glm::dvec3 right = recorded.Unproject(1, 0, 1) - corner;
    const glm::dvec3 down = recorded.Unproject(0, 1, 1) - corner;
    const glm::dvec3 forward = glm::normalize(glm::cross(right, down));
    const View view{eye,
                    glm::dmat3(glm::normalize(right), glm::normalize(down), forward),
                    static_cast<int>(recorded.width),
                    static_cast<int>(recorded.height),
                    1.0 / glm::dvec2(glm::length(right), glm::length(down)),
                    glm::dvec2(recorded.Project(eye + forward)) + 0.5};
    const DepthImage image = RenderCenters(*splats, renderer, view);
    std::vector<float> errors;
    for (uint32_t i = 0; i < image.median_depth.size(); ++i) {
      const auto truth = static_cast<float>(recorded.DepthAt(i % view.width, i / view.width));
      const float depth = image.median_depth[i];
      if (truth > 0 || depth > 0) errors.push_back(std::abs(depth - truth));
    }
    ASSERT_GT(errors.size(), 50'000);
    worst_median = std::max(worst_median, Quantile(errors, 0.5));
    EXPECT_LT(Quantile(errors, 0.95), 0.005);
  }
  EXPECT_LT(worst_median, 0.005);
  RecordProperty("worst_median_error_mm", std::to_string(1000 * worst_median));
}

}  // namespace
}  // namespace splatcollide::scan
