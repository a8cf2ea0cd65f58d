#include "scene/fusion/vote.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/fusion/vote.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "scene/field/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {
namespace {

// A facing has few bits, so it would never follow a smaller share of a new normal.
constexpr float kLeastFacingRate = 0.3F;
// A view at a smaller cosine to a face may look right past it.
constexpr float kEdgeOn = 0.1F;
// Noisy voxels record empty space as a distance near the truncation.
const float kFarFromSurface = 0.75F * fusion::kTruncation;
// In voxels: smaller moves are not worth new surfels.
constexpr float kSmallestMove = 1.0F / 200;

HWY_INLINE size_t Count(Mask mask) { return hn::CountTrue(FloatTag(), mask); }

}  // namespace

Tally VoteOnCell(const Reading& reading, Say say, const Noise& noise, const Cell& before,
                 Cell& after) {
  const Floats zero = Splat(0);
  const Floats one = Splat(1);
  size_t confirmed = 0, shifted = 0, appeared = 0, vanished = 0;
  Floats appeared_facing = zero, vanished_facing = zero, misfit = zero;
  Mask moved = hn::FirstN(FloatTag(), 0);
  Mask holds_surface = moved;
  const float kept_reach = fusion::kShellReach + fusion::kKeptPerBlur * noise.blur;
  const auto is_worth_keeping = [kept_reach](Floats distance) HWY_ATTR {
    return hn::And(distance > Splat(-fusion::kShellReach), distance < Splat(kept_reach));
  };
  for (int i = 0; i < kCellSize; i += kLanes) {
    const Ints old = Read(&before[i]);
    const Floats distance = Distances(old);
    const Floats evidence = Evidences(old);
    const Floats weight = Read(&reading.weight[i]);
    const Points facing = Facings(old);
    const Floats measure = Read(&reading.distance[i]);
    const Points normal{Read(&reading.normal[0][i]), Read(&reading.normal[1][i]),
                        Read(&reading.normal[2][i])};
    const Mask known = evidence > zero;
    const Mask measured = weight > zero;
    const Mask through = weight < zero;
    const Mask same_face = AllOf(measured, known, Dot(facing, normal) >= Splat(noise.same_face));
    const Floats slant = hn::Abs(Dot(facing, reading.to_eye));

    const Floats miss = hn::AbsDiff(measure, distance);
    const Mask was_surface = hn::And(known, hn::Abs(distance) < one);
    const Mask is_surface = hn::And(measured, hn::Abs(measure) < one);
    const Mask compared = hn::And(same_face, hn::Or(was_surface, is_surface));
    const Mask agrees = miss < Splat(fusion::kLeastChange + noise.spread);
    const Mask was_far = distance > Splat(noise.IsExact() ? kInfinity : kFarFromSurface);
    const Mask appears = hn::And(is_surface, hn::Or(was_far, evidence < zero));
    // A surface is also gone if the view shows another face well beyond it.
    const Mask passed =
        AllOf(measured, known, hn::Not(same_face), slant > Splat(kEdgeOn),
              measure > hn::Abs(distance) + Splat(fusion::kLeastChange + noise.spread));
    // A noisy view that is only biased may see through the voxels just outside.
    const Mask vanishes = AllOf(was_surface, through, distance < Splat(1 - 0.5F * noise.share));
    const Mask recedes = hn::AndNot(vanishes, hn::And(was_surface, hn::Or(through, passed)));
    confirmed += Count(hn::And(compared, agrees));
    shifted += Count(hn::Or(recedes, hn::AndNot(agrees, compared)));
    misfit = misfit + hn::IfThenElseZero(compared, miss);
    appeared += Count(appears);
    appeared_facing = appeared_facing + hn::IfThenElseZero(appears, Dot(normal, reading.to_eye));
    vanished += Count(vanishes);
    vanished_facing = vanished_facing + hn::IfThenElseZero(vanishes, slant);

    const Mask has_say =
        say == Say::kWhereUnknown ? hn::And(IsZero(old), weight != zero) : weight != zero;
    if (say != Say::kOverrule && !Any(has_say)) {
      Write(old, &after[i]);
      holds_surface = hn::Or(holds_surface, hn::And(known, is_worth_keeping(distance)));
      continue;
    }

    // A view that grazes a surface says little against it.
    const Floats against =
        hn::Abs(weight) * hn::IfThenElse(known, hn::Max(slant, Splat(fusion::kLeastSlant)), one);
    // Seeing through a voxel says only that its distance is large. Exact depth keeps the distance
    // and loses evidence, which leaves edges sharp; noisy depth averages it in, which leaves no
    // holes.
    const Floats empty = hn::IfThenElseZero(through, against);
    const Floats gain =
        hn::IfThenElse(measured, weight, empty * Splat(noise.share * fusion::kSeeingThrough));
    const Floats opposed =
        evidence - hn::IfThenElse(passed, against, empty) * Splat(1 - noise.share);
    // Of two faces the voxel keeps the nearer.
    const Mask other_face = AllOf(measured, known, hn::Not(same_face));
    Mask replaces =
        hn::And(other_face, hn::Or(hn::Abs(measure) < hn::Abs(distance), opposed <= zero));
    Floats added = hn::IfThenZeroElse(other_face, gain);
    Floats next_evidence = opposed + added;
    if (say == Say::kOverrule) {
      const Mask is_open = measure == Splat(kInfinity);
      replaces = measured;
      added = zero;
      next_evidence = hn::IfThenElse(is_open, hn::Min(weight, zero), evidence);
    }
    next_evidence = hn::IfThenElse(replaces, weight, next_evidence);
    const Floats rate =
        hn::IfThenElse(replaces, one, added / (hn::Max(evidence, zero) + added + Splat(1e-9F)));
    const Floats move = (hn::Min(measure, Splat(fusion::kTruncation)) - distance) * rate;
    const Floats next_distance =
        distance + hn::IfThenElseZero(hn::Abs(move) > Splat(kSmallestMove), move);
    const Points turned =
        TimesPlus(Minus(normal, facing), hn::Max(rate, Splat(kLeastFacingRate)), facing);
    Ints next = PackVoxels(next_distance, next_evidence, Normalized(turned));
    const Ints facing_bits = SplatInt(kFacingBits);
    next = Choose(hn::And(measured, rate > zero), next,
                  hn::AndNot(facing_bits, next) | (old & facing_bits));
    if (say == Say::kWhereUnknown) next = Choose(IsZero(old), next, old);
    Write(next, &after[i]);

    const Mask stays_known = Evidences(next) > zero;
    const Floats kept_distance = Distances(next);
    const Mask in_shell = hn::Abs(kept_distance) < Splat(fusion::kShellReach);
    holds_surface = hn::Or(holds_surface, hn::And(stays_known, is_worth_keeping(kept_distance)));
    moved = hn::Or(moved,
                   hn::Or(hn::Xor(known, stays_known), AllOf(stays_known, kept_distance != distance,
                                                             hn::Or(in_shell, was_surface))));
  }
  return {static_cast<float>(confirmed),
          static_cast<float>(shifted),
          static_cast<float>(appeared),
          static_cast<float>(vanished),
          appeared > 0 ? Sum(appeared_facing) : 0,
          vanished > 0 ? Sum(vanished_facing) : 0,
          Sum(misfit),
          Any(moved),
          Any(holds_surface)};
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(VoteOnCell);

Tally Vote(const Reading& reading, Say say, const Noise& noise, const Cell& before, Cell& after) {
  return HWY_DYNAMIC_DISPATCH(VoteOnCell)(reading, say, noise, before, after);
}

}  // namespace splatcollide
#endif
