// Shows the server a floor, asks about a sphere and drops a ball: drop_ball [ADDRESS]
#include <cstdio>
#include <cstdlib>
#include <utility>
#include <vector>

#include "splatcollide/client.h"

namespace sc = splatcollide::client;

template <typename T>
T Check(absl::StatusOr<T> result) {
  if (result.ok()) return *std::move(result);
  std::fprintf(stderr, "%s\n", result.status().ToString().c_str());
  std::exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  const auto client = Check(sc::Client::Connect(argc > 1 ? argv[1] : "127.0.0.1:50051"));
  const auto room = Check(client.OpenSession("cpp-example"));

  // A camera 2 m above the floor, looking straight down.
  const auto camera =
      sc::GsplatCamera({100, 0, 64, 0, 100, 64, 0, 0, 1}, {1, 0, 0, 0, 0, 0, 1, 0, 0, -1, 0, 2});
  const std::vector<float> depth(size_t{128} * 128, 2.0F);
  Check(room.PushFrame(sc::MakeFrame(128, 128, depth, camera)));

  const auto result = Check(room.QuerySpheres({{0, 0.08F, 0}}, {0.1F}));
  std::printf("%s, distance %.3f\n", State_Name(result.states[0]).c_str(), result.distances[0]);

  Check(room.AddBodies(sc::Sphere(0.1F), {{0, 1, 0}}));
  const auto world = Check(room.Step(1.0 / 60, 120));
  std::printf("the ball rests at y = %.2f\n", world.positions.back().y);
  return room.Close().ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
