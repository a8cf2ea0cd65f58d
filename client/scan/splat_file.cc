#include "scan/splat_file.h"

#include <array>
#include <bit>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "scan/files.h"
#include "scan/formats/gltf.h"
#include "scan/formats/sog.h"
#include "scan/formats/spz.h"

namespace splatcollide::scan {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxGitLfsPointerBytes = 1024;

static_assert(std::endian::native == std::endian::little);

struct DotSplatRecord {
  std::array<float, 3> center;
  std::array<float, 3> sigmas;
  std::array<uint8_t, 4> color;     // Red, green, blue, opacity.
  std::array<uint8_t, 4> rotation;  // 128 + 128 * (w, x, y, z).
};
static_assert(sizeof(DotSplatRecord) == 32);

// splat-transform needs Node.js 22. On an older one, npx would pick a release that turns scenes.
absl::Status NeedsConversion(const char* format, const char* options) {
  return Invalid(format, " is not read; convert it with: npx --yes -p node@22 -p ",
                 "@playcanvas/splat-transform@3.13.1 splat-transform FILE ", options, "scene.ply");
}

bool IsSogIndex(const fs::path& path) {
  return path.filename() == kSogIndex || path.filename() == kStreamedSogIndex;
}

// The formats that are decoded from memory.
absl::StatusOr<Splats> ReadWhole(
    const fs::path& path, absl::FunctionRef<absl::StatusOr<Splats>(std::string bytes)> decode) {
  auto bytes = ReadFile(path, kMaxBinaryMebibytes);
  if (!bytes.ok()) return bytes.status();
  return decode(*std::move(bytes));
}

absl::StatusOr<Splats> ReadFolder(const fs::path& path, std::optional<int> level) {
  for (const char* index : {kStreamedSogIndex, kSogIndex}) {
    const DiskFolder folder(path / index);
    if (folder.Has(index)) return ReadSog(folder, index, level);
  }
  return Invalid("the folder holds no ", kStreamedSogIndex, " or ", kSogIndex);
}

absl::StatusOr<Splats> ReadAnyFormat(const fs::path& path, std::optional<int> level) {
  if (std::error_code unreadable; fs::is_directory(path, unreadable)) {
    return ReadFolder(path, level);
  }
  auto input = OpenFile(path);
  if (!input.ok()) return input.status();
  std::string magic(4, '\0');
  magic.resize(input->rdbuf()->sgetn(magic.data(), static_cast<std::streamsize>(magic.size())));
  input->seekg(0);
  if (magic.empty()) return Invalid("the file is empty");
  if (magic == "ply\n" || magic == "ply\r") return ReadPly(*input);

  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  const auto read_spz = [](const std::string& bytes) { return ReadSpz(bytes); };
  const auto read_bundle = [&](std::string bytes) {
    return ReadBundledSog(std::move(bytes), level);
  };
  const auto read_gltf = [&](std::string bytes) {
    return ReadGltf(std::move(bytes), DiskFolder(path));
  };
  if (magic == "NGSP" || magic.starts_with("\x1F\x8B\x08")) return ReadWhole(path, read_spz);
  if (magic == "PK\x03\x04") return ReadWhole(path, read_bundle);
  if (magic == "glTF") return ReadWhole(path, read_gltf);
  if (magic == "vers" && BytesLeft(*input) < kMaxGitLfsPointerBytes) {
    return Invalid("this is a Git LFS pointer, not the scene; fetch the file with git lfs pull");
  }
  if (extension == ".spz") return ReadWhole(path, read_spz);
  if (extension == ".sog") return ReadWhole(path, read_bundle);
  if (extension == ".gltf" || extension == ".glb") return ReadWhole(path, read_gltf);
  if (extension == ".json") return ReadSog(DiskFolder(path), path.filename(), level);
  if (extension == ".ksplat") return NeedsConversion("KSPLAT", "");
  if (extension == ".lcc" || extension == ".lcc2") {
    // The converter turns an LCC scene about x, which this undoes.
    return NeedsConversion("LCC", "--rotate 90,0,0 --select-lod 0 ");
  }
  if (extension == ".splat") return ReadDotSplat(*input);
  if (extension == ".ply") return ReadPly(*input);
  return Invalid("the format is unknown; expected a .ply, .splat, .spz, .sog, .glb or .gltf file, ",
                 "or a SOG's ", kSogIndex, " or ", kStreamedSogIndex);
}

}  // namespace

absl::StatusOr<Splats> ReadDotSplat(std::istream& input) {
  const uint64_t bytes = BytesLeft(input);
  const uint64_t count = bytes / sizeof(DotSplatRecord);
  if (bytes % sizeof(DotSplatRecord) != 0) {
    return Invalid("the file is truncated or not a .splat: its ", bytes,
                   " bytes are not a multiple of 32");
  }
  if (count > kMaxSplats) return Invalid("it has ", count, " splats; the limit is ", kMaxSplats);
  Splats splats;
  splats.Reserve(count);
  for (uint64_t i = 0; i < count; ++i) {
    DotSplatRecord record;
    if (!input.read(reinterpret_cast<char*>(&record), sizeof(record))) {
      return Invalid("the file is truncated after ", i, " splats");
    }
    const auto part = [&](int index) { return static_cast<float>(record.rotation[index] - 128); };
    splats.Add({.center = {record.center[0], record.center[1], record.center[2]},
                .sigmas = {record.sigmas[0], record.sigmas[1], record.sigmas[2]},
                .rotation = {part(0), part(1), part(2), part(3)},
                .opacity = static_cast<float>(record.color[3]) / 255,
                .color = glm::vec3(record.color[0], record.color[1], record.color[2]) / 255.0F});
  }
  // With no header to check, nonsense is the only sign of another format.
  if (splats.invalid_count() > splats.size()) {
    return Invalid("this is not a .splat file: ", splats.invalid_count(), " of its ", count,
                   " records have NaN, infinite or negative values");
  }
  return splats;
}

absl::StatusOr<Splats> ReadSplatFile(const fs::path& path, std::optional<int> level_of_detail) {
  auto splats = ReadAnyFormat(path, level_of_detail);
  if (!splats.ok() || splats->size() > 0) return splats;
  if (splats->invalid_count() == 0) return Invalid("the file holds no splats");
  return Invalid("all of its ", splats->invalid_count(), " splats have NaN or impossible values");
}

std::string SceneName(const fs::path& path) {
  std::error_code unreadable;
  const fs::path whole = fs::absolute(path, unreadable).lexically_normal();
  return (IsSogIndex(whole) || !whole.has_filename() ? whole.parent_path() : whole).stem();
}

}  // namespace splatcollide::scan
