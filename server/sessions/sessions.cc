#include "sessions/sessions.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cassert>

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

absl::Status Sessions::Restore(const Destination& to, const std::string& snapshot,
                               const CancelCheck& cancelled, Describe describe) {
  ASSIGN_OR_RETURN(Decoded decoded, Decode(snapshot, cancelled));
  return AdmitCopy(to, std::move(decoded.state), "restored ", cancelled, describe);
}

absl::Status Sessions::Fork(const Destination& to, const std::string& source,
                            const std::string& instance_id, const CancelCheck& cancelled,
                            Describe describe) {
  if (const auto made = MadeBefore(to)) return describe(*made);
  ASSIGN_OR_RETURN(const Lease original, Find(source, cancelled));
  if (!instance_id.empty() && instance_id != original->instance_id()) {
    return absl::NotFoundError(absl::StrCat(Subject(source), " is instance ",
                                            original->instance_id(), " on this server, not ",
                                            Quoted(instance_id)));
  }
  ASSIGN_OR_RETURN(Session::Copy copy, original->TakeCopy(cancelled));
  return AdmitCopy(to, {copy.view.scene, std::move(copy.world), *copy.view.registry},
                   absl::StrCat("forked ", Subject(source), " as "), cancelled, describe);
}

std::shared_ptr<Session> Sessions::MadeBefore(const Destination& to) {
  std::shared_ptr<Session> session = to.request.empty() ? nullptr : table_.Peek(to.name);
  return session != nullptr && session->origin_request == to.request ? session : nullptr;
}

