#include "scan/verdict.h"

#include <cmath>

#include "scan/console.h"

namespace splatcollide::scan {
namespace {

constexpr float kPlayableClosedShare = 0.98F;
constexpr float kLowestCeilingMeters = 1.9F;
constexpr float kUsualCeilingMeters = 2.7F;

void JudgePlace(const Walk& walk, const Outcome& outcome, Verdict& verdict) {
  // Rounded down, so that 100% means all.
  const float closed_percent = std::floor(1000 * outcome.floor.closed_share) / 10;
  verdict.facts.push_back(absl::StrFormat("Walkable floor: %.0f square metres, %.1f%% of it closed",
                                          walk.floor.WalkableSquareMeters(), closed_percent));
  if (walk.ended_at_reach) verdict.facts.emplace_back("Left out the floor beyond --reach");
  if (outcome.place_to_stand) {
    verdict.facts.push_back("A place to stand: " + ToText(*outcome.place_to_stand));
  } else {
    verdict.warnings.emplace_back("a person 1.7 m tall fits nowhere; check --units_per_meter");
  }
  if (outcome.floor.closed_share < kPlayableClosedShare) {
    verdict.warnings.push_back(absl::StrFormat(
        "%.1f%% of the floor has gaps; --report=FILE.png shows them, and a larger --max_views may "
        "close those that the splats cover",
        100 - closed_percent));
  }
  if (walk.ended_at_limit) {
    verdict.warnings.emplace_back(
        "the place is too large to walk to its end; check --units_per_meter, or choose a part with "
        "--start and --reach");
  }
}

// Says why a scene that seems to be a place was not walked through.
void JudgeObject(const Plan& plan, const PlanOptions& options, Verdict& verdict) {
  const float ceiling = plan.ground ? plan.ground->ceiling_height.value_or(0) : 0;
  const bool is_room = plan.survey && plan.survey->side == Side::kInside;
  if (options.hints.side == Side::kOutside) {
    verdict.facts.emplace_back("Looked for no floor to walk on, because of --from=outside");
  } else if (is_room && ceiling > 0 &&
             (plan.is_too_coarse_to_walk ||
              ceiling < kLowestCeilingMeters * options.hints.units_per_meter)) {
    verdict.warnings.push_back(
        absl::StrFormat("the room is %.3g units high; if that is %g m, pass --units_per_meter=%.3g",
                        ceiling, kUsualCeilingMeters, ceiling / kUsualCeilingMeters));
  } else if (is_room || plan.is_too_coarse_to_walk) {
    verdict.warnings.emplace_back("found no floor to walk on; pass --units_per_meter or --start");
  } else {
    verdict.facts.emplace_back(
        "Found no floor to walk on; if this is a place, pass --units_per_meter, --up or --start");
  }
}

}  // namespace

Verdict Judge(const Plan& plan, const PlanOptions& options, const Outcome& outcome) {
  Verdict verdict;
  verdict.facts.push_back(
      absl::StrFormat("Assumed --units_per_meter=%g", options.hints.units_per_meter));
  if (!plan.ground) {
    verdict.warnings.emplace_back("the scene has no clear ground, so gravity stays; pass --up");
  } else if (!plan.ground->is_sure) {
    verdict.warnings.emplace_back("another direction is about as likely to be up; pass --up");
  }
  if (outcome.overflowed) {
    verdict.warnings.emplace_back(
        "part of the surface did not fit the session's memory; pass a larger --voxel_size, with "
        "--replace");
  }
  if (plan.walk) {
    JudgePlace(*plan.walk, outcome, verdict);
  } else {
    JudgeObject(plan, options, verdict);
  }
  verdict.is_playable = plan.walk && verdict.warnings.empty();
  return verdict;
}

}  // namespace splatcollide::scan
