// Measures splatcollide beside Bullet, FCL and Jolt, and prints one table.
#include <cstdio>

#include "benchmarks/stage.h"

namespace {

void PrintUsage() {
  std::puts(
      "Usage: splatcollide-bench [RECORDING] [--benchmark_filter=REGEX]\n"
      "\n"
      "RECORDING is a folder with scene.json and views/NN.npz; the default is a generated room.\n"
      "The filter picks measurements by name, such as frame/, sphere/, ray/, pair/ or pen/;\n"
      "--benchmark_list_tests lists them. Google Benchmark's other flags work too.");
}

}  // namespace

int main(int argc, char** argv) {
  using splatcollide::testing::Stage;
  namespace testing = splatcollide::testing;

  benchmark::Initialize(&argc, argv, PrintUsage);
  if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
    PrintUsage();
    return 2;
  }
  const testing::Lazy<Stage> stage([&] {
    auto recording = argc == 2 ? testing::LoadRecording(argv[1]) : testing::GenerateRecording();
    testing::Check(recording.status());
    return Stage(*std::move(recording));
  });

  testing::Suite suite;
  testing::AddFrameRows(stage, suite);
  testing::AddQueryRows(stage, suite);
  testing::AddPairRows(suite);
  testing::AddBodyRows(suite);
  testing::AddCharacterRows(stage, suite);
  if (benchmark::RunSpecifiedBenchmarks(&suite) == 0) return 2;
  suite.PrintTable();
  benchmark::Shutdown();
  return 0;
}
