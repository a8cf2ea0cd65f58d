#include "snapshot/scene_codec.h"

#include <algorithm>

#include "geometry/codec.h"
#include "scene/fusion_constants.h"
#include "scene/scene_state.h"
#include "scene/surfel_store.h"

namespace splatcollide {

static void Code(auto& io, Is<ChunkKey> auto& key) { CodeAll(io, key.level, key.x, key.y, key.z); }

namespace {

constexpr size_t kMaxWarningBytes = 1024;
// In voxels, tiles or regions from the origin: beyond all that fusion stores.
constexpr int32_t kMaxPlace = 1 << 22;

void CodeScalars(auto& io, auto& state) {
  auto& s = state.settings;
  CodeAll(io, s.units_per_meter, s.gravity, s.memory, s.voxel_size, s.tolerance, s.thickness,
          s.max_depth, s.memory_budget_bytes, s.support_reach, s.world_bounds);
  CodeAll(io, state.stamp.frame_id, state.stamp.producer_frame_id, state.stamp.producer_timestamp);
  auto& d = state.diagnostics;
  CodeAll(io, d.valid_share, d.transparent_share, d.min_depth, d.max_depth, d.world_bounds,
          d.fused);
  auto& m = state.memory_info;
  CodeAll(io, m.voxel_size, m.frames_fused, m.frames_skipped, m.evicted_bytes,
          state.solid_revision);
  auto& h = state.history;
  CodeAll(io, h.disagreement, h.distinct_frames, h.useful_repeats);
}

void CodeOptics(auto& io, auto& camera, auto& resolution) {
  CodeAll(io, camera.width, camera.height, camera.panorama, camera.fx, camera.fy, camera.cx,
          camera.cy, camera.origin, camera.axes[0], camera.axes[1], camera.axes[2],
          resolution.absolute, resolution.relative, resolution.inverse);
}

// `used` and `solid` have a bit a lane. Only used lanes are stored, field by field.
void CodeTile(auto& io, auto& tile, uint64_t& used, uint64_t& solid) {
  CodeAll(io, tile.key.i, tile.key.j, tile.key.facing, tile.key.level, tile.rough, tile.serial,
          tile.revision, tile.anchor, used, solid);
  const auto code_lanes = [&](auto&... fields) {
    const auto code_field = [&](auto& field) {
      for (uint64_t bits = used; bits != 0; bits &= bits - 1)
        Code(io, field[std::countr_zero(bits)]);
    };
    (code_field(fields), ...);
  };
  code_lanes(tile.true_x, tile.y, tile.z, tile.normal_x, tile.normal_y, tile.normal_z, tile.weight,
             tile.seen_from, tile.missed_from, tile.streak);
}

void WriteImage(const DepthImage& image, ByteWriter& out) {
  CodeOptics(out, image.camera(), image.resolution());
  for (int v = 0; v < image.camera().height; ++v) {
    out.PutArray(std::span(image.depth().Row(v), image.camera().width));
  }
}

void WriteFrames(const SceneState& state, ByteWriter& out) {
  Code(out, state.frame != nullptr);
  if (!state.frame) return;
  WriteImage(*state.frame->image, out);
  Code(out, state.frame->revision);
  out.PutArray(state.frame->solid.pixels.words());
  out.PutArray(state.frame->doubted.pixels.words());
  const auto& last_fused = state.history.last_fused;
  Code(out, last_fused != nullptr);
  if (!last_fused) return;
  Code(out, last_fused == state.frame->image);
  if (last_fused != state.frame->image) WriteImage(*last_fused, out);
}

void WriteSurface(const MemorySurface& surface, ByteWriter& out) {
  CodeAll(out, surface.revision, surface.oldest_revision, surface.next_serial);
  out.Put<uint64_t>(surface.removed.size());
  for (const auto& [key, revision] : surface.removed) CodeAll(out, key, revision);
  out.Put<uint64_t>(surface.chunks.size());
  for (const auto& [chunk, last_seen_frame] : surface.chunks) {
    CodeAll(out, chunk->key, chunk->revision, last_seen_frame);
    out.Put<uint64_t>(chunk->tiles.size());
    for (const auto& tile : chunk->tiles) {
      uint64_t used = 0;
      uint64_t solid = 0;
      for (int lane = 0; lane < kBlockSize; ++lane) {
        used |= uint64_t{tile->IsUsed(lane)} << lane;
        solid |= uint64_t{tile->IsSolid(lane)} << lane;
      }
      CodeTile(out, *tile, used, solid);
    }
  }
}

void WriteSpace(const SpaceGrid& space, ByteWriter& out) {
  const std::map<SpaceGrid::RegionKey, SpaceGrid::Region> in_order(space.regions().begin(),
                                                                   space.regions().end());
  out.Put<uint64_t>(in_order.size());
  for (const auto& [key, region] : in_order) {
    out.PutArray<int32_t>(key);
    Code(out, region.last_seen_frame);
    for (const auto& brick : *region.bricks) {
      Code(out, brick != nullptr);
      if (brick) out.PutArray<uint8_t>(*brick);
    }
  }
}

bool IsWithin(float value, float low, float high) { return value >= low && value <= high; }
bool IsPlace(int32_t place) { return place >= -kMaxPlace && place <= kMaxPlace; }

bool IsSound(const FrameCamera& camera) {
  const Mat3 error = glm::transpose(camera.axes) * camera.axes - Mat3(1);
  const auto is_lens = [](int size, float focal, float center) {
    return size >= 1 && size <= static_cast<int>(DepthFrame::kMaxSide) &&
           IsWithin(focal, 1e-3F, 2e7F) &&
           std::abs(center) + static_cast<float>(size) <= 2000 * focal;
  };
  const bool is_centered = 2 * camera.cx == static_cast<float>(camera.width) - 1 &&
                           2 * camera.cy == static_cast<float>(camera.height) - 1;
  return is_lens(camera.width, camera.fx, camera.cx) &&
         is_lens(camera.height, camera.fy, camera.cy) && (!camera.panorama || is_centered) &&
         IsCoordinate(camera.origin) &&
         glm::length(error[0]) + glm::length(error[1]) + glm::length(error[2]) < 1e-3F;
}

class SceneReader {
 public:
  explicit SceneReader(ByteReader& in) : in_(in) {}

