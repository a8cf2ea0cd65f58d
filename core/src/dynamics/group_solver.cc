#include "dynamics/group_solver.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "geometry/counting_sort.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

constexpr uint32_t kMaxSlabs = 32;
// Patches of one body past this many colours sit the round out.
constexpr uint32_t kMaxColors = 4096;
constexpr uint32_t kMaskedColors = 64;
constexpr size_t kBatchesPerRun = 1024;  // About a millisecond, between checks for cancellation.

constexpr auto kKeyOfEdge = [](const Edge& edge) { return edge.sort_key; };

void SetInverseInertia(const Mat3& inverse, SolverMass& mass) {
  mass.inverse_inertia_diagonal = {inverse[0][0], inverse[1][1], inverse[2][2]};
  mass.inverse_inertia_mixed = {inverse[0][1], inverse[0][2], inverse[1][2]};
}

float MotorStrength(const SolverSlice& slice, const Edge& edge, const Joint& joint) {
  if (joint.motor_max < kInfinity || !joint.has_motor()) return joint.motor_max;
  const float force = slice.islands.Of(edge.a).mass * kMotorAcceleration * slice.tuning.meter;
  if (!joint.is_angular()) return force;
  float reach = 0;
  for (const uint32_t index : {edge.a, edge.b}) {
    if (index == Contact::kScene || !slice.bodies[index].dynamic()) continue;
    const Body& body = slice.bodies[index];
    const Pose& frame = body.id == joint.a ? joint.frame_a : joint.frame_b;
    reach = std::max({reach, body.radius, glm::distance(frame.position, body.local_center)});
  }
  return force * reach;
}

Softness SoftnessOf(float hertz, float damping_ratio, float seconds) {
  const float omega = 2 * std::numbers::pi_v<float> * hertz;
  const float damping = 2 * damping_ratio + seconds * omega;
  const float stiffness = seconds * omega * damping;
  return {omega / damping, stiffness / (1 + stiffness)};
}

}  // namespace

Drive DriveOf(const Body& body, const Tuning& tuning, Vec3 gravity, float seconds) {
  Drive drive;
  if (!body.dynamic() || body.asleep) return drive;
  drive.velocity_gain = body.gravity_scale * seconds * gravity;
  glm::dvec3 force(body.force);
  glm::dvec3 torque(body.torque);
  if (body.has_lasting_force()) {
    const LastingForce& lasting = *body.extras().lasting;
    const Vec3 arm =
        body.pose.rotation * (lasting.point.value_or(body.local_center) - body.local_center);
    force += lasting.force;
    torque += glm::dvec3(lasting.torque) + glm::cross(glm::dvec3(arm), glm::dvec3(lasting.force));
  }
  if (force != glm::dvec3(0)) drive.velocity_gain += Vec3(force) * (seconds / body.mass);
  drive.velocity_gain = ClampLength(drive.velocity_gain * body.FreeAxes(0), tuning.max_speed);
  if (torque != glm::dvec3(0)) {
    const glm::dvec3 gain =
        glm::dmat3(body.InverseInertia()) * (torque * static_cast<double>(seconds));
    drive.spin_gain = Vec3(gain * (kMaxSpin / std::max<double>(kMaxSpin, glm::length(gain))));
  }
  if (body.linear_damping > 0) drive.linear_damping = std::exp(-body.linear_damping * seconds);
  if (body.angular_damping > 0) drive.angular_damping = std::exp(-body.angular_damping * seconds);
  return drive;
}

