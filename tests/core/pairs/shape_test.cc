#include <gmock/gmock.h>

#include <vector>

#include "collision/pairs/convex_pair.h"
#include "geometry/mass.h"
#include "geometry/shape_codec.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

using ::testing::HasSubstr;

std::string Problem(const absl::StatusOr<Shape>& shape) {
  return std::string(shape.status().message());
}

// A side^3 lattice that fills a box.
std::vector<Vec3> Lattice(int side, Vec3 half_extents, const Pose& pose = {}) {
  std::vector<Vec3> points;
  for (int i = 0; i < side * side * side; ++i) {
    const glm::ivec3 cell(i % side, i / side % side, i / (side * side));
    points.push_back(ToWorld(pose, (2.F * Vec3(cell) / float(side - 1) - 1.F) * half_extents));
  }
  return points;
}

TEST(Shape, ErrorsNameTheCause) {
  EXPECT_THAT(Problem(Shape::Sphere(-1)), HasSubstr("radius is -1"));
  EXPECT_THAT(Problem(Shape::Box({1, std::nanf(""), 1})), HasSubstr("half_extents is (1, nan, 1)"));
  EXPECT_THAT(Problem(Shape::Capsule(1, kInfinity)), HasSubstr("half_length is inf"));
  EXPECT_THAT(Problem(Shape::Plane(Vec3(0))), HasSubstr("normal"));
  EXPECT_THAT(Problem(Shape::Compound({})), HasSubstr("empty"));
  EXPECT_THAT(Problem(Shape::Compound(std::vector<PlacedShape>(257))), HasSubstr("257 parts"));
  EXPECT_THAT(Problem(Shape::Hull({})), HasSubstr("empty"));
  const Pose pose{{3, 4, 5}, Random(1).Rotation()};
  EXPECT_THAT(Problem(Shape::Hull(Lattice(3, {0, 0, 0}, pose))), HasSubstr("same point"));
  EXPECT_THAT(Problem(Shape::Hull(Lattice(3, {1, 0, 0}, pose))), HasSubstr("one line"));
  EXPECT_THAT(Problem(Shape::Hull(Lattice(3, {1, 1, 0}, pose))), HasSubstr("flat"));
  std::vector<Vec3> points = Lattice(2, Vec3(1));
  points[5].y = kInfinity;
  EXPECT_THAT(Problem(Shape::Hull(points)), HasSubstr("row 5"));
}

TEST(Shape, AHullOfABoxHasSixFaces) {
  Random random(2);
  for (int i = 0; i < 200; ++i) {
    const Pose pose{random.InBox(-5, 5), random.Rotation()};
    const auto hull = Shape::Hull(Lattice(2 + i % 5, random.InBox(0.1F, 2), pose));
    ASSERT_TRUE(hull.ok()) << hull.status();
    EXPECT_EQ(hull->data()->hull.faces.size(), 6) << i;
    EXPECT_EQ(hull->hull_vertices().size(), 8) << i;
  }
}

