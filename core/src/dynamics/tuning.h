// Every constant that shapes how bodies move. The solver's follow Catto's soft step (Box2D 3).
#pragma once

#include <algorithm>
#include <cstdint>

#include "splatcollide/scene.h"

namespace splatcollide {

// Time. A round finds contacts once and then solves them in up to this many substeps.
inline constexpr double kSubstepsPerSecond = 240;
inline constexpr uint32_t kSubstepsPerRound = 4;

// Contacts are heavily damped springs. At 30 Hz a stack of ten boxes sags by 25 mm, and at 60 Hz it
// sways. Against what cannot move they are twice as stiff, so that piles stay out of the floor.
inline constexpr float kContactHertz = 45;
inline constexpr float kFixedContactHertz = 90;
inline constexpr float kContactDampingRatio = 10;
// The points of one patch are solved again, up to this often, while an impact still changes them.
// One pass would set a box spinning that lands flat.
inline constexpr int kImpactIterations = 8;
// Passes that carry a bounce through touching bodies to whatever backs them.
inline constexpr int kBounceIterations = 6;

// A body's skin is how near a surface must be to get a contact ahead of time. It is a share of the
// body's size, at most Tuning::max_skin, and the other tolerances are shares of it.
inline constexpr float kSkinPerSize = 0.25F;
inline constexpr float kTouchPerSkin = 0.25F;  // Closer than this counts as touching.
inline constexpr float kReusePerSkin = 0.4F;   // Contacts are reused until bodies move this far.
inline constexpr float kSlopPerSkin = 0.5F;    // How deep a body may sit in a rough surface.
inline constexpr float kFastPerSkin = 2;       // Travel in a round beyond which shapes are cast.
// A body that moves this share of its inner radius in a round might pass through a surface.
inline constexpr float kTunnelPerInnerRadius = 0.75F;

inline constexpr float kSleepSeconds = 0.5F;
// A body that has only rocked on the spot for this long counts as resting at a higher speed.
inline constexpr float kRockingSeconds = 0.5F;
inline constexpr float kRockingSpeedFactor = 6;
// A surface that faces up at least this much (a slope of 60 degrees) can carry a body.
inline constexpr float kMinSupportCosine = 0.5F;
// When the scene changes, about this many sleeping bodies check it in a round, and each within
// this many rounds.
inline constexpr uint32_t kSleepChecksPerRound = 128;
inline constexpr uint32_t kMaxSleepCheckPeriod = 16;

// Limits that bound the time and memory of a round when bodies are heaped into one place. A cube
// in a tight stack has 26 neighbours.
inline constexpr uint32_t kMinNeighbours = 64;
inline constexpr size_t kContactsPerBody = 32;
inline constexpr size_t kSpareContacts = size_t{1} << 16U;
inline constexpr size_t kMaxPatchesPerContact = 32;

// Limits that keep every product in the solver finite.
inline constexpr float kMinMass = 1e-12F;
inline constexpr float kMaxMass = 1e15F;
inline constexpr float kMaxCoefficient = 1e6F;  // Friction, damping and the like.
inline constexpr float kMaxSpin = 2000;         // In rad/s: a 2 cm ball rolling at 40 m/s.

// Lengths and speeds, in scene units.
struct Tuning {
  explicit Tuning(const Scene& scene)
      : meter(scene.settings().units_per_meter),
        surface_change(std::max(0.01F * meter, 0.75F * scene.memory().voxel_size)),
        unseen_depth(std::max(0.02F * meter, scene.memory().voxel_size)) {}

  float meter;
  // A surface that moves less under a sleeping body is noise.
  float surface_change;
  // How far under a support plane to look for empty space; any less would see only roughness.
  float unseen_depth;

  float max_skin = 0.02F * meter;
  float min_inner_radius = 1e-6F * meter;
  float max_speed = std::min(1e4F * meter, kMaxCoordinate);
  float max_push_speed = 3 * meter;   // Overlaps part no faster, so they do not explode.
  float min_bounce_speed = meter;     // Slower impacts do not bounce, so bodies come to rest.
  float impact_speed = 0.1F * meter;  // A correction above this calls for kImpactIterations.
  float sleep_speed = 0.05F * meter;
  float lost_depth = 50 * meter;  // Below all that is known.

  float character_radius = 0.3F * meter;
  float character_height = 1.7F * meter;
  float character_step = 0.3F * meter;
};

}  // namespace splatcollide