  std::shared_ptr<SceneState> Read() {
    CodeScalars(in_, *state_);
    const float voxel_size = state_->memory_info.voxel_size;
    in_.Require(CheckSettings(state_->settings).ok() &&
                    IsWithin(state_->history.disagreement, 0, 100) &&
                    (voxel_size == 0 || IsWithin(voxel_size, 1e-7F, 1e6F)),
                "a setting is out of range");
    for (size_t i = in_.GetCount(sizeof(uint64_t)); i > 0 && in_.ok() && in_.Spend(64); --i) {
      std::string& warning = state_->diagnostics.warnings.emplace_back(in_.GetCount(1), ' ');
      in_.GetArray<char>(warning);
      in_.Require(warning.size() <= kMaxWarningBytes &&
                      std::ranges::all_of(warning, [](char c) { return c >= ' ' && c <= '~'; }),
                  "a warning is not plain text");
    }
    ReadFrames();
    ReadSurface();
    ReadSpace();
    DescribeMemory(*state_);
    return state_;
  }

 private:
  bool Flag() { return in_.Get<uint8_t>() != 0; }

  std::shared_ptr<const DepthImage> ReadImage() {
    FrameCamera camera;
    DepthResolution resolution;
    CodeOptics(in_, camera, resolution);
    if (!in_.Require(IsSound(camera) && resolution.absolute >= 0 && resolution.relative >= 0 &&
                         resolution.inverse >= 0,
                     "a camera is not valid")) {
      return nullptr;
    }
    const size_t bytes = sizeof(float) * camera.width * camera.height;
    if (!in_.Require(bytes <= in_.remaining(), "it ends early") || !in_.Spend(bytes))
      return nullptr;
    auto image = std::make_shared<DepthImage>();
    image->Reset(camera, resolution);
    for (int v = 0; v < camera.height; ++v) {
      const std::span row(image->depth().Row(v), camera.width);
      in_.GetArray(row);
      const auto is_depth = [](float z) {
        return z == kHole || z >= 0.1F * FrameCamera::kMinDepth;
      };
      if (!in_.Require(std::ranges::all_of(row, is_depth), "a depth is not valid")) return nullptr;
      image->depth().FinishRow(v, camera.panorama);
    }
    return image;
  }

  void ReadFrames() {
    if (!Flag()) return;
    auto frame = std::make_shared<FrameSurface>();
    frame->image = ReadImage();
    if (!frame->image) return;
    const FrameCamera& camera = frame->image->camera();
    frame->max_depth = std::min(state_->settings.MaxDepth(), kMaxCoordinate);
    Code(in_, frame->revision);
    for (FramePart* part : {&frame->solid, &frame->doubted}) {
      part->pixels.Reset(camera, false);
      const std::span words = part->pixels.words();
      in_.GetArray(words);
      in_.Spend((words.size() - std::ranges::count(words, 0)) * sizeof(SampleBlock));
    }
    if (!in_.ok()) return;
    SurveyDepth(*frame->image, frame->max_depth, frame->survey);
    frame->BuildTrees();
    state_->frame = frame;
    if (!Flag()) return;
    const auto last_fused = state_->history.last_fused = Flag() ? frame->image : ReadImage();
    in_.Require(last_fused && last_fused->camera().width == camera.width &&
                    last_fused->camera().height == camera.height,
                "its frames differ in size");
  }

