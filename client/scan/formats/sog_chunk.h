// Decodes the images of one SOG, of version 1, 2 or 3.
#pragma once

#include <string>

#include "scan/formats/folder.h"
#include "scan/json.h"
#include "scan/splats.h"

namespace splatcollide::scan {

// Appends the splats that `meta` describes. It was read from `index`, beside which the images lie.
absl::Status ReadSogChunk(const Folder& folder, const std::string& index, const Json& meta,
                          Splats& splats);

}  // namespace splatcollide::scan
