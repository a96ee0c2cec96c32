// Adds stored files up into one with less detail in time, in bounded memory. Every column's total is kept.
//
// A row stands for a whole minute or hour, from `time` to `until`, so a time range takes its share of it. A
// snapshot keeps its second, a size its highest value, and exits and each process's longest stalls stay as
// they are (merged_stalls.h). Where the sum
// outgrows the memory or the file's size, it is resampled.
#pragma once

#include <functional>
#include <string>

#include "base/result.h"
#include "profile/store/sources.h"
#include "profile/store/stored_profile.h"
#include "profile/transform/merge.h"
#include "profile/transform/resample.h"

namespace wick {

struct MergedFile {
  StoredProfile profile;
  std::string bytes;
};

class Coarsener {
 public:
  // `go_on` is called between steps. If it returns false, add fails with ECANCELED.
  Coarsener(std::chrono::seconds detail, size_t memory_limit, std::function<bool()> go_on);

  // After a failure the sum is of no use. EFBIG: the file needs more memory.
  Result<> add(const StoredProfile& input, int fd);

  // The file is larger than `max_bytes` only if its marks, pauses and list of windows alone are.
  MergedFile finish(size_t max_bytes) &&;

 private:
  void add_part(Profile part);
  void shrink(Profile& profile, size_t max_bytes);
  void drop_rows(Profile& profile, double kept_share, ResampleRules rules = {});

  size_t memory_limit_;
  std::function<bool()> go_on_;
  StoredProfile merged_;
  Sources sources_;
  ProfileMerger sum_;
  size_t sum_bytes_ = 0;   // At most.
  double kept_share_ = 1;  // Of the rows so far.
  uint64_t resamplings_ = 0;
};

}  // namespace wick
