// gRPC serves methods by name only through its asynchronous API, and the service's calls block.
#pragma once

#include <grpcpp/completion_queue.h>
#include <grpcpp/generic/async_generic_service.h>

#include <cassert>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

namespace splatcollide::server {

// One call of any kind, as a pair of streams of bytes. It has a completion queue of its own, so the
// thread that waits for a message is the one that the network wakes. One Read and one Write may be
// under way together, and `gone` is safe beside them.
class BlockingCall {
 public:
  // Waits for the next call to the server; null once that has shut down.
  static std::unique_ptr<BlockingCall> Accept(grpc::AsyncGenericService& service,
                                              grpc::ServerCompletionQueue& arrivals) {
    auto* offered = new BlockingCall;
    offered->context_.AsyncNotifyWhenDone(&offered->ended_);
    service.RequestCall(&offered->context_, &offered->stream_, &offered->queue_, &arrivals,
                        offered);
    // Each thread offers one and takes one, which may be another thread's.
    void* tag = nullptr;
    bool arrived = false;
    [[maybe_unused]] const bool open = arrivals.Next(&tag, &arrived);
    assert(open && "the queue must outlast the threads that accept");
    std::unique_ptr<BlockingCall> call(static_cast<BlockingCall*>(tag));
    if (!arrived) return nullptr;
    call->unfinished_ = true;
    return call;
  }

  ~BlockingCall() {
    if (unfinished_) {
      context_.TryCancel();
      Await(ended_);
    }
    queue_.Shutdown();
    void* tag = nullptr;
    bool ok = false;
    [[maybe_unused]] const bool pending = queue_.Next(&tag, &ok);
    assert(!pending && "every operation was waited for");
  }

  [[nodiscard]] grpc::GenericServerContext& context() { return context_; }

  // False once the caller has finished or gone.
  bool Read(grpc::ByteBuffer& message) {
    Outcome read;
    stream_.Read(&message, &read);
    return Await(read);
  }

  // False once the caller has gone.
  bool Write(const grpc::ByteBuffer& message) {
    Outcome written;
    stream_.Write(message, &written);
    return Await(written);
  }

  // A valid `last_message` leaves together with the status.
  void Finish(const grpc::Status& status, const grpc::ByteBuffer& last_message = {}) {
    assert(unfinished_);
    Outcome sent;
    if (last_message.Valid()) {
      stream_.WriteAndFinish(last_message, {}, status, &sent);
    } else {
      stream_.Finish(status, &sent);
    }
    Await(sent);
    Await(ended_);
    unfinished_ = false;
  }

  // Before Finish, a call ends only by being cancelled.
  bool gone() {
    std::unique_lock lock(mutex_);
    if (!ended_ && !polling_) Poll(lock, gpr_inf_past(GPR_CLOCK_MONOTONIC));
    return ended_.has_value();
  }

 private:
  // An operation's tag. It is empty until the operation has succeeded or failed.
  using Outcome = std::optional<bool>;

  BlockingCall() = default;

  bool Await(const Outcome& outcome) {
    std::unique_lock lock(mutex_);
    while (!outcome.has_value()) {
      polling_ ? polled_.wait(lock) : Poll(lock, gpr_inf_future(GPR_CLOCK_MONOTONIC));
    }
    return *outcome;
  }

  // Takes one event, whichever thread it is for.
  void Poll(std::unique_lock<std::mutex>& lock, gpr_timespec deadline) {
    assert(!polling_);
    polling_ = true;
    lock.unlock();
    void* tag = nullptr;
    bool ok = false;
    const auto found = queue_.AsyncNext(&tag, &ok, deadline);
    lock.lock();
    polling_ = false;
    if (found == grpc::CompletionQueue::GOT_EVENT) *static_cast<Outcome*>(tag) = ok;
    polled_.notify_all();
  }

  grpc::CompletionQueue queue_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
  bool unfinished_ = false;

  std::mutex mutex_;
  std::condition_variable polled_;
  bool polling_ = false;
  Outcome ended_;
};

}  // namespace splatcollide::server
