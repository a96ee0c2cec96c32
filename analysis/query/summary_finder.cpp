#include "analysis/query/summary_finder.h"

#include <fmt/core.h>

#include <algorithm>

#include "profile/metric.h"
#include "profile/processes.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// The daemon replaces summaries while a query runs.
constexpr size_t kMostListings = 8;

// Of a summary's sections, so much is always worth reading. Beyond it, no more than the files would take.
constexpr uint64_t kSmall = 256 << 10;

}  // namespace

bool summaries_can_answer(const Query& query, const std::string& metric, const Needs& needs) {
  const auto is_flow = [](const std::string& typed) {
    return !is_level(folded_metric(typed)) && !describes_processes(folded_metric(typed));
  };
  const auto has_rows_by = [](const std::string& by) {
    return by != "process" && by != "thread" && is_summarized_label(by);
  };
  // An analysis that was given no metric has not asked for stalls.
  if (query.metric.empty() && column_spec(metric).subject == Subject::kWaiting) return false;
  return query.hide.empty() && is_flow(metric) && std::ranges::all_of(needs.metrics, is_flow) &&
         std::ranges::all_of(query.labels, is_summarized_label, &LabelCondition::key) &&
         std::ranges::all_of(needs.by, has_rows_by);
}

void SummaryFinder::begin(std::span<const StoredProfile> files) {
  std::ranges::copy_if(files, std::back_inserter(files_), [this](const StoredProfile& file) {
    return !file.name.empty() && query_.range.overlaps(file.start, file.duration);
  });
  if (files_.empty()) return;
  const WallTime end = std::ranges::max(files_, {}, &StoredProfile::end).end();
  span_ = query_.range.part_of({files_.front().start, end}).length();
  if (needs_.step_for) {
    step_ = needs_.step_for(span_);
    if (step_ % 1min != 0ns) step_ = {};
    if (step_ == 0ns) return;
  }
  list();
}

void SummaryFinder::list() {
  if (++listings_ > kMostListings) return;
  for (const StoredSummary& stored : source_.list_summaries()) {
    if (query_.range.overlaps(stored.span.first, stored.span.length()))
      candidates_.try_emplace(stored.name, Candidate{stored});
  }
}

std::optional<size_t> SummaryFinder::place_in(const SummaryHead& head, const StoredProfile& file) const {
  const std::optional<size_t> index = head.find(file);
  if (!index || !head.files[*index].has_rows()) return std::nullopt;
  const TimeSpan reach = head.files[*index].reach;
  return query_.range.part_of(reach) == reach ? index : std::nullopt;
}

std::vector<SummarySection> SummaryFinder::sections_of(const SummaryHead& head) const {
  using enum SummarySection;
  if (needs_.rows == Needs::Rows::kCauses) return {kRunning, kWaiting, kStalls, kProcesses, kGrowth};
  if (needs_.rows == Needs::Rows::kStalls) return {kWaiting, kStalls};
  std::vector<SummarySection> sections;
  if (needs_.step_for) sections.push_back(kProcesses);
  if (!needs_.stalls.empty()) sections.push_back(kStalls);
  const bool looks_at_frames = !query_.focus.empty() || !query_.ignore.empty();
  if (!looks_at_frames) sections.push_back(kTotals);

  for (const SummarySection section : {kRunning, kWaiting}) {
    // Without a name, the first profile has yet to tell the metric, which is none of waiting.
    const auto has = [&](const std::string& metric) {
      const auto is_other = [&](const Column& column) {
        return column_spec(column.name).subject != Subject::kWaiting && can_have(head, section, column.name);
      };
      return metric.empty() ? std::ranges::any_of(head.columns, is_other) : can_have(head, section, metric);
    };
    if (looks_at_frames || (!needs_.stacks.empty() && std::ranges::any_of(needs_.metrics, has)))
      sections.push_back(section);
  }
  return sections;
}

// Null if it is not worth it.
Result<std::shared_ptr<const LoadedSummary>> SummaryFinder::load(const StoredSummary& stored) {
  const ReadSummary read = WICK_TRY(source_.open_summary(stored.name));
  auto summary = std::make_shared<LoadedSummary>();
  summary->head = WICK_TRY(read_head(read));
  summary->host = source_.traits.host;
  summary->query_span = span_;
  const SummaryHead& head = summary->head;
  const std::vector<SummarySection> sections = sections_of(head);

  uint64_t saved = 0;
  for (auto file = std::ranges::lower_bound(files_, stored.span.first, {}, &StoredProfile::start);
       file != files_.end() && file->start < stored.span.last; ++file)
    saved += place_in(head, *file) ? file->bytes : 0;
  uint64_t bytes = 0;
  for (const SummarySection section : sections) bytes += head.place(section).size;
  if (saved == 0 || bytes > std::max(saved, kSmall)) return nullptr;

  for (const SummarySection section : sections) {
    const SectionPlace& place = head.place(section);
    // Reading a file on this host again is as quick as the cache.
    ReadCache* const cache = source_.traits.is_remote ? cache_ : nullptr;
    const std::string key = fmt::format("{} {} {}", summary->host.value_or(""), stored.name, place.offset);
    auto& loaded = summary->sections[static_cast<size_t>(section)];
    if (cache != nullptr && (loaded = cache->find<std::string>(key))) continue;
    loaded = std::make_shared<const std::string>(WICK_TRY(read_section(read, place)));
    if (cache != nullptr) cache->get<std::string>(key, place.size, [&loaded] { return loaded; });
  }
  return summary;
}

std::optional<SummarizedPart> SummaryFinder::find(const StoredProfile& file) {
  if (const WallTime day = floor<std::chrono::days>(file.start); std::exchange(day_, day) != day)
    std::erase_if(candidates_, [day](const auto& entry) { return entry.second.stored.day() < day; });
  for (bool is_listed_anew = true; std::exchange(is_listed_anew, false);) {
    for (auto& [name, candidate] : candidates_) {
      const StoredSummary& stored = candidate.stored;
      if (stored.day() != day_ || file.start < stored.span.first || file.end() > stored.span.last) continue;
      if (!std::exchange(candidate.was_tried, true)) {
        const Result<std::shared_ptr<const LoadedSummary>> loaded = load(stored);
        candidate.loaded = loaded.value_or(nullptr);
        is_listed_anew |= !loaded && loaded.error().code == ENOENT;
      }
      const std::optional<size_t> index =
          candidate.loaded ? place_in(candidate.loaded->head, file) : std::nullopt;
      if (index) return SummarizedPart{candidate.loaded, *index};
    }
    if (is_listed_anew) list();
  }
  return std::nullopt;
}

}  // namespace wick
