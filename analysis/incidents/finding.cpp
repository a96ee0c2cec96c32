#include "analysis/incidents/finding.h"

#include <absl/strings/str_replace.h>

#include <nlohmann/json.hpp>

#include "analysis/query/times.h"
#include "analysis/reports/row_times.h"
#include "base/text.h"
#include "control/protocol.h"
#include "profile/schema.h"

namespace wick {
namespace {

TimeSpan whole_seconds(TimeSpan span) {
  return {second_of(span.first), std::chrono::ceil<std::chrono::seconds>(span.last)};
}

std::string range_word(TimeSpan span) { return format_time(span.first) + ".." + format_time(span.last); }

}  // namespace

std::string_view name_of(FindingKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"cpu", "stall", "neighbour", "upstream", "lock", "disk", "throttled", "memory", "hung", "killed"});
  return kNames[static_cast<size_t>(kind)];
}

std::string literal_glob(std::string_view name) {
  return absl::StrReplaceAll(std::string(name), {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}, {"[", "\\["}});
}

std::string command_line(const EvidenceQuery& evidence, const Input& input, const std::string& host) {
  std::string line = "wick";
  const auto add = [&](const std::string& word) { line += " " + shell_word(word); };
  const auto add_option = [&](const std::string& name, const std::string& value) {
    add("--" + name + (value.starts_with('-') ? "=" + value : ""));
    if (!value.empty() && !value.starts_with('-')) add(value);
  };
  if (input.paths.empty()) {
    const DaemonAddress& address = input.daemons[0].address();
    if (address.is_remote()) add_option("host", host.empty() ? address.host : host);
    if (address.is_remote() && address.remote_wick != DaemonAddress().remote_wick)
      add_option("remote-wick", address.remote_wick);
    if (!address.socket.empty() && address.socket != kDefaultSocket) add_option("socket", address.socket);
  }
  add(evidence.command);
  const TimeSpan span = whole_seconds(evidence.span);
  if (evidence.base) {
    add(range_word(whole_seconds(*evidence.base)));
    add(range_word(span));
  } else {
    add_option("since", format_time(span.first));
    add_option("until", format_time(span.last));
  }
  for (const auto& [name, value] : evidence.options) add_option(name, value);
  if (!input.paths.empty() && !host.empty()) add_option("label", "host=" + literal_glob(host));
  for (const LabelCondition& label : input.query.labels) {
    if (label.key != kLabels.comm && label.key != kLabels.pid && label.key != kLabels.host)
      add_option("label", label.text());
  }
  for (const std::string& path : input.paths)
    add(path.size() > 1 && path.starts_with('-') ? "./" + path : path);
  return line;
}

nlohmann::json finding_json(const Finding& finding) {
  const auto span_json = [](TimeSpan span) {
    span = whole_seconds(span);
    return nlohmann::json{{"since_ns", nanoseconds_of(span.first)}, {"until_ns", nanoseconds_of(span.last)}};
  };
  nlohmann::json evidence = span_json(finding.evidence.span);
  evidence["command"] = finding.evidence.command;
  evidence["base"] = finding.evidence.base ? span_json(*finding.evidence.base) : nlohmann::json();
  evidence["options"] = std::map(finding.evidence.options.begin(), finding.evidence.options.end());

  nlohmann::json fields = stack_json(*finding.stack);
  fields.update({{"kind", name_of(finding.kind)},
                 {"host", finding.program.host},
                 {"comm", finding.program.comm},
                 {"pid", finding.pid},
                 {"start_ns", nanoseconds_of(finding.span.first)},
                 {"duration_ns", finding.span.length().count()},
                 {"summary", finding.summary},
                 {"excess_ns", finding.time.count()},
                 {"bytes", finding.bytes},
                 {"guess", finding.is_guess},
                 {"chain", finding.chain ? chain_json(*finding.chain) : nlohmann::json()},
                 {"evidence", std::move(evidence)},
                 {"command", finding.command}});
  return fields;
}

}  // namespace wick
