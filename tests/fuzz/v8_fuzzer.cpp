// V8's memory, from the steps through its frames to scripts' lines and WebAssembly's names.
#include "tests/fuzz/engine_walk.h"
#include "tests/runtimes/engines/made_up/v8.h"

namespace wick::test {

void fuzz(std::string_view input) { walk_damaged<MadeUpV8>(input, kV8Versions); }

}  // namespace wick::test
