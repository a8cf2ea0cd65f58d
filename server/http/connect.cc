#include "http/connect.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.h>

#include <optional>
#include <string>
#include <utility>

#include "gateway/log.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

constexpr uint8_t kEndOfStreamFlag = 2;
constexpr uint64_t kMaxTimeoutMs = 9'999'999'999;

int HttpStatus(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kOutOfRange:
      return 400;
    case absl::StatusCode::kUnauthenticated:
      return 401;
    case absl::StatusCode::kPermissionDenied:
      return 403;
    case absl::StatusCode::kNotFound:
      return 404;
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kAborted:
      return 409;
    case absl::StatusCode::kResourceExhausted:
      return 429;
    case absl::StatusCode::kCancelled:
      return 499;
    case absl::StatusCode::kUnimplemented:
      return 501;
    case absl::StatusCode::kUnavailable:
      return 503;
    case absl::StatusCode::kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

std::string ErrorJson(const absl::Status& status) {
  return absl::StrCat(R"({"code":")", CodeName(status.code()), R"(","message":)",
                      JsonString({status.message().data(), status.message().size()}), "}");
}

const char* ContentType(bool streaming, bool json) {
  if (streaming) return json ? "application/connect+json" : "application/connect+proto";
  return json ? "application/json" : "application/proto";
}

class ConnectCall final : public HttpCall {
 public:
  ConnectCall(const CallRoute& route, bool streaming, bool json)
      : HttpCall(route, Protocol::kConnect,
                 {.json = json,
                  .enveloped = streaming,
                  .encoding_header = streaming ? "connect-content-encoding" : "content-encoding"}),
        content_type_(ContentType(streaming, json)),
        streaming_(streaming) {}

 private:
  absl::StatusOr<std::optional<SteadyClock::duration>> ReadTimeout() override {
    const std::string version = connection().Header("connect-protocol-version").value_or("1");
    if (version != "1") return Invalid("connect-protocol-version", Quoted(version), "1");
    const std::optional<std::string> text = connection().Header("connect-timeout-ms");
    if (!text) return std::optional<SteadyClock::duration>();
    uint64_t milliseconds = 0;
    if (!absl::SimpleAtoi(*text, &milliseconds) || milliseconds > kMaxTimeoutMs) {
      return Invalid("connect-timeout-ms", Quoted(*text), "a number of at most 10 digits");
    }
    return std::optional<SteadyClock::duration>(std::chrono::milliseconds(milliseconds));
  }

  bool Send(std::string message) override {
    if (streaming_) return SendEnvelope(0, message);
    reply_ = std::move(message);
    return true;
  }

  void Finish(const absl::Status& status) override {
    if (streaming_) {
      SendEnvelope(kEndOfStreamFlag, status.ok() ? "{}" : R"({"error":)" + ErrorJson(status) + "}");
      connection().EndStream();
    } else if (status.ok()) {
      connection().Send(200, content_type_, reply_);
    } else {
      SendError(connection(), status);
    }
  }

  bool SendEnvelope(uint8_t flags, const std::string& message) {
    if (!std::exchange(began_, true)) connection().BeginStream(content_type_);
    return connection().SendChunk(Envelope(flags, message));
  }

  const char* const content_type_;
  const bool streaming_;
  bool began_ = false;
  std::string reply_;
};

}  // namespace

void SendError(HttpConnection& connection, const absl::Status& status, int http_status) {
  if (absl::IsUnauthenticated(status)) connection.SetHeader("WWW-Authenticate", "Bearer");
  connection.Send(http_status != 0 ? http_status : HttpStatus(status.code()), "application/json",
                  ErrorJson(status) + "\n");
}

void ServeConnect(const CallRoute& route) {
  const bool streaming = route.method.server_streaming() || route.method.client_streaming();
  const std::string json_type = ContentType(streaming, true);
  const std::string binary_type = ContentType(streaming, false);
  if (route.content_type == json_type || route.content_type == binary_type) {
    return ConnectCall(route, streaming, route.content_type == json_type).Serve();
  }
  const std::string accepted = json_type + ", " + binary_type + ", application/grpc-web";
  route.connection.SetHeader("Accept-Post", accepted);
  SendError(route.connection,
            Invalid("content-type", Quoted(route.content_type), "one of " + accepted), 415);
}

}  // namespace splatcollide::server
