// Named measurements, and the table that sets them side by side.
#pragma once

#include <absl/status/status.h>
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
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
  // If set, the figure is also given as items a second times `rate_scale`, in this unit.
  std::string rate_unit;
  double rate_scale = 1;
};

// Whether two sides did the same work, and the evidence in words.
struct Agreement {
  std::string text;
  bool holds = true;
};

struct Beside {
  std::string label;
  std::string name;  // Of a measurement.
  // Called only if both measurements ran.
  std::function<Agreement()> agreement;
};

struct Row {
  std::string label;
  std::string ours;  // The name of a measurement.
  std::vector<Beside> beside;
  bool as_cost = false;  // The ratio is ours / theirs, and not theirs / ours.
};

class Suite : public benchmark::BenchmarkReporter {
 public:
  void Measure(const std::string& name, const Timing& timing,
               std::function<void(benchmark::State&)> run);
  void RecordBytes(const std::string& name, uint64_t bytes);
  // For a time that was not taken by Measure. It replaces that of a measurement of the same name.
  void RecordSeconds(const std::string& name, double seconds);
  void AddRow(Row row) { rows_.push_back(std::move(row)); }
  // Prints the rows that were measured, in Markdown. Returns whether all sides agreed.
  [[nodiscard]] bool PrintTable() const;

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;

 private:
  struct Figure {
    [[nodiscard]] double Median() const;
    [[nodiscard]] std::string ToText() const;

    std::vector<double> values;
    bool is_bytes = false;  // Otherwise seconds.
    bool is_final = false;
  };

  [[nodiscard]] std::string TextOf(const std::string& name) const;

  std::map<std::string, Timing> timings_;
  std::map<std::string, Figure> figures_;
  std::vector<Row> rows_;
};

// "97.5% WHAT", for the share of the first `count` indices at which `holds`. It must reach `least`.
Agreement Share(size_t count, const std::function<bool(size_t)>& holds, const std::string& what,
                double least = 0);

// They differ by at most `share` of the greater.
inline bool AreAlike(double a, double b, double share) {
  return std::abs(a - b) <= share * std::max(std::abs(a), std::abs(b));
}

inline Agreement Identical(bool same) { return {same ? "identical" : "different", same}; }

}  // namespace splatcollide::testing
