// Two boxes overlap when the offset d between their centres lies in the zonotope spanned by their
// six half axes g. That solid's faces have the fifteen normals n = g_i x g_j, so they are apart if
//   |d . n| > sum over k of |g_k . n|
// for one of them. Every term is a determinant, so nothing is inverted or normalised, and shear,
// mirroring and zero thickness are no special cases. Floats decide nearly every pair; the few that
// are within rounding error of the boundary go on to doubles, as in Shewchuk's filtered predicates.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <atomic>

#include "geometry/checks.h"
#include "geometry/math.h"
#include "geometry/parallel.h"
#include "splatcollide/pairs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "collision/overlap_boxes.cc"
#include <hwy/foreach_target.h>
// Highway's main header must follow foreach_target.h.
#include <hwy/highway.h>

#ifndef SPLATCOLLIDE_OVERLAP_BOXES_SHARED
#define SPLATCOLLIDE_OVERLAP_BOXES_SHARED
namespace splatcollide {
namespace {

constexpr size_t kMatrixFloats = 16;
// Inverting or multiplying matrices leaves about this much noise in the last row.
constexpr float kLastRowTolerance = 1e-5F;

struct Matrices {
  [[nodiscard]] const float* Row(size_t row) const { return first + row * stride; }

  const float* first;
  size_t stride;  // 0 repeats one matrix.
};

// For pairs whose zonotope has next to no volume, such as rectangles in one plane. Taking the
// world's axes as further edges gives it the faces that it lacks.
bool FlatBoxesOverlap(const float* a, const float* b) {
  using glm::dvec3;
  const auto column = [](const float* m, int i) { return dvec3(m[i], m[4 + i], m[8 + i]); };
  const std::array edges = {column(a, 0),   column(a, 1),   column(a, 2),
                            column(b, 0),   column(b, 1),   column(b, 2),
                            dvec3(1, 0, 0), dvec3(0, 1, 0), dvec3(0, 0, 1)};
  const dvec3 offset = column(b, 3) - column(a, 3);
  dvec3 rounding = 1e-14 * glm::abs(offset);
  for (size_t k = 0; k < 6; ++k) rounding += 1e-14 * glm::abs(edges[k]);
  for (size_t i = 0; i < edges.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      const dvec3 normal = glm::cross(edges[i], edges[j]);
      double reach = glm::dot(glm::abs(normal), rounding);
      for (size_t k = 0; k < 6; ++k) reach += std::abs(glm::dot(normal, edges[k]));
      if (std::abs(glm::dot(normal, offset)) > reach) return false;
    }
  }
  return true;
}

}  // namespace
}  // namespace splatcollide
#endif

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Ints = hn::RebindToSigned<Floats>;
constexpr size_t kLanes = hn::MaxLanes(Floats());

// The top three rows of one matrix per lane.
struct Block {
  HWY_ALIGN float entries[3][4][kLanes];
};

#if HWY_TARGET != HWY_SCALAR
// Four floats from each of the matrices 0, 4, 8 and so on.
template <class D>
HWY_INLINE hn::Vec<D> LoadQuads(D d, const float* first, size_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadQuads(half, first + hn::MaxLanes(half) * stride, stride),
                       LoadQuads(half, first, stride));
  }
}
#endif

// Magnitudes order as their bits do, and there NaN ranks above infinity.
HWY_INLINE hn::Vec<Ints> Magnitude(hn::Vec<Floats> v) { return hn::BitCast(Ints(), hn::Abs(v)); }

