#include "gateway/metrics.h"

#include <absl/strings/ascii.h>
#include <google/protobuf/descriptor.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <ctime>
#include <fstream>
#include <vector>

namespace splatcollide::server {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;

constexpr std::array kProtocols = {Protocol::kGrpc, Protocol::kConnect, Protocol::kGrpcWeb};
constexpr size_t kCodeCount = static_cast<size_t>(absl::StatusCode::kUnauthenticated) + 1;

template <class Number>
MetricFamily Single(MetricType type, const char* name, const char* help, Number value) {
  prometheus::ClientMetric metric;
  metric.gauge.value = metric.counter.value = static_cast<double>(value);
  return {.name = name, .help = help, .type = type, .metric = {metric}};
}

}  // namespace

uint64_t ResidentBytes() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

std::string_view ProtocolName(Protocol protocol) {
  if (protocol == Protocol::kGrpcWeb) return "grpc-web";
  return protocol == Protocol::kGrpc ? "grpc" : "connect";
}

std::string CodeName(absl::StatusCode code) {
  if (code == absl::StatusCode::kCancelled) return "canceled";
  return absl::AsciiStrToLower(absl::StatusCodeToString(code));
}

struct Metrics::Method {
  std::array<std::array<std::atomic<uint64_t>, kCodeCount>, kProtocols.size()> calls{};
  prometheus::Histogram latency{prometheus::Histogram::BucketBoundaries{
      25e-6, 1e-4, 25e-5, 5e-4, 1e-3, 2e-3, 4e-3, 8e-3, 0.016, 0.05, 0.25, 1, 10}};
};

Metrics::Metrics(const google::protobuf::ServiceDescriptor& service)
    : service_(service), methods_(std::make_unique<Method[]>(service.method_count())) {}

Metrics::~Metrics() = default;

void Metrics::CountCall(int method, Protocol protocol, absl::StatusCode code) {
  methods_[method].calls[static_cast<size_t>(protocol)][static_cast<size_t>(code)].fetch_add(
      1, std::memory_order_relaxed);
}

void Metrics::ObserveLatency(int method, std::chrono::duration<double> latency) {
  methods_[method].latency.Observe(latency.count());
}

std::string Metrics::Render(const Stats& stats, uint64_t calls_in_flight) const {
  MetricFamily calls{
      .name = "splatcollide_calls_total", .help = "Calls ended.", .type = MetricType::Counter};
  MetricFamily latency{.name = "splatcollide_call_latency_seconds",
                       .help = "From reading a request to having its reply.",
                       .type = MetricType::Histogram};
  for (int index = 0; index < service_.method_count(); ++index) {
    const prometheus::ClientMetric::Label method{"method", service_.method(index)->name()};
    prometheus::ClientMetric histogram = methods_[index].latency.Collect();
    histogram.label = {method};
    if (histogram.histogram.sample_count > 0) latency.metric.push_back(std::move(histogram));

    for (const Protocol protocol : kProtocols) {
      for (size_t code = 0; code < kCodeCount; ++code) {
        const uint64_t count = methods_[index].calls[static_cast<size_t>(protocol)][code];
        if (count == 0) continue;
        prometheus::ClientMetric& counter = calls.metric.emplace_back();
        counter.label = {method,
                         {"protocol", std::string(ProtocolName(protocol))},
                         {"code", CodeName(static_cast<absl::StatusCode>(code))}};
        counter.counter.value = static_cast<double>(count);
      }
    }
  }

  constexpr MetricType kGauge = MetricType::Gauge;
  constexpr MetricType kCounter = MetricType::Counter;
  return prometheus::TextSerializer().Serialize({
      calls,
      latency,
      Single(kGauge, "splatcollide_calls_in_flight", "Calls under way.", calls_in_flight),
      Single(kGauge, "splatcollide_streams", "Open streams.", stats.streams),
      Single(kGauge, "splatcollide_sessions", "Sessions in memory.", stats.sessions),
      Single(kGauge, "splatcollide_bodies", "Bodies in all sessions.", stats.bodies),
      Single(kGauge, "splatcollide_memory_bytes", "Memory that counts against max_total_bytes.",
             stats.memory_bytes),
      Single(kGauge, "splatcollide_max_frame_age_seconds",
             "The age of the stalest session's latest frame.", stats.max_frame_age_seconds),
      Single(kCounter, "splatcollide_frames_taken_total", "Frames that took effect.",
             stats.frames_taken),
      Single(kCounter, "splatcollide_frames_dropped_total", "Frames that a newer one overtook.",
             stats.frames_dropped),
      Single(kCounter, "splatcollide_sessions_expired_total", "Idle sessions that left memory.",
             stats.sessions_expired),
      Single(kCounter, "splatcollide_saves_total", "Sessions saved.", stats.saves),
      Single(kCounter, "splatcollide_save_failures_total", "Saves that failed.",
             stats.save_failures),
      Single(kCounter, "splatcollide_load_failures_total", "Saved sessions that did not load.",
             stats.load_failures),
      Single(kCounter, "splatcollide_damaged_files_total", "Saved sessions set aside as damaged.",
             stats.damaged_files),
      Single(kGauge, "process_resident_memory_bytes", "Resident memory.", ResidentBytes()),
      Single(kCounter, "process_cpu_seconds_total", "User and system CPU time.",
             static_cast<double>(std::clock()) / CLOCKS_PER_SEC),
  });
}

}  // namespace splatcollide::server
