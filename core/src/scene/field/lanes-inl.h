// Vectors of voxels and of packed normals, for each Highway target.
// This file is included once per target, hence the toggling guard.
#if defined(SPLATCOLLIDE_FIELD_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPLATCOLLIDE_FIELD_LANES_INL_H
#undef SPLATCOLLIDE_FIELD_LANES_INL_H
#else
#define SPLATCOLLIDE_FIELD_LANES_INL_H
#endif

#include "depth/lanes-inl.h"
#include "scene/field/surfels.h"
#include "scene/field/voxel.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

// The signed field of `kBits` bits whose lowest is bit `kShift`.
template <int kShift, int kBits>
HWY_INLINE Floats FieldOf(Ints words) {
  return hn::ConvertTo(FloatTag(),
                       hn::ShiftRight<32 - kBits>(hn::ShiftLeft<32 - kBits - kShift>(words)));
}
template <int kShift, int kBits>
HWY_INLINE Ints ToField(Floats value) {
  return hn::ShiftLeft<kShift>(hn::NearestInt(value) & SplatInt((1 << kBits) - 1));
}

HWY_INLINE Floats Within(Floats value, float limit) {
  return hn::Clamp(value, Splat(-limit), Splat(limit));
}
HWY_INLINE Points Choose(Mask mask, const Points& yes, const Points& no) {
  return {hn::IfThenElse(mask, yes.x, no.x), hn::IfThenElse(mask, yes.y, no.y),
          hn::IfThenElse(mask, yes.z, no.z)};
}
HWY_INLINE Mask IsZero(Ints words) { return hn::RebindMask(FloatTag(), words == SplatInt(0)); }
HWY_INLINE Ints Choose(Mask mask, Ints yes, Ints no) {
  return hn::IfThenElse(hn::RebindMask(IntTag(), mask), yes, no);
}

// Of unit length to within 0.2%.
HWY_INLINE Points UnpackNormals(Ints packed) {
  return Times(Points{FieldOf<22, 10>(packed), FieldOf<12, 10>(packed), FieldOf<2, 10>(packed)},
               Splat(1 / kNormalUnit));
}
HWY_INLINE Ints PackNormals(const Points& normal) {
  const Points steps = Times(normal, Splat(kNormalUnit));
  return ToField<22, 10>(steps.x) | ToField<12, 10>(steps.y) | ToField<2, 10>(steps.z);
}

HWY_INLINE Floats Distances(Ints voxels) {
  return FieldOf<kDistanceShift, 12>(voxels) * Splat(1 / kDistanceUnit);
}
HWY_INLINE Floats Evidences(Ints voxels) {
  return FieldOf<kEvidenceShift, 11>(voxels) * Splat(1 / kEvidenceUnit);
}
// Of unit length to within 0.1%, or 0.
HWY_INLINE Points Facings(Ints voxels) {
  const Points steps{FieldOf<6, 3>(voxels), FieldOf<3, 3>(voxels), FieldOf<0, 3>(voxels)};
  return Times(steps, hn::ApproximateReciprocalSqrt(hn::Max(Dot(steps, steps), Splat(1))));
}
// No component of `facing` may exceed 1.16.
HWY_INLINE Ints PackVoxels(Floats distance, Floats evidence, const Points& facing) {
  const Points steps = Times(facing, Splat(kFacingUnit));
  return ToField<kDistanceShift, 12>(Within(distance, kMaxDistance) * Splat(kDistanceUnit)) |
         ToField<kEvidenceShift, 11>(Within(evidence, kMaxEvidence) * Splat(kEvidenceUnit)) |
         ToField<6, 3>(steps.x) | ToField<3, 3>(steps.y) | ToField<0, 3>(steps.z);
}

// The places in a cube of 64 from index `first` on.
HWY_INLINE Points PlacesInCube(int first) {
  const Ints index = CountFrom(IntTag(), first);
  const auto coordinate = [](Ints bits) HWY_ATTR {
    return hn::ConvertTo(FloatTag(), bits & SplatInt(kCellSide - 1));
  };
  return {coordinate(index), coordinate(hn::ShiftRight<2>(index)),
          coordinate(hn::ShiftRight<4>(index))};
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#endif
