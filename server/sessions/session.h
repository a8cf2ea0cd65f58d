// One session: its scene, bodies and clock, and the locks between them.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sessions/clock.h"
#include "sessions/host.h"
#include "sessions/retry_cache.h"
#include "sessions/scene_memory.h"
#include "sessions/watch_feed.h"
#include "splatcollide/sharing.h"

namespace splatcollide::server {

// A session at one moment. Cheap to copy, and never changed by later calls.
struct SessionView {
  Scene scene;
  std::shared_ptr<const ShapeRegistry> registry;
  std::shared_ptr<const std::vector<Aabb>> support_regions;
  ClockState clock;
  uint64_t body_count = 0;
  uint64_t joint_count = 0;
  uint64_t tick = 0;
  double time = 0;
  double step_seconds = 0;
  SteadyClock::time_point frame_time;
  uint64_t version = 1;  // Grows with every change.

  [[nodiscard]] double FrameAgeSeconds() const;  // 0 with no frame.
};

struct StepOrder {
  double dt = 0;  // In seconds.
  uint32_t steps = 1;
  std::span<const BodyEdit> edits;  // Applied first.
  uint64_t added_parts = 0;         // The most that the edits add to StepParts.
};

// The world, held alone. `registry` and `clock` take effect only if the change succeeds.
struct WorldChange {
  // Steps within the limits on work and memory, and fills `events` and `step_seconds`. If `accept`
  // fails, the step is taken back.
  absl::Status Step(const Limits& limits, const StepOrder& order, const CancelCheck& cancelled,
                    std::function<absl::Status(const StepEvents&)> accept = {});

  World& world;
  Reservation& world_memory;
  const Scene& scene;
  std::shared_ptr<const ShapeRegistry> registry;
  ClockState clock;
  double step_seconds = 0;
  StepEvents events;
  bool only_read = false;  // Then watchers are not told, and no save falls due.
};

// What one substep costs in the unit of max_work_per_call.
uint64_t StepParts(uint64_t parts, uint64_t characters, uint64_t joints);
// What a step costs in that unit, or why it is refused.
absl::StatusOr<uint64_t> StepWork(const Limits& limits, const World& world, const StepOrder& order);
// What the latest frame occupies, with the spare buffers that the builder keeps for the next.
uint64_t FrameBytes(const Scene& scene);
// About what a shape occupies.
uint64_t ShapeBytes(const Shape& shape);

// The scene and the world each have one writer at a time, and neither writer waits for the other.
// Both publish into the view, whose lock is held only to copy it; so a reader of the scene waits
// for nobody.
class Session {
 public:
  struct Copy {
    SessionView view;
    World world;
  };

  Session(Host& host, std::string name, Snapshot state, bool from_snapshot);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& instance_id() const { return instance_id_; }
  [[nodiscard]] bool from_snapshot() const { return from_snapshot_; }
  // kAborted unless `expected` is this instance's id.
  [[nodiscard]] absl::Status CheckInstance(const std::string& expected) const;

  // Once the session has ended, all of these fail with the reason.
  [[nodiscard]] absl::StatusOr<SessionView> View() const;
  // `change` gets the regions that eviction should spare. Returns the scene after it. If it fails,
  // is cancelled or outgrows the memory limits, the scene stays as it was.
  absl::StatusOr<Scene> ChangeScene(
      const CancelCheck& cancelled,
      absl::FunctionRef<absl::Status(SceneBuilder&, std::span<const Aabb>)> change);
  absl::Status ChangeWorld(const CancelCheck& cancelled,
                           absl::FunctionRef<absl::Status(WorldChange&)> change);
  // Readers run together, heavy ones only a few at a time.
  absl::Status ReadWorld(const CancelCheck& cancelled, bool heavy,
                         absl::FunctionRef<absl::Status(const World&, const SessionView&)> read);
  // All that a snapshot needs, so that encoding it holds nobody up.
  absl::StatusOr<Copy> TakeCopy(const CancelCheck& cancelled);

  // Cancels its calls and frees its state, which an idle stream would otherwise keep alive.
  void End(absl::Status reason);
  [[nodiscard]] bool ended() const { return ended_; }
  void StopClock() { clock_.Stop(); }
  // Runs `work` while the clock's ticks give way: one that is under way is taken back.
  absl::Status InterruptClock(absl::FunctionRef<absl::Status()> work);

  // Each call is counted from Enter to Leave.
  absl::Status Enter();
  void Leave();
  [[nodiscard]] SteadyClock::duration IdleTime() const;

  void CountDroppedFrame();
  [[nodiscard]] uint64_t frames_dropped() const { return frames_dropped_; }

  MemoryPool& held_memory() { return held_memory_; }
  MemoryPool& working_memory() { return working_memory_; }
  FairSemaphore& heavy_calls() { return heavy_calls_; }
  // Each player has its own, so that none can replay, block or push out another's requests. All
  // other writers are player 0.
  RetryCache& retries(uint64_t player);
  // The player that registered each shape, if one did. Use it within ChangeWorld.
  std::map<uint64_t, uint64_t>& shape_owners() { return shape_owners_; }
  WatchFeed& feed() { return feed_; }

  // Takes what its scene shares with others out of the server's count.
  void SetShared(const SharedBytes& shared);
  [[nodiscard]] bool has_relative() const { return has_relative_; }

  // Tells the retry of the call that made the session from any other. Set before it is admitted.
  std::string origin_request;

  // Its copy in the state folder, as Sessions records it.
  struct SaveRecord {
    std::atomic<bool> exists = false;
    std::atomic<uint64_t> version = 0;
    std::atomic<SteadyClock::time_point> last_attempt = SteadyClock::now();
    std::atomic<bool> failed = false;
  };
  SaveRecord save_record;

 private:
  static constexpr uint32_t kWorldPermits = 1U << 20U;

  void PublishScene(Scene scene);
  void PublishWorld(WorldChange& change);
  void Tick();

  Host& host_;
  const std::string name_;
  const std::string instance_id_;
  const bool from_snapshot_;

  MemoryPool held_memory_;
  MemoryPool working_memory_;
  FairSemaphore heavy_calls_{kHeavyCallsAtOnce};
  RetryCache retries_{held_memory_};
  std::mutex players_mutex_;
  std::map<uint64_t, RetryCache> players_retries_;
  WatchFeed feed_{working_memory_};
  std::atomic<uint64_t> calls_ = 0;
  std::atomic<SteadyClock::time_point> last_used_ = SteadyClock::now();
  std::atomic<uint64_t> frames_dropped_ = 0;

  FairSemaphore scene_lock_{1};
  std::optional<SceneBuilder> builder_;  // Made from the view's scene, and anew after a failure.
  SceneMemory scene_memory_{held_memory_, host_.memory};
  std::atomic<bool> has_relative_ = false;

  FairSemaphore world_lock_{kWorldPermits};
  World world_;
  Reservation world_memory_{held_memory_};
  Reservation registry_memory_{held_memory_};
  std::map<uint64_t, uint64_t> shape_owners_;

  mutable std::mutex view_mutex_;
  SessionView view_;
  absl::Status end_reason_;
  std::atomic<bool> ended_ = false;

  std::atomic<uint32_t> clock_interruptions_ = 0;
  Clock clock_{[this] { Tick(); }};  // Last, so that its thread ends first.
};

}  // namespace splatcollide::server
