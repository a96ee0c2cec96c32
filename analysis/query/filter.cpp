#include "analysis/query/filter.h"

#include <fmt/core.h>
#include <fnmatch.h>
#include <re2/re2.h>
#include <utf8.h>

#include <algorithm>

#include "analysis/query/folded_profile.h"
#include "analysis/query/range_cut.h"
#include "base/for_re2.h"
#include "base/task_name.h"
#include "base/text.h"
#include "profile/history.h"
#include "profile/names.h"
#include "profile/processes.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "runtimes/parked/parked_waits.h"

namespace wick {
namespace {

Result<std::shared_ptr<const RE2>> compile_pattern(std::string_view option, const std::string& text) {
  if (text.empty()) return nullptr;
  auto pattern = std::make_shared<const RE2>(text, RE2::Quiet);
  if (!pattern->ok()) {
    return fail(fmt::format("{} {} is not a regular expression: {}", option, quote(text),
                            printable(pattern->error())),
                "put a backslash before each of ( ) [ ] + * ? that is part of a name");
  }
  return pattern;
}

// Which frames of one profile a pattern matches.
class FrameMatches {
 public:
  FrameMatches(const Profile& profile, const RE2& pattern) : profile_(profile), pattern_(pattern) {
    strings_.reserve(profile.strings.size());
    for (const std::string& text : profile.strings)
      strings_.push_back(!text.empty() && RE2::PartialMatch(text, pattern));
  }

  [[nodiscard]] bool line(const Location& location, const Line& line) const {
    const Function& function = profile_.functions[line.function];
    const StringId name = function.name != 0 ? function.name : function.system_name;
    return strings_[function.file] ||
           (name != 0 ? strings_[name] : RE2::PartialMatch(address_name(profile_, location), pattern_));
  }

  [[nodiscard]] bool whole(const Location& location) const {
    if (strings_[profile_.mappings[location.mapping].file]) return true;
    return location.lines.empty() && RE2::PartialMatch(address_name(profile_, location), pattern_);
  }

