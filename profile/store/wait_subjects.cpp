#include "profile/store/wait_subjects.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <map>

#include "profile/look_up.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/transform/label_facts.h"

namespace wick {
namespace {

// A Unix socket's name starts with / or @, and has no port.
std::string without_port(const std::string& peer) {
  const size_t colon = peer.find_last_not_of("0123456789");
  const bool has_port = colon != std::string::npos && colon + 1 < peer.size() && peer[colon] == ':' &&
                        peer[0] != '/' && peer[0] != '@';
  return has_port ? peer.substr(0, colon + 1) + '*' : peer;
}

// Null unless it is there, and is text.
Label* find_text(const Profile& profile, std::vector<Label>& labels, std::string_view key) {
  const auto found = std::ranges::find_if(
      labels, [&](const Label& label) { return label.text != 0 && profile.strings[label.key] == key; });
  return found == labels.end() ? nullptr : &*found;
}

// What one process waited on.
struct WaitedOn {
  int64_t real_time = 0;  // Not parked.
  int64_t time = 0;
  std::vector<Label*> labels;
};
using Subjects = std::map<std::string, WaitedOn>;

void rename(Profile& profile, const Subjects& subjects, absl::flat_hash_map<std::string, StringId>& added) {
  std::vector<const Subjects::value_type*> ranked;
  ranked.reserve(subjects.size());
  for (const auto& subject : subjects) ranked.push_back(&subject);
  std::ranges::stable_sort(ranked, std::greater(), [](const auto* subject) {
    return std::tuple(subject->first != kOtherSubject, subject->second.real_time, subject->second.time);
  });
  for (size_t rank = 0; rank < ranked.size(); ++rank) {
    const std::string name(rank < kSubjectsPerProcess ? ranked[rank]->first : kOtherSubject);
    for (Label* const label : ranked[rank]->second.labels) {
      if (profile.strings[label->text] == name) continue;
      const auto [id, is_new] = added.try_emplace(name, profile.strings.size());
      if (is_new) profile.strings.push_back(name);
      label->text = id->second;
    }
  }
}

}  // namespace

bool limit_wait_subjects(Profile& profile) {
  const size_t blocked = column_index(profile, kColumns.blocked);
  const auto is_key = [](std::string_view text) { return text == kLabels.file || text == kLabels.peer; };
  if (blocked == profile.columns.size() || std::ranges::none_of(profile.strings, is_key)) return false;
  std::vector<int64_t> waited(profile.label_sets.size());
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    int64_t& sum = waited[profile.samples[i].labels];
    sum = saturating_add(sum, profile.values_of(i)[blocked]);
  }

  const std::vector<LabelFacts> facts = label_facts(profile);
  absl::flat_hash_map<std::string, StringId> added;
  for (const std::string_view key : {kLabels.file.name, kLabels.peer.name}) {
    std::map<uint32_t, Subjects> by_process;
    for (LabelSetId id = 0; id < facts.size(); ++id) {
      Label* const label = find_text(profile, profile.label_sets[id], key);
      if (label == nullptr || waited[id] == 0 || facts[id].stall) continue;
      const Label* const role = find_text(profile, profile.label_sets[id], kLabels.peer_role);
      const bool is_client =
          key == kLabels.peer && role != nullptr && profile.strings[role->text] != kServerRole;
      const std::string& name = profile.strings[label->text];
      WaitedOn& subject = by_process[facts[id].process][is_client ? without_port(name) : name];
      subject.time = saturating_add(subject.time, waited[id]);
      if (!facts[id].is_parked) subject.real_time = saturating_add(subject.real_time, waited[id]);
      subject.labels.push_back(label);
    }
    for (const auto& [process, subjects] : by_process) rename(profile, subjects, added);
  }
  return !added.empty();
}

}  // namespace wick
