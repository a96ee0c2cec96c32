// What a worker that has been taken over might send to the daemon.
#include <algorithm>

#include "symbolizer/worker/messages.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {
namespace {

bool is_plain(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
}

void check_look_ups(const UnwindTable& table) {
  const wick_pool pool{table.words.data(), table.words.size()};
  for (uint32_t bucket = 0; bucket < table.layout.buckets; ++bucket) {
    for (const uint32_t within : {0U, WICK_BUCKET_MASK / 2, WICK_BUCKET_MASK}) {
      const uint32_t offset = (table.layout.first_bucket + bucket) << WICK_BUCKET_BITS | within;
      WICK_REQUIRE(wick_find_rule(&pool, &table.layout, offset) + WICK_RULE_WORDS <= table.layout.index);
    }
  }
}

}  // namespace

void fuzz(std::string_view input) {
  if (const Result<Request> request = decode_request(input)) {
    WICK_REQUIRE(encode(decode_request(encode(*request)).value()) == encode(*request));
  }
  const Result<Reply> reply = decode_reply(input);
  if (!reply) return;
  WICK_REQUIRE(encode(decode_reply(encode(*reply)).value()) == encode(*reply));
  check_look_ups(reply->table);
  if (reply->error) WICK_REQUIRE(is_plain(reply->error->message) && is_plain(reply->error->fix));
  for (const Symbolized& symbol : reply->symbols.symbols) {
    for (const SourceFrame& frame : symbol.frames) {
      WICK_REQUIRE(is_plain(frame.function) && is_plain(frame.system_name) && is_plain(frame.file));
    }
  }
}

}  // namespace wick::test
