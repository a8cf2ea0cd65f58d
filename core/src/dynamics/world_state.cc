#include "dynamics/world_state.h"

#include <algorithm>
#include <numeric>

namespace splatcollide {

Event WorldData::EventOf(EventKind kind, uint32_t contact) const {
  const Body& body = bodies[contacts[contact].a];
  Event event{kind, clock.tick, body.id, OtherId(contacts[contact]), body.center};
  const Patch* main = nullptr;
  for (const Patch& patch : patches[contact]) {
    event.impulse += kind == EventKind::kBegin ? patch.round_impulse : 0;
    if (main == nullptr || std::pair(patch.round_impulse, -patch.Separation()) >
                               std::pair(main->round_impulse, -main->Separation())) {
      main = &patch;
    }
  }
  if (main != nullptr) {
    const uint32_t point = main->Deepest();
    event.point += main->arms[point].from_a - main->separations[point] * main->normal;
    event.normal = main->normal;
  }
  return event;
}

int64_t WorldData::MeteredBytes() const {
  size_t bytes = bodies.capacity() * sizeof(Body) + proxies.capacity() * sizeof(Proxy) +
                 contacts.capacity() * sizeof(Contact) + patches.capacity() * sizeof(Patches) +
                 pending_events.capacity() * sizeof(Event) +
                 characters.capacity() * sizeof(Character) + joints.capacity() * sizeof(Joint);
  for (const Patches& of_contact : patches) {
    if (of_contact.capacity() > 1) bytes += of_contact.capacity() * sizeof(Patch);
  }
  return static_cast<int64_t>(bytes);
}

const SpatialHash& WorldState::QueryIndex() const {
  const std::lock_guard lock(index_mutex);
  if (!index_valid) {
    index.Clear();
    for (uint32_t i = 0; i < data.bodies.size(); ++i) {
      const Body& body = data.bodies[i];
      // The margin covers the rounding of the bounds and of a path towards them.
      if (!body.sensor) index.Add(i, Inflate(body.Bounds(), 1e-3F * body.radius));
    }
    index.Build();
    index_valid = true;
  }
  return index;
}

void WorldState::IndexJoints() {
  if (work.joints_valid) return;
  work.joint_bodies.clear();
  work.exempt_pairs.clear();
  for (const Joint& joint : data.joints) {
    Allowance::CountWork();
    const uint32_t a = *data.IndexOf(joint.a);
    const uint32_t b = data.IndexOf(joint.b).value_or(Contact::kScene);
    work.joint_bodies.push_back({a, b});
    if (b != Contact::kScene && !joint.collide) work.exempt_pairs.push_back(Contact::Key(a, b));
  }
  std::ranges::sort(work.exempt_pairs);
  work.joints_valid = true;
}

void WorldState::WakeEnds(const Joint& joint, bool search_again) {
  for (const BodyId end : {joint.a, joint.b}) {
    const std::optional<uint32_t> found = data.IndexOf(end);
    if (!found) continue;
    Body& body = data.bodies[*found];
    if (body.dynamic()) Wake(body, work.waking_islands);
    if (search_again) data.proxies[*found].searched = false;
  }
}

void WorldState::DropContacts(absl::FunctionRef<bool(const Contact&)> goes) {
  size_t kept = 0;
  for (uint32_t i = 0; i < data.contacts.size(); ++i) {
    const Contact contact = data.contacts[i];
    if (!goes(contact)) {
      data.contacts[kept] = contact;
      if (kept != i) data.patches[kept] = std::move(data.patches[i]);
      ++kept;
      continue;
    }
    if (contact.touching && data.pending_events.size() < StepEvents::kMaxEvents) {
      data.pending_events.push_back(data.EventOf(EventKind::kEnd, i));
    }
    if (contact.b == Contact::kScene || !contact.has_patches) continue;
    for (const auto& [self, other] : {std::pair(contact.a, contact.b), {contact.b, contact.a}}) {
      Body& body = data.bodies[self];
      const bool held_elsewhere = body.stopped && body.anchor != data.bodies[other].id;
      if (body.dynamic() && !held_elsewhere) Wake(body, work.waking_islands);
    }
  }
  if (kept < data.contacts.size()) work.keys_valid = false;
  data.contacts.resize(kept);
  data.patches.resize(kept);
}

void WorldState::DropExemptContacts() {
  IndexJoints();
  DropContacts([&](const Contact& contact) { return work.AreExempt(contact.a, contact.b); });
}

void WorldState::Drop(std::span<const Fate> fates) {
  DropContacts([&](const Contact& contact) {
    return fates[contact.a] != Fate::kKept ||
           (contact.b != Contact::kScene && fates[contact.b] != Fate::kKept);
  });
  const auto is_removed = [&](BodyId id) {
    return id != 0 && fates[*data.IndexOf(id)] == Fate::kRemoved;
  };
  std::erase_if(data.characters,
                [&](const Character& character) { return is_removed(character.id); });
  std::erase_if(data.joints, [&](const Joint& joint) {
    const bool goes = is_removed(joint.a) || is_removed(joint.b);
    if (goes) WakeEnds(joint, /*search_again=*/false);
    return goes;
  });
  WakeIslands(data, work.waking_islands);

  std::vector<uint32_t> new_indices(fates.size());
  size_t kept = 0;
  for (size_t i = 0; i < fates.size(); ++i) {
    if (fates[i] == Fate::kRemoved) continue;
    if (kept != i) data.bodies[kept] = std::move(data.bodies[i]);
    if (fates[i] == Fate::kDetached) data.bodies[kept].on_assumed_ground = false;
    data.proxies[kept] = fates[i] == Fate::kKept ? data.proxies[i] : Proxy{};
    new_indices[i] = kept++;
  }
  data.bodies.resize(kept);
  data.proxies.resize(kept);
  Renumber(new_indices);
}

void WorldState::SortBodies() {
  std::vector<uint32_t> order(data.bodies.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t i) { return data.bodies[i].id; });
  std::vector<uint32_t> places(order.size());
  for (uint32_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  Renumber(places);
  Permute(order, [&](uint32_t i, uint32_t k) {
    std::swap(data.bodies[i], data.bodies[k]);
    std::swap(data.proxies[i], data.proxies[k]);
  });
  std::ranges::sort(data.characters, {}, &Character::id);
}

void WorldState::Renumber(std::span<const uint32_t> new_indices) {
  for (Contact& contact : data.contacts) {
    contact.a = new_indices[contact.a];
    if (contact.b != Contact::kScene) contact.b = new_indices[contact.b];
  }
  work.Invalidate();
  index_valid = false;
}

void WorldState::GiveRoomBack() {
  if (data.joints.size() < data.joints.capacity() / 2) data.joints.shrink_to_fit();
  if (data.bodies.size() >= data.bodies.capacity() / 2) return;
  work.Free();
  data.bodies.shrink_to_fit();
  data.characters.shrink_to_fit();
  data.proxies.shrink_to_fit();
  data.contacts.shrink_to_fit();
  data.patches.shrink_to_fit();
}

void Wake(Body& body, std::vector<BodyId>& waking_islands) {
  if (body.asleep && !body.stopped && body.dynamic()) waking_islands.push_back(body.anchor);
  body.asleep = body.kind == BodyKind::kStatic;
  body.stopped = false;
  body.rest_seconds = body.on_spot_seconds = 0;
  // The surface may have crept while it slept.
  body.scene_epoch = body.local_revision = ~uint64_t{0};
}

void WakeIslands(WorldData& data, std::vector<BodyId>& waking_islands) {
  if (waking_islands.empty()) return;
  std::ranges::sort(waking_islands);
  const auto count = static_cast<ptrdiff_t>(waking_islands.size());
  for (Body& body : data.bodies) {
    if (body.asleep && !body.stopped && body.dynamic() &&
        std::binary_search(waking_islands.begin(), waking_islands.begin() + count, body.anchor)) {
      Wake(body, waking_islands);
    }
  }
  waking_islands.clear();
}

}  // namespace splatcollide
