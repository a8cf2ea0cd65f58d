#include "service/world_replies.h"

#include <map>
#include <unordered_set>

#include "service/properties.h"
#include "service/request_reader.h"

namespace splatcollide::server {
namespace {

// In a message and as its bytes.
uint64_t ReplyBytes(const Shape& shape) {
  constexpr uint64_t kBytesPerShape = 256;
  uint64_t bytes = kBytesPerShape +
                   2 * (shape.hull_vertices().size_bytes() + shape.mesh_vertices().size_bytes() +
                        shape.mesh_triangles().size_bytes());
  for (const PlacedShape& part : shape.parts()) bytes += ReplyBytes(part.shape);
  return bytes;
}

}  // namespace

void WriteBodies(v1::BodyStates& out, std::span<const BodyState> bodies,
                 std::span<const CharacterState> characters, const ColumnWriter& writer) {
  writer.Write(out.mutable_ids(), bodies, &BodyState::id);
  writer.Write(out.mutable_positions(), bodies, [](const BodyState& b) { return b.pose.position; });
  writer.Write(out.mutable_rotations(), bodies,
               [](const BodyState& b) { return ToXyzw(b.pose.rotation); });
  writer.Write(out.mutable_velocities(), bodies, &BodyState::velocity);
  writer.Write(out.mutable_angular_velocities(), bodies, &BodyState::angular_velocity);
  writer.Write(out.mutable_asleep(), bodies, &BodyState::asleep);
  writer.Write(out.mutable_on_assumed_ground(), bodies, &BodyState::on_assumed_ground);
  if (characters.empty()) return;
  v1::CharacterStates& walkers = *out.mutable_characters();
  writer.Write(walkers.mutable_ids(), characters, &CharacterState::id);
  WriteFooting(walkers, characters, writer);
  writer.Write(walkers.mutable_sequences(), characters, &CharacterState::sequence);
  writer.Write(walkers.mutable_driven_seconds(), characters, &CharacterState::driven_seconds);
}

void WriteBodies(v1::BodyStates& out, const World& world, const ColumnWriter& writer) {
  WriteBodies(out, world.States(), world.Characters(), writer);
}

void WriteEvents(v1::Events& out, const StepEvents& events, bool all_kinds,
                 const ColumnWriter& writer) {
  std::vector<Event> known;
  if (!all_kinds) {
    std::ranges::copy_if(events.events, std::back_inserter(known),
                         [](const Event& event) { return event.kind < EventKind::kJointBroke; });
  }
  const std::vector<Event>& rows = all_kinds ? events.events : known;
  writer.Write(out.mutable_kinds(), rows, &Event::kind);
  writer.Write(out.mutable_ticks(), rows, &Event::tick);
  writer.Write(out.mutable_body_ids(), rows, &Event::body);
  writer.Write(out.mutable_other_ids(), rows, &Event::other);
  writer.Write(out.mutable_points(), rows, &Event::point);
  writer.Write(out.mutable_normals(), rows, &Event::normal);
  writer.Write(out.mutable_impulses(), rows, &Event::impulse);
  writer.Write(out.mutable_joint_ids(), rows, &Event::joint);
  out.set_dropped(events.dropped);
}

absl::Status WriteShapes(Call& call, v1::BodyShapes& out, std::span<const BodyShape> bodies,
                         const ColumnWriter& writer) {
  std::map<decltype(IdentityOf(Shape())), uint32_t> known;
  std::vector<uint32_t> indices;
  for (const BodyShape& body : bodies) {
    const auto [place, is_new] = known.try_emplace(IdentityOf(body.shape), known.size());
    indices.push_back(place->second);
    if (!is_new) continue;
    RETURN_IF_ERROR(call.Reserve(ReplyBytes(body.shape)));
    Write(out.add_shapes(), body.shape, writer);
  }
  writer.Write(out.mutable_shape_indices(), indices);
  writer.Write(out.mutable_kinds(), bodies,
               [](const BodyShape& b) { return static_cast<uint32_t>(b.kind); });
  return absl::OkStatus();
}

absl::Status WriteDescriptions(Call& call, v1::BodyDescriptions& out,
                               std::span<const BodyDescription> bodies,
                               const ColumnWriter& writer) {
  constexpr uint64_t kBytesPerDescription = 640;
  constexpr uint64_t kCopiesOfText = 3;  // The core's, the message's and its bytes.
  uint64_t bytes = 0;
  for (const BodyDescription& body : bodies) {
    const BodyProperties& properties = body.properties;
    bytes += kBytesPerDescription +
             kCopiesOfText * (properties.name.value().size() + properties.user_data.value().size());
  }
  RETURN_IF_ERROR(call.ReserveCopy(bytes));
  writer.Write(out.mutable_ids(), bodies, &BodyDescription::id);
  WriteProperties(out, bodies, writer);
  writer.Write(out.mutable_editable(), bodies, [&](const BodyDescription& body) {
    return call.grant().MayEdit(body.properties.owner.value());
  });
  return absl::OkStatus();
}

absl::Status WriteJoints(Call& call, v1::JointStates& out, std::span<const JointState> joints,
                         const ColumnWriter& writer) {
  RETURN_IF_ERROR(call.ReserveCopy(joints.size() * kReplyBytesPerJoint));
  writer.Write(out.mutable_ids(), joints, &JointState::id);
  writer.Write(out.mutable_kinds(), joints,
               [](const JointState& joint) { return static_cast<uint32_t>(joint.kind); });
  writer.Write(out.mutable_a(), joints, &JointState::a);
  writer.Write(out.mutable_b(), joints, &JointState::b);
  writer.Write(out.mutable_positions(), joints, &JointState::position);
  writer.Write(out.mutable_speeds(), joints, &JointState::speed);
  writer.Write(out.mutable_forces(), joints, &JointState::force);
  writer.Write(out.mutable_torques(), joints, &JointState::torque);
  writer.Write(out.mutable_anchors(), joints, &JointState::anchor);
  writer.Write(out.mutable_anchors_b(), joints, &JointState::anchor_b);
  writer.Write(out.mutable_axes(), joints, &JointState::axis);
  return absl::OkStatus();
}

absl::Status WriteContacts(Call& call, v1::Contacts& out, std::span<const ContactPoint> contacts,
                           const ColumnWriter& writer) {
  RETURN_IF_ERROR(call.ReserveCopy(contacts.size() * kReplyBytesPerContact));
  writer.Write(out.mutable_points(), contacts, &ContactPoint::point);
  writer.Write(out.mutable_normals(), contacts, &ContactPoint::normal);
  writer.Write(out.mutable_body_ids(), contacts, &ContactPoint::body);
  writer.Write(out.mutable_other_ids(), contacts, &ContactPoint::other);
  writer.Write(out.mutable_depths(), contacts, &ContactPoint::depth);
  writer.Write(out.mutable_impulses(), contacts, &ContactPoint::impulse);
  writer.Write(out.mutable_sources(), contacts, &ContactPoint::source);
  return absl::OkStatus();
}

std::vector<BodyShape> ShapesOf(std::span<const BodyDescription> bodies) {
  std::vector<BodyShape> shapes;
  for (const BodyDescription& body : bodies) {
    shapes.push_back({body.shape, body.properties.kind.value()});
  }
  return shapes;
}

std::vector<CharacterState> CharactersAmong(std::span<const BodyState> bodies,
                                            const std::vector<CharacterState>& characters) {
  std::vector<CharacterState> among;
  for (const BodyState& body : bodies) {
    if (const CharacterState* character = FindRow(characters, body.id)) among.push_back(*character);
  }
  return among;
}

void DropRepeats(std::vector<uint64_t>& ids) {
  std::unordered_set<uint64_t> seen;
  std::erase_if(ids, [&](uint64_t id) { return !seen.insert(id).second; });
}

}  // namespace splatcollide::server
