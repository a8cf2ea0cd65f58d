// Checks edits, and makes them on drafts.
#include <absl/strings/cord.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "dynamics/body_properties.h"
#include "dynamics/drafts.h"
#include "geometry/checks.h"
#include "geometry/precision.h"

namespace splatcollide {
namespace {

using Fate = WorldState::Fate;

// The payloads of an edit's error.
constexpr const char* kIndexPayload = "splatcollide/edit-index";
constexpr const char* kReasonPayload = "splatcollide/edit-reason";

absl::Status OfEdit(size_t index, const absl::Status& cause) {
  absl::Status status(cause.code(), absl::StrCat("edit ", index, ": ", cause.message()));
  // Named, since Cord's constructor from a temporary string does not link under Clang on Debian 12.
  const std::string digits = absl::StrCat(index);
  status.SetPayload(kIndexPayload, absl::Cord(digits));
  status.SetPayload(kReasonPayload, absl::Cord(cause.message()));
  return status;
}

absl::Status Missing(std::string_view field, uint64_t id, std::string_view thing = "body") {
  return absl::NotFoundError(absl::StrCat(std::string(field), " is ", id, "; expected a ",
                                          std::string(thing), " that exists"));
}

// That in which two bodies can be joined. `b` is null for the scene.
std::optional<WorldId> CommonWorld(const Body& a, const Body* b) {
  if (b == nullptr || b->world == kEveryWorld || b->world == a.world) return a.world;
  return a.world == kEveryWorld ? std::optional(b->world) : std::nullopt;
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

absl::Status SetLastingForce(const PushBody& push, Body& body) {
  if (!push.is_force) return Invalid("lasting", "true for an impulse", "a force");
  std::optional<LastingForce> lasting;
  if (push.linear != Vec3(0) || push.angular != Vec3(0)) {
    lasting = {push.linear, push.angular};
    if (push.point) lasting->point = ToLocal(body.pose, *push.point);
  }
  Keep(body, &BodyExtras::lasting, lasting);
  return absl::OkStatus();
}

class Editor {
 public:
  Editor(const Scene& scene, const WorldSet& set)
      : tuning_(scene),
        up_(UpOf(set.SettingsIn(scene))),
        set_(set),
        drafts_{.ledger = set.ledger} {}

  absl::Status Apply(size_t index, const BodyEdit& edit) {
    edit_index_ = index;
    const absl::Status status = std::visit(*this, edit);
    return status.ok() ? status : OfEdit(index, status);
  }

  absl::StatusOr<Drafts> Finish() {
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckCopies());
    // A joint goes with its bodies, to another world or out of it.
    if (changed_worlds_) {
      set_.ForEachJoint([&](const WorldData&, const Joint& joint) {
        if (body_places_.contains(joint.a) || body_places_.contains(joint.b)) FindJoint(joint.id);
      });
    }
    for (JointDraft& draft : drafts_.joints) SPLATCOLLIDE_RETURN_IF_ERROR(FollowBodies(draft));
    if (shapes_changed_) drafts_.ledger.shapes_revision = set_.ledger.shapes_revision + 1;
    return std::move(drafts_);
  }

  absl::Status operator()(const AddBody& add) {
    Body& body = NewDraft().body;
    body.shape = add.placed.shape;
    SPLATCOLLIDE_RETURN_IF_ERROR(SetProperties(add.properties, body));
    SPLATCOLLIDE_RETURN_IF_ERROR(Reshape(body));
    SPLATCOLLIDE_RETURN_IF_ERROR(Place(add.placed.pose, body));
    return CheckCanMove(body);
  }

  absl::Status operator()(const AddCharacter& add) {
    BodyDraft& draft = NewDraft();
    Body& body = draft.body;
    Character& character = draft.character.emplace(Character{.id = body.id});
    SPLATCOLLIDE_RETURN_IF_ERROR(MakeCharacter(add, tuning_, character_shape_, character, body));
    SPLATCOLLIDE_RETURN_IF_ERROR(SetProperties(add.properties, body));
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckCharacterBody(body));
    SPLATCOLLIDE_RETURN_IF_ERROR(Reshape(body));
    SPLATCOLLIDE_RETURN_IF_ERROR(Place({add.feet, Upright(Pose().rotation, up_)}, body));
    character.drift = body.velocity;
    character.driven_at_seconds = set_.Main().data.clock.time;
    return absl::OkStatus();
  }

