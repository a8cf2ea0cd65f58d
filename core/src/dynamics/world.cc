#include <algorithm>

#include "dynamics/world_state.h"

namespace splatcollide {

std::optional<uint32_t> WorldData::IndexOf(BodyId id) const {
  const auto found = std::ranges::lower_bound(bodies, id, {}, &Body::id);
  if (found == bodies.end() || found->id != id) return std::nullopt;
  return found - bodies.begin();
}

Event WorldData::EventOf(EventKind kind, uint32_t contact) const {
  const Body& body = bodies[contacts[contact].a];
  Event event{kind, tick, body.id, OtherId(contacts[contact]), body.center};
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
                 characters.capacity() * sizeof(Character);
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

void WorldState::Drop(std::span<const Fate> fates) {
  size_t kept = 0;
  for (uint32_t i = 0; i < data.contacts.size(); ++i) {
    const Contact contact = data.contacts[i];
    const bool has_b = contact.b != Contact::kScene;
    if (fates[contact.a] == Fate::kKept && (!has_b || fates[contact.b] == Fate::kKept)) {
      data.contacts[kept] = contact;
      if (kept != i) data.patches[kept] = std::move(data.patches[i]);
      ++kept;
      continue;
    }
    if (contact.touching && data.pending_events.size() < StepEvents::kMaxEvents) {
      data.pending_events.push_back(data.EventOf(EventKind::kEnd, i));
    }
    if (!has_b || !contact.has_patches) continue;
    for (const auto& [self, other] : {std::pair(contact.a, contact.b), {contact.b, contact.a}}) {
      Body& body = data.bodies[self];
      const bool held_elsewhere = body.stopped && body.anchor != data.bodies[other].id;
      if (body.dynamic() && !held_elsewhere) Wake(body, work.waking_islands);
    }
  }
  data.contacts.resize(kept);
  data.patches.resize(kept);
  WakeIslands(data, work.waking_islands);

  std::erase_if(data.characters, [&](const Character& character) {
    return fates[*data.IndexOf(character.id)] == Fate::kRemoved;
  });
  std::vector<uint32_t> new_indices(fates.size());
  kept = 0;
  for (size_t i = 0; i < fates.size(); ++i) {
    if (fates[i] == Fate::kRemoved) continue;
    if (kept != i) data.bodies[kept] = std::move(data.bodies[i]);
    data.proxies[kept] = fates[i] == Fate::kKept ? data.proxies[i] : Proxy{};
    new_indices[i] = kept++;
  }
  data.bodies.resize(kept);
  data.proxies.resize(kept);
  for (Contact& contact : data.contacts) {
    contact.a = new_indices[contact.a];
    if (contact.b != Contact::kScene) contact.b = new_indices[contact.b];
  }
  work.Invalidate();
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

World::World() : state_(std::make_unique<WorldSet>()) {}
World::World(std::unique_ptr<WorldSet> state) : state_(std::move(state)) {
  state_->metered_bytes = state_->data.MeteredBytes();
}
World::World(const World& other) : World() {
  state_->data = other.state_->data;
  state_->metered_bytes = state_->data.MeteredBytes();
}
World::World(World&&) noexcept = default;
World& World::operator=(World&&) noexcept = default;
World::~World() = default;

uint64_t World::tick() const { return state_->data.tick; }
double World::time() const { return state_->data.time; }
size_t World::body_count() const { return state_->data.bodies.size(); }
uint64_t World::shapes_revision() const { return state_->data.shapes_revision; }

size_t World::part_count() const {
  size_t parts = 0;
  for (const Body& body : state_->data.bodies)
    parts += std::max<size_t>(body.shape.parts().size(), 1);
  return parts;
}

uint64_t World::ByteSize() const {
  const WorldData& data = state_->data;
  constexpr uint64_t kQueryIndexBytesPerBody = 80;  // Counted ahead, since a const call builds it.
  uint64_t bytes = state_->metered_bytes + data.bodies.size() * kQueryIndexBytesPerBody;
  absl::flat_hash_set<const ShapeData*> counted;
  const auto count_shape = [&](const Shape& shape) {
    const ShapeData* shared = shape.data();
    if (shared == nullptr || !WithRoom(counted).insert(shared).second) return false;
    const ConvexHull& hull = shared->hull;
    bytes += sizeof(ShapeData) + shared->parts.size() * sizeof(PlacedShape) +
             hull.vertices.size() * sizeof(Vec3) + hull.faces.size() * sizeof(HullFace) +
             hull.corners.size() * sizeof(uint16_t) + hull.edges.size() * sizeof(HullEdge);
    return true;
  };
  for (const Body& body : data.bodies) {
    if (!count_shape(body.shape)) continue;
    for (const PlacedShape& part : body.shape.parts()) count_shape(part.shape);
  }
  return bytes;
}

std::vector<BodyState> World::States() const {
  std::vector<BodyState> states;
  states.reserve(body_count());
  for (const Body& body : state_->data.bodies) {
    states.push_back({body.id, body.pose, body.velocity, body.angular_velocity, body.asleep});
  }
  return states;
}

std::vector<BodyShape> World::Shapes() const {
  std::vector<BodyShape> shapes;
  shapes.reserve(body_count());
  for (const Body& body : state_->data.bodies) shapes.push_back({body.shape, body.kind});
  return shapes;
}

std::vector<ContactPoint> World::Contacts() const {
  const WorldData& data = state_->data;
  std::vector<ContactPoint> points;
  for (size_t i = 0; i < data.contacts.size(); ++i) {
    if (!data.contacts[i].touching) continue;
    for (const Patch& patch : data.patches[i]) {
      for (uint32_t k = 0; k < patch.count; ++k) {
        if (patch.separations[k] > kTouchPerSkin * patch.skin) continue;
        points.push_back(
            {data.bodies[data.contacts[i].a].center + patch.arms[k].from_a, patch.normal});
      }
    }
  }
  return points;
}

std::vector<Aabb> World::SupportRegions() const {
  const WorldData& data = state_->data;
  std::vector<Aabb> regions;
  for (const Contact& contact : data.contacts) {
    if (contact.b == Contact::kScene && contact.has_patches) {
      regions.push_back(data.proxies[contact.a].box);
    }
  }
  return regions;
}

}  // namespace splatcollide
