// Surfels are splatted into a grid of signed distances, each a weighted mean of the distances to
// their planes (Kolluri's implicit moving least squares), and marching cubes finds its zeros. Nodes
// sit at the voxels' centres. Lengths here are in spacings.
#include "scene/mesh/block_mesher.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <numbers>
#include <tuple>

#include "scene/mesh/marching_cubes.h"

namespace splatcollide {
namespace {

using glm::ivec3;

constexpr int kNodeSide = kMeshBlockSide + 1;
constexpr uint32_t kNoVertex = UINT32_MAX;

// Normals at a smaller cosine than this belong to opposite sides of a slab or a gap.
constexpr float kOpposite = -0.5F;
// Past a rim or a corner, all surfels lie to one side. A vertex is pulled to within the first
// distance of their mean, and dropped beyond the second, or the third where faces meet.
constexpr float kMaxOffset = 0.3F;
constexpr float kRimOffset = 0.8F;
constexpr float kCornerOffset = 1.6F;
// With less weight than this, about a quarter of a whole plane's, the surfels are too few to mesh.
constexpr float kLeastCover = 1.1F;
// A finer level takes over where it gives this share of a whole plane's weight.
constexpr float kFinerCover = 0.8F;

// Weighted sums over the surfels near a node that face about the same way.
struct Side {
  // Of a mean: the part of its offset that runs along the surface.
  [[nodiscard]] Vec3 Lean() const { return offset - glm::dot(offset, normal) * normal; }

  float weight = 0;
  float distance = 0;
  float plane_weight = 0;  // Of `distance`.
  Vec3 normal{0};
  Vec3 offset{0};  // From each surfel to the node.
};

struct GridNode {
  // Turns the sums into means, with the side that the node is on first.
  void Finish();
  // `finer_cover` as a share of what a whole plane would give at this distance.
  [[nodiscard]] float FinerShare() const {
    const float falloff = std::max(0.1F, 1 - Square(sides[0].distance / kMeshReach));
    return finer_cover / (std::numbers::pi_v<float> / 3 * Square(kMeshReach * falloff) * falloff);
  }

  ivec3 place;
  std::array<Side, 2> sides;
  float cover = 0;        // The kernel's sum over all surfels,
  float finer_cover = 0;  // and the part from levels finer than the block's.
  std::array<uint32_t, 3> vertices{kNoVertex, kNoVertex, kNoVertex};  // On its edges upwards.
};

void GridNode::Finish() {
  auto& [front, back] = sides;
  if (back.weight > front.weight) std::swap(front, back);
  const bool two_sided = back.weight > 1e-3F * front.weight;
  for (Side& side : std::span(sides).first(two_sided ? 2 : 1)) {
    side = {side.weight, side.distance / side.plane_weight, side.plane_weight,
            side.normal / side.weight, side.offset / side.weight};
  }
  // A side that ends short of the node says nothing about it.
  if (!two_sided || LengthSquared(back.Lean()) > std::max(1.0F, LengthSquared(front.Lean())))
    return;

  // Noise can swap a sheet's two sides, which then look like a gap too narrow to have been seen.
  const float thickness = -(front.distance + back.distance);
  const bool slab = thickness > -1;
  if ((back.distance > front.distance) == slab) std::swap(front, back);
  // A slab too thin to hold a node on every line of the grid is thickened until it does.
  const float least = 1.02F * MaxComponent(glm::abs(NormalizeOr(front.normal, Vec3(1))));
  if (slab) front.distance -= 0.5F * std::max(0.0F, least - thickness);
}

// Closes the small holes that refused vertices leave, as at the tip of a sharp corner.
void FillPinholes(BlockMesh& block) {
  constexpr size_t kMaxSides = 10;
  auto& [vertices, triangles] = block.mesh;
  const auto area_of = [&mesh = block.mesh](uint32_t a, uint32_t b, uint32_t c) {
    return glm::cross(mesh.vertices[b] - mesh.vertices[a], mesh.vertices[c] - mesh.vertices[a]);
  };
  // Each side that no triangle runs back along, and the third corner of its triangle.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> open;
  for (const auto& triangle : triangles) {
    for (size_t i = 0; i < 3; ++i) {
      const uint32_t to = triangle[(i + 1) % 3];
      if (open.erase({to, triangle[i]}) == 0) open[{triangle[i], to}] = triangle[(i + 2) % 3];
    }
  }
  std::vector<uint32_t> next(vertices.size(), kNoVertex);
  for (const auto& [side, third] : open) {
    // Sides on the cube's faces are the next block's to close.
    if (std::ranges::binary_search(block.border, side.first) &&
        std::ranges::binary_search(block.border, side.second)) {
      continue;
    }
    next[side.first] = std::min(next[side.first], side.second);
  }
  for (uint32_t first = 0; first < next.size(); ++first) {
    absl::InlinedVector<uint32_t, kMaxSides> loop = {first};
    Vec3 around(0);
    Vec3 lid(0);
    for (uint32_t at = first; next[at] != kNoVertex && loop.size() <= kMaxSides; at = next[at]) {
      around += area_of(at, next[at], open.at({at, next[at]}));
      lid += area_of(first, next[at], at);
      if (next[at] <= first) break;
      loop.push_back(next[at]);
    }
    // The outline of a small island is a loop too, but its lid would face backwards.
    if (next[loop.back()] != first || glm::dot(around, lid) <= 0) continue;
    for (size_t i = 2; i < loop.size(); ++i) triangles.push_back({first, loop[i], loop[i - 1]});
  }
}

class Mesher {
 public:
  Mesher(const Field& field, const MeshBlockKey& key)
      : spacing_(field.Spacing(key.level)),
        first_node_(kMeshBlockSide * ivec3(key.x, key.y, key.z)) {}

