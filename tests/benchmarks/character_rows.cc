// A crowd on all of a recording's views, fused with default settings. Jolt gets the exported mesh.
#include <absl/strings/str_format.h>

#include "benchmarks/crowd.h"
#include "benchmarks/stage.h"
#include "splatcollide/world.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

constexpr size_t kCharacters = 1000;
constexpr float kSpeed = 1.5F;  // In m/s.
constexpr int kLegs = 3;
constexpr int kStepsPerLeg = 30;

struct Place {
  Scene scene;
  Vec3 gravity;
  std::vector<Vec3> starts;
};

Place Survey(const Stage& stage) {
  SceneBuilder builder;
  const Vec3 gravity = -9.81F * stage.up;
  Check(builder.Configure({.gravity = gravity}));
  for (const RecordedView& view : stage.recording.views) Check(builder.Ingest(view.Frame()));
  Place place{builder.scene(), gravity, {}};
  const auto points = FindStandingPoints(place.scene, {.count = kCharacters});
  Check(points.status());
  for (size_t i = 0; i < kCharacters && !points->empty(); ++i) {
    place.starts.push_back((*points)[i % points->size()]);
  }
  return place;
}

class OurCrowd : public Crowd {
 public:
  explicit OurCrowd(const Place& place) : scene_(place.scene) {
    std::vector<BodyEdit> edits;
    for (const Vec3 feet : place.starts) {
      edits.emplace_back(AddCharacter{.feet = feet,
                                      .radius = kRadius,
                                      .height = kHeight,
                                      .max_step = kMaxStep,
                                      .properties = {.layer = 2, .mask = 1}});
    }
    Check(world_.Edit(scene_, edits).status());
  }

  void Walk(std::span<const Vec3> velocities, int steps) override {
    std::vector<BodyEdit> edits;
    for (const CharacterState& state : world_.Characters()) {
      edits.emplace_back(DriveCharacter{state.id, velocities[edits.size()]});
    }
    Check(world_.Edit(scene_, edits).status());
    for (int step = 0; step < steps; ++step) Check(world_.Step(scene_, kDt).status());
  }

  [[nodiscard]] std::vector<Member> Members() const override {
    std::vector<Member> members;
    for (const CharacterState& state : world_.Characters()) {
      members.push_back({state.position, state.grounded});
    }
    return members;
  }

 private:
  Scene scene_;
  World world_;
};

// Returns how the walk went, once it has been measured.
std::shared_ptr<std::string> MeasureWalk(
    const std::string& name, const Lazy<Place>& place,
    const std::function<std::unique_ptr<Crowd>(const Place&)>& make, Suite& suite) {
  auto outcome = std::make_shared<std::string>("no place to stand");
  suite.Measure(name, {kStepsPerLeg, kLegs}, [=](benchmark::State& state) {
    const std::unique_ptr<Crowd> crowd = make(*place);
    const Vec3 up = -glm::normalize(place->gravity);
    Random random(1);
    std::vector<Vec3> velocities(place->starts.size());
    for ([[maybe_unused]] auto _ : state) {
      for (Vec3& velocity : velocities) {
        velocity = kSpeed * glm::normalize(glm::cross(up, Vec3(random.Direction())));
      }
      crowd->Walk(velocities, kStepsPerLeg);
    }
    const std::vector<Crowd::Member> ends = crowd->Members();
    if (ends.empty()) return;
    float walked = 0;
    for (size_t i = 0; i < ends.size(); ++i) {
      walked += glm::length(glm::cross(up, ends[i].feet - place->starts[i]));
    }
    const auto stands = [&](size_t i) { return ends[i].grounded; };
    *outcome = absl::StrFormat("%s, %.2f m away", Share(ends.size(), stands, "stand"),
                               walked / static_cast<float>(ends.size()));
  });
  return outcome;
}

}  // namespace

void AddCharacterRows(const Lazy<Stage>& stage, Suite& suite) {
  const Lazy<Place> place([=] { return Survey(*stage); });
  const auto make_ours = [](const Place& at) { return std::make_unique<OurCrowd>(at); };
  const auto ours = MeasureWalk("characters/ours", place, make_ours, suite);
  Row row{"step of 1,000 characters", "characters/ours", "characters/Jolt", "Jolt"};
#ifdef SPLATCOLLIDE_HAVE_JOLT
  // In metres. On the unsimplified mesh, which no game would use, Jolt takes seconds a step.
  constexpr float kMeshError = 0.02F;
  const auto make_peer = [](const Place& at) {
    const absl::StatusOr<Mesh> mesh = ExportCollider(at.scene, {.max_error = kMeshError});
    Check(mesh.status());
    return MakeJoltCrowd(*mesh, at.gravity, at.starts);
  };
  const auto peer = MeasureWalk("characters/Jolt", place, make_peer, suite);
  row.agreement = [=] { return *ours + "; Jolt " + *peer; };
#endif
  suite.AddRow(std::move(row));
}

}  // namespace splatcollide::testing
