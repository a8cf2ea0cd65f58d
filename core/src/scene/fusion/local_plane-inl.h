// The plane that a voxel and its six neighbours describe, for each Highway target.
// This file is included once per target, hence the toggling guard.
#if defined(SPLATCOLLIDE_FUSION_LOCAL_PLANE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SPLATCOLLIDE_FUSION_LOCAL_PLANE_INL_H
#undef SPLATCOLLIDE_FUSION_LOCAL_PLANE_INL_H
#else
#define SPLATCOLLIDE_FUSION_LOCAL_PLANE_INL_H
#endif

#include <cstring>

#include "scene/field/field.h"
#include "scene/field/lanes-inl.h"
#include "scene/fusion/noise.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

// The cells of the brick across `face` that touch any of `cells`.
inline uint64_t CellsAcross(int face, uint64_t cells) {
  const int shift = (kCellSide - 1) << (face / 2 * 2);
  const uint64_t on_face = cells & kCellsOnFace[face];
  return face % 2 == 0 ? on_face << shift : on_face >> shift;
}

// A brick's voxels, and those that touch its faces, in one array.
class Neighbourhood {
 public:
  static constexpr int kSide = kBrickSide + 2;
  static constexpr int kSize = kSide * kSide * kSide;
  static constexpr std::array<int32_t, 3> kStrides{1, kSide, kSide* kSide};

  Neighbourhood(const Field& field, const CubeKey& key, const Shell& shell) {
    const Cell* cell = shell.cells.data();
    ForEachBit(shell.mask, [&](int index) {
      Voxel* first = &voxels_[IndexOf(kCellSide * PlaceInCube(index))];
      HWY_UNROLL(16)
      for (size_t row = 0; row < size_t{kCellSide} * kCellSide; ++row) {
        std::memcpy(first + row % kCellSide * kStrides[1] + row / kCellSide * kStrides[2],
                    &(*cell)[kCellSide * row], kCellSide * sizeof(Voxel));
      }
      ++cell;
    });
    CopyFaces<0>(field, key, shell.mask);
    CopyFaces<1>(field, key, shell.mask);
    CopyFaces<2>(field, key, shell.mask);
  }

  static int32_t IndexOf(Index3 voxel) {
    return voxel.x + 1 + (voxel.y + 1) * kStrides[1] + (voxel.z + 1) * kStrides[2];
  }
  static int32_t IndexOf(int cell, int i) {
    return IndexOf(kCellSide * PlaceInCube(cell) + PlaceInCube(i));
  }
  [[nodiscard]] const Voxel* data() const { return voxels_.data(); }
  [[nodiscard]] HWY_INLINE Ints At(Ints index) const {
    return hn::GatherIndex(IntTag(), voxels_.data(), index);
  }

 private:
  // Across both faces on one axis, but only beside `own_cells`, since nothing else is read.
  template <int kAxis>
  void CopyFaces(const Field& field, const CubeKey& key, uint64_t own_cells) {
    constexpr int kAcross = (kAxis + 1) % 3;
    constexpr int kDown = (kAxis + 2) % 3;
    for (const int face : {2 * kAxis, 2 * kAxis + 1}) {
      const uint64_t wanted = CellsAcross(face, own_cells);
      if (wanted == 0) continue;
      const Index3 step = FaceStep(face);
      const Brick* other = AsBrick(field.Find(key.Beside(step)));
      if (other == nullptr || !other->shell) continue;
      const int layer = face % 2 == 0 ? kCellSide - 1 : 0;
      const Index3 shift = kBrickSide * step + layer * glm::abs(step);
      ForEachBit(other->shell->mask & wanted, [&](int index) {
        const Voxel* from = other->shell->Find(index)->data() + (layer << 2 * kAxis);
        Voxel* to = &voxels_[IndexOf(kCellSide * PlaceInCube(index) + shift)];
        HWY_UNROLL(16)
        for (int i = 0; i < kCellSide * kCellSide; ++i) {
          const int u = i % kCellSide;
          const int v = i / kCellSide;
          to[u * kStrides[kAcross] + v * kStrides[kDown]] =
              from[(u << 2 * kAcross) + (v << 2 * kDown)];
        }
      });
    }
  }

  std::array<Voxel, kSize> voxels_{};
};

// The plane that some voxels and their neighbours describe, in voxels.
struct LocalPlane {
  HWY_INLINE LocalPlane(const Neighbourhood& voxels, Ints index, const Noise& noise) {
    const Floats zero = Splat(0);
    const Ints own = voxels.At(index);
    distance = Distances(own);
    evidence = Evidences(own);
    facing = Facings(own);
    lowest = distance;
    highest_unknown = Splat(-kInfinity);
    bend = zero;
    neighbours = zero;
    const auto along = [&](int32_t stride, Floats guess, Floats& inward_step) HWY_ATTR {
      const Ints before = voxels.At(index - SplatInt(stride));
      const Ints after = voxels.At(index + SplatInt(stride));
      const auto is_same_face = [&](Ints other) HWY_ATTR {
        return hn::And(Evidences(other) > zero,
                       Dot(Facings(other), facing) > Splat(noise.same_face));
      };
      const Mask has_before = is_same_face(before);
      const Mask has_after = is_same_face(after);
      const Floats own_rise = Distances(after) - distance;
      const Floats rise_to = hn::IfThenElse(has_before, distance - Distances(before),
                                            hn::IfThenElse(has_after, own_rise, guess));
      const Floats rise_from = hn::IfThenElse(has_after, own_rise, rise_to);
      lowest = hn::Min(lowest, hn::Min(distance - rise_to, distance + rise_from));
      const auto if_unknown = [&](Mask has, Ints other, Floats value) HWY_ATTR {
        return OnlyWhere(hn::AndNot(has, Evidences(other) >= zero), value);
      };
      highest_unknown =
          hn::Max(if_unknown(has_before, before, distance - rise_to), highest_unknown);
      highest_unknown =
          hn::Max(if_unknown(has_after, after, distance + rise_from), highest_unknown);
      bend = bend + Within(rise_from - rise_to, noise.spread);
      const Floats before_count = hn::IfThenElseZero(has_before, Splat(1));
      const Floats after_count = hn::IfThenElseZero(has_after, Splat(1));
      neighbours = neighbours + before_count + after_count;
      inward_step = after_count - before_count;
      return (rise_to + rise_from) * Splat(0.5F);
    };
    gradient = {along(Neighbourhood::kStrides[0], facing.x, inward.x),
                along(Neighbourhood::kStrides[1], facing.y, inward.y),
                along(Neighbourhood::kStrides[2], facing.z, inward.z)};
    normal = Normalized(TimesPlus(facing, Splat(1e-4F), gradient));  // The gradient may be 0.
    // Drawn towards its neighbours, where they differ by no more than noise.
    const Floats smoothed = hn::MulAdd(bend, Splat(fusion::kSmoothing), distance);
    const Floats steepness =
        hn::Max(hn::Max(Dot(gradient, normal), distance - lowest), Splat(0.1F));
    height = Within(smoothed / steepness, 1);
  }

  Floats distance, evidence;
  Points facing, gradient, normal;
  Floats height;           // Of the voxel's centre above the plane.
  Floats lowest;           // The least distance among the neighbours,
  Floats highest_unknown;  // and the greatest among those that were carried on.
  Floats bend;
  Floats neighbours;  // How many hold the same face.
  Points inward;      // Towards those neighbours; 0 amid the surface.
};

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#endif
