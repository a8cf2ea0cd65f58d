#include "program/resources.h"

#include <absl/strings/str_cat.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include "gateway/log.h"
#include "gateway/metrics.h"
#include "net/acceptor.h"

namespace splatcollide::server {

void FitConnectionsToOpenFiles(Config& config) {
  constexpr uint64_t kOpenAtStart = 32;  // Listeners, the log, the state folder, gRPC's pollers.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);

  uint64_t& grpc = config.max_grpc_connections;
  uint64_t& http = config.http.max_connections;
  const uint64_t wanted = (config.grpc_address ? grpc : 0) + (config.http_address ? http : 0);
  const uint64_t room = std::max(RoomForConnections(), kOpenAtStart) - kOpenAtStart;
  if (wanted <= room) return;
  // Each port may have half, and what the other leaves of its half. So a small limit stays as set.
  const uint64_t for_grpc = config.grpc_address ? std::min(grpc, room / 2) : 0;
  http = std::max<uint64_t>(std::min(http, room - for_grpc), 1);
  grpc =
      std::max<uint64_t>(std::min(grpc, room - std::min(config.http_address ? http : 0, room)), 1);
  LogWarning(absl::StrCat("The process may open only ", limit.rlim_cur,
                          " files, so max_grpc_connections is ", grpc,
                          " and max_http_connections is ", http));
}

// glibc spreads threads over eight heaps a core, and each heap keeps the frames that were freed in
// it. Calls come on many threads, so memory would creep up for hours.
void UseFewHeaps([[maybe_unused]] uint32_t threads) {
#ifdef M_ARENA_MAX
  const uint32_t cores = std::max(1U, std::thread::hardware_concurrency());
  mallopt(M_ARENA_MAX, static_cast<int>(threads > 0 ? std::min(threads, cores) : cores));
#endif
}

// Left alone, glibc raises both thresholds to suit the largest block that was ever freed. After a
// few snapshots each heap would then keep up to 64 MiB, which malloc_trim cannot take from it.
void BoundIdleHeap() {
#ifdef M_TRIM_THRESHOLD
  constexpr int kLargestHeapBlockBytes = 9 * kMebibyte;  // Just above a 1080p frame of float32.
  constexpr int kMostIdleBytes = 8 * kMebibyte;          // Several frames of 640x480.
  mallopt(M_MMAP_THRESHOLD, kLargestHeapBlockBytes);
  mallopt(M_TRIM_THRESHOLD, kMostIdleBytes);
#endif
}

void HeapTrimmer::TrimIfSlack(uint64_t held_bytes) {
  // A trim holds up every thread that allocates, so a steady server should never need one.
  constexpr auto kWorthTrimmingBytes = static_cast<int64_t>(16 * kMebibyte);
  const auto slack = [&] { return static_cast<int64_t>(ResidentBytes() - held_bytes); };
  const int64_t before = slack();
  least_slack_bytes_ = std::min(least_slack_bytes_, before);
  if (before < least_slack_bytes_ + kWorthTrimmingBytes) return;
#ifdef __GLIBC__
  malloc_trim(0);
#endif
  least_slack_bytes_ = slack();
}

}  // namespace splatcollide::server
