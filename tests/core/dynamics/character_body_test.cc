// Characters that are bodies. character_test.cc has the mover that they share with the others.
#include <tbb/global_control.h>

#include "simulation.h"
#include "splatcollide/snapshot.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

const BodyProperties kStatic{.kind = BodyKind::kStatic};

BodyId AddHero(Simulation& sim, const AddCharacter& add) {
  const BodyEdit edit = add;
  return sim.world.Edit(sim.scene, {&edit, 1}).value().front();
}

CharacterState StateOf(const Simulation& sim, BodyId id) {
  const std::vector<CharacterState> states = sim.world.Characters();
  return states.at(std::ranges::find(states, id, &CharacterState::id) - states.begin());
}

int CountEvents(const Simulation& sim, EventKind kind, BodyId a, BodyId b) {
  return static_cast<int>(std::ranges::count_if(sim.EventsOf(kind), [&](const Event& event) {
    return std::minmax(event.body, event.other) == std::minmax(a, b);
  }));
}

using CharacterBodyOnDepth = OnDepth;
INSTANTIATE_TEST_SUITE_P(, CharacterBodyOnDepth, ::testing::Bool(), MemoryName);

TEST_P(CharacterBodyOnDepth, FallsWalksJumpsAndSleeps) {
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}), View::LookAt({-2, 3.5, 0.3}, Vec3(0)));
  const BodyId hero = AddHero(sim, {{-1, 1, 0}});
  sim.Run(0.25);
  EXPECT_NEAR(sim.Position(hero).y, 1 - 0.5 * kGravity * 0.25 * 0.25, 1e-4);
  EXPECT_FALSE(StateOf(sim, hero).grounded);
  sim.Run(1);
  EXPECT_VEC_NEAR(sim.Position(hero), Vec3(-1, 0, 0), 0.003);
  EXPECT_TRUE(sim.Get(hero).asleep);
  ASSERT_EQ(sim.events.size(), 1);
  EXPECT_NEAR(sim.events[0].impulse, 70 * std::sqrt(2 * kGravity), 15);

  sim.Edit(DriveCharacter{hero, {1, 5, 0}});
  sim.Run(1);
  EXPECT_VEC_NEAR(sim.Position(hero), Vec3(0), 0.003);
  EXPECT_VEC_NEAR(sim.Get(hero).velocity, Vec3(1, 0, 0), 1e-3);
  sim.Edit(DriveCharacter{hero, {1, 0, 0}, 4});
  sim.Run(0.4);
  EXPECT_VEC_NEAR(sim.Position(hero), Vec3(0.4, 4 * 0.4 - 0.5 * kGravity * 0.16, 0), 0.003);
  sim.Edit(DriveCharacter{hero, Vec3(0), 4});  // There is nothing to jump from.
  sim.Run(0.5);
  EXPECT_VEC_NEAR(sim.Position(hero), Vec3(0.4, 0, 0), 0.003);
  EXPECT_EQ(CountEvents(sim, EventKind::kBegin, hero, 0), 2);
  EXPECT_EQ(CountEvents(sim, EventKind::kEnd, hero, 0), 1);
}

TEST_P(CharacterBodyOnDepth, StopsAtUnknownGroundIfAsked) {
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}),
           View::LookAt({0, 2, 0}, {0, 0, 0}, {0, 0, 1}));  // Shows x within 1.28.
  const BodyId careful = AddHero(sim, {.stop_at_unknown = true});
  const BodyId careless = AddHero(sim, {{-0.7, 0, 0}});
  sim.Edit(DriveCharacter{careful, {2, 0, 0}});
  sim.Edit(DriveCharacter{careless, {-2, 0, 0}});
  sim.Run(6);
  EXPECT_TRUE(StateOf(sim, careful).grounded && StateOf(sim, careful).unknown_ahead);
  EXPECT_VEC_NEAR(sim.Position(careful), Vec3(1.8, 0, 0), 0.5);
  EXPECT_EQ(CountEvents(sim, EventKind::kLost, careless, 0), 1);
  EXPECT_EQ(sim.world.character_count(), 1);
}

