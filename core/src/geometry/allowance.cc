#include "geometry/allowance.h"

#include "splatcollide/cancel.h"

namespace splatcollide {

absl::Status Allowance::Run(absl::FunctionRef<void()> work) {
  const Scope scope(this);
  try {
    work();
    return absl::OkStatus();
  } catch (const Spent&) {
    return refusal_.ok() ? absl::CancelledError("the call was cancelled") : refusal_;
  }
}

void Allowance::CheckCancelled() {
  work_since_check = 0;
  const CancelCheck* cancelled = in_force != nullptr ? in_force->cancelled_ : nullptr;
  if (cancelled != nullptr && *cancelled && (*cancelled)()) throw Spent();
}

void Allowance::TakeBytes(size_t bytes) {
  Allowance* self = in_force;
  if (self == nullptr) return;
  const int64_t total = self->bytes_ += static_cast<int64_t>(bytes);
  if (total <= self->granted_bytes_ || self->may_take_ == nullptr || !*self->may_take_) return;
  const std::scoped_lock lock(self->mutex_);
  if (total <= self->granted_bytes_) return;
  if (self->refusal_.ok()) self->refusal_ = (*self->may_take_)(total);
  if (!self->refusal_.ok()) {
    GiveBytes(bytes);
    throw Spent();
  }
  self->granted_bytes_ = total;
}

absl::Status RunCancellable(const CancelCheck& cancelled, absl::FunctionRef<absl::Status()> work) {
  absl::Status result;
  const absl::Status interruption = Allowance(&cancelled).Run([&] { result = work(); });
  return interruption.ok() ? result : interruption;
}

}  // namespace splatcollide
