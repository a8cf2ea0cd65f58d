#include "splatcollide/drawn_bodies.h"

#include <absl/strings/str_cat.h>

#include "depth/exclusion.h"
#include "dynamics/world_set.h"
#include "geometry/checks.h"

namespace splatcollide {
namespace {

// A renderer at 60 Hz is up to this many frames behind: one drawn, one read back and one sent.
constexpr int kLateFrames = 3;
constexpr float kFrameSeconds = 1.0F / 60;

PlacedShape Rewound(Body body, float seconds) {
  body.Move(-seconds * body.velocity, -seconds * body.angular_velocity);
  return {body.shape, body.pose};
}

}  // namespace

absl::StatusOr<std::vector<PlacedShape>> DrawnShapes(const World& world,
                                                     std::span<const BodyId> ids) {
  const WorldSet& set = world.state();
  std::vector<PlacedShape> shapes;
  std::vector<const Body*> moving;
  for (size_t row = 0; row < ids.size(); ++row) {
    if (ids[row] == 0 || ids[row] >= set.ledger.next_id) {
      return absl::NotFoundError(absl::StrCat(RowField("exclude_bodies", row), " is ", ids[row],
                                              "; expected the id of a body"));
    }
    const std::optional<Address> at = set.FindBody(ids[row]);
    if (!at) continue;
    const Body& body = at->world->data.bodies[at->index];
    shapes.push_back({body.shape, body.pose});
    if (body.velocity != Vec3(0) || body.angular_velocity != Vec3(0)) moving.push_back(&body);
  }
  // Earlier places fill only the room that is left, so that motion never makes a frame invalid.
  size_t faces = CountFaces(shapes);
  for (int late = 1; late <= kLateFrames; ++late) {
    for (const Body* body : moving) {
      const PlacedShape earlier = Rewound(*body, static_cast<float>(late) * kFrameSeconds);
      faces += CountFaces({&earlier, 1});
      if (faces > kMaxExcludedFaces) return shapes;
      if (IsCoordinate(earlier.pose.position)) shapes.push_back(earlier);
    }
  }
  return shapes;
}

}  // namespace splatcollide
