#include "scene/field/field.h"

namespace splatcollide {

std::shared_ptr<Shell> MakeShell(const std::map<int, Cell>& cells) {
  if (cells.empty()) return nullptr;
  auto shell = std::make_shared<Shell>();
  shell->cells.reserve(cells.size());
  for (const auto& [index, cell] : cells) {
    shell->mask |= uint64_t{1} << index;
    shell->cells.push_back(cell);
  }
  return shell;
}

const Node* Field::Find(const CubeKey& key) const {
  if (key.level > top_level) return nullptr;
  const CubeKey top = key.Ancestor(top_level);
  if (top != TopKey(top.Octant())) return nullptr;
  const Node* node = root.get();
  for (int level = top_level; level >= key.level && node != nullptr; --level) {
    const Branch* branch = AsBranch(node);
    node = branch != nullptr ? branch->children[key.Ancestor(level).Octant()].get() : nullptr;
  }
  return node;
}

VoxelPlace Field::Locate(Vec3 point) const {
  // The point in 2^-62 of the top cubes' side, so that its bits spell the way down.
  constexpr int kBits = 62;
  const glm::dvec3 share = glm::dvec3(point) / (kBrickSide * double{Spacing(top_level)});
  if (!glm::all(glm::lessThan(glm::abs(share), glm::dvec3(1)))) return {};
  const glm::i64vec3 way(share * 0x1p62);
  const Node* node = root.get();
  int shift = kBits + 1;
  while (node != nullptr && !node->is_brick && shift > 4) {
    const glm::i64vec3 bit = (way >> int64_t{--shift}) & int64_t{1};
    node = AsBranch(node)->children[bit.x + 2 * bit.y + 4 * bit.z].get();
  }
  const Index3 cube(way >> int64_t{shift});
  return {AsBrick(node),
          {top_level - (kBits - shift), cube.x, cube.y, cube.z},
          Index3((way >> int64_t{shift - 4}) & int64_t{kBrickSide - 1})};
}

bool Field::IsInside(Vec3 point) const {
  const VoxelPlace place = Locate(point);
  if (place.brick == nullptr || !place.brick->shell) return false;
  const Cell* cell = place.brick->shell->Find(place.cell());
  const Voxel voxel = cell != nullptr ? (*cell)[IndexInCube(place.voxel)] : 0;
  return EvidenceOf(voxel) > 0 && DistanceOf(voxel) < 0;
}

}  // namespace splatcollide
