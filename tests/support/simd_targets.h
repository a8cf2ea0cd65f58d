// Runs a test on each instruction set that the kernels were built for and this CPU has.
#pragma once

#include <hwy/targets.h>

#include <cstdint>

namespace splatcollide::testing {

// Calls test(const char* target_name) with run-time dispatch pinned to each target in turn.
template <class Test>
void ForEachSimdTarget(Test&& test) {
  struct Unpin {
    ~Unpin() { hwy::SetSupportedTargetsForTest(0); }
  };
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    const Unpin unpin;
    hwy::SetSupportedTargetsForTest(target);
    test(hwy::TargetName(target));
  }
}

}  // namespace splatcollide::testing
