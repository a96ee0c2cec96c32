#include "cli/daemon/pull.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "base/units.h"
#include "cli/common/columns.h"
#include "cli/common/daemon_answers.h"
#include "cli/common/output.h"
#include "cli/daemon/pull_folder.h"
#include "control/client.h"

namespace wick {
namespace {

struct PullCounts {
  uint64_t copied = 0;
  uint64_t bytes = 0;
  uint64_t present = 0;
  uint64_t replaced = 0;
  uint64_t removed = 0;
  uint64_t kept = 0;
  uint64_t failed = 0;
};

class Puller {
 public:
  Puller(const PullOptions& options, PullFolder folder)
      : options_(options), daemon_(options.control.daemon), folder_(std::move(folder)) {}

  // A file that has gone may be in a merged one by now, so the store is then listed again.
  Result<PullCounts> run() {
    std::set<std::string> tried;
    for (bool is_whole = false; !std::exchange(is_whole, true);) {
      const std::vector<StoredProfile> profiles = WICK_TRY(list_stored(daemon_));
      for (const StoredProfile& listed : profiles) {
        if (!tried.insert(listed.name).second) continue;
        const Result<> pulled = pull(listed);
        if (pulled) continue;
        if (is_gone_) {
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
  Result<ControlReply> ask(const char* request, const StoredProfile& profile) {
    return noting_if_gone(daemon_.ask({{"request", request}, {"name", profile.name}}));
  }

  template <typename Answer>
  Result<Answer> noting_if_gone(Result<Answer> answer) {
    is_gone_ = !answer && daemon_.is_gone(answer.error());
    return answer;
  }

  Result<Original> ask_original(const StoredProfile& profile) {
    const nlohmann::json fields = WICK_TRY(ask("checksum", profile)).fields;
    return Original{fields.at("bytes"), fields.at("crc32"), fields.at("device"), fields.at("inode")};
  }

  Result<> pull(const StoredProfile& listed) {
    is_gone_ = false;
    // The name becomes a path.
    std::optional<StoredProfile> profile = parse_profile_name(listed.name);
    if (!profile) return Failure(Error{"this wick does not know such a name", {}, EBADMSG});
    profile->bytes = listed.bytes;
    WICK_CHECK(make_copy(*profile));
    if (!options_.move) return {};
    const Result<ControlReply> removed = ask("remove", *profile);
    if (!removed && removed.error().code != ETXTBSY) return Failure(removed.error());
    ++(removed ? counts_.removed : counts_.kept);
    return {};
  }

  // Whether a file of an earlier pull can stand for the original. It is read only if the original is to go.
  // A larger one has been given names by `wick symbolize`.
  Result<bool> is_sound(const StoredProfile& copy, const StoredProfile& profile) {
    const bool is_same = copy.name == profile.name;
    if (!options_.move) return !is_same || copy.bytes >= profile.bytes;
    if (is_same && copy.bytes > profile.bytes)
      return folder_.has_values_of(copy, WICK_TRY(ask("read", profile)).body);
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
      const Sources windows = WICK_TRY(noting_if_gone(ask_sources(daemon_, profile)));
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
      return Failure(Error{
          "the folder has some of its windows, merged with others; pull into a new folder", {}, EBADMSG});
    }
    const Original original = WICK_TRY(ask_original(profile));
    const std::string bytes = WICK_TRY(ask("read", profile)).body;
    WICK_CHECK(folder_.add(profile, bytes, original, overlap.files));
    ++counts_.copied;
    counts_.bytes += bytes.size();
    counts_.replaced += overlap.files.size();
    return {};
  }

  const PullOptions& options_;
  const DaemonLink& daemon_;
  PullFolder folder_;
  PullCounts counts_;
  bool is_gone_ = false;  // The file of the last request.
};

Result<> print_counts(const PullCounts& counts, const PullOptions& options) {
  if (options.control.json) {
    return print_json({{"folder", options.folder},
                       {"copied", counts.copied},
                       {"bytes", counts.bytes},
                       {"present", counts.present},
                       {"replaced", counts.replaced},
                       {"removed", counts.removed},
                       {"kept", counts.kept},
                       {"failed", counts.failed}});
  }
  std::string text = fmt::format("copied {} ({}) to {}", counted(counts.copied, "profile"),
                                 format_size(counts.bytes), printable(options.folder));
  if (counts.present != 0) text += fmt::format(", {} there already", counts.present);
  if (counts.replaced != 0) text += fmt::format(", {} replaced by merged files", counts.replaced);
  if (options.move) text += fmt::format(", {} removed from the store", counts.removed);
  if (counts.kept != 0) text += fmt::format(", {} kept there", counts.kept);
  return print(text + "\n");
}

}  // namespace

Result<> run_pull(const PullOptions& options) {
  WICK_CHECK(options.control.daemon.connect());
  PullFolder folder = WICK_TRY(PullFolder::open(options.folder));
  const PullCounts counts = WICK_TRY(Puller(options, std::move(folder)).run());
  WICK_CHECK(print_counts(counts, options));
  if (counts.failed == 0) return {};
  return fail(fmt::format("{} of the profiles could not be copied, and stay in the store", counts.failed),
              "pull again; if one is damaged in the store, delete it there");
}

}  // namespace wick
