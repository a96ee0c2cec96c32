#include "runtimes/parked/place_record.h"

#include <algorithm>

namespace wick {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds kMostTimeOfAWait = 2s;
constexpr uint32_t kMostStalls = 256;  // Then the older ones count for half.
constexpr uint32_t kMostRows = 4096;   // The same.

bool are_comparable(const PlaceRecord& left, const PlaceRecord& right) {
  return left.place->entry() != 0 && left.place->entry() == right.place->entry();
}

// How many calls deeper `record` lies.
int depth_below(const PlaceRecord& record, const PlaceRecord& rival) {
  if (!are_comparable(record, rival)) return 0;
  return static_cast<int>(record.place->callers.size()) - static_cast<int>(rival.place->callers.size());
}

// Whether `outer` waits right in a function that `inner` is called from.
bool encloses(const PlaceRecord& outer, const PlaceRecord& inner) {
  const std::vector<uint64_t>& callers = outer.place->callers;
  return depth_below(inner, outer) > 0 &&
         std::equal(callers.begin(), callers.end(), inner.place->callers.begin());
}

// A ticker's sleeps repeat, and are all alike or long. A main thread may sleep just once while others work.
bool is_ticker(const PlaceRecord& record, bool is_thinned) {
  const bool is_long = record.time >= record.waits * 500ms;
  if (record.is_revisited) return is_long || 2 * record.votes >= record.stalls;
  return record.stalls == 0 || record.has_main_thread || (is_long && is_thinned);
}

// It need not be sure enough to be parked itself.
bool may_be_rival(const PlaceRecord& record) {
  if (record.place->kind == WaitKind::kEnd || record.is_for_servers()) return false;
  return record.place->read == Read::kNone || record.has_client || record.is_revisited;
}

// Whether `rival` is part of the thread's life by now, and not just of how it started.
bool is_current(const PlaceRecord& record, const PlaceRecord& rival) {
  if (rival.last_start >= record.first_end) return true;
  // The thread has not been back. It may hang, or have a backlog.
  const WaitKind kind = record.place->kind;
  if (kind > WaitKind::kSleep && record.is_revisited) return false;
  if (rival.place->kind >= WaitKind::kLoop || rival.has_client) return true;
  if (rival.is_revisited && rival.last_start >= rival.first_end) return true;
  return rival.time >= 1s && rival.place->kind >= kind && kind != WaitKind::kEnd;
}

// Of two sleeps, whether the thread clearly spends its time in the first.
bool is_usual_sleep(const PlaceRecord& record, const PlaceRecord& rival) {
  // Short sleeps are those of a loop that looks for work.
  if ((record.stalls == 0) != (rival.stalls == 0)) return record.stalls == 0 && rival.usual_length < 1s;
  if (record.time < 2 * rival.time) return false;
  if (record.stalls == 0) return true;
  return record.waits >= 2 * rival.waits || (2 * record.waits >= rival.waits && record.usual_length >= 250ms);
}

bool is_negligible(const PlaceRecord& rival, const PlaceRecord& record) {
  return rival.stalls == 0 && record.is_revisited && 20 * rival.time < record.time;
}

// Whether the rival, though of a likelier kind, is part of the work that the thread does between two of
// these.
bool is_pause_between_rounds(const PlaceRecord& record, const PlaceRecord& rival, int depth) {
  if (encloses(record, rival)) return record.time >= rival.time;
  return depth <= 0 && rival.place->kind == WaitKind::kEvent && !rival.has_client &&
         record.usual_length >= 1s && is_negligible(rival, record);
}

// Where neither place is clearly the one for work, each beats the other, and both are shown.
bool beats(const PlaceRecord& rival, const PlaceRecord& record) {
  const WaitKind kind = record.place->kind;
  const int depth = depth_below(record, rival);
  if (rival.place->kind > kind) return !is_pause_between_rounds(record, rival, depth);
  if (rival.place->kind < kind) return depth > 0 && kind != WaitKind::kLoop && !is_negligible(rival, record);
  if (!are_comparable(record, rival)) return false;  // They may be one place.
  if (depth > 0) return true;
  if (kind == WaitKind::kSleep)
    return !encloses(record, rival) && !is_usual_sleep(record, rival) &&
           (depth == 0 || rival.time >= record.time / 20);
  return depth == 0 && !is_negligible(rival, record);
}

}  // namespace

void PlaceRecord::add_row(bool names_server) {
  server_rows += names_server ? 1 : 0;
  if (++rows == kMostRows) {
    rows /= 2;
    server_rows /= 2;
  }
}

void PlaceRecord::add_wait(TimeSpan stretch, std::chrono::nanoseconds amount) {
  ++waits;
  time += std::clamp(amount, 0ns, kMostTimeOfAWait);
  first_end = std::min(first_end, stretch.last);
  last_start = std::max(last_start, stretch.first);
  if (waits == UINT32_MAX / 4) {
    waits /= 2;
    time /= 2;
  }
}

void PlaceRecord::add_length(std::chrono::nanoseconds length) {
  if (votes == 0) usual_length = length;
  votes = std::chrono::abs(length - usual_length) <= usual_length / 8 ? votes + 1 : votes - 1;
  if (++stalls == kMostStalls) {
    stalls /= 2;
    votes /= 2;
  }
}

bool may_be_home(const PlaceRecord& record, const Surroundings& surroundings) {
  if (record.place->kind == WaitKind::kIdle) return true;
  if (record.is_for_servers()) return false;
  if (record.place->kind == WaitKind::kSleep) return is_ticker(record, surroundings.is_thinned);
  if (record.place->read == Read::kNone || record.has_client) return true;
  return record.place->read == Read::kTcp ? surroundings.accepts : record.is_revisited;
}

bool is_before_loop(const PlaceRecord& record, const PlaceRecord& rival) {
  return record.waits == 1 && !record.is_for_servers() && record.last_start < rival.first_end &&
         rival.place->kind >= WaitKind::kEvent && may_be_rival(rival) && encloses(record, rival);
}

bool is_held_up(const PlaceRecord& record, const PlaceRecord& rival) {
  return may_be_rival(rival) && is_current(record, rival) && beats(rival, record);
}

bool is_held_up_unlike_siblings(const PlaceRecord& record, const PlaceRecord& rival) {
  if (record.is_revisited || record.place->entry() == 0 || rival.place->kind < WaitKind::kEvent) return false;
  const bool is_usual = rival.waits >= 2 || rival.has_client;
  return is_usual && may_be_rival(rival) && beats(rival, record) && !beats(record, rival);
}

bool is_likelier_home(const PlaceRecord& left, const PlaceRecord& right) {
  const auto rank = [](const PlaceRecord& record) {
    return std::tuple(record.is_for_servers(), -static_cast<int>(record.place->kind),
                      record.place->callers.size());
  };
  return rank(left) < rank(right);
}

}  // namespace wick
