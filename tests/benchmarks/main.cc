// Measures splatcollide beside other libraries, and prints one table.
#include <cstdio>
#include <string_view>

#include "benchmarks/stage.h"

namespace {

void PrintUsage() {
  std::puts(
      "Usage: splatcollide-bench [RECORDING] [--open3d=PYTHON] [--benchmark_filter=REGEX]\n"
      "\n"
      "RECORDING is a folder with scene.json and views/NN.npz; the default is a generated room.\n"
      "PYTHON is an interpreter that has Open3D, whose fusion is then measured too.\n"
      "The filter picks measurements by name, such as '^(frame|sphere|ray|pen)/';\n"
      "--benchmark_list_tests lists them. Google Benchmark's other flags work too.\n"
      "The exit status is 1 if the two sides of a row did not do the same work.");
}

}  // namespace

int main(int argc, char** argv) {
  namespace testing = splatcollide::testing;

  benchmark::Initialize(&argc, argv, PrintUsage);
  constexpr std::string_view kOpen3dFlag = "--open3d=";
  std::string folder;
  std::string open3d_python;
  for (const std::string_view argument : std::span(argv, argc).subspan(1)) {
    if (argument.starts_with(kOpen3dFlag)) {
      open3d_python = argument.substr(kOpen3dFlag.size());
    } else if (folder.empty() && !argument.starts_with('-')) {
      folder = argument;
    } else {
      PrintUsage();
      return 2;
    }
  }
  const testing::Lazy<testing::Stage> stage([&] {
    auto recording = folder.empty() ? testing::GenerateRecording() : testing::LoadRecording(folder);
    testing::Check(recording.status());
    return testing::Stage(*std::move(recording));
  });
  const testing::Lazy<testing::Place> place([=] { return testing::Place(*stage); });

  testing::Suite suite;
  testing::AddFrameRows(stage, suite);
  testing::AddWalkRows(stage, open3d_python, suite);
  testing::AddSessionRows(suite);
  testing::AddQueryRows(stage, place, suite);
  testing::AddPairRows(suite);
  testing::AddPenRows(suite);
  testing::AddTerrainRows(suite);
  testing::AddCharacterRows(place, suite);
  testing::AddWorldRows(place, suite);
  if (benchmark::RunSpecifiedBenchmarks(&suite) == 0) return 2;
  const bool all_agree = suite.PrintTable();
  benchmark::Shutdown();
  return all_agree ? 0 : 1;
}