  absl::Status operator()(const DriveCharacter& drive) {
    BodyDraft* draft = Find(drive.id);
    if (draft == nullptr) return Missing("id", drive.id);
    if (!draft->character) return Invalid("id", absl::StrCat(drive.id), "that of a character");
    return ApplyDrive(drive, tuning_, set_.Main().data.clock.time, *draft->character);
  }

  absl::Status operator()(const UpdateBody& update) {
    BodyDraft* draft = Find(update.id);
    if (draft == nullptr) return Missing("id", update.id);
    Body& body = draft->body;
    const BodyProperties& properties = update.properties;
    const auto role = [&body] {
      return std::tuple(body.kind, body.sensor, body.layer, body.mask, body.world,
                        body.is_surface());
    };
    const auto old_role = role();
    SPLATCOLLIDE_RETURN_IF_ERROR(SetProperties(properties, body));
    if (draft->character) SPLATCOLLIDE_RETURN_IF_ERROR(UpdateCharacter(update, *draft));
    if (update.shape) body.shape = *update.shape;
    if (update.shape || properties.density || properties.kind || properties.center_of_mass) {
      SPLATCOLLIDE_RETURN_IF_ERROR(Reshape(body));
    }
    if (update.position) body.support.reset();
    if (update.position || update.rotation) body.force = body.torque = Vec3(0);
    if (role() != old_role) draft->fate = Fate::kDetached;
    if (update.shape || HasLastingProperty(properties)) body.revision = NoteDescriptionChange();
    if (properties.world) draft->world_edit = edit_index_;
    changed_worlds_ |= properties.world.has_value();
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
    BodyDraft* draft = Find(push.id);
    if (draft == nullptr) return Missing("id", push.id);
    Body& body = draft->body;
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckPush("linear", push.linear));
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckPush("angular", push.angular));
    if (push.point) SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("point", *push.point));
    if (push.lasting) return SetLastingForce(push, body);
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
    BodyDraft* draft = Find(remove.id);
    if (draft == nullptr) return Missing("id", remove.id);
    draft->fate = Fate::kRemoved;
    shapes_changed_ = true;
    NoteDescriptionChange();
    return absl::OkStatus();
  }

  absl::Status operator()(const AddJoint& add) {
    const Body* a = PeekBody(add.a);
    const Body* b = PeekBody(add.b);
    if (a == nullptr) return Missing("a", add.a);
    if (b == nullptr && add.b != 0) return Missing("b", add.b);
    if (a == b) return Invalid("b", absl::StrCat(add.b), "another body than a, or 0 for the scene");
    if (!CommonWorld(*a, b)) {
      return Invalid("b", absl::StrCat(add.b, ", of world ", b->world),
                     absl::StrCat("a body of a's world, ", a->world, ", or of world -1"));
    }
    Joint joint{.id = TakeId()};
    SPLATCOLLIDE_RETURN_IF_ERROR(MakeJoint(add, *a, b, joint));
    WithRoom(joint_places_)[joint.id] = drafts_.joints.size();
    drafts_.joints.push_back({joint});
    return absl::OkStatus();
  }

  absl::Status operator()(const UpdateJoint& update) {
    JointDraft* draft = FindJoint(update.id);
    if (draft == nullptr) return Missing("id", update.id, "joint");
    return SetJointProperties(update.properties, draft->joint);
  }

  absl::Status operator()(const RemoveJoint& remove) {
    JointDraft* draft = FindJoint(remove.id);
    if (draft == nullptr) return Missing("id", remove.id, "joint");
    draft->removed = true;
    NoteDescriptionChange();
    return absl::OkStatus();
  }

 private:
  uint64_t NoteDescriptionChange() {
    return drafts_.ledger.descriptions_revision = set_.ledger.descriptions_revision + 1;
  }

  uint64_t TakeId() {
    NoteDescriptionChange();
    return drafts_.added_ids.emplace_back(drafts_.ledger.next_id++);
  }

  BodyDraft& NewDraft() {
    BodyDraft& draft =
        drafts_.bodies.emplace_back(BodyDraft{.body = NewBody(), .world_edit = edit_index_});
    draft.body.id = TakeId();
    draft.body.revision = NoteDescriptionChange();
    WithRoom(body_places_)[draft.body.id] = drafts_.bodies.size() - 1;
    shapes_changed_ = true;
    return draft;
  }

  // As the edits so far have left it. Unlike Find, this does not count as a change to it.
  [[nodiscard]] const Body* PeekBody(BodyId id) const {
    if (const auto place = body_places_.find(id); place != body_places_.end()) {
      const BodyDraft& draft = drafts_.bodies[place->second];
      return draft.fate == Fate::kRemoved ? nullptr : &draft.body;
    }
    const std::optional<Address> at = set_.FindBody(id);
    return at ? &at->world->data.bodies[at->index] : nullptr;
  }

  BodyDraft* Find(BodyId id) {
    if (const auto place = body_places_.find(id); place != body_places_.end()) {
      BodyDraft& draft = drafts_.bodies[place->second];
      return draft.fate == Fate::kRemoved ? nullptr : &draft;
    }
    const std::optional<Address> at = set_.FindBody(id);
    if (!at) return nullptr;
    const WorldData& data = at->world->data;
    WithRoom(body_places_)[id] = drafts_.bodies.size();
    BodyDraft& draft = drafts_.bodies.emplace_back(
        BodyDraft{.body = data.bodies[at->index], .old_world = at->world->id});
    if (draft.body.is_character) draft.character = data.characters[*IndexById(data.characters, id)];
    return &draft;
  }

  [[nodiscard]] bool HasItsBodies(const Joint& joint) const {
    return PeekBody(joint.a) != nullptr && (joint.b == 0 || PeekBody(joint.b) != nullptr);
  }

  JointDraft* FindJoint(JointId id) {
    if (!joint_places_.contains(id)) {
      const std::optional<Address> at = set_.FindJoint(id);
      if (!at) return nullptr;
      WithRoom(joint_places_)[id] = drafts_.joints.size();
      drafts_.joints.push_back({at->world->data.joints[at->index], at->world->id, at->world->id});
    }
    JointDraft& draft = drafts_.joints[joint_places_.at(id)];
    return !draft.removed && HasItsBodies(draft.joint) ? &draft : nullptr;
  }

  absl::Status FollowBodies(JointDraft& draft) const {
    const Joint& joint = draft.joint;
    draft.removed |= !HasItsBodies(joint);
    if (draft.removed) return absl::OkStatus();
    const Body& a = *PeekBody(joint.a);
    const Body* b = PeekBody(joint.b);
    if (const std::optional<WorldId> world = CommonWorld(a, b)) {
      draft.world = *world;
      return absl::OkStatus();
    }
    size_t edit = 0;
    for (const BodyId id : {joint.a, joint.b}) {
      if (body_places_.contains(id))
        edit = std::max(edit, drafts_.bodies[body_places_.at(id)].world_edit);
    }
    return OfEdit(
        edit,
        Invalid("world",
                absl::StrCat(a.world, " for body ", a.id, " and ", b->world, " for body ", b->id),
                absl::StrCat("one world for both, as joint ", joint.id, " joins them")));
  }

  [[nodiscard]] absl::Status CheckCopies() const {
    size_t shared = set_.SharedCount();
    absl::flat_hash_set<WorldId> new_worlds;
    std::optional<size_t> last_edit;
    for (const BodyDraft& draft : drafts_.bodies) {
      const WorldId world = draft.body.world;
      if (draft.fate == Fate::kRemoved || draft.old_world == world) continue;
      if (world == kEveryWorld) {
        ++shared;
      } else if (set_.Find(world) != nullptr || !WithRoom(new_worlds).insert(world).second) {
        continue;
      }
      last_edit = std::max(last_edit.value_or(0), draft.world_edit);
    }
    const size_t worlds =
        set_.worlds.size() + new_worlds.size() - (set_.Find(kEveryWorld) != nullptr ? 1 : 0);
    if (!last_edit || shared * worlds <= World::kMaxSharedCopies) return absl::OkStatus();
    return OfEdit(*last_edit, absl::ResourceExhaustedError(
                                  absl::StrCat("world makes ", worlds, " worlds that each copy ",
                                               shared, " bodies of world -1; expected at most ",
                                               World::kMaxSharedCopies, " copies")));
  }

  absl::Status UpdateCharacter(const UpdateBody& update, BodyDraft& draft) const {
    if (update.shape) return Invalid("shape", "given for a character", "none");
    Character& character = *draft.character;
    if (update.position || draft.body.world != draft.old_world) {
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
    if (body.shape.kind() == ShapeKind::kTriangleMesh) {
      if (!body.dynamic()) return absl::OkStatus();
      return Invalid("shape", "a triangle mesh",
                     "a hull or a compound, or the kind static or kinematic");
    }
    if (!(volume > 0 && body.inner_radius >= tuning_.min_inner_radius)) {
      return Invalid(
          "shape", absl::StrCat(2 * body.inner_radius, " thick"),
          absl::StrCat("a size of at least ", 2 * tuning_.min_inner_radius, " in every direction"));
    }
    if (!body.density) return absl::OkStatus();
    const double mass = *body.density * volume / std::pow<double>(tuning_.meter, 3);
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

  Tuning tuning_;
  Vec3 up_;
  const WorldSet& set_;
  Drafts drafts_;
  absl::flat_hash_map<BodyId, size_t> body_places_;  // In the drafts.
  absl::flat_hash_map<JointId, size_t> joint_places_;
  size_t edit_index_ = 0;
  Shape character_shape_;  // The last one made.
  bool shapes_changed_ = false;
  bool changed_worlds_ = false;
};

}  // namespace

