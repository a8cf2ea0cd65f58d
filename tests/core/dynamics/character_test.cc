#include <random>

#include "simulation.h"

namespace splatcollide::testing {
namespace {

const AnalyticScene kFloor = AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0});
const View kFromBehind = View::LookAt({-2, 3.5, 0.3}, {0.3, 0, 0});

using Character = OnDepth;
INSTANTIATE_TEST_SUITE_P(, Character, ::testing::Bool(), MemoryName);

// Walks at `velocity` while falling at 2 m/s, as a game would ask.
CharacterResult Walk(Simulation& sim, Vec3 feet, Vec3 velocity, double seconds,
                     bool* always_grounded = nullptr) {
  CharacterResult result{feet};
  for (int i = 0; i < std::lround(seconds / kDt); ++i) {
    const CharacterMove move{result.position, (velocity - Vec3(0, 2, 0)) * static_cast<float>(kDt)};
    EXPECT_TRUE(sim.world.MoveCharacters(sim.scene, {&move, 1}, {}, {&result, 1}).ok());
    if (always_grounded != nullptr) *always_grounded &= result.grounded;
    sim.Step();
  }
  return result;
}

CharacterResult Move(Simulation& sim, Vec3 feet, Vec3 displacement = Vec3(0)) {
  const CharacterMove move{feet, displacement};
  CharacterResult result;
  EXPECT_TRUE(sim.world.MoveCharacters(sim.scene, {&move, 1}, {}, {&result, 1}).ok());
  return result;
}

TEST_P(Character, ClimbsALowStepAndSnapsBackDown) {
  sim.Show(AnalyticScene(kFloor).AddBox({2, 0, 0}, {2, 0.2, 3}), kFromBehind);
  for (const float speed : {0.3F, 1.5F, 6.F}) {
    bool grounded = true;
    const CharacterResult up = Walk(sim, {-1, 0, 0}, {speed, 0, 0}, 2 / speed, &grounded);
    EXPECT_VEC_NEAR(up.position, Vec3(1, 0.2, 0), 0.08) << speed;
    EXPECT_NEAR(up.position.y, 0.2, 0.005);
    EXPECT_VEC_NEAR(up.ground_normal, Vec3(0, 1, 0), 0.02);
    EXPECT_NEAR(Walk(sim, up.position, {-speed, 0, 0}, 2 / speed, &grounded).position.y, 0, 0.005);
    EXPECT_TRUE(grounded) << speed;
  }
}

TEST_P(Character, SlidesAlongAHighStepAndComesAway) {
  sim.Show(AnalyticScene(kFloor).AddBox({2, 0, 0}, {2, 0.4, 3}), kFromBehind);
  for (const float speed : {0.5F, 6.F}) {
    EXPECT_VEC_NEAR(Walk(sim, {-1, 0, 0}, {speed, 0, 0}, 3).position, Vec3(-0.3, 0, 0), 0.02);
  }
  const Vec3 along = Walk(sim, {-0.5, 0, -1}, {1, 0, 1}, 2).position;
  EXPECT_VEC_NEAR(along, Vec3(-0.3, 0, 1), 0.03);
  EXPECT_VEC_NEAR(Walk(sim, along, {-1, 0, 0}, 0.5).position, along - Vec3(0.5, 0, 0), 0.005);
}

TEST(CharacterAndBodies, AKnobOnAWallIsNoFoothold) {
  Simulation sim;
  sim.AddFloor();
  const BodyProperties fixed{.kind = BodyKind::kStatic};
  sim.Add(*Shape::Box({0.005, 0.25, 2}), {0, 0.25, 0}, fixed);
  sim.Add(Ball(0.01F), {-0.01, 0.25, 0}, fixed);
  EXPECT_VEC_NEAR(Walk(sim, {-1, 0, 0}, {1, 0, 0}, 2).position, Vec3(-0.315, 0, 0), 0.02);
}

TEST_P(Character, RespectsTheSlopeLimit) {
  for (const double degrees : {30, 60}) {
    Simulation slope({.memory = GetParam()});
    const double angle = glm::radians(degrees);
    slope.Show(AnalyticScene(kFloor).AddPlane({0, 0, 0}, {-std::sin(angle), std::cos(angle), 0}),
               kFromBehind);
    const CharacterResult result = Walk(slope, {-1, 0, 0}, {1, 0, 0}, 2);
    EXPECT_TRUE(result.grounded);
    if (degrees > 45) {
      EXPECT_VEC_NEAR(result.position, Vec3(-0.3 * std::tan(angle / 2), 0, 0), 0.03);
      // From high on it, it slides down.
      EXPECT_LT(Walk(slope, {0.3, 0.9, 0}, Vec3(0), 2).position.y, 0.03);
      continue;
    }
    EXPECT_VEC_NEAR(result.position, Vec3(1, std::tan(angle) + 0.3 / std::cos(angle) - 0.3, 0),
                    0.03);
    EXPECT_VEC_NEAR(Walk(slope, result.position, Vec3(0), 1).position, result.position, 0.002);
  }
}

