#include "cli/common/input.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <filesystem>

#include "analysis/code/archive.h"
#include "analysis/query/latest_levels.h"
#include "analysis/query/selector.h"
#include "analysis/reports/metric.h"
#include "base/text.h"
#include "cli/common/daemon_answers.h"
#include "cli/common/decode_ahead.h"
#include "cli/common/elsewhere.h"
#include "cli/common/profile_files.h"
#include "cli/common/times.h"
#include "control/client.h"
#include "profile/pprof/pprof.h"
#include "profile/saturate.h"
#include "profile/store/profile_folder.h"
#include "profile/store/store_reader.h"

namespace wick {
namespace {

namespace fs = std::filesystem;
using Visit = std::function<Result<>(const Profile&)>;
using Warn = std::function<void(const Error&)>;

constexpr const char* kOpenWindowName = "the open window";

class InputReader {
 public:
  InputReader(Selector selector, const Input& input, const Visit& visit,
              const VisitSnapshots& visit_snapshots)
      : selector_(std::move(selector)),
        opens_on_leak_(input.opens_on_leak),
        range_(input.query.range),
        metric_(input.query.metric),
        latest_(visit),
        visit_snapshots_(visit_snapshots),
        warn_(input.warn),
        omissions_{.parked_is_left_out = input.query.no_parked, .due = range_} {
    if (range_.until) omissions_.due.until = std::min(*range_.until, now_);
  }

  Result<> read_path(const std::string& path, bool is_needed) {
    const IfDamaged if_damaged = is_needed ? IfDamaged::kFail : IfDamaged::kSkip;
    if (path == "-") return add("standard input", WICK_TRY(read_profile_file(path)), if_damaged);
    std::error_code error;
    const bool is_folder = fs::is_directory(path, error);
    if (error) return cannot_read(path, error.value());
    if (!is_folder) {
      const std::optional<StoredProfile> stored = parse_profile_name(fs::path(path).filename().native());
      if (stored && is_elsewhere(*stored)) return {};
      return add(path, is_archive(path) ? read_archived_profile(path) : read_profile_file(path), if_damaged);
    }
    const FoundProfiles found = WICK_TRY(find_profiles(path));
    if (found.stores.size() > 1) host_ = "";
    for (const fs::path& folder : found.stores) WICK_CHECK(read_store(folder));
    host_.reset();
    for (const fs::path& file : found.other_files) {
      Result<std::string> bytes = read_profile_file(file);
      if (!is_deleted(bytes)) WICK_CHECK(add(file, std::move(bytes), IfDamaged::kSkip));
    }
    return {};
  }

  // Of several hosts, one that cannot be reached is a loss, and does not hide the others.
  Result<> read_daemons(const Daemons& daemons, bool are_needed) {
    const std::vector<Result<>> reached = connect_all(daemons);
    unreached_ = std::ranges::count(reached, false, &Result<>::has_value);
    for (const Result<>& one : reached) {
      if (!one && (are_needed || daemons.size() == 1)) return one;
      if (!one) warn_({"skipped: " + one.error().message, one.error().fix});
    }
    if (unreached_ == daemons.size()) return Failure({"none of the hosts could be asked", "", EHOSTUNREACH});
    for (size_t i = 0; i < daemons.size(); ++i) {
      if (reached[i]) WICK_CHECK(read_daemon(daemons[i]));
    }
    return {};
  }

  Result<> read_daemon(const DaemonLink& daemon) {
    host_ = daemon.address().is_remote() ? std::optional(daemon.address().host) : std::nullopt;
    // Of the last answer, since the one before may have been stored by then.
    std::string open_window;
    const auto query = [&](const TimeRange& range) -> Result<std::vector<StoredProfile>> {
      ControlReply reply = WICK_TRY(daemon.ask({{"request", "query"},
                                                {"since_ns", range.first().time_since_epoch().count()},
                                                {"until_ns", range.last().time_since_epoch().count()}}));
      open_window = std::move(reply.body);
      return to_stored_profiles(reply.fields["profiles"]);
    };
    WICK_CHECK(read_each_once({
        .list = [&] { return query(range_); },
        .fetch = [&](const StoredProfile& stored) -> Result<std::optional<std::string>> {
          Result<ControlReply> file = daemon.ask({{"request", "read"}, {"name", stored.name}});
          if (!file && daemon.is_gone(file.error())) return std::nullopt;
          return WICK_TRY(std::move(file)).body;
        },
        .visit = [&](const StoredProfile& stored,
                     std::string bytes) { return add(stored.name, std::move(bytes), IfDamaged::kSkip); },
    }));
    const bool has_open = !open_window.empty();
    if (has_open) WICK_CHECK(add(kOpenWindowName, std::exchange(open_window, {}), IfDamaged::kFail));
    WICK_CHECK(ahead_.finish_all());
    // It reaches the present by the daemon's clock, which may not be ours.
    if (has_open && is_last_in_range_) omissions_.due.until.reset();
    if (visited_ != 0 || omissions_.skipped != 0) return {};

    for (const StoredProfile& stored : WICK_TRY(query({}))) elsewhere_.add(stored.start, stored.duration);
    if (const Result<Profile> open = decode_pprof(open_window)) elsewhere_.add(open->start, open->duration);
    return {};
  }

  Result<Omissions> finish() {
    WICK_CHECK(ahead_.finish_all());
    if (omissions_.skipped != 0 && decoded_ == 0) return fail("none of the profiles could be read");
    if (visited_ == 0) elsewhere_.report(warn_);
    omissions_.has_earlier_snapshots = WICK_TRY(latest_.finish());
    return omissions_;
  }

