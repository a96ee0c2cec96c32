// Any bytes as the output of `perf script`.
#include "profile/import/perf_script.h"
#include "tests/fuzz/imported.h"

namespace wick::test {

void fuzz(std::string_view input) {
  std::ignore = looks_like_perf_script(lines_of(input));
  check_line_parser(perf_script_parser, input);
}

}  // namespace wick::test
