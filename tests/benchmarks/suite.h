// Named measurements, and the table that sets them side by side.
#pragma once

#include <absl/status/status.h>
#include <benchmark/benchmark.h>

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace splatcollide::testing {

// Ends the program on an error, since no figure after it would mean anything.
void Check(const absl::Status& status);

// Made on first use, so that a filtered run prepares only what it needs. Copies share the value.
template <class T>
class Lazy {
 public:
  explicit Lazy(std::function<T()> make) : make_(std::move(make)) {}

  T& operator*() const { return *value_ ? **value_ : value_->emplace(make_()); }
  T* operator->() const { return &**this; }

 private:
  std::function<T()> make_;
  std::shared_ptr<std::optional<T>> value_ = std::make_shared<std::optional<T>>();
};

struct Timing {
  double items = 1;  // In one iteration; times are reported per item.
  // 0 repeats as often as a steady figure needs. Anything else runs once, this many iterations.
  int iterations = 0;
  int threads = 1;
  bool wall_clock = false;  // Otherwise CPU time, which other programs disturb less.
};

struct Row {
  std::string label;
  std::string ours;       // The name of a measurement,
  std::string reference;  // and of the one that it is compared with.
  std::string reference_label;
  double faster = 0;   // If set, the target for reference / ours;
  double at_most = 0;  // if set, the limit on ours / reference.
  // How well the answers agree. Called only if both measurements ran.
  std::function<std::string()> agreement;
};

class Suite : public benchmark::BenchmarkReporter {
 public:
  void Measure(const std::string& name, const Timing& timing,
               std::function<void(benchmark::State&)> run);
  void RecordBytes(const std::string& name, uint64_t bytes);
  void AddRow(Row row) { rows_.push_back(std::move(row)); }
  // Prints the rows that were measured, in Markdown.
  void PrintTable() const;

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;

 private:
  struct Figure {
    [[nodiscard]] double Median() const;
    [[nodiscard]] std::string ToText() const;

    std::vector<double> values;
    bool is_bytes = false;  // Otherwise seconds.
  };

  std::map<std::string, Timing> timings_;
  std::map<std::string, Figure> figures_;
  std::vector<Row> rows_;
};

// "97.5% WHAT", for the share of the first `count` indices at which `holds`.
std::string Share(size_t count, const std::function<bool(size_t)>& holds, const std::string& what);

}  // namespace splatcollide::testing
