// A scene and a world together, with the shorthand that the tests of bodies share.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "geometry/checks.h"
#include "geometry/math.h"
#include "splatcollide/snapshot.h"
#include "splatcollide/world.h"
#include "support/analytic_scene.h"
#include "support/recording.h"

namespace splatcollide::testing {

inline constexpr double kDt = 1.0 / 60;
inline constexpr float kGravity = 9.81F;

inline Shape Ball(float radius) { return *Shape::Sphere(radius); }
inline Shape Cube(float half_extent) { return *Shape::Box(Vec3(half_extent)); }
// Points around the y axis, and the hull of two such rings.
std::vector<Vec3> Ring(float radius, float y, int count);
Shape Cylinder(float radius, float half_height, int sides);
// A sphere, a box, a capsule, a hull and a compound, each reaching about `size` from its origin.
std::vector<Shape> EveryShape(float size);

class Simulation {
 public:
  explicit Simulation(const Settings& settings = {}) { Configure(settings); }

  void Configure(const Settings& settings);
  void Show(const DepthFrame& frame);
  void Show(const AnalyticScene& solids, const View& view) { Show(solids.Render(view).Frame()); }

  BodyId Add(const Shape& shape, Vec3 position, const BodyProperties& properties = {},
             Quat rotation = {1, 0, 0, 0});
  // A static plane at y = 0.
  BodyId AddFloor(float friction = 0.5F);
  JointId Join(const AddJoint& joint);
  // Of 14 kg, on four wheels of 10 cm radius whose motors drive it along `heading` at `speed`.
  BodyId AddCart(Vec3 center, Vec3 heading, float speed, Vec3 up = {0, 1, 0});
  void Edit(const BodyEdit& edit);
  // Steps at 60 Hz, and gathers the events.
  void Run(double seconds);
  void Step() { Run(kDt); }

  [[nodiscard]] BodyState Get(BodyId id) const;
  [[nodiscard]] Vec3 Position(BodyId id) const { return Get(id).pose.position; }
  [[nodiscard]] JointState JointOf(JointId id) const { return world.DescribeJoint(id).value(); }
  [[nodiscard]] std::vector<Event> EventsOf(EventKind kind) const;
  // The world as a snapshot stores it.
  [[nodiscard]] std::string Bytes() const;

  SceneBuilder builder;
  Scene scene;
  World world;
  std::vector<Event> events;
};

// A recording with all its views shown; empty if the folder is absent.
struct RecordedSimulation {
  static std::optional<RecordedSimulation> Load(std::string_view name);

  // With the recording's gravity, and nothing shown.
  [[nodiscard]] Simulation Blank(bool memory) const;
  [[nodiscard]] Simulation Fused() const;

  Recording recording;
  Scene fused;
};

// Runs each test with memory on and off.
class OnDepth : public ::testing::TestWithParam<bool> {
 protected:
  Simulation sim{{.memory = GetParam()}};
};

inline std::string MemoryName(const ::testing::TestParamInfo<bool>& info) {
  return info.param ? "MemoryOn" : "MemoryOff";
}

enum class Ground : uint8_t { kPlane, kScanned, kNoisy };

// Runs each test on a static plane at y = 0, on exact depth of that plane, and on noisy views of
// it.
class OnGround : public ::testing::TestWithParam<Ground> {
 protected:
  OnGround();

  // The ground's height as it was fused, which noise puts a few millimetres off.
  [[nodiscard]] float GroundUnder(Vec3 point) const;

  Simulation sim;
};

inline const auto kEveryGround =
    ::testing::Values(Ground::kPlane, Ground::kScanned, Ground::kNoisy);

inline std::string GroundName(const ::testing::TestParamInfo<Ground>& info) {
  return std::array{"Plane", "Scanned", "Noisy"}[static_cast<size_t>(info.param)];
}

#define EXPECT_VEC_NEAR(a, b, within) \
  EXPECT_LE(glm::distance(Vec3(a), Vec3(b)), within) << ToText(a)

}  // namespace splatcollide::testing
