#include "splatcollide/client.h"

#include "absl/strings/str_cat.h"

namespace splatcollide::client {
namespace {

constexpr size_t kMaxSessionNameBytes = 128;

absl::StatusOr<QueryResult> Query(const Session& session, v1::ShapeBatch shapes,
                                  const QueryOptions& options) {
  v1::QueryRequest request;
  *request.add_shapes() = std::move(shapes);
  if (options.margin) request.set_margin(*options.margin);
  *request.mutable_targets() = options.targets;
  const auto reply = session.Call<v1::QueryResponse>(std::move(request));
  if (!reply.ok()) return reply.status();
  return QueryResult{.frame_id = reply->frame().frame_id(),
                     .states = Unpack(reply->states()),
                     .collisions = Unpack(reply->collisions()),
                     .distances = Unpack(reply->distances()),
                     .normals = UnpackVectors(reply->normals()),
                     .points = UnpackVectors(reply->points()),
                     .body_ids = Unpack(reply->body_ids())};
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
                                         const v1::Targets& targets) const {
  v1::RaycastRequest request;
  *request.mutable_origins() = Pack(origins);
  *request.mutable_directions() = Pack(directions);
  if (!max_distances.empty()) *request.mutable_max_distances() = Pack(max_distances);
  *request.mutable_targets() = targets;
  const auto reply = Call<v1::RaycastResponse>(std::move(request));
  if (!reply.ok()) return reply.status();
  const v1::Hits& hits = reply->hits();
  return RayHits{.frame_id = reply->frame().frame_id(),
                 .hits = Unpack(hits.hits()),
                 .distances = Unpack(hits.distances()),
                 .normals = UnpackVectors(hits.normals()),
                 .points = UnpackVectors(hits.points()),
                 .body_ids = Unpack(hits.body_ids())};
}

absl::StatusOr<std::vector<uint64_t>> Session::AddBodies(const v1::Shape& shape,
                                                         absl::Span<const Vec3> positions,
                                                         const BodyOptions& options) const {
  v1::EditBodiesRequest request;
  v1::AddBodies& add = *request.add_edits()->mutable_add();
  v1::Instances& instances = *add.mutable_shapes()->mutable_instances();
  *instances.mutable_shape() = shape;
  *instances.mutable_positions() = Pack(positions);
  if (!options.rotations.empty()) *instances.mutable_rotations() = Pack(options.rotations);
  *add.mutable_properties() = ToMessage(options);
  const auto reply = Call<v1::EditBodiesResponse>(std::move(request));
  if (!reply.ok()) return reply.status();
  return Unpack(reply->added_ids());
}

absl::Status Session::RemoveBodies(absl::Span<const uint64_t> ids) const {
  v1::EditBodiesRequest request;
  *request.add_edits()->mutable_remove() = Pack(ids);
  return Call<v1::EditBodiesResponse>(std::move(request)).status();
}

absl::StatusOr<std::vector<uint64_t>> Session::AddCharacters(
    absl::Span<const Vec3> feet, const CharacterOptions& options) const {
  v1::EditBodiesRequest request;
  v1::AddCharacters& add = *request.add_edits()->mutable_add_characters();
  *add.mutable_feet() = Pack(feet);
  if (options.radius) add.mutable_radii()->add_values(*options.radius);
  if (options.height) add.mutable_heights()->add_values(*options.height);
  if (options.max_step) add.mutable_max_steps()->add_values(*options.max_step);
  if (options.max_slope_deg) add.mutable_max_slopes_deg()->add_values(*options.max_slope_deg);
  add.mutable_stop_at_unknown()->add_values(options.stop_at_unknown);
  add.mutable_timeouts()->add_values(options.timeout_seconds);
  *add.mutable_properties() = ToMessage(options.body);
  const auto reply = Call<v1::EditBodiesResponse>(std::move(request));
  if (!reply.ok()) return reply.status();
  return Unpack(reply->added_ids());
}

absl::Status Session::DriveCharacters(absl::Span<const uint64_t> ids,
                                      absl::Span<const Vec3> velocities,
                                      absl::Span<const float> jump_speeds) const {
  v1::EditBodiesRequest request;
  v1::DriveCharacters& drive = *request.add_edits()->mutable_drive();
  *drive.mutable_ids() = Pack(ids);
  *drive.mutable_velocities() = Pack(velocities);
  if (!jump_speeds.empty()) *drive.mutable_jumps() = Pack(jump_speeds);
  return Call<v1::EditBodiesResponse>(std::move(request)).status();
}

absl::StatusOr<StepResult> Session::Step(double dt_seconds, uint32_t steps) const {
  v1::StepRequest request;
  request.set_dt(dt_seconds);
  request.set_steps(steps);
  request.set_form(v1::ARRAY_FORM_PACKED);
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
                    .characters = Unpack(bodies.characters())};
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
  // A long name would overflow the routing header before the server could explain.
  if (name.empty() || name.size() > kMaxSessionNameBytes) {
    return absl::InvalidArgumentError(absl::StrCat("session: the name has ", name.size(),
                                                   " bytes; expected 1 to ", kMaxSessionNameBytes));
  }
  request.set_session(std::string(name));
  const auto reply =
      connection_.Call<v1::OpenSessionResponse>(std::move(request), {.session = std::string(name)});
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
