// PlayCanvas's SOG: an index, and images that hold one splat in each pixel. A streamed SOG has an
// index of such chunks, at several levels of detail.
#pragma once

#include <optional>
#include <string>

#include "scan/formats/folder.h"
#include "scan/splats.h"

namespace splatcollide::scan {

inline constexpr char kSogIndex[] = "meta.json";
inline constexpr char kStreamedSogIndex[] = "lod-meta.json";

// `index` is of either kind. With no `level`, a streamed SOG gives the finest that is wholly
// present and has at most kPreferredMaxSplats, or else the coarsest that is present.
absl::StatusOr<Splats> ReadSog(const Folder& folder, const std::string& index,
                               std::optional<int> level = {});
absl::StatusOr<Splats> ReadBundledSog(std::string archive, std::optional<int> level = {});

// A scan's time grows with the splats, and finer levels add detail that is smaller than a voxel.
inline constexpr size_t kPreferredMaxSplats = 4'000'000;

}  // namespace splatcollide::scan