// Gives equal shares of the bodies to slabs across the axis along which they spread most.
void GroupSolver::CutIntoSlabs(std::span<const Body> bodies, std::span<const uint32_t> members) {
  slab_count_ = std::clamp<size_t>(members.size() / kBodiesPerSlab, 1, kMaxSlabs);
  if (slabs_.size() < slab_count_) slabs_.resize(slab_count_);
  member_slabs_.assign(members.size(), 0);
  if (slab_count_ == 1) return;
  constexpr size_t kSamples = 512;
  std::array<std::array<float, kSamples>, 3> samples;
  for (size_t i = 0; i < kSamples; ++i) {
    const Vec3 center = bodies[members[i * 2654435761U % members.size()]].center;
    for (int axis = 0; axis < 3; ++axis) samples[axis][i] = center[axis];
  }
  for (auto& values : samples) std::ranges::sort(values);
  const auto widest = std::ranges::max_element(samples, {}, [](const auto& values) {
    return values[kSamples * 7 / 8] - values[kSamples / 8];
  });
  const auto axis = static_cast<int>(widest - samples.begin());
  std::array<float, kMaxSlabs> cuts{};
  for (uint32_t slab = 1; slab < slab_count_; ++slab) {
    cuts[slab] = (*widest)[slab * kSamples / slab_count_];
  }
  for (size_t i = 0; i < members.size(); ++i) {
    const float position = bodies[members[i]].center[axis];
    for (uint32_t slab = 1; slab < slab_count_; ++slab) member_slabs_[i] += position >= cuts[slab];
  }
}

// Slots run: 0 for all that is at rest, each slab's bodies, then those that only push.
void GroupSolver::AssignSlots(const SolverSlice& slice, std::span<const uint32_t> members) {
  CutIntoSlabs(slice.bodies, members);
  std::array<uint32_t, kMaxSlabs> sizes{};
  for (const uint8_t slab : member_slabs_) ++sizes[slab];
  uint32_t slots = 1;
  for (uint32_t slab = 0; slab < slab_count_; ++slab) {
    slabs_[slab].first_slot = slabs_[slab].end_slot = slots;
    slots += sizes[slab];
  }
  body_of_slot_.resize(slots);
  slab_of_slot_.resize(slots);
  for (size_t i = 0; i < members.size(); ++i) {
    const uint32_t slot = slabs_[member_slabs_[i]].end_slot++;
    slice.slots[members[i]] = slot;
    body_of_slot_[slot] = members[i];
    slab_of_slot_[slot] = member_slabs_[i];
  }
  unpushed_.first_slot = slots;
}

uint32_t GroupSolver::SlotOf(const SolverSlice& slice, uint32_t body) {
  if (body == Contact::kScene) return 0;
  if (slice.slots[body] != SolverSlice::kNoSlot) return slice.slots[body];
  if (slice.bodies[body].kind == BodyKind::kStatic) return 0;
  // Other groups may meet a kinematic body too, so this one moves copies of its own.
  if (body_of_slot_.back() != body) body_of_slot_.push_back(body);
  return body_of_slot_.size() - 1;
}

void GroupSolver::LinkJoints(const SolverSlice& slice, std::span<const Edge> joints) {
  const auto side_of = [&](uint32_t index, const Pose& frame) {
    const Body* body = index == Contact::kScene ? nullptr : &slice.bodies[index];
    JointSolver::Side side{{body, frame}, SlotOf(slice, index)};
    // Kinematic bodies move only when all islands are through the round.
    if (body != nullptr && body->kind == BodyKind::kKinematic) {
      side.end = side.end.Moved(slice.elapsed_seconds * body->velocity,
                                slice.elapsed_seconds * body->angular_velocity);
    }
    if (body != nullptr && IsMember(side.slot) && !body->isotropic && body->pushable() &&
        body->response == ContactResponse::kBounce && body->FreeAxes(3) == Vec3(1)) {
      turners_.push_back({side.slot, body->InverseInertia()});
    }
    return side;
  };
  joints_.Clear();
  turners_.clear();
  for (const Edge& edge : joints) {
    Joint& joint = slice.joints[edge.source];
    const auto [a, b] = slice.joint_bodies[edge.source];
    const JointSolver::Side side_a = side_of(a, joint.frame_a);
    const JointSolver::Side side_b = side_of(b, joint.frame_b);
    joints_.Add(joint, side_a, side_b, MotorStrength(slice, edge, joint));
  }
  std::ranges::sort(turners_, {}, &Turner::slot);
  turners_.erase(std::ranges::unique(turners_, {}, &Turner::slot).begin(), turners_.end());
}

