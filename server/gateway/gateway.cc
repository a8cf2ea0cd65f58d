#include "gateway/gateway.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "gateway/log.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

using std::chrono_literals::operator""ms;

constexpr uint64_t kSmallRequestBytes = kMebibyte;

// Answers "should this call stop?" cheaply enough for inner loops on several threads, by asking
// the transport only now and then. A short call never asks.
class Cancellation {
 public:
  explicit Cancellation(const Caller& caller) : caller_(caller) {}

  bool Due() {
    const SteadyClock::time_point now = SteadyClock::now();
    if (gone_ || now >= caller_.deadline) return true;
    if (now < next_probe_.load()) return false;
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      next_probe_ = now + kProbeInterval;
      gone_ = caller_.gone();
    }
    return gone_;
  }

 private:
  static constexpr SteadyClock::duration kProbeInterval = 2ms;

  const Caller& caller_;
  std::atomic<bool> gone_ = false;
  std::mutex mutex_;
  std::atomic<SteadyClock::time_point> next_probe_ = SteadyClock::now() + kProbeInterval;
};

// Times each reply from the latest request, so that a stream's calls count one by one and the
// time that a client takes to send or receive does not count at all.
class TimedStream final : public MessageStream {
 public:
  TimedStream(MessageStream& stream, Metrics& metrics, int method)
      : stream_(stream), metrics_(metrics), method_(method) {}

  absl::StatusOr<bool> Read(google::protobuf::Message& request) override {
    absl::StatusOr<bool> read = stream_.Read(request);
    if (read.value_or(false)) asked_at_ = SteadyClock::now();
    return read;
  }

  bool Write(const google::protobuf::Message& response) override {
    const SteadyClock::time_point asked_at = asked_at_.exchange(kAnswered);
    if (asked_at != kAnswered) metrics_.ObserveLatency(method_, SteadyClock::now() - asked_at);
    return stream_.Write(response);
  }

  void Cancel() override { stream_.Cancel(); }

 private:
  static constexpr SteadyClock::time_point kAnswered{};

  MessageStream& stream_;
  Metrics& metrics_;
  const int method_;
  std::atomic<SteadyClock::time_point> asked_at_ = kAnswered;
};

void LogCall(const google::protobuf::MethodDescriptor& method, Protocol protocol,
             const absl::Status& status) {
  const bool our_fault = absl::IsInternal(status) || absl::IsUnknown(status);
  if (!our_fault && !DebugLogEnabled()) return;
  const std::string line = absl::StrCat(method.name(), " by ", std::string(ProtocolName(protocol)),
                                        ": ", status.ToString());
  our_fault ? LogError(line) : LogDebug(line);
}

}  // namespace

absl::Status Gateway::Buffer::GrowTo(uint64_t request_bytes) {
  if (request_bytes <= std::max(bytes_, kSmallRequestBytes)) return absl::OkStatus();
  const uint64_t more = request_bytes - bytes_;
  const uint64_t limit = gateway_.limits_.max_buffered_bytes;
  bytes_ = request_bytes;
  if (gateway_.buffered_bytes_.fetch_add(more) + more <= limit) return absl::OkStatus();
  Release();
  return absl::ResourceExhaustedError(absl::StrCat("no room for a request of ", request_bytes,
                                                   " bytes beside those being handled; ",
                                                   "max_buffered_bytes is ", limit));
}

void Gateway::Buffer::Release() {
  if (bytes_ > 0) gateway_.buffered_bytes_ -= std::exchange(bytes_, 0);
}

Gateway::Gateway(Service& service, const Limits& service_limits, const GatewayLimits& limits)
    : service_(service),
      service_limits_(service_limits),
      limits_(limits),
      metrics_(Service::Descriptor()) {}

void Gateway::SetTokens(Tokens tokens) {
  tokens_ = std::make_shared<const Tokens>(std::move(tokens));
}

absl::StatusOr<Grant> Gateway::Authenticate(const std::optional<std::string>& authorization) const {
  const std::shared_ptr<const Tokens> tokens = tokens_;
  if (!tokens) return Grant{};
  return tokens->Authenticate(authorization.value_or(""));
}

absl::Status Gateway::Admit(const std::function<absl::Status()>& work) {
  const absl::Cleanup leave = [this] { --calls_; };
  RETURN_IF_ERROR(
      CheckLimit("the number of calls under way", ++calls_, "max_calls", limits_.max_calls));
  return CatchExhaustion(work);
}

absl::Status Gateway::Call(const google::protobuf::MethodDescriptor& method, const Caller& caller,
                           MessageStream& stream) {
  absl::StatusOr<Grant> grant = Authenticate(caller.header("authorization"));
  absl::Status status = grant.status();
  if (status.ok()) {
    Cancellation cancellation(caller);
    const CallContext context{.cancelled = [&cancellation] { return cancellation.Due(); },
                              .session_header = caller.header("x-splatcollide-session"),
                              .instance_header = caller.header("x-splatcollide-instance"),
                              .grant = *std::move(grant)};
    TimedStream timed(stream, metrics_, method.index());
    const bool unary = !method.client_streaming() && !method.server_streaming();
    if (unary) ++unary_calls_;
    const absl::Cleanup leave = [&] {
      if (unary) --unary_calls_;
    };
    status = Admit([&] { return service_.Call(method, context, timed); });
  }
  if (absl::IsCancelled(status) && SteadyClock::now() >= caller.deadline) {
    status = absl::DeadlineExceededError("the call's deadline passed");
  }
  metrics_.CountCall(method.index(), caller.protocol, status.code());
  LogCall(method, caller.protocol, status);
  return status;
}

std::string Gateway::RenderMetrics() const { return metrics_.Render(service_.stats(), calls_); }

void Gateway::Drain(SteadyClock::duration timeout) {
  const SteadyClock::time_point deadline = SteadyClock::now() + timeout;
  service_.Drain(deadline);
  service_.SaveIdleSessions();
  while (unary_calls_ > 0 && SteadyClock::now() < deadline) std::this_thread::sleep_for(5ms);
}

}  // namespace splatcollide::server
