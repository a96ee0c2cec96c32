// A window as fleet stores want it: a profile of one column for each service and kind of value.
//
// Those stores keep a series for each distinct set of labels, so processes, threads and seconds are added up,
// and so are a service's containers: their ids are new each time that one starts.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace wick {

enum class RunsIn : uint8_t { kHost, kContainer, kPod };  // As far as it has names.

struct Series {
  std::string name;                           // "process_cpu", "off_cpu", or a column's name.
  std::map<std::string, std::string> labels;  // Of all its rows.
  Profile profile;                            // Every frame has a name, and every value is positive.
  RunsIn runs_in = RunsIn::kHost;
};

// Only the labels that the schema lets go are kept, and the `kept_labels`. The same window always gives the
// same result.
std::vector<Series> split_into_series(Profile window, const std::vector<std::string>& kept_labels);

// The same header with only these rows, and what they need.
Profile rows_of(const Profile& profile, size_t first, size_t count);

}  // namespace wick
