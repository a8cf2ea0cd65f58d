#include "splatcollide/client/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <random>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "splatcollide/v1/service.pb.h"

namespace splatcollide::client {
namespace {

using Clock = std::chrono::system_clock;
using google::protobuf::Message;
using Stub = grpc::TemplatedGenericStub<Message, Message>;

constexpr std::chrono::milliseconds kFirstBackoff(100);
constexpr std::chrono::milliseconds kLongestBackoff(1000);
// A connection that was dropped in silence fails within the sum of these.
constexpr int kPingIntervalMs = 10'000;
constexpr int kPingTimeoutMs = 10'000;
// Stands for "no timeout", and cannot overflow a deadline.
constexpr std::chrono::milliseconds kForever = std::chrono::years(100);

// gRPC aborts on a header that is not printable ASCII.
std::string PercentEncode(const std::string& text) {
  std::string encoded;
  for (const unsigned char c : text) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~') {
      encoded.push_back(static_cast<char>(c));
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", c);
    }
  }
  return encoded;
}

absl::Status ToStatus(const grpc::Status& status) {
  // gRPC's own answer to a call that reaches a server as it stops.
  if (status.error_code() == grpc::StatusCode::CANCELLED && status.error_message() == "CANCELLED") {
    return absl::UnavailableError("the server is shutting down");
  }
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

struct CallKind {
  const char* name;
  bool streams_requests;
  bool streams_replies;
};
constexpr CallKind kUnary{"unary", false, false};
constexpr CallKind kServerStreaming{"server-streaming", false, true};
constexpr CallKind kClientStreaming{"client-streaming", true, false};

// Every RPC has a request type of its own, so the type names the method.
absl::StatusOr<std::string> FindMethod(const Message& request, const Message& response,
                                       const CallKind& kind) {
  const auto& service = *v1::ExchangeRequest::descriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    const auto& method = *service.method(i);
    if (method.input_type() == request.GetDescriptor() &&
        method.output_type() == response.GetDescriptor() &&
        method.client_streaming() == kind.streams_requests &&
        method.server_streaming() == kind.streams_replies) {
      return absl::StrCat("/", service.full_name(), "/", method.name());
    }
  }
  return absl::InvalidArgumentError(absl::StrCat("no ", kind.name, " RPC takes ",
                                                 request.GetTypeName(), " and returns ",
                                                 response.GetTypeName()));
}

// Repeating the others after a lost reply could undo another client's work, or report a false
// error.
bool IsSafeToRepeat(const Message& request) {
  const auto* type = request.GetDescriptor();
  return type != v1::CloseSessionRequest::descriptor() &&
         type != v1::ClearMemoryRequest::descriptor() && type != v1::PushFrameRequest::descriptor();
}

void EnsureRequestId(Message& request) {
  const auto* field = request.GetDescriptor()->FindFieldByName("request_id");
  if (field == nullptr) return;
  if (request.GetReflection()->GetString(request, field).empty()) {
    thread_local std::random_device random;
    request.GetReflection()->SetString(
        &request, field, absl::StrFormat("%08x%08x%08x", random(), random(), random()));
  }
}

// gRPC works on a reconnection only while something waits for it, or else every 5 s.
void Pause(grpc::Channel& channel, std::chrono::milliseconds time) {
  const Clock::time_point end = Clock::now() + time;
  channel.WaitForConnected(end);
  std::this_thread::sleep_until(end);
}

// Waits for one operation at a time.
class Waiter {
 public:
  ~Waiter() {
    queue_.Shutdown();
    while (queue_.Next(&tag_, &ok_)) {
    }
  }

  grpc::CompletionQueue* queue() { return &queue_; }
  bool timed_out() const { return timed_out_; }

  bool Wait() { return queue_.Next(&tag_, &ok_) && ok_; }

