#include "scene/surfel_votes.h"

#include <bit>

#include "depth/frustum.h"
#include "scene/fusion_constants.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/surfel_votes.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// A vector of surfels, and what the frame shows along the rays through them.
struct Sighting {
  Projection pixel;
  Points normal;
  Points frame_normal;  // Zero unless `flat`.
  Points offset;        // From the surfel to the frame's point.
  Floats frame_depth;
  Floats distance;     // From the camera.
  Floats facing;       // The cosine of the angle of view.
  Floats residual;     // Of the frame's point above the surfel's plane.
  Floats above_frame;  // Of the surfel above the frame's plane; 0 unless `flat`.
  Mask in_view, surface, flat;
  Mask same_facing;  // The frame shows a flat surface that faces as the surfel does.
};

// How far along the ray the frame may be from a surfel that it shows within `band`.
HWY_INLINE Floats ReachAlongRay(const Sighting& s, float band) {
  return hn::MulAdd(s.pixel.depth, Splat(0.02F), Splat(4 * band));
}

HWY_INLINE bool Sight(const FusionView& view, const SurfelTile& tile, int lane, Sighting& s) {
  const FrameCamera& camera = view.image.camera();
  const Points point{Read(&tile.true_x[lane]), Read(&tile.y[lane]), Read(&tile.z[lane])};
  const Mask used = point.x < Splat(kNowhere);
  if (!Any(used)) return false;
  const Points from_camera = Minus(point, Splat(camera.origin));
  const Points in_camera = IntoFrame(camera.axes, from_camera);
  s.pixel = Project(camera, in_camera);
  s.in_view = hn::And(used, s.pixel.seen);
  if (!Any(s.in_view)) return false;

  s.frame_depth = Gather(view.image.depth(), s.pixel.u, s.pixel.v);
  s.in_view = hn::And(s.in_view, s.frame_depth > Splat(kHole));
  // The frame says nothing of what lies well behind its surface.
  const Floats deepest = s.frame_depth + ReachAlongRay(s, fusion::kMaxBand * tile.spacing);
  if (!Any(hn::And(s.in_view, s.pixel.depth <= deepest))) return false;
  s.surface = hn::And(s.in_view, s.frame_depth <= Splat(view.patches.max_depth));
  const Ints packed = Gather(view.patches.packed_normal, hn::ShiftRight<2>(s.pixel.u),
                             hn::ShiftRight<2>(s.pixel.v));
  const auto unpack = [](Ints top_bits) HWY_ATTR {
    return hn::ConvertTo(FloatTag(), hn::ShiftRight<22>(top_bits)) * Splat(1 / kPackedNormalUnit);
  };
  s.frame_normal = {unpack(packed), unpack(hn::ShiftLeft<10>(packed)),
                    unpack(hn::ShiftLeft<20>(packed))};
  s.flat = hn::AndNot(hn::RebindMask(FloatTag(), packed == SplatInt(0)), s.surface);

  const Points frame_point = Times(RaysThrough(view.image, s.pixel.u, s.pixel.v),
                                   hn::IfThenElseZero(s.surface, s.frame_depth));
  s.offset = FromFrame(camera.axes, Minus(frame_point, in_camera));
  s.normal = {Read(&tile.normal_x[lane]), Read(&tile.normal_y[lane]), Read(&tile.normal_z[lane])};
  s.distance = hn::Sqrt(Dot(from_camera, from_camera));
  s.facing = hn::Neg(Dot(s.normal, from_camera)) / s.distance;
  s.residual = Dot(s.normal, s.offset);
  s.above_frame = hn::Neg(Dot(s.frame_normal, s.offset));
  s.same_facing = hn::And(s.flat, Dot(s.normal, s.frame_normal) > Splat(fusion::kSameFacing));
  return true;
}

// The frame shows the surfel's own surface, within `band` in scene units.
HWY_INLINE Mask Matches(const Sighting& s, float band) {
  return AllOf(s.same_facing, s.facing > Splat(0),
               hn::Max(hn::Abs(s.residual), hn::Abs(s.above_frame)) < Splat(band),
               hn::AbsDiff(s.frame_depth, s.pixel.depth) < ReachAlongRay(s, band));
}

