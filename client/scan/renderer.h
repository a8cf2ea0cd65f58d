// Renders depth from splats on the CPU, by the rules of gsplat's classic mode.
#pragma once

#include <cstdint>
#include <vector>

#include "scan/culler.h"
#include "scan/splats.h"
#include "scan/tiled_image.h"
#include "scan/view.h"

namespace splatcollide::scan {

// Rows run from the top.
struct DepthImage {
  std::vector<float> median_depth;  // As DepthsAlongRays gives it.
  std::vector<uint8_t> alpha;
};

// A splat on the screen. Its alpha at an offset (dx, dy) in pixels is
// exp(log_opacity + xx dx^2 + xy dx dy + yy dy^2).
struct Footprint {
  float x, y, xx, xy, yy, log_opacity;
  uint32_t index;
  uint16_t left, right, top, bottom;  // The pixels that it can reach, inclusive.
};

// The visible splats of one run of the scene's splats.
struct ProjectedRun {
  std::vector<Footprint> footprints;
  // For each band of rows, the splats that reach it: depth's bits, then the run, then the index.
  std::vector<std::vector<uint64_t>> keys_by_band;
};

// Keeps its buffers between views. The result does not depend on the number of threads.
class Renderer {
 public:
  // Depth is known once alpha passes one half, and stopping there is several times faster.
  enum class Alpha : bool { kExact, kOpaqueAboveHalf };

  // Splats whose centres are nearer than `near` are left out. `splats` must outlive the renderer.
  Renderer(const Splats& splats, float near, Alpha alpha = Alpha::kExact);

  // Neither side of the view may exceed View::kMaxSize. Splats beyond `far` are left out.
  SplatImage Blend(const View& view, float far = INFINITY);
  DepthImage Render(const View& view, float far = INFINITY);

 private:
  void DrawSlab(const Culler& culler);

  const Splats& splats_;
  float near_;
  float opaque_;  // The transmittance at which a pixel is finished.
  std::vector<GroupBounds> groups_;
  std::vector<GroupBounds> run_bounds_;
  std::vector<ProjectedRun> runs_;
  TiledImage image_;
};

}  // namespace splatcollide::scan
