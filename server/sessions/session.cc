#include "sessions/session.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include <cassert>
#include <cmath>
#include <random>

#include "splatcollide/cancel.h"

namespace splatcollide::server {
namespace {

constexpr uint64_t kCopiesOfAFrame = 2;  // Itself, and the builder's spare.

std::string RandomId() {
  std::random_device random;
  std::string id;
  for (int word = 0; word < 4; ++word) absl::StrAppend(&id, absl::Hex(random(), absl::kZeroPad8));
  return id;
}

uint64_t SceneBytes(const Scene& scene) { return scene.memory().bytes + FrameBytes(scene); }

}  // namespace

double SessionView::FrameAgeSeconds() const {
  return scene.stamp().frame_id == 0 ? 0 : Seconds(SteadyClock::now() - frame_time).count();
}

uint64_t StepParts(uint64_t parts, uint64_t characters, uint64_t joints) {
  constexpr uint64_t kPartsPerCharacter = 8;  // Beyond its one, for its walk.
  return parts + kPartsPerCharacter * characters + joints;
}

absl::StatusOr<uint64_t> StepWork(const Limits& limits, const World& world,
                                  const StepOrder& order) {
  constexpr uint64_t kFewestParts = 100;  // A substep has a cost of its own.
  constexpr double kCountless = 1e19;     // Fits 64 bits.
  if (!(order.dt > 0) || !std::isfinite(order.dt)) {
    return Invalid("dt", absl::StrCat(order.dt), "a finite number of seconds above 0");
  }
  if (order.steps == 0) return Invalid("steps", "0", "at least 1");
  const double substeps = static_cast<double>(World::SubstepCount(order.dt)) * order.steps;
  const uint64_t parts =
      StepParts(world.part_count(), world.character_count(), world.joint_count()) +
      order.added_parts;
  const auto work = static_cast<uint64_t>(
      std::min(substeps * static_cast<double>(std::max(parts, kFewestParts)), kCountless));
  RETURN_IF_ERROR(CheckLimit("the work of dt and steps (substeps x bodies' parts, at least 100)",
                             work, "max_work_per_call", limits.max_work_per_call));
  return work;
}

uint64_t FrameBytes(const Scene& scene) {
  return kCopiesOfAFrame * (scene.ByteSize() - scene.memory().bytes);
}

uint64_t ShapeBytes(const Shape& shape) {
  constexpr uint64_t kBytesPerShape = 256;
  uint64_t bytes = kBytesPerShape + shape.ByteSize();
  for (const PlacedShape& part : shape.parts()) bytes += ShapeBytes(part.shape);
  return bytes;
}

absl::Status WorldChange::Step(const Limits& limits, const StepOrder& order,
                               const CancelCheck& cancelled,
                               std::function<absl::Status(const StepEvents&)> accept) {
  RETURN_IF_ERROR(StepWork(limits, world, order).status());
  const uint64_t held_bytes = world_memory.bytes();
  const auto may_grow = [&](uint64_t bytes) {
    return world_memory.Resize("the bytes held with this step's contacts", held_bytes + bytes,
                               bytes <= kSmallCallBytes ? limits.OverdraftBytes() : 0);
  };
  const SteadyClock::time_point start = SteadyClock::now();
  const auto finish = [&](const StepEvents& outcome) {
    step_seconds = Seconds(SteadyClock::now() - start).count() / order.steps;
    return accept ? accept(outcome) : absl::OkStatus();
  };
  ASSIGN_OR_RETURN(events, world.EditAndStep(scene, order.edits, order.dt, order.steps, cancelled,
                                             {may_grow, finish}));
  return absl::OkStatus();
}

Session::Session(Host& host, std::string name, Snapshot state, bool from_snapshot)
    : host_(host),
      name_(std::move(name)),
      instance_id_(RandomId()),
      from_snapshot_(from_snapshot),
      held_memory_("max_session_bytes", host.options.limits.max_session_bytes, &host.memory),
      working_memory_("max_session_bytes", host.options.limits.max_session_bytes, &host.memory),
      world_(std::move(state.world)) {
  PublishScene(state.scene);
  WorldChange first{world_, world_memory_, state.scene,
                    std::make_shared<const ShapeRegistry>(std::move(state.registry))};
  PublishWorld(first);
}

absl::Status Session::CheckInstance(const std::string& expected) const {
  if (expected == instance_id_) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat(
      "session ", Quoted(name_), " is instance ", instance_id_, ", not ", Quoted(expected),
      ": it was ", from_snapshot_ ? "loaded or restored" : "created", " since; open it again"));
}

