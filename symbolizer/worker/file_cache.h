// The files that the worker process keeps parsed between requests.
//
// libdw does not tell what it allocates, so the limit applies to the process's whole heap, as malloc counts
// it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>

#include "symbolizer/symbols/file_symbolizer.h"

namespace wick {

class FileCache {
 public:
  // Null if the file is not here in that detail. Counts as a use.
  FileSymbolizer* find(uint64_t id, SymbolDetail detail);
  FileSymbolizer& add(uint64_t id, SymbolDetail detail, std::unique_ptr<FileSymbolizer> file);
  void forget(uint64_t id);

  // Call it when the heap has changed by something that is no file and stays: the kernel's symbols, or
  // the index of a perf map.
  void note_other_growth();

  // Whether the file in use was added for this call, and cannot stay even if all others go.
  [[nodiscard]] bool newcomer_outgrows(size_t limit) const;

  // Drops the least recently used files until the rest fit, and gives free memory back to the kernel.
  void trim(size_t limit);

 private:
  struct Entry {
    uint64_t id = 0;
    SymbolDetail detail = SymbolDetail::kFull;
    std::unique_ptr<FileSymbolizer> file;
    size_t bytes = 0;  // By how much the heap grew during its requests.
    bool used_since_trim = true;
    bool is_new = true;
  };

  [[nodiscard]] size_t growth() const;
  [[nodiscard]] size_t room_for_files(size_t limit) const;

  size_t in_use_after_trim_ = 0;
  size_t other_bytes_ = 0;
  size_t least_free_ = 0;     // Since memory was last given back. Holes between blocks in use stay.
  std::list<Entry> entries_;  // The most recently used first.
};

}  // namespace wick
