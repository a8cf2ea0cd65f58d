#include <absl/strings/str_cat.h>

#include <algorithm>

#include "depth/clean.h"
#include "depth/decode.h"
#include "depth/exclusion.h"
#include "geometry/checks.h"
#include "scene/fusion_constants.h"
#include "scene/recycler.h"
#include "scene/scene_state.h"
#include "scene/surfel_cover.h"

namespace splatcollide {
namespace {

float MedianDepth(const FrameSurface& frame) {
  const Grid<float>& depth = frame.image->depth();
  const int stride = std::max(1, std::min(depth.width(), depth.height()) / 100);
  std::vector<float> depths;
  for (int v = 0; v < depth.height(); v += stride) {
    for (int u = 0; u < depth.width(); u += stride) {
      if (frame.IsSurface(depth.At(u, v))) depths.push_back(depth.At(u, v));
    }
  }
  if (depths.empty()) return frame.survey.diagnostics.max_depth;
  const auto middle = depths.begin() + std::ssize(depths) / 2;
  std::ranges::nth_element(depths, middle);
  return *middle;
}

void UseWholeFrame(FrameSurface& frame) {
  frame.solid.pixels.Reset(frame.image->camera(), true);
  frame.doubted.pixels.Reset(frame.image->camera(), false);
}

size_t ShareOf(double share, size_t bytes) {
  return static_cast<size_t>(share * static_cast<double>(bytes));
}

}  // namespace

class SceneBuilder::Impl {
 public:
  explicit Impl(const Scene& scene)
      : state_(scene.state()), published_(scene), store_(state_.memory) {}

  absl::Status Configure(const Settings& settings) {
    SPLATCOLLIDE_RETURN_IF_ERROR(CheckSettings(settings));
    const Settings old = state_.settings;
    const bool keeps_voxel = settings.voxel_size == old.voxel_size ||
                             settings.voxel_size == state_.memory_info.voxel_size;
    const bool rescales = !keeps_voxel || settings.units_per_meter != old.units_per_meter;
    if (rescales && settings.memory && !state_.memory->chunks.empty()) {
      return absl::FailedPreconditionError(
          absl::StrCat(keeps_voxel ? "units_per_meter" : "voxel_size", " is ",
                       keeps_voxel ? settings.units_per_meter : settings.voxel_size, "; expected ",
                       keeps_voxel ? old.units_per_meter : state_.memory_info.voxel_size,
                       ", because it changes only while memory is empty: clear memory first"));
    }
    state_.settings = settings;
    if (rescales || settings.memory != old.memory) {
      Forget(std::nullopt);
    } else if (settings.MaxDepth() != old.MaxDepth()) {
      RebuildFrame([](FrameSurface&) {});
    }
    if (settings.MaxDepth() != old.MaxDepth() ||
        settings.memory_budget_bytes != old.memory_budget_bytes) {
      state_.history.last_fused = nullptr;
    }
    Publish();
    return absl::OkStatus();
  }

  absl::Status Ingest(const DepthFrame& input, std::span<const Aabb> keep) {
    const absl::StatusOr<FrameFormat> format = ResolveFormat(input);
    SPLATCOLLIDE_RETURN_IF_ERROR(format.status());
    const std::shared_ptr<DepthImage> image = images_.Take();
    DecodeDepth(input, *format, *image);
    CleanDepth(input.median_filter, *image, scratch_);
    ExcludeShapes(input.excluded, *image);
    if (input.background == Background::kUnknown) ExcludeBackground(*image);
    const std::shared_ptr<FrameSurface> frame = NewFrame(image);

    state_.stamp = {state_.stamp.frame_id + 1, input.producer_frame_id, input.producer_timestamp};
    state_.diagnostics = frame->survey.diagnostics;
    state_.diagnostics.warnings = format->warnings;
    WarnAboutDepth(input, *format, frame->max_depth, state_.diagnostics);

    ChooseVoxel(*frame);
    if (!state_.settings.memory || state_.memory_info.voxel_size == 0) {
      UseWholeFrame(*frame);
    } else {
      state_.diagnostics.fused = Remember(*frame, keep);
    }
    SetFrame(frame);
    Publish();
    return absl::OkStatus();
  }

