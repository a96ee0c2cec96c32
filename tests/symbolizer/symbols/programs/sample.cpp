// Inlined calls, scopes and clones for the symbolizer to find. Never run.
#include "sample.h"

extern "C" int puts(const char*);
extern "C" unsigned long strlen(const char*);
[[gnu::cold]] void complain(int value);

volatile int sink;

namespace shop {
namespace {

[[gnu::always_inline]] inline void hidden(int value) { sink = triple(value); }

}  // namespace

struct Till {
  [[gnu::noinline]] int add(int value);
  int sum = 0;
};

int Till::add(int value) {
  hidden(value);
  const auto twice = [&](int x) __attribute__((always_inline)) { sink = x * 2; };
  twice(sum);
  return sum += value;
}

}  // namespace shop

[[gnu::noinline]] int with_local_class(int value) {
  struct Local {
    [[gnu::noinline]] static int run(int x) { return sink + x; }
  };
  return Local::run(value) + 1;
}

[[gnu::noinline]] int with_cold_part(int value) {
  if (value == 42) {
    complain(value);
    complain(sink);
  }
  return sink;
}

[[gnu::noinline]] void complain(int value) { sink = puts("odd") + value; }

// Dropped by --gc-sections, which leaves its ranges and lines at address 0, long enough to lie over real
// code.
#define TEN(x) x x x x x x x x x x
void never_called() { TEN(TEN(TEN(sink = 1; sink = 2;))) }

int main(int argc, char** argv) {
  shop::Till till;
  return till.add(argc) + with_local_class(argc) + with_cold_part(static_cast<int>(strlen(argv[0])));
}
