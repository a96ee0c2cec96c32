#include "daemon/service/journal_log.h"

#include <spdlog/sinks/systemd_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

namespace wick {

bool log_to_journal() {
  const char* journal = std::getenv("JOURNAL_STREAM");
  struct stat stream{};
  if (journal == nullptr || ::fstat(STDERR_FILENO, &stream) != 0 ||
      journal != fmt::format("{}:{}", stream.st_dev, stream.st_ino))
    return false;
  spdlog::default_logger()->sinks() = {std::make_shared<spdlog::sinks::systemd_sink_mt>("wickd")};
  return true;
}

}  // namespace wick
