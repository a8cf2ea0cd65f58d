// Takes connections from a listening socket.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>

#include "net/address.h"

namespace splatcollide::server {

// How many connections the limit on open files leaves room for. The rest is kept for saves and for
// the libraries' own descriptors.
uint64_t RoomForConnections();

// Hands each connection to `take`, on a thread of its own, until it is destroyed. A connection that
// there is no room for is closed, and no failure to accept is final.
class Acceptor {
 public:
  // The descriptor does not block, and sends without delay.
  using Take = std::function<void(Descriptor)>;

  Acceptor(const Address& address, Descriptor listener, Take take);
  Acceptor(const Acceptor&) = delete;
  Acceptor& operator=(const Acceptor&) = delete;
  ~Acceptor();

 private:
  void Run();

  const Address address_;
  const Descriptor listener_;
  const Take take_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace splatcollide::server
