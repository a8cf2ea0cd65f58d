// Thin, small, heavy, spinning and crushed bodies, on a plane and on scanned ground.
#include <glm/gtc/constants.hpp>

#include "simulation.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

using Robustness = OnGround;
INSTANTIATE_TEST_SUITE_P(, Robustness, kEveryGround, GroundName);

float TiltDegrees(const BodyState& body) {
  return glm::degrees(std::acos(std::min(1.F, (body.pose.rotation * Vec3(0, 1, 0)).y)));
}

TEST_P(Robustness, DroppedCoinsFallAsleepOnTheFloor) {
  constexpr float kHalfThickness = 0.001F;
  // Of the coin's top. On rough ground it may sit 1.5 mm deep, as docs/physics.md says.
  const float clear_by = GetParam() == Ground::kNoisy ? 0 : kHalfThickness;
  const Shape coin = Cylinder(0.012F, kHalfThickness, 24);
  Random random(1);
  std::vector<BodyId> coins;
  for (int i = 0; i < 49; ++i) {
    // Apart in one world, and close enough to land on each other in another.
    for (const auto& [world, spacing] : {std::pair(0, 0.1F), {1, 0.03F}}) {
      const Vec3 place = spacing * Vec3(glm::ivec3(i % 7 - 3, 0, i / 7 - 3)) + Vec3(0, 0.2, 0);
      coins.push_back(
          sim.Add(coin, place, {.restitution = 0.3, .world = world}, random.Rotation()));
    }
  }
  sim.Run(10);
  for (const BodyId id : coins) {
    EXPECT_TRUE(sim.Get(id).asleep) << id;
    EXPECT_GT(sim.Position(id).y + kHalfThickness, GroundUnder(sim.Position(id)) + clear_by) << id;
    EXPECT_LT(sim.Position(id).y, 0.013) << id;
  }
}

TEST_P(Robustness, AHeavyCubeStaysOnTheLightOneThatItIsDroppedOn) {
  sim.Add(Cube(0.1F), {0, 0.1, 0}, {.mass = 1});
  const BodyId heavy = sim.Add(Cube(0.1F), {0.01, 0.8, 0}, {.mass = 10});
  sim.Run(0.33);
  float highest = 0;
  for (int i = 0; i < 120; ++i) {
    sim.Step();
    highest = std::max(highest, sim.Position(heavy).y);
  }
  RecordProperty("rebound_um", static_cast<int>(1e6 * (highest - 0.3)));
  EXPECT_LT(highest, 0.303);
  EXPECT_VEC_NEAR(sim.Position(heavy), Vec3(0.01, 0.3, 0), 0.01);
  EXPECT_TRUE(sim.Get(heavy).asleep);
}

TEST_P(Robustness, AHundredfoldLoadHardlySinks) {
  const BodyId light = sim.Add(Cube(0.1F), {0, 0.1, 0}, {.mass = 1});
  sim.Run(1);
  const Pose base = sim.Get(light).pose;
  const Vec3 start = ToWorld(base, {0.01, 0.2, 0});
  const BodyId heavy = sim.Add(Cube(0.1F), start, {.mass = 100, .can_sleep = false}, base.rotation);
  float lowest = 1;
  for (int i = 0; i < 300; ++i) {
    sim.Step();
    lowest = std::min(lowest, sim.Position(heavy).y);
  }
  RecordProperty("sank_um", static_cast<int>(1e6 * (start.y - lowest)));
  EXPECT_GT(lowest, start.y - 0.003);
  EXPECT_VEC_NEAR(sim.Position(heavy), start, 0.003);
}

Shape MeshOfBox(Vec3 half_extents) {
  std::vector<Vec3> corners;
  for (int i = 0; i < 8; ++i)
    corners.push_back(half_extents * (2.F * Vec3(glm::ivec3(i / 4, i / 2 % 2, i % 2)) - 1.F));
  std::vector<std::array<uint32_t, 3>> triangles;
  for (const auto& [a, b, c, d] : std::vector<std::array<uint32_t, 4>>{
           {0, 1, 3, 2}, {4, 6, 7, 5}, {0, 4, 5, 1}, {2, 3, 7, 6}, {0, 2, 6, 4}, {1, 5, 7, 3}}) {
    triangles.push_back({a, b, c});
    triangles.push_back({a, c, d});
  }
  return *Shape::TriangleMesh(corners, triangles);
}