  // Cancels the call if the operation takes too long.
  bool Wait(grpc::ClientContext& context, std::chrono::milliseconds timeout) {
    if (queue_.AsyncNext(&tag_, &ok_, Clock::now() + timeout) != grpc::CompletionQueue::TIMEOUT) {
      return ok_;
    }
    timed_out_ = true;
    context.TryCancel();
    Wait();
    return false;
  }

 private:
  grpc::CompletionQueue queue_;
  void* tag_ = nullptr;
  bool ok_ = false;
  bool timed_out_ = false;
};

// A streaming call, in which each operation has `timeout` unless it is given its own.
class Stream {
 public:
  Stream(const std::shared_ptr<grpc::Channel>& channel, const std::string& method,
         const std::function<void(grpc::ClientContext&)>& add_headers,
         std::chrono::milliseconds timeout)
      : timeout_(timeout) {
    add_headers(context_);
    call_ = Stub(channel).PrepareCall(&context_, method, waiter_.queue());
  }

  // These return whether the stream is still open.
  bool Start() {
    call_->StartCall(&waiter_);
    return waiter_.Wait(context_, timeout_);
  }
  bool Write(const Message& request, bool is_last) {
    call_->Write(request, is_last ? grpc::WriteOptions().set_last_message() : grpc::WriteOptions(),
                 &waiter_);
    return waiter_.Wait(context_, timeout_);
  }
  bool Read(Message& response, std::chrono::milliseconds timeout) {
    call_->Read(&response, &waiter_);
    return waiter_.Wait(context_, timeout);
  }

  void Cancel() { context_.TryCancel(); }
  absl::Status Finish() {
    grpc::Status status;
    call_->Finish(&status, &waiter_);
    waiter_.Wait(context_, timeout_);
    return waiter_.timed_out() ? absl::DeadlineExceededError("the stream stalled")
                               : ToStatus(status);
  }

 private:
  std::chrono::milliseconds timeout_;
  Waiter waiter_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> call_;
};

