#include "analysis/query/imported_files.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "base/fd.h"
#include "base/text.h"
#include "profile/import/import.h"
#include "profile/import/perf_data.h"
#include "profile/pprof/pprof.h"

namespace wick {
namespace {

struct Conversion {
  std::string version;
  std::string pprof;
};

// What changes when a file does. Empty for a pipe, which is read only once.
std::string version_of(const std::string& path) {
  struct stat status{};
  if (path == "-" || ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

bool starts_as_perf_data(const std::string& path) {
  const Result<Fd> file = open_file(path);
  std::string start(kPerfMagicBytes, '\0');
  return file && ::pread(file->get(), start.data(), start.size(), 0) > 0 && is_perf_data(start);
}

Failure about(const std::string& path, Error error, bool is_stream) {
  error.message = fmt::format("{}: {}", path == "-" ? "standard input" : printable(path), error.message);
  const std::string word = printable(shell_word(path.starts_with('-') ? "./" + path : path));
  if (!is_stream) error.fix = absl::StrReplaceAll(error.fix, {{"FILE", word}});
  return Failure(std::move(error));
}

}  // namespace

Result<std::string> read_as_pprof(const std::string& path, const std::function<Result<std::string>()>& read) {
  static std::mutex mutex;
  static std::map<std::string, Conversion> conversions;
  const std::string version = version_of(path);
  const std::lock_guard lock(mutex);
  if (const auto known = conversions.find(path);
      known != conversions.end() && known->second.version == version)
    return known->second.pprof;

  const bool is_for_perf = !version.empty() && starts_as_perf_data(path);
  std::string bytes = is_for_perf ? std::string() : WICK_TRY(read());
  if (!is_for_perf && !is_foreign(bytes)) return bytes;
  const Result<Profile> profile = is_for_perf ? import_perf_file(path) : import_profile(bytes);
  if (!profile) return about(path, profile.error(), version.empty());
  return (conversions[path] = {version, encode_pprof(*profile)}).pprof;
}

}  // namespace wick
