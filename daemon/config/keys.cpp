#include "daemon/config/keys.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include "daemon/config/values.h"
#include "daemon/events/event.h"

namespace wick {
namespace {

Failure bad(const Setting& setting, std::string_view message, std::string fix) {
  return fail_at(setting.mark, fmt::format("{}: {}", setting.key, message), std::move(fix));
}

// Puts the line and the key in front of a reader's error.
template <typename T>
Result<T> located(Result<T> result, const Setting& setting) {
  return result ? result : bad(setting, result.error().message, result.error().fix);
}

bool is_word(const Setting& setting, const char* word) {
  return absl::EqualsIgnoreCase(setting.value.Scalar(), word);
}

Result<std::string> text_of(const YAML::Node& node) {
  if (node.IsScalar()) return node.Scalar();
  if (node.IsNull()) return fail("the value is missing", "give one, or remove the line");
  return fail(fmt::format("expected one value, not {}", node.IsSequence() ? "a list" : "more keys"),
              "if it is text that contains brackets or `: `, put it in quotes");
}

Result<std::vector<Setting>> items_of(const Setting& list) {
  if (!list.value.IsSequence() && !list.value.IsNull()) {
    return bad(list, "expected a list",
               fmt::format("write `{}: [FIRST, SECOND]`", list.key.substr(list.key.find('.') + 1)));
  }
  std::vector<Setting> items;
  for (const auto& item : list.value) items.push_back({list.key, item.Mark(), item});
  return items;
}

// read_into() has an overload for each shape of field: one value, a list, and names with values.
template <typename T, typename Reader>
Result<> read_into(T& field, const Setting& setting, const Reader& reader) {
  field = static_cast<T>(WICK_TRY(located(text_of(setting.value).and_then(reader), setting)));
  return {};
}

template <typename T, typename Reader>
Result<> read_into(std::vector<T>& field, const Setting& list, const Reader& reader) {
  for (const Setting& item : WICK_TRY(items_of(list)))
    WICK_CHECK(read_into(field.emplace_back(), item, reader));
  return {};
}

template <typename Reader>
Result<> read_into(std::map<std::string, std::string>& labels, const Setting& map, const Reader& reader) {
  if (!map.value.IsMap() && !map.value.IsNull())
    return bad(map, "expected names with values", "write `NAME: VALUE` on indented lines below it");
  for (const auto& label : map.value) {
    const YAML::Mark mark = label.first.Mark();
    const std::string name =
        WICK_TRY(located(config_value::label_name(label.first.Scalar()), {map.key, mark}));
    WICK_CHECK(read_into(labels[name], {map.key + "." + name, mark, label.second}, reader));
  }
  return {};
}

// `add` is add_counter or add_sampling_event.
Result<> read_event_names(std::vector<std::string>& names, const Setting& list, decltype(add_counter)& add) {
  for (const Setting& item : WICK_TRY(items_of(list))) {
    if (item.value.IsMap())
      return bad(item, "expected the name of an event", "write it without a space after any colon");
    const std::string name = WICK_TRY(located(text_of(item.value), item));
    WICK_CHECK(located(add(names, name), item));
  }
  return {};
}

Result<> read_counters(const Setting& setting, Config& config) {
  if (setting.value.IsNull() || is_word(setting, "auto")) return {};
  std::vector<std::string>& names = config.sampling.counters.emplace();
  if (is_word(setting, "none")) return {};
  if (setting.value.IsSequence()) return read_event_names(names, setting, add_counter);
  return bad(setting, "expected auto, none or a list", "write `counters: [FIRST, SECOND]`");
}

Result<> read_events(const Setting& setting, Config& config) {
  return read_event_names(config.sampling.events, setting, add_sampling_event);
}

Result<> read_cpu_list(const Setting& setting, Config& config) {
  if (is_word(setting, "auto")) return {};
  if (!setting.value.IsSequence() || setting.value.size() == 0)
    return read_into(config.sampling.cpus, setting, parse_cpus);
  std::vector<CpuSet> parts;
  WICK_CHECK(read_into(parts, setting, parse_cpus));
  config.sampling.cpus.emplace();
  for (CpuSet& part : parts) config.sampling.cpus->merge(part);
  return {};
}

}  // namespace

// A key is named by the path of its field in Config.
#define WICK_KEY(field, reader) \
  {#field, [](const Setting& setting, Config& config) { return read_into(config.field, setting, reader); }}

// Likewise, and `auto` leaves the default.
#define WICK_KEY_OR_AUTO(field, reader)                                                       \
  {#field, [](const Setting& setting, Config& config) {                                       \
     return is_word(setting, "auto") ? Result<>() : read_into(config.field, setting, reader); \
   }}

const std::vector<ConfigKey>& config_key_table() {
  using namespace config_value;
  using namespace std::chrono_literals;
  static const std::vector<ConfigKey> table = {
      WICK_KEY(socket, socket_path),
      WICK_KEY(targets.pids, integer(1, 1 << 22)),  // Linux's highest pid_max.
      WICK_KEY(targets.cgroups, absolute_path),
      WICK_KEY(targets.comms, one_line),
      WICK_KEY(sampling.frequency, integer(1, kMaxFrequency)),
      WICK_KEY(sampling.adaptive, boolean),
      {"sampling.cpus", read_cpu_list},
      {"sampling.counters", read_counters},
      {"sampling.events", read_events},
      WICK_KEY(sampling.rss_growth, boolean),
      WICK_KEY(off_cpu.enabled, boolean),
      WICK_KEY(off_cpu.threshold, duration(kMinOffCpuThreshold, kMaxOffCpuThreshold)),
      WICK_KEY(off_cpu.stall, duration(kMinStall, kMaxStall)),
      WICK_KEY(off_cpu.files_and_peers, boolean),
      WICK_KEY(triggers.enabled, boolean),
      WICK_KEY(symbols.lines, boolean),
      WICK_KEY(budget.cpu, percentage),
      WICK_KEY_OR_AUTO(budget.memory, size(kMinMemoryBudget)),
      WICK_KEY_OR_AUTO(budget.disk_per_day, size(1'000'000)),
      WICK_KEY(storage.directory, absolute_path),
      WICK_KEY(storage.rotate, whole_seconds(1s, 24h)),
      WICK_KEY(storage.max_size, size(1024)),
      WICK_KEY(storage.max_age, whole_seconds(1s, std::chrono::days(36'500))),
      WICK_KEY(labels, one_line),
  };
  return table;
}

}  // namespace wick
