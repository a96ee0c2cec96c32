// Recognises CPython, and finds where this build keeps what a walk of its frames reads. Plain C, compiled
// into BPF and user space alike.
#pragma once

#include "bpf/runtimes/interpreter/detection.h"

enum python_field {
  PYTHON_INTERPRETERS,
  PYTHON_INTERPRETER_NEXT,
  PYTHON_INTERPRETER_THREADS,
  PYTHON_THREAD_NEXT,
  PYTHON_THREAD_ID,     // A pthread_t.
  PYTHON_THREAD_FRAME,  // In 3.11 and 3.12 it leads to a _PyCFrame first.
  PYTHON_FRAME_PREVIOUS,
  PYTHON_FRAME_CODE,
  PYTHON_FRAME_INSTRUCTION,  // Up to 3.10 a number, and then an address.
  PYTHON_FRAME_OWNER,        // In 3.11, is_entry.
  PYTHON_CODE_FIRST_LINE,
  PYTHON_CODE_FILE,
  PYTHON_CODE_NAME,
  PYTHON_CODE_QUALIFIED_NAME,
  PYTHON_CODE_LINES,
  PYTHON_CODE_SIZE,  // From 3.11 its instructions follow.
  PYTHON_ASCII_SIZE,
  // From 3.14, a free-threaded build runs each thread on its own copy of the instructions.
  PYTHON_FRAME_COPY,
  PYTHON_CODE_COPIES,
  PYTHON_FIELDS,
};

// These are its own facts.
struct python_layout {
  __s64 runtime;  // _PyRuntime, from the base.
  __u16 offsets[PYTHON_FIELDS];
  __u8 minor;
  __u8 longer_header;  // By so many bytes, in each object of a free-threaded build.
};

#define PYTHON_FIRST_MINOR 9
#define PYTHON_VERSIONS 7

// From this version on, _PyRuntime begins with _Py_DebugOffsets: a cookie, the version, whether the build is
// free-threaded, and then offsets.
#define PYTHON_FIRST_WITH_OFFSETS 13
#define PYTHON_COOKIE 0x7970677562656478  // "xdebugpy"

// Up to 3.12 each field's offset, and then the word of _PyRuntime that holds it.
static const __u8 python_fields[PYTHON_VERSIONS][PYTHON_FIELDS] = {
    {32, 0, 8, 8, 176, 24, 24, 32, 104, 0, 40, 104, 112, 112, 120, 176, 48},
    {32, 0, 8, 8, 176, 24, 24, 32, 96, 0, 40, 104, 112, 112, 120, 176, 48},
    {40, 0, 16, 8, 152, 56, 48, 32, 56, 68, 72, 112, 120, 128, 136, 184, 48},
    {40, 0, 72, 8, 136, 56, 8, 0, 56, 70, 68, 112, 120, 128, 136, 192, 40},
    {5, 8, 9, 21, 24, 23, 29, 30, 31, 33, 39, 35, 36, 37, 38, 43, 70},
    {5, 8, 9, 24, 27, 26, 32, 33, 34, 36, 44, 40, 41, 42, 43, 48, 80, 38, 49},
    {5, 8, 9, 24, 30, 26, 40, 41, 42, 44, 52, 48, 49, 50, 51, 56, 92, 46, 57},
};

WICK_INLINE struct python_layout* python_layout_in(wick_detection* d) {
  return WICK_AS(struct python_layout, wick_facts_of(d)->own);
}

WICK_GLOBAL int python_find_offset(wick_detection* d, __u64 field) {
  if (!d) return 0;
  struct python_layout* layout = python_layout_in(d);
  field = wick_at_most(field, PYTHON_FIELDS - 1);
  const __u64 number =
      python_fields[wick_at_most(layout->minor - PYTHON_FIRST_MINOR, PYTHON_VERSIONS - 1)][field];
  const bool is_word = layout->minor >= PYTHON_FIRST_WITH_OFFSETS && number != 0;
  layout->offsets[field] = is_word ? wick_file_word(d, layout->runtime + 8 * number) : number;
  return 0;
}

// Before 3.11 nothing exports the version, and then its page may never have been touched. So each is told by
// a function that it brought.
WICK_INLINE __u32 python_version_by_exports(wick_detection* d) {
  if (WICK_FIND_EXPORT(d, "PyUnstable_Code_NewWithPosOnlyArgs")) return WICK_VERSION(3, 12);
  if (WICK_FIND_EXPORT(d, "Py_Version")) return WICK_VERSION(3, 11);
  if (WICK_FIND_EXPORT(d, "PyIter_Send")) return WICK_VERSION(3, 10);
  if (WICK_FIND_EXPORT(d, "PyCMethod_New")) return WICK_VERSION(3, 9);
  return WICK_FIND_EXPORT(d, "PyCode_NewWithPosOnlyArgs") ? WICK_VERSION(3, 8) : WICK_VERSION(3, 7);
}

WICK_INLINE enum wick_verdict python_detect(wick_detection* d) {
  if (!WICK_FIND_EVALUATOR(d, "_PyEval_EvalFrameDefault")) {
    const bool is_python_2 =
        WICK_FIND_EXPORT(d, "PyString_FromString") && WICK_FIND_EVALUATOR(d, "PyEval_EvalFrameEx");
    return is_python_2 ? wick_refuse_version(d, WICK_VERSION(2, 7)) : WICK_OTHER_FILE;
  }
  struct python_layout* layout = python_layout_in(d);
  layout->runtime = (__s64)WICK_FIND_EXPORT(d, "_PyRuntime");
  if (!layout->runtime) return wick_refuse_version(d, WICK_VERSION(3, 6));
  __u32 version = 0;
  if (wick_file_word(d, layout->runtime) == PYTHON_COOKIE) {
    version = wick_file_word(d, layout->runtime + 8) >> 16 & 0xffff;
    layout->longer_header = wick_file_word(d, layout->runtime + 16) ? 16 : 0;
  } else if (WICK_FIND_EXPORT(d, "PyDict_GetItemRef")) {  // It came with 3.13.
    return WICK_NOT_STARTED;
  } else {
    version = python_version_by_exports(d);
  }
  if (version - WICK_VERSION(3, PYTHON_FIRST_MINOR) >= PYTHON_VERSIONS)
    return wick_refuse_version(d, version);
  layout->minor = version & 0xff;
  for (int field = 0; field < PYTHON_FIELDS; field++) python_find_offset(d, field);

  struct wick_evaluator* evaluator = &wick_facts_of(d)->evaluator;
  if (layout->minor < 11) evaluator->flags = WICK_GROUP_FOR_EACH_CALL;
  if (layout->minor >= 12) {  // The trampolines of -X perf.
    evaluator->buffer_unit = 64 << 10;
    evaluator->return_slots = 1;
  }
  return WICK_OWN_FILE;
}
