// Stepping, reading and watching bodies, and walking characters.
#include <absl/strings/str_cat.h>

#include <map>
#include <thread>
#include <tuple>

#include "service/edit_list.h"
#include "service/handlers.h"
#include "service/settings.h"

namespace splatcollide::server::rpc {
namespace {

constexpr uint64_t kReplyBytesPerBody = 256;  // As the core's state, a message and its bytes.
constexpr uint64_t kReplyBytesPerEvent = 160;
constexpr uint64_t kReplyBytesPerContact = 72;

// For a MoveCharactersResponse or CharacterStates.
void WriteFooting(auto& out, const auto& rows, const ColumnWriter& writer) {
  writer.Write(out.mutable_grounded(), rows, &CharacterResult::grounded);
  writer.Write(out.mutable_ground_normals(), rows, &CharacterResult::ground_normal);
  writer.Write(out.mutable_ground_body_ids(), rows, &CharacterResult::ground_body);
  writer.Write(out.mutable_ground_velocities(), rows, &CharacterResult::ground_velocity);
  writer.Write(out.mutable_unknown_ahead(), rows, &CharacterResult::unknown_ahead);
  writer.Write(out.mutable_stuck(), rows, &CharacterResult::stuck);
}

void WriteCharacters(v1::CharacterStates& out, const World& world, const ColumnWriter& writer) {
  const std::vector<CharacterState> characters = world.Characters();
  writer.Write(out.mutable_ids(), characters, &CharacterState::id);
  WriteFooting(out, characters, writer);
  writer.Write(out.mutable_sequences(), characters, &CharacterState::sequence);
  writer.Write(out.mutable_driven_seconds(), characters, &CharacterState::driven_seconds);
}

void WriteBodies(v1::BodyStates& out, const World& world, const ColumnWriter& writer) {
  const std::vector<BodyState> bodies = world.States();
  writer.Write(out.mutable_ids(), bodies, &BodyState::id);
  writer.Write(out.mutable_positions(), bodies, [](const BodyState& b) { return b.pose.position; });
  writer.Write(out.mutable_rotations(), bodies,
               [](const BodyState& b) { return ToXyzw(b.pose.rotation); });
  writer.Write(out.mutable_velocities(), bodies, &BodyState::velocity);
  writer.Write(out.mutable_angular_velocities(), bodies, &BodyState::angular_velocity);
  writer.Write(out.mutable_asleep(), bodies, &BodyState::asleep);
  if (world.character_count() > 0) WriteCharacters(*out.mutable_characters(), world, writer);
}

template <typename Response>
void WriteWorld(Response& out, const World& world, const ColumnWriter& writer) {
  out.set_tick(world.tick());
  out.set_time(world.time());
  WriteBodies(*out.mutable_bodies(), world, writer);
}

void WriteEvents(v1::Events& out, const StepEvents& events, const ColumnWriter& writer) {
  writer.Write(out.mutable_kinds(), events.events, &Event::kind);
  writer.Write(out.mutable_ticks(), events.events, &Event::tick);
  writer.Write(out.mutable_body_ids(), events.events, &Event::body);
  writer.Write(out.mutable_other_ids(), events.events, &Event::other);
  writer.Write(out.mutable_points(), events.events, &Event::point);
  writer.Write(out.mutable_normals(), events.events, &Event::normal);
  writer.Write(out.mutable_impulses(), events.events, &Event::impulse);
  out.set_dropped(events.dropped);
}

Status WriteShapes(Call& call, v1::BodyShapes& out, const World& world,
                   const ColumnWriter& writer) {
  using Identity = std::tuple<ShapeKind, float, float, float, float, const ShapeData*>;
  const std::vector<BodyShape> bodies = world.Shapes();
  std::map<Identity, uint32_t> known;
  std::vector<uint32_t> indices;
  for (const BodyShape& body : bodies) {
    const Shape& shape = body.shape;
    const Vec3 size = shape.half_extents();  // Also a capsule's length and a plane's normal.
    const auto [place, is_new] = known.try_emplace(
        {shape.kind(), shape.radius(), size.x, size.y, size.z, shape.data()}, known.size());
    indices.push_back(place->second);
    if (!is_new) continue;
    RETURN_IF_ERROR(call.Reserve(ShapeBytes(shape) / 4));  // Vertices alone, without faces.
    Write(out.add_shapes(), shape, writer);
  }
  writer.Write(out.mutable_shape_indices(), indices);
  writer.Write(out.mutable_kinds(), bodies,
               [](const BodyShape& b) { return static_cast<uint32_t>(b.kind); });
  return absl::OkStatus();
}

absl::StatusOr<Scene> SceneToSimulate(const Scene& scene, const v1::SimulateRequest& request) {
  if (!request.has_gravity() && !request.has_world_bounds()) return scene;
  v1::Settings stated;
  if (request.has_gravity()) *stated.mutable_gravity() = request.gravity();
  if (request.has_world_bounds()) *stated.mutable_world_bounds() = request.world_bounds();
  ASSIGN_OR_RETURN(const Settings settings, MergeSettings(scene, stated));
  SceneBuilder builder(scene);
  RETURN_IF_ERROR(builder.Configure(settings));
  return builder.scene();
}

absl::StatusOr<std::vector<CharacterMove>> ReadMoves(RequestReader& reader,
                                                     const v1::MoveCharactersRequest& request) {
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
  ASSIGN_OR_RETURN(const size_t rows, reader.CountRows(batch));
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

// Sleeps in slices, so that even a slow watch ends promptly.
void SleepUntil(SteadyClock::time_point due, const CancelCheck& stop) {
  while (SteadyClock::now() < due && !stop()) {
    std::this_thread::sleep_until(std::min(due, SteadyClock::now() + kCancelPoll));
  }
}

}  // namespace

Status GetBodies(Call& call, const v1::GetBodiesRequest& request, v1::GetBodiesResponse& response) {
  const ColumnWriter writer(request.form());
  return call.session().ReadWorld(call.cancelled(), false, [&](const World& world, const auto&) {
    RETURN_IF_ERROR(call.ReserveCopy(world.body_count() * kReplyBytesPerBody));
    WriteWorld(response, world, writer);
    if (!request.include_shapes()) return absl::OkStatus();
    return WriteShapes(call, *response.mutable_shapes(), world, writer);
  });
}

Status Step(Call& call, const v1::StepRequest& request, v1::StepResponse& response) {
  const ColumnWriter writer(request.form());
  return call.ChangeWorld([&](WorldChange& change) {
    if (change.clock.running) {
      return absl::FailedPreconditionError(
          "the server's clock is stepping this session; pause it with ControlClock, or use Watch");
    }
    const auto reply = [&](const StepEvents& events) {
      RETURN_IF_ERROR(call.ReserveCopy(change.world.body_count() * kReplyBytesPerBody +
                                       events.events.size() * kReplyBytesPerEvent));
      Write(response.mutable_frame(), change.scene.stamp());
      WriteWorld(response, change.world, writer);
      WriteEvents(*response.mutable_events(), events, writer);
      return absl::OkStatus();
    };
    return change.Step(call.limits(), request.dt(), request.has_steps() ? request.steps() : 1,
                       call.cancelled(), reply);
  });
}

Status Simulate(Call& call, const v1::SimulateRequest& request, v1::SimulateResponse& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  ASSIGN_OR_RETURN(const Scene scene, SceneToSimulate(view.scene, request));
  RequestReader reader(call, view.registry.get());
  EditList edits(call.limits(), reader);
  for (int index = 0; index < request.bodies_size(); ++index) {
    RETURN_IF_ERROR(edits.ReadAdd(absl::StrCat("bodies[", index, "]"), request.bodies(index)));
  }
  RETURN_IF_ERROR(call.Reserve(edits.GrowthBytes()));
  World world;
  RETURN_IF_ERROR(edits.Apply(world, scene).status());

  const uint32_t steps = request.has_steps() ? request.steps() : 1;
  ASSIGN_OR_RETURN(const uint64_t work, StepWork(call.limits(), world, request.dt(), steps));
  ASSIGN_OR_RETURN(const auto turn, call.BeginWork(work));
  // What was reserved for the bodies covers their first contacts.
  uint64_t reserved = edits.GrowthBytes() - std::min(edits.GrowthBytes(), world.ByteSize());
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
  WriteEvents(*response.mutable_events(), events, writer);
  return absl::OkStatus();
}

Status MoveCharacters(Call& call, const v1::MoveCharactersRequest& request,
                      v1::MoveCharactersResponse& response) {
  constexpr uint64_t kWorkPerMove = 32;  // Each is several sweeps and queries.
  RequestReader reader(call, nullptr);
  ASSIGN_OR_RETURN(const std::vector<CharacterMove> moves, ReadMoves(reader, request));
  CharacterOptions options;
  if (request.has_dt()) options.dt = request.dt();
  if (request.has_targets()) {
    ASSIGN_OR_RETURN(options.filter, reader.ReadTargets(request.targets()));
    options.include_scene = !request.targets().exclude_scene();
    options.include_bodies = request.targets().include_bodies();
  }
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
      RETURN_IF_ERROR(StepWork(call.limits(), change.world, clock.dt, 1).status());
    } else if (request.action() == v1::CLOCK_ACTION_STEP) {
      RETURN_IF_ERROR(change.Step(call.limits(), clock.dt, 1, call.cancelled()));
    }
    response.set_running(clock.running);
    response.set_dt(clock.dt);
    response.set_tick(change.world.tick());
    return absl::OkStatus();
  };
  if (request.action() == v1::CLOCK_ACTION_RUN) return call.ChangeWorld(control);
  return call.session().InterruptClock([&] { return call.ChangeWorld(control); });
}

