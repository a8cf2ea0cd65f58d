#include "splatcollide/snapshot.h"

#include "dynamics/character_codec.h"
#include "dynamics/world_codec.h"
#include "geometry/codec.h"
#include "geometry/shape_codec.h"
#include "snapshot/envelope.h"
#include "snapshot/scene_codec.h"
#include "snapshot/sections.h"
#include "splatcollide/sharing.h"

namespace splatcollide {
namespace {

constexpr std::string_view kSceneSection = "scene";
constexpr std::string_view kShapesSection = "shapes";
constexpr std::string_view kBodiesSection = "bodies";
constexpr std::string_view kCharactersSection = "characters";

using ShapeEntries = std::vector<std::pair<uint64_t, Shape>>;

void CodeRegistry(auto& io, auto& next_id, auto& entries) {
  constexpr uint64_t kMaxId = uint64_t{1} << 53U;
  CodeWithin(io, next_id, 1, kMaxId);
  CodeCount(io, entries, sizeof(uint64_t));
  ShapeCodec shapes;
  uint64_t last_id = 0;
  for (auto& [id, shape] : entries) {
    CodeWithin(io, id, last_id + 1, next_id - 1);
    shapes.Code(io, shape);
    last_id = id;
  }
}

ShapeRegistry ReadRegistry(ByteReader& in) {
  ShapeRegistry registry;
  ShapeEntries entries;
  CodeRegistry(in, registry.next_id, entries);
  constexpr size_t kLinkBytes = 4 * sizeof(void*);  // What a node of a map adds to its entry.
  if (in.Spend(entries.size() * kLinkBytes)) registry.shapes = {entries.begin(), entries.end()};
  return registry;
}

}  // namespace

std::string EncodeSnapshot(const Scene& scene, const World& world, const ShapeRegistry& registry) {
  ByteWriter out;
  WriteSection(out, kSceneSection, IfUnknown::kRefuse, [&] { WriteScene(scene, out); });
  WriteSection(out, kShapesSection, IfUnknown::kRefuse,
               [&] { CodeRegistry(out, registry.next_id, registry.shapes); });
  WriteSection(out, kBodiesSection, IfUnknown::kRefuse, [&] { WriteWorld(world, out); });
  if (world.character_count() > 0) {
    WriteSection(out, kCharactersSection, IfUnknown::kRefuse, [&] { WriteCharacters(world, out); });
  }
  return SealSnapshot(out.bytes());
}

absl::StatusOr<Snapshot> DecodeSnapshot(std::string_view bytes, uint64_t max_bytes) {
  return DecodeSnapshot(bytes, max_bytes, {});
}

absl::StatusOr<Snapshot> DecodeSnapshot(std::string_view bytes, uint64_t max_bytes,
                                        std::span<const Scene> relatives) {
  const absl::StatusOr<UnsealedSnapshot> unsealed = UnsealSnapshot(bytes, max_bytes);
  SPLATCOLLIDE_RETURN_IF_ERROR(unsealed.status());
  ByteReader in(unsealed->contents, unsealed->version, max_bytes);
  Snapshot snapshot;
  MeteredVector<Character> characters;
  const std::array<SectionReader, 4> readers{{
      {.name = kSceneSection, .read_fields = [&] { snapshot.scene = ReadScene(in, relatives); }},
      {.name = kShapesSection, .read_fields = [&] { snapshot.registry = ReadRegistry(in); }},
      {.name = kCharactersSection,
       .may_be_absent = true,
       .read_fields = [&] { characters = ReadCharacters(in); }},
      {.name = kBodiesSection, .read_fields = [&] { snapshot.world = ReadWorld(in, characters); }},
  }};
  SPLATCOLLIDE_RETURN_IF_ERROR(ReadSections(in, readers));
  return snapshot;
}

}  // namespace splatcollide