absl::Status CheckOptions(const std::string& address, const ConnectOptions& options) {
  if (address.empty() || address.starts_with("http://") || address.starts_with("https://")) {
    return absl::InvalidArgumentError(
        absl::StrCat("address: got '", address, "'; expected HOST:PORT or unix:PATH"));
  }
  if (!std::ranges::all_of(options.token, absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("token: expected printable ASCII with no spaces");
  }
  if (options.timeout.count() <= 0 || options.connect_timeout.count() <= 0) {
    return absl::InvalidArgumentError("timeout and connect_timeout must be above 0");
  }
  if (options.tls && options.tls->certificate_chain.empty() != options.tls->private_key.empty()) {
    return absl::InvalidArgumentError("tls: a client certificate and its key go together");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Connection> Connection::Open(const std::string& address,
                                            const ConnectOptions& options) {
  if (absl::Status status = CheckOptions(address, options); !status.ok()) return status;
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, static_cast<int>(kFirstBackoff.count()));
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, static_cast<int>(kLongestBackoff.count()));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  arguments.SetInt("grpc.http2.ping_timeout_ms", kPingTimeoutMs);  // Later gRPCs wait this long.
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  const auto credentials =
      options.tls ? grpc::SslCredentials({.pem_root_certs = options.tls->root_certificates,
                                          .pem_private_key = options.tls->private_key,
                                          .pem_cert_chain = options.tls->certificate_chain})
                  : grpc::InsecureChannelCredentials();

  Connection connection;
  connection.channel_ = grpc::CreateCustomChannel(address, credentials, arguments);
  connection.token_ = options.token;
  connection.timeout_ = std::min(options.connect_timeout, kForever);
  if (!connection.channel_->WaitForConnected(Clock::now() + connection.timeout_)) {
    // Only a call reveals why.
    const absl::Status cause =
        connection.Call<v1::ListSessionsResponse>(v1::ListSessionsRequest()).status();
    if (connection.channel_->GetState(/*try_to_connect=*/false) != GRPC_CHANNEL_READY) {
      return absl::UnavailableError(absl::StrCat("cannot connect to ", address,
                                                 options.tls ? " with" : " without",
                                                 " TLS: ", cause.message()));
    }
  }
  connection.timeout_ = std::min(options.timeout, kForever);
  connection.reconnect_timeout_ = std::min(options.reconnect_timeout, kForever);
  return connection;
}

void Connection::AddHeaders(grpc::ClientContext& context, const Route& route) const {
  if (!token_.empty()) context.AddMetadata("authorization", "Bearer " + token_);
  if (!route.session.empty()) {
    context.AddMetadata("x-splatcollide-session", PercentEncode(route.session));
  }
  if (!route.instance_id.empty()) {
    context.AddMetadata("x-splatcollide-instance", PercentEncode(route.instance_id));
  }
}

absl::Status Connection::CallUnary(Message& request, const Route& route, Message& response) const {
  const auto method = FindMethod(request, response, kUnary);
  if (!method.ok()) return method.status();
  EnsureRequestId(request);
  const auto deadline = Clock::now() + timeout_;
  std::optional<Clock::time_point> give_up;
  for (auto backoff = kFirstBackoff;; backoff = std::min(2 * backoff, kLongestBackoff)) {
    Waiter waiter;
    grpc::ClientContext context;
    AddHeaders(context, route);
    context.set_deadline(deadline);
    grpc::Status status;
    const auto call = Stub(channel_).PrepareUnaryCall(&context, *method, request, waiter.queue());
    call->StartCall();
    call->Finish(&response, &status, &waiter);
    waiter.Wait();
    if (!give_up) give_up = std::min(deadline, Clock::now() + reconnect_timeout_);
    if (!absl::IsUnavailable(ToStatus(status)) || !IsSafeToRepeat(request) ||
        Clock::now() + backoff >= *give_up) {
      return ToStatus(status);
    }
    Pause(*channel_, backoff);
  }
}

absl::Status Connection::ReadStream(const Message& request, const Route& route, Message& response,
                                    const std::function<bool()>& on_reply) const {
  if (request.GetDescriptor() != v1::WatchRequest::descriptor()) {
    return ReadOnce(request, route, response, timeout_, on_reply);
  }
  // A watch starts with the whole world, so a new one takes up where a broken one left off.
  Clock::time_point give_up = Clock::time_point::min();
  while (true) {
    bool answered = false;
    absl::Status status = ReadOnce(request, route, response, kForever, [&] {
      answered = true;
      return on_reply();
    });
    if (answered) give_up = Clock::now() + timeout_;
    if (!absl::IsUnavailable(status) || Clock::now() >= give_up) return status;
    Pause(*channel_, kFirstBackoff);
  }
}

absl::Status Connection::WriteStream(const Message& request, const Route& route, Message& response,
                                     const std::function<bool()>& fill) const {
  const auto method = FindMethod(request, response, kClientStreaming);
  if (!method.ok()) return method.status();
  Stream stream(channel_, *method, [&](auto& context) { AddHeaders(context, route); }, timeout_);
  for (bool more = stream.Start(); more;) {
    const bool is_last = !fill();
    more = stream.Write(request, is_last) && !is_last;
  }
  stream.Read(response, timeout_);
  return stream.Finish();
}

absl::Status Connection::ReadOnce(const Message& request, const Route& route, Message& response,
                                  std::chrono::milliseconds reply_timeout,
                                  const std::function<bool()>& on_reply) const {
  const auto method = FindMethod(request, response, kServerStreaming);
  if (!method.ok()) return method.status();
  Stream stream(channel_, *method, [&](auto& context) { AddHeaders(context, route); }, timeout_);
  const bool asked = stream.Start() && stream.Write(request, /*is_last=*/true);
  bool stopped = false;
  while (asked && !stopped && stream.Read(response, reply_timeout)) stopped = !on_reply();
  if (stopped) stream.Cancel();
  const absl::Status status = stream.Finish();
  return stopped ? absl::OkStatus() : status;
}

}  // namespace splatcollide::client