// Turns the edges' bodies into slots, and sorts the edges by slab, with the seams last.
void GroupSolver::GroupEdges(const SolverSlice& slice) {
  bouncy_ = false;
  for (Edge& edge : edges_) {
    bouncy_ |= edge.bouncy;
    edge.a = slice.slots[edge.a];
    edge.b = SlotOf(slice, edge.b);
    const bool inside = !IsMember(edge.b) || slab_of_slot_[edge.a] == slab_of_slot_[edge.b];
    edge.sort_key = inside ? slab_of_slot_[edge.a] : slab_count_;
  }
  unpushed_.end_slot = body_of_slot_.size();
  std::array<uint32_t, kMaxSlabs + 2> starts{};
  grouped_edges_.resize(edges_.size());
  CountingSort(edges_, kKeyOfEdge, starts, grouped_edges_);
  for (uint32_t key = 0; key <= slab_count_; ++key) {
    Slab& slab = key < slab_count_ ? slabs_[key] : seams_;
    slab.first_edge = starts[key];
    slab.end_edge = starts[key + 1];
  }
}

// Colours greedily. Each kind of partner has colours of its own, after those of the kind before.
void GroupSolver::PlanBatches(Slab& slab) {
  const std::span edges(grouped_edges_.data() + slab.first_edge, slab.end_edge - slab.first_edge);
  uint32_t free_colors = 0;
  uint32_t kinematic_colors = 0;
  uint32_t static_colors = 0;
  for (Edge& edge : edges) {
    Colors& a = colors_[edge.a];
    if (!IsMember(edge.b)) {
      uint16_t& next = edge.b == 0 ? a.next_static : a.next_kinematic;
      uint32_t& colors = edge.b == 0 ? static_colors : kinematic_colors;
      edge.sort_key = next;
      next = std::min<uint32_t>(next + 1, kMaxColors);
      colors = std::max<uint32_t>(colors, next);
      continue;
    }
    Colors& b = colors_[edge.b];
    uint32_t color = std::countr_one(a.used | b.used);
    if (color < kMaskedColors) {
      a.used |= uint64_t{1} << color;
      b.used |= uint64_t{1} << color;
    } else {
      color += std::max(a.next_overflow, b.next_overflow);
      if (color < kMaxColors) a.next_overflow = b.next_overflow = color - kMaskedColors + 1;
    }
    edge.sort_key = color;
    free_colors = std::max(free_colors, std::min(color + 1, kMaxColors));
  }

  // Within a colour, patches with more points come first, so that a batch has few idle points.
  constexpr uint32_t kCounts = Patch::kMaxPoints;
  static_assert((3 * kMaxColors + 1) * kCounts <= UINT16_MAX);
  const uint32_t first_static = free_colors + kinematic_colors;
  const uint32_t colors = first_static + static_colors;
  MeteredVector<uint32_t>& starts = slab.key_starts;
  starts.resize((colors + 1) * kCounts + 1);
  for (Edge& edge : edges) {
    const uint32_t first = edge.b == 0 ? first_static : IsMember(edge.b) ? 0 : free_colors;
    const uint32_t color = edge.sort_key >= kMaxColors ? colors : first + edge.sort_key;
    edge.sort_key = color * kCounts + (kCounts - edge.points);
  }
  Edge* sorted = edges_.data() + slab.first_edge;
  CountingSort(edges, kKeyOfEdge, starts, sorted);

  slab.plans.clear();
  for (size_t color = 0; color < colors; ++color) {
    Allowance::CountWork();
    const size_t end = starts[(color + 1) * kCounts];
    for (size_t first = starts[color * kCounts]; first < end; first += layout_.lanes) {
      BatchPlan& plan = slab.plans.emplace_back();
      plan.points = kCounts - sorted[first].sort_key % kCounts;
      plan.partner = color < free_colors    ? Partner::kDynamic
                     : color < first_static ? Partner::kKinematic
                                            : Partner::kStatic;
      for (size_t lane = 0; lane < layout_.lanes; ++lane) {
        const Edge& edge = sorted[first + lane < end ? first + lane : first];
        plan.patches[lane] = edge.patch;
        plan.a[lane] = edge.a;
        plan.b[lane] = edge.b;
      }
    }
  }
}

