#include "symbolizer/worker/messages.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "bpf/runtimes/shared.h"
#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/file_symbolizer.h"
#include "symbolizer/worker/channel.h"

namespace wick {
namespace {

constexpr size_t kMaxSegments = 256;

void require(bool condition, const char* otherwise) {
  if (!condition) throw std::runtime_error(otherwise);
}

// Sent as it lies in memory: a number, or a struct of numbers without padding.
template <typename T>
concept Plain = std::has_unique_object_representations_v<T> && !std::same_as<T, bool>;

// A vector, or a string of raw bytes, with the most elements that the reader takes.
template <typename Elements>
struct List {
  List(Elements& all, size_t at_most = kMaxMessageBytes) : elements(all), limit(at_most) {}
  Elements& elements;
  size_t limit;
};

// What is sent of each type, in order. `io` is the Writer or the Reader.

void fields(auto& io, Error& m) { io(m.message, m.fix, m.code); }
void fields(auto& io, DebugPath& m) { io(m.base, m.path); }
void fields(auto& io, Segment& m) { io(m.offset, m.address, m.size, m.executable); }
void fields(auto& io, NumberedRange& m) { io(m.start, m.end, m.number); }
void fields(auto& io, UnwindTable& m) { io(m.layout, List(m.words)); }
void fields(auto& io, SourceFrame& m) {
  io(m.function, m.system_name, m.file, m.line, m.start_line, m.discriminator, m.compiled_as);
}
void fields(auto& io, Symbolized& m) { io(m.address, List(m.frames, kMaxFramesPerAddress)); }

void fields(auto& io, FileSymbols& m) {
  io(m.build_id, List(m.segments, kMaxSegments), List(m.symbols, kMaxPlacesPerRequest));
}

void fields(auto& io, FunctionSites& m) {
  io(m.name, m.entry, m.is_entry_stepped, List(m.returns, kMaxReturns));
  io(List(m.memsets, kMaxReturns - m.returns.size()), List(m.parts, kMaxFunctionParts));
}

void fields(auto& io, ElfFacts& m) {
  io(m.build_id, List(m.segments, kMaxSegments), m.machine, m.has_code, m.text_address, m.is_of_release);
}

void fields(auto& io, FunctionBounds& m) {
  io(m.range, m.symbol, List(m.hot, kMaxNamesakes), List(m.cold, kMaxNamesakes));
}

void fields(auto& io, Request& m) {
  io(m.kind, m.file_id, m.path, m.is_debug_file, List(m.places), m.kernel_generation, m.symbol_tables_only,
     m.more_follow, m.room, m.table_limit, m.wants_variables, List(m.names));
}

// The table comes last, since a buffer that grew after it would triple its memory.
void fields(auto& io, Reply& m) {
  io(m.wants_debug_file, m.wants_kallsyms, m.error, m.symbols, List(m.functions, kMaxFoundFunctions), m.facts,
     List(m.debug_files, 2), List(m.bounds, kMaxPlacesPerRequest), List(m.bytes), m.outgrew_cache, m.table);
}

class Writer {
 public:
  void operator()(const auto&... values) { (write(values), ...); }

  std::string message;

 private:
  template <typename T>
  void write(const T& value) {
    if constexpr (Plain<T> || std::same_as<T, bool>) {
      message.append(reinterpret_cast<const char*>(&value), sizeof(value));
    } else {
      fields(*this, const_cast<T&>(value));
    }
  }

  void write(const std::string& text) { write(List(text)); }

  template <typename T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }

  template <typename Elements>
  void write(const List<Elements>& list) {
    write(static_cast<uint32_t>(list.elements.size()));
    if constexpr (Plain<typename Elements::value_type>) {
      message.append(reinterpret_cast<const char*>(list.elements.data()),
                     std::span(list.elements).size_bytes());
    } else {
      for (const auto& element : list.elements) write(element);
    }
  }
};

// Throws on a malformed message. It checks each count before it allocates for it.
class Reader {
 public:
  // Text that is not trusted is cut and loses its control characters: it ends up on terminals and in logs.
  template <typename Message>
  static Message read_all(std::string_view bytes, bool is_trusted) {
    Reader reader(bytes, is_trusted);
    auto message = reader.next<Message>();
    require(reader.rest_.empty(), "it goes on after its last field");
    return message;
  }

  void operator()(auto&&... values) { (read(values), ...); }

 private:
  Reader(std::string_view bytes, bool is_trusted) : rest_(bytes), is_trusted_(is_trusted) {}

  std::string_view take(size_t size) {
    require(size <= rest_.size(), "it is cut short");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  template <typename T>
  T next() {
    T value{};
    read(value);
    return value;
  }

  template <typename T>
  void read(T& value) {
    if constexpr (Plain<T>) {
      take(sizeof(value)).copy(reinterpret_cast<char*>(&value), sizeof(value));
    } else {
      fields(*this, value);
    }
  }

  void read(bool& value) { value = next<uint8_t>() != 0; }

  void read(DebugPath::Base& base) {
    base = next<bool>() ? DebugPath::Base::kTargetRoot : DebugPath::Base::kDebugFolder;
  }

  void read(std::string& text) {
    text = take(next<uint32_t>()).substr(0, is_trusted_ ? std::string::npos : kMaxNameBytes);
    if (!is_trusted_)
      std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
  }

  template <typename T>
  void read(std::optional<T>& value) {
    if (next<bool>()) value = next<T>();
  }

  template <typename Elements>
  void read(List<Elements>& list) {
    using Element = typename Elements::value_type;
    const size_t count = next<uint32_t>();
    require(count <= std::min(list.limit, rest_.size()), "a list is too long");
    if constexpr (Plain<Element>) {
      const std::string_view bytes = take(count * sizeof(Element));
      list.elements.resize(count);
      std::ranges::copy(bytes, reinterpret_cast<char*>(list.elements.data()));
    } else {
      list.elements.resize(count);
      for (Element& element : list.elements) read(element);
    }
  }

  std::string_view rest_;
  bool is_trusted_;
};

void check_build_id(const std::string& id) {
  require(id.find_first_not_of("0123456789abcdef") == std::string::npos, "a bad build id");
}

// Tables share one pool, so a position outside this one would read another file's rules.
void check_table(const UnwindTable& table) {
  const wick_table& layout = table.layout;
  require(layout.start == 0, "the table does not start at 0");
  require(layout.runtime == 0 ||
              layout.runtime + sizeof(wick_runtime_facts) / sizeof(uint32_t) <= table.words.size(),
          "a runtime's facts lie outside the table");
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

std::string encoded(const auto& message) {
  Writer writer;
  writer(message);
  return std::move(writer.message);
}

}  // namespace

std::string encode(const Request& request) { return encoded(request); }
std::string encode(const Reply& reply) { return encoded(reply); }

Result<Request> decode_request(std::string_view message) try {
  return Reader::read_all<Request>(message, true);
} catch (const std::exception& error) {
  return fail(std::string("malformed request: ") + error.what());
}

Result<Reply> decode_reply(std::string_view message) try {
  auto reply = Reader::read_all<Reply>(message, false);
  check_build_id(reply.symbols.build_id);
  if (reply.facts) check_build_id(reply.facts->build_id);
  check_table(reply.table);
  return reply;
} catch (const std::exception& error) {
  return fail(std::string("malformed reply: ") + error.what());
}

}  // namespace wick
