// The bytes of one session's scene.
#pragma once

#include <algorithm>
#include <mutex>

#include "sessions/memory_pool.h"

namespace splatcollide::server {

// They count in full against the session's limit. What the scene shares with another session's
// counts against the server's limit only there.
class SceneMemory {
 public:
  // `server` is the parent of `session`.
  SceneMemory(MemoryPool& session, MemoryPool& server) : whole_(session), server_(server) {}
  SceneMemory(const SceneMemory&) = delete;
  SceneMemory& operator=(const SceneMemory&) = delete;
  ~SceneMemory() { Discount(0); }

  // As those of Reservation.
  absl::Status Resize(absl::string_view what, uint64_t bytes, uint64_t overdraft) {
    const std::lock_guard lock(mutex_);
    Discount(std::min(shared_, bytes));
    return whole_.Resize(what, bytes, overdraft);
  }
  void Record(uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    Discount(std::min(shared_, bytes));
    whole_.Record(bytes);
  }

  void SetShared(uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    Discount(std::min(bytes, whole_.bytes()));
  }

 private:
  void Discount(uint64_t bytes) {
    server_.Resize(bytes, shared_);
    shared_ = bytes;
  }

  std::mutex mutex_;
  Reservation whole_;
  MemoryPool& server_;
  uint64_t shared_ = 0;
};

}  // namespace splatcollide::server
