// Bodies against each other, with no depth at all.
#include "geometry/mass.h"
#include "simulation.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

const Settings kWeightless{.gravity = Vec3(0)};

// The linear and angular momentum of bodies of mass 1, by id.
std::pair<Vec3, Vec3> Momentum(const World& world) {
  Vec3 linear(0);
  Vec3 angular(0);
  for (const BodyState& body : world.States()) {
    const MassProperties mass = ComputeMassProperties(world.Shapes()[body.id - 1].shape);
    const Quat rotation = body.pose.rotation;
    linear += body.velocity;
    angular += glm::cross(ToWorld(body.pose, mass.center), body.velocity) +
               rotation * (mass.unit_inertia * (glm::conjugate(rotation) * body.angular_velocity));
  }
  return {linear, angular};
}

TEST(Bodies, FallOnAnExactParabolaAndAreNeverLostInAnEmptyWorld) {
  Simulation sim;
  const BodyId ball = sim.Add(Ball(0.1F), Vec3(0), {.velocity = Vec3(1, 2, 0)});
  const BodyId floats = sim.Add(Ball(0.1F), {5, 0, 0}, {.gravity_scale = -0.5});
  ASSERT_TRUE(sim.world.Step(sim.scene, 0.37, 3).ok());
  const float t = 1.11F;
  EXPECT_EQ(sim.world.tick(), 3);
  EXPECT_NEAR(sim.world.time(), 1.11, 1e-12);
  EXPECT_VEC_NEAR(sim.Position(ball), Vec3(t, 2 * t - 0.5 * kGravity * t * t, 0), 1e-4);
  EXPECT_NEAR(sim.Get(floats).velocity.y, 0.5 * kGravity * t, 1e-4);
  sim.Run(20);
  EXPECT_EQ(sim.world.body_count(), 2);
}

TEST(Bodies, ImpulsesForcesAndDampingFollowTheirLaws) {
  Simulation sim(kWeightless);
  const BodyId box = sim.Add(Cube(0.5F), Vec3(0), {.density = 6});
  sim.Edit(PushBody{box, false, {0, 0, 3}, Vec3(0), Vec3(0.5, 0, 0)});
  EXPECT_VEC_NEAR(sim.Get(box).velocity, Vec3(0, 0, 0.5), 1e-5);
  EXPECT_VEC_NEAR(sim.Get(box).angular_velocity, Vec3(0, -1.5, 0), 1e-4);

  const BodyId forced = sim.Add(Ball(1), {9, 0, 0}, {.mass = 2});
  const BodyId damped = sim.Add(Ball(1), {20, 0, 0},
                                {.velocity = Vec3(1, 0, 0),
                                 .angular_velocity = Vec3(1, 0, 0),
                                 .linear_damping = 0.5,
                                 .angular_damping = 1});
  const BodyId drifts = sim.Add(Ball(1), {30, 0, 0}, {.velocity = Vec3(0.01, 0, 0)});
  sim.Edit(PushBody{forced, true, {0, 4, 0}, {0.8, 0, 0}});
  sim.Run(1);
  sim.Run(1);
  EXPECT_VEC_NEAR(sim.Get(forced).velocity, Vec3(0, 2, 0), 1e-4);
  EXPECT_VEC_NEAR(sim.Get(forced).angular_velocity, Vec3(1, 0, 0), 1e-4);
  EXPECT_NEAR(sim.Get(damped).velocity.x, std::exp(-1), 1e-4);
  EXPECT_NEAR(sim.Get(damped).angular_velocity.x, std::exp(-2), 1e-4);
  EXPECT_NEAR(sim.Position(drifts).x, 30.02, 1e-3);
}

TEST(Bodies, FreeCollisionsOfEveryPairOfShapesConserveMomentum) {
  Random random(1);
  for (const Shape& a : EveryShape(0.2F)) {
    for (const Shape& b : EveryShape(0.3F)) {
      Simulation sim(kWeightless);
      sim.Add(a, {-0.6, 0.05, 0},
              {.velocity = Vec3(2, 0, 0),
               .angular_velocity = random.Gaussian(),
               .restitution = 0.6,
               .mass = 1},
              random.Rotation());
      sim.Add(b, {0.6, 0, 0.05}, {.velocity = Vec3(-1, 0, 0), .mass = 1}, random.Rotation());
      const auto [linear, angular] = Momentum(sim.world);
      sim.Run(1);
      EXPECT_FALSE(sim.events.empty());
      EXPECT_VEC_NEAR(Momentum(sim.world).first, linear, 1e-4);
      // Arms are fixed for a step, in which an impulse of 2.4 may slide by a centimetre.
      EXPECT_VEC_NEAR(Momentum(sim.world).second, angular, 0.024);
    }
  }
}

