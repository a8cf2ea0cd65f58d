// Many worlds on one place, as a learner runs them: each step drives a character among five boxes,
// and looks around it with rays. Bullet gets a world for each, on the exported mesh.
#include <absl/strings/str_format.h>

#include "benchmarks/bullet.h"
#include "benchmarks/stage.h"
#include "splatcollide/surface.h"
#include "splatcollide/world.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

constexpr int kWorlds = 256;
constexpr int kBoxes = 5;
constexpr int kRaysPerWorld = 32;
constexpr int kStepsPerLeg = 30;
constexpr int kLegs = 3;
// In metres and kilograms.
constexpr float kRadius = 0.3F;
constexpr float kHeight = 1.7F;
constexpr float kCharacterMass = 70;
constexpr float kBoxHalfSide = 0.12F;
constexpr float kBoxMass = 3;
constexpr float kSpeed = 1;
constexpr float kRayLength = 5;

// Every world starts alike, at the most open spot of the place.
struct Start {
  explicit Start(const Scene& scene)
      : up(-glm::normalize(scene.settings().Gravity())), upright(Vec3(0, 1, 0), up) {
    const auto points = FindStandingPoints(scene, {});
    Check(points.status());
    if (points->empty()) Check(absl::FailedPreconditionError("the place has no room to stand"));
    feet = points->front();
  }

  // The i-th of `count` level directions.
  [[nodiscard]] Vec3 Around(int i, int count) const {
    const float angle = 2 * glm::pi<float>() * static_cast<float>(i) / static_cast<float>(count);
    return upright * Vec3(std::cos(angle), 0, std::sin(angle));
  }
  [[nodiscard]] Pose BoxPose(int box) const {
    return {feet + 0.6F * Around(box, kBoxes) + 2 * kBoxHalfSide * up, upright};
  }

  Vec3 up;
  Quat upright;
  Vec3 feet{0};
};

// Both sides step with a velocity and kRaysPerWorld rays for each world, and give the rays' lengths
// and where the characters stand.

class OurWorlds {
 public:
  OurWorlds(const Place& place, const Start& start) : scene_(place.scene) {
    for (WorldId id = 0; id < kWorlds; ++id) {
      edits_.emplace_back(AddCharacter{.feet = start.feet,
                                       .radius = kRadius,
                                       .height = kHeight,
                                       .properties = {.mass = kCharacterMass, .world = id}});
      for (int box = 0; box < kBoxes; ++box) {
        edits_.emplace_back(AddBody{{*Shape::Box(Vec3(kBoxHalfSide)), start.BoxPose(box)},
                                    {.mass = kBoxMass, .can_sleep = false, .world = id}});
      }
      world_of_ray_.insert(world_of_ray_.end(), kRaysPerWorld, id);
    }
    Check(world_.Edit(scene_, edits_).status());
    characters_ = world_.Characters();
    hits_.resize(world_of_ray_.size());
  }

  void Step(std::span<const Vec3> velocities, std::span<const Ray> rays, std::span<float> distances,
            std::span<Vec3> feet) {
    edits_.clear();
    for (size_t i = 0; i < kWorlds; ++i) {
      edits_.emplace_back(DriveCharacter{characters_[i].id, velocities[i]});
    }
    Check(world_.EditAndStep(scene_, edits_, Simulation::kDt).status());
    Check(scene_.Raycast(rays, hits_));
    Check(world_.Raycast(rays, {.worlds = world_of_ray_}, hits_));
    std::ranges::transform(hits_, distances.begin(), &Hit::distance);
    characters_ = world_.Characters();
    std::ranges::transform(characters_, feet.begin(), &CharacterState::position);
  }

 private:
  Scene scene_;
  World world_;
  std::vector<BodyEdit> edits_;
  std::vector<WorldId> world_of_ray_;
  std::vector<CharacterState> characters_;
  std::vector<Hit> hits_;
};

// Its characters are upright capsules with a set velocity, which climb no steps. That is cheaper
// than its character controller.
class BulletWorlds {
 public:
  BulletWorlds(const Place& place, const Start& start) : up_(start.up) {
    btCollisionShape* ground = shapes_.Convert(place.mesh);
    btCollisionShape* capsule = shapes_.Convert(*Shape::Capsule(kRadius, kHeight / 2 - kRadius));
    btCollisionShape* cube = shapes_.Convert(*Shape::Box(Vec3(kBoxHalfSide)));
    for (int i = 0; i < kWorlds; ++i) {
      BulletWorld& world = worlds_.emplace_back(configuration_, place.scene.settings().Gravity());
      world.Add(ground, {}, 0);
      btRigidBody& character =
          world.Add(capsule, {start.feet + kHeight / 2 * up_, start.upright}, kCharacterMass);
      character.setAngularFactor(0);
      character.setFriction(0);
      characters_.push_back(&character);
      for (int box = 0; box < kBoxes; ++box) world.Add(cube, start.BoxPose(box), kBoxMass);
    }
  }