TEST(Shape, AwkwardCloudsGiveHullsThatHoldThemAndPrintNothing) {
  Random random(3);
  ::testing::internal::CaptureStderr();
  for (int i = 0; i < 400; ++i) {
    const float scale = std::pow(10.F, random.Uniform(-4, 6));
    const Vec3 half =
        scale * Vec3(1, random.Uniform(0.01F, 1), std::pow(10.F, random.Uniform(-4, 0)));
    std::vector<Vec3> points = Lattice(4, half, {scale * random.Gaussian(), random.Rotation()});
    const float jitter = scale * std::pow(10.F, random.Uniform(-8, -3));
    for (size_t j = 0; j < 64; ++j) points.push_back(points[j] + jitter * random.Gaussian());
    const auto hull = Shape::Hull(points);
    EXPECT_TRUE(hull.ok()) << i << hull.status();
    if (!hull.ok()) continue;
    float farthest = 0;
    for (const Vec3 point : points) {
      farthest = std::max(farthest, NearestOnCore(Convex(*hull, {}), point).distance);
    }
    EXPECT_LT(farthest, 1e-4F * scale) << i;
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST(Shape, ALargeHullKeepsTheVerticesThatMatter) {
  Random random(4);
  std::vector<Vec3> points(20'000);
  for (Vec3& point : points) point = random.Direction();
  points[777] = {0.7F, 0.7F, 0.7F};
  const Shape hull = *Shape::Hull(points);
  EXPECT_EQ(hull.hull_vertices().size(), Shape::kMaxHullVertices);
  for (size_t i = 0; i < 1000; ++i) {
    EXPECT_LT(NearestOnCore(Convex(hull, {}), points[i]).distance, 0.03F);
  }
}

TEST(Shape, CapsuleBetweenEndsAtItsPoints) {
  const Vec3 a(1, 2, 3);
  for (const Vec3 b : {Vec3(4, -1, 0), Vec3(1, -5, 3), Vec3(1, 9, 3), a}) {
    const auto [shape, pose] = *CapsuleBetween(a, b, 0.1F);
    const Convex capsule(shape, pose);
    EXPECT_LT(glm::distance(capsule.CoreSupport(b - a), b), 1e-5F);
    EXPECT_LT(glm::distance(capsule.CoreSupport(a - b), a), 1e-5F);
  }
}

// Shapes of every bounded kind; the compound's parts do not overlap.
std::vector<Shape> Assortment() {
  Random random(5);
  std::vector<Vec3> points(12);
  for (Vec3& point : points) point = random.InBox(0, 0.8F);
  std::vector<Shape> shapes = {*Shape::Sphere(0.5F), *Shape::Box({0.2F, 0.4F, 0.5F}),
                               *Shape::Capsule(0.3F, 0.4F), *Shape::Hull(points)};
  const std::vector<PlacedShape> inner = {{shapes[1], {{0, 0.8F, 0}, random.Rotation()}},
                                          {shapes[2], {{0, -0.7F, 0}, random.Rotation()}}};
  const std::vector<PlacedShape> outer = {{*Shape::Compound(inner), {{-1, 0, 0}}},
                                          {shapes[3], {{1, 0, 0}, random.Rotation()}}};
  shapes.push_back(*Shape::Compound(outer));
  return shapes;
}

TEST(MassProperties, MatchSampling) {
  constexpr int kSamples = 200'000;
  Random random(6);
  for (const Shape& shape : Assortment()) {
    const MassProperties mass = ComputeMassProperties(shape);
    double volume = 0;
    glm::dvec3 moment(0);
    glm::dmat3 inertia(0);
    ForEachConvex(shape, {}, [&](const Convex& part) {
      const Aabb bounds = part.Bounds();
      const Vec3 size = bounds.max - bounds.min;
      const double cell = size.x * size.y * size.z / kSamples;
      for (int i = 0; i < kSamples; ++i) {
        const Vec3 point = bounds.min + size * random.InBox(0, 1);
        if (NearestOnCore(part, point).distance > part.radius) continue;
        const glm::dvec3 arm = point - mass.center;
        volume += cell;
        moment += cell * arm;
        inertia += cell * (glm::dmat3(glm::dot(arm, arm)) - glm::outerProduct(arm, arm));
      }
    });
    EXPECT_NEAR(mass.volume / volume, 1, 0.015);
    EXPECT_LT(glm::length(moment / volume), 0.01);
    for (int i = 0; i < 9; ++i) {
      EXPECT_NEAR(mass.unit_inertia[i / 3][i % 3], inertia[i / 3][i % 3] / volume,
                  0.02 * mass.unit_inertia[0][0]);
    }
  }
  EXPECT_EQ(ComputeMassProperties(Shape()).volume, 0);
  EXPECT_EQ(ComputeMassProperties(*Shape::Plane({0, 1, 0})).volume, 0);
}

std::string Encode(const std::vector<Shape>& shapes) {
  ByteWriter out;
  ShapeCodec codec;
  for (const Shape& shape : shapes) codec.Code(out, shape);
  return out.bytes();
}

std::optional<std::vector<Shape>> Decode(std::string_view bytes, size_t count) {
  ByteReader in(bytes);
  ShapeCodec codec;
  std::vector<Shape> shapes(count);
  for (Shape& shape : shapes) codec.Code(in, shape);
  return in.ok() ? std::optional(shapes) : std::nullopt;
}

TEST(ShapeCodec, RestoresEveryBitAndWhatIsShared) {
  std::vector<Shape> shapes = Assortment();
  shapes.insert(shapes.end(), {shapes[4], *Shape::Plane({1, 2, 3})});
  const std::vector<Shape> restored = Decode(Encode(shapes), shapes.size()).value();
  EXPECT_EQ(Encode(restored), Encode(shapes));
  EXPECT_EQ(restored[4].data(), restored[5].data());
  EXPECT_EQ(restored[4].parts()[2].shape.data(), restored[3].data());
  EXPECT_EQ(restored[3].data()->center, shapes[3].data()->center);
  EXPECT_EQ(restored[4].data()->bounding_radius, shapes[4].data()->bounding_radius);
}

TEST(ShapeCodec, DamageIsRefusedOrLeavesAUsableShape) {
  const std::vector<Shape> shapes = Assortment();
  const std::string bytes = Encode(shapes);
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_FALSE(Decode(std::string_view(bytes).substr(0, i), shapes.size()));
    for (const int flip : {0x01, 0x40, 0xFF}) {
      std::string damaged = bytes;
      damaged[i] = static_cast<char>(damaged[i] ^ flip);
      for (const Shape& shape : Decode(damaged, shapes.size()).value_or(std::vector<Shape>())) {
        if (shape.kind() == ShapeKind::kPlane) continue;
        ForEachConvex(shape, {}, [&](const Convex& part) {
          EXPECT_TRUE(std::isfinite(FindSeparation(part, Convex(shapes[3], {})).distance));
        });
      }
    }
  }
}

}  // namespace
}  // namespace splatcollide::testing
