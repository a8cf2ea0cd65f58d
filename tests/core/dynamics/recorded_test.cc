// Bodies and characters on real depth.
#include <glm/gtc/constants.hpp>
#include <map>

#include "collision/surface/solid_surface.h"
#include "simulation.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

class Recorded : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    recorded_ = RecordedSimulation::Load(GetParam());
    if (!recorded_) GTEST_SKIP() << "the recording " << GetParam() << " is absent";
    up_ = -recorded_->recording.gravity;
  }

  // How far above a drop's contact the underside of a `stop` ball halts.
  float HaltHeight(Simulation& sim, const Drop& drop, float radius) const {
    const BodyId ball = sim.Add(Ball(radius), drop.start, {.response = ContactResponse::kStop});
    sim.Run(3);
    const PlacedShape placed{Ball(radius), sim.Get(ball).pose};
    EXPECT_TRUE(sim.Get(ball).asleep);
    // Queries also see what the latest frame adds; bodies do not, if other views saw through it.
    const auto nearest = NearestSolid(sim.scene.state(), placed.pose.position, 2 * radius);
    EXPECT_NEAR(nearest.value_or(SurfaceContact{}).distance, radius, 0.01 * radius);
    sim.Edit(RemoveBody{ball});
    return glm::dot(placed.pose.position - drop.contact, up_) - radius;
  }

  // The ground's height under a point, if the point is above seen ground.
  [[nodiscard]] std::optional<float> GroundUnder(Vec3 point) const {
    const Ray ray{point, -up_, 3};
    Hit hit;
    EXPECT_TRUE(recorded_->fused.Raycast({&ray, 1}, {&hit, 1}).ok());
    return hit.hit ? std::optional(glm::dot(hit.point, up_)) : std::nullopt;
  }

  // False on walls, and at the edge of the ground, over which a body may tumble.
  [[nodiscard]] bool IsAmidGround(const Hit& hit) const {
    const auto is_level = [&](Vec3 aside) {
      const std::optional<float> height = GroundUnder(hit.point + 0.06F * aside + 0.1F * up_);
      return height && std::abs(*height - glm::dot(hit.point, up_)) < 0.06F;
    };
    return std::ranges::all_of(std::array<Vec3, 4>{{{1, 0, 0}, {-1, 0, 0}, {0, 1, 0}, {0, -1, 0}}},
                               is_level);
  }

  std::optional<RecordedSimulation> recorded_;
  Vec3 up_{0};
};

using Rooms = Recorded;
using Stadium = Recorded;
using Cabinet = Recorded;
const auto kName = [](const auto& info) { return std::string(info.param); };
INSTANTIATE_TEST_SUITE_P(, Rooms, ::testing::Values("cabinet", "playbot"), kName);
INSTANTIATE_TEST_SUITE_P(, Stadium, ::testing::Values("stadium"), kName);
INSTANTIATE_TEST_SUITE_P(, Cabinet, ::testing::Values("cabinet"), kName);

TEST_P(Rooms, DropsHaltAtTheHeightThatOneViewShows) {
  for (const Drop& drop : recorded_->recording.drops) {
    for (const bool memory : {false, true}) {
      Simulation sim = recorded_->Blank(memory);
      sim.Show(recorded_->recording.views[drop.view].Frame());
      EXPECT_NEAR(HaltHeight(sim, drop, 0.05F), drop.height_in_view, 0.03) << memory;
    }
  }
}

TEST_P(Rooms, DropsHaltAtTheContactAfterAllViews) {
  Simulation sim = recorded_->Fused();
  for (const Drop& drop : recorded_->recording.drops)
    EXPECT_NEAR(HaltHeight(sim, drop, 0.05F), 0, 0.035);
}

TEST_P(Stadium, LargeBallsLandAtTheContact) {
  Simulation sim = recorded_->Fused();
  for (const Drop& drop : recorded_->recording.drops)
    EXPECT_NEAR(HaltHeight(sim, drop, 1.5F), 0, 1.5);
}

TEST_P(Rooms, RestingBallsStayWhileViewsCycleAndWhileTheCameraFacesAway) {
  Simulation sim = recorded_->Fused();
  for (const Drop& drop : recorded_->recording.drops)
    sim.Add(Ball(0.05F), drop.contact + 0.1F * up_);
  sim.Run(10);
  const std::vector<BodyState> rest = sim.world.States();
  ASSERT_GE(rest.size(), 2);  // A ball may roll off the edge of the ground.
  const std::vector<RecordedView>& views = recorded_->recording.views;
  const Rendering away = AnalyticScene().Render(View::LookAt({0, 0, 9}, {0, 0, 10}));
  const size_t frames = 2 * views.size();
  for (size_t i = 0; i < frames + 4; ++i) {
    sim.Show(i < frames ? views[i % views.size()].Frame() : away.Frame());
    sim.Run(10.0 / static_cast<double>(frames));
  }
  for (const BodyState& body : rest)
    EXPECT_VEC_NEAR(sim.Position(body.id), body.pose.position, 0.005) << body.id;
}

