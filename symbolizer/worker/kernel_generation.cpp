#include "symbolizer/worker/kernel_generation.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <vector>

#include "base/fd.h"
#include "symbolizer/symbols/kernel_symbols.h"

namespace wick {
namespace {

std::vector<uint32_t> loaded_bpf_programs() {
  std::vector<uint32_t> ids;
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  while (::syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &request, sizeof request) == 0) {
    ids.push_back(request.next_id);
    request.start_id = request.next_id;
  }
  return ids;
}

}  // namespace

uint64_t kernel_code_fingerprint(std::string_view modules, std::span<const uint32_t> bpf_program_ids) {
  std::string identity;
  // "ext4 1007616 1 - Live 0xffffffffc0a00000"
  while (!modules.empty()) {
    const std::string_view line = modules.substr(0, modules.find('\n'));
    modules.remove_prefix(std::min(modules.size(), line.size() + 1));
    identity.append(line.substr(0, line.find(' ')))
        .append(line.substr(std::min(line.size(), line.rfind(" 0x"))));
  }
  for (const uint32_t id : bpf_program_ids) identity.append(" ").append(std::to_string(id));
  return std::hash<std::string>()(identity);
}

bool is_lasting(const Symbolized& named) {
  if (named.address < kKernelModuleAddress) return true;
  if (named.frames.empty() || named.frames[0].file != "[bpf]") return false;
  return std::ranges::any_of(std::array{"_on_switch", "_on_waking", "_on_resume", "_on_resume_by_probe"},
                             [&](const char* hook) { return named.frames[0].function.ends_with(hook); });
}

uint64_t read_kernel_generation() {
  // A kernel without module support has no such file.
  return kernel_code_fingerprint(read_file("/proc/modules", size_t{16} << 20).value_or(""),
                                 loaded_bpf_programs());
}

}  // namespace wick
