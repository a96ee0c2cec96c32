// What a test needs from its surroundings: a scratch folder, built files and privilege.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>

namespace wick::test {

// A new folder that every user may enter, removed at the end of the test.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

  // Returns the file's path.
  std::string write(std::string_view name, std::string_view contents) const;  // NOLINT(*-use-nodiscard)

 private:
  std::string path_;
};

std::string source_path(std::string_view relative);
std::string build_path(std::string_view relative);

// Polls until `condition` holds. False if it never did. The timeout is only there to end a hang.
bool eventually(const std::function<bool()>& condition,
                std::chrono::seconds timeout = std::chrono::seconds(120));

}  // namespace wick::test

// Skips a test that needs root, except in CI, where it fails.
#define WICK_NEEDS_ROOT()                                                   \
  if (::geteuid() != 0) {                                                   \
    if (std::getenv("CI") != nullptr) FAIL() << "CI must run this as root"; \
    GTEST_SKIP() << "needs root";                                           \
  }                                                                         \
  static_assert(true)

#define ASSERT_OK(result) ASSERT_TRUE((result).has_value()) << (result).error().text()
