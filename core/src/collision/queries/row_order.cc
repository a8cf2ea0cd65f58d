#include "collision/queries/row_order.h"

#include <array>
#include <ranges>

#include "geometry/counting_sort.h"

namespace splatcollide {
namespace {

constexpr size_t kFewestRows = 1024;
constexpr uint32_t kBitsPerAxis = 6;
constexpr uint32_t kCellsPerAxis = 1U << kBitsPerAxis;
// The radix sort takes a code in two halves.
constexpr uint32_t kDigitBits = 3 * kBitsPerAxis / 2;
constexpr uint32_t kDigits = 1U << kDigitBits;

// Each cell's bits, three places apart.
constexpr auto kSpreadBits = [] {
  std::array<uint32_t, kCellsPerAxis> spread{};
  for (uint32_t cell = 0; cell < kCellsPerAxis; ++cell) {
    for (uint32_t bit = 0; bit < kBitsPerAxis; ++bit) spread[cell] |= (cell >> bit & 1U) << 3 * bit;
  }
  return spread;
}();

}  // namespace

std::vector<uint32_t> OrderByPlace(size_t rows, absl::FunctionRef<Vec3(size_t)> place_of) {
  if (rows < kFewestRows || rows > UINT32_MAX) return {};
  // A sample gives the extent well enough; the other rows are clamped to it.
  constexpr size_t kSamples = 128;
  Aabb bounds;
  for (size_t i = 0; i < kSamples; ++i) bounds = Union(bounds, place_of(i * rows / kSamples));
  const float cells_per_unit = kCellsPerAxis / (MaxComponent(bounds.max - bounds.min) + 1e-20F);

  std::vector<uint32_t> codes(rows);
  for (size_t row = 0; row < rows; ++row) {
    const glm::ivec3 cell(
        glm::clamp((place_of(row) - bounds.min) * cells_per_unit, 0.0F, kCellsPerAxis - 1.0F));
    codes[row] = kSpreadBits[cell.x] | kSpreadBits[cell.y] << 1U | kSpreadBits[cell.z] << 2U;
  }
  std::vector<uint32_t> by_low(rows);
  std::vector<uint32_t> order(rows);
  std::array<uint32_t, kDigits + 1> starts;
  CountingSort(
      std::views::iota(uint32_t{0}, static_cast<uint32_t>(rows)),
      [&](uint32_t row) { return codes[row] % kDigits; }, starts, by_low);
  CountingSort(by_low, [&](uint32_t row) { return codes[row] / kDigits; }, starts, order);
  return order;
}

}  // namespace splatcollide
