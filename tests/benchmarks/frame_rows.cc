// From a frame's pixels to a scene that can be queried.
#include <malloc.h>

#include "benchmarks/stage.h"
#include "support/random.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

void IngestAll(const Stage& stage, SceneBuilder& builder) {
  for (const RecordedView& view : stage.recording.views) Check(builder.Ingest(view.Frame()));
}

void MeasureIngest(const Lazy<Stage>& stage, Suite& suite) {
  const auto triangles = std::make_shared<size_t>();
  suite.Measure("frame/Bullet", {}, [=](benchmark::State& state) {
    const RecordedView& view = stage->view();
    for ([[maybe_unused]] auto _ : state) *triangles = BulletMesh(view).triangle_count();
  });
  const auto add_row = [&](const std::string& label, const std::string& name, double target,
                           std::function<std::string()> note) {
    suite.AddRow({label, name, "frame/Bullet", "Bullet", target, 0, std::move(note)});
  };

  suite.Measure("frame/latest_only", {}, [=](benchmark::State& state) {
    SceneBuilder builder = stage->NewBuilder(false);
    for ([[maybe_unused]] auto _ : state) Check(builder.Ingest(stage->view().Frame()));
  });
  add_row("frame ready, latest only", "frame/latest_only", 25,
          [=] { return "all pixels beside " + std::to_string(*triangles) + " triangles"; });

  // Says what became of the timed frames, so that a skipped one cannot pass for a fused one.
  const auto measure_fusion = [&](const std::string& label, const std::string& name, double target,
                                  const std::function<void(SceneBuilder&, size_t)>& before) {
    const auto fused = std::make_shared<std::vector<bool>>();
    suite.Measure(name, {}, [=](benchmark::State& state) {
      SceneBuilder builder = stage->NewBuilder(true);
      fused->clear();
      for ([[maybe_unused]] auto _ : state) {
        state.PauseTiming();
        before(builder, fused->size());
        state.ResumeTiming();
        Check(builder.Ingest(stage->view().Frame()));
        fused->push_back(builder.scene().diagnostics().fused);
      }
    });
    add_row(label, name, target,
            [=] { return Share(fused->size(), [&](size_t i) { return (*fused)[i]; }, "fused"); });
  };
  measure_fusion(
      "frame ready, with fusion", "frame/fused", 8, [=](SceneBuilder& builder, size_t i) {
        const std::vector<RecordedView>& views = stage->recording.views;
        if (i == 0) IngestAll(*stage, builder);
        const size_t other = stage->view_index + 1 + i % std::max<size_t>(1, views.size() - 1);
        Check(builder.Ingest(views[other % views.size()].Frame()));
      });
  measure_fusion("frame ready, into empty memory", "frame/first", 0,
                 [](SceneBuilder& builder, size_t) { Check(builder.Clear()); });
  measure_fusion("frame ready, adding nothing", "frame/repeated", 0,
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
  suite.AddRow({"10x the pixels, time", "pixels/x10", "pixels/x1", "640x480", 0, 12});
  suite.AddRow({"10x the pixels, memory", "pixels/x10/bytes", "pixels/x1/bytes", "640x480", 0, 12});
}

// Asks the allocator, not the scene, so that a leak would show.
uint64_t HeapBytes() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

void MeasureLongRun(Suite& suite) {
  suite.Measure("long_run", {.iterations = 10'000}, [&suite](benchmark::State& state) {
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
  suite.AddRow(
      {"10,000 frames of a room, heap", "long_run/10000", "long_run/1000", "1,000 frames", 0, 1.1});
}

}  // namespace

void AddFrameRows(const Lazy<Stage>& stage, Suite& suite) {
  MeasureIngest(stage, suite);
  MeasurePixelScaling(suite);
  MeasureLongRun(suite);
}

}  // namespace splatcollide::testing
