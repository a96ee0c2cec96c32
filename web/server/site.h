// The served viewer, /metrics and /debug/pprof/profile: who may ask, and which route answers.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/query/reader.h"
#include "web/server/http_server.h"

namespace wick {

struct SiteOptions {
  ListenAddress address;
  std::string token_file;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> source_paths;
  std::string push_state;
};

// Calls `listening` with the URL, which opens on the input's query, and then answers until the process ends.
Result<> serve_site(const Input& input, const SiteOptions& options,
                    const std::function<Result<>(const std::string& url, uint16_t port)>& listening);

}  // namespace wick
