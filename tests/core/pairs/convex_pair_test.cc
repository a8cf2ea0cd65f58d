#include "collision/pairs/convex_pair.h"

#include <gmock/gmock.h>

#include <vector>

#include "splatcollide/pairs.h"
#include "support/random.h"
#include "support/simd_targets.h"

namespace splatcollide::testing {
namespace {

using glm::dvec3;

constexpr std::array kKinds = {ShapeKind::kSphere, ShapeKind::kBox, ShapeKind::kCapsule,
                               ShapeKind::kHull, ShapeKind::kCompound};
constexpr float kTolerance = 5e-5F;

// The hull of some points, grown by a radius.
struct Cloud {
  std::vector<dvec3> points;
  double radius = 0;
  std::vector<dvec3> edges;  // Every direction that an edge may have.
};

Cloud CloudOf(const Convex& convex) {
  Cloud cloud{.radius = convex.radius};
  const auto add = [&](Vec3 local) {
    const dvec3 point = dvec3(convex.position) + glm::dmat3(convex.axes) * dvec3(local);
    if (std::ranges::count(cloud.points, point) > 0) return;
    if (convex.kind != ShapeKind::kBox) {
      for (const dvec3& other : cloud.points) cloud.edges.push_back(point - other);
    }
    cloud.points.push_back(point);
  };
  if (convex.data != nullptr) {
    for (const Vec3 vertex : convex.data->hull.vertices) add(vertex);
    return cloud;
  }
  for (int i = 0; i < 8; ++i)
    add(convex.half_extents * (2.F * Vec3(i & 1, i / 2 & 1, i >> 2) - 1.F));
  if (convex.kind == ShapeKind::kBox)
    cloud.edges = {convex.axes[0], convex.axes[1], convex.axes[2]};
  return cloud;
}

double GapAlong(const Cloud& a, const Cloud& b, dvec3 normal) {
  double top = -kInfinity;
  double bottom = kInfinity;
  for (const dvec3& point : a.points) top = std::max(top, glm::dot(point, normal));
  for (const dvec3& point : b.points) bottom = std::min(bottom, glm::dot(point, normal));
  return bottom - top - a.radius - b.radius;
}

// Signed distance is the largest gap along any direction, and the best direction joins two
// vertices, or a vertex and an edge, or is at right angles to two edges.
double BruteDistance(const Cloud& a, const Cloud& b) {
  double best = -kInfinity;
  const auto consider = [&](dvec3 direction) {
    if (glm::length(direction) < 1e-12) return;
    const dvec3 normal = glm::normalize(direction);
    best = std::max({best, GapAlong(a, b, normal), GapAlong(a, b, -normal)});
  };
  std::vector<dvec3> edges = a.edges;
  edges.insert(edges.end(), b.edges.begin(), b.edges.end());
  edges.insert(edges.end(), {dvec3(1, 0, 0), dvec3(0, 1, 0)});
  for (size_t i = 0; i < edges.size(); ++i) {
    for (size_t j = 0; j < i; ++j) consider(glm::cross(edges[i], edges[j]));
  }
  for (const dvec3& from : a.points) {
    for (const dvec3& to : b.points) {
      consider(to - from);
      for (const dvec3& edge : edges) consider(glm::cross(edge, glm::cross(edge, to - from)));
    }
  }
  return best;
}

double BruteDistance(const PlacedShape& a, const PlacedShape& b) {
  double least = kInfinity;
  ForEachConvex(a.shape, a.pose, [&](const Convex& part_a) {
    ForEachConvex(b.shape, b.pose, [&](const Convex& part_b) {
      least = std::min(least, BruteDistance(CloudOf(part_a), CloudOf(part_b)));
    });
  });
  return least;
}

PlacedShape PointAt(Vec3 position) { return {Shape(), {position}}; }
Convex ConvexOf(const PlacedShape& placed) { return {placed.shape, placed.pose}; }

// On a lattice, faces are parallel, edges collinear and distances tied: the hard cases.
PlacedShape Draw(ShapeKind kind, bool on_lattice, Random& random) {
  const auto snap = [&](Vec3 v) { return on_lattice ? glm::round(4.F * v) / 4.F : v; };
  const Vec3 size = snap(random.InBox(0.05F, 0.8F));
  const Pose pose{snap(random.InBox(-0.7F, 0.7F)),
                  on_lattice ? glm::angleAxis(glm::radians(45.F * float(random.Below(3))),
                                              Mat3(1)[static_cast<int>(random.Below(3))])
                             : random.Rotation()};
  if (kind == ShapeKind::kSphere) return {*Shape::Sphere(size.x), pose};
  if (kind == ShapeKind::kBox) return {*Shape::Box(size), pose};
  if (kind == ShapeKind::kCapsule) return {*Shape::Capsule(size.x / 2, size.y), pose};
  if (kind == ShapeKind::kCompound) {
    const std::array parts = {Draw(kKinds[random.Below(4)], on_lattice, random),
                              Draw(kKinds[random.Below(4)], on_lattice, random)};
    return {*Shape::Compound(parts), pose};
  }
  while (true) {
    std::vector<Vec3> points(4 + random.Below(4));
    for (Vec3& point : points) point = snap(random.InBox(-0.7F, 0.7F));
    if (const auto hull = Shape::Hull(points); hull.ok()) return {*hull, pose};
  }
}

template <class Check>
void ForRandomPairs(size_t kinds, int count, Check&& check) {
  Random random(11);
  for (size_t i = 0; i < kinds * kinds; ++i) {
    for (int n = 0; n < count && !::testing::Test::HasFailure(); ++n) {
      SCOPED_TRACE(::testing::Message() << "kinds " << i / kinds << ", " << i % kinds << " #" << n);
      const PlacedShape a = Draw(kKinds[i / kinds], n % 3 == 0, random);
      check(a, Draw(kKinds[i % kinds], n % 3 == 0, random), random);
    }
  }
}

TEST(CollideShapes, AgreesWithBruteForceForEveryPairOfKinds) {
  ForRandomPairs(5, 300, [](const PlacedShape& a, const PlacedShape& b, Random&) {
    PairContact contact;
    ASSERT_TRUE(CollideShapes({&a, 1}, {&b, 1}, {&contact, 1}).ok());
    EXPECT_NEAR(-contact.depth, BruteDistance(a, b), kTolerance);
    EXPECT_EQ(contact.overlap, contact.depth >= 0);
    EXPECT_EQ(contact.overlap, contact.point_count > 0);
    for (const Vec3 point : std::span(contact.points).first(contact.point_count)) {
      EXPECT_LE(BruteDistance(a, PointAt(point)), contact.depth / 2 + kTolerance);
      EXPECT_LE(BruteDistance(b, PointAt(point)), contact.depth / 2 + kTolerance);
    }
  });
}

TEST(CollideShapes, BatchesOfBoxesAgreeWithBruteForceAndWithHullsOnEverySimdTarget) {
  const auto as_hull = [](const PlacedShape& box) {
    std::vector<Vec3> corners;
    for (int i = 0; i < 8; ++i) {
      corners.push_back(box.shape.half_extents() *
                        Vec3(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1));
    }
    return PlacedShape{Shape::Hull(corners).value_or(box.shape), box.pose};
  };
  Random random(4);
  std::vector<PlacedShape> a;
  std::vector<PlacedShape> b;
  std::vector<PlacedShape> hulls;
  std::vector<double> distances;
  for (int i = 0; i < 1500; ++i) {
    a.push_back(Draw(i % 7 == 0 ? ShapeKind::kSphere : ShapeKind::kBox, i % 3 == 0, random));
    b.push_back(Draw(ShapeKind::kBox, i % 3 == 0, random));
    hulls.push_back(as_hull(b.back()));
    distances.push_back(BruteDistance(a.back(), b.back()));
  }
  std::vector<PairContact> of_hulls(a.size());
  ASSERT_TRUE(CollideShapes(a, hulls, of_hulls).ok());
  ForEachSimdTarget([&](const char* target) {
    std::vector<PairContact> contacts(a.size());
    ASSERT_TRUE(CollideShapes(a, b, contacts).ok());
    size_t compared = 0;
    size_t alike = 0;
    for (size_t i = 0; i < a.size(); ++i) {
      const PairContact& contact = contacts[i];
      ASSERT_NEAR(-contact.depth, distances[i], kTolerance) << target << " " << i;
      ASSERT_NEAR(GapAlong(CloudOf(ConvexOf(a[i])), CloudOf(ConvexOf(b[i])), contact.normal),
                  distances[i], kTolerance);
      ASSERT_EQ(contact.overlap, contact.point_count > 0);
      for (const Vec3 point : std::span(contact.points).first(contact.point_count)) {
        for (const PlacedShape& side : {a[i], b[i]}) {
          ASSERT_LE(NearestOnCore(ConvexOf(side), point).distance - side.shape.radius(),
                    contact.depth / 2 + kTolerance);
        }
      }
      compared += contact.overlap ? 1 : 0;
      alike += contact.overlap && contact.point_count == of_hulls[i].point_count ? 1 : 0;
    }
    // A hull may take another face where a box has two that are turned alike.
    EXPECT_GT(alike, 0.8 * compared) << target;
    EXPECT_GT(compared, 300);
  });
}

TEST(CollideShapes, ABoxOnABoxGetsTheCornersOfWhatTheyShare) {
  const PlacedShape below{*Shape::Box({1, 0.5F, 1}), {}};
  for (const float half : {0.5F, 1.F, 3.F}) {
    for (const float shift : {0.F, 0.5F, 1.25F}) {
      const PlacedShape above{*Shape::Box({half, 0.5F, 1}), {{shift, 0.99F, 0}}};
      PairContact contact;
      ASSERT_TRUE(CollideShapes({&below, 1}, {&above, 1}, {&contact, 1}).ok());
      ASSERT_EQ(contact.point_count, 4);
      for (const float x : {std::max(shift - half, -1.F), std::min(shift + half, 1.F)}) {
        for (const float z : {-1.F, 1.F}) {
          const auto distance_to = [&](Vec3 point) {
            return glm::distance(point, Vec3(x, 0.495F, z));
          };
          EXPECT_LT(distance_to(std::ranges::min(contact.points, {}, distance_to)), kTolerance);
        }
      }
    }
  }
}

TEST(CollideShapes, BroadcastsChecksAndCancels) {
  const std::vector<PlacedShape> ball = {{*Shape::Sphere(1), {}}};
  std::vector<PlacedShape> points = {PointAt({0.75F, 0, 0}), PointAt({0, 3, 0})};
  std::vector<PairContact> contacts(2);
  ASSERT_TRUE(CollideShapes(ball, points, contacts).ok());
  EXPECT_FLOAT_EQ(contacts[0].depth, 0.25F);
  EXPECT_EQ(contacts[1].normal, Vec3(0, 1, 0));
  EXPECT_TRUE(absl::IsCancelled(CollideShapes(ball, points, contacts, [] { return true; })));
  EXPECT_FALSE(CollideShapes(ball, ball, contacts).ok());
  points[1].pose.position.x = std::nanf("");
  EXPECT_THAT(std::string(CollideShapes(ball, points, contacts).message()),
              ::testing::HasSubstr("b row 1 position"));
}

TEST(FindSeparation, GivesTheNormalAndPointsOfThatDistance) {
  ForRandomPairs(4, 300, [](const PlacedShape& a, const PlacedShape& b, Random&) {
    const Separation found = FindSeparation(ConvexOf(a), ConvexOf(b));
    EXPECT_NEAR(GapAlong(CloudOf(ConvexOf(a)), CloudOf(ConvexOf(b)), found.normal), found.distance,
                kTolerance);
    EXPECT_NEAR(BruteDistance(a, PointAt(found.point_on_a)), 0, kTolerance);
    EXPECT_NEAR(BruteDistance(b, PointAt(found.point_on_b)), 0, kTolerance);
  });
}

TEST(FindSeparation, RoundHullsActAsBalls) {
  Random random(3);
  std::vector<Vec3> points(4000);
  for (Vec3& point : points) point = random.Direction();
  const Shape ball = *Shape::Hull(points);
  for (int i = 0; i < 100; ++i) {
    const float distance = random.Uniform(0.5F, 3);
    const Convex a(ball, {Vec3(0), random.Rotation()});
    const Convex b(ball, {distance * random.Direction(), random.Rotation()});
    const Separation found = FindSeparation(a, b);
    EXPECT_NEAR(found.distance, distance - 2 + 0.03F, 0.03F);
    EXPECT_NEAR(NearestOnCore(a, found.point_on_a).distance, 0, kTolerance);
    EXPECT_NEAR(NearestOnCore(b, found.point_on_b).distance, 0, kTolerance);
  }
}

TEST(FindManifold, ShallowContactsLieOnBothSurfacesAndIncludeTheDeepest) {
  ForRandomPairs(4, 300, [](const PlacedShape& a, PlacedShape b, Random& random) {
    constexpr float kMargin = 0.02F;
    const Separation start = FindSeparation(ConvexOf(a), ConvexOf(b));
    b.pose.position += (random.Uniform(-0.01F, 0.015F) - start.distance) * start.normal;
    const double distance = BruteDistance(a, b);
    const Manifold manifold = FindManifold(ConvexOf(a), ConvexOf(b), kMargin);
    ASSERT_GT(manifold.count, 0);
    float least = kInfinity;
    for (const auto& [point, separation] : std::span(manifold.points).first(manifold.count)) {
      least = std::min(least, separation);
      EXPECT_LE(separation, kMargin);
      EXPECT_NEAR(BruteDistance(a, PointAt(point - separation / 2 * manifold.normal)), 0, 0.005);
      EXPECT_NEAR(BruteDistance(b, PointAt(point + separation / 2 * manifold.normal)), 0, 0.005);
    }
    if (distance < 0) {
      EXPECT_NEAR(least, distance, 0.005);
    }
    b.pose.position += 0.1F * start.normal;
    EXPECT_EQ(FindManifold(ConvexOf(a), ConvexOf(b), kMargin).count, 0);
  });
}

TEST(FindManifold, RestingShapesAreSupportedAtTheirExtremes) {
  std::vector<Vec3> drum;
  for (int i = 0; i < 64; ++i) {
    const int side = i / 2;
    drum.push_back(glm::angleAxis(float(side) * 0.19635F, Vec3(0, 1, 0)) *
                   Vec3(0.5F, i % 2 == 0 ? 0.5F : -0.5F, 0));
  }
  const Shape cube = *Shape::Box(Vec3(0.5F));
  const Shape hull = *Shape::Hull(drum);
  const Shape capsule = *Shape::Capsule(0.5F, 0.5F);
  const Vec3 above(0, 0.999F, 0);
  const Quat yaw = glm::angleAxis(0.6F, Vec3(0, 1, 0));
  const Quat lying = glm::angleAxis(glm::radians(90.F), Vec3(0, 0, 1));
  const auto expect = [](const Manifold& manifold, uint32_t count) {
    ASSERT_EQ(manifold.count, count);
    EXPECT_GT(manifold.normal.y, 0.9999F);
    Vec3 mean(0);
    for (const auto& [point, separation] : std::span(manifold.points).first(count)) {
      EXPECT_NEAR(separation, -0.001F, 1e-5F);
      EXPECT_GT(std::hypot(point.x, point.z), 0.49F);
      mean += point / float(count);
    }
    EXPECT_LT(glm::distance(mean, Vec3(0, 0.5F, 0)), 0.11F);
  };
  for (const auto& [top, count] : {std::pair{Convex(cube, {above}), 4},
                                   {Convex(cube, {above, yaw}), 4},
                                   {Convex(hull, {above, yaw}), 4},
                                   {Convex(capsule, {above, lying}), 2}}) {
    expect(FindManifold(Convex(cube, {}), top, 0.02F), count);
    expect(FindManifold(HalfSpace{{0, 1, 0}, 0.5F}, top, 0.02F), count);
  }
  expect(FindManifold(Convex(capsule, {{}, lying}), Convex(capsule, {above, lying}), 0.02F), 2);
}

TEST(CastConvex, StopsAtFirstTouchAndMissesOnlyWhenClear) {
  int hits = 0;
  ForRandomPairs(4, 60, [&](const PlacedShape& target, PlacedShape moving, Random& random) {
    const Vec3 direction = random.Direction();
    const Vec3 start = moving.pose.position - 5.F * direction;
    const auto at = [&](float travelled) {
      moving.pose.position = start + travelled * direction;
      return moving;
    };
    const auto hit = CastConvex(ConvexOf(target), ConvexOf(at(0)), direction, kInfinity);
    for (float t = 0; t < (hit ? hit->distance : 10); t += 0.05F) {
      ASSERT_GT(FindSeparation(ConvexOf(target), ConvexOf(at(t))).distance, 0);
    }
    if (!hit) return;
    ++hits;
    EXPECT_NEAR(BruteDistance(target, at(hit->distance)), 0, kTolerance);
    EXPECT_NEAR(BruteDistance(target, PointAt(hit->point)), 0, kTolerance);
    EXPECT_LT(glm::dot(hit->normal, direction), 0);
    EXPECT_FALSE(CastConvex(ConvexOf(target), ConvexOf(at(0)), direction, hit->distance - 0.01F));
  });
  EXPECT_GT(hits, 300);
}

TEST(CastConvex, AShapeThatStartsInContactHitsOnlyWhenMovingIn) {
  const Shape cube = *Shape::Box(Vec3(0.5F));
  const Convex sunk(cube, {{0.2F, 0.99F, 0}});
  const auto check = [&](const auto& floor) {
    EXPECT_EQ(CastConvex(floor, sunk, {0, -1, 0}, 1).value().distance, 0);
    EXPECT_FALSE(CastConvex(floor, sunk, {0, 1, 0}, 1));
    EXPECT_FALSE(CastConvex(floor, sunk, {1, 0, 0}, 1));
    EXPECT_NEAR(CastConvex(floor, Convex(cube, {{0, 3, 0}}), {0, -1, 0}, 9)->distance, 2, 1e-5F);
    EXPECT_FLOAT_EQ(CastRay(floor, {0, 3, 0}, {0, -1, 0}, 9).value().distance, 2.5F);
    EXPECT_FALSE(CastRay(floor, Vec3(0), {0, -1, 0}, 9));
  };
  check(Convex(cube, {}));
  check(HalfSpace{{0, 1, 0}, 0.5F});
}

TEST(CastRay, AgreesWithCastingAPoint) {
  Random random(5);
  int hits = 0;
  for (int i = 0; i < 4000; ++i) {
    const PlacedShape target = Draw(kKinds[i % 4], false, random);
    const Vec3 direction = random.Direction();
    const Vec3 origin = target.pose.position + random.InBox(-0.4F, 0.4F) - 4.F * direction;
    const auto ray = CastRay(ConvexOf(target), origin, direction, kInfinity);
    const auto point = CastConvex(ConvexOf(target), ConvexOf(PointAt(origin)), direction, 10);
    ASSERT_EQ(ray.has_value(), point.has_value()) << i;
    if (!ray) continue;
    ++hits;
    EXPECT_NEAR(ray->distance, point->distance, 1e-3F) << i;
    EXPECT_NEAR(BruteDistance(target, PointAt(ray->point + ray->normal)), 1, kTolerance) << i;
  }
  EXPECT_GT(hits, 1000);
}

}  // namespace
}  // namespace splatcollide::testing
