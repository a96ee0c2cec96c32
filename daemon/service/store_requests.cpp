// The socket's requests about stored files and kept ranges. They touch the disk, so a thread of their own
// answers them.
#include <sys/stat.h>

#include "daemon/service/replies.h"
#include "daemon/service/retention.h"
#include "profile/store/protected_store.h"
#include "profile/store/sources.h"

namespace wick {
namespace {

using nlohmann::json;
using Access = ControlServer::Access;
using Reply = ControlServer::Reply;
using Work = std::function<Result<Reply>()>;

Result<Reply> list(ProtectedStore& store) {
  // While their file is damaged, `status` says so and the profiles can still be listed.
  const KeptRanges kept = store.ranges().value_or(KeptRanges());
  json list = json::array();
  for (const StoredProfile& profile : WICK_TRY(store.store().list())) {
    json& fields = list.emplace_back(profile_fields(profile));
    fields["detail_seconds"] = profile.detail.count();
    fields["kept"] = is_kept(kept, profile);
  }
  return Reply{{{"profiles", std::move(list)}}};
}

Result<Reply> read(ProtectedStore& store, const std::string& name) {
  Fd file = WICK_TRY(store.store().open_profile(name));
  return Reply{json::object(), std::move(file)};
}

Result<Reply> summaries(ProtectedStore& store) {
  json names = json::array();
  for (const StoredSummary& summary : list_summaries(store.store().profile_folder()))
    names.push_back(summary.name);
  return Reply{{{"names", std::move(names)}}};
}

Result<Reply> read_summary(ProtectedStore& store, const std::string& name, uint64_t offset, uint64_t bytes) {
  Fd file = WICK_TRY(open_summary(store.store().profile_folder(), name));
  return Reply{json::object(), std::move(file), offset, bytes};
}

// With the file's identity, so that nobody takes the original for their copy.
Result<Reply> checksum(ProtectedStore& store, const std::string& name) {
  const Fd file = WICK_TRY(store.store().open_profile(name));
  struct stat status{};
  if (::fstat(file.get(), &status) != 0) return fail_errno("cannot read " + name);
  const uint32_t crc = WICK_TRY(file_checksum(file.get()));
  return Reply{
      {{"crc32", crc}, {"bytes", status.st_size}, {"device", status.st_dev}, {"inode", status.st_ino}}};
}

Result<Reply> sources(ProtectedStore& store, const std::string& name) {
  const Fd file = WICK_TRY(store.store().open_profile(name));
  const Sources windows = WICK_TRY(read_sources(*parse_profile_name(name), file.get()));
  return Reply{{{"windows", windows}}};
}

Result<Reply> remove(ProtectedStore& store, const std::string& name) {
  WICK_CHECK(store.store().open_profile(name));
  WICK_CHECK(store.remove(*parse_profile_name(name)));
  return Reply{};
}

json range_fields(const KeptRange& range, std::span<const StoredProfile> profiles) {
  uint64_t files = 0;
  uint64_t bytes = 0;
  std::chrono::seconds detail(1);
  for (const StoredProfile& profile : profiles) {
    if (!range.protects(profile)) continue;
    ++files;
    bytes += profile.bytes;
    detail = std::max(detail, profile.detail);
  }
  return {{"id", range.id},
          {"since_ns", range.since.time_since_epoch().count()},
          {"until_ns", range.until.time_since_epoch().count()},
          {"note", range.note},
          {"files", files},
          {"bytes", bytes},
          {"detail_seconds", detail.count()}};
}

Result<Reply> one_range(ProtectedStore& store, const Result<KeptRange>& range) {
  if (!range) return Failure(range.error());
  const std::vector<StoredProfile> profiles = WICK_TRY(store.store().list());
  return Reply{{{"range", range_fields(*range, profiles)}}};
}

Result<Reply> all_ranges(ProtectedStore& store) {
  const KeptRanges ranges = WICK_TRY(store.ranges());
  const std::vector<StoredProfile> profiles = WICK_TRY(store.store().list());
  json list = json::array();
  for (const KeptRange& range : ranges) list.push_back(range_fields(range, profiles));
  json triggered = json::array();
  for (const KeptRange& range : store.triggered()) {
    json& fields = triggered.emplace_back(range_fields(range, profiles));
    fields["expires_ns"] = (range.until + kTriggerLife).time_since_epoch().count();
    fields.erase("id");
  }
  return Reply{{{"ranges", std::move(list)}, {"triggered", std::move(triggered)}}};
}

}  // namespace

void Retention::add_requests(ControlServer& server) {
  // `prepare` reads the request on the loop, where the server turns a bad field into an error.
  const auto handle = [&](const char* name, Access access, std::function<Work(const json&)> prepare) {
    server.handle(
        name, access,
        [this, prepare = std::move(prepare)](const json& request, const ControlServer::Respond& respond) {
          request_thread_.post([this, respond, work = prepare(request)] {
            // A task must be copyable, and a reply's body is not.
            loop_.post(
                [respond, reply = std::make_shared<Result<Reply>>(work())] { respond(std::move(*reply)); });
          });
        });
  };
  const auto handle_file = [&](const char* name, Access access,
                               Result<Reply> (*answer)(ProtectedStore&, const std::string&)) {
    handle(name, access, [this, answer](const json& request) -> Work {
      return [this, answer, file = request.at("name").get<std::string>()] { return answer(store_, file); };
    });
  };
  const auto change = [this](const Result<KeptRange>& range) {
    wake();  // More or fewer files may go than before.
    return one_range(store_, range);
  };

  handle("list", Access::kRead, [this](const json&) -> Work { return [this] { return list(store_); }; });
  handle_file("read", Access::kRead, read);
  handle("summaries", Access::kRead,
         [this](const json&) -> Work { return [this] { return summaries(store_); }; });
  handle("read_summary", Access::kRead, [this](const json& request) -> Work {
    return
        [this, name = request.at("name").get<std::string>(), offset = request.at("offset").get<uint64_t>(),
         bytes = request.at("bytes").get<uint64_t>()] { return read_summary(store_, name, offset, bytes); };
  });
  handle_file("checksum", Access::kRead, checksum);
  handle_file("sources", Access::kRead, sources);
  handle_file("remove", Access::kAdmin, remove);
  handle("kept", Access::kRead,
         [this](const json&) -> Work { return [this] { return all_ranges(store_); }; });
  handle("keep", Access::kAdmin, [this, change](const json& request) -> Work {
    return [this, change, since = time_field(request, "since_ns"), until = time_field(request, "until_ns"),
            note = request.value("note", "")] { return change(store_.keep(since, until, note)); };
  });
  handle("release", Access::kAdmin, [this, change](const json& request) -> Work {
    return [this, change, id = request.at("id").get<uint64_t>()] { return change(store_.release(id)); };
  });
}

}  // namespace wick
