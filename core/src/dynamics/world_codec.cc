#include "dynamics/world_codec.h"

#include "dynamics/character_codec.h"
#include "dynamics/world_state.h"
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
constexpr float kMinMass = 1e-12F;
constexpr float kMaxMass = 1e15F;
constexpr float kMaxCoefficient = 1e6F;
constexpr uint32_t kAllAxes = 63;
// The fewest bytes that each record takes.
constexpr size_t kBodyBytes = 128;
constexpr size_t kProxyBytes = 25;
constexpr size_t kContactBytes = 13;
constexpr size_t kEventBytes = 40;
constexpr size_t kPatchBytes = 92;
}  // namespace stored

static_assert(2 * kMaxSpin <= stored::kMaxSpin && kMinMass >= stored::kMinMass &&
                  kMaxMass <= stored::kMaxMass && kMaxCoefficient <= stored::kMaxCoefficient,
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

void CodeBody(auto& io, ShapeCodec& shapes, auto& body) {
  Code(io, body.id);
  shapes.Code(io, body.shape);
  Code(io, body.pose);
  CodeWithin(io, body.center, kMaxLength);
  CodeWithin(io, body.velocity, kMaxLength);
  CodeWithin(io, body.angular_velocity, stored::kMaxSpin);
  CodeWithin(io, body.force, stored::kMaxForce);
  CodeWithin(io, body.torque, stored::kMaxForce);
  CodeChoice(io, body.kind, BodyKind::kDynamic, BodyKind::kStatic);
  CodeChoice(io, body.response, ContactResponse::kBounce, ContactResponse::kStop);
  CodeChoice(io, body.restitution_rule, CombineRule::kAverage, CombineRule::kMaximum);
  CodeChoice(io, body.friction_rule, CombineRule::kAverage, CombineRule::kMaximum);
  CodeWithin(io, body.mass, stored::kMinMass, stored::kMaxMass);
  CodeWithin(io, body.density, 0, stored::kMaxMass);
  CodeWithin(io, body.restitution, 0, 1);
  for (auto* coefficient :
       {&body.friction, &body.rolling_resistance, &body.linear_damping, &body.angular_damping}) {
    CodeWithin(io, *coefficient, 0, stored::kMaxCoefficient);
  }
  CodeWithin(io, body.gravity_scale, -stored::kMaxCoefficient, stored::kMaxCoefficient);
  CodeWithin(io, body.locked_axes, 0, stored::kAllAxes);
  CodeAll(io, body.layer, body.mask, body.sensor, body.continuous, body.can_sleep, body.asleep,
          body.stopped, body.edited, body.pressed);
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
  CodeWithin(io, patch.count, 1, Patch::kMaxPoints);
  for (uint32_t i = 0; i < patch.count; ++i) {
    CodeWithin(io, patch.arms[i].from_a, kMaxLength);
    CodeWithin(io, patch.separations[i], -kFinite, kFinite);
    CodeWithin(io, patch.impulses[i], 0, kFinite);
  }
}

void CodeWorld(auto& io, auto& data) {
  CodeAll(io, data.tick, data.rounds, data.next_id, data.shapes_revision, data.seen.frame_id,
          data.seen.revision, data.seen.epoch);
  CodeWithin(io, data.time, 0, std::numeric_limits<double>::max());
  CodeWithin(io, data.substep_seconds, 0, 1);
  CodeWithin(io, data.seen.units_per_meter, 0, kFinite);
  CodeWithin(io, data.seen.gravity, kFinite);
  CodeBox(io, data.seen.world_bounds);

  ShapeCodec shapes;
  CodeCount(io, data.bodies, stored::kBodyBytes);
  for (auto& body : data.bodies) CodeBody(io, shapes, body);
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

bool CompleteBodies(WorldData& data) {
  if (data.proxies.size() != data.bodies.size() || data.next_id == 0 || data.next_id >> 63U != 0) {
    return false;
  }
  BodyId last_id = 0;
  for (size_t i = 0; i < data.bodies.size(); ++i) {
    Body& body = data.bodies[i];
    if (body.id <= std::exchange(last_id, body.id) || body.id >= data.next_id) return false;
    const bool is_static = body.kind == BodyKind::kStatic;
    const bool has_volume = body.MeasureShape() > 0 && body.inner_radius > 0;
    if (body.shape.kind() == ShapeKind::kPlane ? !is_static : !has_volume) return false;
    if ((is_static || body.stopped) && !body.asleep) return false;
    if (body.support && !(std::abs(LengthSquared(body.support->normal) - 1) < 0.01F)) return false;
    const Aabb& box = data.proxies[i].box;
    if (box.empty() && (box.min != Aabb{}.min || box.max != Aabb{}.max)) return false;
  }
  return true;
}

bool CompleteContacts(WorldData& data) {
  absl::flat_hash_set<uint64_t> keys;
  for (size_t i = 0; i < data.contacts.size(); ++i) {
    Contact& contact = data.contacts[i];
    if (contact.a >= data.bodies.size() || contact.a == contact.b ||
        !WithRoom(keys).insert(Contact::Key(contact.a, contact.b)).second) {
      return false;
    }
    const Body& a = data.bodies[contact.a];
    const bool valid_pair = contact.b == Contact::kScene
                                ? a.dynamic() && !a.sensor
                                : contact.b < data.bodies.size() && a.kind != BodyKind::kStatic &&
                                      a.kind <= data.bodies[contact.b].kind;
    if (!valid_pair || data.proxies[contact.a].box.empty()) return false;
    contact.has_patches = !data.patches[i].empty();
    for (Patch& patch : data.patches[i]) {
      for (uint32_t k = 0; k < patch.count; ++k) patch.arms[k].present = 1;
    }
  }
  return true;
}

}  // namespace

void WriteWorld(const World& world, ByteWriter& out) {
  CodeWorld(out, world.state().data);
  CodePatchesOfContacts(out, world.state().data);
}

World ReadWorld(ByteReader& in, MeteredVector<Character> characters) {
  auto state = std::make_unique<WorldSet>();
  WorldData& data = state->data;
  CodeWorld(in, data);
  Allocate(in, data.patches, data.contacts.size());
  CodePatchesOfContacts(in, data);
  for (Event& event : data.pending_events) event.kind = EventKind::kEnd;
  in.Require(in.ok() && CompleteBodies(data), "the bodies are inconsistent");
  in.Require(in.ok() && CompleteContacts(data), "the contacts are inconsistent");
  data.characters = std::move(characters);
  in.Require(in.ok() && CompleteCharacters(data), "the characters are inconsistent");
  return in.ok() ? World(std::move(state)) : World();
}

}  // namespace splatcollide
