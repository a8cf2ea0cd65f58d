// What a session costs the core at 60 Hz: a frame from a walking camera, and a step of 20 bodies.
#include "benchmarks/stage.h"
#include "splatcollide/world.h"
#include "support/random.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

constexpr int kRateHz = 60;
constexpr int kFrames = 2 * kRateHz;

// The camera circles the room at about 1 m/s, and turns by 35 degrees a second.
std::vector<Rendering> Film() {
  const AnalyticScene room = FurnishedRoom();
  std::vector<Rendering> frames;
  for (int i = 0; i < kFrames; ++i) {
    const double angle = 0.6 * i / kRateHz;
    frames.push_back(room.Render(
        View::LookAt({1.9 * std::cos(angle), 1.6, 1.6 * std::sin(angle)}, {0, 0.4, 0})));
  }
  return frames;
}

// `noise` is the greatest error of a pixel, as a share of its depth.
void MeasureSession(const std::string& label, const std::string& name, float noise,
                    const Lazy<std::vector<Rendering>>& film, Suite& suite) {
  const Timing timing{
      .iterations = kFrames, .rate_unit = "sessions a core", .rate_scale = 1.0 / kRateHz};
  suite.Measure(name, timing, [=](benchmark::State& state) {
    auto next = film->begin();
    SceneBuilder builder;
    World world;
    Random random(1);
    std::vector<BodyEdit> bodies;
    for (int i = 0; i < 20; ++i) {
      const Shape shape = i % 2 == 0 ? *Shape::Sphere(0.05F) : *Shape::Box(Vec3(0.05F));
      const Vec3 start = Vec3(0, 1.3, 0) + Vec3(0.8, 0.4, 0.8) * random.InBox(-1, 1);
      bodies.emplace_back(AddBody{{shape, {start}}, {.can_sleep = false}});
    }
    Check(world.Edit(builder.scene(), bodies).status());
    Rendering frame;
    for ([[maybe_unused]] auto _ : state) {
      state.PauseTiming();
      frame = *next++;
      if (noise > 0) {
        for (float& depth : frame.depth) depth *= 1 + random.Uniform(-noise, noise);
      }
      state.ResumeTiming();
      Check(builder.Ingest(frame.Frame(), world.SupportRegions()));
      Check(world.Step(builder.scene(), 1.0 / kRateHz).status());
    }
    const auto fell = [](const BodyState& body) { return body.pose.position.y < -0.1F; };
    if (std::ranges::count_if(world.States(), fell) > std::ssize(bodies) / 2) {
      Check(absl::InternalError(name + ": most bodies fell through the floor"));
    }
  });
  suite.AddRow({label, name});
}

}  // namespace

void AddSessionRows(Suite& suite) {
  const Lazy<std::vector<Rendering>> film(Film);
  MeasureSession("frame and step at 60 Hz, exact depth", "session/exact", 0, film, suite);
  MeasureSession("frame and step at 60 Hz, noisy depth", "session/noisy", 0.008F, film, suite);
}

}  // namespace splatcollide::testing
