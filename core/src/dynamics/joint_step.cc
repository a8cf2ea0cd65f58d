// Joints in a round, outside the solver: waking, keeping awake and breaking.
#include "dynamics/round.h"

namespace splatcollide {

void WakeJointed(const Round& round) {
  for (const auto& [a, b] : round.work.joint_bodies) {
    if (b == Contact::kScene || round.work.motions[a].awake == round.work.motions[b].awake)
      continue;
    Body& sleeper = round.data.bodies[round.work.motions[a].awake ? b : a];
    if (sleeper.asleep && sleeper.dynamic() && !sleeper.stopped) {
      Wake(sleeper, round.work.waking_islands);
    }
  }
}

void ListJointEdges(const Round& round, MeteredVector<Edge>& edges) {
  const auto is_moved = [&](uint32_t index) {
    return index != Contact::kScene && round.data.bodies[index].dynamic() &&
           !round.data.bodies[index].asleep;
  };
  for (uint32_t i = 0; i < round.data.joints.size(); ++i) {
    auto [a, b] = round.work.joint_bodies[i];
    if (!is_moved(a)) std::swap(a, b);
    if (!is_moved(a)) continue;
    edges.push_back({.a = a, .b = b, .source = i});
    round.work.motions[a].jointed = true;
    round.work.motions[a].driven |= round.data.joints[i].IsDriving(round.tuning);
    if (b != Contact::kScene) round.work.motions[b].jointed = true;
  }
}

void RemoveBrokenJoints(const Round& round) {
  WorldData& data = round.data;
  for (size_t i = 0; i < data.joints.size(); ++i) {
    const Joint& joint = data.joints[i];
    if (!joint.broken) continue;
    const Body& a = data.bodies[round.work.joint_bodies[i].a];
    const glm::dvec3 impulse = glm::dvec3(joint.force) * static_cast<double>(round.seconds());
    round.Report({EventKind::kJointBroke, data.clock.tick, joint.a, joint.b,
                  ToWorld(a.pose, joint.frame_a.position), NormalizeOr(joint.force, Vec3(0)),
                  static_cast<float>(glm::length(impulse)), joint.id});
    round.world.WakeEnds(joint, /*search_again=*/true);
  }
  if (std::erase_if(data.joints, [](const Joint& joint) { return joint.broken; }) > 0) {
    round.work.joints_valid = false;
  }
}

}  // namespace splatcollide
