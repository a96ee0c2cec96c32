// Names for addresses. The worker is asked for each once, and the answers are kept within a limit in bytes.
// Runs on the window's thread.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_set.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/stacks/mapped_file.h"
#include "daemon/window/bpf_symbols.h"
#include "symbolizer/worker/worker.h"

namespace wick {

// What is known about the addresses of one file, or of the kernel.
class KnownSymbols {
 public:
  struct Frame {
    const std::string* function;
    const std::string* system_name;
    const std::string* file;
    uint32_t line;
    uint32_t start_line;
  };
  struct Place {
    uint64_t address = 0;  // As in Symbolized.
    std::vector<Frame> frames;
  };

  // `key` is a file offset or a kernel address. Null if the worker has not answered for it.
  [[nodiscard]] const Place* find(uint64_t key) const;
  void add(uint64_t key, const Symbolized& symbolized);
  [[nodiscard]] size_t bytes() const { return bytes_; }

  std::string build_id;
  std::vector<Segment> segments;
  bool may_recover = false;  // What is missing was lost with a worker, and is worth asking for again.

 private:
  const std::string* intern(const std::string& text);

  absl::flat_hash_map<uint64_t, Place> places_;
  absl::node_hash_set<std::string> strings_;
  size_t bytes_ = 512;
};

class SymbolCache {
 public:
  SymbolCache(Worker& worker, size_t limit) : worker_(worker), limit_(limit) {}

  void set_limit(size_t bytes) { limit_ = bytes; }

  // Drops the names of all files, and from then on asks for them with or without their lines.
  void set_lines(bool has_lines);

  // Asks the worker for those that are not known yet. The result is valid until tidy().
  const KnownSymbols& resolve(const std::shared_ptr<const MappedFile>& file,
                              std::span<const uint64_t> offsets);
  const KnownSymbols& resolve_kernel(std::span<const uint64_t> addresses);

  // Always asks, since the answer changes with the map. `process` is for the log.
  Result<std::vector<Symbolized>> resolve_jit(const std::shared_ptr<const CodeFile>& map,
                                              std::span<const uint64_t> addresses, std::string_view process);

  // These two are not kept. They give nothing if the worker fails.
  Symbolized find_variable(const std::shared_ptr<const MappedFile>& file, FileOffset offset);
  std::vector<FunctionSites> find_functions(const MappedFile& file, const std::vector<std::string>& names);

  // Drops the files used least recently until the rest fit, and lets the worker close files that have gone.
  void tidy();

  // Grows when a name in a module or a BPF program may no longer hold. Kernel names are then dropped.
  uint64_t kernel_version();

  // How many addresses the worker has failed to answer for since the last call.
  uint64_t take_failures() { return std::exchange(failures_, 0); }

 private:
  struct Cached {
    KnownSymbols symbols;
    uint64_t last_use = 0;
    bool warned = false;
    bool reduced = false;
  };

  struct InWorker {
    std::weak_ptr<const void> file;
    std::optional<std::weak_ptr<const OpenedFile>> opened;  // While the worker has that opening.
  };

  template <typename Reader>
  auto read(const std::shared_ptr<const MappedFile>& file, const Reader& reader);
  void note_failure(Cached& cached, std::string_view what, const Error& error, size_t addresses);

  Worker& worker_;
  size_t limit_;
  std::map<wick_file_key, Cached, FileKeyOrder> files_;  // Outlives a file's id.
  Cached kernel_;
  BpfSymbols bpf_;
  Cached jit_;  // Only to warn once.
  std::map<uint64_t, InWorker> in_worker_;
  uint64_t uses_ = 0;
  uint64_t failures_ = 0;
  uint64_t kernel_version_ = 0;
  std::optional<uint64_t> kernel_generation_;  // Of the oldest name outside the kernel's own text.
};

}  // namespace wick
