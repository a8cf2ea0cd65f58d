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
#define HWY_TARGET_INCLUDE "collision/pairs/overlap_boxes.cc"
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
  constexpr double kRounding = 1e-14;  // Of a product of three, as a share of its factors.
  dvec3 rounding = kRounding * glm::abs(offset);
  for (size_t k = 0; k < 6; ++k) rounding += kRounding * glm::abs(edges[k]);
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
  HWY_ALIGN float size[kLanes];  // The largest entry of the half axes.
};

// Magnitudes order as their bits do, and there NaN ranks above infinity.
HWY_INLINE hn::Vec<Ints> Magnitude(hn::Vec<Floats> v) { return hn::BitCast(Ints(), hn::Abs(v)); }

HWY_ALIGN constexpr float kLastRow[4] = {0, 0, 0, 1};

#if HWY_TARGET == HWY_SCALAR

HWY_INLINE std::array<hn::Vec<Floats>, 4> LoadRows(const float* row) {
  const Floats d;
  return {hn::Set(d, row[0]), hn::Set(d, row[1]), hn::Set(d, row[2]), hn::Set(d, row[3])};
}

HWY_INLINE hn::Vec<Ints> LastRowError(const float* matrices, size_t i) {
  return Magnitude(hn::Set(Floats(), matrices[12 + i] - kLastRow[i]));
}

#else

// Four floats from each of the matrices 0, 4, 8 and so on.
template <class D>
HWY_INLINE hn::Vec<D> LoadQuads(D d, const float* first) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, first);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadQuads(half, first + hn::MaxLanes(half) * kMatrixFloats),
                       LoadQuads(half, first));
  }
}

// The four entries of one row, each from every lane's matrix.
HWY_INLINE std::array<hn::Vec<Floats>, 4> LoadRows(const float* row) {
  const Floats d;
  const auto m0 = LoadQuads(d, row);
  const auto m1 = LoadQuads(d, row + kMatrixFloats);
  const auto m2 = LoadQuads(d, row + 2 * kMatrixFloats);
  const auto m3 = LoadQuads(d, row + 3 * kMatrixFloats);
  const auto even_low = hn::InterleaveLower(d, m0, m2);
  const auto even_high = hn::InterleaveUpper(d, m0, m2);
  const auto odd_low = hn::InterleaveLower(d, m1, m3);
  const auto odd_high = hn::InterleaveUpper(d, m1, m3);
  return {hn::InterleaveLower(d, even_low, odd_low), hn::InterleaveUpper(d, even_low, odd_low),
          hn::InterleaveLower(d, even_high, odd_high), hn::InterleaveUpper(d, even_high, odd_high)};
}

// Covers a quarter of the last rows for each `i` from 0 to 3.
HWY_INLINE hn::Vec<Ints> LastRowError(const float* matrices, size_t i) {
  const Floats d;
  return Magnitude(LoadQuads(d, matrices + 12 + i * kMatrixFloats) - hn::LoadDup128(d, kLastRow));
}

#endif

// Fills `block` from kLanes matrices, and tells whether all are affine and in range.
HWY_INLINE bool Transpose(const float* matrices, Block& block) {
  const Floats d;
  auto size = hn::Zero(Ints());
  auto position = hn::Zero(Ints());
  HWY_UNROLL(4)
  for (size_t row = 0; row < 3; ++row) {
    const auto [x, y, z, shift] = LoadRows(matrices + 4 * row);
    size = hn::Max(hn::Max(size, Magnitude(x)), hn::Max(Magnitude(y), Magnitude(z)));
    position = hn::Max(position, Magnitude(shift));
    hn::Store(x, d, block.entries[row][0]);
    hn::Store(y, d, block.entries[row][1]);
    hn::Store(z, d, block.entries[row][2]);
    hn::Store(shift, d, block.entries[row][3]);
  }
  hn::Store(hn::BitCast(d, size), d, block.size);
  const auto off_affine = hn::Max(hn::Max(LastRowError(matrices, 0), LastRowError(matrices, 1)),
                                  hn::Max(LastRowError(matrices, 2), LastRowError(matrices, 3)));
  return hn::AllFalse(Ints(),
                      hn::Or(hn::Max(size, position) > Magnitude(hn::Set(d, kMaxCoordinate)),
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
  const V size = hn::Max(LoadAs(d, block_a.size + lane), LoadAs(d, block_b.size + lane));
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

// One side of the pairs, a block at a time.
class Side {
 public:
  HWY_INLINE Side(Matrices matrices, size_t rows) : source_(matrices), rows_(rows) {}

  // Loads the block that starts at `row`; false if a matrix in it is invalid.
  HWY_INLINE bool Load(size_t row) {
    if (source_.stride == 0 && row > 0) return true;
    loaded_ = {source_.Row(row), kMatrixFloats};
    if (source_.stride == 0 || row + kLanes > rows_) {
      // The last row fills the spare lanes.
      for (size_t lane = 0; lane < kLanes; ++lane) {
        std::copy_n(source_.Row(std::min(row + lane, rows_ - 1)), kMatrixFloats,
                    padded_ + lane * kMatrixFloats);
      }
      loaded_.first = padded_;
    }
    return Transpose(loaded_.first, block_);
  }
  HWY_INLINE const Block& block() const { return block_; }
  HWY_INLINE Matrices matrices() const { return loaded_; }

 private:
  Block block_;
  float padded_[kLanes * kMatrixFloats];
  Matrices source_;
  Matrices loaded_{};
  size_t rows_;
};

// False if a matrix is invalid.
HWY_FLATTEN bool OverlapRows(Matrices matrices_a, Matrices matrices_b, size_t rows,
                             uint8_t* overlaps) {
  const Floats d;
  const hn::Rebind<uint8_t, Floats> bytes;
  Side a(matrices_a, rows);
  Side b(matrices_b, rows);
  for (size_t row = 0; row < rows; row += kLanes) {
    if (!a.Load(row) || !b.Load(row)) return false;
    uint8_t last_answers[kLanes];
    uint8_t* answers = row + kLanes <= rows ? overlaps + row : last_answers;
    const auto verdict = Judge(d, a.block(), b.block(), 0);
    const auto error = hn::MulAdd(verdict.scale, hn::Set(d, kFloatError), hn::Set(d, kFloatFloor));
    if (hn::AllTrue(d, hn::Abs(verdict.excess) > error)) {
      const auto sign = hn::ShiftRight<31>(hn::BitCast(Ints(), verdict.excess));
      hn::StoreU(hn::DemoteTo(bytes, hn::Neg(sign)), bytes, answers);
    } else {
      DecideInDoubles(a.block(), b.block(), a.matrices(), b.matrices(), answers);
    }
    if (answers == last_answers) std::copy_n(answers, rows - row, overlaps + row);
  }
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
