// Addresses to listen on.
#pragma once

#include <absl/status/statusor.h>
#include <sys/socket.h>

#include <string>
#include <utility>

namespace splatcollide::server {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return fd_; }
  [[nodiscard]] int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

// Exactly one TCP address or Unix socket. A name that stood for several could be taken in part,
// and two servers would then split its clients between them.
class Address {
 public:
  // Takes HOST:PORT, [IPV6]:PORT or unix:PATH. A name resolves to IPv4 if it can.
  static absl::StatusOr<Address> Parse(const std::string& text);

  // In the form that Parse and gRPC take.
  [[nodiscard]] std::string ToString() const;
  [[nodiscard]] bool is_unix() const { return storage_.ss_family == AF_UNIX; }
  [[nodiscard]] bool is_loopback() const;

  // Starts listening, and replaces port 0 with the port that the system chose. A socket file that
  // a dead server left behind is replaced. The descriptor does not block.
  absl::StatusOr<Descriptor> Listen();
  // As Listen, but 0.0.0.0 takes IPv6 too where the system has it.
  absl::StatusOr<Descriptor> ListenOnBothFamilies();
  // Removes a Unix socket's file.
  void Unlink() const;
  // The descriptor does not block, and a TCP connection may still be on its way.
  [[nodiscard]] absl::StatusOr<Descriptor> Connect() const;

 private:
  template <class Family>
  [[nodiscard]] const Family& As() const {
    return *reinterpret_cast<const Family*>(&storage_);
  }
  [[nodiscard]] Descriptor NewSocket() const;
  void set_port(int port);

  sockaddr_storage storage_{};
  socklen_t size_ = 0;
};

}  // namespace splatcollide::server
