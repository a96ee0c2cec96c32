#include "profile/pprof/comments.h"

#include <fmt/format.h>
#include <utf8.h>

#include "base/units.h"
#include "profile/history.h"

namespace wick {
namespace {

constexpr std::string_view kFormatKey = "wick.format=";
constexpr std::string_view kHostKey = "wick.host=";
constexpr std::string_view kKernelKey = "wick.kernel=";
constexpr std::string_view kCpuModelKey = "wick.cpu_model=";
constexpr std::string_view kRunsKey = "wick.runs=";
constexpr std::string_view kLostKey = "wick.lost=";
// pprof leaves comments that start with # out of its report headers, which many rate changes would bury.
constexpr std::string_view kRateKey = "#wick.rate=";

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool consume_time(std::string_view& text, std::chrono::nanoseconds& time) {
  int64_t number = -1;
  const bool is_number = consume_number(text, number);
  time = std::chrono::nanoseconds(number);
  return is_number && number >= 0;
}

bool read_rate(std::string_view text, Metadata& metadata) {
  RateChange& rate = metadata.rates.emplace_back();
  int64_t time = 0;
  if (!consume_number(text, rate.frequency) || !consume(text, " ") || !consume_number(text, time))
    return false;
  rate.time = WallTime(std::chrono::nanoseconds(time));
  if (consume(text, " ") && !consume_time(text, rate.threshold)) return false;
  return !consume(text, " ") || consume_time(text, rate.stall);
}

bool read_episode(EpisodeKind kind, std::string_view text, Metadata& metadata) {
  std::chrono::nanoseconds start{};
  std::chrono::nanoseconds length{};
  if (!consume_time(text, start) || !consume(text, " ") || !consume_time(text, length)) return false;
  consume(text, " ");
  metadata.episodes.push_back({kind, WallTime(start), length, std::string(text)});
  return length <= std::chrono::nanoseconds::max() - start;
}

// False if the key is Wick's and the value is malformed.
bool read_comment(std::string_view text, Metadata& metadata) {
  if (consume(text, kHostKey)) {
    metadata.host = text;
  } else if (consume(text, kKernelKey)) {
    metadata.kernel = text;
  } else if (consume(text, kCpuModelKey)) {
    metadata.cpu_model = text;
  } else if (consume(text, kRunsKey)) {
    return consume_number(text, metadata.runs.emplace());
  } else if (consume(text, kLostKey)) {
    uint64_t count = 0;
    if (!consume_number(text, count) || !consume(text, " ")) return false;
    metadata.lost[std::string(text)] = count;  // A journal repeats a count as it grows.
  } else if (consume(text, kRateKey)) {
    return read_rate(text, metadata);
  } else if (consume(text, "wick.") || consume(text, "#wick.")) {
    const size_t equals = text.find('=');
    const std::optional<EpisodeKind> kind = episode_kind(text.substr(0, equals));
    if (kind && equals != std::string_view::npos)
      return read_episode(*kind, text.substr(equals + 1), metadata);
  }
  return true;
}

Failure malformed(std::string_view comment) {
  return fail(fmt::format("the profile is damaged: cannot read the comment {:?}", comment.substr(0, 80)),
              "copy or record the profile again");
}

}  // namespace

std::vector<std::string> to_comments(const Metadata& metadata) {
  std::vector<std::string> comments;
  const auto add = [&comments](std::string_view key, std::string_view value) {
    if (!value.empty()) comments.push_back(std::string(key) + utf8::replace_invalid(value));
  };
  add(kFormatKey, std::to_string(kFormatVersion));
  add(kHostKey, metadata.host);
  add(kKernelKey, metadata.kernel);
  add(kCpuModelKey, metadata.cpu_model);
  if (metadata.runs) add(kRunsKey, std::to_string(*metadata.runs));
  for (const auto& [cause, count] : metadata.lost) add(kLostKey, fmt::format("{} {}", count, cause));
  for (const RateChange& rate : metadata.rates) {
    std::string text = fmt::format("{} {}", rate.frequency, rate.time.time_since_epoch().count());
    if (rate.threshold.count() != 0) text += fmt::format(" {}", rate.threshold.count());
    if (rate.threshold.count() != 0 && rate.stall.count() != 0)
      text += fmt::format(" {}", rate.stall.count());
    add(kRateKey, text);
  }
  for (const Episode& episode : metadata.episodes) {
    add(fmt::format("{}wick.{}=", episode.kind == EpisodeKind::kOffCpuGap ? "#" : "", name_of(episode.kind)),
        fmt::format("{} {}{}{}", episode.start.time_since_epoch().count(), episode.length.count(),
                    episode.text.empty() ? "" : " ", episode.text));
  }
  return comments;
}

Result<Metadata> from_comments(std::span<const std::string_view> comments) {
  // The version comes first, since it decides what the other comments mean.
  for (const std::string_view comment : comments) {
    std::string_view text = comment;
    if (!consume(text, kFormatKey)) continue;
    uint64_t version = 0;
    if (!consume_number(text, version)) return malformed(comment);
    if (version > kFormatVersion) {
      return fail(fmt::format("the profile has format version {}, and this Wick reads up to version {}",
                              version, kFormatVersion),
                  "upgrade Wick");
    }
  }
  Metadata metadata;
  for (const std::string_view comment : comments) {
    if (!read_comment(comment, metadata)) return malformed(comment);
  }
  join_episodes(metadata.episodes);  // A journal repeats one as it grows.
  return metadata;
}

}  // namespace wick
