// Stepping bodies, by a call or by the clock, and walking characters.
#include <absl/strings/str_cat.h>

#include "service/edit_list.h"
#include "service/handlers.h"
#include "service/probes.h"
#include "service/settings.h"
#include "service/world_replies.h"

namespace splatcollide::server::rpc {
namespace {

// The queries, rays and sweeps that follow a step.
class StepProbes {
 public:
  StepProbes(Call& call, RequestReader& reader) : call_(call), reader_(reader) {}

  // Adds an empty response for each request.
  Status Read(const char* field, const auto& requests, auto& responses) {
    for (const auto& request : requests) {
      std::string prefix = absl::StrCat(field, "[", responses.size(), "]: ");
      RETURN_IF_ERROR(call_.Reserve(kBytesPerProbe));
      RETURN_IF_ERROR(Prefixed(prefix, CheckSession(request.session())));
      ReadProbeResult probe = ReadProbe(reader_, request, *responses.Add());
      RETURN_IF_ERROR(Prefixed(prefix, probe.status()));
      work_ += (*probe)->work();
      probes_.emplace_back(std::move(prefix), *std::move(probe));
    }
    return absl::OkStatus();
  }

  [[nodiscard]] uint64_t work() const { return work_; }

  Status Answer(const Scene& scene, const World& world, v1::ArrayForm form) {
    for (const auto& [prefix, probe] : probes_) {
      RETURN_IF_ERROR(Prefixed(prefix, probe->TestScene(scene, call_.cancelled())));
      RETURN_IF_ERROR(Prefixed(prefix, probe->TestBodies(scene, world, call_.cancelled())));
      probe->Reply(scene, reader_, form);
    }
    return absl::OkStatus();
  }

 private:
  static constexpr uint64_t kBytesPerProbe = 1024;  // Itself and its response, with no rows.

  Status CheckSession(const std::string& name) {
    if (name.empty() || name == call_.session().name()) return absl::OkStatus();
    return Invalid("session", Quoted(name), "the step's session, or none");
  }

