// Bodies on rendered depth, against closed-form physics.
#include "geometry/convex.h"
#include "simulation.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

const AnalyticScene kFloor = AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0});
const View kOverview = View::LookAt({0, 3, 4}, {0, 0, 0});
const View kWallView = View::LookAt({0, 0, 0}, {0, 0, 1});

using Surface = OnDepth;
INSTANTIATE_TEST_SUITE_P(, Surface, ::testing::Bool(), MemoryName);

// The greatest height of a ball's underside in the next `seconds`, once it has begun to rise.
float NextPeak(Simulation& sim, BodyId ball, float radius, double seconds) {
  float peak = 0;
  bool rising = false;
  for (double t = 0; t < seconds; t += kDt) {
    sim.Step();
    rising |= sim.Get(ball).velocity.y > 0;
    if (rising) peak = std::max(peak, sim.Position(ball).y - radius);
  }
  return peak;
}

TEST_P(Surface, BallsReboundByTheSquareOfRestitution) {
  sim.Show(kFloor, kOverview);
  for (const float restitution : {0.5F, 0.8F}) {
    for (const float radius : {0.02F, 0.1F, 0.5F}) {
      const BodyId ball = sim.Add(Ball(radius), {0, 2 + radius, 0},
                                  {.restitution = restitution, .rolling_resistance = 0});
      const float expected = 2 * restitution * restitution;
      EXPECT_NEAR(NextPeak(sim, ball, radius, 1.5), expected, 0.01 * expected) << radius;
      sim.Edit(RemoveBody{ball});
    }
  }
}

TEST_P(Surface, AnElasticBallKeepsItsHeight) {
  sim.Show(kFloor, kOverview);
  const BodyId ball = sim.Add(Ball(0.1F), {0, 2.1, 0}, {.restitution = 1, .rolling_resistance = 0});
  sim.Run(15);
  const float peak = NextPeak(sim, ball, 0.1F, 2);
  EXPECT_GE(peak, 1.8);
  EXPECT_LE(peak, 2.0);
}

TEST_P(Surface, ABouncingBallSleepsAndStays) {
  sim.Show(kFloor, kOverview);
  const BodyId ball =
      sim.Add(Ball(0.1F), {0, 2.1, 0}, {.restitution = 0.5, .rolling_resistance = 0});
  sim.Run(5);
  const BodyState rest = sim.Get(ball);
  EXPECT_TRUE(rest.asleep);
  EXPECT_NEAR(rest.pose.position.y, 0.1, 0.002);
  for (int i = 0; i < 5; ++i) {
    sim.Show(kFloor, View::LookAt({i - 2, 3, 4}, {0, 0, 0}));
    sim.Run(1);
  }
  EXPECT_VEC_NEAR(sim.Position(ball), rest.pose.position, 0.001);
}

TEST_P(Surface, EachResponseMeetsAWallAsDescribed) {
  sim.Configure({.gravity = Vec3(0), .memory = GetParam()});
  sim.Show(AnalyticScene().AddPlane({0, 0, 5}, {0, 0, -1}), kWallView);
  const auto thrown = [&](BodyProperties properties) {
    properties.velocity = Vec3(3, 0, 3);
    properties.rolling_resistance = 0;
    const BodyId id = sim.Add(Ball(0.1F), {-1, 0, 4}, properties);
    sim.Run(0.6);
    const BodyState state = sim.Get(id);
    sim.Edit(RemoveBody{id});
    return state;
  };
  EXPECT_VEC_NEAR(thrown({.restitution = 0.5, .friction = 0}).velocity, Vec3(3, 0, -1.5), 0.01);
  // Friction is capped at mu times the normal impulse, and at most makes the ball roll.
  EXPECT_VEC_NEAR(thrown({.restitution = 0.5, .friction = 0.1}).velocity, Vec3(2.55, 0, -1.5),
                  0.02);
  EXPECT_VEC_NEAR(thrown({.restitution = 0.5, .friction = 2}).velocity, Vec3(15. / 7, 0, -1.5),
                  0.02);

  const BodyState slid =
      thrown({.response = ContactResponse::kSlide, .restitution = 1, .friction = 1});
  EXPECT_VEC_NEAR(slid.velocity, Vec3(3, 0, 0), 0.01);
  EXPECT_EQ(slid.angular_velocity, Vec3(0));

  const BodyState stopped = thrown({.response = ContactResponse::kStop, .restitution = 1});
  EXPECT_VEC_NEAR(stopped.pose.position, Vec3(-0.1, 0, 4.9), 0.001);
  EXPECT_EQ(stopped.velocity, Vec3(0));
  EXPECT_TRUE(stopped.asleep);
}

