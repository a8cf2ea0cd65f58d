#include "http/connect.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "gateway/log.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;

// In a stream, each message follows a byte of flags and its size as a big-endian uint32.
constexpr size_t kEnvelopeBytes = 5;
constexpr char kEndOfStreamFlag = 2;
// Protobuf's JSON parser takes a few hundred bytes for each open bracket, without a bound.
constexpr int kMaxJsonDepth = 32;
constexpr size_t kMaxQuotedErrorBytes = 400;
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

std::string Envelope(char flags, const std::string& message) {
  std::string envelope(1, flags);
  for (const unsigned shift : {24U, 16U, 8U, 0U}) {
    envelope += static_cast<char>(message.size() >> shift);
  }
  return envelope + message;
}

absl::StatusOr<std::string_view> OpenEnvelope(std::string_view body) {
  size_t size = 0;
  for (size_t i = 1; i < std::min(kEnvelopeBytes, body.size()); ++i) {
    size = size << 8U | static_cast<uint8_t>(body[i]);
  }
  if (body.size() != kEnvelopeBytes + size || body[0] != 0) {
    return absl::InvalidArgumentError(
        "a streaming call's body must be a zero byte, the message's size as a big-endian uint32, "
        "and that one message");
  }
  return body.substr(kEnvelopeBytes);
}

