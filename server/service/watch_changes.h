// What one watcher has been sent, so that it can be sent only what differs. Each update is compared
// with the last one sent, not with the last tick, so a watcher that skips ticks misses nothing.
#pragma once

#include <optional>
#include <vector>

#include "service/world_replies.h"

namespace splatcollide::server {

class WatchChanges {
 public:
  WatchChanges(Call& call, const v1::WatchRequest& request, const ColumnWriter& writer)
      : call_(call), request_(request), writer_(writer), memory_(call.working_memory()) {}

  // Adds what differs to `update`, which must then be sent, and returns whether anything does.
  // `contacts` are those that the watcher asked for.
  absl::StatusOr<bool> Write(const World& world, std::vector<ContactPoint> contacts,
                             v1::WatchResponse& update);

 private:
  struct Look {
    BodyId id = 0;
    BodyShape shape;
  };

  void WriteStates(const World& world, v1::WatchResponse& update);
  absl::Status WriteLooks(const World& world, v1::WatchResponse& update);
  absl::Status WriteChangedJoints(const World& world, v1::WatchResponse& update);

  Call& call_;
  const v1::WatchRequest& request_;
  const ColumnWriter writer_;
  Reservation memory_;
  bool is_first_ = true;
  // In order of id.
  std::vector<BodyState> bodies_;
  std::vector<CharacterState> characters_;
  std::vector<Look> looks_;
  std::vector<JointState> joints_;
  std::vector<ContactPoint> contacts_;
  uint64_t descriptions_revision_ = 0;
};

}  // namespace splatcollide::server
