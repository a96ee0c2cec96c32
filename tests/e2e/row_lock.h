// tests/programs/row_lock.py: Debian's PostgreSQL, with a client that waits for a locked row.
#pragma once

#include "tests/e2e/daemon.h"

namespace wick::test {

class RowLock : public Process {
 public:
  explicit RowLock(const TempDir& folder)
      : Process({"/usr/bin/python3", source_path("tests/programs/row_lock.py"), build_path("unpacked-test"),
                 folder.path()}) {}

  // Until it has told its pids. Call it in ASSERT_NO_FATAL_FAILURE.
  void await_start() const {
    ASSERT_TRUE(
        eventually([&] { return out().ends_with("\n") || err().find("Traceback") != std::string::npos; }));
    ASSERT_NE(out(), "") << err();
  }
};

}  // namespace wick::test
