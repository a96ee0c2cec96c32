// Any bytes as V8's .cpuprofile.
#include "profile/import/cpuprofile.h"
#include "tests/fuzz/imported.h"

namespace wick::test {

void fuzz(std::string_view input) { check_imported(import_cpuprofile(input, input.size())); }

}  // namespace wick::test