absl::StatusOr<SessionView> Session::View() const {
  const std::lock_guard lock(view_mutex_);
  // A new status: copies share a count inside Abseil, where ThreadSanitizer cannot follow it.
  if (!end_reason_.ok()) return absl::Status(end_reason_.code(), end_reason_.message());
  return view_;
}

absl::StatusOr<Scene> Session::ChangeScene(
    const CancelCheck& cancelled,
    absl::FunctionRef<absl::Status(SceneBuilder&, std::span<const Aabb>)> change) {
  ASSIGN_OR_RETURN(const auto hold, scene_lock_.Acquire(cancelled));
  ASSIGN_OR_RETURN(const SessionView before, View());
  if (!builder_) builder_.emplace(before.scene);
  absl::Cleanup take_back = [&] { builder_.reset(); };
  RETURN_IF_ERROR(
      RunCancellable(cancelled, [&] { return change(*builder_, *before.support_regions); }));
  if (cancelled && cancelled()) return absl::CancelledError("the call was cancelled");
  Scene scene = builder_->scene();
  RETURN_IF_ERROR(scene_memory_.Resize("the bytes held with this scene", SceneBytes(scene),
                                       host_.options.limits.OverdraftBytes()));
  std::move(take_back).Cancel();
  PublishScene(scene);
  return scene;
}

absl::Status Session::ChangeWorld(const CancelCheck& cancelled,
                                  absl::FunctionRef<absl::Status(WorldChange&)> change) {
  ASSIGN_OR_RETURN(const auto hold, world_lock_.Acquire(cancelled, kWorldPermits));
  ASSIGN_OR_RETURN(const SessionView before, View());
  WorldChange work{world_,          world_memory_, before.scene,
                   before.registry, before.clock,  before.step_seconds};
  absl::Status status =
      CatchExhaustion([&] { return RunCancellable(cancelled, [&] { return change(work); }); });
  [[maybe_unused]] const bool is_as_before = world_.tick() == before.tick &&
                                             world_.body_count() == before.body_count &&
                                             world_.joint_count() == before.joint_count;
  assert((status.ok() && !work.only_read) || is_as_before);
  assert(world_.tick() >= before.tick && work.registry != nullptr);
  if (!status.ok()) {
    world_memory_.Record(world_.ByteSize());  // A step that fails frees what it took, and more.
    return status;
  }
  if (work.only_read) return absl::OkStatus();
  clock_.Set(work.clock);
  feed_.Announce(work.events);
  PublishWorld(work);
  return absl::OkStatus();
}

absl::Status Session::ReadWorld(
    const CancelCheck& cancelled, bool heavy,
    absl::FunctionRef<absl::Status(const World&, const SessionView&)> read) {
  // Heavy readers leave permits over, so that light ones still get in beside them.
  constexpr uint32_t kHeavyPermits = kWorldPermits / (kHeavyCallsAtOnce + 1) + 1;
  ASSIGN_OR_RETURN(const auto hold, world_lock_.Acquire(cancelled, heavy ? kHeavyPermits : 1));
  ASSIGN_OR_RETURN(const SessionView view, View());
  return read(world_, view);
}

absl::StatusOr<Session::Copy> Session::TakeCopy(const CancelCheck& cancelled) {
  ASSIGN_OR_RETURN(const auto hold, world_lock_.Acquire(cancelled));
  ASSIGN_OR_RETURN(SessionView view, View());
  return Copy{std::move(view), world_};
}

// What a publisher replaces is swapped out, and so freed after the lock is released.
void Session::PublishScene(Scene scene) {
  scene_memory_.Record(SceneBytes(scene));
  const std::lock_guard lock(view_mutex_);
  if (scene.stamp().frame_id != view_.scene.stamp().frame_id) view_.frame_time = SteadyClock::now();
  std::swap(view_.scene, scene);
  if (has_relative_) host_.sharing_changed = true;
  ++view_.version;
}

