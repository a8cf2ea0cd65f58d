// Surfels are splatted into a grid of signed distances, each a weighted mean of the distances to
// their planes (Kolluri's implicit moving least squares), and marching cubes finds its zeros. Nodes
// sit at the middles of the surfels' columns. Lengths here are in spacings.
#include "scene/block_mesher.h"

#include <algorithm>
#include <numbers>

#include "scene/marching_cubes.h"

namespace splatcollide {
namespace {

using glm::ivec3;

constexpr int kNodeSide = kMeshBlockSide + 1;
constexpr uint32_t kNoVertex = UINT32_MAX;

// Normals at a smaller cosine than this belong to opposite sides of a slab or a gap.
constexpr float kOpposite = -0.5F;
// Past a rim all surfels lie to one side, so the mesh ends where their mean is this far off.
constexpr float kMaxLean = 0.45F;
// Where faces meet, each ends; the allowance grows as their mean normal shortens.
constexpr float kLeanPerFold = 1.5F;
// A finer level takes over where it gives this share of a whole plane's weight.
constexpr float kFinerCover = 0.8F;

// Weighted sums over the surfels near a node that face about the same way.
struct Side {
  float weight = 0;
  float distance = 0;
  Vec3 normal{0};
  Vec3 lean{0};  // From each surfel to the node, along the surfel's plane.
};

struct Node {
  // Turns the sums into means, with the side that the node is on first.
  void Finish();

  ivec3 place;
  std::array<Side, 2> sides;
  float own_weight = 0;    // From surfels of the block's level,
  float finer_weight = 0;  // and from finer ones.
  std::array<uint32_t, 3> vertices{kNoVertex, kNoVertex, kNoVertex};  // On its edges upwards.
};

void Node::Finish() {
  auto& [front, back] = sides;
  if (back.weight > front.weight) std::swap(front, back);
  const bool two_sided = back.weight > 1e-3F * front.weight;
  for (Side& side : std::span(sides).first(two_sided ? 2 : 1)) {
    side = {side.weight, side.distance / side.weight, side.normal / side.weight,
            side.lean / side.weight};
  }
  // The kernel's integral over a plane at this distance.
  finer_weight /=
      std::numbers::pi_v<float> * Square(Square(std::max(0.1F, 1 - Square(front.distance) / 4)));
  // A side that ends short of the node says nothing about it.
  if (!two_sided || LengthSquared(back.lean) > std::max(1.0F, LengthSquared(front.lean))) return;

  // Noise can swap a sheet's two sides, which then look like a gap too narrow to have been seen.
  const float thickness = -(front.distance + back.distance);
  const bool slab = thickness > -1;
  if ((back.distance > front.distance) == slab) std::swap(front, back);
  // A slab too thin to hold a node on every line of the grid is thickened until it does.
  const float least = 1.02F * MaxComponent(glm::abs(NormalizeOr(front.normal, Vec3(1))));
  if (slab) front.distance -= 0.5F * std::max(0.0F, least - thickness);
}

class Mesher {
 public:
  Mesher(float voxel_size, const MeshBlockKey& key)
      : level_(key.level),
        spacing_(std::ldexp(voxel_size, key.level)),
        first_node_(kMeshBlockSide * ivec3(key.x, key.y, key.z)) {}

  BlockMesh Run(const MemorySurface& memory) {
    std::vector<const SurfelTile*> tiles;
    const Aabb cube{ToWorld(first_node_, Vec3(0)), ToWorld(first_node_, Vec3(kMeshBlockSide))};
    if (memory.tree.link) {
      ForEachBlockIn(memory.tree.link, Inflate(cube, kMeshReach * spacing_),
                     [&](const SampleBlock& block) {
                       const auto& tile = static_cast<const SurfelTile&>(block);
                       if (tile.key.level <= level_) tiles.push_back(&tile);
                       out_.has_surfels |= tile.key.level == level_;
                     });
    }
    if (!out_.has_surfels) return {};
    // In one order everywhere, a node's sums have the same bits in each block that holds it.
    std::ranges::sort(tiles, {}, &SurfelTile::serial);
    index_.assign(size_t{kNodeSide} * kNodeSide * kNodeSide, -1);
    for (const SurfelTile* tile : tiles) {
      for (int lane = 0; lane < kBlockSize; ++lane) {
        if (tile->IsSolid(lane)) Splat(*tile, lane);
      }
    }
    for (Node& node : nodes_) node.Finish();
    for (const Node& node : nodes_) {
      if (std::max({node.place.x, node.place.y, node.place.z}) < kMeshBlockSide) March(node.place);
    }
    return std::move(out_);
  }

 private:
  static int IndexOf(ivec3 place) { return place.x + kNodeSide * (place.y + kNodeSide * place.z); }

  [[nodiscard]] Vec3 ToWorld(ivec3 node, Vec3 beyond) const {
    return (Vec3(node) + (beyond + 0.5F)) * spacing_;
  }

