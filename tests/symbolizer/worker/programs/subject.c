// A library to symbolize. Never run.
volatile int sink;

__attribute__((always_inline)) static inline void inner(void) { sink = 1; }

void outer(void) { inner(); }
