#include "daemon/window/bpf_symbols.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/fd.h"
#include "symbolizer/symbols/kernel_symbols.h"

namespace wick {
namespace {

// The lists have an entry for each function, and are empty if the program has gone or is interpreted.
struct Program {
  std::string name;
  uint32_t btf = 0;
  std::vector<uint64_t> starts;
  std::vector<uint32_t> lengths;
  std::vector<std::array<uint8_t, BPF_TAG_SIZE>> tags;
  std::vector<bpf_func_info> types;  // Zeros without BTF.
};

Program describe(uint32_t id) {
  const Fd fd(bpf_prog_get_fd_by_id(id));
  bpf_prog_info info{};
  uint32_t size = sizeof(info);
  if (!fd || bpf_obj_get_info_by_fd(fd.get(), &info, &size) != 0 || info.nr_jited_ksyms == 0) return {};
  const uint32_t count = info.nr_jited_ksyms;
  Program program{.name = info.name, .btf = info.btf_id};
  const auto room_in = [count](auto& list) {
    list.resize(count);
    return reinterpret_cast<uintptr_t>(list.data());
  };
  info = {.nr_jited_ksyms = count,
          .nr_jited_func_lens = count,
          .jited_ksyms = room_in(program.starts),
          .jited_func_lens = room_in(program.lengths),
          .func_info_rec_size = sizeof(bpf_func_info),
          .func_info = room_in(program.types),
          .nr_func_info = count,
          .nr_prog_tags = count,
          .prog_tags = room_in(program.tags)};
  if (bpf_obj_get_info_by_fd(fd.get(), &info, &size) != 0) return {};
  program.tags.front() = std::to_array(info.tag);  // The first function goes by that of the whole program.
  return program;
}

// As /proc/kallsyms spells them.
std::vector<std::string> function_names(const Program& program) {
  const std::unique_ptr<btf, decltype(&btf__free)> types(
      program.btf != 0 ? btf__load_from_kernel_by_id(program.btf) : nullptr, btf__free);
  std::vector<std::string> names;
  for (size_t i = 0; i < program.starts.size(); ++i) {
    const uint32_t type = program.types[i].type_id;
    std::string name = i == 0 ? program.name : "F";
    if (types && type != 0)
      name = btf__name_by_offset(types.get(), btf__type_by_id(types.get(), type)->name_off);
    names.push_back(
        fmt::format("bpf_prog_{:02x}{}{}", fmt::join(program.tags[i], ""), name.empty() ? "" : "_", name));
  }
  return names;
}

// 0 if there is none.
uint32_t program_after(uint32_t id) { return bpf_prog_get_next_id(id, &id) == 0 ? id : 0; }

}  // namespace

bool BpfSymbols::list_programs() {
  std::vector<uint32_t> loaded;
  for (uint32_t id = program_after(0); id != 0; id = program_after(id)) loaded.push_back(id);
  std::erase_if(functions_,
                [&](const auto& item) { return !std::ranges::binary_search(loaded, item.second.program); });
  // One that cannot be described is tried again the next time.
  const std::vector<uint32_t> known = std::exchange(programs_, {});
  for (const uint32_t id : loaded) {
    const bool is_known = std::ranges::binary_search(known, id);
    const Program program = is_known ? Program() : describe(id);
    if (is_known || !program.starts.empty()) programs_.push_back(id);
    for (uint32_t i = 0; i < program.starts.size(); ++i)
      functions_[program.starts[i]] = {program.starts[i] + program.lengths[i], id, i};
  }
  return !programs_.empty();
}

void BpfSymbols::correct(std::span<const uint64_t> addresses, std::span<Symbolized> names) {
  if (std::ranges::all_of(names, is_in_kernels_own_text) || !list_programs()) return;
  for (size_t i = 0; i < addresses.size(); ++i) {
    Symbolized& named = names[i];
    if (is_in_kernels_own_text(named)) continue;
    if (auto after = functions_.upper_bound(addresses[i]);
        after != functions_.begin() && addresses[i] < std::prev(after)->second.end) {
      const auto& [start, function] = *std::prev(after);
      const auto [known, is_new] = names_.try_emplace(function.program);
      if (is_new) known->second = function_names(describe(function.program));
      named = {.address = kKernelModuleAddress + addresses[i] - start};
      if (function.position >= known->second.size()) continue;
      const std::string& name = known->second[function.position];
      named.frames = {{.function = name, .system_name = name, .file = "[bpf]"}};
    } else if (named.frames.empty() || named.frames[0].file == "[bpf]") {
      // A trampoline, or a program that has gone.
      named = {.address = kKernelModuleAddress};
      if (!newest_when_nameless_) newest_when_nameless_ = programs_.back();
    }
  }
}

bool BpfSymbols::take_staleness() {
  const auto has_gone = [](const auto& item) { return program_after(item.first - 1) != item.first; };
  const bool may_have_a_name = newest_when_nameless_ && program_after(*newest_when_nameless_) != 0;
  if (!may_have_a_name && std::ranges::none_of(names_, has_gone)) return false;
  std::erase_if(names_, has_gone);
  newest_when_nameless_.reset();
  return true;
}

}  // namespace wick
