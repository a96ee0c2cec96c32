#include "daemon/stacks/file_version.h"

#include <unistd.h>

#include <array>
#include <cstring>

#include "bpf/hash.h"

namespace wick {

bool looks_like(const struct statx& status, const wick_file_key& key) {
  return S_ISREG(status.stx_mode) && status.stx_size == key.size &&
         status.stx_mtime.tv_sec == key.modified_seconds &&
         status.stx_mtime.tv_nsec == key.modified_nanoseconds;
}

bool has_changed_since(const struct statx& status, const wick_file_key& key) {
  return status.stx_ctime.tv_sec != key.changed_seconds ||
         status.stx_ctime.tv_nsec != key.changed_nanoseconds;
}

wick_file_key without_time_of_change(wick_file_key key) {
  key.changed_seconds = key.changed_nanoseconds = 0;
  return key;
}

bool may_be_same_version(const wick_file_key& left, const wick_file_key& right) {
  return std::memcmp(&left, &right, offsetof(wick_file_key, changed_nanoseconds)) == 0;
}

std::optional<uint64_t> fingerprint_of(const Fd& readable, uint64_t size) {
  constexpr uint64_t kEndBytes = 32 << 10;
  uint64_t hash = 0;
  for (uint64_t at = 0; at < size;) {
    std::array<uint64_t, 1024> words{};
    if (::pread(readable.get(), words.data(), sizeof(words), static_cast<off_t>(at)) <= 0)
      return std::nullopt;
    for (const uint64_t word : words) hash = wick_mix(hash, word);
    at += sizeof(words);
    if (at == kEndBytes && size > 2 * kEndBytes) at = size - kEndBytes;
  }
  return hash;
}

}  // namespace wick
