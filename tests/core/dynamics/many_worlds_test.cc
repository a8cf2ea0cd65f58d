// Worlds that share a scene and never meet.
#include <gmock/gmock.h>
#include <tbb/global_control.h>

#include "dynamics/world_set.h"
#include "simulation.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

using ::testing::HasSubstr;

constexpr size_t kBodiesPerWorld = 6;

// A character that walks into five boxes, two of which are hinged.
void Populate(Simulation& sim, WorldId world) {
  const std::vector<BodyEdit> add = {
      AddCharacter{.feet = {-1, 0, 0}, .properties = {.world = world}}};
  const BodyId hero = sim.world.Edit(sim.scene, add).value().front();
  sim.Edit(DriveCharacter{hero, {1, 0, 0.05}});
  for (int i = 0; i < 5; ++i) {
    sim.Add(Cube(0.1F), {0.02 * i, 0.1 + 0.25 * i, 0.1}, {.world = world});
  }
  sim.Join({JointKind::kHinge, hero + 4, hero + 5, {}, {}, Vec3(0, 0, 1)});
}

Simulation WithPaddle() {
  Simulation sim;
  sim.Show(AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}), View::LookAt({0, 4, 3}, {0, 0, 0}));
  sim.Add(*Shape::Box({0.5, 0.1, 0.05}), {0.6, 0.1, 0},
          {.kind = BodyKind::kKinematic, .angular_velocity = Vec3(0, 1, 0), .world = kEveryWorld});
  return sim;
}

bool SameMotion(const BodyState& a, const BodyState& b) {
  return a.pose.position == b.pose.position && a.pose.rotation == b.pose.rotation &&
         a.velocity == b.velocity && a.angular_velocity == b.angular_velocity &&
         a.asleep == b.asleep;
}

World Restored(const World& world) {
  return DecodeSnapshot(EncodeSnapshot(Scene(), world, {}), uint64_t{1} << 30U).value().world;
}

TEST(ManyWorlds, GiveTheBitsOfALoneOne) {
  Simulation lone = WithPaddle();
  Populate(lone, 0);
  lone.Run(2);
  Simulation many = WithPaddle();
  for (WorldId world = 0; world < 256; ++world) Populate(many, world);
  for (int i = 0; i < 100; ++i) many.Add(Ball(0.1F), {0, 0.1 + 0.2 * i, 0}, {.world = 300});
  many.Run(2);
  const std::vector<BodyState> expected = lone.world.States();
  const std::vector<BodyState> states = many.world.States();
  ASSERT_GT(glm::length(expected[2].pose.position - Vec3(0, 0.1, 0.1)), 0.2);
  EXPECT_TRUE(SameMotion(states[0], expected[0]));
  for (size_t i = 0; i < 256 * kBodiesPerWorld; ++i) {
    ASSERT_TRUE(SameMotion(states[1 + i], expected[1 + i % kBodiesPerWorld])) << i;
  }
  EXPECT_TRUE(std::ranges::is_sorted(many.events, {}, &Event::tick));
  EXPECT_EQ(many.world.character_count(), 256);
  EXPECT_EQ(many.world.body_count(), states.size());
}

TEST(ManyWorlds, OneThatOpensLateGivesTheBitsOfOneThatWasThere) {
  const Simulation start = WithPaddle();
  for (uint32_t seed = 0; seed < 60; ++seed) {
    Simulation sim;
    sim.scene = start.scene;
    sim.world = World(start.world);
    sim.Edit(UpdateBody{.id = 1, .properties = {.velocity = Vec3(-0.3, 0, 0)}});
    sim.Run((20 + seed) * kDt);
    for (const WorldId world : {0, 4}) {
      Random random(seed);
      for (int i = 0; i < 5; ++i) {
        sim.Add(Cube(0.1F), Vec3(0, 0.5, 0) + random.InBox(-0.4F, 0.4F), {.world = world});
      }
    }
    sim.Run(1.5);
    const std::vector<BodyState> states = sim.world.States();
    for (size_t i = 1; i <= 5; ++i) ASSERT_TRUE(SameMotion(states[i], states[i + 5])) << seed;
  }
}