// Fills `block`, and tells whether every matrix in it is affine and in range.
HWY_INLINE bool Transpose(const float* first, size_t stride, Block& block) {
  const Floats d;
  auto largest = hn::Zero(Ints());
  auto off_affine = hn::Zero(Ints());
  HWY_ALIGN static constexpr float kLastRow[4] = {0, 0, 0, 1};
#if HWY_TARGET == HWY_SCALAR
  static_cast<void>(stride);
  for (size_t i = 0; i < 12; ++i) {
    block.entries[i / 4][i % 4][0] = first[i];
    largest = hn::Max(largest, Magnitude(hn::Set(d, first[i])));
    off_affine = hn::Max(off_affine, Magnitude(hn::Set(d, first[12 + i % 4] - kLastRow[i % 4])));
  }
#else
  HWY_UNROLL(4)
  for (size_t row = 0; row < 3; ++row) {
    const auto m0 = LoadQuads(d, first + 4 * row, stride);
    const auto m1 = LoadQuads(d, first + 4 * row + stride, stride);
    const auto m2 = LoadQuads(d, first + 4 * row + 2 * stride, stride);
    const auto m3 = LoadQuads(d, first + 4 * row + 3 * stride, stride);
    largest = hn::Max(largest, hn::Max(hn::Max(Magnitude(m0), Magnitude(m1)),
                                       hn::Max(Magnitude(m2), Magnitude(m3))));
    const auto even_low = hn::InterleaveLower(d, m0, m2);
    const auto even_high = hn::InterleaveUpper(d, m0, m2);
    const auto odd_low = hn::InterleaveLower(d, m1, m3);
    const auto odd_high = hn::InterleaveUpper(d, m1, m3);
    hn::Store(hn::InterleaveLower(d, even_low, odd_low), d, block.entries[row][0]);
    hn::Store(hn::InterleaveUpper(d, even_low, odd_low), d, block.entries[row][1]);
    hn::Store(hn::InterleaveLower(d, even_high, odd_high), d, block.entries[row][2]);
    hn::Store(hn::InterleaveUpper(d, even_high, odd_high), d, block.entries[row][3]);
  }
  HWY_UNROLL(4)
  for (size_t i = 0; i < 4; ++i) {
    const auto last_rows = LoadQuads(d, first + 12 + i * stride, stride);
    off_affine = hn::Max(off_affine, Magnitude(last_rows - hn::LoadDup128(d, kLastRow)));
  }
#endif
  return hn::AllFalse(Ints(), hn::Or(largest > Magnitude(hn::Set(d, kMaxCoordinate)),
                                     off_affine > Magnitude(hn::Set(d, kLastRowTolerance))));
}

template <class V>
struct Triple {
  V x, y, z;
};

template <class V>
HWY_INLINE V Dot(const Triple<V>& a, const Triple<V>& b) {
  return hn::MulAdd(a.x, b.x, hn::MulAdd(a.y, b.y, a.z * b.z));
}

template <class V>
HWY_INLINE Triple<V> Cross(const Triple<V>& a, const Triple<V>& b) {
  return {hn::MulSub(a.y, b.z, a.z * b.y), hn::MulSub(a.z, b.x, a.x * b.z),
          hn::MulSub(a.x, b.y, a.y * b.x)};
}

template <class V>
HWY_INLINE V Largest(const Triple<V>& v) {
  return hn::Max(hn::Abs(v.x), hn::Max(hn::Abs(v.y), hn::Abs(v.z)));
}

template <class D>
HWY_INLINE hn::Vec<D> LoadAs(D d, const float* lanes) {
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    return hn::Load(d, lanes);
  } else {
    return hn::PromoteTo(d, hn::Load(hn::Rebind<float, D>(), lanes));
  }
}

template <class D>
HWY_INLINE Triple<hn::Vec<D>> Column(D d, const Block& block, size_t column, size_t lane) {
  return {LoadAs(d, block.entries[0][column] + lane), LoadAs(d, block.entries[1][column] + lane),
          LoadAs(d, block.entries[2][column] + lane)};
}

template <class V>
struct Verdict {
  V excess;  // The largest |d . n| - sum |g_k . n|; positive is apart.
  V volume;  // A measure of the zonotope's.
  V scale;   // No product of three coordinates in `excess` is larger.
};

