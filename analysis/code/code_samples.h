// The samples of one function, by place in the code, over any number of profiles.
//
// Of each stack only the places that may be in the function are kept, so memory does not grow with the time
// range, and any set of places still has an exact total in which recursion counts once.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/code/modules.h"
#include "analysis/code/runners.h"
#include "analysis/reports/name_table.h"
#include "analysis/reports/summary.h"
#include "profile/metric.h"

namespace wick {

struct CodeWeight {
  int64_t self = 0;   // Of samples taken here, in inlined calls too.
  int64_t total = 0;  // With those in the functions that are called from here.

  [[nodiscard]] int64_t callees() const;
};

struct CodeSite {
  uint32_t module = 0;
  uint64_t offset = 0;
  bool is_leaf = false;  // A place that is also a caller is two sites.
  bool is_call = false;  // A leaf can be one too, if its callees are folded.
  std::vector<SourceFrame> frames;
  std::vector<uint32_t> stacks;  // Those that hold it, as indexes into CodeSamples::stack_weights.
  Runners runners;
};

struct CodeSamples {
  std::string metric;
  std::string unit;
  Summary summary;

  std::string function;            // In full, or as MODULE+0xOFFSET.
  std::optional<uint64_t> offset;  // In the second case. `sites` then has all of the module's.
  std::string cpu_model;           // Of the profiles that have most of the sites' weight.
  std::vector<CodeModule> modules;
  std::vector<CodeSite> sites;
  std::vector<int64_t> stack_weights;

  // Of these sites together. Each is given once.
  [[nodiscard]] CodeWeight weigh(std::span<const uint32_t> some_sites) const;
};

class CodeSampler {
 public:
  // `wanted` is as for find_function(), or an address as `top` prints it.
  CodeSampler(std::string metric, std::string wanted);

  Result<> add(const Profile& profile);

  [[nodiscard]] const Summary& summary() const { return samples_.summary; }
  [[nodiscard]] Result<> check_metric() const { return metric_.check_found(); }

  // Fails, with suggestions, if no sample has the function.
  Result<CodeSamples> finish() &&;

 private:
  struct Name {
    bool may_be_wanted = false;
    int64_t weight = 0;
  };
  class ProfileSites;

  uint32_t name_id(std::string_view name);
  uint32_t site_id(uint32_t module, const Profile& profile, const Location& location, bool is_leaf,
                   bool is_call);
  [[nodiscard]] Result<std::string> full_name() const;

  Metric metric_;
  std::string wanted_;
  std::string wanted_module_;
  CodeSamples samples_;
  ModuleTable modules_;
  NameTable names_;
  std::vector<Name> known_;  // By id in `names_`.
  absl::flat_hash_map<std::vector<uint64_t>, uint32_t> site_ids_;
  absl::flat_hash_map<std::vector<uint32_t>, uint32_t> stack_ids_;
  std::map<std::string, int64_t> cpu_weights_;
};

}  // namespace wick
