// Makes a retried request take effect once.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "sessions/memory_pool.h"

namespace splatcollide::server {

class RetryCache {
 public:
  static constexpr size_t kMaxIdBytes = 128;
  static constexpr size_t kMaxIds = 1024;
  // Older replies go first, but their ids stay. The newest reply is kept whatever its size.
  static constexpr uint64_t kMaxReplyBytes = uint64_t{4} << 20U;

  using Reply = std::shared_ptr<const std::string>;

  // On a small server, replies must not crowd out the session itself.
  explicit RetryCache(MemoryPool& pool, uint64_t max_reply_bytes = kMaxReplyBytes)
      : max_reply_bytes_(std::min(max_reply_bytes, pool.room() / 16)), memory_(pool) {}

  static absl::Status CheckId(const std::string& id);

  // Runs `apply` and keeps the reply that it returns, unless `id` was applied before: then returns
  // the earlier reply, waiting for it if need be. Null means that `apply` ran. A failure is
  // forgotten, unless `took_effect` says that only its reply failed.
  absl::StatusOr<Reply> ApplyOnce(const std::string& id, uint64_t request_hash,
                                  const std::function<bool()>& cancelled,
                                  absl::FunctionRef<absl::StatusOr<std::string>()> apply,
                                  const std::function<bool()>& took_effect = {});

 private:
  struct Entry {
    uint64_t request_hash = 0;
    bool applied = false;
    Reply reply;
  };

  void Keep(const std::string& id, Reply reply);
  void DropOldestReply();

  const uint64_t max_reply_bytes_;
  std::mutex mutex_;
  std::condition_variable settled_;
  std::unordered_map<std::string, Entry> entries_;
  std::deque<std::string> applied_;  // Oldest first.
  size_t without_reply_ = 0;         // At the front of `applied_`.
  uint64_t reply_bytes_ = 0;
  Reservation memory_;
};

}  // namespace splatcollide::server
