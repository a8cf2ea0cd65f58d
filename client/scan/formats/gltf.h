// glTF 2.0, as text or binary, with the extension KHR_gaussian_splatting.
#pragma once

#include <string>

#include "scan/formats/folder.h"
#include "scan/splats.h"

namespace splatcollide::scan {

// The splats of the default scene, where its nodes place them. `folder` holds any other buffers.
absl::StatusOr<Splats> ReadGltf(std::string file, const Folder& folder);

}  // namespace splatcollide::scan
