#include <gtest/gtest.h>

#include <map>
#include <set>

#include "splatcollide/scene.h"
#include "support/random.h"
#include "support/room.h"

namespace splatcollide::testing {
namespace {

using glm::dvec3;

constexpr float kVoxel = 0.02F;

SceneBuilder Fuse(const std::vector<Rendering>& views,
                  const Settings& settings = {.voxel_size = kVoxel}) {
  SceneBuilder builder;
  EXPECT_TRUE(builder.Configure(settings).ok());
  for (const Rendering& view : views) EXPECT_TRUE(builder.Ingest(view.Frame()).ok());
  return builder;
}

// Views of a lone object from all sides.
std::vector<Rendering> Orbit(const AnalyticScene& scene, dvec3 center) {
  std::vector<Rendering> views;
  for (int i = 0; i < 8; ++i) {
    const dvec3 corner(i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1);
    views.push_back(scene.Render(WideView(center + 0.7 * corner, center)));
  }
  return views;
}

struct Measures {
  double worst_error = 0;  // Of vertices and the middles of triangles.
  double area = 0;
  double inward_area = 0;  // Of triangles that face the solid.
  size_t open_edges = 0;
};

Measures Measure(const Mesh& mesh, const AnalyticScene& truth) {
  Measures measures;
  std::map<std::pair<uint32_t, uint32_t>, int> windings;
  for (const auto& triangle : mesh.triangles) {
    const dvec3 a = mesh.vertices.at(triangle[0]);
    const dvec3 b = mesh.vertices.at(triangle[1]);
    const dvec3 c = mesh.vertices.at(triangle[2]);
    const dvec3 area = 0.5 * glm::cross(b - a, c - a);
    const dvec3 middle = (a + b + c) / 3.0;
    measures.area += glm::length(area);
    if (glm::dot(area, truth.Normal(middle)) < 0) measures.inward_area += glm::length(area);
    measures.worst_error = std::max(measures.worst_error, std::abs(truth.Distance(middle)));
    for (size_t i = 0; i < 3; ++i) {
      const uint32_t from = triangle[i];
      const uint32_t to = triangle[(i + 1) % 3];
      windings[std::minmax(from, to)] += from < to ? 1 : -1;
    }
  }
  for (const Vec3 vertex : mesh.vertices) {
    measures.worst_error = std::max(measures.worst_error, std::abs(truth.Distance(vertex)));
  }
  for (const auto& [edge, winding] : windings) measures.open_edges += winding != 0;
  return measures;
}

TEST(ExportMesh, ARoomIsWithinHalfAVoxelAndCoversWhatWasSeen) {
  const AnalyticScene room = FurnishedRoom();
  std::vector<Rendering> views;
  for (const View& wide : RingOfViews(12)) views.push_back(room.Render({wide.eye, wide.axes}));
  const Mesh mesh = *Fuse(views).scene().ExportMesh();
  const Measures measures = Measure(mesh, room);
  EXPECT_LT(measures.worst_error, kVoxel / 2);
  EXPECT_LT(measures.inward_area, 0.001 * measures.area);

  const auto cell_of = [](dvec3 point) {
    const glm::ivec3 cell(glm::floor(point / (2.0 * kVoxel) + 0.3));
    return std::array{cell.x, cell.y, cell.z};
  };
  std::set<std::array<int, 3>> meshed;
  for (const Vec3 vertex : mesh.vertices) meshed.insert(cell_of(vertex));
  Random random(1);
  int covered = 0;
  for (int i = 0; i < 5000; ++i) {
    const View& view = views[random.Below(views.size())].view;
    const dvec3 ray = view.RayThrough(int(random.Below(640)), int(random.Below(480)));
    covered += meshed.contains(cell_of(view.eye + room.Raycast(view.eye, ray) * ray));
  }
  EXPECT_GT(covered, 4900);
}

TEST(ExportMesh, SolidsSeenFromAllSidesAreWeldedAcrossBlocks) {
  const dvec3 center(0.01, 0.003, -0.005);  // Where eight blocks meet.
  const auto open_edges = [&](const AnalyticScene& solid, double area) {
    const Measures measures = Measure(*Fuse(Orbit(solid, center)).scene().ExportMesh(), solid);
    EXPECT_LT(measures.worst_error, kVoxel / 2);
    EXPECT_NEAR(measures.area, area, 0.05 * area);
    return measures.open_edges;
  };
  EXPECT_EQ(open_edges(AnalyticScene().AddBall(center, 0.4), 2.011), 0);
  // The tip of a sharp corner may lack a triangle.
  for (const glm::dquat turn : {glm::dquat(1, 0, 0, 0), glm::dquat(Random(1).Rotation())}) {
    EXPECT_LE(open_edges(AnalyticScene().AddBox(center, dvec3(0.253), turn), 1.536), 12);
  }
}

TEST(ExportMesh, ThinSlabsKeepBothSides) {
  Random random(2);
  for (int i = 0; i < 8; ++i) {
    const dvec3 center = random.InBox(-1, 1);
    const glm::dquat turn = i % 2 == 0 ? glm::dquat(1, 0, 0, 0) : glm::dquat(random.Rotation());
    const double thickness = 0.004 + 0.005 * i;
    AnalyticScene slab;
    slab.AddBox(center, {0.4, thickness / 2, 0.4}, turn);
    const Measures measures = Measure(*Fuse(Orbit(slab, center)).scene().ExportMesh(), slab);
    EXPECT_GT(measures.area - measures.inward_area, 0.92 * 2 * 0.64) << i;
    EXPECT_LT(measures.worst_error, thickness < kVoxel ? kVoxel : kVoxel / 2) << i;
  }
}

TEST(ExportMesh, OpenRimsGrowNoSkirts) {
  Random random(3);
  for (int i = 0; i < 4; ++i) {
    const glm::dquat turn = random.Rotation();
    AnalyticScene plate;
    plate.AddBox(dvec3(0), {0.4, 0.4, 0.001}, turn);
    const Mesh mesh =
        *Fuse({plate.Render(WideView(turn * dvec3(0, 0, 1), dvec3(0)))}).scene().ExportMesh();
    const Measures measures = Measure(mesh, plate);
    EXPECT_LT(measures.worst_error, kVoxel / 2);
    EXPECT_NEAR(measures.area, 0.62, 0.04);
    for (const Vec3 vertex : mesh.vertices) {
      ASSERT_NEAR((glm::inverse(turn) * dvec3(vertex)).z, 0.001, 0.002);
    }
  }
}

TEST(ExportMesh, AFloorSeenFromFarAndNearIsMeshedOnce) {
  AnalyticScene floor;
  floor.AddBox({0, -0.497, 0}, {2, 0.5, 2});
  const Rendering far = floor.Render(View::LookAt({0, 8, 0}, dvec3(0), {0, 0, 1}));
  const Rendering near = floor.Render(View::LookAt({0, 2, 0}, dvec3(0), {0, 0, 1}));
  const Measures coarse = Measure(*Fuse({far}).scene().ExportMesh(), floor);
  const Measures both = Measure(*Fuse({far, near}).scene().ExportMesh(), floor);
  EXPECT_NEAR(coarse.area, 16, 0.5);
  EXPECT_GE(both.area, coarse.area);
  EXPECT_LT(both.area, coarse.area + 0.8);
}

TEST(ExportMesh, WithMemoryOffTheFrameIsMeshedWithoutCrossingEdges) {
  AnalyticScene scene;
  scene.AddPlane({0, 0, 4}, {0, 0, -1}).AddBox({0, 0, 2}, {0.5, 0.5, 0.001});
  for (const double mirror : {1, -1}) {
    View view = WideView(dvec3(0), {0, 0, 1});
    view.axes[0] *= mirror;
    const Measures measures =
        Measure(*Fuse({scene.Render(view)}, {.memory = false}).scene().ExportMesh(), scene);
    EXPECT_LT(measures.worst_error, 1e-4);
    EXPECT_NEAR(measures.area, 8 * 6 - 4 + 1, 0.7);
    EXPECT_EQ(measures.inward_area, 0);
  }
}

TEST(ExportMesh, IsEmptyWithNothingSeenAndCanBeCancelled) {
  EXPECT_TRUE(Scene().ExportMesh()->triangles.empty());
  EXPECT_TRUE(Scene().ChangesSince(0)->blocks.empty());
  const Scene scene = Fuse(LookAround(EmptyRoom(), 1)).scene();
  EXPECT_TRUE(absl::IsCancelled(scene.ExportMesh([] { return true; }).status()));
}

// Follows a scene as a viewer would.
struct Follower {
  // Returns how many triangles that took.
  size_t CatchUp(const Scene& scene) {
    const SurfaceChanges changes = *scene.ChangesSince(revision);
    if (changes.reset) blocks.clear();
    size_t triangles = 0;
    for (const auto& [key, mesh] : changes.blocks) {
      triangles += mesh.triangles.size();
      blocks[key] = mesh.vertices;
      if (mesh.triangles.empty()) blocks.erase(key);
    }
    revision = changes.revision;
    return triangles;
  }

