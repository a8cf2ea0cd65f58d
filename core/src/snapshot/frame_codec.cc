#include "snapshot/frame_codec.h"

#include <algorithm>

#include "geometry/codec.h"
#include "snapshot/twins.h"

namespace splatcollide {
namespace {

bool IsSound(const FrameCamera& camera) {
  const Mat3 error = glm::transpose(camera.axes) * camera.axes - Mat3(1);
  const auto is_lens = [](int size, float focal, float center) {
    return size >= 1 && size <= static_cast<int>(DepthFrame::kMaxSide) && focal >= 1e-5F &&
           focal <= 2e7F && std::abs(center) + static_cast<float>(size) <= 2e4F * focal;
  };
  return is_lens(camera.width, camera.fx, camera.cx) &&
         is_lens(camera.height, camera.fy, camera.cy) && IsCoordinate(camera.origin) &&
         glm::length(error[0]) + glm::length(error[1]) + glm::length(error[2]) < 1e-3F;
}

bool CodeCamera(auto& io, auto& camera) {
  CodeAll(io, camera.width, camera.height, camera.panorama, camera.fx, camera.fy, camera.cx,
          camera.cy, camera.origin, camera.axes[0], camera.axes[1], camera.axes[2]);
  return Expect(io, IsSound(camera), "a camera is not valid");
}

bool CodeOptics(auto& io, auto& camera, auto& resolution) {
  CodeCamera(io, camera);
  for (auto* step : {&resolution.absolute, &resolution.relative, &resolution.inverse}) {
    CodeWithin(io, *step, 0, kInfinity);
  }
  const bool is_centered =
      2 * double{camera.cx} == camera.width - 1.0 && 2 * double{camera.cy} == camera.height - 1.0;
  return Expect(io, !camera.panorama || is_centered, "a camera is not valid");
}

void CodeNewcomers(auto& io, auto& newcomers) {
  if (!CodeCamera(io, newcomers.camera)) return;
  CodeCount(io, newcomers.tiles, sizeof(float));
  for (auto& tile : newcomers.tiles) CodeAll(io, tile.depth, tile.frames);
  Expect(io,
         std::ssize(newcomers.tiles) == int64_t{newcomers.camera.width} * newcomers.camera.height,
         "a frame's tiles do not fit its camera");
}

// What format 2 added, but for the newcomers.
void CodeOrigin(auto& io, auto& latest, auto& frame) {
  CodeList(io, latest.source, DepthFrame::kMaxSourceBytes);
  CodeAll(io, latest.frame_id, latest.useful_repeats);
  CodeCount(io, frame.forgotten, sizeof(Aabb), FrameSurface::kMaxForgotten);
  for (auto& region : frame.forgotten) Code(io, region);
}

void WriteImage(const DepthImage& image, ByteWriter& out) {
  CodeOptics(out, image.camera(), image.resolution());
  for (int v = 0; v < image.camera().height; ++v) {
    CodeArray(out, std::span(image.depth().Row(v), image.camera().width));
  }
}

std::shared_ptr<const DepthImage> ReadImage(ByteReader& in) {
  FrameCamera camera;
  DepthResolution resolution;
  if (!CodeOptics(in, camera, resolution)) return nullptr;
  const size_t bytes = sizeof(float) * camera.width * camera.height;
  if (!in.Require(bytes <= in.remaining(), "it ends early") || !in.Spend(bytes)) return nullptr;
  auto image = std::make_shared<DepthImage>();
  image->Reset(camera, resolution);
  for (int v = 0; v < camera.height; ++v) {
    const std::span row(image->depth().Row(v), camera.width);
    CodeArray(in, row);
    const auto is_depth = [](float z) { return z == kHole || z >= 0.1F * FrameCamera::kMinDepth; };
    if (!in.Require(std::ranges::all_of(row, is_depth), "a depth is not valid")) return nullptr;
    image->depth().FinishRow(v, camera.panorama);
  }
  return image;
}

// Passes over the next frame if a relative has the same, and returns that one.
const LatestFrame* TakeTwin(const Settings& settings, std::span<const Scene> relatives,
                            ByteReader& in) {
  TwinSearch search(in);
  for (const Scene& relative : relatives) {
    // A frame's surface follows from these too.
    if (relative.settings().MaxDepth() != settings.MaxDepth() ||
        relative.settings().units_per_meter != settings.units_per_meter) {
      continue;
    }
    for (const LatestFrame& latest : relative.state().frames) {
      const DepthImage& image = *latest.surface->image;
      if (ComesNext(
              in, [&](ByteWriter& out) { CodeOptics(out, image.camera(), image.resolution()); }) &&
          search.Take(latest.surface.get(), [&](ByteWriter& out) { WriteFrame(latest, out); })) {
        return &latest;
      }
    }
  }
  return nullptr;
}

}  // namespace

void WriteFrame(const LatestFrame& latest, ByteWriter& out) {
  const FrameSurface& frame = *latest.surface;
  WriteImage(*frame.image, out);
  Code(out, frame.revision);
  for (const FramePart* part : {&frame.solid, &frame.doubted}) CodeArray(out, part->pixels.words());
  if (CodeFlag(out, latest.last_fused != nullptr) &&
      !CodeFlag(out, latest.last_fused == frame.image)) {
    WriteImage(*latest.last_fused, out);
  }
  CodeOrigin(out, latest, frame);
  if (CodeFlag(out, latest.newcomers != nullptr)) CodeNewcomers(out, *latest.newcomers);
}

LatestFrame ReadFrame(const Settings& settings, ByteReader& in, std::span<const Scene> relatives) {
  if (const LatestFrame* twin = TakeTwin(settings, relatives, in)) return *twin;
  LatestFrame latest;
  const auto frame = std::make_shared<FrameSurface>();
  const std::shared_ptr<const DepthImage> image = ReadImage(in);
  if (!image) return {};
  frame->SetImage(image, settings);
  const FrameCamera& camera = frame->image->camera();
  Code(in, frame->revision);
  for (FramePart* part : {&frame->solid, &frame->doubted}) {
    part->pixels.Reset(camera, false);
    const std::span words = part->pixels.words();
    CodeArray(in, words);
    in.Spend((words.size() - std::ranges::count(words, 0)) * sizeof(SampleBlock));
  }
  if (CodeFlag(in)) {
    latest.last_fused = CodeFlag(in) ? frame->image : ReadImage(in);
    in.Require(latest.last_fused && latest.last_fused->camera().width == camera.width &&
                   latest.last_fused->camera().height == camera.height,
               "its frames differ in size");
  }
  if (in.version() >= 2) {
    CodeOrigin(in, latest, *frame);
    if (CodeFlag(in)) {
      const auto newcomers = std::make_shared<Newcomers>();
      CodeNewcomers(in, *newcomers);
      latest.newcomers = newcomers;
    }
  }
  if (!in.ok()) return {};
  frame->BuildTrees();
  latest.surface = frame;
  return latest;
}

}  // namespace splatcollide