TEST_P(Surface, EveryShapeStopsAtDistanceZeroAndSlidesWithoutSpin) {
  sim.Show(kFloor, kOverview);
  Random random(1);
  for (const Shape& shape : EveryShape(0.1F)) {
    const Quat rotation = random.Rotation();
    const BodyId stops =
        sim.Add(shape, {0, 1, 0}, {.response = ContactResponse::kStop, .velocity = Vec3(1, -4, 0)},
                rotation);
    const BodyId slides =
        sim.Add(shape, {-1, 0.5, 1},
                {.response = ContactResponse::kSlide, .velocity = Vec3(1, 0, 0)}, rotation);
    sim.Run(1);
    const PlacedShape placed{shape, sim.Get(stops).pose};
    QueryResult result;
    ASSERT_TRUE(sim.scene.Query({&placed, 1}, 0.05F, {&result, 1}).ok());
    EXPECT_NEAR(result.distance, 0, 0.001);
    EXPECT_TRUE(sim.Get(stops).asleep);
    EXPECT_VEC_NEAR(sim.Get(slides).velocity, Vec3(1, 0, 0), 0.01);
    EXPECT_EQ(sim.Get(slides).angular_velocity, Vec3(0));
    sim.Edit(RemoveBody{stops});
    sim.Edit(RemoveBody{slides});
  }
}

TEST_P(Surface, BodiesOnASlopeFollowCoulomb) {
  const float angle = glm::radians(30.F);
  const Quat tilt = glm::angleAxis(-angle, Vec3(0, 0, 1));
  const Vec3 normal = tilt * Vec3(0, 1, 0);
  const Vec3 downhill = tilt * Vec3(1, 0, 0);
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, normal), View::LookAt({2, 3, 3}, {0, 0, 0}));
  const Vec3 start = 0.1F * normal - downhill;
  const BodyId holds = sim.Add(Cube(0.1F), start, {.friction = 0.7, .rolling_resistance = 0}, tilt);
  const BodyId slides = sim.Add(Cube(0.1F), start + Vec3(0, 0, 0.5),
                                {.friction = 0.2, .rolling_resistance = 0}, tilt);
  const BodyId rolls = sim.Add(Ball(0.1F), start - Vec3(0, 0, 0.5), {.rolling_resistance = 0});
  sim.Run(1);
  const float sliding = kGravity * (std::sin(angle) - 0.2F * std::cos(angle));
  const float rolling = kGravity * std::sin(angle) * 5 / 7;
  EXPECT_VEC_NEAR(sim.Get(slides).velocity, sliding * downhill, 0.01 * sliding);
  EXPECT_VEC_NEAR(sim.Get(rolls).velocity, rolling * downhill, 0.01 * rolling);
  sim.Run(4);
  EXPECT_VEC_NEAR(sim.Position(holds), start, 0.002);
}

TEST_P(Surface, SlidingRaisesNoBumps) {
  sim.Show(kFloor, kOverview);
  const BodyProperties frictionless{
      .velocity = Vec3(2, 0, 0), .friction = 0, .rolling_resistance = 0};
  const std::vector<BodyId> ids = {sim.Add(Ball(0.1F), {-2, 0.1, 0}, frictionless),
                                   sim.Add(Ball(0.02F), {-2, 0.02, -0.5}, frictionless),
                                   sim.Add(Cube(0.1F), {-2, 0.1, -1}, frictionless)};
  for (int i = 0; i < 120; ++i) {
    sim.Step();
    for (const BodyId id : ids)
      ASSERT_LT(std::abs(sim.Get(id).velocity.y), 0.01) << id << " at " << i;
  }
  for (const BodyId id : ids) EXPECT_NEAR(sim.Position(id).x, 2, 0.02);
}

