// The server's own clock for one session.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>

#include "sessions/waiting.h"

namespace splatcollide::server {

struct ClockState {
  static bool IsValidDt(double seconds) { return seconds >= 0.001 && seconds <= 1; }

  bool running = false;
  double dt = 1.0 / 60;  // In seconds.

  bool operator==(const ClockState&) const = default;
};

// Calls `tick` in real time, on a thread that starts when the clock first runs.
class Clock {
 public:
  explicit Clock(std::function<void()> tick) : tick_(std::move(tick)) {}
  ~Clock() { Stop(); }

  void Set(ClockState state) {
    const std::lock_guard lock(mutex_);
    if (state == state_ || stopped_) return;
    if (state.running && !thread_.joinable()) thread_ = std::thread([this] { Run(); });
    state_ = state;
    due_ = SteadyClock::now() + ToDuration(state.dt);
    changed_.notify_all();
  }

  // Ends the ticks for good. Not for `tick` to call.
  void Stop() {
    std::thread thread;
    {
      const std::lock_guard lock(mutex_);
      stopped_ = true;
      thread = std::move(thread_);
      changed_.notify_all();
    }
    if (thread.joinable()) thread.join();
  }

  [[nodiscard]] bool stopped() const { return stopped_; }

 private:
  // Late ticks are made up for this long. Beyond it simulated time slips, rather than racing later.
  static constexpr std::chrono::milliseconds kMaxLag{250};

  void Run() {
    std::unique_lock lock(mutex_);
    while (!stopped_) {
      const SteadyClock::time_point now = SteadyClock::now();
      if (!state_.running) {
        changed_.wait(lock);
      } else if (now < due_) {
        changed_.wait_for(lock, due_ - now);
      } else {
        due_ = std::max(due_, now - kMaxLag) + ToDuration(state_.dt);
        lock.unlock();
        tick_();
        lock.lock();
      }
    }
  }

  const std::function<void()> tick_;
  std::mutex mutex_;
  std::condition_variable changed_;
  ClockState state_;
  SteadyClock::time_point due_;
  std::atomic<bool> stopped_ = false;
  std::thread thread_;
};

}  // namespace splatcollide::server