struct SeenThrough {
  Mask any;
  Mask narrowly;  // The frame's own surface is just behind, and can take the surfel's place.
};

HWY_INLINE SeenThrough LookPast(const FusionView& view, const Sighting& s, float spacing,
                                Ints seen_from, Mask known_direction) {
  const Floats band = Splat(view.band * spacing);
  const Floats gap = s.frame_depth - s.pixel.depth;
  const Floats above_frame = s.above_frame;
  // Edge on, a thin sheet shows nothing, although several directions have seen it.
  const Mask one_witness =
      hn::RebindMask(FloatTag(), (seen_from & (seen_from - SplatInt(1))) == SplatInt(0));
  const Mask edge_on =
      hn::AndNot(hn::Or(known_direction, one_witness), hn::Abs(s.facing) < Splat(0.02F));
  // At a grazing angle, a surfel just above its own surface is far from it along the ray.
  const Mask on_its_surface =
      AllOf(s.same_facing, s.facing > Splat(-0.2F), hn::Abs(s.residual) < band, above_frame < band);
  // The surfel faces the camera, yet the frame shows there a surface that faces another way.
  const Mask crosses = AllOf(hn::AndNot(s.same_facing, s.flat), s.facing > Splat(0.3F),
                             above_frame > Splat(-0.25F * spacing), gap > Splat(-spacing));
  const Mask candidate = hn::Or(crosses, AllOf(s.in_view, gap > Splat(0.25F * spacing),
                                               hn::Not(hn::Or(edge_on, on_its_surface))));
  if (!Any(candidate)) return {candidate, candidate};
  // From a new direction the pixels around must agree, or every silhouette would wear away.
  const Floats gap_around =
      Gather(view.patches.nearest_around, hn::ShiftRight<2>(s.pixel.u + SplatInt(2)),
             hn::ShiftRight<2>(s.pixel.v + SplatInt(2))) -
      s.pixel.depth;
  // What stands on a surface, such as the foot of a removed box, can be told from it more finely.
  // The two sides of a fuzzy sheet may cross, though, and must not wear each other away.
  const Mask opposed = hn::And(s.facing < Splat(0), Dot(s.normal, s.frame_normal) < Splat(-0.3F));
  const Mask stands_off =
      AllOf(hn::AndNot(opposed, s.flat), above_frame > Splat((view.band - 1.75F) * spacing),
            hn::Or(known_direction, gap_around > Splat(0)));

  const Mask far_past = hn::IfThenElse(known_direction, gap, gap_around) >
                        hn::IfThenElse(opposed, Splat(2 * fusion::kMaxBand * spacing), band);
  const Mask any = hn::And(candidate, hn::Or(hn::Or(far_past, stands_off), crosses));
  return {any, hn::And(any, hn::Or(gap < band, hn::And(s.flat, above_frame < band)))};
}

