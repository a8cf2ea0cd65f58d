// The promises of World as a whole: errors, repeatability, snapshots, queries and limits.
#include <tbb/global_control.h>

#include <atomic>
#include <set>

#include "dynamics/world_codec.h"
#include "geometry/spatial_hash.h"
#include "simulation.h"
#include "support/random.h"
#include "support/simd_targets.h"

namespace splatcollide::testing {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// Bodies of every shape and response over a rendered floor.
Simulation Heap(int count) {
  Simulation sim;
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}), View::LookAt({0, 4, 3}, {0, 0, 0}));
  Random random(1);
  const std::vector<Shape> shapes = EveryShape(0.05F);
  const int side = static_cast<int>(std::sqrt(count / 4));
  for (int i = 0; i < count; ++i) {
    const Vec3 cell(i % side - side / 2, 1 + i / side / side, i / side % side - side / 2);
    sim.Add(shapes[i % 5], 0.13F * cell,
            {.response = i % 23 < 2 ? ContactResponse(2 + i % 23) : ContactResponse::kBounce,
             .restitution = i % 7 == 0 ? 0.5F : 0},
            random.Rotation());
  }
  return sim;
}

bool IsFinite(const World& world) {
  return std::ranges::all_of(world.States(), [](const BodyState& body) {
    return IsCoordinate(body.pose.position) && IsUnit(body.pose.rotation) &&
           std::isfinite(glm::dot(body.velocity + body.angular_velocity, Vec3(1)));
  });
}

TEST(World, ABadEditNamesItsRowAndFieldAndChangesNothing) {
  Simulation sim;
  const BodyId ball = sim.Add(Ball(1), Vec3(0));
  const BodyId gone = sim.Add(Ball(1), Vec3(5));
  sim.Edit(RemoveBody{gone});
  const std::string before = sim.Bytes();
  const auto with = [](const BodyProperties& properties) { return AddBody{{Ball(1)}, properties}; };
  const std::vector<std::pair<BodyEdit, std::string>> cases = {
      {AddBody{{Ball(1), {Vec3(kNan)}}}, "position"},
      {AddBody{{Ball(1), {Vec3(0), Quat(0, 0, 0, 0)}}}, "rotation"},
      {AddBody{{Ball(0)}}, "shape"},
      {AddBody{{*Shape::Box({1, 0, 1})}}, "shape"},
      {AddBody{{*Shape::Plane({0, 1, 0})}}, "shape"},
      {AddBody{{Ball(1e9)}}, "mass"},
      {with({.velocity = Vec3(kInfinity)}), "velocity"},
      {with({.restitution = 1.01}), "restitution"},
      {with({.restitution = -0.01}), "restitution"},
      {with({.friction = -1}), "friction"},
      {with({.density = 0}), "density"},
      {with({.mass = 0}), "mass"},
      {with({.density = 1, .mass = 1}), "mass"},
      {with({.linear_damping = kNan}), "linear_damping"},
      {with({.locked_axes = 64}), "locked_axes"},
      {with({.kind = BodyKind(9)}), "kind"},
      {UpdateBody{.id = ball, .properties = {.mass = -1}}, "mass"},
      {UpdateBody{.id = gone}, "id"},
      {PushBody{.id = ball, .linear = Vec3(kNan)}, "linear"},
      {RemoveBody{0}, "id"},
  };
  for (const auto& [bad, field] : cases) {
    const std::vector<BodyEdit> edits = {with({}), PushBody{.id = ball, .linear = Vec3(1)}, bad};
    const absl::Status status = sim.world.Edit(sim.scene, edits).status();
    EXPECT_EQ(status.code(),
              field == "id" ? absl::StatusCode::kNotFound : absl::StatusCode::kInvalidArgument);
    EXPECT_TRUE(std::string(status.message()).starts_with("edit 2: " + field)) << status;
    EXPECT_EQ(sim.Bytes(), before) << field;
  }
  EXPECT_EQ(sim.Add(Ball(1), Vec3(9)), gone + 1);
}

TEST(World, ABadOrCancelledStepChangesNothing) {
  Simulation sim = Heap(40);
  Simulation untouched = Heap(40);
  for (const auto& [dt, steps] : std::vector<std::pair<double, uint32_t>>{
           {0, 1}, {-1, 1}, {kNan, 1}, {1e-300, 1}, {1e300, 1}, {kDt, 0}, {1000, 1000}}) {
    EXPECT_EQ(sim.world.Step(sim.scene, dt, steps).status().code(),
              absl::StatusCode::kInvalidArgument);
  }
  std::atomic<int> calls = 0;
  EXPECT_EQ(sim.world.Step(sim.scene, kDt, 60, [&] { return ++calls > 300; }).status().code(),
            absl::StatusCode::kCancelled);
  EXPECT_EQ(sim.Bytes(), untouched.Bytes());
  sim.Run(1);
  untouched.Run(1);
  EXPECT_EQ(sim.Bytes(), untouched.Bytes());
}

