// Cancellation for whole stretches of work, calls that take no CancelCheck included.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include "splatcollide/geometry.h"

namespace splatcollide {

// Runs `work`. Once `cancelled` says true, the library call under way in it is unwound by an
// exception, and this returns kCancelled. A World is then as it was before that call. A
// SceneBuilder is not: make a new one from its last scene.
absl::Status RunCancellable(const CancelCheck& cancelled, absl::FunctionRef<absl::Status()> work);

}  // namespace splatcollide
