#include "daemon/kernel/table_memory.h"

#include <bpf/bpf.h>
#include <gmock/gmock.h>

#include "bpf/skeleton.h"
#include "daemon/kernel/programs.h"
#include "tests/support/environment.h"

namespace wick {
namespace {

constexpr size_t kChunkBytes = WICK_POOL_CHUNK_BYTES;
constexpr size_t kChunkWords = kChunkBytes / sizeof(uint32_t);

// Through the map of maps, as the programs find it.
std::optional<uint32_t> first_word_of(const Programs& programs, uint32_t chunk) {
  uint32_t id = 0;
  if (bpf_map_lookup_elem(bpf_map__fd(programs.skeleton().maps.tables), &chunk, &id) != 0) return {};
  const Fd inner(bpf_map_get_fd_by_id(id));
  const uint32_t line = 0;
  std::array<uint32_t, sizeof(wick_pool_line) / sizeof(uint32_t)> words{};
  if (bpf_map_lookup_elem(inner.get(), &line, words.data()) != 0) return {};
  return words[0];
}

TEST(TableMemory, TakesChunksOnlyAsTheyAreNeededAndNoMoreThanItsLimit) {
  WICK_NEEDS_ROOT();
  MapSizes sizes;
  sizes.table_pool = 4 * kChunkBytes;
  const auto programs = Programs::load(sizes).value();
  TableMemory& memory = programs->table_memory();
  EXPECT_EQ(first_word_of(*programs, 2), std::nullopt);

  ASSERT_OK(memory.grow_to(2 * kChunkWords + 1));
  EXPECT_EQ(memory.bytes_taken(), 3 * kChunkBytes);
  memory.words()[2 * kChunkWords] = 42;
  EXPECT_EQ(first_word_of(*programs, 2), 42);
  EXPECT_EQ(first_word_of(*programs, 3), std::nullopt);

  ASSERT_OK(memory.grow_to(SIZE_MAX));
  EXPECT_EQ(memory.bytes_taken(), sizes.table_pool);
}

}  // namespace
}  // namespace wick
