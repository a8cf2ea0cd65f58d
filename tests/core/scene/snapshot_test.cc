// Snapshots restore a simulation exactly, refuse damage, and stay readable in later versions.
#include "splatcollide/snapshot.h"

#include <fstream>
#include <sstream>

#include "scene_helpers.h"

namespace splatcollide::testing {
namespace {

constexpr uint64_t kRoom = uint64_t{1} << 30U;

AnalyticScene Yard() {
  return AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}).AddBox({0.4, 0.15, 0}, Vec3(0.15));
}

Rendering SmallView(int index, float noise) {
  View view = View::LookAt({0.6 * std::cos(index), 1.6, 0.6 * std::sin(index)}, {0, 0, 0});
  view.width = 64;
  view.height = 48;
  view.focal = 60;
  Rendering rendering = Yard().Render(view);
  Random random(index);
  for (float& depth : rendering.depth) depth += noise * random.Gaussian().x;
  return rendering;
}

struct Simulation {
  // Three views of the yard, with a ball at rest and a hull and a compound still falling.
  static Simulation Start(float noise) {
    Simulation simulation{NewBuilder({.voxel_size = 0.05F, .thickness = 2})};
    for (int i = 0; i < 3; ++i) Show(simulation.builder, SmallView(i, noise));
    const Shape hull =
        *Shape::Hull(std::vector<Vec3>{{0.1, 0, 0}, {0, 0.1, 0}, {0, 0, 0.1}, Vec3(-0.06)});
    const Shape pair = *Shape::Compound(
        std::vector<PlacedShape>{{hull, {}}, {*Shape::Capsule(0.03F, 0.05F), {{0.1, 0, 0}}}});
    simulation.registry = {{{2, hull}}, 3};
    const std::vector<BodyEdit> edits{AddBody{{*Shape::Sphere(0.1F), {{-0.3, 0.1, 0}}}},
                                      AddBody{{hull, {{0, 6, 0.3}}}},
                                      AddBody{{pair, {{0, 4.5, -0.3}}}}};
    EXPECT_OK(simulation.world.Edit(simulation.builder.scene(), edits).status());
    EXPECT_OK(simulation.world.Step(simulation.builder.scene(), 1.0 / 60, 60).status());
    return simulation;
  }

  static Simulation From(const std::string& bytes) {
    absl::StatusOr<Snapshot> snapshot = DecodeSnapshot(bytes, kRoom);
    EXPECT_OK(snapshot.status());
    if (!snapshot.ok()) return {SceneBuilder()};
    return {SceneBuilder(snapshot->scene), std::move(snapshot->world), snapshot->registry};
  }

  [[nodiscard]] std::string Bytes() const {
    return EncodeSnapshot(builder.scene(), world, registry);
  }

  SceneBuilder builder;
  World world;
  ShapeRegistry registry;
};

TEST(SnapshotTest, ARestoredSimulationAnswersAndGoesOnIdentically) {
  for (const float noise : {0.0F, 0.01F}) {
    Simulation original = Simulation::Start(noise);
    Simulation copy = Simulation::From(original.Bytes());
    Random random(1);
    for (int i = 0; i < 500; ++i) {
      const PlacedShape box{*Shape::Box(Vec3(0.1)),
                            {random.Uniform(0, 0.8F) * random.Direction(), random.Rotation()}};
      const QueryResult a = Ask(original.builder.scene(), box);
      const QueryResult b = Ask(copy.builder.scene(), box);
      ASSERT_TRUE(a.state == b.state && a.distance == b.distance && a.normal == b.normal &&
                  a.point == b.point);
      const Ray ray{{0, 0.6, 0}, random.Direction()};
      ASSERT_EQ(Cast(original.builder.scene(), ray, UnknownSpace::kSolid).distance,
                Cast(copy.builder.scene(), ray, UnknownSpace::kSolid).distance);
    }
    for (const int view : {2, 2, 3, 4, 0}) {
      for (Simulation* simulation : {&original, &copy}) {
        EXPECT_OK(simulation->builder.Ingest(SmallView(view, noise).Frame(),
                                             simulation->world.SupportRegions()));
        EXPECT_OK(simulation->world.Step(simulation->builder.scene(), 1.0 / 60, 10).status());
      }
      ASSERT_TRUE(original.Bytes() == copy.Bytes()) << "after view " << view;
    }
  }
}

TEST(SnapshotTest, AnEmptySimulationAndOneWithoutMemoryRestore) {
  EXPECT_EQ(Simulation::From(Simulation{SceneBuilder()}.Bytes()).builder.scene().stamp().frame_id,
            0);
  Simulation latest_only{NewBuilder(false)};
  Show(latest_only.builder, Wall(5));
  EXPECT_EQ(Ask(Simulation::From(latest_only.Bytes()).builder.scene(), {0, 0, 5}).state,
            State::kContact);
}

TEST(SnapshotTest, DamagedTruncatedNewerAndOversizedSnapshotsAreRefused) {
  const std::string bytes = Simulation::Start(0).Bytes();
  for (size_t at = 0; at < bytes.size(); at += at < 40 ? 1 : 97) {
    std::string damaged = bytes;
    damaged[at] ^= 0x10;
    EXPECT_FALSE(DecodeSnapshot(damaged, kRoom).ok()) << "at byte " << at;
    EXPECT_TRUE(absl::StrContains(DecodeSnapshot(bytes.substr(0, at), kRoom).status().message(),
                                  "truncated"));
  }
  std::string newer = bytes;
  ++newer[8];
  EXPECT_TRUE(absl::StrContains(DecodeSnapshot(newer, kRoom).status().message(), "newer"));
  EXPECT_TRUE(absl::IsResourceExhausted(DecodeSnapshot(bytes, 1000).status()));
}

