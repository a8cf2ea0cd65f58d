#include "dynamics/world_set.h"

#include <absl/cleanup/cleanup.h>

#include "geometry/checks.h"

namespace splatcollide {
namespace {

WorldId IdOf(const std::shared_ptr<WorldState>& world) { return world->id; }

std::optional<Address> Search(const std::vector<Address>& addresses, uint64_t id) {
  const auto found = std::ranges::lower_bound(addresses, id, {}, &Address::id);
  return found != addresses.end() && found->id == id ? std::optional(*found) : std::nullopt;
}

}  // namespace

WorldSet::WorldSet() { Insert(0); }

WorldSet::WorldSet(const WorldSet& other)
    : ledger(other.ledger), gravity(other.gravity), bounds(other.bounds) {
  worlds.reserve(other.worlds.size());
  for (const auto& world : other.worlds) Insert(world->id).data = world->data;
}

WorldState* WorldSet::Find(WorldId id) const {
  const auto found = std::ranges::lower_bound(worlds, id, {}, IdOf);
  return found != worlds.end() && (*found)->id == id ? found->get() : nullptr;
}

WorldState* WorldSet::Met(WorldId id) const {
  WorldState* world = Find(id);
  return world != nullptr ? world : Find(kEveryWorld);
}

WorldState& WorldSet::Insert(WorldId id) {
  assert(Find(id) == nullptr);
  InvalidateDirectory();
  return **worlds.insert(std::ranges::lower_bound(worlds, id, {}, IdOf),
                         std::allocate_shared<WorldState>(Metered<WorldState>(), id));
}

WorldState& WorldSet::Open(WorldId id) {
  if (WorldState* world = Find(id)) return *world;
  WorldData data;
  data.clock = Main().data.clock;
  data.seen = Main().data.seen;
  if (const WorldState* shared = Find(kEveryWorld)) {
    data.bodies = shared->data.bodies;
    // With these too, its contacts come in the order that they would in a world opened earlier.
    data.proxies = shared->data.proxies;
    for (Body& body : data.bodies) body.is_copy = true;
  }
  WorldState& world = Insert(id);
  world.data = std::move(data);
  return world;
}

void WorldSet::Tidy() {
  const size_t shared = SharedCount();
  const size_t closed = std::erase_if(worlds, [&](const std::shared_ptr<WorldState>& world) {
    const WorldData& data = world->data;
    return world->id != 0 && data.pending_events.empty() &&
           data.bodies.size() == (world->id == kEveryWorld ? 0 : shared);
  });
  if (closed > 0) InvalidateDirectory();
  for (const auto& world : worlds) world->GiveRoomBack();
}

size_t WorldSet::SharedCount() const {
  return worlds[0]->id == kEveryWorld ? worlds[0]->data.bodies.size() : 0;
}

Settings WorldSet::SettingsIn(const Scene& scene) const {
  Settings settings = scene.settings();
  if (gravity) settings.gravity = gravity;
  if (bounds) settings.world_bounds = bounds->empty() ? std::nullopt : bounds;
  return settings;
}

void WorldSet::Metering(absl::FunctionRef<void()> change) {
  Allowance allowance;
  const Allowance::Scope scope(&allowance);
  const absl::Cleanup settle = [&] { metered_bytes += allowance.bytes(); };
  change();
}

int64_t WorldSet::CountBytes() const {
  constexpr size_t kCounterBytes = 16;  // Of a shared pointer.
  auto bytes = static_cast<int64_t>(worlds.capacity() * sizeof(worlds[0]) +
                                    worlds.size() * (sizeof(WorldState) + kCounterBytes));
  for (const auto& world : worlds) bytes += world->data.MeteredBytes();
  return bytes;
}

const WorldSet::Directory& WorldSet::GetDirectory() const {
  const std::scoped_lock lock(directory_mutex_);
  if (directory_valid_) return directory_;
  directory_ = {};
  for (const auto& world : worlds) {
    const WorldData& data = world->data;
    for (uint32_t i = 0; i < data.bodies.size(); ++i) {
      if (!data.bodies[i].is_copy) directory_.bodies.push_back({data.bodies[i].id, world.get(), i});
    }
    for (uint32_t i = 0; i < data.joints.size(); ++i) {
      directory_.joints.push_back({data.joints[i].id, world.get(), i});
    }
  }
  std::ranges::sort(directory_.bodies, {}, &Address::id);
  std::ranges::sort(directory_.joints, {}, &Address::id);
  directory_valid_ = true;
  return directory_;
}

std::optional<Address> WorldSet::FindBody(BodyId id) const {
  if (worlds.size() > 1) return Search(GetDirectory().bodies, id);
  const std::optional<uint32_t> index = worlds[0]->data.IndexOf(id);
  return index ? std::optional(Address{id, worlds[0].get(), *index}) : std::nullopt;
}

std::optional<Address> WorldSet::FindJoint(JointId id) const {
  if (worlds.size() > 1) return Search(GetDirectory().joints, id);
  const std::optional<uint32_t> index = IndexById(worlds[0]->data.joints, id);
  return index ? std::optional(Address{id, worlds[0].get(), *index}) : std::nullopt;
}

absl::Status CheckSurroundings(const std::optional<Vec3>& gravity,
                               const std::optional<Aabb>& bounds) {
  const bool is_none = bounds && bounds->min == Aabb{}.min && bounds->max == Aabb{}.max;
  return CheckSettings({.gravity = gravity, .world_bounds = is_none ? std::nullopt : bounds});
}

absl::Status CheckWorlds(std::span<const WorldId> worlds, size_t rows) {
  if (worlds.size() > 1) SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("world", worlds.size(), rows));
  for (size_t row = 0; row < worlds.size(); ++row) {
    if (worlds[row] >= kEveryWorld && worlds[row] <= kMaxWorldId) continue;
    return CheckRange(RowField("world", row), worlds[row], kEveryWorld, kMaxWorldId);
  }
  return absl::OkStatus();
}

}  // namespace splatcollide