TEST(World, OneHeavyStepCanBeCancelledHalfway) {
  Simulation sim;
  const Shape lump = *Shape::Compound(std::vector(256, PlacedShape{Cube(0.1F)}));
  for (int i = 0; i < 100; ++i) sim.Add(lump, Vec3(0));
  const std::string before = sim.Bytes();
  std::atomic<int> calls = 0;
  EXPECT_EQ(sim.world.Step(sim.scene, kDt, 1, [&] { return ++calls > 4; }).status().code(),
            absl::StatusCode::kCancelled);
  EXPECT_TRUE(sim.Bytes() == before);
}

TEST(World, ResultsAreBitIdenticalAcrossThreadCounts) {
  std::set<std::string> results;
  for (const size_t threads : {1, 8}) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    Simulation sim = Heap(2100);
    sim.Run(0.6);
    results.insert(sim.Bytes());
    for (const BodyState& body : sim.world.States()) ASSERT_GT(body.pose.position.y, 0);
  }
  EXPECT_EQ(results.size(), 1);
}

// One island is large enough to be cut into slabs, and the others fill several groups.
TEST(World, IslandsOfEverySizeRideOneLiftAlikeOnAnyThreads) {
  constexpr int kSide = 36;
  constexpr float kRise = 0.5F;
  std::set<std::string> results;
  for (const size_t threads : {1, 8}) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    Simulation sim;
    const Vec3 up(0, kRise, 0);
    sim.Add(*Shape::Box({20, 1, 20}), {0, -1, 0}, {.kind = BodyKind::kKinematic, .velocity = up});
    std::vector<std::pair<BodyId, Vec3>> riders;
    for (int i = 0; i < kSide * kSide; ++i) {
      const Vec3 cell(glm::ivec3(i % kSide + 1, 0, i / kSide));
      for (const Vec3 place : {0.2F * cell + Vec3(0, 0.1, 0), -0.4F * cell + Vec3(0, 0.1, 0),
                               -0.4F * cell + Vec3(0, 0.3, 0)}) {
        riders.emplace_back(sim.Add(Ball(0.1F), place, {.velocity = up}), place);
      }
    }
    sim.Run(0.2);
    for (const auto& [id, start] : riders) {
      ASSERT_LT(glm::distance(sim.Position(id), start + 0.2F * up), 1e-3) << id;
    }
    results.insert(sim.Bytes());
  }
  EXPECT_EQ(results.size(), 1);
}

TEST(World, EverySimdTargetSolvesAlike) {
  std::vector<BodyState> first;
  ForEachSimdTarget([&](const char* target) {
    Simulation sim;
    sim.AddFloor(0.2F);
    for (int i = 0; i < 40; ++i)
      sim.Add(Cube(0.1F), {i / 2, 0.1 + i % 2 * 0.2, 0}, {.can_sleep = false});
    const BodyId slides =
        sim.Add(Cube(0.1F), {0, 0.1, 2}, {.velocity = Vec3(3, 0, 0), .friction = 0.2});
    const BodyId bounces = sim.Add(Ball(0.1F), {0, 2.1, 4}, {.restitution = 0.5});
    sim.Run(0.95);
    for (int i = 0; i < 40; ++i)
      EXPECT_VEC_NEAR(sim.Position(i + 2), Vec3(i / 2, 0.1 + i % 2 * 0.2, 0), 0.001) << target;
    EXPECT_NEAR(sim.Get(slides).velocity.x, 3 - 0.2 * kGravity * 0.95, 0.01) << target;
    EXPECT_NEAR(sim.Position(bounces).y, 0.6, 0.005) << target;
    // Targets with a fused multiply-add round differently, and no more than that may differ.
    const std::vector<BodyState> states = sim.world.States();
    if (first.empty()) first = states;
    for (size_t i = 0; i < states.size(); ++i) {
      EXPECT_VEC_NEAR(states[i].pose.position, first[i].pose.position, 2e-5) << target;
      EXPECT_VEC_NEAR(states[i].velocity, first[i].velocity, 2e-4) << target;
    }
  });
}

