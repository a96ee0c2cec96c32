// The output of `wick record`, which is a readable profile all along, so that a kill loses only the last
// moments. It grows by a gzip member at a time, and gives way to the compact profile at the end.
#pragma once

#include <atomic>
#include <chrono>
#include <string>

#include "base/fd.h"
#include "base/result.h"
#include "profile/pprof/pprof_stream.h"

namespace wick {

class RecordingFile {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // Fails unless a recording would have room. An earlier file stays in place until the first write.
  static Result<> check(const std::string& path);

  explicit RecordingFile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }

  // update() does nothing outside this time. Any thread may set it.
  void follow_from(Time time) { next_write_ = time; }
  void stop_following() { next_write_ = Time::max(); }

  // As PprofStream::update(). A failure leaves the file as it was, is printed once, and is tried again later.
  void update(const Profile& profile, const Revision& revision);

  // If there is no room for `bytes`, they go to the temporary folder, and the error says where.
  Result<> finish(std::string_view bytes);

 private:
  Result<> write(const std::string& member, bool is_first);

  std::string path_;
  bool is_stream_;
  std::atomic<Time> next_write_ = Time::max();
  bool has_failed_ = false;
  Fd file_;
  PprofStream stream_;
};

}  // namespace wick