 private:
  const Profile& profile_;
  const RE2& pattern_;
  std::vector<bool> strings_;
};

// Deselects each stack whose having a matching frame differs from `wanted`.
void require_frame(const Profile& profile, const RE2& pattern, bool wanted, std::vector<bool>& selected) {
  const FrameMatches matches(profile, pattern);
  std::vector<bool> found;
  found.reserve(profile.locations.size());
  for (const Location& location : profile.locations) {
    found.push_back(matches.whole(location) || std::ranges::any_of(location.lines, [&](const Line& line) {
                      return matches.line(location, line);
                    }));
  }
  for (StackId id = 0; id < profile.stacks.size(); ++id) {
    const bool has_frame =
        std::ranges::any_of(profile.stacks[id], [&](LocationId at) -> bool { return found[at]; });
    if (has_frame != wanted) selected[id] = false;
  }
}

// Whether a stack is dropped depends on all of its frames, so that folding changes no total.
void fold_and_hide(Profile& profile, FrameLevel level, const RE2& pattern, std::vector<bool>& selected) {
  const std::vector<std::vector<LocationId>> unfolded = profile.stacks;
  fold_frames(profile, level);
  const FrameMatches matches(profile, pattern);
  std::vector<bool> hidden;
  hidden.reserve(profile.locations.size());
  for (Location& location : profile.locations) {
    const bool whole = matches.whole(location);
    const size_t erased =
        std::erase_if(location.lines, [&](const Line& line) { return matches.line(location, line); });
    hidden.push_back(whole || (erased != 0 && location.lines.empty()));
  }
  for (StackId id = 0; id < profile.stacks.size(); ++id) {
    const auto is_hidden = [&](LocationId at) -> bool { return hidden[at]; };
    if (!unfolded[id].empty() && std::ranges::all_of(unfolded[id], is_hidden)) selected[id] = false;
    std::erase_if(profile.stacks[id], is_hidden);
  }
}

bool glob_matches(const std::string& glob, const std::string& value) {
  return value == glob || ::fnmatch(glob.c_str(), value.c_str(), 0) == 0;
}

// The name of the sample's program, if `name` is what Linux leaves of it.
std::optional<std::string> uncut_name(const Profile& profile, const std::vector<Label>& labels,
                                      const std::string& name) {
  for (const Label& label : labels) {
    if (profile.strings[label.key] != kLabels.exe) continue;
    const std::string& path = profile.strings[label.text];
    std::string program = path.substr(path.rfind('/') + 1);
    if (utf8::replace_invalid(program.substr(0, kMostTaskNameBytes)) == name) return program;
  }
  return std::nullopt;
}

// The program tells two names apart that were cut to the same. A link to it often lacks its version.
bool matches_cut_name(const Profile& profile, const std::vector<Label>& labels,
                      const LabelCondition& condition, const std::string& name) {
  // A longer name is a whole one from a runtime, unless it has grown by a replaced character.
  if (name.size() != kMostTaskNameBytes &&
      (name.size() < kMostTaskNameBytes || name.find("\uFFFD") == std::string::npos))
    return false;
  const LabelSpec label = label_spec(condition.key);
  if (!label.is_task_name) return false;
  const bool is_own = label.scope != LabelScope::kSample;  // The others name some other task.
  const std::optional<std::string> program = is_own ? uncut_name(profile, labels, name) : std::nullopt;
  const std::string& glob = condition.pattern;
  if (program) return glob_matches(glob, *program) || glob_matches(glob + "[-._][0-9]*", *program);
  return glob_matches(utf8::replace_invalid(cut_name_glob(glob)), name);
}

bool has_label(const Profile& profile, const std::vector<Label>& labels, const LabelCondition& condition) {
  return std::ranges::any_of(labels, [&](const Label& label) {
    if (profile.strings[label.key] != condition.key) return false;
    const std::string value = label_value(profile, label);
    return glob_matches(condition.pattern, value) || matches_cut_name(profile, labels, condition, value);
  });
}

// For each sample, whether it has a value in one of these columns, and is parked.
std::vector<bool> find_parked(const Profile& profile, std::optional<size_t> blocked,
                              std::optional<size_t> overrun) {
  std::vector<bool> parked(profile.samples.size());
  ParkedWaits waits(profile);
  for (size_t i = 0; (blocked || overrun) && i < parked.size(); ++i) {
    const auto has = [&](std::optional<size_t> column) {
      return column && profile.values_of(i)[*column] != 0;
    };
    parked[i] = (has(blocked) || has(overrun)) && waits.is_parked(profile.samples[i]);
  }
  return parked;
}

// Also from the sums that an exported profile may have as columns. False if the sample has no value left.
bool remove_parked(const Profile& profile, std::optional<size_t> blocked, std::optional<size_t> overrun,
                   std::span<int64_t> values) {
  if (overrun) values[*overrun] = 0;
  const int64_t removed = blocked ? std::exchange(values[*blocked], 0) : 0;
  for (size_t i = 0; i < values.size(); ++i) {
    if (removed > 0 && values[i] >= removed && is_part_of(profile.columns[i].name, kColumns.blocked))
      values[i] -= removed;
  }
  return std::ranges::any_of(values, [](int64_t value) { return value != 0; });
}

}  // namespace

Result<Filter> Filter::compile(const Query& query) {
  Filter filter;
  filter.range_ = query.range;
  filter.labels_ = query.labels;
  filter.no_parked_ = query.no_parked;
  filter.spares_processes_ = query.spares_processes;
  filter.focus_ = WICK_TRY(compile_pattern("--focus", query.focus));
  filter.ignore_ = WICK_TRY(compile_pattern("--ignore", query.ignore));
  filter.hide_ = WICK_TRY(compile_pattern("--hide", query.hide));
  filter.frames_ = query.frames;
  return filter;
}

std::vector<bool> Filter::select_label_sets(const Profile& profile) const {
  std::vector<bool> selected;
  selected.reserve(profile.label_sets.size());
  for (const std::vector<Label>& labels : profile.label_sets) {
    selected.push_back(std::ranges::all_of(labels_, [&](const LabelCondition& condition) {
      if (condition.negated) return !has_label(profile, labels, condition);
      return std::ranges::any_of(labels_, [&](const LabelCondition& choice) {
        return !choice.negated && choice.key == condition.key && has_label(profile, labels, choice);
      });
    }));
  }
  return selected;
}

Filter::Matches Filter::matches(std::string_view text) const {
  const auto has = [text](const Pattern& pattern) {
    return pattern && !text.empty() && RE2::PartialMatch(for_re2(text), *pattern);
  };
  return {has(focus_), has(ignore_)};
}

// Hiding comes last, so that a stack can be focused or ignored by a frame that is then hidden.
std::vector<bool> Filter::select_stacks(Profile& profile) const {
  std::vector<bool> selected(profile.stacks.size(), true);
  if (focus_) require_frame(profile, *focus_, true, selected);
  if (ignore_) require_frame(profile, *ignore_, false, selected);
  if (hide_) fold_and_hide(profile, frames_, *hide_, selected);
  return selected;
}

bool Filter::apply(Profile& profile, int64_t* parked) const {
  const bool has_start = profile.start != WallTime();
  const bool overlaps =
      !range_.is_bounded() || (has_start && range_.overlaps(profile.start, profile.duration));
  const std::vector<bool> label_sets = select_label_sets(profile);
  const std::optional<size_t> blocked =
      no_parked_ || parked != nullptr ? find_column(profile, kColumns.blocked) : std::nullopt;
  const std::optional<size_t> overrun = no_parked_ ? find_column(profile, kColumns.overrun) : std::nullopt;
  // Before any frame is hidden.
  const std::vector<bool> is_parked = find_parked(profile, blocked, overrun);
  const std::vector<bool> stacks = select_stacks(profile);
  const ProcessRows processes(profile);
  RangeCut cut(range_, profile);
  std::ranges::move(cut.averaged(), std::back_inserter(profile.metadata.episodes));

  // Samples without a time count in full, so their profile keeps its whole length too.
  const bool is_indivisible =
      !profile.samples.empty() && std::ranges::none_of(profile.samples, &Sample::has_time);
  std::vector<Sample> samples;
  std::vector<int64_t> values;
  samples.reserve(profile.samples.size());
  values.reserve(profile.values.size());
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    if (!label_sets[sample.labels] || !(sample.has_time() || overlaps)) continue;
    if (!stacks[sample.stack] && !(spares_processes_ && processes.has(i))) continue;
    for (RangeCut::Part& part : cut.parts_of(i)) {
      if (is_parked[i]) {
        if (blocked && parked != nullptr) *parked = saturating_add(*parked, part.values[*blocked]);
        if (no_parked_ && !remove_parked(profile, blocked, overrun, part.values)) continue;
      }
      samples.push_back(part.sample);
      values.insert(values.end(), part.values.begin(), part.values.end());
    }
  }
  profile.samples = std::move(samples);
  profile.values = std::move(values);
  if (!hide_) fold_frames(profile, frames_);  // Only now, since few stacks may be left.

  const bool is_in_range = overlaps || !profile.samples.empty();
  if (is_in_range && has_start && range_.is_bounded() && !is_indivisible) {
    const TimeSpan span = range_.part_of({profile.start, profile.start + profile.duration});
    // One that only reaches into the range keeps the rates of its rows.
    const WallTime first = overlaps ? span.first : profile.start;
    cut_history(profile.metadata, first, overlaps ? span.last : first);
    if (!overlaps) {
      profile.metadata.episodes.clear();
      profile.metadata.lost.clear();
    }
    profile.start = span.first;
    profile.duration = span.length();
  }
  return is_in_range;
}

}  // namespace wick
