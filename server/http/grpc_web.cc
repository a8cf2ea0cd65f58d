#include "http/grpc_web.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr uint8_t kTrailersFlag = 0x80;
constexpr uint32_t kMaxTimeoutCount = 99'999'999;
// Eight digits of hours would overflow the clock.
constexpr Seconds kLongestTimeout = std::chrono::years(1);
constexpr std::pair<char, double> kSecondsPerUnit[] = {{'H', 3600}, {'M', 60},   {'S', 1},
                                                       {'m', 1e-3}, {'u', 1e-6}, {'n', 1e-9}};

std::string Trailers(const absl::Status& status) {
  std::string trailers = absl::StrCat("grpc-status: ", status.raw_code(), "\r\n");
  if (status.ok()) return trailers;
  return absl::StrCat(trailers, "grpc-message: ", PercentEncoded(std::string(status.message())),
                      "\r\n");
}

class GrpcWebCall final : public HttpCall {
 public:
  GrpcWebCall(const CallRoute& route, const BodyFormat& format)
      : HttpCall(route, Protocol::kGrpcWeb, format),
        content_type_(route.content_type),
        streaming_(route.method.server_streaming()),
        base64_(format.base64) {}

 private:
  absl::StatusOr<std::optional<SteadyClock::duration>> ReadTimeout() override {
    const std::optional<std::string> text = connection().Header("grpc-timeout");
    if (!text) return std::optional<SteadyClock::duration>();
    for (const auto& [unit, seconds] : kSecondsPerUnit) {
      uint32_t count = 0;
      if (text->ends_with(unit) && absl::SimpleAtoi(text->substr(0, text->size() - 1), &count) &&
          count <= kMaxTimeoutCount) {
        return std::optional(std::chrono::duration_cast<SteadyClock::duration>(
            std::min(Seconds(count * seconds), kLongestTimeout)));
      }
    }
    return Invalid("grpc-timeout", Quoted(*text),
                   "at most 8 digits and one of H, M, S, m, u and n");
  }

  bool Send(std::string message) override {
    unsent_ += Envelope(0, message);
    return !streaming_ || Flush();
  }

  void Finish(const absl::Status& status) override {
    unsent_ += Envelope(kTrailersFlag, Trailers(status));
    if (!streaming_) return connection().Send(200, content_type_.c_str(), TakeUnsent());
    Flush();
    connection().EndStream();
  }

  bool Flush() {
    if (!std::exchange(began_, true)) connection().BeginStream(content_type_.c_str());
    return connection().SendChunk(TakeUnsent());
  }

  std::string TakeUnsent() {
    std::string bytes = std::exchange(unsent_, {});
    if (base64_) return absl::Base64Escape(bytes);
    return bytes;
  }

  const std::string content_type_;
  const bool streaming_;
  const bool base64_;
  bool began_ = false;
  std::string unsent_;
};

}  // namespace

bool ServeGrpcWeb(const CallRoute& route) {
  absl::string_view type = route.content_type;
  if (!absl::ConsumePrefix(&type, "application/grpc-web")) return false;
  const bool base64 = absl::ConsumePrefix(&type, "-text");
  if (!type.empty() && type != "+proto" && type != "+json") return false;
  GrpcWebCall(route, {.json = type == "+json",
                      .enveloped = true,
                      .base64 = base64,
                      .encoding_header = "grpc-encoding"})
      .Serve();
  return true;
}

}  // namespace splatcollide::server
