#include "scene/field/field_draft.h"

#include <algorithm>
#include <cassert>

namespace splatcollide {
namespace {

// Past this many, a viewer that lags is sent the whole surface again.
constexpr size_t kMostRemovals = 4096;
// What the allocator and a shared pointer's count add to each part.
constexpr size_t kOverheadBytes = 32;

// The node in `slot`, as a draft that no published field shares.
template <class Kind, class Held>
Kind& Own(std::shared_ptr<const Held>& slot) {
  assert((!slot || slot->is_brick == std::is_same_v<Kind, Brick>));
  if (!slot || !slot->is_draft) {
    const auto copy =
        slot ? std::make_shared<Kind>(static_cast<const Kind&>(*slot)) : std::make_shared<Kind>();
    copy->is_draft = true;
    slot = copy;
  }
  return const_cast<Kind&>(static_cast<const Kind&>(*slot));
}

void Summarize(Brick& brick) {
  brick.tree = brick.surface ? brick.surface->tree : Subtree();
  brick.surfel_count = brick.surface ? brick.surface->count : 0;
  brick.bytes = sizeof(Brick) + kOverheadBytes;
  if (brick.seen.ByteSize() > 0) brick.bytes += brick.seen.ByteSize() + kOverheadBytes;
  if (brick.shell) brick.bytes += brick.shell->ByteSize() + 2 * kOverheadBytes;
  if (brick.witnesses) brick.bytes += sizeof(Witnesses) + kOverheadBytes;
  if (brick.surface) brick.bytes += brick.surface->ByteSize() + 2 * kOverheadBytes;
}

// Ends the drafts under `branch`, and drops the branches that hold nothing.
void Summarize(Branch& branch) {
  std::array<Subtree, 8 * kMostOpened> trees;
  size_t tree_count = 0;
  branch.bytes = branch.surfel_count = branch.revision = 0;
  for (std::shared_ptr<const Node>& child : branch.children) {
    if (child && child->is_draft) {
      child->is_brick ? Summarize(Own<Brick>(child)) : Summarize(Own<Branch>(child));
      const_cast<Node&>(*child).is_draft = false;
      if (child->bytes == 0) child = nullptr;
    }
    if (!child) continue;
    branch.bytes += child->bytes;
    branch.surfel_count += child->surfel_count;
    branch.revision = std::max(branch.revision, child->revision);
    tree_count += OpenIfSparse(child->tree, std::span(trees).subspan(tree_count));
  }
  branch.tree = BuildTree(std::span(trees).first(tree_count), branch.joint);
  if (branch.bytes > 0) {
    branch.bytes += sizeof(Branch) + kOverheadBytes + branch.joint.size() * sizeof(TreeNode);
  }
}

}  // namespace

void FieldDraft::Cover(float reach) {
  for (; kBrickSide * field_.Spacing(field_.top_level) <= reach &&
         field_.top_level < CubeKey::kMaxLevel;
       ++field_.top_level) {
    for (int octant = 0; octant < 8; ++octant) {
      if (!field_.root->children[octant]) continue;
      // A top cube keeps its coordinates, and so its octant, in the cube that now holds it.
      std::shared_ptr<const Node> parent;
      std::shared_ptr<const Node>& top = Own<Branch>(field_.root).children[octant];
      Own<Branch>(parent).children[octant] = top;
      top = parent;
    }
  }
}

std::shared_ptr<const Node>& FieldDraft::SlotOf(const CubeKey& key) {
  assert(key.level <= field_.top_level);
  Branch* branch = &Own<Branch>(field_.root);
  for (int level = field_.top_level; level > key.level; --level) {
    branch = &Own<Branch>(branch->children[key.Ancestor(level).Octant()]);
  }
  return branch->children[key.Octant()];
}

Brick& FieldDraft::Edit(const CubeKey& key) { return Own<Brick>(SlotOf(key)); }

void FieldDraft::Remove(const CubeKey& key) {
  std::shared_ptr<const Node>& slot = SlotOf(key);
  if (slot && slot->revision > 0) {
    field_.removed.emplace_back(key, revision_);
    field_.revision = revision_;
  }
  slot = nullptr;
}

void FieldDraft::SetSurface(const CubeKey& key, std::shared_ptr<const BrickSurface> surface) {
  Brick& brick = Edit(key);
  if (!surface && !brick.surface) return;
  brick.surface = std::move(surface);
  brick.revision = field_.revision = revision_;
}

std::shared_ptr<const Field> FieldDraft::Publish() {
  if (field_.root->is_draft) {
    Branch& root = Own<Branch>(field_.root);
    Summarize(root);
    root.is_draft = false;
  }
  auto& removed = field_.removed;
  if (removed.size() > kMostRemovals) {
    const auto kept = removed.end() - kMostRemovals / 2;
    field_.oldest_revision = std::prev(kept)->second;
    removed.erase(removed.begin(), kept);
  }
  return std::make_shared<Field>(field_);
}

}  // namespace splatcollide
