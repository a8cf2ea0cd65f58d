// A round is one search for contacts and the substeps that follow it. These are its stages.
#pragma once

#include "collision/contacts/scene_support.h"
#include "dynamics/world_state.h"
#include "geometry/parallel.h"

namespace splatcollide {

inline bool TellsOfRemoval(const Event& event) {
  return event.kind == EventKind::kLost || event.kind == EventKind::kJointBroke;
}

struct Round {
  static constexpr size_t kContactsPerTask = 4096;

  [[nodiscard]] float seconds() const { return static_cast<float>(substeps) * substep_seconds; }
  // Of a contact's `b`.
  [[nodiscard]] const Motion& MotionOf(uint32_t body) const {
    static constexpr Motion kAtRest{.skin = kInfinity, .role = Role::kFixed};
    return body == Contact::kScene ? kAtRest : work.motions[body];
  }
  [[nodiscard]] UnseenLimits Unseen() const {
    return {tuning.unseen_depth, settings.SupportReach()};
  }
  [[nodiscard]] bool CanMeet(uint32_t a, uint32_t b) const {
    return splatcollide::CanMeet(data.bodies[a], data.bodies[b]) && !work.AreExempt(a, b);
  }
  [[nodiscard]] size_t ContactTaskCount() const {
    return std::max<size_t>(1,
                            (work.awake_contacts.size() + kContactsPerTask - 1) / kContactsPerTask);
  }
  // Calls see(index) for each awake contact, and then visit(task, index) for those of which it said
  // true, with tasks in parallel. Half have no patches, in no order, so a branch on that would be
  // mispredicted. The first `kPatchBytes` of later contacts' patches are fetched meanwhile.
  template <size_t kPatchBytes, class See, class Visit>
  void ForEachAwakeContact(See&& see, Visit&& visit) const {
    constexpr size_t kAhead = 12;
    constexpr size_t kCacheLine = 64;
    const std::span<const uint32_t> awake = work.awake_contacts;
    ForEachRange(awake.size(), kContactsPerTask, {}, [&](size_t begin, size_t end) {
      std::array<uint32_t, kContactsPerTask> chosen;
      size_t count = 0;
      for (const uint32_t index : awake.subspan(begin, end - begin)) {
        chosen[count] = index;
        count += see(index) ? 1 : 0;
      }
      for (size_t i = 0; i < count; ++i) {
        const auto* later =
            reinterpret_cast<const char*>(&data.patches[chosen[std::min(i + kAhead, count - 1)]]);
        for (size_t line = 0; line < kPatchBytes; line += kCacheLine)
          __builtin_prefetch(later + line);
        __builtin_prefetch(later + kPatchBytes - 1);
        visit(begin / kContactsPerTask, chosen[i]);
      }
    }).IgnoreError();
  }
  void Report(const Event& event) const {
    Allowance::CountWork();
    if (work.events.size() < max_events || TellsOfRemoval(event)) {
      work.events.push_back(event);
    } else {
      ++work.dropped_events;
    }
  }

  WorldState& world;
  WorldData& data;
  Workspace& work;
  const SceneState& scene;
  const Settings& settings;
  Tuning tuning;
  uint32_t substeps = 0;
  float substep_seconds = 0;
  size_t max_events = 0;  // This world's share of the call's.
};

// round.cc: takes one world through `steps` steps of `substeps` each.
void RunSteps(Round& round, const Scene& scene, double dt, uint32_t steps, uint32_t substeps);

// motion.cc
void PredictMotions(const Round& round);
// Sets the motion's `travel` and `swing` for the next `seconds`.
void Predict(const Round& round, const Body& body, float seconds, Motion& motion);
// Moves a body by what became of it in `seconds`.
void MoveBody(const Round& round, uint32_t index, SolverMotion result, float seconds);
// Moves those that the solver did not.
void MoveFreeBodies(const Round& round);

// broad_phase.cc: adds and removes contacts, so that there is one wherever two proxies overlap.
void UpdateContactList(const Round& round);
void ListAwakeContacts(const Round& round);

// narrow_phase.cc: finds the patches of awake contacts whose slack would not last the round.
void UpdatePatches(const Round& round);
void FindPatches(const Round& round, uint32_t index);
// The same for a later slice of the round. Returns whether the patches apply to that slice.
bool RefreshPatches(const Round& round, uint32_t index, float elapsed_seconds, float seconds);

// continuous.cc
// Moves the `stop` bodies that meet something in this round to that place, and halts them.
void HaltStopBodies(const Round& round);
// Takes back the part of a move that the contacts did not foresee and that passes a surface.
void UndoTunnelling(const Round& round);

// character_step.cc
// Removes those that have not been driven within their timeout.
void RemoveAbandonedCharacters(const Round& round);
// Gives characters their velocities, and takes from the solver the contacts that they walk along.
void SteerCharacters(const Round& round);
// Replaces the moves that characters made as bodies by the walker's.
void WalkCharacters(const Round& round);

// joint_step.cc
// Wakes the bodies that are joined to an awake one.
void WakeJointed(const Round& round);
// Appends an edge for each joint that moves a body.
void ListJointEdges(const Round& round, MeteredVector<Edge>& edges);
void RemoveBrokenJoints(const Round& round);

// events.cc: takes the moves off each contact's slack, and reports where touch began or ended.
void ReportContacts(const Round& round, bool step_has_more_rounds);

// sleep.cc
// Wakes the sleeping bodies under which the scene has changed.
void WakeOnSceneChange(const Round& round);
// Wakes those that an awake body is joined to or about to touch; returns whether there were any.
bool WakeOnTouch(const Round& round);
// Wakes those that a contact held up, now that it has ended.
void WakeOnRelease(const Round& round, const Contact& contact);
void PutIslandsToSleep(const Round& round);

}  // namespace splatcollide
