#include "splatcollide/snapshot.h"

#include "dynamics/world_codec.h"
#include "geometry/checks.h"
#include "geometry/shape_codec.h"
#include "snapshot/envelope.h"
#include "snapshot/scene_codec.h"

namespace splatcollide {
namespace {

void WriteRegistry(const ShapeRegistry& registry, ByteWriter& out) {
  out.Put(registry.next_id);
  out.Put<uint64_t>(registry.shapes.size());
  ShapeWriter shapes;
  for (const auto& [id, shape] : registry.shapes) {
    out.Put(id);
    shapes.Write(shape, out);
  }
}

ShapeRegistry ReadRegistry(ByteReader& in) {
  constexpr uint64_t kMaxId = uint64_t{1} << 53U;
  ShapeRegistry registry{.next_id = in.Get<uint64_t>()};
  in.Require(registry.next_id >= 1 && registry.next_id <= kMaxId, "a shape id is out of range");
  ShapeReader shapes;
  for (size_t i = in.GetCount(sizeof(uint64_t)); i > 0 && in.ok(); --i) {
    const auto id = in.Get<uint64_t>();
    const bool is_new = registry.shapes.emplace(id, shapes.Read(in)).second;
    in.Require(is_new && id >= 1 && id < registry.next_id, "a shape id is out of range");
  }
  return registry;
}

}  // namespace

std::string EncodeSnapshot(const Scene& scene, const World& world, const ShapeRegistry& registry) {
  ByteWriter out;
  WriteScene(scene, out);
  WriteRegistry(registry, out);
  WriteWorld(world, out);
  return SealSnapshot(out.bytes());
}

absl::StatusOr<Snapshot> DecodeSnapshot(std::string_view bytes, uint64_t max_bytes) {
  const absl::StatusOr<std::string> contents = UnsealSnapshot(bytes, max_bytes);
  SPLATCOLLIDE_RETURN_IF_ERROR(contents.status());
  ByteReader in(*contents);
  absl::StatusOr<Scene> scene = ReadScene(in, max_bytes);
  SPLATCOLLIDE_RETURN_IF_ERROR(scene.status());
  ShapeRegistry registry = ReadRegistry(in);
  absl::StatusOr<World> world = ReadWorld(in);
  if (!in.ok()) return DamagedSnapshot(in.problem());
  SPLATCOLLIDE_RETURN_IF_ERROR(world.status());
  if (in.remaining() > 0) return DamagedSnapshot("bytes follow its contents");
  return Snapshot{*std::move(scene), *std::move(world), std::move(registry)};
}

}  // namespace splatcollide
