// A connection, plain or TLS, on Asio.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>

#include "net/address.h"
#include "net/event_loop.h"
#include "net/tls.h"

namespace splatcollide::server {

// One operation at a time, from any thread. Each fails at its deadline.
class Socket {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  Socket(EventLoop& loop, Descriptor descriptor);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  [[nodiscard]] EventLoop& loop() const { return loop_; }
  [[nodiscard]] bool encrypted() const;

  // These return at once and hold no thread. On success `then` runs on the loop's thread, and
  // otherwise it is dropped. It must own the socket, which a failure therefore closes.

  // Turns to TLS if the peer opens with a handshake.
  void AcceptTlsIfOffered(const TlsIdentity& identity, Deadline deadline,
                          std::function<void()> then);
  // `then` gets the number of bytes read.
  void ReadSomeThen(std::span<char> bytes, Deadline deadline, std::function<void(size_t)> then);
  // Ends our side, discards what the peer still sends, and then drops `owner`. Closing with unread
  // bytes would reset the connection, and the peer could lose our last reply.
  void Linger(Deadline deadline, std::shared_ptr<void> owner);

  // These block, so they are not for the loop's thread.

  // Each returns the number of bytes moved; 0 means that the connection ended or timed out.
  size_t ReadSome(std::span<char> bytes, Deadline deadline);
  size_t WriteSome(std::span<const char> bytes, Deadline deadline);
  // Waits until the connection can take bytes; false if it never will.
  bool AwaitConnected(Deadline deadline);

  // These are safe beside an operation.

  [[nodiscard]] bool PeerClosed() const;
  [[nodiscard]] bool waiting_on_peer() const;
  // When we last sent bytes, or else when the connection began.
  [[nodiscard]] Deadline last_write() const;
  // Makes every read and write fail from now on, those under way included.
  void Abort();

 private:
  struct State;

  EventLoop& loop_;
  std::shared_ptr<State> state_;
};

}  // namespace splatcollide::server
