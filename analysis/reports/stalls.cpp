#include "analysis/reports/stalls.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/query/summed_rows.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/names.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "runtimes/parked/parked_waits.h"

namespace wick {
namespace {

// By StallKind.
constexpr std::array<std::string_view, 3> kStallColumns = {kColumns.blocked, kColumns.runqueue,
                                                           kColumns.overrun};

// The value of each row that is a piece of a stall of this kind, and 0 for the others.
std::vector<int64_t> weigh_stalls(const Profile& profile, std::optional<StallKind> kind) {
  std::vector<std::optional<size_t>> columns(profile.label_sets.size());
  for (LabelSetId id = 0; id < columns.size(); ++id) {
    const std::optional<StallLabels> stall = stall_labels(profile, id);
    if (stall && stall->kind == kind.value_or(stall->kind))
      columns[id] = find_column(profile, kStallColumns[static_cast<size_t>(stall->kind)]);
  }
  std::vector<int64_t> weights(profile.samples.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    if (const std::optional<size_t> column = columns[profile.samples[i].labels])
      weights[i] = profile.values_of(i)[*column];
  }
  return weights;
}

StallContext joined_context(StallContext last, const StallContext& longest) {
  for (const auto field : {&StallContext::wait, &StallContext::file, &StallContext::peer}) {
    if ((last.*field).empty()) last.*field = longest.*field;
  }
  last.peer_is_server |= longest.peer_is_server;
  if (last.holder_tid == 0) last.holder_tid = longest.holder_tid;
  if (!longest.preempted_by.empty()) last.preempted_by = longest.preempted_by;
  return last;
}

// The earlier of two that are equally long comes first, so that every run keeps the same ones.
bool is_longer(const StallPiece& left, const StallPiece& right) {
  if (left.span.length() != right.span.length()) return left.span.length() > right.span.length();
  return std::pair(left.span.first, left.key()) < std::pair(right.span.first, right.key());
}

class ParkedCounter : public SummedRows::Listener {
 public:
  ParkedCounter(std::chrono::nanoseconds min, size_t& count) : min_(min), count_(count) {}

  void visit(size_t, FramePath, std::span<const SummedRows::Row> rows) override {
    for (const SummedRows::Row& row : rows)
      SummedRows::for_each_stall(*row.amounts, [this](auto length) { count_ += length >= min_ ? 1 : 0; });
  }

