#include <atomic>

#include "dynamics/round.h"

namespace splatcollide {
namespace {

bool IsFinite(const Patch& patch) {
  float sum = patch.round_impulse + patch.twist_impulse +
              glm::dot(patch.friction_impulse + patch.rolling_impulse, Vec3(1));
  for (uint32_t i = 0; i < Patch::kMaxPoints; ++i) sum += patch.separations[i] + patch.impulses[i];
  return std::isfinite(sum);
}

// Tasks that share a body may all set its flag.
void Raise(bool& flag) { std::atomic_ref(flag).store(true, std::memory_order_relaxed); }

// Touch begins with an impulse or an overlap, and ends with a clear gap, so that it does not
// flicker. Returns the round's impulse.
float UpdateTouch(const Round& round, uint32_t index) {
  Contact& contact = round.data.contacts[index];
  const Motion& a = round.work.motions[contact.a];
  const Motion& b = round.MotionOf(contact.b);
  Patches& patches = round.data.patches[index];
  const bool unsolved = a.role == Role::kAbsent || b.role == Role::kAbsent ||
                        (a.role != Role::kPushed && b.role != Role::kPushed);
  const bool senses = unsolved && contact.b != Contact::kScene &&
                      (round.data.bodies[contact.a].sensor || round.data.bodies[contact.b].sensor);
  float impulse = 0;
  bool touches = false;
  if (contact.has_patches && !std::ranges::all_of(patches, IsFinite)) {
    patches.clear();
    contact.has_patches = false;
    contact.slack = 0;
  }
  for (size_t i = 0; contact.has_patches && i < patches.size(); ++i) {
    Patch& patch = patches[i];
    if (unsolved) {
      const float change = glm::dot(patch.normal, a.moved - b.moved);
      for (uint32_t k = 0; k < patch.count; ++k) patch.separations[k] += change;
    }
    impulse += patch.round_impulse;
    const float gap = contact.touching && !senses ? kTouchPerSkin * patch.skin : 0;
    touches |= patch.round_impulse > 0 || patch.Separation() <= gap;
  }
  // A `stop` body begins to touch when it halts, and not before.
  if (unsolved && !senses) touches &= contact.touching;
  if (touches && !senses) {
    for (const uint32_t body : {contact.a, contact.b == Contact::kScene ? contact.a : contact.b}) {
      Raise(round.work.motions[body].touching);
      if (impulse > 0) Raise(round.work.motions[body].pressed);
    }
  }
  contact.touching = touches;
  return impulse;
}

void ReportTouch(const Round& round, const TouchNote& note, bool step_has_more_rounds) {
  const WorldData& data = round.data;
  const Contact& contact = data.contacts[note.contact];
  auto& begin_events = round.work.begin_events;
  const auto ids = [&] { return std::pair(data.bodies[contact.a].id, data.OtherId(contact)); };
  if (!note.changed) {
    if (const auto begun = begin_events.find(ids()); begun != begin_events.end()) {
      float& sum = round.work.events[begun->second].impulse;
      sum = std::min(sum + note.impulse, std::numeric_limits<float>::max());
    }
    return;
  }
  const size_t position = round.work.events.size();
  round.Report(data.EventOf(contact.touching ? EventKind::kBegin : EventKind::kEnd, note.contact));
  if (!contact.touching) {
    WakeOnRelease(round, contact);
  } else if (step_has_more_rounds && position < round.work.events.size()) {
    WithRoom(begin_events)[ids()] = position;
  }
}

// A body is on assumed ground once that bears most of its load, and until it bears none, so that
// a rim does not make it flicker.
void NoteAssumedGround(const Round& round, uint32_t index) {
  const Contact& contact = round.data.contacts[index];
  Body& body = round.data.bodies[contact.a];
  float assumed = 0;
  float seen = 0;
  for (const Patch& patch : round.data.patches[index]) {
    (patch.source == ContactSource::kAssumed ? assumed : seen) += patch.round_impulse;
  }
  if (body.on_assumed_ground) {
    body.on_assumed_ground = contact.touching && (assumed > 0 || seen == 0);
  } else if (assumed > seen) {
    body.on_assumed_ground = true;
    Event event = round.data.EventOf(EventKind::kAssumedGround, index);
    event.impulse = assumed;
    round.Report(event);
  }
}

bool MayBeOnAssumedGround(const Body& body) {
  return body.on_assumed_ground || body.is_character || (body.support && body.support->in_use);
}

}  // namespace

void ReportContacts(const Round& round, bool step_has_more_rounds) {
  WorldData& data = round.data;
  auto& notes = round.work.touch_notes;
  if (notes.size() < round.ContactTaskCount()) notes.resize(round.ContactTaskCount());
  const bool sums_impulses = !round.work.begin_events.empty();
  const auto use_slack = [&](uint32_t index) {
    Contact& contact = data.contacts[index];
    const Motion& a = round.work.motions[contact.a];
    const Motion& b = round.MotionOf(contact.b);
    contact.slack -= std::min(contact.slack, glm::distance(a.moved, b.moved) + a.swung + b.swung);
    return (static_cast<int>(contact.has_patches) | static_cast<int>(contact.touching)) != 0;
  };
  round.ForEachAwakeContact<sizeof(Patches)>(use_slack, [&](size_t task, uint32_t index) {
    const Contact& contact = data.contacts[index];
    const bool touched = contact.touching;
    const float impulse = UpdateTouch(round, index);
    if (contact.touching != touched || (touched && sums_impulses)) {
      notes[task].push_back({index, impulse, contact.touching != touched});
    }
  });
  for (MeteredVector<TouchNote>& of_task : notes) {
    Allowance::CountWork(of_task.size());
    for (const TouchNote& note : of_task) ReportTouch(round, note, step_has_more_rounds);
    of_task.clear();
  }
  bool any_assumed = false;
  for (const uint32_t index : round.work.awake_bodies) {
    data.bodies[index].pressed = round.work.motions[index].pressed;
    any_assumed |= MayBeOnAssumedGround(data.bodies[index]);
  }
  if (!any_assumed) return;
  for (const uint32_t index : round.work.awake_contacts) {
    const Contact& contact = data.contacts[index];
    if (contact.b == Contact::kScene && MayBeOnAssumedGround(data.bodies[contact.a])) {
      NoteAssumedGround(round, index);
    }
  }
}

}  // namespace splatcollide
