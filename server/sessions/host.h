// What all the sessions of one server share.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "sessions/memory_pool.h"
#include "sessions/options.h"
#include "sessions/waiting.h"

namespace splatcollide::server {

// Each heavy call already spreads over the cores; more at once would only crowd other sessions out.
inline constexpr uint32_t kHeavyCallsAtOnce = 2;

struct Host {
  explicit Host(Options chosen) : options(std::move(chosen)) {}

  void Log(Severity severity, const std::string& text) const {
    if (options.log) options.log(severity, text);
  }

  [[nodiscard]] bool PastDrainDeadline() const {
    return draining && SteadyClock::now() >= drain_deadline.load();
  }

  const Options options;
  MemoryPool memory{"max_total_bytes", options.limits.max_total_bytes};
  // Calls without a session share these, as if they were one more session.
  MemoryPool working_memory{"max_session_bytes", options.limits.max_session_bytes, &memory};
  FairSemaphore heavy_calls{kHeavyCallsAtOnce};

  // A scene that shares memory has changed since what sessions share was last counted.
  std::atomic<bool> sharing_changed = false;
  std::atomic<bool> draining = false;
  std::atomic<SteadyClock::time_point> drain_deadline = SteadyClock::time_point::max();
  std::atomic<uint64_t> streams = 0;
  std::atomic<uint64_t> frames_taken = 0;
  std::atomic<uint64_t> frames_dropped = 0;
  std::atomic<uint64_t> sessions_expired = 0;
  std::atomic<uint64_t> saves = 0;
  std::atomic<uint64_t> save_failures = 0;
  std::atomic<uint64_t> load_failures = 0;
  std::atomic<uint64_t> damaged_files = 0;
};

// Adds one to `count` unless that would pass the limit called `name`.
inline absl::Status CountOneMore(std::atomic<uint64_t>& count, absl::string_view what,
                                 absl::string_view name, uint64_t limit) {
  uint64_t before = count;
  do {
    RETURN_IF_ERROR(CheckLimit(what, before + 1, name, limit));
  } while (!count.compare_exchange_weak(before, before + 1));
  return absl::OkStatus();
}

}  // namespace splatcollide::server
