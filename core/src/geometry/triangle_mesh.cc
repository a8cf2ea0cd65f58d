#include "geometry/triangle_mesh.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cfloat>

#include "geometry/checks.h"
#include "geometry/convex.h"

namespace splatcollide {
namespace {

using Indices = std::array<uint32_t, 3>;

absl::Status CheckMesh(std::span<const Vec3> vertices, std::span<const Indices> triangles) {
  if (vertices.size() > Shape::kMaxMeshVertices) {
    return Invalid("mesh vertices", absl::StrCat(vertices.size(), " rows long"),
                   absl::StrCat("at most ", Shape::kMaxMeshVertices, " rows"));
  }
  if (triangles.empty() || triangles.size() > Shape::kMaxMeshTriangles) {
    return Invalid("mesh triangles", absl::StrCat(triangles.size(), " rows long"),
                   absl::StrCat("1 to ", Shape::kMaxMeshTriangles, " rows"));
  }
  for (size_t row = 0; row < vertices.size(); ++row) {
    if (!IsCoordinate(vertices[row])) {
      return CheckCoordinate(RowField("mesh vertices", row), vertices[row]);
    }
  }
  for (size_t row = 0; row < triangles.size(); ++row) {
    if (std::ranges::max(triangles[row]) >= vertices.size()) {
      return Invalid(RowField("mesh triangles", row),
                     absl::StrCat("(", absl::StrJoin(triangles[row], ", "), ")"),
                     absl::StrCat("indices below the number of vertices, ", vertices.size()));
    }
  }
  return absl::OkStatus();
}

// False too if its height is lost in the rounding of its length.
bool HasArea(glm::dvec3 a, glm::dvec3 b, glm::dvec3 c) {
  const double longest_squared =
      std::max({glm::dot(b - a, b - a), glm::dot(c - b, c - b), glm::dot(a - c, a - c)});
  return glm::length(glm::cross(b - a, c - a)) > FLT_EPSILON * longest_squared;
}

}  // namespace

absl::StatusOr<Shape> BuildMesh(std::span<const Vec3> vertices, std::span<const Indices> triangles,
                                uint32_t skipped_before) {
  SPLATCOLLIDE_RETURN_IF_ERROR(CheckMesh(vertices, triangles));
  // A shape outlives the allowance, so its memory is only asked for here. Its holder counts it.
  const size_t bytes =
      vertices.size_bytes() + triangles.size_bytes() + BoxTree::MaxBytes(triangles.size());
  Allowance::TakeBytes(bytes);
  const absl::Cleanup give_back = [bytes] { Allowance::GiveBytes(bytes); };

  auto data = std::make_shared<ShapeData>();
  MeshSurface& mesh = data->mesh;
  mesh.vertices.assign(vertices.begin(), vertices.end());
  mesh.triangles.reserve(triangles.size());
  MeteredVector<BoxTree::Entry> entries;
  entries.reserve(triangles.size());
  for (const Indices& triangle : triangles) {
    Allowance::CountWork();
    const Vec3 a = vertices[triangle[0]];
    const Vec3 b = vertices[triangle[1]];
    const Vec3 c = vertices[triangle[2]];
    if (!HasArea(a, b, c)) continue;
    entries.push_back({Union(Union(Aabb{a, a}, b), c), static_cast<uint32_t>(entries.size())});
    mesh.triangles.push_back(triangle);
  }
  if (entries.empty()) {
    return Invalid("mesh triangles", absl::StrCat(triangles.size(), " rows with no area"),
                   "at least one triangle whose corners are not in a line");
  }
  mesh.triangles.shrink_to_fit();
  mesh.skipped = skipped_before + static_cast<uint32_t>(triangles.size() - entries.size());
  data->tree = BoxTree::Build(entries);
  data->bounds = data->tree.nodes[0].box;
  data->center = Center(data->bounds);
  float radius_squared = 0;
  for (const Indices& triangle : mesh.triangles) {
    for (const uint32_t index : triangle) {
      radius_squared = std::max(radius_squared, LengthSquared(vertices[index] - data->center));
    }
  }
  data->bounding_radius = std::sqrt(radius_squared);
  return ShapeData::MakeShape(ShapeKind::kTriangleMesh, std::move(data));
}

absl::StatusOr<Shape> Shape::TriangleMesh(std::span<const Vec3> vertices,
                                          std::span<const Indices> triangles) {
  return BuildMesh(vertices, triangles, 0);
}

std::span<const Vec3> Shape::mesh_vertices() const {
  return data_ != nullptr ? data_->mesh.vertices : std::span<const Vec3>();
}

std::span<const Indices> Shape::mesh_triangles() const {
  return data_ != nullptr ? data_->mesh.triangles : std::span<const Indices>();
}

size_t Shape::skipped_triangles() const { return data_ != nullptr ? data_->mesh.skipped : 0; }

}  // namespace splatcollide
