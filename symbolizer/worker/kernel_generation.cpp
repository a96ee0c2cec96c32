#include "symbolizer/worker/kernel_generation.h"

#include <algorithm>
#include <string>

#include "base/fd.h"

namespace wick {

uint64_t kernel_code_fingerprint(std::string_view modules) {
  std::string identity;
  // "ext4 1007616 1 - Live 0xffffffffc0a00000"
  while (!modules.empty()) {
    const std::string_view line = modules.substr(0, modules.find('\n'));
    modules.remove_prefix(std::min(modules.size(), line.size() + 1));
    identity.append(line.substr(0, line.find(' ')))
        .append(line.substr(std::min(line.size(), line.rfind(" 0x"))));
  }
  return std::hash<std::string>()(identity);
}

uint64_t read_kernel_generation() {
  // A kernel without module support has no such file.
  return kernel_code_fingerprint(read_file("/proc/modules", size_t{16} << 20).value_or(""));
}

}  // namespace wick
