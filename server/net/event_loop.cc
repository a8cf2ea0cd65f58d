#include "net/event_loop.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cassert>
#include <exception>
#include <string>
#include <utility>

#include "gateway/log.h"

namespace splatcollide::server {

namespace asio = boost::asio;

struct EventLoop::State {
  void Run() {
    // While this exists, `run` goes on even with nothing to wait for.
    const auto work =
        asio::require(context.get_executor(), asio::execution::outstanding_work.tracked);
    while (!context.stopped()) {
      try {
        context.run();
      } catch (const std::exception& error) {
        LogError(std::string("A connection failed: ") + error.what());
      }
    }
  }

  // They end from the last to the first: handlers start jobs, and jobs own sockets.
  asio::io_context context;
  Workers workers;
  std::jthread thread{[this] { Run(); }};
};

EventLoop::EventLoop() : state_(std::make_unique<State>()) {}

EventLoop::~EventLoop() {
  assert(!on_its_thread());
  state_->context.stop();
}

asio::io_context& EventLoop::context() const { return state_->context; }

Workers& EventLoop::workers() const { return state_->workers; }

bool EventLoop::on_its_thread() const {
  return state_->context.get_executor().running_in_this_thread();
}

struct Ticker::State : std::enable_shared_from_this<State> {
  State(EventLoop& loop, std::chrono::milliseconds period, std::function<bool()> tick)
      : workers(loop.workers()), period(period), timer(loop.context()), tick(std::move(tick)) {}

  // Needs the lock.
  void Schedule() {
    timer.expires_after(period);
    timer.async_wait([self = shared_from_this()](const boost::system::error_code& cancelled) {
      if (cancelled || self->workers.Run([self] { self->Tick(); })) return;
      const std::scoped_lock lock(self->mutex);
      if (self->tick) self->Schedule();
    });
  }

  void Tick() {
    const std::scoped_lock lock(mutex);
    if (tick && tick()) Schedule();
  }

  Workers& workers;
  const std::chrono::milliseconds period;
  std::mutex mutex;
  asio::steady_timer timer;
  std::function<bool()> tick;  // Empty once the Ticker is gone.
};

Ticker::Ticker(EventLoop& loop, std::chrono::milliseconds period, std::function<bool()> tick)
    : state_(std::make_shared<State>(loop, period, std::move(tick))) {
  assert(period.count() > 0);
  const std::scoped_lock lock(state_->mutex);
  state_->Schedule();
}

Ticker::~Ticker() {
  const std::scoped_lock lock(state_->mutex);
  state_->tick = nullptr;
  state_->timer.cancel();
}

}  // namespace splatcollide::server
