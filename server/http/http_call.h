// What Connect and gRPC-Web have in common: one request in an HTTP body, and replies to it.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "gateway/gateway.h"
#include "http/connection.h"

namespace splatcollide::server {

struct CallRoute {
  HttpConnection& connection;
  Gateway& gateway;
  const google::protobuf::MethodDescriptor& method;
  std::string content_type;  // In lower case, without parameters.
  uint64_t max_json_bytes;
};

struct BodyFormat {
  bool json = false;
  bool enveloped = false;
  bool base64 = false;
  const char* encoding_header = nullptr;  // The header that may say "gzip".
};

// A byte of flags, the payload's size as a big-endian uint32, and the payload.
std::string Envelope(uint8_t flags, std::string_view payload);

class HttpCall : public MessageStream {
 public:
  HttpCall(const CallRoute& route, Protocol protocol, const BodyFormat& format)
      : route_(route), protocol_(protocol), format_(format), buffer_(route.gateway) {}

  // Runs the call, and answers the request.
  void Serve();

  absl::StatusOr<bool> Read(google::protobuf::Message& request) final;
  bool Write(const google::protobuf::Message& response) final;
  void Cancel() final { route_.connection.socket().Abort(); }

 protected:
  [[nodiscard]] HttpConnection& connection() const { return route_.connection; }

 private:
  // Checks the protocol's own headers, and returns the time that they allow the call.
  virtual absl::StatusOr<std::optional<SteadyClock::duration>> ReadTimeout() = 0;
  // False once the caller has gone.
  virtual bool Send(std::string message) = 0;
  virtual void Finish(const absl::Status& status) = 0;

  absl::Status Run();
  [[nodiscard]] absl::Status CheckSize(uint64_t bytes) const;
  absl::StatusOr<std::string> ReadBody();
  absl::Status StartHeartbeatIfAsked();

  const CallRoute& route_;
  const Protocol protocol_;
  const BodyFormat format_;
  Gateway::Buffer buffer_;
  bool gzip_ = false;
  bool read_ = false;
  std::mutex send_mutex_;
  // A browser cannot ping, so a quiet stream looks like a dead one unless the server speaks.
  std::optional<Ticker> heartbeat_;
};

}  // namespace splatcollide::server