  void Step(std::span<const Vec3> velocities, std::span<const Ray> rays, std::span<float> distances,
            std::span<Vec3> feet) {
    for (size_t i = 0; i < kWorlds; ++i) {
      btRigidBody& character = *characters_[i];
      const float rise = character.getLinearVelocity().dot(ToBullet(up_));
      character.setLinearVelocity(ToBullet(velocities[i] + rise * up_));
      worlds_[i].Step();
      for (size_t ray = i * kRaysPerWorld; ray < (i + 1) * kRaysPerWorld; ++ray) {
        distances[ray] = CastInBullet(worlds_[i].world(), rays[ray]);
      }
      feet[i] = FromBullet(character.getWorldTransform()).position - kHeight / 2 * up_;
    }
  }

 private:
  Vec3 up_;
  BulletShapes shapes_;
  btDefaultCollisionConfiguration configuration_;
  std::deque<BulletWorld> worlds_;
  std::vector<btRigidBody*> characters_;
};

// Means over the worlds, at the end.
struct Outcome {
  double walked = 0;
  double ray_length = 0;
};

template <class Side>
std::shared_ptr<Outcome> Measure(const std::string& name, const Lazy<Place>& place, Suite& suite) {
  auto outcome = std::make_shared<Outcome>();
  const Timing timing{
      .items = kWorlds * kStepsPerLeg, .iterations = kLegs, .rate_unit = "world-steps a second"};
  suite.Measure(name, timing, [=](benchmark::State& state) {
    const Start start(place->scene);
    Side worlds(*place, start);
    std::vector<Ray>
        fan;  // From the feet. It starts outside the character, and looks down a little.
    for (int i = 0; i < kRaysPerWorld; ++i) {
      const Vec3 out = start.Around(i, kRaysPerWorld);
      fan.push_back(
          {1.2F * kRadius * out + 0.4F * start.up, glm::normalize(out - 0.3F * start.up)});
    }
    Random random(1);
    std::vector<Vec3> feet(kWorlds, start.feet);
    std::vector<Vec3> velocities(kWorlds);
    std::vector<Ray> rays(feet.size() * fan.size());
    std::vector<float> distances(rays.size());
    for ([[maybe_unused]] auto _ : state) {
      for (Vec3& velocity : velocities) {
        velocity = kSpeed * glm::normalize(glm::cross(start.up, random.Direction()));
      }
      for (int step = 0; step < kStepsPerLeg; ++step) {
        for (size_t i = 0; i < rays.size(); ++i) {
          const Ray& ray = fan[i % kRaysPerWorld];
          rays[i] = {feet[i / kRaysPerWorld] + ray.origin, ray.direction, kRayLength};
        }
        worlds.Step(velocities, rays, distances, feet);
      }
    }
    for (const Vec3 at : feet) outcome->walked += glm::distance(at, start.feet) / kWorlds;
    for (const float distance : distances) {
      outcome->ray_length += std::min(distance, kRayLength) / (kWorlds * kRaysPerWorld);
    }
  });
  return outcome;
}

}  // namespace

void AddWorldRows(const Lazy<Place>& place, Suite& suite) {
  const auto ours = Measure<OurWorlds>("worlds/ours", place, suite);
  const auto theirs = Measure<BulletWorlds>("worlds/Bullet", place, suite);
  const auto agreement = [=]() -> Agreement {
    return {absl::StrFormat("walked %.2f m, rays of %.2f m; theirs %.2f m and %.2f m", ours->walked,
                            ours->ray_length, theirs->walked, theirs->ray_length),
            AreAlike(ours->walked, theirs->walked, 0.25) &&
                AreAlike(ours->ray_length, theirs->ray_length, 0.25)};
  };
  suite.AddRow(
      {"step of one of 256 worlds", "worlds/ours", {{"Bullet", "worlds/Bullet", agreement}}});
}

}  // namespace splatcollide::testing
