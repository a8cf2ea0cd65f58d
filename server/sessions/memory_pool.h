// Bookkeeping that lets a call be refused before it takes memory.
#pragma once

#include <atomic>
#include <cstdint>

#include "sessions/errors.h"

namespace splatcollide::server {

// A count of bytes with a limit. What a pool takes, its parent takes too.
class MemoryPool {
 public:
  MemoryPool(const char* limit_name, uint64_t limit, MemoryPool* parent = nullptr)
      : limit_name_(limit_name), limit_(limit), parent_(parent) {}

  // Whether `bytes` more would fit. `what` is the subject of the error.
  [[nodiscard]] absl::Status CheckRoom(absl::string_view what, uint64_t bytes) const {
    RETURN_IF_ERROR(CheckLimit(what, used_ + bytes, limit_name_, limit_));
    return parent_ == nullptr ? absl::OkStatus() : parent_->CheckRoom(what, bytes);
  }

  absl::Status Take(absl::string_view what, uint64_t bytes) {
    uint64_t used = used_;
    do {
      RETURN_IF_ERROR(CheckLimit(what, used + bytes, limit_name_, limit_));
    } while (!used_.compare_exchange_weak(used, used + bytes));
    absl::Status status = parent_ == nullptr ? absl::OkStatus() : parent_->Take(what, bytes);
    if (!status.ok()) used_ -= bytes;
    return status;
  }

  // Records that something has changed size, whatever the limit.
  void Resize(uint64_t old_bytes, uint64_t new_bytes) {
    if (old_bytes == new_bytes) return;
    used_ += new_bytes - old_bytes;  // Wraps round to a subtraction.
    if (parent_ != nullptr) parent_->Resize(old_bytes, new_bytes);
  }

  [[nodiscard]] uint64_t used() const { return used_; }
  [[nodiscard]] uint64_t room() const {
    const uint64_t used = used_;
    return used < limit_ ? limit_ - used : 0;
  }

 private:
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
  absl::Status Resize(absl::string_view what, uint64_t bytes) {
    if (bytes > bytes_) {
      RETURN_IF_ERROR(pool_.Take(what, bytes - bytes_));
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

 private:
  MemoryPool& pool_;
  uint64_t bytes_ = 0;
};

}  // namespace splatcollide::server