  void Splat(const SurfelTile& tile, int lane) {
    const Vec3 point = tile.Point(lane) / spacing_ - 0.5F;
    const Vec3 normal = tile.Normal(lane);
    const float area =
        Square(tile.spacing / spacing_) / std::max(0.5F, std::abs(normal[tile.key.axis()]));
    const ivec3 cell = ivec3(glm::floor(point)) - first_node_;
    const ivec3 low = glm::max(cell - (kMeshReach - 1), 0);
    const ivec3 high = glm::min(cell + kMeshReach, kMeshBlockSide);
    for (ivec3 place = low; place.z <= high.z; ++place.z) {
      for (place.y = low.y; place.y <= high.y; ++place.y) {
        for (place.x = low.x; place.x <= high.x; ++place.x) {
          const Vec3 offset = Vec3(first_node_ + place) - point;
          const float falloff = 1 - LengthSquared(offset) / (kMeshReach * kMeshReach);
          if (falloff < 0.01F) continue;
          const float weight = area * falloff * falloff * falloff;
          Node& node = NodeAt(place);
          const Vec3 usual = node.sides[0].normal;
          const float cosine = glm::dot(usual, normal);
          const bool opposite =
              cosine < 0 && Square(cosine) > Square(kOpposite) * LengthSquared(usual);
          Side& side = node.sides[opposite ? 1 : 0];
          const float distance = glm::dot(normal, offset);
          side.weight += weight;
          side.distance += weight * distance;
          side.normal += weight * normal;
          side.lean += weight * (offset - distance * normal);
          (tile.key.level == level_ ? node.own_weight : node.finer_weight) += weight;
        }
      }
    }
  }

  Node& NodeAt(ivec3 place) {
    int32_t& index = index_[IndexOf(place)];
    if (index >= 0) return nodes_[index];
    index = static_cast<int32_t>(nodes_.size());
    return nodes_.emplace_back(Node{place});
  }

  struct Crossing {
    float along = 0;  // From the edge's lower node.
    bool supported = false;
    bool needed = false;  // No finer level has it.
  };

  static Crossing Cross(const Node& low, const Node& high, int axis) {
    const bool rises = low.sides[0].distance < 0;
    const Side& solid = (rises ? low : high).sides[0];
    const Side& empty = (rises ? high : low).sides[0];
    const float direction = rises ? 1 : -1;
    float depth = empty.distance / (empty.distance - solid.distance);  // From the empty node.
    Vec3 normal = glm::mix(empty.normal, solid.normal, depth);
    Vec3 lean = glm::mix(empty.lean, solid.lean, depth);
    if (glm::dot(solid.normal, empty.normal) < 0) {
      // The solid node measures to the far side of a slab.
      depth = empty.distance / std::max(0.1F, direction * empty.normal[axis]);
      normal = empty.normal;
      lean = empty.lean;
    }
    depth = std::clamp(depth, 0.01F, 0.99F);  // Keeps every triangle some area.
    const float along = rises ? 1 - depth : depth;
    // Between two layers that face the same way, the distance crosses zero backwards.
    const bool faces_out = direction * normal[axis] > -0.3F;
    const float fold = std::min(1 - glm::length(normal), 0.3F);
    return {along, faces_out && glm::length(lean) < kMaxLean + kLeanPerFold * fold,
            low.own_weight + high.own_weight > 0 &&
                glm::mix(low.finer_weight, high.finer_weight, along) < kFinerCover};
  }

  void March(ivec3 cube) {
    std::array<Node*, 8> corners{};
    unsigned solid_corners = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const int32_t index = index_[IndexOf(cube + ivec3(corner & 1, corner / 2 & 1, corner / 4))];
      if (index < 0) return;
      corners[corner] = &nodes_[index];
      if (nodes_[index].sides[0].distance < 0) solid_corners |= 1U << corner;
    }
    for (const CubeTriangle& edges : TrianglesOfCube(static_cast<uint8_t>(solid_corners))) {
      std::array<Crossing, 3> crossings;
      for (size_t i = 0; i < 3; ++i) {
        const auto [low, axis] = edges[i];
        crossings[i] = Cross(*corners[low], *corners[low + (1 << axis)], axis);
      }
      if (!std::ranges::all_of(crossings, &Crossing::supported) ||
          !std::ranges::any_of(crossings, &Crossing::needed)) {
        continue;
      }
      std::array<uint32_t, 3>& triangle = out_.mesh.triangles.emplace_back();
      for (size_t i = 0; i < 3; ++i) {
        triangle[i] = VertexOn(*corners[edges[i].low_corner], edges[i].axis, crossings[i].along);
      }
    }
  }

  uint32_t VertexOn(Node& node, int axis, float along) {
    uint32_t& vertex = node.vertices[axis];
    if (vertex != kNoVertex) return vertex;
    vertex = static_cast<uint32_t>(out_.mesh.vertices.size());
    Vec3 beyond(0);
    beyond[axis] = along;
    out_.mesh.vertices.push_back(ToWorld(first_node_ + node.place, beyond));
    if (node.place[(axis + 1) % 3] % kMeshBlockSide == 0 ||
        node.place[(axis + 2) % 3] % kMeshBlockSide == 0) {
      out_.border.push_back(vertex);
    }
    return vertex;
  }

  int level_;
  float spacing_;
  ivec3 first_node_;
  std::vector<int32_t> index_;  // Into `nodes_`, for every place; -1 with no surfel in reach.
  std::vector<Node> nodes_;
  BlockMesh out_;
};

}  // namespace

BlockMesh MeshBlock(const MemorySurface& memory, float voxel_size, const MeshBlockKey& key) {
  return Mesher(voxel_size, key).Run(memory);
}

}  // namespace splatcollide
