// The solver's algebra on SIMD lanes, and moving records of four floats in and out of them.
// Included once for each Highway target.
#if defined(SPLATCOLLIDE_DYNAMICS_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef SPLATCOLLIDE_DYNAMICS_LANES_INL_H_
#undef SPLATCOLLIDE_DYNAMICS_LANES_INL_H_
#else
#define SPLATCOLLIDE_DYNAMICS_LANES_INL_H_
#endif

#include "geometry/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

using Tag = FloatTag;
using Float = Floats;
using Vector = Points;

HWY_INLINE Float Zero() { return hn::Zero(Tag()); }
// 1 / value, or 0 where the value is too small to invert.
HWY_INLINE Float InverseOrZero(Float value) {
  return hn::IfThenElseZero(value > Splat(1e-30F), Splat(1) / value);
}

HWY_INLINE Vector ZeroVector() { return {Zero(), Zero(), Zero()}; }
HWY_INLINE Vector Add(const Vector& a, const Vector& b) { return Plus(a, b); }
HWY_INLINE Vector Sub(const Vector& a, const Vector& b) { return Minus(a, b); }
HWY_INLINE Vector Mul(const Vector& a, const Vector& b) {
  return {a.x * b.x, a.y * b.y, a.z * b.z};
}
HWY_INLINE Vector Scale(const Vector& v, Float s) { return Times(v, s); }
// base + v * s
HWY_INLINE Vector AddScaled(const Vector& base, const Vector& v, Float s) {
  return TimesPlus(v, s, base);
}
// base - v * s
HWY_INLINE Vector SubScaled(const Vector& base, const Vector& v, Float s) {
  return {hn::NegMulAdd(v.x, s, base.x), hn::NegMulAdd(v.y, s, base.y),
          hn::NegMulAdd(v.z, s, base.z)};
}
HWY_INLINE Vector ClampLength(const Vector& v, Float limit) {
  const Float length = hn::Sqrt(Dot(v, v));
  return Scale(v, hn::IfThenElse(length > limit, limit / length, Splat(1)));
}

struct SymmetricMatrix {
  Vector diagonal;
  Vector mixed;  // xy, xz, yz.
};

HWY_INLINE Vector Mul(const SymmetricMatrix& m, const Vector& v) {
  return {Dot({m.diagonal.x, m.mixed.x, m.mixed.y}, v),
          Dot({m.mixed.x, m.diagonal.y, m.mixed.z}, v),
          Dot({m.mixed.y, m.mixed.z, m.diagonal.z}, v)};
}

struct Quad {
  Vector xyz;
  Float w;
};

// `rows(lane)` is the address of that lane's record, and the four floats lie `offset` bytes into
// it. Whole loads and a transpose are several times faster than gather instructions.
#if HWY_TARGET == HWY_SCALAR

template <class Rows>
HWY_INLINE Quad LoadQuads(const Rows& rows, size_t offset) {
  const auto* row = reinterpret_cast<const float*>(rows(0) + offset);
  return {{Splat(row[0]), Splat(row[1]), Splat(row[2])}, Splat(row[3])};
}

template <class Rows>
HWY_INLINE void StoreQuads(const Quad& quad, const Rows& rows, size_t offset) {
  auto* row = reinterpret_cast<float*>(rows(0) + offset);
  for (const Float& value : {quad.xyz.x, quad.xyz.y, quad.xyz.z, quad.w}) {
    *row++ = hn::GetLane(value);
  }
}

#else

// Transposes each 4x4 block.
HWY_INLINE Quad Transpose(Float r0, Float r1, Float r2, Float r3) {
  const Tag tag;
  const Float t0 = hn::InterleaveLower(tag, r0, r2);
  const Float t1 = hn::InterleaveLower(tag, r1, r3);
  const Float t2 = hn::InterleaveUpper(tag, r0, r2);
  const Float t3 = hn::InterleaveUpper(tag, r1, r3);
  return {{hn::InterleaveLower(tag, t0, t1), hn::InterleaveUpper(tag, t0, t1),
           hn::InterleaveLower(tag, t2, t3)},
          hn::InterleaveUpper(tag, t2, t3)};
}

// The records of lanes first, first + 4, ... side by side.
template <class D, class Rows>
HWY_INLINE hn::Vec<D> LoadBlocks(D tag, const Rows& rows, size_t offset, size_t first) {
  constexpr size_t kWidth = hn::MaxLanes(D());
  if constexpr (kWidth == 4) {
    return hn::Load(tag, reinterpret_cast<const float*>(rows(first) + offset));
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, LoadBlocks(half, rows, offset, first + kWidth / 2),
                       LoadBlocks(half, rows, offset, first));
  }
}

template <class D, class Rows>
HWY_INLINE void StoreBlocks(D tag, hn::Vec<D> blocks, const Rows& rows, size_t offset,
                            size_t first) {
  constexpr size_t kWidth = hn::MaxLanes(D());
  if constexpr (kWidth == 4) {
    hn::Store(blocks, tag, reinterpret_cast<float*>(rows(first) + offset));
  } else {
    const hn::Half<D> half;
    StoreBlocks(half, hn::LowerHalf(half, blocks), rows, offset, first);
    StoreBlocks(half, hn::UpperHalf(half, blocks), rows, offset, first + kWidth / 2);
  }
}

template <class Rows>
HWY_INLINE Quad LoadQuads(const Rows& rows, size_t offset) {
  return Transpose(LoadBlocks(Tag(), rows, offset, 0), LoadBlocks(Tag(), rows, offset, 1),
                   LoadBlocks(Tag(), rows, offset, 2), LoadBlocks(Tag(), rows, offset, 3));
}

template <class Rows>
HWY_INLINE void StoreQuads(const Quad& quad, const Rows& rows, size_t offset) {
  const Quad blocks = Transpose(quad.xyz.x, quad.xyz.y, quad.xyz.z, quad.w);
  StoreBlocks(Tag(), blocks.xyz.x, rows, offset, 0);
  StoreBlocks(Tag(), blocks.xyz.y, rows, offset, 1);
  StoreBlocks(Tag(), blocks.xyz.z, rows, offset, 2);
  StoreBlocks(Tag(), blocks.w, rows, offset, 3);
}

#endif

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#endif
