// Takes connections from a listening socket.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "net/address.h"
#include "net/event_loop.h"

namespace splatcollide::server {

// How many connections the limit on open files leaves room for. The rest is kept for saves and for
// the libraries' own descriptors.
uint64_t RoomForConnections();

// Hands each connection to `take`, on the loop's thread, until it is destroyed. A connection that
// there is no room for is closed, and no failure to accept is final.
class Acceptor {
 public:
  // The descriptor does not block, and sends without delay.
  using Take = std::function<void(Descriptor)>;

  Acceptor(EventLoop& loop, const Address& address, Descriptor listener, Take take);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor();

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace splatcollide::server
