// Cuts a mesh down to a region, and simplifies it with meshoptimizer (Kapoulkine), which collapses
// edges by Garland and Heckbert's quadric error.
#include <absl/container/flat_hash_map.h>
#include <meshoptimizer.h>

#include <algorithm>
#include <map>

#include "geometry/checks.h"
#include "geometry/math.h"
#include "geometry/parallel.h"
#include "splatcollide/surface.h"

namespace splatcollide {
namespace {

using Triangle = std::array<uint32_t, 3>;

// meshoptimizer sums squared distances in floats across the whole of what it is given, so it cannot
// see errors under about a thousandth of that extent. It gets one cube at a time, this many times
// the allowed error wide.
constexpr float kTileSizeInErrors = 256;

Vec3 CenterOf(const Mesh& mesh, const Triangle& triangle) {
  return (mesh.vertices[triangle[0]] + mesh.vertices[triangle[1]] + mesh.vertices[triangle[2]]) /
         3.0F;
}

// The mesh of some of `vertices`' triangles. `sources` gets each new vertex's old index.
Mesh Extract(const std::vector<Vec3>& vertices, std::vector<Triangle> triangles,
             std::vector<uint32_t>& sources) {
  Mesh part{.triangles = std::move(triangles)};
  absl::flat_hash_map<uint32_t, uint32_t> new_indices;
  for (Triangle& triangle : part.triangles) {
    for (uint32_t& corner : triangle) {
      const auto [entry, is_new] = new_indices.try_emplace(corner, sources.size());
      if (is_new) {
        sources.push_back(corner);
        part.vertices.push_back(vertices[corner]);
      }
      corner = entry->second;
    }
  }
  return part;
}

// The rim stays as it is, so the tile still meets its neighbours and no hole grows.
void SimplifyTile(const std::vector<Vec3>& vertices, float max_error,
                  std::vector<Triangle>& triangles) {
  std::vector<uint32_t> sources;
  const Mesh tile = Extract(vertices, triangles, sources);
  const float* positions = &tile.vertices[0].x;
  const float extent = meshopt_simplifyScale(positions, tile.vertices.size(), sizeof(Vec3));
  if (extent <= 0) return;
  const size_t corners =
      meshopt_simplify(triangles[0].data(), tile.triangles[0].data(), 3 * tile.triangles.size(),
                       positions, tile.vertices.size(), sizeof(Vec3), 0, max_error / extent,
                       meshopt_SimplifyLockBorder, nullptr);
  triangles.resize(corners / 3);
  for (Triangle& triangle : triangles) {
    for (uint32_t& corner : triangle) corner = sources[corner];
  }
}

absl::Status Simplify(Mesh& mesh, float max_error, const CancelCheck& cancelled) {
  std::map<std::array<double, 3>, std::vector<Triangle>> by_tile;
  for (const Triangle& triangle : mesh.triangles) {
    const glm::dvec3 tile =
        glm::floor(glm::dvec3(CenterOf(mesh, triangle)) / double{kTileSizeInErrors * max_error});
    by_tile[{tile.x, tile.y, tile.z}].push_back(triangle);
  }
  std::vector<std::vector<Triangle>> tiles;
  tiles.reserve(by_tile.size());
  for (auto& [key, triangles] : by_tile) tiles.push_back(std::move(triangles));
  const auto simplify = [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) SimplifyTile(mesh.vertices, max_error, tiles[i]);
  };
  SPLATCOLLIDE_RETURN_IF_ERROR(ForEachRange(tiles.size(), 1, cancelled, simplify));
  mesh.triangles.clear();
  for (const std::vector<Triangle>& tile : tiles) {
    mesh.triangles.insert(mesh.triangles.end(), tile.begin(), tile.end());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Mesh> ExportCollider(const Scene& scene, const ColliderOptions& options,
                                    const CancelCheck& cancelled) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckRange("max_error", options.max_error, 0, kMaxCoordinate));
  if (options.region) SPLATCOLLIDE_RETURN_IF_ERROR(CheckBounds("region", *options.region));
  absl::StatusOr<Mesh> mesh = scene.ExportMesh(cancelled);
  if (!mesh.ok() || (!options.region && options.max_error == 0)) return mesh;
  if (options.region) {
    std::erase_if(mesh->triangles, [&](const Triangle& triangle) {
      return !Contains(*options.region, CenterOf(*mesh, triangle));
    });
  }
  if (options.max_error > 0) {
    SPLATCOLLIDE_RETURN_IF_ERROR(Simplify(*mesh, options.max_error, cancelled));
  }
  std::vector<uint32_t> sources;
  return Extract(mesh->vertices, std::move(mesh->triangles), sources);
}

}  // namespace splatcollide