TEST(Bodies, ATumblingBoxKeepsItsAngularMomentumAndFlips) {
  Simulation sim(kWeightless);
  const BodyId box = sim.Add(*Shape::Box({0.1, 0.2, 0.4}), Vec3(0),
                             {.angular_velocity = Vec3(0.1, 6, 0), .mass = 1});
  const Vec3 before = Momentum(sim.world).second;
  float lowest = 1;
  for (int i = 0; i < 600; ++i) {
    sim.Step();
    lowest = std::min(lowest, (sim.Get(box).pose.rotation * Vec3(0, 1, 0)).y);
  }
  EXPECT_VEC_NEAR(Momentum(sim.world).second, before, 0.01 * glm::length(before));
  EXPECT_LT(lowest, -0.9);
}

TEST(Bodies, RestitutionCombinesByRule) {
  const auto parting_speed = [](BodyKind kind, CombineRule rule) {
    Simulation sim(kWeightless);
    const BodyId a = sim.Add(Ball(0.1F), Vec3(0), {.velocity = Vec3(4, 0, 0), .restitution = 0.8});
    const BodyId b = sim.Add(Ball(0.2F), {1, 0, 0},
                             {.kind = kind, .restitution = 0.4, .restitution_rule = rule});
    sim.Run(0.5);
    return (sim.Get(b).velocity.x - sim.Get(a).velocity.x) / 4;
  };
  EXPECT_NEAR(parting_speed(BodyKind::kDynamic, CombineRule::kAverage), 0.6, 1e-3);
  EXPECT_NEAR(parting_speed(BodyKind::kStatic, CombineRule::kAverage), 0.8, 1e-3);
  EXPECT_NEAR(parting_speed(BodyKind::kStatic, CombineRule::kMinimum), 0.4, 1e-3);
  EXPECT_NEAR(parting_speed(BodyKind::kDynamic, CombineRule::kProduct), 0.32, 1e-3);
  EXPECT_NEAR(parting_speed(BodyKind::kDynamic, CombineRule::kMaximum), 0.8, 1e-3);
}

TEST(Bodies, FrictionAveragesWithAnObstacleAndRollingResistanceSlowsABall) {
  Simulation sim;
  sim.AddFloor(0.6F);
  const BodyId box = sim.Add(Cube(0.1F), {0, 0.1, 0}, {.velocity = Vec3(3, 0, 3), .friction = 0.2});
  const BodyId ball = sim.Add(Ball(0.1F), {0, 0.1, -2},
                              {.velocity = Vec3(1, 0, 0), .angular_velocity = Vec3(0, 0, -10)});
  sim.Run(0.5);
  EXPECT_VEC_NEAR(sim.Get(box).velocity, Vec3(1, 0, 1) * (3 - 0.2F * kGravity * std::sqrt(0.5F)),
                  0.02);
  sim.Run(1.5);
  EXPECT_NEAR(sim.Get(ball).velocity.x, 1 - 2 * 0.02 * kGravity * 5 / 7, 0.005);
  EXPECT_TRUE(sim.Get(box).asleep);
}

TEST(Bodies, ABoxThatLandsFlatBouncesFlat) {
  Simulation sim;
  sim.AddFloor();
  const BodyId box = sim.Add(Cube(0.1F), {0, 2.1, 0}, {.restitution = 0.5});
  sim.Run(0.95);
  EXPECT_VEC_NEAR(sim.Position(box), Vec3(0, 0.6, 0), 0.015);
  EXPECT_LT(glm::length(sim.Get(box).angular_velocity), 0.1);
}

TEST(Bodies, BounceOffWorldBoundsAndKeepToTheirPlane) {
  Simulation sim({.gravity = Vec3(0), .world_bounds = Aabb{Vec3(-1), Vec3(1)}});
  const BodyId ball = sim.Add(Ball(0.1F), Vec3(0), {.velocity = Vec3(3, 0, 0), .restitution = 0.5});
  sim.Run(0.5);
  EXPECT_VEC_NEAR(sim.Get(ball).velocity, Vec3(-1.5, 0, 0), 1e-3);
  EXPECT_EQ(sim.events[0].other, 0);
  sim.Edit(RemoveBody{ball});

  Random random(2);
  for (int i = 0; i < 10; ++i) {
    const int row = i / 4;
    sim.Add(EveryShape(0.08F)[i % 5], {i % 4 * 0.4 - 0.6, row * 0.4 - 0.4, 0},
            {.velocity = 30.F * random.Direction(), .restitution = 0.9, .locked_axes = 0b011100});
  }
  for (int i = 0; i < 120; ++i) {
    sim.Step();
    for (const BodyState& body : sim.world.States()) {
      ASSERT_NEAR(body.pose.position.z, 0, 1e-6);
      ASSERT_NEAR((body.pose.rotation * Vec3(0, 0, 1)).z, 1, 1e-5);
      ASSERT_LT(MaxComponent(glm::abs(body.pose.position)), 1.03);
    }
  }
}

