// A JVM's memory, from the preparation to the names of its frames.
#include "tests/fuzz/engine_walk.h"
#include "tests/runtimes/engines/made_up/jvm.h"

namespace wick::test {

void fuzz(std::string_view input) { walk_damaged<MadeUpJvm>(input, kJavaVersions); }

}  // namespace wick::test
