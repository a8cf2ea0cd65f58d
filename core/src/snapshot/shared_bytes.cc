#include <absl/container/flat_hash_map.h>

#include "scene/scene_state.h"
#include "splatcollide/sharing.h"

namespace splatcollide {
namespace {

class SharingCounter {
 public:
  std::vector<SharedBytes> Count(std::span<const Scene> scenes) && {
    for (const Scene& scene : scenes) {
      counts_.emplace_back();
      CountNode(scene.state().field->root.get());
      CountFrames(scene.state());
    }
    return std::move(counts_);
  }

 private:
  // Whether an earlier scene holds `part`.
  bool IsShared(const void* part) {
    if (part == nullptr) return false;
    const size_t current = counts_.size() - 1;
    const size_t holder = first_holders_.try_emplace(part, current).first->second;
    if (holder == current) return false;
    counts_[holder].has_relative = counts_[current].has_relative = true;
    return true;
  }

  void CountNode(const Node* node) {
    uint64_t& bytes = counts_.back().memory;
    if (IsShared(node)) {
      bytes += node->bytes;
    } else if (const Branch* branch = AsBranch(node)) {
      for (const auto& child : branch->children) CountNode(child.get());
    } else if (const Brick* brick = AsBrick(node)) {
      if (IsShared(brick->shell.get())) bytes += brick->shell->ByteSize();
      if (IsShared(brick->witnesses.get())) bytes += sizeof(Witnesses);
      if (IsShared(brick->surface.get())) bytes += brick->surface->ByteSize();
    }
  }

  void CountFrames(const SceneState& state) {
    const auto only_shared = std::make_shared<SceneState>();
    for (const LatestFrame& latest : state.frames) {
      if (IsShared(latest.surface.get())) only_shared->frames.push_back(latest);
    }
    counts_.back().frames = Scene(only_shared).ByteSize();
  }

  absl::flat_hash_map<const void*, size_t> first_holders_;
  std::vector<SharedBytes> counts_;
};

}  // namespace

std::vector<SharedBytes> CountSharedBytes(std::span<const Scene> scenes) {
  return SharingCounter().Count(scenes);
}

}  // namespace splatcollide
