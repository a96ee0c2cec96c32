// OTLP profiles as of protocol 1.10, whose messages are in development and have been renumbered before.
//
// Entry 0 of every table is empty, so an id of the profile becomes the index after it. Strings keep their
// ids.
#include <absl/container/flat_hash_map.h>

#include <numeric>
#include <protozero/pbf_builder.hpp>
#include <protozero/pbf_message.hpp>

#include "base/version.h"
#include "cli/push/protocols.h"
#include "profile/pprof/gzip.h"

namespace wick {
namespace {

using protozero::pbf_builder;

enum class Export : uint32_t { resource_profiles = 1, dictionary = 2 };
enum class Resources : uint32_t { resource = 1, scope_profiles = 2 };
enum class Resource : uint32_t { attributes = 1 };
enum class KeyValue : uint32_t { key = 1, value = 2 };
enum class AnyValue : uint32_t { string = 1 };
enum class Scopes : uint32_t { scope = 1, profiles = 2 };
enum class Scope : uint32_t { name = 1, version = 2 };
enum class Header : uint32_t {
  sample_type = 1,
  samples = 2,
  time = 3,
  duration = 4,
  period_type = 5,
  period = 6,
  id = 7
};
enum class Type : uint32_t { name = 1, unit = 2 };
enum class Row : uint32_t { stack = 1, attributes = 2, values = 4 };
enum class Tables : uint32_t {
  mappings = 1,
  locations = 2,
  functions = 3,
  links = 4,
  strings = 5,
  attributes = 6,
  stacks = 7
};
enum class MappingRow : uint32_t { start = 1, limit = 2, file_offset = 3, file = 4, attributes = 5 };
enum class LocationRow : uint32_t { mapping = 1, address = 2, lines = 3 };
enum class LineRow : uint32_t { function = 1, line = 2 };
enum class FunctionRow : uint32_t { name = 1, system_name = 2, file = 3, start_line = 4 };
enum class StackRow : uint32_t { locations = 1 };
enum class Response : uint32_t { partial_success = 1 };
enum class PartialSuccess : uint32_t { rejected = 1, message = 2 };

// OpenTelemetry's semantic conventions, where they have a name.
std::string attribute_name(const std::string& label) {
  static const std::map<std::string, std::string> names{{"service_name", "service.name"},
                                                        {"host", "host.name"},
                                                        {"container", "container.id"},
                                                        {"pod", "k8s.pod.uid"},
                                                        {"thread", "thread.name"}};
  const auto known = names.find(label);
  return known == names.end() ? label : known->second;
}

class OtlpWriter {
 public:
  explicit OtlpWriter(const Profile& rows) : rows_(rows), strings_(rows.strings) {}

