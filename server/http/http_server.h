// The HTTP listener.
#pragma once

#include <absl/status/statusor.h>

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "http/routes.h"
#include "net/acceptor.h"

namespace splatcollide::server {

// One thread waits for all idle connections, and each request under way has a thread of its own, so
// none waits for another. When all places are taken, a newcomer gets the place of the idle or slow
// connection that has gone longest without a reply.
class HttpServer {
 public:
  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(Site site);
  // Cancels the calls that remain, and returns when they have.
  ~HttpServer();

  // With the real port.
  [[nodiscard]] const Address& address() const { return site_.address; }

 private:
  struct Client {
    Client(EventLoop& loop, Descriptor descriptor) : socket(loop, std::move(descriptor)) {}

    Socket socket;
    bool evicted = false;
  };

  HttpServer(Site site, Descriptor listener);
  void Add(Descriptor descriptor);
  // Needs the lock. False if every connection is busy with a call.
  bool MakeRoom();

  const Site site_;
  std::mutex mutex_;
  std::condition_variable client_left_;
  std::list<Client> clients_;
  EventLoop loop_;
  std::optional<Acceptor> acceptor_;
};

}  // namespace splatcollide::server
