// Streaming the bodies as they change.
#include <absl/strings/str_cat.h>

#include <thread>

#include "service/handlers.h"
#include "service/request_reader.h"
#include "service/watch_changes.h"

namespace splatcollide::server::rpc {
namespace {

// Sleeps in slices, so that even a slow watch ends promptly.
void SleepUntil(SteadyClock::time_point due, const CancelCheck& stop) {
  while (SteadyClock::now() < due && !stop()) {
    std::this_thread::sleep_until(std::min(due, SteadyClock::now() + kCancelPoll));
  }
}

class Watcher {
 public:
  Watcher(Call& call, const v1::WatchRequest& request, std::vector<BodyId> contact_ids,
          const ColumnWriter& writer)
      : call_(call),
        request_(request),
        contact_ids_(std::move(contact_ids)),
        writer_(writer),
        subscription_(call.session().feed()),
        changes_(call, request, writer) {}

  Status Run(SteadyClock::duration period, MessageStream& stream) {
    const CancelCheck stop = [this] { return !call_.CheckRunning().ok(); };
    SteadyClock::time_point quiet_due;
    bool withheld = false;  // The watcher lacks the latest time, and gets it at `quiet_due`.
    const auto stop_waiting = [&] {
      return stop() || (withheld && SteadyClock::now() >= quiet_due);
    };
    for (SteadyClock::time_point due = SteadyClock::now();;) {
      SleepUntil(due, stop);
      subscription_.WaitForChange(stop_waiting).IgnoreError();
      RETURN_IF_ERROR(call_.CheckRunning());
      v1::WatchResponse update;
      bool is_news = true;
      RETURN_IF_ERROR(call_.session().ReadWorld(
          call_.cancelled(), false, [&](const World& world, const SessionView& view) {
            ASSIGN_OR_RETURN(is_news, Describe(world, view, update));
            return absl::OkStatus();
          }));
      const SteadyClock::time_point now = SteadyClock::now();
      // The slack lets a watch at the clock's own rate catch every tick despite jitter.
      due = std::max(due + period, now + period / 2);
      withheld = !is_news && now < quiet_due;
      if (!withheld) {
        RETURN_IF_ERROR(Send(stream, update));
        quiet_due = SteadyClock::now() + kQuietPeriod;
      }
      call_.Release();
    }
  }

 private:
  // Between updates that bring only the time. With their framing these take about 4 kbit/s.
  static constexpr std::chrono::milliseconds kQuietPeriod{200};

  // Returns whether the update must be sent at once.
  absl::StatusOr<bool> Describe(const World& world, const SessionView& view,
                                v1::WatchResponse& update) {
    RETURN_IF_ERROR(call_.ReserveCopy(world.body_count() * kReplyBytesPerBody));
    Write(update.mutable_frame(), view.scene.stamp());
    WriteTime(update, world);
    update.set_clock_running(view.clock.running);
    update.set_step_seconds(view.step_seconds);
    // Events are announced under the world's lock, so these are exactly the ones before this state.
    const StepEvents events = subscription_.Take();
    if (!request_.changes_only() || !events.events.empty() || events.dropped > 0) {
      WriteEvents(*update.mutable_events(), events, request_.all_event_kinds(), writer_);
    }
    ASSIGN_OR_RETURN(std::vector<ContactPoint> contacts, FindContacts(world));
    if (!request_.changes_only()) {
      RETURN_IF_ERROR(WriteWhole(world, contacts, update));
      return true;
    }
    ASSIGN_OR_RETURN(const bool differs, changes_.Write(world, std::move(contacts), update));
    const double last_look = std::exchange(last_look_seconds_, world.time());
    if (update.partial()) update.set_unchanged_until(differs ? last_look : world.time());
    const bool was_running = std::exchange(was_running_, view.clock.running);
    return differs || update.has_events() || was_running != view.clock.running;
  }

  [[nodiscard]] absl::StatusOr<std::vector<ContactPoint>> FindContacts(const World& world) const {
    if (!request_.include_contacts()) return std::vector<ContactPoint>();
    if (!request_.has_contact_ids()) return world.Contacts();
    const std::vector<BodyState> bodies = world.States();
    std::vector<BodyId> present = contact_ids_;
    std::erase_if(present, [&](BodyId id) { return FindRow(bodies, id) == nullptr; });
    return world.Contacts(present);
  }

  Status WriteWhole(const World& world, std::span<const ContactPoint> contacts,
                    v1::WatchResponse& update) {
    const auto is_new = [](std::optional<uint64_t>& sent, uint64_t revision) {
      return std::exchange(sent, revision) != revision;
    };
    WriteBodies(*update.mutable_bodies(), world, writer_);
    if (request_.include_contacts()) {
      RETURN_IF_ERROR(WriteContacts(call_, *update.mutable_contacts(), contacts, writer_));
    }
    if (request_.include_joints()) {
      RETURN_IF_ERROR(WriteJoints(call_, *update.mutable_joints(), world.Joints(), writer_));
    }
    if (request_.include_shapes() && is_new(shapes_sent_, world.shapes_revision())) {
      RETURN_IF_ERROR(WriteShapes(call_, *update.mutable_shapes(), world.Shapes(), writer_));
    }
    if (request_.include_properties() &&
        is_new(descriptions_sent_, world.descriptions_revision())) {
      return WriteDescriptions(call_, *update.mutable_descriptions(), world.Descriptions(),
                               writer_);
    }
    return absl::OkStatus();
  }

  Call& call_;
  const v1::WatchRequest& request_;
  const std::vector<BodyId> contact_ids_;
  const ColumnWriter writer_;
  WatchFeed::Subscription subscription_;
  // For whole updates.
  std::optional<uint64_t> shapes_sent_;
  std::optional<uint64_t> descriptions_sent_;
  // For partial ones.
  WatchChanges changes_;
  double last_look_seconds_ = 0;  // In simulated time.
  bool was_running_ = false;
};

}  // namespace

Status Watch(Call& call, const v1::WatchRequest& request, MessageStream& stream) {
  constexpr double kLongestPeriodSeconds = 24 * 3600;
  const double rate_hz = request.has_max_rate_hz() ? request.max_rate_hz() : 60;
  if (!(rate_hz > 0)) return Invalid("max_rate_hz", absl::StrCat(rate_hz), "a number above 0");
  RequestReader reader(call, nullptr);
  std::vector<BodyId> contact_ids;
  if (request.has_contact_ids()) {
    ASSIGN_OR_RETURN(contact_ids, reader.ReadIds("contact_ids", request.contact_ids()));
    DropRepeats(contact_ids);
  }
  return Watcher(call, request, std::move(contact_ids), reader.Writer(request.form()))
      .Run(ToDuration(std::min(1 / rate_hz, kLongestPeriodSeconds)), stream);
}

}  // namespace splatcollide::server::rpc