TEST(World, ARestoredWorldStepsBitIdentically) {
  Simulation sim = Heap(100);
  for (int i = 0; i < 12; ++i) {
    sim.Run(0.2);
    sim.Edit(RemoveBody{static_cast<BodyId>(3 * i + 1)});
    sim.Edit(PushBody{.id = 99, .is_force = true, .linear = {1, 0, 0}});
    const std::string bytes = sim.Bytes();
    ByteReader reader(bytes);
    Simulation copy;
    copy.scene = sim.scene;
    copy.world = ReadWorld(reader);
    EXPECT_EQ(reader.remaining(), 0);
    sim.events.clear();
    sim.Run(0.2);
    copy.Run(0.2);
    ASSERT_TRUE(copy.Bytes() == sim.Bytes()) << i;
    EXPECT_EQ(copy.events.size(), sim.events.size());
  }
}

TEST(World, DamagedBytesAreRefusedOrHarmless) {
  Simulation sim = Heap(12);
  sim.Add(Cube(0.1F), {0, 0.1, 1}, {.kind = BodyKind::kStatic, .world = kEveryWorld});
  const BodyId named = sim.Add(Cube(0.1F), {0, 0.3, 1}, {.world = 2, .name = "crate"});
  sim.Join({JointKind::kHinge, named, 0, {}, {}, Vec3(1), {.motor_speed = 1, .motor_max = 1}});
  sim.Join({JointKind::kDistance, 3, 4});
  sim.Run(0.5);
  const std::string bytes = sim.Bytes();
  Random random(2);
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::string damaged = bytes;
    damaged[random.Below(bytes.size())] = static_cast<char>(random.Below(256));
    ByteReader reader(damaged);
    World world = ReadWorld(reader);
    refused += reader.ok() ? 0 : 1;
    if (reader.ok()) {
      ASSERT_TRUE(world.Step(sim.scene, kDt, 2).ok());
      ASSERT_TRUE(IsFinite(world)) << trial;
    }
    ByteReader truncated(std::string_view(bytes).substr(0, random.Below(bytes.size())));
    ReadWorld(truncated);
    ASSERT_FALSE(truncated.ok());
  }
  EXPECT_GT(refused, 100);
}

TEST(World, ExtremeInputsLeaveAFiniteStateThatCanBeStored) {
  Random random(3);
  const auto magnitude = [&](float low, float high) {
    return std::pow(10.F, random.Uniform(low, high));
  };
  const Scene floor = Heap(4).scene;
  for (int trial = 0; trial < 60; ++trial) {
    Simulation sim({.gravity = magnitude(-3, 8) * random.Direction(),
                    .world_bounds = Aabb{Vec3(-9), Vec3(9)}});
    if (trial % 2 == 0) sim.scene = floor;
    for (int i = 0; i < 10; ++i) {
      const BodyId id =
          sim.Add(EveryShape(magnitude(-4, 7))[i % 5], magnitude(-3, 3) * random.Direction(),
                  {.velocity = magnitude(-3, 9) * random.Direction(),
                   .angular_velocity = magnitude(-3, 9) * random.Direction(),
                   .restitution = 1,
                   .friction = magnitude(-3, 6),
                   .mass = magnitude(-12, 15),
                   .locked_axes = i < 3 ? random.Below(64) : 0},
                  random.Rotation());
      sim.Edit(PushBody{id, i % 2 == 0, magnitude(0, 24) * random.Direction(), Vec3(1e20F),
                        Vec3(1e9F), i == 4});
      if (trial % 4 < 2 || i == 0) continue;
      const auto kind = static_cast<JointKind>(1 + random.Below(5));
      JointProperties drive{.limits = JointLimits{-magnitude(-6, 9), magnitude(-6, 9)},
                            .break_force = magnitude(0, 38)};
      if (kind >= JointKind::kHinge) drive.motor_speed = magnitude(-6, 9);
      if (i % 2 == 0) drive.spring_hertz = magnitude(-6, 6);
      sim.Join({kind, id, i % 3 == 0 ? 0 : sim.world.States()[i - 1].id,
                magnitude(-3, 8) * random.Direction(), magnitude(-3, 8) * random.Direction(),
                random.Direction(), kind == JointKind::kFixed ? JointProperties() : drive});
    }
    for (int i = 0; i < 6; ++i) {
      ASSERT_TRUE(sim.world.Step(sim.scene, magnitude(-8, -1)).ok());
      ASSERT_TRUE(IsFinite(sim.world)) << trial;
      const std::string bytes = sim.Bytes();
      ByteReader reader(bytes);
      ReadWorld(reader);
      ASSERT_EQ(reader.problem(), "") << trial;
    }
  }
}

