// Any bytes as one of Go's text profiles, and as a dump of goroutines.
#include "profile/import/go_dump.h"
#include "profile/import/go_text.h"
#include "tests/fuzz/imported.h"

namespace wick::test {

void fuzz(std::string_view input) {
  check_line_parser(go_text_parser, input);
  check_line_parser(go_dump_parser, input);
}

}  // namespace wick::test
