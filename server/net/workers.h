// Threads for work that blocks.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

namespace splatcollide::server {

// A call may last for hours, so no job ever waits for another: when all threads are busy, one more
// starts. Asio's own pool has a fixed size. The limits on calls and connections bound this one.
class Workers {
 public:
  using Job = std::function<void()>;

  // Without spare threads, one would start and end for almost every call.
  static constexpr size_t kMaxSpareThreads = 16;

  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  // Waits for every job, and for those that they start.
  ~Workers();

  // False, with a line in the log, if the system has no thread to give. What a job throws is
  // logged.
  bool Run(Job job);

 private:
  using Threads = std::list<std::jthread>;

  void Work(Threads::iterator self);

  std::mutex mutex_;
  std::condition_variable job_added_;
  std::condition_variable thread_ended_;
  std::deque<Job> jobs_;
  size_t spare_ = 0;  // Threads that are starting, or waiting for a job.
  bool stopping_ = false;
  Threads threads_;
  std::jthread last_ended_;  // A thread cannot join itself, so the next one to end does.
};

}  // namespace splatcollide::server
