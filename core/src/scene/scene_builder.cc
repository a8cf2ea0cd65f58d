#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cassert>

#include "depth/clean.h"
#include "depth/decode.h"
#include "depth/exclusion.h"
#include "geometry/checks.h"
#include "scene/field/forgetting.h"
#include "scene/frames/recycler.h"
#include "scene/fusion/fuser.h"
#include "scene/validate.h"

namespace splatcollide {
namespace {

void UseWholeFrame(FrameSurface& frame) {
  frame.solid.pixels.Reset(frame.image->camera(), true);
  frame.doubted.pixels.Reset(frame.image->camera(), false);
}

// Calls visit(Pixel) for each pixel that shows surface in `region`.
template <class Visit>
void ForEachPixelIn(const Aabb& region, const FrameSurface& frame, const Visit& visit) {
  const DepthImage& image = *frame.image;
  for (Pixel pixel; pixel.v < image.camera().height; ++pixel.v) {
    for (pixel.u = 0; pixel.u < image.camera().width; ++pixel.u) {
      if (frame.IsSurface(image.At(pixel)) && Contains(region, image.PointAt(pixel))) visit(pixel);
    }
  }
}

absl::Status CheckSources(std::span<const DepthFrame> frames) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange(
      "the number of frames", static_cast<double>(frames.size()), 1, Scene::kMaxSources));
  for (size_t i = 1; i < frames.size(); ++i) {
    if (std::ranges::count(frames.first(i), frames[i].source, &DepthFrame::source) > 0) {
      return Invalid(RowField("source", i), "that of an earlier frame",
                     "a different source for each frame of a batch");
    }
  }
  return absl::OkStatus();
}

}  // namespace

// Each call works on a copy of the state and publishes it last, so one that fails changes nothing.
class SceneBuilder::Impl {
 public:
  explicit Impl(const Scene& scene) : published_(scene) {}

