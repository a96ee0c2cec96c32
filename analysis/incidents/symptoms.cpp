#include "analysis/incidents/symptoms.h"

#include <algorithm>
#include <numeric>

#include "analysis/incidents/rises.h"

namespace wick {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using Cells = ProgramTimes::Cells;

// A program that has just started loads its code and fills its caches.
constexpr auto kStartUp = 2s;

constexpr RiseRule kEvents{.factor = 2, .least_rate = 0.01, .least = 200ms};
constexpr RiseRule kSums{.factor = 2, .least_rate = 0.1, .least = 1s};
constexpr RiseRule kFunctionCpu{.factor = 2, .least_rate = 0.03, .least = 1s};
constexpr RiseRule kProgramCpu{.factor = 1.5, .least_rate = 0.05, .least = 1s};
constexpr RiseRule kNewProgramCpu{.least_rate = 0.25, .least = 2s};

bool is_event(Measure measure) {
  return measure != Measure::kCpu && measure != Measure::kShortWaits && measure != Measure::kRunqueue;
}

RiseRule rule_for(ProgramTimes::Key key) {
  if (key.first == Measure::kCpu) return key.second.empty() ? kProgramCpu : kFunctionCpu;
  return is_event(key.first) ? kEvents : kSums;
}

std::vector<nanoseconds> amounts_in(std::span<const int64_t> numbers, const Cells& cells) {
  std::vector<nanoseconds> amounts(numbers.size());
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (const auto cell = cells.find(numbers[i]); cell != cells.end()) amounts[i] = cell->second;
  }
  return amounts;
}

// Those in which the host was recorded for at least half of the time.
std::vector<int64_t> recorded_cells(const ProgramTimes& times, const Cells& recorded, int64_t first,
                                    int64_t end) {
  std::vector<int64_t> numbers;
  for (int64_t number = std::max(first, times.cell_of(times.span().first)); number < end; ++number) {
    if (const auto cell = recorded.find(number); cell != recorded.end() && 2 * cell->second >= times.step())
      numbers.push_back(number);
  }
  return numbers;
}

class Finder {
 public:
  Finder(const ProgramTimes& times, const Program& program, const ProgramTimes::Times& own)
      : times_(times), program_(program), own_(own) {
    const Cells& recorded = times.recorded().at(program.host);
    const int64_t end = times.cell_of(times.span().last - 1ns) + 1;
    const int64_t first = std::min(std::max<int64_t>(times.cell_of(times.span().first), 0), end);
    range_.resize(end - first);
    std::iota(range_.begin(), range_.end(), first);

    const int64_t settled = times.cell_of(own.first_seen + kStartUp);
    past_ = recorded_cells(times, recorded, settled, 0);
    has_past_ = is_long_enough(past_);
    if (has_past_) return;
    is_new_ = is_long_enough(recorded_cells(times, recorded, INT64_MIN, times.cell_of(own.first_seen)));
    past_ = recorded_cells(times, recorded, settled, end);
    past_.resize(past_.size() / 4);
  }

  void find(std::vector<Symptom>& found) const {
    for (const auto& [key, series] : own_.series) {
      const bool is_whole_cpu = key == ProgramTimes::Key(Measure::kCpu, {});
      nanoseconds all{};
      for (const auto& [cell, amount] : series.amounts) all += cell >= 0 ? amount : 0ns;
      if (all < rule_for(key).least) continue;

      const size_t before = found.size();
      if (has_past_ ? is_stuck(series) : is_event(key.first)) {
        add(key, series, {}, rule_for(key), found);
      } else if (is_new_ && is_whole_cpu) {
        add(key, series, {}, kNewProgramCpu, found);
      }
      // Without a past, the start of the range stands in for one.
      if (found.size() == before && !past_.empty()) add(key, series, past_, rule_for(key), found);
    }
  }

 private:
  [[nodiscard]] bool is_long_enough(const std::vector<int64_t>& cells) const {
    return std::ssize(cells) * times_.step() >= kShortestPast;
  }

