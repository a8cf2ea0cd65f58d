// Queries, rays, sweeps and shape against shape.
#include "service/handlers.h"
#include "service/probes.h"
#include "splatcollide/pairs.h"

namespace splatcollide::server::rpc {
namespace {

// Tests the scene with no lock, then the bodies if they are asked for.
Status Answer(Call& call, const auto& request, auto& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  RequestReader reader(call, view.registry.get());
  ASSIGN_OR_RETURN(const auto probe, ReadProbe(reader, request, response));
  ASSIGN_OR_RETURN(auto turn, call.BeginWork(probe->work()));
  RETURN_IF_ERROR(probe->TestScene(view.scene, call.cancelled()));
  turn.reset();  // Else a wait for a step would hold up queries of the scene alone.
  if (request.targets().include_bodies()) {
    RETURN_IF_ERROR(call.session().ReadWorld(call.cancelled(), probe->work() > Call::kLightWork,
                                             [&](const World& world, const SessionView&) {
                                               return probe->TestBodies(view.scene, world,
                                                                        call.cancelled());
                                             }));
  }
  probe->Reply(view.scene, reader, v1::ARRAY_FORM_UNSPECIFIED);
  return absl::OkStatus();
}

// The matrices in place if they are aligned, else in `copy`.
std::span<const float> AsFloats(const Column<Matrix>& column, std::vector<float>& copy) {
  const size_t count = column.rows() * std::tuple_size_v<Matrix>;
  if (reinterpret_cast<uintptr_t>(column.data()) % alignof(float) == 0) {
    return {static_cast<const float*>(column.data()), count};
  }
  copy.resize(count);
  std::memcpy(copy.data(), column.data(), count * sizeof(float));
  return copy;
}

}  // namespace

Status Query(Call& call, const v1::QueryRequest& request, v1::QueryResponse& response) {
  return Answer(call, request, response);
}

Status Raycast(Call& call, const v1::RaycastRequest& request, v1::RaycastResponse& response) {
  return Answer(call, request, response);
}

Status Sweep(Call& call, const v1::SweepRequest& request, v1::SweepResponse& response) {
  return Answer(call, request, response);
}

Status OverlapBoxes(Call& call, const v1::OverlapBoxesRequest& request,
                    v1::OverlapBoxesResponse& response) {
  RequestReader reader(call, nullptr);
  Batch batch = reader.NewBatch();
  const auto a = batch.Floats<Matrix>("a", request.a(), Need::kRequired, kCoordinate);
  const auto b = batch.Floats<Matrix>("b", request.b(), Need::kRequired, kCoordinate);
  ASSIGN_OR_RETURN(const size_t rows, reader.CountRows(batch, 2));
  ASSIGN_OR_RETURN(const auto turn, call.BeginWork(rows));
  std::vector<uint8_t> overlaps(rows);
  if (rows > 0) {
    std::vector<float> copy_of_a;
    std::vector<float> copy_of_b;
    RETURN_IF_ERROR(
        splatcollide::OverlapBoxes(AsFloats(a, copy_of_a), AsFloats(b, copy_of_b), overlaps));
  }
  reader.Writer(request.form()).Write(response.mutable_overlaps(), overlaps);
  return absl::OkStatus();
}

Status CollideShapes(Call& call, const v1::CollideShapesRequest& request,
                     v1::CollideShapesResponse& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  RequestReader reader(call, view.registry.get());
  ASSIGN_OR_RETURN(const auto a, reader.ReadShapes("a", request.a()));
  reader.UncountRows(a.size());
  ASSIGN_OR_RETURN(const auto b, reader.ReadShapes("b", request.b()));
  Batch pairs = reader.NewBatch();
  pairs.AddRows("a", a.size());
  pairs.AddRows("b", b.size());
  ASSIGN_OR_RETURN(const size_t rows, pairs.Rows());
  uint64_t work = 0;
  for (size_t row = 0; row < rows; ++row) {
    work += ConvexParts(a[row % a.size()].shape) * ConvexParts(b[row % b.size()].shape);
  }
  ASSIGN_OR_RETURN(const auto turn, call.BeginWork(work));
  std::vector<PairContact> contacts(rows);
  if (rows > 0) RETURN_IF_ERROR(splatcollide::CollideShapes(a, b, contacts, call.cancelled()));

  const ColumnWriter writer = reader.Writer(request.form());
  writer.Write(response.mutable_overlaps(), contacts, &PairContact::overlap);
  writer.Write(response.mutable_depths(), contacts, &PairContact::depth);
  writer.Write(response.mutable_normals(), contacts, &PairContact::normal);
  writer.Write(response.mutable_point_counts(), contacts, &PairContact::point_count);
  writer.Write(response.mutable_points(), contacts, &PairContact::points);
  return absl::OkStatus();
}

}  // namespace splatcollide::server::rpc
