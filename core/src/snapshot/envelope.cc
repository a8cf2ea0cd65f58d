#include "snapshot/envelope.h"

#include <absl/strings/str_cat.h>
#include <zlib.h>
#include <zstd.h>

#include <new>

#include "geometry/bytes.h"

namespace splatcollide {
namespace {

constexpr std::string_view kMagic = "SPLATCOL";
constexpr size_t kHeaderBytes = kMagic.size() + sizeof(uint32_t) + 2 * sizeof(uint64_t);
constexpr size_t kChecksumBytes = sizeof(uint32_t);
// Floats barely compress further at slower levels.
constexpr int kCompressionLevel = 1;

uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

absl::Status Truncated(size_t size, const std::string& expected) {
  return absl::InvalidArgumentError(
      absl::StrCat("snapshot is truncated: it is ", size, " bytes; expected ", expected));
}

}  // namespace

absl::Status DamagedSnapshot(std::string_view problem) {
  return absl::InvalidArgumentError(std::string("snapshot is damaged: ").append(problem));
}

std::string SealSnapshot(std::string_view contents) {
  std::string bytes(kHeaderBytes + ZSTD_compressBound(contents.size()), '\0');
  const size_t packed_size = ZSTD_compress(&bytes[kHeaderBytes], bytes.size() - kHeaderBytes,
                                           contents.data(), contents.size(), kCompressionLevel);
  // With room for the worst case, only a failed allocation is left.
  if (ZSTD_isError(packed_size) != 0) throw std::bad_alloc();
  bytes.resize(kHeaderBytes + packed_size);
  ByteWriter header;
  header.PutArray<char>(kMagic);
  header.Put(kSnapshotVersion);
  header.Put<uint64_t>(contents.size());
  header.Put<uint64_t>(packed_size);
  bytes.replace(0, kHeaderBytes, header.bytes());
  ByteWriter checksum;
  checksum.Put(Checksum(bytes));
  bytes += checksum.bytes();
  return bytes;
}

absl::StatusOr<UnsealedSnapshot> UnsealSnapshot(std::string_view bytes, uint64_t max_bytes) {
  if (!bytes.starts_with(kMagic.substr(0, bytes.size()))) {
    return DamagedSnapshot("it does not start with SPLATCOL, so it may not be a snapshot at all");
  }
  if (bytes.size() < kHeaderBytes + kChecksumBytes) {
    return Truncated(bytes.size(), absl::StrCat("at least ", kHeaderBytes + kChecksumBytes));
  }
  ByteReader header(bytes.substr(kMagic.size()));
  const auto version = header.Get<uint32_t>();
  const auto size = header.Get<uint64_t>();
  const auto packed_size = header.Get<uint64_t>();
  if (version > kSnapshotVersion) {
    return absl::FailedPreconditionError(
        absl::StrCat("snapshot has format version ", version, ", which is newer than version ",
                     kSnapshotVersion, " that this build reads; upgrade splatcollide"));
  }
  if (packed_size > bytes.size() - kHeaderBytes - kChecksumBytes) {
    return Truncated(bytes.size(), absl::StrCat(packed_size, " after its header"));
  }
  const std::string_view covered = bytes.substr(0, kHeaderBytes + packed_size);
  ByteReader trailer(bytes.substr(covered.size()));
  if (trailer.Get<uint32_t>() != Checksum(covered))
    return DamagedSnapshot("its checksum does not match");
  if (trailer.remaining() > 0) return DamagedSnapshot("bytes follow its checksum");
  if (version == 0) return DamagedSnapshot("its format version is 0");
  if (size > max_bytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("snapshot unpacks to ", size, " bytes; expected at most ", max_bytes));
  }
  std::string contents(size, '\0');
  if (ZSTD_decompress(contents.data(), size, covered.data() + kHeaderBytes, packed_size) != size) {
    return DamagedSnapshot("it does not decompress");
  }
  return UnsealedSnapshot{version, std::move(contents)};
}

}  // namespace splatcollide
