// The octree is stored depth first: a byte for each cube says whether it is unknown, a branch or a
// brick. Voxels and normals are stored as they are packed, so those packings are part of the
// format.
#include "snapshot/field_codec.h"

#include <algorithm>

#include "geometry/codec.h"
#include "scene/field/field_draft.h"

namespace splatcollide {
namespace {

enum class Kind : uint8_t { kUnknown, kBranch, kBrick };

// In cubes from the origin; floats could not tell the voxels of a further one apart.
constexpr int32_t kMaxPlace = 1 << 22;
// In voxels: how far from its brick a surfel may lie.
constexpr float kMaxOverhang = 4;

void CodeKind(auto& io, auto& kind) { CodeChoice(io, kind, Kind::kUnknown, Kind::kBrick); }

void CodeHeader(auto& io, auto& field) {
  CodeWithin(io, field.base_spacing, 0, 1e6F);
  Expect(io, field.base_spacing == 0 || field.base_spacing >= 1e-7F, "a voxel is too small");
  CodeWithin(io, field.top_level, 0, CubeKey::kMaxLevel);
  CodeAll(io, field.revision, field.oldest_revision);
  CodeCount(io, field.removed, sizeof(CubeKey));
  for (auto& [key, revision] : field.removed) {
    CodeWithin(io, key.level, CubeKey::kMinLevel, CubeKey::kMaxLevel);
    for (auto* place : {&key.x, &key.y, &key.z}) CodeWithin(io, *place, -kMaxPlace, kMaxPlace);
    Code(io, revision);
  }
  Expect(io, field.base_spacing > 0 || field.removed.empty(), "its memory has no voxel size");
}

void CodeBrick(auto& io, auto& brick) {
  CodeAll(io, brick.revision, brick.last_seen_frame);
  CodeArray(io, brick.space);
}

void CodeShell(auto& io, auto& shell) {
  Code(io, shell.mask);
  CodeCount(io, shell.cells, sizeof(Cell), kCellSize);
  for (auto& cell : shell.cells) CodeArray(io, cell);
  CodeCount(io, shell.anchors, sizeof(PackedNormal), size_t{kCellSize} * kCellSize);
  int last = -1;
  for (auto& anchor : shell.anchors) {
    CodeAll(io, anchor.normal, anchor.voxel);
    CodeArray(io, anchor.offset);
    Expect(io,
           std::exchange(last, anchor.voxel) < anchor.voxel && last < kCellSize * kCellSize &&
               ((shell.mask >> (last / kCellSize)) & 1U) != 0,
           "an outline is not valid");
  }
  Expect(io, std::popcount(shell.mask) == std::ssize(shell.cells), "a brick's cells are not valid");
}

void CodeWitnesses(auto& io, auto& witnesses) {
  for (auto& viewpoint : witnesses.viewpoints) {
    CodeWithin(io, viewpoint.eye, kMaxCoordinate);
    CodeAll(io, viewpoint.voted, viewpoint.agreed);
  }
  CodeArray(io, witnesses.streaks);
  Code(io, witnesses.convincing);
}

void CodeBlock(auto& io, auto& block) {
  CodeAll(io, block.revision, block.spacing);
  CodeWithin(io, block.count, 1, kBlockSize);
  for (auto* lanes : {&block.x, &block.y, &block.z})
    CodeArray(io, std::span(*lanes).first(block.count));
  CodeArray(io, std::span(block.normals).first(block.count));
}

void WriteCube(const Node* node, ByteWriter& out) {
  const Kind kind =
      node == nullptr ? Kind::kUnknown : (node->is_brick ? Kind::kBrick : Kind::kBranch);
  CodeKind(out, kind);
  if (const Branch* branch = AsBranch(node)) {
    for (const auto& child : branch->children) WriteCube(child.get(), out);
  } else if (const Brick* brick = AsBrick(node)) {
    CodeBrick(out, *brick);
    if (CodeFlag(out, brick->shell != nullptr)) CodeShell(out, *brick->shell);
    if (CodeFlag(out, brick->witnesses != nullptr)) CodeWitnesses(out, *brick->witnesses);
    if (!CodeFlag(out, brick->surface != nullptr)) return;
    CodeCount(out, brick->surface->blocks, 1);
    for (const SurfelBlock& block : brick->surface->blocks) CodeBlock(out, block);
  }
}

std::shared_ptr<const BrickSurface> ReadSurface(const Field& field, const CubeKey& key,
                                                ByteReader& in) {
  const auto surface = std::make_shared<BrickSurface>();
  const float spacing = field.Spacing(key.level);
  const Aabb reach = Inflate(field.Bounds(key), kMaxOverhang * spacing);
  CodeCount(in, surface->blocks, sizeof(Surfel));
  for (SurfelBlock& block : surface->blocks) {
    block.x.fill(kNowhere);
    CodeBlock(in, block);
    int levels_up = 0;
    in.Require(std::frexp(block.spacing / spacing, &levels_up) == 0.5F && levels_up >= 1 &&
                   levels_up <= kBlockSide,
               "a surfel's spacing is not valid");
    for (int lane = 0; lane < block.count; ++lane) {
      in.Require(Contains(reach, block.Point(lane)), "a surfel lies outside its brick");
    }
  }
  if (!in.Require(!surface->blocks.empty(), "a surface has no surfels")) return nullptr;
  surface->Index();
  return surface;
}

void ReadCube(const CubeKey& key, ByteReader& in, FieldDraft& draft) {
  Kind kind{};
  CodeKind(in, kind);
  if (kind == Kind::kUnknown ||
      !in.Require(draft.field().base_spacing > 0 && key.level >= CubeKey::kMinLevel &&
                      std::max({std::abs(key.x), std::abs(key.y), std::abs(key.z)}) <= kMaxPlace,
                  "a cube of its memory is out of range") ||
      !in.Spend(kind == Kind::kBrick ? sizeof(Brick) : sizeof(Branch))) {
    return;
  }
  if (kind == Kind::kBranch) {
    for (int octant = 0; octant < 8; ++octant) ReadCube(key.Child(octant), in, draft);
    return;
  }
  Brick& brick = draft.Edit(key);
  CodeBrick(in, brick);
  if (CodeFlag(in) && in.Spend(sizeof(Shell))) {
    const auto shell = std::make_shared<Shell>();
    CodeShell(in, *shell);
    brick.shell = shell;
  }
  if (CodeFlag(in) && in.Spend(sizeof(Witnesses))) {
    const auto witnesses = std::make_shared<Witnesses>();
    CodeWitnesses(in, *witnesses);
    brick.witnesses = witnesses;
  }
  if (CodeFlag(in) && in.Spend(sizeof(BrickSurface))) {
    brick.surface = ReadSurface(draft.field(), key, in);
  }
}

}  // namespace

void WriteField(const Field& field, ByteWriter& out) {
  CodeHeader(out, field);
  for (const auto& top : field.root->children) WriteCube(top.get(), out);
}

std::shared_ptr<const Field> ReadField(ByteReader& in) {
  Field header;
  CodeHeader(in, header);
  FieldDraft draft(header, header.revision);
  for (int octant = 0; octant < 8; ++octant) ReadCube(header.TopKey(octant), in, draft);
  return draft.Publish();
}

}  // namespace splatcollide
