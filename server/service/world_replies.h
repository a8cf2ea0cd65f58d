// Bodies, joints, contacts and events as the columns of a reply.
#pragma once

#include <span>
#include <tuple>

#include "service/call.h"
#include "service/columns.h"
#include "splatcollide/v1/bodies.pb.h"

namespace splatcollide::server {

// What a row takes as the core's struct, in a message and as its bytes.
inline constexpr uint64_t kReplyBytesPerBody = 256;
inline constexpr uint64_t kReplyBytesPerEvent = 192;
inline constexpr uint64_t kReplyBytesPerJoint = 384;
inline constexpr uint64_t kReplyBytesPerContact = 192;

// Equal for copies of one shape, while any of them lives.
inline auto IdentityOf(const Shape& shape) {
  const Vec3 size = shape.half_extents();  // Also a capsule's length and a plane's normal.
  return std::tuple(shape.kind(), shape.radius(), size.x, size.y, size.z, shape.data());
}

// For a MoveCharactersResponse or CharacterStates.
void WriteFooting(auto& out, const auto& rows, const ColumnWriter& writer) {
  writer.Write(out.mutable_grounded(), rows, &CharacterResult::grounded);
  writer.Write(out.mutable_ground_normals(), rows, &CharacterResult::ground_normal);
  writer.Write(out.mutable_ground_body_ids(), rows, &CharacterResult::ground_body);
  writer.Write(out.mutable_ground_velocities(), rows, &CharacterResult::ground_velocity);
  writer.Write(out.mutable_unknown_ahead(), rows, &CharacterResult::unknown_ahead);
  writer.Write(out.mutable_stuck(), rows, &CharacterResult::stuck);
}

void WriteTime(auto& out, const World& world) {
  out.set_tick(world.tick());
  out.set_time(world.time());
}

void WriteBodies(v1::BodyStates& out, std::span<const BodyState> bodies,
                 std::span<const CharacterState> characters, const ColumnWriter& writer);
void WriteBodies(v1::BodyStates& out, const World& world, const ColumnWriter& writer);
// Without `all_kinds` it leaves out the kinds that older clients cannot read.
void WriteEvents(v1::Events& out, const StepEvents& events, bool all_kinds,
                 const ColumnWriter& writer);

// These reserve what they take.
absl::Status WriteShapes(Call& call, v1::BodyShapes& out, std::span<const BodyShape> bodies,
                         const ColumnWriter& writer);
absl::Status WriteDescriptions(Call& call, v1::BodyDescriptions& out,
                               std::span<const BodyDescription> bodies, const ColumnWriter& writer);
absl::Status WriteJoints(Call& call, v1::JointStates& out, std::span<const JointState> joints,
                         const ColumnWriter& writer);
absl::Status WriteContacts(Call& call, v1::Contacts& out, std::span<const ContactPoint> contacts,
                           const ColumnWriter& writer);

// The row with `id`, of rows in order of id; null if there is none.
template <typename Row>
const Row* FindRow(const std::vector<Row>& rows, uint64_t id) {
  const auto found = std::ranges::lower_bound(rows, id, {}, &Row::id);
  return found != rows.end() && found->id == id ? &*found : nullptr;
}

std::vector<BodyShape> ShapesOf(std::span<const BodyDescription> bodies);
// The characters among `bodies`, in their order.
std::vector<CharacterState> CharactersAmong(std::span<const BodyState> bodies,
                                            const std::vector<CharacterState>& characters);
// Keeps the first of each id.
void DropRepeats(std::vector<uint64_t>& ids);

}  // namespace splatcollide::server
