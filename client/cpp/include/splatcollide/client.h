// A client of splatcollide-server. Clients and sessions are cheap to copy and safe to share between
// threads. Lengths are in scene units.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "splatcollide/client/connection.h"
#include "splatcollide/client/edits.h"
#include "splatcollide/client/types.h"
#include "splatcollide/v1/service.pb.h"

namespace splatcollide::client {

// One session on a server. In every batch, an array of one row applies to all rows. Calls fail as
// ABORTED once the session has been replaced, as after a restart: open it again to go on.
class Session {
 public:
  // As the server described it when it was opened.
  [[nodiscard]] const v1::SessionInfo& info() const { return info_; }
  // What the headers of this session's calls carry.
  [[nodiscard]] Route route() const { return {info_.name(), info_.instance_id()}; }

  [[nodiscard]] absl::StatusOr<v1::SessionInfo> Describe() const;
  absl::StatusOr<v1::SessionInfo> Configure(const v1::Settings& settings) const;
  // Ends the session for all its clients.
  absl::Status Close() const;
  // An independent copy under a new name, which shares the memory of the surface. If a proxy gives
  // that name to another server, a snapshot is carried there.
  absl::StatusOr<Session> Fork(std::string_view name, bool replace = false) const;
  // The whole session as bytes, for Client::Restore.
  [[nodiscard]] absl::StatusOr<std::string> Snapshot() const;

  // Returns once the frame is in effect.
  absl::StatusOr<v1::PushFrameResponse> PushFrame(v1::DepthFrame frame) const;
  // Frames of several cameras, which take effect together under one frame id.
  absl::StatusOr<v1::PushFrameResponse> PushFrames(std::vector<v1::DepthFrame> frames) const;
  // Forgets a region of memory, or all of it. The latest frames stay unless `latest_frames` is set.
  absl::Status ClearMemory(const std::optional<v1::Bounds>& region = std::nullopt,
                           bool latest_frames = false) const;

  [[nodiscard]] absl::StatusOr<QueryResult> QueryPoints(absl::Span<const Vec3> points,
                                                        const QueryOptions& options = {}) const;
  [[nodiscard]] absl::StatusOr<QueryResult> QuerySpheres(absl::Span<const Vec3> centers,
                                                         absl::Span<const float> radii,
                                                         const QueryOptions& options = {}) const;
  // No rotations means the identity.
  [[nodiscard]] absl::StatusOr<QueryResult> QueryBoxes(absl::Span<const Vec3> centers,
                                                       absl::Span<const Vec3> half_extents,
                                                       absl::Span<const Quat> rotations = {},
                                                       const QueryOptions& options = {}) const;
  [[nodiscard]] absl::StatusOr<QueryResult> QueryCapsules(absl::Span<const Vec3> a,
                                                          absl::Span<const Vec3> b,
                                                          absl::Span<const float> radii,
                                                          const QueryOptions& options = {}) const;
  // No distances means unlimited.
  [[nodiscard]] absl::StatusOr<RayHits> Raycast(absl::Span<const Vec3> origins,
                                                absl::Span<const Vec3> directions,
                                                absl::Span<const float> max_distances = {},
                                                const v1::Targets& targets = {},
                                                const Space& space = {}) const;
  // Moves shapes, such as those of Place, along straight lines until they touch something.
  [[nodiscard]] absl::StatusOr<RayHits> Sweep(v1::ShapeBatch shapes,
                                              absl::Span<const Vec3> displacements,
                                              const v1::Targets& targets = {},
                                              const Space& space = {}) const;

