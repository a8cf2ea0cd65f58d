// Niantic's SPZ, versions 2 to 4.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "scan/splats.h"

namespace splatcollide::scan {

absl::StatusOr<Splats> ReadSpz(std::string_view file);

}  // namespace splatcollide::scan
