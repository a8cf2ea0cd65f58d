#include "dynamics/pace.h"

#include <bit>
#include <numbers>

#include "dynamics/round.h"

namespace splatcollide {
namespace {

uint32_t BudgetOf(const Island& island) {
  return std::min(kEdgeSlicesPerIsland + kMaxSlices * island.joints, kEdgeSlicesPerAssembly);
}

bool MayBeSliced(const Island& island) { return 2 * island.edges <= BudgetOf(island); }

uint32_t MostSlices(const Island& island) {
  return std::bit_floor(std::clamp(BudgetOf(island) / island.edges, 1U, kMaxSlices));
}

// The side of a cube that reaches as far.
float WidthOf(const Body& body) {
  return 2 * std::max(body.inner_radius, body.radius / std::numbers::sqrt3_v<float>);
}

// Patches move along straight lines, which miss the arc of a turn by radius * angle^2 / 2. An
// impact may turn all of the speed of approach into spin.
float SlicesForTurning(const Body& body, float approach, float seconds) {
  if (body.swing_radius == 0) return 0;
  const float angle =
      std::max(seconds * glm::length(body.angular_velocity), approach / body.radius);
  const float thinness = body.radius / body.inner_radius;
  const float for_arc = angle * std::sqrt(thinness / (2 * kArcErrorPerInnerRadius));
  // Four points do not hold all of a hull's rim, and those left out sink by up to radius * angle.
  return body.has_hull ? std::max(for_arc, angle * thinness) : for_arc;
}

void NoteLayer(const Body& load, const Body& carrier, Vec3 up, IslandDemand& demand) {
  ++demand.layers;
  demand.heaviest_load = std::max(demand.heaviest_load, load.mass);
  demand.lightest_carrier = std::min(demand.lightest_carrier, carrier.mass);
  demand.narrowest_carrier = std::min(demand.narrowest_carrier, WidthOf(carrier));
  demand.thinnest_carrier = std::min(demand.thinnest_carrier, 2 * carrier.inner_radius);
  demand.bottom = std::min(demand.bottom, glm::dot(up, carrier.center) - carrier.inner_radius);
  demand.top = std::max(demand.top, glm::dot(up, load.center) + load.inner_radius);
}

// One pass lets a blow tear a joint open by about as far as the two close in a substep. So does the
// impulse of one that has just landed, which the warm start repeats.
float SlicesForJointedImpact(const Round& round, const Edge& edge, float approach) {
  const Motion& a = round.work.motions[edge.a];
  const Motion& b = round.MotionOf(edge.b);
  if (!a.jointed && !b.jointed) return 0;
  const Body& body = round.data.bodies[a.jointed ? edge.a : edge.b];
  const Patch& patch = *edge.patch;
  const float closing = approach + a.swing + b.swing;
  const float tear =
      std::max(patch.Separation() < closing ? closing / static_cast<float>(round.substeps) : 0,
               std::ranges::max(patch.impulses) / body.mass * round.substep_seconds);
  return std::min(tear / (kStretchPerReach * body.radius), kMaxSlicesForImpact);
}

void NoteContact(const Round& round, const Edge& edge, Vec3 up, IslandDemand& demand) {
  const Vec3 normal = edge.patch->normal;
  const float approach =
      glm::dot(normal, round.MotionOf(edge.b).travel - round.work.motions[edge.a].travel);
  const auto note_turning = [&](const Body& body) {
    demand.slices = std::max(demand.slices, SlicesForTurning(body, approach, round.seconds()));
  };
  const Body& a = round.data.bodies[edge.a];
  note_turning(a);
  demand.slices = std::max(demand.slices, SlicesForJointedImpact(round, edge, approach));
  if (round.MotionOf(edge.b).role != Role::kPushed) return;
  const Body& b = round.data.bodies[edge.b];
  note_turning(b);
  const float rise = glm::dot(normal, up);
  if (std::abs(rise) >= kMinSupportCosine)
    NoteLayer(rise > 0 ? a : b, rise > 0 ? b : a, up, demand);
}

// A joint is a spring of m w^2, so under a force F it stretches by F / (m w^2). A body that is
// pulled at an arm r also wobbles about the line of the pull, at w^2 = F r / I, which the substeps
// must follow.
void NoteJoint(const Round& round, const Edge& edge, IslandDemand& demand) {
  const Joint& joint = round.data.joints[edge.source];
  const auto [a, b] = round.work.joint_bodies[edge.source];
  const float stiffness = Square(2 * std::numbers::pi_v<float> * kJointHertz);
  float per_force = 0;
  float for_twist = 0;  // Squared slices, as the joint gives by the spin that it keeps from a body.
  for (const auto& [index, frame] : {std::pair(a, &joint.frame_a), {b, &joint.frame_b}}) {
    if (index == Contact::kScene || !round.data.bodies[index].dynamic()) {
      demand.hangs = true;
      continue;
    }
    const Body& body = round.data.bodies[index];
    const float arm = glm::distance(frame->position, body.local_center);
    const float rope = joint.kind == JointKind::kDistance ? joint.first_position : 0;
    const float reach = std::max({body.radius, arm, rope});
    // The middle of the three, as a rod's least inertia is about the line through its ends.
    const Mat3& inverse = body.inverse_unit_inertia;
    const float inverse_inertia =
        std::max(std::min(inverse[0][0], inverse[1][1]),
                 std::min(std::max(inverse[0][0], inverse[1][1]), inverse[2][2])) /
        body.mass;
    per_force += std::max(1 / (body.mass * stiffness * kStretchPerReach * reach),
                          Square(round.substep_seconds) * arm * inverse_inertia);
    const Vec3 lever = body.pose.rotation * (frame->position - body.local_center);
    const Vec3 torque = joint.torque + glm::cross(lever, joint.force);
    for_twist += glm::length(torque) * inverse_inertia / (stiffness * kMaxJointTwist);
    const float turn = round.seconds() * glm::length(body.angular_velocity);
    demand.slices = std::max(demand.slices, turn / kMaxTurnPerSlice);
  }
  demand.slices_squared_per_force = std::max(demand.slices_squared_per_force, per_force);
  demand.slices =
      std::max(demand.slices, std::sqrt(per_force * glm::length(joint.force) + for_twist));
}

// A slack chain bears nothing until it snaps taut, so it is paced for all the weight it may get.
float SlicesForHanging(const IslandDemand& demand, float gravity) {
  if (!demand.hangs) return 0;
  return std::sqrt(demand.slices_squared_per_force * kSwingingLoad * gravity * demand.jointed_mass);
}

// A contact is a spring of about m w^2, m being the lighter mass and w the angular frequency. Under
// R times that mass it sags by g R / w^2. A column of N bodies, H high and B wide, buckles unless
// w^2 > g R N H / B^2 (Greenhill's formula, for springs at the four corners).
float SlicesForLoad(const IslandDemand& demand, float gravity) {
  if (demand.layers == 1) return 0;
  const float height = std::max(demand.top - demand.bottom, 0.F);
  const float layers =
      std::min(static_cast<float>(demand.layers), height / demand.thinnest_carrier);
  const float mass_ratio = demand.heaviest_load / demand.lightest_carrier;
  const float width = demand.narrowest_carrier;
  const float omega_squared = gravity * std::max(layers, mass_ratio) / width *
                              std::max(1 / kSagPerWidth, kBucklingMargin * layers * height / width);
  const float slices = std::sqrt(omega_squared) / (2 * std::numbers::pi_v<float> * kContactHertz);
  return std::clamp(slices, mass_ratio >= kUnequalMassRatio ? 2.F : 0.F, kMaxSlicesForLoad);
}

}  // namespace

void ChooseSlices(const Round& round, Islands& islands, MeteredVector<IslandDemand>& demands) {
  const Vec3 gravity = round.data.seen.gravity;
  const Vec3 up = NormalizeOr(-gravity, Vec3(0));
  demands.assign(islands.list().size(), {});
  islands.ForEachEdge([&](const Edge& edge) {
    if (!MayBeSliced(islands.Of(edge.a))) return;
    IslandDemand& demand = demands[islands.IndexOf(edge.a)];
    if (edge.is_joint()) {
      NoteJoint(round, edge, demand);
    } else {
      NoteContact(round, edge, up, demand);
    }
  });
  for (const uint32_t body : islands.members()) {
    if (!round.work.motions[body].jointed) continue;
    demands[islands.IndexOf(body)].jointed_mass += round.data.bodies[body].mass;
  }
  for (size_t i = 0; i < demands.size(); ++i) {
    Island& island = islands.list()[i];
    const float wanted =
        std::max({demands[i].slices, SlicesForLoad(demands[i], glm::length(gravity)),
                  SlicesForHanging(demands[i], glm::length(gravity))});
    while (static_cast<float>(island.slices) < wanted && island.slices < MostSlices(island)) {
      island.slices *= 2;
    }
  }
}

}  // namespace splatcollide
