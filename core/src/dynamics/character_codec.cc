#include "dynamics/character_codec.h"

#include "geometry/codec.h"

namespace splatcollide {
namespace {

// The ranges of the format. They may widen, but never narrow.
namespace stored {
constexpr float kMinRadius = std::numeric_limits<float>::min();
constexpr float kMaxSize = 1e9F;
constexpr float kMaxSpeed = 1e13F;
constexpr float kMaxNormal = 1.01F;
constexpr size_t kCharacterBytes = 100;  // At least.
}  // namespace stored

void CodeCharacters(auto& io, auto& characters) {
  CodeCount(io, characters, stored::kCharacterBytes);
  for (auto& character : characters) {
    Code(io, character.id);
    CodeWithin(io, character.radius, stored::kMinRadius, stored::kMaxSize);
    CodeWithin(io, character.height, 2 * character.radius, stored::kMaxSize);
    CodeWithin(io, character.max_step, 0, stored::kMaxSize);
    CodeWithin(io, character.max_slope_deg, 0, 90);
    CodeWithin(io, character.timeout_seconds, 0, stored::kMaxSize);
    CodeWithin(io, character.jump_speed, 0, stored::kMaxSpeed);
    CodeWithin(io, character.driven_at_seconds, 0, std::numeric_limits<double>::max());
    auto& footing = character.footing;
    for (auto* velocity : {&character.walk, &character.lag, &character.lean, &character.drift,
                           &footing.ground_velocity}) {
      CodeWithin(io, *velocity, stored::kMaxSpeed);
    }
    CodeWithin(io, footing.ground_normal, stored::kMaxNormal);
    CodeAll(io, character.stop_at_unknown, character.sequence, character.was_placed,
            footing.grounded, footing.ground_body, footing.unknown_ahead, footing.stuck);
  }
}

}  // namespace

void WriteCharacters(const World& world, ByteWriter& out) {
  std::vector<Character> characters;
  for (const auto& one : world.state().worlds) {
    characters.insert(characters.end(), one->data.characters.begin(), one->data.characters.end());
  }
  std::ranges::sort(characters, {}, &Character::id);
  CodeCharacters(out, std::as_const(characters));
}

MeteredVector<Character> ReadCharacters(ByteReader& in) {
  MeteredVector<Character> characters;
  CodeCharacters(in, characters);
  return characters;
}

bool PlaceCharacters(std::span<const Character> characters, WorldSet& set) {
  for (const Character& character : characters) {
    const std::optional<Address> at = set.FindBody(character.id);
    if (!at) return false;
    at->world->data.bodies[at->index].is_character = true;
    at->world->data.characters.push_back(character);
  }
  return true;
}

}  // namespace splatcollide