TEST(Bodies, LeaveAnObstacleByItsNearestFace) {
  for (const Shape& shape : EveryShape(0.1F)) {
    for (const ContactResponse response : {ContactResponse::kBounce, ContactResponse::kStop}) {
      Simulation sim(kWeightless);
      sim.Add(Cube(1), Vec3(0), {.kind = BodyKind::kStatic});
      const BodyId id = sim.Add(shape, {0.2, 0.1, -0.7}, {.response = response});
      sim.Run(0.3);
      EXPECT_VEC_NEAR(sim.Position(id), Vec3(0.2, 0.1, -1.08), 0.05);
      // It is pushed out at 3 m/s, and must not keep that speed.
      EXPECT_LT(glm::length(sim.Get(id).velocity), 0.3);
    }
  }
}

TEST(Bodies, OverlapIsSharedByInverseMass) {
  Simulation sim(kWeightless);
  const BodyId light = sim.Add(Ball(0.5F), Vec3(0), {.mass = 1});
  const BodyId heavy = sim.Add(Ball(0.5F), {0.6, 0, 0}, {.mass = 3});
  sim.Run(2);
  EXPECT_NEAR(sim.Position(light).x, -0.3, 0.005);
  EXPECT_NEAR(sim.Position(heavy).x, 0.7, 0.005);
}

TEST(Bodies, BulletsHitThinThingsAndMissWhatTheyPass) {
  Simulation sim(kWeightless);
  sim.Add(*Shape::Box({0.005, 9, 1}), {5, 0, 0}, {.kind = BodyKind::kStatic});
  const BodyProperties fast{.velocity = Vec3(100, 0, 0), .restitution = 1};
  BodyProperties discrete = fast;
  discrete.continuous = false;
  const BodyId blocked = sim.Add(Ball(0.01F), Vec3(0.5, 0, 0), fast);
  const BodyId passes = sim.Add(Ball(0.01F), {0.5, 2, 1.015}, fast);
  const BodyId tunnels = sim.Add(Ball(0.01F), {0.5, 4, 0}, discrete);
  // This one launches a resting ball at the wall in the middle of a step.
  sim.Add(Ball(0.01F), {0.9, 6, 0}, fast);
  const BodyId launched = sim.Add(Ball(0.01F), {4.7, 6, 0}, {.restitution = 1});
  const BodyId left = sim.Add(Ball(0.01F), {-9, 0, 5}, fast);
  sim.Add(Ball(0.01F), {-2, 0, 5}, {.velocity = Vec3(-100, 0, 0), .restitution = 1});
  sim.Run(0.2);
  EXPECT_VEC_NEAR(sim.Get(blocked).velocity, Vec3(-100, 0, 0), 0.1);
  EXPECT_EQ(sim.Get(passes).velocity, Vec3(100, 0, 0));
  EXPECT_GT(sim.Position(tunnels).x, 5);
  EXPECT_LT(sim.Position(launched).x, 5);
  EXPECT_VEC_NEAR(sim.Get(left).velocity, Vec3(-100, 0, 0), 0.1);
}

TEST(Bodies, AKinematicPlatformCarriesItsLoad) {
  Simulation sim;
  const BodyId platform =
      sim.Add(*Shape::Box({1, 0.1, 1}), Vec3(0), {.kind = BodyKind::kKinematic});
  const BodyId box = sim.Add(Cube(0.1F), {0, 0.2, 0});
  sim.Run(1);
  EXPECT_TRUE(sim.Get(box).asleep);
  sim.Edit(UpdateBody{.id = platform, .properties = {.velocity = Vec3(0.02, 0.02, 0)}});
  sim.Run(10);
  EXPECT_VEC_NEAR(sim.Position(platform), Vec3(0.2, 0.2, 0), 1e-4);
  EXPECT_VEC_NEAR(sim.Position(box), Vec3(0.2, 0.4, 0), 0.003);
}

TEST(Bodies, LayersFilterAndSensorsOnlyReport) {
  Simulation sim;
  sim.Add(*Shape::Box({2, 0.1, 2}), {0, 2, 0}, {.kind = BodyKind::kStatic, .layer = 2});
  const BodyId sensor =
      sim.Add(*Shape::Box({2, 0.01, 2}), {0, 1, 0}, {.kind = BodyKind::kStatic, .sensor = true});
  const BodyId lands = sim.Add(Ball(0.1F), {1, 3, 0});
  const BodyId falls = sim.Add(Ball(0.1F), {0, 3, 0}, {.mask = 1});
  const BodyId bullet =
      sim.Add(Ball(0.01F), {-1, 3.5, 0}, {.velocity = Vec3(0, -100, 0), .mask = 1});
  sim.Run(1);
  EXPECT_NEAR(sim.Position(lands).y, 2.2, 0.002);
  EXPECT_NEAR(sim.Get(falls).velocity.y, -kGravity, 1e-3);
  std::vector<std::pair<BodyId, EventKind>> sensed;
  for (const Event& event : sim.events) {
    if (event.other == sensor) sensed.emplace_back(event.body, event.kind);
  }
  const decltype(sensed) expected = {{bullet, EventKind::kBegin},
                                     {bullet, EventKind::kEnd},
                                     {falls, EventKind::kBegin},
                                     {falls, EventKind::kEnd}};
  EXPECT_EQ(sensed, expected);
}

