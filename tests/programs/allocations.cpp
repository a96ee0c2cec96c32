// Usage: allocations ROUNDS | allocations forever
//
// Each of its functions allocates a known number of bytes, and reports that as NAME and what it has left
// allocated as NAME_live. With `forever` it throws, forks and allocates until SIGTERM, and checks every
// result.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <new>
#include <string>
#include <thread>
#include <vector>

#include "tests/programs/workload.h"

// NOLINTBEGIN(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks): leaks are its purpose.
namespace {

int64_t rounds = 0;
void* volatile escaped;
volatile size_t too_much = SIZE_MAX / 4;
volatile sig_atomic_t is_stopped = 0;

template <typename Block>
Block* escape(Block* block) {
  escaped = block;
  return block;
}

void tell(const std::string& name, int64_t allocated, int64_t live) {
  report(name.c_str(), allocated);
  report((name + "_live").c_str(), live);
}

}  // namespace

extern "C" {

NOINLINE void churn() {
  uint64_t randomness = 1;
  int64_t bytes = 0;
  for (int64_t i = 0; i < 10 * rounds; ++i) {
    const size_t size = 1 + next_random(&randomness) % 200;
    bytes += static_cast<int64_t>(size);
    free(escape(malloc(size)));
  }
  tell("churn", bytes, 0);
}

NOINLINE void leak() {
  for (int64_t i = 0; i < rounds; ++i) {
    escape(calloc(10, 30));
    delete[] escape(new char[700]);
  }
  tell("leak", 1000 * rounds, 300 * rounds);
}

NOINLINE void grow() {
  void* block = nullptr;
  int64_t bytes = 0;
  for (size_t size = 1000; size <= 4'096'000; size *= 2) {
    block = escape(realloc(block, size));  // NOLINT(bugprone-suspicious-realloc-usage)
    bytes += static_cast<int64_t>(size);
  }
  check(realloc(block, too_much) == nullptr);
  tell("grow", bytes, 4'096'000);
}

NOINLINE void align() {
  void* block = nullptr;
  check(posix_memalign(&block, 64, 100'000) == 0);
  free(escape(aligned_alloc(64, 64'000)));
  escape(memalign(64, 20'000));
  escape(operator new(8192, std::align_val_t{256}));
  tell("align", 192'192, 128'192);
}

NOINLINE void map() {
  constexpr size_t kMiB = 1 << 20;
  auto* region =
      static_cast<char*>(mmap(nullptr, 8 * kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  check(munmap(region + 2 * kMiB, 3 * kMiB) == 0);
  check(mremap(region, 2 * kMiB, kMiB, 0) == region);
  escape(mmap(nullptr, 64 * kMiB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  tell("map", 8 * kMiB, 4 * kMiB);
}

NOINLINE void fill(std::vector<void*>& blocks) {
  for (void*& block : blocks) block = malloc(500);
}

NOINLINE void in_child(void* inherited) {
  free(inherited);
  for (int64_t i = 0; i < rounds; ++i) escape(malloc(400));
  tell("in_child", 400 * rounds, 400 * rounds);
}

NOINLINE void* before_fork() { return escape(malloc(1'000'000)); }

}  // extern "C"

namespace {

bool throws() {
  try {
    escape(new char[too_much]);
  } catch (const std::bad_alloc&) {
    return true;
  }
  return false;
}

// Threads allocate, and another frees three quarters of it.
void hand_over() {
  std::vector<std::vector<void*>> lists(4, std::vector<void*>(rounds));
  {
    std::vector<std::jthread> threads;
    threads.reserve(lists.size());
    for (std::vector<void*>& list : lists) threads.emplace_back(fill, std::ref(list));
  }
  for (size_t i = 1; i < lists.size(); ++i) std::ranges::for_each(lists[i], free);
  tell("fill", 2000 * rounds, 500 * rounds);
}

// A stop of the child would show here.
void expect_exit(pid_t child, int code) {
  int status = 0;
  check(waitpid(child, &status, WUNTRACED) == child && WIFEXITED(status) && WEXITSTATUS(status) == code);
}

void go_on_for_ever(const char* self) {
  check(signal(SIGTERM, [](int) { is_stopped = 1; }) != SIG_ERR);
  const std::jthread other([] {
    while (is_stopped == 0) {
      check(throws() && std::string(300, 'x').size() == 300);
      usleep(200);
    }
  });
  for (int round = 1; is_stopped == 0; ++round) {
    check(throws());
    const pid_t child = fork();
    if (child == 0 && round % 2 == 0) execl(self, self, nullptr);
    if (child == 0) _exit(escape(malloc(100)) != nullptr ? 7 : 1);
    expect_exit(child, 7);
    report("round", round);
    usleep(10000);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 1) return 7;
  if (strcmp(argv[1], "forever") == 0) {
    go_on_for_ever(argv[0]);
    return 0;
  }
  rounds = number_argument(argc, argv, 1);
  check(throws());
  for (const auto part : {churn, leak, grow, align, map, hand_over}) part();
  void* const shared = before_fork();
  tell("before_fork", 1'000'000, 1'000'000);
  const pid_t child = fork();
  if (child == 0) {
    in_child(shared);
    _exit(0);
  }
  expect_exit(child, 0);
}
// NOLINTEND(clang-analyzer-unix.Malloc,clang-analyzer-cplusplus.NewDeleteLeaks)