  absl::Status Clear(const std::optional<Aabb>& region) {
    if (region) SPLATCOLLIDE_RETURN_IF_ERROR(CheckBounds("region", *region));
    Forget(region);
    Publish();
    return absl::OkStatus();
  }

  [[nodiscard]] const Scene& scene() const { return published_; }

 private:
  std::shared_ptr<FrameSurface> NewFrame(std::shared_ptr<const DepthImage> image) {
    std::shared_ptr<FrameSurface> frame =
        frames_.Take([](FrameSurface& old) { old.image.reset(); });
    frame->image = std::move(image);
    frame->max_depth = std::min(state_.settings.MaxDepth(), kMaxCoordinate);
    frame->revision = state_.solid_revision + 1;
    SurveyDepth(*frame->image, frame->max_depth, frame->survey);
    return frame;
  }

  void SetFrame(const std::shared_ptr<FrameSurface>& frame) {
    frame->BuildTrees();
    if (frame->solid.tree.link || (state_.frame && state_.frame->solid.tree.link)) {
      state_.solid_revision = std::max(state_.solid_revision, frame->revision);
    }
    state_.frame = frame;
  }

  // Publishes the latest frame again, once `edit` has changed which of its pixels count.
  template <class Edit>
  void RebuildFrame(const Edit& edit) {
    if (!state_.frame) return;
    const std::shared_ptr<FrameSurface> frame = NewFrame(state_.frame->image);
    frame->solid.pixels = state_.frame->solid.pixels;
    frame->doubted.pixels = state_.frame->doubted.pixels;
    edit(*frame);
    SetFrame(frame);
  }

  void ChooseVoxel(const FrameSurface& frame) {
    if (!state_.settings.memory || state_.memory_info.voxel_size > 0 ||
        frame.survey.diagnostics.valid_share < fusion::kUsefulShare) {
      return;
    }
    SetVoxel(std::clamp(fusion::kVoxelPerDepth * MedianDepth(frame), 1e-7F, 1e6F));
  }

  void SetVoxel(float voxel_size) {
    state_.memory_info.voxel_size = voxel_size;
    state_.space = std::make_shared<SpaceGrid>(voxel_size);
  }

  // Returns whether the frame was fused.
  bool Remember(FrameSurface& frame, std::span<const Aabb> keep) {
    FusionHistory& history = state_.history;
    const bool repeats =
        history.last_fused && LookAlike(*history.last_fused, *frame.image,
                                        fusion::kAlike * state_.memory_info.voxel_size);
    if (repeats && history.useful_repeats == 0) {
      frame.solid.pixels = state_.frame->solid.pixels;
      frame.doubted.pixels = state_.frame->doubted.pixels;
      ++state_.memory_info.frames_skipped;
      return false;
    }
    const bool changed = Fuse(frame, keep);
    history.useful_repeats =
        changed ? (repeats ? history.useful_repeats - 1 : fusion::kUsefulRepeats) : 0;
    if (!repeats) {
      ++history.distinct_frames;
      history.last_fused = frame.image;
    }
    ++state_.memory_info.frames_fused;
    return true;
  }

