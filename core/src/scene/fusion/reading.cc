#include "scene/fusion/reading.h"

#include "scene/fusion/resolution.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/fusion/reading.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "scene/field/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// One gather of 64 bits costs about half as much as two of 32.
HWY_INLINE void GatherPairs(const Grid<std::array<int32_t, 2>>& grid, Ints u, Ints v, Ints& first,
                            Ints& second) {
#if HWY_TARGET == HWY_SCALAR
  const std::array<int32_t, 2>& pair = grid.At(hn::GetLane(u), hn::GetLane(v));
  first = SplatInt(pair[0]);
  second = SplatInt(pair[1]);
#else
  const hn::Repartition<int64_t, IntTag> wide;
  const hn::Half<IntTag> half;
  const auto* pairs = reinterpret_cast<const int64_t*>(grid.Row(0));
  const Ints index = v * SplatInt(static_cast<int32_t>(grid.stride())) + u;
  const Ints lower = hn::BitCast(
      IntTag(), hn::GatherIndex(wide, pairs, hn::PromoteTo(wide, hn::LowerHalf(half, index))));
  const Ints upper = hn::BitCast(
      IntTag(), hn::GatherIndex(wide, pairs, hn::PromoteTo(wide, hn::UpperHalf(half, index))));
  first = hn::ConcatEven(IntTag(), upper, lower);
  second = hn::ConcatOdd(IntTag(), upper, lower);
#endif
}

// Looks up points of the camera's frame in a sensor image.
class Probe {
 public:
  // What lies within about `clearance` voxels to the side of a point near `place` keeps it from
  // being seen through.
  HWY_INLINE Probe(const BrickInView& brick, Vec3 place, float clearance)
      : sensor_(brick.sensor), camera_(sensor_.image.camera()), spacing_(brick.spacing) {
    // The 3x3 cells around a pixel reach 1.5 cells from it on average.
    const float depth = camera_.panorama ? glm::length(place) : place.z;
    const float pixels = clearance * spacing_ / (camera_.Pitch() * std::max(depth, spacing_));
    level_ = std::clamp(LevelsToSpan(pixels / 2), 0,
                        static_cast<int>(sensor_.closeness_around.size()) - 1);
  }

  struct Sight {
    Projection pixel;
    Floats depth;  // kHole outside the image.
    Ints normal;   // Packed; 0 outside the image.
  };
  HWY_INLINE Sight Look(const Points& point) const {
    const Projection pixel = Project(camera_, point);
    if (!Any(pixel.seen)) return {pixel, Splat(kHole), SplatInt(0)};
    Ints depth, normal;
    GatherPairs(sensor_.planes, pixel.u, pixel.v, depth, normal);
    return {pixel, hn::IfThenElseZero(pixel.seen, hn::BitCast(FloatTag(), depth)),
            Choose(pixel.seen, normal, SplatInt(0))};
  }
  HWY_INLINE Mask IsSurface(Floats depth) const {
    return hn::And(depth > Splat(kHole), depth <= Splat(sensor_.max_depth));
  }
  // In voxels, from the plane with this normal through the point that `sight` shows.
  HWY_INLINE Floats Height(const Points& point, const Sight& sight, const Points& normal) const {
    const Points ray = RaysThrough(sensor_.image, sight.pixel.u, sight.pixel.v);
    return hn::NegMulAdd(Dot(normal, ray), sight.depth, Dot(normal, point)) * Splat(1 / spacing_);
  }
  // Takes the distance and the normal again at each point's foot on its plane. If the frame shows
  // no such plane there, the point lies beyond an edge or in a shadow, and the frame does not know
  // its distance. So no surface grows along a silhouette's rays, or past a crease.
  HWY_INLINE Mask MeasureAtFoot(const Points& point, Mask measured, const Noise& noise,
                                Points& normal, Floats& distance) const {
    // In voxels: how far off the plane the surface may be, and how far past its outline a foot.
    const Floats allowed = Splat(0.25F + noise.spread);
    constexpr float kMostOverhang = 0.3F;
    const Points foot =
        TimesPlus(normal, hn::IfThenElseZero(measured, distance * Splat(-spacing_)), point);
    const Sight sight = Look(foot);
    const Ints packed = sight.normal;
    const Points foot_normal = UnpackNormals(packed);
    // A curved surface falls away from its plane.
    measured = AllOf(
        measured, Dot(foot_normal, normal) > Splat(noise.same_face), hn::Not(IsZero(packed)),
        hn::Abs(Height(foot, sight, normal)) < hn::MulAdd(hn::Abs(distance), Splat(0.5F), allowed));
    normal = foot_normal;
    distance = Height(point, sight, normal);
    const Mask at_outline = hn::AndNot(IsZero(packed & SplatInt(kOnOutline)), measured);
    if (!Any(at_outline)) return measured;
    // The plane must go on past the foot, since a grazing pixel is many voxels long.
    const Points shown =
        Times(RaysThrough(sensor_.image, sight.pixel.u, sight.pixel.v), sight.depth);
    const Points aside = TimesPlus(normal, distance * Splat(-spacing_), Minus(point, shown));
    const Points beyond = TimesPlus(aside, Splat(4), shown);
    const Sight further = Look(beyond);
    const Mask goes_on = hn::Or(
        Dot(aside, aside) < Splat(Square(kMostOverhang * spacing_)),
        hn::And(IsSurface(further.depth), hn::Abs(Height(beyond, further, normal)) < allowed));
    return hn::AndNot(hn::AndNot(goes_on, at_outline), measured);
  }
  HWY_INLINE Mask Passes(const Sight& sight, float voxels) const {
    return sight.depth > sight.pixel.depth + Splat(voxels * spacing_);
  }
  HWY_INLINE Mask AllAroundPasses(const Sight& sight, float voxels) const {
    const Floats closest =
        Gather(sensor_.closeness_around[level_], hn::ShiftRightSame(sight.pixel.u, level_),
               hn::ShiftRightSame(sight.pixel.v, level_));
    return closest * (sight.pixel.depth + Splat(voxels * spacing_)) < Splat(1);
  }

