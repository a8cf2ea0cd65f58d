#include "exercise.h"

#include <cmath>
#include <vector>

#include "fuzz.h"

namespace splatcollide::fuzz {
namespace {

bool IsFinite(Vec3 v) { return std::isfinite(v.x) && std::isfinite(v.y) && std::isfinite(v.z); }

template <typename Answer>
void RequireNumbers(const std::vector<Answer>& answers) {
  for (const Answer& answer : answers) {
    Require(!std::isnan(answer.distance) && IsFinite(answer.normal) && IsFinite(answer.point),
            "answers are numbers");
  }
}

std::vector<PlacedShape> Probes(Vec3 around) {
  static const Shape hull =
      *Shape::Hull(std::vector<Vec3>{{0, 0, 0}, {0.2, 0, 0}, {0, 0.2, 0}, {0, 0, 0.2}});
  return {{*Shape::Sphere(0.1F), {around}},
          {*Shape::Box(Vec3(0.1F)), {around + Vec3(0.3, 0, 0)}},
          {hull, {around + Vec3(0, 0.3, -0.1)}}};
}

void Ask(const Scene& scene, const World& world, const std::vector<PlacedShape>& shapes) {
  const CancelCheck deadline = Deadline();
  std::vector<QueryResult> results(shapes.size());
  scene.Query(shapes, 0.2F, results, deadline).IgnoreError();
  world.Query(scene.settings(), shapes, 0.2F, {}, results, deadline).IgnoreError();
  RequireNumbers(results);

  std::vector<Ray> rays;
  for (const PlacedShape& placed : shapes) rays.push_back({Vec3(0), placed.pose.position});
  std::vector<Hit> hits(shapes.size());
  scene.Raycast(rays, hits, deadline).IgnoreError();
  world.Raycast(rays, {}, hits, deadline).IgnoreError();
  RequireNumbers(hits);
  scene.Sweep(shapes, std::vector(shapes.size(), Vec3(0.1, 0, 1)), hits, deadline).IgnoreError();
  RequireNumbers(hits);
}

}  // namespace

void AddBodies(const Scene& scene, World& world) {
  std::vector<BodyEdit> edits;
  for (const PlacedShape& placed : Probes({0, 0, 1.9})) edits.emplace_back(AddBody{placed});
  world.Edit(scene, edits).IgnoreError();
}

void Exercise(const Scene& scene, World& world, const ShapeRegistry& registry) {
  std::vector<PlacedShape> shapes = Probes({0, 0, 1.9});
  if (const Aabb& seen = scene.diagnostics().world_bounds; !seen.empty()) {
    Ask(scene, world, Probes((seen.min + seen.max) / 2.0F));
  }
  for (const auto& [id, shape] : registry.shapes) shapes.push_back({shape, {Vec3(0, 0, 2)}});
  Ask(scene, world, shapes);

  world.Step(scene, 0.01, 2, Deadline()).IgnoreError();
  for (const BodyState& body : world.States()) {
    Require(IsFinite(body.pose.position) && std::isfinite(body.pose.rotation.w) &&
                IsFinite(body.velocity) && IsFinite(body.angular_velocity),
            "bodies stay finite");
  }
  for (const float depth : scene.Preview(8).depth) Require(depth >= 0, "depth is 0 or more");
  if (const absl::StatusOr<Mesh> mesh = scene.ExportMesh(Deadline()); mesh.ok()) {
    Require(std::ranges::all_of(mesh->vertices, IsFinite), "vertices are finite");
    for (const auto& triangle : mesh->triangles) {
      Require(std::ranges::max(triangle) < mesh->vertices.size(), "triangles name vertices");
    }
  }

  const absl::StatusOr<Snapshot> copy =
      DecodeSnapshot(EncodeSnapshot(scene, world, registry), uint64_t{1} << 30U);
  Require(copy.ok(), "its own snapshot is accepted: " + copy.status().ToString());
}

}  // namespace splatcollide::fuzz
