// The BTF of a kernel that has everything Wick looks for, less the names that a test leaves out.
#pragma once

#include <bpf/btf.h>

#include <set>
#include <string>

#include "daemon/kernel/btf_types.h"

namespace wick::test {

// `switch_arguments` are those of sched_switch, as BtfTypes::arguments_of gives them.
inline BtfTypes made_up_types(const std::set<std::string>& without = {},
                              const std::string& switch_arguments = "nppn") {
  using Names = std::initializer_list<const char*>;
  btf* types = btf__new_empty();
  const int number = btf__add_int(types, "int", 4, 0);
  const int pointer = btf__add_ptr(types, 0);
  const auto add_fields = [&](int id, Names fields) {
    for (const char* field : fields) {
      if (!without.contains(field)) btf__add_field(types, field, number, 0, 0);
    }
    return id;
  };
  const auto add_enum = [&](const char* name, const std::string& prefix, Names values) {
    btf__add_enum(types, name, 4);
    for (const char* value : values) {
      if (!without.contains(value)) btf__add_enum_value(types, (prefix + value).c_str(), 0);
    }
  };

  // As in Linux, the fields of mm_struct are in an unnamed member. Red Hat's replaced ones are too.
  const int unnamed = add_fields(btf__add_struct(types, nullptr, 4), {"mm_mt"});
  const int old_fields = add_fields(btf__add_struct(types, "old_fields", 4), {"hidden"});
  btf__add_struct(types, "mm_struct", 4);
  btf__add_field(types, nullptr, unnamed, 0, 0);
  btf__add_field(types, "old", old_fields, 0, 0);
  add_fields(btf__add_struct(types, "task_struct", 4), {"__state", "cgroups", "on_cpu", "utask"});
  add_fields(btf__add_struct(types, "eventpoll", 4), {"rdllist"});
  add_fields(btf__add_struct(types, "cfs_rq", 4), {"rq"});
  add_fields(btf__add_union(types, "bpf_iter_link_info", 4), {"map", "task"});
  add_enum("bpf_link_type", "BPF_LINK_TYPE_", {"ITER", "PERF_EVENT"});
  add_enum("bpf_func_id", "BPF_FUNC_",
           {"loop", "get_attach_cookie", "get_current_task_btf", "get_task_stack", "map_lookup_percpu_elem",
            "ringbuf_reserve", "task_pt_regs", "task_storage_get"});

  const int prototype = btf__add_func_proto(types, 0);
  for (const char letter : "p" + switch_arguments)
    btf__add_func_param(types, nullptr, letter == 'p' ? pointer : number);
  if (!without.contains("sched_switch"))
    btf__add_typedef(types, "btf_trace_sched_switch", btf__add_ptr(types, prototype));
  for (const char* function : {"__check_object_size", "copy_from_user_nofault"}) {
    if (!without.contains(function)) btf__add_func(types, function, BTF_FUNC_GLOBAL, prototype);
  }
  return BtfTypes(types);
}

}  // namespace wick::test