// Averages the frame into the surfels that it matches. Returns those that have turned so far that
// they belong in another height field.
HWY_INLINE Mask Move(const FusionView& view, const Sighting& s, Mask matches, int32_t direction,
                     bool holds_still, int lane, SurfelStore::Slot& slot) {
  const SurfelTile& tile = slot.tile();
  const Ints seen_from = Read(&tile.seen_from[lane]);
  const Floats weight = Read(&tile.weight[lane]);
  // As VoteWeight.
  const Floats remoteness = hn::Max(s.distance * Splat(0.01F / view.patches.voxel_size), Splat(1));
  const Floats vote = hn::Max(s.facing, Splat(0.1F)) / (remoteness * remoteness);
  const Mask new_direction =
      hn::RebindMask(FloatTag(), (seen_from & SplatInt(direction)) == SplatInt(0));
  const Mask votes = AllOf(matches, hn::Or(new_direction, vote > weight + weight),
                           weight <= Splat(holds_still ? 0 : kInfinity));
  const Mask follows = AllOf(
      matches, hn::RebindMask(FloatTag(), seen_from == SplatInt(direction)),
      hn::Abs(s.residual) > Splat(tile.spacing * fusion::kSmallestMove / fusion::kFollowRate));
  const Mask moves = hn::Or(votes, follows);
  if (!Any(moves)) return moves;

  const int axis = tile.key.axis();
  const auto along_axis = [axis](const Points& p)
                              HWY_ATTR { return axis == 0 ? p.x : (axis == 1 ? p.y : p.z); };
  const Floats rate = hn::IfThenElse(votes, vote / (weight + vote), Splat(fusion::kFollowRate));
  const Floats height = Read(&tile.Heights()[lane]) +
                        hn::IfThenElseZero(moves, rate * s.residual / along_axis(s.normal));
  const Points normal = Normalized(TimesPlus(Minus(s.frame_normal, s.normal), rate, s.normal));
  const Mask turns =
      hn::And(moves, along_axis(normal) * Splat(tile.key.sign()) >= Splat(fusion::kMinFacing));
  const Mask solid = Read(&tile.x[lane]) < Splat(kNowhere);

  SurfelTile& draft = slot.Edit(Any(hn::And(moves, solid)));
  draft.rough = draft.rough || view.patches.IsRough();
  Write(height, axis == 0 ? &draft.true_x[lane] : (axis == 1 ? &draft.y[lane] : &draft.z[lane]));
  Write(hn::IfThenElse(solid, Read(&draft.true_x[lane]), Splat(kNowhere)), &draft.x[lane]);
  Write(hn::IfThenElse(turns, normal.x, s.normal.x), &draft.normal_x[lane]);
  Write(hn::IfThenElse(turns, normal.y, s.normal.y), &draft.normal_y[lane]);
  Write(hn::IfThenElse(turns, normal.z, s.normal.z), &draft.normal_z[lane]);
  Write(weight + hn::IfThenElseZero(votes, vote), &draft.weight[lane]);
  Write(seen_from | hn::IfThenElseZero(hn::RebindMask(IntTag(), votes), SplatInt(direction)),
        &draft.seen_from[lane]);
  return hn::AndNot(turns, votes);
}

int Votes(int32_t directions) { return std::popcount(static_cast<uint32_t>(directions)); }
int VotesAgainst(const SurfelTile& tile, int lane) {
  return Votes(tile.missed_from[lane] & ~tile.seen_from[lane]);
}

void Confirm(SurfelStore::Slot& slot, int lane, bool holds_still) {
  SurfelTile& tile = slot.Edit(false);
  if (tile.IsSolid(lane)) {
    tile.streak[lane] = 0;
    return;
  }
  tile.streak[lane] = std::max(tile.streak[lane], 0) + 1;
  if (tile.streak[lane] >= fusion::kStreakToChange) {
    tile.missed_from[lane] = 0;
  } else if (const int seen = Votes(tile.seen_from[lane]);
             holds_still || seen < fusion::kVotesToTrust || seen <= VotesAgainst(tile, lane)) {
    return;
  }
  tile.streak[lane] = 0;
  slot.Edit(true).x[lane] = tile.true_x[lane];
}

// A direction that agreed on the surfel's place now shows it elsewhere. After a streak of that the
// surface has really moved, and the voting starts again.
void Displace(SurfelTile& tile, int lane) {
  if (--tile.streak[lane] > -fusion::kStreakToChange) return;
  tile.streak[lane] = tile.seen_from[lane] = tile.missed_from[lane] = 0;
  tile.weight[lane] = 0;
}

// Returns whether the surfel was solid and no longer is.
bool Contradict(SurfelStore::Slot& slot, int lane, int32_t direction, bool holds_still) {
  SurfelTile& tile = slot.Edit(false);
  tile.streak[lane] = std::min(tile.streak[lane], 0) - 1;
  // A direction that has seen the surfel needs a streak to take that back.
  tile.missed_from[lane] |= direction & ~tile.seen_from[lane];
  const bool changed = tile.streak[lane] <= -fusion::kStreakToChange;
  const bool outvoted = VotesAgainst(tile, lane) >= 2 * std::max(1, Votes(tile.seen_from[lane]));
  const bool falls = tile.IsSolid(lane) && (changed || (outvoted && !holds_still));
  if (falls) slot.Edit(true).x[lane] = kNowhere;
  if (changed) {
    tile.seen_from[lane] = 0;
    tile.weight[lane] = 0;
  }
  if (tile.streak[lane] <= -fusion::kStreakToDrop) tile.Remove(lane);
  return falls;
}

