#include "daemon/kernel/needs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace wick {
namespace {

struct Field {
  const char* type;
  const char* name;
  const char* meaning;
};

std::string with_option(std::string_view option) {
  return fmt::format("boot a kernel built with {}=y", option);
}

bool has_helper(const BtfTypes& kernel, std::string_view helper) {
  return kernel.has_enumerator("bpf_func_id", fmt::format("BPF_FUNC_{}", helper));
}

// What came with some version of Linux.
std::vector<std::string> find_missing_features(const BtfTypes& kernel) {
  std::vector<std::string> missing;
  for (const Field& field : {Field{"mm_struct", "mm_mt", "the maple tree of mappings"},
                             Field{"bpf_iter_link_info", "task", "BPF iterators over one thread"},
                             Field{"task_struct", "__state", "the field task_struct.__state"}}) {
    if (!kernel.has_field(field.type, field.name)) missing.emplace_back(field.meaning);
  }
  for (const char* helper :
       {"loop", "get_attach_cookie", "get_current_task_btf", "get_task_stack", "map_lookup_percpu_elem",
        "ringbuf_reserve", "task_pt_regs", "task_storage_get"}) {
    if (!has_helper(kernel, helper)) missing.push_back(fmt::format("bpf_{}", helper));
  }
  if (!kernel.has_enumerator("bpf_link_type", "BPF_LINK_TYPE_PERF_EVENT"))
    missing.emplace_back("BPF links to perf events");
  // Whether it is a preemption, the two tasks, and the first one's state.
  const std::string arguments = kernel.arguments_of("sched_switch");
  if (!arguments.empty() && !arguments.starts_with("nppn"))
    missing.emplace_back("a task's state as the fourth argument of sched_switch");
  return missing;
}

// What any version can be built without.
std::vector<std::string> find_missing_config(const BtfTypes& kernel) {
  std::vector<std::string> missing;
  if (kernel.arguments_of("sched_switch").empty()) missing.emplace_back("CONFIG_BPF_EVENTS");
  for (const Field& field :
       {Field{"task_struct", "cgroups", "CONFIG_CGROUPS"}, Field{"task_struct", "on_cpu", "CONFIG_SMP"},
        Field{"eventpoll", "rdllist", "CONFIG_EPOLL"}}) {
    if (!kernel.has_field(field.type, field.name)) missing.emplace_back(field.meaning);
  }
  return missing;
}

}  // namespace

Result<> check_needs(const BtfTypes& kernel) {
  std::vector<std::string> missing = find_missing_features(kernel);
  std::vector<std::string> fixes;
  if (!missing.empty()) fixes.emplace_back(kBootNewerKernel);
  if (const std::vector<std::string> config = find_missing_config(kernel); !config.empty()) {
    missing.insert(missing.end(), config.begin(), config.end());
    fixes.push_back(with_option(fmt::format("{}", fmt::join(config, "=y and "))));
  }
  if (missing.empty()) return {};
  return fail(fmt::format("this kernel lacks {}", fmt::join(missing, ", ")),
              fmt::format("{}", fmt::join(fixes, "; ")));
}

std::vector<MissingOption> find_missing_options(const BtfTypes& kernel) {
  std::vector<MissingOption> missing;
  if (!kernel.has_field("task_struct", "utask"))
    missing.push_back({"uprobes", "the heap and MPI cannot be traced", with_option("CONFIG_UPROBE_EVENTS")});
  if (!kernel.has_field("cfs_rq", "rq")) {
    missing.push_back({"group scheduling",
                       "time stolen by a hypervisor is not measured, and waits for a CPU are less exact",
                       with_option("CONFIG_FAIR_GROUP_SCHED")});
  }
  return missing;
}

}  // namespace wick
