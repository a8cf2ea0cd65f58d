// From a frame's pixels to a scene that can be queried.
#include <absl/strings/str_format.h>
#include <malloc.h>

#include "benchmarks/peers.h"
#include "benchmarks/stage.h"
#include "support/random.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

// Casts rays through the view's pixels. A surface that is ready stops them where the view does.
Agreement ShowsTheView(const Stage& stage, const std::string& who,
                       const std::function<void(std::span<const Ray>, std::span<float>)>& cast) {
  constexpr uint32_t kStep = 10;
  constexpr float kSamePlace = 0.1F;  // In metres. Fused views disagree by half of it.
  const RecordedView& view = stage.view();
  const std::vector<Ray> all = RaysOfView(view, kStep, 100 * stage.meter);
  std::vector<Ray> rays;
  std::vector<double> truths;
  for (uint32_t row = 0, i = 0; row < view.height; row += kStep) {
    for (uint32_t column = 0; column < view.width; column += kStep, ++i) {
      const double depth = view.DepthAt(column, row);
      if (depth == 0 || depth > 3 * stage.meter) continue;
      rays.push_back(all[i]);
      truths.push_back(glm::distance(view.Unproject(column, row, depth), view.Unproject(0, 0, 0)));
    }
  }
  std::vector<float> distances(rays.size());
  cast(rays, distances);
  return Share(
      rays.size(),
      [&](size_t i) { return std::abs(distances[i] - truths[i]) < kSamePlace * stage.meter; }, who,
      0.6);
}

// What became of the timed frames, so that a skipped one cannot pass for a fused one.
struct Ingested {
  Scene scene;
  size_t frames = 0;
  size_t fused = 0;
};

void MeasureIngest(const Lazy<Stage>& stage, Suite& suite) {
  std::vector<Beside> peers;
  for (const Peer& peer : PhysicsPeers()) {
    const auto shown = std::make_shared<Agreement>();
    suite.Measure("frame/" + peer.name, {}, [=](benchmark::State& state) {
      const RecordedView& view = stage->view();
      std::unique_ptr<PeerSurface> surface;
      for ([[maybe_unused]] auto _ : state) {
        surface = peer.make_surface(MeshOfView(view), Tuning::kBuildSpeed);
      }
      *shown = ShowsTheView(*stage, "theirs", [&](auto rays, auto distances) {
        surface->Raycast(rays, RayOrder::kScattered, distances);
      });
    });
    peers.push_back({peer.name, "frame/" + peer.name, [=] { return *shown; }});
  }

  using Prepare = std::function<void(SceneBuilder&, size_t)>;
  const auto measure = [&](const std::string& label, const std::string& name, bool memory,
                           bool fuses, const Prepare& before) {
    const auto result = std::make_shared<Ingested>();
    suite.Measure(name, {.iterations = 90}, [=](benchmark::State& state) {
      SceneBuilder builder = stage->NewBuilder(memory);
      for ([[maybe_unused]] auto _ : state) {
        state.PauseTiming();
        before(builder, result->frames++);
        state.ResumeTiming();
        Check(builder.Ingest(stage->view().Frame()));
        result->fused += builder.scene().diagnostics().fused ? 1 : 0;
      }
      result->scene = builder.scene();
    });
    Row row{label, name, peers};
    for (Beside& peer : row.beside) {
      peer.agreement = [=, of_peer = peer.agreement]() -> Agreement {
        const Agreement theirs = of_peer();
        const Agreement ours =
            ShowsTheView(*stage, "of pixels on our surface", [&](auto rays, auto distances) {
              std::vector<Hit> hits(rays.size());
              Check(result->scene.Raycast(rays, hits));
              std::ranges::transform(hits, distances.begin(), &Hit::distance);
            });
        return {absl::StrFormat("%s, %s; %d of %d fused", ours.text, theirs.text, result->fused,
                                result->frames),
                ours.holds && theirs.holds && result->fused == (fuses ? result->frames : 0)};
      };
    }
    suite.AddRow(std::move(row));
  };
  measure("frame ready, latest only", "frame/latest_only", false, false,
          [](SceneBuilder&, size_t) {});
  measure("frame ready, fused", "frame/fused", true, true, [=](SceneBuilder& builder, size_t i) {
    const std::vector<RecordedView>& views = stage->recording.views;
    if (i == 0) stage->IngestAll(builder);
    const size_t other = stage->view_index + 1 + i % std::max<size_t>(1, views.size() - 1);
    Check(builder.Ingest(views[other % views.size()].Frame()));
  });
  measure("frame ready, into empty memory", "frame/first", true, true,
          [](SceneBuilder& builder, size_t) { Check(builder.Clear()); });
  measure("frame ready, repeating the last", "frame/repeated", true, false,
          [=](SceneBuilder& builder, size_t i) {
            for (int repeat = 0; i == 0 && repeat < 40; ++repeat) {
              Check(builder.Ingest(stage->view().Frame()));
            }
          });
}

