// Loose bodies and ragdolls that fall onto one triangle mesh, which every side gets.
#include <absl/strings/str_format.h>

#include "benchmarks/peers.h"
#include "benchmarks/stage.h"
#include "splatcollide/world.h"
#include "support/random.h"

namespace splatcollide::testing {
namespace {

constexpr int kSteps = 180;

// A shallow bowl with bumps, so that nothing rolls off it. All lengths are in metres.
float HeightAt(float x, float z) {
  return 0.004F * (x * x + z * z) + 0.15F * std::sin(1.3F * x) * std::sin(1.1F * z);
}

Mesh Terrain() {
  constexpr uint32_t kSquares = 128;
  constexpr float kSquareSide = 0.25F;
  Mesh mesh;
  for (uint32_t row = 0; row <= kSquares; ++row) {
    for (uint32_t column = 0; column <= kSquares; ++column) {
      const glm::vec2 at = kSquareSide * (glm::vec2(column, row) - 0.5F * kSquares);
      const auto corner = static_cast<uint32_t>(mesh.vertices.size());
      mesh.vertices.emplace_back(at.x, HeightAt(at.x, at.y), at.y);
      if (row == kSquares || column == kSquares) continue;
      mesh.triangles.push_back({corner, corner + kSquares + 1, corner + 1});
      mesh.triangles.push_back({corner + 1, corner + kSquares + 1, corner + kSquares + 2});
    }
  }
  return mesh;
}

Vec3 Above(float x, float z, float height) { return {x, HeightAt(x, z) + height, z}; }

Setup LooseBodies() {
  Setup setup{.ground = Terrain()};
  const std::array shapes = {*Shape::Sphere(0.15F), *Shape::Box(Vec3(0.15F)),
                             *Shape::Capsule(0.1F, 0.15F)};
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const glm::vec2 at = 0.6F * (glm::vec2(i % 32, i / 32) - 15.5F);
    setup.bodies.push_back(
        {shapes[i % 3], {Above(at.x, at.y, random.Uniform(0.5F, 1.5F)), random.Rotation()}});
  }
  return setup;
}

// Eleven capsules, with ball joints at the waist, neck, shoulders and hips, and hinges at the
// elbows and knees. In its own frame it stands on the origin with its arms out.
void AddRagdoll(const Pose& pose, Setup& setup) {
  const auto place = [&](Vec3 local) { return pose.position + pose.rotation * local; };
  const auto part = [&](Vec3 from, Vec3 to, float radius) {
    setup.bodies.push_back(*CapsuleBetween(place(from), place(to), radius));
    return BodyId{setup.bodies.size()};
  };
  const auto join = [&](JointKind kind, BodyId limb, BodyId parent, Vec3 at, Vec3 axis,
                        float most) {
    setup.joints.push_back({.kind = kind,
                            .a = limb,
                            .b = parent,
                            .anchor = place(at),
                            .axis = pose.rotation * axis,
                            .properties = {.limits = JointLimits{0, most}}});
    return limb;
  };
  const Vec3 up(0, 1, 0);
  const BodyId pelvis = part({-0.06, 1, 0}, {0.06, 1, 0}, 0.1F);
  const BodyId chest = join(JointKind::kBall, part({0, 1.22, 0}, {0, 1.36, 0}, 0.13F), pelvis,
                            {0, 1.1, 0}, up, 0.5F);
  join(JointKind::kBall, part({0, 1.61, 0}, {0, 1.65, 0}, 0.1F), chest, {0, 1.5, 0}, up, 0.6F);
  for (const float side : {-1.0F, 1.0F}) {
    const auto arm = [&](float out) { return Vec3(side * out, 1.42, 0); };
    const auto leg = [&](float height) { return Vec3(side * 0.1F, height, 0); };
    const BodyId upper_arm = join(JointKind::kBall, part(arm(0.22F), arm(0.4F), 0.05F), chest,
                                  arm(0.17F), {side, 0, 0}, 1.4F);
    join(JointKind::kHinge, part(arm(0.5F), arm(0.72F), 0.045F), upper_arm, arm(0.45F), -side * up,
         2.4F);
    const BodyId thigh =
        join(JointKind::kBall, part(leg(0.83F), leg(0.56F), 0.07F), pelvis, leg(0.9F), -up, 1);
    join(JointKind::kHinge, part(leg(0.43F), leg(0.07F), 0.06F), thigh, leg(0.49F), {1, 0, 0},
         2.4F);
  }
}

Setup Ragdolls() {
  Setup setup{.ground = Terrain()};
  Random random(2);
  for (int i = 0; i < 100; ++i) {
    const glm::vec2 at = 2.2F * (glm::vec2(i % 10, i / 10) - 4.5F);
    const Quat rotation = random.Rotation();
    AddRagdoll({Above(at.x, at.y, 1.4F) - rotation * Vec3(0, 1, 0), rotation}, setup);
  }
  return setup;
}

class OurSimulation : public Simulation {
 public:
  explicit OurSimulation(const Setup& setup) : body_count_(setup.bodies.size()) {
    std::vector<BodyEdit> edits;
    for (const PlacedShape& body : setup.bodies) {
      edits.emplace_back(AddBody{body, {.rolling_resistance = 0, .can_sleep = false}});
    }
    const auto ground = Shape::TriangleMesh(setup.ground.vertices, setup.ground.triangles);
    Check(ground.status());
    edits.emplace_back(AddBody{{*ground}, {.kind = BodyKind::kStatic}});
    edits.insert(edits.end(), setup.joints.begin(), setup.joints.end());
    Check(world_.Edit(scene_, edits).status());
  }

