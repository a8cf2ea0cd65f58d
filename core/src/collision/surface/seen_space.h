// The space that memory or any latest frame has seen to be empty, as cubes of the memory's octree.
#pragma once

#include "scene/scene_state.h"

namespace splatcollide {

// Of a block of 4x4x4 cubes, with a bit for each.
struct SeenCubes {
  uint64_t seen = 0;       // All of the cube.
  uint64_t divisible = 0;  // Not all of it, but some smaller cube in it may be.
};

class SeenSpace {
 public:
  explicit SeenSpace(const SceneState& scene);

  [[nodiscard]] float Side(int level) const { return std::ldexp(first_side_, level); }
  // The finest level whose cubes are at least this wide.
  [[nodiscard]] int LevelSpanning(float side) const;
  // Cubes near `place` are never narrower than this, so that floats tell them apart.
  [[nodiscard]] float LeastSide(Vec3 place) const;
  // How far from the true edge of seen space its cubes may end, near a place that is seen.
  [[nodiscard]] float GrainAt(Vec3 place) const;
  // How far it keeps from surfaces, beyond that.
  [[nodiscard]] float margin() const { return margin_; }
  // A camera sees nothing of the spot where it stands, but it is known to be free.
  [[nodiscard]] bool IsAtCamera(Vec3 point) const;

  // Of the `wanted` cubes from `first` on. Those no wider than `least_side` are not divisible.
  [[nodiscard]] SeenCubes Survey(const CubeKey& first, uint64_t wanted, float least_side) const;

 private:
  [[nodiscard]] float CameraRadius(const FrameCamera& camera) const;
  [[nodiscard]] float FinestIn(const FrameCamera& camera, Vec3 place) const;
  [[nodiscard]] SeenCubes SurveyFrame(const FrameSurface& frame, const CubeBlock& block,
                                      uint64_t wanted, float least_side) const;

  const SceneState& scene_;
  float margin_;
  float first_side_;  // Of the cubes at level 0.
};

}  // namespace splatcollide