 private:
  const SensorImage& sensor_;
  const FrameCamera& camera_;
  float spacing_;
  int level_;
};

HWY_INLINE float ViewWeight(float voxels_squared, const Noise& noise) {
  const float exact =
      std::min(Square(fusion::kGoodViewRange) / voxels_squared, fusion::kMostWeight);
  const float noisy =
      fusion::kNoisyWeight * std::min(Square(fusion::kAutoRange) / voxels_squared, 1.0F);
  return std::max(std::lerp(exact, noisy, noise.share), 1 / kEvidenceUnit);
}

HWY_INLINE uint64_t BitsFrom(int first, Mask mask) {
  return ToBits(FloatTag(), mask) << static_cast<unsigned>(first);
}

}  // namespace

CellSurvey SurveyBrick(const BrickInView& brick, bool may_hold_surface) {
  // Eight samples stand for a cell, each for the voxels within 0.9 of it and their neighbours.
  constexpr float kSampleReach = 1.9F;
  const Probe probe(brick, brick.first_voxel + brick.voxel_axes * Vec3(0.5F * kBrickSide),
                    kSampleReach);
  const Mat3 cell_axes = brick.voxel_axes * float{kCellSide};
  const Points first_center = Splat(brick.first_voxel + brick.voxel_axes * Vec3(1.5F));
  CellSurvey survey;
  for (int cell = 0; cell < kCellSize; cell += kLanes) {
    const Points center = Plus(FromFrame(cell_axes, PlacesInCube(cell)), first_center);
    const Probe::Sight middle = probe.Look(center);
    Mask seen = hn::And(middle.pixel.seen, probe.Passes(middle, 0));
    if (may_hold_surface) {
      // A far, grazing pixel spans more depth than its one value tells, and its plane tells the
      // rest.
      const Ints packed = middle.normal;
      const Mask is_above = probe.Height(center, middle, UnpackNormals(packed)) > Splat(0);
      seen = hn::Or(seen, hn::AndNot(IsZero(packed), is_above));
    }
    survey.seen |= BitsFrom(cell, seen);
    survey.hidden |= BitsFrom(cell, hn::AndNot(seen, probe.IsSurface(middle.depth)));
    Mask empty = seen;
    Mask near = hn::FirstN(FloatTag(), 0);
    Mask open = seen;
    for (int corner = 0; corner < 8 && may_hold_surface; ++corner) {
      const Vec3 offset = 2.0F * Vec3(OctantCorner(corner)) - 1.0F;
      const Points point = Plus(center, Splat(brick.voxel_axes * offset));
      const Probe::Sight sight = probe.Look(point);
      if (!Any(sight.pixel.seen)) {
        empty = sight.pixel.seen;
        continue;
      }
      const Ints packed = sight.normal;
      const Floats height =
          OnlyWhere(hn::Not(IsZero(packed)), probe.Height(point, sight, UnpackNormals(packed)));
      near = hn::Or(near, hn::Abs(height) < Splat(0.5F + fusion::kShellReach));
      open = hn::Or(open, hn::Or(height > Splat(-fusion::kTruncation),
                                 hn::And(sight.pixel.seen, probe.Passes(sight, 0))));
      empty = AllOf(empty, sight.pixel.seen, probe.Passes(sight, kSampleReach));
      // Exact depth has no ghosts to outvote, so there a cell must be empty beyond doubt.
      if (brick.noise.IsExact() && Any(empty)) {
        empty = hn::And(empty, probe.AllAroundPasses(sight, kSampleReach));
      }
    }
    survey.empty |= BitsFrom(cell, hn::AndNot(near, empty));
    survey.near |= BitsFrom(cell, near);
    survey.open |= BitsFrom(cell, open);
  }
  return survey;
}

