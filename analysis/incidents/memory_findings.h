// Findings about whole processes: memory that grew, and deaths.
#pragma once

#include "analysis/incidents/finding.h"
#include "analysis/incidents/processes.h"

namespace wick {

// The rows of `rss_growth`, by process.
class Growth {
 public:
  explicit Growth(FrameLevel frames) : stacks_(frames) {}

  void add(const Profile& profile);

  struct Share {
    // The heaviest, of the heaviest function.
    std::shared_ptr<const StallStack> stack = std::make_shared<StallStack>();
    int64_t function = 0;  // In bytes.
    int64_t all = 0;
  };
  [[nodiscard]] Share of(const Process& process, TimeSpan span) const;

  [[nodiscard]] bool was_sampled() const { return was_sampled_; }  // In the last profile.
  [[nodiscard]] std::shared_ptr<const NameTable> names() const { return stacks_.names(); }

 private:
  struct Row {
    TimeSpan span;
    int64_t bytes = 0;
    std::shared_ptr<const StallStack> stack;
  };

  std::map<std::pair<std::string, int64_t>, std::vector<Row>> rows_;
  StallStacks stacks_;
  bool was_sampled_ = false;
};

// The table must have the sizes, and may begin before `range`.
std::vector<Finding> find_growth_and_deaths(const ProcessTable& table, const Growth& growth, TimeSpan range);

}  // namespace wick
