// All that a client sends on one HTTP connection: requests, envelopes and JSON.
#include <google/protobuf/stubs/logging.h>
#include <sys/socket.h>

#include "fuzz.h"
#include "http/routes.h"

namespace splatcollide::server {

using fuzz::Require;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const google::protobuf::LogSilencer quiet;
  const Limits limits{.max_frame_pixels = 4096, .max_batch_rows = 1000, .max_bodies = 100};
  const std::unique_ptr<Service> service = Service::Create({.limits = limits}).value();
  Gateway gateway(*service, limits, {});
  const Site site{gateway,
                  {.allowed_origins = {"http://localhost:5173"}, .viewer_dir = "/nonexistent"},
                  Address::Parse("127.0.0.1:8080").value()};

  std::array<int, 2> ends{};
  Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0, "a socket pair");
  EventLoop loop;
  Socket client(loop, Descriptor{ends[0]});
  // What does not fit the socket's buffer is left out. Having hung up, we cancel any long call.
  client.WriteSome({reinterpret_cast<const char*>(data), size}, {});
  shutdown(ends[0], SHUT_WR);
  ServeConnection(site, std::make_shared<Socket>(loop, Descriptor(ends[1])));
  std::string replies;
  std::array<char, 4096> piece{};
  while (const size_t length = client.ReadSome(piece, Socket::Deadline::max())) {
    replies.append(piece.data(), length);
  }

  Require(replies.empty() || replies.starts_with("HTTP/1.1 "), "a reply is HTTP");
  Require(!replies.starts_with("HTTP/1.1 500"), "no request is an internal error");
  return 0;
}

}  // namespace splatcollide::server
