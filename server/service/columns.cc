#include "service/columns.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <cmath>

#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

double SquaredLength(const Xyzw& xyzw) {
  double sum = 0;
  for (const double part : xyzw) sum += part * part;
  return sum;
}

bool IsRotation(const Xyzw& xyzw) {
  const double squared_length = SquaredLength(xyzw);
  return squared_length > 0 && std::isfinite(squared_length);
}

std::string ToText(std::span<const float> row) {
  const std::string numbers = absl::StrJoin(row, ", ");
  return row.size() == 1 ? numbers : absl::StrCat("(", numbers, ")");
}

}  // namespace

Quat ToRotation(const Xyzw& xyzw) {
  const double squared_length = SquaredLength(xyzw);
  // A rotation from an earlier reply keeps its bits.
  const double scale = std::abs(squared_length - 1) < 1e-6 ? 1 : 1 / std::sqrt(squared_length);
  const auto part = [&](size_t i) { return static_cast<float>(xyzw[i] * scale); };
  return {part(3), part(0), part(1), part(2)};
}

absl::Status CheckRotation(absl::string_view field, const Xyzw& xyzw) {
  if (IsRotation(xyzw)) return absl::OkStatus();
  return Invalid(field, ToText(xyzw), "a finite quaternion x, y, z, w that is not zero");
}

std::string Batch::Field(absl::string_view name) const {
  return absl::StrCat(path_, path_.empty() ? "" : ".", name);
}

template <typename Message>
Batch::Raw Batch::Read(const char* name, const Message& column, Need need, size_t width) {
  if (!status_.ok()) return {};
  if (&column == &Message::default_instance()) {  // As the getter of an unset field returns.
    if (need == Need::kRequired) Fail(Invalid(Field(name), "unset", "a column"));
    return {};
  }
  const std::string& packed = column.packed();
  const auto values = static_cast<size_t>(column.values_size());
  const size_t row_bytes = width * sizeof(*column.values().data());
  if (!packed.empty() && values > 0) {
    Fail(Invalid(Field(name), "both packed and values", "one of them"));
  } else if (packed.size() % row_bytes != 0) {
    Fail(Invalid(Field(name), absl::StrCat(packed.size(), " bytes long"),
                 absl::StrCat("a multiple of ", row_bytes, " bytes, the size of a row")));
  } else if (values % width != 0) {
    Fail(Invalid(Field(name), absl::StrCat(values, " numbers long"),
                 absl::StrCat("a multiple of ", width, ", the numbers in a row")));
  }
  if (!status_.ok()) return {};
  saw_packed_ = saw_packed_ || !packed.empty();
  const Raw raw = packed.empty() ? Raw{column.values().data(), values / width}
                                 : Raw{packed.data(), packed.size() / row_bytes};
  if (raw.rows == 0 && need == Need::kOptional) {
    empty_optional_ = Field(name);
  } else {
    AddRows(name, raw.rows);
  }
  return raw;
}

void Batch::AddRows(const char* name, size_t rows) {
  if (rows == 1 || rows == rows_) return;
  if (rows_ != 1) {
    Fail(Invalid(Field(name), absl::StrCat(rows, " rows long"),
                 absl::StrCat("1 row, or ", rows_, " like ", rows_from_)));
    return;
  }
  rows_ = rows;
  rows_from_ = Field(name);
}

absl::StatusOr<size_t> Batch::Rows() const {
  RETURN_IF_ERROR(status_);
  if (rows_ > 0 && !empty_optional_.empty()) {
    return Invalid(empty_optional_, "empty", "1 row, one for each row of the batch, or no column");
  }
  return rows_;
}

Batch::Raw Batch::ReadFloats(const char* name, const v1::Floats& column, Need need, size_t width,
                             const Range& range) {
  const Raw raw = Read(name, column, need, width);
  const Column<float> numbers(raw.data, raw.rows * width);
  for (size_t i = 0; i < numbers.rows(); ++i) {
    if (const float number = numbers[i]; number >= range.low && number <= range.high) continue;
    const size_t row = i / width;
    Matrix whole_row;
    for (size_t k = 0; k < width; ++k) whole_row[k] = numbers[row * width + k];
    Fail(Invalid(absl::StrCat(Field(name), " row ", row), ToText({whole_row.data(), width}),
                 absl::StrCat(width == 1 ? "" : "each to be ", range.expected)));
    break;
  }
  return raw;
}

