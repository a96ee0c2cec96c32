#include "daemon/events/core_kinds.h"

#include <algorithm>
#include <filesystem>

#include "daemon/events/catalog.h"

namespace wick {

// PMUs outside the cores have a `cpumask` instead of `cpus`.
std::vector<CoreKind> read_core_kinds(const std::string& root) {
  namespace fs = std::filesystem;
  std::vector<CoreKind> kinds;
  std::error_code error;
  for (fs::directory_iterator device(root + "/sys/bus/event_source/devices", error), end; device != end;
       device.increment(error)) {
    const fs::path& folder = device->path();
    if (!fs::exists(folder / "cpus", error)) continue;
    if (const std::optional<int64_t> type = read_number(folder / "type"))
      kinds.push_back({folder.filename(), static_cast<uint32_t>(*type), read_cpus(folder / "cpus")});
  }
  if (kinds.size() == 1) kinds.clear();
  return kinds;
}

const CoreKind* only_kind_with(const Event& event, const std::vector<CoreKind>& kinds) {
  const auto kind = std::ranges::find(kinds, event.attributes.type, &CoreKind::type);
  return event.is_raw_code || kind == kinds.end() ? nullptr : &*kind;
}

perf_event_attr attributes_on(const Event& event, uint32_t cpu, const std::vector<CoreKind>& kinds) {
  const CoreKind* const only = only_kind_with(event, kinds);
  if (only != nullptr && !only->cpus.contains(cpu))
    return event_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
  perf_event_attr attributes = event.attributes;
  for (const CoreKind& kind : kinds) {
    if (event.is_raw_code && kind.cpus.contains(cpu)) attributes.type = kind.type;
  }
  return attributes;
}

}  // namespace wick
