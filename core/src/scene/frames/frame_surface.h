// The latest frame's pixels as searchable surface.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "depth/survey.h"
#include "scene/frames/ray_guide.h"
#include "scene/frames/sight.h"
#include "scene/sample_tree.h"
#include "splatcollide/settings.h"

namespace splatcollide {

static_assert(kTileSide == kBlockSide);

// A set of pixels, one word a tile.
class PixelSet {
 public:
  void Reset(const FrameCamera& camera, bool full) {
    tiles_across_ = DivideUp(camera.width, kTileSide);
    words_.assign(static_cast<size_t>(tiles_across_) * DivideUp(camera.height, kTileSide),
                  full ? ~uint64_t{0} : 0);
  }
  // `bits` is a pattern of 8 bits a row, placed with its bit 0 at `first`, within one tile.
  void Add(Pixel first, uint64_t bits = 1) { words_[WordOf(first)] |= bits << BitOf(first); }
  [[nodiscard]] bool Contains(Pixel pixel) const {
    return ((words_[WordOf(pixel)] >> BitOf(pixel)) & 1U) != 0;
  }

  [[nodiscard]] std::span<const uint64_t> words() const { return words_; }
  [[nodiscard]] std::span<uint64_t> words() { return words_; }

 private:
  [[nodiscard]] size_t WordOf(Pixel pixel) const {
    return static_cast<size_t>(pixel.v) / kTileSide * tiles_across_ +
           static_cast<size_t>(pixel.u) / kTileSide;
  }
  static unsigned BitOf(Pixel pixel) {
    return static_cast<unsigned>(pixel.v) % kTileSide * kTileSide +
           static_cast<unsigned>(pixel.u) % kTileSide;
  }

  int tiles_across_ = 0;
  std::vector<uint64_t> words_;
};

// Some of a frame's surface pixels, and their tree.
struct FramePart {
  [[nodiscard]] size_t ByteSize() const {
    return blocks.size() * sizeof(SampleBlock) + nodes.capacity() * sizeof(TreeNode);
  }

  PixelSet pixels;
  std::vector<SampleBlock> blocks;  // May be longer than the tree needs.
  std::vector<TreeNode> nodes;
  Subtree tree;
};

// Built when it is first asked for, by any thread, since with memory off few callers need it.
class LazySight {
 public:
  void Reset() { is_built_ = false; }
  const Sight& Get(const DepthImage& image, float max_depth) const;

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_built_ = false;
  mutable Sight sight_;
};

struct FrameSurface {
  static constexpr size_t kMaxForgotten = 16;

  // Takes its limits from the settings, and surveys the image.
  void SetImage(std::shared_ptr<const DepthImage> depth, const Settings& settings);
  [[nodiscard]] bool IsSurface(float depth) const { return depth > kHole && depth <= max_depth; }
  // Whether the frame bears out a place on the plane of `pixel`. A grazing pixel is long, and may
  // end anywhere, so far from its middle the pixels on that side must carry the plane on.
  [[nodiscard]] bool Reaches(Pixel pixel, Vec3 place) const;
  // Builds both parts' trees, and the guide for rays, from their pixels.
  void BuildTrees();
  [[nodiscard]] const Sight& sight() const { return lazy_sight.Get(*image, max_depth); }

  std::shared_ptr<const DepthImage> image;
  float max_depth = 0;
  float max_overhang = 0;  // How far past its last pixel a surface may be taken to go.
  uint64_t revision = 0;
  DepthSurvey survey;
  // What memory does not hold; with memory off, everything.
  FramePart solid;
  // What memory contradicts, and is new. Queries meet it; bodies do not.
  FramePart doubted;
  RayGuide ray_guide;
  LazySight lazy_sight;
  // Regions of which it no longer says anything. Past the limit, the last one grows.
  std::vector<Aabb> forgotten;
};

}  // namespace splatcollide
