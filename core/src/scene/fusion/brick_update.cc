// Frames from one viewpoint share their errors, so a viewpoint votes once on a cell. Its later
// frames only watch: when enough in a row contradict the cell, the scene has changed, and they
// overrule it.
#include "scene/fusion/brick_update.h"

#include <algorithm>
#include <cassert>
#include <optional>

#include "scene/fusion/vote.h"

namespace splatcollide {
namespace {

constexpr int kMostEmptiness = (fusion::kStreakToChange - 1) * static_cast<int>(kEmptinessUnit);
static_assert(kMostEmptiness <= kEmptinessBits);

bool Has(uint64_t mask, int cell) { return ((mask >> cell) & 1U) != 0; }
void Assign(uint64_t& mask, int cell, bool value) {
  mask = (mask & ~(uint64_t{1} << cell)) | static_cast<uint64_t>(value) << cell;
}

Voxel EmptyPrior(const Noise& noise) {
  const float evidence = fusion::kEmptyPriorPerBlur * fusion::kNoisyWeight * noise.blur;
  return PackVoxel(fusion::kTruncation, std::max(evidence, 1 / kEvidenceUnit), Vec3(0));
}

template <class T>
void Prefetch(std::span<const T> items) {
  constexpr size_t kCacheLine = 64;
  const std::span bytes = std::as_bytes(items);
  for (size_t i = 0; i < bytes.size(); i += kCacheLine) __builtin_prefetch(&bytes[i]);
}

// Kept by each thread, so that an update allocates only its result.
struct Scratch {
  Reading reading{};
  std::array<Cell, kCellSize> cells;
  std::vector<Anchor> seen_anchors, anchors;
  std::vector<Pixel> anchor_pixels;                                 // Of seen_anchors.
  std::array<uint16_t, size_t{kCellSize} * kCellSize> anchor_of{};  // An index plus 1, or 0.
};

class BrickUpdater {
 public:
  BrickUpdater(const BrickTask& task, const Brick& before, Scratch& scratch)
      : task_(task),
        before_(before),
        shell_(before.shell ? *before.shell : kNoShell),
        scratch_(scratch),
        update_{before.space, before.shell, before.witnesses} {}

  BrickUpdate Run() {
    if (shell_.mask == 0 && task_.placing == Placing::kInFront && IsSurelyEmpty()) {
      return std::move(update_);
    }
    // These arrive while the cells are surveyed.
    if (before_.witnesses) Prefetch(std::span(before_.witnesses.get(), 1));
    Prefetch(std::span(shell_.cells));
    const CellSurvey survey = SurveyCells(task_.view, task_.placing == Placing::kAmong);
    RecordSpace(survey, kMostEmptiness, update_.space);
    const uint64_t outlined = ListAnchors();
    const uint64_t shown = survey.near | outlined;
    const uint64_t wanted = (shell_.mask & (survey.open | shown)) | (task_.may_grow ? shown : 0);
    if (wanted == 0) return std::move(update_);

    FindViewpoint();
    FindChange(wanted & shell_.mask);
    uint64_t mask = 0;
    size_t count = 0;
    scratch_.anchors.clear();
    std::span<const Anchor> later_old_anchors = shell_.anchors;
    std::span<const Anchor> later_seen_anchors = scratch_.seen_anchors;
    for (uint64_t cells = wanted | shell_.mask; cells != 0; cells &= cells - 1) {
      const int cell = std::countr_zero(cells);
      old_anchors_ = TakeAnchors(cell, later_old_anchors);
      seen_anchors_ = TakeAnchors(cell, later_seen_anchors);
      Cell& after = scratch_.cells[count];
      if (Has(wanted, cell) ? UpdateCell(cell, after) : KeepCell(cell, after)) {
        Assign(mask, cell, true);
        ++count;
      }
    }
    // The inside of something new is no longer empty.
    for (uint64_t cells = mask & ~shell_.mask & survey.hidden; cells != 0; cells &= cells - 1) {
      if (Has(flipped_, std::countr_zero(cells)))
        update_.space[std::countr_zero(cells)] = kSeenHidden;
    }
    if (mask == 0) {
      update_.shell = nullptr;
      update_.witnesses = nullptr;
      return std::move(update_);
    }
    assert(count == static_cast<size_t>(std::popcount(mask)));
    assert(std::ranges::is_sorted(scratch_.anchors, {}, &Anchor::voxel));
    if (edited_) {
      update_.shell = std::make_shared<Shell>(
          Shell{mask, {scratch_.cells.begin(), scratch_.cells.begin() + count}, scratch_.anchors});
    }
    if (!before_.witnesses || witnesses_ != *before_.witnesses) {
      update_.witnesses = std::make_shared<Witnesses>(witnesses_);
    }
    return std::move(update_);
  }

