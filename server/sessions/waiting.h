// Waits that end when their call is cancelled.
#pragma once

#include <absl/status/statusor.h>

#include <cassert>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace splatcollide::server {

using SteadyClock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

inline SteadyClock::duration ToDuration(double seconds) {
  return std::chrono::duration_cast<SteadyClock::duration>(Seconds(seconds));
}

// Cancellation can only be asked for, not waited on; this is how often a waiter asks.
inline constexpr std::chrono::milliseconds kCancelPoll{20};

template <typename Predicate>
absl::Status WaitUntil(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                       const std::function<bool()>& cancelled, Predicate ready) {
  while (!ready()) {
    if (cancelled && cancelled()) return absl::CancelledError("the call was cancelled");
    changed.wait_for(lock, kCancelPoll);
  }
  return absl::OkStatus();
}

// Hands out permits in the order they were asked for, so that a busy clock or a flood of readers
// cannot keep anyone waiting for ever. Taking every permit makes it an exclusive lock.
class FairSemaphore {
  struct Release {
    void operator()(FairSemaphore* semaphore) const {
      const std::lock_guard lock(semaphore->mutex_);
      semaphore->free_ += permits;
      semaphore->changed_.notify_all();
    }
    uint32_t permits;
  };

 public:
  using Hold = std::unique_ptr<FairSemaphore, Release>;

  explicit FairSemaphore(uint32_t permits) : free_(permits) {}

  absl::StatusOr<Hold> Acquire(const std::function<bool()>& cancelled, uint32_t permits = 1) {
    std::unique_lock lock(mutex_);
    if (!queue_.empty() || free_ < permits) {
      const auto place = queue_.insert(queue_.end(), permits);
      absl::Status status = WaitUntil(changed_, lock, cancelled,
                                      [&] { return place == queue_.begin() && free_ >= permits; });
      queue_.erase(place);
      changed_.notify_all();
      if (!status.ok()) return status;
    }
    assert(free_ >= permits);
    free_ -= permits;
    return Hold(this, Release{permits});
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<uint32_t> queue_;
  uint32_t free_;
};

}  // namespace splatcollide::server
