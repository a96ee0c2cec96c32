#include "cli/daemon/keep.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/output.h"
#include "cli/common/times.h"
#include "control/client.h"

namespace wick {
namespace {

using nlohmann::json;

WallTime time_of(const json& range, const char* field) {
  return WallTime(std::chrono::nanoseconds(range.at(field).get<int64_t>()));
}

std::string describe(const json& range) {
  const uint64_t files = range.at("files");
  return fmt::format("range {}, {} to {} ({}, {})", range.at("id").get<uint64_t>(),
                     format_time(time_of(range, "since_ns")), format_time(time_of(range, "until_ns")),
                     counted(files, "profile"), format_size(range.at("bytes")));
}

Result<> keep(const KeepOptions& options) {
  const ControlReply reply =
      WICK_TRY(options.control.daemon.ask({{"request", "keep"},
                                           {"since_ns", options.since->time_since_epoch().count()},
                                           {"until_ns", options.until.time_since_epoch().count()},
                                           {"note", options.note}}));
  const json& range = reply.fields.at("range");
  if (const std::chrono::seconds detail(range.at("detail_seconds").get<int64_t>()); detail.count() > 1) {
    print_error({"part of the range was merged already, to a detail of " + format_duration(detail)});
  }
  if (range.at("files") == 0) {
    print_error({"no stored profile is in the range yet", "`wick list` shows what is stored"});
  }
  return options.control.json ? print_json(reply.fields) : print("keeping " + describe(range) + "\n");
}

Result<> release(const KeepOptions& options) {
  const ControlReply reply =
      WICK_TRY(options.control.daemon.ask({{"request", "release"}, {"id", *options.release}}));
  if (options.control.json) return print_json(reply.fields);
  return print("released " + describe(reply.fields.at("range")) + "\n");
}

Result<> list(const ControlOptions& control) {
  const ControlReply reply = WICK_TRY(control.daemon.ask({{"request", "kept"}}));
  if (control.json) return print_json(reply.fields);
  if (reply.fields.at("ranges").empty()) {
    print_error({"no range is kept", "keep one as in `wick keep --since 1h 'the outage'`"});
    return {};
  }
  constexpr std::string_view kRow = "{:>4}  {:<25}  {:<25}  {:>5}  {:>9}  {}\n";
  std::string text = fmt::format(kRow, "# ID", "SINCE", "UNTIL", "FILES", "SIZE", "NOTE");
  for (const json& range : reply.fields.at("ranges")) {
    text += fmt::format(kRow, range.at("id").get<uint64_t>(), format_time(time_of(range, "since_ns")),
                        format_time(time_of(range, "until_ns")), range.at("files").get<uint64_t>(),
                        format_size(range.at("bytes")), printable(range.at("note").get<std::string>()));
  }
  return print(text);
}

}  // namespace

Result<KeepOptions> parse_keep(const KeepArguments& arguments, const ControlOptions& control, WallTime now) {
  const bool keeps = !arguments.since.empty();
  const bool lacks_since = !keeps && (!arguments.until.empty() || !arguments.note.empty());
  if (lacks_since || int{keeps} + int{arguments.list} + int{arguments.release.has_value()} > 1) {
    return fail(
        lacks_since ? "a range to keep needs --since" : "give only one of --since, --list and --release",
        "write it as in `wick keep --since 14:00 --until 14:30 'the outage'`");
  }
  KeepOptions options{.control = control, .note = arguments.note, .release = arguments.release};
  if (!keeps) return options;
  options.since = WICK_TRY(parse_time(arguments.since, now));
  options.until =
      arguments.until.empty() ? now : WICK_TRY(parse_end_time(arguments.until, now, options.since));
  if (*options.since >= options.until) {
    return fail(fmt::format("--since ({}) is not before --until ({})", format_time(*options.since),
                            format_time(options.until)),
                "give --since the earlier time; --until +1h reaches an hour into the future");
  }
  return options;
}

Result<> run_keep(const KeepOptions& options) {
  if (options.since) return keep(options);
  return options.release ? release(options) : list(options.control);
}

}  // namespace wick
