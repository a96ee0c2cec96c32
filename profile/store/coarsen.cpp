#include "profile/store/coarsen.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "profile/history.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/pprof_parts.h"
#include "profile/processes.h"
#include "profile/store/merged_stalls.h"
#include "profile/store/time_steps.h"
#include "profile/store/wait_subjects.h"

namespace wick {
namespace {

// Shares of the memory limit. The rest is for the part being decoded, and the copy that resampling makes.
constexpr size_t kSumShare = 4;
constexpr size_t kTableShare = 4;
constexpr size_t kPartShare = 16;

// Fewer rows could not carry the totals of all columns.
constexpr size_t kMinRows = 64;

// What a profile takes in a builder, or encoded if that is more: there each row spells out its stack.
size_t footprint(const Profile& profile) {
  constexpr size_t kPerRow = 8;    // In the builder's index.
  constexpr size_t kPerHeap = 16;  // malloc's.
  const auto list = [](const auto& items) { return items.size() * sizeof(items[0]) + kPerHeap; };
  size_t tables = list(profile.mappings) + profile.functions.size() * (sizeof(Function) + kPerRow);
  for (const std::string& text : profile.strings) tables += sizeof(std::string) + kPerRow + list(text);
  for (const Location& location : profile.locations)
    tables += sizeof(Location) + kPerRow + list(location.lines);
  size_t built = tables + profile.samples.size() * (sizeof(Sample) + kPerRow) + list(profile.values);
  for (const auto& stack : profile.stacks) built += sizeof(std::vector<LocationId>) + kPerRow + list(stack);
  for (const auto& labels : profile.label_sets) built += sizeof(std::vector<Label>) + kPerRow + list(labels);

  size_t encoded = tables;
  for (const Sample& sample : profile.samples) {
    encoded += 32 + 2 * profile.stacks[sample.stack].size() + 8 * profile.label_sets[sample.labels].size();
  }
  return std::max(built, encoded);
}

// Of the rows. Tables shrink less than rows do, so it aims lower.
double share_that_fits(size_t bytes, size_t max_bytes) {
  return 0.75 * static_cast<double>(max_bytes) / static_cast<double>(bytes);
}

// Merging a merged profile joins "a, b" and "b".
void drop_repeats(std::string& names) {
  std::vector<std::string> distinct;
  for (const absl::string_view name : absl::StrSplit(names, ", ")) {
    if (std::ranges::find(distinct, name) == distinct.end()) distinct.emplace_back(name);
  }
  names = absl::StrJoin(distinct, ", ");
}

// With equal rows added up, and only the table entries that they use.
Profile tidied(Profile profile) {
  ProfileMerger merger;
  merger.add(profile);
  profile = {};
  return std::move(merger).finish();
}

Profile take_sum(ProfileMerger& merger, std::chrono::seconds step) {
  Profile sum = std::exchange(merger, {}).finish();
  const bool has_new_sums = keep_longest_stalls(sum, step, PiecesAtHand::kAllThere);
  if (has_new_sums) widen_times(sum, step);
  join_gauges(sum, step);
  if (limit_wait_subjects(sum) || has_new_sums) sum = tidied(std::move(sum));
  for (std::string* names : {&sum.metadata.host, &sum.metadata.kernel, &sum.metadata.cpu_model}) {
    drop_repeats(*names);
  }
  return sum;
}

}  // namespace

Coarsener::Coarsener(std::chrono::seconds detail, size_t memory_limit, std::function<bool()> go_on)
    : memory_limit_(memory_limit), go_on_(std::move(go_on)), merged_{.detail = detail} {}

Result<> Coarsener::add(const StoredProfile& input, int fd) {
  const Sources sources = WICK_TRY(read_sources(input, fd));
  if (sources_.size() + sources.size() > kMaxSources) {
    return fail("its hour has more than " + std::to_string(kMaxSources) + " windows");
  }
  const WallTime end = sources_.empty() ? input.end() : std::max(merged_.end(), input.end());
  merged_.start = sources_.empty() ? input.start : std::min(merged_.start, input.start);
  merged_.duration = end - merged_.start;
  merged_.merges = std::max(merged_.merges, input.merges + 1);
  sources_.insert(sources_.end(), sources.begin(), sources.end());

  const PartLimits limits{memory_limit_ / kPartShare, memory_limit_ / kTableShare};
  return read_in_parts(fd, limits, [&](Profile part) -> Result<> {
    if (!go_on_()) return fail("the merge was stopped", {}, ECANCELED);
    keep_longest_stalls(part, merged_.detail, PiecesAtHand::kMoreElsewhere);
    coarsen_sums(part, input, merged_.detail);
    add_part(std::move(part));
    return {};
  });
}

void Coarsener::add_part(Profile part) {
  // Thinned as the sum was, which then overflows a few times in a merge, and not with every part.
  if (kept_share_ < 1) {
    part = tidied(std::move(part));
    drop_rows(part, kept_share_, {.keeps_processes = true});
  }
  sum_bytes_ += footprint(part);
  sum_.add(part);
  part = {};
  const size_t allowed = memory_limit_ / kSumShare;
  if (sum_bytes_ <= allowed) return;
  Profile sum = take_sum(sum_, merged_.detail);
  shrink(sum, allowed * 5 / 6);
  sum_bytes_ = footprint(sum);
  sum_.add(sum);
}

void Coarsener::shrink(Profile& profile, size_t max_bytes) {
  for (size_t bytes = 0; (bytes = footprint(profile)) > max_bytes;) {
    const size_t rows = profile.samples.size();
    drop_rows(profile, share_that_fits(bytes, max_bytes));
    if (profile.samples.size() >= rows) return;
    kept_share_ *= static_cast<double>(profile.samples.size()) / static_cast<double>(rows);
  }
}

void Coarsener::drop_rows(Profile& profile, double kept_share, ResampleRules rules) {
  const auto rows = static_cast<size_t>(static_cast<double>(profile.samples.size()) * kept_share);
  const uint64_t seed = merged_.start.time_since_epoch().count() + ++resamplings_;
  profile = resample(profile, std::max(rows, kMinRows), seed, rules);
}

MergedFile Coarsener::finish(size_t max_bytes) && {
  Profile sum = take_sum(sum_, merged_.detail);
  sum.start = merged_.start;
  sum.duration = merged_.duration;
  clamp_times(sum, merged_);
  std::ranges::sort(sources_);

  MergedFile file{merged_};
  for (size_t rows = SIZE_MAX; sum.samples.size() < rows;) {
    rows = sum.samples.size();
    thin_history(sum.metadata, merged_.detail);
    file.bytes = encode_pprof(sum);
    file.profile.sources_crc = add_sources(file.bytes, sources_);
    if (file.bytes.size() <= max_bytes || !go_on_()) break;
    drop_rows(sum, share_that_fits(file.bytes.size(), max_bytes));
  }
  file.profile.bytes = file.bytes.size();
  file.profile.name = profile_name(file.profile);
  return file;
}

}  // namespace wick