TEST(CharacterBody, ALightBallBouncesOffAndAHeavyCrateMovesIt) {
  for (const float height : {0.05F, 1.F}) {
    Simulation sim;
    sim.AddFloor();
    const BodyId hero = AddHero(sim, {});
    sim.Run(1);
    const BodyId ball = sim.Add(Ball(0.05F), {-1, height, 0},
                                {.velocity = Vec3(5, 0, 0), .restitution = 0.8F, .mass = 0.05F});
    sim.Run(0.25);
    EXPECT_LT(sim.Get(ball).velocity.x, height == 1 ? -3.9 : 0) << height;
    sim.Run(1);
    EXPECT_VEC_NEAR(sim.Position(hero), Vec3(0), 0.001);
    EXPECT_GE(CountEvents(sim, EventKind::kBegin, hero, ball), 1);
  }
  Simulation sim;
  sim.AddFloor(0);
  const BodyId hero = AddHero(sim, {});
  sim.Add(Cube(0.4F), {-1, 0.4, 0}, {.velocity = Vec3(3, 0, 0), .friction = 0, .mass = 200});
  sim.Run(3);
  // Its feet stop all the crate's energy that the impact leaves, with 840 N.
  EXPECT_NEAR(sim.Position(hero).x, 0.5 * 600 * 600 / 270 / 840, 0.1);
  EXPECT_FALSE(StateOf(sim, hero).stuck);
}

TEST(CharacterBody, PushesByMassAndDoesNotRecoil) {
  for (const float mass : {5.F, 100.F, 2000.F}) {
    Simulation sim;
    sim.AddFloor();
    const BodyId hero = AddHero(sim, {});
    const BodyId crate = sim.Add(*Shape::Box({0.6, 0.3, 1}), {1.2, 0.3, 0}, {.mass = mass});
    sim.Run(1);
    sim.Edit(DriveCharacter{hero, {1.5, 0, 0}});
    sim.Run(2);
    const float x = sim.Position(hero).x;
    // The impact slows both, and its feet make that up with what friction leaves of 840 N.
    const float slowed = 1.5F * mass / (70 + mass);
    const float gain = (840 - 0.5F * kGravity * mass) / (70 + mass);
    EXPECT_NEAR(x, gain > 0 ? 3 - 0.5 * slowed * slowed / gain : 0.3, 0.05) << mass;
    EXPECT_NEAR(sim.Position(crate).x - x, 0.9, 0.02) << mass;
    sim.Edit(DriveCharacter{hero});
    sim.Run(1);
    EXPECT_NEAR(sim.Position(hero).x, x, 0.002) << mass;
  }
}

TEST(CharacterBody, StepsOntoAHeavyPalletAndWeighsOnASeesaw) {
  Simulation sim;
  sim.AddFloor();
  const BodyId hero = AddHero(sim, {});
  const BodyId pallet = sim.Add(*Shape::Box({1, 0.1, 1}), {1.5, 0.1, 0}, {.mass = 100});
  sim.Edit(DriveCharacter{hero, {1.5, 0, 0}});
  sim.Run(1);
  sim.Edit(DriveCharacter{hero});
  sim.Run(2);
  EXPECT_VEC_NEAR(sim.Position(hero), Vec3(1.5, 0.2, 0), 0.01);
  EXPECT_VEC_NEAR(sim.Position(pallet), Vec3(1.5, 0.1, 0), 0.01);
  EXPECT_TRUE(sim.Get(hero).asleep);
  sim.Edit(RemoveBody{pallet});
  sim.Run(0.5);
  EXPECT_NEAR(sim.Position(hero).y, 0, 0.002);

  sim.Add(*Shape::Box({0.1, 0.2, 1}), {10, 0.2, 0}, kStatic);
  sim.Add(*Shape::Box({2, 0.05, 0.5}), {10, 0.45, 0}, {.mass = 30});
  sim.Edit(UpdateBody{hero, Vec3(11.5, 0.5, 0)});
  sim.Run(2);
  EXPECT_NEAR(sim.Position(hero).y, 0.21, 0.03);
}

