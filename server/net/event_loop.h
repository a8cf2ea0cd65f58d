// Asio's event loop. Asio is slow to compile, so no header of ours includes it.
#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "net/workers.h"

namespace boost::asio {
class io_context;
}

namespace splatcollide::server {

// One thread that waits for many sockets and timers. What runs on it must not block, and hands
// anything that might to the workers.
class EventLoop {
 public:
  EventLoop();
  // No worker may still be waiting for a socket. Handlers that have not run are dropped.
  ~EventLoop();

  [[nodiscard]] boost::asio::io_context& context() const;
  [[nodiscard]] Workers& workers() const;
  [[nodiscard]] bool on_its_thread() const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

// Calls `tick` on a worker once a period, until that returns false. It holds no thread in between.
class Ticker {
 public:
  Ticker(EventLoop& loop, std::chrono::milliseconds period, std::function<bool()> tick);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  // Waits for a tick that is under way.
  ~Ticker();

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace splatcollide::server
