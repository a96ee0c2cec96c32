// Asks a HotSpot JVM to write its perf map, as `jcmd PID Compiler.perfmap` does.
//
// A JVM opens its socket when it gets SIGQUIT while a certain file exists. The same signal ends any other
// process, and makes a JVM that refuses attaching print all its threads, so it is sent only where neither can
// happen. Everything runs with the JVM's own rights, inside its root.
#pragma once

#include "runtimes/perf_map/jvm_options.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {

// The map, or no descriptors if the JVM is not ready, cannot safely be asked, or fails. A file that is made
// for this has been deleted again. Can block, as read_facts() does.
OpenedFiles ask_for_perf_map(const ProcessFacts& jvm, const JvmOptions& options);

}  // namespace wick
