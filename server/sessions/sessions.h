// The life of sessions: creation, saving, loading, expiry and closing.
#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sessions/clock.h"
#include "sessions/host.h"
#include "sessions/session_table.h"
#include "sessions/state_folder.h"

namespace splatcollide::server {

class Sessions {
 public:
  struct Opened {
    Lease session;
    bool created = false;
  };

  // Where a copy of a session goes.
  struct Destination {
    std::string name;
    bool replace = false;
    std::string request;  // If not empty, a session that the same one made is taken as the copy.
  };
  // It sees a new session before any other call can close or replace it.
  using Describe = absl::FunctionRef<absl::Status(const Session&)>;

  // Takes the state folder, loads from it, and starts the periodic saves and expiry.
  static absl::StatusOr<std::unique_ptr<Sessions>> Create(Options options);
  explicit Sessions(Options options) : host_(std::move(options)) {}

  Host& host() { return host_; }

  // Loads the session if it is only on disk.
  absl::StatusOr<Lease> Find(const std::string& name, const CancelCheck& cancelled);
  // As Find, but a missing session is created with the scene that `first_scene` returns.
  absl::StatusOr<Opened> Open(const std::string& name, const CancelCheck& cancelled,
                              absl::FunctionRef<absl::StatusOr<Scene>()> first_scene);
  // What Restore would refuse whatever the snapshot, so that it need not be uploaded first.
  absl::Status CheckRestore(const std::string& name, bool replace);
  absl::Status Restore(const Destination& to, const std::string& snapshot,
                       const CancelCheck& cancelled, Describe describe);
  // The source must have `instance_id`, unless that is empty.
  absl::Status Fork(const Destination& to, const std::string& source,
                    const std::string& instance_id, const CancelCheck& cancelled,
                    Describe describe);
  // Returns the size of the saved copy.
  absl::StatusOr<uint64_t> Save(Session& session, const CancelCheck& cancelled);
  absl::Status Close(const std::string& name, bool keep_saved,
                     const std::optional<std::string>& instance_id, const CancelCheck& cancelled);

  std::vector<std::shared_ptr<Session>> InMemory() { return table_.All(); }
  [[nodiscard]] std::vector<std::string> SavedNames() const;

  // Ends ticks, periodic saves and expiry for good.
  void StopClocks();
  // Saves the changed sessions that no call is changing. A failure is logged.
  void SaveIdle();
  // Stops the clocks and saves what changed. Returns the first failure.
  absl::Status Shutdown();

 private:
  struct Decoded {
    Snapshot state;
    std::shared_ptr<const Scene> offer;  // Keeps its place in `arriving_`.
  };

  [[nodiscard]] bool IsSaved(const std::string& name) const;
  [[nodiscard]] absl::Status CheckRoomForSession() const;
  // Its scene shares what it can with those in memory, and others may with it while it is held.
  absl::StatusOr<Decoded> Decode(const std::string& snapshot, const CancelCheck& cancelled);
  // Null unless an earlier try of the same request has made the session.
  std::shared_ptr<Session> MadeBefore(const Destination& to);
  absl::Status AdmitCopy(const Destination& to, Snapshot state, const std::string& how,
                         const CancelCheck& cancelled, Describe describe);
  // Ends a session that has left the table.
  void End(Session& session, absl::Status reason);
  void RecountSharing();
  // Counts memory that scenes share once. `newcomer` is a session that is not in the table yet, or
  // null. It needs `sharing_mutex_`.
  void CountSharing(const std::shared_ptr<Session>& newcomer);
  absl::Status SaveChanged(const CancelCheck& cancelled);
  void LoadAtStart();
  void Tend();
  absl::Status Tend(Session& session);

  // These need the name's claim.
  absl::StatusOr<Lease> Admit(const std::shared_ptr<Session>& session);
  absl::StatusOr<Lease> Load(const std::string& name, const CancelCheck& cancelled);
  absl::StatusOr<uint64_t> Write(Session& session, const CancelCheck& cancelled);

  Host host_;
  std::unique_ptr<StateFolder> folder_;  // Null without a state folder.
  SessionTable table_;
  std::atomic<uint64_t> count_ = 0;
  // A snapshot's size is not known until it is made or read, so memory is bounded by their number.
  FairSemaphore encoders_{2};
  FairSemaphore decoders_{1};
  // Scenes that are decoded and may not be in the table yet. It needs the decoder's turn.
  std::vector<std::weak_ptr<const Scene>> arriving_;
  std::mutex sharing_mutex_;
  Clock housekeeping_{[this] { Tend(); }};  // Last, so that its thread ends first.
};

absl::Status SessionNotFound(const std::string& name);

}  // namespace splatcollide::server
