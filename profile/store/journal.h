// The open window on disk, so that a crash loses only the last moments.
//
// A journal is DIRECTORY/START_NS.journal. Each update appends a gzip member with what is new, so the file is
// a pprof profile up to its last whole member. Syncing it is up to the caller.
//
// It has the open waits as markers, and the loss `open_waits` for those that no snapshot had seen yet.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "profile/pprof/pprof_stream.h"

namespace wick {

class Journal {
 public:
  explicit Journal(std::string directory);

  // As PprofStream::update(). The file is replaced in one step. Fails with ENOENT if it has been deleted.
  Result<> update(const Profile& profile, const Revision& revision);

  [[nodiscard]] const std::string& path() const { return path_; }

  // Call it once the window is in the store.
  void discard();

  // The journals of earlier runs. Removes what an interrupted replacement left.
  [[nodiscard]] std::vector<std::string> find_others() const;

 private:
  Result<> append(const std::string& member);
  Result<> replace(WallTime start, const std::string& member);

  std::string directory_;
  std::string path_;
  Fd file_;
  PprofStream stream_;
};

// The profile in a journal's bytes, as recover_journal() finds it.
Result<Profile> decode_journal(std::string_view bytes);

// Like decode_pprof, but a recording that was killed, or lost its host, may end in the middle of an update.
Result<Profile> decode_also_unfinished(std::string_view bytes);

}  // namespace wick