  absl::Status Configure(const Settings& settings) {
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckSettings(settings));
    state_ = published_.state();
    const Settings old = state_.settings;
    const bool keeps_voxel = settings.voxel_size == old.voxel_size ||
                             settings.voxel_size == state_.memory_info.voxel_size;
    const bool rescales = !keeps_voxel || settings.units_per_meter != old.units_per_meter;
    if (rescales && settings.memory && state_.memory_info.surface_samples > 0) {
      return absl::FailedPreconditionError(
          absl::StrCat(keeps_voxel ? "units_per_meter" : "voxel_size", " is ",
                       keeps_voxel ? settings.units_per_meter : settings.voxel_size, "; expected ",
                       keeps_voxel ? old.units_per_meter : state_.memory_info.voxel_size,
                       ", because it changes only while memory is empty: clear memory first"));
    }
    state_.settings = settings;
    if (rescales || settings.memory != old.memory) ForgetMemory();
    for (LatestFrame& latest : state_.frames) {
      if (settings.MaxDepth() != old.MaxDepth()) Rebuild(latest, [](FrameSurface&) {});
      if (settings.MaxDepth() != old.MaxDepth() ||
          settings.memory_budget_bytes != old.memory_budget_bytes) {
        latest.last_fused = nullptr;
      }
    }
    return Publish();
  }

  absl::Status Ingest(std::span<const DepthFrame> frames, std::span<const Aabb> keep) {
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckSources(frames));
    std::vector<FrameFormat> formats;
    for (const DepthFrame& frame : frames) {
      absl::StatusOr<FrameFormat> format = ResolveFormat(frame);
      SPLATCOLLIDE_RETURN_IF_ERROR(format.status());
      formats.push_back(*std::move(format));
    }
    state_ = published_.state();
    state_.stamp = {state_.stamp.frame_id + 1, frames.back().producer_frame_id,
                    frames.back().producer_timestamp};
    for (size_t i = 0; i < frames.size(); ++i) {
      const FrameDiagnostics seen = Take(frames[i], formats[i], keep);
      state_.diagnostics = i == 0 ? seen : Combine(state_.diagnostics, i, seen);
    }
    DropFrames([&](const LatestFrame& latest) {
      return latest.frame_id + Scene::kSourceLifetime <= state_.stamp.frame_id ||
             &latest >= state_.frames.data() + Scene::kMaxSources;
    });
    return Publish();
  }

  absl::Status Clear(const std::optional<Aabb>& region, bool latest_frames) {
    if (region) SPLATCOLLIDE_RETURN_IF_ERROR(CheckBounds("region", *region));
    state_ = published_.state();
    if (!region) {
      DropFrames([latest_frames](const LatestFrame&) { return latest_frames; });
      ForgetMemory();
      return Publish();
    }
    FieldDraft draft(*state_.field, state_.solid_revision + 1);
    ForgetRegion(*region, draft);
    state_.field = draft.Publish();
    for (LatestFrame& latest : state_.frames) {
      latest.last_fused = nullptr;
      Rebuild(latest, [&](FrameSurface& frame) {
        if (latest_frames) return Erase(*region, frame);
        // The frame stands in for what memory loses, which is a little more than the region.
        ForEachPixelIn(Inflate(*region, state_.memory_info.voxel_size), frame,
                       [&](Pixel pixel) { frame.solid.pixels.Add(pixel); });
      });
    }
    return Publish();
  }

  [[nodiscard]] const Scene& scene() const { return published_; }

 private:
  // Makes `input` the latest frame of its source, and fuses it.
  FrameDiagnostics Take(const DepthFrame& input, const FrameFormat& format,
                        std::span<const Aabb> keep) {
    const std::shared_ptr<DepthImage> image = images_.Take();
    DecodeDepth(input, format, *image);
    CleanDepth(input.median_filter, *image, scratch_);
    ExcludeShapes(input.excluded, *image);
    if (input.background == Background::kUnknown) ExcludeBackground(*image);
    const std::shared_ptr<FrameSurface> frame = NewFrame(image);
    FrameDiagnostics diagnostics = frame->survey.diagnostics;
    diagnostics.warnings = format.warnings;
    WarnAboutDepth(input, format, frame->max_depth, diagnostics);

    LatestFrame& latest = MoveToFront(input.source);
    latest.frame_id = state_.stamp.frame_id;
    if (state_.settings.memory && StartMemory(diagnostics)) {
      diagnostics.fused = Remember(*frame, keep, latest);
    } else {
      UseWholeFrame(*frame);
    }
    SetFrame(frame, latest);
    return diagnostics;
  }

  // Of `count` frames and one more.
  static FrameDiagnostics Combine(FrameDiagnostics all, size_t count, const FrameDiagnostics& one) {
    const float share = 1 / static_cast<float>(count + 1);
    if (one.valid_share > 0) {
      all.min_depth = all.valid_share > 0 ? std::min(all.min_depth, one.min_depth) : one.min_depth;
    }
    all.max_depth = std::max(all.max_depth, one.max_depth);
    all.valid_share = std::lerp(all.valid_share, one.valid_share, share);
    all.transparent_share = std::lerp(all.transparent_share, one.transparent_share, share);
    all.world_bounds = Union(all.world_bounds, one.world_bounds);
    all.fused |= one.fused;
    for (const std::string& warning : one.warnings) {
      if (std::ranges::count(all.warnings, warning) == 0) all.warnings.push_back(warning);
    }
    return all;
  }

  LatestFrame& MoveToFront(const std::string& source) {
    std::vector<LatestFrame>& frames = state_.frames;
    auto found = std::ranges::find(frames, source, &LatestFrame::source);
    if (found == frames.end()) found = frames.insert(found, {.source = source});
    std::rotate(frames.begin(), found, std::next(found));
    return frames.front();
  }

  template <class Goes>
  void DropFrames(const Goes& goes) {
    std::erase_if(state_.frames, [&](const LatestFrame& latest) {
      if (!goes(latest)) return false;
      if (latest.surface->solid.tree.link) ++state_.solid_revision;
      return true;
    });
  }

  std::shared_ptr<FrameSurface> NewFrame(std::shared_ptr<const DepthImage> image) {
    std::shared_ptr<FrameSurface> frame =
        frames_.Take([](FrameSurface& old) { old.image.reset(); });
    frame->SetImage(std::move(image), state_.settings);
    frame->revision = state_.solid_revision + 1;
    frame->forgotten.clear();
    return frame;
  }

  void SetFrame(const std::shared_ptr<FrameSurface>& frame, LatestFrame& latest) {
    frame->BuildTrees();
    if (frame->solid.tree.link || (latest.surface && latest.surface->solid.tree.link)) {
      state_.solid_revision = std::max(state_.solid_revision, frame->revision);
    }
    state_.solid_revision = std::max(state_.solid_revision, state_.field->revision);
    latest.surface = frame;
  }

  // Publishes a latest frame again, once `edit` has changed which of its pixels count.
  template <class Edit>
  void Rebuild(LatestFrame& latest, const Edit& edit) {
    const std::shared_ptr<FrameSurface> frame = NewFrame(latest.surface->image);
    frame->solid.pixels = latest.surface->solid.pixels;
    frame->doubted.pixels = latest.surface->doubted.pixels;
    frame->forgotten = latest.surface->forgotten;
    edit(*frame);
    SetFrame(frame, latest);
  }

  // Makes a frame say nothing of a region.
  void Erase(const Aabb& region, FrameSurface& frame) const {
    const auto image = std::make_shared<DepthImage>(*frame.image);
    ForEachPixelIn(region, frame,
                   [&](Pixel pixel) { image->depth().At(pixel.u, pixel.v) = kHole; });
    for (int v = 0; v < image->camera().height; ++v) {
      image->depth().FinishRow(v, image->camera().panorama);
    }
    frame.SetImage(image, state_.settings);
    if (frame.forgotten.size() < FrameSurface::kMaxForgotten) frame.forgotten.emplace_back();
    frame.forgotten.back() = Union(frame.forgotten.back(), region);
  }

  // Returns whether memory has started.
  bool StartMemory(const FrameDiagnostics& frame) {
    if (state_.field->base_spacing > 0) return true;
    const Settings& settings = state_.settings;
    if (settings.voxel_size == 0 && frame.valid_share < fusion::kUsefulShare) return false;
    const auto field = std::make_shared<Field>(*state_.field);
    field->base_spacing = settings.voxel_size > 0
                              ? settings.voxel_size
                              : fusion::kBaseSpacingMeters * settings.units_per_meter;
    state_.field = field;
    return true;
  }

  // Returns whether the frame was fused.
  bool Remember(FrameSurface& frame, std::span<const Aabb> keep, LatestFrame& latest) {
    const bool repeats =
        latest.last_fused &&
        LookAlike(*latest.last_fused, *frame.image, fusion::kAlike * state_.memory_info.voxel_size);
    if (repeats && latest.useful_repeats == 0) {
      frame.solid.pixels = latest.surface->solid.pixels;
      frame.doubted.pixels = latest.surface->doubted.pixels;
      ++state_.memory_info.frames_skipped;
      return false;
    }
    const bool goes_on = fuser_.Fuse(frame, repeats, keep, latest, state_);
    latest.useful_repeats =
        goes_on ? (repeats ? latest.useful_repeats - 1 : fusion::kUsefulRepeats) : 0;
    if (!repeats) {
      ++state_.history.distinct_frames;
      latest.last_fused = frame.image;
    }
    ++state_.memory_info.frames_fused;
    return true;
  }

  // The latest frames stay, and stand in for it.
  void ForgetMemory() {
    const Field& old = *state_.field;
    const uint64_t revision = old.root->revision > 0 ? ++state_.solid_revision : old.revision;
    state_.field =
        std::make_shared<Field>(Field{.revision = revision, .oldest_revision = revision});
    state_.memory_info.voxel_size = state_.settings.voxel_size;
    state_.history = {};
    state_.viewpoints.clear();
    for (LatestFrame& latest : state_.frames) {
      latest.last_fused = nullptr;
      latest.newcomers = nullptr;
      Rebuild(latest, UseWholeFrame);
    }
  }

  absl::Status Publish() {
    state_.solid_revision = std::max(state_.solid_revision, state_.field->revision);
    DescribeMemory(state_);
    assert(FindFault(state_, published_.state()).empty());
    published_ = Scene(std::make_shared<SceneState>(std::move(state_)));
    return absl::OkStatus();
  }

  Scene published_;
  SceneState state_;  // During a call.
  Recycler<DepthImage> images_;
  Recycler<FrameSurface> frames_;
  Grid<float> scratch_;
  Fuser fuser_;
};

SceneBuilder::SceneBuilder(const Scene& scene) : impl_(std::make_unique<Impl>(scene)) {}
SceneBuilder::SceneBuilder(SceneBuilder&&) noexcept = default;
SceneBuilder& SceneBuilder::operator=(SceneBuilder&&) noexcept = default;
SceneBuilder::~SceneBuilder() = default;

absl::Status SceneBuilder::Configure(const Settings& settings) {
  return impl_->Configure(settings);
}

absl::Status SceneBuilder::Ingest(const DepthFrame& frame, std::span<const Aabb> keep) {
  return impl_->Ingest({&frame, 1}, keep);
}

absl::Status SceneBuilder::Ingest(std::span<const DepthFrame> frames, std::span<const Aabb> keep) {
  return impl_->Ingest(frames, keep);
}

absl::Status SceneBuilder::Clear(const std::optional<Aabb>& region, bool latest_frames) {
  return impl_->Clear(region, latest_frames);
}

Scene SceneBuilder::scene() const { return impl_->scene(); }

}  // namespace splatcollide
