#include "sessions/sessions.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

namespace splatcollide::server {
namespace {

constexpr const char* kSessionCount = "the number of sessions";

bool HasUnsavedChanges(const Session& session) {
  const absl::StatusOr<SessionView> view = session.View();
  return view.ok() && view->version != session.save_record.version;
}

std::string Subject(const std::string& name) { return absl::StrCat("session ", Quoted(name)); }

}  // namespace

absl::Status SessionNotFound(const std::string& name) {
  return absl::NotFoundError(absl::StrCat(Subject(name), " does not exist; open it first"));
}

absl::StatusOr<std::unique_ptr<Sessions>> Sessions::Create(Options options) {
  auto sessions = std::make_unique<Sessions>(std::move(options));
  const Options& chosen = sessions->host_.options;
  if (!chosen.state_dir.empty()) {
    ASSIGN_OR_RETURN(sessions->folder_, StateFolder::Open(chosen.state_dir));
    sessions->LoadAtStart();
  }
  double period_seconds = 1;
  for (const Seconds interval : {chosen.idle_timeout, chosen.save_interval}) {
    if (interval.count() > 0) period_seconds = std::min(period_seconds, interval.count() / 4);
  }
  sessions->housekeeping_.Set({true, period_seconds});
  return sessions;
}

// Sessions that expired long ago are on disk too, and must not take all the room from new ones.
void Sessions::LoadAtStart() {
  const Limits& limits = host_.options.limits;
  const std::vector<std::string> names = folder_->Names();
  for (const std::string& name : names) {
    if (count_ * 2 >= limits.max_sessions || host_.memory.used() >= limits.max_total_bytes / 2) {
      break;
    }
    const absl::Status status = CatchExhaustion([&] { return Find(name, {}).status(); });
    if (!status.ok() && !absl::IsDataLoss(status)) {
      host_.Log(Severity::kError, std::string(status.message()));
    }
  }
  if (!names.empty()) {
    host_.Log(Severity::kInfo,
              absl::StrCat("loaded ", count_.load(), " of ", names.size(), " saved sessions"));
  }
}

absl::StatusOr<Lease> Sessions::Find(const std::string& name, const CancelCheck& cancelled) {
  ASSIGN_OR_RETURN(Opened opened, Open(name, cancelled, [&] { return SessionNotFound(name); }));
  return std::move(opened.session);
}

absl::StatusOr<Sessions::Opened> Sessions::Open(
    const std::string& name, const CancelCheck& cancelled,
    absl::FunctionRef<absl::StatusOr<Scene>()> first_scene) {
  Opened opened;
  ASSIGN_OR_RETURN(opened.session, table_.Enter(name));
  if (opened.session != nullptr) return opened;

  ASSIGN_OR_RETURN(const auto claim, table_.ClaimName(name, cancelled));
  ASSIGN_OR_RETURN(opened.session, table_.Enter(name));
  if (opened.session != nullptr) return opened;
  if (IsSaved(name)) {
    const absl::Status status = CatchExhaustion([&] {
      ASSIGN_OR_RETURN(opened.session, Load(name, cancelled));
      return absl::OkStatus();
    });
    if (!status.ok() && !absl::IsCancelled(status)) ++host_.load_failures;
    RETURN_IF_ERROR(status);
    return opened;
  }
  ASSIGN_OR_RETURN(Scene scene, first_scene());
  ASSIGN_OR_RETURN(opened.session, Admit(std::make_shared<Session>(
                                       host_, name, Snapshot{std::move(scene)}, false)));
  opened.created = true;
  host_.Log(Severity::kInfo, absl::StrCat("created ", Subject(name)));
  return opened;
}

absl::Status Sessions::CheckRestore(const std::string& name, bool replace) {
  const bool in_memory = table_.Peek(name) != nullptr;
  if (!replace && (in_memory || IsSaved(name))) {
    return absl::AlreadyExistsError(
        absl::StrCat(Subject(name), " exists; set replace to restore over it"));
  }
  return in_memory ? absl::OkStatus() : CheckRoomForSession();
}

absl::Status Sessions::Restore(const std::string& name, const std::string& snapshot, bool replace,
                               const CancelCheck& cancelled,
                               absl::FunctionRef<absl::Status(const Session&)> describe) {
  ASSIGN_OR_RETURN(Snapshot state, Decode(snapshot, cancelled));
  ASSIGN_OR_RETURN(const auto claim, table_.ClaimName(name, cancelled));
  RETURN_IF_ERROR(CheckRestore(name, replace));
  ASSIGN_OR_RETURN(Lease session,
                   Admit(std::make_shared<Session>(host_, name, std::move(state), true)));
  host_.Log(Severity::kInfo, absl::StrCat("restored ", Subject(name)));
  return describe(*session);
}

absl::StatusOr<uint64_t> Sessions::Save(Session& session, const CancelCheck& cancelled) {
  if (folder_ == nullptr) {
    return absl::FailedPreconditionError(
        "the server has no state folder; start it with --state_dir, or take a snapshot");
  }
  ASSIGN_OR_RETURN(const auto claim, table_.ClaimName(session.name(), cancelled));
  return Write(session, cancelled);
}

absl::Status Sessions::Close(const std::string& name, bool keep_saved,
                             const std::optional<std::string>& instance_id,
                             const CancelCheck& cancelled) {
  ASSIGN_OR_RETURN(const auto claim, table_.ClaimName(name, cancelled));
  const std::shared_ptr<Session> session = table_.Peek(name);
  const bool saved = IsSaved(name);
  if (session == nullptr && !saved) return SessionNotFound(name);
  if (session != nullptr && instance_id) RETURN_IF_ERROR(session->CheckInstance(*instance_id));
  if (saved && !keep_saved) RETURN_IF_ERROR(folder_->Remove(name));
  if (table_.RemoveIf(name, [] { return true; })) {
    --count_;
    session->End(absl::NotFoundError(absl::StrCat(Subject(name), " was closed")));
  }
  host_.Log(Severity::kInfo, absl::StrCat("closed ", Subject(name)));
  return absl::OkStatus();
}

std::vector<std::string> Sessions::SavedNames() const {
  return folder_ == nullptr ? std::vector<std::string>() : folder_->Names();
}

void Sessions::StopClocks() {
  for (const auto& session : table_.All()) session->StopClock();
  housekeeping_.Stop();
}

void Sessions::SaveIdle() {
  SaveChanged([] { return true; }).IgnoreError();
}

absl::Status Sessions::Shutdown() {
  StopClocks();
  return SaveChanged({});
}

absl::Status Sessions::SaveChanged(const CancelCheck& cancelled) {
  absl::Status first_failure;
  for (const auto& session : table_.All()) {
    if (folder_ != nullptr && HasUnsavedChanges(*session)) {
      first_failure.Update(CatchExhaustion([&] { return Save(*session, cancelled).status(); }));
    }
  }
  return first_failure;
}

bool Sessions::IsSaved(const std::string& name) const {
  return folder_ != nullptr && folder_->Contains(name);
}

absl::Status Sessions::CheckRoomForSession() const {
  return CheckLimit(kSessionCount, count_ + 1, "max_sessions", host_.options.limits.max_sessions);
}

absl::StatusOr<Snapshot> Sessions::Decode(const std::string& snapshot,
                                          const CancelCheck& cancelled) {
  const Limits& limits = host_.options.limits;
  ASSIGN_OR_RETURN(const auto turn, decoders_.Acquire(cancelled));
  const uint64_t room = host_.memory.room();
  absl::StatusOr<Snapshot> state =
      DecodeSnapshot(snapshot, std::min(room, limits.max_session_bytes) + limits.OverdraftBytes());
  if (absl::IsResourceExhausted(state.status())) {
    const char* limit = room < limits.max_session_bytes ? "max_total_bytes" : "max_session_bytes";
    return Prefixed(absl::StrCat("no room within the server's ", limit, ": "), state.status());
  }
  RETURN_IF_ERROR(state.status());
  RETURN_IF_ERROR(CheckLimit("the number of bodies", state->world.body_count(), "max_bodies",
                             limits.max_bodies));
  RETURN_IF_ERROR(CheckLimit("the number of registered shapes", state->registry.shapes.size(),
                             "max_shapes", limits.max_shapes));
  return state;
}

absl::StatusOr<Lease> Sessions::Admit(const std::shared_ptr<Session>& session) {
  const std::string& name = session->name();
  const uint64_t overdraft = session->from_snapshot() ? host_.options.limits.OverdraftBytes() : 0;
  RETURN_IF_ERROR(
      session->held_memory().CheckRoom("the bytes held with this session", 0, overdraft));
  session->save_record.exists = IsSaved(name);
  ASSIGN_OR_RETURN(Lease lease, SessionTable::LeaseOf(session));
  const std::shared_ptr<Session> replaced = table_.Peek(name);
  if (replaced == nullptr) {
    RETURN_IF_ERROR(
        CountOneMore(count_, kSessionCount, "max_sessions", host_.options.limits.max_sessions));
  }
  table_.Put(session);
  if (replaced != nullptr) {
    replaced->End(absl::AbortedError(
        absl::StrCat(Subject(name), " was replaced by a snapshot; open it again")));
  }
  return lease;
}

absl::StatusOr<Lease> Sessions::Load(const std::string& name, const CancelCheck& cancelled) {
  const std::string subject = absl::StrCat("cannot load saved ", Subject(name), ": ");
  RETURN_IF_ERROR(Prefixed(subject, CheckRoomForSession()));
  const Limits& limits = host_.options.limits;
  const absl::StatusOr<StateFolder::Saved> saved =
      folder_->Read(name, limits.max_session_bytes + limits.OverdraftBytes());
  RETURN_IF_ERROR(Prefixed(subject, saved.status()));
  absl::StatusOr<Snapshot> state = Decode(saved->snapshot, cancelled);
  // A file that is too new or too big for this server is not damaged, and stays where it is.
  if (absl::IsInvalidArgument(state.status())) {
    ++host_.damaged_files;
    ASSIGN_OR_RETURN(const std::string file, folder_->SetAside(name));
    const std::string report =
        absl::StrCat(subject, state.status().message(), "; the damaged file is now ", file);
    host_.Log(Severity::kError, report);
    return absl::DataLossError(report);
  }
  RETURN_IF_ERROR(Prefixed(subject, state.status()));
  const auto session = std::make_shared<Session>(host_, name, *std::move(state), true);
  RETURN_IF_ERROR(session->ChangeWorld({}, [&](WorldChange& change) {
    change.clock = saved->clock;
    return absl::OkStatus();
  }));
  if (!saved->clock.running) session->save_record.version = session->View()->version;
  return Admit(session);
}

absl::StatusOr<uint64_t> Sessions::Write(Session& session, const CancelCheck& cancelled) {
  ASSIGN_OR_RETURN(const Session::Copy copy, session.TakeCopy(cancelled));
  ASSIGN_OR_RETURN(const auto turn, encoders_.Acquire(cancelled));
  StateFolder::Saved saved{"", copy.view.clock};
  absl::Status status =
      Prefixed(absl::StrCat(Subject(session.name()), " was not saved: "), CatchExhaustion([&] {
                 saved.snapshot = EncodeSnapshot(copy.view.scene, copy.world, *copy.view.registry);
                 return folder_->Write(session.name(), saved);
               }));
  Session::SaveRecord& record = session.save_record;
  record.last_attempt = SteadyClock::now();
  record.failed = !status.ok();
  if (!status.ok()) {
    ++host_.save_failures;
    host_.Log(Severity::kError, std::string(status.message()));
    return status;
  }
  ++host_.saves;
  record.exists = true;
  record.version = copy.view.version;
  return saved.snapshot.size();
}

// A failed save is logged where it happens, and a busy session is tried again next round.
void Sessions::Tend() {
  for (const auto& session : table_.All()) {
    if (housekeeping_.stopped()) return;
    CatchExhaustion([&] { return Tend(*session); }).IgnoreError();
  }
}

absl::Status Sessions::Tend(Session& session) {
  constexpr std::chrono::seconds kPatience{1};  // With a session that is in a long step.
  constexpr std::chrono::seconds kPauseAfterFailure{10};
  const Options& options = host_.options;
  const auto expired = [&] {
    return options.idle_timeout.count() > 0 && session.IdleTime() >= options.idle_timeout;
  };
  const SteadyClock::time_point start = SteadyClock::now();
  const SteadyClock::duration since_save = start - session.save_record.last_attempt.load();
  const bool save_due = options.save_interval.count() > 0 && since_save >= options.save_interval;
  const bool expiring = expired();
  if (!save_due && (!expiring || (session.save_record.failed && since_save < kPauseAfterFailure))) {
    return absl::OkStatus();
  }

  const CancelCheck impatient = [&] {
    return housekeeping_.stopped() || SteadyClock::now() > start + kPatience;
  };
  ASSIGN_OR_RETURN(const auto claim, table_.ClaimName(session.name(), impatient));
  if (session.ended()) return absl::OkStatus();
  if (folder_ != nullptr && HasUnsavedChanges(session)) {
    RETURN_IF_ERROR(Write(session, impatient).status());  // Else it stays, rather than be lost.
  }
  // A call that came and went during the save leaves less idle time than has passed since `start`.
  const auto still_idle = [&] {
    const SteadyClock::duration elapsed = SteadyClock::now() - start;
    return session.IdleTime() >= options.idle_timeout + elapsed;
  };
  if (expiring && table_.RemoveIf(session.name(), still_idle)) {
    --count_;
    ++host_.sessions_expired;
    session.End(SessionNotFound(session.name()));
    host_.Log(Severity::kInfo, absl::StrCat(Subject(session.name()), " expired"));
  }
  return absl::OkStatus();
}

}  // namespace splatcollide::server
