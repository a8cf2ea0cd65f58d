// What must hold of a world between calls. Snapshots are refused by it, and debug builds assert it.
#include "dynamics/world_state.h"

namespace splatcollide {
namespace {

template <class List>
bool IsInOrderOfId(const List& list) {
  uint64_t last_id = 0;
  return std::ranges::all_of(
      list, [&](const auto& item) { return item.id > std::exchange(last_id, item.id); });
}

bool IsConsistent(const Body& body, const Proxy& proxy) {
  const bool must_sleep = body.kind == BodyKind::kStatic || body.stopped;
  const bool box_is_valid =
      !proxy.box.empty() || (proxy.box.min == Aabb{}.min && proxy.box.max == Aabb{}.max);
  return body.ShapeSuitsKind() && (body.asleep || !must_sleep) && box_is_valid &&
         (!body.support || std::abs(LengthSquared(body.support->normal) - 1) < 0.01F);
}

bool IsConsistent(const WorldData& data, const Contact& contact) {
  if (contact.a >= data.bodies.size() || data.proxies[contact.a].box.empty()) return false;
  const Body& a = data.bodies[contact.a];
  if (contact.b == Contact::kScene) return a.dynamic() && !a.sensor;
  if (contact.b >= data.bodies.size() || contact.a == contact.b) return false;
  const Body& b = data.bodies[contact.b];
  return a.kind != BodyKind::kStatic && a.kind <= b.kind && !(a.is_surface() && b.is_surface());
}

}  // namespace

bool IsConsistent(const WorldData& data) {
  if (data.proxies.size() != data.bodies.size() || data.patches.size() != data.contacts.size() ||
      !IsInOrderOfId(data.bodies) || !IsInOrderOfId(data.characters) ||
      !IsInOrderOfId(data.joints)) {
    return false;
  }
  for (size_t i = 0; i < data.bodies.size(); ++i) {
    if (!IsConsistent(data.bodies[i], data.proxies[i])) return false;
  }
  for (size_t i = 0; i < data.contacts.size(); ++i) {
    const Contact& contact = data.contacts[i];
    if (!IsConsistent(data, contact) || contact.has_patches == data.patches[i].empty())
      return false;
  }
  const auto has_its_body = [&](const Character& character) {
    const Body* body = data.Find(character.id);
    return body != nullptr && body->is_character && character.footing.ground_body != character.id &&
           CheckCharacterBody(*body).ok();
  };
  const auto has_its_bodies = [&](const Joint& joint) {
    return joint.a != joint.b && data.Find(joint.a) != nullptr &&
           (joint.b == 0 || data.Find(joint.b) != nullptr);
  };
  return std::ranges::all_of(data.characters, has_its_body) &&
         std::ranges::all_of(data.joints, has_its_bodies);
}

}  // namespace splatcollide