  std::shared_ptr<const SurfelTile> ReadTile(const ChunkKey& chunk) {
    auto tile = std::make_shared<SurfelTile>();
    tile->x.fill(kNowhere);
    tile->true_x.fill(kNowhere);
    uint64_t used = 0;
    uint64_t solid = 0;
    CodeTile(in_, *tile, used, solid);
    const TileKey key = tile->key;
    const float voxel_size = state_->memory_info.voxel_size;
    const auto is_near = [range = kMaxPlace * voxel_size](Vec3 p) {
      return glm::all(glm::lessThan(glm::abs(p), Vec3(range)));
    };
    if (!in_.Require(key.facing < 6 && key.level < kLevelCount && IsPlace(key.i) &&
                         IsPlace(key.j) && used != 0 && is_near(tile->anchor),
                     "a tile is not valid")) {
      return nullptr;
    }
    tile->spacing = std::ldexp(voxel_size, key.level);
    in_.Require(ChunkKeyOf(*tile) == chunk, "a tile is in the wrong chunk");
    for (; used != 0; used &= used - 1) {
      const int lane = std::countr_zero(used);
      const Vec3 normal = tile->Normal(lane);
      in_.Require(is_near(tile->TruePoint(lane)) && IsWithin(LengthSquared(normal), 0.99F, 1.01F) &&
                      normal[key.axis()] * key.sign() >= 0.9F * fusion::kMinFacing &&
                      IsWithin(tile->weight[lane], 0, 1e9F) && IsPlace(tile->streak[lane]),
                  "a surfel is not valid");
      if ((solid >> lane & 1U) != 0) tile->x[lane] = tile->true_x[lane];
    }
    if (!in_.ok()) return nullptr;
    SummarizeTile(*tile);
    return tile;
  }

  void ReadSurface() {
    constexpr size_t kLeastBytes = 24;
    auto surface = std::make_shared<MemorySurface>();
    CodeAll(in_, surface->revision, surface->oldest_revision, surface->next_serial);
    CodeCount(in_, surface->removed, kLeastBytes);
    for (auto& [key, revision] : surface->removed) CodeAll(in_, key, revision);
    for (size_t i = in_.GetCount(kLeastBytes); i > 0; --i) {
      auto chunk = std::make_shared<SurfaceChunk>();
      uint64_t last_seen_frame = 0;
      CodeAll(in_, chunk->key, chunk->revision, last_seen_frame);
      const size_t tile_count = in_.GetCount(kLeastBytes);
      in_.Require(tile_count > 0 &&
                      (surface->chunks.empty() || surface->chunks.back().chunk->key < chunk->key),
                  "its chunks are out of order");
      in_.Spend(tile_count * SurfelStore::kBytesPerTile);
      while (in_.ok() && chunk->tiles.size() < tile_count)
        chunk->tiles.push_back(ReadTile(chunk->key));
      if (!in_.ok()) return;
      IndexChunk(*chunk);
      surface->chunks.push_back({std::move(chunk), last_seen_frame});
    }
    IndexSurface(*surface);
    state_->memory = std::move(surface);
  }

  void ReadSpace() {
    const float voxel_size = state_->memory_info.voxel_size;
    auto space = std::make_shared<SpaceGrid>(voxel_size);
    for (size_t i = in_.GetCount(std::tuple_size_v<SpaceGrid::Bricks>); i > 0; --i) {
      SpaceGrid::RegionKey key{};
      in_.GetArray<int32_t>(key);
      const auto last_seen_frame = in_.Get<uint64_t>();
      in_.Require(voxel_size > 0 && key[0] >= 0 && key[0] < kLevelCount &&
                      std::ranges::all_of(key, IsPlace),
                  "a region of space is not valid");
      auto bricks = std::make_shared<SpaceGrid::Bricks>();
      for (auto& brick : *bricks) {
        if (!Flag()) continue;
        SpaceGrid::Brick cells{};
        in_.GetArray<uint8_t>(cells);
        in_.Require(std::ranges::max(cells) <= SpaceGrid::kHiddenBit,
                    "a cell of space is not valid");
        brick = std::make_shared<SpaceGrid::Brick>(cells);
      }
      if (!in_.ok()) return;
      const uint64_t bytes_before = space->bytes();
      space->SetRegion(key, std::move(bricks), last_seen_frame);
      if (!in_.Spend(space->bytes() - std::min(space->bytes(), bytes_before))) return;
    }
    state_->space = std::move(space);
  }

  ByteReader& in_;
  std::shared_ptr<SceneState> state_ = std::make_shared<SceneState>();
};

}  // namespace

void WriteScene(const Scene& scene, ByteWriter& out) {
  const SceneState& state = scene.state();
  CodeScalars(out, state);
  out.Put<uint64_t>(state.diagnostics.warnings.size());
  for (const std::string& warning : state.diagnostics.warnings) {
    out.Put<uint64_t>(warning.size());
    out.PutArray<char>(warning);
  }
  WriteFrames(state, out);
  WriteSurface(*state.memory, out);
  WriteSpace(*state.space, out);
}

Scene ReadScene(ByteReader& in) {
  std::shared_ptr<SceneState> state = SceneReader(in).Read();
  return in.ok() ? Scene(std::move(state)) : Scene();
}

}  // namespace splatcollide
