// Fuses one frame into the field, along the whole of every ray.
#pragma once

#include "scene/field/field_draft.h"
#include "scene/fusion/attention.h"
#include "scene/fusion/resolution.h"
#include "scene/fusion/sensor_image.h"

namespace splatcollide {

struct FusionTask {
  Resolution resolution;
  const Attention& attention;
  float reach = 0;                 // From the camera.
  std::span<const Aabb> supports;  // Where bodies rest. Only a real change moves the surface there.
  uint64_t frame_id = 0;
  uint64_t room_bytes = 0;  // The field grows by about this much at most.
};

struct FusionResult {
  bool changed = false;  // Or it might have, in a brick that was left for a later frame.
  bool had_room = true;
  // How far the frame was from what other views had shown, in scene units at its median depth.
  std::optional<float> disagreement;
};

// Reorders the sensor's outline.
FusionResult Integrate(const FusionTask& task, SensorImage& sensor, FieldDraft& draft);

}  // namespace splatcollide
