#include <gmock/gmock.h>

#include <functional>
#include <vector>

#include "geometry/math.h"
#include "splatcollide/pairs.h"
#include "support/random.h"
#include "support/simd_targets.h"

namespace splatcollide::testing {
namespace {

using glm::dvec3;
using ::testing::HasSubstr;

struct Box {
  Mat3 half_axes{1};
  Vec3 center{0};
};

Mat3 Scale(Vec3 by) { return {by.x, 0, 0, 0, by.y, 0, 0, 0, by.z}; }
Mat3 Turned(const Quat& rotation, Vec3 half) { return glm::mat3_cast(rotation) * Scale(half); }

void Append(const Box& box, std::vector<float>& floats) {
  const Mat3& m = box.half_axes;
  for (int row = 0; row < 3; ++row) {
    floats.insert(floats.end(), {m[0][row], m[1][row], m[2][row], box.center[row]});
  }
  floats.insert(floats.end(), {0, 0, 0, 1});
}

std::vector<float> Floats(const std::vector<Box>& boxes) {
  std::vector<float> floats;
  for (const Box& box : boxes) Append(box, floats);
  return floats;
}

// The largest gap along the fifteen unit axes.
double OracleGap(const Box& a, const Box& b) {
  const std::array<dvec3, 6> edges = {a.half_axes[0], a.half_axes[1], a.half_axes[2],
                                      b.half_axes[0], b.half_axes[1], b.half_axes[2]};
  double best = -kInfinity;
  for (size_t i = 0; i < 6; ++i) {
    for (size_t j = 0; j < i; ++j) {
      const dvec3 axis = glm::cross(edges[i], edges[j]);
      if (axis == dvec3(0)) continue;
      double gap = std::abs(glm::dot(axis, dvec3(b.center) - dvec3(a.center)));
      for (const dvec3& edge : edges) gap -= std::abs(glm::dot(axis, edge));
      best = std::max(best, gap / glm::length(axis));
    }
  }
  return best;
}

void ExpectAgreement(size_t count, const std::function<std::pair<Box, Box>(Random&)>& draw) {
  Random random(7);
  std::vector<float> a;
  std::vector<float> b;
  std::vector<uint8_t> expected;
  while (expected.size() < count) {
    const auto [box_a, box_b] = draw(random);
    const double gap = OracleGap(box_a, box_b);
    if (std::abs(gap) < 1e-4) continue;
    Append(box_a, a);
    Append(box_b, b);
    expected.push_back(gap < 0);
  }
  EXPECT_GT(std::ranges::count(expected, 1), count / 20);
  EXPECT_GT(std::ranges::count(expected, 0), count / 20);
  ForEachSimdTarget([&](const char* target) {
    std::vector<uint8_t> overlaps(count, 2);
    ASSERT_TRUE(OverlapBoxes(a, b, overlaps).ok());
    size_t wrong = 0;
    for (size_t i = 0; i < count; ++i) wrong += overlaps[i] != expected[i];
    EXPECT_EQ(wrong, 0) << target;
  });
}

void ExpectOverlap(const Box& a, const Box& b, bool expected) {
  ForEachSimdTarget([&](const char* target) {
    std::vector<uint8_t> overlaps(2);
    ASSERT_TRUE(OverlapBoxes(Floats({a, b}), Floats({b, a}), overlaps).ok());
    EXPECT_THAT(overlaps, ::testing::Each(expected)) << target;
  });
}

TEST(OverlapBoxes, AgreesOnRotatedBoxes) {
  ExpectAgreement(500'003, [](Random& r) {
    const auto box = [&] { return Box{Turned(r.Rotation(), r.InBox(0.2F, 1)), r.InBox(-1, 1)}; };
    return std::pair{box(), box()};
  });
}

TEST(OverlapBoxes, AgreesOnShearedAndMirroredBoxesFarFromTheOrigin) {
  ExpectAgreement(200'000, [](Random& r) {
    const auto box = [&] {
      return Box{{r.InBox(-1, 1), r.InBox(-1, 1), r.InBox(-1, 1)}, r.InBox(998, 1002)};
    };
    return std::pair{box(), box()};
  });
}

TEST(OverlapBoxes, AgreesOnThinCrossedRods) {
  ExpectAgreement(150'000, [](Random& r) {
    const Quat turn = r.Rotation();
    const Quat crossing = glm::angleAxis(std::pow(10.F, r.Uniform(-5, 0.2F)), r.Direction());
    const Vec3 half(10, 0.001F, 0.001F);
    const Vec3 offset = turn * (r.InBox(-1, 1) * Vec3(3, 0.004F, 0.004F));
    return std::pair{Box{Turned(turn, half)}, Box{Turned(turn * crossing, half), offset}};
  });
}

