#include "dynamics/solver.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <numeric>

#include "geometry/parallel.h"

namespace splatcollide {
namespace {

// A slab's batches about fill a core's second-level cache.
constexpr size_t kBodiesPerSlab = 600;
constexpr uint32_t kMaxSlabs = 32;
// Patches of one body past this many colours sit the round out.
constexpr uint32_t kMaxColors = 4096;
constexpr uint32_t kMaskedColors = 64;
constexpr uint32_t kFixedBit = 1U << 31U;

Softness SoftnessOf(float hertz, float seconds) {
  const float omega = 2 * std::numbers::pi_v<float> * hertz;
  const float damping = 2 * kContactDampingRatio + seconds * omega;
  const float stiffness = seconds * omega * damping;
  return {omega / damping, stiffness / (1 + stiffness)};
}

}  // namespace

Solver::Drive Solver::DriveOf(const Body& body, const Tuning& tuning, Vec3 gravity, float seconds) {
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

void Solver::Reset(size_t body_count) {
  links_.clear();
  bouncy_ = false;
  slot_of_body_.assign(body_count, 0);
}

const SolverMotion* Solver::ResultOf(uint32_t body) const {
  const uint32_t slot = slot_of_body_[body];
  return slot >= unpushed_.end_slot && slot != 0 ? &motions_[slot] : nullptr;
}

// Gives equal shares of the bodies to slabs across the axis along which they spread most.
void Solver::CutIntoSlabs(std::span<const Body> bodies, uint32_t slab_count) {
  member_slabs_.assign(members_.size(), 0);
  if (slab_count == 1) return;
  constexpr size_t kSamples = 512;
  std::array<std::array<float, kSamples>, 3> samples;
  for (size_t i = 0; i < kSamples; ++i) {
    const Vec3 center = bodies[members_[i * 2654435761U % members_.size()]].center;
    for (int axis = 0; axis < 3; ++axis) samples[axis][i] = center[axis];
  }
  for (auto& values : samples) std::ranges::sort(values);
  const auto widest = std::ranges::max_element(samples, {}, [](const auto& values) {
    return values[kSamples * 7 / 8] - values[kSamples / 8];
  });
  const auto axis = static_cast<int>(widest - samples.begin());
  std::array<float, kMaxSlabs> cuts{};
  for (uint32_t slab = 1; slab < slab_count; ++slab) {
    cuts[slab] = (*widest)[slab * kSamples / slab_count];
  }
  for (size_t i = 0; i < members_.size(); ++i) {
    const float position = bodies[members_[i]].center[axis];
    for (uint32_t slab = 1; slab < slab_count; ++slab) member_slabs_[i] += position >= cuts[slab];
  }
}

// Slots run: 0 for all that is at rest, the bodies that only push, then each slab's bodies.
void Solver::AssignSlots(std::span<const Body> bodies) {
  for (Link& link : links_) {
    slot_of_body_[link.a] = 1;
    if (link.b != Contact::kScene) slot_of_body_[link.b] = 1;
  }
  members_.clear();
  body_of_slot_.assign(1, 0);
  for (uint32_t i = 0; i < bodies.size(); ++i) {
    if (slot_of_body_[i] == 0) continue;
    if (bodies[i].dynamic()) {
      members_.push_back(i);
    } else if (bodies[i].kind == BodyKind::kKinematic) {
      slot_of_body_[i] = body_of_slot_.size();
      body_of_slot_.push_back(i);
    } else {
      slot_of_body_[i] = 0;
    }
  }
  unpushed_.first_slot = 1;
  unpushed_.end_slot = body_of_slot_.size();

  slab_count_ = std::clamp<size_t>(members_.size() / kBodiesPerSlab, 1, kMaxSlabs);
  if (slabs_.size() < slab_count_) slabs_.resize(slab_count_);
  CutIntoSlabs(bodies, slab_count_);
  std::array<uint32_t, kMaxSlabs> sizes{};
  for (const uint8_t slab : member_slabs_) ++sizes[slab];
  uint32_t slots = unpushed_.end_slot;
  for (uint32_t slab = 0; slab < slab_count_; ++slab) {
    slabs_[slab].first_slot = slabs_[slab].end_slot = slots;
    slots += sizes[slab];
  }
  body_of_slot_.resize(slots);
  slab_of_slot_.resize(slots);
  for (size_t i = 0; i < members_.size(); ++i) {
    const uint32_t slot = slabs_[member_slabs_[i]].end_slot++;
    slot_of_body_[members_[i]] = slot;
    body_of_slot_[slot] = members_[i];
    slab_of_slot_[slot] = member_slabs_[i];
  }
  motions_.resize(slots);
  masses_.resize(slots);
  drives_.resize(slots);
  free_velocities_.resize(slots);
}

// Turns the links' bodies into slots, and sorts the links by slab, with the seams last.
void Solver::GroupLinks() {
  std::array<uint32_t, kMaxSlabs + 1> sizes{};
  for (Link& link : links_) {
    link.a = slot_of_body_[link.a];
    link.b = link.b == Contact::kScene ? 0 : slot_of_body_[link.b];
    const bool inside =
        link.b < unpushed_.end_slot || slab_of_slot_[link.a] == slab_of_slot_[link.b];
    link.sort_key = inside ? slab_of_slot_[link.a] : slab_count_;
    ++sizes[link.sort_key];
  }
  const auto group_of = [&](uint32_t key) -> Group& {
    return key < slab_count_ ? slabs_[key] : seams_;
  };
  uint32_t start = 0;
  for (uint32_t key = 0; key <= slab_count_; ++key) {
    group_of(key).first_link = group_of(key).end_link = start;
    start += sizes[key];
  }
  grouped_links_.resize(links_.size());
  for (const Link& link : links_) grouped_links_[group_of(link.sort_key).end_link++] = link;
}

// Colours greedily. Patches with what cannot be pushed come last, so they have the last word.
void Solver::PlanBatches(Group& group) {
  const std::span links(grouped_links_.data() + group.first_link,
                        group.end_link - group.first_link);
  uint32_t free_colors = 0;
  uint32_t fixed_colors = 0;
  for (Link& link : links) {
    Colors& a = colors_[link.a];
    if (link.b < unpushed_.end_slot) {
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
  std::vector<uint32_t>& starts = group.key_starts;
  starts.assign((colors + 1) * kCounts + 2, 0);
  for (Link& link : links) {
    uint32_t color = link.sort_key & ~kFixedBit;
    color = color >= kMaxColors ? colors : color + (link.sort_key >= kFixedBit ? free_colors : 0);
    link.sort_key = color * kCounts + (kCounts - link.points);
    ++starts[link.sort_key + 2];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Link* sorted = links_.data() + group.first_link;
  for (const Link& link : links) sorted[starts[link.sort_key + 1]++] = link;

  group.plans.clear();
  for (size_t color = 0; color < colors; ++color) {
    const size_t end = starts[(color + 1) * kCounts];
    for (size_t first = starts[color * kCounts]; first < end; first += layout_.lanes) {
      BatchPlan& plan = group.plans.emplace_back();
      plan.points = kCounts - sorted[first].sort_key % kCounts;
      plan.fixed = color >= free_colors;
      for (size_t lane = 0; lane < layout_.lanes; ++lane) {
        const Link& link = sorted[first + lane < end ? first + lane : first];
        plan.patches[lane] = link.patch;
        plan.a[lane] = link.a;
        plan.b[lane] = link.b;
      }
    }
  }
}

void Solver::LoadBodies(std::span<const Body> bodies, const Group& group, const Tuning& tuning,
                        Vec3 gravity) {
  for (uint32_t slot = group.first_slot; slot < group.end_slot; ++slot) {
    const Body& body = bodies[body_of_slot_[slot]];
    motions_[slot] = {body.velocity, body.angular_velocity};
    drives_[slot] = DriveOf(body, tuning, gravity, context_.substep_seconds);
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
void Solver::Accelerate(const Group& group, bool repeat_impulses) {
  for (uint32_t slot = group.first_slot; slot < group.end_slot; ++slot) {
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

void Solver::Advance(const Group& group) {
  for (uint32_t slot = group.first_slot; slot < group.end_slot; ++slot) {
    SolverMotion& motion = motions_[slot];
    motion.shift += context_.substep_seconds * motion.velocity;
    motion.turn += context_.substep_seconds * motion.spin;
  }
}

bool Solver::Run(SolverPass pass, const Group& group) {
  if (group.plans.empty()) return false;
  std::byte* storage = reinterpret_cast<std::byte*>(batch_storage_.data());
  return RunSolverPass(pass, context_, group.plans, storage + group.first_batch * layout_.bytes);
}

template <class Work>
void Solver::ForEachSlab(Work&& work) {
  ForEachRange(slab_count_, 1, {}, [&](size_t slab, size_t) { work(slabs_[slab]); }).IgnoreError();
}

void Solver::RunEverywhere(SolverPass pass) {
  seams_.bounces = Run(pass, seams_);
  ForEachSlab([&](Group& slab) { slab.bounces = Run(pass, slab); });
}

// `warm` says whether the velocities still show the impulses that the patches hold.
void Solver::Substep(bool& warm) {
  if (bouncy_) RunEverywhere(SolverPass::kNoteApproach);
  ForEachSlab([&](const Group& slab) {
    Accelerate(slab, warm);
    if (!warm) Run(SolverPass::kWarmStart, slab);
  });
  if (!warm) Run(SolverPass::kWarmStart, seams_);
  Advance(unpushed_);
  Run(SolverPass::kPush, seams_);
  ForEachSlab([&](const Group& slab) {
    Run(SolverPass::kPush, slab);
    Advance(slab);
    Run(SolverPass::kRelax, slab);
  });
  Run(SolverPass::kRelax, seams_);
  warm = true;
  if (!bouncy_) return;

  RunEverywhere(SolverPass::kAimBounce);
  if (!seams_.bounces &&
      std::ranges::none_of(slabs_.begin(), slabs_.begin() + slab_count_, &Group::bounces)) {
    return;
  }
  for (int i = 0; i < kBounceIterations; ++i) RunEverywhere(SolverPass::kBounce);
  RunEverywhere(SolverPass::kEndBounce);
  warm = false;
}

void Solver::Solve(std::span<const Body> bodies, const Tuning& tuning, Vec3 gravity,
                   uint32_t substeps, float substep_seconds, float warm_start_scale) {
  if (links_.empty()) return;

  AssignSlots(bodies);
  GroupLinks();
  layout_ = GetBatchLayout();
  context_ = {.motions = motions_.data(),
              .masses = masses_.data(),
              .substep_seconds = substep_seconds,
              .warm_start_scale = warm_start_scale,
              .soft = SoftnessOf(kContactHertz, substep_seconds),
              .fixed_soft = SoftnessOf(kFixedContactHertz, substep_seconds),
              .max_push_speed = tuning.max_push_speed,
              .min_bounce_speed = tuning.min_bounce_speed,
              .impact_speed = tuning.impact_speed};

  LoadBodies(bodies, unpushed_, tuning, gravity);
  colors_.assign(motions_.size(), {});
  PlanBatches(seams_);
  ForEachSlab([&](Group& slab) {
    std::fill(colors_.begin() + slab.first_slot, colors_.begin() + slab.end_slot, Colors{});
    PlanBatches(slab);
    LoadBodies(bodies, slab, tuning, gravity);
  });
  size_t batches = seams_.plans.size();
  for (uint32_t slab = 0; slab < slab_count_; ++slab) {
    slabs_[slab].first_batch = batches;
    batches += slabs_[slab].plans.size();
  }
  const size_t lines = batches * layout_.bytes / sizeof(CacheLine) + 1;
  if (batch_storage_.size() < lines) batch_storage_ = std::vector<CacheLine>(lines + lines / 8);

  RunEverywhere(SolverPass::kPrepare);
  bool warm = false;
  for (uint32_t i = 0; i < substeps; ++i) Substep(warm);
  RunEverywhere(SolverPass::kStore);
}

size_t Solver::ByteSize() const {
  return batch_storage_.capacity() * sizeof(CacheLine) + 2 * links_.capacity() * sizeof(Link) +
         motions_.capacity() *
             (sizeof(SolverMotion) + sizeof(SolverMass) + sizeof(Drive) + sizeof(FreeVelocity));
}

}  // namespace splatcollide