TEST(World, ThousandsOfBodiesInOnePlaceStayWithinBounds) {
  Simulation sim;
  sim.AddFloor();
  for (int i = 0; i < 2000; ++i) sim.Add(Ball(0.1F), {0, 0.1, 0});
  sim.Run(5 * kDt);
  EXPECT_TRUE(IsFinite(sim.world));
  EXPECT_LT(sim.world.ByteSize(), 400U << 20U);
  for (const BodyState& body : sim.world.States()) ASSERT_GE(body.pose.position.y, 0);
}

TEST(World, QueriesRaysAndSweepsFindBodies) {
  Simulation sim;
  const BodyId floor = sim.AddFloor();
  const BodyId ball = sim.Add(Ball(0.5F), {0, 2, 0}, {.layer = 2});
  sim.Add(Ball(0.5F), {0, 4, 0}, {.sensor = true});
  const Ray ray{{0, 9, 0}, {0, -2, 0}};
  const auto cast = [&](const BodyFilter& filter) {
    Hit hit;
    EXPECT_TRUE(sim.world.Raycast({&ray, 1}, filter, {&hit, 1}).ok());
    return std::pair(hit.body, hit.distance);
  };
  EXPECT_EQ(cast({}), std::pair(ball, 6.5F));
  EXPECT_EQ(cast({.mask = 1}), std::pair(floor, 9.F));
  EXPECT_EQ(cast({.ignore = {&ball, 1}}), std::pair(floor, 9.F));

  const std::vector<PlacedShape> shapes = {
      {Cube(0.1F), {{0.55, 2, 0}}}, {Cube(0.1F), {{0.63, 2, 0}}}, {Cube(0.1F), {{3, 2, 0}}}};
  std::vector<QueryResult> results(3);
  ASSERT_TRUE(sim.world.Query({}, shapes, 0.05F, {}, results).ok());
  EXPECT_EQ(std::tuple(results[0].state, results[0].collision, results[0].body),
            std::tuple(State::kContact, true, ball));
  EXPECT_NEAR(results[0].distance, -0.05, 1e-5);
  EXPECT_VEC_NEAR(results[0].normal, Vec3(1, 0, 0), 1e-5);
  EXPECT_FALSE(results[1].collision);
  EXPECT_NEAR(results[1].distance, 0.03, 1e-5);
  EXPECT_EQ(results[2].distance, kInfinity);

  const Vec3 displacement(-5, 0, 0);
  Hit hit;
  ASSERT_TRUE(sim.world.Sweep({&shapes[2], 1}, {&displacement, 1}, {}, {&hit, 1}).ok());
  EXPECT_NEAR(hit.distance, 2.4, 1e-3);
  sim.Run(1);
  EXPECT_NEAR(cast({}).second, 8, 0.002);
}

TEST(SpatialHash, AgreesWithBruteForceOnMixedSizes) {
  Random random(4);
  const auto random_box = [&] {
    const Vec3 corner = random.InBox(-10, 10);
    return Aabb{corner,
                corner + std::pow(10.F, random.Below(8) == 0 ? random.Uniform(-3, 1.5) : -0.3F) *
                             random.InBox(0.5, 1)};
  };
  std::vector<Aabb> boxes(8000);
  SpatialHash hash;
  for (uint32_t i = 0; i < boxes.size(); ++i) hash.Add(i, boxes[i] = random_box());
  hash.Build();
  for (int trial = 0; trial < 200; ++trial) {
    const Aabb box = random_box();
    std::set<uint32_t> expected;
    std::set<uint32_t> found;
    hash.ForEachOverlap(box, [&](uint32_t item) { return found.insert(item), true; });
    const Vec3 direction = random.Direction();
    const Vec3 moved = random.Uniform(0, 8) * direction;
    std::set<uint32_t> passed;
    hash.ForEachAlong(box, direction, 8, [&](uint32_t item) { passed.insert(item); });
    for (uint32_t i = 0; i < boxes.size(); ++i) {
      if (Overlaps(boxes[i], box)) expected.insert(i);
      ASSERT_TRUE(!Overlaps(boxes[i], {box.min + moved, box.max + moved}) || passed.contains(i));
    }
    ASSERT_EQ(found, expected);
  }
}

}  // namespace
}  // namespace splatcollide::testing
