#include "daemon/events/libpfm.h"

#include <fmt/core.h>
// After <linux/perf_event.h>, whose definitions it would otherwise replace with its own.
#include <perfmon/pfmlib_perf_event.h>

#include "base/lazy_library.h"
#include "base/text.h"

namespace wick {
namespace {

// Its tables of every CPU model take over 1 MiB in each process that loads it, and few name such an event.
void* libpfm() {
  static void* const library = ::dlopen("libpfm.so.4", RTLD_LAZY);
  return library;
}

#define LIBPFM(name) WICK_FUNCTION_IN(libpfm(), pfm_##name)

bool is_ready() {
  static const bool ready = libpfm() != nullptr && LIBPFM(initialize)() == PFM_SUCCESS;
  return ready;
}

// Empty for an index that is no event's.
pfm_event_info_t event_info(int index) {
  pfm_event_info_t info{.size = sizeof(info)};
  return LIBPFM(get_event_info)(index, PFM_OS_PERF_EVENT, &info) == PFM_SUCCESS ? info : pfm_event_info_t{};
}

pfm_pmu_info_t pmu_info(pfm_pmu_t pmu) {
  pfm_pmu_info_t info{.size = sizeof(info)};
  return LIBPFM(get_pmu_info)(pmu, &info) == PFM_SUCCESS ? info : pfm_pmu_info_t{};
}

// libpfm4 also sets what Wick decides itself, such as the period.
perf_event_attr what_to_count(const perf_event_attr& encoded) {
  perf_event_attr attributes = event_attributes(encoded.type, encoded.config);
  attributes.config1 = encoded.config1;
  attributes.config2 = encoded.config2;
  attributes.exclude_user = encoded.exclude_user;
  attributes.exclude_kernel = encoded.exclude_kernel;
  attributes.exclude_hv = encoded.exclude_hv;
  attributes.exclude_host = encoded.exclude_host;
  attributes.exclude_guest = encoded.exclude_guest;
  return attributes;
}

void add_event(std::vector<CatalogEntry>& entries, const pfm_event_info_t& event, const std::string& name) {
  const auto add = [&entries](const std::string& full_name, const char* description) {
    const Result<perf_event_attr> attributes = encode_with_libpfm(full_name);
    if (!attributes) return;
    entries.push_back({.event = {full_name, column_for(full_name), *attributes, kUnknownRate.usual},
                       .kind = "libpfm4",
                       .description = description != nullptr ? description : ""});
  };
  add(name, event.desc);
  for (int i = 0; i < event.nattrs; ++i) {
    pfm_event_attr_info_t mask{.size = sizeof(mask)};
    if (LIBPFM(get_event_attr_info)(event.idx, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS) continue;
    if (mask.type == PFM_ATTR_UMASK) add(fmt::format("{}:{}", name, mask.name), mask.desc);
  }
}

}  // namespace

Result<perf_event_attr> encode_with_libpfm(const std::string& name) {
  if (libpfm() == nullptr)
    return fail("cannot look up the event " + quote(name) + " without libpfm.so.4",
                "install the package libpfm4");
  perf_event_attr encoded = event_attributes(0, 0);
  pfm_perf_encode_arg_t request{.attr = &encoded, .size = sizeof(request)};
  const int status = is_ready() ? LIBPFM(get_os_event_encoding)(name.c_str(), PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
                                                                PFM_OS_PERF_EVENT, &request)
                                : PFM_ERR_NOTFOUND;
  if (status == PFM_ERR_NOTFOUND) return fail_errno("libpfm4 has no event " + quote(name), {}, ENOENT);
  if (status != PFM_SUCCESS) {
    return fail(fmt::format("cannot use the event {}: {}", quote(name), LIBPFM(strerror)(status)),
                "`wick events --all` lists each event with its unit masks");
  }
  if (encoded.type == PERF_TYPE_TRACEPOINT) {
    return fail(quote(name) + " is a tracepoint, not a counter", "choose an event that `wick events` lists");
  }
  if (pmu_info(event_info(request.idx).pmu).type == PFM_PMU_TYPE_UNCORE) {
    return fail(quote(name) + " counts for many cores at once, so it cannot be charged to a thread",
                "choose an event that `wick events --all` lists");
  }
  return what_to_count(encoded);
}

std::vector<CatalogEntry> libpfm_events() {
  std::vector<CatalogEntry> entries;
  if (!is_ready()) return entries;
  for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; ++id) {
    const pfm_pmu_info_t pmu = pmu_info(static_cast<pfm_pmu_t>(id));
    if (pmu.is_present == 0 || pmu.type != PFM_PMU_TYPE_CORE) continue;
    for (int index = pmu.first_event; index != -1; index = LIBPFM(get_event_next)(index)) {
      const pfm_event_info_t event = event_info(index);
      if (event.name == nullptr) continue;
      // Where two PMUs have the name, as on a CPU with two kinds of core, the bare name means the first.
      const int first = LIBPFM(find_event)(event.name);
      const bool is_shadowed = first >= 0 && first != index;
      add_event(entries, event, is_shadowed ? fmt::format("{}::{}", pmu.name, event.name) : event.name);
    }
  }
  return entries;
}

}  // namespace wick
