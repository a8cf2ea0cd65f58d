// An SPZ file, read and rendered.
#include "check_splats.h"
#include "scan/formats/spz.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string file(data, data + size);
  splatcollide::fuzz::CheckSplats(splatcollide::scan::ReadSpz(file), size,
                                  splatcollide::fuzz::kCompressedSplatsPerByte);
  return 0;
}
