#include <gtest/gtest.h>

#include "splatcollide/surface.h"
#include "support/random.h"
#include "surface_helpers.h"

namespace splatcollide::testing {
namespace {

Vec3 CenterOf(const Mesh& mesh, const std::array<uint32_t, 3>& corners) {
  return (mesh.vertices.at(corners[0]) + mesh.vertices.at(corners[1]) +
          mesh.vertices.at(corners[2])) /
         3.0F;
}

double Area(const Mesh& mesh) {
  double area = 0;
  for (const auto& [a, b, c] : mesh.triangles) {
    const Vec3 corner = mesh.vertices.at(a);
    area += glm::length(glm::cross(mesh.vertices.at(b) - corner, mesh.vertices.at(c) - corner)) / 2;
  }
  return area;
}

TEST(ExportCollider, SimplifiesWithinTheErrorAndCutsToARegion) {
  const AnalyticScene room = FurnishedRoom();
  const Scene scene = RememberedRoom(room);
  const Mesh whole = *ExportCollider(scene, {});
  const auto worst_error = [&](const Mesh& mesh) {
    double worst = 0;
    for (const auto& triangle : mesh.triangles) {
      worst = std::max(worst, std::abs(room.Distance(CenterOf(mesh, triangle))));
    }
    return worst;
  };
  const Mesh simple = *ExportCollider(scene, {.max_error = 0.02F});
  EXPECT_LT(simple.triangles.size(), whole.triangles.size() / 5);
  EXPECT_LT(worst_error(simple), worst_error(whole) + 0.02);
  EXPECT_NEAR(Area(simple), Area(whole), 0.02 * Area(whole));

  const Mesh left = *ExportCollider(scene, {.region = Aabb{Vec3(-9), {0.123F, 9, 9}}});
  const Mesh right = *ExportCollider(scene, {.region = Aabb{{0.123F, -9, -9}, Vec3(9)}});
  EXPECT_EQ(left.triangles.size() + right.triangles.size(), whole.triangles.size());
  EXPECT_NEAR(Area(left), Area(whole) / 2, 0.15 * Area(whole));
  for (const Vec3& vertex : left.vertices) ASSERT_LT(vertex.x, 0.3F);
}

// Whether a triangle lies over or under the point.
bool Covers(const Mesh& mesh, double x, double z) {
  return std::ranges::any_of(mesh.triangles, [&](const std::array<uint32_t, 3>& corners) {
    for (size_t i = 0; i < 3; ++i) {
      const glm::dvec3 from = mesh.vertices.at(corners[i]);
      const glm::dvec3 to = mesh.vertices.at(corners[(i + 1) % 3]);
      if (glm::cross(to - from, glm::dvec3(x, 0, z) - from).y < 0) return false;
    }
    return true;
  });
}

TEST(ExportCollider, OpensNoSeamBetweenTilesOrBetweenFineAndCoarseSurface) {
  AnalyticScene floor;
  floor.AddBox({0, -0.497, 0}, {3, 0.5, 3});
  SceneBuilder builder;
  for (const glm::dvec3 eye : {glm::dvec3(0, 12, 0), {0.3, 2, 0.2}, {-0.5, 0.7, 0.4}}) {
    const View view = View::LookAt(eye, {eye.x, 0, eye.z}, {0.6, 0, 0.8});
    ASSERT_TRUE(builder.Ingest(floor.Render(view).Frame()).ok());
  }
  Random random(1);
  for (const float max_error : {0.005F, 0.02F, 0.1F}) {
    const Mesh mesh = *ExportCollider(builder.scene(), {.max_error = max_error});
    for (int i = 0; i < 5000; ++i) {
      const Vec3 spot = random.InBox(-2.5F, 2.5F);
      ASSERT_TRUE(Covers(mesh, spot.x, spot.z)) << spot.x << ", " << spot.z << " at " << max_error;
    }
  }
}

TEST(ExportCollider, RefusesABadErrorAndTakesAnEmptyScene) {
  for (const float error : {-1.0F, NAN, kInfinity}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ExportCollider(Scene(), {.max_error = error}).status()));
  }
  EXPECT_TRUE(ExportCollider(Scene(), {.max_error = 1})->triangles.empty());
}

}  // namespace
}  // namespace splatcollide::testing
