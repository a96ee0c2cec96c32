#include "tests/daemon/made_up/profile_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <set>

#include "base/fd.h"
#include "profile/pprof/pprof.h"
#include "tests/daemon/made_up/must.h"

namespace wick::test {
namespace {

std::string text_of(const Profile& profile, const Location& location) {
  const std::string& file = profile.strings[profile.mappings[location.mapping].file];
  const std::string module = file.substr(file.rfind('/') + 1);
  if (location.lines.empty()) return fmt::format("?@{}+{:#x};", module, location.address);
  std::string text;
  for (const Line& line : std::views::reverse(location.lines)) {
    text += fmt::format("{}@{}:{}+{:#x};", profile.strings[profile.functions[line.function].name], module,
                        line.line, location.address);
  }
  return text;
}

}  // namespace

std::map<std::string, std::vector<int64_t>> rows_of(const Profile& profile) {
  std::vector<std::string> locations;
  locations.reserve(profile.locations.size());
  for (const Location& location : profile.locations) locations.push_back(text_of(profile, location));
  std::map<std::string, std::vector<int64_t>> rows;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    std::string text;
    for (const LocationId location : std::views::reverse(profile.stacks[sample.stack]))
      text += locations[location];
    std::set<std::string> labels;
    for (const Label& label : profile.label_sets[sample.labels]) {
      labels.insert(profile.strings[label.key] + "=" +
                    (label.text != 0 ? profile.strings[label.text] : std::to_string(label.number)));
    }
    for (const std::string& label : labels) text += " " + label;
    std::vector<int64_t>& values =
        rows[text + fmt::format(" time={}-{} ", number_of(sample.time), number_of(sample.until))];
    values.resize(profile.columns.size());
    std::ranges::transform(values, profile.values_of(i), values.begin(), std::plus());
  }
  return rows;
}

int64_t total(const Profile& profile, std::string_view column, const std::vector<std::string>& parts) {
  const size_t index = std::ranges::find(profile.columns, column, &Column::name) - profile.columns.begin();
  if (index == profile.columns.size()) return 0;
  int64_t sum = 0;
  for (const auto& row : rows_of(profile)) {
    if (std::ranges::all_of(
            parts, [&](const std::string& part) { return row.first.find(part) != std::string::npos; }))
      sum += row.second[index];
  }
  return sum;
}

int64_t total(const std::vector<Profile>& profiles, std::string_view column,
              const std::vector<std::string>& parts) {
  int64_t sum = 0;
  for (const Profile& profile : profiles) sum += total(profile, column, parts);
  return sum;
}

std::vector<Episode> episodes_of(const Profile& profile, EpisodeKind kind) {
  std::vector<Episode> episodes = profile.metadata.episodes;
  std::erase_if(episodes, [kind](const Episode& episode) { return episode.kind != kind; });
  return episodes;
}

std::vector<Profile> read_store(const std::string& directory) {
  std::set<std::string> paths;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(directory + "/profiles", error)) {
    if (entry.path().extension() == ".gz") paths.insert(entry.path());
  }
  std::vector<Profile> profiles;
  profiles.reserve(paths.size());
  for (const std::string& path : paths)
    profiles.push_back(must(read_file(path, SIZE_MAX).and_then(decode_pprof)));
  return profiles;
}

}  // namespace wick::test
