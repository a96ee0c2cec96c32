// The functions of Debian 12's glibc that Wick or its static libraries call, and 2.31 lacks. Only a release
// links these, and it calls them on newer hosts too.
#include <fcntl.h>
#include <malloc.h>
#include <spawn.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <random>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*): glibc's names.
extern "C" {

// Never true, so libstdc++ always counts references atomically.
char __libc_single_threaded = 0;

// Later versions still have it, for programs that were linked with an old one.
extern const char* const sys_sigabbrev[];

const char* sigabbrev_np(int signal) noexcept {
  return signal > 0 && signal <= SIGSYS ? sys_sigabbrev[signal] : nullptr;
}

int close_range(unsigned first, unsigned last, int flags) noexcept {
  return static_cast<int>(::syscall(SYS_close_range, first, last, flags));
}

uint32_t arc4random() noexcept {
  uint32_t bits = 0;
  if (::getentropy(&bits, sizeof(bits)) != 0) std::abort();
  return bits;
}

// Its bias is under bound / 2^32.
uint32_t arc4random_uniform(uint32_t bound) noexcept { return (uint64_t{arc4random()} * bound) >> 32; }

// The three fields that Wick reads, each right below 4 GiB.
struct mallinfo2 mallinfo2() noexcept {
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  const struct mallinfo heap = ::mallinfo();
  return {.hblkhd = static_cast<unsigned>(heap.hblkhd),
          .uordblks = static_cast<unsigned>(heap.uordblks),
          .fordblks = static_cast<unsigned>(heap.fordblks)};
}

// Closes those that are open now. Whatever another thread opens meanwhile is close-on-exec.
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t* actions, int first) noexcept {
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", error); !error && entry != end(entry);
       entry.increment(error)) {
    const int fd = static_cast<int>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    if (fd >= first) ::posix_spawn_file_actions_addclose(actions, fd);
  }
  return error.value();
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-*)