TEST(CharacterBody, CharactersBlockEachOtherAndPartIfTheyOverlap) {
  for (const float offset : {0.F, 0.1F, 0.5F}) {
    for (const float other_speed : {0.F, 3.F}) {
      Simulation sim;
      sim.AddFloor();
      const BodyId a = AddHero(sim, {{-1.01, 0, 0}});
      const BodyId b = AddHero(sim, {{1, 0, offset}});
      sim.Edit(DriveCharacter{a, {3, 0, 0}});
      sim.Edit(DriveCharacter{b, {-other_speed, 0, 0}});
      for (int i = 0; i < 90; ++i) {
        sim.Step();
        ASSERT_GE(glm::distance(sim.Position(a), sim.Position(b)), 0.59) << offset;
      }
      EXPECT_GE(CountEvents(sim, EventKind::kBegin, a, b), 1) << offset;
      if (other_speed == 0) {
        EXPECT_VEC_NEAR(sim.Position(b), Vec3(1, 0, offset), 0.001);
      }
    }
  }
  Simulation sim;
  sim.AddFloor();
  const BodyId a = AddHero(sim, {});
  const BodyId b = AddHero(sim, {});
  sim.Run(1);
  EXPECT_NEAR(glm::distance(sim.Position(a), sim.Position(b)), 0.6, 0.03);
}

TEST(CharacterBody, RidesLiftsPlatformsAndTurntables) {
  for (const auto& [velocity, spin] : {std::pair(Vec3(0, 2, 0), 0.F),
                                       {Vec3(0, -2, 0), 0.F},
                                       {Vec3(2, 0, 1), 0.F},
                                       {Vec3(0), 1.5F}}) {
    Simulation sim;
    const BodyId deck = sim.Add(
        *Shape::Box({3, 0.1, 3}), {0, -0.1, 0},
        {.kind = BodyKind::kKinematic, .velocity = velocity, .angular_velocity = Vec3(0, spin, 0)});
    const BodyId hero = AddHero(sim, {{2, 0, 0}});
    for (int i = 0; i < 240; ++i) {
      sim.Step();
      ASSERT_EQ(StateOf(sim, hero).ground_body, deck) << ToText(velocity) << i;
    }
    const Quat turn = glm::angleAxis(4 * spin, Vec3(0, 1, 0));
    EXPECT_VEC_NEAR(sim.Position(hero), 4.F * velocity + turn * Vec3(2, 0, 0), 0.002);
    EXPECT_VEC_NEAR(sim.Get(hero).pose.rotation * Vec3(1, 0, 0), turn * Vec3(1, 0, 0), 0.002);
    EXPECT_EQ(sim.events.size(), 1);
    if (spin != 0) continue;
    sim.Edit(DriveCharacter{hero, Vec3(0), 3});
    sim.Run(0.3);
    EXPECT_VEC_NEAR(sim.Position(hero) - sim.Position(deck), Vec3(2, 0.1 + 0.459, 0), 0.005);
    sim.Run(0.5);
    EXPECT_VEC_NEAR(sim.Position(hero) - sim.Position(deck), Vec3(2, 0.1, 0), 0.005);
  }
}

TEST(CharacterBody, ALiftWakesItAndSetsItDownAndAWallHoldsItBack) {
  Simulation sim;
  const BodyId floor = sim.AddFloor();
  sim.Add(*Shape::Box({0.01, 3, 3}), {1, 3, 0}, kStatic);
  const BodyId lift =
      sim.Add(*Shape::Box({3, 0.1, 3}), {0, 1.9, 0}, {.kind = BodyKind::kKinematic});
  const BodyId hero = AddHero(sim, {{0, 2, 0}});
  sim.Run(1);
  ASSERT_TRUE(sim.Get(hero).asleep);
  sim.Edit(UpdateBody{.id = lift, .properties = {.velocity = Vec3(1, -2, 0)}});
  for (int i = 0; i < 90; ++i) {
    sim.Step();
    ASSERT_TRUE(StateOf(sim, hero).grounded) << i;
  }
  EXPECT_VEC_NEAR(sim.Position(hero), Vec3(0.69, 0, 0), 0.005);
  EXPECT_EQ(StateOf(sim, hero).ground_body, floor);
}