TEST_P(Surface, FastBodiesNeverPassThrough) {
  sim.Show(kFloor, kOverview);
  Random random(2);
  for (int trial = 0; trial < 20; ++trial) {
    const Quat rotation = trial == 0 ? Quat(1, 0, 0, 0) : random.Rotation();
    const BodyId cube =
        sim.Add(Cube(0.1F), {-0.5, 100 + 0.04 * trial, 0}, {.rolling_resistance = 0}, rotation);
    const Vec3 direction = glm::normalize(Vec3(0.1 * trial, -1, 0));
    const BodyId bullet = sim.Add(Ball(0.01F), Vec3(0.5, 0, 0) - random.Uniform(1, 3) * direction,
                                  {.velocity = 100.F * direction, .restitution = 0.3});
    for (int i = 0; i < 3; ++i) {
      sim.Step();
      ASSERT_GT(sim.Position(bullet).y, 0) << trial;
    }
    sim.Edit(RemoveBody{bullet});
    sim.Run(4.3);
    for (int i = 0; i < 30; ++i) {
      sim.Step();
      if (glm::length(sim.Position(cube) * Vec3(1, 0, 1)) > 2) break;
      ASSERT_GT(sim.Position(cube).y, 0.05) << trial;
    }
    if (trial == 0) {
      EXPECT_VEC_NEAR(sim.Position(cube), Vec3(-0.5, 0.1, 0), 0.02);
    }
    sim.Edit(RemoveBody{cube});
  }
}

TEST_P(Surface, AStackOfTenBoxesStandsForAMinute) {
  sim.Show(kFloor, kOverview);
  for (const bool can_sleep : {false, true}) {
    const float x = can_sleep ? 1 : -1;
    for (int i = 0; i < 10; ++i)
      sim.Add(Cube(0.1F), {x, 0.1 + 0.2 * i, 0}, {.can_sleep = can_sleep});
  }
  sim.Run(60);
  EXPECT_VEC_NEAR(sim.Position(10), Vec3(-1, 1.9, 0), 0.02);
  EXPECT_VEC_NEAR(sim.Position(20), Vec3(1, 1.9, 0), 0.02);
  EXPECT_LT(glm::length(sim.Get(10).velocity), 0.005);
  EXPECT_TRUE(sim.Get(20).asleep);
}

TEST_P(Surface, APileNeverGainsEnergy) {
  sim.Show(kFloor, kOverview);
  Random random(3);
  for (int i = 0; i < 60; ++i) {
    const int layer = i / 6;
    const int row = i / 3 % 2;
    const Vec3 place = Vec3(i % 3 * 0.4, 0.3 + 0.4 * layer, row * 0.4) + random.InBox(0, 0.03F);
    sim.Add(i % 2 == 0 ? Ball(0.1F) : Cube(0.1F), place, {.restitution = i % 3 * 0.3F, .mass = 1},
            random.Rotation());
  }
  const auto energy = [&] {
    double sum = 0;
    for (const BodyState& body : sim.world.States()) {
      const double inertia = body.id % 2 == 1 ? 0.4 * 0.01 : 0.04 / 6;
      sum += kGravity * body.pose.position.y + 0.5 * glm::dot(body.velocity, body.velocity) +
             0.5 * inertia * glm::dot(body.angular_velocity, body.angular_velocity);
    }
    return sum;
  };
  const double first = energy();
  double lowest = first;
  for (int i = 0; i < 300; ++i) {
    sim.Step();
    // Contacts are springs, which hold a little of the energy and give it back.
    ASSERT_LT(energy(), lowest + 1e-3 * first) << i;
    ASSERT_LT(energy(), first * (1 + 1e-6)) << i;
    lowest = std::min(lowest, energy());
  }
}

