#include "scan/splat_file.h"

#include <array>
#include <bit>

#include "absl/strings/ascii.h"
#include "scan/files.h"

namespace splatcollide::scan {
namespace {

static_assert(std::endian::native == std::endian::little);

struct DotSplatRecord {
  std::array<float, 3> center;
  std::array<float, 3> sigmas;
  std::array<uint8_t, 4> color;     // Red, green, blue, opacity.
  std::array<uint8_t, 4> rotation;  // 128 + 128 * (w, x, y, z).
};
static_assert(sizeof(DotSplatRecord) == 32);

absl::StatusOr<Splats> ReadAnyFormat(std::istream& input, const std::filesystem::path& path) {
  std::string magic(4, '\0');
  magic.resize(input.rdbuf()->sgetn(magic.data(), static_cast<std::streamsize>(magic.size())));
  input.seekg(0);
  if (magic.empty()) return Invalid("the file is empty");
  if (magic == "ply\n" || magic == "ply\r") return ReadPly(input);

  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  const bool gzip = magic.starts_with("\x1F\x8B\x08");
  if (gzip && extension == ".gz") return Invalid("this is a gzip archive; unpack it with gunzip");
  if (gzip || magic == "NGSP" || extension == ".spz") return NeedsConversion("SPZ");
  if (magic == "PK\x03\x04" && extension == ".zip") {
    return Invalid("this is a ZIP archive; unpack it");
  }
  if (magic == "PK\x03\x04" || extension == ".sog" || path.filename() == "meta.json") {
    return NeedsConversion("SOG");
  }
  if (extension == ".ksplat") return NeedsConversion("KSPLAT");
  if (extension == ".splat") return ReadDotSplat(input);
  if (extension == ".ply") return ReadPly(input);
  return Invalid("the format is unknown; expected a 3DGS .ply or a .splat file");
}

}  // namespace

absl::Status NeedsConversion(const char* format) {
  return Invalid("this is a ", format, " file; convert it to a plain .ply with splat-transform: ",
                 "npx @playcanvas/splat-transform FILE scene.ply");
}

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
                .opacity = static_cast<float>(record.color[3]) / 255});
  }
  // With no header to check, nonsense is the only sign of another format.
  if (splats.invalid_count() > splats.size()) {
    return Invalid("this is not a .splat file: ", splats.invalid_count(), " of its ", count,
                   " records have NaN, infinite or negative values");
  }
  return splats;
}

absl::StatusOr<Splats> ReadSplatFile(const std::filesystem::path& path) {
  auto file = OpenFile(path);
  if (!file.ok()) return file.status();
  auto splats = ReadAnyFormat(*file, path);
  if (!splats.ok() || splats->size() > 0) return splats;
  if (splats->invalid_count() == 0) return Invalid("the file holds no splats");
  return Invalid("all of its ", splats->invalid_count(), " splats have NaN or impossible values");
}

}  // namespace splatcollide::scan
