#include "dynamics/backup.h"

#include <absl/cleanup/cleanup.h>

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

Backup::Backup(WorldState& world, bool wanted)
    : world_(world),
      wanted_(wanted),
      tick_(world.data.tick),
      rounds_(world.data.rounds),
      time_(world.data.time),
      seen_(world.data.seen) {}

void Backup::Copy() {
  WorldData& data = world_.data;
  WorldData& copy = world_.work.backup;
  MakeRoom(data.bodies, copy.bodies);
  MakeRoom(data.characters, copy.characters);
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
  copied_ = true;
}

void Backup::Restore() {
  if (!wanted_) return;
  WorldData& data = world_.data;
  if (copied_) std::swap(data, world_.work.backup);
  data.tick = tick_;
  data.rounds = rounds_;
  data.time = time_;
  data.seen = seen_;
  world_.work.Free();
  world_.index_valid = false;
}

}  // namespace splatcollide
