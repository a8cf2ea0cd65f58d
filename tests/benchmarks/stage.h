// The depth that frames and queries are measured on, and Bullet's view of it.
#pragma once

#include <btBulletCollisionCommon.h>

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

  Recording recording;
  size_t view_index;  // The 16th view, or the last.
  Vec3 up;
  float meter = 1;  // Larger in a scene whose median depth is beyond 3 units.
};

inline btVector3 ToBullet(Vec3 v) { return {v.x, v.y, v.z}; }
inline btTransform ToBullet(const Pose& pose) {
  const Quat& q = pose.rotation;
  return btTransform({q.x, q.y, q.z, q.w}, ToBullet(pose.position));
}

// What users of a physics engine do: a BVH over a mesh of every fourth pixel.
class BulletMesh {
 public:
  explicit BulletMesh(const RecordedView& view);

  [[nodiscard]] btCollisionShape& shape() { return *shape_; }
  [[nodiscard]] size_t triangle_count() const { return indices_.size() / 3; }

 private:
  std::vector<Vec3> vertices_;
  std::vector<int> indices_;
  std::optional<btTriangleIndexVertexArray> arrays_;
  std::optional<btBvhTriangleMeshShape> shape_;
};

void AddFrameRows(const Lazy<Stage>& stage, Suite& suite);
void AddQueryRows(const Lazy<Stage>& stage, Suite& suite);
void AddPairRows(Suite& suite);
void AddBodyRows(Suite& suite);
void AddCharacterRows(const Lazy<Stage>& stage, Suite& suite);

}  // namespace splatcollide::testing
