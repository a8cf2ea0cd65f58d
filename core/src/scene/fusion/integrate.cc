#include "scene/fusion/integrate.h"

#include <algorithm>

#include "depth/frustum.h"
#include "scene/fusion/brick_update.h"
#include "scene/fusion/refinement.h"
#include "scene/fusion/zero_set.h"

namespace splatcollide {
namespace {

using Outline = std::span<OutlinePoint>;

// Parts the points among the octants around `center`.
std::array<Outline, 8> ByOctant(Outline outline, Vec3 center) {
  std::array<Outline, 8> parts{outline};
  for (int axis = 2; axis >= 0 && !outline.empty(); --axis) {
    for (int low = 0; low < 8; low += 2 << axis) {
      const Outline both = parts[low];
      const auto middle = std::partition(both.begin(), both.end(), [&](const OutlinePoint& at) {
        return at.point[axis] < center[axis];
      });
      parts[low] = {both.begin(), middle};
      parts[low + (1 << axis)] = {middle, both.end()};
    }
  }
  return parts;
}

// The walk would otherwise wait for memory at each node.
void PrefetchNode(const Node* node) {
  constexpr size_t kCacheLine = 64;
  for (size_t byte = 0; node != nullptr && byte < sizeof(Brick); byte += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const char*>(node) + byte);
  }
}

class Integrator {
 public:
  Integrator(const FusionTask& task, const SensorImage& sensor, FieldDraft& draft)
      : task_(task),
        sensor_(sensor),
        camera_(sensor.image.camera()),
        frustum_(camera_),
        to_camera_(glm::transpose(camera_.axes)),
        spread_(glm::abs(to_camera_[0]) + glm::abs(to_camera_[1]) + glm::abs(to_camera_[2])),
        draft_(draft),
        before_(draft.Publish()),
        field_(draft.field()) {}

  FusionResult Run(Outline outline) {
    const std::array<Outline, 8> parts = ByOctant(outline, Vec3(0));
    for (int octant = 0; octant < 8; ++octant) {
      // The top cubes' octants have a bit set at the low end.
      Visit(field_.TopKey(octant), before_->root->children[octant].get(), parts[octant ^ 7]);
    }
    SpreadRemovals();
    std::ranges::sort(stale_);
    stale_.erase(std::ranges::unique(stale_).begin(), stale_.end());
    for (const CubeKey& key : stale_) {
      const Brick* brick = AsBrick(field_.Find(key));
      if (brick == nullptr || (!brick->shell && !brick->surface)) continue;
      draft_.SetSurface(key, ExtractSurface(field_, key, NoiseIn(key), draft_.revision()));
    }
    // The median, so that a part of the scene that really changed does not pass for noise.
    constexpr size_t kFewestBricks = 4;
    if (misfits_.size() >= kFewestBricks) {
      const auto middle = misfits_.begin() + std::ssize(misfits_) / 2;
      std::ranges::nth_element(misfits_, middle);
      result_.disagreement = *middle;
    }
    result_.had_room = HasRoom();
    return result_;
  }

 private:
  struct Doubt {
    CubeKey key;
    Placing placing;
    Outline outline;
  };

  [[nodiscard]] Noise NoiseIn(const CubeKey& key) const {
    return task_.resolution.NoiseAt(field_.Spacing(key.level));
  }

  // What a brick covers in the frame, with the reach of its shell around it.
  struct Cover {
    PixelBox pixels;
    DepthRange depths;
  };

  [[nodiscard]] Cover CoverOf(Vec3 center, float spacing) const {
    const Vec3 in_camera = camera_.ToCamera(center);
    const Vec3 extents = spread_ * (0.5F * kBrickSide * spacing);
    const float depth = camera_.panorama ? glm::length(in_camera) : in_camera.z;
    constexpr float kHalfDiagonal = 0.87F * kBrickSide;
    const float half =
        (camera_.panorama ? kHalfDiagonal * spacing : extents.z) + fusion::kShellReach * spacing;
    return {sensor_.PixelsOver(in_camera, extents + fusion::kShellReach * spacing),
            {depth - half, depth + half}};
  }

