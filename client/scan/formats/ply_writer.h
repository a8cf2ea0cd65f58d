#pragma once

#include <filesystem>

#include "absl/status/status.h"
#include "scan/splats.h"

namespace splatcollide::scan {

// Writes the plain 3DGS layout that every viewer reads, with colours that do not vary with the
// view. It refuses to replace a file, which might be the only one with the full harmonics.
absl::Status WritePly(const Splats& splats, const std::filesystem::path& path);

}  // namespace splatcollide::scan
