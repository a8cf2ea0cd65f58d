// Our types as Jolt's. All that includes this is built only where CMake finds Jolt.
#pragma once

// clang-format off: Jolt.h must come before its other headers.
#include <Jolt/Jolt.h>
// clang-format on
#include <Jolt/Physics/Collision/Shape/Shape.h>

#include "benchmarks/peers.h"

namespace splatcollide::testing {

// Must come before any other use of Jolt. It may be called again.
void StartJolt();

inline JPH::Vec3 ToJolt(Vec3 v) { return {v.x, v.y, v.z}; }
inline JPH::Quat ToJolt(const Quat& q) { return {q.x, q.y, q.z, q.w}; }
inline JPH::Mat44 ToJolt(const Pose& pose) {
  return JPH::Mat44::sRotationTranslation(ToJolt(pose.rotation), ToJolt(pose.position));
}
JPH::Ref<JPH::Shape> ToJolt(const Shape& shape);
JPH::Ref<JPH::Shape> ToJolt(const Mesh& mesh, Tuning tuning);

}  // namespace splatcollide::testing
