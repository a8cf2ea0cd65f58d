#include "gateway/gzip.h"

#include <absl/cleanup/cleanup.h>

#include <array>
#include <limits>

#define ZLIB_CONST
#include <zlib.h>

#include "sessions/errors.h"

namespace splatcollide::server {
namespace {

constexpr size_t kPieceBytes = size_t{64} << 10U;
// zlib's way of asking for the gzip wrapper.
constexpr int kGzipWindowBits = 16 + MAX_WBITS;

}  // namespace

absl::StatusOr<std::string> Gunzip(std::string_view compressed,
                                   absl::FunctionRef<absl::Status(uint64_t)> admit) {
  RETURN_IF_ERROR(CheckLimit("the compressed request's size in bytes", compressed.size(),
                             "largest gzip stream", std::numeric_limits<uInt>::max()));
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(compressed.data()),
                  .avail_in = static_cast<uInt>(compressed.size())};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) {
    return absl::ResourceExhaustedError("there is no memory to inflate the request");
  }
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };

  std::string plain;
  std::array<char, kPieceBytes> piece;
  int result = Z_OK;
  while (result == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    result = inflate(&stream, Z_NO_FLUSH);
    const size_t size = piece.size() - stream.avail_out;
    RETURN_IF_ERROR(admit(plain.size() + size));
    plain.append(piece.data(), size);
    // One gzip stream may be several members in a row.
    if (result == Z_STREAM_END && stream.avail_in > 0) result = inflateReset(&stream);
  }
  if (result == Z_STREAM_END) return plain;
  return Invalid("the compressed request", stream.msg != nullptr ? "damaged" : "cut short",
                 "whole gzip data");
}

}  // namespace splatcollide::server
