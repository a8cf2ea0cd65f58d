// One call under way: who makes it, its session, and what it has reserved.
#pragma once

#include <optional>
#include <string>

#include "service/service.h"
#include "sessions/sessions.h"

namespace splatcollide::server {

class Call {
 public:
  // More work than this, in the unit of max_work_per_call, takes turns with other heavy calls.
  static constexpr uint64_t kLightWork = 20'000;

  Call(Sessions& sessions, const CallContext& context);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  Sessions& sessions() { return sessions_; }
  Host& host() { return sessions_.host(); }
  const Limits& limits() { return host().options.limits; }
  [[nodiscard]] const CallContext& context() const { return context_; }
  // Also true once the session has ended.
  [[nodiscard]] const CancelCheck& cancelled() const { return cancelled_; }
  // kUnavailable while the server drains; else why the call was cancelled, if it was.
  absl::Status CheckRunning();
  // Replaces kCancelled by the reason, if the session has ended or the server is stopping.
  [[nodiscard]] absl::Status Explain(absl::Status status) const;

  [[nodiscard]] const Grant& grant() const { return context_.grant; }
  [[nodiscard]] absl::Status CheckMayWrite() const;
  // Passes a player too, whose handler must then keep it to what it owns.
  [[nodiscard]] absl::Status CheckMayPlay() const;
  [[nodiscard]] bool MaySee(const std::string& name) const;
  // The name must be valid and within the grant.
  [[nodiscard]] absl::Status CheckMaySee(const std::string& name, absl::string_view field) const;
  // It must also be the one in the routing header.
  [[nodiscard]] absl::Status CheckName(const std::string& name) const;
  // Finds the session. Later messages of a stream may leave its name out, and may not change it.
  absl::Status Attach(const std::string& name);
  [[nodiscard]] bool has_session() const { return session_ != nullptr; }
  Session& session() { return *session_; }
  // With no session, an empty scene with default settings.
  absl::StatusOr<SessionView> View();

  // Session::ChangeWorld, unless the call has been cancelled by the time that it has the world.
  absl::Status ChangeWorld(absl::FunctionRef<absl::Status(WorldChange&)> change);
  // Whether such a change succeeded, whatever became of its reply. Release resets it.
  [[nodiscard]] bool took_effect() const { return took_effect_; }

  // Accounts for memory that the call is about to take, until it ends or calls Release.
  absl::Status Reserve(uint64_t bytes);
  // As Reserve, for a copy of the session's own state: every session has room for one.
  absl::Status ReserveCopy(uint64_t bytes);
  void Release();
  MemoryPool& working_memory();
  // Checks `work` against the limit and, if it is heavy, waits for a turn.
  absl::StatusOr<FairSemaphore::Hold> BeginWork(uint64_t work);
  absl::StatusOr<FairSemaphore::Hold> BeginHeavyWork();

 private:
  Sessions& sessions_;
  const CallContext& context_;
  CancelCheck cancelled_;
  Lease session_;
  bool took_effect_ = false;
  uint64_t working_bytes_ = 0;
  std::optional<Reservation> reservation_;
};

// Writes one reply of a stream.
absl::Status Send(MessageStream& stream, const google::protobuf::Message& response);

}  // namespace splatcollide::server
