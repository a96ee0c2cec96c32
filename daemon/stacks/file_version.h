// Tells a file that was overwritten from one that was only linked, renamed, deleted or given other rights.
// Each of those moves its time of change, and its size and time of modification can stay the same.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>

#include "base/fd.h"
#include "bpf/shared.h"

namespace wick {

// What the daemon saw when it opened a file.
struct FileVersion {
  wick_file_key key{};  // With the time of change as it was then.
  std::optional<uint64_t> fingerprint;
};

// Whether it is a regular file with the key's size and time of modification.
bool looks_like(const struct statx& status, const wick_file_key& key);

bool has_changed_since(const struct statx& status, const wick_file_key& key);

// What all keys of one version have in common.
wick_file_key without_time_of_change(wick_file_key key);
bool may_be_same_version(const wick_file_key& left, const wick_file_key& right);

// A hash of the first and the last 32 KiB, where a linker puts the build id, the layout and the names.
// It allocates nothing, and blocks if the file system does.
std::optional<uint64_t> fingerprint_of(const Fd& readable, uint64_t size);

}  // namespace wick
