#include "daemon/stacks/file_holds.h"

#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "base/abandonable.h"
#include "base/background.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Drains come once a second, so these fall between two of them.
constexpr auto kBetweenFullChecks = 1500ms;
constexpr auto kBetweenChecks = 500ms;
constexpr auto kTimeToCheck = 200ms;
constexpr auto kTimeToAnnounce = 500ms;
constexpr auto kHeldUnseen = 2500ms;

// A check waits for a process whose memory is locked.
Background checks(8);

std::optional<MountedInode> follow(const std::string& link) {
  struct statx status{};
  if (::statx(AT_FDCWD, link.c_str(), AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status) != 0)
    return std::nullopt;
  return MountedInode{status.stx_mnt_id, status.stx_ino};
}

}  // namespace

// An opening through other mounts is replaced, or libc would hold a chroot for as long as anything runs.
void FileHolds::hold(const MappedFile& file, const wick_file_record& record) {
  const FilePlace place = FilePlace::of(record);
  file.note_announced(place);
  Hold& hold = holds_[file.id()];
  std::shared_ptr<const OpenedFile> opened = std::move(hold.opened);
  if (!opened || opened->has_failed() || hold.mounts != record.mounts) {
    released_.push_back(std::move(opened));
    std::shared_ptr<const void> claim = descriptors_.claim(OpenedFile::kDescriptors);
    opened = claim ? file.open_anew(std::move(claim)) : nullptr;
  }
  hold = {std::move(opened), record.mounts, std::make_shared<Mapping>(place.link(), loop_.now())};
}

void FileHolds::release(uint32_t id) {
  if (auto hold = holds_.extract(id)) released_.push_back(std::move(hold.mapped().opened));
}

Released FileHolds::tidy() {
  const Clock::time_point now = loop_.now();
  std::erase_if(holds_, [&](const auto& item) {
    const Hold& hold = item.second;
    const bool is_unmapped = hold.asked_at && now - *hold.asked_at > kTimeToAnnounce &&
                             now - hold.mapping->last_seen.load() > kHeldUnseen;
    if (is_unmapped) released_.push_back(hold.opened);
    return is_unmapped;
  });
  release_least_used();
  if (now >= next_check_) check_mappings(now);
  return std::exchange(released_, {});
}

// Leaves a third of the descriptors to the files that are yet to come.
void FileHolds::release_least_used() {
  const size_t most = descriptors_.size() / OpenedFile::kDescriptors * 2 / 3;
  if (holds_.size() <= most) return;
  std::vector<std::pair<Clock::time_point, uint32_t>> by_use;
  for (const auto& [id, hold] : holds_) {
    if (hold.opened) by_use.emplace_back(table_.last_use(id), id);
  }
  std::ranges::sort(by_use, std::greater());
  for (const auto& [last_use, id] : std::span(by_use).subspan(std::min(most, by_use.size()))) {
    table_.ask_to_announce(id);
    release(id);
  }
}

// A new one is checked early, so that a program that runs again and again is announced before it is closed.
void FileHolds::check_mappings(Clock::time_point now) {
  const bool takes_all = now >= next_full_check_;
  if (takes_all) next_full_check_ = now + kBetweenFullChecks;
  std::vector<std::pair<std::shared_ptr<Mapping>, MountedInode>> wanted;
  for (auto& [id, hold] : holds_) {
    if (!takes_all && hold.checked_at) continue;
    hold.checked_at = now;
    next_check_ = now + kBetweenChecks;
    if (const auto identity = hold.opened ? hold.opened->identity() : std::nullopt)
      wanted.emplace_back(hold.mapping, *identity);
  }
  if (next_check_ <= now) return;
  asking_.set(kTimeToCheck, [this] { ask_for_unseen(); });
  checks.start([wanted = std::move(wanted), now] {
    run_abandonable([&] {
      for (const auto& [mapping, identity] : wanted) {
        if (follow(mapping->link) == identity) mapping->last_seen = now;
      }
    });
    return Result<>();
  });
}

void FileHolds::ask_for_unseen() {
  for (auto& [id, hold] : holds_) {
    if (hold.asked_at || !hold.checked_at || hold.mapping->last_seen.load() >= *hold.checked_at) continue;
    hold.asked_at = loop_.now();
    table_.ask_to_announce(id);
  }
}

}  // namespace wick
