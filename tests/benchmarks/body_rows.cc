// Balls and cubes dropped into pens. Bullet's pen is five boxes; ours is depth of the same boxes.
#include <absl/strings/str_format.h>
#include <btBulletDynamicsCommon.h>

#include <deque>

#include "benchmarks/stage.h"
#include "splatcollide/world.h"
#include "support/random.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

constexpr int kBodiesPerPen = 1000;
constexpr float kBodySize = 0.04F;  // A radius or half extent.
constexpr int kSteps = 180;
constexpr float kDt = 1.0F / 60;

struct Slab {
  Vec3 center, half_extents;
};

// A floor of 3 x 2 m with walls 1 m high.
std::vector<Slab> PenSlabs() {
  return {{{0, -0.1F, 0}, {1.7F, 0.1F, 1.2F}},
          {{-1.6F, 0.5F, 0}, {0.1F, 0.5F, 1.2F}},
          {{1.6F, 0.5F, 0}, {0.1F, 0.5F, 1.2F}},
          {{0, 0.5F, -1.1F}, {1.7F, 0.5F, 0.1F}},
          {{0, 0.5F, 1.1F}, {1.7F, 0.5F, 0.1F}}};
}

// More bodies at the same density are more pens side by side.
Vec3 PenCenter(int pen) { return Vec3(glm::ivec3(4 * (pen % 5), 0, 3 * (pen / 5))); }

Scene SeePens(int pens) {
  AnalyticScene pen;
  for (const Slab& slab : PenSlabs()) pen.AddBox(slab.center, slab.half_extents);
  SceneBuilder builder;
  Check(builder.Configure({.voxel_size = 0.02F}));
  for (int corner = 0; corner < 4; ++corner) {
    const glm::dvec3 eye(corner % 2 == 0 ? 0.9 : -0.9, 1.8, corner / 2 == 0 ? 0.6 : -0.6);
    Rendering rendering = pen.Render(WideView(eye, {-0.3 * eye.x, 0, -0.3 * eye.z}));
    // Each rendering shows one pen, and says nothing of where the others stand.
    rendering.alpha.clear();
    for (int i = 0; i < pens; ++i) {
      rendering.view.eye = eye + glm::dvec3(PenCenter(i));
      Check(builder.Ingest(rendering.Frame()));
    }
  }
  return builder.scene();
}

glm::ivec3 GridCell(int body) { return {body % 20, body / 200, body / 20 % 10}; }

bool IsBall(int body) {
  const glm::ivec3 cell = GridCell(body);
  return (cell.x + cell.y + cell.z) % 2 == 0;
}

// A grid 10 cm apart, disturbed a little so that its columns topple.
std::vector<Vec3> Starts() {
  Random random(1);
  std::vector<Vec3> starts;
  for (int body = 0; body < kBodiesPerPen; ++body) {
    starts.push_back(Vec3(-0.95F, 0.3F, -0.45F) + 0.1F * Vec3(GridCell(body)) +
                     random.InBox(-0.005F, 0.005F));
  }
  return starts;
}

World FillPens(const Scene& scene, int pens, const std::function<AddBody(int)>& make) {
  std::vector<BodyEdit> edits;
  for (int i = 0; i < pens * kBodiesPerPen; ++i) {
    AddBody body = make(i % kBodiesPerPen);
    body.placed.pose.position += PenCenter(i / kBodiesPerPen);
    edits.emplace_back(std::move(body));
  }
  World world;
  Check(world.Edit(scene, edits).status());
  return world;
}

World DropBodies(const Scene& scene, int pens) {
  const std::vector<Vec3> starts = Starts();
  return FillPens(scene, pens, [&](int body) {
    const Shape shape = IsBall(body) ? *Shape::Sphere(kBodySize) : *Shape::Box(Vec3(kBodySize));
    return AddBody{{shape, {starts[body]}}, {.rolling_resistance = 0, .can_sleep = false}};
  });
}

void RunSteps(const Scene& scene, World& world) {
  for (int step = 0; step < kSteps; ++step) Check(world.Step(scene, kDt).status());
}

class BulletPen {
 public:
  BulletPen() {
    world_.setGravity({0, -9.81F, 0});
    for (const Slab& slab : PenSlabs()) {
      Add(slabs_.emplace_back(ToBullet(slab.half_extents)), slab.center, 0);
    }
    const std::vector<Vec3> starts = Starts();
    const float cube_mass = 1000 * std::pow(2 * kBodySize, 3.0F);
    for (int body = 0; body < kBodiesPerPen; ++body) {
      if (IsBall(body)) {
        Add(ball_, starts[body], cube_mass * glm::pi<float>() / 6);
      } else {
        Add(cube_, starts[body], cube_mass);
      }
    }
  }

  void RunSteps() {
    for (int step = 0; step < kSteps; ++step) world_.stepSimulation(kDt, 0);
  }

  [[nodiscard]] std::vector<Vec3> Positions() const {
    std::vector<Vec3> positions;
    for (const btRigidBody& body : bodies_) {
      const btVector3& at = body.getCenterOfMassPosition();
      if (!body.isStaticObject()) positions.emplace_back(at.x(), at.y(), at.z());
    }
    return positions;
  }

