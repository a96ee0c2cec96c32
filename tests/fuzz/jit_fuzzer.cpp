// Perf maps and jitdumps. Reading one while it grows must give what reading it whole does.
#include <cstring>

#include "base/fd.h"
#include "runtimes/perf_map/worker/jit_file.h"
#include "symbolizer/symbols/demangle.h"
#include "tests/fuzz/fuzz.h"

namespace wick::test {
namespace {

// Whatever could be an address in either format, and a little past each.
std::vector<uint64_t> addresses_in(const std::string& input) {
  std::vector<uint64_t> addresses;
  for (size_t at = 0; at + sizeof(uint64_t) <= input.size() && addresses.size() < 512; ++at) {
    uint64_t address = 0;
    if (at == 0 || input[at - 1] == '\n') {
      address = std::strtoull(&input[at], nullptr, 16);
    } else if (input[at + 1] != 0 && input[at + 7] == 0) {
      std::memcpy(&address, &input[at], sizeof(address));
    }
    if (address != 0) addresses.insert(addresses.end(), {address, address + 9});
  }
  return addresses;
}

}  // namespace

void fuzz(std::string_view input) {
  const std::vector<uint64_t> addresses = addresses_in(std::string(input));
  const auto whole = JitFile().symbolize(memory_file(input).value().get(), addresses);

  JitFile growing;
  const Fd file = memory_file("").value();
  WICK_REQUIRE(write_all(file.get(), input.substr(0, input.size() / 2)));
  std::ignore = growing.symbolize(file.get(), addresses);
  WICK_REQUIRE(write_all(file.get(), input.substr(input.size() / 2)));
  const auto in_parts = growing.symbolize(file.get(), addresses);

  WICK_REQUIRE(whole.has_value() == in_parts.has_value());
  for (size_t i = 0; whole && i < addresses.size(); ++i) {
    WICK_REQUIRE((*whole)[i].frames == (*in_parts)[i].frames);
    for (const SourceFrame& frame : (*whole)[i].frames) {
      WICK_REQUIRE(!frame.function.empty());
      WICK_REQUIRE(std::max({frame.function.size(), frame.system_name.size(), frame.file.size()}) <=
                   kMaxNameBytes);
    }
  }
}

}  // namespace wick::test
