// What every call passes through, whichever protocol carried it: tokens, admission, deadlines,
// metrics and the log.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "gateway/metrics.h"
#include "gateway/tokens.h"
#include "service/service.h"

namespace splatcollide::server {

using SteadyClock = std::chrono::steady_clock;

struct GatewayLimits {
  uint64_t max_calls = 1024;                       // Under way on the whole server.
  uint64_t max_buffered_bytes = 1024 * kMebibyte;  // Over all the large requests being handled.
};

// The other end of a call.
struct Caller {
  Protocol protocol = Protocol::kGrpc;
  // The value of a request header, by its name in lower case.
  std::function<std::optional<std::string>(const char*)> header;
  // Whether the caller has left. May cost a system call; never runs on two threads at once.
  std::function<bool()> gone;
  SteadyClock::time_point deadline = SteadyClock::time_point::max();
};

class Gateway {
 public:
  // One request's share of max_buffered_bytes.
  class Buffer {
   public:
    explicit Buffer(Gateway& gateway) : gateway_(gateway) {}
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { Release(); }

    // Small requests always pass, so that large ones cannot starve them.
    absl::Status GrowTo(uint64_t request_bytes);
    void Release();

   private:
    Gateway& gateway_;
    uint64_t bytes_ = 0;
  };

  Gateway(Service& service, const Limits& service_limits, const GatewayLimits& limits);

  [[nodiscard]] const Limits& service_limits() const { return service_limits_; }
  [[nodiscard]] const GatewayLimits& limits() const { return limits_; }

  // Until this is called, every caller may do everything. Calls under way keep their grant.
  void SetTokens(Tokens tokens);
  [[nodiscard]] absl::StatusOr<Grant> Authenticate(
      const std::optional<std::string>& authorization) const;

  // Runs a method of the service. Nothing is read from `stream` unless the caller is let in.
  absl::Status Call(const google::protobuf::MethodDescriptor& method, const Caller& caller,
                    MessageStream& stream);
  // Runs other work that holds a thread, as one of max_calls.
  absl::Status Admit(const std::function<absl::Status()>& work);

  [[nodiscard]] std::string RenderMetrics() const;

  [[nodiscard]] bool ready() const { return ready_; }
  void set_ready(bool ready) { ready_ = ready; }
  // Refuses new calls, saves idle sessions, and waits up to `timeout` for the unary calls under
  // way.
  void Drain(SteadyClock::duration timeout);

 private:
  Service& service_;
  const Limits service_limits_;
  const GatewayLimits limits_;
  Metrics metrics_;
  std::atomic<std::shared_ptr<const Tokens>> tokens_;
  std::atomic<uint64_t> calls_ = 0;
  std::atomic<uint64_t> unary_calls_ = 0;
  std::atomic<uint64_t> buffered_bytes_ = 0;
  std::atomic<bool> ready_ = false;
};

}  // namespace splatcollide::server
