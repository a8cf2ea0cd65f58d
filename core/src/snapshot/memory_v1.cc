#include "snapshot/memory_v1.h"

#include <algorithm>

#include "geometry/codec.h"
#include "scene/fusion/refinement.h"

namespace splatcollide {
namespace {

// Of format 1, which never changes. Its spacing was 2^level voxels.
constexpr int kLevelCount = 8;
constexpr int32_t kMaxPlace = 1 << 22;  // In voxels from the origin.
constexpr size_t kLeastRecordBytes = 24;
constexpr int kGridSide = 8;  // Cells along a grid, whose cells were as wide as today's.
constexpr int kGridsPerRegion = 64;
constexpr uint8_t kHiddenCell = 4;  // Lesser values count the frames that saw through it.

struct OldSurfel {
  Vec3 point{0};
  Vec3 normal{0};
  uint8_t level = 0;
  uint8_t axis = 0;       // Of its height field.
  int32_t seen_from = 0;  // A bit for each direction.
};

struct OldGrid {
  CubeKey key;  // Of the cube whose eight children it covers.
  std::string_view cells;
};

// Appends the solid surfels of one tile. Those that it only doubted are evidence, not surface.
void ReadTile(float voxel_size, ByteReader& in, std::vector<OldSurfel>& surfels) {
  uint8_t facing = 0;
  uint8_t level = 0;
  uint64_t used = 0;
  uint64_t solid = 0;
  in.Take(2 * sizeof(int32_t));  // Its columns.
  CodeWithin(in, facing, 0, 5);
  CodeWithin(in, level, 0, kLevelCount - 1);
  in.Take(1 + 2 * sizeof(uint64_t) + sizeof(Vec3));  // Its roughness, age, revision and anchor.
  CodeAll(in, used, solid);
  std::vector<OldSurfel> lanes(std::popcount(used),
                               {.level = level, .axis = static_cast<uint8_t>(facing / 2)});
  for (Vec3 OldSurfel::* vector : {&OldSurfel::point, &OldSurfel::normal}) {
    for (int axis = 0; axis < 3; ++axis) {
      for (OldSurfel& lane : lanes) Code(in, (lane.*vector)[axis]);
    }
  }
  in.Take(lanes.size() * sizeof(float));  // Weights.
  for (OldSurfel& lane : lanes) Code(in, lane.seen_from);
  in.Take(lanes.size() * 2 * sizeof(int32_t));  // Misses and streaks.
  for (const OldSurfel& lane : lanes) {
    const bool is_solid = (solid & used & -used) != 0;
    used &= used - 1;
    in.Require(glm::all(glm::lessThan(glm::abs(lane.point), Vec3(kMaxPlace * voxel_size))) &&
                   std::abs(LengthSquared(lane.normal) - 1) <= 0.01F,
               "a surfel is not valid");
    if (is_solid && in.Spend(sizeof(Surfel))) surfels.push_back(lane);
  }
}

std::vector<OldSurfel> ReadSurfels(float voxel_size, ByteReader& in) {
  std::vector<OldSurfel> surfels;
  in.Take(2 * sizeof(uint64_t));                                // Counters,
  in.Take(in.GetCount(kLeastRecordBytes) * kLeastRecordBytes);  // and the chunks that had gone.
  for (size_t chunks = in.GetCount(kLeastRecordBytes); chunks > 0 && in.ok(); --chunks) {
    in.Take(4 * sizeof(int32_t) + 2 * sizeof(uint64_t));  // Its key, revision and age.
    for (size_t tiles = in.GetCount(kLeastRecordBytes); tiles > 0 && in.ok(); --tiles) {
      ReadTile(voxel_size, in, surfels);
    }
  }
  return surfels;
}

// Coarsest first.
std::vector<OldGrid> ReadGrids(ByteReader& in) {
  std::vector<OldGrid> grids;
  for (size_t regions = in.GetCount(kGridsPerRegion); regions > 0 && in.ok(); --regions) {
    int32_t level = 0;
    Index3 region(0);
    CodeWithin(in, level, 0, kLevelCount - 1);
    for (int axis = 0; axis < 3; ++axis)
      CodeWithin(in, region[axis], -kMaxPlace / 16, kMaxPlace / 16);
    in.Take(sizeof(uint64_t));  // Its age.
    for (int i = 0; i < kGridsPerRegion; ++i) {
      if (!CodeFlag(in)) continue;
      const Index3 place = 4 * region + PlaceInCube(i);
      grids.push_back({{level + 1, place.x, place.y, place.z},
                       in.Take(size_t{kGridSide} * kGridSide * kGridSide)});
    }
  }
  std::ranges::stable_sort(grids, std::greater(),
                           [](const OldGrid& grid) { return grid.key.level; });
  return grids;
}

class Converter {
 public:
  Converter(const Field& header, uint64_t frame_id, ByteReader& in)
      : draft_(header, header.revision), field_(draft_.field()), frame_id_(frame_id), in_(in) {}

