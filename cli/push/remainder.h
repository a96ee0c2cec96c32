// What a merged file holds beyond some of the files that went into it.
//
// Each of those is put through the steps of the merge and then subtracted, so every column's total is exact.
// So is every row, unless the merge resampled or kept a stall, whose labels can differ from those of its
// pieces. A row that this leaves below 0 is made up for by its nearest neighbours: those with the same time
// and labels, then those of its process at that time, then those of its process, then all. Stalls become
// sums.
#pragma once

#include <vector>

#include "profile/store/stored_profile.h"
#include "profile/transform/merge.h"

namespace wick {

class Remainder {
 public:
  Remainder(StoredProfile merged, Profile profile);

  void subtract(const StoredProfile& file, Profile profile);

  // It starts at the first moment that no subtracted file covers.
  Profile finish() &&;

 private:
  StoredProfile merged_;
  std::vector<StoredProfile> subtracted_;
  ProfileMerger sum_;
};

}  // namespace wick
