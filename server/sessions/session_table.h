// The sessions in memory, by name.
#pragma once

#include <array>
#include <cassert>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "sessions/session.h"

namespace splatcollide::server {

// A session that counts one call as under way for as long as this is held.
using Lease = std::shared_ptr<Session>;

// Split into shards whose locks are held only for a look-up, so calls share no lock.
class SessionTable {
  struct Shard {
    std::mutex mutex;
    std::condition_variable released;
    std::unordered_map<std::string, std::shared_ptr<Session>> sessions;
    std::unordered_set<std::string> claimed;
  };
  struct Release {
    void operator()(Shard* shard) const {
      const std::lock_guard lock(shard->mutex);
      shard->claimed.erase(name);
      shard->released.notify_all();
    }
    std::string name;
  };

 public:
  // The sole right to create, load, save, replace or remove one name. Calls to the session go on.
  using Claim = std::unique_ptr<Shard, Release>;

  absl::StatusOr<Claim> ClaimName(const std::string& name, const CancelCheck& cancelled) {
    Shard& shard = ShardOf(name);
    std::unique_lock lock(shard.mutex);
    RETURN_IF_ERROR(
        WaitUntil(shard.released, lock, cancelled, [&] { return !shard.claimed.contains(name); }));
    shard.claimed.insert(name);
    return Claim(&shard, Release{name});
  }

  // Null if there is no such session.
  absl::StatusOr<Lease> Enter(const std::string& name) {
    Shard& shard = ShardOf(name);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.sessions.find(name);
    if (found == shard.sessions.end()) return Lease();
    return LeaseOf(found->second);
  }

  static absl::StatusOr<Lease> LeaseOf(const std::shared_ptr<Session>& session) {
    RETURN_IF_ERROR(session->Enter());
    return Lease(session.get(), [session](Session*) { session->Leave(); });
  }

  // As Enter, without counting as use.
  std::shared_ptr<Session> Peek(const std::string& name) {
    Shard& shard = ShardOf(name);
    const std::lock_guard lock(shard.mutex);
    const auto found = shard.sessions.find(name);
    return found == shard.sessions.end() ? nullptr : found->second;
  }

  std::vector<std::shared_ptr<Session>> All() {
    std::vector<std::shared_ptr<Session>> all;
    for (Shard& shard : shards_) {
      const std::lock_guard lock(shard.mutex);
      for (const auto& [name, session] : shard.sessions) all.push_back(session);
    }
    return all;
  }

  // These need the name's claim.
  void Put(const std::shared_ptr<Session>& session) {
    Shard& shard = ShardOf(session->name());
    const std::lock_guard lock(shard.mutex);
    assert(shard.claimed.contains(session->name()));
    shard.sessions[session->name()] = session;
  }

  // No call can enter between `condition` and the removal.
  bool RemoveIf(const std::string& name, absl::FunctionRef<bool()> condition) {
    Shard& shard = ShardOf(name);
    const std::lock_guard lock(shard.mutex);
    assert(shard.claimed.contains(name));
    return condition() && shard.sessions.erase(name) > 0;
  }

 private:
  Shard& ShardOf(const std::string& name) {
    return shards_[std::hash<std::string>()(name) % shards_.size()];
  }

  std::array<Shard, 64> shards_;
};

}  // namespace splatcollide::server
