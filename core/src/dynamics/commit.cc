// Puts drafts in the place of their originals, in each world that they concern.
#include <map>

#include "dynamics/drafts.h"

namespace splatcollide {
namespace {

using Fate = WorldState::Fate;

// Whether world `holder` keeps a body that belongs to `world`.
bool Holds(WorldId holder, std::optional<WorldId> world) {
  return world == holder || world == kEveryWorld;
}

// Room counts against a server's limit, so it grows by an eighth.
template <class T>
void MakeRoomFor(size_t more, MeteredVector<T>& list) {
  const size_t needed = list.size() + more;
  if (needed > list.capacity()) list.reserve(std::max(needed, list.size() + list.size() / 8));
}

// The drafts that concern one world.
class WorldCommit {
 public:
  explicit WorldCommit(WorldState& world) : world_(world), data_(world.data) {}

  void Add(const BodyDraft& draft) {
    const bool was_here = Holds(world_.id, draft.old_world);
    const bool stays = draft.fate != Fate::kRemoved && Holds(world_.id, draft.body.world);
    if (was_here && stays) changed_.push_back(&draft);
    if (!was_here && stays) arrived_.push_back(&draft);
    if (was_here && !stays) fates_.emplace_back(draft.body.id, Fate::kRemoved);
    if (was_here && stays && draft.fate != Fate::kKept)
      fates_.emplace_back(draft.body.id, draft.fate);
  }
  void Add(const JointDraft& draft) { joints_.push_back(&draft); }

  // All that Apply would allocate in bulk, so that running out of memory changes nothing.
  void MakeRoom() {
    world_.Preserve();
    MakeRoomFor(arrived_.size(), data_.bodies);
    data_.proxies.reserve(data_.bodies.capacity());
    MakeRoomFor(
        std::ranges::count_if(arrived_, [](auto* draft) { return draft->body.is_character; }),
        data_.characters);
    MakeRoomFor(
        std::ranges::count_if(joints_, [&](auto* draft) { return draft->old_world != world_.id; }),
        data_.joints);
  }

  void Apply() {
    ReplaceBodies();
    AppendBodies();
    ApplyJoints();
    WakeIslands(data_, world_.work.waking_islands);
    if (!fates_.empty()) {
      std::vector<Fate> fates(data_.bodies.size(), Fate::kKept);
      for (const auto& [id, fate] : fates_) fates[*data_.IndexOf(id)] = fate;
      world_.Drop(fates);
    }
    world_.index_valid = false;
    assert(IsConsistent(data_));
  }

 private:
  void Take(const BodyDraft& draft, Body& body) const {
    body = draft.body;
    body.is_copy = body.world != world_.id;
    body.edited = true;
  }

  void ReplaceBodies() {
    std::vector<BodyId>& waking_islands = world_.work.waking_islands;
    for (const BodyDraft* draft : changed_) {
      Body& body = data_.bodies[*data_.IndexOf(draft->body.id)];
      Wake(body, waking_islands);
      Take(*draft, body);
      body.asleep = false;
      Wake(body, waking_islands);
      if (draft->character)
        data_.characters[*IndexById(data_.characters, body.id)] = *draft->character;
    }
    for (const auto& [id, fate] : fates_) Wake(data_.bodies[*data_.IndexOf(id)], waking_islands);
  }

  void AppendBodies() {
    bool in_order = true;
    for (const BodyDraft* draft : arrived_) {
      in_order &= data_.bodies.empty() || data_.bodies.back().id < draft->body.id;
      Body& body = data_.bodies.emplace_back();
      Take(*draft, body);
      body.asleep = false;
      if (draft->old_world) Wake(body, world_.work.waking_islands);
      body.asleep = body.kind == BodyKind::kStatic;
      data_.proxies.emplace_back();
      if (draft->character) data_.characters.push_back(*draft->character);
    }
    if (!in_order) world_.SortBodies();
  }

  void ApplyJoints() {
    if (joints_.empty()) return;
    MeteredVector<Joint>& joints = data_.joints;
    const size_t old_count = joints.size();
    bool links_changed = false;
    for (const JointDraft* draft : joints_) {
      const bool stays = !draft->removed && draft->world == world_.id;
      if (draft->old_world != world_.id) {
        if (stays) joints.push_back(draft->joint);
        links_changed |= stays;
        world_.WakeEnds(draft->joint, /*search_again=*/false);
        continue;
      }
      Joint& joint = joints[*IndexById(std::span(joints).first(old_count), draft->joint.id)];
      const bool relinks = !stays || joint.collide != draft->joint.collide;
      links_changed |= relinks;
      joint = draft->joint;
      joint.broken = !stays;
      world_.WakeEnds(joint, /*search_again=*/relinks);
    }
    if (!links_changed) return;
    std::erase_if(joints, [](const Joint& joint) { return joint.broken; });
    std::ranges::sort(joints, {}, &Joint::id);
    world_.work.joints_valid = false;
    world_.DropExemptContacts();
  }

  WorldState& world_;
  WorldData& data_;
  std::vector<const BodyDraft*> changed_;
  std::vector<const BodyDraft*> arrived_;
  std::vector<std::pair<BodyId, Fate>> fates_;
  std::vector<const JointDraft*> joints_;
};

}  // namespace

void Commit(const Drafts& drafts, WorldSet& set) {
  for (const BodyDraft& draft : drafts.bodies) {
    if (draft.fate != Fate::kRemoved) set.Open(draft.body.world);
  }
  std::map<WorldId, WorldCommit> commits;
  const auto add = [&](WorldId id, const auto& draft) {
    Allowance::CountWork();
    WorldState* world = set.Find(id);
    if (world != nullptr) commits.try_emplace(id, *world).first->second.Add(draft);
  };
  const auto add_to_both = [&](std::optional<WorldId> old_world, WorldId world, const auto& draft) {
    add(world, draft);
    if (old_world && old_world != world) add(*old_world, draft);
  };
  for (const BodyDraft& draft : drafts.bodies) {
    if (draft.body.world == kEveryWorld || draft.old_world == kEveryWorld) {
      for (const auto& world : set.worlds) add(world->id, draft);
    } else {
      add_to_both(draft.old_world, draft.body.world, draft);
    }
  }
  for (const JointDraft& draft : drafts.joints) add_to_both(draft.old_world, draft.world, draft);

  for (auto& [id, commit] : commits) commit.MakeRoom();
  if (drafts.ledger.descriptions_revision != set.ledger.descriptions_revision) {
    set.InvalidateDirectory();
  }
  set.ledger = drafts.ledger;
  for (auto& [id, commit] : commits) commit.Apply();
}

}  // namespace splatcollide
