// Solves a group of bodies that touch no others, by sequential impulses with soft substeps and a
// relax pass (Catto, Solver2D).
//
// Patches are coloured so that no two of a colour share a body, and solved a SIMD vector at a time.
// A large group is cut into slabs that are solved in parallel, apart from the seams between them.
// Joints are solved one by one, ahead of the seams or of the only slab.
// The cuts depend only on the bodies, so the result does not depend on the number of threads.
#pragma once

#include <cstdint>

#include "dynamics/islands.h"
#include "dynamics/joint_solver.h"

namespace splatcollide {

// A slab's batches about fill a core's second-level cache.
inline constexpr size_t kBodiesPerSlab = 600;

// How velocity changes in one substep: v = (v + gain) * damping.
struct Drive {
  Vec3 velocity_gain{0};
  float linear_damping = 1;
  Vec3 spin_gain{0};
  float angular_damping = 1;
};

Drive DriveOf(const Body& body, const Tuning& tuning, Vec3 gravity, float seconds);

// A round, or one slice of it.
struct SolverSlice {
  static constexpr uint32_t kNoSlot = ~uint32_t{0};

  std::span<const Body> bodies;
  std::span<Joint> joints;
  std::span<const JointBodies> joint_bodies;
  const Islands& islands;
  const Tuning& tuning;
  Vec3 gravity{0};
  uint32_t slices = 1;
  float elapsed_seconds = 0;  // Of the round, before this slice.
  uint32_t substeps = 0;
  float substep_seconds = 0;
  float warm_start_scale = 1;  // Adapts the stored impulses to a new length of substep.
  // One for each body. A group writes those of its members alone.
  std::span<uint32_t> slots;
};

class GroupSolver {
 public:
  // Updates the patches, and uses `edges` as scratch.
  void Solve(const SolverSlice& slice, std::span<const uint32_t> members, std::span<Edge> edges,
             std::span<const Edge> joints);
  [[nodiscard]] const SolverMotion& ResultOf(uint32_t slot) const { return motions_[slot]; }

 private:
  // A slab, or the seams, which have no slots of their own.
  struct Slab {
    uint32_t first_slot = 0;
    uint32_t end_slot = 0;
    uint32_t first_batch = 0;
    uint32_t first_edge = 0;
    uint32_t end_edge = 0;
    MeteredVector<uint32_t> key_starts;
    MeteredVector<BatchPlan> plans;
    bool bounces = false;
  };
  struct Colors {
    uint64_t used = 0;
    uint16_t next_overflow = 0;
    uint16_t next_kinematic = 0;
    uint16_t next_static = 0;
  };
  // The velocity before the contacts' impulses of this substep.
  struct FreeVelocity {
    Vec3 linear{0};
    Vec3 angular{0};
  };
  // A member whose inverse inertia, given here for the start of the slice, turns with it.
  struct Turner {
    uint32_t slot = 0;
    Mat3 inverse_inertia{0};
  };
  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
  };

  [[nodiscard]] bool IsMember(uint32_t slot) const {
    return slot != 0 && slot < unpushed_.first_slot;
  }
  void CutIntoSlabs(std::span<const Body> bodies, std::span<const uint32_t> members);
  void AssignSlots(const SolverSlice& slice, std::span<const uint32_t> members);
  uint32_t SlotOf(const SolverSlice& slice, uint32_t body);
  void LinkJoints(const SolverSlice& slice, std::span<const Edge> joints);
  void GroupEdges(const SolverSlice& slice);
  void PlanBatches(Slab& slab);
  void LoadBodies(const SolverSlice& slice, const Slab& slab);
  void Accelerate(const Slab& slab, bool repeat_impulses);
  void Advance(const Slab& slab);
  void TurnInertias();
  bool RunJoints(SolverPass pass);
  bool Run(SolverPass pass, const Slab& slab);
  void Settle(SolverPass pass, const Slab& slab);
  template <class Work>
  void ForEachSlab(Work&& work);
  void RunEverywhere(SolverPass pass);
  void Substep(bool& warm);

  std::span<Edge> edges_;
  MeteredVector<Edge> grouped_edges_;
  MeteredVector<uint32_t> body_of_slot_;  // Slot 0 stands for all that is at rest.
  MeteredVector<uint8_t> member_slabs_;
  MeteredVector<uint8_t> slab_of_slot_;
  MeteredVector<Colors> colors_;
  MeteredVector<SolverMotion> motions_;
  MeteredVector<SolverMass> masses_;
  MeteredVector<Drive> drives_;
  MeteredVector<FreeVelocity> free_velocities_;
  MeteredVector<CacheLine> batch_storage_;
  MeteredVector<Slab> slabs_;  // Only the first `slab_count_` are in use.
  uint32_t slab_count_ = 0;
  uint32_t max_passes_ = 1;
  bool bouncy_ = false;
  Slab seams_;
  Slab unpushed_;  // The slots of bodies that only push.
  JointSolver joints_;
  MeteredVector<Turner> turners_;
  SolverContext context_;
  BatchLayout layout_;
};

}  // namespace splatcollide
