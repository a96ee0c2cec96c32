// The socket's requests about stored files and kept ranges. They touch the disk, so a thread of their own
// answers them.
#pragma once

#include <functional>

#include "base/job_thread.h"

namespace wick {

class ControlServer;
class EventLoop;
class ProtectedStore;

class StoreRequests {
 public:
  // `changed` is called, on that thread, when more or fewer files may go than before.
  StoreRequests(EventLoop& loop, ProtectedStore& store, std::function<void()> changed)
      : loop_(loop), store_(store), changed_(std::move(changed)) {}

  void add_to(ControlServer& server);

 private:
  EventLoop& loop_;
  ProtectedStore& store_;
  std::function<void()> changed_;
  JobThread thread_{"wick-store"};
};

}  // namespace wick
