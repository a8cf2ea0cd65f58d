#include "snapshot/envelope.h"

#include <absl/strings/str_cat.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <memory>
#include <new>

#include "geometry/bytes.h"

namespace splatcollide {
namespace {

constexpr std::string_view kMagic = "SPLATCOL";
constexpr size_t kHeaderBytes = kMagic.size() + sizeof(uint32_t) + 2 * sizeof(uint64_t);
constexpr size_t kChecksumBytes = sizeof(uint32_t);
// Floats barely compress further at slower levels.
constexpr int kCompressionLevel = 1;
// A few milliseconds of work, between checks for cancellation.
constexpr size_t kSliceBytes = size_t{1} << 20U;

uint32_t Checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

// Appends one zstd frame to `bytes`. Only a failed allocation can stop it.
void Compress(std::string_view contents, std::string& bytes) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (context == nullptr) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kCompressionLevel);
  ZSTD_CCtx_setPledgedSrcSize(context.get(), contents.size());
  bytes.reserve(bytes.size() + ZSTD_compressBound(contents.size()) + kChecksumBytes);
  std::string slice(std::min(ZSTD_compressBound(contents.size()), kSliceBytes), '\0');
  ZSTD_inBuffer in{contents.data(), 0, 0};
  for (bool done = false; !done;) {
    Allowance::CheckCancelled();
    if (in.pos == in.size) in.size = std::min(in.size + kSliceBytes, contents.size());
    const bool last = in.size == contents.size();
    ZSTD_outBuffer out{slice.data(), slice.size(), 0};
    const size_t left =
        ZSTD_compressStream2(context.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(left) != 0) throw std::bad_alloc();
    bytes.append(slice, 0, out.pos);
    done = last && left == 0;
  }
}

// False unless `packed` is whole and holds exactly `size` bytes.
bool Decompress(std::string_view packed, size_t size, std::string& contents) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  if (context == nullptr) throw std::bad_alloc();
  // The decoder keeps a window of the size that the frame asks for. Ours ask for 512 KiB.
  constexpr int kMaxWindowLog = 23;
  ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, kMaxWindowLog);
  contents.reserve(size);
  ZSTD_inBuffer in{packed.data(), packed.size(), 0};
  ZSTD_outBuffer out{contents.data(), 0, 0};
  while (true) {
    Allowance::CheckCancelled();
    out.size = std::min(out.pos + kSliceBytes, size);
    contents.resize(out.size);
    const size_t progress = in.pos + out.pos;
    const size_t left = ZSTD_decompressStream(context.get(), &out, &in);
    if (left == 0 && in.pos == in.size) return out.pos == size;
    if (ZSTD_isError(left) != 0 || in.pos + out.pos == progress) return false;
  }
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
  std::string bytes(kHeaderBytes, '\0');
  Compress(contents, bytes);
  const size_t packed_size = bytes.size() - kHeaderBytes;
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
  std::string contents;
  if (!Decompress(covered.substr(kHeaderBytes), size, contents)) {
    return DamagedSnapshot("it does not decompress");
  }
  return UnsealedSnapshot{version, std::move(contents)};
}

}  // namespace splatcollide