TEST(OverlapBoxes, AgreesOnParallelAndNearlyParallelEdges) {
  ExpectAgreement(150'000, [](Random& r) {
    const Quat turn = r.Below(2) == 0 ? r.Rotation() : Quat(1, 0, 0, 0);
    const Quat tilt = glm::angleAxis(r.Below(4) == 0 ? 0 : 1e-7F, r.Direction());
    const Quat spin = glm::angleAxis(r.Below(2) == 0 ? 0 : r.Uniform(0, 6), Vec3(0, 0, 1));
    return std::pair{Box{Turned(turn, r.InBox(0.2F, 1))},
                     Box{Turned(turn * tilt * spin, r.InBox(0.2F, 1)), r.InBox(-2, 2)}};
  });
}

TEST(OverlapBoxes, SeparatesWhatOnlyATightEdgeAxisCan) {
  const Quat turn = glm::normalize(Quat(4, 1, 1, 1));
  ExpectOverlap({}, {Turned(turn, Vec3(1)), {2.25F, 2, 2}}, false);
}

TEST(OverlapBoxes, TouchingCountsAtEveryScale) {
  for (const float size : {0x1p-60F, 1.0F, 0x1p27F}) {
    ExpectOverlap({Mat3(size)}, {Mat3(size), {2 * size, size, 0}}, true);
    ExpectOverlap({Mat3(size)}, {Mat3(size), {2.00001F * size, size, 0}}, false);
  }
}

TEST(OverlapBoxes, HandlesRectanglesSegmentsAndPoints) {
  const Mat3 diamond({1, 1, 0}, {-1, 1, 0}, {0, 0, 0});
  ExpectOverlap({Scale({1, 1, 0})}, {diamond, {1.9F, 1.9F, 0}}, true);
  ExpectOverlap({Scale({1, 1, 0})}, {diamond, {2.1F, 2.1F, 0}}, false);
  const Mat3 segment({1, 2, 3}, Vec3(0), Vec3(0));
  ExpectOverlap({segment}, {segment, {1.5F, 3, 4.5F}}, true);
  ExpectOverlap({segment}, {segment, {2.5F, 5, 7.5F}}, false);
  ExpectOverlap({segment}, {segment, {0.01F, 0, 0}}, false);
  ExpectOverlap({Mat3(0)}, {Mat3(0)}, true);
  ExpectOverlap({Mat3(0)}, {Mat3(0), {0, 1e-6F, 0}}, false);
  ExpectOverlap({}, {Mat3(0), Vec3(0.9F)}, true);
}

TEST(OverlapBoxes, OneBoxMeetsMany) {
  std::vector<Box> row;
  std::vector<uint8_t> expected;
  for (int i = 0; i < 37; ++i) {
    row.push_back({Mat3(1), {0.15F * static_cast<float>(i), 0, 0}});
    expected.push_back(i <= 13);
  }
  ForEachSimdTarget([&](const char* target) {
    std::vector<uint8_t> overlaps(row.size());
    ASSERT_TRUE(OverlapBoxes(Floats({Box{}}), Floats(row), overlaps).ok());
    EXPECT_EQ(overlaps, expected) << target;
    ASSERT_TRUE(OverlapBoxes(Floats(row), Floats({Box{}}), overlaps).ok());
    EXPECT_EQ(overlaps, expected) << target;
  });
  EXPECT_TRUE(OverlapBoxes({}, Floats({Box{}}), {}).ok());
}

TEST(OverlapBoxes, NamesTheBadRow) {
  const std::vector<float> good = Floats(std::vector<Box>(35));
  std::vector<uint8_t> overlaps(35);
  const auto problem = [&](std::span<const float> b) {
    return std::string(OverlapBoxes(good, b, overlaps).message());
  };
  ForEachSimdTarget([&](const char* target) {
    for (size_t entry = 0; entry < good.size(); ++entry) {
      for (const float value : {std::nanf(""), -kInfinity, 2e9F}) {
        std::vector<float> bad = good;
        bad[entry] = value;
        ASSERT_THAT(problem(bad), HasSubstr("b row " + std::to_string(entry / 16) + " ")) << target;
      }
    }
    std::vector<float> transposed = good;
    transposed[16 * 5 + 13] = 2;
    EXPECT_THAT(problem(transposed), HasSubstr("transposed"));
  });
  EXPECT_THAT(problem(std::span(good).first(32)), HasSubstr("b is 2 rows long"));
  EXPECT_THAT(problem(std::span(good).first(17)), HasSubstr("16 numbers"));
}

}  // namespace
}  // namespace splatcollide::testing