 private:
  std::chrono::nanoseconds min_;
  size_t& count_;
};

}  // namespace

StallContext stall_context(const Profile& profile, LabelSetId labels) {
  const auto text = [&](std::string_view key) { return label_text(profile, labels, key); };
  const auto number = [&](std::string_view key) { return label_number(profile, labels, key); };
  return {.comm = text(kLabels.comm),
          .thread = text(kLabels.thread),
          .wait = text(kLabels.wait),
          .file = text(kLabels.file),
          .peer = text(kLabels.peer),
          .preempted_by = text(kLabels.preempted_by),
          .waker = text(kLabels.waker),
          .waker_pid = number(kLabels.waker_pid),
          .waker_tid = number(kLabels.waker_tid),
          .holder_tid = number(kLabels.holder_tid),
          .peer_is_server = text(kLabels.peer_role) == kServerRole,
          .unit = text(kLabels.container).empty() ? text(kLabels.unit) : text(kLabels.container)};
}

Result<StallChoice> parse_stall_choice(const std::string& min, const std::string& kind, bool has_parked,
                                       int64_t limit) {
  StallChoice choice{.kind = stall_kind(kind), .has_parked = has_parked};
  if (!min.empty()) choice.min = WICK_TRY(parse_duration(min));
  if (!kind.empty() && !choice.kind)
    return fail(quote(kind) + " is not a kind of stall", "give blocked, runqueue or running");
  if (limit < 0 || limit > int64_t{kMostStalls}) {
    return fail(fmt::format("cannot list {} stalls", limit),
                fmt::format("give a number up to {0}, or 0 for {0}", kMostStalls));
  }
  if (limit != 0) choice.limit = limit;
  return choice;
}

std::optional<Needs> Stalls::needs() {
  if (choice_.has_parked || choice_.is_wanted) return std::nullopt;
  const auto count_parked = [this](const std::shared_ptr<SummedRows>& section) -> Finish {
    const auto parked = std::make_shared<size_t>();
    if (choice_.kind.value_or(StallKind::kBlocked) == StallKind::kBlocked)
      section->listen("", std::make_unique<ParkedCounter>(choice_.min, *parked));
    return [this, parked]() -> Result<> {
      chosen_.parked += *parked;
      return {};
    };
  };
  return Needs{.rows = Needs::Rows::kStalls, .stacks = {count_parked}};
}

Result<> Stalls::add(const Profile& profile) {
  summary_.add(profile, {});
  note_rates(profile);
  std::vector<std::shared_ptr<const StallContext>> contexts(profile.label_sets.size());
  stacks_.begin(profile);
  ParkedWaits parked(profile);
  const auto describe = [&](StallPiece& piece) {
    const Sample& row = profile.samples[piece.row];
    piece.is_parked = piece.kind != StallKind::kRunqueue && parked.is_parked(row);
    auto& context = contexts[row.labels];
    if (!context) context = std::make_shared<StallContext>(stall_context(profile, row.labels));
    return Facts{context, stacks_.stack(row.stack),
                 find_label(profile, row.labels, kLabels.unwind) == nullptr,
                 stall_labels(profile, row.labels).value_or(StallLabels()).pause};
  };
  joiner_.add(profile, weigh_stalls(profile, choice_.kind), describe,
              [this](const Joined& stall) { choose(stall, chosen_); });
  return {};
}

void Stalls::choose(const Joined& stall, Chosen& chosen) const {
  const std::chrono::nanoseconds length = stall.span.length();
  if (length < choice_.min || (choice_.is_wanted && !choice_.is_wanted(stall.span))) return;
  if (stall.is_parked && !choice_.has_parked) {
    ++chosen.parked;
    return;
  }
  ++chosen.count;
  chosen.total = saturating_add(chosen.total, length.count());
  if (stall.longest.has_whole_stack) chosen.whole = saturating_add(chosen.whole, length.count());
  chosen.longest.push_back(stall);
  std::ranges::push_heap(chosen.longest, is_longer);
  if (chosen.longest.size() <= choice_.limit) return;
  std::ranges::pop_heap(chosen.longest, is_longer);
  chosen.longest.pop_back();
}

void Stalls::note_rates(const Profile& profile) {
  const std::vector<RateChange>& rates = profile.metadata.rates;
  bool is_off = false;
  bool is_old = false;
  for (const RateChange& rate : rates) {
    // A pause has its own line in the header.
    if (rate.frequency != 0 && rate.threshold.count() == 0) is_off = true;
    if (rate.threshold.count() == 0) continue;
    is_old |= rate.stall.count() == 0;
    stall_length_ = std::max(stall_length_, rate.stall);
  }
  without_waits_ += is_off ? profile.files() : 0;
  from_before_stalls_ += is_old ? profile.files() : 0;
  from_other_tools_ +=
      rates.empty() && !label_keys(profile).contains(std::string(kLabels.stall)) ? profile.files() : 0;
}

std::vector<std::string> Stalls::notes() const {
  std::vector<std::string> notes;
  const auto of_profiles = [&](size_t count, std::string_view what) {
    if (count == 0) return;
    notes.push_back(fmt::format("no stalls are known for {} of {}: {}", count,
                                counted(summary_.profiles, "profile"), what));
  };
  of_profiles(
      without_waits_,
      "off-CPU time was not recorded; set off_cpu.enabled: true, or leave out `wick record --no-off-cpu`");
  of_profiles(from_before_stalls_, "an older Wick kept only sums; see `wick top --metric off_cpu`");
  of_profiles(from_other_tools_, "only Wick's own recordings have them");

  if (choice_.min.count() > 0 && choice_.min < stall_length_) {
    notes.push_back(fmt::format(
        "waits under {} (off_cpu.stall) are not kept singly; `wick top --metric off_cpu` has their sums",
        format_duration(stall_length_)));
  }
  return notes;
}

StallTable Stalls::table() const {
  Chosen chosen = chosen_;
  joiner_.visit_open([&](const Joined& stall) { choose(stall, chosen); });
  std::ranges::sort(chosen.longest, {},
                    [](const Joined& stall) { return std::pair(stall.span.first, stall.key()); });

  StallTable table{.unit = std::string(kNanosecondsUnit),
                   .summary = summary_,
                   .parked_left_out = chosen.parked,
                   .stall_length = stall_length_,
                   .notes = notes(),
                   .names = stacks_.names()};
  table.summary.records = chosen.count;
  table.summary.total = chosen.total;
  table.summary.whole = chosen.whole;
  for (const Joined& stall : chosen.longest) {
    table.stalls.push_back({.span = stall.span,
                            .kind = stall.kind,
                            .end = stall.end,
                            .pause = stall.longest.pause,
                            .is_parked = stall.is_parked,
                            .host = std::string(joiner_.host_name(stall.host)),
                            .pid = stall.pid,
                            .tid = stall.tid,
                            .context = joined_context(*stall.last.context, *stall.longest.context),
                            .stack = stall.longest.stack});
  }
  return table;
}

Result<Report<StallTable>> read_stalls(Input input, StallChoice choice) {
  choice.frames = input.query.frames;
  input.query.metric = kColumns.cpu;
  input.query.no_parked = false;
  Stalls stalls(choice);
  const Omissions omissions = WICK_TRY(read_into(input, stalls));
  StallTable table = stalls.table();
  return Report<StallTable>{header_of(table, omissions), std::move(table)};
}

}  // namespace wick
