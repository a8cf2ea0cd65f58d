// Prints the C++ client's answers to the cases of languages.test.js, as the bits of floats.
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "splatcollide/client.h"

namespace {

namespace sc = splatcollide::client;

template <typename Value>
Value Checked(absl::StatusOr<Value> result) {
  if (result.ok()) return *std::move(result);
  std::cerr << result.status() << '\n';
  std::abort();
}

template <typename Row>
std::vector<Row> Read(const std::filesystem::path& file) {
  std::vector<Row> rows(std::filesystem::file_size(file) / sizeof(Row));
  std::ifstream(file, std::ios::binary)
      .read(static_cast<char*>(static_cast<void*>(rows.data())),
            static_cast<std::streamsize>(rows.size() * sizeof(Row)));
  return rows;
}

std::vector<double> ReadMatrix(const std::filesystem::path& file) {
  const std::vector<float> numbers = Read<float>(file);
  return {numbers.begin(), numbers.end()};
}

std::vector<float> Numbers(sc::Vec3 v) { return {v.x, v.y, v.z}; }
std::vector<float> Numbers(sc::Quat q) { return {q.x, q.y, q.z, q.w}; }
std::vector<float> Numbers(auto scalar) { return {static_cast<float>(scalar)}; }

void ShowColumn(const auto& column) {
  std::vector<uint32_t> bits;
  for (const auto& row : column) {
    for (const float number : Numbers(row)) bits.push_back(std::bit_cast<uint32_t>(number));
  }
  std::cout << absl::StrJoin(bits, " ") << '\n';
}

void Show(const auto&... columns) { (ShowColumn(columns), ...); }

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv, argv + argc);
  if (args.size() != 3) return 2;
  const std::filesystem::path folder = args[2];
  const auto a = Read<sc::Vec3>(folder / "a");
  const auto b = Read<sc::Vec3>(folder / "b");
  const auto radii = Read<float>(folder / "radii");
  const auto turns = Read<sc::Quat>(folder / "turns");
  const sc::Vec3 half_extents{0.125F, 0.25F, 0.0625F};

  const sc::Session room = Checked(Checked(sc::Client::Connect(args[1])).OpenSession("cpp"));
  const auto camera = sc::GsplatCamera(ReadMatrix(folder / "K"), ReadMatrix(folder / "viewmat"));
  Checked(room.PushFrame(sc::MakeFrame(120, 120, Read<float>(folder / "depth"), camera)));
  sc::QueryOptions wide;
  wide.margin = 0.25F;
  for (const sc::QueryResult& r :
       {Checked(room.QueryPoints(a)), Checked(room.QuerySpheres(a, radii, wide)),
        Checked(room.QueryBoxes(a, {half_extents}, turns)),
        Checked(room.QueryCapsules(a, b, radii))}) {
    Show(r.states, r.collisions, r.distances, r.normals, r.points);
  }
  const sc::RayHits h = Checked(room.Raycast(a, b));
  Show(h.hits, h.distances, h.normals, h.points);

  sc::BodyOptions bouncy;
  bouncy.restitution = 0.5F;
  sc::BodyOptions turned;
  turned.rotations = turns;
  Checked(room.AddBodies(sc::Sphere(0.125F), a, bouncy));
  Checked(room.AddBodies(sc::Box(half_extents), b, turned));
  const sc::StepResult s = Checked(room.Step(1.0 / 60, 30));
  Show(s.ids, s.positions, s.rotations, s.velocities, s.asleep);
}
