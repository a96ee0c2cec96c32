// How a JVM was started, as far as that can be told without disturbing it.
#pragma once

#include "runtimes/perf_map/process_facts.h"

namespace wick {

// Each is false where it is not certain.
struct JvmOptions {
  bool lacks_frame_pointer = false;
  bool accepts_attaching = false;
  bool is_too_old = false;  // To write a perf map.
};

// Can block, as read_facts() does.
JvmOptions read_jvm_options(const ProcessFacts& jvm);

}  // namespace wick
