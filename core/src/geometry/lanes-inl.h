// Numbers and 3D points with one value in each SIMD lane, which all of the core's kernels share.
// This file is included once per Highway target, hence the toggling guard.
#if defined(SPLATCOLLIDE_GEOMETRY_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPLATCOLLIDE_GEOMETRY_LANES_INL_H
#undef SPLATCOLLIDE_GEOMETRY_LANES_INL_H
#else
#define SPLATCOLLIDE_GEOMETRY_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <bit>
#include <numbers>

#include "geometry/math.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, 16>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
using Mask = hn::Mask<FloatTag>;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(FloatTag()));

// For the eight children of a tree node, and the eight pixels of a tile's row.
using OctetTag = hn::CappedTag<float, 8>;
using Octets = hn::Vec<OctetTag>;
inline constexpr int kOctetLanes = static_cast<int>(hn::MaxLanes(OctetTag()));

HWY_INLINE Floats Splat(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Ints SplatInt(int32_t value) { return hn::Set(IntTag(), value); }
HWY_INLINE Floats Read(const float* from) { return hn::LoadU(FloatTag(), from); }
HWY_INLINE Ints Read(const int32_t* from) { return hn::LoadU(IntTag(), from); }
HWY_INLINE void Write(Floats value, float* to) { hn::StoreU(value, FloatTag(), to); }
HWY_INLINE void Write(Ints value, int32_t* to) { hn::StoreU(value, IntTag(), to); }
HWY_INLINE bool Any(Mask mask) { return !hn::AllFalse(FloatTag(), mask); }
template <class V>
HWY_INLINE float Least(V value) {
  return hn::GetLane(hn::MinOfLanes(hn::DFromV<V>(), value));
}
template <class V>
HWY_INLINE float Most(V value) {
  return hn::GetLane(hn::MaxOfLanes(hn::DFromV<V>(), value));
}
HWY_INLINE float Sum(Floats value) { return hn::GetLane(hn::SumOfLanes(FloatTag(), value)); }

// first, first + 1, ... Highway's own Iota is a scalar loop.
template <class Tag>
HWY_INLINE hn::Vec<Tag> CountFrom(Tag tag, int first) {
  using Number = hn::TFromD<Tag>;
  alignas(64) static constexpr Number kCounts[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                                   8, 9, 10, 11, 12, 13, 14, 15};
  return hn::Load(tag, kCounts) + hn::Set(tag, static_cast<Number>(first));
}

template <class M, class... Rest>
HWY_INLINE M AllOf(M first, Rest... rest) {
  ((first = hn::And(first, rest)), ...);
  return first;
}

// Bit i is lane i.
template <class Tag>
HWY_INLINE uint64_t ToBits(Tag tag, hn::Mask<Tag> mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(tag, mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

template <class Visit>
HWY_INLINE void ForEachBit(uint64_t bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

template <class V>
struct Triple {
  V x, y, z;
};
using Points = Triple<Floats>;

template <class V = Floats>
HWY_INLINE Triple<V> Splat(Vec3 v) {
  const hn::DFromV<V> tag;
  return {hn::Set(tag, v.x), hn::Set(tag, v.y), hn::Set(tag, v.z)};
}
template <class V>
HWY_INLINE Triple<V> Plus(const Triple<V>& a, const Triple<V>& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
template <class V>
HWY_INLINE Triple<V> Minus(const Triple<V>& a, const Triple<V>& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
template <class V>
HWY_INLINE Triple<V> Times(const Triple<V>& a, V scale) {
  return {a.x * scale, a.y * scale, a.z * scale};
}
// a * scale + b.
template <class V>
HWY_INLINE Triple<V> TimesPlus(const Triple<V>& a, V scale, const Triple<V>& b) {
  return {hn::MulAdd(a.x, scale, b.x), hn::MulAdd(a.y, scale, b.y), hn::MulAdd(a.z, scale, b.z)};
}
template <class V>
HWY_INLINE V Dot(const Triple<V>& a, const Triple<V>& b) {
  return hn::MulAdd(a.x, b.x, hn::MulAdd(a.y, b.y, a.z * b.z));
}
template <class V>
HWY_INLINE V Dot(const Triple<V>& a, Vec3 b) {
  return Dot(a, Splat<V>(b));
}
HWY_INLINE Points Cross(const Points& a, const Points& b) {
  return {hn::NegMulAdd(a.z, b.y, a.y * b.z), hn::NegMulAdd(a.x, b.z, a.z * b.x),
          hn::NegMulAdd(a.y, b.x, a.x * b.y)};
}
HWY_INLINE Points Normalized(const Points& a) {
  return Times(a, Splat(1) / hn::Sqrt(hn::Max(Dot(a, a), Splat(1e-30F))));
}
// axes * local.
template <class V>
HWY_INLINE Triple<V> FromFrame(const Mat3& axes, const Triple<V>& local) {
  return TimesPlus(Splat<V>(axes[0]), local.x,
                   TimesPlus(Splat<V>(axes[1]), local.y, Times(Splat<V>(axes[2]), local.z)));
}
// transpose(axes) * world.
template <class V>
HWY_INLINE Triple<V> IntoFrame(const Mat3& axes, const Triple<V>& world) {
  return {Dot(world, axes[0]), Dot(world, axes[1]), Dot(world, axes[2])};
}

// NaN where `mask` is clear. Min and Max pass over a NaN that is their first argument, on x86 as on
// AArch64, so one such mask serves all that is computed from the value.
template <class V>
HWY_INLINE V OnlyWhere(hn::Mask<hn::DFromV<V>> mask, V value) {
  return hn::Or(value, hn::VecFromMask(hn::DFromV<V>(), hn::Not(mask)));
}

// Grows each lane's box by its point, unless that is NaN.
template <class V>
HWY_INLINE void Widen(const Triple<V>& point, Triple<V>& low, Triple<V>& high) {
  low = {hn::Min(point.x, low.x), hn::Min(point.y, low.y), hn::Min(point.z, low.z)};
  high = {hn::Max(point.x, high.x), hn::Max(point.y, high.y), hn::Max(point.z, high.z)};
}
template <class V>
HWY_INLINE void Widen(hn::Mask<hn::DFromV<V>> mask, const Triple<V>& point, Triple<V>& low,
                      Triple<V>& high) {
  Widen({OnlyWhere(mask, point.x), OnlyWhere(mask, point.y), OnlyWhere(mask, point.z)}, low, high);
}
template <class V>
HWY_INLINE Aabb BoundsOfLanes(const Triple<V>& low, const Triple<V>& high) {
  return {{Least(low.x), Least(low.y), Least(low.z)}, {Most(high.x), Most(high.y), Most(high.z)}};
}

// Within 1e-5 rad, by the polynomial of Abramowitz and Stegun 4.4.49.
HWY_INLINE Floats Atan2(Floats y, Floats x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const Floats rise = hn::Abs(y);
  const Floats run = hn::Abs(x);
  const Floats t = hn::Min(rise, run) / hn::Max(hn::Max(rise, run), Splat(1e-30F));
  Floats series = Splat(0.0208351F);
  for (const float term : {-0.0851330F, 0.1801410F, -0.3302995F, 0.9998660F}) {
    series = hn::MulAdd(series, t * t, Splat(term));
  }
  Floats angle = hn::IfThenElse(rise > run, Splat(kPi / 2) - series * t, series * t);
  angle = hn::IfThenElse(x < Splat(0), Splat(kPi) - angle, angle);
  return hn::CopySign(angle, y);
}

template <class V>
HWY_INLINE auto Truncate(V value) {
  return hn::ConvertTo(hn::RebindToSigned<hn::DFromV<V>>(), value);
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#endif
