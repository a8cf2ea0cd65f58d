// Building triangle meshes.
#pragma once

#include "splatcollide/geometry.h"

namespace splatcollide {

// Shape::TriangleMesh, for triangles from which `skipped_before` were taken out already.
absl::StatusOr<Shape> BuildMesh(std::span<const Vec3> vertices,
                                std::span<const std::array<uint32_t, 3>> triangles,
                                uint32_t skipped_before);

}  // namespace splatcollide
