#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>

#include "splatcollide/world.h"
#include "support/analytic_scene.h"

namespace {

std::atomic<size_t> allocations = 0;

}  // namespace

// Out of line, or the compiler takes the inlined free for a mismatch with new.
[[gnu::noinline]] void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes + 1)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return operator new(bytes); }

namespace splatcollide::testing {
namespace {

TEST(SteadyStep, AllocatesNothing) {
  SceneBuilder builder;
  const Rendering floor =
      AnalyticScene().AddPlane({0, 0, 0}, {0, 1, 0}).Render(View::LookAt({0, 4, 3}, {0, 0, 0}));
  ASSERT_TRUE(builder.Ingest(floor.Frame()).ok());
  const Scene scene = builder.scene();

  // Stacks of a ball on a cube that glide over the floor, so that contacts are found anew.
  std::vector<BodyEdit> edits;
  for (int i = 0; i < 200; ++i) {
    const Shape shape = i % 2 == 0 ? *Shape::Box(Vec3(0.04F)) : *Shape::Sphere(0.04F);
    const Vec3 place = Vec3(glm::ivec3(i / 2 % 10, 0, i / 20)) * 0.2F - Vec3(1, 0, 1);
    edits.emplace_back(AddBody{{shape, {place + Vec3(0, i % 2 == 0 ? 0.04 : 0.12, 0)}},
                               {.velocity = Vec3(0.2, 0, 0), .friction = 0, .can_sleep = false}});
  }
  World world;
  ASSERT_TRUE(world.Edit(scene, edits).ok());
  ASSERT_TRUE(world.Step(scene, 1.0 / 60, 60).ok());

  const size_t before = allocations;
  ASSERT_GT(before, 0);
  for (int i = 0; i < 60; ++i) ASSERT_TRUE(world.Step(scene, 1.0 / 60).ok());
  EXPECT_EQ(allocations, before);
}

}  // namespace
}  // namespace splatcollide::testing