  BlockMesh Run(const Field& field) {
    std::vector<const SurfelBlock*> blocks;
    const Aabb cube{ToWorld(first_node_, Vec3(0)), ToWorld(first_node_, Vec3(kMeshBlockSide))};
    if (field.root->tree.link) {
      ForEachBlockIn(field.root->tree.link, Inflate(cube, kMeshReach * spacing_),
                     [&](const SampleBlock& block) {
                       if (block.spacing > spacing_) return;
                       blocks.push_back(static_cast<const SurfelBlock*>(&block));
                     });
    }
    if (std::ranges::count(blocks, spacing_, &SurfelBlock::spacing) == 0) return {};
    // In an order that changes elsewhere leave alone, so that a node's sums always have the same
    // bits.
    std::ranges::sort(blocks, {}, [](const SurfelBlock* block) {
      const Vec3 first = block->Point(0);
      return std::tuple(first.x, first.y, first.z, block->normals[0]);
    });
    index_.assign(size_t{kNodeSide} * kNodeSide * kNodeSide, -1);
    for (const SurfelBlock* block : blocks) {
      for (int lane = 0; lane < block->count; ++lane) {
        if ((block->normals[lane] & kOnWire) == 0) Splat(*block, lane);  // Too thin for the grid.
      }
    }
    for (GridNode& node : nodes_) node.Finish();
    for (ivec3 cube(0); cube.z < kMeshBlockSide; ++cube.z) {
      for (cube.y = 0; cube.y < kMeshBlockSide; ++cube.y) {
        for (cube.x = 0; cube.x < kMeshBlockSide; ++cube.x) {
          // Surface in a cube is in reach of at least one end of its diagonal.
          if (index_[IndexOf(cube)] >= 0 || index_[IndexOf(cube + 1)] >= 0) March(cube);
        }
      }
    }
    FillPinholes(out_);
    return std::move(out_);
  }

 private:
  static int IndexOf(ivec3 place) { return place.x + kNodeSide * (place.y + kNodeSide * place.z); }

  [[nodiscard]] Vec3 ToWorld(ivec3 node, Vec3 beyond) const {
    return (Vec3(node) + (beyond + 0.5F)) * spacing_;
  }

  void Splat(const SurfelBlock& block, int lane) {
    const Vec3 point = block.Point(lane) / spacing_ - 0.5F;
    const Vec3 normal = block.Normal(lane);
    const float area = Square(block.spacing / spacing_) / MaxComponent(glm::abs(normal));
    const ivec3 cell = ivec3(glm::floor(point)) - first_node_;
    const ivec3 low = glm::max(cell - (kMeshReach - 1), 0);
    const ivec3 high = glm::min(cell + kMeshReach, kMeshBlockSide);
    for (ivec3 place = low; place.z <= high.z; ++place.z) {
      for (place.y = low.y; place.y <= high.y; ++place.y) {
        for (place.x = low.x; place.x <= high.x; ++place.x) {
          const Vec3 offset = Vec3(first_node_ + place) - point;
          const float falloff = 1 - LengthSquared(offset) / (kMeshReach * kMeshReach);
          if (falloff < 0.01F) continue;
          const float weight = area * falloff * falloff;
          GridNode& node = NodeAt(place);
          const Vec3 usual = node.sides[0].normal;
          const float cosine = glm::dot(usual, normal);
          const bool opposite =
              cosine < 0 && Square(cosine) > Square(kOpposite) * LengthSquared(usual);
          Side& side = node.sides[opposite ? 1 : 0];
          side.weight += weight;
          // A plane is trusted above and below its surfel, and less the further aside it is
          // carried.
          const float distance = glm::dot(normal, offset);
          const float plane_weight = weight / (1 + 4 * (LengthSquared(offset) - Square(distance)));
          side.distance += plane_weight * distance;
          side.plane_weight += plane_weight;
          side.normal += weight * normal;
          side.offset += weight * offset;
          node.cover += weight;
          if (block.spacing < spacing_) node.finer_cover += weight;
        }
      }
    }
  }

  GridNode& NodeAt(ivec3 place) {
    int32_t& index = index_[IndexOf(place)];
    if (index >= 0) return nodes_[index];
    index = static_cast<int32_t>(nodes_.size());
    return nodes_.emplace_back(GridNode{place});
  }

