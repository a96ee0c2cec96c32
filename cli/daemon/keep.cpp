// `wick keep`: protects a time range from merging and deletion, lists such ranges, or releases one.
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "analysis/query/times.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/command.h"
#include "cli/common/output.h"
#include "cli/daemon/controls.h"
#include "control/client.h"

namespace wick {
namespace {

using nlohmann::json;

// With neither a range nor an id, the ranges are listed.
struct KeepArguments : DaemonArguments {
  std::string typed_since;
  std::string typed_until;
  std::vector<std::string> words;
  std::optional<uint32_t> release;
  bool list = false;

  std::optional<WallTime> since;
  WallTime until;
  std::string note;

  Result<> parse(const Daemons& daemons) {
    daemon = daemons[0];
    note = absl::StrJoin(words, " ");
    const bool keeps = !typed_since.empty();
    const bool lacks_since = !keeps && (!typed_until.empty() || !note.empty());
    if (lacks_since || int{keeps} + int{list} + int{release.has_value()} > 1) {
      return fail(
          lacks_since ? "a range to keep needs --since" : "give only one of --since, --list and --release",
          "write it as in `wick keep --since 14:00 --until 14:30 'the outage'`");
    }
    if (!keeps) return {};
    const WallTime now = std::chrono::system_clock::now();
    since = WICK_TRY(parse_time(typed_since, now));
    until = typed_until.empty() ? now : WICK_TRY(parse_end_time(typed_until, now, since));
    if (*since < until) return {};
    return fail(
        fmt::format("--since ({}) is not before --until ({})", format_time(*since), format_time(until)),
        "give --since the earlier time; --until +1h reaches an hour into the future");
  }
};

std::string describe(const json& range) {
  const uint64_t files = range.at("files");
  return fmt::format("range {}, {} to {} ({}, {})", range.at("id").get<uint64_t>(),
                     time_text(range.at("since_ns")), time_text(range.at("until_ns")),
                     counted(files, "profile"), format_size(range.at("bytes")));
}

Result<> keep(const KeepArguments& given) {
  const ControlReply reply = WICK_TRY(given.daemon.ask({{"request", "keep"},
                                                        {"since_ns", given.since->time_since_epoch().count()},
                                                        {"until_ns", given.until.time_since_epoch().count()},
                                                        {"note", given.note}}));
  const json& range = reply.fields.at("range");
  if (const std::chrono::seconds detail(range.at("detail_seconds").get<int64_t>()); detail.count() > 1) {
    print_error(
        {"part of the range has already been merged, to a time resolution of " + format_duration(detail)});
  }
  if (range.at("files") == 0) {
    print_error({"no stored profile is in the range yet", "`wick list` shows what is stored"});
  }
  return given.json ? print_json(reply.fields) : print("keeping " + describe(range) + "\n");
}

Result<> release(const KeepArguments& given) {
  const ControlReply reply = WICK_TRY(given.daemon.ask({{"request", "release"}, {"id", *given.release}}));
  if (given.json) return print_json(reply.fields);
  return print("released " + describe(reply.fields.at("range")) + "\n");
}

Result<> list(const DaemonArguments& given) {
  const ControlReply reply = WICK_TRY(given.daemon.ask({{"request", "kept"}}));
  if (given.json) return print_json(reply.fields);
  json ranges = reply.fields.at("ranges");
  for (json range : reply.fields.value("triggered", json::array())) {
    range["note"] = fmt::format("trigger, until {}: {}", time_text(range.at("expires_ns")),
                                range.at("note").get<std::string>());
    ranges.push_back(std::move(range));
  }
  if (ranges.empty()) {
    print_error({"no range is kept", "keep one as in `wick keep --since 1h 'the outage'`"});
    return {};
  }
  constexpr std::string_view kRow = "{:>4}  {:<25}  {:<25}  {:>5}  {:>9}  {}\n";
  std::string text = fmt::format(kRow, "# ID", "SINCE", "UNTIL", "FILES", "SIZE", "NOTE");
  for (const json& range : ranges) {
    text +=
        fmt::format(kRow, range.contains("id") ? range.at("id").dump() : "-", time_text(range.at("since_ns")),
                    time_text(range.at("until_ns")), range.at("files").get<uint64_t>(),
                    format_size(range.at("bytes")), printable(range.at("note").get<std::string>()));
  }
  return print(text);
}

Result<> run_keep(const KeepArguments& given) {
  if (given.since) return keep(given);
  return given.release ? release(given) : list(given);
}

}  // namespace

Command keep_command() {
  const auto given = std::make_shared<KeepArguments>();
  return {.name = "keep",
          .description = "Protect a time range from merging and deletion",
          .options = {{"--since", &given->typed_since, "TIME",
                       "The start of the range, such as 10m, 14:03, yesterday or 2026-01-02T15:04:05Z"},
                      {"--until", &given->typed_until, "TIME",
                       "The end of the range; now by default, and +2h is two hours from now"},
                      {"--list", &given->list, "", "List the kept ranges, which is the default"},
                      {"--release", &given->release, "ID", "Stop keeping a range"},
                      {"NOTE", &given->words, "", "Why it is kept"},
                      json_option(given->json)},
          .prepare = parse_then(given, run_keep),
          .hosts = Hosts::kEach,
          .examples = {{"Keep an incident at full detail",
                        "sudo wick keep --since 14:00 --until 14:30 'the outage'"}}};
}

}  // namespace wick
