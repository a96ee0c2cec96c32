// `wick pull`: copies the daemon's new profiles into a folder, and can then remove the originals.
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <set>

#include "analysis/query/daemon_source.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/command.h"
#include "cli/common/index_folder.h"
#include "cli/common/output.h"
#include "cli/daemon/pull_folder.h"
#include "control/client.h"

namespace wick {
namespace {

struct PullArguments : DaemonArguments {
  std::string folder;
  bool move = false;

  Result<> parse(const Daemons& daemons) {
    if (folder.empty()) return fail("DIRECTORY is empty");
    daemon = daemons[0];
    if (daemon.address().is_among_others)
      folder += "/" + absl::StrReplaceAll(daemon.address().host, {{"/", "_"}});
    return {};
  }
};

struct PullCounts {
  uint64_t copied = 0;
  uint64_t bytes = 0;
  uint64_t present = 0;
  uint64_t replaced = 0;
  uint64_t removed = 0;
  uint64_t kept = 0;
  uint64_t failed = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PullCounts, copied, bytes, present, replaced, removed, kept, failed)

class Puller {
 public:
  Puller(const PullArguments& given, PullFolder folder)
      : moves_(given.move), source_(given.daemon), folder_(std::move(folder)) {}

  // A file that has gone may be in a merged one by now, so the store is then listed again.
  Result<PullCounts> run() {
    std::set<std::string> tried;
    for (bool is_whole = false; !std::exchange(is_whole, true);) {
      for (const StoredProfile& listed : WICK_TRY(source_.list())) {
        if (!tried.insert(listed.name).second) continue;
        const Result<> pulled = pull(listed);
        if (pulled) continue;
        if (is_gone(pulled)) {
          is_whole = false;
        } else if (pulled.error().code == EBADMSG || pulled.error().code == EIO) {
          ++counts_.failed;
          print_error({fmt::format("skipped {}: {}", printable(listed.name), pulled.error().message)});
        } else {
          return Failure(pulled.error());
        }
      }
    }
    return counts_;
  }

 private:
  Result<Original> ask_original(const StoredProfile& profile) {
    const nlohmann::json fields = WICK_TRY(source_.ask_about(profile, "checksum")).fields;
    return Original{fields.at("bytes"), fields.at("crc32"), fields.at("device"), fields.at("inode")};
  }

  Result<> pull(const StoredProfile& listed) {
    // The name becomes a path.
    std::optional<StoredProfile> profile = parse_profile_name(listed.name);
    if (!profile) return fail("this version of wick does not recognise the file name", {}, EBADMSG);
    profile->bytes = listed.bytes;
    WICK_CHECK(make_copy(*profile));
    if (!moves_) return {};
    const Result<ControlReply> removed = source_.ask_about(*profile, "remove");
    if (!removed && removed.error().code != ETXTBSY) return Failure(removed.error());
    ++(removed ? counts_.removed : counts_.kept);
    return {};
  }

  // Whether a file of an earlier pull can stand for the original. It is read only if the original is to go.
  // A larger one has been given names by `wick symbolize`.
  Result<bool> is_sound(const StoredProfile& copy, const StoredProfile& profile) {
    const bool is_same = copy.name == profile.name;
    if (!moves_) return !is_same || copy.bytes >= profile.bytes;
    if (is_same && copy.bytes > profile.bytes)
      return folder_.has_values_of(copy, WICK_TRY(source_.read(profile)));
    Original original;
    if (is_same) original = WICK_TRY(ask_original(profile));
    const Result<> verified = folder_.verify(copy, is_same ? &original : nullptr);
    if (!verified && verified.error().code != EBADMSG) return Failure(verified.error());
    return verified.has_value();
  }

  // Where the folder has all of a merged file's windows, it keeps them, since they have more detail.
  Result<> make_copy(const StoredProfile& profile) {
    const StoredProfile* const same = folder_.find(profile.name);
    bool is_present = same != nullptr && WICK_TRY(is_sound(*same, profile));
    PullFolder::Overlap overlap;
    if (!is_present) {
      const Sources windows = WICK_TRY(source_.windows_of(profile));
      overlap = folder_.overlap(profile, windows);
      is_present = overlap.windows >= windows.size();
      for (const StoredProfile& file : overlap.files)
        is_present = is_present && WICK_TRY(is_sound(file, profile));
    }
    if (is_present) {
      ++counts_.present;
      return {};
    }
    if (overlap.holds_others) {
      return fail("part of it is already in a merged file in this directory; pull into a new directory", {},
                  EBADMSG);
    }
    const Original original = WICK_TRY(ask_original(profile));
    const std::string bytes = WICK_TRY(source_.read(profile));
    WICK_CHECK(folder_.add(profile, bytes, original, overlap.files));
    ++counts_.copied;
    counts_.bytes += bytes.size();
    counts_.replaced += overlap.files.size();
    return {};
  }

  bool moves_;
  DaemonSource source_;
  PullFolder folder_;
  PullCounts counts_;
};

Result<> print_counts(const PullCounts& counts, const PullArguments& given) {
  if (given.json) {
    nlohmann::json fields = counts;
    fields["folder"] = given.folder;
    return print_json(fields);
  }
  std::string text = fmt::format("copied {} ({}) to {}", counted(counts.copied, "profile"),
                                 format_size(counts.bytes), printable(given.folder));
  if (counts.present != 0) text += fmt::format(", {} there already", counts.present);
  if (counts.replaced != 0) text += fmt::format(", {} replaced by merged files", counts.replaced);
  if (given.move) text += fmt::format(", {} removed from the store", counts.removed);
  if (counts.kept != 0) text += fmt::format(", {} kept there", counts.kept);
  return print(text + "\n");
}

Result<> run_pull(const PullArguments& given) {
  WICK_CHECK(given.daemon.connect());
  PullFolder folder = WICK_TRY(PullFolder::open(given.folder));
  const PullCounts counts = WICK_TRY(Puller(given, std::move(folder)).run());
  refresh_summaries(given.folder);
  WICK_CHECK(print_counts(counts, given));
  if (counts.failed == 0) return {};
  return fail(fmt::format("{} of the profiles could not be copied, and stay in the store", counts.failed),
              "pull again; if one is damaged in the store, delete it there");
}

}  // namespace

Command pull_command() {
  const auto given = std::make_shared<PullArguments>();
  return {.name = "pull",
          .description = "Copy the daemon's new profiles into a directory",
          .options = {{.names = "DIRECTORY",
                       .variable = &given->folder,
                       .help = "The destination, which is created if it does not exist",
                       .is_required = true},
                      {"--move", &given->move, "",
                       "Remove each original once its copy is safe, unless `wick keep` protects it"},
                      json_option(given->json)},
          .prepare = parse_then(given, run_pull),
          .hosts = Hosts::kEach,
          .examples = {{"Copy another host's profiles", "wick --host web1 pull profiles/web1"}}};
}

}  // namespace wick
