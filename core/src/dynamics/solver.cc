#include "dynamics/solver.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "dynamics/round.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

// From this size on a group is cut into slabs.
constexpr size_t kLargeGroup = 2 * kBodiesPerSlab;
// A sliced group repeats its passes until all of it has settled, so it is kept small.
constexpr size_t kSlicedGroup = 48;
// Impulses that were made for a much shorter substep are mostly noise.
constexpr float kMaxWarmStartScale = 4;

}  // namespace

void Solver::ListEdges(const Round& round) {
  WorldData& data = round.data;
  const std::span lists = islands_.EmptyEdgeLists(round.ContactTaskCount() + 1);
  ListJointEdges(round, lists.back());
  const auto has_patches = [&](uint32_t index) { return data.contacts[index].has_patches; };
  round.ForEachAwakeContact<offsetof(Patch, arms) + sizeof(Vec3)>(
      has_patches, [&](size_t task, uint32_t index) {
        const Contact& contact = data.contacts[index];
        const Role a = round.work.motions[contact.a].role;
        const Role b = round.MotionOf(contact.b).role;
        if ((a == Role::kPushed || b == Role::kPushed) && a != Role::kAbsent &&
            b != Role::kAbsent && !contact.walked) {
          AppendEdges(index, contact, data.patches[index], lists[task]);
          return;
        }
        for (Patch& patch : data.patches[index]) patch.round_impulse = 0;
      });
}

// Islands fill the open group of their pace in order.
void Solver::GroupIslands() {
  struct OpenGroup {
    uint32_t index = 0;
    size_t bodies = kLargeGroup;
  };
  std::array<OpenGroup, std::bit_width(kMaxSlices)> open_groups{};
  groups_.assign(1, {});
  const bool is_small_world = islands_.members().size() < kLargeGroup;
  for (Island& island : islands_.list()) {
    if (island.slices > 1 || (island.bodies < kLargeGroup && !is_small_world)) {
      OpenGroup& open = open_groups[std::countr_zero(island.slices)];
      if (open.bodies >= (island.slices > 1 ? kSlicedGroup : kBodiesPerSlab) ||
          open.bodies + island.bodies >= kLargeGroup) {
        open = {static_cast<uint32_t>(groups_.size()), 0};
        groups_.push_back({.slices = island.slices});
      }
      open.bodies += island.bodies;
      island.group = open.index;
    }
    groups_[island.group].end_member += island.bodies;
    groups_[island.group].end_edge += island.edges;
  }
}

void Solver::SortIntoGroups() {
  uint32_t members = 0;
  uint32_t edges = 0;
  for (Group& group : groups_) {
    const Group sizes = std::exchange(group, {group.slices, members, members, edges, edges});
    members += sizes.end_member;
    edges += sizes.end_edge;
  }
  grouped_members_.resize(members);
  grouped_edges_.resize(edges);
  for (const uint32_t body : islands_.members()) {
    grouped_members_[groups_[islands_.Of(body).group].end_member++] = body;
  }
  islands_.ForEachEdge([&](const Edge& edge) {
    grouped_edges_[groups_[islands_.Of(edge.a).group].end_edge++] = edge;
  });
}

void Solver::SolveGroup(const Round& round, const Group& group, Worker& worker) {
  if (group.first_edge == group.end_edge) return;
  WorldData& data = round.data;
  const auto members = std::span(grouped_members_)
                           .subspan(group.first_member, group.end_member - group.first_member);
  auto edges =
      std::span(grouped_edges_).subspan(group.first_edge, group.end_edge - group.first_edge);
  // The joints come last in each group, as they do in the whole list.
  const std::span joints(std::ranges::partition_point(edges, std::not_fn(&Edge::is_joint)),
                         edges.end());
  edges = edges.first(edges.size() - joints.size());
  worker.contacts.clear();
  for (const Edge& edge : edges.first(group.slices > 1 ? edges.size() : 0)) {
    if (worker.contacts.empty() || worker.contacts.back() != edge.source) {
      worker.contacts.push_back(edge.source);
    }
  }

  const auto slices = static_cast<float>(group.slices);
  const float seconds = round.seconds() / slices;
  const float ratio = data.substep_seconds > 0 ? round.substep_seconds / data.substep_seconds : 1;
  SolverSlice slice{.bodies = data.bodies,
                    .joints = data.joints,
                    .joint_bodies = round.work.joint_bodies,
                    .islands = islands_,
                    .tuning = round.tuning,
                    .gravity = data.seen.gravity,
                    .slices = group.slices,
                    .substeps = round.substeps,
                    .substep_seconds = round.substep_seconds / slices,
                    .warm_start_scale = std::min(ratio, kMaxWarmStartScale),
                    .slots = slots_};
  for (uint32_t i = 0; i < group.slices; ++i) {
    if (i > 0) {
      slice.elapsed_seconds = static_cast<float>(i) * seconds;
      slice.warm_start_scale = 1;
      worker.edges.clear();
      for (const uint32_t index : worker.contacts) {
        if (!RefreshPatches(round, index, slice.elapsed_seconds, seconds)) continue;
        AppendEdges(index, data.contacts[index], data.patches[index], worker.edges);
      }
      edges = worker.edges;
    }
    worker.solver.Solve(slice, members, edges, joints);
    ForEachRange(members.size(), kLargeGroup, {}, [&](size_t begin, size_t end) {
      for (const uint32_t body : members.subspan(begin, end - begin)) {
        MoveBody(round, body, worker.solver.ResultOf(slots_[body]), seconds);
      }
    }).IgnoreError();
  }
}

std::unique_ptr<Solver::Worker> Solver::TakeSpareWorker() {
  const std::scoped_lock lock(spare_mutex_);
  if (spare_workers_.empty()) return std::make_unique<Worker>();
  std::unique_ptr<Worker> worker = std::move(spare_workers_.back());
  spare_workers_.pop_back();
  return worker;
}

void Solver::Solve(const Round& round) {
  ListEdges(round);
  islands_.Find(round.data.bodies);
  ChooseSlices(round, islands_, demands_);
  GroupIslands();
  SortIntoGroups();
  slots_.assign(round.data.bodies.size(), SolverSlice::kNoSlot);
  SolveGroup(round, groups_[0], first_worker_);
  ForEachRange(groups_.size() - 1, 1, {}, [&](size_t index, size_t end) {
    if (index == end) return;
    std::unique_ptr<Worker> worker = TakeSpareWorker();
    SolveGroup(round, groups_[index + 1], *worker);
    const std::scoped_lock lock(spare_mutex_);
    spare_workers_.push_back(std::move(worker));
  }).IgnoreError();
  round.data.substep_seconds = round.substep_seconds;
}

}  // namespace splatcollide