TEST_P(Surface, ABallRollsBehindAPillar) {
  sim.Show(AnalyticScene(kFloor).AddBox({0, 1, 1}, {0.2, 1, 0.2}),
           View::LookAt({0, 1.5, 4}, {0, 0, 0}));
  for (const float speed : {0.5F, 2.F}) {
    for (const float z : {0.65F, 0.F}) {
      const BodyId ball = sim.Add(Ball(0.1F), {-1, 0.1, z},
                                  {.velocity = Vec3(speed, 0, 0),
                                   .angular_velocity = Vec3(0, 0, -10 * speed),
                                   .rolling_resistance = 0});
      for (double t = 0; t < 2 / speed; t += kDt) {
        sim.Step();
        ASSERT_NEAR(sim.Position(ball).y, 0.1, 0.003) << ToText(sim.Position(ball));
        ASSERT_LT(std::abs(sim.Get(ball).velocity.y), 0.03) << ToText(sim.Position(ball));
      }
      EXPECT_VEC_NEAR(sim.Position(ball), Vec3(1, 0.1, z), 0.05);
      sim.Edit(RemoveBody{ball});
    }
  }
}

TEST_P(Surface, SupportEndsAtItsReachAndTheBodyIsLostOnce) {
  sim.Show(kFloor, View::LookAt({0, 2, 0}, {0, 0, 0}, {0, 0, 1}));  // Shows x within 1.28.
  const BodyProperties gliding{.velocity = Vec3(1, 0, 0), .friction = 0, .rolling_resistance = 0};
  sim.Add(Ball(0.1F), {1, 0.1, 0}, gliding);
  sim.Add(Cube(0.1F), {1, 0.1, 0.5}, gliding);
  sim.Run(1.1);
  for (const BodyState& body : sim.world.States()) EXPECT_NEAR(body.pose.position.y, 0.1, 0.003);
  sim.Run(0.7);
  for (const BodyState& body : sim.world.States()) EXPECT_LT(body.pose.position.y, -0.3);
  sim.Run(10);
  EXPECT_EQ(sim.world.body_count(), 0);
  EXPECT_EQ(sim.EventsOf(EventKind::kLost).size(), 2);
}

TEST_P(Surface, BodiesFallOffAnEdgeThatIsSeen) {
  sim.Show(AnalyticScene(kFloor).AddBox({-0.5, 0.25, 0}, {0.5, 0.25, 0.8}),
           View::LookAt({2, 2.5, 1}, {0, 0, 0}));
  const BodyId ball = sim.Add(Ball(0.1F), {-0.3, 0.6, 0.4}, {.velocity = Vec3(0.6, 0, 0)});
  const BodyId overhangs = sim.Add(Cube(0.1F), {-0.06, 0.6, 0});
  const BodyId tips = sim.Add(Cube(0.1F), {0.05, 0.6, -0.4});
  sim.Run(2.5);
  EXPECT_NEAR(sim.Position(ball).y, 0.1, 0.01);
  EXPECT_VEC_NEAR(sim.Position(overhangs), Vec3(-0.06, 0.6, 0), 0.01);
  EXPECT_NEAR(sim.Position(tips).y, 0.1, 0.01);
}

TEST_P(Surface, EveryShapeRestsInACorner) {
  sim.Configure({.gravity = Vec3(-4, -8, -4), .memory = GetParam()});
  sim.Show(AnalyticScene(kFloor).AddPlane({0, 0, 0}, {1, 0, 0}).AddPlane({0, 0, 0}, {0, 0, 1}),
           View::LookAt({1.5, 1.5, 1.5}, {0, 0, 0}));
  Random random(4);
  for (const Shape& shape : EveryShape(0.1F)) {
    const BodyId id = sim.Add(shape, {0.5, 0.3, 0.4}, {.friction = 0.1}, random.Rotation());
    sim.Run(6);
    EXPECT_TRUE(sim.Get(id).asleep) << static_cast<int>(shape.kind());
    const PlacedShape placed{shape, sim.Get(id).pose};
    Aabb bounds;
    ForEachConvex(shape, placed.pose,
                  [&](const Convex& piece) { bounds = Union(bounds, piece.Bounds()); });
    EXPECT_NEAR(-MaxComponent(-bounds.min), 0, 0.006) << static_cast<int>(shape.kind());
    EXPECT_LT(glm::length(placed.pose.position), 0.25);
    sim.Edit(RemoveBody{id});
  }
}

