// All that a World holds: one WorldState for each world that has bodies.
//
// Worlds share nothing that a step changes, so they step in parallel, and each gives the bits that
// it would give alone. For that, each holds its own copy of the bodies of kEveryWorld.
#pragma once

#include "dynamics/world_state.h"

namespace splatcollide {

// What all worlds count together.
struct Ledger {
  BodyId next_id = 1;
  uint64_t shapes_revision = 0;
  uint64_t descriptions_revision = 0;
};

// Where a body or a joint is kept. A body of kEveryWorld is found there, and not as a copy.
struct Address {
  uint64_t id = 0;
  WorldState* world = nullptr;
  uint32_t index = 0;
};

struct WorldSet {
  // World 0 always exists, and keeps the time for those that open later.
  WorldSet();
  WorldSet(const WorldSet& other);
  WorldSet& operator=(const WorldSet&) = delete;

  [[nodiscard]] WorldState& Main() const { return *Find(0); }
  [[nodiscard]] WorldState* Find(WorldId id) const;
  // The one that holds all bodies that a query in world `id` meets, if there are any.
  [[nodiscard]] WorldState* Met(WorldId id) const;
  // Adds an empty world, which must not exist.
  WorldState& Insert(WorldId id);
  // Finds a world, or adds it with its copies.
  WorldState& Open(WorldId id);
  // Closes the worlds that have nothing left, and frees the room that others no longer need.
  void Tidy();
  [[nodiscard]] size_t SharedCount() const;
  // The scene's settings, with this world's own gravity and bounds.
  [[nodiscard]] Settings SettingsIn(const Scene& scene) const;
  // Runs a change that cannot be cancelled, and counts the memory that it takes or frees.
  void Metering(absl::FunctionRef<void()> change);
  // What `metered_bytes` is while the workspaces are empty.
  [[nodiscard]] int64_t CountBytes() const;

  // Call when a body or a joint has come or gone.
  void InvalidateDirectory() { directory_valid_ = false; }
  [[nodiscard]] std::optional<Address> FindBody(BodyId id) const;
  [[nodiscard]] std::optional<Address> FindJoint(JointId id) const;
  // These call visit(const WorldData&, const Body&) or visit(const WorldData&, const Joint&), in
  // order of id.
  template <class Visit>
  void ForEachBody(Visit&& visit) const {
    ForEach(&WorldData::bodies, &Directory::bodies, visit);
  }
  template <class Visit>
  void ForEachJoint(Visit&& visit) const {
    ForEach(&WorldData::joints, &Directory::joints, visit);
  }

  Ledger ledger;
  std::optional<Vec3> gravity;
  std::optional<Aabb> bounds;                         // Empty for none.
  MeteredVector<std::shared_ptr<WorldState>> worlds;  // In order of id.
  // What the metered containers hold. Whatever resizes one adds its Allowance's bytes.
  int64_t metered_bytes = 0;

 private:
  // Made by the first call that needs it after a change. A single world needs none.
  struct Directory {
    std::vector<Address> bodies;
    std::vector<Address> joints;
  };

  [[nodiscard]] const Directory& GetDirectory() const;
  template <class List, class Visit>
  void ForEach(List WorldData::* list, std::vector<Address> Directory::* addresses,
               Visit& visit) const {
    if (worlds.size() == 1) {
      const WorldData& data = worlds[0]->data;
      for (const auto& item : data.*list) visit(data, item);
      return;
    }
    for (const Address& at : GetDirectory().*addresses) {
      const WorldData& data = at.world->data;
      visit(data, (data.*list)[at.index]);
    }
  }

  mutable std::mutex directory_mutex_;
  mutable Directory directory_;
  mutable bool directory_valid_ = false;
};

absl::Status CheckSurroundings(const std::optional<Vec3>& gravity,
                               const std::optional<Aabb>& bounds);
// Of the `worlds` of a filter, for a batch of `rows`.
absl::Status CheckWorlds(std::span<const WorldId> worlds, size_t rows);
inline WorldId WorldOfRow(std::span<const WorldId> worlds, size_t row) {
  return worlds.empty() ? 0 : worlds[worlds.size() == 1 ? 0 : row];
}

}  // namespace splatcollide
