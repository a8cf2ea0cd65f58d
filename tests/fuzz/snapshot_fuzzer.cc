// Damages a real snapshot at one of three depths. Whatever is still accepted must be safe to use.
#include <zlib.h>

#include "exercise.h"
#include "fuzz.h"
#include "snapshot/envelope.h"
#include "support/analytic_scene.h"

namespace splatcollide::fuzz {
namespace {

constexpr uint64_t kMaxBytes = uint64_t{16} << 20U;

const testing::Rendering& Floor() {
  static const testing::Rendering floor = testing::AnalyticScene()
                                              .AddPlane({0, 0, 2}, {0, 0, -1})
                                              .Render({.width = 12, .height = 10, .focal = 20});
  return floor;
}

// Small, so that a patch at a random place often lands on structure rather than on bulk.
std::string MakeSnapshot() {
  SceneBuilder builder;
  Require(builder.Configure({.gravity = Vec3(0, 0, 10), .voxel_size = 0.1F}).ok() &&
              builder.Ingest(Floor().Frame()).ok(),
          "the scene is built");
  World world;
  AddBodies(builder.scene(), world);
  Require(world.Step(builder.scene(), 0.05).ok(), "the bodies land");
  const std::vector<PlacedShape> parts = {{*Shape::Capsule(0.1F, 0.1F)},
                                          {world.Shapes().back().shape}};
  return EncodeSnapshot(builder.scene(), world, {{{1, *Shape::Compound(parts)}}, 2});
}

// Each patch is a kind, a place counted from either end, and its new bytes.
std::string Patched(std::string bytes, Input& input) {
  while (!input.empty() && !bytes.empty()) {
    const uint8_t kind = input.Take();
    const size_t offset = input.Take<uint16_t>() % bytes.size();
    const size_t place = kind < 128 ? offset : bytes.size() - 1 - offset;
    if (kind % 8 == 7) {
      bytes.erase(place, input.Take());
    } else if (kind % 8 >= 4) {
      const float number = input.Number();
      bytes.replace(place, sizeof(number), reinterpret_cast<const char*>(&number), sizeof(number));
    } else {
      const std::string_view patch = input.Bytes(size_t{1} << (kind % 8U));
      bytes.replace(place, patch.size(), patch);
    }
  }
  return bytes;
}

std::string WithChecksum(std::string bytes) {
  const uint32_t sum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return bytes.append(reinterpret_cast<const char*>(&sum), sizeof(sum));
}

std::string Damaged(Input& input) {
  static const std::string sealed = MakeSnapshot();
  static const std::string contents = UnsealSnapshot(sealed, kMaxBytes)->contents;
  switch (input.Take() % 8) {
    case 0:
      return Patched(sealed, input);
    case 1:  // Inside the checksum.
      return WithChecksum(Patched(sealed.substr(0, sealed.size() - sizeof(uint32_t)), input));
    default:  // Inside the compression.
      return SealSnapshot(Patched(contents, input));
  }
}

void Run(Input input) {
  absl::StatusOr<Snapshot> snapshot = DecodeSnapshot(Damaged(input), kMaxBytes);
  if (!snapshot.ok()) return;
  Exercise(snapshot->scene, snapshot->world, snapshot->registry);
  SceneBuilder builder(snapshot->scene);
  Require(builder.Ingest(Floor().Frame(), snapshot->world.SupportRegions()).ok(),
          "a restored scene takes frames");
  Require(builder.Clear(Aabb{Vec3(0), Vec3(3)}).ok(), "a restored scene forgets");
  AddBodies(builder.scene(), snapshot->world);
  Exercise(builder.scene(), snapshot->world, {});
}

}  // namespace
}  // namespace splatcollide::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  splatcollide::fuzz::Run({data, size});
  return 0;
}