TEST_P(Surface, APoleCarriesAPlateAndAFastBallPassesItBy) {
  sim.Show(AnalyticScene(kFloor).AddBox({0, 0.25, 0}, {0.06, 0.25, 0.06}),
           View::LookAt({0.8, 1.8, 1}, {0, 0.3, 0}));
  const BodyId ball =
      sim.Add(Ball(0.05F), {-1, 0.3, 0.14}, {.velocity = Vec3(20, 0, 0), .gravity_scale = 0});
  const BodyId plate = sim.Add(*Shape::Box({0.3, 0.02, 0.3}), {0, 0.7, 0});
  sim.Run(2);
  EXPECT_EQ(sim.Get(ball).velocity, Vec3(20, 0, 0));
  EXPECT_VEC_NEAR(sim.Position(plate), Vec3(0, 0.52, 0), 0.01);
}

TEST_P(Surface, AHeavyBoxCannotPressALightOneThrough) {
  sim.Show(kFloor, kOverview);
  const BodyId light = sim.Add(Cube(0.05F), {0, 0.05, 0}, {.mass = 0.01});
  sim.Add(Cube(0.2F), {0, 0.5, 0}, {.mass = 1000});
  for (int i = 0; i < 120; ++i) {
    sim.Step();
    if (glm::length(sim.Position(light)) < 1) {
      ASSERT_GT(sim.Position(light).y, 0.02);
    }
  }
}

TEST_P(Surface, BodiesWakeOnlyWhenTheirSurfaceReallyChanges) {
  const View view = View::LookAt({0, 2.5, 2}, {0, 0, 0});
  sim.Show(AnalyticScene(kFloor).AddBox({0, 0.25, 0}, {0.6, 0.25, 0.3}), view);
  sim.Add(Ball(0.1F), {-0.3, 0.6, 0});
  sim.Add(Ball(0.1F), {0.3, 0.7, 0}, {.response = ContactResponse::kStop});
  sim.Add(Cube(0.1F), {0, 0.6, 0});
  sim.Run(1);
  for (int i = 0; i < 10; ++i) {
    sim.Show(kFloor, View::LookAt({0, 2.5, 2}, {0, 2, 5}));
    sim.Step();
  }
  for (const BodyState& body : sim.world.States()) {
    EXPECT_TRUE(body.asleep) << body.id;
    EXPECT_NEAR(body.pose.position.y, 0.6, 0.003);
  }
  const Rendering bare = kFloor.Render(view);
  for (int i = 0; i < 30; ++i) {
    sim.Show(bare.Frame());
    sim.Step();
  }
  sim.Run(1);
  for (const BodyState& body : sim.world.States())
    EXPECT_NEAR(body.pose.position.y, 0.1, 0.005) << body.id;
}

TEST_P(Surface, UnitsScaleTheWholeMotion) {
  for (const float scale : {0.01F, 100.F}) {
    Simulation scaled({.units_per_meter = scale, .memory = GetParam()});
    scaled.Show(kFloor, View::LookAt(glm::dvec3(0, 3, 4) * double{scale}, {0, 0, 0}));
    const BodyId ball = scaled.Add(Ball(0.1F * scale), {0, 2.1F * scale, 0}, {.restitution = 0.5});
    EXPECT_NEAR(NextPeak(scaled, ball, 0.1F * scale, 1.5) / scale, 0.5, 0.01);
    EXPECT_NEAR(scaled.events[0].impulse / scale, 4.189 * 1.5 * 6.264, 0.5);
    scaled.Run(4);
    EXPECT_TRUE(scaled.Get(ball).asleep);
  }
}

}  // namespace
}  // namespace splatcollide::testing
