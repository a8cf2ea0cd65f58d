#include "net/socket.h"

#include <absl/strings/str_cat.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <sstream>

namespace splatcollide::server {
namespace {

constexpr char kTlsHandshakeRecord = 0x16;
constexpr size_t kMaxTransferBytes = size_t{1} << 20U;

int TransferSize(size_t bytes) { return static_cast<int>(std::min(bytes, kMaxTransferBytes)); }

absl::Status TlsError(const char* flag, const std::filesystem::path& file, const char* expected) {
  const auto error = ERR_get_error();
  const std::string source = absl::StrCat(flag, "=", file.string());
  if (ERR_SYSTEM_ERROR(error)) return absl::ErrnoToStatus(ERR_GET_REASON(error), source);
  const char* reason = ERR_reason_error_string(error);
  return absl::InvalidArgumentError(
      absl::StrCat(source, ": ", reason != nullptr ? reason : "unusable", "; expected ", expected));
}

std::string Contents(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

}  // namespace

absl::StatusOr<TlsIdentity> TlsIdentity::Load(const std::filesystem::path& certificate_file,
                                              const std::filesystem::path& key_file) {
  const std::shared_ptr<SSL_CTX> owner(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = owner.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  // A server has no one to ask for a pass phrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, certificate_file.c_str()) != 1) {
    return TlsError("--tls_cert", certificate_file, "a certificate chain in PEM");
  }
  if (SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    return TlsError("--tls_key", key_file, "the certificate's key, in PEM and unencrypted");
  }
  return TlsIdentity{Contents(certificate_file), Contents(key_file), owner};
}

Socket::Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  // Both fail harmlessly on a Unix socket.
  const int on = 1;
  // A watch of a quiet session writes nothing, so only probes notice a peer that vanished.
  const int idle_seconds = 60;
  setsockopt(descriptor_.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  setsockopt(descriptor_.get(), IPPROTO_TCP, TCP_KEEPIDLE, &idle_seconds, sizeof idle_seconds);
}

Socket::~Socket() { SSL_free(tls_); }

bool Socket::Wait(short event, Deadline deadline) {
  waiting_on_peer_ = true;
  pollfd request{.fd = descriptor_.get(), .events = event};
  while (true) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - Deadline::clock::now()).count();
    if (left <= 0) return false;
    const int ready = poll(&request, 1, static_cast<int>(std::min<int64_t>(left, INT32_MAX)));
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) return false;
  }
}

template <class Attempt>
size_t Socket::Retry(short plain_event, Deadline deadline, Attempt attempt) {
  while (true) {
    if (encrypted()) ERR_clear_error();
    const auto result = static_cast<int>(attempt());
    if (result > 0) {
      waiting_on_peer_ = false;
      return result;
    }
    short event = plain_event;
    if (encrypted()) {
      const int error = SSL_get_error(tls_, result);
      if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) return 0;
      event = error == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT;
    } else if (result == 0 || (errno != EAGAIN && errno != EINTR)) {
      return 0;
    }
    if (!Wait(event, deadline)) return 0;
  }
}

bool Socket::AcceptTlsIfOffered(const TlsIdentity& identity, Deadline deadline) {
  char first = 0;
  if (Retry(POLLIN, deadline, [&] { return recv(descriptor_.get(), &first, 1, MSG_PEEK); }) == 0) {
    return false;
  }
  if (first != kTlsHandshakeRecord) return true;
  tls_ = SSL_new(identity.context.get());
  return tls_ != nullptr && SSL_set_fd(tls_, descriptor_.get()) == 1 &&
         Retry(POLLIN, deadline, [&] { return SSL_accept(tls_); }) > 0;
}

size_t Socket::ReadSome(std::span<char> bytes, Deadline deadline) {
  const int size = TransferSize(bytes.size());
  return Retry(POLLIN, deadline, [&] {
    return encrypted() ? SSL_read(tls_, bytes.data(), size)
                       : recv(descriptor_.get(), bytes.data(), size, 0);
  });
}

size_t Socket::WriteSome(std::span<const char> bytes, Deadline deadline) {
  const int size = TransferSize(bytes.size());
  last_write_ = Deadline::clock::now();
  return Retry(POLLOUT, deadline, [&] {
    return encrypted() ? SSL_write(tls_, bytes.data(), size)
                       : send(descriptor_.get(), bytes.data(), size, MSG_NOSIGNAL);
  });
}

void Socket::Linger(Deadline deadline) {
  if (encrypted()) SSL_shutdown(tls_);
  shutdown(descriptor_.get(), SHUT_WR);
  std::array<char, 16384> discarded;
  while (Wait(POLLIN, deadline) &&
         recv(descriptor_.get(), discarded.data(), discarded.size(), 0) > 0) {
  }
}

bool Socket::AwaitConnected(Deadline deadline) { return Wait(POLLOUT, deadline) && !PeerClosed(); }

bool Socket::PeerClosed() const {
  pollfd request{.fd = descriptor_.get(), .events = POLLRDHUP};
  return poll(&request, 1, 0) > 0;
}

void Socket::Abort() { shutdown(descriptor_.get(), SHUT_RDWR); }

}  // namespace splatcollide::server
