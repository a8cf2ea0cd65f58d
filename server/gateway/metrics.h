// Prometheus metrics. Every label comes from a fixed set, never from a request.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "service/service.h"

namespace splatcollide::server {

enum class Protocol : uint8_t { kGrpc, kConnect, kGrpcWeb };

std::string_view ProtocolName(Protocol protocol);
// In lower case, as the Connect protocol spells it: "ok", "not_found", "canceled".
std::string CodeName(absl::StatusCode code);

uint64_t ResidentBytes();

// Safe to use from any number of threads. A method is its index in the service's descriptor.
class Metrics {
 public:
  explicit Metrics(const google::protobuf::ServiceDescriptor& service);
  ~Metrics();

  void CountCall(int method, Protocol protocol, absl::StatusCode code);
  void ObserveLatency(int method, std::chrono::duration<double> latency);

  // In Prometheus's text format.
  [[nodiscard]] std::string Render(const Stats& stats, uint64_t calls_in_flight) const;

 private:
  struct Method;

  const google::protobuf::ServiceDescriptor& service_;
  std::unique_ptr<Method[]> methods_;
};

}  // namespace splatcollide::server
