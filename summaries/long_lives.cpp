#include "summaries/long_lives.h"

#include <absl/container/flat_hash_set.h>

#include <map>

#include "profile/look_up.h"
#include "profile/names.h"
#include "profile/processes.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/transform/copier.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongLife = 1min;

using Pids = absl::flat_hash_set<int64_t>;

int64_t pid_of(const Profile& profile, const Sample& row) {
  return label_number(profile, row.labels, kLabels.pid);
}

std::chrono::nanoseconds age_of(const Profile& profile, const Sample& row) {
  return row.stretch().last - process_start(profile, row.labels);
}

bool is_worth_telling(const Profile& profile, const Sample& exit) {
  const bool has_failed = label_number(profile, exit.labels, kLabels.exit_code) != 0;
  return label_number(profile, exit.labels, kLabels.signal) != 0 ||
         age_of(profile, exit) >= (has_failed ? 1s : kLongLife);
}

class Lives {
 public:
  explicit Lives(const Profile& profile) : profile_(profile), rows_(profile) {}

  Profile take() && {
    if (rows_.can_be()) {
      add_exits();
      add_sizes();
      add_build_ids();
    }
    join_gauges(builder_.profile(), kLongLife);
    return std::move(builder_.profile());
  }

 private:
  struct Storm {
    TimeSpan span;
    int64_t exits = 0;
  };

  void copy(size_t row) {
    builder_.add(copier_.sample(profile_.samples[row]), profile_.values_of(row));
    pids_.insert(pid_of(profile_, profile_.samples[row]));
  }

  void add_exits() {
    const size_t column = column_index(profile_, kColumns.exits);
    std::map<LabelSetId, Storm> storms;
    for (size_t i = 0; i < profile_.samples.size(); ++i) {
      const Sample& row = profile_.samples[i];
      if (!rows_.is_exit(i)) continue;
      if (rows_.is_single_exit(i) && is_worth_telling(profile_, row)) {
        copy(i);
        continue;
      }
      std::vector<Label> labels = profile_.label_sets[row.labels];
      std::erase_if(labels, [this](const Label& label) {
        const std::string& key = profile_.strings[label.key];
        return !is_summarized_label(key) && key != kLabels.exit_code && key != kLabels.signal;
      });
      Storm& storm =
          storms.try_emplace(copier_.labels(std::move(labels)), Storm{row.stretch()}).first->second;
      storm = {
          {std::min(storm.span.first, row.stretch().first), std::max(storm.span.last, row.stretch().last)},
          saturating_add(storm.exits, profile_.values_of(i)[column])};
    }
    std::vector<int64_t> values(profile_.columns.size());
    for (const auto& [labels, storm] : storms) {
      Sample sum{.stack = builder_.stack({}), .labels = labels};
      sum.set_stretch(storm.span);
      values[column] = storm.exits;
      builder_.add(sum, values);
    }
  }

  void add_sizes() {
    const Pids ended = pids_;
    for (size_t i = 0; i < profile_.samples.size(); ++i) {
      const Sample& row = profile_.samples[i];
      if (rows_.gauge(i) && (age_of(profile_, row) >= kLongLife || ended.contains(pid_of(profile_, row))))
        copy(i);
    }
  }

  void add_build_ids() {
    const std::vector<int64_t> none(profile_.columns.size());
    std::vector<bool> is_done(profile_.label_sets.size());
    for (const Sample& row : profile_.samples) {
      if (is_done[row.labels] || profile_.stacks[row.stack].empty()) continue;
      const int64_t pid = pid_of(profile_, row);
      const Label* const program = find_label(profile_, row.labels, kLabels.exe);
      is_done[row.labels] = program == nullptr || !pids_.contains(pid);
      for (const LocationId at : profile_.stacks[row.stack]) {
        if (is_done[row.labels]) break;
        const MappingId mapping = profile_.locations[at].mapping;
        if (profile_.strings[profile_.mappings[mapping].file] != profile_.strings[program->text]) continue;
        std::vector<Label> labels = profile_.label_sets[row.labels];
        std::erase_if(labels, [this](const Label& label) {
          const std::string& key = profile_.strings[label.key];
          return key != kLabels.pid &&
                 (!is_summarized_label(key) || label_spec(key).scope == LabelScope::kSample);
        });
        const LocationId start =
            builder_.location({copier_.mapping(mapping), profile_.mappings[mapping].start});
        Sample in_program = row;
        in_program.stack = builder_.stack({&start, 1});
        in_program.labels = copier_.labels(std::move(labels));
        builder_.add(in_program, none);
        pids_.erase(pid);
        is_done[row.labels] = true;
      }
    }
  }

  const Profile& profile_;
  ProcessRows rows_;
  ProfileBuilder builder_{header_of(profile_)};
  Copier copier_{profile_, builder_};
  Pids pids_;
};

}  // namespace

Profile long_lives(const Profile& profile) { return Lives(profile).take(); }

Profile growth_of_lives(const Profile& profile, const Profile& lives) {
  Pids pids;
  for (const Sample& row : lives.samples) pids.insert(pid_of(lives, row));
  ProfileBuilder growth(header_of(profile));
  Copier copier(profile, growth);
  const size_t column = column_index(profile, kColumns.rss_growth);
  std::vector<int64_t> values(profile.columns.size());
  for (size_t i = 0; column < values.size() && i < profile.samples.size(); ++i) {
    const Sample& row = profile.samples[i];
    if (profile.values_of(i)[column] == 0 || !pids.contains(pid_of(profile, row))) continue;
    values[column] = profile.values_of(i)[column];
    growth.add({copier.stack(row.stack), copier.label_set(row.labels), floor<std::chrono::minutes>(row.time),
                ceil<std::chrono::minutes>(row.stretch().last)},
               values);
  }
  return std::move(growth.profile());
}

}  // namespace wick
