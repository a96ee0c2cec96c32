// A profile's rows as text, and their totals.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "profile/profile.h"

namespace wick::test {

// The rows by what tells them apart, whatever the order of the tables, with a value for each column. A row
// reads "main@app:12+0x1130;leaf@app:3+0x1008; comm=app pid=7 time=1003-0 ", the root first and the labels
// sorted.
std::map<std::string, std::vector<int64_t>> rows_of(const Profile& profile);

// Of the rows that have all of `parts` in that text. 0 without the column.
int64_t total(const Profile& profile, std::string_view column, const std::vector<std::string>& parts = {});
int64_t total(const std::vector<Profile>& profiles, std::string_view column,
              const std::vector<std::string>& parts = {});

std::vector<Episode> episodes_of(const Profile& profile, EpisodeKind kind);

// The files of a store, the oldest first.
std::vector<Profile> read_store(const std::string& directory);

}  // namespace wick::test
