#include "cli/output.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/fd.h"
#include "base/text.h"

namespace wick {
namespace {

Failure cannot_write(const std::string& path, int code = errno) {
  return fail_errno("cannot write " + printable(path), "give -o a file in a writable folder that has room",
                    code);
}

Result<> write_to(const Fd& file, const std::string& path, std::string_view bytes) {
  if (!file) return cannot_write(path);
  if (const Result<> written = write_all(file.get(), bytes); !written)
    return cannot_write(path, written.error().code);
  return {};
}

bool is_standard_output(const struct stat& file) {
  struct stat output{};
  return ::fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == file.st_dev && output.st_ino == file.st_ino;
}

// Follows symbolic links, so that it is their target that is replaced.
Result<> replace_file(const std::string& path, std::string_view bytes, const struct stat* old) {
  std::error_code error;
  const std::filesystem::path target = std::filesystem::weakly_canonical(path, error);
  if (error) return cannot_write(path, error.value());
  const std::string incomplete =
      target.parent_path() / fmt::format(".wick-{}-{:x}", ::getpid(), ::arc4random());

  const Fd file(
      ::open(incomplete.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old != nullptr ? 0600 : 0666));
  if (!file) return cannot_write(path);
  const absl::Cleanup remove_incomplete = [&incomplete] { ::unlink(incomplete.c_str()); };
  if (old != nullptr) {
    // Only root may give a file away; for others the new file is theirs.
    if (::fchown(file.get(), old->st_uid, old->st_gid) != 0 && errno != EPERM) return cannot_write(path);
    if (::fchmod(file.get(), old->st_mode & ACCESSPERMS) != 0) return cannot_write(path);
  }
  WICK_CHECK(write_to(file, path, bytes));
  if (::fsync(file.get()) != 0 || ::rename(incomplete.c_str(), target.c_str()) != 0)
    return cannot_write(path);
  return {};
}

}  // namespace

Result<> print(std::string_view text) {
  if (const Result<> written = write_all(STDOUT_FILENO, text); !written) {
    return fail_errno("cannot write to standard output", {}, written.error().code);
  }
  return {};
}

Result<> print_json(const nlohmann::json& value) {
  return print(value.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

std::string json_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void print_error(const Error& error) {
  std::ignore = write_all(STDERR_FILENO, "wick: " + error.text() + "\n");
}

bool wants_color() {
  const char* const no_color = std::getenv("NO_COLOR");
  return ::isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0');
}

Result<> write_output(const std::string& path, std::string_view bytes) {
  if (path == "-") return print(bytes);
  struct stat old{};
  if (::stat(path.c_str(), &old) != 0) return replace_file(path, bytes, nullptr);
  if (is_standard_output(old)) return print(bytes);
  if (S_ISREG(old.st_mode)) return replace_file(path, bytes, &old);
  return write_to(Fd(::open(path.c_str(), O_WRONLY | O_CLOEXEC)), path, bytes);
}

}  // namespace wick
