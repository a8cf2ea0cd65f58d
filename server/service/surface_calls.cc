// Clearing, exporting and examining the remembered surface.
#include <algorithm>

#include "service/columns.h"
#include "service/handlers.h"
#include "splatcollide/surface.h"

namespace splatcollide::server::rpc {
namespace {

// Vertices, and triangles, in one message: well within the 4 MiB that gRPC clients accept.
constexpr size_t kRowsPerMessage = 32768;

template <typename Row>
std::span<const Row> Slice(const std::vector<Row>& rows, size_t first) {
  first = std::min(first, rows.size());
  return std::span(rows).subspan(first, std::min(kRowsPerMessage, rows.size() - first));
}

uint64_t MeshBytes(const Mesh& mesh) {
  return std::span(mesh.vertices).size_bytes() + std::span(mesh.triangles).size_bytes();
}

// Runs heavy work on the scene, whose result is taken to be about as big as the scene.
template <typename Result>
absl::StatusOr<Result> Examine(Call& call,
                               absl::FunctionRef<absl::StatusOr<Result>(const Scene&)> work) {
  ASSIGN_OR_RETURN(const auto turn, call.BeginHeavyWork());
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  RETURN_IF_ERROR(call.ReserveCopy(view.scene.ByteSize()));
  absl::StatusOr<Result> result = work(view.scene);
  call.Release();
  return result;
}

}  // namespace

Status ClearMemory(Call& call, const v1::ClearMemoryRequest& request,
                   v1::ClearMemoryResponse& response) {
  std::optional<Aabb> region;
  if (request.has_region()) {
    ASSIGN_OR_RETURN(region, ToAabb("region", request.region()));
  }
  const auto clear = [&](SceneBuilder& builder, std::span<const Aabb>) {
    return builder.Clear(region, request.latest_frames());
  };
  ASSIGN_OR_RETURN(const Scene scene, call.session().ChangeScene(call.cancelled(), clear));
  response.set_revision(scene.memory().revision);
  return absl::OkStatus();
}

Status ExportMesh(Call& call, const v1::ExportMeshRequest& request, MessageStream& stream) {
  ColliderOptions options{.max_error = request.max_error()};
  if (request.has_region()) {
    ASSIGN_OR_RETURN(options.region, ToAabb("region", request.region()));
  }
  const auto extract = [&](const Scene& scene) {
    return ExportCollider(scene, options, call.cancelled());
  };
  ASSIGN_OR_RETURN(const Mesh mesh, Examine<Mesh>(call, extract));
  RETURN_IF_ERROR(call.ReserveCopy(MeshBytes(mesh)));
  const ColumnWriter writer(request.form());
  const size_t rows = std::max({mesh.vertices.size(), mesh.triangles.size(), size_t{1}});
  for (size_t first = 0; first < rows; first += kRowsPerMessage) {
    v1::ExportMeshResponse response;
    writer.Write(response.mutable_mesh()->mutable_vertices(), Slice(mesh.vertices, first));
    writer.Write(response.mutable_mesh()->mutable_triangles(), Slice(mesh.triangles, first));
    RETURN_IF_ERROR(Send(stream, response));
  }
  return absl::OkStatus();
}

Status GetSurfaceChanges(Call& call, const v1::GetSurfaceChangesRequest& request,
                         MessageStream& stream) {
  constexpr uint64_t kBytesPerBlock = 64;
  const auto compare = [&](const Scene& scene) {
    return scene.ChangesSince(request.since_revision(), call.cancelled());
  };
  ASSIGN_OR_RETURN(const SurfaceChanges changes, Examine<SurfaceChanges>(call, compare));
  uint64_t total_bytes = 0;
  for (const SurfaceBlock& block : changes.blocks) total_bytes += MeshBytes(block.mesh);
  RETURN_IF_ERROR(call.ReserveCopy(total_bytes));

  const ColumnWriter writer(request.form());
  v1::GetSurfaceChangesResponse response;
  response.set_revision(changes.revision);
  response.set_reset(changes.reset);
  uint64_t message_bytes = 0;
  for (const SurfaceBlock& block : changes.blocks) {
    if (message_bytes >= kMebibyte) {
      RETURN_IF_ERROR(Send(stream, response));
      response.clear_reset();
      response.clear_blocks();
      message_bytes = 0;
    }
    v1::SurfaceBlock& out = *response.add_blocks();
    out.set_key(block.key);
    writer.Write(out.mutable_mesh()->mutable_vertices(), block.mesh.vertices);
    writer.Write(out.mutable_mesh()->mutable_triangles(), block.mesh.triangles);
    message_bytes += kBytesPerBlock + MeshBytes(block.mesh);
  }
  return Send(stream, response);
}

Status EstimateGround(Call& call, const v1::EstimateGroundRequest&,
                      v1::EstimateGroundResponse& response) {
  const auto estimate = [](const Scene& scene) { return scene.EstimateGround(); };
  ASSIGN_OR_RETURN(const GroundPlane ground, Examine<GroundPlane>(call, estimate));
  Write(response.mutable_up(), ground.up);
  Write(response.mutable_point(), ground.point);
  response.set_share(ground.share);
  return absl::OkStatus();
}

Status FindStandingPoints(Call& call, const v1::FindStandingPointsRequest& request,
                          v1::FindStandingPointsResponse& response) {
  StandingOptions options;
  if (request.has_count()) options.count = request.count();
  if (request.has_near()) options.near = ToVec3(request.near());
  if (request.has_radius()) options.radius = request.radius();
  if (request.has_height()) options.height = request.height();
  const auto find = [&](const Scene& scene) {
    return splatcollide::FindStandingPoints(scene, options, call.cancelled());
  };
  ASSIGN_OR_RETURN(const std::vector<Vec3> feet, Examine<std::vector<Vec3>>(call, find));
  ColumnWriter(request.form()).Write(response.mutable_points(), feet);
  return absl::OkStatus();
}

}  // namespace splatcollide::server::rpc