TEST_P(Rooms, MixedBodiesStayAboveTheGroundAndSleep) {
  Simulation sim = recorded_->Fused();
  const std::vector<Drop>& drops = recorded_->recording.drops;
  const Vec3 middle = (drops[0].contact + drops[1].contact + drops[2].contact) / 3.F;
  Random random(1);
  std::vector<Vec3> starts;
  while (starts.size() < 200) {
    Vec3 start = middle + random.InBox(-0.9F, 0.9F) * Vec3(1, 1, 0) + 2.F * up_;
    const std::optional<float> ground = GroundUnder(start);
    if (!ground) continue;
    start += (*ground + random.Uniform(0.2F, 0.8F) - glm::dot(start, up_)) * up_;
    if (std::ranges::any_of(starts, [&](Vec3 other) { return glm::distance(start, other) < 0.15; }))
      continue;
    sim.Add(EveryShape(random.Uniform(0.03F, 0.06F))[starts.size() % 5], start, {},
            random.Rotation());
    starts.push_back(start);
  }
  // A body passes through if its origin crosses the surface from the seen side, and stays there.
  std::vector<Vec3> last = starts;
  std::map<BodyId, Hit> crossed;
  std::map<BodyId, Vec3> last_ground;
  for (int i = 0; i < 600; ++i) {
    sim.Step();
    for (const BodyState& body : sim.world.States()) {
      const Vec3 from = std::exchange(last[body.id - 1], body.pose.position);
      if (from == body.pose.position) continue;
      const Ray ray{from, body.pose.position - from, glm::distance(from, body.pose.position)};
      Hit hit;
      ASSERT_TRUE(sim.scene.Raycast({&ray, 1}, {&hit, 1}).ok());
      if (hit.hit && IsAmidGround(hit)) crossed[body.id] = hit;
      if (const std::optional<float> ground = GroundUnder(from + 0.05F * up_)) {
        last_ground[body.id] = from + (*ground - glm::dot(from, up_)) * up_;
      }
    }
  }
  for (const auto& [id, hit] : crossed) {
    EXPECT_GT(glm::dot(last[id - 1] - hit.point, up_), -0.1)
        << id << " at " << ToText(hit.point) << ToText(hit.normal);
  }
  int on_ground = 0;
  int asleep = 0;
  for (const BodyState& body : sim.world.States()) {
    if (!GroundUnder(body.pose.position + 0.05F * up_)) continue;
    ++on_ground;
    asleep += body.asleep ? 1 : 0;
    last_ground.erase(body.id);
  }
  // The others, lost ones too, must each have gone over an edge of the ground.
  for (const auto& [id, point] : last_ground) {
    EXPECT_FALSE(IsAmidGround({.point = point})) << id << " at " << ToText(point);
  }
  RecordProperty("on_ground", on_ground);
  RecordProperty("asleep", asleep);
  EXPECT_GE(on_ground, 150);
  EXPECT_GE(asleep, 0.95 * on_ground);
}

TEST_P(Cabinet, ACharacterWalksRoundIt) {
  Simulation sim = recorded_->Fused();
  const Vec3 top = recorded_->recording.drops[3].contact;
  const auto walk_round = [&](float radius, float speed, float sense) {
    SCOPED_TRACE(ToText(Vec3(radius, speed, sense)));
    const auto waypoint = [&](float angle) {
      return Vec3(top.x + radius * std::cos(angle), top.y + radius * std::sin(angle), 0);
    };
    CharacterResult result{Vec3(top.x + 1.1F, top.y, 0.05)};
    float turned = 0;
    for (int i = 0; i < 900 && turned < glm::two_pi<float>(); ++i) {
      const Vec3 from = result.position - top;
      const Vec3 heading =
          (waypoint(std::atan2(from.y, from.x) + 0.7F * sense) - result.position) * Vec3(1, 1, 0);
      const CharacterMove move{result.position,
                               (speed * glm::normalize(heading) - 2.F * up_) / 60.F};
      ASSERT_TRUE(sim.world.MoveCharacters(sim.scene, {&move, 1}, {}, {&result, 1}).ok());
      const Vec3 to = result.position - top;
      turned += sense * std::atan2(from.x * to.y - from.y * to.x, from.x * to.x + from.y * to.y);
      // It may step onto clutter, but neither sinks nor climbs the cabinet.
      ASSERT_GT(result.position.z, -0.06) << ToText(result.position);
      ASSERT_LT(result.position.z, 0.3) << ToText(result.position);
      ASSERT_TRUE(i < 5 || result.grounded) << ToText(result.position);
    }
    EXPECT_GE(turned, glm::two_pi<float>()) << ToText(result.position);
  };
  // The inner circles run through the cabinet, so there the character slides along its sides.
  for (const float radius : {1.1F, 0.75F, 0.6F}) {
    for (const float speed : {1.F, 1.5F}) {
      for (const float sense : {1.F, -1.F}) walk_round(radius, speed, sense);
    }
  }
}

}  // namespace
}  // namespace splatcollide::testing
