// Spreads independent rows over the cores, through oneTBB.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "splatcollide/geometry.h"

namespace splatcollide {

// Calls work(begin, end) on ranges of `grain` rows that cover [0, rows). The ranges do not depend
// on the thread count, and a single range runs on the caller's thread. With no `cancelled`, the
// ranges run under the caller's Allowance, and this either succeeds or throws as that does.
absl::Status ForEachRange(size_t rows, size_t grain, const CancelCheck& cancelled,
                          absl::FunctionRef<void(size_t, size_t)> work);

}  // namespace splatcollide
