// The samples of one build of one binary, by offset in its file, over any number of profiles.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "profile/metric.h"

namespace wick {

struct BinarySamples {
  // By offset: what was sampled there, and not in a function or the kernel below it.
  std::map<uint64_t, int64_t> self;
  // By an offset inside a call or just after it, and then by an offset in the callee. That is nothing for a
  // callee in another file.
  std::map<uint64_t, std::map<std::optional<uint64_t>, int64_t>> calls;
  int64_t total = 0;    // Of `self`.
  int64_t samples = 0;  // Behind `total`. A row of a profile that does not count them is one.
  // Of the samples that were taken in other files of the same name, by build id.
  std::map<std::string, int64_t> other_builds;
};

class BinarySampler {
 public:
  // `name` is the last part of the binary's path.
  BinarySampler(std::string metric, std::string build_id, std::string name)
      : metric_(std::move(metric)), build_id_(std::move(build_id)), name_(std::move(name)) {}

  Result<> add(const Profile& profile);

  // Fails if the metric is missing, or says nothing of how often code ran.
  Result<BinarySamples> finish() &&;

 private:
  void add_calls(const Profile& profile, StackId stack, int64_t weight);
  [[nodiscard]] std::optional<uint64_t> own_offset(const Profile& profile, LocationId id) const;

  Metric metric_;
  std::string build_id_;
  std::string name_;
  BinarySamples found_;
};

}  // namespace wick
