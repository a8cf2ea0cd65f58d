// Characters in a round.
//
// To the solver a character is a body that cannot turn. It meets only what can be pushed, so the
// two trade momentum by their masses. The walker then makes the move at the resulting velocity,
// and it alone deals with the scene, with bodies that do not give way and with other characters.
#include "dynamics/round.h"
#include "dynamics/walker.h"

namespace splatcollide {
namespace {

constexpr size_t kCharactersPerTask = 16;
constexpr size_t kWorkPerMove = 64;
// The most that its feet change its velocity, in m/s^2. So 70 kg push with 840 N, which moves a
// crate of 170 kg at a friction of 0.5.
constexpr float kGrip = 12;
constexpr float kPartingSpeed = 1;        // Of characters that overlap, in m/s.
constexpr size_t kMaxNearbyMovers = 256;  // Bounds the time that a heap takes.

float Height(const Round& round, Vec3 v) { return glm::dot(v, UpOf(round.settings)); }
Vec3 Flatten(const Round& round, Vec3 v) { return v - Height(round, v) * UpOf(round.settings); }

Vec3 Shorten(Vec3 v, float by) {
  const float length = glm::length(v);
  return length > by ? v * (1 - by / length) : Vec3(0);
}

// Obstacles at rest can leave of `walk` only velocities in the ball that has it as a diameter
// (Thales). Returns the one nearest to `velocity`.
Vec3 LeftOfWalk(Vec3 walk, Vec3 velocity) {
  return 0.5F * walk + ClampLength(velocity - 0.5F * walk, 0.5F * glm::length(walk));
}

template <class Visit>
void ForEachTurn(const Round& round, Visit&& visit) {
  const std::span<CharacterTurn> turns = round.work.character_turns;
  ForEachRange(turns.size(), kCharactersPerTask, {}, [&](size_t begin, size_t end) {
    for (CharacterTurn& turn : turns.subspan(begin, end - begin)) visit(turn);
  }).IgnoreError();
}

// Calls visit(contact's index, turn, other body's index) for each awake character of a contact.
template <class Visit>
void ForEachCharacterContact(const Round& round, Visit&& visit) {
  const std::span<CharacterTurn> turns = round.work.character_turns;
  for (const uint32_t index : round.work.awake_contacts) {
    const Contact& contact = round.data.contacts[index];
    for (const auto& [self, other] : {std::pair(contact.a, contact.b), {contact.b, contact.a}}) {
      if (self == Contact::kScene || !round.data.bodies[self].is_character) continue;
      const auto turn = std::ranges::lower_bound(turns, self, {}, &CharacterTurn::body);
      if (turn != turns.end() && turn->body == self) visit(index, *turn, other);
    }
  }
}

// The bodies that a move may meet, of those for which counts(index) holds.
template <class Counts>
NearbyBodies FindNearby(const Round& round, uint32_t self, const CharacterMove& move,
                        Counts&& counts) {
  Allowance::CountWork(kWorkPerMove);
  const Aabb reach = ReachOf(move, round.tuning, UpOf(round.settings));
  NearbyBodies nearby;
  size_t most = std::numeric_limits<size_t>::max();
  const auto take = [&](uint32_t index) {
    const Body& other = round.data.bodies[index];
    if (index != self && !other.sensor && round.CanMeet(self, index) && counts(index)) {
      nearby.push_back({index, other.Bounds()});
    }
    return nearby.size() < most;
  };
  round.work.statics.ForEachOverlap(reach, take);
  most = nearby.size() + kMaxNearbyMovers;
  round.work.movers.ForEachOverlap(reach, take);
  std::ranges::sort(nearby, {}, &NearbyBody::index);
  nearby.erase(std::ranges::unique(nearby, {}, &NearbyBody::index).begin(), nearby.end());
  return nearby;
}

// Where a move would end. A character that is not in a crowd is far from all others.
CharacterResult TryMove(const Round& round, const CharacterTurn& turn, Vec3 displacement) {
  const Character& character = round.data.characters[turn.character];
  const CharacterMove move = character.MoveOf(round.data.bodies[turn.body], displacement);
  const NearbyBodies nearby = FindNearby(round, turn.body, move, [&](uint32_t index) {
    return turn.in_crowd || !round.data.bodies[index].is_character;
  });
  const BodySearch bodies(round.data.bodies, nearby);
  Pushes pushes;
  CharacterResult result =
      Walk({&round.scene, nearby.empty() ? nullptr : &bodies, round.settings, round.tuning}, move,
           character.footing.grounded, pushes);
  result.ground_velocity = GroundVelocity(round.data, result);
  return result;
}

void LeaveGround(Character& character) {
  character.drift += character.footing.ground_velocity;
  character.footing = {};
}

// Gives the body the velocity with which it enters the solver.
void Steer(const Round& round, CharacterTurn& turn) {
  Character& character = round.data.characters[turn.character];
  Body& body = round.data.bodies[turn.body];
  CharacterResult& footing = character.footing;
  turn.ground = round.data.IndexOf(footing.ground_body);
  if (footing.ground_body != 0 && !turn.ground) LeaveGround(character);
  footing.position = body.pose.position;
  footing.ground_velocity = GroundVelocity(round.data, footing);

  const float jump_speed = std::exchange(character.jump_speed, 0);
  const Drive drive = DriveOf(body, round.tuning, round.data.seen.gravity, round.seconds());
  const float rise = std::max({jump_speed, Height(round, character.drift),
                               Height(round, drive.velocity_gain) / round.seconds()});
  if (footing.grounded && rise > round.tuning.sleep_speed) {
    character.drift += jump_speed * UpOf(round.settings);
    LeaveGround(character);
    turn.ground.reset();
  }
  if (footing.grounded) character.drift = Flatten(round, character.drift);
  if (turn.ground) {
    turn.ground_start = round.data.bodies[*turn.ground].pose;
    turn.in_crowd = round.data.bodies[*turn.ground].is_character;
  }

  const Vec3 walk = Flatten(round, character.walk);
  character.lag = LeftOfWalk(walk, walk + character.lag) - walk;
  if (glm::dot(character.lean, walk) <= 0) character.lean = Vec3(0);
  body.velocity = footing.ground_velocity + walk + character.lag + character.lean + character.drift;
  body.LimitVelocity(round.tuning);
  turn.velocity = body.velocity;
  turn.start = {body.pose.position, Upright(body.pose.rotation, UpOf(round.settings))};
}

ContactSource SourceUnder(const Round& round, Vec3 feet, float radius) {
  if (IsOnBounds(round.settings, feet, round.tuning.surface_change)) return ContactSource::kBounds;
  if (!NearestSolid(round.scene, feet, radius)) return ContactSource::kAssumed;
  return SourceNear(round.scene, feet, radius);
}

// Replaces a contact's patches by one under the feet, which carries the weight and no more.
void StandOn(const Round& round, uint32_t index, const CharacterTurn& turn) {
  Contact& contact = round.data.contacts[index];
  const Body& body = round.data.bodies[turn.body];
  const Vec3 center_a = round.data.bodies[contact.a].center;
  Patch patch;
  patch.normal = (contact.a == turn.body ? 1.F : -1.F) * UpOf(round.settings);
  if (contact.b != Contact::kScene) {
    patch.arm_offset = center_a - round.data.bodies[contact.b].center;
  } else {
    patch.source =
        SourceUnder(round, body.pose.position, round.data.characters[turn.character].radius);
  }
  patch.skin = body.Skin(round.tuning);
  patch.count = 1;
  patch.arms[0] = {body.pose.position - center_a, 1};
  patch.impulses[0] = body.mass * glm::length(round.data.seen.gravity) * round.substep_seconds;
  patch.round_impulse = turn.ground_impulse;
  round.data.patches[index].assign(1, patch);
  contact.has_patches = true;
}

// Whether the character walks over a body, which it is too light to kick away.
bool StepsOnto(const Round& round, uint32_t index, const CharacterTurn& turn, const Body& other) {
  const Character& character = round.data.characters[turn.character];
  const Body& body = round.data.bodies[turn.body];
  const Vec3 to_a = round.data.bodies[round.data.contacts[index].a].center - body.pose.position;
  const auto is_low = [&](const Patch& patch) {
    return std::ranges::all_of(std::span(patch.arms).first(patch.count), [&](const auto& arm) {
      return Height(round, to_a + arm.from_a) < std::min(character.max_step, character.radius);
    });
  };
  return character.footing.grounded && other.mass >= body.mass &&
         std::ranges::all_of(round.data.patches[index], is_low);
}

// Decides whether the solver or the walker deals with a contact.
void AssignContact(const Round& round, uint32_t index, CharacterTurn& turn, uint32_t other_index) {
  Contact& contact = round.data.contacts[index];
  contact.walked = true;
  if (other_index == Contact::kScene) return;
  const Body& other = round.data.bodies[other_index];
  if (other.is_character) {
    for (const Patch& patch : round.data.patches[index]) {
      if (patch.Separation() > -patch.skin) continue;
      const Vec3 sideways = NormalizeOr(Flatten(round, patch.normal), Vec3(0));
      turn.parting += contact.a == turn.body ? sideways : -sideways;
    }
  } else if (other.pushable() && turn.ground == other_index) {
    contact.walked = false;
    StandOn(round, index, turn);
  } else {
    contact.walked = !other.sensor && (!other.pushable() || StepsOnto(round, index, turn, other));
  }
}

// Moves and turns the character as its ground has, as far as there is room.
void Ride(const Round& round, const CharacterTurn& turn) {
  const Pose& from = turn.ground_start;
  const Pose& to = round.data.bodies[*turn.ground].pose;
  if (to.position == from.position && to.rotation == from.rotation) return;
  Body& body = round.data.bodies[turn.body];
  const Quat spin = to.rotation * glm::conjugate(from.rotation);
  const Vec3 arm = body.pose.position - from.position;
  const CharacterMove move = round.data.characters[turn.character].MoveOf(
      body, to.position - from.position + (spin * arm - arm));
  const NearbyBodies nearby = FindNearby(round, turn.body, move, [&](uint32_t index) {
    return index != turn.ground && !round.data.bodies[index].dynamic();
  });
  const BodySearch bodies(round.data.bodies, nearby);
  const Vec3 up = UpOf(round.settings);
  body.Place({Carry({&round.scene, &bodies, round.settings, round.tuning}, move),
              Upright(spin * body.pose.rotation, up)});
}

// Takes in what the solver and gravity did to the velocity. Returns the level velocity to move at.
Vec3 Absorb(const Round& round, Vec3 change, Character& character) {
  const Vec3 walk = Flatten(round, character.walk);
  const Vec3 way = NormalizeOr(character.lean, Vec3(0));
  const Vec3 resisted = std::clamp(-glm::dot(change, way), 0.F, glm::length(character.lean)) * way;
  const Vec3 pushed = walk + character.lag + Flatten(round, change) + resisted;
  const Vec3 left = LeftOfWalk(walk, pushed);
  const float grip = kGrip * round.tuning.meter * round.seconds();
  character.lag = Shorten(left - walk, grip);
  // The grip that is left over meets in advance the resistance that it has just met.
  character.lean =
      ClampLength(resisted + walk - left, std::max(grip - glm::distance(left, walk), 0.F));
  character.drift += pushed - left;
  character.drift = character.footing.grounded
                        ? Shorten(character.drift, grip)
                        : character.drift + Height(round, change) * UpOf(round.settings);
  character.drift = ClampLength(character.drift, round.tuning.max_speed);
  return walk + character.lag + Flatten(round, character.drift);
}

void Advance(const Round& round, CharacterTurn& turn) {
  Character& character = round.data.characters[turn.character];
  Body& body = round.data.bodies[turn.body];
  const float seconds = round.seconds();
  const Vec3 up = UpOf(round.settings);
  const bool stood = character.footing.grounded;
  const float end_speed = Height(round, body.velocity);
  // The trapezoid rule makes a jump an exact parabola.
  float rise = stood ? 0 : 0.5F * seconds * (Height(round, turn.velocity) + end_speed);
  Vec3 level = Absorb(round, body.velocity - turn.velocity, character);
  // The walker knows nothing of joints, so a jointed character goes where the solver took it.
  Motion& motion = round.work.motions[turn.body];
  if (motion.jointed) {
    const Vec3 solved = motion.moved - seconds * character.footing.ground_velocity;
    level = Flatten(round, solved) / seconds;
    if (!stood || Height(round, solved) > seconds * round.tuning.sleep_speed)
      rise = Height(round, solved);
  }
  level += kPartingSpeed * round.tuning.meter * NormalizeOr(turn.parting, Vec3(0));
  const CharacterResult result = TryMove(round, turn, seconds * level + rise * up);

  // Walls and ceilings take the part of the drift that leads into them.
  const Vec3 moved = result.position - body.pose.position;
  const Vec3 blocked = level - Flatten(round, moved) / seconds;
  const Vec3 inward = NormalizeOr(blocked, Vec3(0));
  character.drift -=
      std::clamp(glm::dot(character.drift, inward), 0.F, glm::length(blocked)) * inward;
  if (rise > 0 && Height(round, moved) < 0.5F * rise) {
    character.drift = Flatten(round, character.drift);
  }
  if (result.stuck || (result.grounded && !stood)) character.drift = Vec3(0);
  if (stood && !result.grounded) LeaveGround(character);
  character.footing = result;

  body.Place({result.position, body.pose.rotation});
  motion.moved = result.position - turn.start.position;
  motion.swung = kMaxCoordinate;  // Its patches describe the solver's move, and not this one.
  const float upward = Height(round, result.grounded ? result.ground_velocity : character.drift);
  turn.ground_impulse = body.mass * std::max(upward - end_speed, 0.F);
  body.velocity = Flatten(round, motion.moved) / seconds + upward * up;
  body.LimitVelocity(round.tuning);
  if (!result.grounded || character.walk != Vec3(0)) body.rest_seconds = 0;
}

// Brings the patches of a contact that the walker dealt with up to date, for events and sleep.
void NoteTouch(const Round& round, uint32_t index, const CharacterTurn& turn, uint32_t other) {
  Contact& contact = round.data.contacts[index];
  if (!contact.walked) return;
  const CharacterResult& footing = round.data.characters[turn.character].footing;
  const BodyId other_id = other == Contact::kScene ? 0 : round.data.bodies[other].id;
  if (footing.grounded && footing.ground_body == other_id) {
    StandOn(round, index, turn);
  } else if (other == Contact::kScene) {
    round.data.patches[index].clear();
    contact.has_patches = false;
  } else if (contact.a == turn.body || !round.data.bodies[other].is_character) {
    const Vec3 moved = round.MotionOf(contact.a).moved - round.MotionOf(contact.b).moved;
    for (Patch& patch : round.data.patches[index]) {
      for (float& separation : std::span(patch.separations).first(patch.count)) {
        separation += glm::dot(patch.normal, moved);
        if (separation < kTouchPerSkin * patch.skin) separation = std::min(separation, 0.F);
      }
    }
  }
}

}  // namespace

void RemoveAbandonedCharacters(const Round& round) {
  WorldData& data = round.data;
  std::vector<WorldState::Fate> fates;
  for (const Character& character : data.characters) {
    const double idle_seconds = data.clock.time - character.driven_at_seconds;
    if (character.timeout_seconds == 0 || idle_seconds <= character.timeout_seconds) continue;
    const uint32_t index = *data.IndexOf(character.id);
    fates.resize(data.bodies.size(), WorldState::Fate::kKept);
    fates[index] = WorldState::Fate::kRemoved;
    round.Report(
        {EventKind::kLost, data.clock.tick, character.id, 0, data.bodies[index].pose.position});
  }
  if (fates.empty()) return;
  round.world.Preserve();
  round.world.Drop(fates);
}

void SteerCharacters(const Round& round) {
  WorldData& data = round.data;
  MeteredVector<CharacterTurn>& turns = round.work.character_turns;
  turns.clear();
  for (uint32_t i = 0; i < data.characters.size(); ++i) {
    const uint32_t body = *data.IndexOf(data.characters[i].id);
    if (round.work.motions[body].awake) turns.push_back({.character = i, .body = body});
  }
  if (turns.empty()) return;
  ForEachTurn(round, [&](const CharacterTurn& turn) {
    Character& character = data.characters[turn.character];
    if (std::exchange(character.was_placed, false)) character.footing = TryMove(round, turn, {});
  });
  for (CharacterTurn& turn : turns) Steer(round, turn);
  ForEachCharacterContact(round, [&](uint32_t index, CharacterTurn& turn, uint32_t other) {
    turn.in_crowd |= other != Contact::kScene && data.bodies[other].is_character;
    AssignContact(round, index, turn, other);
  });
}

void WalkCharacters(const Round& round) {
  const std::span<CharacterTurn> turns = round.work.character_turns;
  if (turns.empty()) return;
  for (const CharacterTurn& turn : turns) round.data.bodies[turn.body].Place(turn.start);
  // Characters that can meet move one after another, so that no two take the same gap.
  const auto in_order = [&](const auto& stage) {
    ForEachTurn(round, [&](CharacterTurn& turn) {
      if (!turn.in_crowd) stage(turn);
    });
    for (CharacterTurn& turn : turns) {
      if (turn.in_crowd) stage(turn);
    }
  };
  in_order([&](const CharacterTurn& turn) {
    if (turn.ground) Ride(round, turn);
  });
  in_order([&](CharacterTurn& turn) { Advance(round, turn); });
  ForEachCharacterContact(round, [&](uint32_t index, const CharacterTurn& turn, uint32_t other) {
    NoteTouch(round, index, turn, other);
  });
}

}  // namespace splatcollide
