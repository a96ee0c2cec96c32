// The way back to the loop for threads and timers that may outlive their owner, which closes it as it goes.
#pragma once

#include <memory>
#include <mutex>

#include "base/event_loop.h"

namespace wick {

class LoopGate : public std::enable_shared_from_this<LoopGate> {
 public:
  explicit LoopGate(EventLoop& loop) : loop_(&loop) {}

  void close() {
    const std::lock_guard lock(mutex_);
    loop_ = nullptr;
  }

  EventLoop::Task guard(EventLoop::Task task) {
    return [self = shared_from_this(), task = std::move(task)] {
      if (self->loop_ != nullptr) task();
    };
  }

  void post(EventLoop::Task task) {
    const std::lock_guard lock(mutex_);
    if (loop_ != nullptr) loop_->post(guard(std::move(task)));
  }

 private:
  std::mutex mutex_;
  EventLoop* loop_;
};

}  // namespace wick
