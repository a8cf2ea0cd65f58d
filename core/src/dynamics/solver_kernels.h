// The SIMD passes of the contact solver. A batch holds one patch in each lane.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "dynamics/contact.h"

namespace splatcollide {

// Vectors are padded to four floats, to be loaded whole.
struct alignas(64) SolverMotion {
  alignas(16) Vec3 velocity{0};
  alignas(16) Vec3 spin{0};
  alignas(16) Vec3 shift{0};  // Since the round began.
  alignas(16) Vec3 turn{0};
};

struct alignas(64) SolverMass {
  Vec3 inverse_mass{0};  // Along each axis.
  float leverage = 1;    // 0 if contacts must not turn the body.
  alignas(16) Vec3 inverse_inertia_diagonal{0};
  alignas(16) Vec3 inverse_inertia_mixed{0};  // xy, xz, yz.
  alignas(16) Vec3 acceleration{0};
};

// The kernels load and store these as rows of four floats.
static_assert(offsetof(SolverMotion, spin) ==
                  offsetof(SolverMotion, velocity) + 4 * sizeof(float) &&
              offsetof(SolverMotion, turn) == offsetof(SolverMotion, shift) + 4 * sizeof(float) &&
              offsetof(SolverMass, leverage) == offsetof(SolverMass, inverse_mass) + sizeof(Vec3));

// What the patches of a batch have as `b`, in the order in which they are solved. The later has
// the last word, so a press cannot drive a body through the floor.
enum class Partner : uint8_t { kDynamic, kKinematic, kStatic };

// Lanes past the last patch repeat the first: they compute and store the same values again.
struct BatchPlan {
  static constexpr size_t kMaxLanes = 16;

  std::array<Patch*, kMaxLanes> patches;
  std::array<uint32_t, kMaxLanes> a;  // Slots.
  std::array<uint32_t, kMaxLanes> b;
  uint32_t points = 0;  // The most in any lane.
  Partner partner = Partner::kDynamic;
};

struct BatchLayout {
  size_t lanes = 0;
  size_t bytes = 0;
};

// A damped spring as an implicit constraint (Catto 2011, Soft Constraints).
struct Softness {
  float bias_rate = 0;
  float mass_scale = 1;
};

struct SolverContext {
  SolverMotion* motions = nullptr;
  const SolverMass* masses = nullptr;
  float substep_seconds = 0;
  // A patch's impulses are multiplied by these when it is loaded and stored.
  float load_scale = 1;
  float store_scale = 1;
  bool continues_round = false;
  Softness soft;
  Softness fixed_soft;
  Softness joint_soft;
  float round_seconds = 0;
  float max_push_speed = 0;
  float min_bounce_speed = 0;
  float impact_speed = 0;
  float settled_speed = 0;  // 0 if passes are never repeated.
};

enum class SolverPass : uint8_t {
  kPrepare,       // Loads the patches.
  kWarmStart,     // Applies the impulses of the substep before.
  kPush,          // Solves with the springs that push overlaps apart.
  kRelax,         // Updates separations, and solves again to take out the springs' velocity.
  kRelaxAgain,    // With the separations as they are.
  kNoteApproach,  // Before a substep: notes how fast each point closes.
  kAimBounce,     // After it: sets the speed at which each point that hit must part.
  kBounce,        // Solves for those speeds.
  kEndBounce,     // Keeps the impact out of the next warm start.
  kStore,         // Writes the patches back.
};

// For the SIMD target in use.
BatchLayout GetBatchLayout();
// `batches` holds BatchLayout::bytes for each plan. kAimBounce returns whether any point bounces,
// and the passes that solve whether any has yet to settle.
bool RunSolverPass(SolverPass pass, const SolverContext& context, std::span<const BatchPlan> plans,
                   void* batches);

}  // namespace splatcollide
