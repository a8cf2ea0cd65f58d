#include "simulation.h"

#include <glm/gtc/constants.hpp>
#include <map>

#include "dynamics/world_codec.h"
#include "support/random.h"

namespace splatcollide::testing {

std::vector<Vec3> Ring(float radius, float y, int count) {
  std::vector<Vec3> points;
  for (int i = 0; i < count; ++i) {
    const double angle = glm::two_pi<double>() * i / count;
    points.emplace_back(radius * std::cos(angle), y, radius * std::sin(angle));
  }
  return points;
}

Shape Cylinder(float radius, float half_height, int sides) {
  std::vector<Vec3> points = Ring(radius, half_height, sides);
  for (const Vec3 point : Ring(radius, -half_height, sides)) points.push_back(point);
  return *Shape::Hull(points);
}

std::vector<Shape> EveryShape(float size) {
  std::vector<Vec3> wedge = {{-1, -0.6, -0.8}, {1, -0.6, -0.8}, {1, -0.6, 0.8},
                             {-1, -0.6, 0.8},  {-0.4, 0.7, 0},  {0.5, 0.7, 0.1}};
  for (Vec3& point : wedge) point *= size;
  const std::vector<PlacedShape> hammer = {
      {*Shape::Box(size * Vec3(0.4, 0.4, 0.8)), {{0.6F * size, 0, 0}}},
      {Ball(0.5F * size), {{-0.3F * size, 0, 0}}}};
  return {Ball(size), *Shape::Box(size * Vec3(1, 0.7, 0.8)),
          *Shape::Capsule(0.6F * size, 0.6F * size), *Shape::Hull(wedge), *Shape::Compound(hammer)};
}

void Simulation::Configure(const Settings& settings) {
  EXPECT_EQ(builder.Configure(settings), absl::OkStatus());
  scene = builder.scene();
}

void Simulation::Show(const DepthFrame& frame) {
  EXPECT_EQ(builder.Ingest(frame, world.SupportRegions()), absl::OkStatus());
  scene = builder.scene();
}

BodyId Simulation::Add(const Shape& shape, Vec3 position, const BodyProperties& properties,
                       Quat rotation) {
  const BodyEdit edit = AddBody{{shape, {position, rotation}}, properties};
  return world.Edit(scene, {&edit, 1}).value().front();
}

BodyId Simulation::AddFloor(float friction) {
  return Add(*Shape::Plane({0, 1, 0}), Vec3(0), {.kind = BodyKind::kStatic, .friction = friction});
}

JointId Simulation::Join(const AddJoint& joint) {
  const BodyEdit edit = joint;
  return world.Edit(scene, {&edit, 1}).value().front();
}

BodyId Simulation::AddCart(Vec3 center, Vec3 heading, float speed, Vec3 up) {
  constexpr float kWheelRadius = 0.1F;
  const Vec3 axle = glm::cross(up, heading);
  const BodyId cart = Add(*Shape::Box({0.25, 0.03, 0.12}), center, {.mass = 10},
                          glm::quat_cast(Mat3(heading, up, -axle)));
  for (const float along : {-0.2F, 0.2F}) {
    for (const float aside : {-0.2F, 0.2F}) {
      const BodyId wheel = Add(Ball(kWheelRadius), center + along * heading + aside * axle,
                               {.friction = 1, .mass = 1});
      Join({JointKind::kHinge,
            wheel,
            cart,
            {},
            {},
            axle,
            {.motor_speed = speed / kWheelRadius, .motor_max = 3}});
    }
  }
  return cart;
}

void Simulation::Edit(const BodyEdit& edit) {
  EXPECT_EQ(world.Edit(scene, {&edit, 1}).status(), absl::OkStatus());
}

void Simulation::Run(double seconds) {
  const StepEvents stepped = world.Step(scene, kDt, std::lround(seconds / kDt)).value();
  events.insert(events.end(), stepped.events.begin(), stepped.events.end());
}

BodyState Simulation::Get(BodyId id) const {
  for (const BodyState& state : world.States()) {
    if (state.id == id) return state;
  }
  ADD_FAILURE() << "body " << id << " is gone";
  return {};
}

std::vector<Event> Simulation::EventsOf(EventKind kind) const {
  std::vector<Event> found = events;
  std::erase_if(found, [kind](const Event& event) { return event.kind != kind; });
  return found;
}

std::string Simulation::Bytes() const {
  ByteWriter writer;
  WriteWorld(world, writer);
  return writer.bytes();
}

OnGround::OnGround() {
  const AnalyticScene floor = AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0});
  if (GetParam() == Ground::kPlane)
    sim.Edit(UpdateBody{.id = sim.AddFloor(), .properties = {.world = kEveryWorld}});
  if (GetParam() == Ground::kScanned) sim.Show(floor, View::LookAt({0, 4, 3}, {0, 0, 0}));
  if (GetParam() != Ground::kNoisy) return;
  constexpr float kNoiseMeters = 0.003F;
  Random random(1);
  for (const glm::dvec3 eye : {glm::dvec3(1.5, 3, 0), {0, 3, 1.5}, {-1.5, 3, 0}, {0, 3, -1.5}}) {
    Rendering view = floor.Render(View::LookAt(eye, {0, 0, 0}));
    for (float& depth : view.depth) depth += kNoiseMeters * random.Gaussian().x;
    sim.Show(view.Frame());
  }
}

float OnGround::GroundUnder(Vec3 point) const {
  if (GetParam() != Ground::kNoisy) return 0;
  const Ray ray{{point.x, 1, point.z}, {0, -1, 0}};
  Hit hit;
  EXPECT_EQ(sim.scene.Raycast({&ray, 1}, {&hit, 1}), absl::OkStatus());
  EXPECT_NEAR(hit.distance, 1, 0.01);
  return hit.point.y;
}

std::optional<RecordedSimulation> RecordedSimulation::Load(std::string_view name) {
  static std::map<std::string, RecordedSimulation, std::less<>> loaded;
  if (const auto found = loaded.find(name); found != loaded.end()) return found->second;
  const auto folder = FindRecording(name);
  if (!folder) return std::nullopt;
  RecordedSimulation recorded{LoadRecording(*folder).value()};
  Simulation sim = recorded.Blank(/*memory=*/true);
  for (const RecordedView& view : recorded.recording.views) sim.Show(view.Frame());
  recorded.fused = sim.scene;
  return loaded[std::string(name)] = recorded;
}

Simulation RecordedSimulation::Blank(bool memory) const {
  return Simulation({.gravity = kGravity * recording.gravity, .memory = memory});
}

Simulation RecordedSimulation::Fused() const {
  Simulation sim;
  sim.builder = SceneBuilder(fused);
  sim.scene = fused;
  return sim;
}

}  // namespace splatcollide::testing
