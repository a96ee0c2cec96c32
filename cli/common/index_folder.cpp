#include "cli/common/index_folder.h"

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "cli/common/output.h"
#include "cli/common/progress.h"
#include "profile/store/profile_folder.h"

namespace wick {

Result<IndexedFolder> index_folder(const std::string& folder) {
  constexpr unsigned kMostThreads = 8;
  const std::vector<StoredProfile> files = WICK_TRY(list_folder(folder, Links::kFollow)).profiles;
  SummaryKeeper keeper(
      folder,
      {.summarized = [&files](size_t done) { show_progress("summarized", done, files.size()); },
       .waiting =
           [&folder] {
             print_error({"waiting for another wick or wickd that is summarizing " + printable(folder)});
           }});
  WICK_CHECK(keeper.run(
      files, {.threads = std::clamp(std::thread::hardware_concurrency(), 1U, kMostThreads), .finishes = true},
      std::chrono::system_clock::now()));
  IndexedFolder indexed{keeper.counts(), folder, files.size()};
  for (const StoredProfile& file : files) indexed.profile_bytes += file.bytes;
  return indexed;
}

void refresh_summaries(const std::string& folder) {
  if (const Result<IndexedFolder> indexed = index_folder(folder); !indexed)
    print_error({"long queries will be slow: " + indexed.error().message, indexed.error().fix});
}

}  // namespace wick
