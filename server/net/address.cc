#include "net/address.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace splatcollide::server {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<Address> Address::Parse(const std::string& text) {
  Address address;
  absl::string_view path = text;
  if (absl::ConsumePrefix(&path, "unix://") || absl::ConsumePrefix(&path, "unix:")) {
    sockaddr_un local{.sun_family = AF_UNIX};
    if (path.empty() || path.size() >= sizeof local.sun_path) {
      return absl::InvalidArgumentError(
          absl::StrCat("a socket's path must have 1 to ", sizeof local.sun_path - 1, " bytes"));
    }
    path.copy(local.sun_path, path.size());
    address.size_ = sizeof local;
    std::memcpy(&address.storage_, &local, sizeof local);
    return address;
  }

  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) || port > UINT16_MAX) {
    return absl::InvalidArgumentError(
        "expected HOST:PORT with a port from 0 to 65535, such as 127.0.0.1:50051, or unix:PATH");
  }
  std::string host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, &hints, &found); error != 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot resolve ", host, ": ", gai_strerror(error)));
  }
  const addrinfo* chosen = found;
  while (chosen != nullptr && chosen->ai_family != AF_INET) chosen = chosen->ai_next;
  if (chosen == nullptr) chosen = found;
  address.size_ = chosen->ai_addrlen;
  std::memcpy(&address.storage_, chosen->ai_addr, chosen->ai_addrlen);
  freeaddrinfo(found);
  address.set_port(static_cast<int>(port));
  return address;
}

void Address::set_port(int port) {
  if (storage_.ss_family == AF_INET) {
    reinterpret_cast<sockaddr_in*>(&storage_)->sin_port = htons(port);
  } else if (storage_.ss_family == AF_INET6) {
    reinterpret_cast<sockaddr_in6*>(&storage_)->sin6_port = htons(port);
  }
}

std::string Address::ToString() const {
  if (is_unix()) return absl::StrCat("unix:", As<sockaddr_un>().sun_path);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  getnameinfo(&As<sockaddr>(), size_, host.data(), host.size(), port.data(), port.size(),
              NI_NUMERICHOST | NI_NUMERICSERV);
  return storage_.ss_family == AF_INET6 ? absl::StrCat("[", host.data(), "]:", port.data())
                                        : absl::StrCat(host.data(), ":", port.data());
}

bool Address::is_loopback() const {
  if (storage_.ss_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&As<sockaddr_in6>().sin6_addr);
  return storage_.ss_family == AF_INET &&
         ntohl(As<sockaddr_in>().sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

Descriptor Address::NewSocket() const {
  return Descriptor(socket(storage_.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

absl::StatusOr<Descriptor> Address::Listen() {
  const std::string failure = "cannot listen on " + ToString();
  Descriptor listener = NewSocket();
  if (listener.get() < 0) return absl::ErrnoToStatus(errno, failure);
  if (is_unix()) {
    struct stat file{};
    const bool abandoned =
        lstat(As<sockaddr_un>().sun_path, &file) == 0 && S_ISSOCK(file.st_mode) &&
        connect(NewSocket().get(), &As<sockaddr>(), size_) != 0 && errno == ECONNREFUSED;
    if (abandoned) Unlink();
  } else {
    // Lets a restarted server in at once. Unlike SO_REUSEPORT, it lets no second server in.
    const int on = 1;
    setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    const int off = 0;  // So that [::] takes IPv4 too, whatever the system's default.
    setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  }
  if (bind(listener.get(), &As<sockaddr>(), size_) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    return absl::ErrnoToStatus(errno, failure);
  }
  if (!is_unix()) getsockname(listener.get(), reinterpret_cast<sockaddr*>(&storage_), &size_);
  return listener;
}

absl::StatusOr<Descriptor> Address::ListenOnBothFamilies() {
  if (storage_.ss_family != AF_INET || As<sockaddr_in>().sin_addr.s_addr != INADDR_ANY) {
    return Listen();
  }
  Address both;
  both.storage_.ss_family = AF_INET6;
  both.size_ = sizeof(sockaddr_in6);
  both.set_port(ntohs(As<sockaddr_in>().sin_port));
  absl::StatusOr<Descriptor> listener = both.Listen();
  if (!listener.ok()) return Listen();
  set_port(ntohs(both.As<sockaddr_in6>().sin6_port));
  return listener;
}

void Address::Unlink() const {
  if (is_unix()) unlink(As<sockaddr_un>().sun_path);
}

absl::StatusOr<Descriptor> Address::Connect() const {
  const std::string failure = "cannot connect to " + ToString();
  Descriptor connection = NewSocket();
  if (connect(connection.get(), &As<sockaddr>(), size_) != 0 && errno != EINPROGRESS) {
    return absl::ErrnoToStatus(errno, failure);
  }
  return connection;
}

}  // namespace splatcollide::server
