// Bodies and characters on triangle meshes.
#include <tbb/global_control.h>
#include <tbb/task_arena.h>

#include "../dynamics/simulation.h"
#include "soup.h"
#include "splatcollide/snapshot.h"

namespace splatcollide::testing {
namespace {

constexpr Vec3 kUp(0, 1, 0);
constexpr Quat kUnturned(1, 0, 0, 0);

BodyId AddMesh(Simulation& sim, const Soup& soup, float friction = 0.5F) {
  return sim.Add(soup.Mesh(), Vec3(0), {.kind = BodyKind::kStatic, .friction = friction});
}

// About the y axis.
Shape Disc(float radius, float half_height) {
  std::vector<Vec3> points;
  for (int i = 0; i < 16; ++i) {
    const Vec3 rim = glm::angleAxis(i * std::numbers::pi_v<float> / 8, kUp) * Vec3(radius, 0, 0);
    points.insert(points.end(), {rim + half_height * kUp, rim - half_height * kUp});
  }
  return *Shape::Hull(points);
}

size_t CountAwake(const Simulation& sim) {
  return std::ranges::count(sim.world.States(), false, &BodyState::asleep);
}

TEST(MeshBodiesTest, ABallComesToRestAtTheBottomOfABowl) {
  for (const uint32_t rings : {6, 24, 64}) {
    Simulation sim;
    AddMesh(sim, Soup().AddBowl(0.5F, rings));
    const BodyId ball = sim.Add(Ball(0.1F), {0.3F, 0.6F, 0.05F});
    sim.Run(20);
    EXPECT_TRUE(sim.Get(ball).asleep) << rings;
    EXPECT_NEAR(sim.Position(ball).y, 0.1F, 0.002F) << rings;
    EXPECT_VEC_NEAR(sim.Position(ball), Vec3(0, 0.1F, 0), 0.02F) << rings;
  }
}

// Each is 20 cm high and slides along x, by way of `tilt`, with gravity straight into the floor.
void ExpectSmoothSlides(const Soup& floor, Quat tilt, float speed) {
  const Shape mesh = floor.Mesh();
  const std::vector<PlacedShape> sliders = {
      {Cube(0.1F), {}},
      {*Shape::Box({0.3F, 0.1F, 0.2F}), {Vec3(0), glm::angleAxis(0.5F, kUp)}},
      {Ball(0.1F), {}},
      {*Shape::Capsule(0.1F, 0.2F), {Vec3(0), glm::angleAxis(glm::radians(90.F), Vec3(0, 0, 1))}},
      {Disc(0.2F, 0.1F), {}}};
  for (size_t i = 0; i < sliders.size(); ++i) {
    Simulation sim({.gravity = tilt * (-kGravity * kUp)});
    sim.Add(mesh, Vec3(0), {.kind = BodyKind::kStatic, .friction = 0});
    const BodyId id =
        sim.Add(sliders[i].shape, tilt * Vec3(0, 0.1F, 0),
                {.velocity = tilt * Vec3(speed, 0, 0), .friction = 0, .rolling_resistance = 0},
                tilt * sliders[i].pose.rotation);
    float strayed = 0;
    for (int step = 0; step < 240; ++step) {
      sim.Step();
      strayed = std::max(strayed, std::abs(glm::dot(sim.Position(id), tilt * kUp) - 0.1F));
    }
    EXPECT_LT(strayed, 0.002F) << "shape " << i;
    EXPECT_VEC_NEAR(sim.Position(id), tilt * Vec3(4 * speed, 0.1F, 0), 0.01F) << "shape " << i;
  }
}

TEST(MeshBodiesTest, NothingSnagsOnTheInnerEdgesOfAFloor) {
  const Soup fine = Soup().AddQuad({-1, 0, -0.5F}, {22, 0, 0}, {0, 0, 1}, 440, 20);
  Soup unjoined;  // Strips whose vertices lie along each other's sides.
  Soup blocks;    // Their walls reach up to the floor from below.
  for (int i = 0; i < 44; ++i) {
    const float x = 0.5F * i - 1;
    unjoined.AddQuad({x, 0, -0.5F}, {0.5F, 0, 0}, {0, 0, 1}, 2, 3 + i % 5);
    blocks.AddBox({x, -0.5F, -0.5F}, {x + 0.5F, 0, 0.5F});
  }
  Random random(5);  // Every other cell is a sliver that stands at any angle.
  const Soup slivered = Soup().AddGrid(440, 10, [&](float u, float v) {
    const float x = 0.1F * std::floor(220.001F * u) - 1;
    return Vec3(x, 0, v - 0.5F) + 1e-6F * random.Gaussian();
  });
  const Quat tilt = glm::angleAxis(0.6F, glm::normalize(Vec3(1, 2, 3)));
  const std::vector<std::tuple<std::string, Soup, Quat>> floors = {
      {"fine", fine, kUnturned},
      {"flipped", Soup(fine).Flip(), kUnturned},
      {"scattered", Soup(fine).Scatter(), kUnturned},
      {"tilted", Soup(fine).Scatter().Turn(tilt), tilt},
      {"unjoined", unjoined.Turn(tilt), tilt},
      {"slivered", slivered, kUnturned},
      {"blocks", blocks, kUnturned},
      {"narrow", Soup().AddQuad({-1, 0, -0.06F}, {22, 0, 0}, {0, 0, 0.12F}, 440, 3), kUnturned}};
  for (const auto& [name, floor, turn] : floors) {
    SCOPED_TRACE(name);
    for (const float speed : {5.F, 0.7F}) ExpectSmoothSlides(floor, turn, speed);
  }
}

// It would lose energy at each snag, and gain some from each overlap that it is pushed out of.
TEST(MeshBodiesTest, AFrictionlessBodyKeepsItsEnergyOverCurvedGround) {
  const Soup waves = Soup().AddGrid(400, 10, [](float u, float v) {
    return Vec3(20 * u - 1, 0.05F * (1 - std::cos(20 * u - 1)), v - 0.5F);
  });
  for (const Shape& shape : {Ball(0.1F), Cube(0.1F), Disc(0.2F, 0.1F)}) {
    for (const float speed : {2.F, 4.F}) {
      Simulation sim;
      AddMesh(sim, waves, 0);
      const BodyId id =
          sim.Add(shape, {0, 0.101F, 0},
                  {.velocity = Vec3(speed, 0, 0), .friction = 0, .rolling_resistance = 0});
      sim.Run(4);
      const BodyState end = sim.Get(id);
      const float energy =
          LengthSquared(end.velocity) + 2 * kGravity * (end.pose.position.y - 0.1F);
      EXPECT_NEAR(std::sqrt(energy), speed, 0.03F * speed) << static_cast<int>(shape.kind());
    }
  }
}

// From the top, the inner faces of the far side look like a wall that is in the way.
TEST(MeshBodiesTest, NothingStopsAtTheRimOfACurvedTop) {
  const auto top = [](float x, float z) { return Vec3(x, 0.1F * (z * z - x * x), z); };
  for (const float run : {0.F, 0.5F, 3.F}) {
    Soup soup = Soup().AddGrid(20, 20, [&](float u, float v) { return top(u, v - 0.5F); });
    soup.AddGrid(4, 20, [&](float u, float v) { return top(1, v - 0.5F) + u * Vec3(run, -1, 0); });
    for (const Shape& shape : {Cube(0.03F), *Shape::Box({0.2F, 0.01F, 0.1F}), Disc(0.1F, 0.005F)}) {
      for (const float speed : {0.F, 2.F}) {
        Simulation sim;
        AddMesh(sim, soup, 0);
        const BodyId id =
            sim.Add(shape, {0.4F, 0.02F, 0}, {.velocity = Vec3(speed, 0, 0), .friction = 0});
        float fastest = 0;
        for (int step = 0; step < 120 && sim.Position(id).x < 1.1F; ++step) {
          sim.Step();
          fastest = std::max(fastest, sim.Get(id).velocity.x);
          ASSERT_GT(sim.Get(id).velocity.x, fastest - 0.05F)
              << run << " " << speed << " at " << ToText(sim.Position(id));
        }
        EXPECT_GE(sim.Position(id).x, 1.1F);
      }
    }
  }
}

TEST(MeshBodiesTest, EveryShapeSleepsOnEitherSideOfRoughAndFlatMeshes) {
  Random random(1);
  Soup rough = Soup().AddFloor(6, 60);
  for (Vec3& vertex : rough.vertices) vertex.y = random.Uniform(-0.015F, 0.015F);
  for (const Soup& ground : {Soup().AddFloor(200, 1), Soup().AddFloor(6, 100), rough}) {
    for (const float side : {1.F, -1.F}) {
      Simulation sim({.gravity = -side * kGravity * kUp});
      AddMesh(sim, ground);
      std::vector<PlacedShape> shapes;
      for (const Shape& shape : EveryShape(0.15F)) {
        sim.Add(shape, {0.7F * shapes.size() - 1.4F, side * 0.6F, 0}, {}, random.Rotation());
        shapes.push_back({shape, {}});
      }
      sim.Run(8);
      EXPECT_EQ(CountAwake(sim), 0);
      std::vector<BodyId> ids;
      for (const BodyState& state : sim.world.States()) {
        if (state.id == 1) continue;
        EXPECT_GT(side * state.pose.position.y, 0.03F);
        shapes[ids.size()].pose = state.pose;
        ids.push_back(state.id);
      }
      std::vector<QueryResult> gaps(shapes.size());
      ASSERT_TRUE(sim.world.Query(sim.scene.settings(), shapes, 1, {.ignore = ids}, gaps).ok());
      for (const QueryResult& gap : gaps) EXPECT_NEAR(gap.distance, 0, 0.001F);
    }
  }
}

TEST(MeshBodiesTest, EveryShapeRestsOnAFloorOfNothingButSlivers) {
  Simulation sim;
  AddMesh(sim, Soup().AddQuad({-0.1F, 0, -1}, {0.2F, 0, 0}, {0, 0, 2}, 4000, 1));
  Random random(6);
  float z = -0.8F;
  for (const Shape& shape : EveryShape(0.04F)) {
    sim.Add(shape, {0, 0.06F, z += 0.3F}, {.rolling_resistance = 0.3F}, random.Rotation());
  }
  sim.Run(1.5);
  EXPECT_EQ(CountAwake(sim), 0);
  for (const BodyState& state : sim.world.States()) {
    EXPECT_GT(state.pose.position.y, state.id == 1 ? -1 : 0.014F) << state.id;
  }
}

TEST(MeshBodiesTest, AStackSleepsOnAFineFloor) {
  Simulation sim;
  AddMesh(sim, Soup().AddFloor(2, 100).Scatter());
  BodyId top = 0;
  for (int i = 0; i < 8; ++i) top = sim.Add(Cube(0.1F), {0.002F * (i % 2), 0.1F + 0.2F * i, 0});
  sim.Run(5);
  EXPECT_EQ(CountAwake(sim), 0);
  EXPECT_VEC_NEAR(sim.Position(top), Vec3(0, 1.5F, 0), 0.015F);
}

TEST(MeshBodiesTest, CoinsSleepOnAMesh) {
  for (const uint32_t cells : {1, 200}) {
    Simulation sim;
    AddMesh(sim, Soup().AddFloor(4, cells));
    Random random(2);
    for (int i = 0; i < 49; ++i) {
      const Vec3 place(0.1F * (i % 7 - 3), 0.2F,
                       0.1F * (i / 7 - 3));  // NOLINT(bugprone-integer-division)
      sim.Add(Disc(0.012F, 0.001F), place, {.restitution = 0.3F}, random.Rotation());
    }
    sim.Run(10);
    EXPECT_EQ(sim.world.body_count(), 50) << cells;
    EXPECT_EQ(CountAwake(sim), 0) << cells;
    for (const BodyState& state : sim.world.States()) {
      EXPECT_GT(state.pose.position.y, state.id == 1 ? -1 : 0.0008F) << cells;
    }
  }
}

TEST(MeshBodiesTest, ThingsRestOnRidgesPeaksAndLowMats) {
  Soup soup;
  for (const float x : {-0.2F, 0.2F}) {
    soup.AddQuad({x, 0.2F, -1}, {0, 0, 2}, {0.1F, -0.2F, 0}, 20);
    soup.AddQuad({x, 0.2F, -1}, {0, 0, 2}, {-0.1F, -0.2F, 0}, 20);
  }
  soup.AddFloor(8, 8).AddBox({1.9F, 0, -0.1F}, {2.1F, 0.005F, 0.1F});
  Simulation sim;
  AddMesh(sim, soup);
  const std::vector<std::pair<BodyId, Vec3>> rests = {
      {sim.Add(*Shape::Box({0.4F, 0.05F, 0.1F}), {0, 0.27F, -0.5F}), {0, 0.25F, -0.5F}},
      {sim.Add(*Shape::Capsule(0.05F, 0.4F), {0, 0.27F, 0.03F}, {},
               glm::angleAxis(glm::radians(90.F), Vec3(0, 0, 1))),
       {0, 0.25F, 0.03F}},
      {sim.Add(Ball(0.25F), {0, 0.37F, 0.6F}), {0, 0.35F, 0.6F}},
      {sim.Add(Cube(0.3F), {2.03F, 0.32F, 0.02F}), {2.03F, 0.305F, 0.02F}}};
  sim.Run(3);
  EXPECT_EQ(CountAwake(sim), 0);
  for (const auto& [id, place] : rests) EXPECT_VEC_NEAR(sim.Position(id), place, 0.001F);
}

TEST(MeshBodiesTest, ABodyOnHundredsOfFeetStandsLevel) {
  std::vector<PlacedShape> feet;
  for (int row = 0; row < 16; ++row) {
    for (int column = 0; column < 16; ++column) {
      feet.push_back({Cube(0.04F), {0.1F * Vec3(column - 7.5F, 0, row - 7.5F)}});
    }
  }
  for (const Shape& ground : {Soup().AddFloor(4, 50).Mesh(), *Shape::Plane(kUp)}) {
    Simulation sim;
    sim.Add(ground, Vec3(0), {.kind = BodyKind::kStatic});
    const BodyId bed = sim.Add(*Shape::Compound(feet), {0, 0.1F, 0});
    sim.Run(2);
    EXPECT_TRUE(sim.Get(bed).asleep);
    EXPECT_VEC_NEAR(ToWorld(sim.Get(bed).pose, {1, 0, 1}), Vec3(1, 0.04F, 1), 0.001F);
  }
}

// Fast, spinning, and meeting nothing but the mesh.
BodyProperties Hurled(Random& random) {
  return {.velocity = random.Uniform(3, 200) * random.Direction(),
          .angular_velocity = 20.F * random.Gaussian(),
          .restitution = random.Uniform(0, 0.9F),
          .layer = 2,
          .mask = 1};
}

TEST(MeshBodiesTest, FastSmallBodiesStayInAClosedRoom) {
  Simulation sim;
  AddMesh(sim, Soup().AddBox({-1, -0.5F, -1}, {1, 1.5F, 1}).AddHills(2, 30, 0.2F));
  std::vector<Shape> shapes = EveryShape(0.01F);
  shapes.push_back(Disc(0.012F, 0.001F));
  shapes.push_back(*Shape::Box({0.002F, 0.002F, 0.1F}));
  Random random(3);
  for (size_t i = 0; i < 140; ++i) {
    sim.Add(shapes[i % shapes.size()], 0.8F * kUp + random.InBox(-0.4F, 0.4F), Hurled(random),
            random.Rotation());
  }
  sim.Run(2);
  ASSERT_EQ(sim.world.body_count(), 141);
  for (const BodyState& state : sim.world.States()) {
    const Vec3 at = state.pose.position;
    EXPECT_LT(MaxComponent(glm::abs(at - 0.5F * kUp)), 1) << state.id;
    EXPECT_GT(at.y, 0.2F * std::sin(2 * at.x) * std::cos(1.7F * at.z) - 0.002F) << state.id;
  }
}

TEST(MeshBodiesTest, NoPartOfASpinningCompoundSwingsThroughAMesh) {
  std::vector<PlacedShape> table = {{*Shape::Box({0.02F, 0.002F, 0.02F}), {}}};
  for (int i = 0; i < 4; ++i) {
    table.push_back({*Shape::Box({0.002F, 0.016F, 0.002F}),
                     {0.018F * Vec3(i & 1 ? 1 : -1, -1, i & 2 ? 1 : -1)}});
  }
  Simulation sim;
  AddMesh(sim, Soup().AddBox(Vec3(-1), Vec3(1)));
  Random random(8);
  for (int i = 0; i < 200; ++i) {
    sim.Add(*Shape::Compound(table), random.InBox(-0.4F, 0.4F), Hurled(random), random.Rotation());
  }
  sim.Run(1);
  ASSERT_EQ(sim.world.body_count(), 201);
  for (const BodyState& state : sim.world.States()) {
    for (const PlacedShape& part : table) {
      ASSERT_LT(MaxComponent(glm::abs(ToWorld(state.pose, part.pose.position))), 1.0001F)
          << state.id;
    }
  }
}

TEST(MeshBodiesTest, AFastBodyPassesThroughAnOpeningUntouched) {
  Soup wall;
  for (const float side : {-1.F, 1.F})
    wall.AddQuad({0, -1, side * 0.06F}, {0, 2, 0}, {0, 0, side}, 9, 9);
  for (const Shape& shape : {Ball(0.05F), Cube(0.05F)}) {
    Simulation sim({.gravity = Vec3(0)});
    AddMesh(sim, wall);
    const BodyId id = sim.Add(shape, {-1.02F, 0, 0}, {.velocity = Vec3(20, 0, 0)});
    sim.Run(0.1);
    EXPECT_VEC_NEAR(sim.Get(id).velocity, Vec3(20, 0, 0), 1e-3F);
  }
}

TEST(MeshBodiesTest, AKinematicMeshCarriesBodies) {
  Simulation sim;
  const BodyId tray =
      sim.Add(Soup().AddFloor(3, 20).Mesh(), Vec3(0), {.kind = BodyKind::kKinematic});
  const BodyId box = sim.Add(Cube(0.1F), {0.5F, 0.1F, 0});
  sim.Run(1);
  ASSERT_TRUE(sim.Get(box).asleep);
  sim.Edit(UpdateBody{
      .id = tray, .properties = {.velocity = Vec3(0.2F, 0.5F, 0), .angular_velocity = 0.3F * kUp}});
  sim.Run(4);
  EXPECT_NEAR(sim.Position(box).y, 2.1F, 0.002F);
  EXPECT_VEC_NEAR(ToLocal(sim.Get(tray).pose, sim.Position(box)), Vec3(0.5F, 0.1F, 0), 0.02F);
}

TEST(MeshBodiesTest, SensorsAndMeshesNoticeEachOther) {
  Simulation sim({.gravity = Vec3(0)});
  const Shape sheet = Soup().AddFloor(1, 10).Mesh();
  sim.Add(sheet, Vec3(0), {.kind = BodyKind::kStatic, .sensor = true});
  const BodyId ball = sim.Add(Cube(0.1F), kUp, {.velocity = -kUp});
  sim.Add(Cube(0.1F), {5, 0, 0}, {.kind = BodyKind::kStatic, .sensor = true});
  sim.Add(sheet, {5, 1, 0}, {.kind = BodyKind::kKinematic, .velocity = -kUp});
  sim.Run(2);
  EXPECT_NEAR(sim.Position(ball).y, -1, 1e-3F);
  EXPECT_EQ(sim.EventsOf(EventKind::kBegin).size(), 2);
  EXPECT_EQ(sim.EventsOf(EventKind::kEnd).size(), 2);
}

TEST(MeshBodiesTest, ACharacterWalksStairsAndSlopesUpToItsLimits) {
  Soup soup = Soup().AddFloor(20, 40);
  for (int i = 0; i < 6; ++i) soup.AddBox({1 + 0.3F * i, 0, -1}, {9, 0.18F * (i + 1), 1});
  soup.AddQuad({1, 0, 2}, {2, 1.08F, 0}, {0, 0, 2}, 20, 20)
      .AddQuad({3, 1.08F, 2}, {6, 0, 0}, {0, 0, 2});
  soup.AddQuad({1, 0, -4}, {1, 2, 0}, {0, 0, 2}, 20, 20).AddBox({1, 0, 5}, {9, 0.5F, 7});
  Simulation sim;
  const BodyId ground = AddMesh(sim, soup.Scatter());
  std::vector<BodyId> walkers;
  for (const float z : {0.F, 3.F, -3.F, 6.F}) {
    const BodyEdit add = AddCharacter{.feet = {0, 0, z}};
    walkers.push_back(sim.world.Edit(sim.scene, {&add, 1}).value().front());
    sim.Edit(DriveCharacter{walkers.back(), {1.5F, 0, 0}});
  }
  sim.Run(3);
  EXPECT_VEC_NEAR(sim.Position(walkers[0]), Vec3(4.5F, 1.08F, 0), 0.05F);
  EXPECT_VEC_NEAR(sim.Position(walkers[1]), Vec3(4.5F, 1.08F, 3), 0.05F);
  for (const BodyId blocked : {walkers[2], walkers[3]}) {
    EXPECT_NEAR(sim.Position(blocked).x, 0.8F, 0.15F);
    EXPECT_NEAR(sim.Position(blocked).y, 0, 0.03F);
  }
  for (const BodyId id : walkers) sim.Edit(DriveCharacter{id, {-1.5F, 0, 0}});
  sim.Run(3.5);
  for (const CharacterState& state : sim.world.Characters()) {
    EXPECT_LT(state.position.x, 0);
    EXPECT_NEAR(state.position.y, 0, 0.002F);
    EXPECT_EQ(state.ground_body, ground);
  }
}

TEST(MeshBodiesTest, TheBitsAreTheSameAfterASnapshotAndOnAnyThreads) {
  const auto start = [] {
    Simulation sim;
    AddMesh(sim, Soup().AddHills(14, 60, 0.2F));
    const std::vector<Shape> shapes = EveryShape(0.1F);
    Random random(4);
    for (int row = 0; row < 25; ++row) {
      for (int i = 0; i < 25; ++i) {
        sim.Add(shapes[i % shapes.size()], 0.4F * Vec3(i - 12, 1, row - 12), {}, random.Rotation());
      }
    }
    sim.Run(0.5);
    return sim;
  };
  const tbb::global_control allowed(tbb::global_control::max_allowed_parallelism, 4);
  Simulation first = tbb::task_arena(1).execute(start);
  Simulation second = tbb::task_arena(4).execute(start);
  ASSERT_TRUE(first.Bytes() == second.Bytes());
  second.world =
      DecodeSnapshot(EncodeSnapshot(first.scene, first.world, {}), 1U << 30U).value().world;
  first.Run(0.3);
  second.Run(0.3);
  EXPECT_TRUE(first.Bytes() == second.Bytes());
}

}  // namespace
}  // namespace splatcollide::testing
