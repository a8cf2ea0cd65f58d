// Making and driving characters that are bodies, and moving those that the caller owns.
#include "dynamics/character.h"

#include <absl/strings/str_cat.h>

#include "dynamics/row_searches.h"
#include "dynamics/walker.h"
#include "geometry/checks.h"
#include "geometry/parallel.h"
#include "geometry/precision.h"

namespace splatcollide {
namespace {

constexpr float kDefaultMass = 70;
constexpr uint32_t kNoTurning = 0b111000;

// An inelastic collision between the body and the character's mass at its wanted speed.
void ApplyPush(WorldState& world, const Tuning& tuning, const CharacterMove& move, double dt,
               const Push& push) {
  Body& body = world.data.bodies[*world.data.IndexOf(push.body)];
  const double closing =
      glm::dot(move.displacement, push.direction) / dt - glm::dot(body.velocity, push.direction);
  if (!body.pushable() || body.is_character || closing <= 0 || move.mass == 0) return;
  const double gain =
      std::min<double>(closing * move.mass / (move.mass + body.mass), tuning.max_speed);
  Wake(body, world.work.waking_islands);
  body.velocity += static_cast<float>(gain) * push.direction;
  body.LimitVelocity(tuning);
}

}  // namespace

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

absl::Status MakeCharacter(const AddCharacter& add, const Tuning& tuning, Shape& last_shape,
                           Character& character, Body& body) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckMove(
      {add.feet, Vec3(0), add.radius, add.height, add.max_step, add.max_slope_deg}, tuning));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("timeout", add.timeout_seconds, 0, kMaxCoordinate));
  character.timeout_seconds = add.timeout_seconds;
  character.radius = add.radius.value_or(tuning.character_radius);
  character.height = add.height.value_or(tuning.character_height);
  character.max_step = add.max_step.value_or(tuning.character_step);
  character.max_slope_deg = add.max_slope_deg;
  character.stop_at_unknown = add.stop_at_unknown;

  const float middle = 0.5F * character.height;
  const std::span<const PlacedShape> last = last_shape.parts();
  if (last.empty() || last[0].shape.radius() != character.radius ||
      last[0].pose.position.y != middle) {
    const PlacedShape capsule{*Shape::Capsule(character.radius, middle - character.radius),
                              {{0, middle, 0}}};
    const absl::StatusOr<Shape> shape = Shape::Compound({&capsule, 1});
    SPLATCOLLIDE_RETURN_IF_ERROR(shape.status());
    last_shape = *shape;
  }
  body.shape = last_shape;
  body.is_character = true;
  body.mass = kDefaultMass;
  body.density.reset();
  body.locked_axes = kNoTurning;
  body.continuous = false;  // The walker casts it.
  // Bodies slip along it, and bounce off it by their own restitution.
  body.friction = 0;
  body.friction_rule = CombineRule::kProduct;
  body.restitution_rule = CombineRule::kMaximum;
  return absl::OkStatus();
}

absl::Status CheckCharacterBody(const Body& body) {
  for (const auto& [field, is_kept] : {std::pair("kind", body.dynamic()),
                                       {"response", body.response == ContactResponse::kBounce},
                                       {"sensor", !body.sensor},
                                       {"density", !body.density},
                                       {"locked_axes", body.locked_axes == kNoTurning}}) {
    if (!is_kept) return Invalid(field, "given for a character", "none");
  }
  return absl::OkStatus();
}

absl::Status ApplyDrive(const DriveCharacter& drive, const Tuning& tuning, double now_seconds,
                        Character& character) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckCoordinate("velocity", drive.velocity));
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("jump", drive.jump_speed, 0, tuning.max_speed));
  character.jump_speed = std::max(character.jump_speed, drive.jump_speed);
  if (drive.sequence != 0 && drive.sequence < character.sequence) return absl::OkStatus();
  character.walk = ClampLength(drive.velocity, tuning.max_speed);
  character.sequence = std::max(character.sequence, drive.sequence);
  character.driven_at_seconds = now_seconds;
  return absl::OkStatus();
}

Quat Upright(Quat rotation, Vec3 up) {
  const Vec3 axis = rotation * Vec3(0, 1, 0);
  if (LengthSquared(axis - up) < 1e-12F) return glm::normalize(rotation);
  return glm::normalize(Quat(axis, up) * rotation);
}

Vec3 GroundVelocity(const WorldData& data, const CharacterResult& footing) {
  const std::optional<uint32_t> index = data.IndexOf(footing.ground_body);
  if (!index) return Vec3(0);
  const Body& body = data.bodies[*index];
  return body.velocity + glm::cross(body.angular_velocity, footing.position - body.center);
}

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
  const std::span<const WorldId> worlds = options.filter.worlds;
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckWorlds(worlds, moves.size()));
  std::optional<RowSearches> searches;
  if (options.include_bodies) searches.emplace(*state_, options.filter);
  const Settings settings = state_->SettingsIn(scene);
  const auto world_of = [&](size_t row) { return state_->Met(WorldOfRow(worlds, row)); };
  std::vector<Pushes> pushes(moves.size());
  SPLATCOLLIDE_RETURN_IF_ERROR(
      ForEachRange(moves.size(), 8, cancelled, [&](size_t begin, size_t end) {
        for (size_t row = begin; row < end; ++row) {
          const Surroundings surroundings{options.include_scene ? &scene.state() : nullptr,
                                          searches ? searches->Of(row) : nullptr, settings, tuning};
          results[row] = Walk(surroundings, moves[row], /*stood=*/false, pushes[row]);
          if (results[row].ground_body == 0) continue;
          results[row].ground_velocity = GroundVelocity(world_of(row)->data, results[row]);
        }
      }));
  for (size_t row = 0; row < moves.size(); ++row) {
    for (const Push& push : pushes[row])
      ApplyPush(*world_of(row), tuning, moves[row], options.dt, push);
  }
  for (const auto& world : state_->worlds) WakeIslands(world->data, world->work.waking_islands);
  return absl::OkStatus();
}

}  // namespace splatcollide
