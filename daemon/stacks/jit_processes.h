// The processes behind the files of generated code. Each holds descriptors of its root folder and its maps,
// until shortly after its end. Runs on the loop's thread.
#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "base/descriptors.h"
#include "daemon/diagnosis/finding.h"
#include "daemon/stacks/drain.h"

namespace wick {

class GeneratedCode;

class JitProcesses {
 public:
  explicit JitProcesses(DescriptorPool& descriptors) : descriptors_(descriptors) {}
  JitProcesses(const JitProcesses&) = delete;
  ~JitProcesses() { allow_attaching(false); }

  // With no descriptors to spare, it is one that has been closed.
  std::shared_ptr<GeneratedCode> of(const wick_file_record& record);

  void allow_attaching(bool is_allowed) { *may_attach_ = is_allowed; }

  // What their runtimes lack.
  [[nodiscard]] std::vector<Finding> findings() const;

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
  std::shared_ptr<std::atomic<bool>> may_attach_ = std::make_shared<std::atomic<bool>>(false);
};

// What the host's runtimes lack, among the processes that the caller may look into. It only reads, and
// attaches to none.
std::vector<Finding> survey_runtimes();

}  // namespace wick
