// An allocator with jemalloc's names as Rust builds it, which carves blocks out of arenas that it never gives
// back. `tidy` needs all the arenas and keeps nothing; `leaks` keeps 1,000 blocks and needs no new arena.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { BLOCK = 1024, ARENA = 256 * BLOCK, TIDY_BLOCKS = 3000, LEAKED_BLOCKS = 1000 };

static void* free_blocks;

__attribute__((noipa)) void* _rjem_je_pages_map(size_t size) {  // NOLINT(bugprone-reserved-identifier)
  void* pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) {
    perror("<jemalloc>: Error in mmap()");
    abort();
  }
  return pages;
}

static void push(void* block) {
  *(void**)block = free_blocks;
  free_blocks = block;
}

__attribute__((constructor)) static void add_arena(void) {
  char* arena = _rjem_je_pages_map(ARENA);
  for (size_t at = 0; at < ARENA; at += BLOCK) push(arena + at);
}

__attribute__((noipa)) void* _rjem_malloc(size_t size) {  // NOLINT(bugprone-reserved-identifier)
  if (size > BLOCK) return NULL;
  if (free_blocks == NULL) add_arena();
  void* block = free_blocks;
  free_blocks = *(void**)block;
  return block;
}

__attribute__((noipa)) void _rjem_sdallocx(void* block) {
  push(block);
}  // NOLINT(bugprone-reserved-identifier)

__attribute__((noipa)) void tidy(void) {
  static void* blocks[TIDY_BLOCKS];
  for (int i = 0; i < TIDY_BLOCKS; i++) blocks[i] = _rjem_malloc(1000);
  for (int i = 0; i < TIDY_BLOCKS; i++) _rjem_sdallocx(blocks[i]);
}

__attribute__((noipa)) void leaks(void) {
  for (int i = 0; i < LEAKED_BLOCKS; i++) _rjem_malloc(1000);
}

int main(void) {
  tidy();
  leaks();
  return 0;
}