  // Returns whether memory changed.
  bool Fuse(FrameSurface& frame, std::span<const Aabb> keep) {
    FitPatches(frame, state_.memory_info.voxel_size, patches_);
    std::vector<Aabb> supports(keep.begin(), keep.end());
    for (Aabb& support : supports)
      support = Inflate(support, fusion::kSupportMargin * patches_.voxel_size);
    FusionView view{*frame.image, patches_, supports, state_.stamp.frame_id};
    float& disagreement = state_.history.disagreement;
    disagreement =
        std::max(MeasureDisagreement(view, store_), fusion::kDisagreementDecay * disagreement);
    view.band =
        std::min(fusion::kMinBand + fusion::kBandPerDisagreement * disagreement, fusion::kMaxBand);
    view.displacement =
        fusion::kLeastDisplacement + fusion::kMisfitPerRoughness * patches_.roughness;
    CastVotes(view, store_, shown_);

    const size_t space_budget = ShareOf(fusion::kSpaceShare, state_.settings.memory_budget_bytes);
    const size_t surface_budget = state_.settings.memory_budget_bytes - space_budget;
    uint64_t& evicted = state_.memory_info.evicted_bytes;
    if (store_.bytes() > ShareOf(fusion::kEvictAbove, surface_budget)) {
      evicted +=
          store_.ShrinkTo(ShareOf(fusion::kEvictDownTo, surface_budget), keep, view.frame_id - 1);
      evicted += store_.ShrinkTo(surface_budget, keep, view.frame_id);
    }
    CoverFrame(view, shown_, *state_.space, surface_budget, store_, frame);

    auto space = std::make_shared<SpaceGrid>(*state_.space);
    const bool space_changed =
        space->Integrate(*frame.image, patches_, frame.survey.diagnostics.max_depth, view.frame_id);
    if (space->bytes() > space_budget) {
      evicted += space->ShrinkTo(ShareOf(fusion::kEvictDownTo, space_budget));
    }
    state_.space = std::move(space);
    const bool surface_changed = store_.edited();
    PublishSurface();
    return space_changed || surface_changed;
  }

  // The latest frame stays, and stands in for what memory loses.
  void Forget(const std::optional<Aabb>& region) {
    if (region) {
      store_.Forget(*region);
      auto space = std::make_shared<SpaceGrid>(*state_.space);
      space->Forget(*region);
      state_.space = std::move(space);
      state_.history.last_fused = nullptr;
    } else {
      store_.ShrinkTo(0, {}, UINT64_MAX);
      SetVoxel(state_.settings.voxel_size);
      state_.history = {};
    }
    PublishSurface();
    RebuildFrame([&](FrameSurface& frame) {
      if (!region) {
        UseWholeFrame(frame);
        return;
      }
      const FrameCamera& camera = frame.image->camera();
      for (Pixel pixel; pixel.v < camera.height; ++pixel.v) {
        for (pixel.u = 0; pixel.u < camera.width; ++pixel.u) {
          if (frame.IsSurface(frame.image->At(pixel)) &&
              Contains(*region, frame.image->PointAt(pixel))) {
            frame.solid.pixels.Add(pixel);
          }
        }
      }
    });
  }

  void PublishSurface() {
    state_.memory = store_.Publish(state_.solid_revision + 1);
    state_.solid_revision = std::max(state_.solid_revision, state_.memory->revision);
    DescribeMemory(state_);
  }

  void Publish() { published_ = Scene(std::make_shared<SceneState>(state_)); }

  SceneState state_;
  Scene published_;
  SurfelStore store_;
  Recycler<DepthImage> images_;
  Recycler<FrameSurface> frames_;
  Grid<float> scratch_;
  PatchGrid patches_;
  ShownSurfels shown_;
};

SceneBuilder::SceneBuilder(const Scene& scene) : impl_(std::make_unique<Impl>(scene)) {}
SceneBuilder::SceneBuilder(SceneBuilder&&) noexcept = default;
SceneBuilder& SceneBuilder::operator=(SceneBuilder&&) noexcept = default;
SceneBuilder::~SceneBuilder() = default;

absl::Status SceneBuilder::Configure(const Settings& settings) {
  return impl_->Configure(settings);
}

absl::Status SceneBuilder::Ingest(const DepthFrame& frame, std::span<const Aabb> keep) {
  return impl_->Ingest(frame, keep);
}

absl::Status SceneBuilder::Ingest(std::span<const DepthFrame> frames, std::span<const Aabb> keep) {
  for (const DepthFrame& frame : frames) SPLATCOLLIDE_RETURN_IF_ERROR(CheckFrame(frame));
  for (const DepthFrame& frame : frames) SPLATCOLLIDE_RETURN_IF_ERROR(impl_->Ingest(frame, keep));
  return absl::OkStatus();
}

absl::Status SceneBuilder::Clear(const std::optional<Aabb>& region, bool /*latest_frames*/) {
  return impl_->Clear(region);
}

Scene SceneBuilder::scene() const { return impl_->scene(); }

}  // namespace splatcollide
