#include "tests/support/environment.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <thread>

#include "base/fd.h"

namespace wick::test {

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "wick-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path_);
  ::chmod(path_.c_str(), 0755);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view contents) const {
  std::string path = *this / name;
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0644).value();
  EXPECT_TRUE(write_all(file.get(), contents).has_value()) << path;
  return path;
}

std::string source_path(std::string_view relative) { return WICK_SOURCE_DIR "/" + std::string(relative); }
std::string build_path(std::string_view relative) { return WICK_BUILD_DIR "/" + std::string(relative); }

// The pauses grow, since a condition may cost a run of `wick`.
bool eventually(const std::function<bool()>& condition, std::chrono::seconds timeout) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (auto pause = 4ms; !condition(); pause = std::min(pause * 3 / 2, 250ms)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace wick::test