HWY_INLINE void MarkShown(const Sighting& s, Mask seen, Mask solid, ShownSurfels& shown) {
  std::array<int32_t, kLanes> patches{};
  std::array<float, kLanes> depths{};
  Write(hn::ShiftRight<2>(s.pixel.v) * SplatInt(static_cast<int32_t>(shown.solid.stride())) +
            hn::ShiftRight<2>(s.pixel.u),
        patches.data());
  Write(s.frame_depth, depths.data());
  const auto mark = [&](Mask lanes, float* grid) HWY_ATTR {
    ForEachBit(ToBits(FloatTag(), lanes), [&](int i) {
      const float before = grid[patches[i]];
      const float depth = depths[i];
      grid[patches[i]] = depth < before ? depth : before;
    });
  };
  mark(hn::And(seen, solid), shown.solid.Row(0));
  mark(hn::AndNot(solid, seen), shown.doubted.Row(0));
}

// Fetches one vector's share of a tile. All at once would be more misses than a core can queue.
HWY_INLINE void PrefetchShare(const SurfelTile& tile, int lane) {
  constexpr size_t kLines = sizeof(SurfelTile) / 64;
  constexpr size_t kLinesPerVector = (kLines * kLanes + kBlockSize - 1) / kBlockSize;
  const size_t first = std::min(lane / kLanes * kLinesPerVector, kLines - kLinesPerVector);
  HWY_UNROLL(12)
  for (size_t line = 0; line < kLinesPerVector; ++line) {
    __builtin_prefetch(reinterpret_cast<const char*>(&tile) + 64 * (first + line));
  }
}

}  // namespace

// Returns whether the frame shows any of the tile. `next` will be voted on after it.
bool VoteOnTile(const FusionView& view, SurfelStore::Slot& slot, bool holds_still,
                const SurfelTile& next, ShownSurfels& shown_surfels) {
  const float spacing = slot.tile().spacing;
  const float band = view.band * spacing;
  const int32_t direction = DirectionBit(slot.tile(), view.image.camera().origin);
  // Well inside the range of a finer level, a surfel makes way for finer ones.
  const int level = slot.tile().key.level;
  const float finer_range =
      level == 0 || holds_still ? 0 : std::ldexp(0.75F * view.patches.finest_range, level - 1);
  uint64_t confirmed = 0;
  uint64_t contradicted = 0;
  uint64_t dissented = 0;
  uint64_t displaced = 0;
  uint64_t narrowly = 0;
  uint64_t superseded = 0;
  bool shown = false;
  for (int lane = 0; lane < kBlockSize; lane += kLanes) {
    PrefetchShare(next, lane);
    const SurfelTile& tile = slot.tile();
    Sighting s;
    if (!Sight(view, tile, lane, s)) continue;
    const Mask matches = Matches(s, band);
    const Mask at_edge = AllOf(hn::AndNot(s.flat, s.surface), s.facing > Splat(0),
                               hn::AbsDiff(s.frame_depth, s.pixel.depth) < Splat(spacing));
    const Mask seen = hn::Or(matches, at_edge);
    const Ints seen_from = Read(&tile.seen_from[lane]);
    const Mask known_direction =
        hn::RebindMask(FloatTag(), hn::TestBit(seen_from, SplatInt(direction)));
    const Mask solid = Read(&tile.x[lane]) < Splat(kNowhere);

    const Mask settled =
        hn::And(solid, hn::RebindMask(FloatTag(), Read(&tile.streak[lane]) == SplatInt(0)));
    const auto bits = [lane](Mask mask) HWY_ATTR {
      return ToBits(FloatTag(), mask) << static_cast<unsigned>(lane);
    };
    shown = shown || Any(seen);
    // Views may disagree on where a surface lies, but hardly on which way it faces.
    const Mask parallel = Dot(s.normal, s.frame_normal) > Splat(0.9F - view.patches.roughness);
    const Floats miss = hn::Max(hn::Abs(s.residual), hn::Abs(s.above_frame));
    const Mask far_off =
        AllOf(matches, solid, hn::Or(hn::Not(parallel), miss > Splat(view.displacement * spacing)));
    // Its vote will move the surfel a good part of the way, so less than this is forgotten.
    const Mask disagrees =
        AllOf(far_off, parallel, hn::Abs(s.residual) > Splat(1.3F * view.displacement * spacing));
    const Mask dissents =
        hn::RebindMask(FloatTag(), hn::TestBit(Read(&tile.missed_from[lane]), SplatInt(direction)));
    dissented |= bits(hn::AndNot(known_direction, hn::And(disagrees, settled)));
    displaced |= bits(hn::AndNot(hn::And(dissents, parallel), hn::And(known_direction, far_off)));
    confirmed |= bits(hn::AndNot(hn::Or(settled, far_off), seen));
    const SeenThrough through = LookPast(view, s, spacing, seen_from, known_direction);
    contradicted |= bits(hn::AndNot(seen, through.any));
    narrowly |= bits(through.narrowly);
    const Mask goes = hn::Or(hn::And(seen, s.pixel.depth < Splat(finer_range)),
                             Move(view, s, matches, direction, holds_still, lane, slot));
    superseded |= bits(goes);
    if (view.patches.IsRough()) MarkShown(s, hn::AndNot(goes, seen), solid, shown_surfels);
  }
  ForEachBit(holds_still ? 0 : dissented, [&](int lane) {
    SurfelTile& tile = slot.Edit(false);
    tile.missed_from[lane] |= tile.seen_from[lane];
  });
  ForEachBit(displaced, [&](int lane) { Displace(slot.Edit(false), lane); });
  ForEachBit(confirmed, [&](int lane) { Confirm(slot, lane, holds_still); });
  ForEachBit(contradicted, [&](int lane) {
    // A doubted surfel would keep the frame's surface out of its column.
    if (Contradict(slot, lane, direction, holds_still))
      superseded |= narrowly & (uint64_t{1} << lane);
  });
  ForEachBit(superseded, [&](int lane) {
    const FrameCamera& camera = view.image.camera();
    const ImagePoint place = camera.Project(slot.tile().TruePoint(lane));
    if (camera.Sees(place)) {
      const Pixel pixel = Pixel::Holding(place);
      shown_surfels.vacated.At(pixel.u / kPatchSide, pixel.v / kPatchSide) = 1;
    }
    slot.Edit(true).Remove(lane);
  });
  return shown;
}

