#include "runtimes/hotspot/worker/detect.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "bpf/runtimes/hotspot/layout.h"
#include "runtimes/exports.h"
#include "runtimes/hotspot/worker/vm_tables.h"

namespace wick {
namespace {

// The table names a field, but does not say what it means, and that has changed with most versions.
constexpr std::array kKnownVersions = {8U, 11U, 17U, 21U, 25U};

struct Wanted {
  int slot;
  std::string_view names;  // With spaces between them. The first that exists is taken.
  uint32_t since = 0;      // Earlier versions need not have it.
};

constexpr auto kFields = std::to_array<Wanted>({
    {WICK_BLOB_NAME, "CodeBlob::_name"},
    {WICK_BLOB_SIZE, "CodeBlob::_size"},
    {WICK_BLOB_HEADER_SIZE, "CodeBlob::_header_size"},
    {WICK_BLOB_FRAME_SIZE, "CodeBlob::_frame_size"},
    {WICK_BLOB_CODE, "CodeBlob::_code_begin CodeBlob::_code_offset"},
    {WICK_BLOB_MUTABLE_DATA, "CodeBlob::_mutable_data", 25},
    {WICK_BLOB_RELOCATION_SIZE, "CodeBlob::_relocation_size", 25},
    {WICK_NMETHOD_METHOD, "CompiledMethod::_method nmethod::_method"},
    {WICK_NMETHOD_COMPILE_ID, "nmethod::_compile_id"},
    {WICK_NMETHOD_ENTRY, "nmethod::_verified_entry_point nmethod::_verified_entry_offset"},
    {WICK_NMETHOD_DEOPT,
     "CompiledMethod::_deopt_handler_begin nmethod::_deopt_handler_offset nmethod::_deoptimize_offset"},
    {WICK_NMETHOD_DEOPT_OF_HANDLE,
     "CompiledMethod::_deopt_mh_handler_begin nmethod::_deopt_mh_handler_offset "
     "nmethod::_deoptimize_mh_offset"},
    {WICK_NMETHOD_ORIGINAL_PC, "nmethod::_orig_pc_offset"},
    {WICK_NMETHOD_SCOPES, "CompiledMethod::_scopes_data_begin nmethod::_scopes_data_offset"},
    {WICK_NMETHOD_PCS, "nmethod::_scopes_pcs_offset"},
    {WICK_NMETHOD_PCS_END, "nmethod::_dependencies_offset nmethod::_scopes_data_offset"},
    {WICK_NMETHOD_METADATA, "nmethod::_metadata_offset CodeBlob::_mutable_data"},
    {WICK_NMETHOD_IMMUTABLE_DATA, "nmethod::_immutable_data", 25},
    {WICK_METHOD_CONSTANT, "Method::_constMethod"},
    {WICK_CONSTANT_POOL, "ConstMethod::_constants"},
    {WICK_CONSTANT_CODE_SIZE, "ConstMethod::_code_size"},
    {WICK_CONSTANT_NAME, "ConstMethod::_name_index"},
    {WICK_CONSTANT_FLAGS, "ConstMethod::_flags ConstMethod::_flags._flags"},
    {WICK_POOL_CLASS, "ConstantPool::_pool_holder"},
    {WICK_SOURCE_FILE, "ConstantPool::_source_file_name_index InstanceKlass::_source_file_name_index"},
    {WICK_CLASS_NAME, "Klass::_name"},
    {WICK_SYMBOL_LENGTH, "Symbol::_length"},
    {WICK_SYMBOL_BODY, "Symbol::_body"},
    {WICK_HEAP_MEMORY, "CodeHeap::_memory"},
    {WICK_HEAP_SEGMENTS, "CodeHeap::_segmap"},
    {WICK_HEAP_SEGMENT_BITS, "CodeHeap::_log2_segment_size"},
    {WICK_SPACE_LOW, "VirtualSpace::_low"},
    {WICK_SPACE_LIMIT, "VirtualSpace::_high_boundary"},
    {WICK_ARRAY_DATA, "GrowableArray<int>::_data"},
    {WICK_QUEUE_BUFFER, "StubQueue::_stub_buffer"},
    {WICK_QUEUE_LIMIT, "StubQueue::_buffer_limit"},
    {WICK_QUEUE_END, "StubQueue::_queue_end"},
    {WICK_THREAD_OBJECT, "JavaThread::_threadObj"},
    {WICK_IS_COLLECTING, "CollectedHeap::_is_stw_gc_active CollectedHeap::_is_gc_active"},
});

constexpr auto kStaticFields = std::to_array<Wanted>({
    {WICK_CODE_HEAPS, "CodeCache::_heaps CodeCache::_heap"},
    {WICK_INTERPRETER, "AbstractInterpreter::_code"},
    {WICK_CALL_STUB_RETURN, "StubRoutines::_call_stub_return_address"},
    {WICK_OBJECT_BASE, "CompressedOops::_base CompressedOops::_narrow_oop._base Universe::_narrow_oop._base"},
    {WICK_OBJECT_SHIFT,
     "CompressedOops::_shift CompressedOops::_narrow_oop._shift Universe::_narrow_oop._shift"},
    {WICK_JAVA_HEAP, "Universe::_collectedHeap"},
});

constexpr auto kSymbols = std::to_array<Wanted>({
    {WICK_HAS_ALL_SCOPES, "DebugNonSafepoints"},
    {WICK_COMPRESSES_OBJECTS, "UseCompressedOops"},
    {WICK_COMPRESSES_CLASSES, "UseCompressedClassPointers"},
    {WICK_HAS_COMPACT_HEADERS, "UseCompactObjectHeaders"},
    {WICK_USES_ZGC, "UseZGC"},
    {WICK_USES_SHENANDOAH, "UseShenandoahGC"},
    {WICK_THREAD_NAME, "_ZN16java_lang_Thread12_name_offsetE"},
    {WICK_STRING_VALUE, "_ZN16java_lang_String13_value_offsetE"},
    {WICK_STRING_VALUE, "_ZN16java_lang_String12value_offsetE"},
    {WICK_STRING_CODER, "_ZN16java_lang_String13_coder_offsetE"},
    {WICK_STRING_CODER, "_ZN16java_lang_String12coder_offsetE"},
    {WICK_RETURN_BARRIER, "_ZN12StubRoutines19_cont_returnBarrierE"},
    {WICK_CONTINUATION_RETURN, "_ZN17ContinuationEntry10_return_pcE"},
    {WICK_CONTINUATION_TAIL, "_ZN28jdk_internal_vm_Continuation12_tail_offsetE"},
    {WICK_CHUNK_PARENT, "_ZN26jdk_internal_vm_StackChunk14_parent_offsetE"},
    {WICK_CHUNK_SP, "_ZN26jdk_internal_vm_StackChunk10_sp_offsetE"},
    {WICK_CHUNK_BOTTOM, "_ZN26jdk_internal_vm_StackChunk14_bottom_offsetE"},
    {WICK_CHUNK_STACK, "_ZN23InstanceStackChunkKlass16_offset_of_stackE"},
});

const VmTables::Field* find(const VmTables& tables, std::string_view names) {
  for (const absl::string_view name : absl::StrSplit(absl::string_view(names.data(), names.size()), ' ')) {
    if (const auto found = tables.fields.find(name); found != tables.fields.end()) return &found->second;
  }
  return nullptr;
}

// Up to Java 8, the number is HotSpot's own, and is worked out at the start.
uint32_t version_of(const ElfFile& file, const VmTables& tables) {
  if (find(tables, "CodeCache::_heap") != nullptr)
    return find(tables, "Method::_constMethod") != nullptr ? 8 : 7;
  const VmTables::Field* const major = find(tables, "Abstract_VM_Version::_vm_major_version");
  return major != nullptr ? number_at<uint32_t>(file, major->address) : 0;
}

// The ELF address of that text, or 0.
uint64_t find_text(const ElfFile& file, std::string_view text) {
  const Section constants = file.section(".rodata").value_or(Section{});
  if (constants.bytes.empty()) return 0;
  const auto* const found = static_cast<const uint8_t*>(
      ::memmem(constants.bytes.data(), constants.bytes.size(), text.data(), text.size()));
  return found != nullptr ? raw(constants.address) + (found - constants.bytes.data()) : 0;
}

// Returns whether it has all that it must have.
bool find_places(const ElfFile& file, const VmTables& tables, uint64_t base, wick_jvm_facts& jvm) {
  jvm.table = tables.address - base;
  for (const Wanted& wanted : kFields) {
    const VmTables::Field* const field = find(tables, wanted.names);
    if (field == nullptr && jvm.build.version >= wanted.since) return false;
    if (field != nullptr) jvm.rows[wanted.slot] = field->row;
  }
  for (const Wanted& wanted : kStaticFields) {
    const VmTables::Field* const field = find(tables, wanted.names);
    if (field == nullptr || field->address == 0) return false;
    jvm.variables[wanted.slot] = field->address - base;
  }
  const uint64_t adapter_name = find_text(file, "I2C/C2I adapters");
  if (adapter_name == 0) return false;
  jvm.variables[WICK_ADAPTER_NAME] = adapter_name - base;
  std::array<std::string_view, kSymbols.size()> names;
  std::ranges::transform(kSymbols, names.begin(), &Wanted::names);
  const std::vector<FoundSymbol> symbols = find_symbols(file, names);
  for (size_t i = 0; i < symbols.size(); ++i) {
    if (symbols[i].address != 0) jvm.variables[kSymbols[i].slot] = symbols[i].address - base;
  }
  for (const auto& [size, type] : {std::pair(&jvm.build.constant_method_size, "ConstMethod"),
                                   {&jvm.build.pool_size, "ConstantPool"},
                                   {&jvm.build.block_size, "HeapBlock"}}) {
    const auto found = tables.sizes.find(type);
    if (found == tables.sizes.end() || found->second == 0) return false;
    *size = found->second;
  }
  return true;
}

}  // namespace

std::optional<wick_runtime_facts> detect_hotspot(const ElfFile& file) {
  if (find_export(file, "gHotSpotVMStructs").address == 0) return std::nullopt;
  const uint64_t landmark = find_export(file, "JNI_CreateJavaVM").address;
  const std::optional<uint64_t> base = base_of_code(file, landmark);
  if (landmark == 0 || !base) return std::nullopt;
  const VmTables tables = read_vm_tables(file);
  const uint32_t version = version_of(file, tables);
  wick_runtime_facts facts{.landmark = static_cast<__u32>(landmark - *base)};
  wick_jvm_facts jvm{.build = {.version = static_cast<__u16>(version)}};
  if (std::ranges::count(kKnownVersions, version) == 0 || !find_places(file, tables, *base, jvm))
    facts.unknown_version = std::min<uint32_t>(version, UINT16_MAX) + 1;
  static_assert(sizeof(jvm) <= sizeof(facts.own));
  std::memcpy(facts.own, &jvm, sizeof(jvm));
  return facts;
}

}  // namespace wick
