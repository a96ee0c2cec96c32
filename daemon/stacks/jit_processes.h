// The processes behind the files of generated code. Each holds descriptors of its root folder and its maps,
// until shortly after its end. Runs on the loop's thread.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <tuple>

#include "base/descriptors.h"
#include "daemon/stacks/drain.h"

namespace wick {

class GeneratedCode;

class JitProcesses {
 public:
  explicit JitProcesses(DescriptorPool& descriptors) : descriptors_(descriptors) {}
  JitProcesses(const JitProcesses&) = delete;

  // With no descriptors to spare, it is one that has been closed.
  std::shared_ptr<GeneratedCode> of(const wick_file_record& record);

  // Call it after each drain.
  void tidy(Released& released);

 private:
  struct Known {
    std::weak_ptr<GeneratedCode> process;
    std::shared_ptr<const void> claim;
    std::optional<std::chrono::steady_clock::time_point> ended;
  };

  DescriptorPool& descriptors_;
  std::map<std::tuple<uint32_t, uint64_t, int64_t>, Known> known_;  // By pid, start and number of execs.
};

}  // namespace wick
