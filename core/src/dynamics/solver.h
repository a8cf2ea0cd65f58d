// The contact solver: sequential impulses with soft substeps and a relax pass (Catto, Solver2D).
//
// Patches are coloured so that no two of a colour share a body, and solved a SIMD vector at a time.
// A large world is cut into slabs that are solved in parallel, apart from the seams between them.
// The cuts depend only on the bodies, so the result does not depend on the number of threads.
#pragma once

#include <cstdint>
#include <vector>

#include "dynamics/body.h"
#include "dynamics/contact.h"
#include "dynamics/solver_kernels.h"

namespace splatcollide {

class Solver {
 public:
  // How velocity changes in one substep: v = (v + gain) * damping.
  struct Drive {
    Vec3 velocity_gain{0};
    float linear_damping = 1;
    Vec3 spin_gain{0};
    float angular_damping = 1;
  };

  // To solve a round: Reset, AddPatch for each patch, Solve.
  void Reset(size_t body_count);
  // `a` is an index into the bodies, and so is `b` unless it is Contact::kScene. At least one of
  // them is pushable.
  void AddPatch(uint32_t a, uint32_t b, Patch& patch) {
    links_.push_back({&patch, a, b, patch.count});
    bouncy_ |= patch.restitution > 0;
  }
  // Updates the patches. `warm_start_scale` adapts their impulses to a new length of substep.
  void Solve(std::span<const Body> bodies, const Tuning& tuning, Vec3 gravity, uint32_t substeps,
             float substep_seconds, float warm_start_scale);
  // Null for a body that no patch could push.
  [[nodiscard]] const SolverMotion* ResultOf(uint32_t body) const;

  static Drive DriveOf(const Body& body, const Tuning& tuning, Vec3 gravity, float seconds);
  [[nodiscard]] size_t ByteSize() const;

 private:
  struct Link {
    Patch* patch = nullptr;
    uint32_t a = 0;
    uint32_t b = 0;
    uint32_t points = 0;
    uint32_t sort_key = 0;
  };
  // A slab, or the seams, which have no slots of their own.
  struct Group {
    uint32_t first_slot = 0;
    uint32_t end_slot = 0;
    uint32_t first_batch = 0;
    uint32_t first_link = 0;
    uint32_t end_link = 0;
    std::vector<uint32_t> key_starts;
    std::vector<BatchPlan> plans;
    bool bounces = false;
  };
  struct Colors {
    uint64_t used = 0;
    uint16_t next_overflow = 0;
    uint16_t next_fixed = 0;
  };
  // The velocity before the contacts' impulses of this substep.
  struct FreeVelocity {
    Vec3 linear{0};
    Vec3 angular{0};
  };
  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
  };

  void AssignSlots(std::span<const Body> bodies);
  void CutIntoSlabs(std::span<const Body> bodies, uint32_t slab_count);
  void GroupLinks();
  void PlanBatches(Group& group);
  void LoadBodies(std::span<const Body> bodies, const Group& group, const Tuning& tuning,
                  Vec3 gravity);
  void Accelerate(const Group& group, bool repeat_impulses);
  void Advance(const Group& group);
  bool Run(SolverPass pass, const Group& group);
  template <class Work>
  void ForEachSlab(Work&& work);
  void RunEverywhere(SolverPass pass);
  void Substep(bool& warm);

  std::vector<Link> links_;
  std::vector<Link> grouped_links_;
  std::vector<uint32_t> slot_of_body_;  // 0 for none; slot 0 stands for all that is at rest.
  std::vector<uint32_t> body_of_slot_;
  std::vector<uint32_t> members_;
  std::vector<uint8_t> member_slabs_;
  std::vector<uint8_t> slab_of_slot_;
  std::vector<Colors> colors_;
  std::vector<SolverMotion> motions_;
  std::vector<SolverMass> masses_;
  std::vector<Drive> drives_;
  std::vector<FreeVelocity> free_velocities_;
  std::vector<CacheLine> batch_storage_;
  std::vector<Group> slabs_;  // Only the first `slab_count_` are in use.
  uint32_t slab_count_ = 0;
  bool bouncy_ = false;
  Group seams_;
  Group unpushed_;  // The slots of bodies that only push.
  SolverContext context_;
  BatchLayout layout_;
};

}  // namespace splatcollide
