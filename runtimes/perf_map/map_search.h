// Finds the perf map and the jitdump of one process, again and again. One thread at a time may use it.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/lacks.h"
#include "runtimes/perf_map/jvm_options.h"
#include "symbolizer/locate/code_file.h"

namespace wick {

struct JitMaps {
  std::shared_ptr<const CodeFile> perf_map;  // Either may be null.
  std::shared_ptr<const CodeFile> jitdump;
  bool is_snapshot = false;  // The perf map was written on request, and does not grow.
  Vm vm = Vm::kOther;
  std::string process_name;
  std::vector<Lack> lacks;

  // Changes when either file has.
  [[nodiscard]] uint64_t version() const;
  [[nodiscard]] uint64_t perf_map_bytes() const;
};

class MapSearch {
 public:
  explicit MapSearch(const ProcessId& id) : id_(id) {}

  // Can block for ever. After the process has exited, it looks where the process was last seen.
  JitMaps look(const Fd& pidfd, bool may_attach);

 private:
  void keep(std::shared_ptr<const CodeFile>& known, const char* path, bool is_in_root);
  void note_lacks(const JvmOptions& options, bool may_attach);

  ProcessId id_;
  std::optional<ProcessFacts> facts_;
  JitMaps maps_;
  std::optional<std::chrono::steady_clock::time_point> answered_;  // If the perf map came from a request.
};

}  // namespace wick
