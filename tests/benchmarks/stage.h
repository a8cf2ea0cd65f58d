// The depth that frames and queries are measured on.
#pragma once

#include <vector>

#include "benchmarks/suite.h"
#include "splatcollide/scene.h"
#include "support/recording.h"

namespace splatcollide::testing {

// Views of a furnished room, for when no recording is given.
Recording GenerateRecording();

struct Stage {
  explicit Stage(Recording source);

  [[nodiscard]] const RecordedView& view() const { return recording.views[view_index]; }
  // With 2 cm voxels.
  [[nodiscard]] SceneBuilder NewBuilder(bool memory) const;
  // With default settings, but for gravity and the scale.
  [[nodiscard]] SceneBuilder DefaultBuilder() const;
  void IngestAll(SceneBuilder& builder) const;

  Recording recording;
  size_t view_index;  // The 16th view, or the last.
  Vec3 up;
  float meter = 1;  // Larger in a scene whose median depth is beyond 10 units.
};

// All the views, fused with default settings, and that surface as a game would export it for a
// peer.
struct Place {
  explicit Place(const Stage& stage);

  Scene scene;
  Mesh mesh;
};

// What users of a physics engine make of a frame: a mesh of every fourth pixel.
Mesh MeshOfView(const RecordedView& view);
// From the camera through every `step`-th pixel each way, row by row.
std::vector<Ray> RaysOfView(const RecordedView& view, uint32_t step, float length);

void AddFrameRows(const Lazy<Stage>& stage, Suite& suite);
// `open3d_python` is an interpreter that has Open3D, or empty.
void AddWalkRows(const Lazy<Stage>& stage, const std::string& open3d_python, Suite& suite);
void AddSessionRows(Suite& suite);
void AddQueryRows(const Lazy<Stage>& stage, const Lazy<Place>& place, Suite& suite);
void AddPairRows(Suite& suite);
void AddPenRows(Suite& suite);
void AddTerrainRows(Suite& suite);
void AddCharacterRows(const Lazy<Place>& place, Suite& suite);
void AddWorldRows(const Lazy<Place>& place, Suite& suite);

}  // namespace splatcollide::testing
