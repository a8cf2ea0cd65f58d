// Reading bodies, joints and contacts without stepping.
#include <absl/strings/str_cat.h>

#include "service/handlers.h"
#include "service/request_reader.h"
#include "service/world_replies.h"

namespace splatcollide::server::rpc {
namespace {

using Selection = std::optional<std::vector<uint64_t>>;  // Unset is all.

Status UnknownId(size_t row, uint64_t id, const char* of_what) {
  return absl::NotFoundError(
      absl::StrCat("ids row ", row, " is ", id, "; expected the id of a ", of_what));
}

template <typename Row>
absl::StatusOr<std::vector<Row>> Select(std::vector<Row> all, const Selection& ids,
                                        const char* of_what) {
  if (!ids) return all;
  std::vector<Row> rows;
  for (const uint64_t id : *ids) {
    const Row* row = FindRow(all, id);
    if (row == nullptr) return UnknownId(rows.size(), id, of_what);
    rows.push_back(*row);
  }
  return rows;
}

// Calls read(world, ids, writer) with the request's `ids`, and states the time.
Status ReadSelected(Call& call, const auto& request, auto& response, const auto& read) {
  RequestReader reader(call, nullptr);
  Selection ids;
  if (request.has_ids()) {
    ASSIGN_OR_RETURN(ids, reader.ReadIds("ids", request.ids()));
  }
  return call.session().ReadWorld(call.cancelled(), false, [&](const World& world, const auto&) {
    WriteTime(response, world);
    return read(world, ids, reader.Writer(request.form()));
  });
}

// The ids must be bodies'. A list may repeat one with long user data, so each row is reserved.
absl::StatusOr<std::vector<BodyDescription>> Describe(Call& call, const World& world,
                                                      const Selection& ids) {
  if (!ids) return world.Descriptions();
  std::vector<BodyDescription> bodies;
  for (const BodyId id : *ids) {
    const BodyProperties& properties = bodies.emplace_back(world.Describe(id).value()).properties;
    RETURN_IF_ERROR(call.Reserve(sizeof(BodyDescription) + properties.name.value().size() +
                                 properties.user_data.value().size()));
  }
  return bodies;
}

}  // namespace

Status GetBodies(Call& call, const v1::GetBodiesRequest& request, v1::GetBodiesResponse& response) {
  const auto read = [&](const World& world, const Selection& ids, const ColumnWriter& writer) {
    RETURN_IF_ERROR(call.ReserveCopy(world.body_count() * kReplyBytesPerBody));
    ASSIGN_OR_RETURN(const auto bodies, Select(world.States(), ids, "body"));
    WriteBodies(*response.mutable_bodies(), bodies, CharactersAmong(bodies, world.Characters()),
                writer);
    if (!request.include_shapes() && !request.include_properties()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto descriptions, Describe(call, world, ids));
    if (request.include_shapes()) {
      RETURN_IF_ERROR(
          WriteShapes(call, *response.mutable_shapes(), ShapesOf(descriptions), writer));
    }
    if (!request.include_properties()) return absl::OkStatus();
    return WriteDescriptions(call, *response.mutable_descriptions(), descriptions, writer);
  };
  return ReadSelected(call, request, response, read);
}

Status GetJoints(Call& call, const v1::GetJointsRequest& request, v1::GetJointsResponse& response) {
  const auto read = [&](const World& world, const Selection& ids, const ColumnWriter& writer) {
    ASSIGN_OR_RETURN(const auto joints, Select(world.Joints(), ids, "joint"));
    return WriteJoints(call, *response.mutable_joints(), joints, writer);
  };
  return ReadSelected(call, request, response, read);
}

Status GetContacts(Call& call, const v1::GetContactsRequest& request,
                   v1::GetContactsResponse& response) {
  const auto read = [&](const World& world, Selection& ids, const ColumnWriter& writer) {
    if (!ids) return WriteContacts(call, *response.mutable_contacts(), world.Contacts(), writer);
    RETURN_IF_ERROR(Select(world.States(), ids, "body").status());
    DropRepeats(*ids);  // Or else the reply would have no bound.
    ASSIGN_OR_RETURN(const auto contacts, world.Contacts(*ids));
    return WriteContacts(call, *response.mutable_contacts(), contacts, writer);
  };
  return ReadSelected(call, request, response, read);
}

}  // namespace splatcollide::server::rpc
