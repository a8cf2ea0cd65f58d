#include "dynamics/group_solver.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>

#include "geometry/parallel.h"

namespace splatcollide {
namespace {

constexpr uint32_t kMaxSlabs = 32;
// Patches of one body past this many colours sit the round out.
constexpr uint32_t kMaxColors = 4096;
constexpr uint32_t kMaskedColors = 64;
constexpr uint32_t kFixedBit = 1U << 31U;
constexpr size_t kBatchesPerRun = 1024;  // About a millisecond, between checks for cancellation.

Softness SoftnessOf(float hertz, float seconds) {
  const float omega = 2 * std::numbers::pi_v<float> * hertz;
  const float damping = 2 * kContactDampingRatio + seconds * omega;
  const float stiffness = seconds * omega * damping;
  return {omega / damping, stiffness / (1 + stiffness)};
}

}  // namespace

Drive DriveOf(const Body& body, const Tuning& tuning, Vec3 gravity, float seconds) {
  Drive drive;
  if (!body.dynamic() || body.asleep) return drive;
  drive.velocity_gain = body.gravity_scale * seconds * gravity;
  if (body.force != Vec3(0)) drive.velocity_gain += body.force * (seconds / body.mass);
  drive.velocity_gain = ClampLength(drive.velocity_gain * body.FreeAxes(0), tuning.max_speed);
  if (body.torque != Vec3(0)) {
    const glm::dvec3 gain = glm::dmat3(body.InverseInertia()) * glm::dvec3(body.torque * seconds);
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
void GroupSolver::AssignSlots(const SolverRound& round, std::span<const uint32_t> members) {
  CutIntoSlabs(round.bodies, members);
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
    round.slots[members[i]] = slot;
    body_of_slot_[slot] = members[i];
    slab_of_slot_[slot] = member_slabs_[i];
  }
  unpushed_.first_slot = slots;
}

// Turns the links' bodies into slots, and sorts the links by slab, with the seams last.
void GroupSolver::GroupLinks(const SolverRound& round) {
  std::array<uint32_t, kMaxSlabs + 1> sizes{};
  bouncy_ = false;
  for (SolverLink& link : links_) {
    bouncy_ |= link.bouncy;
    uint32_t b = link.b == Contact::kScene ? SolverRound::kAtRest : round.slots[link.b];
    if (b == SolverRound::kKinematic) {
      // Other groups may meet it too, so this one moves copies of its own.
      if (body_of_slot_.back() != link.b) body_of_slot_.push_back(link.b);
      b = body_of_slot_.size() - 1;
    }
    link.a = round.slots[link.a];
    link.b = b == SolverRound::kAtRest ? 0 : b;
    const bool inside = !IsMember(link.b) || slab_of_slot_[link.a] == slab_of_slot_[link.b];
    link.sort_key = inside ? slab_of_slot_[link.a] : slab_count_;
    ++sizes[link.sort_key];
  }
  unpushed_.end_slot = body_of_slot_.size();
  const auto slab_of = [&](uint32_t key) -> Slab& {
    return key < slab_count_ ? slabs_[key] : seams_;
  };
  uint32_t start = 0;
  for (uint32_t key = 0; key <= slab_count_; ++key) {
    slab_of(key).first_link = slab_of(key).end_link = start;
    start += sizes[key];
  }
  grouped_links_.resize(links_.size());
  for (const SolverLink& link : links_) grouped_links_[slab_of(link.sort_key).end_link++] = link;
}

// Colours greedily. Patches with what cannot be pushed come last, so they have the last word.
void GroupSolver::PlanBatches(Slab& slab) {
  const std::span links(grouped_links_.data() + slab.first_link, slab.end_link - slab.first_link);
  uint32_t free_colors = 0;
  uint32_t fixed_colors = 0;
  for (SolverLink& link : links) {
    Colors& a = colors_[link.a];
    if (!IsMember(link.b)) {
      link.sort_key = a.next_fixed | kFixedBit;
      a.next_fixed = std::min<uint32_t>(a.next_fixed + 1, kMaxColors);
      fixed_colors = std::max<uint32_t>(fixed_colors, a.next_fixed);
      continue;
    }
    Colors& b = colors_[link.b];
    uint32_t color = std::countr_one(a.used | b.used);
    if (color < kMaskedColors) {
      a.used |= uint64_t{1} << color;
      b.used |= uint64_t{1} << color;
    } else {
      color += std::max(a.next_overflow, b.next_overflow);
      if (color < kMaxColors) a.next_overflow = b.next_overflow = color - kMaskedColors + 1;
    }
    link.sort_key = color;
    free_colors = std::max(free_colors, std::min(color + 1, kMaxColors));
  }

  // Within a colour, patches with more points come first, so that a batch has few idle points.
  constexpr uint32_t kCounts = Patch::kMaxPoints;
  const uint32_t colors = free_colors + fixed_colors;
  MeteredVector<uint32_t>& starts = slab.key_starts;
  starts.assign((colors + 1) * kCounts + 2, 0);
  for (SolverLink& link : links) {
    uint32_t color = link.sort_key & ~kFixedBit;
    color = color >= kMaxColors ? colors : color + (link.sort_key >= kFixedBit ? free_colors : 0);
    link.sort_key = color * kCounts + (kCounts - link.points);
    ++starts[link.sort_key + 2];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  SolverLink* sorted = links_.data() + slab.first_link;
  for (const SolverLink& link : links) sorted[starts[link.sort_key + 1]++] = link;

  slab.plans.clear();
  for (size_t color = 0; color < colors; ++color) {
    Allowance::CountWork();
    const size_t end = starts[(color + 1) * kCounts];
    for (size_t first = starts[color * kCounts]; first < end; first += layout_.lanes) {
      BatchPlan& plan = slab.plans.emplace_back();
      plan.points = kCounts - sorted[first].sort_key % kCounts;
      plan.fixed = color >= free_colors;
      for (size_t lane = 0; lane < layout_.lanes; ++lane) {
        const SolverLink& link = sorted[first + lane < end ? first + lane : first];
        plan.patches[lane] = link.patch;
        plan.a[lane] = link.a;
        plan.b[lane] = link.b;
      }
    }
  }
}

void GroupSolver::LoadBodies(const SolverRound& round, const Slab& slab) {
  for (uint32_t slot = slab.first_slot; slot < slab.end_slot; ++slot) {
    const Body& body = round.bodies[body_of_slot_[slot]];
    motions_[slot] = {body.velocity, body.angular_velocity};
    drives_[slot] = DriveOf(body, round.tuning, round.gravity, round.substep_seconds);
    masses_[slot] = {};
    if (!body.pushable()) continue;
    const bool slides = body.response == ContactResponse::kSlide;
    const Mat3 inertia = slides ? Mat3(0) : body.InverseInertia();
    masses_[slot] = {body.InverseMass(),
                     slides ? 0.F : 1.F,
                     {inertia[0][0], inertia[1][1], inertia[2][2]},
                     {inertia[0][1], inertia[0][2], inertia[1][2]},
                     drives_[slot].velocity_gain / context_.substep_seconds};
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

bool GroupSolver::Run(SolverPass pass, const Slab& slab) {
  std::byte* storage = reinterpret_cast<std::byte*>(batch_storage_.data());
  bool bounces = false;
  for (size_t first = 0; first < slab.plans.size(); first += kBatchesPerRun) {
    const size_t count = std::min(kBatchesPerRun, slab.plans.size() - first);
    Allowance::CountWork(count);
    bounces |= RunSolverPass(pass, context_, std::span(slab.plans).subspan(first, count),
                             storage + (slab.first_batch + first) * layout_.bytes);
  }
  return bounces;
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
    Run(SolverPass::kPush, slab);
    Advance(slab);
    Run(SolverPass::kRelax, slab);
  });
  Run(SolverPass::kRelax, seams_);
  warm = true;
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

void GroupSolver::Solve(const SolverRound& round, std::span<const uint32_t> members,
                        std::span<SolverLink> links) {
  links_ = links;
  AssignSlots(round, members);
  GroupLinks(round);
  motions_.resize(body_of_slot_.size());
  masses_.resize(motions_.size());
  drives_.resize(motions_.size());
  free_velocities_.resize(motions_.size());
  layout_ = GetBatchLayout();
  context_ = {.motions = motions_.data(),
              .masses = masses_.data(),
              .substep_seconds = round.substep_seconds,
              .warm_start_scale = round.warm_start_scale,
              .soft = SoftnessOf(kContactHertz, round.substep_seconds),
              .fixed_soft = SoftnessOf(kFixedContactHertz, round.substep_seconds),
              .max_push_speed = round.tuning.max_push_speed,
              .min_bounce_speed = round.tuning.min_bounce_speed,
              .impact_speed = round.tuning.impact_speed};

  LoadBodies(round, unpushed_);
  colors_.assign(motions_.size(), {});
  PlanBatches(seams_);
  ForEachSlab([&](Slab& slab) {
    std::fill(colors_.begin() + slab.first_slot, colors_.begin() + slab.end_slot, Colors{});
    PlanBatches(slab);
    LoadBodies(round, slab);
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
  for (uint32_t i = 0; i < round.substeps; ++i) Substep(warm);
  RunEverywhere(SolverPass::kStore);
  for (const uint32_t body : members) round.results[body] = motions_[round.slots[body]];
}

}  // namespace splatcollide