 private:
  static inline const Shell kNoShell;

  // One more view of it as empty would add nothing.
  [[nodiscard]] bool IsSurelyEmpty() const {
    return std::ranges::count(before_.space, kSeenEmpty | kMostEmptiness) == kCellSize;
  }

  // Returns whether any is left.
  bool AddEmptiness(int cell, float frames) {
    Space& space = update_.space[cell];
    const int emptiness = std::clamp(
        (space & kEmptinessBits) + static_cast<int>(frames * kEmptinessUnit), 0, kMostEmptiness);
    space = static_cast<Space>((space & ~kEmptinessBits) | emptiness);
    return emptiness > 0;
  }

  // One for each voxel that the frame's outline runs through, in order. Returns their cells.
  uint64_t ListAnchors() {
    std::vector<Anchor>& anchors = scratch_.seen_anchors;
    anchors.clear();
    scratch_.anchor_pixels.clear();
    uint64_t cells = 0;
    for (const OutlinePoint& outline : task_.outline) {
      const Vec3 place = glm::clamp((outline.point - task_.bounds.min) / task_.view.spacing, 0.0F,
                                    kBrickSide - 1e-3F);
      const Index3 voxel(place);
      const int cell = IndexInCube(voxel >> 2);
      const glm::i8vec3 offset((place - Vec3(voxel) - 0.5F) * Anchor::kOffsetUnit);
      const Anchor anchor{outline.flags,
                          static_cast<uint16_t>(kCellSize * cell + IndexInCube(voxel)),
                          {offset.x, offset.y, offset.z}};
      uint16_t& index = scratch_.anchor_of[anchor.voxel];
      if (index == 0) {
        anchors.push_back(anchor);
        scratch_.anchor_pixels.push_back(outline.in_frame);
        index = static_cast<uint16_t>(anchors.size());
      } else if (Rank(anchor) > Rank(anchors[index - 1])) {
        anchors[index - 1] = anchor;
        scratch_.anchor_pixels[index - 1] = outline.in_frame;
      }
      Assign(cells, cell, true);
    }
    const DepthImage& frame = *task_.view.sensor.frame;
    for (size_t i = 0; i < anchors.size(); ++i) {
      anchors[i].normal |= PackNormal(frame.FootprintAt(scratch_.anchor_pixels[i]).normal);
      scratch_.anchor_of[anchors[i].voxel] = 0;
    }
    std::ranges::sort(anchors, {}, &Anchor::voxel);
    return cells;
  }

  // A convex outline comes first, and then the point nearest the voxel's centre.
  static float Rank(const Anchor& anchor) {
    return static_cast<float>(anchor.normal & kOnOutline) - LengthSquared(anchor.Offset());
  }

  // Returns those of `cell`, and leaves those of later cells in `anchors`.
  static std::span<const Anchor> TakeAnchors(int cell, std::span<const Anchor>& anchors) {
    const auto from = [&](int first_cell) {
      return std::ranges::find_if(
          anchors, [&](const Anchor& anchor) { return anchor.voxel >= kCellSize * first_cell; });
    };
    const std::span<const Anchor> taken(from(cell), from(cell + 1));
    anchors = {taken.end(), anchors.end()};
    return taken;
  }

