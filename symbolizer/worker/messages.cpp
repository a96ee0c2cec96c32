#include "symbolizer/worker/messages.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
// protozero asserts that a field has the wire type asked for, and here the other side chooses the type.
#define protozero_assert(condition) ((condition) ? void() : throw std::runtime_error("wrong type of field"))
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "bpf/python/layout.h"
#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/file_symbolizer.h"

namespace wick {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;

constexpr size_t kMaxSegments = 256;

enum RequestField : uint8_t {
  kKind = 1,
  kFileId,
  kPath,
  kPlaces,
  kGeneration,
  kTablesOnly,
  kMoreFollow,
  kHeap,
  kCache,
  kFilePages,
  kTableLimit,
  kWantsVariables,
  kName,
};
enum ReplyField : uint8_t {
  kWantsInDebugFolder = 1,
  kWantsInTargetRoot,
  kWantsKallsyms,
  kError,
  kLayout,
  kWords,
  kBuildId,
  kSegment,
  kSymbol,
  kOutgrewCache,
  kFunctionSites,
  kFacts,
  kDebugFile,
  kBounds,
  kBytes,
};
enum FactsField : uint8_t {
  kFactsBuildId = 1,
  kMachine,
  kHasCode,
  kTextAddress,
  kIsOfRelease,
  kFactsSegment
};
enum DebugFileField : uint8_t { kIsInDebugFolder = 1, kDebugPath };
enum BoundsField : uint8_t { kBoundsSymbol = 1, kRange, kHot, kCold };
enum RangeField : uint8_t { kRangeStart = 1, kRangeEnd, kRangeNumber };
enum SitesField : uint8_t { kSitesName = 1, kEntry, kIsEntryStepped, kReturns, kMemsets, kParts };
enum ErrorField : uint8_t { kMessage = 1, kFix, kCode };
enum SegmentField : uint8_t { kSegmentOffset = 1, kSegmentAddress, kSegmentSize };
enum SymbolField : uint8_t { kAddress = 1, kFrame };
enum FrameField : uint8_t { kFunction = 1, kSystemName, kFile, kLine, kStartLine };

void require(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

template <typename T>
void add_array(pbf_writer& writer, protozero::pbf_tag_type field, std::span<const T> values) {
  if (values.empty()) return;
  writer.add_bytes(field, reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

template <typename T>
std::vector<T> get_array(pbf_reader& reader) {
  const protozero::data_view bytes = reader.get_view();
  require(!bytes.empty() && bytes.size() % sizeof(T) == 0, "an array is cut short");
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

// Names end up on terminals and in logs.
std::string get_text(pbf_reader& reader) {
  const protozero::data_view bytes = reader.get_view();
  std::string text(bytes.data(), std::min(bytes.size(), kMaxNameBytes));
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  return text;
}

void add_symbol(pbf_writer& reply, const Symbolized& symbol) {
  pbf_writer writer(reply, kSymbol);
  writer.add_uint64(kAddress, symbol.address);
  for (const SourceFrame& frame : symbol.frames) {
    pbf_writer fields(writer, kFrame);
    fields.add_string(kFunction, frame.function);
    fields.add_string(kSystemName, frame.system_name);
    fields.add_string(kFile, frame.file);
    fields.add_uint32(kLine, frame.line);
    fields.add_uint32(kStartLine, frame.start_line);
  }
}

// Nested messages always carry all of their fields, in order.
pbf_reader& field(pbf_reader& reader, protozero::pbf_tag_type expected) {
  require(reader.next() && reader.tag() == expected, "a field is missing");
  return reader;
}

Error get_error(pbf_reader reader) {
  return {get_text(field(reader, kMessage)), get_text(field(reader, kFix)), field(reader, kCode).get_int32()};
}

std::string get_build_id(pbf_reader& reader) {
  std::string id = get_text(reader);
  require(id.find_first_not_of("0123456789abcdef") == std::string::npos, "a bad build id");
  return id;
}

void add_segment(pbf_writer& parent, protozero::pbf_tag_type tag, const Segment& segment) {
  pbf_writer writer(parent, tag);
  writer.add_uint64(kSegmentOffset, raw(segment.offset));
  writer.add_uint64(kSegmentAddress, raw(segment.address));
  writer.add_uint64(kSegmentSize, segment.size);
}

Segment get_segment(pbf_reader reader) {
  return {FileOffset{field(reader, kSegmentOffset).get_uint64()},
          ElfAddress{field(reader, kSegmentAddress).get_uint64()}, field(reader, kSegmentSize).get_uint64(),
          true};
}

SourceFrame get_frame(pbf_reader reader) {
  return {get_text(field(reader, kFunction)), get_text(field(reader, kSystemName)),
          get_text(field(reader, kFile)), field(reader, kLine).get_uint32(),
          field(reader, kStartLine).get_uint32()};
}

Symbolized get_symbol(pbf_reader reader) {
  Symbolized symbol{.address = field(reader, kAddress).get_uint64()};
  while (reader.next(kFrame)) {
    require(symbol.frames.size() < kMaxFramesPerAddress, "too many frames");
    symbol.frames.push_back(get_frame(reader.get_message()));
  }
  return symbol;
}

void add_sites(pbf_writer& reply, const FunctionSites& sites) {
  pbf_writer writer(reply, kFunctionSites);
  writer.add_uint32(kSitesName, sites.name);
  writer.add_uint32(kEntry, sites.entry);
  writer.add_bool(kIsEntryStepped, sites.is_entry_stepped);
  add_array<uint32_t>(writer, kReturns, sites.returns);
  add_array<uint32_t>(writer, kMemsets, sites.memsets);
  add_array<CodeRange>(writer, kParts, sites.parts);
}

FunctionSites get_sites(pbf_reader reader) {
  FunctionSites sites{field(reader, kSitesName).get_uint32(), field(reader, kEntry).get_uint32(),
                      field(reader, kIsEntryStepped).get_uint32() != 0};
  while (reader.next()) {
    if (reader.tag() == kReturns) {
      sites.returns = get_array<uint32_t>(reader);
    } else if (reader.tag() == kMemsets) {
      sites.memsets = get_array<uint32_t>(reader);
    } else {
      sites.parts = get_array<CodeRange>(reader);
    }
  }
  require(
      sites.returns.size() + sites.memsets.size() <= kMaxReturns && sites.parts.size() <= kMaxFunctionParts,
      "too large a function");
  return sites;
}

void add_facts(pbf_writer& reply, const ElfFacts& facts) {
  pbf_writer writer(reply, kFacts);
  writer.add_string(kFactsBuildId, facts.build_id);
  writer.add_uint32(kMachine, facts.machine);
  writer.add_bool(kHasCode, facts.has_code);
  writer.add_uint64(kTextAddress, facts.text_address);
  writer.add_bool(kIsOfRelease, facts.is_of_release);
  for (const Segment& segment : facts.segments) add_segment(writer, kFactsSegment, segment);
}

ElfFacts get_facts(pbf_reader reader) {
  ElfFacts facts{.build_id = get_build_id(field(reader, kFactsBuildId)),
                 .machine = field(reader, kMachine).get_uint32(),
                 .has_code = field(reader, kHasCode).get_uint32() != 0,
                 .text_address = field(reader, kTextAddress).get_uint64(),
                 .is_of_release = field(reader, kIsOfRelease).get_uint32() != 0};
  while (reader.next(kFactsSegment)) {
    require(facts.segments.size() < kMaxSegments, "too many segments");
    facts.segments.push_back(get_segment(reader.get_message()));
  }
  return facts;
}

DebugPath get_debug_file(pbf_reader reader) {
  const bool in_folder = field(reader, kIsInDebugFolder).get_uint32() != 0;
  return {in_folder ? DebugPath::Base::kDebugFolder : DebugPath::Base::kTargetRoot,
          get_text(field(reader, kDebugPath))};
}

void add_bounds(pbf_writer& reply, const FunctionBounds& bounds) {
  pbf_writer writer(reply, kBounds);
  const auto add_range = [&writer](BoundsField tag, const NumberedRange& range) {
    pbf_writer fields(writer, tag);
    fields.add_uint64(kRangeStart, range.start);
    fields.add_uint64(kRangeEnd, range.end);
    fields.add_uint32(kRangeNumber, range.number);
  };
  writer.add_string(kBoundsSymbol, bounds.symbol);
  add_range(kRange, bounds.range);
  for (const NumberedRange& range : bounds.hot) add_range(kHot, range);
  for (const NumberedRange& range : bounds.cold) add_range(kCold, range);
}

NumberedRange get_range(pbf_reader reader) {
  return {field(reader, kRangeStart).get_uint64(), field(reader, kRangeEnd).get_uint64(),
          field(reader, kRangeNumber).get_uint32()};
}

FunctionBounds get_bounds(pbf_reader reader) {
  FunctionBounds bounds{.symbol = get_text(field(reader, kBoundsSymbol))};
  bounds.range = get_range(field(reader, kRange).get_message());
  while (reader.next()) {
    std::vector<NumberedRange>& ranges = reader.tag() == kHot ? bounds.hot : bounds.cold;
    require(ranges.size() < kMaxNamesakes, "too many namesakes");
    ranges.push_back(get_range(reader.get_message()));
  }
  return bounds;
}

// Tables share one pool, so a position outside this one would read another file's rules.
void check_table(const UnwindTable& table) {
  const wick_table& layout = table.layout;
  require(layout.start == 0, "the table does not start at 0");
  require(layout.python == 0 || uint64_t{layout.python} + WICK_PYTHON_LAYOUT_WORDS <= table.words.size(),
          "Python's layout lies outside the table");
  if (layout.buckets == 0) return;
  const uint64_t rows = uint64_t{layout.index} + layout.buckets + 1;
  require(rows < table.words.size(), "the table's index lies outside it");
  const std::span<const uint32_t> words = table.words;
  const std::span<const uint32_t> index = words.subspan(layout.index, rows - layout.index);
  require(std::ranges::is_sorted(index) && index.front() > rows && index.back() <= words.size(),
          "the table's rows lie outside it");
  for (const uint32_t row : words.subspan(index.front() - 1, index.back() - index.front() + 1)) {
    require((row >> WICK_BUCKET_BITS) < layout.index / WICK_RULE_WORDS, "a row's rule does not exist");
  }
}

void get_reply_field(pbf_reader& reader, Reply& reply) {
  FileSymbols& file = reply.symbols;
  switch (reader.tag()) {
    case kWantsInDebugFolder:
      reply.wants_debug_file = {DebugPath::Base::kDebugFolder, get_text(reader)};
      break;
    case kWantsInTargetRoot:
      reply.wants_debug_file = {DebugPath::Base::kTargetRoot, get_text(reader)};
      break;
    case kWantsKallsyms:
      reply.wants_kallsyms = reader.get_uint32() != 0;
      break;
    case kError:
      reply.error = get_error(reader.get_message());
      break;
    case kLayout:
      reply.table.layout = get_array<wick_table>(reader).front();
      break;
    case kWords:
      reply.table.words = get_array<uint32_t>(reader);
      break;
    case kBuildId:
      file.build_id = get_build_id(reader);
      break;
    case kSegment:
      require(file.segments.size() < kMaxSegments, "too many segments");
      file.segments.push_back(get_segment(reader.get_message()));
      break;
    case kSymbol:
      require(file.symbols.size() < kMaxPlacesPerRequest, "too many symbols");
      file.symbols.push_back(get_symbol(reader.get_message()));
      break;
    case kOutgrewCache:
      reply.outgrew_cache = reader.get_uint32() != 0;
      break;
    case kFunctionSites:
      require(reply.functions.size() < kMaxFoundFunctions, "too many functions");
      reply.functions.push_back(get_sites(reader.get_message()));
      break;
    case kFacts:
      reply.facts = get_facts(reader.get_message());
      break;
    case kDebugFile:
      require(reply.debug_files.size() < 2, "too many debug files");
      reply.debug_files.push_back(get_debug_file(reader.get_message()));
      break;
    case kBounds:
      require(reply.bounds.size() < kMaxPlacesPerRequest, "too many functions");
      reply.bounds.push_back(get_bounds(reader.get_message()));
      break;
    case kBytes:
      reply.bytes = reader.get_string();
      break;
    default:
      require(false, "an unknown field");
  }
}

}  // namespace

std::string encode(const Request& request) {
  std::string message;
  pbf_writer writer(message);
  writer.add_uint32(kKind, static_cast<uint32_t>(request.kind));
  writer.add_uint64(kFileId, request.file_id);
  writer.add_string(kPath, request.path);
  writer.add_uint64(kGeneration, request.kernel_generation);
  writer.add_bool(kTablesOnly, request.symbol_tables_only);
  writer.add_bool(kMoreFollow, request.more_follow);
  writer.add_uint64(kHeap, request.room.heap);
  writer.add_uint64(kCache, request.room.cache);
  writer.add_uint64(kFilePages, request.room.file_pages);
  writer.add_uint64(kTableLimit, request.table_limit);
  writer.add_bool(kWantsVariables, request.wants_variables);
  add_array<uint64_t>(writer, kPlaces, request.places);
  for (const std::string& name : request.names) writer.add_string(kName, name);
  return message;
}

Result<Request> decode_request(std::string_view message) try {
  pbf_reader reader(message.data(), message.size());
  Request request;
  request.kind = static_cast<Request::Kind>(field(reader, kKind).get_uint32());
  request.file_id = field(reader, kFileId).get_uint64();
  request.path = field(reader, kPath).get_string();
  request.kernel_generation = field(reader, kGeneration).get_uint64();
  request.symbol_tables_only = field(reader, kTablesOnly).get_uint32() != 0;
  request.more_follow = field(reader, kMoreFollow).get_uint32() != 0;
  request.room = {field(reader, kHeap).get_uint64(), field(reader, kCache).get_uint64(),
                  field(reader, kFilePages).get_uint64()};
  request.table_limit = field(reader, kTableLimit).get_uint64();
  request.wants_variables = field(reader, kWantsVariables).get_uint32() != 0;
  while (reader.next()) {
    if (reader.tag() == kPlaces) {
      request.places = get_array<uint64_t>(reader);
    } else {
      request.names.push_back(reader.get_string());
    }
  }
  return request;
} catch (const std::exception& error) {
  return fail(std::string("malformed request: ") + error.what());
}

std::string encode(const Reply& reply) {
  std::string message;
  message.reserve(reply.table.words.size() * sizeof(uint32_t) + 256);  // Growing would triple a table.
  pbf_writer writer(message);
  if (const std::optional<DebugPath>& wanted = reply.wants_debug_file) {
    const bool in_folder = wanted->base == DebugPath::Base::kDebugFolder;
    writer.add_string(in_folder ? kWantsInDebugFolder : kWantsInTargetRoot, wanted->path);
  }
  if (reply.wants_kallsyms) writer.add_bool(kWantsKallsyms, true);
  if (reply.outgrew_cache) writer.add_bool(kOutgrewCache, true);
  if (reply.error) {
    pbf_writer fields(writer, kError);
    fields.add_string(kMessage, reply.error->message);
    fields.add_string(kFix, reply.error->fix);
    fields.add_int32(kCode, reply.error->code);
  }
  add_array<wick_table>(writer, kLayout, {&reply.table.layout, 1});
  add_array<uint32_t>(writer, kWords, reply.table.words);
  writer.add_string(kBuildId, reply.symbols.build_id);
  for (const Segment& segment : reply.symbols.segments) add_segment(writer, kSegment, segment);
  for (const Symbolized& symbol : reply.symbols.symbols) add_symbol(writer, symbol);
  for (const FunctionSites& sites : reply.functions) add_sites(writer, sites);
  if (reply.facts) add_facts(writer, *reply.facts);
  for (const DebugPath& place : reply.debug_files) {
    pbf_writer fields(writer, kDebugFile);
    fields.add_bool(kIsInDebugFolder, place.base == DebugPath::Base::kDebugFolder);
    fields.add_string(kDebugPath, place.path);
  }
  for (const FunctionBounds& bounds : reply.bounds) add_bounds(writer, bounds);
  if (!reply.bytes.empty()) writer.add_string(kBytes, reply.bytes);
  return message;
}

Result<Reply> decode_reply(std::string_view message) try {
  Reply reply;
  for (pbf_reader reader(message.data(), message.size()); reader.next();) get_reply_field(reader, reply);
  check_table(reply.table);
  return reply;
} catch (const std::exception& error) {
  return fail(std::string("malformed reply: ") + error.what());
}

}  // namespace wick