void AddToSpace(const CellSurvey& survey, Space most_emptiness,
                std::array<Space, kCellSize>& space) {
  const hn::CappedTag<Space, kCellSize> tag;
  const auto all = [&](Space value) HWY_ATTR { return hn::Set(tag, value); };
  for (size_t first = 0; first < kCellSize; first += hn::MaxLanes(tag)) {
    const auto in = [&](uint64_t cells) HWY_ATTR {
      cells >>= first;
      return hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&cells));
    };
    const auto old = hn::LoadU(tag, &space[first]);
    const auto hides = hn::And(in(survey.hidden), (old & all(kSeenEmpty)) == all(0));
    const auto side = hn::IfThenElse(
        in(survey.seen), all(kSeenEmpty),
        hn::AndNot(all(kEmptinessBits), old) | hn::IfThenElseZero(hides, all(kSeenHidden)));
    const auto emptiness = old & all(kEmptinessBits);
    const auto more =
        hn::Min(emptiness + all(static_cast<Space>(kEmptinessUnit)), all(most_emptiness));
    hn::StoreU(side | hn::IfThenElse(in(survey.empty), more, emptiness), tag, &space[first]);
  }
}

void ReadVoxels(const BrickInView& brick, int cell, Reading& reading) {
  const Vec3 first = brick.first_voxel + brick.voxel_axes * Vec3(kCellSide * PlaceInCube(cell));
  const Vec3 center = first + brick.voxel_axes * Vec3(1.5F);
  const Mat3 to_world = brick.sensor.image.camera().axes;
  const Probe probe(brick, center, 1);
  const Vec3 to_eye = NormalizeOr(-center, Vec3(0, 0, -1));
  reading.to_eye = to_world * to_eye;
  reading.view_weight = ViewWeight(LengthSquared(center / brick.spacing), brick.noise);
  const Floats view_weight = Splat(reading.view_weight);
  const bool is_exact = brick.noise.IsExact();
  const float fade_end = std::lerp(fusion::kTruncation + 0.5F * fusion::kFade,
                                   fusion::kNoisyFadeEnd, brick.noise.share);

  for (int i = 0; i < kCellSize; i += kLanes) {
    const Points point = Plus(FromFrame(brick.voxel_axes, PlacesInCube(i)), Splat(first));
    const Probe::Sight sight = probe.Look(point);
    const Ints packed = sight.normal;
    Points normal = UnpackNormals(packed);
    Floats distance = probe.Height(point, sight, normal);
    Mask measured = hn::AndNot(IsZero(packed), hn::Abs(distance) < Splat(fusion::kTruncation));
    if (is_exact && Any(measured))
      measured = probe.MeasureAtFoot(point, measured, brick.noise, normal, distance);
    const Points in_world = FromFrame(to_world, normal);
    Write(in_world.x, &reading.normal[0][i]);
    Write(in_world.y, &reading.normal[1][i]);
    Write(in_world.z, &reading.normal[2][i]);
    const Floats fade = hn::Clamp((distance + Splat(fade_end)) * Splat(1 / fusion::kFade),
                                  Splat(fusion::kLeastFade), Splat(1));
    const Floats slant = hn::Max(Dot(normal, to_eye), Splat(brick.noise.share));
    Floats weight =
        hn::IfThenElseZero(measured, hn::Max(view_weight * slant * fade, Splat(1 / kEvidenceUnit)));
    const Mask passes =
        AllOf(hn::Not(measured), sight.pixel.seen, probe.Passes(sight, fusion::kTruncation));
    if (Any(passes)) {
      // Beside an exact silhouette there may be surface that the view only just misses. Beside a
      // noisy one is where ghosts hang.
      const Mask clear =
          is_exact ? hn::And(passes, probe.AllAroundPasses(sight, fusion::kClearDepth)) : passes;
      weight = hn::IfThenElse(clear, hn::Neg(view_weight), weight);
    }
    Write(weight, &reading.weight[i]);
    Write(hn::IfThenElse(passes, Splat(kInfinity), hn::IfThenElseZero(measured, distance)),
          &reading.distance[i]);
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(SurveyBrick);
HWY_EXPORT(AddToSpace);
HWY_EXPORT(ReadVoxels);

CellSurvey SurveyCells(const BrickInView& brick, bool may_hold_surface) {
  return HWY_DYNAMIC_DISPATCH(SurveyBrick)(brick, may_hold_surface);
}

void RecordSpace(const CellSurvey& survey, Space most_emptiness,
                 std::array<Space, kCellSize>& space) {
  HWY_DYNAMIC_DISPATCH(AddToSpace)(survey, most_emptiness, space);
}

void ReadCell(const BrickInView& brick, int cell, Reading& reading) {
  HWY_DYNAMIC_DISPATCH(ReadVoxels)(brick, cell, reading);
}

}  // namespace splatcollide
#endif
