// The little-endian bytes of a snapshot. codec.h builds fields from them.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "geometry/allowance.h"

namespace splatcollide {

static_assert(std::endian::native == std::endian::little);

// The format that this build writes. It reads every one from 1 to this.
inline constexpr uint32_t kSnapshotVersion = 3;

inline void CountBytesAsWork(size_t bytes) { Allowance::CountWork(1 + bytes / 1024); }

// Fields are written one by one, never as structs, so that the format outlives their layout.
template <class T>
concept Number = std::is_arithmetic_v<T> && !std::is_same_v<std::remove_const_t<T>, bool>;

class ByteWriter {
 public:
  template <Number T>
  void Put(T value) {
    PutArray(std::span<const T>(&value, 1));
  }
  template <Number T>
  void PutArray(std::span<const T> values) {
    if (values.empty()) return;
    CountBytesAsWork(values.size_bytes());
    bytes_.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }
  // Replaces a number that was put at `offset`.
  template <Number T>
  void PutAt(size_t offset, T value) {
    std::memcpy(&bytes_[offset], &value, sizeof(value));
  }

  [[nodiscard]] static uint32_t version() { return kSnapshotVersion; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// After the first failure every read gives zeros, so callers check ok() once at their end.
class ByteReader {
 public:
  // `budget_bytes` is the memory that all that is read may take together.
  explicit ByteReader(std::string_view bytes, uint32_t version = kSnapshotVersion,
                      uint64_t budget_bytes = std::numeric_limits<uint64_t>::max())
      : rest_(bytes), version_(version), budget_bytes_(budget_bytes) {}

  template <Number T>
  T Get() {
    T value{};
    GetArray(std::span<T>(&value, 1));
    return value;
  }
  template <Number T>
  void GetArray(std::span<T> values) {
    if (values.empty()) return;
    CountBytesAsWork(values.size_bytes());
    const std::string_view bytes = Take(values.size_bytes());
    if (ok()) {
      std::memcpy(values.data(), bytes.data(), bytes.size());
    } else {
      std::memset(values.data(), 0, values.size_bytes());
    }
  }
  // A 64-bit count of items, refused unless that many of `min_item_bytes` can still follow.
  size_t GetCount(size_t min_item_bytes) {
    const auto count = Get<uint64_t>();
    return Require(count <= rest_.size() / min_item_bytes, "a count exceeds its data") ? count : 0;
  }
  // The next `size` bytes, without a copy.
  std::string_view Take(size_t size) {
    if (!Require(size <= rest_.size(), "it ends early")) return {};
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }
  // Reads on from `bytes`, with the same budget and any failure so far.
  void ContinueWith(std::string_view bytes) { rest_ = bytes; }

  // Fails with `problem` unless `condition` holds; returns ok().
  bool Require(bool condition, std::string_view problem) {
    if (!condition && ok()) problem_ = problem;
    return ok();
  }
  // Call before allocating `bytes`, and allocate only if it returns true.
  bool Spend(uint64_t bytes) {
    if (!ok()) return false;
    over_budget_ = bytes > budget_bytes_ - spent_bytes_;
    if (!over_budget_) spent_bytes_ += bytes;
    return Require(!over_budget_, "it is too large");
  }

  [[nodiscard]] uint32_t version() const { return version_; }
  [[nodiscard]] bool ok() const { return problem_.empty(); }
  [[nodiscard]] uint64_t budget_bytes() const { return budget_bytes_; }
  [[nodiscard]] bool over_budget() const { return over_budget_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] size_t remaining() const { return rest_.size(); }

 private:
  std::string_view rest_;
  uint32_t version_;
  uint64_t budget_bytes_;
  uint64_t spent_bytes_ = 0;
  bool over_budget_ = false;
  std::string problem_;
};

}  // namespace splatcollide