  void FindViewpoint() {
    if (before_.witnesses) witnesses_ = *before_.witnesses;
    auto& viewpoints = witnesses_.viewpoints;
    const Vec3 eye = task_.view.sensor.image.camera().origin;
    const float near = Square(fusion::kNewViewAngle) * LengthSquared(eye - Center(task_.bounds));
    const auto known = std::ranges::find_if(viewpoints, [&](const Witnesses::Viewpoint& other) {
      return other.voted != 0 && LengthSquared(other.eye - eye) <= near;
    });
    viewpoint_ = known != viewpoints.end() ? &*known : viewpoints.data();
    if (known == viewpoints.end()) {
      std::shift_right(viewpoints.begin(), viewpoints.end(), 1);
      viewpoints[0] = {eye};
    }
  }

  void FindChange(uint64_t cells_in_view) {
    has_changed_ = task_.is_beside_removal;
    for (uint64_t cells = witnesses_.convincing & cells_in_view; cells != 0; cells &= cells - 1) {
      has_changed_ |= witnesses_.streaks[std::countr_zero(cells)] >= fusion::kStreakToChange - 1;
    }
  }

  bool KeepCell(int cell, Cell& after) {
    after = *shell_.Find(cell);
    for (const Anchor& anchor : old_anchors_) scratch_.anchors.push_back(anchor);
    return true;
  }

  // An outline measures the voxel that it runs through, even if that voxel's own pixel missed it.
  void ReadAnchors(std::span<const Anchor> anchors, Reading& reading) const {
    for (const Anchor& anchor : anchors) {
      const int i = anchor.voxel % kCellSize;
      if (reading.weight[i] > 0 && std::abs(reading.distance[i]) < 1 + task_.view.noise.spread)
        continue;
      const Vec3 normal = UnpackNormal(anchor.normal);
      reading.distance[i] = -glm::dot(normal, anchor.Offset());
      reading.weight[i] = std::max(fusion::kOutlineWeight * reading.view_weight, 1 / kEvidenceUnit);
      for (int axis = 0; axis < 3; ++axis) reading.normal[axis][i] = normal[axis];
    }
  }

  // Returns whether the cell is kept.
  bool UpdateCell(int cell, Cell& after) {
    Reading& reading = scratch_.reading;
    ReadCell(task_.view, cell, reading);
    ReadAnchors(seen_anchors_, reading);
    const Cell* old = shell_.Find(cell);
    if (old == nullptr) unmeasured_ = {};
    const Cell& before = old != nullptr ? *old : unmeasured_;
    const bool is_new_view = !Has(viewpoint_->voted, cell);
    Say say = is_new_view && !Has(task_.held_cells, cell) ? Say::kOneVote : Say::kWhereUnknown;
    Tally tally = Vote(reading, say, task_.view.noise, before, after);
    if (old == nullptr) {
      if (!tally.holds_surface) return false;
      if (Has(task_.held_cells, cell) && (before_.space[cell] & kSeenEmpty) != 0) return false;
      // Space that was seen empty must first be outvoted.
      Assign(flipped_, cell, (update_.space[cell] & kEmptinessBits) != 0);
      if (AddEmptiness(cell, -1)) return false;
      witnesses_.streaks[cell] = 0;
      if (!task_.view.noise.IsExact() && (before_.space[cell] & kSeenEmpty) != 0) {
        unmeasured_.fill(EmptyPrior(task_.view.noise));
        tally = Vote(reading, say, task_.view.noise, before, after);
        tally.holds_surface = true;
      }
    }
    if (is_new_view) {
      update_.misfit += tally.misfit;
      update_.compared += tally.confirmed + tally.shifted;
    }
    if (const std::optional<Say> more = Watch(cell, tally)) {
      say = *more;
      tally = Vote(reading, say, task_.view.noise, before, after);
    }
    const size_t anchor_count = scratch_.anchors.size();
    const bool anchored = tally.holds_surface && MergeAnchors(say, before, after);
    const bool lost_anchors = scratch_.anchors.size() - anchor_count < old_anchors_.size();
    if (tally.moved || anchored || lost_anchors) Assign(update_.moved_cells, cell, true);
    edited_ |= anchored || lost_anchors || !tally.holds_surface || after != before;
    return tally.holds_surface;
  }

