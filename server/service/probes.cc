#include "service/probes.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <glm/geometric.hpp>

namespace splatcollide::server {
namespace {

// What the three kinds have in common.
template <typename Request, typename Response>
class ProbeOf : public Probe {
 public:
  ProbeOf(const Request& request, Response& response) : request_(request), response_(response) {}

  absl::Status Read(RequestReader& reader) {
    RETURN_IF_ERROR(CheckEnum("form", request_.form(), 0, v1::ArrayForm_MAX));
    RETURN_IF_ERROR(CheckEnum("unknown", request_.unknown(), 0, v1::UnknownSpace_MAX));
    ASSIGN_OR_RETURN(filter_, reader.ReadTargets(request_.targets()));
    Batch batch = reader.NewBatch();
    RETURN_IF_ERROR(ReadRows(reader, batch));
    filter_.worlds = worlds_;
    return absl::OkStatus();
  }

  absl::Status TestScene(const Scene& scene, const CancelCheck& cancelled) final {
    if (request_.targets().exclude_scene()) return absl::OkStatus();
    const bool is_solid = request_.unknown() == v1::UNKNOWN_SPACE_SOLID;
    return AskScene(scene, cancelled, is_solid ? UnknownSpace::kSolid : UnknownSpace::kFree);
  }

  absl::Status TestBodies(const Scene& scene, const World& world,
                          const CancelCheck& cancelled) final {
    if (!request_.targets().include_bodies()) return absl::OkStatus();
    return AskWorld(scene, world, filter_, cancelled);
  }

  void Reply(const Scene& scene, const RequestReader& reader, v1::ArrayForm form) final {
    Write(response_.mutable_frame(), scene.stamp());
    const bool has_form = request_.form() != v1::ARRAY_FORM_UNSPECIFIED;
    WriteRows(response_, reader.Writer(has_form ? request_.form() : form));
  }

 protected:
  [[nodiscard]] const Request& request() const { return request_; }

  // Adds the column of worlds to `batch`, and counts its rows.
  absl::StatusOr<size_t> FinishBatch(RequestReader& reader, Batch& batch, uint64_t bytes_per_row) {
    const auto worlds = batch.Worlds("worlds", request_.worlds(), 0);
    ASSIGN_OR_RETURN(const size_t rows, reader.CountRows(batch, bytes_per_row));
    if (rows > 0) worlds_ = worlds.ToVector();
    return rows;
  }

  // The columns that query results and hits have in common.
  template <typename Row>
  void WriteSurfaces(auto& out, const std::vector<Row>& rows, const ColumnWriter& writer) const {
    writer.Write(out.mutable_states(), rows, &Row::state);
    writer.Write(out.mutable_distances(), rows, &Row::distance);
    writer.Write(out.mutable_normals(), rows, &Row::normal);
    writer.Write(out.mutable_points(), rows, &Row::point);
    if (request_.targets().include_bodies()) writer.Write(out.mutable_body_ids(), rows, &Row::body);
  }

  void WriteHits(v1::Hits& out, const std::vector<Hit>& hits, const ColumnWriter& writer) const {
    writer.Write(out.mutable_hits(), hits, &Hit::hit);
    WriteSurfaces(out, hits, writer);
  }

 private:
  virtual absl::Status ReadRows(RequestReader& reader, Batch& batch) = 0;
  virtual absl::Status AskScene(const Scene& scene, const CancelCheck& cancelled,
                                UnknownSpace unknown) = 0;
  virtual absl::Status AskWorld(const Scene& scene, const World& world, const BodyFilter& filter,
                                const CancelCheck& cancelled) = 0;
  virtual void WriteRows(Response& response, const ColumnWriter& writer) const = 0;

  const Request& request_;
  Response& response_;
  BodyFilter filter_;
  std::vector<WorldId> worlds_;
};

// A probe whose rows are shapes.
template <typename Request, typename Response>
class ShapeProbe : public ProbeOf<Request, Response> {
 public:
  using ProbeOf<Request, Response>::ProbeOf;

  [[nodiscard]] uint64_t work() const final {
    uint64_t parts = 0;
    for (const PlacedShape& placed : shapes_) parts += ConvexParts(placed.shape);
    return parts;
  }

 protected:
  [[nodiscard]] const std::vector<PlacedShape>& shapes() const { return shapes_; }

  absl::Status ReadShapes(RequestReader& reader, Batch& batch) {
    ASSIGN_OR_RETURN(shapes_, reader.ReadShapes("shapes", this->request().shapes()));
    batch.AddRows("shapes", shapes_.size());
    return absl::OkStatus();
  }

  // As FinishBatch. One shape is repeated for every row.
  absl::StatusOr<size_t> FinishShapes(RequestReader& reader, Batch& batch) {
    reader.UncountRows(shapes_.size());
    const bool repeats = shapes_.size() == 1;
    ASSIGN_OR_RETURN(
        const size_t rows,
        this->FinishBatch(reader, batch, repeats ? RequestReader::kBytesPerQueryRow : 0));
    if (repeats) shapes_.resize(rows, PlacedShape(shapes_[0]));
    return rows;
  }

 private:
  std::vector<PlacedShape> shapes_;
};

class QueryProbe final : public ShapeProbe<v1::QueryRequest, v1::QueryResponse> {
 public:
  using ShapeProbe::ShapeProbe;

 private:
  absl::Status ReadRows(RequestReader& reader, Batch& batch) override {
    RETURN_IF_ERROR(ReadShapes(reader, batch));
    ASSIGN_OR_RETURN(const size_t rows, FinishShapes(reader, batch));
    results_.resize(rows);
    return absl::OkStatus();
  }

