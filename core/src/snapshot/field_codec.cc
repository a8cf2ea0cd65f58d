// The octree is stored depth first: a byte for each cube says whether it is unknown, a branch or a
// brick. Voxels and normals are stored as they are packed, so those packings are part of the
// format.
#include "snapshot/field_codec.h"

#include <algorithm>

#include "geometry/codec.h"
#include "scene/field/field_draft.h"
#include "scene/scene_state.h"
#include "snapshot/twins.h"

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

// The cells that were seen whole, those seen in part, and the voxels of each of the latter.
void CodeSeen(ByteWriter& out, const SeenVoxels& seen) {
  const uint64_t partial = seen.touched_cells() & ~seen.whole_cells();
  out.Put(seen.whole_cells());
  out.Put(partial);
  for (uint64_t cells = partial; cells != 0; cells &= cells - 1) {
    out.Put(seen.InCell(std::countr_zero(cells)));
  }
}

void CodeSeen(ByteReader& in, SeenVoxels& seen) {
  if (in.version() < 3) return;
  const auto whole = in.Get<uint64_t>();
  const auto partial = in.Get<uint64_t>();
  SeenVoxels::Words words{};
  for (int cell = 0; cell < kCellSize; ++cell) {
    if (((whole >> cell) & 1U) != 0) words[cell] = ~uint64_t{0};
    if (((partial >> cell) & 1U) != 0) words[cell] = in.Get<uint64_t>();
  }
  seen = SeenVoxels(words);
}

