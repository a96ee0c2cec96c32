#include "control/push_progress.h"

#include <nlohmann/json.hpp>

#include "profile/store/new_file.h"

namespace wick {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PushProgress, store, pushed_until_ns, waiting_windows,
                                                pushed_windows, lost_windows, accepted_profiles,
                                                refused_profiles, failed_requests, accepted_bytes)

nlohmann::json progress_json(const PushProgress& progress) { return progress; }

Result<> write_progress(const std::string& folder, const PushProgress& progress) {
  const std::string path = folder + "/" + progress.store + ".json";
  NewFile file = WICK_TRY(NewFile::create(path + ".new", path, 0644));
  WICK_CHECK(file.write(progress_json(progress).dump() + "\n"));
  return file.rename(NewFile::Existing::kReplace);
}

std::vector<PushProgress> read_progress(const std::string& folder) {
  std::vector<PushProgress> all;
  for (const char* store : {"pyroscope", "parca", "otlp"}) {
    const Result<std::string> text = read_file(folder + "/" + store + ".json", 4096);
    if (!text) continue;
    try {
      all.push_back(nlohmann::json::parse(*text));
    } catch (const nlohmann::json::exception&) {
      all.push_back({.store = store});  // Its lag then raises an alarm.
    }
  }
  return all;
}

std::string default_push_state() {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return std::string(value == nullptr ? "" : value);
  };
  if (!variable("STATE_DIRECTORY").empty()) return variable("STATE_DIRECTORY");
  const std::string home = variable("XDG_STATE_HOME");
  return (home.empty() ? variable("HOME") + "/.local/state" : home) + "/wick/push";
}

}  // namespace wick
