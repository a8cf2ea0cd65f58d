// Edits are made on copies of the bodies and joints that they name. Those drafts replace the
// originals once all are valid.
#pragma once

#include "dynamics/world_set.h"

namespace splatcollide {

struct BodyDraft {
  Body body;
  std::optional<Character> character;
  std::optional<WorldId> old_world;  // Unset for a new body.
  WorldState::Fate fate = WorldState::Fate::kKept;
  size_t world_edit = 0;  // The edit that last gave it a world.
};

struct JointDraft {
  Joint joint;
  WorldId world = 0;
  std::optional<WorldId> old_world;  // Unset for a new joint.
  bool removed = false;
};

struct Drafts {
  std::vector<BodyDraft> bodies;
  std::vector<JointDraft> joints;
  std::vector<uint64_t> added_ids;
  Ledger ledger;  // As it will be.
};

// edits.cc: changes nothing.
absl::StatusOr<Drafts> DraftEdits(const Scene& scene, const WorldSet& set,
                                  std::span<const BodyEdit> edits);
// commit.cc
void Commit(const Drafts& drafts, WorldSet& set);

}  // namespace splatcollide
