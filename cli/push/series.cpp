#include "cli/push/series.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>
#include <utf8.h>

#include <set>

#include "analysis/query/latest_levels.h"
#include "analysis/query/workloads.h"
#include "base/script_name.h"
#include "profile/names.h"
#include "profile/processes.h"
#include "profile/saturate.h"
#include "profile/schema.h"
#include "profile/transform/copier.h"
#include "runtimes/runtime.h"

namespace wick {
namespace {

using Labels = std::map<std::string, std::string>;

constexpr size_t kMostValueBytes = 2048;  // Pyroscope's limit.
// Processes outside any systemd service come and go under any name. Only the busiest get a series.
constexpr size_t kMostLooseServices = 32;
constexpr size_t kMostServicesInContainers = 128;

bool is_kept(const LabelSpec& label, const std::vector<std::string>& kept_labels) {
  return label.pushed == Pushed::kAlways || std::ranges::find(kept_labels, label.name) != kept_labels.end();
}

// With * for what is new each time that a container, a session, a connection or a one-off command starts.
std::string without_ids(std::string name) {
  static const RE2 hex_id("[0-9a-f]{8}([-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{12,}");
  static const RE2 one_off(R"(^run-[a-z]?[\d*].*(\.\w+)$)");
  static const RE2 connection(R"(@\d+-[\d\[:].*\.service$)");
  static const RE2 numbered_scope(R"(-c?\d+\.scope$)");
  RE2::GlobalReplace(&name, hex_id, "*");
  RE2::Replace(&name, one_off, R"(run-*\1)");
  RE2::Replace(&name, connection, "@*.service");
  RE2::Replace(&name, numbered_scope, "-*.scope");
  return name;
}

// As Prometheus has always allowed. Two underscores in front are the stores' own.
std::string label_name(std::string key) {
  std::ranges::replace_if(key, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return key.starts_with("__") ? "wick" + key : key;
}

std::string valid_text(std::string text) {
  text.resize(std::min(text.size(), kMostValueBytes));
  return text.substr(0, utf8::find_invalid(text));
}

std::string label_text(const Profile& profile, const Label& label) {
  return valid_text(label_value(profile, label));
}

// Older windows hold the text that programs had put into the names of their generated code and scripts. This
// gives those functions the names that they would get today.
void remove_runtime_text(Profile& window) {
  const auto replace = [&window](StringId& id, std::string text) {
    if (window.strings[id] == text) return;
    id = static_cast<StringId>(window.strings.size());
    window.strings.push_back(std::move(text));
  };
  std::vector<bool> is_done(window.functions.size());
  for (const Location& location : window.locations) {
    const Runtime* const runtime = runtime_of_module(window.strings[window.mappings[location.mapping].file]);
    if (runtime == nullptr) continue;
    for (const Line& line : location.lines) {
      if (is_done[line.function]) continue;
      is_done[line.function] = true;
      Function& function = window.functions[line.function];
      const std::string original =
          window.strings[function.system_name != 0 ? function.system_name : function.name];
      if (const auto frame = runtime->parse_name != nullptr ? runtime->parse_name(original) : std::nullopt) {
        replace(function.name, frame->function);
        replace(function.system_name, frame->system_name);
        replace(function.file, frame->file);
      } else {
        replace(function.file, script_name(window.strings[function.file]));
      }
    }
  }
}

// Pyroscope drops a frame without a name, and with the last frame the value.
void name_every_frame(Profile& profile) {
  const auto function_named = [&profile](std::string name) {
    profile.functions.push_back({.name = static_cast<StringId>(profile.strings.size())});
    profile.strings.push_back(std::move(name));
    return Line{.function = static_cast<FunctionId>(profile.functions.size() - 1)};
  };
  for (Location& location : profile.locations) {
    if (location.lines.empty()) location.lines.push_back(function_named(address_name(profile, location)));
  }
  profile.locations.push_back({.mapping = static_cast<MappingId>(profile.mappings.size()),
                               .lines = {function_named(std::string(kNoStackName))}});
  profile.mappings.emplace_back();
  for (std::vector<LocationId>& stack : profile.stacks) {
    if (stack.empty()) stack.push_back(profile.locations.size() - 1);
  }
}

// The config may use some of Wick's own keys, such as `file`. These are the values that it gave them. They
// are taken only from rows of CPU time alone, where Wick puts none of its own.
using ConfiguredValues = std::map<std::string, std::set<std::string>>;

ConfiguredValues configured_values(const Profile& window, const std::vector<std::string>& kept_labels) {
  const std::optional<size_t> cpu = find_column(window, kColumns.cpu);
  const std::optional<size_t> blocked = find_column(window, kColumns.blocked);
  std::vector<bool> is_seen(window.label_sets.size());
  ConfiguredValues configured;
  for (size_t i = 0; cpu && i < window.samples.size(); ++i) {
    const LabelSetId set = window.samples[i].labels;
    if (is_seen[set] || window.values_of(i)[*cpu] <= 0 || (blocked && window.values_of(i)[*blocked] != 0))
      continue;
    is_seen[set] = true;
    for (const Label& label : window.label_sets[set]) {
      const LabelSpec spec = label_spec(window.strings[label.key]);
      if (!spec.is_reserved && spec.scope == LabelScope::kSample && !is_kept(spec, kept_labels))
        configured[std::string(spec.name)].insert(label_text(window, label));
    }
  }
  return configured;
}

struct Owner {
  Labels labels;
  RunsIn runs_in = RunsIn::kHost;
  size_t most_names = SIZE_MAX;  // If its name is limited: how many like it keep their names.
};

// What is sent of a service's label that --keep-label does not name. Empty for nothing.
std::string lasting_value(const LabelSpec& label, const std::string& text, const ContainerLabels& container) {
  // A name that is not the container's own is the config's.
  if (label == kLabels.pod_name.name) return container.pod_name.empty() ? text : "";
  if (label == kLabels.container_name.name && container.container_name.empty()) return text;
  if (label.pushed != Pushed::kWithoutIds) return {};
  const bool is_name = label != kLabels.unit.name && text == container.container_name;
  const std::string lasting = is_name ? valid_text(container.lasting_container_name()) : without_ids(text);
  return lasting == "*" ? "" : lasting;
}

Owner owner_of(const Profile& window, LabelSetId set, const ConfiguredValues& configured,
               const std::vector<std::string>& kept_labels) {
  const ContainerLabels container = ContainerLabels::of(window, set);
  Owner owner;
  std::map<std::string_view, std::string> own;
  for (const Label& label : window.label_sets[set]) {
    const std::string& key = window.strings[label.key];
    const std::string text = label_text(window, label);
    const LabelSpec spec = label_spec(key);
    if (spec.scope == LabelScope::kHost && spec.pushed == Pushed::kAlways) {
      owner.labels.emplace(label_name(key), text);
      continue;
    }
    own.emplace(spec.name, text);
    if (spec.scope > LabelScope::kService) continue;
    if (is_kept(spec, kept_labels)) {
      owner.labels.emplace(key, text);
    } else if (const std::string lasting = lasting_value(spec, text, container); !lasting.empty()) {
      owner.labels.emplace(key, lasting);
    }
  }
  if (!container.container_name.empty()) owner.runs_in = RunsIn::kContainer;
  if (!container.pod_name.empty()) owner.runs_in = RunsIn::kPod;
  for (const auto& [key, values] : configured)
    owner.labels.emplace(key, values.contains(own[key]) ? own[key] : *values.begin());
  if (!window.metadata.host.empty()) owner.labels.emplace(kLabels.host.name, window.metadata.host);
  if (owner.labels.contains("service_name")) return owner;

  const auto unit = owner.labels.find(std::string(kLabels.unit));
  std::string service = own[kLabels.comm];
  if (const std::string workload = container.workload(window.metadata.host); !workload.empty()) {
    service = valid_text(workload);
    if (!is_kept(kLabels.container, kept_labels)) owner.most_names = kMostServicesInContainers;
  } else if (unit != owner.labels.end() && unit->second.ends_with(".service") &&
             !own.contains(kLabels.container)) {
    service = unit->second.substr(0, unit->second.rfind('.'));
  } else if (own.contains(kLabels.interrupt) || (!own.contains(kLabels.exe) && own[kLabels.cgroup] == "/")) {
    service = "kernel";
  } else if (!own.contains(kLabels.container)) {
    owner.most_names = kMostLooseServices;
  } else if (!is_kept(kLabels.container, kept_labels)) {
    owner.most_names = kMostServicesInContainers;
  }
  owner.labels["service_name"] = service.empty() ? "other" : service;
  return owner;
}

// Of the owners with this limit, all but the busiest become "other".
void limit_names(const Profile& window, size_t most_names, std::vector<Owner>& owners) {
  const std::optional<size_t> cpu = find_column(window, kColumns.cpu);
  std::map<std::string, int64_t> loose;
  for (size_t i = 0; i < window.samples.size(); ++i) {
    Owner& owner = owners[window.samples[i].labels];
    if (owner.most_names != most_names) continue;
    int64_t& sum = loose[owner.labels["service_name"]];
    if (cpu) sum = saturating_add(sum, window.values_of(i)[*cpu]);
  }
  std::vector<std::pair<std::string, int64_t>> ranked(loose.begin(), loose.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& one) { return one.second; });
  for (size_t i = most_names; i < ranked.size(); ++i) loose.erase(ranked[i].first);
  for (Owner& owner : owners) {
    if (owner.most_names == most_names && !loose.contains(owner.labels["service_name"]))
      owner.labels["service_name"] = "other";
  }
}

// By label set.
std::vector<Owner> owners_of(const Profile& window, const std::vector<std::string>& kept_labels) {
  const ConfiguredValues configured = configured_values(window, kept_labels);
  std::vector<Owner> owners;
  owners.reserve(window.label_sets.size());
  for (LabelSetId set = 0; set < window.label_sets.size(); ++set)
    owners.push_back(owner_of(window, set, configured, kept_labels));
  limit_names(window, kMostLooseServices, owners);
  limit_names(window, kMostServicesInContainers, owners);
  return owners;
}

struct SeriesRows {
  std::vector<uint32_t> rows;
  RunsIn runs_in = RunsIn::kHost;
};

struct ProfileType {
  Column column;
  std::vector<size_t> summed;
};

std::map<std::string, ProfileType> types_of(const Profile& window) {
  std::map<std::string, ProfileType> types;
  for (size_t i = 0; i < window.columns.size(); ++i) {
    const auto& [name, unit] = window.columns[i];
    if (name == kColumns.samples || name == kColumns.overrun) continue;  // `cpu` has what those measure.
    const std::string own =
        is_part_of(kColumns.off_cpu, name) ? std::string(kColumns.off_cpu) : label_name(name);
    ProfileType& type = types[name == kColumns.cpu ? "process_cpu" : own];
    type.column = {own, unit};
    type.summed.push_back(i);
  }
  return types;
}

// Empty for a value that is not time off the CPU.
std::string wait_of(const Profile& window, const Sample& sample, size_t column) {
  const Label* const label = find_label(window, sample.labels, kLabels.wait);
  const std::string wait = label == nullptr ? "" : label_text(window, *label);
  if (window.columns[column].name == kColumns.runqueue) return wait == "throttled" ? wait : "runqueue";
  return window.columns[column].name == kColumns.blocked ? wait : "";
}

// These rows without their times and most labels.
Profile add_up(const Profile& window, const std::vector<uint32_t>& rows, const ProfileType& type,
               const std::vector<std::string_view>& row_labels) {
  ProfileBuilder builder({type.column});
  Copier copier(window, builder);
  std::vector<Label> labels;
  for (const uint32_t row : rows) {
    const Sample& sample = window.samples[row];
    for (const size_t column : type.summed) {
      const int64_t value = window.values_of(row)[column];
      if (value <= 0) continue;
      labels.clear();
      if (const std::string wait = wait_of(window, sample, column); !wait.empty())
        labels.push_back({builder.string(kLabels.wait), builder.string(wait)});
      for (const std::string_view key : row_labels) {
        if (const Label* const label = find_label(window, sample.labels, key))
          labels.push_back({builder.string(key), builder.string(label_text(window, *label))});
      }
      builder.add({copier.stack(sample.stack), builder.label_set(labels)}, std::span(&value, 1));
    }
  }
  return std::move(builder.profile());
}

void copy_header(const Profile& from, Profile& to) {
  to.start = from.start;
  to.duration = from.duration;
  to.default_column = to.columns[0].name;
  to.period_type = to.columns[0];
  to.period = to.period_type == from.period_type ? std::max<int64_t>(from.period, 1) : 1;
}

}  // namespace

std::vector<Series> split_into_series(Profile window, const std::vector<std::string>& kept_labels) {
  erase_process_rows(window);
  window = with_latest_levels(std::move(window));
  remove_runtime_text(window);
  name_every_frame(window);
  std::map<Labels, SeriesRows> services;
  std::vector<std::vector<uint32_t>*> rows_by_set;
  for (Owner& owner : owners_of(window, kept_labels)) {
    SeriesRows& service = services[std::move(owner.labels)];
    service.runs_in = std::max(service.runs_in, owner.runs_in);
    rows_by_set.push_back(&service.rows);
  }
  for (uint32_t i = 0; i < window.samples.size(); ++i) rows_by_set[window.samples[i].labels]->push_back(i);

  std::vector<std::string_view> row_labels;  // Beside `wait`, which wait_of() makes.
  for (const LabelSpec& label : all_labels()) {
    if (label.scope > LabelScope::kService && label != kLabels.wait.name && is_kept(label, kept_labels))
      row_labels.push_back(label);
  }
  std::ranges::sort(row_labels);  // So that the bytes sent do not follow the schema's order.
  const std::map<std::string, ProfileType> types = types_of(window);
  std::vector<Series> all;
  for (const auto& [labels, service] : services) {
    for (const auto& [name, type] : types) {
      Profile profile = add_up(window, service.rows, type, row_labels);
      copy_header(window, profile);
      if (!profile.samples.empty()) all.push_back({name, labels, std::move(profile), service.runs_in});
    }
  }
  return all;
}

Profile rows_of(const Profile& profile, size_t first, size_t count) {
  ProfileBuilder builder(profile.columns);
  Copier copier(profile, builder);
  for (size_t i = first; i < first + count; ++i)
    builder.add(copier.sample(profile.samples[i]), profile.values_of(i));
  copy_header(profile, builder.profile());
  return std::move(builder.profile());
}

}  // namespace wick
