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

std::vector<Vec3> FindStarts(const Scene& scene) {
  const auto points = FindStandingPoints(scene, {.count = kCharacters});
  Check(points.status());
  std::vector<Vec3> starts;
  for (size_t i = 0; i < kCharacters && !points->empty(); ++i) {
    starts.push_back((*points)[i % points->size()]);
  }
  return starts;
}

class OurCrowd : public Crowd {
 public:
  OurCrowd(const Place& place, std::span<const Vec3> starts) : scene_(place.scene) {
    std::vector<BodyEdit> edits;
    for (const Vec3 feet : starts) {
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

struct Outcome {
  Agreement stand{"no place to stand", false};
  float walked = 0;  // The mean distance from the start.
};

using MakeCrowd = std::function<std::unique_ptr<Crowd>(const Place&, std::span<const Vec3>)>;

// The outcome is filled once the walk has been measured.
std::shared_ptr<Outcome> MeasureWalk(const std::string& name, const Lazy<Place>& place,
                                     const MakeCrowd& make, Suite& suite) {
  auto outcome = std::make_shared<Outcome>();
  suite.Measure(name, {kStepsPerLeg, kLegs}, [=](benchmark::State& state) {
    const std::vector<Vec3> starts = FindStarts(place->scene);
    const std::unique_ptr<Crowd> crowd = make(*place, starts);
    const Vec3 up = -glm::normalize(place->scene.settings().Gravity());
    Random random(1);
    std::vector<Vec3> velocities(starts.size());
    for ([[maybe_unused]] auto _ : state) {
      for (Vec3& velocity : velocities) {
        velocity = kSpeed * glm::normalize(glm::cross(up, Vec3(random.Direction())));
      }
      crowd->Walk(velocities, kStepsPerLeg);
    }
    const std::vector<Crowd::Member> ends = crowd->Members();
    if (ends.empty()) return;
    for (size_t i = 0; i < ends.size(); ++i) {
      outcome->walked += glm::length(glm::cross(up, ends[i].feet - starts[i])) / kCharacters;
    }
    outcome->stand = Share(ends.size(), [&](size_t i) { return ends[i].grounded; }, "stand", 0.7);
  });
  return outcome;
}

}  // namespace

void AddCharacterRows(const Lazy<Place>& place, Suite& suite) {
  const auto make_ours = [](const Place& at, std::span<const Vec3> starts) {
    return std::make_unique<OurCrowd>(at, starts);
  };
  const auto ours = MeasureWalk("characters/ours", place, make_ours, suite);
  Row row{"step of 1,000 characters", "characters/ours"};
#ifdef SPLATCOLLIDE_HAVE_JOLT
  const auto make_peer = [](const Place& at, std::span<const Vec3> starts) {
    return MakeJoltCrowd(at.mesh, at.scene.settings().Gravity(), starts);
  };
  const auto peer = MeasureWalk("characters/Jolt", place, make_peer, suite);
  const auto agreement = [=]() -> Agreement {
    return {absl::StrFormat("%s, %.2f m away; theirs %s, %.2f m away", ours->stand.text,
                            ours->walked, peer->stand.text, peer->walked),
            ours->stand.holds && peer->stand.holds && AreAlike(ours->walked, peer->walked, 0.25)};
  };
  row.beside.push_back({"Jolt", "characters/Jolt", agreement});
#endif
  suite.AddRow(std::move(row));
}

}  // namespace splatcollide::testing