Status Watch(Call& call, const v1::WatchRequest& request, MessageStream& stream) {
  constexpr double kLongestPeriodSeconds = 24 * 3600;
  const double rate_hz = request.has_max_rate_hz() ? request.max_rate_hz() : 60;
  if (!(rate_hz > 0)) return Invalid("max_rate_hz", absl::StrCat(rate_hz), "a number above 0");
  const SteadyClock::duration period = ToDuration(std::min(1 / rate_hz, kLongestPeriodSeconds));
  const ColumnWriter writer(request.form());
  const CancelCheck stop = [&] { return !call.CheckRunning().ok(); };
  WatchFeed::Subscription subscription(call.session().feed());
  std::optional<uint64_t> shapes_sent;

  v1::WatchResponse response;
  // Events are announced under the world's lock, so these are exactly the ones before this state.
  const auto describe = [&](const World& world, const SessionView& view) {
    RETURN_IF_ERROR(call.ReserveCopy(world.body_count() * kReplyBytesPerBody));
    Write(response.mutable_frame(), view.scene.stamp());
    WriteWorld(response, world, writer);
    WriteEvents(*response.mutable_events(), subscription.Take(), writer);
    response.set_clock_running(view.clock.running);
    response.set_step_seconds(view.step_seconds);
    if (request.include_contacts()) {
      const std::vector<ContactPoint> contacts = world.Contacts();
      RETURN_IF_ERROR(call.ReserveCopy(contacts.size() * kReplyBytesPerContact));
      writer.Write(response.mutable_contacts()->mutable_points(), contacts, &ContactPoint::point);
      writer.Write(response.mutable_contacts()->mutable_normals(), contacts, &ContactPoint::normal);
    }
    if (!request.include_shapes() || shapes_sent == world.shapes_revision())
      return absl::OkStatus();
    shapes_sent = world.shapes_revision();
    return WriteShapes(call, *response.mutable_shapes(), world, writer);
  };

  for (SteadyClock::time_point due = SteadyClock::now();;) {
    SleepUntil(due, stop);
    subscription.WaitForChange(stop).IgnoreError();
    RETURN_IF_ERROR(call.CheckRunning());
    RETURN_IF_ERROR(call.session().ReadWorld(call.cancelled(), false, describe));
    // The slack lets a watch at the clock's own rate catch every tick despite jitter.
    due = std::max(due + period, SteadyClock::now() + period / 2);
    RETURN_IF_ERROR(Send(stream, response));
    response = {};
    call.Release();
  }
}

}  // namespace splatcollide::server::rpc
