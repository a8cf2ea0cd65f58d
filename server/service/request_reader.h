// Reads the shapes and batches of one request, within the limits.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "service/call.h"
#include "service/columns.h"
#include "splatcollide/v1/queries.pb.h"
#include "splatcollide/v1/shapes.pb.h"

namespace splatcollide::server {

// A ShapeBatch whose columns have been checked.
struct ShapeColumns {
  [[nodiscard]] absl::StatusOr<PlacedShape> At(size_t row) const;

  v1::ShapeBatch::KindCase kind = v1::ShapeBatch::KIND_NOT_SET;
  std::string path;
  Column<Vec3> positions;
  Column<Vec3> vectors;  // Half extents, or the second ends of capsules.
  Column<float> radii;
  Column<Xyzw> rotations;
  Column<uint64_t> shape_ids;
  Shape shape;
  const ShapeRegistry* registry = nullptr;
};

class RequestReader {
 public:
  // What one row of a query takes as core input, core result and reply.
  static constexpr uint64_t kBytesPerQueryRow = 256;

  // `registry` is null with no session.
  RequestReader(Call& call, const ShapeRegistry* registry) : call_(call), registry_(registry) {}

  Batch NewBatch(std::string path = "") { return {std::move(path), saw_packed_}; }
  // Checks the batch, adds its rows to those of the request, and reserves their memory.
  absl::StatusOr<size_t> CountRows(const Batch& batch, uint64_t bytes_per_row = kBytesPerQueryRow);
  // The last `rows` are paired with later ones, not added to them.
  void UncountRows(size_t rows) { rows_ -= rows; }

  absl::StatusOr<Shape> ReadShape(const std::string& path, const v1::Shape& shape);
  ShapeColumns ReadShapeColumns(Batch& batch, const std::string& path,
                                const v1::ShapeBatch& shapes);
  // The rows of all the batches, one after another.
  absl::StatusOr<std::vector<PlacedShape>> ReadShapes(
      const char* field, const google::protobuf::RepeatedPtrField<v1::ShapeBatch>& batches);
  absl::StatusOr<BodyFilter> ReadTargets(const v1::Targets& targets);

  // A list of ids that is no part of a batch.
  absl::StatusOr<std::vector<uint64_t>> ReadIds(const char* field, const v1::Ids& ids);

  [[nodiscard]] uint32_t skipped_triangles() const { return skipped_triangles_; }
  // What the hulls, compounds and meshes that were read occupy.
  [[nodiscard]] uint64_t shape_bytes() const { return shape_bytes_; }
  [[nodiscard]] ColumnWriter Writer(v1::ArrayForm form) const {
    return ColumnWriter(form, saw_packed_);
  }

 private:
  absl::StatusOr<Shape> ReadHull(const std::string& path, const v1::Hull& hull);
  absl::StatusOr<Shape> ReadCompound(const std::string& path, const v1::Compound& compound);
  absl::StatusOr<Shape> ReadMesh(const std::string& path, const v1::TriangleMesh& mesh);
  // Waits for a turn once the shapes of the request have come to heavy work.
  absl::StatusOr<FairSemaphore::Hold> BeginBuilding(uint64_t work);
  absl::StatusOr<Shape> Account(const std::string& path, absl::StatusOr<Shape> shape);

  Call& call_;
  const ShapeRegistry* registry_;
  bool saw_packed_ = false;
  uint64_t rows_ = 0;
  uint64_t hull_points_ = 0;
  uint64_t building_work_ = 0;
  uint64_t shape_bytes_ = 0;
  uint32_t skipped_triangles_ = 0;
};

inline uint64_t ConvexParts(const Shape& shape) {
  return std::max<uint64_t>(shape.parts().size(), 1);
}

absl::Status UnknownShape(absl::string_view field, size_t row, uint64_t id);
void Write(v1::Shape* out, const Shape& shape, const ColumnWriter& writer);

}  // namespace splatcollide::server