// Appends the size of each matched solid surfel's residual, in spacings.
void CollectResiduals(const FusionView& view, const SurfelTile& tile, std::vector<float>& sizes) {
  for (int lane = 0; lane < kBlockSize; lane += kLanes) {
    Sighting s;
    if (!Sight(view, tile, lane, s)) continue;
    std::array<float, kLanes> residuals{};
    Write(hn::Abs(s.residual) * Splat(1 / tile.spacing), residuals.data());
    const Mask counted =
        hn::And(Matches(s, fusion::kMaxBand * tile.spacing), Read(&tile.x[lane]) < Splat(kNowhere));
    ForEachBit(ToBits(FloatTag(), counted) & 0x1111U,
               [&](int i) { sizes.push_back(residuals[i]); });
  }
}

void Summarize(SurfelTile& tile) {
  const int axis = tile.key.axis();
  Points used_low = Splat(Vec3(kInfinity));
  Points used_high = Splat(Vec3(-kInfinity));
  Points solid_low = used_low;
  Points solid_high = used_high;
  Floats steepest = Splat(0);
  size_t solid_count = 0;
  for (int lane = 0; lane < kBlockSize; lane += kLanes) {
    const Points point{Read(&tile.true_x[lane]), Read(&tile.y[lane]), Read(&tile.z[lane])};
    const Mask solid = Read(&tile.x[lane]) < Splat(kNowhere);
    Widen(point.x < Splat(kNowhere), point, used_low, used_high);
    Widen(solid, point, solid_low, solid_high);
    solid_count += hn::CountTrue(FloatTag(), solid);
    const Points n{hn::Abs(Read(&tile.normal_x[lane])), hn::Abs(Read(&tile.normal_y[lane])),
                   hn::Abs(Read(&tile.normal_z[lane]))};
    const Floats along = axis == 0 ? n.x : (axis == 1 ? n.y : n.z);
    steepest = hn::Max(steepest, hn::IfThenElseZero(solid, (n.x + n.y + n.z - along) / along));
  }
  tile.solid_count = static_cast<int32_t>(solid_count);
  tile.used_bounds = BoundsOfLanes(used_low, used_high);
  Vec3 reach(kPatchReach * tile.PatchScale());
  reach[axis] *= Most(steepest) + 0.01F;
  const Aabb points = BoundsOfLanes(solid_low, solid_high);
  tile.solid_bounds = {points.min - reach, points.max + reach};
  (tile.key.sign() > 0 ? tile.solid_bounds.min : tile.solid_bounds.max)[axis] -=
      tile.key.sign() * kPatchDepth * tile.PatchScale();
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(VoteOnTile);
HWY_EXPORT(CollectResiduals);
HWY_EXPORT(Summarize);

void SummarizeTile(SurfelTile& tile) { HWY_DYNAMIC_DISPATCH(Summarize)(tile); }

// One bit overhead, three rings of eight around it, and four for the back.
int32_t DirectionBit(const SurfelTile& tile, Vec3 camera_origin) {
  const int axis = tile.key.axis();
  const Vec3 to_camera = NormalizeOr(camera_origin - tile.anchor, Vec3(0));
  const float rise = to_camera[axis] * tile.key.sign();
  const float a = to_camera[(axis + 1) % 3];
  const float b = to_camera[(axis + 2) % 3];
  const int quadrant = (a < 0 ? 1 : 0) + (b < 0 ? 2 : 0);
  if (rise > 0.96F) return 1;
  if (rise < 0) return 1 << (25 + quadrant);
  const int ring = rise > 0.75F ? 0 : (rise > 0.42F ? 1 : 2);
  return 1 << (1 + 8 * ring + 2 * quadrant + (std::abs(a) < std::abs(b) ? 1 : 0));
}

float MeasureDisagreement(const FusionView& view, SurfelStore& store) {
  constexpr size_t kTileStride = 16;
  constexpr size_t kFewestResiduals = 16;
  const Frustum frustum(view.image.camera());
  std::vector<float> sizes;
  for (const auto& [key, chunk] : store.chunks()) {
    if (!frustum.MaySee(chunk.used_bounds)) continue;
    for (size_t i = 0; i < chunk.slots.size(); i += kTileStride) {
      if (!frustum.MaySee(chunk.slots[i]->used_bounds())) continue;
      HWY_DYNAMIC_DISPATCH(CollectResiduals)(view, chunk.slots[i]->tile(), sizes);
    }
  }
  if (sizes.size() < kFewestResiduals) return 0;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

void CastVotes(const FusionView& view, SurfelStore& store, ShownSurfels& shown) {
  for (Grid<float>* grid : {&shown.solid, &shown.doubted, &shown.vacated}) {
    const float none = grid == &shown.vacated ? 0 : kInfinity;
    grid->Resize(view.patches.depth.width(), view.patches.depth.height());
    for (int v = 0; v < grid->height(); ++v) std::fill_n(grid->Row(v), grid->width(), none);
  }
  const Frustum frustum(view.image.camera());
  std::vector<SurfelStore::Slot*> in_view;
  for (auto& [key, chunk] : store.chunks()) {
    if (!frustum.MaySee(chunk.used_bounds)) continue;
    const std::vector<Aabb> supports = ThoseMeeting(view.supports, chunk.used_bounds);
    in_view.clear();
    for (const auto& slot : chunk.slots) __builtin_prefetch(&slot->used_bounds());
    for (const auto& slot : chunk.slots) {
      if (frustum.MaySee(slot->used_bounds())) in_view.push_back(slot.get());
    }
    for (size_t i = 0; i < in_view.size(); ++i) {
      const SurfelTile& next = in_view[std::min(i + 1, in_view.size() - 1)]->tile();
      const bool holds_still = AnyMeets(supports, in_view[i]->used_bounds());
      if (HWY_DYNAMIC_DISPATCH(VoteOnTile)(view, *in_view[i], holds_still, next, shown)) {
        chunk.last_seen_frame = view.frame_id;
      }
    }
  }
}

}  // namespace splatcollide
#endif
