#include "scene/open_patches.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/open_patches.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// Each frame looks again at one row of patches in this many, so that small holes close in time.
constexpr uint64_t kAuditPeriod = 32;

// Whether a patch within `reach` showed a surfel at about the depth of this one.
HWY_INLINE Mask ShownNear(const Grid<float>& shown, int u, int v, int reach, Floats depth,
                          Floats tolerance) {
  Floats miss = Splat(kInfinity);
  for (int dv = -reach; dv <= reach; ++dv) {
    for (int du = -reach; du <= reach; ++du) {
      miss = hn::Min(miss, hn::AbsDiff(Read(&shown.At(u + du, v + dv)), depth));
    }
  }
  return miss < tolerance;
}

}  // namespace

void FindOpen(const FusionView& view, const ShownSurfels& shown, FrameSurface& frame,
              std::vector<PatchIndex>& open) {
  const PatchGrid& patches = view.patches;
  const int across = patches.nearest.width();
  const int down = patches.nearest.height();
  const float patch_angle = kPatchSide * view.image.camera().Pitch();
  const auto has_surface = [&](Floats nearest) HWY_ATTR {
    return hn::And(nearest > Splat(kHole), nearest <= Splat(patches.max_depth));
  };

  // 1 for a flat patch that memory lacks, or has just lost.
  Grid<float> lacking;
  lacking.Resize(across, down);
  std::vector<uint16_t> unshown(static_cast<size_t>(DivideUp(across, kLanes)) * down, UINT16_MAX);
  for (int v = 0, index = 0; v < down && patches.IsRough(); ++v) {
    for (int u = 0; u < across; u += kLanes, ++index) {
      const Floats nearest = Read(&patches.nearest.At(u, v));
      const Mask surface = has_surface(nearest);
      if (!Any(surface)) continue;
      // Near the camera one surfel spans several patches; further off it vouches only for its own.
      const float depth = Least(hn::IfThenElse(surface, nearest, Splat(kInfinity)));
      const float patches_per_voxel = patches.voxel_size / (patch_angle * depth);
      const int reach = static_cast<int>(std::min(0.5F * patches_per_voxel + 0.3F, 5.0F));
      const Floats tolerance =
          hn::MulAdd(nearest, Splat(3 * patch_angle), Splat(fusion::kMinBand * patches.voxel_size));
      const auto unshown_among = [&](Mask some, const Grid<float>& grid, int within) HWY_ATTR {
        return Any(some) ? hn::AndNot(ShownNear(grid, u, v, within, nearest, tolerance), some)
                         : some;
      };
      const Mask not_solid = unshown_among(surface, shown.solid, reach);
      const Mask missing = unshown_among(not_solid, shown.doubted, reach);
      ForEachBit(ToBits(FloatTag(), hn::AndNot(missing, not_solid)), [&](int i) {
        frame.doubted.pixels.Add({kPatchSide * (u + i), kPatchSide * v}, kPatchPixels);
      });
      unshown[index] = static_cast<uint16_t>(ToBits(FloatTag(), missing));
      const Mask flat = Read(&patches.depth.At(u, v)) > Splat(0);
      const Mask lacks = unshown_among(hn::And(missing, flat), shown.solid, reach + 1);
      Write(hn::IfThenElse(lacks, Splat(1), Read(&shown.vacated.At(u, v))), &lacking.At(u, v));
    }
  }

  for (int v = 0, index = 0; v < down; ++v) {
    const bool is_audited = (v + 13 * view.frame_id) % kAuditPeriod == 0;
    for (int u = 0; u < across; u += kLanes, ++index) {
      // The strip between old surface and new would otherwise pass for shown.
      const Mask beside_new = ShownNear(lacking, u, v, 1, Splat(1), Splat(0.5F));
      const uint64_t wanted =
          is_audited ? UINT16_MAX : unshown[index] | ToBits(FloatTag(), beside_new);
      ForEachBit(wanted & ToBits(FloatTag(), has_surface(Read(&patches.nearest.At(u, v)))),
                 [&](int i) { open.push_back({u + i, v}); });
    }
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(FindOpen);

std::vector<PatchIndex> FindOpenPatches(const FusionView& view, const ShownSurfels& shown,
                                        FrameSurface& frame) {
  std::vector<PatchIndex> open;
  HWY_DYNAMIC_DISPATCH(FindOpen)(view, shown, frame, open);
  return open;
}

}  // namespace splatcollide
#endif
