// A SOG, bundled or as a folder, read and rendered.
#include "check_splats.h"
#include "listed_folder.h"
#include "scan/formats/sog.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = splatcollide::fuzz;
  namespace scan = splatcollide::scan;
  const std::string file(data, data + size);
  fuzz::CheckSplats(file.starts_with("PK") ? scan::ReadBundledSog(file)
                                           : scan::ReadSog(fuzz::ListedFolder(file), "index"),
                    size, fuzz::kCompressedSplatsPerByte);
  return 0;
}
