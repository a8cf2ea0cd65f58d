// A 3DGS .ply file, plain or compressed, read and rendered.
#include <sstream>

#include "check_splats.h"
#include "scan/splat_file.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::istringstream input(std::string(data, data + size));
  splatcollide::fuzz::CheckSplats(splatcollide::scan::ReadPly(input), size, 1.0 / 8);
  return 0;
}