  void AddGrid(const OldGrid& grid) {
    for (int octant = 0; octant < 8; ++octant) {
      const CubeKey key = grid.key.Child(octant);
      const auto old_cell = [&](int cell) -> uint8_t {
        const Index3 place = kCellSide * OctantCorner(octant) + PlaceInCube(cell);
        return grid.cells[place.x + kGridSide * (place.y + kGridSide * place.z)];
      };
      bool is_known = false;
      for (int cell = 0; cell < kCellSize; ++cell) is_known |= old_cell(cell) != 0;
      if (!is_known || !MakeBrick(key)) continue;
      Brick& brick = draft_.Edit(key);
      for (int cell = 0; cell < kCellSize; ++cell) {
        if (old_cell(cell) != 0)
          brick.space[cell] = old_cell(cell) >= kHiddenCell ? kSeenHidden : kSeenEmpty;
      }
    }
  }

  // Makes sure that bricks at least as fine as the surfel lie around it.
  void MakeRoom(const OldSurfel& surfel) {
    const float side = kBrickSide * field_.Spacing(surfel.level);
    for (const float step : {-kImprintReach, kImprintReach}) {
      Vec3 point = surfel.point;
      point[surfel.axis] += step * field_.Spacing(surfel.level);
      const Index3 cube(glm::floor(glm::dvec3(point) / double{side}));
      MakeBrick({surfel.level, cube.x, cube.y, cube.z});
    }
  }

  void AddSurfel(const OldSurfel& surfel) {
    VoxelPlace home = field_.Locate(surfel.point);
    if (home.brick == nullptr) {
      // It lies in an empty part of a cube that finer bricks have divided.
      for (int level = surfel.level; level >= 0 && home.brick == nullptr && in_.ok(); --level) {
        const Index3 cube(
            glm::floor(glm::dvec3(surfel.point) / (kBrickSide * double{field_.Spacing(level)})));
        MakeBrick({level, cube.x, cube.y, cube.z});
        home = field_.Locate(surfel.point);
      }
      if (home.brick == nullptr) return;
    }
    parts_[home.key].surfels[std::max<int>(surfel.level, home.key.level)].push_back(
        {surfel.point, PackNormal(surfel.normal)});
    // A surfel that is coarser than its brick covers several of its columns.
    const int columns = 1 << std::clamp(surfel.level - home.key.level, 0, 2);
    const float spacing = field_.Spacing(home.key.level);
    for (int i = 0; i < columns * columns; ++i) {
      Vec3 point = surfel.point;
      const float middle = 0.5F * static_cast<float>(columns - 1);
      const int row = i / columns;
      point[(surfel.axis + 1) % 3] += (static_cast<float>(i % columns) - middle) * spacing;
      point[(surfel.axis + 2) % 3] += (static_cast<float>(row) - middle) * spacing;
      point[surfel.axis] -= kImprintReach * spacing;
      for (int step = 0; step <= 2 * static_cast<int>(kImprintReach);
           ++step, point[surfel.axis] += spacing) {
        Imprint(surfel, point);
      }
    }
  }

