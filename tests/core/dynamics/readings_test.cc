// What bodies can be given, and what they tell: properties, lasting forces and contacts.
#include <gmock/gmock.h>

#include <map>

#include "simulation.h"

namespace splatcollide::testing {
namespace {

using ::testing::HasSubstr;

TEST(Properties, ComeBackAsGivenOrAsTheirDefaults) {
  Simulation sim;
  const std::string data("\0\xff", 2);
  const BodyId id =
      sim.Add(Cube(0.1F), Vec3(0),
              {.friction = 0.8, .world = 4, .name = "crâte", .user_data = data, .owner = 77});
  sim.world = DecodeSnapshot(EncodeSnapshot(sim.scene, sim.world, {}), 1U << 20U).value().world;
  const BodyProperties read = sim.world.Describe(id).value().properties;
  EXPECT_EQ(std::tie(read.friction, read.world, read.name, read.user_data, read.owner),
            std::tuple(0.8F, 4, "crâte", data, 77U));
  EXPECT_EQ(std::tie(read.density, read.rolling_resistance, read.mask, read.can_sleep),
            std::tuple(1000, 0.02F, ~0U, true));
  EXPECT_NEAR(read.mass.value(), 8, 1e-4);

  const uint64_t revision = sim.world.descriptions_revision();
  sim.Edit(UpdateBody{.id = id, .position = Vec3(1), .properties = {.velocity = Vec3(1)}});
  EXPECT_EQ(sim.world.descriptions_revision(), revision);
  sim.Edit(UpdateBody{.id = id, .properties = {.mass = 2}});
  EXPECT_GT(sim.world.Describe(id).value().revision, revision);
  EXPECT_EQ(sim.world.Describe(id).value().properties.density, 0);
  EXPECT_EQ(sim.world.Describe(id).value().properties.name, "crâte");

  for (const auto& [properties, text] : std::vector<std::pair<BodyProperties, std::string>>{
           {{.name = std::string(257, 'a')}, "name is 257 bytes"},
           {{.name = "ab\xff"}, "expected UTF-8"},
           {{.user_data = std::string(4097, 'a')}, "user_data is 4097 bytes"},
           {{.center_of_mass = Vec3(kInfinity)}, "center_of_mass is"},
           {{.world = -2}, "world is -2"}}) {
    const BodyEdit edit = UpdateBody{.id = id, .properties = properties};
    EXPECT_THAT(sim.world.Edit(sim.scene, {&edit, 1}).status().ToString(), HasSubstr(text));
  }
}

TEST(Properties, AWorldsOwnGravityAndBoundsReplaceTheScenes) {
  Simulation sim({.world_bounds = Aabb{Vec3(-1), Vec3(1)}});
  const BodyId ball = sim.Add(Ball(0.1F), Vec3(0));
  ASSERT_TRUE(sim.world.SetGravity(Vec3(2, 0, 0)).ok());
  ASSERT_TRUE(sim.world.SetBounds(Aabb{}).ok());
  sim.Run(2);
  EXPECT_VEC_NEAR(sim.Position(ball), Vec3(4, 0, 0), 0.001);
  ASSERT_TRUE(sim.world.SetBounds(Aabb{Vec3(-5), Vec3(5)}).ok());
  sim.Run(2);
  EXPECT_NEAR(sim.Position(ball).x, 4.9, 0.002);
  EXPECT_EQ(sim.world.Contacts().at(0).source, ContactSource::kBounds);
  EXPECT_FALSE(sim.world.SetGravity(Vec3(kInfinity)).ok());
}

TEST(CenterOfMass, RightsAWeightedBallAndTipsALoadedBox) {
  Simulation sim;
  sim.AddFloor();
  const BodyId ball =
      sim.Add(Ball(0.1F), {0, 0.1, 0}, {.angular_damping = 3, .center_of_mass = Vec3(0.06, 0, 0)});
  sim.Add(Cube(0.5F), {3, 0.5, 0}, {.kind = BodyKind::kStatic});
  const BodyId safe = sim.Add(Cube(0.1F), {3.53, 1.1, -0.3}, {.center_of_mass = Vec3(-0.07, 0, 0)});
  const BodyId tips = sim.Add(Cube(0.1F), {3.47, 1.1, 0.3}, {.center_of_mass = Vec3(0.07, 0, 0)});
  sim.Run(10);
  EXPECT_NEAR(ToWorld(sim.Get(ball).pose, {0.06, 0, 0}).y, 0.04, 0.002);
  EXPECT_NEAR(sim.Position(ball).y, 0.1, 0.001);
  EXPECT_NEAR(sim.Position(safe).y, 1.1, 0.002);
  EXPECT_LT(sim.Position(tips).y, 0.2);
}

TEST(LastingForce, ActsUntilItIsReplacedAndATeleportDropsOnlyTheOther) {
  Simulation sim({.gravity = Vec3(0)});
  const BodyId id = sim.Add(Ball(0.1F), Vec3(0), {.mass = 2});
  const auto push = [&](Vec3 force, bool lasting) {
    sim.Edit(PushBody{.id = id, .is_force = true, .linear = force, .lasting = lasting});
  };
  push({9, 9, 9}, true);
  push({4, 0, 0}, true);
  push({0, 100, 0}, false);
  sim.Edit(UpdateBody{.id = id, .position = Vec3(0)});
  for (int i = 0; i < 60; ++i) sim.Step();
  EXPECT_VEC_NEAR(sim.Get(id).velocity, Vec3(2, 0, 0), 1e-4);
  push(Vec3(0), true);
  sim.Run(1);
  EXPECT_VEC_NEAR(sim.Get(id).velocity, Vec3(2, 0, 0), 1e-4);
}

TEST(LastingForce, KeepsASlowBodyAwake) {
  Simulation sim;
  sim.AddFloor(0);
  const BodyId id = sim.Add(Cube(0.1F), {0, 0.1, 0}, {.friction = 0, .mass = 1});
  sim.Edit(PushBody{.id = id, .is_force = true, .linear = {0.02, 0, 0}, .lasting = true});
  sim.Run(2);
  EXPECT_NEAR(sim.Get(id).velocity.x, 0.04, 1e-3);
}

using ContactReadings = OnDepth;
INSTANTIATE_TEST_SUITE_P(, ContactReadings, ::testing::Bool(), MemoryName);

TEST_P(ContactReadings, CarryTheWeightAndNameTheirSource) {
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}), View::LookAt({0, 2, 2}, {0, 0, 0}));
  const BodyId under = sim.Add(Cube(0.1F), {0, 0.1, 0}, {.mass = 3});
  const BodyId over = sim.Add(Cube(0.1F), {0, 0.3, 0}, {.mass = 2});
  sim.Run(2);
  std::map<BodyId, float> forces;
  const std::vector<ContactPoint> contacts = sim.world.Contacts({&under, 1}).value();
  for (const ContactPoint& contact : contacts) {
    EXPECT_EQ(contact.body, under);
    const ContactSource scene = GetParam() ? ContactSource::kMemory : ContactSource::kFrame;
    EXPECT_EQ(contact.source, contact.other == 0 ? scene : ContactSource::kBody);
    EXPECT_NEAR(contact.point.y, contact.other == 0 ? 0 : 0.2, 0.003);
    EXPECT_NEAR(contact.depth, 0, 0.002);
    forces[contact.other] += contact.impulse * contact.normal.y / static_cast<float>(kDt);
  }
  EXPECT_NEAR(forces[0], 5 * kGravity, 0.2);
  EXPECT_NEAR(forces[over], -2 * kGravity, 0.2);
  EXPECT_TRUE(sim.EventsOf(EventKind::kAssumedGround).empty());
  const BodyId missing = 9;
  EXPECT_TRUE(absl::IsNotFound(sim.world.Contacts({&missing, 1}).status()));
}

