#include "analysis/query/summary_jobs.h"

#include <algorithm>

#include "analysis/query/summed_profiles.h"

namespace wick {
namespace {

// Events take about as much memory as their files take on the disk.
constexpr uint64_t kMostBytesWithEvents = 24 << 20;
constexpr size_t kBlockMemory = 6 << 20;

bool has_events(const Needs& needs) { return needs.rows != Needs::Rows::kSums || !needs.stalls.empty(); }

}  // namespace

Result<> SummaryJobs::add(const SummarizedPart& part, std::chrono::nanoseconds step) {
  const StoredProfile& file = part.summary->head.files[part.file].file;
  if (const WallTime day = floor<std::chrono::days>(file.start); std::exchange(day_, day) != day)
    WICK_CHECK(finish());
  const bool is_full = input_.needs && has_events(*input_.needs) && next_bytes_ >= kMostBytesWithEvents;
  if (next_.summary != part.summary || is_full) WICK_CHECK(interrupt());
  step_ = step;
  next_.summary = part.summary;
  next_.files.push_back(part.file);
  next_bytes_ += file.bytes;

  auto same = std::ranges::find(of_day_, part.summary, &SummaryChoice::summary);
  if (same == of_day_.end()) same = of_day_.insert(same, {part.summary});
  same->files.push_back(part.file);
  return {};
}

Result<> SummaryJobs::interrupt() {
  if (next_.files.empty() || !input_.needs) return {};
  const Needs& needs = *input_.needs;
  const size_t memory = has_events(needs) ? next_bytes_ : kBlockMemory;
  next_bytes_ = 0;
  return ahead_.add(memory, [this, &needs, choice = std::exchange(next_, {}), step = step_]() -> Finish {
    return [this, &needs,
            read = std::make_shared<Result<SummedProfiles>>(
                read_summed(choice, needs, filter_, step))]() -> Result<> {
      if (!*read) return Failure(read->error());
      for (SummedProfiles::Run& run : (*read)->runs) {
        Selected selected{std::move(run.profile), true, true, true, run.parked, 0, std::move(run.processes)};
        WICK_CHECK(take_(selected));
      }
      for (const Profile& stalls : (*read)->stalls) {
        for (const VisitProfile& visit : needs.stalls) WICK_CHECK(visit(stalls));
      }
      return {};
    };
  });
}

Result<> SummaryJobs::finish() {
  WICK_CHECK(interrupt());
  for (const SummaryChoice& choice : std::exchange(of_day_, {})) {
    for (const SummarySection section : {SummarySection::kRunning, SummarySection::kWaiting})
      WICK_CHECK(add_up_stacks(choice, section));
  }
  return {};
}

Result<> SummaryJobs::add_up_stacks(const SummaryChoice& choice, SummarySection section) {
  if (!input_.needs || input_.needs->stacks.empty() ||
      !choice.summary->sections[static_cast<size_t>(section)])
    return {};
  const SectionPlace& place = choice.summary->head.place(section);
  if (metric_.name().empty()) WICK_CHECK(ahead_.finish_all());
  const std::string& metric = metric_.name();
  const auto has = [&](const std::string& name) {
    return can_have(choice.summary->head, section, name.empty() ? metric : name);
  };
  if (const auto& metrics = input_.needs->metrics; !metrics.empty() && std::ranges::none_of(metrics, has))
    return {};
  return ahead_.add(kBlockMemory + place.size + 2 * place.table_bytes,
                    [this, &needs = *input_.needs, choice, section, metric]() -> Finish {
                      const Result<std::vector<Finish>> rest =
                          reading_summary([&]() -> Result<std::vector<Finish>> {
                            const auto rows = std::make_shared<SummedRows>(choice, section, filter_, metric,
                                                                           needs.may_be_rough);
                            std::vector<Finish> all;
                            all.reserve(needs.stacks.size() + 1);
                            for (const auto& add_up : needs.stacks) all.push_back(add_up(rows));
                            rows->tell_listeners();
                            all.emplace_back([this, rows]() -> Result<> {
                              has_folded_ |= rows->has_folded();
                              return {};
                            });
                            return all;
                          });
                      return [this, rest]() -> Result<> {
                        if (input_.check_wanted) WICK_CHECK(input_.check_wanted());
                        if (!rest) return Failure(rest.error());
                        for (const Finish& finish : *rest) WICK_CHECK(reading_summary(finish));
                        return {};
                      };
                    });
}

}  // namespace wick
