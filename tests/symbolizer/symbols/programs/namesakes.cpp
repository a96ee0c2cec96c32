// Different functions whose short names are the same. Never run.
volatile int sink;

struct Parser {
  [[gnu::always_inline]] void run() { sink = 1; }
};

struct Server {
  [[gnu::noinline]] void run() {
    Parser().run();
    sink = 2;
  }
};

#define INLINED __attribute__((always_inline))

int main() {
  Server().run();
  const auto first = []() INLINED { sink = 3; };
  first();
  sink = []() INLINED { return sink + 4; }() * []() INLINED { return sink / 5; }();
}
