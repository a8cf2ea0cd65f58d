// What a call may spend in time and memory.
//
// An allowance is in force on the thread that runs the call, and on those that ForEachRange lends
// to it. So an inner loop only counts its work, and a container only names its allocator. Past the
// allowance either throws Allowance::Spent, which Allowance::Run turns into a status.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "splatcollide/geometry.h"

namespace splatcollide {

class Allowance {
 public:
  struct Spent {};
  using MayTake = std::function<absl::Status(uint64_t bytes)>;

  // Puts an allowance, or none, in force on this thread.
  class Scope {
   public:
    explicit Scope(Allowance* allowance) : outer_(std::exchange(in_force, allowance)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { in_force = outer_; }

   private:
    Allowance* outer_;
  };

  // Either may be null or empty. `may_take` is asked about each new peak of bytes().
  explicit Allowance(const CancelCheck* cancelled = nullptr, const MayTake* may_take = nullptr)
      : cancelled_(cancelled), may_take_(may_take) {}

  static Allowance* InForce() { return in_force; }
  absl::Status Run(absl::FunctionRef<void()> work);
  // Taken less given back, while it was in force.
  [[nodiscard]] int64_t bytes() const { return bytes_; }

  static void CheckCancelled();
  // A unit is work of up to a few microseconds, such as one convex part or one block of surface.
  static void CountWork(size_t units = 1) {
    if ((work_since_check += units) >= kWorkPerCheck) CheckCancelled();
  }
  static void TakeBytes(size_t bytes);
  static void GiveBytes(size_t bytes) {
    if (in_force != nullptr) in_force->bytes_ -= static_cast<int64_t>(bytes);
  }

 private:
  // A check takes about 50 ns: little beside the cheapest work, and due within 1 ms of the dearest.
  static constexpr size_t kWorkPerCheck = 256;

  static constinit inline thread_local Allowance* in_force = nullptr;
  static constinit inline thread_local size_t work_since_check = 0;

  const CancelCheck* cancelled_;
  const MayTake* may_take_;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<int64_t> granted_bytes_ = 0;
  std::mutex mutex_;
  absl::Status refusal_;
};

// Counts its memory against the allowance in force, before it takes it.
template <class T>
struct Metered {
  using value_type = T;

  Metered() = default;
  template <class Other>
  Metered(const Metered<Other>&) {}  // NOLINT(google-explicit-constructor): as allocators must.

  T* allocate(size_t count) {
    Allowance::TakeBytes(count * sizeof(T));
    try {
      return std::allocator<T>().allocate(count);
    } catch (...) {
      Allowance::GiveBytes(count * sizeof(T));
      throw;
    }
  }
  void deallocate(T* items, size_t count) {
    Allowance::GiveBytes(count * sizeof(T));
    std::allocator<T>().deallocate(items, count);
  }

  friend bool operator==(const Metered&, const Metered&) { return true; }
};

template <class T>
using MeteredVector = std::vector<T, Metered<T>>;

// First touching a gigabyte takes most of a second, too long to go without a check.
template <class T>
void ResizeInSlices(MeteredVector<T>& items, size_t size) {
  constexpr size_t kSlice = (size_t{1} << 20U) / sizeof(T);
  items.reserve(size);
  while (items.size() + kSlice < size) {
    items.resize(items.size() + kSlice);
    Allowance::CheckCancelled();
  }
  items.resize(size);
}

}  // namespace splatcollide
