#include "cli/input.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "analysis/filter.h"
#include "analysis/metric.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/daemon_requests.h"
#include "cli/output.h"
#include "cli/times.h"
#include "daemon/control/client.h"
#include "profile/pprof.h"
#include "profile/profile_folder.h"
#include "profile/store_reader.h"

namespace wick {
namespace {

namespace fs = std::filesystem;
using Visit = std::function<Result<>(const Profile&)>;

Failure cannot_read(const std::string& path, int code) {
  const char* fix = "";
  if (code == EACCES) fix = "run as root, or join the group wick to read the daemon's profiles";
  if (code == ENOENT) fix = "name a profile or a folder of them, or nothing to ask the daemon";
  return fail_errno("cannot read " + printable(path), fix, code);
}

Result<Profile> decode(const std::string& name, std::string_view bytes) {
  Result<Profile> profile = decode_pprof(bytes);
  if (!profile) profile.error().message = printable(name) + ": " + profile.error().message;
  return profile;
}

Result<std::string> read_bytes(const std::string& path) {
  Result<std::string> bytes =
      path == "-" ? read_all(STDIN_FILENO, pprof_limits::bytes) : read_file(path, pprof_limits::bytes);
  if (!bytes) return cannot_read(path, bytes.error().code);
  return bytes;
}

Result<Profile> load(const std::string& path) {
  return decode(path == "-" ? "standard input" : path, WICK_TRY(read_bytes(path)));
}

struct FoundProfiles {
  std::set<fs::path> stores;  // Folders with files that a store named.
  std::set<fs::path> other_files;
};

// The *.pb.gz files in a folder and below it.
Result<FoundProfiles> find_profiles(const std::string& folder) {
  FoundProfiles found;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    std::error_code gone;
    if (!entry->path().native().ends_with(profile_suffix) || !entry->is_regular_file(gone)) continue;
    if (parse_profile_name(entry->path().filename().native())) {
      found.stores.insert(entry->path().parent_path());
    } else {
      found.other_files.insert(entry->path());
    }
  }
  if (error) return cannot_read(folder, error.value());
  if (found.stores.empty() && found.other_files.empty()) {
    return fail(fmt::format("{} holds no *{} file", printable(folder), profile_suffix),
                "name the daemon's storage.directory, or the profile files themselves");
  }
  return found;
}

class InputReader {
 public:
  InputReader(Filter filter, const TimeRange& range, const Visit& visit, int64_t* parked)
      : filter_(std::move(filter)), range_(range), visit_(visit), parked_(parked) {}

  Result<> read_path(const std::string& path) {
    std::error_code ignored;
    if (path == "-" || !fs::is_directory(path, ignored)) return take(WICK_TRY(load(path)));
    const FoundProfiles found = WICK_TRY(find_profiles(path));
    for (const fs::path& folder : found.stores) WICK_CHECK(read_store(folder));
    for (const fs::path& file : found.other_files) WICK_CHECK(take_or_skip(load(file)));
    return {};
  }

  Result<> read_store(const fs::path& folder) {
    return read_each_once({
        .list = [&]() -> Result<std::vector<StoredProfile>> {
          std::vector<StoredProfile> profiles = WICK_TRY(list_folder(folder, Links::follow)).profiles;
          std::erase_if(profiles,
                        [this](const StoredProfile& p) { return !range_.overlaps(p.start, p.duration); });
          return profiles;
        },
        .fetch = [&](const StoredProfile& stored) -> Result<std::optional<std::string>> {
          Result<std::string> bytes = read_bytes(folder / stored.name);
          if (bytes) return std::move(*bytes);
          if (bytes.error().code != ENOENT) skip(bytes.error());
          return std::nullopt;
        },
        .visit = [&](const StoredProfile& stored,
                     std::string_view bytes) { return take_or_skip(decode(folder / stored.name, bytes)); },
    });
  }

  Result<> read_daemon(const std::string& socket) {
    ControlClient client = WICK_TRY(ControlClient::connect(socket));
    // Of the last answer, since the one before may have been stored by then.
    std::string open_window;
    WICK_CHECK(read_each_once({
        .list = [&]() -> Result<std::vector<StoredProfile>> {
          ControlReply reply =
              WICK_TRY(client.request({{"request", "query"},
                                       {"since_ns", range_.first().time_since_epoch().count()},
                                       {"until_ns", range_.last().time_since_epoch().count()}}));
          open_window = std::move(reply.body);
          return to_stored_profiles(reply.fields["profiles"]);
        },
        .fetch = [&](const StoredProfile& stored) -> Result<std::optional<std::string>> {
          Result<ControlReply> file = client.request({{"request", "read"}, {"name", stored.name}});
          if (!file && is_gone(file.error(), socket)) return std::nullopt;
          return WICK_TRY(std::move(file)).body;
        },
        .visit = [&](const StoredProfile& stored,
                     std::string_view bytes) { return take_or_skip(decode(stored.name, bytes)); },
    }));
    return open_window.empty() ? Result<>() : take(WICK_TRY(decode("the open window", open_window)));
  }

  [[nodiscard]] Result<> finish() const {
    if (skipped_ != 0 && taken_ == 0) return fail("none of the profiles could be read");
    return {};
  }

 private:
  Result<> take(Profile profile) {
    ++taken_;
    return filter_.apply(profile, parked_) ? visit_(profile) : Result<>();
  }

  Result<> take_or_skip(Result<Profile> profile) {
    if (profile) return take(std::move(*profile));
    if (profile.error().code != ENOENT) skip(profile.error());  // Else deleted since the folder was listed.
    return {};
  }

  void skip(const Error& error) {
    ++skipped_;
    print_error({"skipped: " + error.message, error.fix});
  }

  Filter filter_;
  TimeRange range_;
  const Visit& visit_;
  int64_t* parked_;
  size_t taken_ = 0;
  size_t skipped_ = 0;
};

}  // namespace

Result<> read_input(const Input& input, const Visit& visit, int64_t* parked) {
  InputReader reader(WICK_TRY(Filter::compile(input.query)), input.query.range, visit, parked);
  if (input.paths.empty()) WICK_CHECK(reader.read_daemon(input.socket));
  for (const std::string& path : input.paths) WICK_CHECK(reader.read_path(path));
  return reader.finish();
}

Error explain_empty(const Input& input, size_t profiles) {
  const Query& query = input.query;
  std::string range;
  if (query.range.since) range += " since " + format_time(query.range.first());
  if (query.range.until) range += " until " + format_time(query.range.last());

  if (profiles == 0) {
    return {"there is no profile" + range, input.paths.empty()
                                               ? "change --since or --until; `wick list` shows what is stored"
                                               : "leave out --since and --until to see what the files cover"};
  }
  for (const LabelCondition& label : query.labels) {
    const std::string_view metric = metric_with_label(label.key);
    if (!label.negated && !metric.empty() && (query.metric.empty() || query.metric == "cpu")) {
      return {fmt::format("only waiting time has the label {}", quote(label.key)),
              fmt::format("add --metric {}", metric)};
    }
  }
  if (query.no_parked || !query.labels.empty() || !query.focus.empty() || !query.ignore.empty() ||
      !query.hide.empty()) {
    return {"no sample" + range + " passes the filters",
            "loosen them; `wick top --by process` shows what ran"};
  }
  return {"nothing was sampled" + range, "for programs that mostly wait, try --metric wall"};
}

}  // namespace wick
