// Tells watchers that the bodies changed, without ever waiting for one.
#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <condition_variable>
#include <list>
#include <mutex>
#include <utility>

#include "sessions/memory_pool.h"
#include "sessions/waiting.h"
#include "splatcollide/world.h"

namespace splatcollide::server {

class WatchFeed {
  struct Backlog {
    explicit Backlog(MemoryPool& pool) : memory(pool) {}

    bool changed = true;  // A new watcher gets the world at once.
    StepEvents events;
    Reservation memory;
  };

 public:
  // A watcher that falls this many events behind, or as many as the pool has room for, misses the
  // later ones, and is told how many.
  static constexpr size_t kMaxBacklog = size_t{1} << 16U;

  explicit WatchFeed(MemoryPool& pool) : pool_(pool) {}

  class Subscription {
   public:
    explicit Subscription(WatchFeed& feed) : feed_(feed) {
      const std::lock_guard lock(feed_.mutex_);
      backlog_ = feed_.backlogs_.emplace(feed_.backlogs_.end(), feed_.pool_);
    }
    Subscription(const Subscription&) = delete;
    Subscription& operator=(const Subscription&) = delete;
    ~Subscription() {
      const std::lock_guard lock(feed_.mutex_);
      feed_.backlogs_.erase(backlog_);
    }

    absl::Status WaitForChange(const CancelCheck& cancelled) {
      std::unique_lock lock(feed_.mutex_);
      return WaitUntil(feed_.announced_, lock, cancelled, [&] { return backlog_->changed; });
    }

    // The events since the last call.
    StepEvents Take() {
      const std::lock_guard lock(feed_.mutex_);
      backlog_->changed = false;
      backlog_->memory.Record(0);
      return std::exchange(backlog_->events, {});
    }

   private:
    WatchFeed& feed_;
    std::list<Backlog>::iterator backlog_;
  };

  void Announce(const StepEvents& news) {
    const std::lock_guard lock(mutex_);
    for (Backlog& backlog : backlogs_) {
      std::vector<Event>& events = backlog.events.events;
      assert(events.size() <= kMaxBacklog);
      size_t kept = std::min(news.events.size(), kMaxBacklog - events.size());
      if (!MakeRoom(backlog, events.size() + kept).ok()) kept = 0;
      events.insert(events.end(), news.events.data(), news.events.data() + kept);
      backlog.events.dropped += news.dropped + news.events.size() - kept;
      backlog.changed = true;
    }
    announced_.notify_all();
  }

 private:
  static absl::Status MakeRoom(Backlog& backlog, size_t count) {
    if (count <= backlog.events.events.capacity()) return absl::OkStatus();
    return CatchExhaustion([&] {
      const size_t capacity = std::bit_ceil(count);
      if (const uint64_t bytes = capacity * sizeof(Event); bytes > kSmallCallBytes) {
        RETURN_IF_ERROR(backlog.memory.Resize("the bytes in use with these events", bytes));
      }
      backlog.events.events.reserve(capacity);
      return absl::OkStatus();
    });
  }

  MemoryPool& pool_;
  std::mutex mutex_;
  std::condition_variable announced_;
  std::list<Backlog> backlogs_;
};

}  // namespace splatcollide::server
