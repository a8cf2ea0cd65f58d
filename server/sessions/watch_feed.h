// Tells watchers that the bodies changed, without ever waiting for one.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <utility>

#include "sessions/waiting.h"
#include "splatcollide/world.h"

namespace splatcollide::server {

class WatchFeed {
  struct Backlog {
    bool changed = true;  // A new watcher gets the world at once.
    StepEvents events;
  };

 public:
  // A watcher that falls this many events behind misses the later ones, and is told how many.
  static constexpr size_t kMaxBacklog = size_t{1} << 16U;

  class Subscription {
   public:
    explicit Subscription(WatchFeed& feed) : feed_(feed) {
      const std::lock_guard lock(feed_.mutex_);
      backlog_ = feed_.backlogs_.emplace(feed_.backlogs_.end());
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
      const size_t kept = std::min(news.events.size(), kMaxBacklog - events.size());
      events.insert(events.end(), news.events.data(), news.events.data() + kept);
      backlog.events.dropped += news.dropped + news.events.size() - kept;
      backlog.changed = true;
    }
    announced_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable announced_;
  std::list<Backlog> backlogs_;
};

}  // namespace splatcollide::server
