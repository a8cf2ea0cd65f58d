// PlayCanvas's compressed PLY: four words a splat, within bounds that each 256 splats share.
#pragma once

#include "scan/formats/ply.h"
#include "scan/splats.h"

namespace splatcollide::scan {

// The reader has read the header only.
absl::StatusOr<Splats> ReadCompressedPly(PlyReader& reader);

}  // namespace splatcollide::scan
