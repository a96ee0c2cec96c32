#include "symbolizer/locate/debuginfod.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "base/fd.h"
#include "base/lazy_library.h"
#include "base/units.h"

namespace wick {
namespace {

// The client believes the length that a server announces, and a server need announce none, or may send a
// compressed stream. So the kernel limits the file while the result lives.
auto limit_file_size(uint64_t bytes) {
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit limit{std::min<rlim_t>(bytes, before.rlim_cur), before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &limit);
  return absl::Cleanup([before, handler] {
    ::setrlimit(RLIMIT_FSIZE, &before);
    std::signal(SIGXFSZ, handler);
  });
}

}  // namespace

Result<Debuginfod> Debuginfod::load(const DebuginfodOptions& options) {
  void* const library = ::dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
  const auto begin = WICK_FUNCTION_IN(library, debuginfod_begin);
  const auto end = WICK_FUNCTION_IN(library, debuginfod_end);
  const auto find = WICK_FUNCTION_IN(library, debuginfod_find_debuginfo);
  if (begin == nullptr || end == nullptr || find == nullptr)
    return fail("cannot load the client for debuginfod, " DEBUGINFOD_SONAME,
                "install the package libdebuginfod1");

  ::setenv(DEBUGINFOD_URLS_ENV_VAR, absl::StrJoin(options.urls, " ").c_str(), 1);
  ::setenv(DEBUGINFOD_MAXSIZE_ENV_VAR, std::to_string(options.max_size).c_str(), 1);
  ::setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", 1);  // Each retry would get the whole time again.
  debuginfod_client* const client = begin();
  if (client == nullptr) return fail("cannot start the client for debuginfod");
  return Debuginfod(options, {client, end}, find);
}

Failure Debuginfod::explain(int code) const {
  if (code == ENOENT) return fail("no server has its debug file", {}, ENOENT);
  if (code == EFBIG) {
    return fail(fmt::format("its debug file is over the limit of {}", format_size(options_.max_size)),
                "raise --debuginfod-max-size");
  }
  if (code == EIO) {  // All that the client says of a short write.
    return fail(fmt::format("its debug file is over the limit of {}, or the cache's disk is full",
                            format_size(options_.max_size)),
                "raise --debuginfod-max-size, or free some space");
  }
  if (code == ETIME) {
    return fail(
        fmt::format("the downloads took longer than the limit of {}", format_duration(options_.timeout)),
        "raise --debuginfod-timeout, or run this again: what has arrived is cached");
  }
  return fail_errno("the download failed", "check the URL; DEBUGINFOD_VERBOSE=1 shows the requests", code);
}

// The time is the client's own limit and not a callback that cancels, after which it would remember the file
// as one that no server has.
Result<std::string> Debuginfod::fetch(const std::string& build_id) {
  if (spent_ >= options_.timeout) return explain(ETIME);
  const auto left = std::chrono::ceil<std::chrono::seconds>(options_.timeout - spent_);
  ::setenv(DEBUGINFOD_MAXTIME_ENV_VAR, std::to_string(left.count()).c_str(), 1);

  const auto start = std::chrono::steady_clock::now();
  const auto limited = limit_file_size(options_.max_size);
  char* path = nullptr;
  const int result = find_(client_.get(), reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, &path);
  const std::unique_ptr<char, decltype(&std::free)> owned_path(path, std::free);
  spent_ += std::chrono::steady_clock::now() - start;
  if (result < 0) return explain(-result);
  const Fd opened(result);
  return std::string(path);
}

}  // namespace wick
