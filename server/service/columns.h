// Columns of requests and replies, packed or as plain numbers.
#pragma once

#include <absl/status/statusor.h>
#include <absl/strings/string_view.h>

#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "splatcollide/frame.h"
#include "splatcollide/geometry.h"
#include "splatcollide/v1/arrays.pb.h"
#include "splatcollide/v1/frames.pb.h"
#include "splatcollide/world.h"

namespace splatcollide::server {

static_assert(std::endian::native == std::endian::little, "packed columns are copied as they are");

// The numbers that a column allows. NaN is in no range.
struct Range {
  float low;
  float high;
  const char* expected;
};
inline constexpr Range kCoordinate{-kMaxCoordinate, kMaxCoordinate,
                                   "a finite number within 1e9 of 0"};
inline constexpr Range kSize{0, kMaxCoordinate, "a number from 0 to 1e9"};
inline constexpr Range kShare{0, 1, "a number from 0 to 1"};
inline constexpr Range kFinite{-std::numeric_limits<float>::max(),
                               std::numeric_limits<float>::max(), "a finite number"};
inline constexpr Range kAnyNumber{-kInfinity, kInfinity, "a number"};
inline constexpr Range kNotNegative{0, kInfinity, "0 or more"};

// Rows of a request, read in place. A column of one row gives that row at every index.
template <typename Row>
class Column {
 public:
  Column() = default;
  Column(const void* data, size_t rows) : data_(static_cast<const char*>(data)), rows_(rows) {}

  [[nodiscard]] size_t rows() const { return rows_; }
  [[nodiscard]] const void* data() const { return data_; }

  Row operator[](size_t row) const {
    Row value;
    std::memcpy(static_cast<void*>(&value), data_ + (rows_ == 1 ? 0 : row * sizeof(Row)),
                sizeof(Row));
    return value;
  }
  // Nothing if the column is unset.
  [[nodiscard]] std::optional<Row> Find(size_t row) const {
    return rows_ == 0 ? std::nullopt : std::optional<Row>((*this)[row]);
  }
  [[nodiscard]] std::vector<Row> ToVector() const {
    std::vector<Row> copy(rows_);
    if (rows_ > 0) std::memcpy(static_cast<void*>(copy.data()), data_, rows_ * sizeof(Row));
    return copy;
  }

 private:
  const char* data_ = nullptr;
  size_t rows_ = 0;
};

using Xyzw = std::array<float, 4>;
using Triangle = std::array<uint32_t, 3>;
using Matrix = std::array<float, 16>;

// Any length but 0 will do.
Quat ToRotation(const Xyzw& xyzw);
absl::Status CheckRotation(absl::string_view field, const Xyzw& xyzw);

enum class Need : bool { kOptional, kRequired };

// Checks the columns of one batch and agrees on its number of rows. It keeps the first error, so
// ask for Rows() before reading any column.
class Batch {
 public:
  // `saw_packed` is set if any column is packed.
  Batch(std::string path, bool& saw_packed) : path_(std::move(path)), saw_packed_(saw_packed) {}

  // Errors name the fields of later columns as within `path`.
  void Enter(std::string path) { path_ = std::move(path); }
  void Fail(const absl::Status& status) { status_.Update(status); }
  [[nodiscard]] std::string Field(absl::string_view name) const;

  template <typename Row>
  Column<Row> Floats(const char* name, const v1::Floats& column, Need need, const Range& range) {
    const Raw raw = ReadFloats(name, column, need, sizeof(Row) / sizeof(float), range);
    return {raw.data, raw.rows};
  }
  Column<Xyzw> Rotations(const char* name, const v1::Floats& column);
  Column<uint64_t> Ids(const char* name, const v1::Ids& column, Need need = Need::kRequired);
  // Worlds from `lowest` to kMaxWorldId.
  Column<WorldId> Worlds(const char* name, const v1::Ints& column, WorldId lowest);
  Column<Triangle> Triangles(const char* name, const v1::Uints& column);
  Column<uint32_t> Uints(const char* name, const v1::Uints& column);
  Column<uint8_t> Bools(const char* name, const v1::Bools& column);
  // Counts rows that were read some other way as one more required column.
  void AddRows(const char* name, size_t rows);

  [[nodiscard]] absl::StatusOr<size_t> Rows() const;

 private:
  struct Raw {
    const void* data = nullptr;
    size_t rows = 0;
  };

  template <typename Message>
  Raw Read(const char* name, const Message& column, Need need, size_t width);
  Raw ReadFloats(const char* name, const v1::Floats& column, Need need, size_t width,
                 const Range& range);

  std::string path_;
  bool& saw_packed_;
  absl::Status status_;
  size_t rows_ = 1;
  std::string rows_from_;       // The column that set `rows_`, if that is not 1.
  std::string empty_optional_;  // Fine only in an empty batch.
};

// Writes the columns of one reply.
class ColumnWriter {
 public:
  explicit ColumnWriter(v1::ArrayForm form, bool saw_packed = false)
      : packed_(form == v1::ARRAY_FORM_UNSPECIFIED ? saw_packed : form == v1::ARRAY_FORM_PACKED) {}

  // Writes get(row) for each of `rows`. That is a number, an enum, or a struct of numbers of the
  // column's type.
  template <typename Message, typename Rows, typename Get = std::identity>
  void Write(Message* column, const Rows& rows, Get get = {}) const {
    using Row = std::remove_cvref_t<std::invoke_result_t<Get, decltype(*std::begin(rows))>>;
    using Value = typename std::remove_cvref_t<decltype(column->values())>::value_type;
    // Enums pack into one byte, and are ints as plain numbers.
    using Stored =
        std::conditional_t<std::is_same_v<Value, int> && !std::is_same_v<Message, v1::Ints>,
                           uint8_t, Value>;
    static_assert(sizeof(Row) % sizeof(Stored) == 0 && !std::is_same_v<Row, Quat>);
    if (packed_) {
      std::string& bytes = *column->mutable_packed();
      bytes.resize(std::size(rows) * sizeof(Row));
      char* next = bytes.data();
      for (const auto& row : rows) {
        const Row value = std::invoke(get, row);
        std::memcpy(next, &value, sizeof(Row));
        next += sizeof(Row);
      }
      return;
    }
    using Numbers = std::array<Stored, sizeof(Row) / sizeof(Stored)>;
    auto& values = *column->mutable_values();
    values.Reserve(static_cast<int>(std::size(rows) * std::tuple_size_v<Numbers>));
    for (const auto& row : rows) {
      const Row value = std::invoke(get, row);
      Numbers numbers;
      std::memcpy(numbers.data(), &value, sizeof(Row));
      for (const Stored number : numbers) values.AddAlreadyReserved(number);
    }
  }

 private:
  bool packed_;
};

inline Vec3 ToVec3(const v1::Vector3& v) { return {v.x(), v.y(), v.z()}; }
inline Xyzw ToXyzw(const Quat& q) { return {q.x, q.y, q.z, q.w}; }
absl::StatusOr<Aabb> ToAabb(absl::string_view field, const v1::Bounds& bounds);
void Write(v1::Vector3* out, Vec3 v);
void Write(v1::Bounds* out, const Aabb& bounds);
void Write(v1::FrameStamp* out, const FrameStamp& stamp);

// Enums are open on the wire, so any number may arrive.
absl::Status CheckEnum(absl::string_view field, int value, int lowest, int highest);

}  // namespace splatcollide::server
