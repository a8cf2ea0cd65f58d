// Opening, describing, saving, copying and closing sessions.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>

#include "service/columns.h"
#include "service/handlers.h"
#include "service/settings.h"

namespace splatcollide::server::rpc {
namespace {

Status Describe(const Session& session, v1::SessionInfo& info) {
  ASSIGN_OR_RETURN(const SessionView view, session.View());
  const MemoryInfo& memory = view.scene.memory();
  info.set_name(session.name());
  info.set_instance_id(session.instance_id());
  *info.mutable_settings() = DescribeSettings(view.scene.settings(), memory);
  Write(info.mutable_frame(), view.scene.stamp());
  info.set_frame_age_seconds(view.FrameAgeSeconds());
  info.set_frames_dropped(session.frames_dropped());
  v1::MemoryInfo& out = *info.mutable_memory();
  out.set_bytes(memory.bytes);
  out.set_surface_samples(memory.surface_samples);
  out.set_revision(memory.revision);
  out.set_frames_fused(memory.frames_fused);
  out.set_frames_skipped(memory.frames_skipped);
  out.set_evicted_bytes(memory.evicted_bytes);
  if (!memory.bounds.empty()) Write(out.mutable_bounds(), memory.bounds);
  info.set_body_count(view.body_count);
  info.set_joint_count(view.joint_count);
  info.set_tick(view.tick);
  info.set_time(view.time);
  info.set_clock_running(view.clock.running);
  info.set_saved(session.save_record.exists);
  info.set_loaded(true);
  info.set_from_snapshot(session.from_snapshot());
  return absl::OkStatus();
}

Status Configure(const Limits& limits, const v1::Settings& stated, SceneBuilder& builder) {
  RETURN_IF_ERROR(CheckLimit("memory_budget_bytes", stated.memory_budget_bytes(),
                             "max_session_bytes", limits.max_session_bytes));
  ASSIGN_OR_RETURN(const Settings settings, MergeSettings(builder.scene(), stated));
  return builder.Configure(settings);
}

Status Configure(Call& call, Session& session, const v1::Settings& stated) {
  if (stated.ByteSizeLong() == 0) return absl::OkStatus();
  return session
      .ChangeScene(call.cancelled(),
                   [&](SceneBuilder& builder, std::span<const Aabb>) {
                     return Configure(call.limits(), stated, builder);
                   })
      .status();
}

// A caller that may not write may join with the settings that are in effect.
Status Join(Call& call, Session& session, const v1::Settings& stated) {
  if (call.grant().MayWrite()) return Configure(call, session, stated);
  ASSIGN_OR_RETURN(const SessionView view, session.View());
  ASSIGN_OR_RETURN(const Settings wanted, MergeSettings(view.scene, stated));
  const auto in_effect = [&](const Settings& settings) {
    return DescribeSettings(settings, view.scene.memory()).SerializeAsString();
  };
  return in_effect(wanted) == in_effect(view.scene.settings()) ? absl::OkStatus()
                                                               : call.CheckMayWrite();
}

absl::StatusOr<Scene> FirstScene(Call& call, const v1::OpenSessionRequest& request) {
  if (request.has_create() && !request.create()) return SessionNotFound(request.session());
  RETURN_IF_ERROR(call.CheckMayWrite());
  // On a small server, memory evicts before the session reaches its limit.
  const uint64_t room = std::min(call.limits().max_session_bytes, call.limits().max_total_bytes);
  Settings defaults;
  defaults.memory_budget_bytes = std::clamp(room / 2, kMebibyte, defaults.memory_budget_bytes);
  SceneBuilder builder;
  RETURN_IF_ERROR(builder.Configure(defaults));
  RETURN_IF_ERROR(Configure(call.limits(), request.settings(), builder));
  return builder.scene();
}

absl::StatusOr<std::string> Encode(Call& call) {
  RETURN_IF_ERROR(call.ReserveCopy(call.session().held_memory().used()));
  ASSIGN_OR_RETURN(const Session::Copy copy, call.session().TakeCopy(call.cancelled()));
  ASSIGN_OR_RETURN(const auto turn, call.BeginHeavyWork());
  return EncodeSnapshot(copy.view.scene, copy.world, *copy.view.registry);
}

}  // namespace

Status OpenSession(Call& call, const v1::OpenSessionRequest& request,
                   v1::OpenSessionResponse& response) {
  RETURN_IF_ERROR(call.CheckName(request.session()));
  ASSIGN_OR_RETURN(const Sessions::Opened opened,
                   call.sessions().Open(request.session(), call.cancelled(),
                                        [&] { return FirstScene(call, request); }));
  if (!opened.created) RETURN_IF_ERROR(Join(call, *opened.session, request.settings()));
  response.set_created(opened.created);
  return Describe(*opened.session, *response.mutable_info());
}

Status ConfigureSession(Call& call, const v1::ConfigureSessionRequest& request,
                        v1::ConfigureSessionResponse& response) {
  RETURN_IF_ERROR(Configure(call, call.session(), request.settings()));
  return Describe(call.session(), *response.mutable_info());
}

Status DescribeSession(Call& call, const v1::DescribeSessionRequest&,
                       v1::DescribeSessionResponse& response) {
  return Describe(call.session(), *response.mutable_info());
}

Status ListSessions(Call& call, const v1::ListSessionsRequest&,
                    v1::ListSessionsResponse& response) {
  std::map<std::string, v1::SessionInfo> by_name;
  for (const auto& session : call.sessions().InMemory()) {
    v1::SessionInfo info;
    if (Describe(*session, info).ok()) by_name[session->name()] = std::move(info);
  }
  for (const std::string& name : call.sessions().SavedNames()) {
    by_name[name].set_name(name);
    by_name[name].set_saved(true);
  }
  for (auto& [name, info] : by_name) {
    if (call.MaySee(name)) *response.add_sessions() = std::move(info);
  }
  return absl::OkStatus();
}

// It does not enter the session, so it works on one that is at its limit of calls or only on disk.
Status CloseSession(Call& call, const v1::CloseSessionRequest& request, v1::CloseSessionResponse&) {
  RETURN_IF_ERROR(call.CheckName(request.session()));
  return call.sessions().Close(request.session(), request.keep_saved(),
                               call.context().instance_header, call.cancelled());
}

Status SaveSession(Call& call, const v1::SaveSessionRequest&, v1::SaveSessionResponse& response) {
  ASSIGN_OR_RETURN(const uint64_t bytes, call.sessions().Save(call.session(), call.cancelled()));
  response.set_bytes(bytes);
  return absl::OkStatus();
}

Status SnapshotSession(Call& call, const v1::SnapshotSessionRequest&, MessageStream& stream) {
  ASSIGN_OR_RETURN(const std::string snapshot, Encode(call));
  v1::SnapshotSessionResponse response;
  response.set_total_bytes(snapshot.size());
  for (size_t sent = 0; sent < snapshot.size(); sent += kMebibyte) {
    response.mutable_chunk()->assign(snapshot, sent, kMebibyte);
    RETURN_IF_ERROR(Send(stream, response));
  }
  return absl::OkStatus();
}

Status RestoreSession(Call& call, MessageStream& stream) {
  v1::RestoreSessionRequest request;
  ASSIGN_OR_RETURN(bool more, stream.Read(request));
  if (!more) return Invalid("the request", "missing", "a session and the chunks of a snapshot");
  const std::string name = request.session();
  const bool replace = request.replace();
  RETURN_IF_ERROR(call.CheckName(name));
  RETURN_IF_ERROR(call.sessions().CheckRestore(name, replace));

  std::string snapshot;
  while (more) {
    RETURN_IF_ERROR(call.CheckRunning());
    if (!request.session().empty() && request.session() != name) {
      return Invalid("session", Quoted(request.session()),
                     Quoted(name) + " as in the first message");
    }
    RETURN_IF_ERROR(call.Reserve(request.chunk().size()));
    snapshot += request.chunk();
    ASSIGN_OR_RETURN(more, stream.Read(request));
  }
  RETURN_IF_ERROR(call.CheckRunning());
  v1::RestoreSessionResponse response;
  RETURN_IF_ERROR(call.sessions().Restore(
      {name, replace}, snapshot, call.cancelled(),
      [&](const Session& session) { return Describe(session, *response.mutable_info()); }));
  return Send(stream, response);
}

Status ForkSession(Call& call, const v1::ForkSessionRequest& request,
                   v1::ForkSessionResponse& response) {
  RETURN_IF_ERROR(call.CheckName(request.session()));
  RETURN_IF_ERROR(RetryCache::CheckId(request.request_id()));
  Sessions::Destination to{request.session(), request.replace()};
  if (!request.request_id().empty()) {
    const std::hash<std::string> hash;
    to.request =
        absl::StrCat(hash(request.source()) ^ hash(request.snapshot()), " ", request.request_id());
  }
  const auto describe = [&](const Session& copy) {
    return Describe(copy, *response.mutable_info());
  };
  if (!request.snapshot().empty()) {
    return call.sessions().Restore(to, request.snapshot(), call.cancelled(), describe);
  }
  RETURN_IF_ERROR(call.CheckMaySee(request.source(), "source"));
  if (request.source() == request.session()) {
    return Invalid("session", Quoted(request.session()), "a name other than the source's");
  }
  return call.sessions().Fork(to, request.source(), request.source_instance_id(), call.cancelled(),
                              describe);
}

}  // namespace splatcollide::server::rpc
