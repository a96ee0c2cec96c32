#include "profile/transform/label_facts.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/hash/hash.h>

#include <algorithm>

#include "profile/schema.h"

namespace wick {
namespace {

enum class Meaning : uint8_t { kProgram, kProcess, kThreadName, kThread, kOther, kEvent };

Meaning meaning_of(std::string_view key) {
  if (key == kLabels.comm || key == kLabels.unit || key == kLabels.container) return Meaning::kProgram;
  if (key == kLabels.pid) return Meaning::kProcess;
  if (key == kLabels.thread) return Meaning::kThreadName;
  if (key == kLabels.tid) return Meaning::kThread;
  return is_event_label(key) ? Meaning::kEvent : Meaning::kOther;
}

}  // namespace

bool is_event_label(std::string_view key) {
  return key == kLabels.stall || key == kLabels.began_us || key == kLabels.ongoing ||
         key == kLabels.waker_pid || key == kLabels.waker_tid || key == kLabels.holder_tid ||
         key == kLabels.started_us || label_spec(key).column == kColumns.exits;
}

std::vector<LabelFacts> label_facts(const Profile& profile) {
  constexpr auto kNumbered =
      std::to_array({&LabelFacts::program, &LabelFacts::process, &LabelFacts::thread_name,
                     &LabelFacts::thread, &LabelFacts::as_sum});  // By Meaning.
  std::array<absl::flat_hash_map<size_t, uint32_t>, kNumbered.size()> numbers;
  std::vector<std::optional<Meaning>> meanings(profile.strings.size());
  std::vector<LabelFacts> all(profile.label_sets.size());
  for (LabelSetId id = 0; id < all.size(); ++id) {
    std::array<size_t, kNumbered.size() + 1> hashes{};
    for (const Label& label : profile.label_sets[id]) {
      const std::string_view key = profile.strings[label.key];
      std::optional<Meaning>& meaning = meanings[label.key];
      if (!meaning) meaning = meaning_of(key);
      size_t& hash = hashes[static_cast<size_t>(*meaning)];
      hash = absl::HashOf(hash, label.key, label.text, label.number, label.unit);
      all[id].is_parked |= key == kLabels.parked && profile.strings[label.text] == "yes";
    }
    if (hashes.back() != 0) all[id].stall = stall_labels(profile, id);
    size_t hash = 0;
    for (size_t i = 0; i < kNumbered.size(); ++i) {
      hash = absl::HashOf(hash, hashes[i]);
      all[id].*kNumbered[i] = numbers[i].try_emplace(hash, numbers[i].size()).first->second;
    }
  }
  return all;
}

void put_longest_first(const Profile& profile, std::span<const LabelFacts> facts, std::span<uint32_t> rows,
                       size_t count) {
  std::ranges::sort(rows, {}, [&](uint32_t index) {
    const Sample& row = profile.samples[index];
    return std::pair(facts[row.labels].stall.value_or(StallLabels()).start_of(row) - row.stretch().last,
                     index);
  });
  absl::flat_hash_set<StackId> stacks;
  std::vector<uint32_t> later;
  size_t first = 0;
  for (const uint32_t index : rows) {
    if (stacks.insert(profile.samples[index].stack).second || 2 * first < count) {
      rows[first++] = index;
    } else {
      later.push_back(index);
    }
  }
  std::ranges::copy(later, rows.subspan(first).begin());
}

}  // namespace wick
