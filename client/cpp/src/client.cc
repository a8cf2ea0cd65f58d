#include "splatcollide/client.h"

#include "absl/strings/str_cat.h"

namespace splatcollide::client {
namespace {

constexpr size_t kMaxSessionNameBytes = 128;

// A long name would overflow the routing header before the server could explain.
absl::Status CheckName(std::string_view name) {
  if (!name.empty() && name.size() <= kMaxSessionNameBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("session: the name has ", name.size(),
                                                 " bytes; expected 1 to ", kMaxSessionNameBytes));
}

template <typename Response, typename Request>
auto Ask(const Session& session, Request request) -> absl::StatusOr<decltype(Unpack(Response()))> {
  const auto reply = session.Call<Response>(std::move(request));
  if (!reply.ok()) return reply.status();
  return Unpack(*reply);
}

absl::StatusOr<QueryResult> Query(const Session& session, v1::ShapeBatch shapes,
                                  const QueryOptions& options) {
  return Ask<v1::QueryResponse>(session, MakeQuery(std::move(shapes), options));
}

template <typename Request>
Request Select(absl::Span<const uint64_t> ids) {
  Request request;
  if (!ids.empty()) *request.mutable_ids() = Pack(ids);
  request.set_form(v1::ARRAY_FORM_PACKED);
  return request;
}

template <typename Message>
void MoveInto(std::vector<Message>& messages, google::protobuf::RepeatedPtrField<Message>* field) {
  for (Message& message : messages) field->Add(std::move(message));
}

auto UnpackEach(const auto& replies) {
  std::vector<decltype(Unpack(replies[0]))> results;
  results.reserve(replies.size());
  for (const auto& reply : replies) results.push_back(Unpack(reply));
  return results;
}

// Unlike a list in braces, this does not copy a large mesh.
absl::StatusOr<std::vector<uint64_t>> EditOnce(const Session& session, v1::BodyEdit edit) {
  std::vector<v1::BodyEdit> edits;
  edits.push_back(std::move(edit));
  absl::StatusOr<EditResult> result = session.Edit(std::move(edits));
  if (!result.ok()) return result.status();
  return std::move(result->added_ids);
}

}  // namespace

absl::StatusOr<v1::SessionInfo> Session::Describe() const {
  const auto reply = Call<v1::DescribeSessionResponse>(v1::DescribeSessionRequest());
  if (!reply.ok()) return reply.status();
  return reply->info();
}

absl::StatusOr<v1::SessionInfo> Session::Configure(const v1::Settings& settings) const {
  v1::ConfigureSessionRequest request;
  *request.mutable_settings() = settings;
  const auto reply = Call<v1::ConfigureSessionResponse>(std::move(request));
  if (!reply.ok()) return reply.status();
  return reply->info();
}

absl::Status Session::Close() const {
  return Call<v1::CloseSessionResponse>(v1::CloseSessionRequest()).status();
}

absl::StatusOr<Session> Session::Fork(std::string_view name, bool replace) const {
  if (absl::Status status = CheckName(name); !status.ok()) return status;
  v1::ForkSessionRequest request;
  request.set_session(std::string(name));
  request.set_source(info_.name());
  request.set_source_instance_id(info_.instance_id());
  request.set_replace(replace);
  const auto reply =
      connection_.Call<v1::ForkSessionResponse>(std::move(request), {.session = std::string(name)});
  if (reply.ok()) return Session(connection_, reply->info());
  if (!absl::IsNotFound(reply.status())) return reply.status();
  const absl::StatusOr<std::string> snapshot = Snapshot();
  if (!snapshot.ok()) return snapshot.status();
  return Client(connection_).Restore(name, *snapshot, replace);
}

absl::StatusOr<std::string> Session::Snapshot() const {
  std::string bytes;
  const auto collect = [&](const v1::SnapshotSessionResponse& reply) {
    bytes += reply.chunk();
    return true;
  };
  absl::Status status = Read<v1::SnapshotSessionResponse>(v1::SnapshotSessionRequest(), collect);
  if (!status.ok()) return status;
  return bytes;
}

absl::StatusOr<v1::PushFrameResponse> Session::PushFrame(v1::DepthFrame frame) const {
  v1::PushFrameRequest request;
  *request.mutable_frame() = std::move(frame);
  return Call<v1::PushFrameResponse>(std::move(request));
}

absl::StatusOr<v1::PushFrameResponse> Session::PushFrames(
    std::vector<v1::DepthFrame> frames) const {
  v1::PushFrameRequest request;
  for (v1::DepthFrame& frame : frames) *request.add_frames() = std::move(frame);
  return Call<v1::PushFrameResponse>(std::move(request));
}

absl::Status Session::ClearMemory(const std::optional<v1::Bounds>& region,
                                  bool latest_frames) const {
  v1::ClearMemoryRequest request;
  if (region) *request.mutable_region() = *region;
  request.set_latest_frames(latest_frames);
  return Call<v1::ClearMemoryResponse>(std::move(request)).status();
}

absl::StatusOr<QueryResult> Session::QueryPoints(absl::Span<const Vec3> points,
                                                 const QueryOptions& options) const {
  v1::ShapeBatch shapes;
  *shapes.mutable_points()->mutable_positions() = Pack(points);
  return Query(*this, std::move(shapes), options);
}

absl::StatusOr<QueryResult> Session::QuerySpheres(absl::Span<const Vec3> centers,
                                                  absl::Span<const float> radii,
                                                  const QueryOptions& options) const {
  v1::ShapeBatch shapes;
  *shapes.mutable_spheres()->mutable_centers() = Pack(centers);
  *shapes.mutable_spheres()->mutable_radii() = Pack(radii);
  return Query(*this, std::move(shapes), options);
}

absl::StatusOr<QueryResult> Session::QueryBoxes(absl::Span<const Vec3> centers,
                                                absl::Span<const Vec3> half_extents,
                                                absl::Span<const Quat> rotations,
                                                const QueryOptions& options) const {
  v1::ShapeBatch shapes;
  *shapes.mutable_boxes()->mutable_centers() = Pack(centers);
  *shapes.mutable_boxes()->mutable_half_extents() = Pack(half_extents);
  if (!rotations.empty()) *shapes.mutable_boxes()->mutable_rotations() = Pack(rotations);
  return Query(*this, std::move(shapes), options);
}

absl::StatusOr<QueryResult> Session::QueryCapsules(absl::Span<const Vec3> a,
                                                   absl::Span<const Vec3> b,
                                                   absl::Span<const float> radii,
                                                   const QueryOptions& options) const {
  v1::ShapeBatch shapes;
  *shapes.mutable_capsules()->mutable_a() = Pack(a);
  *shapes.mutable_capsules()->mutable_b() = Pack(b);
  *shapes.mutable_capsules()->mutable_radii() = Pack(radii);
  return Query(*this, std::move(shapes), options);
}

absl::StatusOr<RayHits> Session::Raycast(absl::Span<const Vec3> origins,
                                         absl::Span<const Vec3> directions,
                                         absl::Span<const float> max_distances,
                                         const v1::Targets& targets, const Space& space) const {
  return Ask<v1::RaycastResponse>(*this,
                                  MakeRaycast(origins, directions, max_distances, targets, space));
}

absl::StatusOr<RayHits> Session::Sweep(v1::ShapeBatch shapes, absl::Span<const Vec3> displacements,
                                       const v1::Targets& targets, const Space& space) const {
  return Ask<v1::SweepResponse>(*this, MakeSweep(std::move(shapes), displacements, targets, space));
}

absl::StatusOr<EditResult> Session::Edit(std::vector<v1::BodyEdit> edits) const {
  v1::EditBodiesRequest request;
  MoveInto(edits, request.mutable_edits());
  const auto reply = Call<v1::EditBodiesResponse>(std::move(request));
  if (!reply.ok()) return reply.status();
  return EditResult{Unpack(reply->added_ids()), reply->skipped_triangles()};
}

absl::StatusOr<std::vector<uint64_t>> Session::AddBodies(const v1::Shape& shape,
                                                         absl::Span<const Vec3> positions,
                                                         const BodyOptions& options) const {
  return EditOnce(*this, edit::AddBodies(shape, positions, options));
}

absl::Status Session::RemoveBodies(absl::Span<const uint64_t> ids) const {
  return EditOnce(*this, edit::RemoveBodies(ids)).status();
}

absl::StatusOr<std::vector<uint64_t>> Session::AddCharacters(
    absl::Span<const Vec3> feet, const CharacterOptions& options) const {
  return EditOnce(*this, edit::AddCharacters(feet, options));
}

absl::Status Session::DriveCharacters(absl::Span<const uint64_t> ids,
                                      absl::Span<const Vec3> velocities,
                                      absl::Span<const float> jump_speeds) const {
  return EditOnce(*this, edit::DriveCharacters(ids, velocities, jump_speeds)).status();
}

absl::Status Session::ApplyForces(absl::Span<const uint64_t> ids, absl::Span<const Vec3> forces,
                                  const ForceOptions& options) const {
  return EditOnce(*this, edit::ApplyForces(ids, forces, options)).status();
}

absl::StatusOr<uint64_t> Session::AddJoint(v1::JointKind kind, uint64_t a,
                                           const JointOptions& options) const {
  const auto ids = EditOnce(*this, edit::AddJoint(kind, a, options));
  if (!ids.ok()) return ids.status();
  if (ids->empty()) return absl::DataLossError("the reply names no joint");
  return ids->front();
}

absl::Status Session::UpdateJoints(absl::Span<const uint64_t> ids,
                                   const JointProperties& properties) const {
  return EditOnce(*this, edit::UpdateJoints(ids, properties)).status();
}

absl::Status Session::RemoveJoints(absl::Span<const uint64_t> ids) const {
  return EditOnce(*this, edit::RemoveJoints(ids)).status();
}

absl::StatusOr<StepResult> Session::Step(double dt_seconds, uint32_t steps,
                                         StepOptions options) const {
  v1::StepRequest request;
  request.set_dt(dt_seconds);
  request.set_steps(steps);
  request.set_all_event_kinds(true);
  request.set_form(v1::ARRAY_FORM_PACKED);
  MoveInto(options.edits, request.mutable_edits());
  MoveInto(options.queries, request.mutable_queries());
  MoveInto(options.raycasts, request.mutable_raycasts());
  MoveInto(options.sweeps, request.mutable_sweeps());
  request.set_include_joints(options.include_joints);
  const auto reply = Call<v1::StepResponse>(std::move(request));
  if (!reply.ok()) return reply.status();
  auto events = Unpack(reply->events());
  if (!events.ok()) return events.status();
  const v1::BodyStates& bodies = reply->bodies();
  return StepResult{.frame_id = reply->frame().frame_id(),
                    .tick = reply->tick(),
                    .time_seconds = reply->time(),
                    .ids = Unpack(bodies.ids()),
                    .positions = UnpackVectors(bodies.positions()),
                    .rotations = UnpackRotations(bodies.rotations()),
                    .velocities = UnpackVectors(bodies.velocities()),
                    .angular_velocities = UnpackVectors(bodies.angular_velocities()),
                    .asleep = Unpack(bodies.asleep()),
                    .events = *std::move(events),
                    .events_dropped = reply->events().dropped(),
                    .characters = Unpack(bodies.characters()),
                    .on_assumed_ground = Unpack(bodies.on_assumed_ground()),
                    .edited = {Unpack(reply->added_ids()), reply->skipped_triangles()},
                    .queries = UnpackEach(reply->queries()),
                    .raycasts = UnpackEach(reply->raycasts()),
                    .sweeps = UnpackEach(reply->sweeps()),
                    .joints = Unpack(reply->joints())};
}

absl::StatusOr<std::vector<BodyDescription>> Session::DescribeBodies(
    absl::Span<const uint64_t> ids) const {
  auto request = Select<v1::GetBodiesRequest>(ids);
  request.set_include_properties(true);
  const auto reply = Call<v1::GetBodiesResponse>(std::move(request));
  if (!reply.ok()) return reply.status();
  return Unpack(reply->descriptions());
}

absl::StatusOr<Joints> Session::GetJoints(absl::Span<const uint64_t> ids) const {
  const auto reply = Call<v1::GetJointsResponse>(Select<v1::GetJointsRequest>(ids));
  if (!reply.ok()) return reply.status();
  return Unpack(reply->joints());
}

absl::StatusOr<Contacts> Session::GetContacts(absl::Span<const uint64_t> body_ids) const {
  const auto reply = Call<v1::GetContactsResponse>(Select<v1::GetContactsRequest>(body_ids));
  if (!reply.ok()) return reply.status();
  return Unpack(reply->contacts());
}

absl::StatusOr<Client> Client::Connect(const std::string& address, const ConnectOptions& options) {
  auto connection = Connection::Open(address, options);
  if (!connection.ok()) return connection.status();
  return Client(*std::move(connection));
}

absl::StatusOr<Session> Client::OpenSession(std::string_view name,
                                            const v1::Settings& settings) const {
  v1::OpenSessionRequest request;
  *request.mutable_settings() = settings;
  return Open(name, std::move(request));
}

absl::StatusOr<Session> Client::JoinSession(std::string_view name) const {
  v1::OpenSessionRequest request;
  request.set_create(false);
  return Open(name, std::move(request));
}

absl::StatusOr<Session> Client::Open(std::string_view name, v1::OpenSessionRequest request) const {
  if (absl::Status status = CheckName(name); !status.ok()) return status;
  request.set_session(std::string(name));
  const auto reply =
      connection_.Call<v1::OpenSessionResponse>(std::move(request), {.session = std::string(name)});
  if (!reply.ok()) return reply.status();
  return Session(connection_, reply->info());
}

absl::StatusOr<Session> Client::Restore(std::string_view name, std::string_view snapshot,
                                        bool replace) const {
  constexpr size_t kChunkBytes = size_t{1} << 20U;
  if (absl::Status status = CheckName(name); !status.ok()) return status;
  const auto fill = [&](v1::RestoreSessionRequest& request) {
    request.set_session(std::string(name));
    request.set_replace(replace);
    request.set_chunk(std::string(snapshot.substr(0, kChunkBytes)));
    snapshot.remove_prefix(request.chunk().size());
    return !snapshot.empty();
  };
  const auto reply = connection_.Write<v1::RestoreSessionResponse, v1::RestoreSessionRequest>(
      fill, {.session = std::string(name)});
  if (!reply.ok()) return reply.status();
  return Session(connection_, reply->info());
}

absl::StatusOr<std::vector<v1::SessionInfo>> Client::ListSessions() const {
  const auto reply = connection_.Call<v1::ListSessionsResponse>(v1::ListSessionsRequest());
  if (!reply.ok()) return reply.status();
  return std::vector<v1::SessionInfo>(reply->sessions().begin(), reply->sessions().end());
}

absl::StatusOr<std::vector<bool>> Client::OverlapBoxes(absl::Span<const Mat4> a,
                                                       absl::Span<const Mat4> b) const {
  v1::OverlapBoxesRequest request;
  *request.mutable_a() = Pack(a);
  *request.mutable_b() = Pack(b);
  const auto reply = connection_.Call<v1::OverlapBoxesResponse>(std::move(request));
  if (!reply.ok()) return reply.status();
  return Unpack(reply->overlaps());
}

}  // namespace splatcollide::client