TEST_P(ContactReadings, ABallFallsOffAnEdgeThatWasSeenFromAnyHeight) {
  const AnalyticScene room =
      AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}).AddBox({0, 0.25, 0}, {0.5, 0.25, 0.5});
  for (const double eye_height : {0.7, 1.0, 2.0}) {
    for (const Vec3 velocity : {Vec3(0, 0, -0.45), Vec3(0.2, 0, -0.45), Vec3(0, 0, -1)}) {
      SCOPED_TRACE(ToText(Vec3(eye_height, velocity.x, velocity.z)));
      Simulation fresh({.memory = GetParam()});
      fresh.Show(room, View::LookAt({0, eye_height, 2}, {0, 0.5, 0}));
      const BodyId ball = fresh.Add(
          Ball(0.05F), {0, 0.55, -0.3},
          {.velocity = velocity, .angular_velocity = 20.F * glm::cross(Vec3(0, 1, 0), velocity)});
      fresh.Run(1.5);
      EXPECT_LT(fresh.Position(ball).y, 0.4) << ToText(fresh.Position(ball));
    }
  }
}

TEST_P(ContactReadings, ABallThatRollsBehindSomethingRestsOnAssumedGroundAndSaysSoOnce) {
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}).AddBox({0, 0.5, 1}, {0.4, 0.5, 0.1}),
           View::LookAt({0, 1.2, 3}, {0, 0, 0}));
  const BodyId ball = sim.Add(Ball(0.05F), {-1, 0.05, 0},
                              {.velocity = Vec3(0.5, 0, 0), .angular_velocity = Vec3(0, 0, -10)});
  sim.Run(6);
  ASSERT_TRUE(sim.Get(ball).asleep);
  EXPECT_NEAR(sim.Position(ball).y, 0.05, 0.01);
  EXPECT_TRUE(sim.Get(ball).on_assumed_ground);
  EXPECT_EQ(sim.world.Contacts({&ball, 1}).value().at(0).source, ContactSource::kAssumed);
  const std::vector<Event> events = sim.EventsOf(EventKind::kAssumedGround);
  ASSERT_EQ(events.size(), 1);
  EXPECT_NEAR(events[0].point.x, -0.63, 0.06);
}

TEST_P(ContactReadings, ACharacterThatWalksOutOfViewIsOnAssumedGround) {
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}),
           View::LookAt({0, 2, 0}, {0, 0, 0}, {0, 0, 1}));
  const BodyEdit add = AddCharacter{};
  const BodyId hero = sim.world.Edit(sim.scene, {&add, 1}).value().front();
  sim.Edit(DriveCharacter{hero, {1, 0, 0}});
  sim.Run(1);
  EXPECT_FALSE(sim.Get(hero).on_assumed_ground);
  sim.Run(0.8);  // The view ends at x = 1.28.
  EXPECT_TRUE(sim.Get(hero).on_assumed_ground);
  EXPECT_EQ(sim.EventsOf(EventKind::kAssumedGround).size(), 1);
}

}  // namespace
}  // namespace splatcollide::testing
