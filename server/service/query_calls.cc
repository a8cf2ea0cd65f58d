// Queries, rays, sweeps and shape against shape.
#include <absl/strings/str_cat.h>

#include <algorithm>
#include <glm/geometric.hpp>

#include "service/handlers.h"
#include "service/request_reader.h"
#include "splatcollide/pairs.h"

namespace splatcollide::server::rpc {
namespace {

uint64_t ConvexParts(const PlacedShape& placed) {
  return std::max<uint64_t>(placed.shape.parts().size(), 1);
}

uint64_t ConvexParts(std::span<const PlacedShape> shapes) {
  uint64_t parts = 0;
  for (const PlacedShape& placed : shapes) parts += ConvexParts(placed);
  return parts;
}

// Tests the scene with no lock, then the bodies if they are asked for.
Status TestTargets(Call& call, const v1::Targets& targets, uint64_t work,
                   absl::FunctionRef<Status()> test_scene,
                   absl::FunctionRef<Status(const World&)> test_bodies) {
  ASSIGN_OR_RETURN(auto turn, call.BeginWork(work));
  if (!targets.exclude_scene()) RETURN_IF_ERROR(test_scene());
  turn.reset();  // Else a wait for a step would hold up queries of the scene alone.
  if (!targets.include_bodies()) return absl::OkStatus();
  return call.session().ReadWorld(
      call.cancelled(), work > Call::kLightWork,
      [&](const World& world, const SessionView&) { return test_bodies(world); });
}

// The columns that query results and hits have in common.
template <typename Message, typename Row>
void WriteSurfaces(Message& out, const std::vector<Row>& rows, const v1::Targets& targets,
                   const ColumnWriter& writer) {
  writer.Write(out.mutable_distances(), rows, &Row::distance);
  writer.Write(out.mutable_normals(), rows, &Row::normal);
  writer.Write(out.mutable_points(), rows, &Row::point);
  if (targets.include_bodies()) writer.Write(out.mutable_body_ids(), rows, &Row::body);
}

void WriteHits(v1::Hits& out, const std::vector<Hit>& hits, const v1::Targets& targets,
               const ColumnWriter& writer) {
  writer.Write(out.mutable_hits(), hits, &Hit::hit);
  WriteSurfaces(out, hits, targets, writer);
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
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  const Settings& settings = view.scene.settings();
  RequestReader reader(call, view.registry.get());
  ASSIGN_OR_RETURN(const BodyFilter filter, reader.ReadTargets(request.targets()));
  ASSIGN_OR_RETURN(const auto shapes, reader.ReadShapes("shapes", request.shapes()));
  const float margin = request.has_margin() ? request.margin() : settings.DefaultMargin();

  std::vector<QueryResult> results(shapes.size());
  RETURN_IF_ERROR(TestTargets(
      call, request.targets(), ConvexParts(shapes),
      [&] { return view.scene.Query(shapes, margin, results, call.cancelled()); },
      [&](const World& world) {
        return world.Query(settings, shapes, margin, filter, results, call.cancelled());
      }));

  const ColumnWriter writer = reader.Writer(request.form());
  Write(response.mutable_frame(), view.scene.stamp());
  writer.Write(response.mutable_states(), results, &QueryResult::state);
  writer.Write(response.mutable_collisions(), results, &QueryResult::collision);
  WriteSurfaces(response, results, request.targets(), writer);
  return absl::OkStatus();
}

Status Raycast(Call& call, const v1::RaycastRequest& request, v1::RaycastResponse& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  RequestReader reader(call, nullptr);
  ASSIGN_OR_RETURN(const BodyFilter filter, reader.ReadTargets(request.targets()));
  Batch batch = reader.NewBatch();
  const auto origins =
      batch.Floats<Vec3>("origins", request.origins(), Need::kRequired, kCoordinate);
  const auto directions =
      batch.Floats<Vec3>("directions", request.directions(), Need::kRequired, kCoordinate);
  const auto max_distances =
      batch.Floats<float>("max_distances", request.max_distances(), Need::kOptional, kNotNegative);
  ASSIGN_OR_RETURN(const size_t rows, reader.CountRows(batch));
  std::vector<Ray> rays(rows);
  for (size_t row = 0; row < rows; ++row) {
    rays[row] = {origins[row], directions[row], max_distances.Find(row).value_or(kInfinity)};
    if (rays[row].direction == Vec3(0)) {
      return Invalid(absl::StrCat("directions row ", row), "zero",
                     "a direction of any length but 0");
    }
  }

  std::vector<Hit> hits(rows);
  RETURN_IF_ERROR(TestTargets(
      call, request.targets(), rows,
      [&] { return view.scene.Raycast(rays, hits, call.cancelled()); },
      [&](const World& world) { return world.Raycast(rays, filter, hits, call.cancelled()); }));

  Write(response.mutable_frame(), view.scene.stamp());
  WriteHits(*response.mutable_hits(), hits, request.targets(), reader.Writer(request.form()));
  return absl::OkStatus();
}

Status Sweep(Call& call, const v1::SweepRequest& request, v1::SweepResponse& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  RequestReader reader(call, view.registry.get());
  ASSIGN_OR_RETURN(const BodyFilter filter, reader.ReadTargets(request.targets()));
  ASSIGN_OR_RETURN(auto shapes, reader.ReadShapes("shapes", request.shapes()));
  reader.RestartRows();
  Batch batch = reader.NewBatch();
  batch.AddRows("shapes", shapes.size());
  const auto column =
      batch.Floats<Vec3>("displacements", request.displacements(), Need::kRequired, kCoordinate);
  ASSIGN_OR_RETURN(const size_t rows,
                   reader.CountRows(batch, shapes.size() == 1 ? RequestReader::kBytesPerQueryRow
                                                              : sizeof(Vec3)));
  if (shapes.size() == 1) shapes.resize(rows, PlacedShape(shapes[0]));
  std::vector<Vec3> displacements(rows);
  for (size_t row = 0; row < rows; ++row) displacements[row] = column[row];

  std::vector<Hit> hits(rows);
  RETURN_IF_ERROR(TestTargets(
      call, request.targets(), ConvexParts(shapes),
      [&] { return view.scene.Sweep(shapes, displacements, hits, call.cancelled()); },
      [&](const World& world) {
        return world.Sweep(shapes, displacements, filter, hits, call.cancelled());
      }));

  std::vector<float> times(rows, kInfinity);
  for (size_t row = 0; row < rows; ++row) {
    if (!hits[row].hit) continue;
    const float length = glm::length(displacements[row]);
    times[row] = length > 0 ? std::min(hits[row].distance / length, 1.0F) : 0;
  }
  const ColumnWriter writer = reader.Writer(request.form());
  Write(response.mutable_frame(), view.scene.stamp());
  WriteHits(*response.mutable_hits(), hits, request.targets(), writer);
  writer.Write(response.mutable_times(), times);
  return absl::OkStatus();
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
  reader.RestartRows();
  ASSIGN_OR_RETURN(const auto b, reader.ReadShapes("b", request.b()));
  Batch pairs = reader.NewBatch();
  pairs.AddRows("a", a.size());
  pairs.AddRows("b", b.size());
  ASSIGN_OR_RETURN(const size_t rows, pairs.Rows());
  uint64_t work = 0;
  for (size_t row = 0; row < rows; ++row) {
    work += ConvexParts(a[row % a.size()]) * ConvexParts(b[row % b.size()]);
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