  [[nodiscard]] float Margin(const Scene& scene) const {
    return request().has_margin() ? request().margin() : scene.settings().DefaultMargin();
  }

  absl::Status AskScene(const Scene& scene, const CancelCheck& cancelled,
                        UnknownSpace unknown) override {
    return scene.Query(shapes(), Margin(scene), results_, cancelled, unknown);
  }

  absl::Status AskWorld(const Scene& scene, const World& world, const BodyFilter& filter,
                        const CancelCheck& cancelled) override {
    return world.Query(scene.settings(), shapes(), Margin(scene), filter, results_, cancelled);
  }

  void WriteRows(v1::QueryResponse& response, const ColumnWriter& writer) const override {
    writer.Write(response.mutable_collisions(), results_, &QueryResult::collision);
    WriteSurfaces(response, results_, writer);
  }

  std::vector<QueryResult> results_;
};

class RayProbe final : public ProbeOf<v1::RaycastRequest, v1::RaycastResponse> {
 public:
  using ProbeOf::ProbeOf;

  [[nodiscard]] uint64_t work() const override { return rays_.size(); }

 private:
  absl::Status ReadRows(RequestReader& reader, Batch& batch) override {
    const auto origins =
        batch.Floats<Vec3>("origins", request().origins(), Need::kRequired, kCoordinate);
    const auto directions =
        batch.Floats<Vec3>("directions", request().directions(), Need::kRequired, kCoordinate);
    const auto max_distances = batch.Floats<float>("max_distances", request().max_distances(),
                                                   Need::kOptional, kNotNegative);
    ASSIGN_OR_RETURN(const size_t rows,
                     FinishBatch(reader, batch, RequestReader::kBytesPerQueryRow));
    rays_.resize(rows);
    for (size_t row = 0; row < rows; ++row) {
      rays_[row] = {origins[row], directions[row], max_distances.Find(row).value_or(kInfinity)};
      if (rays_[row].direction == Vec3(0)) {
        return Invalid(absl::StrCat("directions row ", row), "zero",
                       "a direction of any length but 0");
      }
    }
    hits_.resize(rows);
    return absl::OkStatus();
  }

  absl::Status AskScene(const Scene& scene, const CancelCheck& cancelled,
                        UnknownSpace unknown) override {
    return scene.Raycast(rays_, hits_, cancelled, unknown);
  }

  absl::Status AskWorld(const Scene&, const World& world, const BodyFilter& filter,
                        const CancelCheck& cancelled) override {
    return world.Raycast(rays_, filter, hits_, cancelled);
  }

  void WriteRows(v1::RaycastResponse& response, const ColumnWriter& writer) const override {
    WriteHits(*response.mutable_hits(), hits_, writer);
  }

  std::vector<Ray> rays_;
  std::vector<Hit> hits_;
};

class SweepProbe final : public ShapeProbe<v1::SweepRequest, v1::SweepResponse> {
 public:
  using ShapeProbe::ShapeProbe;

 private:
  absl::Status ReadRows(RequestReader& reader, Batch& batch) override {
    RETURN_IF_ERROR(ReadShapes(reader, batch));
    const auto column = batch.Floats<Vec3>("displacements", request().displacements(),
                                           Need::kRequired, kCoordinate);
    ASSIGN_OR_RETURN(const size_t rows, FinishShapes(reader, batch));
    displacements_.resize(rows);
    for (size_t row = 0; row < rows; ++row) displacements_[row] = column[row];
    hits_.resize(rows);
    return absl::OkStatus();
  }

  absl::Status AskScene(const Scene& scene, const CancelCheck& cancelled,
                        UnknownSpace unknown) override {
    return scene.Sweep(shapes(), displacements_, hits_, cancelled, unknown);
  }

  absl::Status AskWorld(const Scene&, const World& world, const BodyFilter& filter,
                        const CancelCheck& cancelled) override {
    return world.Sweep(shapes(), displacements_, filter, hits_, cancelled);
  }

  void WriteRows(v1::SweepResponse& response, const ColumnWriter& writer) const override {
    std::vector<float> times(hits_.size(), kInfinity);
    for (size_t row = 0; row < hits_.size(); ++row) {
      if (!hits_[row].hit) continue;
      const float length = glm::length(displacements_[row]);
      times[row] = length > 0 ? std::min(hits_[row].distance / length, 1.0F) : 0;
    }
    WriteHits(*response.mutable_hits(), hits_, writer);
    writer.Write(response.mutable_times(), times);
  }

  std::vector<Vec3> displacements_;
  std::vector<Hit> hits_;
};

template <typename Kind>
ReadProbeResult Make(RequestReader& reader, const auto& request, auto& response) {
  auto probe = std::make_unique<Kind>(request, response);
  RETURN_IF_ERROR(probe->Read(reader));
  return probe;
}

}  // namespace

ReadProbeResult ReadProbe(RequestReader& reader, const v1::QueryRequest& request,
                          v1::QueryResponse& response) {
  return Make<QueryProbe>(reader, request, response);
}

ReadProbeResult ReadProbe(RequestReader& reader, const v1::RaycastRequest& request,
                          v1::RaycastResponse& response) {
  return Make<RayProbe>(reader, request, response);
}

ReadProbeResult ReadProbe(RequestReader& reader, const v1::SweepRequest& request,
                          v1::SweepResponse& response) {
  return Make<SweepProbe>(reader, request, response);
}

}  // namespace splatcollide::server
