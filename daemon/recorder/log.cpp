#include "daemon/recorder/log.h"

#include <spdlog/cfg/env.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace wick {

void log_to_standard_error(const std::string& pattern) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("wick"));
  spdlog::set_pattern(pattern);
  spdlog::cfg::load_env_levels();
}

}  // namespace wick
