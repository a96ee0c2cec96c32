// OTLP profiles as of protocol 1.10, whose messages are in development and have been renumbered before.
// Each field's number stands beside its value.
//
// Entry 0 of every table is empty, so an id of the profile becomes the index after it. Strings keep their
// ids.
//
// The same in code from protoc was no shorter, took 7% longer for a request and twice as long to compile, and
// its library would add 450 KB to the program.
#include <absl/container/flat_hash_map.h>

#include <numeric>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/version.h"
#include "cli/push/protocols.h"
#include "profile/pprof/gzip.h"
#include "profile/schema.h"

namespace wick {
namespace {

using protozero::pbf_writer;

enum Table : uint8_t { kMappings = 1, kLocations, kFunctions, kLinks, kStrings, kAttributes, kStacks };

// OpenTelemetry's semantic conventions, where they have a name.
std::string attribute_name(const std::string& label) {
  static const std::map<std::string_view, std::string> names = {{"service_name", "service.name"},
                                                                {kLabels.host, "host.name"},
                                                                {kLabels.container, "container.id"},
                                                                {kLabels.pod, "k8s.pod.uid"},
                                                                {kLabels.thread, "thread.name"}};
  const auto known = names.find(label);
  return known == names.end() ? label : known->second;
}

// The config may use these keys too, and its labels keep their names.
std::string resource_attribute_name(const std::string& label, RunsIn runs_in) {
  if (runs_in == RunsIn::kPod) {
    if (label == kLabels.pod_namespace) return "k8s.namespace.name";
    if (label == kLabels.pod_name) return "k8s.pod.name";
    if (label == kLabels.container_name) return "k8s.container.name";
  }
  return runs_in == RunsIn::kContainer && label == kLabels.container_name ? "container.name"
                                                                          : attribute_name(label);
}

class OtlpWriter {
 public:
  explicit OtlpWriter(const Profile& rows) : rows_(rows), strings_(rows.strings) {}

  std::string write(const Series& series, const ProfileId& id) {
    std::string bytes;
    pbf_writer request(bytes);
    {
      pbf_writer resources(request, 1);
      write_resource({resources, 1}, series);
      pbf_writer scopes(resources, 2);
      {
        pbf_writer scope(scopes, 1);
        scope.add_string(1, "wick");
        scope.add_string(2, std::string(version()));
      }
      write_profile({scopes, 2}, id);
    }
    write_tables({request, 2});
    return bytes;
  }

 private:
  uint32_t string(const std::string& text) {
    const auto id = static_cast<uint32_t>(std::ranges::find(strings_, text) - strings_.begin());
    if (id == strings_.size()) strings_.push_back(text);
    return id;
  }

  uint32_t attribute(const std::string& key, StringId text) {
    const auto [known, is_new] = attribute_ids_.try_emplace({key, text}, attributes_.size() + 1);
    if (is_new)
      attributes_.emplace_back(keys_.contains(key) ? keys_[key] : keys_[key] = string(attribute_name(key)),
                               text);
    return known->second;
  }

  static void write_resource(pbf_writer resource, const Series& series) {
    for (const auto& [key, value] : series.labels) {
      pbf_writer pair(resource, 1);
      pair.add_string(1, resource_attribute_name(key, series.runs_in));
      pbf_writer(pair, 2).add_string(1, value);
    }
  }

  void write_type(pbf_writer type, const Column& column) {
    type.add_uint32(1, string(column.name));
    type.add_uint32(2, string(column.unit));
  }

  void write_profile(pbf_writer profile, const ProfileId& id) {
    // Pyroscope names a profile after its period's type, except that a count of samples with a period of CPU
    // time becomes `process_cpu`. It multiplies the two, so the period has to divide every value.
    const Column& column = rows_.columns[0];
    const bool is_counted = column == kColumns.cpu.column();
    int64_t period = rows_.period;
    if (is_counted)
      period = std::accumulate(rows_.values.begin(), rows_.values.end(), period, std::gcd<int64_t, int64_t>);
    write_type({profile, 1}, is_counted ? kColumns.samples.column() : column);
    write_type({profile, 5}, column);
    profile.add_fixed64(3, rows_.start.time_since_epoch().count());
    profile.add_uint64(4, rows_.duration.count());
    profile.add_int64(6, period);
    profile.add_bytes(7, reinterpret_cast<const char*>(id.data()), sizeof(id));
    for (size_t i = 0; i < rows_.samples.size(); ++i) {
      std::vector<uint32_t> attributes;
      for (const Label& label : rows_.label_sets[rows_.samples[i].labels])
        attributes.push_back(attribute(rows_.strings[label.key], label.text));
      pbf_writer row(profile, 2);
      row.add_uint32(1, rows_.samples[i].stack + 1);
      row.add_packed_uint32(2, attributes.begin(), attributes.end());
      const int64_t value = rows_.values[i] / (is_counted ? period : 1);
      row.add_packed_int64(4, &value, &value + 1);
    }
  }