TEST(CharacterBody, IsStuckUnderAPressAndStaysAboveTheFloor) {
  Simulation sim;
  sim.AddFloor();
  const BodyId press = sim.Add(*Shape::Box({2, 0.5, 2}), {0, 2.5, 0},
                               {.kind = BodyKind::kKinematic, .velocity = Vec3(0, -1, 0)});
  const BodyId hero = AddHero(sim, {});
  for (int i = 0; i < 115; ++i) {
    sim.Step();
    const float gap = sim.Position(press).y - 0.5F;
    ASSERT_LT(glm::length(sim.Position(hero)), 0.005) << gap;
    if (gap > 1.7 || gap < 1.6) {
      ASSERT_EQ(StateOf(sim, hero).stuck, gap < 1.6) << gap;
    }
  }
  sim.Edit(RemoveBody{press});
  sim.Step();
  EXPECT_FALSE(StateOf(sim, hero).stuck);
}

TEST(CharacterBody, DescendsStairsAtTheAskedSpeedWhicheverWayIsUp) {
  const Quat tilt = glm::angleAxis(2.F, glm::normalize(Vec3(1, 0.3, 0.5)));
  Simulation sim({.gravity = tilt * Vec3(0, -kGravity, 0)});
  sim.Add(*Shape::Box({4, 0.18, 2}), tilt * Vec3(0, -0.18, 0), kStatic, tilt);
  for (int i = 1; i <= 8; ++i) {
    const Vec3 corner = static_cast<float>(i) * Vec3(0.26, 0.18, 0);
    sim.Add(*Shape::Box({2, 0.18, 2}), tilt * (corner + Vec3(1, -0.18, 0)), kStatic, tilt);
  }
  const BodyId hero = AddHero(sim, {tilt * Vec3(1.6, 8 * 0.18, 0)});
  sim.Edit(DriveCharacter{hero, tilt * Vec3(-0.3, 0, 0)});
  for (int i = 0; i < 530; ++i) {
    sim.Step();
    ASSERT_TRUE(StateOf(sim, hero).grounded) << i;
  }
  EXPECT_VEC_NEAR(glm::conjugate(tilt) * sim.Position(hero), Vec3(1.6 - 0.005 * 530, 0, 0), 0.01);
}

TEST(CharacterBody, SensorsQueriesAndWallsSeeIt) {
  Simulation sim;
  sim.AddFloor();
  const BodyId gate = sim.Add(Cube(0.1F), {1, 1, 0}, {.kind = BodyKind::kStatic, .sensor = true});
  const BodyId wall = sim.Add(Cube(1), {4, 1, 0}, kStatic);
  const BodyId hero = AddHero(sim, {});
  sim.Edit(DriveCharacter{hero, {3, 0, 0}});
  sim.Run(2);
  EXPECT_EQ(CountEvents(sim, EventKind::kBegin, hero, gate), 1);
  EXPECT_EQ(CountEvents(sim, EventKind::kEnd, hero, gate), 1);
  EXPECT_EQ(CountEvents(sim, EventKind::kBegin, hero, wall), 1);
  const Ray ray{{2.7, 5, 0}, {0, -1, 0}};
  Hit hit;
  ASSERT_TRUE(sim.world.Raycast({&ray, 1}, {}, {&hit, 1}).ok());
  EXPECT_EQ(hit.body, hero);
  EXPECT_NEAR(hit.distance, 5 - 1.7, 0.001);
}

