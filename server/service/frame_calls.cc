// Taking frames, one at a time or as a stream.
#include <absl/cleanup/cleanup.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "service/columns.h"
#include "service/frame_batch.h"
#include "service/frames.h"
#include "service/handlers.h"
#include "splatcollide/precision.h"

namespace splatcollide::server::rpc {
namespace {

template <typename Response>
void Acknowledge(const Scene& scene, Response& response) {
  Write(response.mutable_frame(), scene.stamp());
  Write(response.mutable_diagnostics(), scene.diagnostics());
  if (const auto warning =
          PrecisionWarning(scene.diagnostics().world_bounds, scene.settings().units_per_meter)) {
    response.mutable_diagnostics()->add_warnings(*warning);
  }
}

// Three threads, joined by two slots that hold only each source's newest frame and the newest
// reply:
//   the call's thread reads and checks -> [frames] -> one ingests -> [reply] -> one writes.
// So neither slow fusion nor a client that never reads makes anything pile up or stop.
class FrameStream {
 public:
  FrameStream(Call& call, MessageStream& stream)
      : call_(call), stream_(stream), memory_(call.working_memory()) {}

  Status Run(std::unique_ptr<v1::StreamFramesRequest> first) {
    Status status;
    {
      const std::jthread writer([this] { WriteReplies(); });
      const absl::Cleanup stop_writer = [&] { FinishWriting(status.ok()); };
      const std::jthread ingester([this] { IngestFrames(); });
      const absl::Cleanup stop_ingester = [this] { Set(done_reading_); };
      status = CatchExhaustion([&] { return ReadFrames(std::move(first)); });
    }
    return ingest_failure_.ok() ? status : ingest_failure_;
  }

 private:
  struct Pending {
    std::unique_ptr<v1::StreamFramesRequest> message;  // Owns the batch's pixels.
    FrameBatch batch;
    uint64_t number = 0;  // Within this stream, from 1.
    uint64_t message_bytes = 0;
  };

  // What some messages take while they wait, and the most that one takes while it is ingested.
  struct Load {
    void Add(const Pending& pending) {
      message_bytes += pending.message_bytes;
      working_bytes = std::max(working_bytes, pending.batch.WorkingBytes());
    }

    uint64_t message_bytes = 0;
    uint64_t working_bytes = 0;
  };

  Status ReadFrames(std::unique_ptr<v1::StreamFramesRequest> message) {
    for (uint64_t number = 1;; ++number) {
      RETURN_IF_ERROR(call_.CheckRunning());
      RETURN_IF_ERROR(call_.Attach(message->session()));
      ASSIGN_OR_RETURN(FrameBatch batch, FrameBatch::Read(call_, *message));
      const uint64_t message_bytes = message->ByteSizeLong();
      RETURN_IF_ERROR(Offer({std::move(message), std::move(batch), number, message_bytes}));
      message = std::make_unique<v1::StreamFramesRequest>();
      ASSIGN_OR_RETURN(const bool more, stream_.Read(*message));
      if (!more) return absl::OkStatus();
    }
  }

  Status Offer(Pending pending) {
    std::deque<Pending> replaced;  // Freed after the lock is released.
    const std::lock_guard lock(mutex_);
    // From the newest back, as many stay as a scene has sources.
    std::vector<bool> stays(waiting_.size());
    size_t sources = pending.batch.frames().size();
    Load load;
    load.Add(pending);
    for (size_t i = waiting_.size(); i-- > 0;) {
      if (pending.batch.Overtakes(waiting_[i].batch)) continue;
      sources += waiting_[i].batch.frames().size();
      stays[i] = sources <= Scene::kMaxSources;
      if (stays[i]) load.Add(waiting_[i]);
    }
    // One message is being read, these wait, and as much again may be in the ingester's hands.
    RETURN_IF_ERROR(memory_.Resize("the bytes in use with this stream",
                                   pending.message_bytes + load.message_bytes +
                                       std::max(load.message_bytes, taken_load_.message_bytes) +
                                       std::max(load.working_bytes, taken_load_.working_bytes)));
    replaced.swap(waiting_);
    for (size_t i = 0; i < stays.size(); ++i) {
      if (stays[i]) {
        waiting_.push_back(std::move(replaced[i]));
      } else {
        ++dropped_;
        call_.session().CountDroppedFrame();
      }
    }
    waiting_.push_back(std::move(pending));
    changed_.notify_all();
    return absl::OkStatus();
  }

  void IngestFrames() {
    while (ingest_failure_.ok()) {
      {
        std::unique_lock lock(mutex_);
        if (taken_.empty()) taken_load_ = {};
        const auto has_work = [&] { return !taken_.empty() || !waiting_.empty(); };
        changed_.wait(lock, [&] { return has_work() || done_reading_; });
        if (!has_work()) return;
      }
      ingest_failure_ = CatchExhaustion([&] { return IngestNext(); });
    }
    // Rare, since the reader checked the frame. The client may be waiting for its reply, and only
    // breaking the call off can tell it.
    stream_.Cancel();
  }

