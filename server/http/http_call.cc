#include "http/http_call.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cassert>
#include <utility>

#include "gateway/gzip.h"
#include "http/json_request.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

constexpr size_t kEnvelopeBytes = 5;
constexpr char kCompressedFlag = 1;
constexpr const char* kHeartbeatHeader = "x-splatcollide-heartbeat-ms";
constexpr uint32_t kMinHeartbeatMs = 100;

// Strips the envelope, and returns whether its message is compressed.
absl::StatusOr<bool> OpenEnvelope(std::string& body, bool may_be_compressed) {
  size_t size = 0;
  for (size_t i = 1; i < std::min(kEnvelopeBytes, body.size()); ++i) {
    size = size << 8U | static_cast<uint8_t>(body[i]);
  }
  const bool compressed = may_be_compressed && body.starts_with(kCompressedFlag);
  if (body.size() != kEnvelopeBytes + size || (body[0] != 0 && !compressed)) {
    return absl::InvalidArgumentError(
        "the body must be a zero byte (or 1 if the encoding is gzip), the message's size as a "
        "big-endian uint32, and that one message");
  }
  body.erase(0, kEnvelopeBytes);
  return compressed;
}

// A client encodes each of its writes alone, so padding may stand in the middle too.
absl::StatusOr<std::string> FromBase64(absl::string_view text) {
  std::string bytes;
  std::string piece;
  while (!text.empty()) {
    const absl::string_view run = text.substr(0, text.find_first_not_of('=', text.find('=')));
    if (!absl::Base64Unescape(run, &piece)) return Invalid("the body", Quoted(run), "base64");
    bytes += piece;
    text.remove_prefix(run.size());
  }
  return bytes;
}

}  // namespace

std::string Envelope(uint8_t flags, std::string_view payload) {
  assert(payload.size() <= UINT32_MAX);
  std::string envelope(1, static_cast<char>(flags));
  for (const unsigned shift : {24U, 16U, 8U, 0U}) {
    envelope += static_cast<char>(payload.size() >> shift);
  }
  return envelope.append(payload);
}

void HttpCall::Serve() {
  // Whatever is thrown, the heartbeat must end here: it uses the members of a derived class.
  absl::Cleanup silence = [this] { heartbeat_.reset(); };
  const absl::Status status = Run();
  std::move(silence).Invoke();
  Finish(status);
}

absl::Status HttpCall::Run() {
  HttpConnection& http = route_.connection;
  for (const char* name : {"content-encoding", "connect-content-encoding", "grpc-encoding"}) {
    const std::string encoding = absl::AsciiStrToLower(http.Header(name).value_or("identity"));
    if (encoding == "identity") continue;
    gzip_ = encoding == "gzip" && std::string_view(name) == format_.encoding_header;
    if (!gzip_) {
      return absl::UnimplementedError(absl::StrCat(name, " is ", Quoted(encoding),
                                                   "; expected identity, or gzip in ",
                                                   format_.encoding_header));
    }
  }
  Caller caller{.protocol = protocol_,
                .header = [&http](const char* name) { return http.Header(name); },
                .gone = [&http] { return http.socket().PeerClosed(); }};
  ASSIGN_OR_RETURN(const std::optional<SteadyClock::duration> timeout, ReadTimeout());
  if (timeout) caller.deadline = SteadyClock::now() + *timeout;

  if (!route_.method.client_streaming()) return route_.gateway.Call(route_.method, caller, *this);
  RETURN_IF_ERROR(route_.gateway.Authenticate(http.Header("authorization")).status());
  return absl::UnimplementedError(route_.method.name() + " streams requests; call it by gRPC");
}

absl::Status HttpCall::CheckSize(uint64_t bytes) const {
  if (format_.json) {
    return CheckLimit("the JSON's size in bytes", bytes, "max_json_bytes", route_.max_json_bytes);
  }
  return CheckLimit("the request's size in bytes", bytes, "largest request",
                    route_.gateway.service_limits().MaxRequestBytes());
}

// Takes memory as bytes arrive, not as they are announced.
absl::StatusOr<std::string> HttpCall::ReadBody() {
  RETURN_IF_ERROR(CheckSize(route_.connection.content_length().value_or(0)));
  std::string body;
  RETURN_IF_ERROR(route_.connection.ReadBody([&](std::string_view piece) {
    RETURN_IF_ERROR(CheckSize(body.size() + piece.size()));
    RETURN_IF_ERROR(buffer_.GrowTo(body.size() + piece.size()));
    body += piece;
    return absl::OkStatus();
  }));
  return body;
}

// A heartbeat is an empty message.
absl::Status HttpCall::StartHeartbeatIfAsked() {
  const std::optional<std::string> text = route_.connection.Header(kHeartbeatHeader);
  if (!text || !route_.method.server_streaming()) return absl::OkStatus();
  uint32_t period_ms = 0;
  if (!absl::SimpleAtoi(*text, &period_ms) || period_ms < kMinHeartbeatMs) {
    return Invalid(kHeartbeatHeader, Quoted(*text),
                   absl::StrCat("a number from ", kMinHeartbeatMs));
  }
  heartbeat_.emplace(route_.connection.socket().loop(), std::chrono::milliseconds(period_ms),
                     [this] {
                       const std::scoped_lock lock(send_mutex_);
                       return Send(format_.json ? "{}" : "");
                     });
  return absl::OkStatus();
}

absl::StatusOr<bool> HttpCall::Read(google::protobuf::Message& request) {
  if (std::exchange(read_, true)) return false;
  ASSIGN_OR_RETURN(std::string body, ReadBody());
  if (format_.base64) {
    ASSIGN_OR_RETURN(body, FromBase64(body));
  }
  bool compressed = gzip_;
  if (format_.enveloped) {
    ASSIGN_OR_RETURN(compressed, OpenEnvelope(body, gzip_));
  }
  // Connect lets an empty message go uncompressed.
  if (compressed && !body.empty()) {
    const auto admit = [&](uint64_t bytes) {
      RETURN_IF_ERROR(CheckSize(bytes));
      return buffer_.GrowTo(body.size() + bytes);
    };
    ASSIGN_OR_RETURN(body, Gunzip(body, admit));
  }
  if (format_.json) {
    ASSIGN_OR_RETURN(body, JsonToBinary(body, *request.GetDescriptor()));
  }
  RETURN_IF_ERROR(ParseRequest(body, route_.gateway.service_limits(), request));
  RETURN_IF_ERROR(StartHeartbeatIfAsked());
  return true;
}

bool HttpCall::Write(const google::protobuf::Message& response) {
  std::string bytes;
  const bool encoded = format_.json
                           ? google::protobuf::util::MessageToJsonString(response, &bytes).ok()
                           : response.SerializeToString(&bytes);
  const std::scoped_lock lock(send_mutex_);
  return encoded && Send(std::move(bytes));
}

}  // namespace splatcollide::server
