// A connection, plain or TLS, for one thread to block on with deadlines.
#pragma once

#include <absl/status/statusor.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "net/address.h"

struct ssl_ctx_st;
struct ssl_st;

namespace splatcollide::server {

// A certificate chain with its key, checked to belong together.
struct TlsIdentity {
  static absl::StatusOr<TlsIdentity> Load(const std::filesystem::path& certificate_file,
                                          const std::filesystem::path& key_file);

  std::string certificate_pem;
  std::string key_pem;
  std::shared_ptr<ssl_ctx_st> context;
};

class Socket {
 public:
  using Deadline = std::chrono::steady_clock::time_point;

  // `descriptor` must not block.
  explicit Socket(Descriptor descriptor);
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket();

  // Turns to TLS if the peer opens with a handshake. False if the connection is of no more use.
  bool AcceptTlsIfOffered(const TlsIdentity& identity, Deadline deadline);
  [[nodiscard]] bool encrypted() const { return tls_ != nullptr; }

  // Each returns the number of bytes moved; 0 means that the connection ended or timed out.
  size_t ReadSome(std::span<char> bytes, Deadline deadline);
  size_t WriteSome(std::span<const char> bytes, Deadline deadline);

  // Ends our side and discards what the peer still sends. Closing with unread bytes would reset the
  // connection, and the peer could lose our last reply.
  void Linger(Deadline deadline);

  // Waits until the connection can take bytes; false if it never will.
  bool AwaitConnected(Deadline deadline);

  // These are safe on any thread.
  [[nodiscard]] bool PeerClosed() const;
  [[nodiscard]] bool waiting_on_peer() const { return waiting_on_peer_; }
  // When we last sent bytes, or else when the connection began.
  [[nodiscard]] Deadline last_write() const { return last_write_; }
  // Makes every read and write fail from now on, blocked ones included.
  void Abort();

 private:
  // Repeats `attempt`, a call of recv, send or OpenSSL, until it succeeds or cannot.
  template <class Attempt>
  size_t Retry(short plain_event, Deadline deadline, Attempt attempt);
  bool Wait(short event, Deadline deadline);

  Descriptor descriptor_;
  ssl_st* tls_ = nullptr;
  std::atomic<bool> waiting_on_peer_ = true;
  std::atomic<Deadline> last_write_ = Deadline::clock::now();
};

}  // namespace splatcollide::server
