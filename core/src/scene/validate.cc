#include "scene/validate.h"

#include <algorithm>

namespace splatcollide {
namespace {

class Validator {
 public:
  std::string_view Run(const SceneState& state, const SceneState& checked) {
    const Branch& root = *state.field->root;
    CheckNode(&root, checked.field->root.get());
    Require(state.memory_info.bytes == root.bytes &&
                state.memory_info.surface_samples == root.surfel_count,
            "memory's description is out of date");
    Require(state.field->revision <= state.solid_revision, "memory is newer than its scene");
    Require(state.frames.size() <= Scene::kMaxSources, "there are too many sources");
    for (const LatestFrame& latest : state.frames) CheckFrame(latest);
    return fault_;
  }

 private:
  bool Require(bool holds, std::string_view fault) {
    if (!holds && fault_.empty()) fault_ = fault;
    return holds;
  }

  void CheckNode(const Node* node, const Node* checked) {
    if (node == nullptr || node == checked) return;
    Require(!node->is_draft, "a node is still a draft");
    if (node->is_brick) return CheckBrick(*AsBrick(node), AsBrick(checked));
    const Branch* old = AsBranch(checked);
    uint64_t bytes = 0;
    uint64_t surfel_count = 0;
    uint64_t revision = 0;
    Aabb bounds;
    for (size_t octant = 0; octant < 8; ++octant) {
      const Node* child = AsBranch(node)->children[octant].get();
      if (child == nullptr) continue;
      CheckNode(child, old != nullptr ? old->children[octant].get() : nullptr);
      Require(child->bytes > 0, "an empty branch was kept");
      bytes += child->bytes;
      surfel_count += child->surfel_count;
      revision = std::max(revision, child->revision);
      bounds = Union(bounds, child->tree.bounds);
    }
    Require(
        node->bytes >= bytes && node->surfel_count == surfel_count && node->revision == revision,
        "a branch's totals are not those of its children");
    Require(node->tree.bounds.min == bounds.min && node->tree.bounds.max == bounds.max,
            "a branch's bounds are not those of its children");
  }

  void CheckBrick(const Brick& brick, const Brick* checked) {
    if (brick.shell && (checked == nullptr || brick.shell != checked->shell)) {
      const Shell& shell = *brick.shell;
      Require(std::popcount(shell.mask) == std::ssize(shell.cells),
              "a shell's mask does not count its cells");
      Require(std::ranges::is_sorted(shell.anchors, {}, &Anchor::voxel),
              "a shell's anchors are out of order");
    }
    Require(brick.surfel_count == (brick.surface ? brick.surface->count : 0) &&
                static_cast<bool>(brick.tree.link) == (brick.surfel_count > 0),
            "a brick's totals are not those of its surface");
    if (brick.surface && (checked == nullptr || brick.surface != checked->surface)) {
      Require(CountSurfels(brick.tree) == brick.surfel_count, "a brick's tree misses surfels");
    }
  }

  uint64_t CountSurfels(const Subtree& tree) {
    if (!tree.link) return 0;
    uint64_t count = 0;
    ForEachBlockIn(tree.link, tree.bounds, [&](const SampleBlock& block) {
      if (!Require(block.count > 0 && block.count <= kBlockSize, "a block's count is wrong"))
        return;
      count += block.count;
      for (int lane = 0; lane < block.count; ++lane) {
        Require(Contains(tree.bounds, block.Point(lane)), "a surfel lies outside its bounds");
      }
    });
    return count;
  }

  void CheckFrame(const LatestFrame& latest) {
    if (!Require(latest.surface && latest.surface->image, "a source has no frame")) return;
    const FrameSurface& frame = *latest.surface;
    const FrameCamera& camera = frame.image->camera();
    const int tiles = DivideUp(camera.width, kTileSide) * DivideUp(camera.height, kTileSide);
    for (const FramePart* part : {&frame.solid, &frame.doubted}) {
      Require(std::ssize(part->pixels.words()) == tiles, "a frame's pixels do not fit its camera");
    }
    Require(frame.forgotten.size() <= FrameSurface::kMaxForgotten,
            "a frame has forgotten too many regions");
  }

  std::string_view fault_;
};

}  // namespace

std::string_view FindFault(const SceneState& state, const SceneState& checked) {
  return Validator().Run(state, checked);
}

}  // namespace splatcollide
