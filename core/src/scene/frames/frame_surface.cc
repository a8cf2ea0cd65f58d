#include "scene/frames/frame_surface.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "scene/frames/frame_surface.cc"
#include <hwy/foreach_target.h>
// Per-target headers come after foreach_target.h.
#include "depth/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace splatcollide::HWY_NAMESPACE::inline lanes {

// Unprojects the pixels in `part` into one block a tile. Tiles with no surface get an empty leaf.
void FillBlocks(const FrameSurface& frame, FramePart& part, std::vector<Subtree>& leaves) {
  const OctetTag tag;
  const DepthImage& image = *frame.image;
  const FrameCamera camera = image.camera();
  const int tiles_across = DivideUp(camera.width, kTileSide);
  const Octets max_depth = hn::Set(tag, frame.max_depth);
  const Triple<Octets> origin = Splat<Octets>(camera.origin);
  const std::span<const uint64_t> words = part.pixels.words();
  const ptrdiff_t stride = image.depth().stride();
  const float* row_level = image.row_level();
  const float* row_y = image.row_y();

  SampleBlock* block = part.blocks.data();
  for (int tile = 0; tile < std::ssize(words); ++tile) {
    if (words[tile] == 0) continue;
    const int first_u = tile % tiles_across * kTileSide;
    const int first_v = tile / tiles_across * kTileSide;
    const uint64_t columns = 0xFFU >> std::max(0, first_u + kTileSide - camera.width);
    const uint64_t word = words[tile] & (columns * 0x0101010101010101U);
    const auto* later_block =
        reinterpret_cast<const char*>(block + std::min<ptrdiff_t>(4, &part.blocks.back() - block));
    Triple<Octets> low = Splat<Octets>(Vec3(kInfinity));
    Triple<Octets> high = Splat<Octets>(Vec3(-kInfinity));
    for (int column = 0; column < kTileSide; column += kOctetLanes) {
      const int u = first_u + column;
      const Triple<Octets> level_ray =
          TimesPlus(Splat<Octets>(camera.axes[0]), hn::LoadU(tag, image.column_x() + u),
                    Times(Splat<Octets>(camera.axes[2]), hn::LoadU(tag, image.column_z() + u)));
      const float* pixels = &image.depth().At(u, first_v);
      HWY_UNROLL(8)
      for (int row = 0; row < kTileSide; ++row) {
        const int v = first_v + row;
        // Cache misses are the main cost here, so each row fetches its share of a later tile.
        __builtin_prefetch(later_block + row * sizeof(SampleBlock) / kTileSide);
        __builtin_prefetch(later_block +
                           (2 * row + 1) * sizeof(SampleBlock) / (2 * size_t{kTileSide}));
        __builtin_prefetch(pixels + (row + kTileSide) * stride);
        const int lane = row * kTileSide + column;
        const uint64_t chosen = word >> static_cast<unsigned>(lane);
        Octets z = hn::LoadU(tag, pixels + row * stride);
        auto surface = hn::And(z > hn::Zero(tag), z <= max_depth);
        if (word != ~uint64_t{0}) {
          surface =
              hn::And(surface, hn::LoadMaskBits(tag, reinterpret_cast<const uint8_t*>(&chosen)));
        }
        z = OnlyWhere(surface, z);
        const Triple<Octets> ray =
            TimesPlus(level_ray, hn::Set(tag, row_level[v]),
                      Times(Splat<Octets>(camera.axes[1]), hn::Set(tag, row_y[v])));
        const Triple<Octets> point = TimesPlus(ray, z, origin);
        Widen(point, low, high);
        hn::Store(hn::Min(point.x, hn::Set(tag, kNowhere)), tag, &block->x[lane]);
        hn::Store(hn::And(point.y, hn::VecFromMask(tag, surface)), tag, &block->y[lane]);
        hn::Store(hn::And(point.z, hn::VecFromMask(tag, surface)), tag, &block->z[lane]);
      }
    }
    const Aabb bounds = BoundsOfLanes(low, high);
    if (bounds.empty()) continue;
    block->frame = &frame;
    block->first_u = first_u;
    block->first_v = first_v;
    block->revision = frame.revision;
    leaves[tile] = {TreeLink(block++), bounds};
  }
}

}  // namespace splatcollide::HWY_NAMESPACE::inline lanes
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace splatcollide {

HWY_EXPORT(FillBlocks);

namespace {

// Neighbours in the image are mostly neighbours in space, so tiles are joined 4x2 and 2x4 in turn.
Subtree JoinTiles(std::vector<Subtree>& tiles, int across, int down, std::vector<TreeNode>& nodes) {
  for (int group_width = 4; across * down > 1; group_width = kNodeWidth / group_width) {
    const int group_height = kNodeWidth / group_width;
    size_t joined = 0;
    for (int top = 0; top < down; top += group_height) {
      for (int left = 0; left < across; left += group_width) {
        std::array<Subtree, kNodeWidth> children;
        size_t count = 0;
        for (int v = top; v < std::min(top + group_height, down); ++v) {
          for (int u = left; u < std::min(left + group_width, across); ++u) {
            if (tiles[v * across + u].link) children[count++] = tiles[v * across + u];
          }
        }
        tiles[joined++] = JoinSubtrees(std::span(children).first(count), nodes);
      }
    }
    across = DivideUp(across, group_width);
    down = DivideUp(down, group_height);
  }
  return tiles[0];
}

}  // namespace

const Sight& LazySight::Get(const DepthImage& image, float max_depth) const {
  if (!is_built_) {
    const std::scoped_lock lock(mutex_);
    if (!is_built_) sight_.Build(image, max_depth);
    is_built_ = true;
  }
  return sight_;
}

void FrameSurface::SetImage(std::shared_ptr<const DepthImage> depth, const Settings& settings) {
  constexpr float kOverhangMeters = 0.03F;
  image = std::move(depth);
  max_depth = std::min(settings.MaxDepth(), kMaxCoordinate);
  max_overhang = kOverhangMeters * settings.units_per_meter;
  SurveyDepth(*image, max_depth, survey);
  lazy_sight.Reset();
}

bool FrameSurface::Reaches(Pixel pixel, Vec3 place) const {
  constexpr float kLeastOverhangShare = 0.01F;  // Of depth.
  constexpr float kMostBend = 0.3F;             // Of the slope.
  const FrameCamera& camera = image->camera();
  const float z = image->At(pixel);
  const ImagePoint seen = camera.Project(place);
  if (std::abs(seen.depth - z) <= std::max(max_overhang, z * kLeastOverhangShare)) return true;
  // Four pixels in a row, with the place between the middle two. Three may just be steps between
  // surfaces.
  const float* first = &image->depth().At(pixel.u, pixel.v);
  const ptrdiff_t down = image->depth().stride();
  for (const ptrdiff_t step : {down, -down, ptrdiff_t{1}, ptrdiff_t{-1}}) {
    const auto rise = [&](int from) {
      return z / first[(from + 1) * step] - z / first[from * step];
    };
    const float own = rise(0);
    const auto runs = [&](int from) {
      return std::abs(rise(from) - own) < kMostBend * std::abs(own);
    };
    const float share = (z / seen.depth - 1) / own;
    if (!(share > 0 && share < 2)) continue;
    if (runs(1) && runs(-1)) return true;
  }
  return false;
}

void FrameSurface::BuildTrees() {
  const FrameCamera& camera = image->camera();
  for (FramePart* part : {&solid, &doubted}) {
    const std::span<const uint64_t> words = part->pixels.words();
    const size_t used = words.size() - std::ranges::count(words, 0);
    part->tree = {};
    part->nodes.clear();
    // A recycled frame keeps its blocks, unless they are far too many.
    constexpr size_t kMostSpareTimes = 4;
    constexpr size_t kAlwaysKept = 256;
    if (part->blocks.size() < used || part->blocks.size() > kMostSpareTimes * used + kAlwaysKept) {
      part->blocks = std::vector<SampleBlock>(used);
      part->nodes = {};
    }
    if (used == 0) continue;
    part->nodes.reserve(used);
    std::vector<Subtree> tiles(words.size());
    HWY_DYNAMIC_DISPATCH(FillBlocks)(*this, *part, tiles);
    part->tree = JoinTiles(tiles, DivideUp(camera.width, kTileSide),
                           DivideUp(camera.height, kTileSide), part->nodes);
  }
  if (solid.tree.link || doubted.tree.link) BuildRayGuide(*this, ray_guide);
}

}  // namespace splatcollide
#endif
