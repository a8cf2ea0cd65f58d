#include "sessions/retry_cache.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <cassert>

#include "sessions/waiting.h"

namespace splatcollide::server {

absl::Status RetryCache::CheckId(const std::string& id) {
  if (id.size() <= kMaxIdBytes) return absl::OkStatus();
  return Invalid("request_id", absl::StrCat(id.size(), " bytes long"),
                 absl::StrCat("at most ", kMaxIdBytes));
}

absl::StatusOr<RetryCache::Reply> RetryCache::ApplyOnce(
    const std::string& id, uint64_t request_hash, const std::function<bool()>& cancelled,
    absl::FunctionRef<absl::StatusOr<std::string>()> apply,
    const std::function<bool()>& took_effect) {
  RETURN_IF_ERROR(CheckId(id));
  {
    std::unique_lock lock(mutex_);
    RETURN_IF_ERROR(WaitUntil(settled_, lock, cancelled, [&] {
      const auto found = entries_.find(id);
      return found == entries_.end() || found->second.applied;
    }));
    const auto [place, is_new] = entries_.try_emplace(id, Entry{request_hash});
    const Entry& entry = place->second;
    if (entry.request_hash != request_hash) {
      return Invalid("request_id", absl::StrCat(Quoted(id), ", which a different request used"),
                     "a new id for each request");
    }
    if (entry.reply != nullptr) return entry.reply;
    if (!is_new) {
      return absl::FailedPreconditionError(
          absl::StrCat("request ", Quoted(id), " was applied, but its reply is no longer kept"));
    }
  }
  absl::Cleanup give_up = [&] {
    const std::lock_guard lock(mutex_);
    if (took_effect && took_effect()) {
      entries_.at(id).applied = true;  // For good, since queueing it would take memory.
    } else {
      entries_.erase(id);
    }
    settled_.notify_all();
  };
  ASSIGN_OR_RETURN(std::string bytes, apply());
  Reply reply = std::make_shared<const std::string>(std::move(bytes));
  std::move(give_up).Cancel();
  Keep(id, std::move(reply));
  return Reply();
}

void RetryCache::Keep(const std::string& id, Reply reply) {
  constexpr uint64_t kBytesPerId = 512;
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(id);
  entry.applied = true;
  settled_.notify_all();
  entry.reply = std::move(reply);
  reply_bytes_ += entry.reply->size();
  applied_.push_back(id);
  if (applied_.size() > kMaxIds) {
    if (without_reply_ == 0) DropOldestReply();
    entries_.erase(applied_.front());
    applied_.pop_front();
    --without_reply_;
  }
  while (reply_bytes_ > max_reply_bytes_ && without_reply_ + 1 < applied_.size()) DropOldestReply();
  assert(without_reply_ < applied_.size() && applied_.size() <= kMaxIds);
  memory_.Record(reply_bytes_ + applied_.size() * kBytesPerId);
}

void RetryCache::DropOldestReply() {
  Reply& reply = entries_.at(applied_[without_reply_++]).reply;
  assert(reply != nullptr && reply->size() <= reply_bytes_);
  reply_bytes_ -= reply->size();
  reply.reset();
}

}  // namespace splatcollide::server