  // Records the frame as a witness. Returns its say, if a streak gives it more.
  std::optional<Say> Watch(int cell, const Tally& tally) {
    const Noise& noise = task_.view.noise;
    const bool agreed = Has(viewpoint_->agreed, cell);
    const float tolerated = tally.confirmed * noise.share;
    Assign(viewpoint_->voted, cell, true);
    if (tally.appeared + tally.vanished + tally.shifted <= tolerated)
      Assign(viewpoint_->agreed, cell, true);
    // Views differ a little, so only one that used to agree can tell of a small shift.
    const float shifted = agreed ? tally.shifted : 0;
    uint8_t& streak = witnesses_.streaks[cell];
    const bool contradicts = tally.appeared + tally.vanished + shifted > tolerated;
    if (contradicts) {
      const bool faces_old = tally.vanished_facing >= fusion::kConvincingFacing * tally.vanished;
      const bool faces_new = tally.appeared_facing > fusion::kConvincingFacing * tally.appeared;
      const float convincing =
          (faces_old ? tally.vanished + shifted : 0) + (agreed || faces_new ? tally.appeared : 0);
      Assign(witnesses_.convincing, cell, convincing > tolerated);
      streak = static_cast<uint8_t>(std::min(streak + 1, fusion::kLongestStreak));
    } else if (tally.confirmed > 0) {
      streak = 0;
    }
    // An exact frame loses nothing by overruling all of a changed brick, which leaves no stubs.
    if (has_changed_ && (noise.IsExact() || (contradicts && streak >= fusion::kStreakToChange))) {
      streak = 0;
      for (Witnesses::Viewpoint& other : witnesses_.viewpoints) {
        Assign(other.voted, cell, &other == viewpoint_);
        Assign(other.agreed, cell, &other == viewpoint_);
      }
      update_.lost_surface |= tally.vanished > tolerated;
      return Say::kOverrule;
    }
    update_.is_in_doubt |= contradicts && streak >= fusion::kStreakToChange;
    // A grazing view may at least take back what it showed itself.
    const bool retracts = contradicts && agreed && !Has(task_.held_cells, cell) &&
                          streak >= fusion::kStreakToChange && streak < fusion::kLongestStreak;
    return retracts ? std::optional(Say::kOneVote) : std::nullopt;
  }

  // An anchor lasts while its voxel is at the surface. Returns whether any was added.
  bool MergeAnchors(Say say, const Cell& before, const Cell& after) {
    const auto is_at_surface = [](Voxel voxel) {
      return EvidenceOf(voxel) > 0 && std::abs(DistanceOf(voxel)) < 1;
    };
    std::vector<Anchor>& anchors = scratch_.anchors;
    const auto first = static_cast<ptrdiff_t>(anchors.size());
    uint64_t taken = 0;
    for (const Anchor& anchor : old_anchors_) {
      const int i = anchor.voxel % kCellSize;
      if (!is_at_surface(after[i]) || (say == Say::kOverrule && after[i] != before[i])) continue;
      anchors.push_back(anchor);
      Assign(taken, i, true);
    }
    const auto kept = static_cast<ptrdiff_t>(anchors.size());
    for (const Anchor& anchor : seen_anchors_) {
      const int i = anchor.voxel % kCellSize;
      if (!Has(taken, i) && is_at_surface(after[i]) && after[i] != before[i])
        anchors.push_back(anchor);
    }
    if (std::ssize(anchors) == kept) return false;
    std::ranges::sort(anchors.begin() + first, anchors.end(), {}, &Anchor::voxel);
    return true;
  }

  const BrickTask& task_;
  const Brick& before_;
  const Shell& shell_;
  Scratch& scratch_;
  BrickUpdate update_;
  std::span<const Anchor> old_anchors_, seen_anchors_;  // Of the cell at hand.
  Cell unmeasured_;                                     // Stands for a cell that is not kept yet.
  Witnesses witnesses_;
  Witnesses::Viewpoint* viewpoint_ = nullptr;
  uint64_t flipped_ = 0;      // Cells that were taken for empty.
  bool has_changed_ = false;  // Some cell has convincing witnesses, so its neighbours need none.
  bool edited_ = false;
};

}  // namespace

BrickUpdate UpdateBrick(const BrickTask& task, const Brick& before) {
  thread_local Scratch scratch;
  return BrickUpdater(task, before, scratch).Run();
}

}  // namespace splatcollide