  Call& call_;
  RequestReader& reader_;
  std::vector<std::pair<std::string, std::unique_ptr<Probe>>> probes_;
  uint64_t work_ = 0;
};

Status SetSurroundings(const Scene& scene, const v1::SimulateRequest& request, World& world) {
  v1::Settings stated;
  if (request.has_gravity()) *stated.mutable_gravity() = request.gravity();
  if (request.has_world_bounds()) *stated.mutable_world_bounds() = request.world_bounds();
  ASSIGN_OR_RETURN(const Settings settings, MergeSettings(scene, stated));
  RETURN_IF_ERROR(world.SetGravity(settings.Gravity()));
  return world.SetBounds(settings.world_bounds.value_or(Aabb()));
}

absl::StatusOr<std::vector<CharacterMove>> ReadMoves(RequestReader& reader,
                                                     const v1::MoveCharactersRequest& request,
                                                     std::vector<WorldId>& worlds) {
  Batch batch = reader.NewBatch();
  const auto optional = [&](const char* name, const v1::Floats& column) {
    return batch.Floats<float>(name, column, Need::kOptional, kSize);
  };
  const auto feet = batch.Floats<Vec3>("feet", request.feet(), Need::kRequired, kCoordinate);
  const auto displacements =
      batch.Floats<Vec3>("displacements", request.displacements(), Need::kRequired, kCoordinate);
  const auto radii = optional("radii", request.radii());
  const auto heights = optional("heights", request.heights());
  const auto max_steps = optional("max_steps", request.max_steps());
  const auto max_slopes = optional("max_slopes_deg", request.max_slopes_deg());
  const auto masses = optional("masses", request.masses());
  const auto stops = batch.Bools("stop_at_unknown", request.stop_at_unknown());
  const auto world_column = batch.Worlds("worlds", request.worlds(), 0);
  ASSIGN_OR_RETURN(const size_t rows, reader.CountRows(batch));
  if (rows > 0) worlds = world_column.ToVector();
  std::vector<CharacterMove> moves(rows);
  for (size_t row = 0; row < rows; ++row) {
    CharacterMove& move = moves[row];
    move = {feet[row], displacements[row], radii.Find(row), heights.Find(row), max_steps.Find(row)};
    move.max_slope_deg = max_slopes.Find(row).value_or(move.max_slope_deg);
    move.mass = masses.Find(row).value_or(move.mass);
    move.stop_at_unknown = stops.Find(row).value_or(0) != 0;
  }
  return moves;
}

}  // namespace

Status Step(Call& call, const v1::StepRequest& request, v1::StepResponse& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  RequestReader reader(call, view.registry.get());
  EditList edits(call, reader);
  RETURN_IF_ERROR(edits.Read(request.edits()));
  StepProbes probes(call, reader);
  RETURN_IF_ERROR(probes.Read("queries", request.queries(), *response.mutable_queries()));
  RETURN_IF_ERROR(probes.Read("raycasts", request.raycasts(), *response.mutable_raycasts()));
  RETURN_IF_ERROR(probes.Read("sweeps", request.sweeps(), *response.mutable_sweeps()));
  response.set_skipped_triangles(reader.skipped_triangles());
  const ColumnWriter writer = reader.Writer(request.form());
  const StepOrder order{request.dt(), request.has_steps() ? request.steps() : 1, edits.edits(),
                        edits.added_parts()};

  // Before the world is taken, or its other users would wait in the same queue.
  ASSIGN_OR_RETURN(const auto turn, call.BeginWork(probes.work()));
  return call.ChangeWorld([&](WorldChange& change) {
    if (change.clock.running) {
      return absl::FailedPreconditionError(
          "the server's clock is stepping this session; pause it with ControlClock, or use Watch");
    }
    RETURN_IF_ERROR(edits.CheckFor(change.world));
    // If any of this fails, the step and its edits are taken back.
    const auto reply = [&](const StepEvents& events) {
      RETURN_IF_ERROR(call.ReserveCopy(change.world.body_count() * kReplyBytesPerBody +
                                       events.events.size() * kReplyBytesPerEvent));
      Write(response.mutable_frame(), change.scene.stamp());
      WriteTime(response, change.world);
      response.set_descriptions_revision(change.world.descriptions_revision());
      WriteBodies(*response.mutable_bodies(), change.world, writer);
      WriteEvents(*response.mutable_events(), events, request.all_event_kinds(), writer);
      if (!request.edits().empty()) writer.Write(response.mutable_added_ids(), events.added_ids);
      if (request.include_joints()) {
        RETURN_IF_ERROR(
            WriteJoints(call, *response.mutable_joints(), change.world.Joints(), writer));
      }
      return probes.Answer(change.scene, change.world, request.form());
    };
    return edits.NameSource(change.Step(call.limits(), order, call.cancelled(), reply));
  });
}

Status Simulate(Call& call, const v1::SimulateRequest& request, v1::SimulateResponse& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  const Scene& scene = view.scene;
  World world;
  RETURN_IF_ERROR(SetSurroundings(scene, request, world));
  RequestReader reader(call, view.registry.get());
  EditList edits(call, reader);
  for (int index = 0; index < request.bodies_size(); ++index) {
    RETURN_IF_ERROR(edits.ReadAdd(absl::StrCat("bodies[", index, "]"), request.bodies(index)));
  }
  const uint64_t growth_bytes = edits.GrowthBytes() + edits.CopiesBytes(world);
  RETURN_IF_ERROR(call.Reserve(growth_bytes));
  RETURN_IF_ERROR(edits.NameSource(world.Edit(scene, edits.edits()).status()));

  const uint32_t steps = request.has_steps() ? request.steps() : 1;
  ASSIGN_OR_RETURN(const uint64_t work, StepWork(call.limits(), world, {request.dt(), steps}));
  ASSIGN_OR_RETURN(const auto turn, call.BeginWork(work));
  // What was reserved for the bodies covers their first contacts.
  uint64_t reserved = growth_bytes - std::min(growth_bytes, world.ByteSize());
  const auto may_grow = [&](uint64_t bytes) {
    return bytes > reserved ? call.Reserve(bytes - std::exchange(reserved, bytes))
                            : absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const StepEvents events,
                   world.Step(scene, request.dt(), steps, call.cancelled(), {may_grow}));
  RETURN_IF_ERROR(call.Reserve(events.events.size() * kReplyBytesPerEvent));
  const ColumnWriter writer = reader.Writer(request.form());
  Write(response.mutable_frame(), scene.stamp());
  WriteBodies(*response.mutable_bodies(), world, writer);
  WriteEvents(*response.mutable_events(), events, request.all_event_kinds(), writer);
  response.set_skipped_triangles(reader.skipped_triangles());
  return absl::OkStatus();
}

Status MoveCharacters(Call& call, const v1::MoveCharactersRequest& request,
                      v1::MoveCharactersResponse& response) {
  constexpr uint64_t kWorkPerMove = 32;  // Each is several sweeps and queries.
  RequestReader reader(call, nullptr);
  std::vector<WorldId> worlds;
  ASSIGN_OR_RETURN(const std::vector<CharacterMove> moves, ReadMoves(reader, request, worlds));
  CharacterOptions options;
  if (request.has_dt()) options.dt = request.dt();
  if (request.has_targets()) {
    ASSIGN_OR_RETURN(options.filter, reader.ReadTargets(request.targets()));
    options.include_scene = !request.targets().exclude_scene();
    options.include_bodies = request.targets().include_bodies();
  }
  options.filter.worlds = worlds;
  const auto has_mass = [](const CharacterMove& move) { return move.mass > 0; };
  const bool pushes = options.include_bodies && std::ranges::any_of(moves, has_mass);
  if (pushes) RETURN_IF_ERROR(Prefixed("characters with mass push bodies: ", call.CheckMayWrite()));

  std::vector<CharacterResult> results(moves.size());
  // Before the world is taken, or its clock would wait in the same queue.
  ASSIGN_OR_RETURN(const auto turn, call.BeginWork(moves.size() * kWorkPerMove));
  const auto walk = [&](World& world, const Scene& scene) {
    Write(response.mutable_frame(), scene.stamp());
    response.set_time(world.time());
    return world.MoveCharacters(scene, moves, options, results, call.cancelled());
  };
  if (options.include_bodies) {
    RETURN_IF_ERROR(call.ChangeWorld([&](WorldChange& change) {
      change.only_read = !pushes || change.world.body_count() == 0;
      return walk(change.world, change.scene);
    }));
  } else {
    ASSIGN_OR_RETURN(const SessionView view, call.View());
    World no_bodies;
    RETURN_IF_ERROR(walk(no_bodies, view.scene));
  }

  const ColumnWriter writer = reader.Writer(request.form());
  writer.Write(response.mutable_positions(), results, &CharacterResult::position);
  WriteFooting(response, results, writer);
  return absl::OkStatus();
}

Status ControlClock(Call& call, const v1::ControlClockRequest& request,
                    v1::ControlClockResponse& response) {
  RETURN_IF_ERROR(CheckEnum("action", request.action(), 1, v1::ClockAction_MAX));
  if (request.has_dt() && !ClockState::IsValidDt(request.dt())) {
    return Invalid("dt", absl::StrCat(request.dt()), "0.001 to 1 seconds");
  }
  const auto control = [&](WorldChange& change) {
    ClockState& clock = change.clock;
    if (request.has_dt()) clock.dt = request.dt();
    clock.running = request.action() == v1::CLOCK_ACTION_RUN;
    if (clock.running) {
      RETURN_IF_ERROR(StepWork(call.limits(), change.world, {clock.dt}).status());
    } else if (request.action() == v1::CLOCK_ACTION_STEP) {
      RETURN_IF_ERROR(change.Step(call.limits(), {clock.dt}, call.cancelled()));
    }
    response.set_running(clock.running);
    response.set_dt(clock.dt);
    response.set_tick(change.world.tick());
    return absl::OkStatus();
  };
  if (request.action() == v1::CLOCK_ACTION_RUN) return call.ChangeWorld(control);
  return call.session().InterruptClock([&] { return call.ChangeWorld(control); });
}

}  // namespace splatcollide::server::rpc