absl::Status CheckJsonDepth(std::string_view json) {
  int depth = 0;
  char quote = 0;  // Protobuf takes both kinds.
  for (size_t i = 0; i < json.size(); ++i) {
    const char next = json[i];
    if (quote != 0) {
      if (next == '\\') ++i;
      if (next == quote) quote = 0;
    } else if (next == '"' || next == '\'') {
      quote = next;
    } else if (next == ']' || next == '}') {
      --depth;
    } else if ((next == '[' || next == '{') && ++depth > kMaxJsonDepth) {
      return absl::InvalidArgumentError(
          absl::StrCat("the JSON nests deeper than ", kMaxJsonDepth, " levels"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> JsonToBinary(std::string_view json, const Message& type) {
  static auto* const resolver = google::protobuf::util::NewTypeResolverForDescriptorPool(
      "type.googleapis.com", google::protobuf::DescriptorPool::generated_pool());
  RETURN_IF_ERROR(CheckJsonDepth(json));
  std::string binary;
  if (json.empty()) return binary;
  const auto status = google::protobuf::util::JsonToBinaryString(
      resolver, "type.googleapis.com/" + type.GetTypeName(), {json.data(), json.size()}, &binary);
  if (status.ok()) return binary;
  // The parser repeats the offending value, however long.
  return absl::InvalidArgumentError(
      absl::StrCat("the JSON is not a ", type.GetDescriptor()->name(), ": ",
                   status.message().substr(0, kMaxQuotedErrorBytes).ToString()));
}

class ConnectStream final : public MessageStream {
 public:
  ConnectStream(HttpConnection& connection, Gateway& gateway, bool streaming, bool json,
                uint64_t max_json_bytes)
      : connection_(connection),
        limits_(gateway.service_limits()),
        buffer_(gateway),
        streaming_(streaming),
        json_(json),
        max_json_bytes_(max_json_bytes) {}

  absl::StatusOr<bool> Read(Message& request) override {
    if (std::exchange(read_, true)) return false;
    ASSIGN_OR_RETURN(std::string body, ReadBody());
    std::string_view bytes = body;
    if (streaming_) {
      ASSIGN_OR_RETURN(bytes, OpenEnvelope(body));
    }
    if (json_) {
      ASSIGN_OR_RETURN(body, JsonToBinary(bytes, request));
      bytes = body;
    }
    RETURN_IF_ERROR(ParseRequest(bytes, limits_, request));
    return true;
  }

  bool Write(const Message& response) override {
    std::string bytes;
    if (json_ ? !google::protobuf::util::MessageToJsonString(response, &bytes).ok()
              : !response.SerializeToString(&bytes)) {
      return false;
    }
    if (streaming_) return SendEnvelope(0, bytes);
    reply_ = std::move(bytes);
    return true;
  }

  void Cancel() override { connection_.socket().Abort(); }

  void Finish(const absl::Status& status) {
    if (streaming_) {
      SendEnvelope(kEndOfStreamFlag, status.ok() ? "{}" : R"({"error":)" + ErrorJson(status) + "}");
      connection_.EndStream();
    } else if (status.ok()) {
      connection_.Send(200, ContentType(false, json_), reply_);
    } else {
      SendError(connection_, status);
    }
  }

 private:
  absl::Status CheckSize(uint64_t bytes) const {
    if (json_)
      return CheckLimit("the JSON's size in bytes", bytes, "max_json_bytes", max_json_bytes_);
    return CheckLimit("the request's size in bytes", bytes, "largest request",
                      limits_.MaxRequestBytes());
  }

  // Takes memory as bytes arrive, not as they are announced.
  absl::StatusOr<std::string> ReadBody() {
    RETURN_IF_ERROR(CheckSize(connection_.content_length().value_or(0)));
    std::string body;
    RETURN_IF_ERROR(connection_.ReadBody([&](std::string_view piece) {
      RETURN_IF_ERROR(CheckSize(body.size() + piece.size()));
      RETURN_IF_ERROR(buffer_.GrowTo(body.size() + piece.size()));
      body += piece;
      return absl::OkStatus();
    }));
    return body;
  }

  bool SendEnvelope(char flags, const std::string& message) {
    if (!std::exchange(began_, true)) connection_.BeginStream(ContentType(true, json_));
    return connection_.SendChunk(Envelope(flags, message));
  }

  HttpConnection& connection_;
  const Limits& limits_;
  Gateway::Buffer buffer_;
  const bool streaming_;
  const bool json_;
  const uint64_t max_json_bytes_;
  bool read_ = false;
  bool began_ = false;
  std::string reply_;
};

// Checks the protocol's own headers.
absl::StatusOr<Caller> CallerOf(HttpConnection& connection) {
  const std::string version = connection.Header("connect-protocol-version").value_or("1");
  if (version != "1") return Invalid("connect-protocol-version", Quoted(version), "1");
  for (const char* name : {"content-encoding", "connect-content-encoding"}) {
    const std::string encoding = connection.Header(name).value_or("identity");
    if (encoding != "identity") {
      return absl::UnimplementedError(
          absl::StrCat(name, " is ", Quoted(encoding), "; only identity is supported"));
    }
  }
  Caller caller{.protocol = Protocol::kConnect,
                .header = [&connection](const char* name) { return connection.Header(name); },
                .gone = [&connection] { return connection.socket().PeerClosed(); }};
  if (const std::optional<std::string> timeout = connection.Header("connect-timeout-ms")) {
    uint64_t milliseconds = 0;
    if (!absl::SimpleAtoi(*timeout, &milliseconds) || milliseconds > kMaxTimeoutMs) {
      return Invalid("connect-timeout-ms", Quoted(*timeout), "a number of at most 10 digits");
    }
    caller.deadline = SteadyClock::now() + std::chrono::milliseconds(milliseconds);
  }
  return caller;
}

void ServeMethod(HttpConnection& connection, Gateway& gateway, const MethodDescriptor& method,
                 uint64_t max_json_bytes) {
  const std::string header = connection.Header("content-type").value_or("");
  std::string type = absl::AsciiStrToLower(header.substr(0, header.find(';')));
  absl::StripAsciiWhitespace(&type);
  const bool streaming = method.server_streaming() || method.client_streaming();
  const bool json = type == ContentType(streaming, true);
  if (!json && type != ContentType(streaming, false)) {
    const std::string json_type = ContentType(streaming, true);
    const std::string binary_type = ContentType(streaming, false);
    connection.SetHeader("Accept-Post", json_type + ", " + binary_type);
    return SendError(
        connection, Invalid("content-type", Quoted(header), json_type + " or " + binary_type), 415);
  }

  ConnectStream stream(connection, gateway, streaming, json, max_json_bytes);
  const absl::StatusOr<Caller> caller = CallerOf(connection);
  if (!caller.ok()) return stream.Finish(caller.status());
  if (method.client_streaming()) {
    const absl::Status allowed = gateway.Authenticate(caller->header("authorization")).status();
    return stream.Finish(!allowed.ok() ? allowed
                                       : absl::UnimplementedError(
                                             method.name() + " streams requests; call it by gRPC"));
  }
  stream.Finish(gateway.Call(method, *caller, stream));
}

}  // namespace

void SendError(HttpConnection& connection, const absl::Status& status, int http_status) {
  if (absl::IsUnauthenticated(status)) connection.SetHeader("WWW-Authenticate", "Bearer");
  connection.Send(http_status != 0 ? http_status : HttpStatus(status.code()), "application/json",
                  ErrorJson(status) + "\n");
}

bool ServeConnect(HttpConnection& connection, Gateway& gateway, uint64_t max_json_bytes) {
  const std::string prefix = "/" + Service::Descriptor().full_name() + "/";
  if (!connection.path().starts_with(prefix)) return false;
  const std::string name(connection.path().substr(prefix.size()));
  const MethodDescriptor* method = Service::Descriptor().FindMethodByName(name);
  if (method == nullptr) {
    SendError(connection, absl::UnimplementedError("there is no method " + Quoted(name)), 404);
  } else if (connection.method() != "POST") {
    connection.SetHeader("Allow", "POST");
    SendError(connection, Invalid("the HTTP method", Quoted(connection.method()), "POST"), 405);
  } else {
    ServeMethod(connection, gateway, *method, max_json_bytes);
  }
  return true;
}

}  // namespace splatcollide::server
