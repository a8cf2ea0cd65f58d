#include "benchmarks/suite.h"

#include <absl/strings/str_format.h>
#include <tbb/global_control.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "splatcollide/simd.h"

namespace splatcollide::testing {
namespace {

using Cells = std::array<std::string, 5>;

std::string Rounded(double value) {
  return absl::StrFormat("%.*f", value < 0.1 ? 3 : value < 10 ? 2 : value < 100 ? 1 : 0, value);
}

void PrintMarkdown(const std::vector<Cells>& lines) {
  std::array<size_t, std::tuple_size_v<Cells>> widths{};
  for (const Cells& cells : lines) {
    for (size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], cells[i].size());
  }
  for (const Cells& cells : lines) {
    for (size_t i = 0; i < cells.size(); ++i) absl::PrintF("| %-*s ", widths[i], cells[i]);
    absl::PrintF("|\n");
    if (&cells != &lines.front()) continue;
    for (const size_t width : widths) absl::PrintF("|%s", std::string(width + 2, '-'));
    absl::PrintF("|\n");
  }
}

}  // namespace

void Check(const absl::Status& status) {
  if (status.ok()) return;
  absl::FPrintF(stderr, "splatcollide-bench: %s\n", status.message());
  std::exit(EXIT_FAILURE);
}

Agreement Share(size_t count, const std::function<bool(size_t)>& holds, const std::string& what,
                double least) {
  if (count == 0) return {"nothing to compare", false};
  size_t holding = 0;
  for (size_t i = 0; i < count; ++i) holding += holds(i) ? 1 : 0;
  const size_t per_mille = 1000 * holding / count;  // Rounded down, so that 100% means all.
  return {absl::StrFormat("%d.%d%% %s", per_mille / 10, per_mille % 10, what),
          static_cast<double>(holding) >= least * static_cast<double>(count)};
}

void Suite::Measure(const std::string& name, const Timing& timing,
                    std::function<void(benchmark::State&)> run) {
  timings_[name] = timing;
  auto* measurement = benchmark::RegisterBenchmark(name.c_str(), [timing, run = std::move(run)](
                                                                     benchmark::State& state) {
    const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, timing.threads);
    run(state);
  });
  if (timing.wall_clock) measurement->UseRealTime();
  if (timing.iterations > 0) {
    measurement->Iterations(timing.iterations);
  } else {
    measurement->MinTime(0.1)->Repetitions(3);
  }
}

void Suite::RecordBytes(const std::string& name, uint64_t bytes) {
  figures_[name] = {{static_cast<double>(bytes)}, true};
}

void Suite::RecordSeconds(const std::string& name, double seconds) {
  figures_[name] = {.values = {seconds}, .is_final = true};
}

bool Suite::ReportContext(const Context& context) {
  absl::PrintF("%d CPUs at %.0f MHz, %s kernels. Times are for one item on one thread.\n",
               context.cpu_info.num_cpus, context.cpu_info.cycles_per_second / 1e6,
               std::string(SimdTarget()));
  return std::fflush(stdout) == 0;
}

void Suite::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    if (run.run_type != Run::RT_Iteration) continue;
    const std::string& name = run.run_name.function_name;
    const Timing& timing = timings_.at(name);
    const double seconds = timing.wall_clock ? run.real_accumulated_time : run.cpu_accumulated_time;
    if (figures_[name].is_final) continue;
    std::vector<double>& values = figures_[name].values;
    if (values.empty()) absl::FPrintF(stderr, "measured %s\n", name);
    values.push_back(seconds / static_cast<double>(run.iterations) / timing.items);
  }
}

double Suite::Figure::Median() const {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  return sorted[sorted.size() / 2];
}

std::string Suite::Figure::ToText() const {
  const double value = Median();
  if (is_bytes) return Rounded(value / (1 << 20)) + " MiB";
  if (value < 1e-6) return Rounded(value * 1e9) + " ns";
  return value < 1e-3 ? Rounded(value * 1e6) + " us" : Rounded(value * 1e3) + " ms";
}

std::string Suite::TextOf(const std::string& name) const {
  const Figure& figure = figures_.at(name);
  const auto timing = timings_.find(name);
  if (timing == timings_.end() || timing->second.rate_unit.empty()) return figure.ToText();
  return absl::StrFormat("%s (%s %s)", figure.ToText(),
                         Rounded(timing->second.rate_scale / figure.Median()),
                         timing->second.rate_unit);
}

bool Suite::PrintTable() const {
  std::vector<Cells> lines = {{"Work", "splatcollide", "Beside", "Ratio", "Agreement"}};
  bool all_agree = true;
  for (const Row& row : rows_) {
    if (!figures_.contains(row.ours)) continue;
    std::vector<Beside> others = row.beside;
    std::erase_if(others, [&](const Beside& other) { return !figures_.contains(other.name); });
    std::ranges::sort(others, {},
                      [&](const Beside& other) { return figures_.at(other.name).Median(); });
    lines.push_back({row.label, TextOf(row.ours)});
    for (const Beside& other : others) {
      auto& [label, ours, theirs, ratio, note] =
          &other == others.data() ? lines.back() : lines.emplace_back();
      const double cost = figures_.at(row.ours).Median() / figures_.at(other.name).Median();
      theirs = other.label + " " + TextOf(other.name);
      ratio = row.as_cost ? Rounded(cost) + "x the cost" : Rounded(1 / cost) + "x the speed";
      const Agreement agreement = other.agreement ? other.agreement() : Agreement();
      note = (agreement.holds ? "" : "NOT THE SAME WORK: ") + agreement.text;
      all_agree &= agreement.holds;
    }
  }
  PrintMarkdown(lines);
  return all_agree;
}

}  // namespace splatcollide::testing
