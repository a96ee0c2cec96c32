// /debug/pprof/profile, as scrapers and `go tool pprof` expect it.
#pragma once

#include <atomic>

#include "web/server/queries.h"
#include "web/server/turns.h"

namespace wick {

class Scrapes {
 public:
  // The pprof file of the next `seconds`, once they have passed. With a range, or of files, it does not wait.
  // Fails with EBUSY if too many wait already.
  Result<std::string> answer(const ViewerSource& source, const HttpRequest& request, Turns& turns);

 private:
  std::atomic<int> waiting_ = 0;
};

}  // namespace wick
