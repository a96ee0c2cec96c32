#include "analysis/code/binary.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <libelf.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>

#include "base/text.h"
#include "symbolizer/symbols/kernel_symbols.h"

namespace wick {
namespace {

// Tools choose differently among a function's aliases, so a few witnesses may disagree with the right file.
constexpr size_t witnesses_per_disagreement = 10;

Fd duplicate(const Fd& fd) { return Fd(::fcntl(fd.get(), F_DUPFD_CLOEXEC, 0)); }

bool is_kernel(const CodeModule& module) { return module.path == kernel_module_path; }

std::string path_of(const CodeModule& module) {
  return std::string(absl::StripSuffix(module.path, " (deleted)"));
}

std::string folder_in_archive(const CodeModule& module) {
  if (is_kernel(module)) return member_name("binaries", "linux-" + module.kernel_release);
  return member_name("binaries", module.build_id.empty() ? "no-build-id/" + module.path : module.build_id);
}

std::string binary_member(const CodeModule& module) {
  return member_name(folder_in_archive(module), is_kernel(module) ? "vmlinux" : module.name());
}

std::vector<std::string> paths_of(const CodeModule& module) {
  if (!is_kernel(module)) return {module.path.starts_with('[') ? "" : path_of(module)};
  return {"/usr/lib/debug/boot/vmlinux-" + module.kernel_release,
          "/usr/lib/debug/lib/modules/" + module.kernel_release + "/vmlinux",
          "/lib/modules/" + module.kernel_release + "/build/vmlinux"};
}

// The vDSO has no file, but this process has a copy, which ends with its section headers.
std::optional<FoundFile> own_vdso() {
  const auto* const header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return std::nullopt;
  Result<Fd> copy = memory_file(
      {reinterpret_cast<const char*>(header), header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)});
  return copy ? std::optional(FoundFile{std::move(*copy), "this kernel's vDSO"}) : std::nullopt;
}

bool has_release(const ElfFile& file, const std::string& release) {
  const std::span<const uint8_t> bytes = file.section(".rodata").value_or(Section()).bytes;
  return absl::StrContains({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                           "Linux version " + release + " ");
}

Error missing(const CodeModule& module, const std::string& refusals) {
  const std::string name = printable(module.path.empty() ? module.name() : module.path);
  if (is_kernel(module)) {
    return {
        fmt::format("the kernel's code and lines are in the vmlinux of Linux {}, which is missing{}",
                    printable(module.kernel_release), refusals),
        "install the kernel's debug package (on Debian, linux-image-RELEASE-dbg), or give --source-path the "
        "folder of its vmlinux"};
  }
  if (module.path.empty() || (module.path.starts_with('[') && module.build_id.empty())) {
    return {
        fmt::format("{} has no code to show: the profile names no file for it, as for kernel modules, BPF "
                    "programs and code that is made at run time",
                    name)};
  }
  return {fmt::format("the binary {} ({}) is missing{}", name,
                      module.build_id.empty() ? "no build id" : "build id " + printable(module.build_id),
                      refusals),
          "give --source-path a folder with that build, or run `wick archive` where the profile was taken"};
}

}  // namespace

// The symbolizer opens debug files through a callback that has one answer for each path, and the search may
// have several. So it is asked for the paths first, and then to judge each file that is found for them.
Binary::Binary(FileSearch& search, const CodeModule& module, ElfFile elf, const FoundFile& file) {
  using FindDebug = std::function<std::optional<DebugFile>(const OpenDebugPath&)>;
  parts_.push_back({binary_member(module), {duplicate(file.fd), file.place}});
  const auto sought = [folder = folder_in_archive(module)](const DebugPath& place) -> SoughtFile {
    if (place.base == DebugPath::Base::kDebugFolder)
      return {member_name("debug", place.path), "/usr/lib/debug" + place.path};
    return {member_name(folder + "/linked", place.path), place.path};
  };
  const auto only = [&](const std::string& member, const Fd& fd) -> OpenDebugPath {
    return [&](const DebugPath& place) { return sought(place).member == member ? duplicate(fd) : Fd(); };
  };
  const auto add_part = [&](const FindDebug& find_debug) {
    std::vector<SoughtFile> wanted;
    find_debug([&](const DebugPath& place) {
      wanted.push_back(sought(place));
      return Fd();
    });
    std::optional<DebugFile> debug;
    for (const SoughtFile& each : wanted) {
      std::optional<FoundFile> found = search.find(each, [&](const FoundFile& candidate) {
        return (debug = find_debug(only(each.member, candidate.fd))).has_value();
      });
      if (!found) continue;
      parts_.push_back({each.member, std::move(*found)});
      break;
    }
    return debug;
  };

  const std::string path = path_of(module);
  std::optional<DebugFile> debug;
  if (!elf.section(".debug_info"))
    debug = add_part([&](const OpenDebugPath& open) { return find_debug_file(elf, path, open); });
  add_part([&](const OpenDebugPath& open) {
    return find_shared_debug_file(debug ? debug->elf : elf, debug ? debug->place : DebugPath{.path = path},
                                  open);
  });

  if (const std::optional<Section> text = elf.section(".text"); text && is_kernel(module))
    kernel_shift_ = module.kernel_start - kKernelLinkAddress + raw(text->address);
  const auto files = std::make_shared<std::map<std::string, Fd>>();
  for (const BinaryPart& part : parts_) files->emplace(part.member, duplicate(part.file.fd));
  const auto open = [&search, sought, files](const DebugPath& place) {
    if (const auto part = files->find(sought(place).member); part != files->end())
      return duplicate(part->second);
    if (!place.path.ends_with(".dwo") && !place.path.ends_with(".dwp")) return Fd();
    std::optional<FoundFile> split = search.find(sought(place), [](const FoundFile&) { return true; });
    return split ? std::move(split->fd) : Fd();
  };
  symbolizer_ = std::make_unique<FileSymbolizer>(std::move(elf), path, open);
}

Result<Binary> Binary::check(FileSearch& search, const CodeModule& module, const FoundFile& file) {
  ElfFile elf = WICK_TRY(ElfFile::open(duplicate(file.fd)));
  if (const std::string id = elf.build_id(); !module.build_id.empty() && id != module.build_id)
    return fail(id.empty() ? "it has no build id" : "it has another build id, " + id);
  if (std::ranges::none_of(elf.segments(), [](const Segment& s) { return s.executable && s.size != 0; }) ||
      (elf.section(".debug_info") && !elf.section(".text"))) {
    return fail("it holds no code");
  }
  if (is_kernel(module) && !has_release(elf, module.kernel_release)) return fail("it is of another release");
  Binary binary(search, module, std::move(elf), file);
  if (!binary.agrees_with(module)) return fail("its functions or lines are not where the profile has them");
  return binary;
}

Result<Binary> Binary::find(FileSearch& search, const CodeModule& module) {
  std::optional<Binary> found;
  std::string refusals;
  const auto accept = [&](const FoundFile& file) {
    Result<Binary> binary = check(search, module, file);
    if (binary) {
      found = std::move(*binary);
    } else if (const std::string refusal =
                   fmt::format("; {} is not used: {}", printable(file.place), binary.error().message);
               refusals.find(refusal) == std::string::npos) {
      refusals += refusal;
    }
    return found.has_value();
  };
  for (const std::string& path : paths_of(module)) {
    if (!found) search.find({binary_member(module), path}, accept);
  }
  if (!found && module.path == "[vdso]" && !module.build_id.empty()) {
    if (const std::optional<FoundFile> vdso = own_vdso()) accept(*vdso);
  }
  if (!found) return Failure(missing(module, refusals));
  return std::move(*found);
}

bool Binary::agrees_with(const CodeModule& module) const {
  const auto disagreements = std::ranges::count_if(module.witnesses, [&](const auto& witness) {
    const std::optional<uint64_t> address = address_of(witness.first);
    if (!address) return true;
    const SourceFrame& recorded = witness.second;
    // Go leaves the type arguments out of a profile's names.
    const std::string name = recorded.function.substr(0, recorded.function.find('['));
    const std::vector<SourceFrame> frames = frames_at(*address);
    if (frames.empty()) return !is_kernel(module);  // A vmlinux lacks the code of modules.
    return std::ranges::none_of(frames, [&](const SourceFrame& frame) {
      return (frame.function.starts_with(name) || frame.system_name == recorded.system_name) &&
             (frame.line == recorded.line || frame.line == 0 || recorded.line == 0);
    });
  });
  return disagreements * witnesses_per_disagreement <= module.witnesses.size();
}

std::optional<InstructionSet> Binary::instruction_set() const {
  const Elf64_Ehdr* const header = elf64_getehdr(elf().handle());
  if (header == nullptr || header->e_ident[EI_DATA] != ELFDATA2LSB) return std::nullopt;
  if (header->e_machine == EM_X86_64) return InstructionSet::x86_64;
  if (header->e_machine == EM_AARCH64) return InstructionSet::arm64;
  return std::nullopt;
}

std::optional<uint64_t> Binary::address_of(uint64_t offset) const {
  if (kernel_shift_) return offset + *kernel_shift_;
  const Segment* const segment = code_segment(elf().segments(), FileOffset{offset});
  return segment != nullptr ? std::optional(raw(segment->to_address(FileOffset{offset}))) : std::nullopt;
}

std::vector<SourceFrame> Binary::frames_at(uint64_t address) const {
  const Segment* const segment = code_segment(elf().segments(), ElfAddress{address});
  if (segment == nullptr) return {};
  std::vector<SourceFrame> frames = symbolizer_->symbolize(segment->to_offset(ElfAddress{address})).frames;
  std::erase_if(frames, std::mem_fn(&SourceFrame::is_made_up));
  return frames;
}

std::optional<uint64_t> Binary::read_number(uint64_t address, uint32_t width) {
  const std::span<const uint8_t> bytes = elf().bytes_at(ElfAddress{address});
  if (bytes.size() < width) return std::nullopt;
  uint64_t number = 0;
  std::memcpy(&number, bytes.data(), width);
  if (number != 0 || width != sizeof(number)) return number;

  if (!pointers_) {
    pointers_.emplace();
    const uint32_t relative =
        instruction_set() == InstructionSet::arm64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
    const std::span<const uint8_t> table = elf().section(".rela.dyn").value_or(Section()).bytes;
    for (size_t at = 0; at + sizeof(Elf64_Rela) <= table.size(); at += sizeof(Elf64_Rela)) {
      Elf64_Rela relocation{};
      std::memcpy(&relocation, &table[at], sizeof(relocation));
      if (ELF64_R_TYPE(relocation.r_info) == relative)
        pointers_->emplace(relocation.r_offset, relocation.r_addend);
    }
  }
  const auto pointer = pointers_->find(address);
  return pointer != pointers_->end() ? pointer->second : 0;
}

}  // namespace wick
