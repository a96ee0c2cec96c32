// The columns for the events in one output of `perf script`.
//
// An event with periods has their sum, and a column of its samples. One without has only its samples, since
// what each stands for is not known. The samples of the main event, a clock or else the first, are `samples`.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "profile/import/import_builder.h"

namespace wick {

class PerfColumns {
 public:
  // The values of one sample, until the next call. A new event adds its columns.
  Result<std::span<const int64_t>> values_of(std::string_view name, std::optional<int64_t> period,
                                             ImportBuilder& builder);

  // Columns get their names last, since cycles:u is `cycles` only if there is no cycles:k.
  void name_columns(Profile& profile) const;

 private:
  struct Event {
    std::string name;
    size_t samples = 0;
    std::optional<size_t> periods;
  };

  [[nodiscard]] std::string column_name(const Event& event) const;

  std::vector<Event> events_;
  absl::flat_hash_map<std::string, size_t> by_name_;
  std::vector<int64_t> values_;
};

}  // namespace wick
