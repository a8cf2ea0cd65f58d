// Balls and cubes dropped into pens. A peer's pen is five boxes; ours is depth of the same boxes.
#include <absl/strings/str_format.h>

#include "benchmarks/peers.h"
#include "benchmarks/stage.h"
#include "splatcollide/world.h"
#include "support/random.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

constexpr int kBodiesPerPen = 1000;
constexpr float kBodySize = 0.04F;  // A radius or half extent.
constexpr int kSteps = 180;
constexpr float kDt = Simulation::kDt;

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

Setup PenSetup() {
  Setup setup;
  for (const Slab& slab : PenSlabs()) {
    setup.fixtures.push_back({*Shape::Box(slab.half_extents), {slab.center}});
  }
  const std::vector<Vec3> starts = Starts();
  for (int body = 0; body < kBodiesPerPen; ++body) {
    const Shape shape = IsBall(body) ? *Shape::Sphere(kBodySize) : *Shape::Box(Vec3(kBodySize));
    setup.bodies.push_back({shape, {starts[body]}});
  }
  return setup;
}

World DropBodies(const Scene& scene, int pens) {
  const Setup setup = PenSetup();
  return FillPens(scene, pens, [&](int body) {
    return AddBody{setup.bodies[body], {.rolling_resistance = 0, .can_sleep = false}};
  });
}

void RunSteps(const Scene& scene, World& world) {
  for (int step = 0; step < kSteps; ++step) Check(world.Step(scene, kDt).status());
}

// The bodies that ended inside the pen.
struct Pile {
  explicit Pile(const std::vector<Vec3>& positions) {
    for (const Vec3 at : positions) {
      if (std::abs(at.x) > 1.5F || std::abs(at.z) > 1 || at.y < 0) continue;
      mean_height += (at.y - mean_height) / static_cast<float>(++count);
    }
  }

  int count = 0;
  float mean_height = 0;
};

// Engines let bodies overlap by different amounts, so piles differ in height.
Agreement ComparePiles(const Pile& ours, const Pile& theirs) {
  return {absl::StrFormat("%d in at %.1f cm; theirs %d in at %.1f cm", ours.count,
                          100 * ours.mean_height, theirs.count, 100 * theirs.mean_height),
          AreAlike(ours.count, theirs.count, 0.02) &&
              AreAlike(ours.mean_height, theirs.mean_height, 0.5)};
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
  const auto all_sleep = [=] {
    return Share(states->size(), [&](size_t i) { return (*states)[i].asleep; }, "asleep", 0.99);
  };
  suite.AddRow({"step of 10,000 sleeping bodies",
                "bodies/asleep",
                {{"awake", "bodies/x10", all_sleep}},
                true});
}

}  // namespace

void AddPenRows(Suite& suite) {
  const Lazy<Scene> one_pen([] { return SeePens(1); });
  const Lazy<Scene> ten_pens([] { return SeePens(10); });

  const Positions ours = MeasureDrop("pen/ours", one_pen, 1, {kSteps}, suite);
  Row row{"pen step, 1,000 bodies", "pen/ours"};
  for (const Peer& peer : PhysicsPeers()) {
    const auto theirs = std::make_shared<std::vector<Vec3>>();
    suite.Measure("pen/" + peer.name, {kSteps, 1}, [=](benchmark::State& state) {
      const std::unique_ptr<Simulation> pen = peer.make_simulation(PenSetup());
      for ([[maybe_unused]] auto _ : state) pen->Run(kSteps);
      for (const Pose& pose : pen->Poses()) theirs->push_back(pose.position);
    });
    row.beside.push_back(
        {peer.name, "pen/" + peer.name, [=] { return ComparePiles(Pile(*ours), Pile(*theirs)); }});
  }
  suite.AddRow(std::move(row));

  MeasureDrop("bodies/x1", one_pen, 1, {kSteps}, suite);
  MeasureDrop("bodies/x10", ten_pens, 10, {kSteps, 1}, suite);
  suite.AddRow({"step of 10,000 bodies", "bodies/x10", {{"1,000", "bodies/x1"}}, true});
  suite.AddRow({"10,000 bodies, memory", "bodies/x10/bytes", {{"1,000", "bodies/x1/bytes"}}, true});
  MeasureSleep(ten_pens, suite);

  const Positions one = MeasureDrop("threads/bodies/1", ten_pens, 10, {kSteps, 1, 1, true}, suite);
  const Positions two = MeasureDrop("threads/bodies/2", ten_pens, 10, {kSteps, 1, 2, true}, suite);
  suite.AddRow({"step of 10,000 bodies, 2 threads",
                "threads/bodies/2",
                {{"1 thread", "threads/bodies/1", [=] { return Identical(*one == *two); }}}});
}

}  // namespace splatcollide::testing
