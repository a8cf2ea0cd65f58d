// The process's open files and heap.
#pragma once

#include <cstdint>

#include "program/flags.h"

namespace splatcollide::server {

// Raises the limit on open files as far as it goes, and lowers the limits on connections to fit it,
// so that one port cannot take the other's share.
void FitConnectionsToOpenFiles(Config& config);

// Must run before any thread starts.
void UseFewHeaps(uint32_t threads);
// Limits the freed memory that each heap keeps at its end.
void BoundIdleHeap();

// Gives freed memory back to the system, which glibc does by itself only at the end of a heap.
class HeapTrimmer {
 public:
  // Call it now and then, with the memory that sessions hold.
  void TrimIfSlack(uint64_t held_bytes);

 private:
  int64_t least_slack_bytes_ = 0;  // Resident less held, since the last trim.
};

}  // namespace splatcollide::server
