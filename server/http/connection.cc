#include "http/connection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <fstream>
#include <utility>

// Boost 1.74 needs <utility> before it.
#define BOOST_BEAST_USE_STD_STRING_VIEW
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace splatcollide::server {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;

constexpr size_t kPieceBytes = size_t{64} << 10U;
constexpr std::chrono::seconds kLingerTime(5);
constexpr unsigned kHttp11 = 11;

}  // namespace

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char next : text) {
    if (absl::ascii_isgraph(next) && next != '%') {
      encoded += static_cast<char>(next);
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", next);
    }
  }
  return encoded;
}

struct HttpConnection::State {
  explicit State(std::chrono::milliseconds timeout) : timeout(timeout) {}

  [[nodiscard]] Socket::Deadline Deadline() const {
    return Socket::Deadline::clock::now() + timeout;
  }

  // Takes one step through what has been received. `need_more` asks for another read.
  beast::error_code Parse() {
    beast::error_code error = http::error::need_more;
    if (received.size() > 0) received.consume(parser->put(received.data(), error));
    const bool full = received.size() == kPieceBytes;
    return error == http::error::need_more && full ? http::error::buffer_overflow : error;
  }

  // Where the next read goes.
  std::span<char> Room() {
    const auto room = received.prepare(kPieceBytes - received.size());
    return {static_cast<char*>(room.data()), room.size()};
  }

  const std::chrono::milliseconds timeout;
  beast::flat_buffer received{kPieceBytes};
  std::optional<http::request_parser<http::buffer_body>> parser;
  beast::error_code head_error;
  http::response<http::buffer_body> response;
  bool answered = false;
  bool reusable = false;
  bool broken = false;
};

void HttpConnection::Serve(std::shared_ptr<Socket> socket, std::chrono::milliseconds timeout,
                           Answer answer) {
  // From here on it is owned by whichever read or job comes next, and ends when none does.
  const std::shared_ptr<HttpConnection> connection(
      new HttpConnection(std::move(socket), timeout, std::move(answer)));
  connection->AwaitRequest();
}

HttpConnection::HttpConnection(std::shared_ptr<Socket> socket, std::chrono::milliseconds timeout,
                               Answer answer)
    : socket_(std::move(socket)),
      answer_(std::move(answer)),
      state_(std::make_unique<State>(timeout)) {}

HttpConnection::~HttpConnection() = default;

void HttpConnection::AwaitRequest() {
  state_->response = {};
  state_->answered = false;
  auto& parser = state_->parser.emplace();
  parser.header_limit(kMaxHeaderBytes);
  parser.body_limit(UINT64_MAX);  // Whoever reads the body knows its limit.
  ReadHead(state_->Deadline());
}

void HttpConnection::ReadHead(Socket::Deadline deadline) {
  state_->head_error = state_->Parse();
  if (state_->head_error != http::error::need_more) {
    socket_->loop().workers().Run([self = shared_from_this()] { self->AnswerRequest(); });
    return;
  }
  socket_->ReadSomeThen(state_->Room(), deadline,
                        [self = shared_from_this(), deadline](size_t size) {
                          self->state_->received.commit(size);
                          self->ReadHead(deadline);
                        });
}

void HttpConnection::AnswerRequest() {
  const beast::error_code error = state_->head_error;
  if (error == http::error::header_limit || error == http::error::buffer_overflow) {
    Send(431, "text/plain", absl::StrCat("the headers exceed ", kMaxHeaderBytes, " bytes\n"));
  } else if (error) {
    Send(400, "text/plain", "not an HTTP/1.1 request: " + error.message() + "\n");
  } else {
    assert(state_->parser->is_header_done());
    answer_(*this);
  }
  assert(state_->answered);
  if (state_->broken) return;
  if (state_->reusable && !error) return AwaitRequest();
  socket_->Linger(Socket::Deadline::clock::now() + kLingerTime, socket_);
}

std::string HttpConnection::method() const {
  return std::string(state_->parser->get().method_string());
}

std::string HttpConnection::path() const {
  const std::string_view target = state_->parser->get().target();
  return std::string(target.substr(0, target.find('?')));
}

std::optional<std::string> HttpConnection::Header(const char* name) const {
  const auto found = state_->parser->get().find(name);
  if (found == state_->parser->get().end()) return std::nullopt;
  return std::string(found->value());
}

