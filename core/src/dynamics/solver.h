// The contact solver. It sorts a large world into groups of whole islands, each small enough to go
// through all its substeps while it is in a core's cache, and solves those in parallel.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "dynamics/group_solver.h"

namespace splatcollide {

class Solver {
 public:
  // To solve a round: fill the lists that this returns, perhaps in parallel, then call Solve.
  std::span<MeteredVector<SolverLink>> EmptyLists(size_t count);
  // Updates the patches. It fills in the round's `slots` and `results` itself.
  void Solve(SolverRound round);
  // Null for a body that no patch could push.
  [[nodiscard]] const SolverMotion* ResultOf(uint32_t body) const {
    return slots_[body] < SolverRound::kKinematic ? &results_[body] : nullptr;
  }

 private:
  struct Group {
    uint32_t first_member = 0;
    uint32_t end_member = 0;
    uint32_t first_link = 0;
    uint32_t end_link = 0;
  };

  template <class Visit>
  void ForEachLink(const Visit& visit) const;
  void FindMembers(std::span<const Body> bodies);
  void GroupIslands();
  void SortIntoGroups();
  void SolveGroup(const SolverRound& round, const Group& group, GroupSolver& solver);
  std::unique_ptr<GroupSolver> TakeSpareSolver();

  MeteredVector<MeteredVector<SolverLink>> lists_;
  // For a dynamic body with a link: its group, and then its slot in that.
  MeteredVector<uint32_t> slots_;
  MeteredVector<SolverMotion> results_;
  MeteredVector<uint32_t> members_;
  MeteredVector<uint32_t> roots_;
  MeteredVector<uint32_t> island_sizes_;
  MeteredVector<Group> groups_;  // The first holds the islands that are too large for one task.
  MeteredVector<uint32_t> grouped_members_;
  MeteredVector<SolverLink> grouped_links_;
  GroupSolver first_solver_;
  std::mutex spare_mutex_;
  MeteredVector<std::unique_ptr<GroupSolver>> spare_solvers_;  // As many as ever ran at once.
};

}  // namespace splatcollide
