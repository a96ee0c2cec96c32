// Decodes files on the other cores while the caller works on earlier ones.
//
// Profiles come back in the order of their files and on the caller's thread, so results and warnings are the
// same on any number of cores. Only a few small files are under way at once; a large one is decoded alone.
#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <string>

#include "base/job_thread.h"
#include "base/result.h"
#include "profile/profile.h"

namespace wick {

class DecodeAhead {
 public:
  // Runs on any thread, and returns what is left to do on the caller's.
  using Finish = std::function<Result<>()>;
  using Prepare = std::function<Finish(Result<Profile>)>;

  // Finishes earlier files where it needs their room, and fails if one of them does.
  Result<> add(Result<std::string> bytes, Prepare prepare);
  Result<> finish_all();

 private:
  struct File {
    Result<std::string> bytes;
    Prepare prepare;
    size_t unpacked = 0;
    JobThread* thread = nullptr;
    std::packaged_task<Finish()> job;  // Returns nothing for a file that has to be decoded alone.
    std::future<Finish> done;
  };

  Result<> finish_oldest();

  std::deque<std::shared_ptr<File>> files_;
  size_t unpacked_ = 0;  // Of `files_`.
  size_t added_ = 0;
  std::deque<JobThread> threads_;
};

}  // namespace wick
