#include "daemon/config/keys.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include "daemon/config/values.h"
#include "daemon/events/event_list.h"

namespace wick {
namespace {

using Kind = YamlNode::Kind;

// Puts the line and the key in front of a reader's error.
template <typename T>
Result<T> located(Result<T> result, const YamlNode& node, std::string_view key) {
  if (result) return result;
  return fail_at_line(node.line, fmt::format("{}: {}", key, result.error().message), result.error().fix);
}

Result<std::string> text_of(const YamlNode& node) {
  if (node.kind == Kind::kScalar) return node.text;
  if (node.kind == Kind::kNull) return fail("the value is missing", "give one, or remove the line");
  return fail(fmt::format("expected one value, not {}", node.kind == Kind::kList ? "a list" : "more keys"),
              "if it is text that contains brackets or `: `, put it in quotes");
}

Result<> check_list(const YamlNode& node) {
  if (node.kind == Kind::kList || node.kind == Kind::kNull) return {};
  return fail("expected a list", fmt::format("write `{}: [FIRST, SECOND]`", node.key));
}

// read_into() has an overload for each shape of field: one value, a list, and names with values.
template <typename T, typename Reader>
Result<> read_into(T& field, const YamlNode& node, std::string_view key, const Reader& reader) {
  field = static_cast<T>(WICK_TRY(located(text_of(node).and_then(reader), node, key)));
  return {};
}

template <typename T, typename Reader>
Result<> read_into(std::vector<T>& field, const YamlNode& node, std::string_view key, const Reader& reader) {
  WICK_CHECK(located(check_list(node), node, key));
  field.clear();
  for (const YamlNode& item : node.children) WICK_CHECK(read_into(field.emplace_back(), item, key, reader));
  return {};
}

template <typename Reader>
Result<> read_into(std::map<std::string, std::string>& labels, const YamlNode& node, std::string_view key,
                   const Reader& reader) {
  if (node.kind != Kind::kMap && node.kind != Kind::kNull) {
    return located<void>(fail("expected names with values", "write `NAME: VALUE` on indented lines below it"),
                         node, key);
  }
  for (const YamlNode& label : node.children) {
    const std::string name = WICK_TRY(located(config_value::label_name(label.key), label, key));
    WICK_CHECK(read_into(labels[name], label, fmt::format("{}.{}", key, name), reader));
  }
  return {};
}

// `add` is add_counter or add_sampling_event.
Result<std::vector<std::string>> read_event_names(const YamlNode& node, std::string_view key,
                                                  decltype(add_counter)& add) {
  WICK_CHECK(located(check_list(node), node, key));
  std::vector<std::string> names;
  for (const YamlNode& item : node.children) {
    if (item.kind == Kind::kMap) {
      return located<std::vector<std::string>>(
          fail("expected the name of an event", "write it without a space after any colon"), item, key);
    }
    const std::string name = WICK_TRY(located(text_of(item), item, key));
    WICK_CHECK(located(add(names, name), item, key));
  }
  return names;
}

Result<> read_counters(const YamlNode& node, Config& config) {
  constexpr std::string_view kKey = "sampling.counters";
  if (node.kind == Kind::kNull || absl::EqualsIgnoreCase(node.text, "auto")) {
    config.sampling.counters.reset();
  } else if (absl::EqualsIgnoreCase(node.text, "none")) {
    config.sampling.counters.emplace();
  } else if (node.kind == Kind::kList) {
    config.sampling.counters = WICK_TRY(read_event_names(node, kKey, add_counter));
  } else {
    return located<void>(fail("expected auto, none or a list", "write `counters: [FIRST, SECOND]`"), node,
                         kKey);
  }
  return {};
}

Result<> read_events(const YamlNode& node, Config& config) {
  config.sampling.events = WICK_TRY(read_event_names(node, "sampling.events", add_sampling_event));
  return {};
}

Result<> read_cpu_list(const YamlNode& node, Config& config) {
  config.sampling.cpus.reset();
  if (absl::EqualsIgnoreCase(node.text, "auto")) return {};
  if (node.kind != Kind::kList || node.children.empty())
    return read_into(config.sampling.cpus, node, "sampling.cpus", parse_cpus);
  std::vector<CpuSet> parts;
  WICK_CHECK(read_into(parts, node, "sampling.cpus", parse_cpus));
  config.sampling.cpus.emplace();
  for (CpuSet& part : parts) config.sampling.cpus->merge(part);
  return {};
}

Result<> read_memory(const YamlNode& node, Config& config) {
  config.budget.memory = BudgetConfig().memory;
  if (absl::EqualsIgnoreCase(node.text, "auto")) return {};
  return read_into(config.budget.memory, node, "budget.memory", config_value::size(kMinMemoryBudget));
}

Result<> read_disk_per_day(const YamlNode& node, Config& config) {
  config.budget.disk_per_day.reset();
  if (absl::EqualsIgnoreCase(node.text, "auto")) return {};
  return read_into(config.budget.disk_per_day, node, "budget.disk_per_day", config_value::size(1'000'000));
}

}  // namespace

// A key is named by the path of its field in Config.
#define WICK_KEY(field, reader)                                                                            \
  ConfigKey {                                                                                              \
    #field,                                                                                                \
        [](const YamlNode& node, Config& config) { return read_into(config.field, node, #field, reader); } \
  }

const std::vector<ConfigKey>& config_key_table() {
  using namespace config_value;
  using namespace std::chrono_literals;
  static const std::vector<ConfigKey> table = {
      WICK_KEY(socket, socket_path),
      WICK_KEY(targets.pids, integer(1, 1 << 22)),  // Linux's highest pid_max.
      WICK_KEY(targets.cgroups, absolute_path),
      WICK_KEY(targets.comms, comm_glob),
      WICK_KEY(sampling.frequency, integer(1, kMaxFrequency)),
      WICK_KEY(sampling.adaptive, boolean),
      {"sampling.cpus", read_cpu_list},
      {"sampling.counters", read_counters},
      {"sampling.events", read_events},
      WICK_KEY(off_cpu.enabled, boolean),
      WICK_KEY(off_cpu.threshold, duration(kMinOffCpuThreshold, kMaxOffCpuThreshold)),
      WICK_KEY(symbols.lines, boolean),
      WICK_KEY(jit.attach, boolean),
      WICK_KEY(budget.cpu, percentage),
      {"budget.memory", read_memory},
      {"budget.disk_per_day", read_disk_per_day},
      WICK_KEY(storage.directory, absolute_path),
      WICK_KEY(storage.rotate, whole_seconds(1s, 24h)),
      WICK_KEY(storage.max_size, size(1024)),
      WICK_KEY(storage.max_age, whole_seconds(1s, std::chrono::days(36'500))),
      WICK_KEY(labels, label_value),
  };
  return table;
}

}  // namespace wick
