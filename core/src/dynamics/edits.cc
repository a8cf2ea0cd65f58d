// Edits are made on copies of the bodies they name, which replace the originals once all are valid.
#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "dynamics/world_state.h"
#include "geometry/checks.h"
#include "geometry/precision.h"

namespace splatcollide {
namespace {

using Fate = WorldState::Fate;

// Large enough to move the heaviest body, and small enough to sum.
constexpr float kMaxPush = 1e24F;

template <class Enum>
absl::Status SetEnum(std::string_view field, std::optional<Enum> value, Enum last, Enum& target) {
  if (!value) return absl::OkStatus();
  target = *value;
  return CheckRange(field, static_cast<int>(*value), 1, static_cast<int>(last));
}

template <class T>
absl::Status SetNumber(std::string_view field, std::optional<T> value, double low, double high,
                       T& target) {
  if (!value) return absl::OkStatus();
  target = *value;
  return CheckRange(field, *value, low, high);
}

absl::Status SetVector(std::string_view field, const std::optional<Vec3>& value, Vec3& target) {
  if (!value) return absl::OkStatus();
  target = *value;
  return CheckCoordinate(field, *value);
}

absl::Status SetProperties(const BodyProperties& p, Body& body) {
  if (p.mass && p.density) {
    return Invalid("mass", "given along with density", "one of them at most");
  }
  if (p.mass) body.density = 0;
  body.layer = p.layer.value_or(body.layer);
  body.mask = p.mask.value_or(body.mask);
  body.sensor = p.sensor.value_or(body.sensor);
  body.continuous = p.continuous.value_or(body.continuous);
  body.can_sleep = p.can_sleep.value_or(body.can_sleep);
  constexpr double kMax = kMaxCoefficient;
  for (const absl::Status& status : {
           SetEnum("kind", p.kind, BodyKind::kStatic, body.kind),
           SetEnum("response", p.response, ContactResponse::kStop, body.response),
           SetEnum("restitution_rule", p.restitution_rule, CombineRule::kMaximum,
                   body.restitution_rule),
           SetEnum("friction_rule", p.friction_rule, CombineRule::kMaximum, body.friction_rule),
           SetVector("velocity", p.velocity, body.velocity),
           SetVector("angular_velocity", p.angular_velocity, body.angular_velocity),
           SetNumber("restitution", p.restitution, 0, 1, body.restitution),
           SetNumber("friction", p.friction, 0, kMax, body.friction),
           SetNumber("rolling_resistance", p.rolling_resistance, 0, kMax, body.rolling_resistance),
           SetNumber("density", p.density, kMinMass, kMaxMass, body.density),
           SetNumber("mass", p.mass, kMinMass, kMaxMass, body.mass),
           SetNumber("linear_damping", p.linear_damping, 0, kMax, body.linear_damping),
           SetNumber("angular_damping", p.angular_damping, 0, kMax, body.angular_damping),
           SetNumber("gravity_scale", p.gravity_scale, -kMax, kMax, body.gravity_scale),
           SetNumber("locked_axes", p.locked_axes, 0, 63, body.locked_axes),
       }) {
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status CheckPush(std::string_view field, Vec3 value) {
  if (glm::all(glm::lessThanEqual(glm::abs(value), Vec3(kMaxPush)))) return absl::OkStatus();
  return Invalid(field, ToText(value), absl::StrCat("finite numbers within ±", kMaxPush));
}

// `velocity` + `change`, shortened to `limit` before it can overflow a float.
Vec3 AddWithin(Vec3 velocity, glm::dvec3 change, float limit) {
  const glm::dvec3 sum = glm::dvec3(velocity) + change;
  return Vec3(sum * (limit / std::max<double>(limit, glm::length(sum))));
}

class Editor {
 public:
  Editor(const Scene& scene, WorldState& world)
      : tuning_(scene), up_(UpOf(scene.settings())), world_(world), next_id_(world.data.next_id) {}

  absl::Status operator()(const AddBody& add) {
    Draft draft;
    draft.body.id = next_id_++;
    draft.body.shape = add.placed.shape;
    SPLATCOLLIDE_RETURN_IF_ERROR(SetProperties(add.properties, draft.body));
    SPLATCOLLIDE_RETURN_IF_ERROR(Reshape(draft.body));
    SPLATCOLLIDE_RETURN_IF_ERROR(Place(add.placed.pose, draft.body));
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckCanMove(draft.body));
    added_.push_back(std::move(draft));
    shapes_changed_ = true;
    return absl::OkStatus();
  }

  absl::Status operator()(const AddCharacter& add) {
    Draft draft{.character = Character()};
    Body& body = draft.body;
    body.id = draft.character->id = next_id_++;
    SPLATCOLLIDE_RETURN_IF_ERROR(
        MakeCharacter(add, tuning_, character_shape_, *draft.character, body));
    SPLATCOLLIDE_RETURN_IF_ERROR(SetProperties(add.properties, body));
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckCharacterBody(body));
    SPLATCOLLIDE_RETURN_IF_ERROR(Reshape(body));
    SPLATCOLLIDE_RETURN_IF_ERROR(Place({add.feet, Upright(Pose().rotation, up_)}, body));
    draft.character->drift = body.velocity;
    draft.character->driven_at_seconds = world_.data.time;
    added_.push_back(std::move(draft));
    ++added_characters_;
    shapes_changed_ = true;
    return absl::OkStatus();
  }

  absl::Status operator()(const DriveCharacter& drive) {
    Draft* draft = Find(drive.id);
    if (draft == nullptr) return Missing(drive.id);
    if (!draft->character) return Invalid("id", absl::StrCat(drive.id), "that of a character");
    return ApplyDrive(drive, tuning_, world_.data.time, *draft->character);
  }

  absl::Status operator()(const UpdateBody& update) {
    Draft* draft = Find(update.id);
    if (draft == nullptr) return Missing(update.id);
    Body& body = draft->body;
    const BodyProperties& properties = update.properties;
    const auto role = [&body] { return std::tuple(body.kind, body.sensor, body.layer, body.mask); };
    const auto old_role = role();
    SPLATCOLLIDE_RETURN_IF_ERROR(SetProperties(properties, body));
    if (draft->character) SPLATCOLLIDE_RETURN_IF_ERROR(UpdateCharacter(update, *draft));
    if (update.shape) body.shape = *update.shape;
    if (update.shape || properties.density || properties.kind) {
      SPLATCOLLIDE_RETURN_IF_ERROR(Reshape(body));
    }
    if (update.position) body.support.reset();
    if (role() != old_role) draft->fate = Fate::kDetached;
    shapes_changed_ |= update.shape || body.kind != std::get<0>(old_role);
    SPLATCOLLIDE_RETURN_IF_ERROR(Place({update.position.value_or(body.pose.position),
                                        update.rotation.value_or(body.pose.rotation)},
                                       body));
    // One that flew far by itself can still be changed in other ways.
    const bool sets_off =
        update.position || properties.kind || (properties.velocity && !body.dynamic());
    return sets_off ? CheckCanMove(body) : absl::OkStatus();
  }

  absl::Status operator()(const PushBody& push) {
    Draft* draft = Find(push.id);
    if (draft == nullptr) return Missing(push.id);
    Body& body = draft->body;
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckPush("linear", push.linear));
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckPush("angular", push.angular));
    if (push.point) SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("point", *push.point));
    if (!body.dynamic()) return absl::OkStatus();
    const glm::dvec3 linear(push.linear);
    const glm::dvec3 arm(push.point.value_or(body.center) - body.center);
    const glm::dvec3 angular = glm::dvec3(push.angular) + glm::cross(arm, linear);
    if (push.is_force) {
      body.force = AddWithin(body.force, linear, kMaxPush);
      body.torque = AddWithin(body.torque, angular, kMaxPush);
    } else {
      Vec3& velocity = draft->character ? draft->character->drift : body.velocity;
      velocity = AddWithin(velocity, glm::dvec3(body.InverseMass()) * linear, tuning_.max_speed);
      body.angular_velocity =
          AddWithin(body.angular_velocity, glm::dmat3(body.InverseInertia()) * angular, kMaxSpin);
    }
    return absl::OkStatus();
  }

  absl::Status operator()(const RemoveBody& remove) {
    Draft* draft = Find(remove.id);
    if (draft == nullptr) return Missing(remove.id);
    draft->fate = Fate::kRemoved;
    shapes_changed_ = true;
    return absl::OkStatus();
  }

  absl::Status operator()(const auto& /*joint_edit*/) { return absl::UnimplementedError("joints"); }

  std::vector<BodyId> Commit() {
    WorldData& data = world_.data;
    MakeRoom();
    std::vector<BodyId> ids;
    ids.reserve(added_.size());
    std::vector<Fate> fates;
    std::vector<BodyId>& waking_islands = world_.work.waking_islands;
    for (auto& [index, draft] : changed_) {
      Body& body = data.bodies[index];
      Wake(body, waking_islands);
      body = std::move(draft.body);
      body.asleep = false;
      Wake(body, waking_islands);
      body.edited = true;
      if (draft.character) CharacterOf(body.id) = *draft.character;
      if (draft.fate == Fate::kKept) continue;
      fates.resize(data.bodies.size(), Fate::kKept);
      fates[index] = draft.fate;
    }
    WakeIslands(data, waking_islands);
    if (!fates.empty()) world_.Drop(fates);

    for (Draft& draft : added_) {
      ids.push_back(draft.body.id);
      if (draft.fate == Fate::kRemoved) continue;
      draft.body.asleep = draft.body.kind == BodyKind::kStatic;
      if (draft.character) data.characters.push_back(*draft.character);
      data.bodies.push_back(std::move(draft.body));
      data.proxies.emplace_back();
    }
    data.next_id = next_id_;
    data.shapes_revision += shapes_changed_ ? 1 : 0;
    world_.index_valid = false;
    GiveRoomBack();
    return ids;
  }

 private:
  struct Draft {
    Body body;
    std::optional<Character> character;
    Fate fate = Fate::kKept;
  };

  static absl::Status Missing(BodyId id) {
    return absl::NotFoundError(absl::StrCat("id is ", id, "; expected a body that exists"));
  }

  Draft* Find(BodyId id) {
    const WorldData& data = world_.data;
    Draft* draft = nullptr;
    if (id >= data.next_id && id < next_id_) {
      draft = &added_[id - data.next_id];
    } else if (const std::optional<uint32_t> index = data.IndexOf(id)) {
      const auto [slot, is_new] = WithRoom(changed_).try_emplace(*index);
      draft = &slot->second;
      if (is_new) draft->body = data.bodies[*index];
      if (is_new && draft->body.is_character) draft->character = CharacterOf(id);
    }
    return draft != nullptr && draft->fate != Fate::kRemoved ? draft : nullptr;
  }

  Character& CharacterOf(BodyId id) {
    return *std::ranges::lower_bound(world_.data.characters, id, {}, &Character::id);
  }

  absl::Status UpdateCharacter(const UpdateBody& update, Draft& draft) const {
    if (update.shape) return Invalid("shape", "given for a character", "none");
    Character& character = *draft.character;
    if (update.position) {
      character.was_placed = true;
      character.footing = {};
    }
    if (update.position || update.properties.velocity) {
      character.drift =
          ClampLength(update.properties.velocity.value_or(Vec3(0)), tuning_.max_speed);
      character.lag = Vec3(0);
    }
    return CheckCharacterBody(draft.body);
  }

  absl::Status Reshape(Body& body) const {
    const double volume = body.MeasureShape();
    if (body.shape.kind() == ShapeKind::kPlane) {
      if (body.kind == BodyKind::kStatic) return absl::OkStatus();
      return Invalid("shape", "a plane", "a bounded shape, or the kind static");
    }
    if (!(volume > 0 && body.inner_radius >= tuning_.min_inner_radius)) {
      return Invalid(
          "shape", absl::StrCat(2 * body.inner_radius, " thick"),
          absl::StrCat("a size of at least ", 2 * tuning_.min_inner_radius, " in every direction"));
    }
    if (body.density == 0) return absl::OkStatus();
    const double mass = body.density * volume / std::pow<double>(tuning_.meter, 3);
    body.mass = static_cast<float>(std::clamp<double>(mass, kMinMass, kMaxMass));
    if (!body.dynamic()) return absl::OkStatus();
    return CheckRange("mass (density times the shape's volume)", mass, kMinMass, kMaxMass);
  }

  absl::Status Place(Pose pose, Body& body) const {
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("position", pose.position));
    if (!IsUnit(pose.rotation)) {
      return Invalid("rotation", ToText(pose.rotation), "a unit quaternion");
    }
    if (std::abs(glm::dot(pose.rotation, pose.rotation) - 1) > 1e-6F) {
      pose.rotation = glm::normalize(pose.rotation);
    }
    body.Place(pose);
    body.LimitVelocity(tuning_);
    return absl::OkStatus();
  }

  [[nodiscard]] absl::Status CheckCanMove(const Body& body) const {
    if (!body.dynamic() && body.velocity == Vec3(0)) return absl::OkStatus();
    return CheckPrecision("position", body.pose.position, body.radius, tuning_.meter);
  }

  // All that a commit allocates in bulk, so that running out of memory changes nothing. Room counts
  // against a server's limit, so it grows by an eighth.
  void MakeRoom() {
    WorldData& data = world_.data;
    const size_t needed = data.bodies.size() + added_.size();
    if (needed > data.bodies.capacity()) {
      data.bodies.reserve(std::max(needed, data.bodies.size() + data.bodies.size() / 8));
    }
    data.proxies.reserve(data.bodies.capacity());
    const size_t characters = data.characters.size() + added_characters_;
    if (characters > data.characters.capacity())
      data.characters.reserve(characters + characters / 8);
  }

  void GiveRoomBack() {
    WorldData& data = world_.data;
    if (data.bodies.size() >= data.bodies.capacity() / 2) return;
    world_.work.Free();
    data.bodies.shrink_to_fit();
    data.characters.shrink_to_fit();
    data.proxies.shrink_to_fit();
    data.contacts.shrink_to_fit();
    data.patches.shrink_to_fit();
  }

  Tuning tuning_;
  Vec3 up_;
  WorldState& world_;
  BodyId next_id_;
  absl::flat_hash_map<uint32_t, Draft> changed_;  // By index.
  std::vector<Draft> added_;
  size_t added_characters_ = 0;
  Shape character_shape_;  // The last one made.
  bool shapes_changed_ = false;
};

}  // namespace

absl::StatusOr<std::vector<BodyId>> World::Edit(const Scene& scene,
                                                std::span<const BodyEdit> edits) {
  Editor editor(scene, *state_);
  for (size_t i = 0; i < edits.size(); ++i) {
    Allowance::CountWork();
    if (const absl::Status status = std::visit(editor, edits[i]); !status.ok()) {
      return absl::Status(status.code(), absl::StrCat("edit ", i, ": ", status.message()));
    }
  }
  Allowance allowance;
  const Allowance::Scope scope(&allowance);
  const absl::Cleanup settle = [&] { state_->metered_bytes += allowance.bytes(); };
  return editor.Commit();
}

}  // namespace splatcollide
