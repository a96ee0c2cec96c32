#include "analysis/query/daemon_source.h"

#include <unistd.h>

#include "control/client.h"

namespace wick {
namespace {

Failure unexpected_answer() {
  return fail("the daemon's answer does not describe a profile",
              "restart wickd, so that it is the same version as wick");
}

}  // namespace

Result<StoredProfile> to_stored_profile(const nlohmann::json& fields) {
  try {
    return StoredProfile{
        .name = fields.at("name"),
        .start = WallTime(std::chrono::nanoseconds(fields.at("start_ns").get<int64_t>())),
        .duration = std::chrono::nanoseconds(fields.at("duration_ns").get<int64_t>()),
        .bytes = fields.at("bytes"),
        .detail = std::chrono::seconds(fields.value("detail_seconds", 1)),
        .modified = WallTime(std::chrono::nanoseconds(fields.value("modified_ns", int64_t{0})))};
  } catch (const nlohmann::json::exception&) {
    return unexpected_answer();
  }
}

Result<std::vector<StoredProfile>> to_stored_profiles(const nlohmann::json& list) {
  if (!list.is_array()) return unexpected_answer();
  std::vector<StoredProfile> profiles;
  for (const nlohmann::json& fields : list) profiles.push_back(WICK_TRY(to_stored_profile(fields)));
  return profiles;
}

DaemonSource::DaemonSource(DaemonLink daemon)
    : ProfileSource({.is_one_stream = true, .lists_by_time = true}), daemon_(std::move(daemon)) {
  traits.is_remote = daemon_.address().is_remote();
  if (traits.is_remote) traits.host = daemon_.address().host;
}

Result<std::vector<StoredProfile>> DaemonSource::list() const {
  return to_stored_profiles(WICK_TRY(daemon_.ask({{"request", "list"}})).fields["profiles"]);
}

Result<ProfileSource::Listing> DaemonSource::list_range(const TimeRange& range) const {
  ControlReply reply = WICK_TRY(daemon_.ask({{"request", "query"},
                                             {"since_ns", range.first().time_since_epoch().count()},
                                             {"until_ns", range.last().time_since_epoch().count()}}));
  return Listing{WICK_TRY(to_stored_profiles(reply.fields["profiles"])), std::move(reply.body)};
}

Result<std::string> DaemonSource::read(const StoredProfile& file) const {
  return WICK_TRY(ask_about(file, "read")).body;
}

std::vector<StoredSummary> DaemonSource::list_summaries() const {
  std::vector<StoredSummary> summaries;
  const Result<ControlReply> reply = daemon_.ask({{"request", "summaries"}});
  for (const nlohmann::json& name :
       reply ? reply->fields.value("names", nlohmann::json()) : nlohmann::json()) {
    if (std::optional<StoredSummary> summary =
            parse_summary_name(name.is_string() ? name.get<std::string>() : ""))
      summaries.push_back(std::move(*summary));
  }
  return summaries;
}

Result<ReadSummary> DaemonSource::open_summary(const std::string& name) const {
  return [this, name](uint64_t offset, uint64_t size) -> Result<std::string> {
    return WICK_TRY(daemon_.ask(
                        {{"request", "read_summary"}, {"name", name}, {"offset", offset}, {"bytes", size}}))
        .body;
  };
}

Result<Sources> DaemonSource::windows_of(const StoredProfile& file) const {
  if (file.name.find(kMergedInfix) == std::string::npos) return read_sources(file, -1);
  return WICK_TRY(ask_about(file, "sources")).fields.at("windows").get<Sources>();
}

Result<ControlReply> DaemonSource::ask_about(const StoredProfile& file, const char* request) const {
  Result<ControlReply> reply = daemon_.ask({{"request", request}, {"name", file.name}});
  // A socket that is missing has the same code.
  const DaemonAddress& address = daemon_.address();
  if (!reply && reply.error().code == ENOENT &&
      (address.is_remote() || ::access(address.socket.c_str(), F_OK) == 0))
    reply.error().code = kFileIsGone;
  return reply;
}

}  // namespace wick
