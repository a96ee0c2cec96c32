// The daemon's handle on an unprivileged process that parses ELF and DWARF for it.
//
// One thread uses a Worker, and its calls block, each for a limited time. The process starts at the first
// call, and again after it died, hung or ran out of memory. What it answers is checked like any other input.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "symbolizer/elf/segment.h"
#include "symbolizer/symbols/source_frame.h"
#include "symbolizer/unwind/unwind_table.h"

namespace wick {

// An executable file that a process has mapped, and whose process it was.
struct CodeFile {
  uint64_t id = 0;  // Never reused for another file.
  Fd fd;
  std::string path;  // As that process sees it.
  Fd root;           // That process's root folder, if it differs from ours.
  uid_t uid = 0;
  gid_t gid = 0;
};

struct FileSymbols {
  std::string build_id;
  std::vector<Segment> segments;    // The executable ones.
  std::vector<Symbolized> symbols;  // One for each offset asked for.
};

struct WorkerOptions {
  std::string program = "/proc/self/exe";  // Its main() must begin with run_worker_if_asked().
  std::chrono::milliseconds timeout = std::chrono::seconds(20);
  size_t memory_limit = size_t{2} << 30;  // Of heap. Past it, a call fails.
  size_t cache_limit = size_t{96} << 20;  // Between calls, parsed files are dropped until they fit in this.
  std::vector<std::string> debug_folders = {"/usr/lib/debug"};
};

struct WorkerUsage {
  std::chrono::nanoseconds cpu{};  // Earlier processes included.
  size_t memory_bytes = 0;
  uint64_t restarts = 0;
  pid_t pid = 0;  // 0 while no process runs.
};

class Worker {
 public:
  explicit Worker(WorkerOptions options = {});
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  Result<UnwindTable> unwind_table(const CodeFile& file);

  Result<FileSymbols> symbolize(const CodeFile& file, std::span<const FileOffset> offsets);

  // Kernel, module and BPF addresses.
  Result<std::vector<Symbolized>> symbolize_kernel(std::span<const uint64_t> addresses);

  // Changes when a module or BPF program has come or gone, which outdates answers for addresses that are not
  // in the kernel's own text. Cheap enough to call once a second.
  uint64_t kernel_generation();

  // Makes the process close the file and drop what it parsed.
  void forget(uint64_t file_id);

  // These two may be called from any thread. After cancel(), the running call and all later ones fail at
  // once.
  [[nodiscard]] WorkerUsage usage() const;
  void cancel();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// If this process was started as a worker, serves until the daemon goes away and returns the exit status.
std::optional<int> run_worker_if_asked(int argc, char** argv);

}  // namespace wick
