#include "daemon/kernel/host.h"

#include <bpf/bpf.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <map>

#include "base/fd.h"
#include "daemon/kernel/lock_up.h"
#include "daemon/kernel/needs.h"

namespace wick {
namespace {

bool may_use_bpf() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  ::syscall(SYS_capget, &header, sets.data());
  const auto has = [&](int bit) { return (sets[CAP_TO_INDEX(bit)].effective & CAP_TO_MASK(bit)) != 0; };
  return has(CAP_SYS_ADMIN) || (has(CAP_BPF) && has(CAP_PERFMON));
}

// The first CPU's name, and its ids, since a name such as "Intel(R) Xeon(R) Processor" hides the design.
std::string describe_cpu() {
  std::map<std::string, std::string> fields;
  std::ifstream cpus("/proc/cpuinfo");
  for (std::string line; std::getline(cpus, line) && !line.empty();) {
    const size_t value = line.find(": ");
    if (value != std::string::npos)
      fields[line.substr(0, line.find_first_of("\t:"))] = line.substr(value + 2);
  }
  std::string text = fields["model name"];
  if (!text.empty()) text += ' ';
  if (fields.contains("CPU part"))
    return text + fmt::format("[implementer {} part {}]", fields["CPU implementer"], fields["CPU part"]);
  if (!fields.contains("vendor_id")) return fields["model name"];
  return text +
         fmt::format("[{} family {} model {}]", fields["vendor_id"], fields["cpu family"], fields["model"]);
}

}  // namespace

Result<> check_host() {
  if (!may_use_bpf()) {
    return fail(
        "profiling needs root, with CAP_SYS_ADMIN or else CAP_BPF and CAP_PERFMON, to load BPF programs",
        "run it with sudo; in a container or a systemd unit, also grant those capabilities");
  }
  return check_kernel(WICK_TRY(BtfTypes::read()));
}

Result<> check_kernel(const BtfTypes& types) {
  WICK_CHECK(check_needs(types));
  return check_lock_up(KernelBuild::running(), types);
}

// Lockdown hides the helper, so the verifier answers as it would to a faulty program.
Result<> check_lockdown() {
  const auto error_with = [](bpf_func_id helper) {
    constexpr uint8_t kSet = BPF_ALU64 | BPF_MOV | BPF_K;
    // helper(stack - 8, 8, 0); return 0;
    const auto program = std::to_array<bpf_insn>({{BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_10},
                                                  {BPF_ALU64 | BPF_ADD, BPF_REG_1, 0, 0, -8},
                                                  {kSet, BPF_REG_2, 0, 0, 8},
                                                  {kSet, BPF_REG_3},
                                                  {BPF_JMP | BPF_CALL, 0, 0, 0, helper},
                                                  {kSet, BPF_REG_0},
                                                  {BPF_JMP | BPF_EXIT}});
    const Fd loaded(bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, nullptr, "Dual BSD/GPL", program.data(),
                                  program.size(), nullptr));
    return loaded ? 0 : errno;
  };
  if (error_with(BPF_FUNC_probe_read_kernel) != EINVAL || error_with(BPF_FUNC_probe_read_user) != 0)
    return {};
  return fail("the kernel is in lockdown=confidentiality, which forbids BPF to read its memory",
              "boot with lockdown=integrity, which is enough for Secure Boot");
}

HostDescription describe_host() {
  utsname system{};
  ::uname(&system);
  return {system.nodename, system.release, describe_cpu()};
}

}  // namespace wick
