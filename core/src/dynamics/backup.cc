// The way back from a step that is cancelled, runs out of memory or is not accepted.
#include <absl/cleanup/cleanup.h>

#include "dynamics/world_state.h"
#include "geometry/parallel.h"

namespace splatcollide {
namespace {

constexpr size_t kPatchesPerTask = 8192;

// Left to itself, a copy would move to a new block whenever the original gains one item.
template <class T>
void MakeRoom(const MeteredVector<T>& original, MeteredVector<T>& copy) {
  if (copy.capacity() >= original.size()) return;
  copy = MeteredVector<T>();
  copy.reserve(original.capacity());
}

}  // namespace

void WorldState::Preserve() {
  if (!checkpoint || checkpoint->is_copied) return;
  WorldData& copy = work.backup;
  MakeRoom(data.bodies, copy.bodies);
  MakeRoom(data.characters, copy.characters);
  MakeRoom(data.joints, copy.joints);
  MakeRoom(data.contacts, copy.contacts);
  MakeRoom(data.patches, copy.patches);

  // Patches are most of the bytes. They are set aside, to be copied in parallel and cancellably.
  MeteredVector<Patches> patches = std::move(data.patches);
  MeteredVector<Patches> copied_patches = std::move(copy.patches);
  const absl::Cleanup put_back = [&] {
    data.patches = std::move(patches);
    copy.patches = std::move(copied_patches);
  };
  copy = data;
  ResizeInSlices(copied_patches, patches.size());
  ForEachRange(patches.size(), kPatchesPerTask, {}, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) copied_patches[i] = patches[i];
  }).IgnoreError();
  checkpoint->is_copied = true;
}

void WorldState::Restore() {
  if (checkpoint->is_copied) std::swap(data, work.backup);
  data.clock = checkpoint->clock;
  data.seen = checkpoint->seen;
  work.Free();
  index_valid = false;
}

}  // namespace splatcollide
