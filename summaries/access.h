// Who may read summaries: nobody who may not read what they were made from.
#pragma once

#include "base/fd.h"
#include "summaries/summary_file.h"

namespace wick {

// `folder` is that of the profiles. Both do what this user may, and tell no failure.
void share_summary(const Fd& summary, const SummaryHead& head, const std::string& folder);
void share_summary_folder(const Fd& summaries, const std::string& folder);

}  // namespace wick