  // None if the frame knows nothing of the cube.
  [[nodiscard]] std::optional<Placing> PlacingOf(const Cover& cover) const {
    const DepthRange range = sensor_.RangeOver(cover.pixels);
    if (range.farthest == 0) return std::nullopt;
    if (cover.depths.nearest > range.farthest) return Placing::kBehind;
    return cover.depths.farthest < range.nearest || range.nearest > sensor_.max_depth
               ? Placing::kInFront
               : Placing::kAmong;
  }

  // A brick that frames are contradicting needs each of them, since its streaks count frames.
  [[nodiscard]] bool MayWait(const CubeKey& key, const Brick* brick, const Cover& cover) const {
    if (brick == nullptr || task_.attention.HasTurn(key)) return false;
    const auto is_running = [](uint8_t streak) {
      return streak > 0 && streak < fusion::kLongestStreak;
    };
    if (brick->shell &&
        (!brick->witnesses || std::ranges::any_of(brick->witnesses->streaks, is_running))) {
      return false;
    }
    return !task_.attention.ShowsChange(cover.pixels, cover.depths);
  }

  void Visit(const CubeKey& key, const Node* node, Outline outline) {
    const Aabb bounds = field_.Bounds(key);
    const Vec3 eye = camera_.origin;
    if (!frustum_.MaySee(bounds) ||
        glm::distance(glm::clamp(eye, bounds.min, bounds.max), eye) > task_.reach) {
      return;
    }
    const int wanted = task_.resolution.LevelAt(glm::distance(Center(bounds), eye));
    if (AsBranch(node) == nullptr) {
      const Cover cover = CoverOf(Center(bounds), field_.Spacing(key.level));
      const std::optional<Placing> placing = PlacingOf(cover);
      if (!placing) return;
      const Brick* brick = AsBrick(node);
      const bool has_voxels = brick != nullptr && brick->shell;
      // Only surface needs the finest bricks, and only when it is in view.
      const int fine_enough =
          *placing == Placing::kAmong ? wanted : std::max(wanted, task_.resolution.usual) + 1;
      if (key.level <= fine_enough || (has_voxels && *placing == Placing::kBehind) ||
          (brick != nullptr && !HasRoom())) {
        if (MayWait(key, brick, cover)) {
          result_.changed = true;
        } else if (brick != nullptr || HasRoom()) {
          Update(key, brick, *placing, outline);
        }
        return;
      }
      if (brick != nullptr) Split(key);
      node = field_.Find(key);
    } else if (key.level <= wanted - fusion::kMostFinerLevels) {
      return;
    }
    if (node != nullptr) {
      for (const auto& child : AsBranch(node)->children) PrefetchNode(child.get());
    }
    const std::array<Outline, 8> parts = ByOctant(outline, Center(bounds));
    for (int octant = 0; octant < 8; ++octant) {
      const Node* child = node != nullptr ? AsBranch(node)->children[octant].get() : nullptr;
      Visit(key.Child(octant), child, parts[octant]);
    }
  }

  // A removed object has sides that the view only grazes. They go with the rest of it.
  void SpreadRemovals() {
    for (size_t next = 0; next < removals_.size(); ++next) {
      std::erase_if(doubts_, [&, removal = removals_[next]](const Doubt& doubt) {
        if (!Overlaps(removal, field_.Bounds(doubt.key))) return false;
        Update(doubt.key, AsBrick(field_.Find(doubt.key)), doubt.placing, doubt.outline, true);
        return true;
      });
    }
  }

  [[nodiscard]] bool HasRoom() const { return added_bytes_ < task_.room_bytes; }

  void Split(const CubeKey& key) {
    // Neighbours are read as they were, since some may be split already.
    SplitBrick(AsBrick(before_->Find(key)) != nullptr ? *before_ : field_, key, NoiseIn(key),
               draft_);
    for (int octant = 0; octant < 8; ++octant) {
      const Brick* child = AsBrick(field_.Find(key.Child(octant)));
      added_bytes_ += sizeof(Brick);
      if (child == nullptr || !child->shell) continue;
      added_bytes_ += child->shell->ByteSize();
      MarkStale(key.Child(octant), child->shell->mask);
    }
    result_.changed = true;
  }

