// A header, then one column of bytes for each attribute. Versions 2 and 3 are gzipped whole.
// Version 4 has a plain header and a table of Zstandard streams, one a column.
#include "scan/formats/spz.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "scan/formats/packing.h"

namespace splatcollide::scan {
namespace {

struct Header {
  std::array<char, 4> magic;
  uint32_t version;
  uint32_t count;
  uint8_t harmonics_degree;
  uint8_t fractional_bits;
  uint8_t flags;
  uint8_t stream_count;  // From version 4.
};
static_assert(sizeof(Header) == 16);

enum Column { kCenters, kOpacities, kColors, kScales, kRotations, kHarmonics, kColumnCount };
using Columns = std::array<std::vector<uint8_t>, kHarmonics>;  // Harmonics are not kept.

template <typename T>
T Load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

uint64_t ColumnBytes(const Header& header, int column) {
  const int harmonics = (header.harmonics_degree + 1) * (header.harmonics_degree + 1) - 1;
  const std::array<int, kColumnCount> widths = {
      9, 1, 3, 3, header.version == 2 ? 3 : 4, 3 * harmonics};
  return uint64_t{header.count} * widths[column];
}

absl::Status CheckHeader(const Header& header, uint32_t first_version, uint32_t last_version,
                         size_t file_bytes) {
  if (header.version < first_version || header.version > last_version) {
    return Invalid("its SPZ version is ", header.version, "; expected 2 or 3 with gzip, or 4");
  }
  if (header.harmonics_degree > 4) {
    return Invalid("its degree of harmonics is ", header.harmonics_degree, "; expected 0 to 4");
  }
  if (header.fractional_bits > 24) {
    return Invalid("its positions have ", header.fractional_bits,
                   " fractional bits; expected 0 to 24");
  }
  return CheckSplatCount(header.count, file_bytes);
}

// Memory is taken a piece at a time, so that it follows what a file holds and not what it claims.
constexpr uint64_t kPieceBytes = 1 << 20;

Splat Unpack(const Header& header, const Columns& columns, size_t index) {
  const auto triple = [&](Column column) {
    const uint8_t* bytes = &columns[column][3 * index];
    return glm::vec3(bytes[0], bytes[1], bytes[2]);
  };
  constexpr float kColorScale = 0.15F;
  Splat splat{.sigmas = glm::exp(triple(kScales) / 16.0F - 10.0F),
              .opacity = Fraction(columns[kOpacities][index], 0, 8),
              .color = ColorOfHarmonic((triple(kColors) / 255.0F - 0.5F) / kColorScale)};
  for (int axis = 0; axis < 3; ++axis) {
    const uint8_t* bytes = &columns[kCenters][9 * index + 3 * static_cast<size_t>(axis)];
    const int fixed = bytes[0] + 0x100 * bytes[1] + 0x10000 * static_cast<int8_t>(bytes[2]);
    splat.center[axis] = std::ldexp(static_cast<float>(fixed), -header.fractional_bits);
  }
  glm::vec4 xyzw;
  if (header.version == 2) {
    xyzw = RestoreDroppedPart(triple(kRotations) / 127.5F - 1.0F, 3);
  } else {
    // Which part is largest, then a sign and nine bits for each of the others.
    const auto word = Load<uint32_t>(&columns[kRotations][4 * index]);
    const auto part = [&](int shift) {
      return ((word >> (shift + 9) & 1) != 0 ? -1.0F : 1.0F) * Fraction(word, shift, 9);
    };
    xyzw = RestoreDroppedPart(glm::vec3(part(20), part(10), part(0)) / std::sqrt(2.0F), word >> 30);
  }
  splat.rotation = {xyzw.w, xyzw.x, xyzw.y, xyzw.z};
  return splat;
}

Splats Unpack(const Header& header, const Columns& columns) {
  Splats splats;
  splats.Reserve(header.count);
  for (size_t i = 0; i < header.count; ++i) splats.Add(Unpack(header, columns, i));
  return splats;
}

// Appends up to `size` bytes to `kept`, if given, and returns how many there were.
absl::StatusOr<uint64_t> Inflate(z_stream& stream, uint64_t size, std::vector<uint8_t>* kept) {
  std::vector<uint8_t> piece(std::min(size, kPieceBytes));
  uint64_t done = 0;
  for (int result = Z_OK; done < size && result != Z_STREAM_END;) {
    const auto wanted = static_cast<uInt>(std::min(size - done, kPieceBytes));
    stream.next_out = piece.data();
    stream.avail_out = wanted;
    result = inflate(&stream, Z_NO_FLUSH);
    if (result == Z_BUF_ERROR) return Invalid("the file is truncated");
    if (result != Z_OK && result != Z_STREAM_END) return Invalid("its gzip data are corrupt");
    if (kept != nullptr) kept->insert(kept->end(), piece.data(), stream.next_out);
    done += wanted - stream.avail_out;
  }
  return done;
}

absl::StatusOr<Splats> ReadGzipped(std::string_view file) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(file.data()),
                  .avail_in = static_cast<uInt>(file.size())};
  constexpr int kGzipWindow = 16 + MAX_WBITS;
  if (inflateInit2(&stream, kGzipWindow) != Z_OK) throw std::bad_alloc();
  const absl::Cleanup end = [&] { inflateEnd(&stream); };

