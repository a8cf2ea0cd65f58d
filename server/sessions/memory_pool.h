// Bookkeeping that lets a call be refused before it takes memory.
#pragma once

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cstdint>

#include "sessions/errors.h"

namespace splatcollide::server {

// A call that needs no more than this still works on a full server.
inline constexpr uint64_t kSmallCallBytes = uint64_t{64} << 10U;

// A count of bytes with a limit. What a pool takes, its parent takes too.
class MemoryPool {
 public:
  MemoryPool(const char* limit_name, uint64_t limit, MemoryPool* parent = nullptr)
      : limit_name_(limit_name), limit_(limit), parent_(parent) {}

  // Whether `bytes` more would fit within the limit and `overdraft`. `what` is the error's subject.
  [[nodiscard]] absl::Status CheckRoom(absl::string_view what, uint64_t bytes,
                                       uint64_t overdraft = 0) const {
    RETURN_IF_ERROR(Check(what, used_ + bytes, overdraft));
    return parent_ == nullptr ? absl::OkStatus() : parent_->CheckRoom(what, bytes, overdraft);
  }

  absl::Status Take(absl::string_view what, uint64_t bytes, uint64_t overdraft) {
    uint64_t used = used_;
    do {
      RETURN_IF_ERROR(Check(what, used + bytes, overdraft));
    } while (!used_.compare_exchange_weak(used, used + bytes));
    absl::Status status =
        parent_ == nullptr ? absl::OkStatus() : parent_->Take(what, bytes, overdraft);
    if (!status.ok()) used_ -= bytes;
    return status;
  }

  // Records that something has changed size, whatever the limit.
  void Resize(uint64_t old_bytes, uint64_t new_bytes) {
    if (old_bytes == new_bytes) return;
    // The difference wraps round to a subtraction.
    [[maybe_unused]] const uint64_t before = used_.fetch_add(new_bytes - old_bytes);
    assert(before + new_bytes >= old_bytes && "more was given back than was taken");
    if (parent_ != nullptr) parent_->Resize(old_bytes, new_bytes);
  }

  [[nodiscard]] uint64_t used() const { return used_; }
  [[nodiscard]] uint64_t room() const {
    const uint64_t used = used_;
    return used < limit_ ? limit_ - used : 0;
  }

 private:
  [[nodiscard]] absl::Status Check(absl::string_view what, uint64_t bytes,
                                   uint64_t overdraft) const {
    if (bytes - std::min(bytes, overdraft) <= limit_) return absl::OkStatus();
    return CheckLimit(what, bytes, limit_name_, limit_);
  }

  const char* limit_name_;
  uint64_t limit_;
  MemoryPool* parent_;
  std::atomic<uint64_t> used_ = 0;
};

// Bytes of a pool, given back on destruction. For one thread at a time.
class Reservation {
 public:
  explicit Reservation(MemoryPool& pool) : pool_(pool) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { Record(0); }

  // Holds `bytes` from now on, if they fit.
  absl::Status Resize(absl::string_view what, uint64_t bytes, uint64_t overdraft = 0) {
    if (bytes > bytes_) {
      RETURN_IF_ERROR(pool_.Take(what, bytes - bytes_, overdraft));
      bytes_ = bytes;
    }
    Record(bytes);
    return absl::OkStatus();
  }

  // As Resize, for memory that is already taken.
  void Record(uint64_t bytes) {
    pool_.Resize(bytes_, bytes);
    bytes_ = bytes;
  }

  [[nodiscard]] uint64_t bytes() const { return bytes_; }

 private:
  MemoryPool& pool_;
  uint64_t bytes_ = 0;
};

}  // namespace splatcollide::server
