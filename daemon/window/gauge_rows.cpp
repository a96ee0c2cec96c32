#include "daemon/window/gauge_rows.h"

#include "daemon/stacks/cgroup.h"
#include "profile/look_up.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

bool is_same(const Count& was, const Count& is) {
  constexpr uint64_t kLeastChange = 64 << 10;
  const auto [less, more] = std::minmax(was.value.amount, is.value.amount);
  const auto labels = [](const Count& count) {
    const wick_process_facts facts = facts_of(count);
    return std::tuple(std::string_view(count.key.comm), count.key.program, count.key.cgroup, count.key.uid,
                      facts.cgroup_limit, count.key.kind == WICK_KIND_RSS ? facts.parent : 0);
  };
  return more - less <= std::max<uint64_t>(more / 50, kLeastChange) && labels(was) == labels(is) &&
         std::abs(static_cast<int64_t>(was.stall.began - is.stall.began)) < 1s / 1ns;
}

}  // namespace

void GaugeRows::write(Open& open, WallTime now, Rows& rows) {
  if (now - open.since < 1us) return;
  open.row.set_stretch({std::exchange(open.since, now), now});
  rows.add(open.count, open.row);
  open.has_row = true;
}

void GaugeRows::take(const Drain& drain, WallTime now, Rows& rows) {
  for (const Count& count : drain.counts) {
    if (count.key.kind != WICK_KIND_EXIT) continue;
    if (auto ended = open_.extract({WICK_KIND_RSS, count.key.pid}))
      write(ended.mapped(), std::min(now, stretch_of(count).last), rows);
  }
  if (drain.sizes) {
    ++scans_;
    for (const Count& count : *drain.sizes) {
      if (count.value.amount == 0) continue;
      const uint64_t id = count.key.kind == WICK_KIND_RSS ? count.key.pid : count.key.cgroup;
      const auto [found, is_new] = open_.try_emplace({count.key.kind, id});
      Open& open = found->second;
      const std::shared_ptr<const ContainerNames> names = count.cgroup ? count.cgroup->names() : nullptr;
      if (is_new || !is_same(open.count, count) || names != open.names) {
        if (!is_new) write(open, now, rows);
        open = {count, rows.describe(count).value_or(Sample()), now, names};
      } else if (!open.has_row) {
        write(open, now, rows);
      }
      open.scan = scans_;
    }
    absl::erase_if(open_, [&](auto& entry) {
      if (entry.second.scan != scans_) write(entry.second, now, rows);
      return entry.second.scan != scans_;
    });
  }
  if (!drain.has_credited) return;
  for (auto& [key, open] : open_) write(open, now, rows);
}

void GaugeRows::end_all(WallTime now, Rows& rows) {
  for (auto& [key, open] : std::exchange(open_, {})) write(open, now, rows);
}

void GaugeRows::describe_in(Rows& rows) {
  for (auto& [key, open] : open_) {
    open.row = rows.describe(open.count).value_or(Sample());
    open.has_row = false;
  }
}

void GaugeRows::shift(std::chrono::nanoseconds jump) {
  for (auto& [key, open] : open_) open.since += jump;
}

void GaugeRows::add_open(Profile& copy, WallTime now) const {
  const size_t width = copy.columns.size();
  for (const auto& [key, open] : open_) {
    const size_t column =
        column_index(copy, key.first == WICK_KIND_RSS ? kColumns.rss : kColumns.cgroup_memory);
    if (column == width || now - open.since < 1us) continue;
    copy.samples.emplace_back(open.row).set_stretch({open.since, now});
    copy.values.resize(copy.values.size() + width);
    copy.values[copy.values.size() - width + column] = static_cast<int64_t>(open.count.value.amount);
  }
}

}  // namespace wick