TEST(ManyWorlds, AreTheSameOnAnyThreadsAndAfterARestore) {
  const auto run = [](size_t threads, bool restores) {
    const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    Simulation sim = WithPaddle();
    for (WorldId world = 0; world < 8; ++world) Populate(sim, 3 * world);
    sim.Edit(PushBody{
        .id = 4, .is_force = true, .linear = {9, 0, 0}, .point = Vec3(0, 1, 0), .lasting = true});
    sim.Edit(UpdateBody{.id = 5, .properties = {.center_of_mass = Vec3(0.05), .name = "crate"}});
    for (int i = 0; i < 6; ++i) {
      sim.Run(0.25);
      if (restores) sim.world = Restored(sim.world);
    }
    return sim.Bytes();
  };
  EXPECT_TRUE(run(1, false) == run(4, true));
}

TEST(ManyWorlds, EachRowMeetsItsOwnWorldAndTheSharedBodies) {
  Simulation sim;
  const BodyId first = sim.Add(Cube(0.1F), {1, 0, 0});
  const BodyId second = sim.Add(Cube(0.1F), {2, 0, 0}, {.world = 5});
  const BodyId wall = sim.Add(*Shape::Box({0.1, 3, 3}), {3, 0, 0},
                              {.kind = BodyKind::kStatic, .world = kEveryWorld});
  const std::vector<WorldId> worlds = {0, 5, 6, kEveryWorld};
  const std::vector<BodyId> expected = {first, second, wall, wall};
  const BodyFilter filter{.worlds = worlds};
  std::vector<Hit> rays(4);
  std::vector<Hit> sweeps(4);
  std::vector<QueryResult> results(4);
  std::vector<CharacterResult> moves(4);
  const std::vector<PlacedShape> balls(4, {Ball(0.05F)});
  ASSERT_TRUE(sim.world.Raycast(std::vector<Ray>(4, {Vec3(0), {1, 0, 0}}), filter, rays).ok());
  ASSERT_TRUE(sim.world.Sweep(balls, std::vector<Vec3>(4, {5, 0, 0}), filter, sweeps).ok());
  ASSERT_TRUE(sim.world.Query({}, balls, 5, filter, results).ok());
  ASSERT_TRUE(
      sim.world
          .MoveCharacters(sim.scene,
                          std::vector<CharacterMove>(
                              4, {.feet = {0, -1, 0}, .displacement = {5, 0, 0}, .mass = 0}),
                          {.filter = filter}, moves)
          .ok());
  for (size_t row = 0; row < 4; ++row) {
    EXPECT_EQ(std::tie(rays[row].body, sweeps[row].body, results[row].body),
              std::tie(expected[row], expected[row], expected[row]));
    EXPECT_EQ(rays[row].state, State::kContact);
    EXPECT_NEAR(moves[row].position.x, sim.Position(expected[row]).x - 0.4, 0.03);
  }
  for (const std::vector<WorldId>& bad : {std::vector{0, 1}, {-2}, {kMaxWorldId + 1}}) {
    EXPECT_THAT(sim.world.Query({}, balls, 5, {.worlds = bad}, results).ToString(),
                HasSubstr("world"));
  }
}

TEST(ManyWorlds, BodiesChangeWorldsWithTheirJoints) {
  Simulation sim;
  const BodyId a = sim.Add(Cube(0.1F), {0, 1.1, 0});
  const BodyId b = sim.Add(Cube(0.1F), {0.3, 1.1, 0});
  const JointId joint = sim.Join({JointKind::kFixed, a, b});
  sim.Add(*Shape::Box({1, 0.1, 1}), {0, 0.9, 0}, {.kind = BodyKind::kStatic});
  const BodyId shelf =
      sim.Add(*Shape::Box({1, 0.1, 1}), {0, 0.4, 0}, {.kind = BodyKind::kStatic, .world = 1});
  sim.Edit(UpdateBody{.id = sim.AddFloor(), .properties = {.world = kEveryWorld}});
  sim.Run(1);
  std::vector<BodyEdit> edits = {UpdateBody{.id = a, .properties = {.world = 1}}};
  EXPECT_THAT(sim.world.Edit(sim.scene, edits).status().ToString(),
              HasSubstr("as joint 3 joins them"));
  edits.emplace_back(UpdateBody{.id = b, .properties = {.world = 1}});
  ASSERT_TRUE(sim.world.Edit(sim.scene, edits).ok());
  sim.Run(2);
  EXPECT_NEAR(sim.Position(b).y, 0.6, 0.003);
  EXPECT_EQ(sim.JointOf(joint).a, a);
  sim.Edit(RemoveBody{shelf});
  sim.Run(2);
  EXPECT_NEAR(sim.Position(b).y, 0.1, 0.003);
  edits = {UpdateBody{.id = a, .properties = {.world = kEveryWorld}}};
  EXPECT_THAT(sim.world.Edit(sim.scene, edits).status().ToString(),
              HasSubstr("-1 for a dynamic body"));
}

