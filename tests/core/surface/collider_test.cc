#include <gtest/gtest.h>

#include "splatcollide/surface.h"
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

TEST(ExportCollider, RefusesABadErrorAndTakesAnEmptyScene) {
  for (const float error : {-1.0F, NAN, kInfinity}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ExportCollider(Scene(), {.max_error = error}).status()));
  }
  EXPECT_TRUE(ExportCollider(Scene(), {.max_error = 1})->triangles.empty());
}

}  // namespace
}  // namespace splatcollide::testing
