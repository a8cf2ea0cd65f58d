#include "geometry/parallel.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>

namespace splatcollide {

absl::Status ForEachRange(size_t rows, size_t grain, const CancelCheck& cancelled,
                          absl::FunctionRef<void(size_t, size_t)> work) {
  if (rows <= grain) {
    work(0, rows);
    return absl::OkStatus();
  }
  std::atomic<bool> stopped = false;
  // Isolation keeps a waiting caller, who may hold a lock, from taking on another caller's rows.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(size_t{0}, (rows + grain - 1) / grain, [&](size_t range) {
      if (stopped.load(std::memory_order_relaxed)) return;
      if (cancelled && cancelled()) {
        stopped = true;
        return;
      }
      work(range * grain, std::min(rows, (range + 1) * grain));
    });
  });
  return stopped ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
}

}  // namespace splatcollide