void Session::PublishWorld(WorldChange& change) {
  if (change.registry != view_.registry) {  // Only the world's writer sets it.
    uint64_t bytes = 0;
    for (const auto& [id, shape] : change.registry->shapes) bytes += ShapeBytes(shape);
    registry_memory_.Record(bytes);
  }
  {
    const std::lock_guard lock(view_mutex_);
    view_.registry.swap(change.registry);
    view_.clock = change.clock;
    view_.body_count = world_.body_count();
    view_.joint_count = world_.joint_count();
    view_.tick = world_.tick();
    view_.time = world_.time();
    view_.step_seconds = change.step_seconds;
    ++view_.version;
  }
  // Last, since these can run out of memory, and the change has been made.
  world_memory_.Record(world_.ByteSize());
  auto support_regions = std::make_shared<const std::vector<Aabb>>(world_.SupportRegions());
  const std::lock_guard lock(view_mutex_);
  view_.support_regions.swap(support_regions);
}

void Session::Tick() {
  const CancelCheck stopped = [this] { return clock_.stopped() || clock_interruptions_ > 0; };
  absl::Status failure;
  // A failure of the change itself means that the clock was paused or stopped meanwhile.
  CatchExhaustion([&] {
    return ChangeWorld(stopped, [&](WorldChange& change) {
      if (!change.clock.running) return absl::CancelledError();
      failure = CatchExhaustion(
          [&] { return change.Step(host_.options.limits, {change.clock.dt}, stopped); });
      if (absl::IsCancelled(failure)) return std::exchange(failure, absl::OkStatus());
      change.clock.running = failure.ok();
      return absl::OkStatus();
    });
  }).IgnoreError();
  if (!failure.ok()) {
    host_.Log(Severity::kWarning,
              absl::StrCat("paused the clock of session ", Quoted(name_), ": ", failure.message()));
  }
}

absl::Status Session::InterruptClock(absl::FunctionRef<absl::Status()> work) {
  ++clock_interruptions_;
  const absl::Cleanup resume = [this] { --clock_interruptions_; };
  return work();
}

RetryCache& Session::retries(uint64_t player) {
  // A player's replies are lists of ids, and a session may have hundreds of players.
  constexpr uint64_t kReplyBytesPerPlayer = uint64_t{128} << 10U;
  if (player == 0) return retries_;
  const std::lock_guard lock(players_mutex_);
  return players_retries_.try_emplace(player, held_memory_, kReplyBytesPerPlayer).first->second;
}

void Session::SetShared(const SharedBytes& shared) {
  has_relative_ = shared.has_relative;
  scene_memory_.SetShared(shared.memory + kCopiesOfAFrame * shared.frames);
}

void Session::End(absl::Status reason) {
  assert(!reason.ok());
  {
    const std::lock_guard lock(view_mutex_);
    end_reason_ = std::move(reason);
    ended_ = true;
  }
  clock_.Stop();
  const auto scene_hold = scene_lock_.Acquire({});
  const auto world_hold = world_lock_.Acquire({}, kWorldPermits);
  const Scene nothing;
  builder_.reset();
  world_ = World();
  shape_owners_.clear();
  PublishScene(nothing);
  WorldChange last{world_, world_memory_, nothing, std::make_shared<const ShapeRegistry>()};
  PublishWorld(last);
}

absl::Status Session::Enter() {
  return CountOneMore(calls_, "the calls and streams open on this session", "max_calls_per_session",
                      host_.options.limits.max_calls_per_session);
}

void Session::Leave() {
  assert(calls_ > 0);
  last_used_ = SteadyClock::now();
  --calls_;
}

SteadyClock::duration Session::IdleTime() const {
  return calls_ > 0 ? SteadyClock::duration::zero() : SteadyClock::now() - last_used_.load();
}

void Session::CountDroppedFrame() {
  ++frames_dropped_;
  ++host_.frames_dropped;
}

}  // namespace splatcollide::server