void MeasurePixelScaling(Suite& suite) {
  for (const int pixels : {1, 10}) {
    const Lazy<std::vector<Rendering>> views([pixels] {
      std::vector<Rendering> renderings;
      for (const double x : {1.7, 1.5}) {
        View view = View::LookAt({x, 1.4, 1}, {0, 0.2, 0});
        view.width = static_cast<int>(view.width * std::sqrt(pixels));
        view.height = static_cast<int>(view.height * std::sqrt(pixels));
        view.focal *= std::sqrt(pixels);
        renderings.push_back(FurnishedRoom().Render(view));
      }
      return renderings;
    });
    const std::string name = "pixels/x" + std::to_string(pixels);
    suite.Measure(name, {.items = 2, .iterations = 20}, [=, &suite](benchmark::State& state) {
      SceneBuilder builder;
      Check(builder.Configure({.voxel_size = 0.02F}));
      const auto ingest = [&] {
        for (const Rendering& view : *views) Check(builder.Ingest(view.Frame()));
      };
      ingest();
      for ([[maybe_unused]] auto _ : state) ingest();
      suite.RecordBytes(name + "/bytes", builder.scene().ByteSize());
    });
  }
  suite.AddRow({"10x the pixels, time", "pixels/x10", {{"640x480", "pixels/x1"}}, true});
  suite.AddRow(
      {"10x the pixels, memory", "pixels/x10/bytes", {{"640x480", "pixels/x1/bytes"}}, true});
}

// Asks the allocator, not the scene, so that a leak would show.
uint64_t HeapBytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

void MeasureLongRun(Suite& suite) {
  suite.Measure("long_run", {.iterations = 4000}, [&suite](benchmark::State& state) {
    std::vector<Rendering> views = LookAround(FurnishedRoom(), 24);
    Random random(1);
    const uint64_t heap_before = HeapBytes();
    SceneBuilder builder;
    Check(builder.Configure({.voxel_size = 0.04F}));
    size_t frames = 0;
    for ([[maybe_unused]] auto _ : state) {
      // No two frames are the same: each pose is a little wrong, as a tracked camera's is.
      Rendering& rendering = views[frames % views.size()];
      const glm::dvec3 eye = rendering.view.eye;
      rendering.view.eye += 0.002F * random.Gaussian();
      Check(builder.Ingest(rendering.Frame()));
      rendering.view.eye = eye;
      if (++frames % 1000 != 0) continue;
      suite.RecordBytes("long_run/" + std::to_string(frames), HeapBytes() - heap_before);
    }
  });
  suite.AddRow({"10,000 frames of a room, heap",
                "long_run/10000",
                {{"1,000 frames", "long_run/1000"}},
                true});
}

}  // namespace

void AddFrameRows(const Lazy<Stage>& stage, Suite& suite) {
  MeasureIngest(stage, suite);
  MeasurePixelScaling(suite);
  MeasureLongRun(suite);
}

}  // namespace splatcollide::testing