absl::Status Sessions::AdmitCopy(const Destination& to, Snapshot state, const std::string& how,
                                 const CancelCheck& cancelled, Describe describe) {
  ASSIGN_OR_RETURN(const auto claim, table_.ClaimName(to.name, cancelled));
  if (const auto made = MadeBefore(to)) return describe(*made);
  RETURN_IF_ERROR(CheckRestore(to.name, to.replace));
  const auto session = std::make_shared<Session>(host_, to.name, std::move(state), true);
  session->origin_request = to.request;
  ASSIGN_OR_RETURN(const Lease lease, Admit(session));
  host_.Log(Severity::kInfo, absl::StrCat(how, Subject(to.name)));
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
    assert(session != nullptr && count_ > 0);
    --count_;
    End(*session, absl::NotFoundError(absl::StrCat(Subject(name), " was closed")));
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

absl::StatusOr<Sessions::Decoded> Sessions::Decode(const std::string& snapshot,
                                                   const CancelCheck& cancelled) {
  const Limits& limits = host_.options.limits;
  ASSIGN_OR_RETURN(const auto turn, decoders_.Acquire(cancelled));
  // Arrivals first: one that moves into the table meanwhile is then found in one place or both.
  std::vector<Scene> relatives;
  std::erase_if(arriving_, [](const auto& offer) { return offer.expired(); });
  for (const auto& offer : arriving_) {
    if (const auto scene = offer.lock()) relatives.push_back(*scene);
  }
  for (const auto& session : table_.All()) {
    if (const auto view = session->View(); view.ok()) relatives.push_back(view->scene);
  }
  const uint64_t room = host_.memory.room();
  absl::StatusOr<Snapshot> state = DecodeSnapshot(
      snapshot, std::min(room, limits.max_session_bytes) + limits.OverdraftBytes(), relatives);
  if (absl::IsResourceExhausted(state.status())) {
    const char* limit = room < limits.max_session_bytes ? "max_total_bytes" : "max_session_bytes";
    return Prefixed(absl::StrCat("no room within the server's ", limit, ": "), state.status());
  }
  RETURN_IF_ERROR(state.status());
  RETURN_IF_ERROR(CheckLimit("the number of bodies", state->world.body_count(), "max_bodies",
                             limits.max_bodies));
  RETURN_IF_ERROR(CheckLimit("the number of joints", state->world.joint_count(), "max_joints",
                             limits.max_joints));
  RETURN_IF_ERROR(CheckLimit("the number of registered shapes", state->registry.shapes.size(),
                             "max_shapes", limits.max_shapes));
  auto offer = std::make_shared<const Scene>(state->scene);
  arriving_.emplace_back(offer);
  return Decoded{*std::move(state), std::move(offer)};
}

void Sessions::End(Session& session, absl::Status reason) {
  const bool had_relative = session.has_relative();
  session.End(std::move(reason));
  if (had_relative) RecountSharing();
}

// If it fails, the next round of housekeeping tries again.
void Sessions::RecountSharing() {
  const std::lock_guard lock(sharing_mutex_);
  CatchExhaustion([&] {
    CountSharing(nullptr);
    return absl::OkStatus();
  }).IgnoreError();
}

// Scenes come to share memory only when a session arrives, so between arrivals only those that did
// need counting.
void Sessions::CountSharing(const std::shared_ptr<Session>& newcomer) {
  host_.sharing_changed = false;
  absl::Cleanup try_again = [this] { host_.sharing_changed = true; };
  std::vector<std::shared_ptr<Session>> sessions = table_.All();
  if (newcomer != nullptr) {
    sessions.push_back(newcomer);
  } else {
    std::erase_if(sessions, [](const auto& session) { return !session->has_relative(); });
  }
  std::vector<Scene> scenes;
  for (const auto& session : sessions) {
    const absl::StatusOr<SessionView> view = session->View();
    scenes.push_back(view.ok() ? view->scene : Scene());
  }
  const std::vector<SharedBytes> shared = CountSharedBytes(scenes);
  for (size_t i = 0; i < sessions.size(); ++i) sessions[i]->SetShared(shared[i]);
  std::move(try_again).Cancel();
}

absl::StatusOr<Lease> Sessions::Admit(const std::shared_ptr<Session>& session) {
  const std::string& name = session->name();
  // Until it is in the table, or a count without it would take its relatives for loners.
  std::unique_lock sharing(sharing_mutex_, std::defer_lock);
  if (session->from_snapshot()) {
    sharing.lock();
    CountSharing(session);
  }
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
  if (sharing.owns_lock()) sharing.unlock();
  if (replaced != nullptr) {
    End(*replaced, absl::AbortedError(absl::StrCat(
                       Subject(name), " was replaced by a snapshot or a fork; open it again")));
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
  absl::StatusOr<Decoded> decoded = Decode(saved->snapshot, cancelled);
  // A file that is too new or too big for this server is not damaged, and stays where it is.
  if (absl::IsInvalidArgument(decoded.status())) {
    ++host_.damaged_files;
    ASSIGN_OR_RETURN(const std::string file, folder_->SetAside(name));
    const std::string report =
        absl::StrCat(subject, decoded.status().message(), "; the damaged file is now ", file);
    host_.Log(Severity::kError, report);
    return absl::DataLossError(report);
  }
  RETURN_IF_ERROR(Prefixed(subject, decoded.status()));
  const auto session = std::make_shared<Session>(host_, name, std::move(decoded->state), true);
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
  constexpr std::chrono::seconds kRecountPeriod{1};
  SteadyClock::time_point recount_due = SteadyClock::now();
  for (const auto& session : table_.All()) {
    if (housekeeping_.stopped()) return;
    // Within the loop, since a round that saves many sessions is long.
    if (host_.sharing_changed && SteadyClock::now() >= recount_due) {
      RecountSharing();
      recount_due = SteadyClock::now() + kRecountPeriod;
    }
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
    assert(count_ > 0);
    --count_;
    ++host_.sessions_expired;
    End(session, SessionNotFound(session.name()));
    host_.Log(Severity::kInfo, absl::StrCat(Subject(session.name()), " expired"));
  }
  return absl::OkStatus();
}

}  // namespace splatcollide::server
