// A character that is a body: an upright capsule whose origin is at its feet.
#pragma once

#include "dynamics/body.h"

namespace splatcollide {

// What a character has beyond its Body. It moves at the sum of `walk`, `lag`, `drift` and its
// ground's velocity.
struct Character {
  [[nodiscard]] CharacterMove MoveOf(const Body& body, Vec3 displacement) const {
    return {body.pose.position, displacement,  radius,    height,
            max_step,           max_slope_deg, body.mass, stop_at_unknown};
  }

  BodyId id = 0;
  float radius = 0;
  float height = 0;
  float max_step = 0;
  float max_slope_deg = 0;
  bool stop_at_unknown = false;
  float timeout_seconds = 0;

  Vec3 walk{0};
  float jump_speed = 0;  // For the next round.
  uint32_t sequence = 0;
  double driven_at_seconds = 0;

  Vec3 lag{0};    // What the bodies that it pushes take off `walk`.
  Vec3 lean{0};   // What it adds in the solver alone, so that their friction does not slow it.
  Vec3 drift{0};  // From falling, from being pushed, and from the ground that it last left.
  bool was_placed = true;   // Added or teleported, so it has yet to look for its ground.
  CharacterResult footing;  // Of its last move.
};

// An awake character's part in a round.
struct CharacterTurn {
  uint32_t character = 0;  // Indices.
  uint32_t body = 0;
  std::optional<uint32_t> ground;
  Pose start;
  Pose ground_start;
  Vec3 velocity{0};  // Before contacts and gravity.
  float ground_impulse = 0;
  Vec3 parting{0};  // The way out of the characters that it overlaps.
  bool in_crowd = false;
};

absl::Status CheckMove(const CharacterMove& move, const Tuning& tuning);
// Fills in both, apart from their ids and the body's properties. `last_shape` is reused if it fits.
absl::Status MakeCharacter(const AddCharacter& add, const Tuning& tuning, Shape& last_shape,
                           Character& character, Body& body);
// Refuses the properties that would make the body something else.
absl::Status CheckCharacterBody(const Body& body);
absl::Status ApplyDrive(const DriveCharacter& drive, const Tuning& tuning, double now_seconds,
                        Character& character);
// The least turn of `rotation` after which its y axis is `up`.
Quat Upright(Quat rotation, Vec3 up);

}  // namespace splatcollide
