// Frames and cameras between their messages and the core.
#pragma once

#include <absl/status/statusor.h>

#include "sessions/options.h"
#include "splatcollide/frame.h"
#include "splatcollide/v1/frames.pb.h"

namespace splatcollide::server {

// Checks all of the frame but its excluded bodies. The result borrows the message's pixels.
absl::StatusOr<DepthFrame> ReadFrame(const Limits& limits, const v1::DepthFrame& message);

// For the camera of a FramePreview.
void WritePreviewCamera(v1::Camera* out, const Camera& camera);
void Write(v1::FrameDiagnostics* out, const FrameDiagnostics& diagnostics);

}  // namespace splatcollide::server
