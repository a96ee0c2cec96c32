#include "daemon/memory/handovers.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace wick {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

// A fault this far from a heap's top belongs to it.
constexpr uint64_t kBelowTop = 64 << 20;
constexpr uint64_t kAboveTop = 16 << 20;
constexpr size_t kMostHeaps = 32;  // Of a process.
constexpr size_t kMostTouchers = 64;
constexpr size_t kMostOutcomes = 6;
constexpr auto kHeapMemory = 30s;

// Only some faults are picked, so the real top is a little above the known one.
constexpr uint64_t kUnseen = 256 << 10;

// One copy can write a word twice.
constexpr auto kSameWrite = 100us;
constexpr auto kLongestRound = 30s;
constexpr auto kLongestSilence = 6s;

// A hit costs the thread some 20 microseconds, and being watched nearly one at each switch.
constexpr auto kRestPerHit = 20ms;
// Its large copies get much slower. They may take a tenth of a round, and a hundredth of the time in all.
constexpr auto kMostSlowedAtOnce = 30ms;
constexpr int kRestPerSlowed = 100;
constexpr auto kMostUnpaid = 20s;
constexpr auto kRestWhileReused = 20s;
// On a busy host the first few rounds can show nothing.
constexpr std::array kRests{1s, 2s, 2s, 5s, 30s, 120s, 300s};

}  // namespace

// One that a single stack has used again and again is free, or garbage, and has no owner yet.
bool Handovers::Word::is_settled(Clock::time_point now) const {
  if (!writer || hits >= kMostWatchedWrites || (writes.size() == 1 && writes.begin()->second > 1))
    return false;
  return now - written > std::max<Clock::duration>(was_handed_over() ? 1s : 2s, 3 * longest_gap);
}

bool Handovers::Word::was_handed_over() const {
  return writes.size() > 1 && writes.at(writer->key.user_stack) == 1;
}

size_t Handovers::Heap::handovers() const {
  return std::ranges::count(outcomes, true, &Outcome::was_handed_over);
}

bool Handovers::Heap::is_reused() const { return handovers() >= 2 && 2 * handovers() >= outcomes.size(); }

void Handovers::note_fault(const wick_fault_record& fault, std::shared_ptr<const Stack> stack,
                           Clock::time_point now) {
  std::list<Heap>& heaps = heaps_[fault.pid];
  auto heap = std::ranges::find_if(heaps, [&](const Heap& one) {
    return one.tid == fault.tid && fault.address + kBelowTop >= one.top &&
           fault.address <= one.top + kAboveTop;
  });
  if (heap == heaps.end()) {
    if (heaps.size() == kMostHeaps) return;
    heap = heaps.insert(
        heap, {.pid = fault.pid, .tid = static_cast<uint32_t>(fault.tid), .top_at_step = fault.address});
  }
  if (fault.address > heap->top) heap->last_rise = now;
  heap->top = std::max<uint64_t>(heap->top, fault.address);
  if (!stack || heap->rises == 0 || std::ranges::count(heap->touchers, stack) != 0) return;
  heap->touchers.push_back(std::move(stack));
  if (heap->touchers.size() > kMostTouchers) heap->touchers.pop_front();
}

void Handovers::note_write(const wick_write_record& write, Count count) {
  const Clock::time_point time(write.time * 1ns);
  if (watched_ != nullptr && write.slowed != 0) {
    slowed_ += write.slowed * 1ns;
    if (slowed_ > kMostSlowedAtOnce + (time - round_began_) / 10) end_round(time);
  }
  const auto word = std::ranges::find(words_, write.address, &Word::address);
  if (word == words_.end()) return;
  const Clock::duration gap = word->writer ? time - word->written : 0ns;
  if (!word->writer || word->writer->key.user_stack != count.key.user_stack || gap > kSameWrite)
    ++word->writes[count.key.user_stack];
  word->longest_gap = std::max(word->longest_gap, gap);
  word->written = time;
  word->writer = std::move(count);
  ++word->hits;
}

void Handovers::note_exit(uint32_t pid) {
  const auto heaps = heaps_.find(pid);
  if (heaps == heaps_.end()) return;
  for (Heap& heap : heaps->second) heap.has_ended = true;
}

// The heap that has been watched least, and of those the fastest.
void Handovers::begin_round(Clock::time_point now) {
  const auto claim = [](const Heap& heap) { return std::pair(-std::min(heap.rounds, 2), heap.rate); };
  for (auto& [pid, heaps] : heaps_) {
    for (Heap& heap : heaps) {
      if (heap.rises >= 2 && !heap.has_ended && heap.next_round <= now && now - heap.last_rise < 2s &&
          (watched_ == nullptr || claim(heap) > claim(*watched_)))
        watched_ = &heap;
    }
  }
  if (watched_ == nullptr) return;
  std::vector<WatchedWord> wanted;
  for (const double seconds : {0.2, 0.35, 0.5}) {
    const uint64_t beyond = watched_->top + kUnseen + static_cast<uint64_t>(seconds * watched_->rate);
    const uint64_t address = (beyond + wick_mix(beyond, watched_->rounds) % kUnseen / 4) & ~uint64_t{7};
    wanted.push_back({watched_->tid, address});
    words_.push_back({address});
  }
  round_began_ = now;
  if (!watch_(wanted)) end_round(now);
}

