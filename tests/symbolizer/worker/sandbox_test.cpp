// What the worker process can reach by its own system calls.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>

#include "base/fd.h"
#include "symbolizer/worker/sandbox.h"

namespace wick::test {
namespace {

// Exits with the errno of `call`, made inside the sandbox.
void try_confined(const std::function<long()>& call) {
  std::array<int, 2> lifeline{};
  if (::pipe(lifeline.data()) != 0 || !enter_sandbox(-1, lifeline[0], size_t{1} << 30)) ::_exit(255);
  ::_exit(call() == -1 ? errno : 0);
}

long map(size_t size, int protection, int flags) {
  return reinterpret_cast<long>(::mmap(nullptr, size, protection, flags | MAP_ANONYMOUS, -1, 0));
}

TEST(Sandbox, RefusesFilesSocketsProgramsAndSignals) {
  const std::array<char*, 1> none{};
  const std::vector<std::function<long()>> calls = {
      [] { return ::open("/dev/null", O_RDONLY); },
      [] { return ::socket(AF_UNIX, SOCK_STREAM, 0); },
      [&] { return ::execve("/bin/true", none.data(), none.data()); },
      [] { return ::syscall(SYS_fork); },
      [] { return ::kill(0, 0); },
      [] { return map(4096, PROT_READ | PROT_EXEC, MAP_PRIVATE); },
      [] { return map(4096, PROT_WRITE, MAP_SHARED); },
  };
  for (const auto& call : calls) EXPECT_EXIT(try_confined(call), testing::ExitedWithCode(EPERM), "");
}

TEST(Sandbox, GivesMemoryUpToTheLimit) {
  EXPECT_EXIT(try_confined([] { return map(1 << 20, PROT_WRITE, MAP_PRIVATE); }), testing::ExitedWithCode(0),
              "");
  EXPECT_EXIT(try_confined([] { return map(1 << 30, PROT_WRITE, MAP_PRIVATE); }),
              testing::ExitedWithCode(ENOMEM), "");
}

}  // namespace
}  // namespace wick::test
