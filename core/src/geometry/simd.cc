#include "splatcollide/simd.h"

#include <hwy/targets.h>

namespace splatcollide {

std::string_view SimdTarget() {
  // The lowest bit is the best target.
  const int64_t targets = hwy::SupportedTargets() & HWY_TARGETS;
  return hwy::TargetName(targets & -targets);
}

}  // namespace splatcollide
