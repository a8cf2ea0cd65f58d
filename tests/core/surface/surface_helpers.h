#pragma once

#include <gtest/gtest.h>

#include "splatcollide/scene.h"
#include "support/room.h"

namespace splatcollide::testing {

// The furnished room, seen from all round with 4 cm voxels.
inline Scene RememberedRoom(const AnalyticScene& room = FurnishedRoom()) {
  SceneBuilder builder;
  EXPECT_TRUE(builder.Configure({.voxel_size = 0.04F}).ok());
  for (const Rendering& view : LookAround(room, 10)) EXPECT_TRUE(builder.Ingest(view.Frame()).ok());
  return builder.scene();
}

}  // namespace splatcollide::testing
