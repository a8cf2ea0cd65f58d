// The frames of one request, checked and ready to take effect together.
#pragma once

#include <vector>

#include "service/call.h"
#include "splatcollide/frame.h"
#include "splatcollide/v1/frames.pb.h"

namespace splatcollide::server {

// Borrows the request's pixels.
class FrameBatch {
 public:
  static constexpr uint64_t kMaxExcludedBodies = 1U << 14U;  // In one frame.

  // Also checks that the session has room to hold the frames.
  template <typename Request>
  static absl::StatusOr<FrameBatch> Read(Call& call, const Request& request) {
    return Read(call, request.has_frame(), request.frame(), request.frames());
  }

  // The frames point into the batch, which a copy would not follow.
  FrameBatch(FrameBatch&&) = default;
  FrameBatch& operator=(FrameBatch&&) = default;

  [[nodiscard]] std::span<const DepthFrame> frames() const { return frames_; }
  // What decoding, cleaning and fusing take.
  [[nodiscard]] uint64_t WorkingBytes() const;
  // Whether it has a frame of every source of `older`.
  [[nodiscard]] bool Overtakes(const FrameBatch& older) const;

 private:
  FrameBatch() = default;

  static absl::StatusOr<FrameBatch> Read(
      Call& call, bool has_single, const v1::DepthFrame& single,
      const google::protobuf::RepeatedPtrField<v1::DepthFrame>& several);
  absl::Status Add(Call& call, const v1::DepthFrame& message, const std::string& default_source);
  absl::Status CheckRoom(Call& call) const;
  [[nodiscard]] bool Has(const std::string& source) const;
  [[nodiscard]] uint64_t Pixels() const;

  std::vector<DepthFrame> frames_;
  std::vector<std::vector<PlacedShape>> excluded_;
};

}  // namespace splatcollide::server