  void write_mapping(pbf_writer row, const Mapping& mapping) {
    row.add_uint64(1, mapping.start);
    row.add_uint64(2, mapping.limit);
    row.add_uint64(3, mapping.file_offset);
    row.add_uint32(4, mapping.file);
    if (mapping.build_id == 0) return;
    const uint32_t build_id = attribute("process.executable.build_id.gnu", mapping.build_id);
    row.add_packed_uint32(5, &build_id, &build_id + 1);
  }

  static void write_location(pbf_writer row, const Location& location) {
    row.add_uint32(1, location.mapping + 1);
    row.add_uint64(2, location.address);
    for (const Line& line : location.lines) {
      pbf_writer nested(row, 3);
      nested.add_uint32(1, line.function + 1);
      nested.add_int64(2, line.line);
    }
  }

  void write_tables(pbf_writer tables) {
    for (const uint32_t table : {kMappings, kLocations, kFunctions, kLinks, kAttributes, kStacks})
      tables.add_message(table, "", 0);
    for (const Mapping& mapping : rows_.mappings) write_mapping({tables, kMappings}, mapping);
    for (const Location& location : rows_.locations) write_location({tables, kLocations}, location);
    for (const Function& function : rows_.functions) {
      pbf_writer row(tables, kFunctions);
      row.add_uint32(1, function.name);
      row.add_uint32(2, function.system_name);
      row.add_uint32(3, function.file);
      row.add_int64(4, function.start_line);
    }
    for (std::vector<LocationId> stack : rows_.stacks) {
      for (LocationId& location : stack) ++location;
      pbf_writer(tables, kStacks).add_packed_uint32(1, stack.begin(), stack.end());
    }
    for (const auto& [key, text] : attributes_) {
      pbf_writer pair(tables, kAttributes);
      pair.add_uint32(1, key);
      pbf_writer(pair, 2).add_string(1, strings_[text]);
    }
    for (const std::string& text : strings_) tables.add_string(kStrings, text);
  }

  const Profile& rows_;
  std::vector<std::string> strings_;
  std::map<std::string, uint32_t> keys_;
  std::vector<std::pair<uint32_t, StringId>> attributes_;
  absl::flat_hash_map<std::pair<std::string, StringId>, uint32_t> attribute_ids_;
};

Encoded encode_otlp(const Series& series, const Profile& rows, const ProfileId& id) {
  const std::string bytes = OtlpWriter(rows).write(series, id);
  return {gzip(bytes), bytes.size()};
}

std::string otlp_rejection(std::string_view reply) {
  try {
    constexpr auto kNested = protozero::pbf_wire_type::length_delimited;
    protozero::pbf_reader response(reply.data(), reply.size());
    if (!response.next(1, kNested)) return "";
    protozero::pbf_reader rejected = response.get_message();  // A partial success: a count and a reason.
    protozero::pbf_reader reason = rejected;
    if (!rejected.next(1, protozero::pbf_wire_type::varint) || rejected.get_int64() == 0) return "";
    return "rejected: " + (reason.next(2, kNested) ? reason.get_string() : "");
  } catch (const protozero::exception&) {
    return "";
  }
}

}  // namespace

const Protocol& otlp_protocol() {
  static const Protocol protocol{"otlp",
                                 "/v1development/profiles",
                                 {"Content-Type: application/x-protobuf", "Content-Encoding: gzip"},
                                 encode_otlp,
                                 otlp_rejection,
                                 true};
  return protocol;
}

}  // namespace wick
