#include "net/socket.h"

#include <netinet/tcp.h>
#include <poll.h>

#include <array>
#include <atomic>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cassert>
#include <future>
#include <optional>
#include <utility>

namespace splatcollide::server {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Clock = Socket::Deadline::clock;
using AnyStream = asio::generic::stream_protocol;
using PlainStream = asio::basic_stream_socket<AnyStream, asio::io_context::executor_type>;
// Asio's operations are compiled anew for each type of handler, so all have this one.
using Handler = std::function<void(const error_code&, size_t bytes)>;

constexpr char kTlsHandshakeRecord = 0x16;
// A watch of a quiet session writes nothing, so only probes notice a peer that vanished.
constexpr int kKeepAliveIdleSeconds = 60;
// An operation that does not wait for its peer ends within this, even on a busy machine.
constexpr std::chrono::milliseconds kPromptly(100);

// For the operations that count no bytes.
auto Uncounted(Handler handler) {
  return [handler = std::move(handler)](const error_code& error) { handler(error, 1); };
}

}  // namespace

struct Socket::State : std::enable_shared_from_this<State> {
  explicit State(EventLoop& loop)
      : loop(loop), plain(loop.context().get_executor()), timer(loop.context()) {}

  // Every deadline works through this. Unlike cancelling, it is safe on any thread, and it also
  // ends an operation that is just about to begin.
  void ShutDown(asio::socket_base::shutdown_type what) {
    error_code already_closed;
    plain.shutdown(what, already_closed);
  }

  void StartRead(std::span<char> bytes, const Handler& handler) {
    const asio::mutable_buffer buffer(bytes.data(), bytes.size());
    tls ? tls->async_read_some(buffer, handler) : plain.async_read_some(buffer, handler);
  }

  // The handler for an operation that no thread waits for.
  Handler InBackground(Deadline deadline, std::function<void(size_t)> then) {
    assert(due.load() == Deadline::max() && "another operation is under way");
    due = deadline;
    waiting_on_peer = true;
    timer.expires_at(deadline);
    timer.async_wait([weak = weak_from_this()](const error_code& cancelled) {
      // A timer that has expired can no longer be cancelled, so this may be an earlier one.
      if (const auto self = weak.lock(); self && !cancelled && self->due.load() <= Clock::now()) {
        self->ShutDown(PlainStream::shutdown_both);
      }
    });
    return [this, then = std::move(then)](const error_code& error, size_t bytes) {
      const bool late = due.exchange(Deadline::max()) <= Clock::now();
      timer.cancel();
      if (error || late) return;
      waiting_on_peer = false;
      then(bytes);
    };
  }

  // Starts an operation and waits for it. At the deadline `direction` is shut down.
  size_t Await(Deadline deadline, asio::socket_base::shutdown_type direction,
               const std::function<void(const Handler&)>& start) {
    assert(!loop.on_its_thread() && "the loop would wait for itself");
    assert(due.load() == Deadline::max() && "another operation is under way");
    auto promise = std::make_shared<std::promise<size_t>>();
    std::future<size_t> moved = promise->get_future();
    start([promise = std::move(promise)](const error_code& error, size_t bytes) {
      promise->set_value(error ? 0 : bytes);
    });
    const auto ends_by = [&](Deadline time) {
      return moved.wait_until(time) == std::future_status::ready;
    };
    // Under TLS every operation comes here, and not only those that met a slow peer.
    waiting_on_peer = !tls || !ends_by(std::min(deadline, Clock::now() + kPromptly));
    if (!ends_by(deadline)) {
      ShutDown(direction);
      // TLS may have to write in order to read.
      if (!ends_by(Clock::now() + kPromptly)) ShutDown(PlainStream::shutdown_both);
    }
    const size_t bytes = moved.get();
    if (bytes > 0) waiting_on_peer = false;
    return bytes;
  }

  void Discard(Deadline deadline, const std::shared_ptr<void>& owner) {
    plain.async_read_some(asio::buffer(scratch),
                          InBackground(deadline, [=, this](size_t) { Discard(deadline, owner); }));
  }

  EventLoop& loop;
  PlainStream plain;
  std::optional<asio::ssl::stream<PlainStream&>> tls;
  asio::steady_timer timer;
  std::atomic<Deadline> due = Deadline::max();  // Of the operation in the background.
  std::atomic<bool> waiting_on_peer = true;
  std::atomic<Deadline> last_write = Clock::now();
  std::array<char, 4096> scratch;  // For bytes that no caller gets.
};

