// Neighbouring rows of a batch share their searches. That must change no bit of any answer.
#include "scene_helpers.h"
#include "support/random.h"
#include "support/room.h"
#include "support/simd_targets.h"

namespace splatcollide::testing {
namespace {

// `noise` is the greatest error of a pixel, as a share of its depth.
Scene Room(float noise, Random& random) {
  SceneBuilder builder;
  for (Rendering& view : LookAround(FurnishedRoom(), 4)) {
    for (float& depth : view.depth) depth *= 1 + noise * random.Uniform(-1, 1);
    Show(builder, view);
  }
  return builder.scene();
}

// Casts the rays, and asks about a shape near each hit.
void ExpectAnswersAsIfAlone(const Scene& scene, const std::vector<Ray>& rays, Random& random) {
  std::vector<Hit> hits(rays.size());
  ASSERT_TRUE(scene.Raycast(rays, hits).ok());
  std::vector<PlacedShape> shapes;
  for (size_t row = 0; row < rays.size(); ++row) {
    const Hit alone = Cast(scene, rays[row]);
    ASSERT_TRUE(alone.distance == hits[row].distance && alone.normal == hits[row].normal) << row;
    if (!alone.hit) continue;
    shapes.push_back({row % 4 == 0 ? *Shape::Box(Vec3(0.05)) : *Shape::Sphere(0.05F),
                      {alone.point + random.InBox(-0.15F, 0.15F), random.Rotation()}});
  }
  ASSERT_GT(shapes.size(), rays.size() / 2);
  std::vector<QueryResult> results(shapes.size());
  ASSERT_TRUE(scene.Query(shapes, 0.05F, results).ok());
  for (size_t row = 0; row < shapes.size(); ++row) {
    const QueryResult alone = Ask(scene, shapes[row]);
    ASSERT_TRUE(alone.state == results[row].state && alone.distance == results[row].distance)
        << row;
  }
}

std::vector<Ray> RaysOfImage(int step) {
  const View view = WideView({1.5, 1.2, 1}, {-1, 0.3, 0});
  std::vector<Ray> rays;
  for (int pixel = 0; pixel < view.width * view.height; pixel += step) {
    rays.push_back({view.eye, view.RayThrough(pixel % view.width, pixel / view.width)});
  }
  return rays;
}

TEST(BundleTest, NeighbouringRowsAnswerAsIfAlone) {
  Random random(2);
  ExpectAnswersAsIfAlone(Room(0, random), RaysOfImage(7), random);
}

TEST(BundleTest, RowsOfAnyKindAnswerAsIfAloneOnNoisyDepthAndEverySimdTarget) {
  Random random(3);
  const Scene scene = Room(0.01F, random);
  std::vector<Ray> parallel, scattered;
  for (int i = 0; i < 2001; ++i) {
    const Vec3 origin = Vec3(0, 1.2, 0) + random.InBox(-0.8F, 0.8F);
    parallel.push_back({origin, {0, -1, 0}, random.Uniform(0.5F, 4)});
    scattered.push_back({origin, random.Direction() - Vec3(0, 0.5, 0)});
  }
  ForEachSimdTarget([&](const char* target) {
    SCOPED_TRACE(target);
    for (const std::vector<Ray>& rays : {RaysOfImage(61), parallel, scattered}) {
      ExpectAnswersAsIfAlone(scene, rays, random);
    }
  });
}

}  // namespace
}  // namespace splatcollide::testing
