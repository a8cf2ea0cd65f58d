// A batch of characters' moves: their checks, and what they do to bodies and learn from them.
#include <absl/strings/str_cat.h>

#include "dynamics/walker.h"
#include "geometry/checks.h"
#include "geometry/parallel.h"
#include "geometry/precision.h"

namespace splatcollide {
namespace {

absl::Status CheckMove(const CharacterMove& move, const Tuning& tuning) {
  const float radius = move.radius.value_or(tuning.character_radius);
  for (const absl::Status& status : {
           CheckCoordinate("feet", move.feet),
           CheckCoordinate("displacement", move.displacement),
           CheckRange("radius", radius, tuning.min_inner_radius, kMaxCoordinate),
           CheckRange("height", move.height.value_or(tuning.character_height), 2 * radius,
                      kMaxCoordinate),
           CheckRange("max_step", move.max_step.value_or(0), 0, kMaxCoordinate),
           CheckRange("max_slope_deg", move.max_slope_deg, 0, 90),
           CheckRange("mass", move.mass, 0, kMaxMass),
       }) {
    if (!status.ok()) return status;
  }
  return CheckPrecision("feet", move.feet, radius, tuning.meter);
}

Vec3 GroundVelocity(const WorldState& world, const CharacterResult& result) {
  if (result.ground_body == 0) return Vec3(0);
  const Body& body = world.data.bodies[*world.data.IndexOf(result.ground_body)];
  return body.velocity + glm::cross(body.angular_velocity, result.position - body.center);
}

// An inelastic collision between the body and the character's mass at its wanted speed.
void ApplyPush(WorldState& world, const Tuning& tuning, const CharacterMove& move, double dt,
               const Push& push) {
  Body& body = world.data.bodies[*world.data.IndexOf(push.body)];
  const double closing =
      glm::dot(move.displacement, push.direction) / dt - glm::dot(body.velocity, push.direction);
  if (!body.pushable() || closing <= 0 || move.mass == 0) return;
  const double gain =
      std::min<double>(closing * move.mass / (move.mass + body.mass), tuning.max_speed);
  Wake(body, world.work.waking_islands);
  body.velocity += static_cast<float>(gain) * push.direction;
  body.LimitVelocity(tuning);
}

}  // namespace

absl::Status World::MoveCharacters(const Scene& scene, std::span<const CharacterMove> moves,
                                   const CharacterOptions& options,
                                   std::span<CharacterResult> results,
                                   const CancelCheck& cancelled) {
  const Tuning tuning(scene);
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRowCount("results", results.size(), moves.size()));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("dt", options.dt, kMinStepSeconds, kMaxCoordinate));
  for (size_t row = 0; row < moves.size(); ++row) {
    if (const absl::Status status = CheckMove(moves[row], tuning); !status.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(RowField("characters", row), ": ", status.message()));
    }
  }
  std::optional<BodySearch> bodies;
  if (options.include_bodies && body_count() > 0) bodies.emplace(*state_, options.filter);
  std::vector<Pushes> pushes(moves.size());
  SPLATCOLLIDE_RETURN_IF_ERROR(
      ForEachRange(moves.size(), 8, cancelled, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          results[row] = Walk(scene, options.include_scene, bodies ? &*bodies : nullptr, moves[row],
                              pushes[row]);
          results[row].ground_velocity = GroundVelocity(*state_, results[row]);
        }
      }));
  for (size_t row = 0; row < moves.size(); ++row) {
    for (const Push& push : pushes[row]) ApplyPush(*state_, tuning, moves[row], options.dt, push);
  }
  WakeIslands(state_->data, state_->work.waking_islands);
  return absl::OkStatus();
}

}  // namespace splatcollide
