// Downloads debug files from debuginfod servers, through elfutils' client and into its cache.
//
// The client brings libcurl and a TLS library, so it is loaded only here. It is set up through the
// environment, so no other thread may run while this class is used.
#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

struct debuginfod_client;

namespace wick {

struct DebuginfodOptions {
  std::vector<std::string> urls;
  std::chrono::nanoseconds timeout{};  // For all downloads together. The client may take 2 seconds more.
  uint64_t max_size = 0;               // Of one file.
};

class Debuginfod {
 public:
  static Result<Debuginfod> load(const DebuginfodOptions& options);

  // The file's path in the cache. Nothing has checked what is in it. If no server has it, the code is ENOENT.
  Result<std::string> fetch(const std::string& build_id);

 private:
  using Find = int (*)(debuginfod_client*, const unsigned char*, int, char**);

  Debuginfod(DebuginfodOptions options, std::shared_ptr<debuginfod_client> client, Find find)
      : options_(std::move(options)), client_(std::move(client)), find_(find) {}
  [[nodiscard]] Failure explain(int code) const;

  DebuginfodOptions options_;
  std::shared_ptr<debuginfod_client> client_;
  Find find_;
  std::chrono::nanoseconds spent_{};
};

}  // namespace wick
