#include "tests/runtimes/engines/made_up/jvm.h"

#include "bpf/runtimes/hotspot/step.h"

namespace wick::test {
namespace {

// A real JVM tells its offsets, so any will do.
constexpr uint16_t at(int field) { return field == WICK_HEAP_SEGMENTS ? 400 : 8 + 8 * field; }
constexpr uint16_t kHeader = 320;  // Of each structure.

constexpr int kSegmentBits = 7;
constexpr size_t kSegments = 64;
constexpr size_t kBlobSegments = 4;
constexpr uint16_t kBlockHeader = 16;
constexpr int kFrameBytes = 48;
constexpr int kBytecodes = 1000;
constexpr uint64_t kDeoptHandler = kHeader + 160;
constexpr uint64_t kField = 16;  // The first in a Java object.

}  // namespace

template <typename Number>
void MadeUpJvm::put(uint64_t object, wick_jvm_field field, std::type_identity_t<Number> number) {
  heap.put<Number>(object + at(field), number);
}

void MadeUpJvm::put_place(uint64_t blob, wick_jvm_field field, uint64_t address) {
  put(blob, field, version_ == 8 || version_ == 25 ? address - blob : address);
}

// Java 21 stands for a JVM without compressed pointers.
void MadeUpJvm::put_object(uint64_t address, uint64_t object) {
  heap.put(address, version_ == 21 ? object : (object - Heap::kStart) / 8);
}

MadeUpJvm::MadeUpJvm(uint16_t version) : MadeUpProcess("[java]"), version_(version) {
  jvm_.build = {version, kHeader, kHeader, kBlockHeader};
  const uint64_t table = heap.allocate(WICK_JVM_FIELDS * WICK_JVM_ROW_BYTES);
  jvm_.table = table - Heap::kStart;
  for (int field = 0; field <= WICK_IS_COLLECTING; ++field) {
    jvm_.rows[field] = field;
    heap.put(table + field * WICK_JVM_ROW_BYTES + WICK_JVM_ROW_OFFSET, at(field));
  }
  add_code_heap();

  interpreter_ = blob("Interpreter", 0) + kHeader;
  const uint64_t queue = heap.allocate(kHeader);
  put(queue, WICK_QUEUE_BUFFER, interpreter_);
  put(queue, WICK_QUEUE_LIMIT, 128);
  put(queue, WICK_QUEUE_END, 128);
  set(WICK_INTERPRETER, queue);
  set(WICK_JAVA_HEAP, heap.allocate(kHeader));
  set(WICK_OBJECT_BASE, Heap::kStart);
  set(WICK_OBJECT_SHIFT, 3);
  set(WICK_COMPRESSES_OBJECTS, version != 21 ? 1 : 0);
  set(WICK_COMPRESSES_CLASSES, 1);

  enter(blob("StubRoutines", 0) + kHeader + 16);
  set(WICK_CALL_STUB_RETURN, return_address_);
  const uint64_t wrapper = heap.allocate(8);
  heap.put(wrapper, thread("a-thread-with-a-long-name"));
  heap.put(fp_ + 8 * WICK_CALL_WRAPPER_SLOT, wrapper);
  sp_ -= 128;
}

void MadeUpJvm::set(wick_jvm_variable variable, uint64_t value) {
  const uint64_t place = heap.allocate(8);
  heap.put(place, value);
  jvm_.variables[variable] = place - Heap::kStart;
  std::memcpy(facts_.own, &jvm_, sizeof(jvm_));
}

void MadeUpJvm::add_code_heap() {
  code_ = heap.allocate(kSegments << kSegmentBits);
  segment_map_ = heap.add(std::string(kSegments, '\xff'));
  const uint64_t code_heap = heap.allocate(1024);
  put(code_heap + at(WICK_HEAP_MEMORY), WICK_SPACE_LOW, code_);
  put(code_heap + at(WICK_HEAP_MEMORY), WICK_SPACE_LIMIT, code_ + (kSegments << kSegmentBits));
  put(code_heap + at(WICK_HEAP_SEGMENTS), WICK_SPACE_LOW, segment_map_);
  put(code_heap, WICK_HEAP_SEGMENT_BITS, kSegmentBits);
  const uint64_t list = heap.allocate(kHeader);
  heap.put(list, 1);
  put(list, WICK_ARRAY_DATA, list + 8);
  heap.put(list + 8, code_heap);
  set(WICK_CODE_HEAPS, version_ == 8 ? code_heap : list);
}

uint64_t MadeUpJvm::thread(std::string_view name) {
  set(WICK_THREAD_NAME, kField);
  set(WICK_STRING_VALUE, kField);
  if (version_ != 8) set(WICK_STRING_CODER, kField + 8);
  std::string array(kField, 0);
  for (const char letter : name) array += version_ == 8 ? std::string{letter, 0} : std::string{letter};
  array[12] = static_cast<char>(name.size());
  const uint64_t string = heap.allocate(kField + 16);
  put_object(string + kField, heap.add(array));
  const uint64_t object = heap.allocate(kField + 8);
  put_object(object + kField, string);
  const uint64_t thread = heap.allocate(kHeader);
  heap.put(thread, object);  // Its handle.
  put(thread, WICK_THREAD_OBJECT, version_ > 11 ? thread : object);
  return thread;
}

std::string MadeUpJvm::unsigned5(uint32_t number) const {
  const uint32_t lowest = version_ >= 20 ? 1 : 0;
  const uint32_t singles = 192 - lowest;
  std::string bytes;
  for (; number >= singles && bytes.size() < 4; number = (number - singles) / 64)
    bytes += static_cast<char>(192 + (number - singles) % 64);
  return bytes + static_cast<char>(lowest + number);
}

uint64_t MadeUpJvm::symbol(std::string_view text) {
  const uint64_t symbol = heap.allocate(kHeader + text.size());
  put<uint16_t>(symbol, WICK_SYMBOL_LENGTH, text.size());
  heap.write(symbol + at(WICK_SYMBOL_BODY), text);
  return symbol;
}

uint64_t MadeUpJvm::method(std::string_view holder, std::string_view name, const std::vector<Line>& lines,
                           std::string_view file) {
  const uint64_t klass = heap.allocate(kHeader);
  put(klass, WICK_CLASS_NAME, symbol(holder));
  const uint64_t pool = heap.allocate(kHeader + 24);
  put(pool, WICK_POOL_CLASS, klass);
  heap.put(pool + kHeader + 8, symbol(name));
  heap.put(pool + kHeader + 16, symbol(file));
  put(version_ <= 11 ? klass : pool, WICK_SOURCE_FILE, 2);

  const auto with_sign = [this](int step) { return unsigned5(step >= 0 ? 2 * step : -2 * step - 1); };
  std::string table;
  Line last{};
  for (const Line& line : lines) {
    const Line step{line.bytecode - last.bytecode, line.line - last.line};
    const int byte = step.bytecode * 8 + step.line;
    const bool fits = step.bytecode >= 0 && step.line >= 0 && step.line < 8 && byte > 0 && byte < 0xff;
    table += fits ? std::string{static_cast<char>(byte)}
                  : '\xff' + with_sign(step.bytecode) + with_sign(step.line);
    last = line;
  }
  const uint64_t constant = heap.allocate(kHeader + kBytecodes + table.size());
  put(constant, WICK_CONSTANT_POOL, pool);
  put(constant, WICK_CONSTANT_CODE_SIZE, kBytecodes);
  put(constant, WICK_CONSTANT_NAME, 1);
  put(constant, WICK_CONSTANT_FLAGS, lines.empty() ? 0 : 1);
  heap.write(constant + kHeader + kBytecodes, table);
  const uint64_t method = heap.allocate(kHeader);
  put(method, WICK_METHOD_CONSTANT, constant);
  return method;
}

uint64_t MadeUpJvm::blob(std::string_view name, int frame_bytes) {
  const uint64_t blob = code_ + (segments_ << kSegmentBits) + kBlockHeader;
  for (size_t i = 0; i < kBlobSegments; ++i) heap.put<uint8_t>(segment_map_ + segments_++, i);
  put(blob, WICK_BLOB_NAME, heap.add(name));
  put(blob, WICK_BLOB_SIZE, (kBlobSegments << kSegmentBits) - kBlockHeader);
  put(blob, WICK_BLOB_FRAME_SIZE, frame_bytes / 8);
  put_place(blob, WICK_BLOB_CODE, blob + kHeader);
  return blob;
}

uint64_t MadeUpJvm::compile(uint64_t method, const std::vector<Safepoint>& safepoints) {
  const uint64_t code = blob("nmethod", kFrameBytes);
  put(code, WICK_BLOB_HEADER_SIZE, kHeader);
  put(code, WICK_NMETHOD_METHOD, method);
  put(code, WICK_NMETHOD_COMPILE_ID, segments_);
  put(code, WICK_NMETHOD_ENTRY, version_ < 25 ? code + kHeader : 0);
  put_place(code, WICK_NMETHOD_DEOPT, code + kDeoptHandler);
  put(code, WICK_NMETHOD_ORIGINAL_PC, 8);

  // A row without a scope stands at each end.
  const size_t row_bytes = (safepoints.size() + 2) * WICK_PC_ROW_BYTES;
  const uint64_t rows = heap.allocate(row_bytes);
  uint64_t row = rows;
  heap.put(row, UINT32_MAX);
  std::string scopes(1, '\xff');
  std::vector<uint64_t> methods;
  for (const Safepoint& safepoint : safepoints) {
    uint64_t caller = 0;
    for (auto call = safepoint.calls.rbegin(); call != safepoint.calls.rend(); ++call) {
      const size_t number = std::ranges::find(methods, call->method) - methods.begin();
      if (number == methods.size()) methods.push_back(call->method);
      const uint64_t sender = std::exchange(caller, scopes.size());
      scopes += unsigned5(sender) + unsigned5(number + 1) + unsigned5(call->bytecode + 1);
    }
    heap.put(row += WICK_PC_ROW_BYTES, caller << 32 | safepoint.offset);
  }
  heap.put(row + WICK_PC_ROW_BYTES, 1000);

  const uint64_t metadata = heap.add({reinterpret_cast<const char*>(methods.data()), 8 * methods.size()});
  const uint64_t data = version_ < 25 ? code : rows;
  put(code, WICK_NMETHOD_PCS, rows - data);
  put(code, WICK_NMETHOD_PCS_END, rows + row_bytes - data);
  if (version_ < 25) {
    put_place(code, WICK_NMETHOD_SCOPES, heap.add(scopes));
    put(code, WICK_NMETHOD_METADATA, metadata - code);
  } else {
    put(code, WICK_NMETHOD_IMMUTABLE_DATA, data);
    put(code, WICK_NMETHOD_SCOPES, heap.add(scopes) - data);
    put(code, WICK_BLOB_MUTABLE_DATA, metadata - 24);
    put(code, WICK_BLOB_RELOCATION_SIZE, 24);
  }
  return code;
}

void MadeUpJvm::put_interpreted_frame(uint64_t fp, const Call& call) {
  const wick_jvm jvm{.build = jvm_.build};
  const uint64_t bytecodes = wick_word_at(&Heap::kMemory, call.method + at(WICK_METHOD_CONSTANT)) + kHeader;
  heap.put(fp + 8 * WICK_CALLERS_SP_SLOT, fp + 16);
  heap.put(fp + 8 * WICK_SP_AT_CALL_SLOT, 0);
  heap.put(fp + 8 * WICK_METHOD_SLOT, call.method);
  heap.put(fp + 8 * wick_bytecode_slot(&jvm), bytecodes + call.bytecode);
  heap.put(fp + 8 * wick_bytecode_slot(&jvm) + 8, 2);  // Its locals.
}

void MadeUpJvm::interpret(const Call& call) {
  enter(interpreter_ + 64);
  put_interpreted_frame(fp_, call);
  sp_ -= 128;
}

void MadeUpJvm::run(uint64_t blob, uint32_t offset) {
  enter(blob + kHeader + offset);
  for (const uint64_t code : {return_address_ - 8, return_address_}) heap.put(code, kCall);
  sp_ -= kFrameBytes - 16;
  fp_ = 12345;  // Compiled code keeps anything there.
}

void MadeUpJvm::branch(uint64_t blob, uint32_t from, uint32_t to) {
#ifdef WICK_ARM64
  heap.put<uint32_t>(blob + kHeader + from, 0x54000000 | (to - from) << 3);
#else
  heap.put<uint16_t>(blob + kHeader + from, 0x830f);
  heap.put<uint32_t>(blob + kHeader + from + 2, to - from - 6);
#endif
}

uint64_t MadeUpJvm::run_stub(std::string_view name, bool has_frame) {
  const uint64_t stub = blob(name, has_frame ? kFrameBytes : 0);
  run(stub, 16);
  if (!has_frame) sp_ += kFrameBytes - 8;
  return stub;
}

uint64_t MadeUpJvm::call(uint64_t caller, uint32_t offset, uint64_t callee) {
  const uint64_t address = caller + kHeader + offset;
  heap.put<uint8_t>(address - 5, 0xe8);
  heap.put<uint32_t>(address - 4, callee + kHeader - address);
  return address;
}

void MadeUpJvm::point_fp_at_record() { fp_ = sp_ + kFrameBytes - 16; }

void MadeUpJvm::deoptimize(uint64_t blob) {
  heap.put(sp_ + 8, std::exchange(return_address_, blob + kDeoptHandler));
}

void MadeUpJvm::mount(const Call& outer, uint64_t blob, uint32_t offset) {
  set(WICK_CONTINUATION_TAIL, kField);
  set(WICK_CHUNK_PARENT, kField);
  set(WICK_CHUNK_SP, kField + 8);
  set(WICK_CHUNK_BOTTOM, kField + 12);
  set(WICK_CHUNK_STACK, kField + 16);
  const uint64_t chunk = heap.allocate(512);
  const uint64_t words = chunk + kField + 16;
  const uint64_t record = words + kFrameBytes;
  const uint64_t fp = record + 160;
  heap.put(words + 8, blob + kHeader + offset);
  heap.put(record, (fp - record) / 8);
  heap.put(record + 8, interpreter_ + 64);
  put_interpreted_frame(fp, outer);
  put_object(chunk + kField, version_ == 21 ? 0 : Heap::kStart);  // Null.
  heap.put<uint32_t>(chunk + kField + 8, 2);
  heap.put<uint32_t>(chunk + kField + 12, (fp + 24 - words) / 8);

  run(compile(method("jdk/internal/vm/Continuation", "enterSpecial"), {}), 16);
  set(WICK_CONTINUATION_RETURN, return_address_);
  const uint64_t continuation = heap.allocate(kField + 8);
  put_object(continuation + kField, chunk);
  heap.put(sp_ + 16, continuation);
  return_address_ = this->blob("StubRoutines", 0) + kHeader + 16;
  set(WICK_RETURN_BARRIER, return_address_);
}

void MadeUpJvm::fill() {
  const uint64_t main = method("app/Work", "main", {{0, 10}, {4, 11}, {300, 400}});
  const uint64_t outer = method("app/Work$$Lambda$7", "run", {{0, 20}, {8, 22}});
  const uint64_t inner = method("app/Work", "inner", {{0, 30}, {2, 31}});
  const uint64_t code = compile(outer, {{32, {{inner, 0}, {outer, 8}}}, {64, {{inner, 2}, {outer, 8}}}});
  interpret({main, 301});
  if (version_ >= 21) mount({main, 4}, code, 32);
  run(code, 32);
  deoptimize(code);
  run_stub("a stub");
  interpret({inner, 2});
  run(code, 64);
}

}  // namespace wick::test