  struct Crossing {
    Vec3 place{0};  // From the edge's lower node.
    bool supported = false;
    bool needed = false;  // No finer level has it.
  };

  static Crossing Cross(const GridNode& low, const GridNode& high, int axis) {
    const bool rises = low.sides[0].distance < 0;
    const Side& solid = (rises ? low : high).sides[0];
    const Side& empty = (rises ? high : low).sides[0];
    const float direction = rises ? 1 : -1;
    // Inside a slab, the solid node may measure to the far side.
    const bool same_side = glm::dot(solid.normal, empty.normal) >= 0;
    const float slope = same_side ? empty.distance - solid.distance
                                  : std::max(0.1F, direction * empty.normal[axis]);
    // From the empty node; never 0 or 1, which keeps every triangle some area.
    const float depth = std::clamp(empty.distance / slope, 0.01F, 0.99F);
    const float along = rises ? 1 - depth : depth;
    Vec3 normal = empty.normal;
    Vec3 offset = empty.offset;
    if (same_side) {
      normal = glm::mix(normal, solid.normal, depth);
      offset = glm::mix(offset, solid.offset, depth);
    } else {
      offset[axis] -= direction * depth;
    }
    // Between two layers that face the same way, the distance jumps through zero backwards.
    const bool faces_out = direction * normal[axis] * slope > -0.3F;
    const float fold = std::min(1.0F, 5 * (1 - glm::length(normal)));
    const float stray = glm::length(offset);
    Vec3 place = offset * (kMaxOffset / std::max(stray, kMaxOffset) - 1);
    place[axis] += along;
    const float cover = glm::mix(low.cover, high.cover, along);
    const bool is_within_rim = stray < glm::mix(kRimOffset, kCornerOffset, fold);
    const bool has_own_cover = low.cover + high.cover > low.finer_cover + high.finer_cover;
    const float finer_share = glm::mix(low.FinerShare(), high.FinerShare(), along);
    return {.place = place,
            .supported = faces_out && is_within_rim && cover > kLeastCover,
            .needed = has_own_cover && finer_share < kFinerCover};
  }

  void March(ivec3 cube) {
    std::array<GridNode*, 8> corners{};
    unsigned solid_corners = 0;
    for (int corner = 0; corner < 8; ++corner) {
      const int32_t index = index_[IndexOf(cube + ivec3(corner & 1, corner / 2 & 1, corner / 4))];
      if (index < 0) continue;
      corners[corner] = &nodes_[index];
      if (nodes_[index].sides[0].distance < 0) solid_corners |= 1U << corner;
    }
    // A corner out of reach, as past a sharp edge, sides with most of its neighbours.
    for (int corner = 0; corner < 8; ++corner) {
      if (corners[corner] != nullptr) continue;
      int votes = 0;
      for (const int flip : {1, 2, 4}) {
        const GridNode* other = corners[corner ^ flip];
        if (other != nullptr) votes += other->sides[0].distance < 0 ? 1 : -1;
      }
      if (votes > 0) solid_corners |= 1U << corner;
    }
    for (const CubeTriangle& edges : TrianglesOfCube(static_cast<uint8_t>(solid_corners))) {
      std::array<Crossing, 3> crossings;
      for (size_t i = 0; i < 3; ++i) {
        const auto [low, axis] = edges[i];
        const GridNode* high = corners[low + (1 << axis)];
        if (corners[low] != nullptr && high != nullptr) {
          crossings[i] = Cross(*corners[low], *high, axis);
        }
      }
      if (!std::ranges::all_of(crossings, &Crossing::supported) ||
          !std::ranges::any_of(crossings, &Crossing::needed)) {
        continue;
      }
      std::array<uint32_t, 3>& triangle = out_.mesh.triangles.emplace_back();
      for (size_t i = 0; i < 3; ++i) {
        triangle[i] = VertexOn(*corners[edges[i].low_corner], edges[i].axis, crossings[i].place);
      }
    }
  }

  uint32_t VertexOn(GridNode& node, int axis, Vec3 beyond) {
    uint32_t& vertex = node.vertices[axis];
    if (vertex != kNoVertex) return vertex;
    vertex = static_cast<uint32_t>(out_.mesh.vertices.size());
    out_.mesh.vertices.push_back(ToWorld(first_node_ + node.place, beyond));
    if (node.place[(axis + 1) % 3] % kMeshBlockSide == 0 ||
        node.place[(axis + 2) % 3] % kMeshBlockSide == 0) {
      out_.border.push_back(vertex);
    }
    return vertex;
  }

  float spacing_;
  ivec3 first_node_;
  std::vector<int32_t> index_;  // Into `nodes_`, for every place; -1 with no surfel in reach.
  std::vector<GridNode> nodes_;
  BlockMesh out_;
};

}  // namespace

BlockMesh MeshBlock(const Field& field, const MeshBlockKey& key) {
  return Mesher(field, key).Run(field);
}

}  // namespace splatcollide
