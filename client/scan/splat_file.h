// Reads splat files, with their coordinates as stored. Errors give the cause, and name a converter
// for formats that are not read.
#pragma once

#include <filesystem>
#include <istream>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "scan/splats.h"

namespace splatcollide::scan {

// Tells the format from the first bytes, or else from the extension. A folder is an unbundled SOG.
// `level_of_detail` matters to a streamed SOG only; unset, one is chosen.
absl::StatusOr<Splats> ReadSplatFile(const std::filesystem::path& path,
                                     std::optional<int> level_of_detail = {});

// The file's stem, or its folder's if all files of the format have the same name.
std::string SceneName(const std::filesystem::path& path);

// The PLY layout of 3D Gaussian Splatting: ASCII or binary, with properties in any order. Also
// PlayCanvas's compressed layout.
absl::StatusOr<Splats> ReadPly(std::istream& input);

// The 32-byte records of antimatter15's viewer.
absl::StatusOr<Splats> ReadDotSplat(std::istream& input);

}  // namespace splatcollide::scan
