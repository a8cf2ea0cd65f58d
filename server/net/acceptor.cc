#include "net/acceptor.h"

#include <absl/strings/str_cat.h>
#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <mutex>
#include <utility>

#include "gateway/log.h"

namespace splatcollide::server {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using AnyStream = asio::generic::stream_protocol;

constexpr uint64_t kKeptDescriptors = 64;
// A failure such as a lack of descriptors would repeat at once, and fill the log.
constexpr std::chrono::milliseconds kRetryDelay(100);

}  // namespace

uint64_t RoomForConnections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur - std::min<uint64_t>(kKeptDescriptors, limit.rlim_cur / 2);
}

struct Acceptor::State : std::enable_shared_from_this<State> {
  State(EventLoop& loop, const Address& address, Take take)
      : address(address), take(std::move(take)), listener(loop.context()), retry(loop.context()) {}

  // These need the lock.
  void AcceptNext() {
    listener.async_accept(
        [self = shared_from_this()](const error_code& error, AnyStream::socket peer) {
          const std::scoped_lock lock(self->mutex);
          if (!self->listener.is_open()) return;
          if (error) return self->RetryAfter(error);
          self->AcceptNext();  // First, since the rest may throw.
          self->HandOver(peer);
        });
  }

  void RetryAfter(const error_code& error) {
    retry.expires_after(kRetryDelay);
    retry.async_wait([self = shared_from_this()](const error_code&) {
      const std::scoped_lock lock(self->mutex);
      if (self->listener.is_open()) self->AcceptNext();
    });
    LogWarning(
        absl::StrCat("Cannot accept a connection on ", address.ToString(), ": ", error.message()));
  }

  void HandOver(AnyStream::socket& peer) const {
    // The system hands out the lowest free descriptor, so all below this one are in use.
    if (std::cmp_greater_equal(peer.native_handle(), RoomForConnections())) return;
    if (!address.is_unix()) {
      error_code peer_has_left;
      peer.set_option(asio::ip::tcp::no_delay(true), peer_has_left);
    }
    peer.native_non_blocking(true);
    take(Descriptor(peer.release()));
  }

  const Address address;
  const Take take;
  std::mutex mutex;
  asio::basic_socket_acceptor<AnyStream> listener;
  asio::steady_timer retry;
};

Acceptor::Acceptor(EventLoop& loop, const Address& address, Descriptor listener, Take take)
    : state_(std::make_shared<State>(loop, address, std::move(take))) {
  const std::scoped_lock lock(state_->mutex);
  state_->listener.assign(AnyStream(AF_UNSPEC, 0), listener.get());
  std::ignore = listener.Release();
  state_->AcceptNext();
}

Acceptor::~Acceptor() {
  const std::scoped_lock lock(state_->mutex);
  state_->address.Unlink();
  error_code ignored;
  state_->listener.close(ignored);
}

}  // namespace splatcollide::server
