// What an operator chooses, and what an operator can observe.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace splatcollide::server {

inline constexpr uint64_t kMebibyte = uint64_t{1} << 20U;

// Past any of these a call is refused with kResourceExhausted. An error names the limit as it is
// spelled here.
struct Limits {
  uint64_t max_frame_pixels = uint64_t{4096} * 4096;
  uint64_t max_batch_rows = 1'000'000;
  uint64_t max_bodies = 100'000;             // In one session.
  uint64_t max_joints = 100'000;             // In one session.
  uint64_t max_shapes = 10'000;              // Registered in one session.
  uint64_t max_hull_points = 1'000'000;      // Over all the hulls of one request.
  uint64_t max_work_per_call = 100'000'000;  // Parts x substeps, or convex parts tested.
  uint64_t max_sessions = 256;               // In memory.
  uint64_t max_streams = 512;                // Open on the whole server.
  uint64_t max_calls_per_session = 256;      // Running or waiting, streams included.
  uint64_t max_session_bytes = 2048 * kMebibyte;
  uint64_t max_total_bytes = 8192 * kMebibyte;

  // The largest message that a transport needs to accept: float32 depth with float32 alpha, or two
  // 4x4 matrices a row.
  [[nodiscard]] uint64_t MaxRequestBytes() const {
    return std::max({max_frame_pixels * 8, max_batch_rows * 128, max_hull_points * 12}) +
           4 * kMebibyte;
  }

  // What a frame adds to memory is known only afterwards, so it may take the two limits on bytes
  // this far past themselves. So may a snapshot, or else such a session would not come back.
  [[nodiscard]] uint64_t OverdraftBytes() const {
    return std::min(max_session_bytes, max_total_bytes) / 4;
  }
};

enum class Severity : uint8_t { kInfo, kWarning, kError };

struct Options {
  Limits limits;
  std::filesystem::path state_dir;  // Empty saves nothing.
  // How often changed sessions are saved; 0 saves only on request, at expiry and at shutdown.
  std::chrono::milliseconds save_interval = std::chrono::minutes(1);
  // A session with no call and no open stream for this long leaves memory; 0 keeps it for ever.
  std::chrono::milliseconds idle_timeout = std::chrono::hours(1);
  // Called from any thread. Users' text arrives quoted and escaped.
  std::function<void(Severity, const std::string&)> log;
};

struct Stats {
  // Now.
  uint64_t sessions = 0;  // In memory.
  uint64_t streams = 0;
  uint64_t bodies = 0;
  uint64_t memory_bytes = 0;         // What counts against max_total_bytes.
  double max_frame_age_seconds = 0;  // Over the sessions that have a frame.
  // Since the start.
  uint64_t frames_taken = 0;
  uint64_t frames_dropped = 0;
  uint64_t sessions_expired = 0;
  uint64_t saves = 0;
  uint64_t save_failures = 0;
  uint64_t load_failures = 0;
  uint64_t damaged_files = 0;
};

}  // namespace splatcollide::server