Socket::Socket(EventLoop& loop, Descriptor descriptor)
    : loop_(loop), state_(std::make_shared<State>(loop)) {
  PlainStream& plain = state_->plain;
  plain.assign(AnyStream(AF_UNSPEC, 0), descriptor.get());
  std::ignore = descriptor.Release();
  plain.non_blocking(true);
  // Both fail harmlessly on a Unix socket. Asio has no name for the second.
  error_code ignored;
  plain.set_option(PlainStream::keep_alive(true), ignored);
  setsockopt(plain.native_handle(), IPPROTO_TCP, TCP_KEEPIDLE, &kKeepAliveIdleSeconds,
             sizeof kKeepAliveIdleSeconds);
}

Socket::~Socket() = default;

bool Socket::encrypted() const { return state_->tls.has_value(); }

void Socket::AcceptTlsIfOffered(const TlsIdentity& identity, Deadline deadline,
                                std::function<void()> then) {
  assert(!encrypted());
  State& state = *state_;
  auto shake_hands = [&state, context = identity.context, deadline,
                      then = std::move(then)](size_t) {
    if (state.scratch[0] != kTlsHandshakeRecord) return then();
    state.tls.emplace(state.plain, *context)
        .async_handshake(asio::ssl::stream_base::server,
                         Uncounted(state.InBackground(deadline, [then](size_t) { then(); })));
  };
  state.plain.async_receive(asio::buffer(state.scratch, 1), PlainStream::message_peek,
                            state.InBackground(deadline, std::move(shake_hands)));
}

void Socket::ReadSomeThen(std::span<char> bytes, Deadline deadline,
                          std::function<void(size_t)> then) {
  assert(!bytes.empty());
  state_->StartRead(bytes, state_->InBackground(deadline, std::move(then)));
}

void Socket::Linger(Deadline deadline, std::shared_ptr<void> owner) {
  State& state = *state_;
  auto discard = [&state, deadline, owner = std::move(owner)](size_t) {
    state.ShutDown(PlainStream::shutdown_send);
    state.Discard(deadline, owner);
  };
  if (!state.tls) return discard(0);
  // Or Asio would wait for the peer's own goodbye, and fail at any request that comes before it.
  SSL_set_shutdown(state.tls->native_handle(), SSL_RECEIVED_SHUTDOWN);
  state.tls->async_shutdown(Uncounted(state.InBackground(deadline, std::move(discard))));
}

// Without TLS most reads and writes succeed at once, and need not pass through the loop's thread.
size_t Socket::ReadSome(std::span<char> bytes, Deadline deadline) {
  assert(!bytes.empty());
  if (!encrypted()) {
    error_code error;
    const size_t read = state_->plain.read_some(asio::buffer(bytes.data(), bytes.size()), error);
    if (error != asio::error::would_block) return read;
  }
  // The other direction stays open, to tell the peer why.
  return state_->Await(deadline, PlainStream::shutdown_receive,
                       [&](const Handler& handler) { state_->StartRead(bytes, handler); });
}

size_t Socket::WriteSome(std::span<const char> bytes, Deadline deadline) {
  State& state = *state_;
  const asio::const_buffer buffer(bytes.data(), bytes.size());
  state.last_write = Clock::now();
  if (!encrypted()) {
    error_code error;
    const size_t written = state.plain.write_some(buffer, error);
    if (error != asio::error::would_block) return written;
  }
  return state.Await(deadline, PlainStream::shutdown_both, [&](const Handler& handler) {
    state.tls ? state.tls->async_write_some(buffer, handler)
              : state.plain.async_write_some(buffer, handler);
  });
}

bool Socket::AwaitConnected(Deadline deadline) {
  const auto start = [this](const Handler& handler) {
    state_->plain.async_wait(PlainStream::wait_write, Uncounted(handler));
  };
  return state_->Await(deadline, PlainStream::shutdown_both, start) > 0 && !PeerClosed();
}

// Asio can see a peer's end only by reading up to it, which would take the next request's bytes.
bool Socket::PeerClosed() const {
  pollfd hang_up{.fd = state_->plain.native_handle(), .events = POLLRDHUP};
  return poll(&hang_up, 1, 0) > 0;
}

bool Socket::waiting_on_peer() const { return state_->waiting_on_peer; }

Socket::Deadline Socket::last_write() const { return state_->last_write; }

void Socket::Abort() { state_->ShutDown(PlainStream::shutdown_both); }

}  // namespace splatcollide::server