TEST(ManyWorlds, CopiesOfSharedBodiesAreLimited) {
  std::vector<BodyEdit> edits(
      1000, AddBody{{Cube(1)}, {.kind = BodyKind::kStatic, .world = kEveryWorld}});
  for (WorldId world = 0; world < 1000; ++world)
    edits.emplace_back(AddBody{{Cube(1)}, {.world = world}});
  World world;
  EXPECT_TRUE(absl::IsResourceExhausted(world.Edit(Scene(), edits).status()));
  EXPECT_EQ(world.body_count(), 0);
}

// Any mix of edits leaves a world that a snapshot accepts, and a refused step leaves no trace of
// them.
TEST(ManyWorlds, SeededEditsWithAStepTakeEffectWholeOrNotAtAll) {
  Simulation sim;
  Random random(7);
  const auto pick = [&](size_t count) { return random.Below(count); };
  const StepGuard refuses{.accept = [](const StepEvents&) { return absl::AbortedError("no"); }};
  size_t applied = 0;
  for (int call = 0; call < 1500; ++call) {
    const std::vector<BodyState> bodies = sim.world.States();
    const std::vector<JointState> joints = sim.world.Joints();
    const auto body = [&] { return bodies.empty() ? 0 : bodies[pick(bodies.size())].id; };
    const auto joint = [&] { return joints.empty() ? 0 : joints[pick(joints.size())].id; };
    const auto role = [&] {
      const auto world = static_cast<WorldId>(pick(4)) - 1;
      return BodyProperties{
          .kind = static_cast<BodyKind>(world < 0 ? 2 + pick(2) : 1 + pick(4) / 3), .world = world};
    };
    std::vector<BodyEdit> edits;
    for (uint64_t count = 1 + pick(3); edits.size() < count;) {
      const std::array<BodyEdit, 8> choices = {
          AddBody{{Cube(0.2F), {random.Direction()}}, role()},
          AddCharacter{.feet = random.Direction(),
                       .properties = {.world = static_cast<WorldId>(pick(3))}},
          UpdateBody{.id = body(), .properties = role()},
          RemoveBody{body()},
          AddJoint{static_cast<JointKind>(1 + pick(5)),
                   body(),
                   pick(3) == 0 ? 0 : body(),
                   {},
                   random.Direction(),
                   random.Direction(),
                   {.break_force = random.Uniform(0, 1e5)}},
          UpdateJoint{joint(), {.collide = pick(2) == 0}},
          RemoveJoint{joint()},
          RemoveBody{bodies.size() > 30 ? body() : 0}};
      edits.push_back(choices[pick(choices.size())]);
    }
    const std::string before = sim.Bytes();
    World apart(sim.world);
    ASSERT_FALSE(sim.world.EditAndStep(sim.scene, edits, kDt, 1, {}, refuses).ok());
    ASSERT_TRUE(sim.Bytes() == before) << call;
    if (!sim.world.EditAndStep(sim.scene, edits, kDt).ok()) continue;
    ++applied;
    ASSERT_TRUE(apart.Edit(sim.scene, edits).ok());
    apart = Restored(apart);
    ASSERT_TRUE(apart.Step(sim.scene, kDt).ok());
    ASSERT_TRUE(std::ranges::equal(sim.world.States(), apart.States(), SameMotion)) << call;
  }
  EXPECT_GT(applied, 500);
  // A refused step frees the workspaces, which leaves only what can be counted afresh.
  ASSERT_FALSE(sim.world.Step(sim.scene, kDt, 1, {}, refuses).ok());
  EXPECT_EQ(sim.world.state().metered_bytes, sim.world.state().CountBytes());
}

}  // namespace
}  // namespace splatcollide::testing
