#include "daemon/kernel/refusal.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <gmock/gmock.h>

#include "daemon/kernel/programs.h"
#include "tests/support/environment.h"

// It needs the types that programs.h brings.
#include "bpf/sampler.skel.h"

namespace wick::test {
namespace {

TEST(Refusal, NamesWhatTheVerifiersLogBlames) {
  EXPECT_EQ(
      find_lack("4: <invalid CO-RE relocation>\nfailed to resolve CO-RE relocation <byte_off> [7] struct "
                "task_struct___subject.thread.sp (0:2:0 @ offset 16)\n"),
      "task_struct.thread.sp among its types");
  EXPECT_EQ(find_lack("9: (85) call bpf_loop#181\nunknown func bpf_loop#181\n"), "the helper bpf_loop");
  EXPECT_EQ(find_lack("program of this type cannot use helper bpf_get_stack#67\n"),
            "the helper bpf_get_stack");
  EXPECT_EQ(find_lack("9: (85) call unknown#181\ninvalid func unknown#181\n"), "BPF helper number 181");
  EXPECT_EQ(find_lack("prog 'on_waking': failed to find kernel BTF type ID of 'sched_waking': -3\n"),
            "the hook sched_waking");
  EXPECT_EQ(find_lack("map 'ring': failed to create: Invalid argument(-22)\n"),
            "the kind of BPF map that ring is");
}

TEST(Refusal, BlamesNothingForAFaultOfTheProgramOrALackOfMemory) {
  EXPECT_EQ(find_lack("9: (85) call bpf_loop#181\nR1 invalid mem access 'scalar'\n"), "");
  EXPECT_EQ(find_lack("map 'ring': failed to create: Cannot allocate memory(-12)\n"), "");
}

// Loads the program that finds each thread's CPU, as if `edit` had changed this kernel's types.
Result<> load_with_types(const std::function<void(btf*)>& edit) {
  const std::unique_ptr<btf, void (*)(btf*)> types(btf__load_vmlinux_btf(), btf__free);
  edit(types.get());
  uint32_t size = 0;
  const auto* bytes = static_cast<const char*>(btf__raw_data(types.get(), &size));
  const TempDir folder;
  const std::string path = folder.write("types", {bytes, size});

  quieten_libbpf();
  bpf_object_open_opts options;
  clear_options(options);
  options.btf_custom_path = path.c_str();
  const Skeleton skeleton(sampler_bpf::open(&options));
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton->obj) {
    bpf_program__set_autoload(program, program == skeleton->progs.find_target_cpus);
  }
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, skeleton->obj) {
    if (bpf_map__max_entries(map) == 0 && bpf_map__type(map) != BPF_MAP_TYPE_TASK_STORAGE)
      bpf_map__set_max_entries(map, 1);
  }
  return load_or_explain("it", [&] { return sampler_bpf::load(skeleton.get()); });
}

void rename_field(btf* types, const char* type_name, std::string_view from, const char* to) {
  const int name = btf__add_str(types, to);
  const btf_type* type = btf__type_by_id(types, btf__find_by_name_kind(types, type_name, BTF_KIND_STRUCT));
  for (btf_member& member : std::span(btf_members(type), btf_vlen(type))) {
    if (btf__name_by_offset(types, member.name_off) == from) member.name_off = name;
  }
}

TEST(Refusal, NamesAFieldThatAVendorHasRenamed) {
  WICK_NEEDS_ROOT();
  const Result<> loaded =
      load_with_types([](btf* types) { rename_field(types, "task_struct", "tgid", "group"); });
  ASSERT_FALSE(loaded);
  EXPECT_EQ(loaded.error().message, "the kernel refused it, since it lacks task_struct.tgid among its types");
}

TEST(Refusal, DoesNotComeWhereTheCpuIsInTheTaskAsInRhel9) {
  WICK_NEEDS_ROOT();
  const Result<> loaded = load_with_types([](btf* types) {
    rename_field(types, "thread_info", "cpu", "unused");
    rename_field(types, "task_struct", "wake_cpu", "cpu");
  });
  EXPECT_TRUE(loaded) << loaded.error().message;
}

}  // namespace
}  // namespace wick::test