template <class D, class V = hn::Vec<D>>
HWY_INLINE Verdict<V> Judge(D d, const Block& block_a, const Block& block_b, size_t lane) {
  using Axes = std::array<Triple<V>, 3>;
  const auto axes_of = [&](const Block& block) HWY_ATTR {
    return Axes{Column(d, block, 0, lane), Column(d, block, 1, lane), Column(d, block, 2, lane)};
  };
  const Axes a = axes_of(block_a);
  const Axes b = axes_of(block_b);
  const Triple<V> from = Column(d, block_a, 3, lane);
  const Triple<V> to = Column(d, block_b, 3, lane);
  const Triple<V> offset{to.x - from.x, to.y - from.y, to.z - from.z};

  // on_a[i][j] is the reach of b's axis j along the normal of a's face i, and likewise on_b.
  V on_a[3][3];
  V on_b[3][3];
  V excess = hn::Set(d, -kInfinity);
  V volume = hn::Zero(d);
  V size = hn::Zero(d);
  const auto try_faces = [&](const Axes& own, const Axes& other, V(&on)[3][3]) HWY_ATTR {
    const V own_reach = hn::Abs(Dot(Cross(own[1], own[2]), own[0]));
    HWY_UNROLL(4)
    for (size_t i = 0; i < 3; ++i) {
      const Triple<V> normal = Cross(own[(i + 1) % 3], own[(i + 2) % 3]);
      on[i][0] = hn::Abs(Dot(normal, other[0]));
      on[i][1] = hn::Abs(Dot(normal, other[1]));
      on[i][2] = hn::Abs(Dot(normal, other[2]));
      const V reach = own_reach + on[i][0] + on[i][1] + on[i][2];
      excess = hn::Max(excess, hn::Abs(Dot(normal, offset)) - reach);
      volume = hn::Max(volume, reach);
      size = hn::Max(size, Largest(own[i]));
    }
  };
  try_faces(a, b, on_a);
  try_faces(b, a, on_b);
  HWY_UNROLL(4)
  for (size_t i = 0; i < 3; ++i) {
    const Triple<V> moment = Cross(offset, a[i]);
    HWY_UNROLL(4)
    for (size_t j = 0; j < 3; ++j) {
      const V reach =
          on_a[(i + 1) % 3][j] + on_a[(i + 2) % 3][j] + on_b[(j + 1) % 3][i] + on_b[(j + 2) % 3][i];
      excess = hn::Max(excess, hn::Abs(Dot(moment, b[j])) - reach);
    }
  }
  return {excess, volume, size * size * hn::Max(size, Largest(offset))};
}

// Five determinants of six products, each rounded at most five times, bound the error of `excess`
// by 150 half ulps of `scale`. The floor covers underflow.
constexpr float kFloatError = 1e-5F;
constexpr float kFloatFloor = 1e-30F;
constexpr double kDoubleError = 2e-14;
constexpr double kFlatVolume = 1e-6;

HWY_NOINLINE void DecideInDoubles(const Block& block_a, const Block& block_b, Matrices a,
                                  Matrices b, uint8_t* overlaps) {
  const hn::ScalableTag<double> d;
  for (size_t lane = 0; lane < kLanes; lane += hn::Lanes(d)) {
    const auto [excess, volume, scale] = Judge(d, block_a, block_b, lane);
    uint8_t apart[8] = {};
    uint8_t solid[8] = {};
    hn::StoreMaskBits(d, excess > scale * hn::Set(d, kDoubleError), apart);
    hn::StoreMaskBits(d, volume > scale * hn::Set(d, kFlatVolume), solid);
    for (size_t i = 0; i < hn::Lanes(d); ++i) {
      const size_t row = lane + i;
      overlaps[row] = ((apart[0] >> i) & 1) == 0 &&
                      (((solid[0] >> i) & 1) != 0 || FlatBoxesOverlap(a.Row(row), b.Row(row)));
    }
  }
}

// Takes a multiple of kLanes rows.
HWY_FLATTEN bool OverlapBlocks(Matrices a, Matrices b, size_t rows, uint8_t* overlaps) {
  const Floats d;
  const hn::Rebind<uint8_t, Floats> bytes;
  Block block_a;
  Block block_b;
  for (size_t row = 0; row < rows; row += kLanes) {
    if (!Transpose(a.Row(row), a.stride, block_a) || !Transpose(b.Row(row), b.stride, block_b)) {
      return false;
    }
    const auto verdict = Judge(d, block_a, block_b, 0);
    const auto error = hn::MulAdd(verdict.scale, hn::Set(d, kFloatError), hn::Set(d, kFloatFloor));
    if (hn::AllTrue(d, hn::Abs(verdict.excess) > error)) {
      const auto sign = hn::ShiftRight<31>(hn::BitCast(Ints(), verdict.excess));
      hn::StoreU(hn::DemoteTo(bytes, hn::Neg(sign)), bytes, overlaps + row);
    } else {
      DecideInDoubles(block_a, block_b, {a.Row(row), a.stride}, {b.Row(row), b.stride},
                      overlaps + row);
    }
  }
  return true;
}