TEST(CharacterBody, TakesImpulsesAndIgnoresOvertakenDrives) {
  Simulation sim;
  sim.AddFloor();
  const BodyId hero = AddHero(sim, {});
  sim.Step();
  sim.Edit(PushBody{.id = hero, .linear = 70.F * Vec3(2, 3, 0)});
  sim.Run(1);
  EXPECT_VEC_NEAR(sim.Position(hero), Vec3(2 * 2 * 3 / kGravity, 0, 0), 0.04);
  sim.Edit(DriveCharacter{hero, {1, 0, 0}, 0, 7});
  sim.Step();
  sim.Edit(DriveCharacter{hero, {-1, 0, 0}, 0, 6});
  sim.Step();
  EXPECT_NEAR(sim.Get(hero).velocity.x, 1, 1e-4);
  EXPECT_EQ(StateOf(sim, hero).sequence, 7);
  EXPECT_NEAR(StateOf(sim, hero).driven_seconds, 2 * kDt, 1e-6);
}

TEST(CharacterBody, IsLostWhenItsDrivesStop) {
  Simulation sim;
  sim.AddFloor();
  const BodyId hero = AddHero(sim, {.timeout_seconds = 2});
  sim.Run(1.5);
  sim.Edit(DriveCharacter{hero});
  sim.Run(1.9);
  EXPECT_EQ(sim.world.character_count(), 1);
  sim.Run(0.2);
  EXPECT_EQ(sim.world.body_count(), 1);
  EXPECT_EQ(CountEvents(sim, EventKind::kLost, hero, 0), 1);
}

TEST(CharacterBody, ACrowdIsTheSameOnOneThreadAndAfterASnapshot) {
  Simulation sim({.world_bounds = Aabb{{-8, 0, -8}, {8, 9, 8}}});
  Random random(15);
  sim.Add(*Shape::Box({3, 0.1, 3}), Vec3(0),
          {.kind = BodyKind::kKinematic, .angular_velocity = Vec3(0, 1, 0)});
  for (int i = 0; i < 80; ++i) {
    const Vec3 place = Vec3(7, 1, 7) * Vec3(random.Direction()) + Vec3(0, 1.5, 0);
    sim.Add(Cube(0.2F), place + Vec3(0, 3, 0));
    sim.Edit(DriveCharacter{AddHero(sim, {place}), 3.F * Vec3(random.Direction())});
  }
  sim.Run(0.7);
  Snapshot copy = DecodeSnapshot(EncodeSnapshot(sim.scene, sim.world, {}), 1U << 30U).value();
  sim.Run(1);
  const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
  ASSERT_TRUE(copy.world.Step(copy.scene, kDt, 60).ok());
  EXPECT_TRUE(EncodeSnapshot(copy.scene, copy.world, {}) ==
              EncodeSnapshot(sim.scene, sim.world, {}));
  for (const CharacterState& state : sim.world.Characters()) EXPECT_GT(state.position.y, -0.005);
}

TEST(CharacterBody, BadEditsAreNamedAndChangeNothing) {
  Simulation sim;
  const BodyId floor = sim.AddFloor();
  const BodyId hero = AddHero(sim, {});
  const std::string before = EncodeSnapshot(sim.scene, sim.world, {});
  for (const auto& [field, bad] : std::vector<std::pair<std::string, BodyEdit>>{
           {"height", AddCharacter{.height = 0.5F}},
           {"mass", AddCharacter{.properties = {.mass = 0}}},
           {"kind", AddCharacter{.properties = kStatic}},
           {"sensor", UpdateBody{.id = hero, .properties = {.sensor = true}}},
           {"shape", UpdateBody{.id = hero, .shape = Ball(1)}},
           {"id", DriveCharacter{floor}},
           {"velocity", DriveCharacter{hero, Vec3(kInfinity)}},
           {"jump", DriveCharacter{hero, Vec3(0), -1}}}) {
    const std::vector<BodyEdit> edits = {DriveCharacter{hero, {1, 0, 0}}, bad};
    const absl::Status status = sim.world.Edit(sim.scene, edits).status();
    EXPECT_TRUE(std::string(status.message()).starts_with("edit 1: " + field)) << status;
  }
  EXPECT_TRUE(EncodeSnapshot(sim.scene, sim.world, {}) == before);
}

}  // namespace
}  // namespace splatcollide::testing
