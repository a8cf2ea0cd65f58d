// One world: its bodies, contacts and joints, and the room in which it steps.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "dynamics/body.h"
#include "dynamics/character.h"
#include "dynamics/contact.h"
#include "dynamics/hash_tables.h"
#include "dynamics/joint.h"
#include "dynamics/solver.h"
#include "geometry/spatial_hash.h"

namespace splatcollide {

// The box in which a body looks for neighbours: larger than the body, so it seldom has to change.
struct Proxy {
  Aabb box;
  bool searched = false;  // Every neighbour of this box has a contact.
};

// What the last step saw of its scene, to notice changes by.
struct SceneRecord {
  uint64_t frame_id = 0;
  uint64_t revision = 0;
  uint64_t epoch = 0;  // Counts the changes of those two.
  float units_per_meter = 1;
  Vec3 gravity{0};
  Aabb world_bounds;  // Empty for none.
};

// The same in every world.
struct Clock {
  uint64_t tick = 0;
  uint64_t rounds = 0;
  double time = 0;
};

// In a list that is in order of id.
std::optional<uint32_t> IndexById(const auto& list, uint64_t id) {
  const auto found =
      std::ranges::lower_bound(list, id, {}, [](const auto& item) { return item.id; });
  if (found == list.end() || found->id != id) return std::nullopt;
  return found - list.begin();
}

// Brings item order[i] to place i of some lists, through swap(i, k). It uses up `order`.
void Permute(std::span<uint32_t> order, const auto& swap) {
  for (uint32_t first = 0; first < order.size(); ++first) {
    uint32_t place = first;
    while (order[place] != first) {
      swap(place, order[place]);
      place = std::exchange(order[place], place);
    }
    order[place] = place;
  }
}

// What decides later steps. A snapshot stores exactly this.
struct WorldData {
  [[nodiscard]] std::optional<uint32_t> IndexOf(BodyId id) const { return IndexById(bodies, id); }
  [[nodiscard]] const Body* Find(BodyId id) const {
    const std::optional<uint32_t> index = IndexOf(id);
    return index ? &bodies[*index] : nullptr;
  }
  [[nodiscard]] BodyId OtherId(const Contact& contact) const {
    return contact.b == Contact::kScene ? 0 : bodies[contact.b].id;
  }
  // An event at the deepest point of a contact.
  [[nodiscard]] Event EventOf(EventKind kind, uint32_t contact) const;

  [[nodiscard]] int64_t MeteredBytes() const;

  Clock clock;
  float substep_seconds = 0;  // Of the last round, which its impulses were made for.
  SceneRecord seen;

  MeteredVector<Body> bodies;           // In order of id.
  MeteredVector<Character> characters;  // Likewise.
  MeteredVector<Joint> joints;          // Likewise.
  MeteredVector<Proxy> proxies;
  MeteredVector<Contact> contacts;
  MeteredVector<Patches> patches;       // Of each contact.
  MeteredVector<Event> pending_events;  // Ends that edits caused, for the next step to report.
};

// Takes no memory.
bool IsConsistent(const WorldData& data);

// What contacts do with a body. They leave out sensors, sleepers and `stop` bodies in flight.
enum class Role : uint8_t { kAbsent, kFixed, kPushed };

// One body's part in a round.
struct Motion {
  Vec3 travel{0};   // Expected, of the centre of mass.
  float swing = 0;  // How much further its turning may move its boundary.
  Vec3 moved{0};    // The same two, as they turned out.
  float swung = 0;
  Quat start_rotation{1, 0, 0, 0};  // Of an awake body, as the round began.
  float skin = 0;
  float scene_clearance = 0;  // It can move this far without meeting the scene.
  Role role = Role::kAbsent;
  bool awake = false;
  bool edited = false;
  bool refitted = false;    // Its proxy changed.
  bool near_scene = false;  // It has patches on the scene.
  bool touching = false;
  bool pressed = false;
  bool jointed = false;
  bool driven = false;  // By a motor that has further to go.
};

// A contact whose touch began or ended in a round, or whose begin event may gain its impulse.
struct TouchNote {
  uint32_t contact = 0;
  float impulse = 0;
  bool changed = false;
};

// What can be made again from WorldData, kept so that a steady step allocates nothing.
struct Workspace {
  // Call after any change but a step's own.
  void Invalidate() { keys_valid = statics_valid = movers_valid = joints_valid = false; }
  // Whether a joint lets two bodies pass through each other.
  [[nodiscard]] bool AreExempt(uint32_t a, uint32_t b) const {
    assert(joints_valid);
    return std::ranges::binary_search(exempt_pairs, Contact::Key(a, b));
  }
  void Free() {
    std::destroy_at(this);
    std::construct_at(this);
  }