  // A deadlock does not become usual by lasting.
  [[nodiscard]] bool is_stuck(const ProgramTimes::Series& series) const {
    return std::ranges::any_of(series.longest, [&](const auto& cell) {
      const LongestStall& stall = cell.second;
      return stall.has_holder && stall.is_ongoing && stall.span.length() >= kShortestHang &&
             stall.span.last + 1s >= times_.span().last;
    });
  }

  void add(ProgramTimes::Key key, const ProgramTimes::Series& series, std::span<const int64_t> past,
           const RiseRule& rule, std::vector<Symptom>& found) const {
    const auto time_of = [&](int64_t first, int64_t last) {
      return TimeSpan{std::max(times_.start_of(first), times_.span().first),
                      std::min(times_.start_of(last + 1), times_.span().last)};
    };
    for (const Rise& rise : find_rises(amounts_in(range_, series.amounts), amounts_in(past, series.amounts),
                                       times_.step(), rule)) {
      const auto cells = std::span(range_).subspan(rise.first, rise.end - rise.first);
      Symptom symptom{.program = program_,
                      .measure = key.first,
                      .function = std::string(key.second),
                      .span = time_of(cells.front(), cells.back()),
                      .peak = time_of(range_[rise.peak], range_[rise.peak]),
                      .amount = rise.amount};
      if (!past.empty() || is_new_) symptom.usual = rise.usual;
      if (!past.empty()) symptom.past = time_of(past.front(), past.back());
      // A stall's last moment can be in a cell that has too little of it to count.
      for (int64_t cell = cells.front(); cell <= cells.back() + 1; ++cell) {
        const auto stall = series.longest.find(cell);
        if (stall != series.longest.end() && stall->second.span.first < symptom.span.last &&
            stall->second.span.length() > symptom.longest.value_or(LongestStall()).span.length())
          symptom.longest = stall->second;
      }
      if (key == ProgramTimes::Key(Measure::kCpu, {})) note_usual_shares(cells, past, symptom);
      found.push_back(std::move(symptom));
    }
  }

  void note_usual_shares(std::span<const int64_t> cells, std::span<const int64_t> past,
                         Symptom& symptom) const {
    for (const auto& [key, series] : own_.series) {
      if (key.first != Measure::kCpu || key.second.empty()) continue;
      const std::vector<nanoseconds> now = amounts_in(cells, series.amounts);
      const nanoseconds amount = std::reduce(now.begin(), now.end());
      if (amount == 0ns) continue;
      const nanoseconds usual =
          usual_amount(amounts_in(past, series.amounts), times_.step()) * std::ssize(cells);
      symptom.usual_shares[std::string(key.second)] = std::min(1.0 * usual / amount, 1.0);
    }
  }

  const ProgramTimes& times_;
  const Program& program_;
  const ProgramTimes::Times& own_;
  std::vector<int64_t> range_;
  std::vector<int64_t> past_;
  bool has_past_ = false;
  bool is_new_ = false;  // The host was recorded before it ran.
};

}  // namespace

nanoseconds Symptom::weight() const { return is_event(measure) ? excess() : excess() / 5; }

std::vector<Symptom> find_symptoms(const ProgramTimes& times) {
  std::vector<Symptom> found;
  for (const auto& [program, own] : times.programs()) Finder(times, program, own).find(found);
  std::ranges::sort(found, {}, [](const Symptom& one) {
    return std::tuple(-one.weight(), one.span.first, std::string_view(one.program.comm), one.measure,
                      std::string_view(one.function));
  });
  return found;
}

nanoseconds past_length(const ProgramTimes& times) {
  nanoseconds most{};
  for (const auto& [host, cells] : times.recorded()) {
    nanoseconds sum{};
    for (const auto& [cell, length] : cells) sum += cell < 0 ? length : 0ns;
    most = std::max(most, sum);
  }
  return most;
}

}  // namespace wick
