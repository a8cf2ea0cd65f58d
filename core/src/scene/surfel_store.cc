#include "scene/surfel_store.h"

#include <algorithm>

namespace splatcollide {
namespace {

// A viewer that is further behind than this many removals starts again.
constexpr size_t kMaxRemovedChunks = 2048;

}  // namespace

ChunkKey ChunkKeyOf(const SurfelTile& tile) {
  const glm::ivec3 cube(glm::floor(tile.anchor / (kChunkSide * tile.spacing)));
  return {tile.key.level, cube.x, cube.y, cube.z};
}

std::vector<Aabb> ThoseMeeting(std::span<const Aabb> regions, const Aabb& bounds) {
  std::vector<Aabb> meeting;
  std::ranges::copy_if(regions, std::back_inserter(meeting),
                       [&](const Aabb& region) { return Overlaps(region, bounds); });
  return meeting;
}

void IndexChunk(SurfaceChunk& chunk) {
  std::vector<Subtree> leaves;
  leaves.reserve(chunk.tiles.size());
  chunk.solid_count = 0;
  for (const auto& tile : chunk.tiles) {
    if (tile->solid_count > 0) leaves.push_back({TreeLink(tile.get()), tile->solid_bounds});
    chunk.solid_count += tile->solid_count;
  }
  chunk.tree = BuildTree(leaves, chunk.nodes);
}

void IndexSurface(MemorySurface& surface) {
  std::vector<Subtree> leaves;
  leaves.reserve(surface.chunks.size());
  for (const MemorySurface::Entry& entry : surface.chunks) {
    if (entry.chunk->tree.link) leaves.push_back(entry.chunk->tree);
  }
  surface.tree = BuildTree(leaves, surface.nodes);
}

SurfelTile& SurfelStore::Slot::Edit(bool moves_solid) {
  if (draft_ == nullptr) {
    auto copy = std::make_shared<SurfelTile>(*tile_);
    draft_ = copy.get();
    tile_ = std::move(copy);
    chunk_->edited = true;
  }
  moved_ = moved_ || moves_solid;
  return *draft_;
}

SurfelStore::SurfelStore(std::shared_ptr<const MemorySurface> surface)
    : published_(std::move(surface)), next_serial_(published_->next_serial) {
  for (const auto& [published, last_seen_frame] : published_->chunks) {
    Chunk& chunk = chunks_[published->key];
    chunk.published = published;
    chunk.last_seen_frame = last_seen_frame;
    for (const auto& tile : published->tiles) {
      Link(tile, chunk);
      chunk.used_bounds = Union(chunk.used_bounds, tile->used_bounds);
    }
  }
  for (auto& [key, layers] : layers_) {
    std::ranges::stable_sort(layers, {}, [](const Slot* slot) { return slot->tile().serial; });
  }
}

SurfelStore::Slot& SurfelStore::Link(std::shared_ptr<const SurfelTile> tile, Chunk& chunk) {
  const TileKey key = tile->key;
  Slot& slot = *chunk.slots.emplace_back(std::make_unique<Slot>(std::move(tile), chunk));
  layers_[key].push_back(&slot);
  ++tiles_at_level_[key.level];
  ++tile_count_;
  return slot;
}

void SurfelStore::Unlink(Slot& slot) {
  const TileKey key = slot.tile().key;
  Layers& layers = layers_[key];
  layers.erase(std::ranges::find(layers, &slot));
  if (layers.empty()) layers_.erase(key);
  --tiles_at_level_[key.level];
  --tile_count_;
}

std::span<SurfelStore::Slot* const> SurfelStore::Find(const TileKey& key) const {
  const auto found = layers_.find(key);
  if (found == layers_.end()) return {};
  return {found->second.data(), found->second.size()};
}

SurfelStore::Slot& SurfelStore::AddTile(const TileKey& key, float spacing, Vec3 anchor) {
  auto tile = std::make_shared<SurfelTile>();
  tile->x.fill(kNowhere);
  tile->true_x.fill(kNowhere);
  tile->spacing = spacing;
  tile->key = key;
  tile->serial = next_serial_++;
  tile->anchor = anchor;
  SurfelTile* draft = tile.get();
  Chunk& chunk = chunks_[ChunkKeyOf(*tile)];
  chunk.edited = true;
  Slot& slot = Link(std::move(tile), chunk);
  slot.draft_ = draft;
  return slot;
}

void SurfelStore::Forget(const Aabb& region) {
  for (auto& [key, chunk] : chunks_) {
    if (!Overlaps(chunk.used_bounds, region)) continue;
    for (const auto& slot : chunk.slots) {
      for (int lane = 0; lane < kBlockSize; ++lane) {
        const SurfelTile& tile = slot->tile();
        if (tile.IsUsed(lane) && Contains(region, tile.TruePoint(lane))) {
          slot->Edit(tile.IsSolid(lane)).Remove(lane);
        }
      }
    }
  }
}

size_t SurfelStore::ShrinkTo(size_t bytes, std::span<const Aabb> keep, uint64_t last_frame) {
  const size_t before = this->bytes();
  if (before <= bytes) return 0;
  std::vector<Chunk*> oldest_first;
  for (auto& [key, chunk] : chunks_) {
    if (chunk.last_seen_frame <= last_frame) oldest_first.push_back(&chunk);
  }
  std::ranges::stable_sort(oldest_first, {}, &Chunk::last_seen_frame);
  for (Chunk* chunk : oldest_first) {
    if (this->bytes() <= bytes) break;
    if (chunk->slots.empty()) continue;
    const float margin = kBlockSide * chunk->slots[0]->tile().spacing;
    const std::vector<Aabb> kept_here = ThoseMeeting(keep, Inflate(chunk->used_bounds, margin));
    std::erase_if(chunk->slots, [&](const std::unique_ptr<Slot>& slot) {
      if (AnyMeets(kept_here, Inflate(slot->tile().used_bounds, margin))) return false;
      Unlink(*slot);
      chunk->edited = true;
      return true;
    });
  }
  return before - this->bytes();
}

bool SurfelStore::edited() const {
  return std::ranges::any_of(chunks_, [](const auto& entry) { return entry.second.edited; });
}

bool SurfelStore::PublishChunk(const ChunkKey& key, Chunk& chunk, uint64_t revision) {
  auto next = std::make_shared<SurfaceChunk>();
  next->key = key;
  next->tiles.reserve(chunk.slots.size());
  bool moved = false;
  chunk.used_bounds = {};
  std::erase_if(chunk.slots, [&](const std::unique_ptr<Slot>& slot) {
    if (slot->draft_ != nullptr) {
      SummarizeTile(*slot->draft_);
      slot->used_bounds_ = slot->draft_->used_bounds;
      if (slot->moved_) slot->draft_->revision = revision;
      moved = moved || slot->moved_;
      slot->draft_ = nullptr;
      slot->moved_ = false;
    }
    if (slot->used_bounds_.empty()) {
      Unlink(*slot);
      return true;
    }
    chunk.used_bounds = Union(chunk.used_bounds, slot->used_bounds_);
    next->tiles.push_back(slot->tile_);
    return false;
  });
  IndexChunk(*next);
  moved = moved || !chunk.published || next->solid_count != chunk.published->solid_count;
  next->revision = moved ? revision : chunk.published->revision;
  chunk.published = std::move(next);
  chunk.edited = false;
  return moved;
}

std::shared_ptr<const MemorySurface> SurfelStore::Publish(uint64_t revision) {
  auto next = std::make_shared<MemorySurface>();
  next->revision = published_->revision;
  next->removed = published_->removed;
  next->oldest_revision = published_->oldest_revision;
  next->next_serial = next_serial_;
  next->chunks.reserve(chunks_.size());
  for (auto entry = chunks_.begin(); entry != chunks_.end();) {
    auto& [key, chunk] = *entry;
    if (!chunk.published) {
      std::erase_if(next->removed, [&key](const auto& gone) { return gone.first == key; });
    }
    if (chunk.edited && PublishChunk(key, chunk, revision)) next->revision = revision;
    if (chunk.slots.empty()) {
      next->removed.emplace_back(key, next->revision = revision);
      entry = chunks_.erase(entry);
    } else {
      next->chunks.push_back({chunk.published, chunk.last_seen_frame});
      ++entry;
    }
  }
  if (next->removed.size() > kMaxRemovedChunks) {
    const auto first_kept = next->removed.end() - kMaxRemovedChunks / 2;
    next->oldest_revision = std::prev(first_kept)->second;
    next->removed.erase(next->removed.begin(), first_kept);
  }
  IndexSurface(*next);
  published_ = std::move(next);
  return published_;
}

}  // namespace splatcollide
