#include "daemon/service/queries.h"

#include "daemon/recorder/recorder.h"
#include "daemon/service/replies.h"
#include "profile/store/store.h"

namespace wick {

Queries::Queries(ControlServer& server, Recorder& recorder, const Store& store)
    : recorder_(recorder), store_(store) {
  server.handle(
      "query", ControlServer::Access::kRead,
      [this](const nlohmann::json& request, const ControlServer::Respond& respond) {
        waiting_.push_back({time_field(request, "since_ns"), time_field(request, "until_ns"), respond});
        if (!is_answering_) start_next();
      });
}

void Queries::start_next() {
  is_answering_ = !waiting_.empty();
  if (!is_answering_) return;
  const auto queries = std::make_shared<std::vector<Query>>(std::exchange(waiting_, {}));
  const auto respond = [this, queries] {
    for (Query& query : *queries) query.respond(std::move(query.reply));
    start_next();
  };
  recorder_.with_window([this, queries](const Window& window) { answer(*queries, window); }, respond);
}

// The list and the open window are taken on the thread that rotates, so nothing is in both or in neither.
void Queries::answer(std::vector<Query>& queries, const Window& window) const {
  const Result<std::vector<StoredProfile>> stored = store_.list();
  Fd encoded;
  const auto reply_to = [&](const Query& query) -> Result<ControlServer::Reply> {
    // A sample's time is cut to the second, so it can lie before the start of its window.
    const auto overlaps = [&](WallTime start, WallTime end) {
      return std::chrono::floor<std::chrono::seconds>(start) <= query.until && query.since <= end;
    };
    ControlServer::Reply reply{{{"profiles", nlohmann::json::array()}}};
    for (const StoredProfile& profile : WICK_TRY(stored)) {
      if (!overlaps(profile.start, profile.end())) continue;
      reply.fields["profiles"].emplace_back(profile_fields(profile))["modified_ns"] =
          profile.modified.time_since_epoch().count();
    }
    if (!overlaps(window.profile().start, window.end())) return reply;
    if (!encoded) encoded = WICK_TRY(memory_file(window.encode_with_open_waits()));
    reply.body.reset(::fcntl(encoded.get(), F_DUPFD_CLOEXEC, 0));
    if (!reply.body) return fail_errno("cannot send the current window");
    return reply;
  };
  for (Query& query : queries) query.reply = reply_to(query);
}

}  // namespace wick
