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
// sways. Against what is static they are twice as stiff, so that piles stay out of the floor.
inline constexpr float kContactHertz = 45;
inline constexpr float kFixedContactHertz = 90;
inline constexpr float kContactDampingRatio = 10;
// The points of one patch are solved again, up to this often, while an impact still changes them.
// One pass would set a box spinning that lands flat.
inline constexpr int kImpactIterations = 8;
// A point resists spin about its normal by this times friction and rolling resistance: as much as
// it resists rolling, at the default friction.
inline constexpr float kDrillingPerRolling = 2;
// Passes that carry a bounce through touching bodies to whatever backs them.
inline constexpr int kBounceIterations = 6;

// Joints are springs too, and more lightly damped, so that what is put out of place soon returns.
inline constexpr float kJointHertz = 60;
inline constexpr float kJointDampingRatio = 2;
// A motor with no greatest force can give its whole island this acceleration, in m/s^2. A stronger
// one would tear its own joint apart when something blocks it.
inline constexpr float kMotorAcceleration = 40;
inline constexpr float kMaxPushSpin = 20;  // In rad/s, for a joint that is turned out of place.

// Slices; see pace.h. A coin that lands on its rim needs 16, and a load of 100 times its carrier 4.
inline constexpr uint32_t kMaxSlices = 16;
inline constexpr float kMaxSlicesForLoad = 8;
inline constexpr float kMaxSlicesForImpact = 4;  // On a jointed body. Repeated passes do the rest.
// Edges times slices, which keeps large piles at the usual pace and cost.
inline constexpr uint32_t kEdgeSlicesPerIsland = 512;
// Each joint adds to that, up to this, since a long rope needs more slices and not fewer.
inline constexpr uint32_t kEdgeSlicesPerAssembly = 4096;
inline constexpr float kArcErrorPerInnerRadius = 0.5F;
inline constexpr float kSagPerWidth = 0.01F;
inline constexpr float kBucklingMargin = 1.5F;
inline constexpr float kStretchPerReach =
    0.005F;  // What a joint may give, as a share of its bodies' size.
inline constexpr float kMaxJointTwist = 0.015F;  // The same in radians, which is under a degree.
inline constexpr float kMaxTurnPerSlice = 0.4F;  // In radians, past which a joint's error misleads.
inline constexpr float kSwingingLoad =
    2;  // What hangs from a joint may pull with this times its weight.
// A sliced island repeats each pass, up to this often, until it has settled. One pass takes only
// 1 / (1 + ratio) of a load's speed, and the rest would come back as a bounce.
inline constexpr uint32_t kMaxPasses = 64;
inline constexpr uint32_t kEdgePassesPerGroup = 2048;
inline constexpr float kUnequalMassRatio = 3;  // From here on an island is sliced for that alone.

// A body's skin is how near a surface must be to get a contact ahead of time. It is a share of the
// body's size, at most Tuning::max_skin, and the other tolerances are shares of it.
inline constexpr float kSkinPerSize = 0.25F;
inline constexpr float kTouchPerSkin = 0.25F;  // Closer than this counts as touching.
inline constexpr float kReusePerSkin = 0.4F;   // Contacts are reused until bodies move this far.
inline constexpr float kSlopPerSkin = 0.5F;    // How deep a body may sit in a rough surface.
// The steps of a surface do not shrink with the body, so that depth is kept between these shares of
// Tuning::surface_change. With less, a coin rattles for ever on a real floor.
inline constexpr float kLeastSlopPerChange = 0.15F;
inline constexpr float kMostSlopPerChange = 0.3F;
inline constexpr float kFastPerSkin = 2;  // Travel in a round beyond which shapes are cast.
// A body that moves this share of its inner radius in a round might pass through a surface.
inline constexpr float kTunnelPerInnerRadius = 0.75F;

inline constexpr float kSleepSeconds = 0.5F;
// A body that has only rocked on the spot for this long counts as resting at a higher speed. The
// normals of a fused surface are not quite the slope of its heights, which keeps one ball in six
// rolling to and fro in a hollow of a real floor.
inline constexpr float kRockingSeconds = 0.5F;
inline constexpr float kRockingSpeedFactor = 6;
// What only hangs must be this much slower to sleep, or it would stop at the end of a swing.
inline constexpr float kHangingSleepSpeedShare = 0.2F;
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

// Limits that keep every product in the solver finite. Snapshots rely on them, so they never
// narrow.
inline constexpr float kMaxPush =
    1e24F;  // Enough to move the heaviest body, and small enough to sum.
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
  float max_push_speed = 3 * meter;     // Overlaps part no faster, so they do not explode.
  float min_bounce_speed = meter;       // Slower impacts do not bounce, so bodies come to rest.
  float impact_speed = 0.1F * meter;    // A correction above this calls for kImpactIterations.
  float settled_speed = 0.05F * meter;  // A pass that corrects no more is not repeated.
  float sleep_speed = 0.05F * meter;
  float lost_depth = 50 * meter;  // Below all that is known.

  float character_radius = 0.3F * meter;
  float character_height = 1.7F * meter;
  float character_step = 0.3F * meter;
};

}  // namespace splatcollide
