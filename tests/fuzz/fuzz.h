// What fuzz targets share.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <functional>
#include <limits>
#include <string>
#include <string_view>

namespace splatcollide::fuzz {

// Aborts, which is how a target reports a finding.
inline void Require(bool condition, std::string_view promise) {
  if (condition) return;
  std::fprintf(stderr, "broken promise: %s\n", std::string(promise).c_str());
  std::abort();
}

// Numbers at which arithmetic and range checks tend to go wrong.
inline constexpr float kHuge = std::numeric_limits<float>::max();
inline constexpr float kEndless = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
inline constexpr std::array<float, 24> kEdgeNumbers = {
    0,    1,     -1,    0.5,   2,      0.01F,  0.1F,  10,    1000,   1e5,      1e6,       1e9,
    -1e9, 1e-3F, 1e-4F, 1e-7F, 1e-20F, 1e-42F, 1e20F, kHuge, -kHuge, kEndless, -kEndless, kNan};

// Cancels honest but long work once it has had some processor time. Work that never asks is a hang.
inline std::function<bool()> Deadline(double seconds = 0.25) {
  const auto end = std::clock() + static_cast<std::clock_t>(seconds * CLOCKS_PER_SEC);
  return [end] { return std::clock() > end; };
}

// Takes values off the front of a fuzzer's bytes; zeros once they run out.
class Input {
 public:
  Input(const uint8_t* data, size_t size) : rest_(reinterpret_cast<const char*>(data), size) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  std::string_view Bytes(size_t count) {
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  template <typename T = uint8_t>
  T Take() {
    T value{};
    const std::string_view bytes = Bytes(sizeof(T));
    std::copy(bytes.begin(), bytes.end(), reinterpret_cast<char*>(&value));
    return value;
  }

  // Mostly an edge number or a plain one; sometimes any bits.
  float Number() {
    const uint8_t choice = Take();
    if (choice < kEdgeNumbers.size()) return kEdgeNumbers[choice];
    return choice >= 240 ? Take<float>() : static_cast<float>(choice - 128) / 16;
  }

 private:
  std::string_view rest_;
};

}  // namespace splatcollide::fuzz
