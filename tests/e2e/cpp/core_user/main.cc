// Uses the installed core with no server: a frame, a ray and a falling ball.
#include <cstdio>
#include <span>
#include <vector>

#include "splatcollide/world.h"

int main() {
  namespace sc = splatcollide;
  const std::vector<float> depth(size_t{128} * 128, 2);
  const sc::DepthFrame floor{.width = 128,
                             .height = 128,
                             .depth = {.bytes = std::as_bytes(std::span(depth))},
                             .camera = {.pose = {1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 2, 0, 0, 0, 1},
                                        .intrinsics = {100, 0, 64, 0, 100, 64, 0, 0, 1}}};
  sc::SceneBuilder builder;
  if (!builder.Ingest(floor).ok()) return 1;
  const sc::Scene scene = builder.scene();

  const sc::Ray ray{.origin = {0, 2, 0}, .direction = {0, -1, 0}};
  sc::Hit hit;
  if (!scene.Raycast({&ray, 1}, {&hit, 1}).ok()) return 1;

  sc::World world;
  const sc::BodyEdit ball = sc::AddBody{{*sc::Shape::Sphere(0.1F), {.position = {0, 1, 0}}}};
  if (!world.Edit(scene, {&ball, 1}).ok() || !world.Step(scene, 1.0 / 60, 120).ok()) return 1;
  std::printf("ray %.2f, ball %.2f\n", hit.distance, world.States().at(0).pose.position.y);
}
