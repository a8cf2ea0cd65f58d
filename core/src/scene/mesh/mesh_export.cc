#include <absl/container/flat_hash_map.h>
#include <absl/strings/str_cat.h>

#include <set>

#include "geometry/checks.h"
#include "geometry/parallel.h"
#include "scene/mesh/block_mesher.h"
#include "scene/scene_state.h"

namespace splatcollide {
namespace {

using glm::ivec3;

// A larger frame is meshed from every n-th pixel.
constexpr double kMaxFrameVertices = 1 << 22;

// Joins neighbouring pixels, but never across a depth edge or an empty pixel.
class FrameMesher {
 public:
  explicit FrameMesher(const FrameSurface& frame)
      : frame_(frame),
        image_(*frame.image),
        width_(image_.camera().width),
        step_(static_cast<int>(
            std::ceil(std::sqrt(1.0 * width_ * image_.camera().height / kMaxFrameVertices)))),
        columns_(DivideUp(width_, step_)),
        vertices_(static_cast<size_t>(columns_) * DivideUp(image_.camera().height, step_), kNone) {}

  absl::StatusOr<Mesh> Run(const CancelCheck& cancelled) {
    const int last_u = image_.camera().panorama ? width_ : width_ - step_;
    for (int v = 0; v + step_ < image_.camera().height; v += step_) {
      if (cancelled && cancelled()) return absl::CancelledError("the call was cancelled");
      for (int u = 0; u < last_u; u += step_) {
        const int right = std::min(u + step_, width_);
        const std::array<Pixel, 4> quad = {
            {{u, v}, {u, v + step_}, {right, v + step_}, {right, v}}};
        // Where one corner is missing, only one diagonal leaves a triangle.
        const size_t first = Joined(quad[0], quad[2]) ? 0 : 1;
        AddTriangle(quad[first], quad[first + 1], quad[first + 2]);
        AddTriangle(quad[first], quad[first + 2], quad[(first + 3) % 4]);
      }
    }
    return std::move(mesh_);
  }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  [[nodiscard]] Pixel Wrap(Pixel pixel) const { return {pixel.u < width_ ? pixel.u : 0, pixel.v}; }

  [[nodiscard]] bool Joined(Pixel from, Pixel to) const {
    float depth = image_.At(Wrap(from));
    while (from.u != to.u || from.v != to.v) {
      from.u += glm::sign(to.u - from.u);
      from.v += glm::sign(to.v - from.v);
      const float next = image_.At(Wrap(from));
      if (!frame_.IsSurface(depth) || !frame_.IsSurface(next) ||
          std::abs(next - depth) > image_.jump() * std::min(next, depth)) {
        return false;
      }
      depth = next;
    }
    return true;
  }

  uint32_t VertexAt(Pixel pixel) {
    uint32_t& vertex = vertices_[static_cast<size_t>(pixel.v / step_) * columns_ + pixel.u / step_];
    if (vertex == kNone) {
      vertex = static_cast<uint32_t>(mesh_.vertices.size());
      mesh_.vertices.push_back(image_.PointAt(pixel));
    }
    return vertex;
  }

  void AddTriangle(Pixel a, Pixel b, Pixel c) {
    if (!Joined(a, b) || !Joined(b, c) || !Joined(c, a)) return;
    if (mirrored_) std::swap(b, c);
    mesh_.triangles.push_back({VertexAt(Wrap(a)), VertexAt(Wrap(b)), VertexAt(Wrap(c))});
  }

