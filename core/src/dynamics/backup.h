// The way back from a step that is cancelled, runs out of memory or is not accepted.
#pragma once

#include "dynamics/world_state.h"

namespace splatcollide {

class Backup {
 public:
  // One that is not `wanted` copies nothing, and cannot restore.
  Backup(WorldState& world, bool wanted);

  // Call before changing anything but the world's counters and `seen`. Only the first call copies,
  // so a world at rest pays nothing.
  void Preserve() {
    if (wanted_ && !copied_) Copy();
  }
  // Takes no memory, and frees the whole workspace.
  void Restore();

 private:
  void Copy();

  WorldState& world_;
  bool wanted_;
  bool copied_ = false;
  uint64_t tick_;
  uint64_t rounds_;
  double time_;
  SceneRecord seen_;
};

}  // namespace splatcollide
