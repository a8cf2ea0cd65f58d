#include "rpc/grpc_server.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/byte_buffer.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <string>
#include <unordered_map>
#include <utility>

#include "gateway/gzip.h"
#include "gateway/log.h"
#include "net/acceptor.h"
#include "net/lent_connections.h"
#include "rpc/blocking_call.h"
#include "rpc/standard_services.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

using google::protobuf::MethodDescriptor;

// A reply this small leaves in one packet with its status. A larger one is written while its call
// still counts against the limits, since a client may never read it.
constexpr size_t kSmallReplyBytes = size_t{32} << 10U;
// A peer that vanished holds its streams for at most the sum of these.
constexpr int kPingIntervalMs = 30'000;
constexpr int kPingTimeoutMs = 20'000;
constexpr int kMinClientPingIntervalMs = 1000;  // Whether or not a call is open.
// A connection that never speaks gives its place up after this.
constexpr int kHandshakeTimeoutMs = 10'000;
// For the last replies to leave before the connections close.
constexpr std::chrono::milliseconds kShutdownGrace(250);

class GrpcStream final : public MessageStream {
 public:
  GrpcStream(const MethodDescriptor& method, BlockingCall& call, Gateway& gateway)
      : method_(method), call_(call), gateway_(gateway), buffer_(gateway) {}

  absl::StatusOr<bool> Read(google::protobuf::Message& request) override {
    buffer_.Release();
    grpc::ByteBuffer received;
    if (!call_.Read(received)) return false;
    RETURN_IF_ERROR(buffer_.GrowTo(received.Length()));
    grpc::Slice flat;
    if (!received.TrySingleSlice(&flat).ok() && !received.DumpToSingleSlice(&flat).ok()) {
      return absl::InternalError("cannot read the request");
    }
    received.Clear();
    std::string_view bytes(reinterpret_cast<const char*>(flat.begin()), flat.size());
    std::string inflated;
    if (IsGzip(bytes)) {
      ASSIGN_OR_RETURN(
          inflated, Gunzip(bytes, [&](uint64_t size) {
            RETURN_IF_ERROR(CheckLimit("the request's size in bytes", size, "largest request",
                                       gateway_.service_limits().MaxRequestBytes()));
            return buffer_.GrowTo(flat.size() + size);
          }));
      bytes = inflated;
    }
    RETURN_IF_ERROR(ParseRequest(bytes, gateway_.service_limits(), request));
    return true;
  }

  bool Write(const google::protobuf::Message& response) override {
    const size_t size = response.ByteSizeLong();
    if (size > INT_MAX) return false;
    grpc_slice filled = grpc_slice_malloc(size);
    response.SerializeWithCachedSizesToArray(GRPC_SLICE_START_PTR(filled));
    const grpc::Slice slice(filled, grpc::Slice::STEAL_REF);
    grpc::ByteBuffer reply(&slice, 1);
    if (method_.server_streaming() || size > kSmallReplyBytes) return call_.Write(reply);
    last_reply_.Swap(&reply);
    return true;
  }

  void Cancel() override { call_.context().TryCancel(); }

  void Finish(const absl::Status& status) {
    buffer_.Release();
    if (!status.ok()) last_reply_.Clear();
    call_.Finish({static_cast<grpc::StatusCode>(status.code()), std::string(status.message())},
                 last_reply_);
  }

 private:
  const MethodDescriptor& method_;
  BlockingCall& call_;
  Gateway& gateway_;
  Gateway::Buffer buffer_;
  grpc::ByteBuffer last_reply_;
};

Caller CallerOf(BlockingCall& call) {
  const grpc::ServerContext& context = call.context();
  Caller caller{.protocol = Protocol::kGrpc};
  caller.header = [&context](const char* name) -> std::optional<std::string> {
    const auto found = context.client_metadata().find(name);
    if (found == context.client_metadata().end()) return std::nullopt;
    return std::string(found->second.data(), found->second.size());
  };
  caller.gone = [&call] { return call.gone(); };
  const auto left = context.deadline() - std::chrono::system_clock::now();
  if (left < std::chrono::years(1)) caller.deadline = SteadyClock::now() + left;
  return caller;
}

// Finds a call's method by its path. On the wire every kind of call is a pair of streams, and as
// such its request stays unread until its token is checked.
class Methods {
 public:
  using Handler =
      std::function<absl::Status(const MethodDescriptor&, const Caller&, MessageStream&)>;

  explicit Methods(Gateway& gateway) : gateway_(gateway) {}

  void Add(const std::string& name, const google::protobuf::ServiceDescriptor& service,
           const Handler& handler) {
    for (int index = 0; index < service.method_count(); ++index) {
      const MethodDescriptor* method = service.method(index);
      by_path_[absl::StrCat("/", name, "/", method->name())] = {method, handler};
    }
  }

  void Serve(BlockingCall& call) const {
    const std::string& path = call.context().method();
    const auto found = by_path_.find(path);
    if (found == by_path_.end()) {
      return call.Finish({grpc::StatusCode::UNIMPLEMENTED, "there is no method " + Quoted(path)});
    }
    const auto& [method, handler] = found->second;
    GrpcStream stream(*method, call, gateway_);
    stream.Finish(handler(*method, CallerOf(call), stream));
  }

 private:
  Gateway& gateway_;
  std::unordered_map<std::string, std::pair<const MethodDescriptor*, Handler>> by_path_;
};