void GroupSolver::LoadBodies(const SolverSlice& slice, const Slab& slab) {
  for (uint32_t slot = slab.first_slot; slot < slab.end_slot; ++slot) {
    const Body& body = slice.bodies[body_of_slot_[slot]];
    motions_[slot] = {body.velocity, body.angular_velocity};
    drives_[slot] = DriveOf(body, slice.tuning, slice.gravity, slice.substep_seconds);
    masses_[slot] = {};
    if (!body.dynamic() || body.stopped) continue;
    const bool slides = body.response == ContactResponse::kSlide;
    masses_[slot] = {.inverse_mass = body.InverseMass(),
                     .leverage = slides ? 0.F : 1.F,
                     .acceleration = drives_[slot].velocity_gain / context_.substep_seconds};
    if (!slides) SetInverseInertia(body.InverseInertia(), masses_[slot]);
  }
}

// Warm starting applies the last substep's impulses again. Their effect on a body is just the
// change in its velocity since then, so it needs no pass over the patches.
void GroupSolver::Accelerate(const Slab& slab, bool repeat_impulses) {
  for (uint32_t slot = slab.first_slot; slot < slab.end_slot; ++slot) {
    SolverMotion& motion = motions_[slot];
    const Drive& drive = drives_[slot];
    FreeVelocity& free = free_velocities_[slot];
    const Vec3 linear_kick = repeat_impulses ? motion.velocity - free.linear : Vec3(0);
    const Vec3 angular_kick = repeat_impulses ? motion.spin - free.angular : Vec3(0);
    free.linear = (motion.velocity + drive.velocity_gain) * drive.linear_damping;
    free.angular = (motion.spin + drive.spin_gain) * drive.angular_damping;
    motion.velocity = free.linear + linear_kick;
    motion.spin = free.angular + angular_kick;
  }
}

void GroupSolver::Advance(const Slab& slab) {
  for (uint32_t slot = slab.first_slot; slot < slab.end_slot; ++slot) {
    SolverMotion& motion = motions_[slot];
    motion.shift += context_.substep_seconds * motion.velocity;
    motion.turn += context_.substep_seconds * motion.spin;
  }
}

// A joint's rows follow its bodies through the slice, and so must their inertia. Otherwise a pull
// along a rod has a little leverage about its thin axis, and a swinging chain spins itself up.
void GroupSolver::TurnInertias() {
  for (const auto& [slot, at_start] : turners_) {
    const Mat3 turn = glm::mat3_cast(glm::normalize(RotationBy(motions_[slot].turn)));
    SetInverseInertia(turn * at_start * glm::transpose(turn), masses_[slot]);
  }
}

bool GroupSolver::RunJoints(SolverPass pass) {
  if (pass == SolverPass::kRelax) TurnInertias();
  return joints_.Run(pass, context_);
}

bool GroupSolver::Run(SolverPass pass, const Slab& slab) {
  std::byte* storage = reinterpret_cast<std::byte*>(batch_storage_.data());
  const bool has_joints = !joints_.empty() && &slab == (slab_count_ == 1 ? slabs_.data() : &seams_);
  bool any = has_joints && RunJoints(pass);
  for (size_t first = 0; first < slab.plans.size(); first += kBatchesPerRun) {
    const size_t count = std::min(kBatchesPerRun, slab.plans.size() - first);
    Allowance::CountWork(count);
    any |= RunSolverPass(pass, context_, std::span(slab.plans).subspan(first, count),
                         storage + (slab.first_batch + first) * layout_.bytes);
  }
  return any;
}

void GroupSolver::Settle(SolverPass pass, const Slab& slab) {
  for (uint32_t passes = 1; Run(pass, slab) && passes < max_passes_; ++passes) {
    if (pass == SolverPass::kRelax) pass = SolverPass::kRelaxAgain;
  }
}

template <class Work>
void GroupSolver::ForEachSlab(Work&& work) {
  ForEachRange(slab_count_, 1, {}, [&](size_t slab, size_t) { work(slabs_[slab]); }).IgnoreError();
}

void GroupSolver::RunEverywhere(SolverPass pass) {
  seams_.bounces = Run(pass, seams_);
  ForEachSlab([&](Slab& slab) { slab.bounces = Run(pass, slab); });
}