  uint64_t revision = 0;
  std::map<std::string, std::vector<Vec3>> blocks;
};

TEST(ChangesSince, KeepsAViewerEqualToAFreshOne) {
  SceneBuilder builder = Fuse({}, {.voxel_size = 0.01F});  // The far walls take a second level.
  Follower viewer;
  const auto catch_up = [&] {
    Follower fresh;
    const size_t all = fresh.CatchUp(builder.scene());
    const size_t sent = viewer.CatchUp(builder.scene());
    EXPECT_TRUE(viewer.blocks == fresh.blocks);
    return static_cast<double>(sent) / static_cast<double>(std::max<size_t>(all, 1));
  };
  for (const Rendering& view : LookAround(FurnishedRoom(), 3)) {
    ASSERT_TRUE(builder.Ingest(view.Frame()).ok());
    catch_up();
  }
  EXPECT_EQ(catch_up(), 0);
  ASSERT_TRUE(builder.Clear(Aabb{{-0.1F, -0.1F, -0.1F}, {0.1F, 0.1F, 0.1F}}).ok());
  const double share = catch_up();
  EXPECT_GT(share, 0);
  EXPECT_LT(share, 0.25);
  ASSERT_TRUE(builder.Clear(Aabb{{-9, -9, -9}, {0.33F, 9, 9}}).ok());
  catch_up();
  EXPECT_TRUE(builder.scene().ChangesSince(viewer.revision + 1)->reset);
  ASSERT_TRUE(builder.Clear().ok());
  catch_up();
  EXPECT_TRUE(viewer.blocks.empty());
}

}  // namespace
}  // namespace splatcollide::testing