std::shared_ptr<grpc::ServerCredentials> Credentials(const std::optional<TlsIdentity>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({tls->key_pem, tls->certificate_pem});
  return grpc::SslServerCredentials(options);
}

void Configure(grpc::ServerBuilder& builder, const Gateway& gateway) {
  builder.SetMaxReceiveMessageSize(
      static_cast<int>(std::min<uint64_t>(gateway.service_limits().MaxRequestBytes(), INT_MAX)));
  // Bounds the requests that are still arriving, which the gateway has not seen yet.
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(gateway.limits().max_buffered_bytes));
  // gRPC would inflate a message whole before it looks at its size, so GrpcStream inflates.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  builder.SetCompressionAlgorithmSupportStatus(GRPC_COMPRESS_DEFLATE, false);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kMinClientPingIntervalMs);
}

}  // namespace

void CaptureLibraryLogs() {
  gpr_set_log_function([](gpr_log_func_args* record) {
    const std::string line = absl::StrCat("gRPC: ", record->message);
    record->severity == GPR_LOG_SEVERITY_ERROR ? LogWarning(line) : LogDebug(line);
  });
  // Protobuf reports malformed requests, of which their senders hear anyway.
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel level, const char*, int, const std::string& message) {
        const std::string line = "protobuf: " + message;
        level == google::protobuf::LOGLEVEL_FATAL ? LogError(line) : LogDebug(line);
      });
}

struct GrpcServer::State {
  explicit State(Gateway& gateway) : health(gateway), methods(gateway) {}

  // Adds a thread that takes calls and runs them. False if there is none to be had.
  bool AddListener() {
    return workers.Run([this] {
      while (listeners < Workers::kMaxSpareThreads && ServeNextCall()) {
      }
    });
  }

  // False once the server has shut down.
  bool ServeNextCall() {
    // Running out of memory must not end the last thread that listens.
    bool serving = true;
    CatchExhaustion([&] {
      std::unique_ptr<BlockingCall> call;
      {
        ++listeners;
        const absl::Cleanup leave = [this] { --listeners; };
        call = BlockingCall::Accept(any_method, *arrivals);
      }
      serving = call != nullptr;
      if (!serving) return absl::OkStatus();
      // The call may last for hours, so another thread must be there for the next.
      if (listeners > 0 || AddListener()) {
        methods.Serve(*call);
      } else {
        call->Finish({grpc::StatusCode::RESOURCE_EXHAUSTED, "the server is out of threads"});
      }
      return absl::OkStatus();
    }).IgnoreError();
    return serving;
  }

  Health health;
  Methods methods;
  grpc::AsyncGenericService any_method;
  std::unique_ptr<grpc::ServerCompletionQueue> arrivals;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> inlet;
  std::unique_ptr<grpc::Server> server;
  std::atomic<size_t> listeners = 0;  // Threads that wait for a call.
  std::unique_ptr<EventLoop> loop = std::make_unique<EventLoop>();
  Workers& workers = loop->workers();  // Still in use while the loop is being destroyed.
  std::optional<Acceptor> acceptor;
};

absl::StatusOr<std::unique_ptr<GrpcServer>> GrpcServer::Start(Address address,
                                                              const std::optional<TlsIdentity>& tls,
                                                              uint64_t max_connections,
                                                              Gateway& gateway) {
  // gRPC's own listener has no limit on connections, and stops for good when one accept fails.
  ASSIGN_OR_RETURN(Descriptor listener, address.ListenOnBothFamilies());

  auto state = std::make_unique<State>(gateway);
  state->methods.Add(Service::Descriptor().full_name(), Service::Descriptor(),
                     std::bind_front(&Gateway::Call, &gateway));
  state->methods.Add(Health::Descriptor().full_name(), Health::Descriptor(),
                     std::bind_front(&Health::Call, &state->health));
  for (const char* name : kReflectionServiceNames) {
    state->methods.Add(
        name, ReflectionDescriptor(),
        [&gateway](const MethodDescriptor&, const Caller& caller, MessageStream& stream) {
          return Reflect(gateway, caller, stream);
        });
  }

  grpc::ServerBuilder builder;
  Configure(builder, gateway);
  builder.RegisterAsyncGenericService(&state->any_method);
  state->arrivals = builder.AddCompletionQueue();
  state->inlet = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, Credentials(tls));
  state->server = builder.BuildAndStart();
  if (!state->server) return absl::UnavailableError("cannot serve on " + address.ToString());
  auto take = [&inlet = *state->inlet,
               open = LentConnections(max_connections)](Descriptor connection) mutable {
    if (!open.Add(connection.get())) return;
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
    parameters.fd = connection.Release();
    inlet.HandleNewConnection(&parameters);
  };
  state->acceptor.emplace(*state->loop, address, std::move(listener), std::move(take));
  std::unique_ptr<GrpcServer> started(new GrpcServer(address, std::move(state)));
  if (!started->state_->AddListener()) return absl::ResourceExhaustedError("no thread for calls");
  return started;
}

GrpcServer::GrpcServer(const Address& address, std::unique_ptr<State> state)
    : address_(address), state_(std::move(state)) {}

GrpcServer::~GrpcServer() {
  state_->acceptor.reset();
  state_->server->Shutdown(std::chrono::system_clock::now() + kShutdownGrace);
  state_->loop = nullptr;  // Waits for the calls and the listeners, which use the queue.
  state_->arrivals->Shutdown();
}

}  // namespace splatcollide::server
