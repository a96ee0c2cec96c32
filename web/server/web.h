// `wick web`: the viewer, served.
#pragma once

#include <string>
#include <vector>

#include "cli/common/options.h"
#include "web/server/http_server.h"

namespace wick {

struct WebOptions {
  Input input;  // Its query is what the printed URL opens on.
  ListenAddress address;
  std::string token_file;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> source_paths;
  std::string push_state;
  bool json = false;
};

// SIGINT and SIGTERM end the process with status 0.
Result<> run_web(const WebOptions& options);

}  // namespace wick
