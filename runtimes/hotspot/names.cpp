#include "runtimes/hotspot/names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/script_name.h"
#include "base/text.h"
#include "bpf/runtimes/hotspot/methods.h"
#include "runtimes/description.h"

namespace wick {
namespace {

// A generated class has an address or a serial number in its name, which would set the same code apart after
// each restart. It follows one of these.
constexpr auto kBeforeNumbers = std::to_array<std::string_view>(
    {"$$Lambda", "/$Proxy", "/GeneratedMethodAccessor", "/GeneratedConstructorAccessor", "CGLIB$$"});

std::string_view lasting_part(std::string_view name) {
  for (const std::string_view mark : kBeforeNumbers) {
    const size_t at = name.find(mark);
    if (at == std::string_view::npos) continue;
    const size_t end = at + mark.size();
    if (name.find_first_not_of("0123456789abcdefx$+", end) == std::string_view::npos)
      return name.substr(0, end);
  }
  return name.substr(0, name.find("+0x"));
}

// A wrong guess at a frame can lead to any memory, which must not get into a profile.
bool is_name(std::string_view text) {
  return std::ranges::none_of(text, [](char c) { return c == ';' || absl::ascii_iscntrl(c); });
}

SourceFrame stub(std::string_view text) {
  const std::string_view name = text.substr(0, text.find('\0'));
  const std::string function = "[" + printable(name.empty() ? "stub" : name) + "]";
  return {.function = function, .system_name = function};
}

size_t run_errand(const wick_jvm_errand& errand, const wick_process_memory& memory, std::span<uint8_t> room) {
  wick_walker w{.memory = &memory};
  std::memcpy(w.engine.own, &errand.shapes, sizeof(errand.shapes));
  if (errand.bytecodes[0] == WICK_IN_STUB) {
    if (wick_describe_stub(&w, errand.subject) == 0) return 0;
  } else {
    wick_open_constant_method(&w, errand.subject);
    // The sample may not have known how many there are.
    const auto checked = [&](int bytecode) {
      return std::cmp_less(bytecode, WICK_JVM_STEP(&w)->code_size) ? bytecode : WICK_NO_BYTECODE;
    };
    const uint32_t line = wick_find_line(&w, checked(errand.bytecodes[0]), checked(errand.bytecodes[1]));
    if (wick_describe_method(&w) == 0) return 0;
    w.step.description.words[0] = line;
  }
  const size_t size = std::min<size_t>(w.step.description.size, room.size());
  std::memcpy(room.data(), w.step.description.words, size);
  return size;
}

}  // namespace

size_t read_java_errand(Bytes description, const wick_process_memory& memory, std::span<uint8_t> room) {
  const auto errand = ByteReader(description).read<wick_jvm_errand>();
  const size_t size = run_errand(errand, memory, room);
  return size != 0 ? size : run_errand(errand, {static_cast<pid_t>(errand.pid)}, room);
}

std::vector<SourceFrame> name_java_frame(Bytes description, Bytes more, uint32_t line) {
  Description parts(description);
  if (parts.number() != 0) {
    if (more.empty()) return {};
    parts = Description(more);
    line = parts.number();
  }
  const auto first_line = static_cast<uint32_t>(parts.number());
  const std::string_view holder = parts.bytes();
  const std::string_view method = parts.bytes();
  if (method.empty()) return {stub(holder)};
  if (!is_name(holder) || !is_name(method)) return {};
  std::string function = std::string(lasting_part(holder)) + "." + std::string(method);
  std::ranges::replace(function, '/', '.');
  function = printable(function);
  // An engine for another language may put the text of a script there.
  std::string file(parts.bytes());
  if (!file.empty())
    file = printable(script_name(std::string(holder.substr(0, holder.rfind('/') + 1)) + file));
  return {{function, function, std::move(file), line, first_line}};
}

}  // namespace wick
