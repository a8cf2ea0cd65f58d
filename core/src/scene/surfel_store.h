// The writer's side of the remembered surface: finds tiles by key, copies them on write and
// publishes immutable versions.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "scene/memory_surface.h"

namespace splatcollide {

template <class Hash>
Hash AbslHashValue(Hash hash, const TileKey& key) {
  const uint64_t columns =
      uint64_t{static_cast<uint32_t>(key.i)} << 32U | static_cast<uint32_t>(key.j);
  return Hash::combine(std::move(hash), columns * 64 + key.level * uint64_t{8} + key.facing);
}

ChunkKey ChunkKeyOf(const SurfelTile& tile);

inline bool AnyMeets(std::span<const Aabb> regions, const Aabb& bounds) {
  return std::ranges::any_of(regions, [&](const Aabb& region) { return Overlaps(region, bounds); });
}
std::vector<Aabb> ThoseMeeting(std::span<const Aabb> regions, const Aabb& bounds);

class SurfelStore {
 public:
  // With its share of the trees and the index.
  static constexpr size_t kBytesPerTile = sizeof(SurfelTile) + 320;

  struct Chunk;

  class Slot {
   public:
    Slot(std::shared_ptr<const SurfelTile> tile, Chunk& chunk)
        : tile_(std::move(tile)), chunk_(&chunk), used_bounds_(tile_->used_bounds) {}

    [[nodiscard]] const SurfelTile& tile() const { return *tile_; }
    // `moves_solid`: the edit changes what queries see, not only votes. Published tiles stay alive
    // until the next Publish.
    SurfelTile& Edit(bool moves_solid);
    // As last published. It is kept here so that culling need not touch the tile.
    [[nodiscard]] const Aabb& used_bounds() const { return used_bounds_; }
    [[nodiscard]] Chunk& chunk() const { return *chunk_; }

   private:
    friend class SurfelStore;

    std::shared_ptr<const SurfelTile> tile_;
    Chunk* chunk_;
    Aabb used_bounds_;
    SurfelTile* draft_ = nullptr;  // The same as `tile_`, until it is published.
    bool moved_ = false;
  };

  struct Chunk {
    std::vector<std::unique_ptr<Slot>> slots;  // Oldest first.
    Aabb used_bounds;
    uint64_t last_seen_frame = 0;
    bool edited = false;
    std::shared_ptr<const SurfaceChunk> published;
  };

  using Layers = absl::InlinedVector<Slot*, 3>;

  explicit SurfelStore(std::shared_ptr<const MemorySurface> surface);

  // Oldest first. The span lasts until the next AddTile or Publish.
  [[nodiscard]] std::span<Slot* const> Find(const TileKey& key) const;
  Slot& AddTile(const TileKey& key, float spacing, Vec3 anchor);
  void Forget(const Aabb& region);
  // Drops the chunks seen longest ago, but none that meets `keep` or was seen after `last_frame`.
  // Returns the bytes freed.
  size_t ShrinkTo(size_t bytes, std::span<const Aabb> keep, uint64_t last_frame);
  // Changes to solid surfels are stamped with `revision`.
  std::shared_ptr<const MemorySurface> Publish(uint64_t revision);

  [[nodiscard]] std::map<ChunkKey, Chunk>& chunks() { return chunks_; }
  [[nodiscard]] size_t bytes() const { return tile_count_ * kBytesPerTile; }
  [[nodiscard]] bool HasLevel(int level) const { return tiles_at_level_[level] > 0; }
  // Whether any tile differs from the last published one.
  [[nodiscard]] bool edited() const;

 private:
  Slot& Link(std::shared_ptr<const SurfelTile> tile, Chunk& chunk);
  void Unlink(Slot& slot);
  // Returns whether its solid surfels changed.
  bool PublishChunk(const ChunkKey& key, Chunk& chunk, uint64_t revision);

  std::shared_ptr<const MemorySurface> published_;
  std::map<ChunkKey, Chunk> chunks_;
  absl::flat_hash_map<TileKey, Layers> layers_;
  std::array<size_t, kLevelCount> tiles_at_level_{};
  size_t tile_count_ = 0;
  uint64_t next_serial_;
};

// Works out a tile's bounds and count from its lanes.
void SummarizeTile(SurfelTile& tile);
// These build the tree and the count from the tiles, and from the chunks.
void IndexChunk(SurfaceChunk& chunk);
void IndexSurface(MemorySurface& surface);

}  // namespace splatcollide
