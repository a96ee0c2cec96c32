// OTLP profiles as of protocol 1.10, whose messages are in development and have been renumbered before.
//
// Entry 0 of every table is empty, so an id of the profile becomes the index after it. Strings keep their
// ids.
//
// The same in code from protoc was no shorter, took 7% longer for a request and twice as long to compile, and
// its library would add 450 KB to the program.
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

enum class Export : uint32_t { kResourceProfiles = 1, kDictionary = 2 };
enum class Resources : uint32_t { kResource = 1, kScopeProfiles = 2 };
enum class Resource : uint32_t { kAttributes = 1 };
enum class KeyValue : uint32_t { kKey = 1, kValue = 2 };
enum class AnyValue : uint32_t { kString = 1 };
enum class Scopes : uint32_t { kScope = 1, kProfiles = 2 };
enum class Scope : uint32_t { kName = 1, kVersion = 2 };
enum class Header : uint32_t {
  kSampleType = 1,
  kSamples = 2,
  kTime = 3,
  kDuration = 4,
  kPeriodType = 5,
  kPeriod = 6,
  kId = 7
};
enum class Type : uint32_t { kName = 1, kUnit = 2 };
enum class Row : uint32_t { kStack = 1, kAttributes = 2, kValues = 4 };
enum class Tables : uint32_t {
  kMappings = 1,
  kLocations = 2,
  kFunctions = 3,
  kLinks = 4,
  kStrings = 5,
  kAttributes = 6,
  kStacks = 7
};
enum class MappingRow : uint32_t { kStart = 1, kLimit = 2, kFileOffset = 3, kFile = 4, kAttributes = 5 };
enum class LocationRow : uint32_t { kMapping = 1, kAddress = 2, kLines = 3 };
enum class LineRow : uint32_t { kFunction = 1, kLine = 2 };
enum class FunctionRow : uint32_t { kName = 1, kSystemName = 2, kFile = 3, kStartLine = 4 };
enum class StackRow : uint32_t { kLocations = 1 };
enum class Response : uint32_t { kPartialSuccess = 1 };
enum class PartialSuccess : uint32_t { kRejected = 1, kMessage = 2 };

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
      pbf_builder<Resources> resources(request, Export::kResourceProfiles);
      write_resource({resources, Resources::kResource}, series);
      pbf_builder<Scopes> scopes(resources, Resources::kScopeProfiles);
      {
        pbf_builder<Scope> scope(scopes, Scopes::kScope);
        scope.add_string(Scope::kName, "wick");
        scope.add_string(Scope::kVersion, std::string(version()));
      }
      write_profile({scopes, Scopes::kProfiles}, id);
    }
    write_tables({request, Export::kDictionary});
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
      pbf_builder<KeyValue> pair(resource, Resource::kAttributes);
      pair.add_string(KeyValue::kKey, attribute_name(key));
      pbf_builder<AnyValue>(pair, KeyValue::kValue).add_string(AnyValue::kString, value);
    }
  }

  void write_type(pbf_builder<Type> type, const Column& column) {
    type.add_uint32(Type::kName, string(column.name));
    type.add_uint32(Type::kUnit, string(column.unit));
  }

  void write_profile(pbf_builder<Header> profile, const ProfileId& id) {
    // Pyroscope names a profile after its period's type, except that a count of samples with a period of CPU
    // time becomes `process_cpu`. It multiplies the two, so the period has to divide every value.
    const Column& column = rows_.columns[0];
    const bool is_counted = column == Column{"cpu", "nanoseconds"};
    int64_t period = rows_.period;
    if (is_counted)
      period = std::accumulate(rows_.values.begin(), rows_.values.end(), period, std::gcd<int64_t, int64_t>);
    write_type({profile, Header::kSampleType}, is_counted ? Column{"samples", "count"} : column);
    write_type({profile, Header::kPeriodType}, column);
    profile.add_fixed64(Header::kTime, rows_.start.time_since_epoch().count());
    profile.add_uint64(Header::kDuration, rows_.duration.count());
    profile.add_int64(Header::kPeriod, period);
    profile.add_bytes(Header::kId, reinterpret_cast<const char*>(id.data()), sizeof(id));
    for (size_t i = 0; i < rows_.samples.size(); ++i) {
      std::vector<uint32_t> attributes;
      for (const Label& label : rows_.label_sets[rows_.samples[i].labels])
        attributes.push_back(attribute(rows_.strings[label.key], label.text));
      pbf_builder<Row> row(profile, Header::kSamples);
      row.add_uint32(Row::kStack, rows_.samples[i].stack + 1);
      row.add_packed_uint32(Row::kAttributes, attributes.begin(), attributes.end());
      const int64_t value = rows_.values[i] / (is_counted ? period : 1);
      row.add_packed_int64(Row::kValues, &value, &value + 1);
    }
  }

  void write_mapping(pbf_builder<MappingRow> row, const Mapping& mapping) {
    row.add_uint64(MappingRow::kStart, mapping.start);
    row.add_uint64(MappingRow::kLimit, mapping.limit);
    row.add_uint64(MappingRow::kFileOffset, mapping.file_offset);
    row.add_uint32(MappingRow::kFile, mapping.file);
    if (mapping.build_id == 0) return;
    const uint32_t build_id = attribute("process.executable.build_id.gnu", mapping.build_id);
    row.add_packed_uint32(MappingRow::kAttributes, &build_id, &build_id + 1);
  }

  static void write_location(pbf_builder<LocationRow> row, const Location& location) {
    row.add_uint32(LocationRow::kMapping, location.mapping + 1);
    row.add_uint64(LocationRow::kAddress, location.address);
    for (const Line& line : location.lines) {
      pbf_builder<LineRow> nested(row, LocationRow::kLines);
      nested.add_uint32(LineRow::kFunction, line.function + 1);
      nested.add_int64(LineRow::kLine, line.line);
    }
  }

  void write_tables(pbf_builder<Tables> tables) {
    for (const Tables table : {Tables::kMappings, Tables::kLocations, Tables::kFunctions, Tables::kLinks,
                               Tables::kAttributes, Tables::kStacks})
      tables.add_message(table, "", 0);
    for (const Mapping& mapping : rows_.mappings) write_mapping({tables, Tables::kMappings}, mapping);
    for (const Location& location : rows_.locations) write_location({tables, Tables::kLocations}, location);
    for (const Function& function : rows_.functions) {
      pbf_builder<FunctionRow> row(tables, Tables::kFunctions);
      row.add_uint32(FunctionRow::kName, function.name);
      row.add_uint32(FunctionRow::kSystemName, function.system_name);
      row.add_uint32(FunctionRow::kFile, function.file);
      row.add_int64(FunctionRow::kStartLine, function.start_line);
    }
    for (std::vector<LocationId> stack : rows_.stacks) {
      for (LocationId& location : stack) ++location;
      pbf_builder<StackRow>(tables, Tables::kStacks)
          .add_packed_uint32(StackRow::kLocations, stack.begin(), stack.end());
    }
    for (const auto& [key, text] : attributes_) {
      pbf_builder<KeyValue> pair(tables, Tables::kAttributes);
      pair.add_uint32(KeyValue::kKey, key);
      pbf_builder<AnyValue>(pair, KeyValue::kValue).add_string(AnyValue::kString, strings_[text]);
    }
    for (const std::string& text : strings_) tables.add_string(Tables::kStrings, text);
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
    if (!response.next(Response::kPartialSuccess, protozero::pbf_wire_type::length_delimited)) return "";
    protozero::pbf_message<PartialSuccess> count = response.get_message();
    protozero::pbf_message<PartialSuccess> reason = count;
    if (!count.next(PartialSuccess::kRejected, protozero::pbf_wire_type::varint) || count.get_int64() == 0)
      return "";
    return "rejected: " + (reason.next(PartialSuccess::kMessage, protozero::pbf_wire_type::length_delimited)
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
