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