  absl::flat_hash_set<uint64_t, absl::Hash<uint64_t>, std::equal_to<>, Metered<uint64_t>>
      contact_keys;
  SpatialHash statics;  // Of proxies.
  SpatialHash movers;
  bool keys_valid = false;
  bool statics_valid = false;
  bool movers_valid = false;
  MeteredVector<JointBodies> joint_bodies;  // Of each joint.
  MeteredVector<uint64_t> exempt_pairs;     // Sorted keys of contacts.
  bool joints_valid = false;

  MeteredVector<Motion> motions;
  MeteredVector<uint32_t> awake_bodies;
  MeteredVector<uint32_t> awake_contacts;  // Those with an awake body.
  MeteredVector<uint32_t> searchers;
  MeteredVector<MeteredVector<Contact>> found_contacts;
  MeteredVector<MeteredVector<TouchNote>> touch_notes;
  MeteredVector<uint32_t> sort_starts;
  MeteredVector<uint32_t> sort_order;
  MeteredVector<CharacterTurn> character_turns;  // In order of body.
  std::vector<BodyId> waking_islands;
  using Pair = std::pair<BodyId, BodyId>;
  absl::flat_hash_map<Pair, size_t, absl::Hash<Pair>, std::equal_to<>,
                      Metered<std::pair<const Pair, size_t>>>
      begin_events;             // Of this step.
  MeteredVector<Event> events;  // Of this call.
  uint64_t dropped_events = 0;
  Solver solver;
  WorldData backup;
};

struct WorldState {
  // What a step that fails goes back to. The rest of the data is copied only before it changes.
  struct Checkpoint {
    Clock clock;
    SceneRecord seen;
    bool is_copied = false;
  };
  enum class Fate : uint8_t { kKept, kDetached, kRemoved };

  explicit WorldState(WorldId world) : id(world) {}

  // The bodies' own bounds, hashed by the first query after a change.
  const SpatialHash& QueryIndex() const;
  // Brings the workspace's `joint_bodies` and `exempt_pairs` up to date.
  void IndexJoints();
  // With `search_again`, the two also look for contacts that the joint has kept them from.
  void WakeEnds(const Joint& joint, bool search_again);
  // Removes the marked bodies with their joints, and the contacts of those and of the detached
  // ones.
  void Drop(std::span<const Fate> fates);
  void DropExemptContacts();
  // Puts bodies that came from another world in their place by id.
  void SortBodies();
  void GiveRoomBack();

  // Call before changing anything but the clock and `seen`. Only the first call after a checkpoint
  // copies, so a world at rest pays nothing.
  void Preserve();
  // Goes back to the checkpoint. It takes no memory, and frees the whole workspace.
  void Restore();

  WorldId id;
  WorldData data;
  Workspace work;
  std::optional<Checkpoint> checkpoint;

  mutable std::mutex index_mutex;
  mutable SpatialHash index;
  mutable bool index_valid = false;

 private:
  void DropContacts(absl::FunctionRef<bool(const Contact&)> goes);
  void Renumber(std::span<const uint32_t> new_indices);
};

// Of the ground body at the feet; zero without one.
Vec3 GroundVelocity(const WorldData& data, const CharacterResult& footing);

// Wakes a body, and with it all that fell asleep with it once WakeIslands is called.
void Wake(Body& body, std::vector<BodyId>& waking_islands);
void WakeIslands(WorldData& data, std::vector<BodyId>& waking_islands);

}  // namespace splatcollide
