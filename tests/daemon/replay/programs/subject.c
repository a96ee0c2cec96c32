// One thread computes and naps in turn, and the main one stays in a single wait until it is killed.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void compute(void) {
  for (volatile int i = 0; i < 3000000; i++) continue;
}

NOINLINE void nap(void) { usleep(3000); }

NOINLINE void* work(void* unused) {
  for (;; nap()) compute();
  return unused;
}

NOINLINE void hang(void) { pause(); }

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  puts("ready");
  fflush(stdout);
  hang();
  return 0;
}
