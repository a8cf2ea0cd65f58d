// Takes the islands through a round. They are sorted into groups of one pace, each small enough to
// go through all its substeps while it is in a core's cache, and those are solved in parallel.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "dynamics/group_solver.h"
#include "dynamics/islands.h"
#include "dynamics/pace.h"

namespace splatcollide {

class Solver {
 public:
  // Finds the round's edges and islands, updates their patches, and moves their bodies.
  void Solve(const Round& round);
  // Of the last round.
  Islands& islands() { return islands_; }

 private:
  struct Group {
    uint32_t slices = 1;
    uint32_t first_member = 0;
    uint32_t end_member = 0;
    uint32_t first_edge = 0;
    uint32_t end_edge = 0;
  };
  // What one group needs while it is solved.
  struct Worker {
    GroupSolver solver;
    MeteredVector<uint32_t> contacts;
    MeteredVector<Edge> edges;
  };

  void ListEdges(const Round& round);
  void GroupIslands();
  void SortIntoGroups();
  void SolveGroup(const Round& round, const Group& group, Worker& worker);
  std::unique_ptr<Worker> TakeSpareWorker();

  Islands islands_;
  MeteredVector<IslandDemand> demands_;
  MeteredVector<uint32_t> slots_;  // Of each member, in its group.
  MeteredVector<Group> groups_;    // The first holds the islands that are too large for one task.
  MeteredVector<uint32_t> grouped_members_;
  MeteredVector<Edge> grouped_edges_;
  Worker first_worker_;
  std::mutex spare_mutex_;
  MeteredVector<std::unique_ptr<Worker>> spare_workers_;  // As many as ever ran at once.
};

}  // namespace splatcollide
