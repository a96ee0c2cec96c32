// Passes for a version of Ruby that Wick does not know. It works and sleeps in turn, for ever.
#include <unistd.h>

const int ruby_api_version[] = {9, 7, 0};

__attribute__((noipa)) void ruby_run_node(void) {
  for (;;) {
    for (volatile int i = 0; i < 10000000; i++) {
    }
    usleep(60000);
  }
}

int main(void) { ruby_run_node(); }
