// Fuses a recording once from its first view to its last, so that each frame brings new surface.
#include <absl/strings/str_cat.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "benchmarks/stage.h"

namespace splatcollide::testing {
namespace {

namespace fs = std::filesystem;

struct Open3dResult {
  double seconds = 0;        // For one frame.
  std::vector<Vec3> points;  // Spread over its surface.
};

// open3d_walk.py describes the two files.
void WriteFrames(const Stage& stage, const fs::path& path) {
  std::ofstream file(path, std::ios::binary);
  const auto write = [&](const auto& numbers) {
    file.write(reinterpret_cast<const char*>(numbers.data()),
               static_cast<std::streamsize>(numbers.size() * sizeof(numbers[0])));
  };
  for (const RecordedView& view : stage.recording.views) {
    Camera camera = view.camera;
    for (const int i : {2, 5})
      camera.intrinsics[i] -= camera.model == CameraModel::kGsplat ? 0.5 : 0;
    std::vector<float> depth;
    for (uint32_t pixel = 0; pixel < view.width * view.height; ++pixel) {
      depth.push_back(static_cast<float>(view.DepthAt(pixel % view.width, pixel / view.width)));
    }
    write(std::array{view.height, view.width});
    write(camera.intrinsics);
    write(camera.pose);
    write(depth);
  }
}

absl::Status RunProgram(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  const bool ran =
      posix_spawnp(&child, arguments[0], nullptr, nullptr, arguments.data(), environ) == 0 &&
      waitpid(child, &status, 0) == child && status == 0;
  return ran ? absl::OkStatus()
             : absl::InvalidArgumentError(absl::StrCat(
                   "--open3d is ", words[0], "; expected a Python interpreter that has Open3D"));
}

Open3dResult RunOpen3d(const Stage& stage, const std::string& python, const std::string& volume) {
  std::string folder = fs::temp_directory_path() / "splatcollide-bench-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) Check(absl::InternalError("cannot make " + folder));
  WriteFrames(stage, folder + "/frames");
  const absl::Status status =
      RunProgram({python, SPLATCOLLIDE_OPEN3D_SCRIPT, volume, absl::StrCat(stage.meter), folder});
  Open3dResult result;
  std::ifstream file(folder + "/result");
  file >> result.seconds;
  for (Vec3 point; file >> point.x >> point.y >> point.z;) result.points.push_back(point);
  fs::remove_all(folder);
  Check(status);
  return result;
}

Agreement LieOnSurface(const std::vector<Vec3>& points, const Scene& scene) {
  const float near = 0.05F * scene.settings().units_per_meter;
  std::vector<PlacedShape> probes;
  probes.reserve(points.size());
  for (const Vec3 point : points) probes.push_back({Shape(), {point}});
  std::vector<QueryResult> results(probes.size());
  Check(scene.Query(probes, near, results));
  return Share(
      points.size(), [&](size_t i) { return std::abs(results[i].distance) <= near; },
      "of its surface within 5 cm of ours", 0.6);
}

}  // namespace

void AddWalkRows(const Lazy<Stage>& stage, const std::string& open3d_python, Suite& suite) {
  const auto scene = std::make_shared<Scene>();
  Row row{"frame of a walk, fused", "walk/ours"};
  suite.Measure(row.ours, {.iterations = 1}, [=, &suite](benchmark::State& state) {
    const Stage& walk = *stage;
    std::array<double, 3> seconds{};
    for ([[maybe_unused]] auto _ : state) {
      for (double& one : seconds) {
        SceneBuilder builder = walk.DefaultBuilder();
        const std::clock_t start = std::clock();
        walk.IngestAll(builder);
        one = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
        *scene = builder.scene();
      }
    }
    std::ranges::sort(seconds);
    suite.RecordSeconds("walk/ours", seconds[1] / static_cast<double>(walk.recording.views.size()));
  });
  for (const std::string volume : {"ScalableTSDFVolume", "VoxelBlockGrid"}) {
    if (open3d_python.empty()) break;
    const std::string name = "walk/Open3D/" + volume;
    const auto result = std::make_shared<Open3dResult>();
    suite.Measure(name, {.iterations = 1}, [=, &suite](benchmark::State& state) {
      for ([[maybe_unused]] auto _ : state) *result = RunOpen3d(*stage, open3d_python, volume);
      suite.RecordSeconds(name, result->seconds);
    });
    row.beside.push_back(
        {"Open3D's " + volume, name, [=] { return LieOnSurface(result->points, *scene); }});
  }
  suite.AddRow(std::move(row));
}

}  // namespace splatcollide::testing