TEST(Bodies, EventsGivePointNormalAndImpulse) {
  Simulation sim;
  const BodyId floor = sim.AddFloor();
  const BodyId ball = sim.Add(Ball(0.1F), {1, 2.1, 0}, {.restitution = 0.5, .mass = 2});
  sim.Run(1);
  ASSERT_EQ(sim.events.size(), 2);
  const Event begin = sim.events[0];
  EXPECT_EQ(std::tuple(begin.kind, begin.tick, begin.body, begin.other),
            std::tuple(EventKind::kBegin, 39, ball, floor));
  EXPECT_VEC_NEAR(begin.point, Vec3(1, 0, 0), 0.002);
  EXPECT_VEC_NEAR(begin.normal, Vec3(0, 1, 0), 1e-5);
  EXPECT_NEAR(begin.impulse, 2 * 1.5 * 6.264, 0.2);
  EXPECT_EQ(sim.events[1].kind, EventKind::kEnd);
  sim.Run(4);
  EXPECT_EQ(sim.world.Contacts().size(), 1);
  sim.Edit(RemoveBody{floor});
  sim.Step();
  EXPECT_EQ(sim.EventsOf(EventKind::kBegin).size(), sim.EventsOf(EventKind::kEnd).size());
}

TEST(Bodies, IslandsSleepAndWakeAsOne) {
  Simulation sim;
  sim.AddFloor();
  const BodyId apart = sim.Add(Cube(0.1F), {2, 0.1, 0});
  std::vector<BodyId> stack;
  for (int i = 0; i < 3; ++i) stack.push_back(sim.Add(Cube(0.1F), {0, 0.1 + 0.2 * i, 0}));
  sim.Run(1);
  for (const BodyState& body : sim.world.States()) EXPECT_TRUE(body.asleep);
  const BodyId thrown = sim.Add(Ball(0.05F), {-0.2, 0.5, 0}, {.velocity = Vec3(1, 0, 0)});
  sim.Run(0.1);
  EXPECT_FALSE(sim.Get(stack[0]).asleep);
  EXPECT_TRUE(sim.Get(apart).asleep);
  sim.Edit(RemoveBody{thrown});
  sim.Run(2);
  sim.Edit(UpdateBody{.id = stack[0], .position = Vec3(5, 0.1, 0)});
  sim.Run(2);
  EXPECT_NEAR(sim.Position(stack[2]).y, 0.3, 0.005);
  sim.Edit(RemoveBody{stack[1]});
  sim.Run(2);
  EXPECT_NEAR(sim.Position(stack[2]).y, 0.1, 0.005);
  sim.Configure({.gravity = Vec3(0, 1, 0)});
  sim.Run(1);
  EXPECT_NEAR(sim.Position(apart).y, 0.6, 0.01);
}

TEST(Bodies, AStoppedBodyStaysUntilEditedOrItsHolderGoes) {
  Simulation sim;
  const BodyId wall = sim.Add(Cube(1), {2, 0, 0}, {.kind = BodyKind::kStatic});
  const BodyProperties dart{.response = ContactResponse::kStop, .velocity = Vec3(10, 0, 0)};
  const BodyId first = sim.Add(Ball(0.1F), Vec3(0), dart);
  const BodyId second = sim.Add(Ball(0.1F), {0, 0, 0.5}, dart);
  sim.Run(1);
  const Vec3 stuck = sim.Position(first);
  EXPECT_NEAR(stuck.x, 0.9, 1e-4);
  sim.Add(Ball(0.1F), stuck + Vec3(-0.05, 0.5, 0));
  sim.Edit(UpdateBody{.id = second, .properties = {.velocity = Vec3(-1, 0, 0)}});
  sim.Run(1);
  EXPECT_EQ(sim.Position(first), stuck);
  EXPECT_NEAR(sim.Position(second).x, -0.1, 1e-3);
  sim.Edit(UpdateBody{.id = wall, .position = Vec3(9, 0, 0)});
  sim.Run(1);
  EXPECT_LT(sim.Position(first).y, -4);
}

}  // namespace
}  // namespace splatcollide::testing
