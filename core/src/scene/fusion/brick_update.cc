// Frames from one viewpoint share their errors, so a viewpoint votes once on a cell. Its later
// frames only watch: when enough in a row contradict the cell, the scene has changed, and they
// overrule it.
#include "scene/fusion/brick_update.h"

#include <algorithm>
#include <optional>

#include "scene/fusion/vote.h"

namespace splatcollide {
namespace {

constexpr int kMostEmptiness = (fusion::kStreakToChange - 1) * static_cast<int>(kEmptinessUnit);

// Votes that are sure to outweigh an earlier one from the same viewpoint.
constexpr int kRetractions = 3;

bool Has(uint64_t mask, int cell) { return ((mask >> cell) & 1U) != 0; }
void Assign(uint64_t& mask, int cell, bool value) {
  mask = (mask & ~(uint64_t{1} << cell)) | static_cast<uint64_t>(value) << cell;
}

Voxel EmptyPrior(const Noise& noise) {
  const float evidence = fusion::kEmptyPriorPerBlur * fusion::kNoisyWeight * noise.blur;
  return PackVoxel(fusion::kTruncation, std::max(evidence, 1 / kEvidenceUnit), Vec3(0));
}

// Kept by each thread, so that an update allocates only its result.
struct Scratch {
  Reading reading{};
  std::array<Cell, kCellSize> cells;
  std::vector<Anchor> seen_anchors, anchors;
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
    const CellSurvey survey = SurveyCells(task_.view, task_.placing == Placing::kAmong);
    for (int cell = 0; cell < kCellSize; ++cell) {
      Space& space = update_.space[cell];
      if (Has(survey.hidden, cell) && (space & kSeenEmpty) == 0) space |= kSeenHidden;
      if (Has(survey.seen, cell)) space = (space & kEmptinessBits) | kSeenEmpty;
      if (Has(survey.empty, cell)) AddEmptiness(cell, 1);
    }
    const uint64_t outlined = ListAnchors();
    const uint64_t shown = survey.near | outlined;
    const uint64_t wanted = (shell_.mask & (survey.open | shown)) | (task_.may_grow ? shown : 0);
    if (wanted == 0) return update_;

    FindViewpoint();
    FindChange(wanted & shell_.mask);
    uint64_t mask = 0;
    size_t count = 0;
    scratch_.anchors.clear();
    for (uint64_t cells = wanted | shell_.mask; cells != 0; cells &= cells - 1) {
      const int cell = std::countr_zero(cells);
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
      return update_;
    }
    if (edited_) {
      update_.shell = std::make_shared<Shell>(
          Shell{mask, {scratch_.cells.begin(), scratch_.cells.begin() + count}, scratch_.anchors});
    }
    if (!before_.witnesses || witnesses_ != *before_.witnesses) {
      update_.witnesses = std::make_shared<Witnesses>(witnesses_);
    }
    return update_;
  }

 private:
  static inline const Shell kNoShell;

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
    uint64_t cells = 0;
    for (const OutlinePoint& outline : task_.outline) {
      const Vec3 place = glm::clamp((outline.point - task_.bounds.min) / task_.view.spacing, 0.0F,
                                    kBrickSide - 1e-3F);
      const Index3 voxel(place);
      const int cell = IndexInCube(voxel >> 2);
      const glm::i8vec3 offset((place - Vec3(voxel) - 0.5F) * Anchor::kOffsetUnit);
      const Anchor anchor{outline.normal,
                          static_cast<uint16_t>(kCellSize * cell + IndexInCube(voxel)),
                          {offset.x, offset.y, offset.z}};
      uint16_t& index = scratch_.anchor_of[anchor.voxel];
      if (index == 0) {
        anchors.push_back(anchor);
        index = static_cast<uint16_t>(anchors.size());
      } else if (Rank(anchor) > Rank(anchors[index - 1])) {
        anchors[index - 1] = anchor;
      }
      Assign(cells, cell, true);
    }
    for (const Anchor& anchor : anchors) scratch_.anchor_of[anchor.voxel] = 0;
    std::ranges::sort(anchors, {}, &Anchor::voxel);
    return cells;
  }

  // A convex outline comes first, and then the point nearest the voxel's centre.
  static float Rank(const Anchor& anchor) {
    return static_cast<float>(anchor.normal & kOnOutline) - LengthSquared(anchor.Offset());
  }

  static std::span<const Anchor> AnchorsIn(int cell, std::span<const Anchor> anchors) {
    return std::ranges::equal_range(anchors, cell, {},
                                    [](const Anchor& anchor) { return anchor.voxel / kCellSize; });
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
    for (const Anchor& anchor : AnchorsIn(cell, shell_.anchors)) scratch_.anchors.push_back(anchor);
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
    const std::span<const Anchor> seen_anchors = AnchorsIn(cell, scratch_.seen_anchors);
    ReadCell(task_.view, cell, reading);
    ReadAnchors(seen_anchors, reading);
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
    const bool anchored =
        tally.holds_surface && MergeAnchors(cell, seen_anchors, say, before, after);
    const bool lost_anchors =
        scratch_.anchors.size() - anchor_count < AnchorsIn(cell, shell_.anchors).size();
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
      streak = static_cast<uint8_t>(std::min(streak + 1, fusion::kStreakToChange + kRetractions));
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
                          streak >= fusion::kStreakToChange &&
                          streak < fusion::kStreakToChange + kRetractions;
    return retracts ? std::optional(Say::kOneVote) : std::nullopt;
  }

  // An anchor lasts while its voxel is at the surface. Returns whether any was added.
  bool MergeAnchors(int cell, std::span<const Anchor> seen, Say say, const Cell& before,
                    const Cell& after) {
    const auto is_at_surface = [](Voxel voxel) {
      return EvidenceOf(voxel) > 0 && std::abs(DistanceOf(voxel)) < 1;
    };
    std::vector<Anchor>& anchors = scratch_.anchors;
    const auto first = static_cast<ptrdiff_t>(anchors.size());
    uint64_t taken = 0;
    for (const Anchor& anchor : AnchorsIn(cell, shell_.anchors)) {
      const int i = anchor.voxel % kCellSize;
      if (!is_at_surface(after[i]) || (say == Say::kOverrule && after[i] != before[i])) continue;
      anchors.push_back(anchor);
      Assign(taken, i, true);
    }
    const auto kept = static_cast<ptrdiff_t>(anchors.size());
    for (const Anchor& anchor : seen) {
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
  Cell unmeasured_;  // Stands for a cell that is not kept yet.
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
