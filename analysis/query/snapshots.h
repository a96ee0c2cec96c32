// Which values of a level belong together, and which have been replaced by later ones.
//
// A snapshot is what one heap trace, or one profile of another tool, found. It has a reading for each
// process, since each ends at its own time. Readings add up across processes and hosts, and never across the
// snapshots of a host. web/ui/offline/levels.ts has the same rule.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace wick {

struct Reading {
  std::string host;
  std::string process;
  WallTime began;  // Its snapshot's start, as far as that is known.
  WallTime taken;
  auto operator<=>(const Reading&) const = default;
};

// Those of one profile. They stay valid when samples are taken out of it.
struct Readings {
  std::vector<Reading> all;
  // A reading can be spread over two of the daemon's windows. In two other files, it is two readings.
  bool is_window = false;
  absl::flat_hash_map<std::pair<LabelSetId, int64_t>, size_t> by_labels_and_time;

  // An index into `all`, for a sample that has a level.
  [[nodiscard]] size_t of(const Sample& sample) const {
    return by_labels_and_time.at({sample.labels, number_of(sample.time)});
  }
};

// Finds the readings of profiles that come in order. A trace goes on through many windows, up to its mark.
class ReadingFinder {
 public:
  // `has_labels` says that the profiles hold only the processes that were asked for.
  explicit ReadingFinder(bool has_labels = false) : has_labels_(has_labels) {}

  // `is_whole` says that no time range has cut the profile.
  Readings find(const Profile& profile, bool is_window, bool is_whole);

 private:
  // What a host's windows have shown so far.
  struct Traces {
    std::set<WallTime> ends;
    std::set<WallTime> with_levels;   // Their starts.
    std::optional<std::string> host;  // As their readings have it.
    WallTime last_allocation;
  };

  void add_empty_traces(const Profile& window, Traces& traces, Readings& readings) const;

  bool has_labels_;
  std::map<std::string, Traces> traces_;  // By host.
};

class LatestReadings {
 public:
  // `place` is the profile's place in the input, which decides between equal times. 0 for any window.
  void add(const Reading& reading, size_t place);

  // Of a reading that was added: whether none has replaced it.
  [[nodiscard]] bool has(const Reading& reading, size_t place) const;

 private:
  std::map<std::string, WallTime> starts_;  // Of each host's latest snapshot.
  std::map<std::pair<std::string, std::string>, std::pair<WallTime, size_t>> processes_;
};

// Older merged files give a level a whole minute or hour, of which a time range would take a share. This
// puts it back on one second.
void pin_levels(Profile& profile);

}  // namespace wick
