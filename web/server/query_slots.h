// Keeps the viewer's queries from piling up: a few run at a time, and one that the page has replaced stops.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "base/result.h"

namespace wick {

class QuerySlots {
 public:
  // Fails once a later query of the same pane has come.
  using CheckWanted = std::function<Result<>()>;

  // Waits for a free slot, and runs `work`. `pane` names the part of a page that asks, or is empty.
  Result<std::string> run(const std::string& pane,
                          const std::function<Result<std::string>(const CheckWanted&)>& work);

 private:
  static constexpr size_t kMostRunning = 4;  // Each may take some hundred megabytes.

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t running_ = 0;
  uint64_t tickets_ = 0;
  std::map<std::string, uint64_t> latest_;  // By pane, while that query waits or runs.
};

}  // namespace wick
