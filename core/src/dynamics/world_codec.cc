// Each record's fields are listed once, in the order and with the types of the stored format. The
// list is walked with a Writer or with a Reader, which holds every value to the stated range.
#include "dynamics/world_codec.h"

#include "dynamics/world_state.h"
#include "geometry/checks.h"
#include "geometry/shape_codec.h"

namespace splatcollide {
namespace {

constexpr float kFinite = std::numeric_limits<float>::max();
constexpr float kMaxLength = 1e3F * kMaxCoordinate;

class Writer {
 public:
  explicit Writer(ByteWriter& out) : out_(out) {}

  void U64(uint64_t value) { out_.Put(value); }
  void U32(uint32_t value, uint32_t /*max*/ = 0) { out_.Put(value); }
  void Seconds(double value) { out_.Put(value); }
  void Float(float value, float /*low*/, float /*high*/) { out_.Put(value); }
  void Flag(bool value) { out_.Put<uint8_t>(value ? 1 : 0); }
  template <class E>
  void Enum(E value, E /*last*/) {
    out_.Put(static_cast<uint8_t>(value));
  }
  void Placement(const Pose& pose) { WritePose(pose, out_); }
  void Geometry(const Shape& shape) { shapes_.Write(shape, out_); }
  template <class T>
  bool Present(const std::optional<T>& value) {
    Flag(value.has_value());
    return value.has_value();
  }
  template <class List>
  void Count(const List& list, size_t /*min_item_bytes*/) {
    U64(list.size());
  }

 private:
  ByteWriter& out_;
  ShapeWriter shapes_;
};

class Reader {
 public:
  explicit Reader(ByteReader& in) : in_(in) {}

  void U64(uint64_t& value) { value = in_.Get<uint64_t>(); }
  void U32(uint32_t& value, uint32_t max = ~uint32_t{0}) {
    value = in_.Get<uint32_t>();
    if (!Check(value <= max)) value = 0;
  }
  void Seconds(double& value) {
    value = in_.Get<double>();
    Check(value >= 0 && std::isfinite(value));
  }
  void Float(float& value, float low, float high) {
    value = in_.Get<float>();
    Check(value >= low && value <= high);
  }
  void Flag(bool& value) {
    const auto byte = in_.Get<uint8_t>();
    value = Check(byte <= 1) && byte == 1;
  }
  template <class E>
  void Enum(E& value, E last) {
    const auto byte = in_.Get<uint8_t>();
    if (Check(byte >= 1 && byte <= static_cast<uint8_t>(last))) value = static_cast<E>(byte);
  }
  void Placement(Pose& pose) { pose = ReadPose(in_); }
  void Geometry(Shape& shape) { shape = shapes_.Read(in_); }
  template <class T>
  bool Present(std::optional<T>& value) {
    bool present = false;
    Flag(present);
    if (present) value.emplace();
    return present;
  }
  template <class List>
  void Count(List& list, size_t min_item_bytes) {
    list.resize(in_.GetCount(min_item_bytes));
  }

 private:
  bool Check(bool in_range) {
    return in_.Require(in_range, "a number of the bodies is out of range");
  }