std::optional<uint64_t> HttpConnection::content_length() const {
  const auto length = state_->parser->content_length();
  return length ? std::optional(*length) : std::nullopt;
}

absl::Status HttpConnection::ReadBody(const std::function<absl::Status(std::string_view)>& take) {
  auto& parser = *state_->parser;
  if (absl::EqualsIgnoreCase(Header("expect").value_or(""), "100-continue")) {
    Write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  std::array<char, kPieceBytes> piece;
  while (!parser.is_done()) {
    parser.get().body() = {.data = piece.data(), .size = piece.size()};
    const beast::error_code error = state_->Parse();
    if (error == http::error::need_more) {
      const size_t size = socket_->ReadSome(state_->Room(), state_->Deadline());
      if (size == 0) return absl::CancelledError("the request's body stopped before its end");
      state_->received.commit(size);
    } else if (error && error != http::error::need_buffer) {
      return absl::InvalidArgumentError("the request's body is malformed: " + error.message());
    }
    absl::Status taken = take({piece.data(), piece.size() - parser.get().body().size});
    if (!taken.ok()) return taken;
  }
  return absl::OkStatus();
}

void HttpConnection::SetHeader(const char* name, std::string_view value) {
  assert(!state_->answered);
  state_->response.set(name, value);
}

std::string HttpConnection::Head(int status, const char* content_type,
                                 std::optional<uint64_t> length) {
  assert(!state_->answered && "a request gets one response");
  state_->answered = true;
  auto& response = state_->response;
  response.result(status);
  if (content_type != nullptr) response.set(http::field::content_type, content_type);
  response.set("X-Content-Type-Options", "nosniff");
  if (!length) {
    response.chunked(state_->parser->get().version() >= kHttp11);
  } else if (response.result() != http::status::no_content) {
    response.content_length(*length);
  }
  // With a body left unread there is no telling where the next request starts.
  state_->reusable = state_->parser->is_done() && state_->parser->keep_alive() &&
                     state_->parser->get().version() >= kHttp11;
  response.keep_alive(state_->reusable);
  std::string head = absl::StrFormat("HTTP/1.1 %d %s\r\n", status, std::string(response.reason()));
  for (const auto& field : response) {
    head.append(field.name_string()).append(": ").append(field.value()).append("\r\n");
  }
  return head + "\r\n";
}

bool HttpConnection::Write(std::string_view bytes) {
  while (!bytes.empty() && !state_->broken) {
    const size_t written = socket_->WriteSome(bytes, state_->Deadline());
    state_->broken = written == 0;
    bytes.remove_prefix(written);
  }
  return !state_->broken;
}

void HttpConnection::Send(int status, const char* content_type, std::string_view body) {
  std::string head = Head(status, content_type, body.size());
  if (method() == "HEAD") body = {};
  // A small response leaves in one packet.
  if (body.size() <= kPieceBytes) head += std::exchange(body, {});
  Write(head);
  Write(body);
}

bool HttpConnection::SendFile(const char* content_type, const std::filesystem::path& file) {
  std::error_code error;
  uint64_t left = std::filesystem::file_size(file, error);
  if (error) return false;
  std::ifstream contents(file, std::ios::binary);
  if (!contents) return false;

  Write(Head(200, content_type, left));
  if (method() == "HEAD") return true;
  std::array<char, kPieceBytes> piece;
  while (left > 0 && !state_->broken) {
    const size_t size = std::min<uint64_t>(left, piece.size());
    state_->broken = !contents.read(piece.data(), static_cast<std::streamsize>(size));
    Write({piece.data(), size});
    left -= size;
  }
  return true;
}

void HttpConnection::BeginStream(const char* content_type) {
  Write(Head(200, content_type, std::nullopt));
}

bool HttpConnection::SendChunk(std::string_view bytes) {
  assert(state_->answered);
  if (!state_->response.chunked()) return Write(bytes);
  return Write(absl::StrCat(absl::Hex(bytes.size()), "\r\n",
                            absl::string_view(bytes.data(), bytes.size()), "\r\n"));
}

void HttpConnection::EndStream() { SendChunk({}); }

}  // namespace splatcollide::server
