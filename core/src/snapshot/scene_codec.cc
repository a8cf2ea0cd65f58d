#include "snapshot/scene_codec.h"

#include <algorithm>

#include "geometry/codec.h"
#include "snapshot/field_codec.h"
#include "snapshot/frame_codec.h"
#include "snapshot/memory_v1.h"

namespace splatcollide {
namespace {

constexpr size_t kMaxWarningBytes = 1024;
constexpr size_t kMaxStoredViewpoints = 1 << 16;

void CodeSettingsAndCounts(auto& io, auto& state) {
  auto& s = state.settings;
  CodeAll(io, s.units_per_meter, s.gravity, s.memory, s.voxel_size, s.tolerance, s.thickness,
          s.max_depth, s.memory_budget_bytes, s.support_reach, s.world_bounds);
  Expect(io, CheckSettings(s).ok(), "a setting is out of range");
  CodeAll(io, state.stamp.frame_id, state.stamp.producer_frame_id, state.stamp.producer_timestamp);
  auto& d = state.diagnostics;
  CodeAll(io, d.valid_share, d.transparent_share, d.min_depth, d.max_depth, d.world_bounds,
          d.fused);
  auto& m = state.memory_info;
  CodeWithin(io, m.voxel_size, 0, std::numeric_limits<float>::max());
  CodeAll(io, m.frames_fused, m.frames_skipped, m.evicted_bytes, state.solid_revision);
}

void CodeWarnings(auto& io, auto& warnings) {
  CodeCount(io, warnings, sizeof(uint64_t));
  for (auto& warning : warnings) {
    CodeList(io, warning, kMaxWarningBytes);
    Expect(io, std::ranges::all_of(warning, [](char c) { return c >= ' ' && c <= '~'; }),
           "a warning is not plain text");
  }
}

void CodeHistory(auto& io, auto& state) {
  auto& h = state.history;
  CodeWithin(io, h.noise, 0, std::numeric_limits<float>::max());
  CodeWithin(io, h.widest_view, 0, std::numeric_limits<float>::max());
  CodeAll(io, h.noise_count, h.distinct_frames);
  CodeCount(io, state.viewpoints, sizeof(Vec3), kMaxStoredViewpoints);
  for (auto& viewpoint : state.viewpoints) CodeWithin(io, viewpoint, kMaxCoordinate);
}

// What follows the settings and counts.
void ReadVersion1(ByteReader& in, SceneState& state) {
  const float voxel_size = state.memory_info.voxel_size;
  in.Require(voxel_size == 0 || (voxel_size >= 1e-7F && voxel_size <= 1e6F),
             "a setting is out of range");
  float disagreement = 0;  // In voxels.
  uint32_t useful_repeats = 0;
  CodeWithin(in, disagreement, 0, 100);
  CodeAll(in, state.history.distinct_frames, useful_repeats);
  state.history.noise = disagreement * voxel_size;
  state.history.widest_view = 100 * voxel_size;  // The voxel was 1% of the first frame's depth.
  CodeWarnings(in, state.diagnostics.warnings);
  if (CodeFlag(in)) {
    LatestFrame& latest = state.frames.emplace_back(ReadFrame(state.settings, in));
    latest.frame_id = state.stamp.frame_id;
    latest.useful_repeats = useful_repeats;
  }
  state.field = ReadVersion1Memory(voxel_size, state.stamp.frame_id, in);
  state.solid_revision = std::max(state.solid_revision, state.field->revision);
}

}  // namespace

void WriteScene(const Scene& scene, ByteWriter& out) {
  const SceneState& state = scene.state();
  CodeSettingsAndCounts(out, state);
  CodeWarnings(out, state.diagnostics.warnings);
  CodeHistory(out, state);
  CodeCount(out, state.frames, 1);
  for (const LatestFrame& latest : state.frames) WriteFrame(latest, out);
  WriteField(*state.field, out);
}

Scene ReadScene(ByteReader& in, std::span<const Scene> relatives) {
  // Parts are compared in the format that this build writes.
  if (in.version() != kSnapshotVersion && !relatives.empty()) {
    const Scene unshared = ReadScene(in);
    ByteWriter current;
    WriteScene(unshared, current);
    ByteReader again(current.bytes());
    Scene shared = ReadScene(again, relatives);
    return again.ok() ? shared : unshared;
  }
  const auto state = std::make_shared<SceneState>();
  CodeSettingsAndCounts(in, *state);
  if (in.version() == 1) {
    ReadVersion1(in, *state);
  } else {
    CodeWarnings(in, state->diagnostics.warnings);
    CodeHistory(in, *state);
    CodeCount(in, state->frames, 1, Scene::kMaxSources);
    for (LatestFrame& latest : state->frames) latest = ReadFrame(state->settings, in, relatives);
    state->field = ReadField(in, relatives);
  }
  if (!in.ok()) return {};
  DescribeMemory(*state);
  return Scene(state);
}

}  // namespace splatcollide
