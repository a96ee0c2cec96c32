// Finds the perf map and the jitdump of one process, again and again. One thread at a time may use it.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "runtimes/perf_map/process_facts.h"
#include "symbolizer/locate/code_file.h"

namespace wick {

struct JitMaps {
  std::shared_ptr<const CodeFile> perf_map;  // Either may be null.
  std::shared_ptr<const CodeFile> jitdump;
  std::string process_name;

  // Changes when either file has.
  [[nodiscard]] uint64_t version() const;
};

class MapSearch {
 public:
  explicit MapSearch(const ProcessId& id) : id_(id) {}

  // Can block for ever. After the process has exited, it looks where the process was last seen.
  JitMaps look(const Fd& pidfd);

 private:
  void keep(std::shared_ptr<const CodeFile>& known, const char* path, bool is_in_root);

  ProcessId id_;
  std::optional<ProcessFacts> facts_;
  JitMaps maps_;
};

}  // namespace wick
