// Any bytes as folded stacks, and as a file whose format has to be recognised.
#include "profile/import/folded.h"
#include "profile/import/import.h"
#include "profile/import/perf_data.h"
#include "profile/pprof/gzip.h"
#include "tests/fuzz/imported.h"

namespace wick::test {

void fuzz(std::string_view input) {
  check_line_parser(folded_parser, input);
  // A perf.data would be handed to perf.
  if (!is_gzip(input) && !is_perf_data(input) && is_foreign(input)) check_imported(import_profile(input));
}

}  // namespace wick::test