TEST_P(Character, FallsAlongAWallThatItPressesAgainst) {
  sim.Show(AnalyticScene(kFloor).AddPlane({0, 0, 0}, {-1, 0, 0}),
           View::LookAt({-4, 2, 0}, {0, 1, 0}));
  const CharacterResult falling = Walk(sim, {-0.3, 1, 0}, {2, 0, 0}, 0.25);
  EXPECT_VEC_NEAR(falling.position, Vec3(-0.3, 0.5, 0), 0.01);
  EXPECT_FALSE(falling.grounded);
  const CharacterResult landed = Walk(sim, falling.position, {2, 0, 0}, 0.5);
  EXPECT_TRUE(landed.grounded);
  EXPECT_FALSE(landed.unknown_ahead);
  const CharacterResult jumped = Walk(sim, landed.position, {2, 4, 0}, 0.25);
  EXPECT_VEC_NEAR(jumped.position, Vec3(-0.3, 0.5, 0), 0.01);
  EXPECT_FALSE(jumped.grounded);
}

TEST_P(Character, SaysWhenTheGroundAheadIsUnknown) {
  sim.Show(kFloor, View::LookAt({0, 2, 0}, {0, 0, 0}, {0, 0, 1}));  // Shows x within 1.28.
  EXPECT_FALSE(Walk(sim, Vec3(0), {1, 0, 0}, 0.3).unknown_ahead);
  EXPECT_TRUE(Walk(sim, Vec3(0), {1, 0, 0}, 1).unknown_ahead);
  EXPECT_VEC_NEAR(Walk(sim, Vec3(0), {1, 0, 0}, 1.8).position, Vec3(1.8, 0, 0), 0.01);
  EXPECT_FALSE(Walk(sim, Vec3(0), {1, 0, 0}, 3).grounded);
}

TEST(CharacterAndBodies, PushesLightOnesStandsOnOthersAndNeverPassesThrough) {
  Simulation sim;
  const BodyId floor = sim.AddFloor();
  const BodyId light = sim.Add(Cube(0.3F), {1, 0.3, 0}, {.mass = 5});
  const BodyId heavy = sim.Add(Cube(0.3F), {1, 0.3, 2}, {.mass = 5000});
  sim.Run(1);
  EXPECT_GT(Walk(sim, Vec3(0), {1, 0, 0}, 2).position.x, 1.5);
  EXPECT_GT(sim.Position(light).x, 2);
  const CharacterResult blocked = Walk(sim, {0, 0, 2}, {1, 0, 0}, 2);
  EXPECT_NEAR(blocked.position.x, 0.4, 0.02);
  EXPECT_EQ(blocked.ground_body, floor);
  EXPECT_EQ(Walk(sim, {1, 1, 2}, Vec3(0), 1).ground_body, heavy);
  EXPECT_NEAR(Walk(sim, {-50, 0, 2}, {6000, 0, 0}, kDt).position.x, 0.4, 0.03);
}

TEST(CharacterAndBodies, TakesStairsAtTheAskedSpeed) {
  Simulation sim;
  sim.AddFloor();
  constexpr float kRise = 0.18F;
  constexpr float kTread = 0.26F;
  for (int i = 0; i < 8; ++i) {
    const Vec3 corner = static_cast<float>(i) * Vec3(kTread, kRise, 0);
    sim.Add(*Shape::Box({2, kRise, 2}), corner + Vec3(2, 0, 0), {.kind = BodyKind::kStatic});
  }
  const Vec3 bottom(-0.5, 0, 0);
  const Vec3 top(2.5, 8 * kRise, 0);
  for (const float speed : {0.3F, 3.F}) {
    bool grounded = true;
    EXPECT_VEC_NEAR(Walk(sim, top, {-speed, 0, 0}, 3 / speed, &grounded).position, bottom, 0.005);
    EXPECT_VEC_NEAR(Walk(sim, bottom, {speed, 0, 0}, 3 / speed, &grounded).position, top, 0.005);
    EXPECT_TRUE(grounded) << speed;
  }
}

TEST(CharacterAndBodies, IsStuckUnderAClosingPressAndStaysOnTheFloor) {
  Simulation sim;
  sim.AddFloor();
  const BodyId press = sim.Add(*Shape::Box({2, 0.5, 2}), {0, 2.5, 0},
                               {.kind = BodyKind::kKinematic, .velocity = Vec3(0, -1, 0)});
  CharacterResult result;
  for (int i = 0; i < 115; ++i) {
    const float gap = sim.Position(press).y - 0.5F;
    result = Walk(sim, result.position, Vec3(0), kDt);
    ASSERT_LT(glm::length(result.position), 0.005) << gap;
    if (gap > 1.7 || gap < 1.6) {
      ASSERT_EQ(result.stuck, gap < 1.6) << gap;
    }
  }
  EXPECT_EQ(Move(sim, result.position, {0.1, 0, 0}).position, result.position);
}

