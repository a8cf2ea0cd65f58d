#include "service/watch_changes.h"

#include <algorithm>
#include <cassert>

namespace splatcollide::server {
namespace {

auto Fields(const BodyState& b) {
  return std::tie(b.pose.position, b.pose.rotation, b.velocity, b.angular_velocity, b.asleep,
                  b.on_assumed_ground);
}
auto Fields(const CharacterState& c) {
  return std::tie(c.grounded, c.ground_normal, c.ground_body, c.ground_velocity, c.unknown_ahead,
                  c.stuck, c.sequence);
}
auto Fields(const JointState& j) {
  return std::tie(j.position, j.speed, j.force, j.torque, j.anchor, j.anchor_b, j.axis);
}
auto Fields(const ContactPoint& c) {
  return std::tie(c.point, c.normal, c.body, c.other, c.depth, c.impulse, c.source);
}

// Its time since a drive otherwise grows with every tick, which a watcher can work out for itself.
bool WasDriven(const CharacterState& now, const CharacterState& before) {
  return now.driven_seconds < before.driven_seconds ||
         (before.driven_seconds == 0 && now.driven_seconds > 0);
}

// Calls visit(row, its earlier self or null) for each of `now`, and returns the ids that are gone.
// Both lists are in order of id.
template <typename Earlier, typename Row>
std::vector<uint64_t> Match(const std::vector<Earlier>& before, const std::vector<Row>& now,
                            const auto& visit) {
  assert(std::ranges::is_sorted(now, {}, &Row::id));
  std::vector<uint64_t> gone;
  auto earlier = before.begin();
  for (const Row& row : now) {
    for (; earlier != before.end() && earlier->id < row.id; ++earlier) gone.push_back(earlier->id);
    visit(row, earlier != before.end() && earlier->id == row.id ? &*earlier++ : nullptr);
  }
  for (; earlier != before.end(); ++earlier) gone.push_back(earlier->id);
  return gone;
}

template <typename Row>
uint64_t BytesOf(const std::vector<Row>& rows) {
  return rows.capacity() * sizeof(Row);
}

}  // namespace

absl::StatusOr<bool> WatchChanges::Write(const World& world, std::vector<ContactPoint> contacts,
                                         v1::WatchResponse& update) {
  WriteStates(world, update);
  if (request_.include_shapes() || request_.include_properties()) {
    RETURN_IF_ERROR(WriteLooks(world, update));
  }
  if (request_.include_joints()) RETURN_IF_ERROR(WriteChangedJoints(world, update));
  const auto same = [](const auto& a, const auto& b) { return Fields(a) == Fields(b); };
  if (request_.include_contacts() &&
      (is_first_ || !std::ranges::equal(contacts, contacts_, same))) {
    RETURN_IF_ERROR(WriteContacts(call_, *update.mutable_contacts(), contacts, writer_));
    contacts_ = std::move(contacts);
  }
  update.set_partial(!std::exchange(is_first_, false));

  const uint64_t bytes = BytesOf(bodies_) + BytesOf(characters_) + BytesOf(looks_) +
                         BytesOf(joints_) + BytesOf(contacts_);
  RETURN_IF_ERROR(
      memory_.Resize("the bytes in use with this watch", bytes > kSmallCallBytes ? bytes : 0));
  return update.has_bodies() || update.has_removed_ids() || update.has_shapes() ||
         update.has_descriptions() || update.has_joints() || update.has_removed_joint_ids() ||
         update.has_contacts();
}

void WatchChanges::WriteStates(const World& world, v1::WatchResponse& update) {
  std::vector<CharacterState> characters = world.Characters();
  std::vector<BodyId> changed_characters;
  Match(characters_, characters, [&](const CharacterState& now, const CharacterState* before) {
    if (before == nullptr || Fields(now) != Fields(*before) || WasDriven(now, *before)) {
      changed_characters.push_back(now.id);
    }
  });
  std::vector<BodyState> bodies = world.States();
  std::vector<BodyState> changed;
  const auto gone = Match(bodies_, bodies, [&](const BodyState& now, const BodyState* before) {
    if (before == nullptr || Fields(now) != Fields(*before) ||
        std::ranges::binary_search(changed_characters, now.id)) {
      changed.push_back(now);
    }
  });
  if (is_first_ || !changed.empty()) {
    WriteBodies(*update.mutable_bodies(), changed, CharactersAmong(changed, characters), writer_);
  }
  if (!gone.empty()) writer_.Write(update.mutable_removed_ids(), gone);
  bodies_ = std::move(bodies);
  characters_ = std::move(characters);
}

absl::Status WatchChanges::WriteLooks(const World& world, v1::WatchResponse& update) {
  if (!is_first_ && descriptions_revision_ == world.descriptions_revision()) {
    return absl::OkStatus();
  }
  std::vector<Look> looks;
  std::vector<BodyDescription> changed;
  std::vector<BodyId> reshaped_ids;
  std::vector<BodyShape> shapes;
  Match(looks_, world.Descriptions(), [&](const BodyDescription& now, const Look* before) {
    const BodyShape shape{now.shape, now.properties.kind.value()};
    looks.push_back({now.id, shape});
    if (before == nullptr || now.revision > descriptions_revision_) changed.push_back(now);
    if (before == nullptr || shape.kind != before->shape.kind ||
        IdentityOf(shape.shape) != IdentityOf(before->shape.shape)) {
      reshaped_ids.push_back(now.id);
      shapes.push_back(shape);
    }
  });
  looks_ = std::move(looks);
  descriptions_revision_ = world.descriptions_revision();
  if (request_.include_shapes() && (is_first_ || !shapes.empty())) {
    RETURN_IF_ERROR(WriteShapes(call_, *update.mutable_shapes(), shapes, writer_));
    writer_.Write(update.mutable_shapes()->mutable_ids(), reshaped_ids);
  }
  if (!request_.include_properties() || (!is_first_ && changed.empty())) return absl::OkStatus();
  return WriteDescriptions(call_, *update.mutable_descriptions(), changed, writer_);
}

absl::Status WatchChanges::WriteChangedJoints(const World& world, v1::WatchResponse& update) {
  std::vector<JointState> joints = world.Joints();
  std::vector<JointState> changed;
  const auto gone = Match(joints_, joints, [&](const JointState& now, const JointState* before) {
    if (before == nullptr || Fields(now) != Fields(*before)) changed.push_back(now);
  });
  joints_ = std::move(joints);
  if (!gone.empty()) writer_.Write(update.mutable_removed_joint_ids(), gone);
  if (!is_first_ && changed.empty()) return absl::OkStatus();
  return WriteJoints(call_, *update.mutable_joints(), changed, writer_);
}

}  // namespace splatcollide::server
