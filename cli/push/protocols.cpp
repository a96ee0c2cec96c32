// Pyroscope and Parca both take a pprof file inside JSON.
#include "cli/push/protocols.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "analysis/reports/report.h"
#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"

namespace wick {
namespace {

using nlohmann::json;

json labels_of(const Series& series) {
  json labels = json::array({{{"name", "__name__"}, {"value", series.name}}});
  for (const auto& [name, value] : series.labels) labels.push_back({{"name", name}, {"value", value}});
  return labels;
}

Encoded wrap(const Profile& rows, json labels, json sample) {
  const std::string pprof = encode_pprof(rows);
  sample["rawProfile"] = absl::Base64Escape(pprof);
  const json series{{"labels", std::move(labels)}, {"samples", json::array({std::move(sample)})}};
  return {json_text(json{{"series", json::array({series})}}), unpacked_size(pprof)};
}

Encoded encode_for_pyroscope(const Series& series, const Profile& rows, const ProfileId& id) {
  const std::string uuid = fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", id[0] >> 32,
                                       id[0] >> 16 & 0xffff, id[0] & 0xffff, id[1] >> 48, id[1] << 16 >> 16);
  json labels = labels_of(series);
  // Otherwise it takes allocations for running sums, and stores their differences.
  labels.push_back({{"name", "__delta__"}, {"value", "false"}});
  return wrap(rows, std::move(labels), {{"ID", uuid}});
}

Encoded encode_for_parca(const Series& series, const Profile& rows, const ProfileId& /*id*/) {
  return wrap(rows, {{"labels", labels_of(series)}}, json::object());
}

}  // namespace

const Protocol& pyroscope_protocol() {
  static const Protocol protocol{
      "pyroscope", "/push.v1.PusherService/Push", {"Content-Type: application/json"}, encode_for_pyroscope};
  return protocol;
}

const Protocol& parca_protocol() {
  static const Protocol protocol{
      "parca", "/api/profiles/writeraw", {"Content-Type: application/json"}, encode_for_parca};
  return protocol;
}

}  // namespace wick
