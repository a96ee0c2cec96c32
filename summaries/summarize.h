// The summary of one file.
#pragma once

#include "summaries/summary_file.h"

namespace wick {

// The profile is as a query decodes it. If a summary could not answer for it exactly, as with a heap trace,
// the result only says that the file has to be read.
std::string summarize(const StoredProfile& file, Profile profile);

// Likewise for a file that could not be read, or was too large. One with more rights or memory tries again.
std::string summarize_unread(const StoredProfile& file);
bool was_unread(const SummarizedFile& entry);

}  // namespace wick
