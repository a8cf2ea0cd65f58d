// Ties the server's life to that of the process that started it.
#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace splatcollide::server {

// Raises SIGTERM once `parent` is no longer this process's parent. PR_SET_PDEATHSIG would also
// fire when only the thread that started the server ends.
inline void StopWithParent(pid_t parent) {
  std::thread([parent] {
    constexpr std::chrono::milliseconds kPollPeriod(100);
    while (getppid() == parent) std::this_thread::sleep_for(kPollPeriod);
    kill(getpid(), SIGTERM);
  }).detach();
}

}  // namespace splatcollide::server