 private:
  void Add(btCollisionShape& shape, Vec3 position, float mass) {
    btVector3 inertia(0, 0, 0);
    if (mass > 0) shape.calculateLocalInertia(mass, inertia);
    btRigidBody::btRigidBodyConstructionInfo info(mass, nullptr, &shape, inertia);
    info.m_startWorldTransform = ToBullet(Pose{position});
    info.m_friction = std::sqrt(0.5F);  // Bullet multiplies the two bodies' values.
    btRigidBody& body = bodies_.emplace_back(info);
    if (mass > 0) body.setActivationState(DISABLE_DEACTIVATION);
    world_.addRigidBody(&body);
  }

  btSphereShape ball_{kBodySize};
  btBoxShape cube_{ToBullet(Vec3(kBodySize))};
  std::deque<btBoxShape> slabs_;
  std::deque<btRigidBody> bodies_;
  btDefaultCollisionConfiguration configuration_;
  btCollisionDispatcher dispatcher_{&configuration_};
  btDbvtBroadphase broad_phase_;
  btSequentialImpulseConstraintSolver solver_;
  btDiscreteDynamicsWorld world_{&dispatcher_, &broad_phase_, &solver_, &configuration_};
};

// How many bodies ended inside the pen, and their mean height.
std::string DescribePile(const std::vector<Vec3>& positions) {
  int inside = 0;
  float height = 0;
  for (const Vec3 at : positions) {
    if (std::abs(at.x) > 1.5F || std::abs(at.z) > 1 || at.y < 0) continue;
    ++inside;
    height += at.y;
  }
  return absl::StrFormat("%d in at %.1f cm", inside, 100 * height / static_cast<float>(inside));
}

using Positions = std::shared_ptr<std::vector<Vec3>>;

Positions MeasureDrop(const std::string& name, const Lazy<Scene>& scene, int pens,
                      const Timing& timing, Suite& suite) {
  auto positions = std::make_shared<std::vector<Vec3>>();
  suite.Measure(name, timing, [=, &suite](benchmark::State& state) {
    std::optional<World> world;
    for ([[maybe_unused]] auto _ : state) {
      state.PauseTiming();
      world.emplace(DropBodies(*scene, pens));
      state.ResumeTiming();
      RunSteps(*scene, *world);
    }
    suite.RecordBytes(name + "/bytes", world->ByteSize());
    positions->clear();
    for (const BodyState& body : world->States()) positions->push_back(body.pose.position);
  });
  return positions;
}

// Stacks of five cubes, which fall asleep before the timing starts.
void MeasureSleep(const Lazy<Scene>& scene, Suite& suite) {
  const auto states = std::make_shared<std::vector<BodyState>>();
  suite.Measure("bodies/asleep", {kSteps, 1}, [=](benchmark::State& state) {
    World world = FillPens(*scene, 10, [](int body) {
      const Vec3 place =
          Vec3(-0.95F, kBodySize, -0.45F) + Vec3(0.1F, 2 * kBodySize, 0.1F) * Vec3(GridCell(body));
      return AddBody{{*Shape::Box(Vec3(kBodySize)), {place}}};
    });
    RunSteps(*scene, world);
    for ([[maybe_unused]] auto _ : state) RunSteps(*scene, world);
    *states = world.States();
  });
  suite.AddRow(
      {"step of 10,000 sleeping bodies", "bodies/asleep", "bodies/x10", "awake", 0, 0.05, [=] {
         return Share(states->size(), [&](size_t i) { return (*states)[i].asleep; }, "asleep");
       }});
}

}  // namespace

void AddBodyRows(Suite& suite) {
  const Lazy<Scene> one_pen([] { return SeePens(1); });
  const Lazy<Scene> ten_pens([] { return SeePens(10); });

  const auto peer = std::make_shared<std::vector<Vec3>>();
  suite.Measure("pen/Bullet", {kSteps, 1}, [=](benchmark::State& state) {
    BulletPen pen;
    for ([[maybe_unused]] auto _ : state) pen.RunSteps();
    *peer = pen.Positions();
  });
  const Positions ours = MeasureDrop("pen/ours", one_pen, 1, {kSteps}, suite);
  suite.AddRow({"pen step, 1,000 bodies", "pen/ours", "pen/Bullet", "Bullet", 10, 0,
                [=] { return DescribePile(*ours) + "; Bullet " + DescribePile(*peer); }});

  MeasureDrop("bodies/x1", one_pen, 1, {kSteps}, suite);
  MeasureDrop("bodies/x10", ten_pens, 10, {kSteps, 1}, suite);
  suite.AddRow({"step of 10,000 bodies", "bodies/x10", "bodies/x1", "1,000", 0, 12});
  suite.AddRow({"10,000 bodies, memory", "bodies/x10/bytes", "bodies/x1/bytes", "1,000", 0, 12});
  MeasureSleep(ten_pens, suite);

  const Positions one = MeasureDrop("threads/bodies/1", ten_pens, 10, {kSteps, 1, 1, true}, suite);
  const Positions two = MeasureDrop("threads/bodies/2", ten_pens, 10, {kSteps, 1, 2, true}, suite);
  suite.AddRow({"step of 10,000 bodies, 2 threads", "threads/bodies/2", "threads/bodies/1",
                "1 thread", 1.6, 0, [=] { return *one == *two ? "identical" : "DIFFERENT"; }});
}

}  // namespace splatcollide::testing