// Closes a press to 5 cm over ground at `height`, holds it, and opens it again.
void ExpectPressLeavesTheBoxAbove(Simulation& sim, float height) {
  for (const float speed : {0.1F, 0.5F, 3.F}) {
    for (const auto& [half_thickness, is_mesh] :
         {std::pair(0.02F, false), {0.3F, false}, {0.02F, true}, {0.3F, true}}) {
      SCOPED_TRACE(ToText(Vec3(speed, half_thickness, is_mesh)));
      const Vec3 half_extents(0.5, half_thickness, 0.5);
      const BodyId box = sim.Add(Cube(0.1F), {0.02, height + 0.1, 0});
      const BodyId press =
          sim.Add(is_mesh ? MeshOfBox(half_extents) : *Shape::Box(half_extents),
                  {0, height + 0.25 + half_thickness, 0}, {.kind = BodyKind::kKinematic});
      for (const auto& [rise, seconds] :
           {std::pair(-speed, 0.2F / speed), {0, 1}, {speed, 0.2F / speed}}) {
        sim.Edit(UpdateBody{.id = press, .properties = {.velocity = Vec3(0, rise, 0)}});
        for (int i = 0; i < std::lround(seconds / kDt); ++i) {
          sim.Step();
          ASSERT_GT(sim.Position(box).y, height + 0.085) << rise << " at " << i;
          ASSERT_LT(glm::length(sim.Get(box).velocity), 4) << rise << " at " << i;
        }
      }
      sim.Edit(RemoveBody{box});
      sim.Edit(RemoveBody{press});
    }
  }
}

TEST_P(Robustness, APressNeverDrivesABoxThroughTheFloor) { ExpectPressLeavesTheBoxAbove(sim, 0); }

TEST(MeshFloor, APressNeverDrivesABoxThroughIt) {
  Simulation sim;
  sim.Add(MeshOfBox({2, 0.5, 2}), {0, -0.5, 0}, {.kind = BodyKind::kStatic});
  ExpectPressLeavesTheBoxAbove(sim, 0);
}

TEST(ScannedTable, APressNeverDrivesABoxThroughIt) {
  Simulation sim({.voxel_size = 0.02F});
  const AnalyticScene room =
      AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}).AddBox({0, 0.73, 0}, {0.6, 0.02, 0.6});
  for (const glm::dvec3 eye : {glm::dvec3(1, 2, 1), {-1, 2, -0.5}, {1, 0.1, 0.5}, {-1, 0.1, -1}}) {
    sim.Show(room, View::LookAt(eye, {0, 0.73, 0}));
  }
  ExpectPressLeavesTheBoxAbove(sim, 0.75F);
}

TEST_P(Robustness, AFrictionlessTopKeepsSpinning) {
  std::vector<Vec3> points = Ring(0.1F, 0.08F, 32);
  points.emplace_back(0);
  const Quat tilt = glm::angleAxis(glm::radians(10.F), Vec3(0, 0, 1));
  const BodyId top = sim.Add(*Shape::Hull(points), Vec3(0),
                             {.angular_velocity = tilt * Vec3(0, 50, 0),
                              .friction = 0,
                              .friction_rule = CombineRule::kMinimum},
                             tilt);
  float most_tilt = 0;
  for (int i = 0; i < 300; ++i) {
    sim.Step();
    most_tilt = std::max(most_tilt, TiltDegrees(sim.Get(top)));
  }
  const float spin = glm::length(sim.Get(top).angular_velocity);
  RecordProperty("tilt_and_spin", ToText(Vec3(most_tilt, spin, 0)));
  EXPECT_LT(most_tilt, 15);
  EXPECT_NEAR(spin, 50, 5);
}

TEST_P(Robustness, StacksOfSmallCubesStand) {
  std::vector<std::tuple<BodyId, BodyId, Vec3>> stacks;  // The base, the top and the way between.
  Random random(2);
  float z = 0;
  for (const auto& [side, count] : {std::pair(0.02F, 8), {0.05F, 12}}) {
    // Each cube is 1% off the one below: to and fro, at random, or always the same way.
    for (int pattern = 0; pattern < 3; ++pattern) {
      Vec3 place(0, -0.5F * side, z += 0.2F);
      BodyId id = 0;
      Vec3 first_place(0);
      for (int i = 0; i < count; ++i) {
        const float angle = pattern == 0   ? glm::pi<float>() * static_cast<float>(i)
                            : pattern == 1 ? random.Uniform(0, glm::two_pi<float>())
                                           : 0;
        place += side * Vec3(0.01 * std::cos(angle), 1, 0.01 * std::sin(angle));
        id = sim.Add(Cube(0.5F * side), place, {.can_sleep = false});
        if (i == 0) first_place = place;
      }
      stacks.emplace_back(id + 1 - count, id, place - first_place);
    }
  }
  sim.Run(30);
  for (const auto& [base, top, between] : stacks) {
    EXPECT_LT(TiltDegrees(sim.Get(base)), 2) << base;
    EXPECT_VEC_NEAR(ToLocal(sim.Get(base).pose, sim.Position(top)), between, 0.005) << base;
  }
}

}  // namespace
}  // namespace splatcollide::testing