void CodeBrick(auto& io, auto& brick) {
  CodeAll(io, brick.revision, brick.last_seen_frame);
  CodeArray(io, brick.space);
  CodeSeen(io, brick.seen);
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

void WriteSurface(ByteWriter& out, const BrickSurface& surface) {
  CodeCount(out, surface.blocks, 1);
  for (const SurfelBlock& block : surface.blocks) CodeBlock(out, block);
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
    if (CodeFlag(out, brick->surface != nullptr)) WriteSurface(out, *brick->surface);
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

// The distinct nodes that the scene's relatives have at one cube.
using Kin = absl::InlinedVector<std::shared_ptr<const Node>, 4>;

Kin KinOfChild(const Kin& kin, int octant) {
  Kin children;
  for (const auto& node : kin) {
    const Branch* branch = AsBranch(node.get());
    if (branch == nullptr) continue;
    const auto& child = branch->children[octant];
    if (child && std::ranges::count(children, child) == 0) children.push_back(child);
  }
  return children;
}

// Reads one of a brick's optional parts, unless a brick of its kin has the same.
template <class Part>
void ReadPart(const Kin& kin, std::shared_ptr<const Part> Brick::* member, const auto& write,
              const auto& read, ByteReader& in, Brick& brick) {
  if (!CodeFlag(in)) return;
  TwinSearch search(in);
  for (const auto& node : kin) {
    const Brick* other = AsBrick(node.get());
    if (other == nullptr || other->revision != brick.revision) continue;
    const auto& part = other->*member;
    if (!search.Take(part.get(), [&](ByteWriter& out) { write(out, *part); })) continue;
    brick.*member = part;
    return;
  }
  if (in.Spend(sizeof(Part))) brick.*member = read();
}

template <class Part>
void ReadPlainPart(const Kin& kin, std::shared_ptr<const Part> Brick::* member, const auto& code,
                   ByteReader& in, Brick& brick) {
  const auto read = [&] {
    auto part = std::make_shared<Part>();
    code(in, *part);
    return part;
  };
  ReadPart(kin, member, code, read, in, brick);
}

std::shared_ptr<const Node> ReadBrick(const Field& field, const CubeKey& key, const Kin& kin,
                                      ByteReader& in) {
  const ByteReader start = in;
  Brick brick;
  CodeBrick(in, brick);
  ReadPlainPart(kin, &Brick::shell, [](auto& io, auto& part) { CodeShell(io, part); }, in, brick);
  ReadPlainPart(
      kin, &Brick::witnesses, [](auto& io, auto& part) { CodeWitnesses(io, part); }, in, brick);
  ReadPart(
      kin, &Brick::surface, WriteSurface, [&] { return ReadSurface(field, key, in); }, in, brick);
  for (const auto& node : kin) {
    const Brick* other = AsBrick(node.get());
    if (other != nullptr && other->last_seen_frame == brick.last_seen_frame &&
        other->shell == brick.shell && other->witnesses == brick.witnesses &&
        other->surface == brick.surface &&
        ComesNext(start, [&](ByteWriter& out) { CodeBrick(out, *other); })) {
      return node;
    }
  }
  if (!in.Spend(sizeof(Brick) + brick.seen.ByteSize())) return nullptr;
  brick.is_draft = true;
  return std::make_shared<Brick>(std::move(brick));
}

std::shared_ptr<const Branch> MakeBranch(Children children, const Kin& kin, ByteReader& in) {
  for (const auto& node : kin) {
    const Branch* other = AsBranch(node.get());
    if (other != nullptr && other->children == children) return {node, other};
  }
  in.Spend(sizeof(Branch));
  const auto branch = std::make_shared<Branch>();
  branch->is_draft = true;
  branch->children = std::move(children);
  return branch;
}

// A node that is not a relative's is a draft.
std::shared_ptr<const Node> ReadCube(const Field& field, const CubeKey& key, const Kin& kin,
                                     ByteReader& in) {
  Kind kind{};
  CodeKind(in, kind);
  if (kind == Kind::kUnknown ||
      !in.Require(field.base_spacing > 0 && key.level >= CubeKey::kMinLevel &&
                      std::max({std::abs(key.x), std::abs(key.y), std::abs(key.z)}) <= kMaxPlace,
                  "a cube of its memory is out of range")) {
    return nullptr;
  }
  if (kind == Kind::kBrick) return ReadBrick(field, key, kin, in);
  Children children;
  for (int octant = 0; octant < 8; ++octant) {
    children[octant] = ReadCube(field, key.Child(octant), KinOfChild(kin, octant), in);
  }
  return MakeBranch(std::move(children), kin, in);
}

// The root of `other`, raised or lowered so that its top cubes are those of `field`.
std::shared_ptr<const Branch> RootAtLevelOf(const Field& field, const Field& other) {
  if (other.top_level == field.top_level) return other.root;
  if (other.top_level < field.top_level) {
    FieldDraft raised(other, other.revision);
    raised.Cover(kBrickSide * other.Spacing(field.top_level - 1));
    return raised.field().top_level == field.top_level ? raised.Publish()->root : nullptr;
  }
  Field lowered = other;
  const auto root = std::make_shared<Branch>();
  root->is_draft = true;
  for (int octant = 0; octant < 8; ++octant) {
    const Branch* parent = AsBranch(other.Find(field.TopKey(octant).Ancestor(field.top_level + 1)));
    if (parent != nullptr) root->children[octant] = parent->children[octant];
  }
  lowered.root = root;
  return FieldDraft(lowered, other.revision).Publish()->root;
}

}  // namespace

void WriteField(const Field& field, ByteWriter& out) {
  CodeHeader(out, field);
  for (const auto& top : field.root->children) WriteCube(top.get(), out);
}

std::shared_ptr<const Field> ReadField(ByteReader& in, std::span<const Scene> relatives) {
  Field field;
  CodeHeader(in, field);
  Kin roots;
  for (const Scene& relative : relatives) {
    const Field& other = *relative.state().field;
    if (!in.ok() || other.base_spacing != field.base_spacing) continue;
    const std::shared_ptr<const Node> root = RootAtLevelOf(field, other);
    if (root && std::ranges::count(roots, root) == 0) roots.push_back(root);
  }
  Children tops;
  for (int octant = 0; octant < 8; ++octant) {
    tops[octant] = ReadCube(field, field.TopKey(octant), KinOfChild(roots, octant), in);
  }
  field.root = MakeBranch(std::move(tops), roots, in);
  return FieldDraft(field, field.revision).Publish();
}

}  // namespace splatcollide