  std::vector<uint8_t> start;
  SCAN_RETURN_IF_ERROR(Inflate(stream, sizeof(Header), &start).status());
  if (!std::string(start.begin(), start.end()).starts_with("NGSP")) {
    return Invalid("this is a gzip archive but no SPZ file; unpack it with gunzip");
  }
  if (start.size() < sizeof(Header)) return Invalid("the SPZ header is truncated");
  const auto header = Load<Header>(start.data());
  SCAN_RETURN_IF_ERROR(CheckHeader(header, 2, 3, file.size()));
  Columns columns;
  for (int column = 0; column < kColumnCount; ++column) {
    const uint64_t size = ColumnBytes(header, column);
    const auto read = Inflate(stream, size, column == kHarmonics ? nullptr : &columns[column]);
    if (!read.ok()) return read.status();
    if (*read < size) return Invalid("it holds fewer than the ", header.count, " splats it claims");
  }
  // Reading to the end checks the checksum.
  const auto extra = Inflate(stream, kPieceBytes, nullptr);
  if (!extra.ok()) return extra.status();
  constexpr uint8_t kHasExtensions = 2;
  if (*extra > 0 && (header.flags & kHasExtensions) == 0) {
    return Invalid("it holds more than the ", header.count, " splats it claims");
  }
  return Unpack(header, columns);
}

absl::StatusOr<std::vector<uint8_t>> Decompress(std::string_view stream, uint64_t size) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (context == nullptr) throw std::bad_alloc();
  ZSTD_inBuffer in{stream.data(), stream.size(), 0};
  std::vector<uint8_t> bytes;
  ZSTD_outBuffer out{};
  size_t pending = 1;
  // One spare byte shows a stream that is too long.
  while (pending != 0 && out.pos == out.size && out.pos <= size) {
    bytes.resize(std::min(size + 1, out.pos + kPieceBytes));
    out = {bytes.data(), bytes.size(), out.pos};
    pending = ZSTD_decompressStream(context.get(), &out, &in);
    if (ZSTD_isError(pending) != 0) return Invalid("its Zstandard data are corrupt");
  }
  if (pending != 0 || out.pos != size) return Invalid("a stream is not the size that it claims");
  return bytes;
}

absl::StatusOr<Splats> ReadStreams(std::string_view file) {
  struct TableEntry {
    uint64_t stored_bytes;
    uint64_t bytes;
  };
  constexpr size_t kHeaderBytes = 32;
  if (file.size() < kHeaderBytes) return Invalid("the SPZ header is truncated");
  const auto header = Load<Header>(file.data());
  SCAN_RETURN_IF_ERROR(CheckHeader(header, 4, 4, file.size()));
  const int stream_count = header.harmonics_degree == 0 ? kHarmonics : kColumnCount;
  if (header.stream_count != stream_count) {
    return Invalid("it has ", header.stream_count, " streams; expected ", stream_count);
  }
  const uint64_t table = Load<uint32_t>(file.data() + sizeof(Header));
  uint64_t next = table + stream_count * sizeof(TableEntry);
  if (next > file.size()) return Invalid("the file is truncated before its streams");
  Columns columns;
  for (int column = 0; column < stream_count; ++column) {
    const auto entry = Load<TableEntry>(file.data() + table + column * sizeof(TableEntry));
    if (entry.bytes != ColumnBytes(header, column)) {
      return Invalid("stream ", column, " claims ", entry.bytes, " bytes; ", header.count,
                     " splats need ", ColumnBytes(header, column));
    }
    if (entry.stored_bytes > file.size() - next) return Invalid("the file is truncated");
    if (column == kHarmonics) break;
    auto bytes = Decompress(file.substr(next, entry.stored_bytes), entry.bytes);
    if (!bytes.ok()) return bytes.status();
    columns[column] = *std::move(bytes);
    next += entry.stored_bytes;
  }
  return Unpack(header, columns);
}

}  // namespace

absl::StatusOr<Splats> ReadSpz(std::string_view file) {
  if (file.starts_with("NGSP")) return ReadStreams(file);
  if (file.starts_with("\x1F\x8B")) return ReadGzipped(file);
  return Invalid("this is not an SPZ file: it starts with ", Quote(file.substr(0, 4)));
}

}  // namespace splatcollide::scan
