#include "tests/runtimes/engines/made_up/v8.h"

#include "bpf/unwind/machine.h"
#include "runtimes/v8/worker/versions.h"

namespace wick::test {
namespace {

using namespace std::string_literals;

enum Type : uint16_t {
  kTwoBytes = 0,
  kOneByte = 8,
  kRope,
  kExternal,
  kSlice,
  kThin = 13,
  kOddball = 131,
  kOther = 200,
  kShared,
  kScript,
  kScope,
  kBytecodes,
  kStream,
};
enum FrameType : uint16_t { kExitFrame = 3, kWasmFrame, kWasmToJsFrame };

constexpr size_t kBytecodeCount = 16;
constexpr size_t kCodeBytes = 128;

#ifdef WICK_ARM64
constexpr uint32_t kPrologue = 0xa9bf7bfd;  // stp x29, x30, [sp, #-16]!
constexpr bool kIsArm64 = true;
#else
constexpr uint32_t kPrologue = 0xe5894855;  // push %rbp; mov %rsp,%rbp
constexpr bool kIsArm64 = false;
#endif

uint64_t small_integer(int64_t number) { return static_cast<uint64_t>(number) << 32; }

std::string varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::string sized(const std::string& bytes) { return varint(bytes.size()) + bytes; }

std::string words(const std::vector<uint64_t>& list) {
  return {reinterpret_cast<const char*>(list.data()), 8 * list.size()};
}

int64_t packed(const MadeUpV8::Position& position) {
  return int64_t{position.inlining + 1} << 31 | (position.source + 1) << 1;
}

}  // namespace

std::string wasm_module(const std::vector<std::pair<char, std::string>>& sections) {
  std::string bytes = "\0asm\1\0\0\0"s;
  for (const auto& [id, contents] : sections) bytes += id + sized(contents);
  return bytes;
}

std::string wasm_names(const std::vector<std::pair<uint32_t, std::string>>& functions) {
  std::string list = varint(functions.size());
  for (const auto& [number, name] : functions) list += varint(number) + sized(name);
  return sized("name") + '\0' + sized(sized("the module")) + '\1' + sized(list);
}

MadeUpV8::MadeUpV8(V8Version version) : MadeUpProcess("[js]") {
  const uint64_t state = heap.allocate(8);
  heap.put(state, wasm_maps_ = heap.allocate(1024));
  v8_ = {.at = layout_of_v8(version.major, version.minor, kIsArm64).value(),
         .types = {kShared, kScript, kScope, kBytecodes, kStream, kWasmFrame, kWasmToJsFrame},
         .bytecode_sizes = heap.add(std::string(3 * kBytecodeCount, 2)) - Heap::kStart,
         .wasm_state = state - Heap::kStart,
         .bytecode_count = kBytecodeCount};
  heap.allocate(512);  // So that no peek at anything else includes the sizes.
  std::memcpy(facts_.own, &v8_, sizeof(v8_));
}

uint64_t MadeUpV8::object(uint16_t type, size_t size) {
  const uint64_t map = heap.allocate(16);
  heap.put(map, map + 1);  // As the map of maps does.
  heap.put<uint16_t>(map + WICK_V8_TYPE_OF_MAP, type);
  const uint64_t object = heap.allocate(size) + 1;
  put(object, 0, map + 1);
  return object;
}

uint64_t MadeUpV8::string(uint16_t type, uint32_t length, std::string_view rest) {
  const uint64_t string = object(type, WICK_V8_STRING_DATA + rest.size());
  heap.put<uint32_t>(string - 1 + WICK_V8_STRING_LENGTH, length);
  heap.write(string - 1 + WICK_V8_STRING_DATA, rest);
  return string;
}

uint64_t MadeUpV8::string(std::string_view latin1) { return string(kOneByte, latin1.size(), latin1); }

uint64_t MadeUpV8::string(std::u16string_view units) {
  return string(kTwoBytes, units.size(), {reinterpret_cast<const char*>(units.data()), 2 * units.size()});
}

uint64_t MadeUpV8::external(std::string_view latin1) {
  return string(kExternal, latin1.size(), words({0, heap.add(latin1)}));
}

// The walk needs the length of neither, but for whether a name is empty.
uint64_t MadeUpV8::rope(uint64_t first, uint64_t second) { return string(kRope, 1, words({first, second})); }
uint64_t MadeUpV8::thin(uint64_t actual) { return string(kThin, 1, words({actual})); }

uint64_t MadeUpV8::slice(uint64_t whole, uint32_t first, uint32_t length) {
  return string(kSlice, length, words({whole, small_integer(first)}));
}

// It has its value as a number, which is NaN, and then as a string.
uint64_t MadeUpV8::undefined() { return string(kOddball, 0x7ff80000, words({string("undefined"), 0})); }

uint64_t MadeUpV8::array(std::string_view bytes) {
  const uint64_t array = object(kOther, WICK_V8_ARRAY_DATA + bytes.size());
  put(array, WICK_V8_ARRAY_LENGTH, small_integer(bytes.size()));
  heap.write(array - 1 + WICK_V8_ARRAY_DATA, bytes);
  return array;
}

uint64_t MadeUpV8::script(uint64_t name, uint64_t source, int lines_before) {
  const uint64_t script = object(kScript, 128);
  put(script, WICK_V8_SCRIPT_SOURCE, source);
  put(script, WICK_V8_SCRIPT_NAME, name);
  put(script, WICK_V8_SCRIPT_FIRST_LINE, small_integer(lines_before));
  put(script, WICK_V8_SCRIPT_ID, small_integer(++ids_));
  return script;
}

uint64_t MadeUpV8::function(uint64_t script, uint64_t name, int start, int end) {
  constexpr uint32_t kNamedFunction = 1 << 12 | 2;
  const uint64_t scope = object(kScope, 64);
  const bool has_positions_first = v8_.at.scope_has_positions_first != 0;
  heap.put<uint32_t>(scope - 1 + v8_.at.scope_flags, kNamedFunction);
  put(scope, 24, 0);  // Its locals.
  put(scope, has_positions_first ? 48 : 32, name);
  heap.write(scope - 1 + (has_positions_first ? 32 : 48), words({small_integer(start), small_integer(end)}));
  const uint64_t shared = object(kShared, 64);
  put(shared, v8_.at.shared_scope, scope);
  put(shared, v8_.at.shared_script, script);
  return shared;
}

uint64_t MadeUpV8::table(const std::vector<Position>& positions) {
  std::string bytes;
  Position last{-1, -1};
  for (const Position& position : positions) {
    const int64_t change = packed(position) - packed(last);
    bytes += varint((position.code - last.code) << v8_.at.position_flag_bits | 1) +
             varint(change >= 0 ? 2 * change : -2 * change - 1);
    last = position;
  }
  return array(bytes);
}

uint64_t MadeUpV8::bytecodes(const std::vector<Position>& positions) {
  const uint64_t bytecodes = object(kBytecodes, v8_.at.bytecodes_data + 32);
  put(bytecodes, v8_.at.bytecodes_positions, table(positions));
  heap.write(bytecodes - 1 + v8_.at.bytecodes_data, std::string(32, 9));
  return bytecodes;
}

uint64_t MadeUpV8::code(int kind, uint64_t data, uint64_t positions) {
  const uint64_t stream = object(kStream, v8_.at.stream_header + kCodeBytes + 32);
  const uint64_t code = v8_.at.stream_code != 0 ? object(kOther, 64) : stream;
  if (code != stream) put(stream, v8_.at.stream_code, code);
  put(code, v8_.at.code_data, data);
  put(code, v8_.at.code_positions, positions);
  heap.put<uint32_t>(code - 1 + v8_.at.code_flags, kind);
  heap.put<uint32_t>(code - 1 + v8_.at.code_size, kCodeBytes);
  const uint64_t instructions = stream - 1 + v8_.at.stream_header;
  if (code != stream) put(code, WICK_V8_CODE_INSTRUCTIONS, instructions);
  heap.write(instructions, words(std::vector(kCodeBytes / 8, kCall)));
  return instructions;
}

void MadeUpV8::enter_function(uint64_t address, uint64_t function, uint64_t bytecodes, uint64_t offset) {
  const uint64_t closure = object(kOther, 64);
  put(closure, v8_.at.function_shared, function);
  enter(address);
  for (const uint64_t word : {object(kOther, 8), closure, uint64_t{1}, bytecodes, offset, uint64_t{0}})
    push(word);
}

void MadeUpV8::enter_typed(uint64_t address, uint16_t type) {
  enter(address);
  push(2 * type);
  push(0);
}

void MadeUpV8::interpret(uint64_t function, const std::vector<Position>& positions, int bytecode) {
  enter_function(kOwnCode, function, bytecodes(positions),
                 small_integer(bytecode + v8_.at.bytecodes_data - 1));
}

void MadeUpV8::run_baseline(uint64_t function, const std::vector<Position>& positions, int offset) {
  const uint64_t data = bytecodes(positions);
  enter_function(code(v8_.at.baseline_kind, data, array(std::string(kCodeBytes / 8, 8))) + offset, function,
                 data, object(kOther, 8));
}

void MadeUpV8::run_optimised(uint64_t function, const std::vector<Position>& positions,
                             const std::vector<Inlining>& inlinings, int offset) {
  std::vector<uint64_t> literals;
  std::vector<uint64_t> rows;
  for (const Inlining& inlining : inlinings) {
    rows.insert(rows.end(), {static_cast<uint64_t>(packed(inlining.call)), literals.size()});
    literals.push_back(inlining.function | 2);  // A weak pointer.
  }
  const uint64_t wrapper = object(kOther, 16);
  put(wrapper, 8, function);
  std::vector<uint64_t> data(10);
  data[v8_.at.data_literals] = array(words(literals));
  data[v8_.at.data_id] = small_integer(++ids_);
  data[v8_.at.data_shared] = v8_.at.wraps_shared != 0 ? wrapper : function;
  data[v8_.at.data_inlinings] = array(words(rows));
  data[v8_.at.data_inlinings + 1] = small_integer(kExit);
  const uint64_t instructions = code(v8_.at.baseline_kind + 2, array(words(data)), table(positions));
  // One safepoint, with an exit, and a byte for each column.
  const uint64_t header = 1 | 1ULL << 32 | 1ULL << 36 | 1ULL << 39;
  heap.write(instructions + kCodeBytes + v8_.at.safepoints_count,
             words({header, kCallWithExit | (kExit + 1) << 16}));
  enter_function(instructions + offset, function, 0, 0);
}

void MadeUpV8::run_regexp() { enter_typed(code(v8_.at.regexp_kind, 0, 0) + 40, 0); }
void MadeUpV8::run_builtin() { enter_typed(kOwnCode, kExitFrame); }

uint64_t MadeUpV8::put_map(uint64_t place, uint64_t key) {
  const uint64_t node = heap.add(words({1, place, 0, 0, key, 0, 0}));
  heap.put(place + 8, node);
  return node + 40;
}

void MadeUpV8::run_wasm(std::string_view module, int function, bool is_new) {
  const uint64_t instructions = heap.allocate(kCodeBytes);
  heap.put(instructions, kPrologue);
  const uint64_t native = heap.allocate(1024);
  heap.write(put_map(wasm_maps_ += 48, instructions), words({instructions + kCodeBytes, native}));
  heap.put(native + 200, heap.add(words({heap.add(module), module.size()})));

  const uint64_t code = heap.add(words({native, instructions, 0, 0, 0, 0, 0, 0}));
  heap.put<uint32_t>(code + v8_.at.wasm_size, kCodeBytes);
  heap.put<int32_t>(code + v8_.at.wasm_index, function);
  if (is_new) {
    const uint64_t vector = heap.add(words({code}));
    heap.write(native + 400, words({vector, vector + 8}));
  } else {
    heap.put(put_map(native + 320, instructions), code);
  }
  enter_typed(instructions + 40, kWasmFrame);
}

void MadeUpV8::fill() {
  const uint64_t first = script(rope(string("/app/"), thin(string(u"\u03c0.js"))),
                                rope(string(u"one\ntwo\r\nthree\u2028four\n"), string("")));
  const uint64_t second = script(slice(string("x/app/b.jsx"), 1, 9), external("a\nb\nc\nd\n"), 10);
  const uint64_t inner = function(second, string("inner"));
  const std::string module = wasm_module({{1, "types"}, {0, wasm_names({{0, "zero"}, {1, "one"}})}});
  interpret(function(first, string("main")), {{0, 0}, {4, 4}}, 4);
  run_builtin();
  run_baseline(function(first, rope(string("base"), external("line"))), {{0, 0}, {4, 9}, {6, 15}}, 28);
  run_wasm(module, 0, false);
  run_wasm(module, 1, true);
  run_optimised(inner, {{0, 0}, {32, 4}, {48, 6}}, {}, kExit);
  run_regexp();
  run_optimised(function(first, string("")), {{0, 0}, {32, 6, 1}}, {{inner, {0, 15}}, {inner, {0, 2, 0}}},
                40);
}

}  // namespace wick::test
