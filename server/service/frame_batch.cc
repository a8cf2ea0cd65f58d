#include "service/frame_batch.h"

#include <absl/strings/str_cat.h>

#include <algorithm>

#include "service/frames.h"
#include "splatcollide/drawn_bodies.h"
#include "splatcollide/frame_size.h"

namespace splatcollide::server {
namespace {

// What a pixel takes while it is decoded, cleaned and fused, and as part of a latest frame.
constexpr uint64_t kWorkingBytesPerPixel = 48;
constexpr uint64_t kHeldBytesPerPixel = 48;

absl::StatusOr<std::vector<PlacedShape>> ReadExcluded(Call& call, const v1::DepthFrame& message) {
  const std::span ids(message.exclude_bodies().data(),
                      static_cast<size_t>(message.exclude_bodies_size()));
  if (ids.size() > FrameBatch::kMaxExcludedBodies) {
    return Invalid("frame.exclude_bodies", absl::StrCat(ids.size(), " ids long"),
                   absl::StrCat("at most ", FrameBatch::kMaxExcludedBodies));
  }
  std::vector<PlacedShape> shapes;
  // Only a frame that needs the bodies waits for a step.
  if (ids.empty()) return shapes;
  const auto find = [&](const World& world, const SessionView&) -> absl::Status {
    ASSIGN_OR_RETURN(shapes, DrawnShapes(world, ids));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(call.session().ReadWorld(call.cancelled(), /*heavy=*/false, find));
  return shapes;
}

}  // namespace

absl::StatusOr<FrameBatch> FrameBatch::Read(
    Call& call, bool has_single, const v1::DepthFrame& single,
    const google::protobuf::RepeatedPtrField<v1::DepthFrame>& several) {
  FrameBatch batch;
  if (several.empty()) {
    RETURN_IF_ERROR(batch.Add(call, single, ""));
  } else if (has_single) {
    return Invalid("frame", "set beside frames", "one of the two");
  } else if (static_cast<size_t>(several.size()) > Scene::kMaxSources) {
    return Invalid("frames", absl::StrCat(several.size(), " frames long"),
                   absl::StrCat("at most ", Scene::kMaxSources));
  }
  for (int row = 0; row < several.size(); ++row) {
    RETURN_IF_ERROR(Prefixed(absl::StrCat("frames row ", row, ": "),
                             batch.Add(call, several[row], absl::StrCat(row))));
  }
  RETURN_IF_ERROR(CheckLimit("the pixels of all frames", batch.Pixels(), "max_frame_pixels",
                             call.limits().max_frame_pixels));
  RETURN_IF_ERROR(batch.CheckRoom(call));
  return batch;
}

absl::Status FrameBatch::Add(Call& call, const v1::DepthFrame& message,
                             const std::string& default_source) {
  ASSIGN_OR_RETURN(DepthFrame frame, ReadFrame(call.limits(), message));
  if (frame.source.empty()) frame.source = default_source;
  if (Has(frame.source)) {
    return Invalid("source", Quoted(frame.source), "one that no other frame of the batch has");
  }
  ASSIGN_OR_RETURN(excluded_.emplace_back(), ReadExcluded(call, message));
  frame.excluded = excluded_.back();
  if (!frame.excluded.empty()) RETURN_IF_ERROR(CheckFrame(frame));
  frames_.push_back(std::move(frame));
  return absl::OkStatus();
}

// The unnamed source's frame takes the place of the one before. A named source may be new.
absl::Status FrameBatch::CheckRoom(Call& call) const {
  ASSIGN_OR_RETURN(const SessionView view, call.session().View());
  const uint64_t bytes = Pixels() * kHeldBytesPerPixel;
  const uint64_t replaced = Has("") ? FrameBytes(view.scene) : 0;
  return call.session().held_memory().CheckRoom("the bytes held with this frame",
                                                bytes - std::min(bytes, replaced));
}

uint64_t FrameBatch::WorkingBytes() const { return Pixels() * kWorkingBytesPerPixel; }

bool FrameBatch::Overtakes(const FrameBatch& older) const {
  return std::ranges::all_of(older.frames_,
                             [&](const DepthFrame& frame) { return Has(frame.source); });
}

bool FrameBatch::Has(const std::string& source) const {
  return std::ranges::find(frames_, source, &DepthFrame::source) != frames_.end();
}

uint64_t FrameBatch::Pixels() const {
  uint64_t pixels = 0;
  for (const DepthFrame& frame : frames_) pixels += MaxDecodedPixels(frame);
  return pixels;
}

}  // namespace splatcollide::server