  const FrameSurface& frame_;
  const DepthImage& image_;
  bool mirrored_ =
      glm::determinant(image_.camera().axes) * image_.camera().fx * image_.camera().fy < 0;
  int width_;
  int step_;
  int columns_;
  std::vector<uint32_t> vertices_;
  Mesh mesh_;
};

using BlockList = std::set<MeshBlockKey>;

// Adds the blocks of one level whose mesh the surfels within `bounds` may shape.
void AddBlocks(const Field& field, int level, const Aabb& bounds, BlockList& blocks) {
  const auto block_of = [&](Vec3 point, float beyond) {
    return ivec3(glm::floor((point / field.Spacing(level) + beyond) / float{kMeshBlockSide}));
  };
  const ivec3 low = block_of(bounds.min, -kMeshReach - 0.5F);
  const ivec3 high = block_of(bounds.max, kMeshReach - 0.5F);
  for (int x = low.x; x <= high.x; ++x) {
    for (int y = low.y; y <= high.y; ++y) {
      for (int z = low.z; z <= high.z; ++z) blocks.insert({level, x, y, z});
    }
  }
}

// The level of a block's surfels, which a converted snapshot may keep in a finer brick.
int LevelOf(const Field& field, const SurfelBlock& block) {
  return std::ilogb(block.spacing / field.base_spacing);
}

BlockList AllBlocks(const Field& field) {
  BlockList blocks;
  field.ForEachBrick([](const CubeKey&, const Node& node) { return node.surfel_count > 0; },
                     [&](const CubeKey&, const Brick& brick) {
                       for (const SurfelBlock& block : brick.surface->blocks) {
                         AddBlocks(field, LevelOf(field, block), BoundsOf(block), blocks);
                       }
                     });
  return blocks;
}

// Where a brick's surfels used to be is not kept, so this takes all that they could reach. Coarser
// blocks give way to finer surfels, so they change too.
BlockList BlocksChangedSince(const Field& field, uint64_t revision) {
  constexpr int kCoarserLevels = 3;
  BlockList blocks;
  const auto add = [&](const CubeKey& key) {
    const Aabb reach = Inflate(field.Bounds(key), field.Spacing(key.level));
    for (int up = 0; up <= kCoarserLevels; ++up) AddBlocks(field, key.level + up, reach, blocks);
  };
  field.ForEachBrick([&](const CubeKey&, const Node& node) { return node.revision > revision; },
                     [&](const CubeKey& key, const Brick&) { add(key); });
  for (const auto& [key, removed_at] : field.removed) {
    if (removed_at > revision) add(key);
  }
  return blocks;
}

absl::StatusOr<std::vector<BlockMesh>> MeshBlocks(const Field& field, const BlockList& blocks,
                                                  const CancelCheck& cancelled) {
  const std::vector<MeshBlockKey> keys(blocks.begin(), blocks.end());
  std::vector<BlockMesh> meshes(keys.size());
  SPLATCOLLIDE_RETURN_IF_ERROR(ForEachRange(keys.size(), 4, cancelled, [&](size_t i, size_t end) {
    for (; i < end; ++i) meshes[i] = MeshBlock(field, keys[i]);
  }));
  return meshes;
}

Mesh Weld(std::vector<BlockMesh> blocks) {
  Mesh mesh;
  absl::flat_hash_map<std::array<float, 3>, uint32_t> border_vertices;
  for (BlockMesh& block : blocks) {
    std::vector<uint32_t> joined;
    auto border = block.border.begin();
    for (const Vec3 vertex : block.mesh.vertices) {
      const auto fresh = static_cast<uint32_t>(mesh.vertices.size());
      uint32_t index = fresh;
      if (border != block.border.end() && *border == joined.size()) {
        ++border;
        index = border_vertices.try_emplace({vertex.x, vertex.y, vertex.z}, fresh).first->second;
      }
      if (index == fresh) mesh.vertices.push_back(vertex);
      joined.push_back(index);
    }
    for (const auto& [a, b, c] : block.mesh.triangles) {
      // Far from the origin, two vertices of a triangle can round to one.
      if (joined[a] == joined[b] || joined[b] == joined[c] || joined[c] == joined[a]) continue;
      mesh.triangles.push_back({joined[a], joined[b], joined[c]});
    }
    block = {};
  }
  return mesh;
}

}  // namespace

absl::StatusOr<Mesh> Scene::ExportMesh(const CancelCheck& cancelled) const {
  if (!state_->settings.memory) {
    std::vector<BlockMesh> frames;
    for (const LatestFrame& latest : state_->frames) {
      absl::StatusOr<Mesh> mesh = FrameMesher(*latest.surface).Run(cancelled);
      SPLATCOLLIDE_RETURN_IF_ERROR(mesh.status());
      frames.push_back({*std::move(mesh)});
    }
    return Weld(std::move(frames));
  }
  auto blocks = MeshBlocks(*state_->field, AllBlocks(*state_->field), cancelled);
  if (!blocks.ok()) return blocks.status();
  return Weld(*std::move(blocks));
}

absl::StatusOr<SurfaceChanges> Scene::ChangesSince(uint64_t revision,
                                                   const CancelCheck& cancelled) const {
  const Field& memory = *state_->field;
  SurfaceChanges changes{
      .revision = memory.revision,
      .reset = revision == 0 || revision < memory.oldest_revision || revision > memory.revision};
  const BlockList blocks = changes.reset ? AllBlocks(memory) : BlocksChangedSince(memory, revision);
  auto meshes = MeshBlocks(memory, blocks, cancelled);
  if (!meshes.ok()) return meshes.status();
  auto block = meshes->begin();
  for (const MeshBlockKey& key : blocks) {
    if (!block->mesh.triangles.empty() || !changes.reset) {
      changes.blocks.push_back(
          {absl::StrCat(key.level, ":", key.x, ",", key.y, ",", key.z), std::move(block->mesh)});
    }
    ++block;
  }
  return changes;
}

}  // namespace splatcollide
