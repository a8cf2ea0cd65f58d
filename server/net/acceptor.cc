#include "net/acceptor.h"

#include <absl/strings/str_cat.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <utility>

#include "gateway/log.h"
#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

constexpr uint64_t kKeptDescriptors = 64;
constexpr std::chrono::milliseconds kRetryDelay(100);

}  // namespace

uint64_t RoomForConnections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur - std::min<uint64_t>(kKeptDescriptors, limit.rlim_cur / 2);
}

Acceptor::Acceptor(const Address& address, Descriptor listener, Take take)
    : address_(address),
      listener_(std::move(listener)),
      take_(std::move(take)),
      thread_(&Acceptor::Run, this) {}

Acceptor::~Acceptor() {
  stopping_ = true;
  address_.Unlink();
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

void Acceptor::Run() {
  pollfd request{.fd = listener_.get(), .events = POLLIN};
  while (true) {
    poll(&request, 1, -1);
    if (stopping_) return;
    Descriptor accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (accepted.get() < 0) {
      if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED || stopping_) continue;
      const std::string cause = std::generic_category().message(errno);
      LogWarning(absl::StrCat("Cannot accept a connection on ", address_.ToString(), ": ", cause));
      std::this_thread::sleep_for(kRetryDelay);
      continue;
    }
    // The system hands out the lowest free descriptor, so all below this one are in use.
    if (std::cmp_greater_equal(accepted.get(), RoomForConnections())) continue;
    const int on = 1;  // Fails harmlessly on a Unix socket.
    setsockopt(accepted.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    CatchExhaustion([&] {
      take_(std::move(accepted));
      return absl::OkStatus();
    }).IgnoreError();
  }
}

}  // namespace splatcollide::server