void Handovers::end_round(Clock::time_point now) {
  watch_({});
  Heap& heap = *std::exchange(watched_, nullptr);
  next_round_ = now;
  unpaid_until_ = std::max(unpaid_until_, now) + kRestPerSlowed * std::exchange(slowed_, {});
  for (const Word& word : std::exchange(words_, {})) {
    next_round_ += word.hits * kRestPerHit;
    spdlog::debug("a word of thread {} had {} writes from {} stacks in {} ms", heap.tid, word.hits,
                  word.writes.size(), (now - round_began_) / 1ms);
    // A word that the top has not reached was some other memory's.
    if (!word.is_settled(now) || word.address > heap.top + kUnseen) continue;
    heap.outcomes.push_back({*word.writer, word.was_handed_over()});
    if (heap.outcomes.size() > kMostOutcomes) heap.outcomes.pop_front();
    heap.judged = heap.touchers;
  }
  heap.next_round = now + kRests[std::min<size_t>(heap.rounds++, kRests.size() - 1)];
  if (heap.handovers() > 0)
    heap.next_round = now + (heap.is_reused() ? kRestWhileReused : (heap.rounds - 1) * 2s);
}

void Handovers::step(Clock::time_point now) {
  const Seconds elapsed = now - std::exchange(last_step_, now);
  for (auto& [pid, heaps] : heaps_) {
    for (Heap& heap : heaps) {
      const auto risen = static_cast<double>(heap.top - std::exchange(heap.top_at_step, heap.top));
      // Its first rise fills what it needs to begin with.
      heap.rate = heap.rises <= 1 ? risen / elapsed.count() : (heap.rate + risen / elapsed.count()) / 2;
      heap.rises += risen > 0 ? 1 : 0;
    }
  }
  const auto is_over = [&](const Word& word) {
    return word.is_settled(now) || word.hits >= kMostWatchedWrites || now - round_began_ > kLongestRound ||
           now - std::max(round_began_, word.written) > kLongestSilence;
  };
  const auto shows_reuse = [&](const Word& word) { return word.is_settled(now) && word.was_handed_over(); };
  if (watched_ != nullptr && (watched_->has_ended || std::ranges::all_of(words_, is_over) ||
                              std::ranges::count_if(words_, shows_reuse) >= 2))
    end_round(now);
  if (watched_ == nullptr && now >= next_round_ && unpaid_until_ - now < kMostUnpaid) begin_round(now);
}

bool Handovers::credit(const Held& held, Clock::time_point now, std::vector<Count>& growth) const {
  const Count& count = held.count;
  const auto heaps = heaps_.find(count.key.pid);
  const auto has_it = [&](const Stacks& stacks) {
    return std::ranges::any_of(stacks, [&](const auto& stack) { return stack->hash == count.user->hash; });
  };
  if (heaps != heaps_.end() && count.user) {
    const auto reused = std::ranges::find_if(
        heaps->second, [&](const Heap& heap) { return heap.is_reused() && has_it(heap.judged); });
    if (reused != heaps->second.end()) {
      uint64_t amount = count.value.amount;
      for (size_t left = reused->outcomes.size(); left > 0; --left) {
        Count& share = growth.emplace_back(reused->outcomes[left - 1].writer);
        share.key.kind = count.key.kind;
        share.value = {.amount = amount / left};
        amount -= share.value.amount;
      }
      return true;
    }
    if (watched_ != nullptr && watched_->pid == count.key.pid && !watched_->has_ended &&
        (watched_->rounds == 0 || watched_->handovers() > 0) && has_it(watched_->touchers) &&
        now - held.since < kLongestHold)
      return false;
  }
  growth.push_back(count);
  return true;
}

std::vector<Count> Handovers::pass_on(std::vector<Count> growth, Clock::time_point now) {
  if (now - last_step_ >= 900ms) step(now);
  for (Count& count : std::exchange(growth, {})) held_.push_back({std::move(count), now});
  std::erase_if(held_, [&](const Held& held) { return credit(held, now, growth); });
  for (auto& [pid, heaps] : heaps_) {
    heaps.remove_if([&](const Heap& heap) {
      return &heap != watched_ &&
             (heap.has_ended || now - heap.last_rise > (heap.rises < 2 ? 5s : kHeapMemory));
    });
  }
  absl::erase_if(heaps_, [](const auto& entry) { return entry.second.empty(); });
  return growth;
}

std::vector<Count> Handovers::finish(std::vector<Count> growth) {
  if (std::exchange(watched_, nullptr) != nullptr) watch_({});
  words_.clear();
  for (Count& count : std::exchange(growth, {})) held_.push_back({std::move(count)});
  for (const Held& held : std::exchange(held_, {})) credit(held, held.since, growth);
  heaps_.clear();
  return growth;
}

}  // namespace wick
