// HTTP/1.1 messages on a socket, by Boost.Beast.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "net/socket.h"

namespace splatcollide::server {

// Any text as a header's value, from which decodeURIComponent gets it back.
std::string PercentEncoded(std::string_view text);

// One request at a time. A request gets one of Send, SendFile or BeginStream ... EndStream.
class HttpConnection : public std::enable_shared_from_this<HttpConnection> {
 public:
  static constexpr uint32_t kMaxHeaderBytes = 16384;

  using Answer = std::function<void(HttpConnection&)>;

  // Returns at once. Each request whose headers have arrived goes to `answer` on a worker; until
  // then the connection holds no thread. A peer has `timeout` to send a request's headers, and as
  // long for each later step.
  static void Serve(std::shared_ptr<Socket> socket, std::chrono::milliseconds timeout,
                    Answer answer);
  ~HttpConnection();

  [[nodiscard]] Socket& socket() const { return *socket_; }
  [[nodiscard]] std::string method() const;
  // Without the query.
  [[nodiscard]] std::string path() const;
  [[nodiscard]] std::optional<std::string> Header(const char* name) const;
  // None for a chunked body.
  [[nodiscard]] std::optional<uint64_t> content_length() const;
  // Hands the body over piece by piece, and stops at the first error.
  absl::Status ReadBody(const std::function<absl::Status(std::string_view)>& take);

  // Adds to the response that comes next.
  void SetHeader(const char* name, std::string_view value);
  void Send(int status, const char* content_type, std::string_view body);
  // False, with nothing sent, if `file` is not a regular file that can be read.
  bool SendFile(const char* content_type, const std::filesystem::path& file);
  void BeginStream(const char* content_type);
  // False once the peer has gone.
  bool SendChunk(std::string_view bytes);
  void EndStream();

 private:
  struct State;

  HttpConnection(std::shared_ptr<Socket> socket, std::chrono::milliseconds timeout, Answer answer);

  void AwaitRequest();
  void ReadHead(Socket::Deadline deadline);
  void AnswerRequest();
  // The status line and headers. A response of no stated length is a stream.
  std::string Head(int status, const char* content_type, std::optional<uint64_t> length);
  bool Write(std::string_view bytes);

  const std::shared_ptr<Socket> socket_;
  const Answer answer_;
  std::unique_ptr<State> state_;
};

}  // namespace splatcollide::server