  ByteReader& in_;
  ShapeReader shapes_;
};

void Vector(auto& io, auto& v, float limit) {
  for (int axis = 0; axis < 3; ++axis) io.Float(v[axis], -limit, limit);
}

// An empty box is infinite.
void Box(auto& io, auto& box) {
  for (int axis = 0; axis < 3; ++axis) {
    io.Float(box.min[axis], -kMaxLength, kInfinity);
    io.Float(box.max[axis], -kInfinity, kMaxLength);
  }
}

void BodyFields(auto& io, auto& body) {
  io.U64(body.id);
  io.Geometry(body.shape);
  io.Placement(body.pose);
  Vector(io, body.center, kMaxLength);
  Vector(io, body.velocity, kMaxLength);
  Vector(io, body.angular_velocity, 2 * kMaxSpin);
  Vector(io, body.force, 1e25F);
  Vector(io, body.torque, 1e25F);
  io.Enum(body.kind, BodyKind::kStatic);
  io.Enum(body.response, ContactResponse::kStop);
  io.Enum(body.restitution_rule, CombineRule::kMaximum);
  io.Enum(body.friction_rule, CombineRule::kMaximum);
  io.Float(body.mass, kMinMass, kMaxMass);
  io.Float(body.density, 0, kMaxMass);
  io.Float(body.restitution, 0, 1);
  io.Float(body.friction, 0, kMaxCoefficient);
  io.Float(body.rolling_resistance, 0, kMaxCoefficient);
  io.Float(body.linear_damping, 0, kMaxCoefficient);
  io.Float(body.angular_damping, 0, kMaxCoefficient);
  io.Float(body.gravity_scale, -kMaxCoefficient, kMaxCoefficient);
  io.U32(body.locked_axes, 63);
  io.U32(body.layer);
  io.U32(body.mask);
  for (auto* flag : {&body.sensor, &body.continuous, &body.can_sleep, &body.asleep, &body.stopped,
                     &body.edited, &body.pressed}) {
    io.Flag(*flag);
  }
  io.Float(body.rest_seconds, 0, kFinite);
  io.Float(body.on_spot_seconds, 0, kFinite);
  Vector(io, body.net_shift, kMaxLength);
  Vector(io, body.net_turn, kFinite);
  io.U64(body.anchor);
  io.U64(body.scene_epoch);
  io.U64(body.local_revision);
  if (io.Present(body.support)) {
    Vector(io, body.support->point, kMaxLength);
    Vector(io, body.support->normal, 1.01F);
    io.Flag(body.support->in_use);
  }
}

void PatchFields(auto& io, auto& patch) {
  Vector(io, patch.normal, 1.01F);
  Vector(io, patch.arm_offset, kMaxLength);
  io.Float(patch.friction, 0, Square(kMaxCoefficient));
  io.Float(patch.restitution, 0, 1);
  io.Float(patch.rolling_radius, 0, kFinite);
  io.Float(patch.skin, 0, kMaxLength);
  Vector(io, patch.friction_impulse, kFinite);
  Vector(io, patch.rolling_impulse, kFinite);
  io.Float(patch.twist_impulse, -kFinite, kFinite);
  io.Float(patch.round_impulse, -kFinite, kFinite);
  io.U32(patch.count, Patch::kMaxPoints);
  for (uint32_t i = 0; i < patch.count; ++i) {
    Vector(io, patch.arms[i].from_a, kMaxLength);
    io.Float(patch.separations[i], -kFinite, kFinite);
    io.Float(patch.impulses[i], 0, kFinite);
  }
}

void WorldFields(auto& io, auto& data) {
  for (auto* count : {&data.tick, &data.rounds, &data.next_id, &data.shapes_revision,
                      &data.seen.frame_id, &data.seen.revision, &data.seen.epoch}) {
    io.U64(*count);
  }
  io.Seconds(data.time);
  io.Float(data.substep_seconds, 0, 1);
  io.Float(data.seen.units_per_meter, 0, kFinite);
  Vector(io, data.seen.gravity, kFinite);
  Box(io, data.seen.world_bounds);

  io.Count(data.bodies, 128);
  for (auto& body : data.bodies) BodyFields(io, body);
  io.Count(data.proxies, 25);
  for (auto& proxy : data.proxies) {
    Box(io, proxy.box);
    io.Flag(proxy.searched);
  }
  io.Count(data.contacts, 13);
  for (auto& contact : data.contacts) {
    io.U32(contact.a);
    io.U32(contact.b);
    io.Float(contact.slack, -kFinite, kInfinity);
    io.Flag(contact.touching);
  }
  io.Count(data.pending_events, 40);
  for (auto& event : data.pending_events) {
    io.U64(event.body);
    io.U64(event.other);
    Vector(io, event.point, kFinite);
    Vector(io, event.normal, 1.01F);
  }
}

void ContactPatches(auto& io, auto& patches) {
  io.Count(patches, 92);
  for (auto& patch : patches) PatchFields(io, patch);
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
        !keys.insert(Contact::Key(contact.a, contact.b)).second) {
      return false;
    }
    const Body& a = data.bodies[contact.a];
    const bool valid_pair = contact.b == Contact::kScene
                                ? a.dynamic() && !a.sensor
                                : contact.b < data.bodies.size() && a.kind != BodyKind::kStatic &&
                                      a.kind <= data.bodies[contact.b].kind;
    if (!valid_pair || data.proxies[contact.a].box.empty() ||
        data.patches[i].size() > kMaxPatchesPerContact) {
      return false;
    }
    contact.has_patches = !data.patches[i].empty();
    for (Patch& patch : data.patches[i]) {
      if (patch.count == 0) return false;
      for (uint32_t k = 0; k < patch.count; ++k) patch.arms[k].present = 1;
    }
  }
  return true;
}

}  // namespace

void WriteWorld(const World& world, ByteWriter& out) {
  Writer writer(out);
  const WorldData& data = world.state().data;
  WorldFields(writer, data);
  for (const Patches& patches : data.patches) ContactPatches(writer, patches);
}

absl::StatusOr<World> ReadWorld(ByteReader& in) {
  auto state = std::make_unique<WorldState>();
  WorldData& data = state->data;
  Reader reader(in);
  WorldFields(reader, data);
  // Empty contacts are far larger in memory than in bytes, so their number is checked first.
  const size_t max_contacts = (kContactsPerBody + 2 * kMinNeighbours) * data.bodies.size();
  if (in.Require(data.contacts.size() <= max_contacts + 4 * kSpareContacts,
                 "it has too many contacts")) {
    data.patches.resize(data.contacts.size());
    for (Patches& patches : data.patches) ContactPatches(reader, patches);
  }
  for (Event& event : data.pending_events) event.kind = EventKind::kEnd;
  in.Require(in.ok() && CompleteBodies(data), "its bodies are inconsistent");
  if (!in.Require(in.ok() && CompleteContacts(data), "its contacts are inconsistent")) {
    return absl::InvalidArgumentError("the snapshot is damaged: " + in.problem());
  }
  return World(std::move(state));
}

}  // namespace splatcollide