  std::shared_ptr<const Field> Finish() {
    for (auto& [key, part] : parts_) {
      if (!in_.ok()) break;
      draft_.Edit(key).shell = MakeShell(part.cells);
      if (part.surfels.empty()) continue;
      const auto surface = std::make_shared<BrickSurface>();
      for (auto& [level, surfels] : part.surfels) {
        if (in_.Spend(sizeof(SurfelBlock)))
          surface->Add(surfels, field_.Spacing(level), draft_.revision());
      }
      surface->Index();
      draft_.SetSurface(key, surface);
    }
    return draft_.Publish();
  }

 private:
  static constexpr float kImprintReach = 2;  // In voxels along the surfel's column.

  struct Part {
    std::map<int, Cell> cells;
    std::map<int, std::vector<Surfel>> surfels;  // By level.
  };

  // Splits a coarser brick that holds `key`. False if finer bricks are there already.
  bool MakeBrick(const CubeKey& key) {
    if (const Node* node = field_.Find(key)) return node->is_brick;
    const Aabb bounds = field_.Bounds(key);
    draft_.Cover(MaxComponent(glm::max(-bounds.min, bounds.max)));
    for (int level = field_.top_level; level > key.level; --level) {
      const Node* node = field_.Find(key.Ancestor(level));
      if (AsBranch(node) != nullptr) continue;
      if (!in_.Spend(sizeof(Branch) + (node != nullptr ? 8 : 1) * sizeof(Brick))) return false;
      if (node != nullptr) SplitBrick(field_, key.Ancestor(level), Noise(0), draft_);
    }
    if (!in_.Spend(field_.Find(key) != nullptr ? 0 : sizeof(Brick))) return false;
    draft_.Edit(key).last_seen_frame = frame_id_;
    return true;
  }

  void Imprint(const OldSurfel& surfel, Vec3 point) {
    const VoxelPlace place = field_.Locate(point);
    if (place.brick == nullptr) return;
    const float spacing = field_.Spacing(place.key.level);
    const Vec3 center = field_.Bounds(place.key).min + (Vec3(place.voxel) + 0.5F) * spacing;
    const float distance = glm::dot(center - surfel.point, surfel.normal) / spacing;
    std::map<int, Cell>& cells = parts_[place.key].cells;
    if (std::abs(distance) > kMaxDistance ||
        (!cells.contains(place.cell()) && !in_.Spend(sizeof(Cell))))
      return;
    Voxel& voxel = cells[place.cell()][IndexInCube(place.voxel)];
    if (voxel != 0 && std::abs(DistanceOf(voxel)) <= std::abs(distance)) return;
    const int views = std::clamp(std::popcount(static_cast<uint32_t>(surfel.seen_from)), 1, 4);
    voxel = PackVoxel(distance, 0.5F * static_cast<float>(views), surfel.normal);
  }

  FieldDraft draft_;
  const Field& field_;
  uint64_t frame_id_;
  ByteReader& in_;
  std::map<CubeKey, Part> parts_;
};

}  // namespace

std::shared_ptr<const Field> ReadVersion1Memory(float voxel_size, uint64_t frame_id,
                                                ByteReader& in) {
  Field header{.base_spacing = voxel_size};
  Code(in, header.revision);
  // Viewers must start again, since its blocks had other keys.
  header.oldest_revision = ++header.revision;
  const std::vector<OldSurfel> surfels = ReadSurfels(voxel_size, in);
  const std::vector<OldGrid> grids = ReadGrids(in);
  in.Require(voxel_size > 0 || grids.empty(), "its memory has no voxel size");
  Converter converter(header, frame_id, in);
  for (size_t i = 0; i < grids.size() && in.ok(); ++i) converter.AddGrid(grids[i]);
  for (size_t i = 0; i < surfels.size() && in.ok(); ++i) converter.MakeRoom(surfels[i]);
  for (size_t i = 0; i < surfels.size() && in.ok(); ++i) converter.AddSurfel(surfels[i]);
  return converter.Finish();
}

}  // namespace splatcollide
