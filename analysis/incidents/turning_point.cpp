#include "analysis/incidents/turning_point.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "analysis/incidents/processes.h"
#include "base/text.h"
#include "profile/schema.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kSide = 10min;

// The points in a range, in order.
using Search = std::function<Result<std::vector<TimeSpan>>(const Input&)>;

// A store is searched backwards in growing ranges, since most points are recent.
Result<std::optional<TurningPoint>> find_latest(Input input, WallTime now, const Search& search) {
  const TimeRange given = input.query.range;
  input.query.metric = kColumns.cpu;
  input.warn = [](const Error&) {};  // The comparison meets the same files.
  const WallTime end = std::min(given.last(), now);
  for (std::chrono::minutes reach = 30min;; reach *= 8) {
    const bool is_last = given.since || !input.paths.empty() || reach > std::chrono::days(60);
    input.query.range.since = is_last ? given.since : second_of(std::max(end - reach, WallTime()));
    const std::vector<TimeSpan> points = WICK_TRY(search(input));
    if (points.empty() && is_last) return std::nullopt;
    if (points.empty()) continue;
    const WallTime before = second_of(points.back().first);
    const WallTime after = std::chrono::ceil<std::chrono::seconds>(points.back().last);
    WallTime since = given.since.value_or(before - kSide);
    if (!given.since && points.size() > 1 && points.rbegin()[1].last + 2s < before)
      since = std::max<WallTime>(since, std::chrono::ceil<std::chrono::seconds>(points.rbegin()[1].last));
    return TurningPoint{{since, before}, {after, given.until.value_or(after + kSide)}};
  }
}

}  // namespace

Result<TurningPoint> find_mark(const Input& input, const std::string& text, WallTime now) {
  // So that 2.1 finds v2.1, and neither 2.10 nor 2.1.1.
  const RE2 words(R"((^|[^\d.]))" + RE2::QuoteMeta(text) + R"(($|[^\w.]|\.($|\W)))", RE2::Quiet);
  std::string latest;
  const auto search = [&](const Input& part) -> Result<std::vector<TimeSpan>> {
    std::vector<Episode> marks;
    WICK_CHECK(read_input(part, [&](const Profile& profile) {
      std::ranges::copy_if(profile.metadata.episodes, std::back_inserter(marks),
                           [](const Episode& one) { return one.kind == EpisodeKind::kMark; });
      return Result<>();
    }));
    std::ranges::stable_sort(marks, {}, &Episode::start);
    if (!marks.empty()) latest = marks.back().text;
    std::vector<TimeSpan> points;
    for (const Episode& mark : marks) {
      if (RE2::PartialMatch(mark.text, words)) points.push_back({mark.start, mark.start});
    }
    return points;
  };
  if (const auto point = WICK_TRY(find_latest(input, now, search))) return *point;
  return fail("no mark has the text " + quote(text),
              latest.empty() ? "make one with `sudo wick mark TEXT`" : "the latest mark is " + quote(latest));
}

Result<TurningPoint> find_deploy(Input input, const std::string& comm, WallTime now) {
  input.query = {.range = input.query.range, .labels = {{std::string(kLabels.comm), comm}}};
  const auto search = [](const Input& part) -> Result<std::vector<TimeSpan>> {
    std::vector<TimeSpan> points;
    for (const Deploy& deploy : WICK_TRY(read_processes(part, false)).body.deploys)
      points.push_back({std::min(deploy.stopped, deploy.started), std::max(deploy.stopped, deploy.started)});
    return points;
  };
  if (const auto point = WICK_TRY(find_latest(input, now, search))) return *point;
  return fail(fmt::format("no process named {} was restarted with a new build id", quote(comm)),
              "`wick processes` lists deploys; for a script, use `wick mark` and --mark");
}

}  // namespace wick