// `warm` says whether the velocities still show the impulses that the patches hold.
void GroupSolver::Substep(bool& warm) {
  if (bouncy_) RunEverywhere(SolverPass::kNoteApproach);
  ForEachSlab([&](const Slab& slab) {
    Accelerate(slab, warm);
    if (!warm) Run(SolverPass::kWarmStart, slab);
  });
  if (!warm) Run(SolverPass::kWarmStart, seams_);
  Advance(unpushed_);
  Run(SolverPass::kPush, seams_);
  ForEachSlab([&](const Slab& slab) {
    Settle(SolverPass::kPush, slab);
    Advance(slab);
    Settle(SolverPass::kRelax, slab);
  });
  Run(SolverPass::kRelax, seams_);
  // A joint's rows turn with its bodies, so its impulses do not have the same effect twice.
  warm = joints_.empty();
  if (!bouncy_) return;

  RunEverywhere(SolverPass::kAimBounce);
  if (!seams_.bounces &&
      std::ranges::none_of(slabs_.begin(), slabs_.begin() + slab_count_, &Slab::bounces)) {
    return;
  }
  for (int i = 0; i < kBounceIterations; ++i) RunEverywhere(SolverPass::kBounce);
  RunEverywhere(SolverPass::kEndBounce);
  warm = false;
}

void GroupSolver::Solve(const SolverSlice& slice, std::span<const uint32_t> members,
                        std::span<Edge> edges, std::span<const Edge> joints) {
  edges_ = edges;
  AssignSlots(slice, members);
  LinkJoints(slice, joints);
  GroupEdges(slice);
  motions_.resize(body_of_slot_.size());
  masses_.resize(motions_.size());
  drives_.resize(motions_.size());
  free_velocities_.resize(motions_.size());
  layout_ = GetBatchLayout();
  const auto slices = static_cast<float>(slice.slices);
  const size_t affordable = kEdgePassesPerGroup / std::max<size_t>(edges.size() + joints.size(), 1);
  max_passes_ = slice.slices > 1 ? std::clamp<size_t>(affordable, 1, kMaxPasses) : 1;
  context_ = {
      .motions = motions_.data(),
      .masses = masses_.data(),
      .substep_seconds = slice.substep_seconds,
      .load_scale = slice.warm_start_scale / slices,
      .store_scale = slices,
      .continues_round = slice.elapsed_seconds > 0,
      .soft = SoftnessOf(slices * kContactHertz, kContactDampingRatio, slice.substep_seconds),
      .fixed_soft =
          SoftnessOf(slices * kFixedContactHertz, kContactDampingRatio, slice.substep_seconds),
      .joint_soft = SoftnessOf(slices * kJointHertz, kJointDampingRatio, slice.substep_seconds),
      .round_seconds = slices * static_cast<float>(slice.substeps) * slice.substep_seconds,
      .max_push_speed = slice.tuning.max_push_speed,
      .min_bounce_speed = slice.tuning.min_bounce_speed,
      .impact_speed = slice.tuning.impact_speed,
      .settled_speed = max_passes_ > 1 ? slice.tuning.settled_speed : 0};

  LoadBodies(slice, unpushed_);
  colors_.assign(motions_.size(), {});
  PlanBatches(seams_);
  ForEachSlab([&](Slab& slab) {
    std::fill(colors_.begin() + slab.first_slot, colors_.begin() + slab.end_slot, Colors{});
    PlanBatches(slab);
    LoadBodies(slice, slab);
  });
  size_t batches = seams_.plans.size();
  for (uint32_t slab = 0; slab < slab_count_; ++slab) {
    slabs_[slab].first_batch = batches;
    batches += slabs_[slab].plans.size();
  }
  const size_t lines = batches * layout_.bytes / sizeof(CacheLine) + 1;
  if (batch_storage_.size() < lines) {
    batch_storage_ = MeteredVector<CacheLine>();
    ResizeInSlices(batch_storage_, lines + lines / 8);
  }

  RunEverywhere(SolverPass::kPrepare);
  bool warm = false;
  for (uint32_t i = 0; i < slice.substeps; ++i) {
    Substep(warm);
    joints_.EndSubstep(context_);
  }
  RunEverywhere(SolverPass::kStore);
}

}  // namespace splatcollide