Column<Xyzw> Batch::Rotations(const char* name, const v1::Floats& column) {
  const Raw raw = Read(name, column, Need::kOptional, 4);
  const Column<Xyzw> rotations(raw.data, raw.rows);
  for (size_t row = 0; row < raw.rows; ++row) {
    if (IsRotation(rotations[row])) continue;
    Fail(CheckRotation(absl::StrCat(Field(name), " row ", row), rotations[row]));
    break;
  }
  return rotations;
}

Column<uint64_t> Batch::Ids(const char* name, const v1::Ids& column, Need need) {
  const Raw raw = Read(name, column, need, 1);
  return {raw.data, raw.rows};
}

Column<WorldId> Batch::Worlds(const char* name, const v1::Ints& column, WorldId lowest) {
  const Raw raw = Read(name, column, Need::kOptional, 1);
  const Column<WorldId> worlds(raw.data, raw.rows);
  for (size_t row = 0; row < raw.rows; ++row) {
    if (worlds[row] >= lowest && worlds[row] <= kMaxWorldId) continue;
    Fail(Invalid(absl::StrCat(Field(name), " row ", row), absl::StrCat(worlds[row]),
                 absl::StrCat("a world from ", lowest, " to ", kMaxWorldId)));
    break;
  }
  return worlds;
}

Column<Triangle> Batch::Triangles(const char* name, const v1::Uints& column) {
  const Raw raw = Read(name, column, Need::kRequired, std::tuple_size_v<Triangle>);
  return {raw.data, raw.rows};
}

Column<uint32_t> Batch::Uints(const char* name, const v1::Uints& column) {
  const Raw raw = Read(name, column, Need::kOptional, 1);
  return {raw.data, raw.rows};
}

Column<uint8_t> Batch::Bools(const char* name, const v1::Bools& column) {
  const Raw raw = Read(name, column, Need::kOptional, 1);
  const Column<uint8_t> flags(raw.data, raw.rows);
  for (size_t row = 0; row < raw.rows; ++row) {
    if (flags[row] <= 1) continue;
    Fail(Invalid(absl::StrCat(Field(name), " row ", row), absl::StrCat(flags[row]), "0 or 1"));
    break;
  }
  return flags;
}

absl::StatusOr<Aabb> ToAabb(absl::string_view field, const v1::Bounds& bounds) {
  const Aabb box{ToVec3(bounds.min()), ToVec3(bounds.max())};
  for (int axis = 0; axis < 3; ++axis) {
    if (box.min[axis] <= box.max[axis]) continue;
    return Invalid(field,
                   absl::StrCat("from ", ToText(std::array{box.min.x, box.min.y, box.min.z}),
                                " to ", ToText(std::array{box.max.x, box.max.y, box.max.z})),
                   "min to be no more than max on each axis");
  }
  return box;
}

void Write(v1::Vector3* out, Vec3 v) {
  out->set_x(v.x);
  out->set_y(v.y);
  out->set_z(v.z);
}

void Write(v1::Bounds* out, const Aabb& bounds) {
  Write(out->mutable_min(), bounds.min);
  Write(out->mutable_max(), bounds.max);
}

void Write(v1::FrameStamp* out, const FrameStamp& stamp) {
  out->set_frame_id(stamp.frame_id);
  out->set_producer_frame_id(stamp.producer_frame_id);
  out->set_producer_timestamp(stamp.producer_timestamp);
}

absl::Status CheckEnum(absl::string_view field, int value, int lowest, int highest) {
  if (value >= lowest && value <= highest) return absl::OkStatus();
  return Invalid(field, value == 0 ? "unspecified" : absl::StrCat(value),
                 absl::StrCat("a value of its enum, from ", lowest, " to ", highest));
}

}  // namespace splatcollide::server
