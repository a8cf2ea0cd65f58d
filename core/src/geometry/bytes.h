// Writing and reading the little-endian fields of a snapshot.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace splatcollide {

static_assert(std::endian::native == std::endian::little);

// Fields are written one by one, never as structs, so that the format outlives their layout.
template <class T>
concept Number = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

class ByteWriter {
 public:
  template <Number T>
  void Put(T value) {
    PutArray(std::span<const T>(&value, 1));
  }
  template <Number T>
  void PutArray(std::span<const T> values) {
    if (values.empty()) return;
    bytes_.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// After the first failure every read gives zeros, so callers check ok() once at their end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <Number T>
  T Get() {
    T value{};
    GetArray(std::span<T>(&value, 1));
    return value;
  }
  template <Number T>
  void GetArray(std::span<T> values) {
    if (values.empty()) return;
    if (!Require(values.size_bytes() <= rest_.size(), "it ends early")) {
      std::memset(values.data(), 0, values.size_bytes());
      return;
    }
    std::memcpy(values.data(), rest_.data(), values.size_bytes());
    rest_.remove_prefix(values.size_bytes());
  }
  // A 64-bit count of items, refused unless that many of `min_item_bytes` can still follow.
  size_t GetCount(size_t min_item_bytes) {
    const auto count = Get<uint64_t>();
    return Require(count <= rest_.size() / min_item_bytes, "a count exceeds its data") ? count : 0;
  }
  // Fails with `problem` unless `condition` holds; returns ok().
  bool Require(bool condition, std::string_view problem) {
    if (!condition && ok()) problem_ = problem;
    return ok();
  }

  [[nodiscard]] bool ok() const { return problem_.empty(); }
  [[nodiscard]] const std::string& problem() const { return problem_; }
  [[nodiscard]] size_t remaining() const { return rest_.size(); }

 private:
  std::string_view rest_;
  std::string problem_;
};

}  // namespace splatcollide
