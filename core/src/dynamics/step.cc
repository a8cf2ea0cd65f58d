// A call that steps every world, and that takes effect whole or not at all.
#include <absl/cleanup/cleanup.h>

#include "dynamics/drafts.h"
#include "dynamics/round.h"
#include "geometry/checks.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

// A world keeps the room of this many events for its next call.
constexpr size_t kEventsToKeepRoomFor = 4096;

// Returns their bytes, which count as taken until the call ends.
size_t GatherEvents(WorldSet& set, StepEvents& out) {
  size_t count = 0;
  for (const auto& world : set.worlds) count += world->work.events.size();
  Allowance::TakeBytes(count * sizeof(Event));
  out.events.reserve(count);
  for (const auto& world : set.worlds) {
    MeteredVector<Event>& events = world->work.events;
    out.events.insert(out.events.end(), events.begin(), events.end());
    out.dropped += world->work.dropped_events;
    if (events.capacity() > kEventsToKeepRoomFor) events = MeteredVector<Event>();
  }
  if (set.worlds.size() > 1) std::ranges::stable_sort(out.events, {}, &Event::tick);
  return count * sizeof(Event);
}

void StepWorlds(const Scene& scene, double dt, uint32_t steps, WorldSet& set) {
  const Settings settings = set.SettingsIn(scene);
  const Tuning tuning(scene);
  ForEachRange(set.worlds.size(), 1, {}, [&](size_t index, size_t) {
    WorldState& world = *set.worlds[index];
    world.work.events.clear();
    world.work.dropped_events = 0;
    Round round{world, world.data, world.work, scene.state(), settings, tuning};
    round.max_events = StepEvents::kMaxEvents / set.worlds.size();
    RunSteps(round, scene, dt, steps, World::SubstepCount(dt));
  }).IgnoreError();
}

void NoteRemovals(std::span<const Event> events, WorldSet& set) {
  if (std::ranges::none_of(events, TellsOfRemoval)) return;
  set.InvalidateDirectory();
  ++set.ledger.descriptions_revision;
  if (std::ranges::count(events, EventKind::kLost, &Event::kind) > 0) ++set.ledger.shapes_revision;
}

// Worlds without a checkpoint were opened by the call.
void GoBack(const Ledger& ledger, WorldSet& set) {
  std::erase_if(set.worlds, [](const auto& world) { return !world->checkpoint; });
  for (const auto& world : set.worlds) world->Restore();
  set.ledger = ledger;
  set.InvalidateDirectory();
}

}  // namespace

uint32_t World::SubstepCount(double dt) {
  // The allowance keeps a dt that was rounded to a float from costing one more substep.
  const double count = std::ceil(dt * kSubstepsPerSecond * (1 - 1e-7));
  return count >= 1 ? static_cast<uint32_t>(std::min<double>(count, UINT32_MAX)) : 1;
}

absl::StatusOr<StepEvents> World::Step(const Scene& scene, double dt, uint32_t steps,
                                       const CancelCheck& cancelled, const StepGuard& guard) {
  return EditAndStep(scene, {}, dt, steps, cancelled, guard);
}

absl::StatusOr<StepEvents> World::EditAndStep(const Scene& scene, std::span<const BodyEdit> edits,
                                              double dt, uint32_t steps,
                                              const CancelCheck& cancelled,
                                              const StepGuard& guard) {
  SPLATCOLLIDE_RETURN_IF_ERROR(
      CheckRange("dt", dt, kMinStepSeconds, kMaxSubsteps / kSubstepsPerSecond));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("steps", steps, 1, kMaxSubsteps));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("dt * steps, in substeps of at most 1/240 s,",
                                          static_cast<double>(SubstepCount(dt)) * steps, 1,
                                          kMaxSubsteps));
  WorldSet& set = *state_;
  absl::StatusOr<Drafts> drafts = Drafts{.ledger = set.ledger};
  if (!edits.empty()) {
    SPLATCOLLIDE_RETURN_IF_ERROR(
        Allowance(&cancelled).Run([&] { drafts = DraftEdits(scene, set, edits); }));
    SPLATCOLLIDE_RETURN_IF_ERROR(drafts.status());
  }

  const bool may_fail = cancelled || guard.may_grow || guard.accept;
  for (const auto& world : set.worlds) {
    if (may_fail) world->checkpoint = {world->data.clock, world->data.seen};
  }
  StepEvents events{.added_ids = std::move(drafts->added_ids)};
  size_t event_bytes = 0;
  bool accepted = false;
  Allowance allowance(&cancelled, &guard.may_grow);
  absl::Cleanup settle = [&, ledger = set.ledger] {
    const Allowance::Scope scope(&allowance);
    if (may_fail && !accepted) GoBack(ledger, set);
    for (const auto& world : set.worlds) world->checkpoint.reset();
    Allowance::GiveBytes(event_bytes);
    set.metered_bytes += allowance.bytes();
  };
  SPLATCOLLIDE_RETURN_IF_ERROR(allowance.Run([&] {
    Commit(*drafts, set);
    StepWorlds(scene, dt, steps, set);
    event_bytes = GatherEvents(set, events);
  }));
  NoteRemovals(events.events, set);
  if (guard.accept) SPLATCOLLIDE_RETURN_IF_ERROR(guard.accept(events));
  if (cancelled && cancelled()) return absl::CancelledError("the call was cancelled");
  accepted = true;
  std::move(settle).Invoke();
  for (const auto& world : set.worlds) {
    for (Body& body : world->data.bodies) body.force = body.torque = Vec3(0);
  }
  set.Metering([&] { set.Tidy(); });
  return events;
}

}  // namespace splatcollide