  [[nodiscard]] uint64_t HeldCells(const Aabb& bounds, float spacing) const {
    uint64_t held = 0;
    for (const Aabb& support : task_.supports) {
      const Aabb near = Inflate(support, fusion::kSupportMargin * spacing);
      if (!Overlaps(near, bounds)) continue;
      for (int cell = 0; cell < kCellSize; ++cell) {
        const Vec3 low = bounds.min + Vec3(kCellSide * PlaceInCube(cell)) * spacing;
        held |= uint64_t{Overlaps(near, {low, low + kCellSide * spacing})} << cell;
      }
    }
    return held;
  }

  void Update(const CubeKey& key, const Brick* old, Placing placing, Outline outline,
              bool is_beside_removal = false) {
    static const Brick unknown;
    const Brick& before = old != nullptr ? *old : unknown;
    // Behind all that the frame shows, a cell can only turn from unknown to hidden.
    if (placing == Placing::kBehind && std::ranges::count(before.space, 0) == 0) return;
    const Aabb bounds = field_.Bounds(key);
    const float spacing = field_.Spacing(key.level);
    BrickUpdate update =
        UpdateBrick({.view = {sensor_, camera_.ToCamera(bounds.min + 0.5F * spacing),
                              to_camera_ * spacing, spacing, NoiseIn(key)},
                     .bounds = bounds,
                     .placing = placing,
                     .outline = outline,
                     .held_cells = before.shell ? HeldCells(bounds, spacing) : 0,
                     .may_grow = HasRoom(),
                     .is_beside_removal = is_beside_removal},
                    before);
    if (update.lost_surface) removals_.push_back(Inflate(bounds, spacing));
    if (update.is_in_doubt && !is_beside_removal) doubts_.push_back({key, placing, outline});
    if (update.compared >= kCellSize) {
      misfits_.push_back(update.misfit / update.compared *
                         std::min(spacing, task_.resolution.median_spacing));
    }
    const bool changed = update.space != before.space || update.shell != before.shell ||
                         update.witnesses != before.witnesses;
    const bool is_due = old != nullptr && placing != Placing::kBehind &&
                        before.last_seen_frame + fusion::kRenewalFrames <= task_.frame_id;
    if (!changed && !is_due) return;
    result_.changed |= changed;
    const auto size_of = [](const std::shared_ptr<const Shell>& shell) {
      return shell ? shell->ByteSize() : 0;
    };
    added_bytes_ += (old == nullptr ? sizeof(Brick) : 0) + size_of(update.shell) -
                    std::min(size_of(before.shell), size_of(update.shell));
    Brick& brick = draft_.Edit(key);
    brick.last_seen_frame = task_.frame_id;
    brick.space = update.space;
    brick.shell = std::move(update.shell);
    brick.witnesses = std::move(update.witnesses);
    if (update.moved_cells != 0) MarkStale(key, update.moved_cells);
  }

  // A surfel also depends on the voxels across its brick's faces.
  void MarkStale(const CubeKey& key, uint64_t cells) {
    stale_.push_back(key);
    for (int face = 0; face < 6; ++face) {
      if ((cells & kCellsOnFace[face]) != 0) stale_.push_back(key.Beside(FaceStep(face)));
    }
  }

  const FusionTask& task_;
  const SensorImage& sensor_;
  const FrameCamera& camera_;
  Frustum frustum_;
  Mat3 to_camera_;
  Vec3 spread_;  // The half extents, in the camera's frame, of a cube whose own are 1.
  FieldDraft& draft_;
  std::shared_ptr<const Field> before_;
  const Field& field_;
  uint64_t added_bytes_ = 0;
  std::vector<CubeKey> stale_;
  std::vector<Aabb> removals_;
  std::vector<Doubt> doubts_;
  std::vector<float> misfits_;
  FusionResult result_;
};

}  // namespace

FusionResult Integrate(const FusionTask& task, SensorImage& sensor, FieldDraft& draft) {
  draft.Cover(MaxComponent(glm::abs(sensor.image.camera().origin)) + task.reach);
  return Integrator(task, sensor, draft).Run(sensor.outline);
}

}  // namespace splatcollide