// Each fixture is Simulation::Start(0) as its version wrote it. None is ever written again.
class FixtureTest : public ::testing::TestWithParam<int> {
 protected:
  static Simulation Open() {
    std::stringstream bytes;
    bytes << std::ifstream(FIXTURE_DIR "/yard_v" + std::to_string(GetParam()) + ".snapshot",
                           std::ios::binary)
                 .rdbuf();
    return Simulation::From(bytes.str());
  }
};
INSTANTIATE_TEST_SUITE_P(Version, FixtureTest, ::testing::Values(1, 2, 3));

TEST_P(FixtureTest, ItsSurfaceStaysThroughAnotherSaveAndMoreFrames) {
  Simulation simulation = Simulation::From(Open().Bytes());
  for (const int view : {3, 4, 5}) {
    Random random(view);
    for (int i = 0; i < 200; ++i) {
      const Vec3 above(random.Uniform(-0.5F, 0.1F), 1, random.Uniform(-0.4F, 0.4F));
      ASSERT_NEAR(Cast(simulation.builder.scene(), {above, {0, -1, 0}}).distance, 1, 0.005);
    }
    Show(simulation.builder, SmallView(view, 0));
  }
}

TEST_P(FixtureTest, OpensWhole) {
  Simulation simulation = Open();
  const Scene scene = simulation.builder.scene();
  EXPECT_EQ(scene.stamp().frame_id, 3);
  EXPECT_EQ(scene.settings().thickness, 2);
  EXPECT_EQ(scene.memory().voxel_size, 0.05F);
  EXPECT_EQ(scene.Preview(0).width, 64);
  EXPECT_NEAR(Cast(scene, {{0.4, 1, 0}, {0, -1, 0}}).distance, 0.7, 0.005);
  EXPECT_EQ(Ask(scene, {0, 0.5, 0}).state, State::kClear);
  EXPECT_EQ(Ask(scene, {0, -0.5, 0}).state, State::kHidden);
  ASSERT_TRUE(simulation.registry.shapes.contains(2));
  EXPECT_EQ(simulation.registry.shapes[2].hull_vertices().size(), 4);

  EXPECT_EQ(simulation.world.tick(), 60);
  std::vector<BodyState> bodies = simulation.world.States();
  ASSERT_EQ(bodies.size(), 3);
  EXPECT_TRUE(bodies[0].asleep);
  EXPECT_NEAR(bodies[0].pose.position.y, 0.1, 0.01);
  EXPECT_NEAR(bodies[1].velocity.y, -9.81, 0.01);
  EXPECT_EQ(simulation.world.Shapes()[2].shape.parts().size(), 2);
  EXPECT_OK(simulation.world.Step(scene, 1.0 / 60, 20).status());
  bodies = simulation.world.States();
  EXPECT_GT(bodies[1].pose.position.y, 0);
  EXPECT_GT(bodies[1].velocity.y, -5);
}

// On a shared mesh floor, world 0 has a wheel whose motor has run at 10 rad/s for 1 s, and world 7
// a weighted sled of 2 kg that a lasting force of 1 N has pushed as long. Gravity is its own.
TEST(SnapshotTest, TheFixtureWithJointsAndWorldsGoesOn) {
  std::stringstream bytes;
  bytes << std::ifstream(FIXTURE_DIR "/worlds_v3.snapshot", std::ios::binary).rdbuf();
  Simulation simulation = Simulation::From(bytes.str());
  World& world = simulation.world;
  EXPECT_OK(world.Step(simulation.builder.scene(), 1.0 / 60, 60).status());
  const std::vector<BodyDescription> bodies = world.Descriptions();
  ASSERT_EQ(bodies.size(), 3);
  EXPECT_EQ(bodies[0].shape.mesh_triangles().size(), 2);
  const BodyProperties& sled = bodies[2].properties;
  EXPECT_EQ(std::tie(sled.world, sled.name, sled.user_data, sled.owner, sled.center_of_mass),
            std::tuple(7, "sled", "data", 5U, Vec3(0, -0.05, 0)));
  EXPECT_LT(glm::distance(world.States()[2].pose.position, Vec3(1, 0.1, 0)), 0.005);
  EXPECT_NEAR(world.Joints().at(0).position, 20, 0.01);
  EXPECT_NEAR(world.Joints().at(0).force.y, 3 * 5, 0.01);
}

// Made on a lift that rises at 2 m/s: character 2 walks along x at 1 m/s, and 3 has just jumped.
TEST(SnapshotTest, TheFixtureWithCharactersGoesOn) {
  std::stringstream bytes;
  bytes << std::ifstream(FIXTURE_DIR "/characters_v2.snapshot", std::ios::binary).rdbuf();
  Simulation simulation = Simulation::From(bytes.str());
  EXPECT_OK(simulation.world.Step(simulation.builder.scene(), 1.0 / 60, 30).status());
  const std::vector<CharacterState> characters = simulation.world.Characters();
  ASSERT_EQ(characters.size(), 2);
  EXPECT_EQ(characters[0].ground_body, 1);
  EXPECT_LT(glm::distance(characters[0].position, Vec3(0.6, 1.2, 0)), 0.002);
  EXPECT_NEAR(characters[1].position.y, 6 * 0.6 - 9.81 * 0.18, 0.002);
}

}  // namespace
}  // namespace splatcollide::testing
