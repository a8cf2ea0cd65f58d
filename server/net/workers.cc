#include "net/workers.h"

#include <cassert>
#include <exception>
#include <string>
#include <utility>

#include "gateway/log.h"

namespace splatcollide::server {
namespace {

// Takes the job, so that what it owns is gone when this returns.
void RunAndDrop(Workers::Job& taken) {
  try {
    std::exchange(taken, nullptr)();
  } catch (const std::exception& error) {
    LogError(std::string("A request failed: ") + error.what());
  }
}

}  // namespace

Workers::~Workers() {
  std::unique_lock lock(mutex_);
  stopping_ = true;
  job_added_.notify_all();
  thread_ended_.wait(lock, [this] { return threads_.empty(); });
  assert(jobs_.empty() && spare_ == 0);
}

bool Workers::Run(Job job) {
  try {
    const std::scoped_lock lock(mutex_);
    assert(jobs_.size() <= spare_);
    if (jobs_.size() == spare_) {
      Threads added(1);
      added.front() = std::jthread(&Workers::Work, this, added.begin());
      threads_.splice(threads_.end(), added);
      ++spare_;
    }
    jobs_.push_back(std::move(job));
  } catch (const std::exception& error) {
    LogWarning(std::string("No thread for a request: ") + error.what());
    return false;
  }
  job_added_.notify_one();
  return true;
}

void Workers::Work(Threads::iterator self) {
  std::jthread ended_before;  // Joined once the lock is released.
  std::unique_lock lock(mutex_);
  while (true) {
    job_added_.wait(lock,
                    [this] { return !jobs_.empty() || stopping_ || spare_ > kMaxSpareThreads; });
    --spare_;
    if (jobs_.empty()) break;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    RunAndDrop(job);
    lock.lock();
    ++spare_;
  }
  ended_before = std::exchange(last_ended_, std::move(*self));
  threads_.erase(self);
  thread_ended_.notify_all();
}

}  // namespace splatcollide::server
