// Spends 50 ms of CPU time in one chain of calls, part of which is inlined. It is compiled twice, with and
// without LEAF, so that the program has two units.
extern "C" long clock();

extern volatile long sink;

namespace shop {

void spin(long count);

#ifdef LEAF
// On one line, so that every instruction of the loop has it.
// clang-format off
[[gnu::always_inline]] static inline void add(long count) { while (count-- > 0) sink = sink + count; }  // adds
// clang-format on

[[gnu::noinline]] void spin(long count) {
  add(count);  // calls add
}
#else
template <typename T>
[[gnu::always_inline]] inline void inner(T count) {
  if (sink != -1) spin(count);  // calls spin
  sink = 0;
}

[[gnu::noinline]] void outer(long count) {
  // The frame's size is known only from its unwind table.
  auto* room = static_cast<volatile char*>(__builtin_alloca(count % 64 + 1));
  for (*room = 0; *room < 2; *room = *room + 1) {
    inner(count);  // calls inner
  }
}
#endif

}  // namespace shop

#ifndef LEAF
volatile long sink;

int main(int argc, char**) {
  while (clock() < 50'000) {
    shop::outer(argc * 500'000L);  // calls outer
  }
}
#endif