absl::StatusOr<Drafts> DraftEdits(const Scene& scene, const WorldSet& set,
                                  std::span<const BodyEdit> edits) {
  Editor editor(scene, set);
  for (size_t i = 0; i < edits.size(); ++i) {
    Allowance::CountWork();
    SPLATCOLLIDE_RETURN_IF_ERROR(editor.Apply(i, edits[i]));
  }
  return editor.Finish();
}

absl::StatusOr<std::vector<BodyId>> World::Edit(const Scene& scene,
                                                std::span<const BodyEdit> edits) {
  absl::StatusOr<Drafts> drafts = DraftEdits(scene, *state_, edits);
  SPLATCOLLIDE_RETURN_IF_ERROR(drafts.status());
  state_->Metering([&] {
    Commit(*drafts, *state_);
    state_->Tidy();
  });
  return std::move(drafts->added_ids);
}

std::optional<size_t> FailedEditIndex(const absl::Status& status) {
  const auto payload = status.GetPayload(kIndexPayload);
  size_t index = 0;
  if (!payload || !absl::SimpleAtoi(std::string(*payload), &index)) return std::nullopt;
  return index;
}

std::string FailedEditReason(const absl::Status& status) {
  return std::string(status.GetPayload(kReasonPayload).value_or(absl::Cord(status.message())));
}

}  // namespace splatcollide