 private:
  enum class IfDamaged : uint8_t { kFail, kSkip };

  // Since its folder was listed.
  static bool is_deleted(const Result<std::string>& bytes) { return !bytes && bytes.error().code == ENOENT; }

  bool is_elsewhere(const StoredProfile& stored) {
    if (range_.overlaps(stored.start, stored.duration)) return false;
    elsewhere_.add(stored.start, stored.duration);
    return true;
  }

  Result<> read_store(const fs::path& folder) {
    // Unlike a recording, a store should go on to the present. If it does not, its daemon may have died.
    if (range_.since && !range_.until) omissions_.due.until = now_;
    return read_each_once({
        .list = [&]() -> Result<std::vector<StoredProfile>> {
          std::vector<StoredProfile> profiles = WICK_TRY(list_folder(folder, Links::kFollow)).profiles;
          std::erase_if(profiles, [this](const StoredProfile& stored) { return is_elsewhere(stored); });
          return profiles;
        },
        .fetch = [&](const StoredProfile& stored) -> Result<std::optional<std::string>> {
          Result<std::string> bytes = read_profile_file(folder / stored.name);
          if (bytes) return std::move(*bytes);
          if (!is_deleted(bytes)) WICK_CHECK(add(stored.name, std::move(bytes), IfDamaged::kSkip));
          return std::nullopt;
        },
        .visit =
            [&](const StoredProfile& stored, std::string bytes) {
              return add(folder / stored.name, std::move(bytes), IfDamaged::kSkip);
            },
    });
  }

  Result<> add(const std::string& name, Result<std::string> bytes, IfDamaged if_damaged) {
    // The error of a file that could not be read has its name already.
    const std::string prefix = bytes ? printable(name) + ": " : "";
    const bool is_stored = name == kOpenWindowName || parse_profile_name(fs::path(name).filename().native());
    return ahead_.add(
        std::move(bytes),
        [this, prefix, if_damaged, is_stored, host = host_](Result<Profile> profile) -> DecodeAhead::Finish {
          if (!profile) {
            profile.error().message.insert(0, prefix);
            return [this, error = profile.error(), if_damaged] { return refuse(error, if_damaged); };
          }
          if (host) add_label(*profile, "host", host->empty() ? profile->metadata.host : *host);
          if (opens_on_leak_ && !is_stored) prefer_leak(*profile);
          return [this, selected = selector_.begin(std::move(*profile), is_stored,
                                                   counts_parked_)]() mutable { return take(selected); };
        });
  }

  Result<> take(Selected& selected) {
    Profile& profile = selected.profile;
    ++decoded_;
    is_last_in_range_ = selected.is_in_range;
    if (!selected.is_in_range) {
      elsewhere_.add(profile.start, profile.duration);
      return {};
    }
    Readings readings = selector_.finish(selected);
    // Telling parked threads is slow, and only the first profile may say that the metric has none.
    if (visited_++ == 0 && !omissions_.parked_is_left_out && metric_.weigh(profile) &&
        metric_.check_found() && !includes_blocked(metric_.name()))
      counts_parked_ = false;
    if (counts_parked_) omissions_.parked = saturating_add(omissions_.parked, selected.parked);
    if (unreached_ != 0) profile.metadata.lost["unreached_hosts"] += std::exchange(unreached_, 0);
    if (visit_snapshots_) WICK_CHECK(visit_snapshots_(profile, readings));
    return latest_.add(std::move(profile), std::move(readings));
  }

  Result<> refuse(const Error& error, IfDamaged if_damaged) {
    if (if_damaged == IfDamaged::kFail) return Failure(error);
    ++omissions_.skipped;
    warn_({"skipped: " + error.message, error.fix});
    return {};
  }

  Selector selector_;
  bool opens_on_leak_;
  TimeRange range_;
  Metric metric_;
  LatestLevels latest_;
  const VisitSnapshots& visit_snapshots_;
  const Warn& warn_;
  std::chrono::sys_seconds now_ = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  Omissions omissions_;
  std::atomic<bool> counts_parked_ = true;
  Elsewhere elsewhere_{range_};
  size_t decoded_ = 0;
  size_t visited_ = 0;
  size_t unreached_ = 0;
  bool is_last_in_range_ = false;
  std::optional<std::string> host_;  // The label for what is added next. Empty is each profile's own host.
  DecodeAhead ahead_;                // Last, since its threads use the rest.
};

}  // namespace

Result<Omissions> read_input(const Input& input, const Visit& visit, const VisitSnapshots& visit_snapshots) {
  InputReader reader(WICK_TRY(Selector::compile(input.query)), input, visit, visit_snapshots);
  if (input.paths.empty()) WICK_CHECK(reader.read_daemons(input.daemons, input.needs_named_files));
  for (const std::string& path : without_superseded(input.paths))
    WICK_CHECK(reader.read_path(path, input.needs_named_files || input.paths.size() == 1));
  const Omissions omissions = WICK_TRY(reader.finish());
  if (omissions.has_earlier_snapshots && input.needs_named_files) {
    input.warn({"only the latest snapshot of memory in use is kept, since snapshots do not add up",
                "for an earlier one, give its file alone, or --until"});
  }
  return omissions;
}

Error explain_empty(const Input& input, size_t profiles) {
  const Query& query = input.query;
  std::string range;
  if (query.range.since) range += " since " + format_time(query.range.first());
  if (query.range.until) range += " until " + format_time(query.range.last());

  if (profiles == 0) {
    return {"there is no profile" + range, input.paths.empty()
                                               ? "change --since or --until; `wick list` shows what is stored"
                                               : "change --since or --until, or leave them out"};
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