// False if a matrix is invalid.
bool OverlapRows(Matrices a, Matrices b, size_t rows, uint8_t* overlaps) {
  const size_t whole = rows - rows % kLanes;
  if (!OverlapBlocks(a, b, whole, overlaps)) return false;
  if (whole == rows) return true;
  // The last row fills the spare lanes.
  float padded[2][kLanes * kMatrixFloats];
  uint8_t answers[kLanes];
  for (size_t lane = 0; lane < kLanes; ++lane) {
    const size_t row = std::min(whole + lane, rows - 1);
    std::copy_n(a.Row(row), kMatrixFloats, padded[0] + lane * kMatrixFloats);
    std::copy_n(b.Row(row), kMatrixFloats, padded[1] + lane * kMatrixFloats);
  }
  if (!OverlapBlocks({padded[0], kMatrixFloats}, {padded[1], kMatrixFloats}, kLanes, answers)) {
    return false;
  }
  std::copy_n(answers, rows - whole, overlaps + whole);
  return true;
}

}  // namespace
}  // namespace splatcollide::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {
namespace {

HWY_EXPORT(OverlapRows);

constexpr size_t kRowsPerTask = 16384;

absl::Status CheckWholeMatrices(std::string_view field, std::span<const float> floats) {
  if (floats.size() % kMatrixFloats == 0) return absl::OkStatus();
  return Invalid(field, absl::StrCat(floats.size(), " numbers long"), "16 numbers for each box");
}

// Names the first matrix that the kernel refuses.
absl::Status CheckMatrices(std::string_view field, std::span<const float> floats) {
  for (size_t row = 0; row < floats.size() / kMatrixFloats; ++row) {
    const std::span<const float> m = floats.subspan(row * kMatrixFloats, kMatrixFloats);
    const auto refuse = [&](const std::string& expected) {
      return Invalid(RowField(field, row), "(" + absl::StrJoin(m, ", ") + ")", expected);
    };
    if (!std::ranges::all_of(m, [](float entry) { return IsCoordinate(entry); })) {
      return refuse(absl::StrCat("finite numbers within ±", kMaxCoordinate));
    }
    if (MaxComponent(glm::abs(Vec3(m[12], m[13], m[14]))) > kLastRowTolerance ||
        std::abs(m[15] - 1) > kLastRowTolerance) {
      return refuse("a row-major affine matrix, which ends in 0, 0, 0, 1; is it transposed?");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status OverlapBoxes(std::span<const float> a, std::span<const float> b,
                          std::span<uint8_t> overlaps) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckWholeMatrices("a", a));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckWholeMatrices("b", b));
  const Matrices side_a{a.data(), a.size() == kMatrixFloats ? 0 : kMatrixFloats};
  const Matrices side_b{b.data(), b.size() == kMatrixFloats ? 0 : kMatrixFloats};
  const size_t rows = (side_a.stride == 0 ? b.size() : a.size()) / kMatrixFloats;
  if (side_b.stride != 0) {
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("b", b.size() / kMatrixFloats, rows));
  }
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("overlaps", overlaps.size(), rows));

  std::atomic<bool> valid = rows > 0;
  SPLATCOLLIDE_RETURN_IF_ERROR(ForEachRange(rows, kRowsPerTask, {}, [&](size_t begin, size_t end) {
    if (!HWY_DYNAMIC_DISPATCH(OverlapRows)({side_a.Row(begin), side_a.stride},
                                           {side_b.Row(begin), side_b.stride}, end - begin,
                                           overlaps.data() + begin)) {
      valid = false;
    }
  }));
  if (valid) return absl::OkStatus();
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckMatrices("a", a));
  return CheckMatrices("b", b);
}

}  // namespace splatcollide
#endif
