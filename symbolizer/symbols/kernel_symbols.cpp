#include "symbolizer/symbols/kernel_symbols.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

#include "base/units.h"
#include "symbolizer/symbols/demangle.h"

namespace wick {
namespace {

// kallsyms has no sizes. A function ends at the next symbol, but code that came later may follow a BPF
// program, the last function of a module, or a page that ftrace or kprobes made. The first is taken to be no
// longer than this. The others end with the page after their start, since a guard page follows their last.
constexpr uint64_t kLongestBpfProgram = 64 << 10;
constexpr uint64_t kLongestFunction = 1 << 20;
constexpr uint64_t kPage = 4096;

enum Rank : uint8_t { kSystemCall, kGlobal, kLocal, kMarker, kNotCode };

Rank rank_of(char type, std::string_view name) {
  if (type != 't' && type != 'T' && type != 'w' && type != 'W') return kNotCode;
  if (name == "_etext" || name == "_einittext") return kNotCode;
  if (name == "_stext" || name == "_sinittext" || name.ends_with("_text_start") ||
      name.ends_with("_text_end") || name == "_text" || name.starts_with("__pi_")) {
    return kMarker;
  }
  if (name.starts_with("__x64_sys_") || name.starts_with("__arm64_sys_")) return kSystemCall;
  return type == 'T' ? kGlobal : kLocal;
}

}  // namespace

// "ffffffffc0a01230 t ext4_readdir\t[ext4]"
void KernelSymbols::add_line(std::string_view line) {
  Entry entry;
  if (!consume_number(line, entry.address, 16) || line.size() < 4 || entry.address == 0) return;
  const std::string_view name = line.substr(3, line.find('\t') - 3);
  const std::string_view module = line.substr(std::min(line.size(), 3 + name.size() + 1));
  // The padding before each function, which would double the table.
  if (name.starts_with("__pfx_")) return;

  entry.rank = rank_of(line[1], name);
  if (module.empty()) {
    if (name == "_stext") text_start_ = entry.address;
    if (name == "_etext" || name == "_einittext") text_end_ = std::max(text_end_, entry.address);
    // The kernel's own symbols come in order, so one end mark stands for a whole run of data.
    if (entry.rank == kNotCode && !entries_.empty() && entries_.back().rank == kNotCode) return;
  } else {
    if (module != modules_.back()) {
      if (modules_.size() > std::numeric_limits<uint16_t>::max()) return;
      modules_.emplace_back(module);
    }
    entry.module = static_cast<uint16_t>(modules_.size() - 1);
  }
  if (entry.rank != kNotCode) {
    entry.name = static_cast<uint32_t>(names_.size());
    names_.append(name).push_back('\0');
  }
  entries_.push_back(entry);
}

Result<KernelSymbols> KernelSymbols::read(int kallsyms) {
  KernelSymbols symbols;
  std::array<char, 65536> chunk;
  std::string pending;
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(::read(kallsyms, chunk.data(), chunk.size()));
    if (size < 0) return fail_errno("cannot read /proc/kallsyms");
    if (size == 0) break;
    pending.append(chunk.data(), size);
    size_t start = 0;
    for (size_t end = 0; (end = pending.find('\n', start)) != std::string::npos; start = end + 1) {
      symbols.add_line(std::string_view(pending).substr(start, end - start));
    }
    pending.erase(0, start);
  }
  std::vector<Entry>& entries = symbols.entries_;
  if (entries.empty()) {
    return fail("kernel functions cannot be named: /proc/kallsyms hides their addresses",
                "run as root or with CAP_SYSLOG, and if kernel.kptr_restrict is 2, run: sysctl "
                "kernel.kptr_restrict=1");
  }
  if (symbols.text_start_ == 0 || symbols.text_end_ == 0)
    return fail("/proc/kallsyms has no _stext or _etext");

  std::ranges::sort(entries, {}, [](const Entry& e) { return std::tuple(e.address, e.rank, e.name); });
  const auto aliases = std::ranges::unique(entries, {}, &Entry::address);
  entries.erase(aliases.begin(), aliases.end());
  entries.shrink_to_fit();
  symbols.names_.shrink_to_fit();
  return symbols;
}

Symbolized KernelSymbols::symbolize(uint64_t address) const {
  const bool own = in_own_text(address);
  Symbolized result{.address = own ? address - text_start_ + kKernelLinkAddress : kKernelModuleAddress};
  const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::address);
  if (next == entries_.begin()) return result;
  const Entry& entry = *std::prev(next);
  if (entry.name == 0) return result;

  const std::string& module = modules_[entry.module];
  if (!own) {
    const uint64_t offset = address - entry.address;
    const bool bounded = next != entries_.end() && next->module == entry.module && next->name != 0 &&
                         !module.starts_with("[__builtin__") &&
                         next->address - entry.address < kLongestFunction;
    if (module == "[bpf]" ? offset >= kLongestBpfProgram
                          : !bounded && address / kPage > entry.address / kPage + 1)
      return result;
    result.address += offset;
  }
  const std::string_view name = names_.c_str() + entry.name;
  result.frames.push_back({.function = demangle(name), .system_name = std::string(name), .file = module});
  return result;
}

}  // namespace wick
