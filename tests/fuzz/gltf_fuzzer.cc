// A glTF file and its buffers, read and rendered.
#include "check_splats.h"
#include "listed_folder.h"
#include "scan/formats/gltf.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = splatcollide::fuzz;
  const fuzz::ListedFolder folder(std::string(data, data + size));
  fuzz::CheckSplats(splatcollide::scan::ReadGltf(*folder.Read("index", 0), folder), size,
                    fuzz::kCompressedSplatsPerByte);
  return 0;
}
