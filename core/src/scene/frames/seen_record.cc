#include "scene/frames/seen_record.h"

#include "depth/frustum.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/frames/seen_record.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "scene/field/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

// Sets, for each cell of the brick's shell, the voxels that a frame must not count as seen: those
// that the mean of all views puts at or behind a surface, and the unmeasured ones of a hidden cell.
void FindBarred(const Brick& brick, float least_distance, SeenVoxels::Words& barred) {
  const Cell* voxels = brick.shell->cells.data();
  for (uint64_t cells = brick.shell->mask; cells != 0; cells &= cells - 1, ++voxels) {
    const int cell = std::countr_zero(cells);
    const Floats least_evidence =
        Splat((brick.space[cell] & kSeenEmpty) != 0 ? 1 / kEvidenceUnit : 0);
    for (int first = 0; first < kCellSize; first += kLanes) {
      const Ints some = Read(&(*voxels)[first]);
      const Mask bars =
          hn::And(Evidences(some) >= least_evidence, Distances(some) < Splat(least_distance));
      barred[cell] |= ToBits(FloatTag(), bars) << first;
    }
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(FindBarred);

namespace {

// None if the frame changes nothing.
std::optional<SeenVoxels> WithSeen(const Sight& sight, const CubeBlock& cells, const Brick& brick,
                                   bool is_exact) {
  const float spacing = cells.side / kCellSide;
  const uint64_t in_shell = brick.shell ? brick.shell->mask : 0;
  // Cells whose centre is hidden are many, and little of them is ever seen.
  uint64_t hidden = 0;
  for (int cell = 0; cell < kCellSize; ++cell) {
    hidden |= uint64_t{(brick.space[cell] & kSeenHidden) != 0} << cell;
  }
  const Sighting sighting = sight.Look(cells, ~(brick.seen.whole_cells() | hidden) | in_shell);
  if (sighting.maybe == 0) return std::nullopt;
  SeenVoxels::Words barred{};
  if (in_shell != 0) {
    // Past this many voxels, noisy views record empty space as a distance too.
    constexpr float kMostBarred = 2;
    HWY_DYNAMIC_DISPATCH(FindBarred)(brick, std::min(0.5F + cells.margin / spacing, kMostBarred),
                                     barred);
  }
  SeenVoxels::Words words = brick.seen.ToWords();
  uint64_t changes = 0;
  for (uint64_t rest = sighting.maybe; rest != 0; rest &= rest - 1) {
    const int cell = std::countr_zero(rest);
    uint64_t added = ~(words[cell] | barred[cell]);
    if (added != 0 && ((sighting.whole >> cell) & 1U) == 0) {
      const Vec3 corner = cells.corner + Vec3(PlaceInCube(cell)) * cells.side;
      const CubeBlock voxels{corner, spacing, cells.margin};
      added = is_exact ? sight.LookClosely(voxels, added) : sight.FindWhole(voxels, added);
    }
    changes |= added | (words[cell] & barred[cell]);
    words[cell] = (words[cell] | added) & ~barred[cell];
  }
  return changes != 0 ? std::optional(SeenVoxels(words)) : std::nullopt;
}

}  // namespace

void RecordSeenVoxels(const FrameSurface& frame, const Resolution& resolution, float margin,
                      FieldDraft& draft) {
  const Sight& sight = frame.sight();
  const FrameCamera& camera = frame.image->camera();
  const Frustum frustum(camera);
  const Field& field = draft.field();
  const bool is_exact = resolution.NoiseAt(kInfinity).IsExact();
  const auto may_change = [&](const CubeKey& key, const Node& node) {
    const Aabb bounds = field.Bounds(key);
    if (!frustum.MaySee(bounds)) return false;
    if (const Brick* brick = AsBrick(&node)) return brick->shell || ~brick->seen.whole_cells() != 0;
    const int wanted = resolution.LevelAt(glm::distance(Center(bounds), camera.origin));
    return key.level > wanted - fusion::kMostFinerLevels &&
           sight.Look({bounds.min, kBrickSide * field.Spacing(key.level)}, 1).maybe != 0;
  };
  // An edit may replace the nodes that the walk is in, so the edits wait for its end.
  std::vector<std::pair<CubeKey, SeenVoxels>> edits;
  field.ForEachBrick(may_change, [&](const CubeKey& key, const Brick& brick) {
    const CubeBlock cells{field.Bounds(key).min, kCellSide * field.Spacing(key.level), margin};
    if (auto seen = WithSeen(sight, cells, brick, is_exact))
      edits.emplace_back(key, *std::move(seen));
  });
  for (auto& [key, seen] : edits) draft.Edit(key).seen = std::move(seen);
}

}  // namespace splatcollide
#endif
