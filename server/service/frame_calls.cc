// Taking frames, one at a time or as a stream.
#include <absl/cleanup/cleanup.h>

#include <condition_variable>
#include <mutex>
#include <thread>

#include "service/columns.h"
#include "service/frames.h"
#include "service/handlers.h"

namespace splatcollide::server::rpc {
namespace {

// What a pixel takes while it is decoded, cleaned and fused, and as part of the latest frame.
constexpr uint64_t kWorkingBytesPerPixel = 48;
constexpr uint64_t kHeldBytesPerPixel = 48;

uint64_t Pixels(const DepthFrame& frame) { return uint64_t{frame.width} * frame.height; }

// The new frame takes the place of the latest one.
Status CheckRoomForFrame(Session& session, const DepthFrame& frame) {
  ASSIGN_OR_RETURN(const SessionView view, session.View());
  const uint64_t bytes = Pixels(frame) * kHeldBytesPerPixel;
  return session.held_memory().CheckRoom("the bytes held with this frame",
                                         bytes - std::min(bytes, FrameBytes(view.scene)));
}

template <typename Response>
void Acknowledge(const Scene& scene, Response& response) {
  Write(response.mutable_frame(), scene.stamp());
  Write(response.mutable_diagnostics(), scene.diagnostics());
}

// Three threads, joined by two slots that each hold only the newest of their kind:
//   the call's thread reads and checks -> [frame] -> one ingests -> [reply] -> one writes.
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
    std::unique_ptr<v1::StreamFramesRequest> message;  // Owns the frame's pixels.
    DepthFrame frame;
    uint64_t number = 0;  // Within this stream, from 1.
  };

  Status ReadFrames(std::unique_ptr<v1::StreamFramesRequest> message) {
    for (uint64_t number = 1;; ++number) {
      RETURN_IF_ERROR(call_.CheckRunning());
      RETURN_IF_ERROR(call_.Attach(message->session()));
      ASSIGN_OR_RETURN(const DepthFrame frame, ReadFrame(call_.limits(), message->frame()));
      RETURN_IF_ERROR(CheckRoomForFrame(call_.session(), frame));
      // One message each is being read, waiting and being ingested.
      RETURN_IF_ERROR(
          memory_.Resize("the bytes in use with this stream",
                         Pixels(frame) * kWorkingBytesPerPixel + 3 * message->ByteSizeLong()));
      Offer({std::move(message), frame, number});
      message = std::make_unique<v1::StreamFramesRequest>();
      ASSIGN_OR_RETURN(const bool more, stream_.Read(*message));
      if (!more) return absl::OkStatus();
    }
  }

  void Offer(Pending pending) {
    const std::lock_guard lock(mutex_);
    if (pending_.message != nullptr) {
      ++dropped_;
      call_.session().CountDroppedFrame();
    }
    std::swap(pending_, pending);
    changed_.notify_all();
  }

  void IngestFrames() {
    while (ingest_failure_.ok()) {
      {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return pending_.message != nullptr || done_reading_; });
        if (pending_.message == nullptr) return;
      }
      ingest_failure_ = CatchExhaustion([&] { return IngestNewest(); });
    }
    // Rare, since the reader checked the frame. The client may be waiting for its reply, and only
    // breaking the call off can tell it.
    stream_.Cancel();
  }

  Status IngestNewest() {
    v1::StreamFramesResponse reply;
    const auto ingest = [&](SceneBuilder& builder, std::span<const Aabb> keep) {
      // Taken only now, because a newer frame may have come while the scene was busy.
      std::unique_lock lock(mutex_);
      const Pending taken = std::move(pending_);
      reply.set_frames_settled(taken.number);
      reply.set_frames_dropped(dropped_);
      lock.unlock();
      return builder.Ingest(taken.frame, keep);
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
  Pending pending_;
  std::optional<v1::StreamFramesResponse> reply_;
  uint64_t dropped_ = 0;
  bool done_reading_ = false;
  bool done_ingesting_ = false;
  bool done_writing_ = false;
};

}  // namespace

Status PushFrame(Call& call, const v1::PushFrameRequest& request, v1::PushFrameResponse& response) {
  ASSIGN_OR_RETURN(const DepthFrame frame, ReadFrame(call.limits(), request.frame()));
  RETURN_IF_ERROR(CheckRoomForFrame(call.session(), frame));
  const auto ingest = [&](SceneBuilder& builder, std::span<const Aabb> keep) {
    RETURN_IF_ERROR(call.Reserve(Pixels(frame) * kWorkingBytesPerPixel));
    return builder.Ingest(frame, keep);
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