  void Run(int steps) override {
    for (int step = 0; step < steps; ++step) Check(world_.Step(scene_, kDt).status());
  }

  [[nodiscard]] std::vector<Pose> Poses() const override {
    std::vector<Pose> poses;
    for (const BodyState& body : world_.States()) poses.push_back(body.pose);
    poses.resize(body_count_);
    return poses;
  }

 private:
  size_t body_count_;
  Scene scene_;
  World world_;
};

// Judged from the final poses alone, so that it means the same for every library.
struct Outcome {
  Outcome() = default;
  Outcome(const Setup& setup, const std::vector<Pose>& poses) {
    const auto has_landed = [&](size_t i) {
      const Vec3 at = poses[i].position;
      const float height = at.y - HeightAt(at.x, at.z);
      return height > 0 && height < 0.5F;
    };
    landed = Share(poses.size(), has_landed, "landed", 0.95);
    for (const AddJoint& joint : setup.joints) Judge(joint, setup, poses);
    if (setup.joints.empty()) return;
    landed.text += absl::StrFormat(", joints off by %.1f mm and %.1f deg", 1000 * widest_gap,
                                   glm::degrees(most_past_limit));
    landed.holds &= widest_gap < 0.1F && most_past_limit < 0.5F;
  }

  void Judge(const AddJoint& joint, const Setup& setup, const std::vector<Pose>& poses) {
    const auto turn_of = [&](BodyId id) {
      return poses[id - 1].rotation * glm::inverse(setup.bodies[id - 1].pose.rotation);
    };
    const auto anchor_on = [&](BodyId id) {
      return poses[id - 1].position +
             turn_of(id) * (joint.anchor.value_or(Vec3(0)) - setup.bodies[id - 1].pose.position);
    };
    widest_gap = std::max(widest_gap, glm::distance(anchor_on(joint.a), anchor_on(joint.b)));
    const Vec3 axis = joint.axis.value_or(Vec3(0));
    const Quat turn = glm::inverse(turn_of(joint.b)) * turn_of(joint.a);
    const float angle = joint.kind == JointKind::kHinge
                            ? 2 * std::atan(glm::dot(Vec3(turn.x, turn.y, turn.z), axis) / turn.w)
                            : std::acos(std::clamp(glm::dot(turn * axis, axis), -1.0F, 1.0F));
    const auto [lower, upper] = joint.properties.limits.value_or(JointLimits());
    most_past_limit = std::max({most_past_limit, lower - angle, angle - upper});
  }

  Agreement landed;
  float widest_gap = 0;
  float most_past_limit = 0;  // In radians.
};

void Compare(const std::string& label, const std::string& group, Setup (*make)(), Suite& suite) {
  const auto measure = [&](const Peer& side) {
    auto outcome = std::make_shared<Outcome>();
    suite.Measure(group + side.name, {kSteps, 1}, [=](benchmark::State& state) {
      const Setup setup = make();
      const std::unique_ptr<Simulation> simulation = side.make_simulation(setup);
      for ([[maybe_unused]] auto _ : state) simulation->Run(kSteps);
      *outcome = Outcome(setup, simulation->Poses());
    });
    return outcome;
  };
  const auto ours =
      measure({"ours", nullptr, [](const Setup& setup) -> std::unique_ptr<Simulation> {
                 return std::make_unique<OurSimulation>(setup);
               }});
  Row row{label, group + "ours"};
  for (const Peer& peer : PhysicsPeers()) {
    row.beside.push_back({peer.name, group + peer.name, [ours, theirs = measure(peer)] {
                            return Agreement{ours->landed.text + "; theirs " + theirs->landed.text,
                                             ours->landed.holds && theirs->landed.holds};
                          }});
  }
  suite.AddRow(std::move(row));
}

}  // namespace

void AddTerrainRows(Suite& suite) {
  Compare("step of 1,000 bodies on a triangle mesh", "mesh/", LooseBodies, suite);
  Compare("step of 100 ragdolls", "ragdolls/", Ragdolls, suite);
}

}  // namespace splatcollide::testing
