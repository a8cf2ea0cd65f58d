// Calls any RPC by its messages, with no gRPC header in sight.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "google/protobuf/message.h"

namespace grpc {
class Channel;
class ClientContext;
}  // namespace grpc

namespace splatcollide::client {

// PEM text, not file names.
struct TlsOptions {
  std::string root_certificates;  // Empty trusts the system's.
  std::string certificate_chain;  // With `private_key`, for servers that ask for one.
  std::string private_key;
};

struct ConnectOptions {
  std::string token;
  std::optional<TlsOptions> tls;
  // The deadline of each unary call, retries included.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(5);
  // How long a unary call is retried while the server is away.
  std::chrono::milliseconds reconnect_timeout = std::chrono::seconds(2);
};

// Tells proxies which session a call is for, and the server which instance of it is expected.
// Either may be empty.
struct Route {
  std::string session;
  std::string instance_id;
};

class Connection {
 public:
  static absl::StatusOr<Connection> Open(const std::string& address, const ConnectOptions& options);

  // Calls the unary RPC that takes `Request`. A request with a `request_id` field is given an id if
  // it has none, so that the server applies a retry once. CloseSession, ClearMemory and PushFrame
  // are never retried.
  template <typename Response, typename Request>
  absl::StatusOr<Response> Call(Request request, const Route& route = {}) const {
    Response response;
    if (absl::Status status = CallUnary(request, route, response); !status.ok()) return status;
    return response;
  }

  // Calls the server-streaming RPC that takes `Request`, and passes each reply to `on_reply` until
  // the stream ends or that returns false. The timeout applies to each reply. A watch has none, and
  // if its connection breaks it tries for that long to reconnect.
  template <typename Response, typename Request, typename OnReply>
  absl::Status Read(const Request& request, OnReply on_reply, const Route& route = {}) const {
    Response response;
    return ReadStream(request, route, response, [&] { return on_reply(response); });
  }

  // Calls the RPC that takes a stream of `Request` and has one reply. `fill` sets each request, and
  // returns whether another follows. The timeout applies to each, and the call is never retried.
  template <typename Response, typename Request, typename Fill>
  absl::StatusOr<Response> Write(Fill fill, const Route& route = {}) const {
    Request request;
    Response response;
    absl::Status status = WriteStream(request, route, response, [&] { return fill(request); });
    if (!status.ok()) return status;
    return response;
  }

  // For the RPCs that stream both ways, use the generated stub of splatcollide/v1/service.grpc.pb.h
  // on this channel, with a context that AddHeaders has given the token and the route.
  [[nodiscard]] std::shared_ptr<grpc::Channel> channel() const { return channel_; }
  void AddHeaders(grpc::ClientContext& context, const Route& route = {}) const;

 private:
  using Message = google::protobuf::Message;

  Connection() = default;

  absl::Status CallUnary(Message& request, const Route& route, Message& response) const;
  absl::Status ReadStream(const Message& request, const Route& route, Message& response,
                          const std::function<bool()>& on_reply) const;
  absl::Status WriteStream(const Message& request, const Route& route, Message& response,
                           const std::function<bool()>& fill) const;
  absl::Status ReadOnce(const Message& request, const Route& route, Message& response,
                        std::chrono::milliseconds reply_timeout,
                        const std::function<bool()>& on_reply) const;

  std::shared_ptr<grpc::Channel> channel_;
  std::string token_;
  std::chrono::milliseconds reconnect_timeout_{0};
  std::chrono::milliseconds timeout_{};
};

}  // namespace splatcollide::client
