// Reads splat files. Errors give the cause, and name a converter for formats that are not read.
#pragma once

#include <filesystem>
#include <istream>

#include "absl/status/statusor.h"
#include "scan/splats.h"

namespace splatcollide::scan {

// Tells the format from the first bytes, and from the extension for .splat, which has no header.
absl::StatusOr<Splats> ReadSplatFile(const std::filesystem::path& path);

// The PLY layout of 3D Gaussian Splatting: ASCII or binary, with properties in any order.
absl::StatusOr<Splats> ReadPly(std::istream& input);

// The 32-byte records of antimatter15's viewer.
absl::StatusOr<Splats> ReadDotSplat(std::istream& input);

// Says how to turn a file of this format into one that is read.
absl::Status NeedsConversion(const char* format);

}  // namespace splatcollide::scan
