#include "scene/fusion/fuser.h"

#include "scene/field/forgetting.h"
#include "scene/frames/seen_record.h"
#include "scene/fusion/integrate.h"

namespace splatcollide {
namespace {

uint64_t ShareOf(double share, uint64_t bytes) {
  return static_cast<uint64_t>(share * static_cast<double>(bytes));
}

Resolution ChooseResolution(const SensorImage& sensor, const SceneState& state) {
  const Field& field = *state.field;
  const FrameCamera& camera = sensor.image.camera();
  const float median_depth = sensor.median_depth;
  Resolution resolution{.noise =
                            std::max(state.history.noise,
                                     fusion::kNoisePerRoughness * sensor.roughness * median_depth)};
  const auto level_of = [&](float spacing) {
    return std::clamp(LevelsToSpan(std::max(spacing / field.base_spacing, 1e-30F)),
                      CubeKey::kMinLevel, CubeKey::kMaxLevel - 1);
  };
  float range = fusion::kAutoRange;
  if (state.settings.voxel_size > 0) {
    resolution.usual = resolution.finest = level_of(state.settings.voxel_size);
    // As far as the noise, which grows with distance, allows.
    range = std::clamp(fusion::kMostBlur * median_depth / std::max(resolution.noise, 1e-30F), range,
                       fusion::kChosenRange);
  } else {
    // A scene that has only ever been seen from close by is a small one. Levels round up, so
    // three quarters gives the nearest.
    const float usual = fusion::kBaseSpacingMeters * state.settings.units_per_meter;
    resolution.usual = level_of(std::min(0.75F * usual, state.history.widest_view / range));
    resolution.finest = std::max(
        resolution.usual - fusion::kCloseUpLevels,
        level_of(std::min(resolution.noise / fusion::kMostBlur,
                          std::max(field.Spacing(resolution.usual), median_depth / range))));
  }
  // Floats must still resolve a small share of a voxel.
  constexpr float kMostVoxelsFromOrigin = 1 << 20;
  resolution.finest = std::max(
      resolution.finest, level_of(MaxComponent(glm::abs(camera.origin)) / kMostVoxelsFromOrigin));
  // Voxels narrower than the sensor's pixels would only repeat them.
  resolution.usual_reach = field.Spacing(resolution.usual) * std::min(range, 1 / camera.Pitch());
  resolution.median_spacing =
      field.Spacing(std::min(resolution.LevelAt(median_depth), CubeKey::kMaxLevel));
  return resolution;
}

void NoteViewpoint(Vec3 eye, float spacing, std::vector<Vec3>& viewpoints) {
  if (!viewpoints.empty() && glm::distance(viewpoints.back(), eye) < kBrickSide * spacing) return;
  if (viewpoints.size() >= SceneState::kMaxViewpoints) {
    std::erase_if(viewpoints, [i = 0](Vec3) mutable { return i++ % 2 == 1; });
  }
  viewpoints.push_back(eye);
}

}  // namespace

bool Fuser::Fuse(FrameSurface& frame, bool is_repeat, std::span<const Aabb> supports,
                 LatestFrame& latest, SceneState& state) {
  FusionHistory& history = state.history;
  MemoryInfo& info = state.memory_info;
  SmoothFrame(*frame.image, frame.max_depth, sensor_);
  history.widest_view = std::max(history.widest_view, sensor_.median_depth);
  const Resolution resolution = ChooseResolution(sensor_, state);
  FindNormals(resolution.NoiseAt(kInfinity), sensor_);
  attention_.Plan(sensor_, resolution, is_repeat || !latest.last_fused ? nullptr : &latest,
                  info.frames_fused);

  const Vec3 eye = frame.image->camera().origin;
  const uint64_t frame_id = state.stamp.frame_id;
  const uint64_t budget = state.settings.memory_budget_bytes;
  FieldDraft draft(*state.field, state.solid_revision + 1);
  const Field& field = draft.field();
  if (field.root->bytes > ShareOf(fusion::kEvictAbove, budget)) {
    info.evicted_bytes +=
        EvictDownTo(ShareOf(fusion::kEvictDownTo, budget), supports,
                    frame_id - std::min(frame_id, fusion::kRenewalFrames + 1), eye, draft);
  }
  const float reach =
      std::max(fusion::kReachPerDepth * frame.survey.diagnostics.max_depth,
               fusion::kLeastReach * std::max(resolution.median_spacing, info.voxel_size));
  const FusionResult result =
      Integrate({resolution, attention_, reach, supports, frame_id, budget}, sensor_, draft);
  // All bricks share one turn for this, since readying the frame for it is a quarter of its cost.
  if (attention_.HasTurn(CubeKey())) {
    RecordSeenVoxels(frame, resolution, SeenMargin(state.settings, resolution.noise), draft);
  }
  const bool fits = draft.Publish()->root->bytes <= budget;
  if (!fits) info.evicted_bytes += EvictDownTo(budget, supports, frame_id, eye, draft);
  latest.newcomers = FindUnexplained(
      {sensor_, resolution, attention_, latest.newcomers.get(), fits && result.had_room}, draft,
      frame);
  state.field = draft.Publish();

  if (result.disagreement) {
    const float rate = std::max(1 / static_cast<float>(++history.noise_count), fusion::kNoiseRate);
    history.noise = std::lerp(history.noise, *result.disagreement, rate);
  }
  if (state.settings.voxel_size == 0 &&
      frame.survey.diagnostics.valid_share >= fusion::kUsefulShare) {
    // The first frame names the voxel, and nearer ones lower it. A close-up refines only what it
    // shows, so it does not speak for the scene.
    const float nominal = std::clamp(fusion::kVoxelPerDepth * sensor_.median_depth, 1e-7F, 1e6F);
    info.voxel_size =
        info.voxel_size > 0
            ? std::min(info.voxel_size, std::max(nominal, field.Spacing(resolution.usual)))
            : nominal;
  }
  NoteViewpoint(eye, info.voxel_size, state.viewpoints);
  return result.changed || latest.newcomers != nullptr;
}

}  // namespace splatcollide