TEST(CharacterAndBodies, IsPushedOutByHeavyOnesOnlyAndNeverThroughAWall) {
  for (const float height : {0.1F, 1.F}) {
    Simulation sim({.gravity = Vec3(0, -1e-3, 0)});
    sim.AddFloor();
    sim.Add(Ball(0.1F), {-1, height, 0}, {.velocity = Vec3(5, 0, 0), .mass = 0.05F});
    for (int i = 0; i < 30; ++i) {
      EXPECT_VEC_NEAR(Walk(sim, Vec3(0), Vec3(0), kDt).position, Vec3(0), 0.001);
    }
  }
  Simulation sim;
  sim.AddFloor(0);
  sim.Add(*Shape::Box({0.005, 2, 2}), {1, 2, 0}, {.kind = BodyKind::kStatic});
  sim.Add(Cube(0.5F), {-1, 0.5, 0}, {.velocity = Vec3(3, 0, 0), .mass = 200});
  const CharacterResult pinned = Walk(sim, Vec3(0), Vec3(0), 0.5);
  EXPECT_VEC_NEAR(pinned.position, Vec3(0.695, 0, 0), 0.06);
  EXPECT_TRUE(pinned.stuck);
}

TEST(CharacterAndBodies, ReportsTheVelocityOfTheGroundAtItsFeet) {
  Simulation sim;
  sim.Add(*Shape::Box({3, 0.1, 3}), {0, -0.1, 0},
          {.kind = BodyKind::kKinematic,
           .velocity = Vec3(0, 2, 0),
           .angular_velocity = Vec3(0, 0.5, 0)});
  EXPECT_VEC_NEAR(Move(sim, {2, 0, 0}).ground_velocity, Vec3(0, 2, -1), 1e-4);
  EXPECT_EQ(Move(sim, {2, 1, 0}).ground_velocity, Vec3(0));
}

// Flakes of 4 to 16 cm hang over the floor, from `lowest` to `highest`.
void ShowFloaters(Simulation& sim, int count, double lowest, double highest) {
  std::mt19937 random(7);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  AnalyticScene solids = kFloor;
  for (int i = 0; i < count; ++i) {
    solids.AddBox({between(-1.5, 1.5), between(lowest, highest), between(-1.5, 1.5)},
                  {between(0.02, 0.08), 0.01, between(0.02, 0.08)});
  }
  sim.Show(solids, View::LookAt({2, 5, 0}, {0, 0, 0}));
  sim.Show(solids, View::LookAt({-2, 5, 0}, {0, 0, 0}));
}

TEST_P(Character, FloatersBelowAStepDoNotSlowIt) {
  ShowFloaters(sim, 60, 0.03, 0.25);
  for (const float z : {-1.F, 0.F, 1.F}) {
    bool grounded = true;
    const Vec3 end = Walk(sim, {-1.5, 0, z}, {3, 0, 0}, 1, &grounded).position;
    EXPECT_VEC_NEAR(end * Vec3(1, 0, 1), Vec3(1.5, 0, z), 0.01);
    EXPECT_TRUE(grounded);
  }
}

TEST_P(Character, NeitherLeapsNorSinksAmongFloaters) {
  ShowFloaters(sim, 20, 0.03, 2);
  std::mt19937 random(15);
  std::uniform_real_distribution<float> within(-1.5, 1.5);
  float walked = 0;
  for (int walker = 0; walker < 30; ++walker) {
    Vec3 feet{within(random), 0, within(random)};
    const Vec3 goal{within(random), 0, within(random)};
    const Vec3 asked = 0.05F * glm::normalize(goal - feet) - Vec3(0, 0.03, 0);
    for (int i = 0; i < 20; ++i) {
      const CharacterResult result = Move(sim, feet, asked);
      const float moved = glm::distance(result.position, feet);
      ASSERT_LE(moved, result.stuck ? 0 : 0.45) << ToText(feet);
      ASSERT_GT(result.position.y, -0.02) << ToText(feet);
      walked += moved;
      feet = result.position;
    }
  }
  EXPECT_GT(walked, 10);  // Of the 30 m asked.
}

TEST(CharacterAndBodies, BadRowsAreNamed) {
  Simulation sim;
  for (const CharacterMove& bad : std::vector<CharacterMove>{{.feet = Vec3(kInfinity)},
                                                             {.radius = 0},
                                                             {.height = 0.5},
                                                             {.max_step = -1},
                                                             {.max_slope_deg = 91},
                                                             {.mass = -1}}) {
    const std::vector<CharacterMove> moves = {{}, bad};
    std::vector<CharacterResult> results(2);
    const absl::Status status = sim.world.MoveCharacters(sim.scene, moves, {}, results);
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
    EXPECT_TRUE(std::string(status.message()).starts_with("characters row 1: ")) << status;
  }
}

}  // namespace
}  // namespace splatcollide::testing
