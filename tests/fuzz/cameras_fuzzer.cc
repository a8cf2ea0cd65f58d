// A camera file, which may also serve as its own dataparser transform.
#include "fuzz.h"
#include "scan/camera_file.h"
#include "scan/files.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace scan = splatcollide::scan;
  using splatcollide::fuzz::Require;
  const std::string text = scan::ToPlainText(std::string(data, data + size));
  const auto dataparser = scan::ParseDataparserTransform(text);
  const auto file =
      scan::ParseCameras(text, dataparser.ok() ? std::optional(*dataparser) : std::nullopt);
  if (!file.ok()) return 0;
  Require(!file->views.empty(), "an accepted file has cameras");
  for (const scan::View& camera : file->views) {
    const scan::View view = camera.Resized(512);
    Require(std::min(view.width, view.height) >= 1 && std::max(view.width, view.height) == 512,
            "a view has the size that was asked for");
    Require(view.focal.x > 0 && view.focal.y > 0 && std::isfinite(glm::length(view.eye)),
            "a view has a place and a focal length");
    Require(std::abs(std::abs(glm::determinant(view.axes)) - 1) < 1e-3F, "axes are orthonormal");
  }
  return 0;
}
