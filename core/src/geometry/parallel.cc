#include "geometry/parallel.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <atomic>

#include "geometry/allowance.h"

namespace splatcollide {
namespace {

void RunRanges(size_t rows, size_t grain, absl::FunctionRef<void(size_t, size_t)> work) {
  if (rows <= grain) {
    Allowance::CountWork(rows);
    work(0, rows);
    return;
  }
  Allowance* allowance = Allowance::InForce();
  std::atomic<bool> spent = false;
  // Isolation keeps a waiting caller, who may hold a lock, from taking on another caller's rows.
  tbb::this_task_arena::isolate([&] {
    tbb::parallel_for(size_t{0}, (rows + grain - 1) / grain, [&](size_t range) {
      if (spent.load(std::memory_order_relaxed)) return;
      const Allowance::Scope scope(allowance);
      try {
        Allowance::CheckCancelled();
        work(range * grain, std::min(rows, (range + 1) * grain));
      } catch (const Allowance::Spent&) {
        spent = true;
      }
    });
  });
  if (spent) throw Allowance::Spent();
}

}  // namespace

absl::Status ForEachRange(size_t rows, size_t grain, const CancelCheck& cancelled,
                          absl::FunctionRef<void(size_t, size_t)> work) {
  if (cancelled) return Allowance(&cancelled).Run([&] { RunRanges(rows, grain, work); });
  RunRanges(rows, grain, work);
  return absl::OkStatus();
}

}  // namespace splatcollide
