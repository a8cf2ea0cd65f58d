#include "scene/fusion/refinement.h"

#include <absl/functional/function_ref.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/fusion/refinement.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "scene/fusion/local_plane-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

// Calls take(cell, finer) with the eight cells that each becomes.
void RefineCells(const Field& field, const CubeKey& key, const Shell& shell, const Noise& noise,
                 absl::FunctionRef<void(int, const std::array<Cell, 8>&)> take) {
  // A view weighs a quarter as much in voxels half as wide, and soon the nearer ones must prevail.
  constexpr float kMostInherited = 2;
  const Neighbourhood voxels(field, key, shell);
  for (uint64_t cells = shell.mask; cells != 0; cells &= cells - 1) {
    const int cell = std::countr_zero(cells);
    std::array<Cell, 8> finer;
    for (int first = 0; first < kCellSize; first += kLanes) {
      std::array<int32_t, kLanes> some;
      for (int i = 0; i < kLanes; ++i) some[i] = Neighbourhood::IndexOf(cell, first + i);
      const LocalPlane plane(voxels, Read(some.data()), noise);
      const Floats evidence = Within(plane.evidence * Splat(0.25F), kMostInherited);
      for (int octant = 0; octant < 8; ++octant) {
        const Index3 half = OctantCorner(octant);
        const Floats distance =
            plane.distance + plane.distance + Dot(plane.gradient, Vec3(half) - 0.5F);
        const Mask known =
            hn::Or(evidence < Splat(0),
                   hn::And(evidence > Splat(0), hn::Abs(distance) < Splat(fusion::kTruncation)));
        const Floats least = hn::CopySign(Splat(1 / kEvidenceUnit), evidence);
        Write(Choose(known, PackVoxels(distance, evidence + least, plane.facing), SplatInt(0)),
              some.data());
        for (int i = 0; i < kLanes; ++i) {
          const Index3 place = 2 * PlaceInCube(first + i) + half;
          finer[(place.x >> 2) + 2 * (place.y >> 2) + 4 * (place.z >> 2)][IndexInCube(place)] =
              some[i];
        }
      }
    }
    take(cell, finer);
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(RefineCells);

namespace {

// The same distances at half the spacing, by octant. Some may be null.
std::array<std::shared_ptr<const Shell>, 8> RefineShell(const Field& field, const CubeKey& key,
                                                        const Noise& noise) {
  const Shell& shell = *AsBrick(field.Find(key))->shell;
  std::array<std::map<int, Cell>, 8> cells;
  const auto take = [&](int cell, const std::array<Cell, 8>& finer) {
    for (int part = 0; part < 8; ++part) {
      const bool holds_surface = std::ranges::any_of(finer[part], [](Voxel voxel) {
        return EvidenceOf(voxel) > 0 && std::abs(DistanceOf(voxel)) < fusion::kShellReach;
      });
      if (!holds_surface) continue;
      const Index3 place = 2 * PlaceInCube(cell) + OctantCorner(part);
      cells[(place.x >> 2) + 2 * (place.y >> 2) + 4 * (place.z >> 2)][IndexInCube(place)] =
          finer[part];
    }
  };
  HWY_DYNAMIC_DISPATCH(RefineCells)(field, key, shell, noise, take);
  std::array<std::shared_ptr<const Shell>, 8> shells;
  for (size_t octant = 0; octant < 8; ++octant) shells[octant] = MakeShell(cells[octant]);
  return shells;
}

}  // namespace

void SplitBrick(const Field& before, const CubeKey& key, const Noise& noise, FieldDraft& draft) {
  const Brick parent = *AsBrick(before.Find(key));
  std::array<std::shared_ptr<const Shell>, 8> shells;
  if (parent.shell) shells = RefineShell(before, key, noise);
  draft.Remove(key);
  for (int octant = 0; octant < 8; ++octant) {
    Brick& child = draft.Edit(key.Child(octant));
    child.last_seen_frame = parent.last_seen_frame;
    child.shell = shells[octant];
    child.seen = parent.seen.Refined(octant);
    const Index3 first = kCellSide * OctantCorner(octant);
    for (int cell = 0; cell < kCellSize; ++cell) {
      // In the parent's voxels, the child's cell is the eight from here on.
      const Index3 voxel = 2 * (first + PlaceInCube(cell));
      const int parent_cell = IndexInCube(voxel >> 2);
      const Cell* voxels = parent.shell ? parent.shell->Find(parent_cell) : nullptr;
      float side = 0;
      for (int i = 0; i < 8 && voxels != nullptr; ++i) {
        const Voxel one = (*voxels)[IndexInCube(voxel + OctantCorner(i))];
        side += EvidenceOf(one) < 0 ? 1 : DistanceOf(one);
      }
      child.space[cell] =
          side == 0 ? parent.space[parent_cell] : (side > 0 ? kSeenEmpty : kSeenHidden);
    }
  }
}

}  // namespace splatcollide
#endif
