// Small functions for the code analysis, as compilers make them. Needs no headers, so that it builds for any
// architecture. Running it spends its time in chain().
#define APART __attribute__((noinline, visibility("default")))
#define KEEP(x) __asm__ volatile("" : "+r"(x))

typedef unsigned long Word;

// What Wick knows a kernel's vmlinux by.
const char banner[] = "Linux version 6.1.0-test (nobody)";

APART Word chain(Word n, Word x) {
  for (Word i = 0; i < n; i++) x = x * x + i;  // hot line
  return x;
}

APART Word division(Word n, Word by) {
  Word sum = 0;
  for (Word i = 0; i < n; i++) {
    KEEP(i);
    sum += i / by;
  }
  return sum;
}

APART Word adds(Word n, Word step) {
  Word a = 0, b = 1, c = 2, d = 3, e = 4, f = 5;
  for (Word i = 0; i < n; i++) {
    a += step, b += step, c += step, d += step, e += step, f += step;
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
  }
  return a ^ b ^ c ^ d ^ e ^ f;
}

APART double nested(const double* cells, Word rows, Word columns) {
  double sum = 0;
  if (columns == 0) return sum;  // Or else gcc 14 makes a third loop, for that case.
  for (Word row = 0; row < rows; row++) {
    for (Word column = 0; column < columns; column++) sum += cells[row * columns + column];
  }
  return sum;
}

APART Word table(const unsigned char* steps, Word n, Word x) {
  for (Word i = 0; i < n; i++) {
    // clang-format off
    switch (steps[i]) {
      case 0: x += 7; break;
      case 1: x *= i; break;
      case 2: x ^= n; break;
      case 3: x >>= 3; break;
      case 4: x -= i; break;
      case 5: x |= 64; break;
      case 6: x &= n; break;
      case 7: x <<= 5; break;
      case 8: x = ~x; break;
      case 9: x *= x; break;
      case 10: x ^= i; break;
      case 11: x &= 255; break;
    }
    // clang-format on
  }
  return x;
}

APART Word threaded(const unsigned char* steps, Word x) {
  static const void* const places[] = {&&twice, &&square, &&done};
  goto* places[*steps++];
twice:
  x += x;
  goto* places[*steps++];
square:
  x *= x;
  goto* places[*steps++];
done:
  return x;
}

APART void locked(Word n, Word* shared) {
  for (Word i = 0; i < n; i++) __atomic_fetch_add(shared, i, __ATOMIC_SEQ_CST);
}

static inline __attribute__((always_inline)) Word mix(Word x) { return (x ^ (x >> 7)) * 0x9e3779b97f4a7c15; }

APART Word first_host(Word x) { return mix(x) + 1; }

APART Word second_host(Word x, Word y) { return mix(x + y) ^ y; }

APART __attribute__((cold)) void complain(Word x) { KEEP(x); }

APART Word split(Word x) {
  if (x == 99) {
    complain(x);
    complain(x + 1);
    return 0;
  }
  return x * 3;
}

APART Word recurse(Word depth) {
  Word below = depth == 0 ? 0 : recurse(depth - 1);
  KEEP(below);
  return below + 1;
}

int main(int argc, char** argv) {
  (void)argv;
  Word x = chain(100000000, argc);  // call of chain
  KEEP(x);
  return 0;
}