  Status IngestNext() {
    v1::StreamFramesResponse reply;
    const auto ingest = [&](SceneBuilder& builder, std::span<const Aabb> keep) {
      // Taken only now, because newer frames may have come while the scene was busy; and all at
      // once, so that a busy source cannot starve another.
      std::unique_lock lock(mutex_);
      if (taken_.empty()) {
        taken_.swap(waiting_);
        for (const Pending& pending : taken_) taken_load_.Add(pending);
      }
      const Pending taken = std::move(taken_.front());
      taken_.pop_front();
      reply.set_frames_settled(taken.number);
      reply.set_frames_dropped(dropped_);
      lock.unlock();
      return builder.Ingest(taken.batch.frames(), keep);
    };
    ASSIGN_OR_RETURN(const Scene scene, call_.session().ChangeScene(call_.cancelled(), ingest));
    ++call_.host().frames_taken;
    Acknowledge(scene, reply);
    const std::lock_guard lock(mutex_);
    reply_ = std::move(reply);
    changed_.notify_all();
    return absl::OkStatus();
  }

  void WriteReplies() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return reply_.has_value() || done_ingesting_; });
      if (!reply_) break;
      const v1::StreamFramesResponse reply = *std::exchange(reply_, std::nullopt);
      lock.unlock();
      const bool sent = CatchExhaustion([&] { return Send(stream_, reply); }).ok();
      lock.lock();
      if (!sent) break;
    }
    done_writing_ = true;
    changed_.notify_all();
  }

  // After an error nothing reads the client's frames, so a client that is not reading either would
  // wait for ever.
  void FinishWriting(bool patiently) {
    constexpr std::chrono::seconds kGrace{2};
    Set(done_ingesting_);
    std::unique_lock lock(mutex_);
    if (patiently || changed_.wait_for(lock, kGrace, [&] { return done_writing_; })) return;
    lock.unlock();
    stream_.Cancel();
  }

  void Set(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    changed_.notify_all();
  }

  Call& call_;
  MessageStream& stream_;
  Reservation memory_;
  Status ingest_failure_;  // The ingester's own until it is joined.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Pending> waiting_;  // Oldest first.
  std::deque<Pending> taken_;    // No longer overtaken.
  Load taken_load_;
  std::optional<v1::StreamFramesResponse> reply_;
  uint64_t dropped_ = 0;
  bool done_reading_ = false;
  bool done_ingesting_ = false;
  bool done_writing_ = false;
};

}  // namespace

Status PushFrame(Call& call, const v1::PushFrameRequest& request, v1::PushFrameResponse& response) {
  ASSIGN_OR_RETURN(const FrameBatch batch, FrameBatch::Read(call, request));
  const auto ingest = [&](SceneBuilder& builder, std::span<const Aabb> keep) {
    RETURN_IF_ERROR(call.Reserve(batch.WorkingBytes()));
    return builder.Ingest(batch.frames(), keep);
  };
  ASSIGN_OR_RETURN(const Scene scene, call.session().ChangeScene(call.cancelled(), ingest));
  call.Release();
  ++call.host().frames_taken;
  Acknowledge(scene, response);
  return absl::OkStatus();
}

Status StreamFrames(Call& call, MessageStream& stream) {
  auto first = std::make_unique<v1::StreamFramesRequest>();
  ASSIGN_OR_RETURN(const bool arrived, stream.Read(*first));
  if (!arrived) return absl::OkStatus();
  RETURN_IF_ERROR(call.Attach(first->session()));
  return FrameStream(call, stream).Run(std::move(first));
}

Status GetFrame(Call& call, const v1::GetFrameRequest& request, v1::GetFrameResponse& response) {
  ASSIGN_OR_RETURN(const SessionView view, call.View());
  const uint64_t side = request.max_size() == 0
                            ? DepthFrame::kMaxSide
                            : std::min(request.max_size(), DepthFrame::kMaxSide);
  RETURN_IF_ERROR(
      call.ReserveCopy(std::min(FrameBytes(view.scene), side * side * 2 * sizeof(float))));
  const FramePreview preview = view.scene.Preview(request.max_size());
  Acknowledge(view.scene, response);
  response.set_width(preview.width);
  response.set_height(preview.height);
  ColumnWriter(request.form()).Write(response.mutable_depth(), preview.depth);
  if (preview.width > 0) WritePreviewCamera(response.mutable_camera(), preview.camera);
  return absl::OkStatus();
}

}  // namespace splatcollide::server::rpc
