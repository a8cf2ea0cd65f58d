// Keeps each contact's patches up to date, and carries their impulses over to the new ones.
#include "dynamics/patch_finder.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

constexpr size_t kSearchesPerTask = 1024;
// An heir of an impulse has a normal within 26 degrees, and lies within half of the old arm.
constexpr float kHeirCosine = 0.9F;
constexpr float kHeirDistancePerArm = 0.5F;

// Depth has no stable features, so each old point hands its impulses to the new one nearest it.
void CarryImpulses(const Patch& old, std::span<Patch> patches) {
  const float load = old.impulses[0] + old.impulses[1] + old.impulses[2] + old.impulses[3];
  for (uint32_t i = 0; i < old.count; ++i) {
    if (!(old.impulses[i] > 0)) continue;
    Patch* heir = nullptr;
    uint32_t heir_point = 0;
    float best = Square(kHeirDistancePerArm * glm::length(old.arms[i].from_a));
    for (Patch& patch : patches) {
      if (glm::dot(patch.normal, old.normal) < kHeirCosine) continue;
      for (uint32_t k = 0; k < patch.count; ++k) {
        const float distance = LengthSquared(patch.arms[k].from_a - old.arms[i].from_a);
        if (distance < best) std::tie(heir, heir_point, best) = std::tuple(&patch, k, distance);
      }
    }
    if (heir == nullptr) continue;
    const float share = old.impulses[i] / load;
    const Vec3 across =
        old.friction_impulse - glm::dot(old.friction_impulse, heir->normal) * heir->normal;
    heir->impulses[heir_point] += old.impulses[i];
    heir->friction_impulse += share * across;
    heir->twist_impulse += share * old.twist_impulse;
    heir->rolling_impulse += share * old.rolling_impulse;
  }
}

// A scanned surface has small steps. Lifting a body onto each one that it comes upon would feed it
// energy and keep it rocking, so it is held at its present depth instead, up to `slop`.
void ForgiveSteps(const Patches& old_patches, std::span<Patch> patches, float surface_change) {
  std::optional<float> held_at;
  for (const Patch& old : old_patches) {
    if (old.round_impulse > 0) held_at = std::min(held_at.value_or(0), old.Separation());
  }
  if (!held_at) return;
  for (Patch& patch : patches) {
    const float slop = std::clamp(kSlopPerSkin * patch.skin, kLeastSlopPerChange * surface_change,
                                  kMostSlopPerChange * surface_change);
    for (float& separation : std::span(patch.separations).first(patch.count)) {
      separation = std::clamp(*held_at, separation, separation + slop);
    }
  }
}

// Whether the surface near a body differs from that which its patches were made on.
bool NoteSceneChange(const Round& round, const Contact& contact) {
  Body& body = round.data.bodies[contact.a];
  if (std::exchange(body.scene_epoch, round.data.seen.epoch) == round.data.seen.epoch) return false;
  if (!contact.has_patches) {
    body.local_revision = ~uint64_t{0};
    return true;
  }
  const uint64_t revision = SolidRevision(round.scene, round.data.proxies[contact.a].box);
  return std::exchange(body.local_revision, revision) != revision ||
         (body.support && body.support->in_use);
}

thread_local std::vector<Patch> found_patches;

void ReplacePatches(const Round& round, uint32_t index, std::span<Patch> found) {
  const Contact& contact = round.data.contacts[index];
  Patches& patches = round.data.patches[index];
  for (const Patch& old : patches) CarryImpulses(old, found);
  if (contact.b == Contact::kScene && !round.work.motions[contact.a].edited) {
    ForgiveSteps(patches, found, round.tuning.surface_change);
  }
  patches.assign(found.begin(), found.end());
}

}  // namespace

void FindPatches(const Round& round, uint32_t index) {
  Contact& contact = round.data.contacts[index];
  const Body* b = contact.b == Contact::kScene ? nullptr : &round.data.bodies[contact.b];
  std::vector<Patch>& found = found_patches;
  contact.slack =
      FindPatchesBetween(round, round.data.bodies[contact.a], round.work.motions[contact.a], b,
                         round.MotionOf(contact.b), found);
  if (found.empty() && !contact.has_patches) return;
  ReplacePatches(round, index, found);
  contact.has_patches = !found.empty();
}

bool RefreshPatches(const Round& round, uint32_t index, float elapsed_seconds, float seconds) {
  Contact& contact = round.data.contacts[index];
  Body& a = round.data.bodies[contact.a];
  const Body* b = contact.b == Contact::kScene ? nullptr : &round.data.bodies[contact.b];
  // The walker makes a character's move afterwards, and with it the patch under its feet.
  if (a.is_character || (b != nullptr && b->is_character)) return true;
  Motion motion_a = round.work.motions[contact.a];
  Motion motion_b = round.MotionOf(contact.b);
  Predict(round, a, seconds, motion_a);
  if (b != nullptr) Predict(round, *b, seconds, motion_b);
  // The slice before is taken to have used as much of the slack as this one will.
  const float used =
      glm::distance(motion_a.travel, motion_b.travel) + motion_a.swing + motion_b.swing;
  contact.slack -= used;
  if (contact.slack > used) return true;

  // Kinematic bodies move only when all islands are through the round.
  std::optional<Body> advanced;
  if (b != nullptr && b->kind == BodyKind::kKinematic) {
    b = &advanced.emplace(*b);
    advanced->Move(elapsed_seconds * b->velocity, elapsed_seconds * b->angular_velocity);
  }
  std::vector<Patch>& found = found_patches;
  contact.slack = FindPatchesBetween(round, a, motion_a, b, motion_b, found);
  Patches& patches = round.data.patches[index];
  if (found.empty()) {
    // They stay to the end of the round, for the event of what they did.
    for (Patch& old : patches) old.ForgetImpulses();
    contact.slack = 0;
    return false;
  }
  float& impulse = std::ranges::min_element(found, {}, &Patch::Separation)->round_impulse;
  for (const Patch& old : patches) impulse += old.round_impulse;
  ReplacePatches(round, index, found);
  return true;
}

void UpdatePatches(const Round& round) {
  const std::span<const uint32_t> awake = round.work.awake_contacts;
  ForEachRange(awake.size(), kSearchesPerTask, {}, [&](size_t begin, size_t end) {
    for (const uint32_t index : awake.subspan(begin, end - begin)) {
      const Contact& contact = round.data.contacts[index];
      Motion& a = round.work.motions[contact.a];
      const Motion& b = round.MotionOf(contact.b);
      const bool with_scene = contact.b == Contact::kScene;
      if (with_scene && round.data.bodies[contact.a].is_character) continue;  // Its walker looks.
      const bool scene_changed = with_scene && NoteSceneChange(round, contact);
      const float spare = contact.slack - a.swing - b.swing;
      if (scene_changed || a.edited || b.edited || !(spare > 0) ||
          LengthSquared(a.travel - b.travel) >= Square(spare)) {
        FindPatches(round, index);
      }
      if (!with_scene) continue;
      a.scene_clearance = contact.slack;
      a.near_scene = contact.has_patches;
    }
  }).IgnoreError();
}

}  // namespace splatcollide
