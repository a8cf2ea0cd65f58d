#include "dynamics/solver.h"

#include <algorithm>
#include <utility>

#include "dynamics/islands.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

// From this size on a group is cut into slabs.
constexpr size_t kLargeGroup = 2 * kBodiesPerSlab;

}  // namespace

std::span<MeteredVector<SolverLink>> Solver::EmptyLists(size_t count) {
  if (lists_.size() < count) lists_.resize(count);
  for (MeteredVector<SolverLink>& list : lists_) list.clear();
  return std::span(lists_).first(count);
}

template <class Visit>
void Solver::ForEachLink(const Visit& visit) const {
  for (const MeteredVector<SolverLink>& list : lists_) {
    Allowance::CountWork(list.size());
    for (const SolverLink& link : list) visit(link);
  }
}

// Puts them all in the first group.
void Solver::FindMembers(std::span<const Body> bodies) {
  slots_.assign(bodies.size(), SolverRound::kAtRest);
  ForEachLink([&](const SolverLink& link) {
    slots_[link.a] = slots_[link.b == Contact::kScene ? link.a : link.b] = 0;
  });
  members_.clear();
  for (uint32_t i = 0; i < bodies.size(); ++i) {
    if (slots_[i] != 0) continue;
    if (bodies[i].dynamic()) {
      members_.push_back(i);
    } else if (bodies[i].kind == BodyKind::kKinematic) {
      slots_[i] = SolverRound::kKinematic;
    } else {
      slots_[i] = SolverRound::kAtRest;
    }
  }
  groups_.assign(1, {});
}

// Islands fill groups in the order of their first bodies.
void Solver::GroupIslands() {
  roots_.resize(slots_.size());
  for (const uint32_t body : members_) roots_[body] = body;
  ForEachLink([&](const SolverLink& link) {
    if (link.b == Contact::kScene || slots_[link.b] != 0) return;
    const uint32_t a = RootOf(roots_, link.a);
    const uint32_t b = RootOf(roots_, link.b);
    roots_[std::max(a, b)] = std::min(a, b);
  });
  island_sizes_.assign(slots_.size(), 0);
  for (const uint32_t body : members_) {
    // A parent comes before its child, so it already points to the root.
    roots_[body] = roots_[roots_[body]];
    ++island_sizes_[roots_[body]];
  }
  size_t filled = kLargeGroup;
  for (const uint32_t body : members_) {
    const uint32_t size = island_sizes_[body];
    if (size == 0) {
      slots_[body] = slots_[roots_[body]];
    } else if (size < kLargeGroup) {
      if (filled >= kBodiesPerSlab || filled + size >= kLargeGroup) {
        groups_.emplace_back();
        filled = 0;
      }
      filled += size;
      slots_[body] = groups_.size() - 1;
    }
  }
}

void Solver::SortIntoGroups() {
  for (const uint32_t body : members_) ++groups_[slots_[body]].end_member;
  ForEachLink([&](const SolverLink& link) { ++groups_[slots_[link.a]].end_link; });
  uint32_t members = 0;
  uint32_t links = 0;
  for (Group& group : groups_) {
    const Group sizes = std::exchange(group, {members, members, links, links});
    members += sizes.end_member;
    links += sizes.end_link;
  }
  grouped_members_.resize(members);
  grouped_links_.resize(links);
  for (const uint32_t body : members_) grouped_members_[groups_[slots_[body]].end_member++] = body;
  ForEachLink(
      [&](const SolverLink& link) { grouped_links_[groups_[slots_[link.a]].end_link++] = link; });
}

void Solver::SolveGroup(const SolverRound& round, const Group& group, GroupSolver& solver) {
  if (group.first_link == group.end_link) return;
  solver.Solve(
      round,
      std::span(grouped_members_)
          .subspan(group.first_member, group.end_member - group.first_member),
      std::span(grouped_links_).subspan(group.first_link, group.end_link - group.first_link));
}

std::unique_ptr<GroupSolver> Solver::TakeSpareSolver() {
  const std::scoped_lock lock(spare_mutex_);
  if (spare_solvers_.empty()) return std::make_unique<GroupSolver>();
  std::unique_ptr<GroupSolver> solver = std::move(spare_solvers_.back());
  spare_solvers_.pop_back();
  return solver;
}

void Solver::Solve(SolverRound round) {
  FindMembers(round.bodies);
  if (members_.empty()) return;
  if (members_.size() >= kLargeGroup) GroupIslands();
  SortIntoGroups();
  results_.resize(slots_.size());
  round.slots = slots_;
  round.results = results_;
  SolveGroup(round, groups_[0], first_solver_);
  if (groups_.size() == 1) return;
  ForEachRange(groups_.size() - 1, 1, {}, [&](size_t index, size_t) {
    std::unique_ptr<GroupSolver> solver = TakeSpareSolver();
    SolveGroup(round, groups_[index + 1], *solver);
    const std::scoped_lock lock(spare_mutex_);
    spare_solvers_.push_back(std::move(solver));
  }).IgnoreError();
}

}  // namespace splatcollide
