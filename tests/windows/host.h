// The made host in the model hour. It always runs the first recording, and the others when it is busy.
#pragma once

#include <mutex>

#include "profile/store/coarsen.h"
#include "tests/windows/stack_growth.h"

namespace wick {

// Real merged files, made from one hour of the host's windows.
struct MergedHour {
  struct File {
    StoredProfile stored;
    Profile profile;
  };
  std::vector<File> by_minute;
  std::vector<File> by_hour;
  std::vector<Origins> origins;  // For each StackGrowth.
};

class Host {
 public:
  explicit Host(std::span<const std::string> folders);

  // Prints how the stacks grow in each recording.
  void describe() const;

  [[nodiscard]] Names names_after(int64_t deploys) const;

  // One more instance of the first recording, with its own pids.
  void add_copy() { ++copies_; }
  [[nodiscard]] int64_t copies() const { return copies_; }

  Profile window(int64_t minute, bool is_busy, std::mt19937_64& random,
                 std::vector<Origins>* origins = nullptr) const;

  // Makes a quiet and a busy MergedHour. With `has_hours` it goes on to merge their minutes.
  void merge_hours(bool has_hours);
  [[nodiscard]] const MergedHour& merged(bool is_busy) const { return is_busy ? busy_ : quiet_; }

  // The file with other new stacks.
  Profile varied(const MergedHour& hour, const MergedHour::File& file, std::mt19937_64& random) const;

 private:
  MergedHour merge_hour(bool is_busy, bool has_hours);
  std::vector<MergedHour::File> decoded(const std::vector<MergedFile>& files);

  std::mutex mutex_;  // For shared_.
  ProfileBuilder shared_{std::vector<Column>()};
  std::vector<Recording> recordings_;
  size_t service_functions_ = 0;
  std::unique_ptr<Names> names_;
  std::vector<StackGrowth> growths_;  // Two for each recording: CPU samples, and waits.
  int64_t copies_ = 1;
  MergedHour quiet_;
  MergedHour busy_;
};

}  // namespace wick
