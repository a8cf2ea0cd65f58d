// Reads the cameras that a scene was trained with.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "scan/view.h"

namespace splatcollide::scan {

// nerfstudio trains in a frame of its own, where a point p of the data is scale * transform * p.
struct DataparserTransform {
  glm::dmat4 transform{1};
  double scale = 1;
  // Whether colmap/sparse/0 lies beside transforms.json. nerfstudio then takes a missing
  // `applied_transform` to swap x with y and to negate z.
  bool data_has_colmap_model = false;
};

struct CameraFile {
  std::vector<View> views;
  bool is_nerfstudio = false;
};

// Parses nerfstudio's dataparser_transforms.json.
absl::StatusOr<DataparserTransform> ParseDataparserTransform(std::string_view text);

// Parses 3DGS's cameras.json or nerfstudio's transforms.json. Lens distortion is left out, since
// the views are rendered afresh, and a panorama becomes the six faces of a cube.
absl::StatusOr<CameraFile> ParseCameras(std::string_view text,
                                        const std::optional<DataparserTransform>& dataparser = {});

}  // namespace splatcollide::scan
