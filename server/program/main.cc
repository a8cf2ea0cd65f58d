// splatcollide-server: starts the listeners, waits for a signal, and stops in good order.
#include <absl/strings/str_cat.h>
#include <oneapi/tbb/global_control.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "gateway/gateway.h"
#include "gateway/log.h"
#include "http/http_server.h"
#include "program/flags.h"
#include "program/resources.h"
#include "rpc/grpc_server.h"
#include "sessions/errors.h"
#include "splatcollide/simd.h"

namespace splatcollide::server {
namespace {

constexpr std::chrono::seconds kHealthCheckTimeout(3);

// Asks /healthz, or with no HTTP port just knocks at the gRPC one.
absl::Status CheckHealth(const Config& config) {
  const Address& address = config.http_address ? *config.http_address : *config.grpc_address;
  const Socket::Deadline deadline = SteadyClock::now() + kHealthCheckTimeout;
  ASSIGN_OR_RETURN(Descriptor connection, address.Connect());
  EventLoop loop;
  Socket socket(loop, std::move(connection));
  bool healthy = socket.AwaitConnected(deadline);
  if (healthy && config.http_address) {
    socket.WriteSome(std::string_view("GET /healthz HTTP/1.0\r\n\r\n"), deadline);
    std::array<char, 512> reply{};
    healthy = std::string_view(reply.data(), socket.ReadSome(reply, deadline))
                  .starts_with("HTTP/1.1 200 ");
  }
  if (healthy) return absl::OkStatus();
  return absl::UnavailableError("no healthy server at " + address.ToString());
}

// Must run before any thread starts, so that all inherit the mask and only sigwait sees these.
sigset_t BlockSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A closed pipe and a file-size limit are errors to report, not reasons to die.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return signals;
}

void LogFromService(Severity severity, const std::string& message) {
  if (severity == Severity::kInfo) LogInfo(message);
  if (severity == Severity::kWarning) LogWarning(message);
  if (severity == Severity::kError) LogError(message);
}

void Announce(const char* protocol, const Address& address, const Config& config) {
  if (!address.is_loopback() && !address.is_unix() && config.token_file.empty()) {
    LogWarning(absl::StrCat(protocol, " is open beyond loopback without a token: anyone who can ",
                            "reach it can read and change every session; see --token_file"));
  }
  LogInfo(absl::StrCat(protocol, " listening on ", address.ToString()));
}

void ReloadTokens(const Config& config, Gateway& gateway) {
  absl::StatusOr<Tokens> tokens = Tokens::Load(config.token_file);
  if (!tokens.ok()) {
    return LogError(absl::StrCat("Keeping the earlier tokens: ", tokens.status().message()));
  }
  const size_t count = tokens->size();
  gateway.SetTokens(*std::move(tokens));
  LogInfo(absl::StrCat("Tokens reloaded: ", count));
}

// Returns at SIGINT or SIGTERM, or once the parent has gone. Meanwhile it reloads tokens on SIGHUP,
// and gives freed memory back.
void WaitForStop(const Config& config, const Service& service, Gateway& gateway,
                 const sigset_t& signals) {
  constexpr timespec kTrimPeriod{.tv_sec = 2};
  // PR_SET_PDEATHSIG would also fire when only the thread that started the server ends.
  constexpr timespec kParentPollPeriod{.tv_nsec = 100'000'000};
  const bool tied = config.parent_pid != 0;
  HeapTrimmer trimmer;
  SteadyClock::time_point next_trim;
  while (!tied || getppid() == config.parent_pid) {
    const int signal = sigtimedwait(&signals, nullptr, tied ? &kParentPollPeriod : &kTrimPeriod);
    if (signal == SIGINT || signal == SIGTERM) return;
    if (signal == SIGHUP && !config.token_file.empty()) ReloadTokens(config, gateway);
    if (SteadyClock::now() < next_trim) continue;
    next_trim = SteadyClock::now() + std::chrono::seconds(kTrimPeriod.tv_sec);
    trimmer.TrimIfSlack(service.stats().memory_bytes);
  }
}

// Returns once every call has ended.
absl::Status Serve(const Config& config, const std::optional<TlsIdentity>& tls, Service& service,
                   Gateway& gateway, const sigset_t& signals) {
  std::unique_ptr<HttpServer> http;
  std::unique_ptr<GrpcServer> grpc;
  if (config.http_address) {
    auto started = HttpServer::Start({gateway, config.http, *config.http_address, tls});
    RETURN_IF_ERROR(Prefixed("--http: ", started.status()));
    http = *std::move(started);
  }
  if (config.grpc_address) {
    auto started =
        GrpcServer::Start(*config.grpc_address, tls, config.max_grpc_connections, gateway);
    RETURN_IF_ERROR(Prefixed("--grpc: ", started.status()));
    grpc = *std::move(started);
  }
  gateway.set_ready(true);
  if (grpc) Announce("gRPC", grpc->address(), config);
  if (http) Announce("HTTP", http->address(), config);

  WaitForStop(config, service, gateway, signals);
  gateway.set_ready(false);
  LogInfo("Shutting down");
  if (config.drain_delay.count() > 0) {
    const SteadyClock::time_point end_of_delay = SteadyClock::now() + config.drain_delay;
    service.SaveIdleSessions();
    std::this_thread::sleep_until(end_of_delay);
  }
  gateway.Drain(config.drain_timeout);
  return absl::OkStatus();
}

absl::Status Run(int argc, char** argv) {
  ASSIGN_OR_RETURN(Config config, ReadConfig(argc, argv));
  if (config.check_health) return CheckHealth(config);

  const sigset_t signals = BlockSignals();
  FitConnectionsToOpenFiles(config);
  UseFewHeaps(config.threads);
  BoundIdleHeap();
  CaptureLibraryLogs();
  std::optional<tbb::global_control> thread_limit;
  if (config.threads > 0) {
    thread_limit.emplace(tbb::global_control::max_allowed_parallelism, config.threads);
  }

  std::optional<Tokens> tokens;
  if (!config.token_file.empty()) {
    ASSIGN_OR_RETURN(tokens, Tokens::Load(config.token_file));
  }
  std::optional<TlsIdentity> tls;
  if (!config.tls_cert.empty()) {
    ASSIGN_OR_RETURN(tls, TlsIdentity::Load(config.tls_cert, config.tls_key));
  }
  LogInfo(absl::StrCat("splatcollide-server " SPLATCOLLIDE_VERSION ", TLS ", tls ? "on" : "off",
                       ", tokens ", tokens ? "on" : "off", ", SIMD ", std::string(SimdTarget())));

  config.service.log = LogFromService;
  ASSIGN_OR_RETURN(const std::unique_ptr<Service> service, Service::Create(config.service));
  HeapTrimmer().TrimIfSlack(service->stats().memory_bytes);  // What loading the sessions left.
  Gateway gateway(*service, config.service.limits, config.gateway);
  if (tokens) gateway.SetTokens(*std::move(tokens));
  RETURN_IF_ERROR(Serve(config, tls, *service, gateway, signals));
  RETURN_IF_ERROR(service->Shutdown());
  LogInfo("Stopped");
  return absl::OkStatus();
}

}  // namespace
}  // namespace splatcollide::server

int main(int argc, char** argv) {
  const absl::Status status = splatcollide::server::Run(argc, argv);
  if (status.ok()) return EXIT_SUCCESS;
  splatcollide::server::LogError(std::string(status.message()));
  return EXIT_FAILURE;
}
