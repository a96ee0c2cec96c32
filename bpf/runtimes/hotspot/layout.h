// Where HotSpot keeps what a step needs. Plain C, compiled into BPF and user space alike.
//
// libjvm.so exports a table of its fields, for debuggers. The file has their names, but most builds fill in
// the offsets only as they start. So the worker finds each field's row, and a process gives its value.
#pragma once

#include <linux/types.h>

enum wick_jvm_field {
  WICK_BLOB_NAME,
  WICK_BLOB_SIZE,
  WICK_BLOB_HEADER_SIZE,
  WICK_BLOB_FRAME_SIZE,
  WICK_BLOB_CODE,
  WICK_BLOB_MUTABLE_DATA,
  WICK_BLOB_RELOCATION_SIZE,
  WICK_NMETHOD_METHOD,
  WICK_NMETHOD_COMPILE_ID,
  WICK_NMETHOD_ENTRY,
  WICK_NMETHOD_DEOPT,
  WICK_NMETHOD_DEOPT_OF_HANDLE,
  WICK_NMETHOD_ORIGINAL_PC,
  WICK_NMETHOD_SCOPES,
  WICK_NMETHOD_PCS,
  WICK_NMETHOD_PCS_END,
  WICK_NMETHOD_METADATA,
  WICK_NMETHOD_IMMUTABLE_DATA,
  WICK_METHOD_CONSTANT,
  WICK_CONSTANT_POOL,
  WICK_CONSTANT_CODE_SIZE,
  WICK_CONSTANT_NAME,
  WICK_CONSTANT_FLAGS,
  WICK_POOL_CLASS,
  WICK_SOURCE_FILE,  // Of the class up to 11, and then of its pool.
  WICK_CLASS_NAME,
  WICK_SYMBOL_LENGTH,
  WICK_SYMBOL_BODY,
  WICK_HEAP_MEMORY,
  WICK_HEAP_SEGMENTS,
  WICK_HEAP_SEGMENT_BITS,
  WICK_SPACE_LOW,
  WICK_SPACE_LIMIT,
  WICK_ARRAY_DATA,
  WICK_QUEUE_BUFFER,
  WICK_QUEUE_LIMIT,
  WICK_QUEUE_END,
  WICK_THREAD_OBJECT,
  WICK_IS_COLLECTING,
  WICK_JVM_FIELDS = 40,
};

enum wick_jvm_variable {
  WICK_CODE_HEAPS,
  WICK_INTERPRETER,
  WICK_CALL_STUB_RETURN,
  WICK_OBJECT_BASE,
  WICK_OBJECT_SHIFT,
  WICK_JAVA_HEAP,
  WICK_ADAPTER_NAME,  // Only its place is used.
  // Only the symbol table has the rest, so they may be missing.
  WICK_HAS_ALL_SCOPES,
  WICK_COMPRESSES_OBJECTS,
  WICK_COMPRESSES_CLASSES,
  WICK_HAS_COMPACT_HEADERS,
  WICK_USES_ZGC,
  WICK_USES_SHENANDOAH,
  WICK_THREAD_NAME,
  WICK_STRING_VALUE,
  WICK_STRING_CODER,
  WICK_RETURN_BARRIER,
  WICK_CONTINUATION_RETURN,
  WICK_CONTINUATION_TAIL,
  WICK_CHUNK_PARENT,
  WICK_CHUNK_SP,
  WICK_CHUNK_BOTTOM,
  WICK_CHUNK_STACK,
  WICK_JVM_VARIABLES = 24,
};

#define WICK_JVM_ROW_BYTES 48
#define WICK_JVM_ROW_OFFSET 32

// What does not differ between processes.
struct wick_jvm_build {
  __u16 version;
  __u16 constant_method_size;
  __u16 pool_size;
  __u16 block_size;
};

// Places count from where the file is mapped.
struct wick_jvm_facts {
  struct wick_jvm_build build;
  __u32 table;
  __u32 variables[WICK_JVM_VARIABLES];  // 0 if it has none.
  __u16 rows[WICK_JVM_FIELDS];          // Row 0 stands for a field that it lacks.
};

#define WICK_MOST_CODE_HEAPS 3

struct wick_code_heap {
  __u64 low;
  __u64 size;
  __u64 segments;
};

// What a wick_jvm begins with.
struct wick_jvm_shapes {
  __u64 words[(sizeof(struct wick_jvm_build) + WICK_JVM_FIELDS * sizeof(__u16)) / sizeof(__u64)];
};

struct wick_jvm {
  struct wick_jvm_build build;
  __u16 at[WICK_JVM_FIELDS];
  struct wick_code_heap heaps[WICK_MOST_CODE_HEAPS];
  __u64 interpreter;
  __u32 interpreter_size;
  __u8 segment_bits;
  __u8 has_all_scopes;
  __u8 compresses_objects;
  __u8 object_shift;
  __u64 call_stub_return;
  __u64 object_base;
  __u64 is_collecting;  // Its address.
  __u64 return_barrier;
  __u64 continuation_return;
  __u64 adapter_name;
  __u8 has_colored_pointers;
  __u8 collects_concurrently;
  __u8 array_length;
  __u8 array_data;
  // Offsets in Java objects.
  __u16 thread_name;
  __u16 string_value;
  __u16 string_coder;
  __u16 continuation_tail;
  __u16 chunk_parent;
  __u16 chunk_sp;
  __u16 chunk_bottom;
  __u16 chunk_stack;
};