  std::string write(const Series& series, const ProfileId& id) {
    std::string bytes;
    pbf_builder<Export> request(bytes);
    {
      pbf_builder<Resources> resources(request, Export::resource_profiles);
      write_resource({resources, Resources::resource}, series);
      pbf_builder<Scopes> scopes(resources, Resources::scope_profiles);
      {
        pbf_builder<Scope> scope(scopes, Scopes::scope);
        scope.add_string(Scope::name, "wick");
        scope.add_string(Scope::version, std::string(version()));
      }
      write_profile({scopes, Scopes::profiles}, id);
    }
    write_tables({request, Export::dictionary});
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

  static void write_resource(pbf_builder<Resource> resource, const Series& series) {
    for (const auto& [key, value] : series.labels) {
      pbf_builder<KeyValue> pair(resource, Resource::attributes);
      pair.add_string(KeyValue::key, attribute_name(key));
      pbf_builder<AnyValue>(pair, KeyValue::value).add_string(AnyValue::string, value);
    }
  }

  void write_type(pbf_builder<Type> type, const Column& column) {
    type.add_uint32(Type::name, string(column.name));
    type.add_uint32(Type::unit, string(column.unit));
  }

  void write_profile(pbf_builder<Header> profile, const ProfileId& id) {
    // Pyroscope names a profile after its period's type, except that a count of samples with a period of CPU
    // time becomes `process_cpu`. It multiplies the two, so the period has to divide every value.
    const Column& column = rows_.columns[0];
    const bool is_counted = column == Column{"cpu", "nanoseconds"};
    int64_t period = rows_.period;
    if (is_counted)
      period = std::accumulate(rows_.values.begin(), rows_.values.end(), period, std::gcd<int64_t, int64_t>);
    write_type({profile, Header::sample_type}, is_counted ? Column{"samples", "count"} : column);
    write_type({profile, Header::period_type}, column);
    profile.add_fixed64(Header::time, rows_.start.time_since_epoch().count());
    profile.add_uint64(Header::duration, rows_.duration.count());
    profile.add_int64(Header::period, period);
    profile.add_bytes(Header::id, reinterpret_cast<const char*>(id.data()), sizeof(id));
    for (size_t i = 0; i < rows_.samples.size(); ++i) {
      std::vector<uint32_t> attributes;
      for (const Label& label : rows_.label_sets[rows_.samples[i].labels])
        attributes.push_back(attribute(rows_.strings[label.key], label.text));
      pbf_builder<Row> row(profile, Header::samples);
      row.add_uint32(Row::stack, rows_.samples[i].stack + 1);
      row.add_packed_uint32(Row::attributes, attributes.begin(), attributes.end());
      const int64_t value = rows_.values[i] / (is_counted ? period : 1);
      row.add_packed_int64(Row::values, &value, &value + 1);
    }
  }

  void write_mapping(pbf_builder<MappingRow> row, const Mapping& mapping) {
    row.add_uint64(MappingRow::start, mapping.start);
    row.add_uint64(MappingRow::limit, mapping.limit);
    row.add_uint64(MappingRow::file_offset, mapping.file_offset);
    row.add_uint32(MappingRow::file, mapping.file);
    if (mapping.build_id == 0) return;
    const uint32_t build_id = attribute("process.executable.build_id.gnu", mapping.build_id);
    row.add_packed_uint32(MappingRow::attributes, &build_id, &build_id + 1);
  }

  static void write_location(pbf_builder<LocationRow> row, const Location& location) {
    row.add_uint32(LocationRow::mapping, location.mapping + 1);
    row.add_uint64(LocationRow::address, location.address);
    for (const Line& line : location.lines) {
      pbf_builder<LineRow> nested(row, LocationRow::lines);
      nested.add_uint32(LineRow::function, line.function + 1);
      nested.add_int64(LineRow::line, line.line);
    }
  }

  void write_tables(pbf_builder<Tables> tables) {
    for (const Tables table : {Tables::mappings, Tables::locations, Tables::functions, Tables::links,
                               Tables::attributes, Tables::stacks})
      tables.add_message(table, "", 0);
    for (const Mapping& mapping : rows_.mappings) write_mapping({tables, Tables::mappings}, mapping);
    for (const Location& location : rows_.locations) write_location({tables, Tables::locations}, location);
    for (const Function& function : rows_.functions) {
      pbf_builder<FunctionRow> row(tables, Tables::functions);
      row.add_uint32(FunctionRow::name, function.name);
      row.add_uint32(FunctionRow::system_name, function.system_name);
      row.add_uint32(FunctionRow::file, function.file);
      row.add_int64(FunctionRow::start_line, function.start_line);
    }
    for (std::vector<LocationId> stack : rows_.stacks) {
      for (LocationId& location : stack) ++location;
      pbf_builder<StackRow>(tables, Tables::stacks)
          .add_packed_uint32(StackRow::locations, stack.begin(), stack.end());
    }
    for (const auto& [key, text] : attributes_) {
      pbf_builder<KeyValue> pair(tables, Tables::attributes);
      pair.add_uint32(KeyValue::key, key);
      pbf_builder<AnyValue>(pair, KeyValue::value).add_string(AnyValue::string, strings_[text]);
    }
    for (const std::string& text : strings_) tables.add_string(Tables::strings, text);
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
    protozero::pbf_message<Response> response(reply.data(), reply.size());
    if (!response.next(Response::partial_success, protozero::pbf_wire_type::length_delimited)) return "";
    protozero::pbf_message<PartialSuccess> count = response.get_message();
    protozero::pbf_message<PartialSuccess> reason = count;
    if (!count.next(PartialSuccess::rejected, protozero::pbf_wire_type::varint) || count.get_int64() == 0)
      return "";
    return "rejected: " + (reason.next(PartialSuccess::message, protozero::pbf_wire_type::length_delimited)
                               ? reason.get_string()
                               : "");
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
