#include "http/connection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>
#include <utility>

// Boost 1.74 needs <utility> before it.
#define BOOST_BEAST_USE_STD_STRING_VIEW
#include <boost/beast/core/buffers_prefix.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

namespace splatcollide::server {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;

constexpr size_t kPieceBytes = size_t{64} << 10U;
constexpr std::chrono::seconds kLingerTime(5);
constexpr unsigned kHttp11 = 11;

// A Socket as Beast's SyncReadStream.
struct Reader {
  template <class Buffers>
  size_t read_some(const Buffers& buffers, beast::error_code& error) {
    const auto first = beast::buffers_front(buffers);
    const size_t size = socket.ReadSome({static_cast<char*>(first.data()), first.size()}, deadline);
    error = size > 0 ? beast::error_code() : boost::asio::error::connection_aborted;
    return size;
  }
  // The concept asks for the throwing form too, but nothing calls it.
  template <class Buffers>
  size_t read_some(const Buffers& buffers);

  Socket& socket;
  Socket::Deadline deadline;
};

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

  const std::chrono::milliseconds timeout;
  beast::flat_buffer received{kPieceBytes};
  std::optional<http::request_parser<http::buffer_body>> parser;
  http::response<http::buffer_body> response;
  bool reusable = true;
  bool broken = false;
};

HttpConnection::HttpConnection(Socket& socket, std::chrono::milliseconds timeout)
    : socket_(socket), state_(std::make_unique<State>(timeout)) {
  state_->received.reserve(kPieceBytes);
}

HttpConnection::~HttpConnection() {
  if (!state_->broken) socket_.Linger(Socket::Deadline::clock::now() + kLingerTime);
}

bool HttpConnection::NextRequest() {
  if (!state_->reusable || state_->broken) return false;
  state_->response = {};
  auto& parser = state_->parser.emplace();
  parser.header_limit(kMaxHeaderBytes);
  parser.body_limit(UINT64_MAX);  // Whoever reads the body knows its limit.

  Reader reader{socket_, state_->Deadline()};
  beast::error_code error;
  http::read_header(reader, state_->received, parser, error);
  if (error == boost::asio::error::connection_aborted) {
    state_->broken = true;
  } else if (error == http::error::header_limit || error == http::error::buffer_overflow) {
    Send(431, "text/plain", absl::StrCat("the headers exceed ", kMaxHeaderBytes, " bytes\n"));
  } else if (error) {
    Send(400, "text/plain", "not an HTTP/1.1 request: " + error.message() + "\n");
  }
  return !error;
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
    Reader reader{socket_, state_->Deadline()};
    beast::error_code error;
    http::read_some(reader, state_->received, parser, error);
    if (error == boost::asio::error::connection_aborted) {
      return absl::CancelledError("the request's body stopped before its end");
    }
    if (error && error != http::error::need_buffer) {
      return absl::InvalidArgumentError("the request's body is malformed: " + error.message());
    }
    absl::Status taken = take({piece.data(), piece.size() - parser.get().body().size});
    if (!taken.ok()) return taken;
  }
  return absl::OkStatus();
}

void HttpConnection::SetHeader(const char* name, std::string_view value) {
  state_->response.set(name, value);
}

std::string HttpConnection::Head(int status, const char* content_type,
                                 std::optional<uint64_t> length) {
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
  std::ostringstream head;
  head << response.base();
  return std::move(head).str();
}

bool HttpConnection::Write(std::string_view bytes) {
  while (!bytes.empty() && !state_->broken) {
    const size_t written = socket_.WriteSome(bytes, state_->Deadline());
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
  if (!state_->response.chunked()) return Write(bytes);
  return Write(absl::StrCat(absl::Hex(bytes.size()), "\r\n",
                            absl::string_view(bytes.data(), bytes.size()), "\r\n"));
}

void HttpConnection::EndStream() { SendChunk({}); }

}  // namespace splatcollide::server
