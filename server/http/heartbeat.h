// A browser cannot ping, so a quiet stream looks like a dead one unless the server speaks.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

namespace splatcollide::server {

// Calls `beat` once a period, until that returns false or the thread is destroyed.
inline std::jthread StartHeartbeat(std::chrono::milliseconds period, std::function<bool()> beat) {
  return std::jthread([period, beat = std::move(beat)](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any woken;
    while (!woken.wait_for(lock, stop, period, [&] { return stop.stop_requested(); }) && beat()) {
    }
  });
}

}  // namespace splatcollide::server