  // Applies edits in order, all or none. The calls below it each make one.
  absl::StatusOr<EditResult> Edit(std::vector<v1::BodyEdit> edits) const;
  // Adds a body at each position and returns their ids.
  absl::StatusOr<std::vector<uint64_t>> AddBodies(const v1::Shape& shape,
                                                  absl::Span<const Vec3> positions,
                                                  const BodyOptions& options = {}) const;
  absl::Status RemoveBodies(absl::Span<const uint64_t> ids) const;
  // Adds a character at each place, and returns the ids of their bodies.
  absl::StatusOr<std::vector<uint64_t>> AddCharacters(absl::Span<const Vec3> feet,
                                                      const CharacterOptions& options = {}) const;
  // The walking velocities hold until they are changed. Those that stand jump at `jump_speeds`.
  absl::Status DriveCharacters(absl::Span<const uint64_t> ids, absl::Span<const Vec3> velocities,
                               absl::Span<const float> jump_speeds = {}) const;
  absl::Status ApplyForces(absl::Span<const uint64_t> ids, absl::Span<const Vec3> forces,
                           const ForceOptions& options = {}) const;
  // Joins body `a` to another or to the scene, and returns the joint's id.
  absl::StatusOr<uint64_t> AddJoint(v1::JointKind kind, uint64_t a,
                                    const JointOptions& options = {}) const;
  absl::Status UpdateJoints(absl::Span<const uint64_t> ids,
                            const JointProperties& properties) const;
  absl::Status RemoveJoints(absl::Span<const uint64_t> ids) const;

  // Advances by dt_seconds * steps.
  absl::StatusOr<StepResult> Step(double dt_seconds, uint32_t steps = 1,
                                  StepOptions options = {}) const;

  // With no ids, each of these covers all.
  [[nodiscard]] absl::StatusOr<std::vector<BodyDescription>> DescribeBodies(
      absl::Span<const uint64_t> ids = {}) const;
  [[nodiscard]] absl::StatusOr<Joints> GetJoints(absl::Span<const uint64_t> ids = {}) const;
  [[nodiscard]] absl::StatusOr<Contacts> GetContacts(
      absl::Span<const uint64_t> body_ids = {}) const;

  // Connection::Call for this session; it fills in the request's `session`.
  template <typename Response, typename Request>
  absl::StatusOr<Response> Call(Request request) const {
    request.set_session(info_.name());
    return connection_.Call<Response>(std::move(request), route());
  }

  // Connection::Read for this session; it fills in the request's `session`.
  template <typename Response, typename Request, typename OnReply>
  absl::Status Read(Request request, OnReply on_reply) const {
    request.set_session(info_.name());
    return connection_.Read<Response>(request, std::move(on_reply), route());
  }

 private:
  friend class Client;

  Session(Connection connection, v1::SessionInfo info)
      : connection_(std::move(connection)), info_(std::move(info)) {}

  Connection connection_;
  v1::SessionInfo info_;
};

class Client {
 public:
  // Waits for the server at `address`: HOST:PORT or unix:PATH.
  static absl::StatusOr<Client> Connect(const std::string& address,
                                        const ConnectOptions& options = {});

  // Creates or joins a session, and applies the settings that are set.
  absl::StatusOr<Session> OpenSession(std::string_view name,
                                      const v1::Settings& settings = {}) const;
  // NOT_FOUND if there is no such session.
  [[nodiscard]] absl::StatusOr<Session> JoinSession(std::string_view name) const;
  // Makes a session from Session::Snapshot's bytes. ALREADY_EXISTS if there is one, unless
  // `replace`.
  absl::StatusOr<Session> Restore(std::string_view name, std::string_view snapshot,
                                  bool replace = false) const;
  [[nodiscard]] absl::StatusOr<std::vector<v1::SessionInfo>> ListSessions() const;

  // Tests pairs of boxes, each an affine image of the cube [-1, 1]^3.
  [[nodiscard]] absl::StatusOr<std::vector<bool>> OverlapBoxes(absl::Span<const Mat4> a,
                                                               absl::Span<const Mat4> b) const;

  // Reaches the RPCs that have no helper here.
  [[nodiscard]] const Connection& connection() const { return connection_; }

 private:
  friend class Session;

  explicit Client(Connection connection) : connection_(std::move(connection)) {}

  absl::StatusOr<Session> Open(std::string_view name, v1::OpenSessionRequest request) const;

  Connection connection_;
};

}  // namespace splatcollide::client
