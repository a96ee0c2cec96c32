#include "daemon/memory/memory_watch.h"

#include <absl/container/flat_hash_set.h>

#include "base/abandonable.h"
#include "base/detached.h"
#include "daemon/memory/residency.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Each wedged process holds one up.
constexpr size_t kMostCheckers = 16;

void add_cgroups(std::vector<Count>& sizes, const Announced<Cgroup>& cgroups) {
  absl::flat_hash_set<uint64_t> seen;
  for (size_t i = 0, processes = sizes.size(); i < processes; ++i) {
    const wick_process_facts facts = facts_of(sizes[i]);
    if (facts.cgroup == 0 || !seen.insert(facts.cgroup).second) continue;
    Count count{{.cgroup = facts.cgroup, .kind = WICK_KIND_CGROUP_MEMORY}, sizes[i].value};
    count.value.amount = facts.cgroup_used;
    count.cgroup = cgroups.find(facts.cgroup);
    if (count.cgroup) sizes.push_back(std::move(count));
  }
}

}  // namespace

void MemoryWatch::set_growth(bool is_on) {
  if (!std::exchange(has_growth_, is_on) || is_on) return;
  ledger_.clear();
  growth_ = handovers_.finish(std::move(growth_));
}

void MemoryWatch::amend(Drain& drain, const Announced<Cgroup>& cgroups, UnixSecond now) {
  if (drain.sizes) {
    const auto is_size = [](const Count& count) { return count.key.kind == WICK_KIND_RSS; };
    std::ranges::copy_if(drain.counts, std::back_inserter(*drain.sizes), is_size);
    std::erase_if(drain.counts, is_size);
    if (has_growth_) ledger_.note_sizes(*drain.sizes, loop_.now());
    add_cgroups(*drain.sizes, cgroups);
  }
  for (const Count& count : drain.counts) {
    if (count.key.kind != WICK_KIND_EXIT) continue;
    ledger_.note_exit(count, growth_);
    handovers_.note_exit(count.key.pid);
  }
  for (Count& count : handovers_.pass_on(std::exchange(growth_, {}), loop_.now())) {
    count.key.second = number_of(now);
    drain.counts.push_back(std::move(count));
  }
  if (loop_.now() - last_check_ < 900ms || checkers_ >= kMostCheckers) return;
  last_check_ = loop_.now();
  std::vector<ProcessCheck> together;
  for (ProcessCheck& one : ledger_.due(loop_.now())) {
    if (one.is_apart && checkers_ < kMostCheckers) {
      check({std::move(one)});
    } else {
      together.push_back(std::move(one));
    }
  }
  check(std::move(together));
}

void MemoryWatch::check(std::vector<ProcessCheck> checks) {
  const auto settle = [this](const std::vector<ProcessCheck>& done) {
    for (const ProcessCheck& one : done) ledger_.settle(one, loop_.now(), growth_);
  };
  if (std::ranges::all_of(checks, &std::vector<PageCheck>::empty, &ProcessCheck::pages))
    return settle(checks);
  const auto shared = std::make_shared<std::vector<ProcessCheck>>(std::move(checks));
  ++checkers_;
  const auto finish = [this, shared, settle] {
    --checkers_;
    settle(*shared);
  };
  const bool has_started = run_detached([shared, finish, gate = gate_] {
    run_abandonable([&] { std::ranges::for_each(*shared, check_residency); });
    gate->post(finish);
  });
  if (!has_started) finish();
}

}  // namespace wick
