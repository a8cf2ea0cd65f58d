#include "dynamics/world_codec.h"

#include "dynamics/body_properties.h"
#include "dynamics/character_codec.h"
#include "dynamics/joint_codec.h"
#include "geometry/codec.h"
#include "geometry/shape_codec.h"

namespace splatcollide {
namespace {

// The ranges of the format. They may widen, but never narrow.
namespace stored {
constexpr float kFinite = std::numeric_limits<float>::max();
constexpr float kMaxLength = 1e12F;
constexpr float kMaxNormal = 1.01F;
constexpr float kMaxSpin = 4000;
constexpr float kMaxForce = 1e25F;
constexpr float kMaxCoefficient = 1e6F;
// The fewest bytes that each record takes.
constexpr size_t kBodyBytes = 11;  // A copy of a shared one.
constexpr size_t kWorldBytes = 100;
constexpr size_t kProxyBytes = 25;
constexpr size_t kContactBytes = 13;
constexpr size_t kEventBytes = 40;
constexpr size_t kPatchBytes = 92;
}  // namespace stored

static_assert(2 * kMaxSpin <= stored::kMaxSpin && kMaxPush <= stored::kMaxForce &&
                  kMaxCoefficient <= stored::kMaxCoefficient,
              "every world must be storable: widen the format's range");

using stored::kFinite;
using stored::kMaxLength;
using stored::kMaxNormal;

// An empty box is infinite.
void CodeBox(auto& io, auto& box) {
  for (int axis = 0; axis < 3; ++axis) {
    CodeWithin(io, box.min[axis], -kMaxLength, kInfinity);
    CodeWithin(io, box.max[axis], -kInfinity, kMaxLength);
  }
}

// CheckProperties judges the values afterwards.
template <class Value>
void CodeValue(auto& io, const auto& property, Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    CodeChoice(io, value, static_cast<Value>(property.low), static_cast<Value>(property.high));
  } else if constexpr (std::is_same_v<Value, std::string>) {
    CodeList(io, value, static_cast<size_t>(property.high));
  } else if constexpr (std::is_same_v<Value, std::optional<float>>) {
    float number = value.value_or(0);  // 0 stands for none.
    Code(io, number);
    value = number != 0 ? std::optional(number) : std::nullopt;
  } else {
    Code(io, value);
  }
}

// Codes a copy of a field, and puts it in its place when reading.
void CodeKept(auto& body, auto kept, auto&& code) {
  auto value = ValueOf(body, kept);
  code(value);
  if constexpr (!std::is_const_v<std::remove_reference_t<decltype(body)>>) Keep(body, kept, value);
}

void CodeLastingForce(auto& io, auto& lasting) {
  if (!CodePresence(io, lasting)) return;
  CodeWithin(io, lasting->force, stored::kMaxForce);
  CodeWithin(io, lasting->torque, stored::kMaxForce);
  if (CodePresence(io, lasting->point)) CodeWithin(io, *lasting->point, kMaxLength);
}

void CodeBody(auto& io, ShapeCodec& shapes, auto& body) {
  Code(io, body.id);
  if (io.version() >= 3) Code(io, body.is_copy);
  if (body.is_copy) {
    CodeAll(io, body.edited, body.pressed);
    return;
  }
  shapes.Code(io, body.shape);
  Code(io, body.pose);
  CodeWithin(io, body.center, kMaxLength);
  CodeWithin(io, body.velocity, kMaxLength);
  CodeWithin(io, body.angular_velocity, stored::kMaxSpin);
  CodeWithin(io, body.force, stored::kMaxForce);
  CodeWithin(io, body.torque, stored::kMaxForce);
  ForEachProperty([&](const auto& property) {
    CodeKept(body, property.kept, [&](auto& value) {
      if (io.version() >= property.since_format) {
        CodeValue(io, property, value);
      } else {
        value = property.initial;
      }
    });
  });
  CodeAll(io, body.asleep, body.stopped, body.edited, body.pressed);
  CodeWithin(io, body.rest_seconds, 0, kFinite);
  CodeWithin(io, body.on_spot_seconds, 0, kFinite);
  CodeWithin(io, body.net_shift, kMaxLength);
  CodeWithin(io, body.net_turn, kFinite);
  CodeAll(io, body.anchor, body.scene_epoch, body.local_revision);
  if (CodePresence(io, body.support)) {
    CodeWithin(io, body.support->point, kMaxLength);
    CodeWithin(io, body.support->normal, kMaxNormal);
    Code(io, body.support->in_use);
  }
  if (io.version() < 3) return;
  CodeAll(io, body.on_assumed_ground, body.revision);
  CodeKept(body, &BodyExtras::lasting, [&](auto& lasting) { CodeLastingForce(io, lasting); });
}

void CodePatch(auto& io, auto& patch) {
  CodeWithin(io, patch.normal, kMaxNormal);
  CodeWithin(io, patch.arm_offset, kMaxLength);
  CodeWithin(io, patch.friction, 0, Square(stored::kMaxCoefficient));
  CodeWithin(io, patch.restitution, 0, 1);
  CodeWithin(io, patch.rolling_radius, 0, kFinite);
  CodeWithin(io, patch.skin, 0, kMaxLength);
  CodeWithin(io, patch.friction_impulse, kFinite);
  CodeWithin(io, patch.rolling_impulse, kFinite);
  CodeWithin(io, patch.twist_impulse, -kFinite, kFinite);
  CodeWithin(io, patch.round_impulse, -kFinite, kFinite);
  if (io.version() >= 3)
    CodeChoice(io, patch.source, ContactSource::kMemory, ContactSource::kBounds);
  CodeWithin(io, patch.count, 1, Patch::kMaxPoints);
  for (uint32_t i = 0; i < patch.count; ++i) {
    CodeWithin(io, patch.arms[i].from_a, kMaxLength);
    CodeWithin(io, patch.separations[i], -kFinite, kFinite);
    CodeWithin(io, patch.impulses[i], 0, kFinite);
  }
}

// Before format 3 there was one world, with the ledger's numbers among its own.
void CodeWorld(auto& io, ShapeCodec& shapes, auto& ledger, auto& data) {
  CodeAll(io, data.clock.tick, data.clock.rounds);
  if (io.version() < 3) CodeAll(io, ledger.next_id, ledger.shapes_revision);
  CodeAll(io, data.seen.frame_id, data.seen.revision, data.seen.epoch);
  CodeWithin(io, data.clock.time, 0, std::numeric_limits<double>::max());
  CodeWithin(io, data.substep_seconds, 0, 1);
  CodeWithin(io, data.seen.units_per_meter, 0, kFinite);
  CodeWithin(io, data.seen.gravity, kFinite);
  CodeBox(io, data.seen.world_bounds);

  CodeCount(io, data.bodies, stored::kBodyBytes);
  for (auto& body : data.bodies) {
    CodeBody(io, shapes, body);
    if constexpr (std::is_same_v<decltype(io), ByteReader&>) {
      if (body.shared_extras) io.Spend(body.extras().ByteSize());
    }
  }
  if (io.version() >= 3) {
    CodeCount(io, data.joints, kLeastJointBytes);
    for (auto& joint : data.joints) CodeJoint(io, joint);
  }
  CodeCount(io, data.proxies, stored::kProxyBytes);
  for (auto& proxy : data.proxies) {
    CodeBox(io, proxy.box);
    Code(io, proxy.searched);
  }
  CodeCount(io, data.contacts, stored::kContactBytes);
  for (auto& contact : data.contacts) {
    CodeAll(io, contact.a, contact.b);
    CodeWithin(io, contact.slack, -kFinite, kInfinity);
    Code(io, contact.touching);
  }
  CodeCount(io, data.pending_events, stored::kEventBytes);
  for (auto& event : data.pending_events) {
    CodeAll(io, event.body, event.other);
    CodeWithin(io, event.point, kFinite);
    CodeWithin(io, event.normal, kMaxNormal);
  }
}

void CodePatchesOfContacts(auto& io, auto& data) {
  for (auto& patches : data.patches) {
    CodeCount(io, patches, stored::kPatchBytes);
    for (auto& patch : patches) CodePatch(io, patch);
  }
}

void CodeSet(auto& io, auto& set) {
  auto& ledger = set.ledger;
  CodeAll(io, ledger.next_id, ledger.shapes_revision, ledger.descriptions_revision, set.gravity,
          set.bounds);
  Expect(io, CheckSurroundings(set.gravity, set.bounds).ok(),
         "the gravity or the bounds are out of range");
}

// The world of shared bodies comes first, so it is complete before its copies are made.
bool CompleteBodies(const WorldSet& set, WorldState& world) {
  const std::span<const Body> shared = set.SharedCount() > 0 && world.id != kEveryWorld
                                           ? std::span(set.worlds[0]->data.bodies)
                                           : std::span<Body>();
  size_t copies = 0;
  for (Body& body : world.data.bodies) {
    if (body.id >= set.ledger.next_id) return false;
    if (!body.is_copy) {
      const double volume = body.MeasureShape();
      if (body.world != world.id || !CheckProperties(body).ok() ||
          !(volume > 0 || body.is_surface()))
        return false;
      continue;
    }
    if (copies == shared.size() || shared[copies].id != body.id) return false;
    const Body stored = std::exchange(body, shared[copies++]);
    body.is_copy = true;
    body.edited = stored.edited;
    body.pressed = stored.pressed;
  }
  return copies == shared.size();
}

bool CompleteContacts(uint32_t format, WorldData& data) {
  absl::flat_hash_set<uint64_t> keys;
  for (size_t i = 0; i < data.contacts.size(); ++i) {
    Contact& contact = data.contacts[i];
    if (!WithRoom(keys).insert(Contact::Key(contact.a, contact.b)).second) return false;
    contact.has_patches = !data.patches[i].empty();
    for (Patch& patch : data.patches[i]) {
      for (uint32_t k = 0; k < patch.count; ++k) patch.arms[k].present = 1;
      if (format < 3 && contact.b == Contact::kScene) patch.source = ContactSource::kMemory;
    }
  }
  return true;
}

bool HasDistinctIds(const WorldSet& set) {
  if (set.ledger.next_id == 0 || set.ledger.next_id >> 63U != 0) return false;
  std::vector<uint64_t> ids;
  const auto take = [&](const WorldData&, const auto& item) { ids.push_back(item.id); };
  set.ForEachBody(take);
  set.ForEachJoint(take);
  std::ranges::sort(ids);
  return std::ranges::adjacent_find(ids) == ids.end() &&
         (ids.empty() || ids.back() < set.ledger.next_id);
}

// Each joint is in the world of one of its bodies, and all worlds keep one time.
bool IsInItsPlace(const WorldSet& set, const WorldState& world) {
  const WorldData& data = world.data;
  const Clock& clock = set.Main().data.clock;
  return data.clock.tick == clock.tick && data.clock.time == clock.time &&
         std::ranges::all_of(data.joints, [&](const Joint& joint) {
           return !data.Find(joint.a)->is_copy || (joint.b != 0 && !data.Find(joint.b)->is_copy);
         });
}

void ReadOneWorld(ByteReader& in, ShapeCodec& shapes, WorldSet& set, WorldState& world) {
  WorldData& data = world.data;
  CodeWorld(in, shapes, set.ledger, data);
  Allocate(in, data.patches, data.contacts.size());
  CodePatchesOfContacts(in, data);
  for (Event& event : data.pending_events) event.kind = EventKind::kEnd;
  in.Require(in.ok() && CompleteBodies(set, world), "the bodies are inconsistent");
  in.Require(in.ok() && CompleteContacts(in.version(), data), "the contacts are inconsistent");
}

void ReadWorlds(ByteReader& in, WorldSet& set) {
  ShapeCodec shapes;
  if (in.version() < 3) {
    ReadOneWorld(in, shapes, set, set.Main());
    return;
  }
  CodeSet(in, set);
  set.worlds.clear();
  WorldId id = kEveryWorld - 1;
  for (size_t left = in.GetCount(stored::kWorldBytes); left > 0 && in.Spend(sizeof(WorldState));
       --left) {
    CodeWithin(in, id, id + 1, kMaxWorldId);
    if (in.ok()) ReadOneWorld(in, shapes, set, set.Insert(id));
  }
  in.Require(set.Find(0) != nullptr, "world 0 is missing");
}

}  // namespace

void WriteWorld(const World& world, ByteWriter& out) {
  const WorldSet& set = world.state();
  CodeSet(out, set);
  CodeCount(out, set.worlds, stored::kWorldBytes);
  ShapeCodec shapes;
  for (const auto& one : set.worlds) {
    Code(out, one->id);
    CodeWorld(out, shapes, set.ledger, std::as_const(one->data));
    CodePatchesOfContacts(out, std::as_const(one->data));
  }
}

World ReadWorld(ByteReader& in, std::span<const Character> characters) {
  auto set = std::make_unique<WorldSet>();
  ReadWorlds(in, *set);
  in.Require(in.ok() && HasDistinctIds(*set), "the ids are inconsistent");
  in.Require(in.ok() && PlaceCharacters(characters, *set), "the characters are inconsistent");
  for (const auto& world : set->worlds) {
    in.Require(in.ok() && IsConsistent(world->data) && IsInItsPlace(*set, *world),
               "the bodies, contacts, characters or joints are inconsistent");
  }
  return in.ok() ? World(std::move(set)) : World();
}

}  // namespace splatcollide
