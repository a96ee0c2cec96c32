#include "analysis/code/binary.h"

#include <absl/strings/strip.h>
#include <elf.h>
#include <fmt/core.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>

#include "base/text.h"
#include "symbolizer/symbols/kernel_symbols.h"

namespace wick {
namespace {

// Tools choose differently among a function's aliases, so a few frames may disagree with the right file.
constexpr size_t kFramesPerDisagreement = 10;
constexpr size_t kDataRunBytes = 4096;

Fd duplicate(const Fd& fd) { return Fd(::fcntl(fd.get(), F_DUPFD_CLOEXEC, 0)); }

bool is_kernel(const CodeModule& module) { return module.path == kKernelModulePath; }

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

// Of a file or, if it is gone, of the nearest folder that held it.
uid_t owner_of_place(std::filesystem::path path) {
  struct stat status{};
  while (::lstat(path.c_str(), &status) != 0 && path.has_relative_path()) path = path.parent_path();
  return status.st_uid;
}

Error missing(const CodeModule& module, const std::string& refusals) {
  const std::string name = printable(module.path.empty() ? module.name() : module.path);
  if (is_kernel(module)) {
    return {fmt::format("the kernel's code and lines are in the vmlinux of Linux {}, which is missing{}",
                        printable(module.kernel_release), refusals),
            "install the kernel's debug package (on Debian, linux-image-RELEASE-dbg), or give --source-path "
            "the directory of its vmlinux"};
  }
  if (module.path.empty() || (module.path.starts_with('[') && module.build_id.empty())) {
    return {
        fmt::format("{} has no code to show: the profile names no file for it, as for kernel modules, BPF "
                    "programs and code generated at run time",
                    name)};
  }
  return {
      fmt::format("the binary {} ({}) is missing{}", name,
                  module.build_id.empty() ? "no build id" : "build id " + printable(module.build_id),
                  refusals),
      "give --source-path a directory with that build, or run `wick archive` where the profile was taken"};
}

}  // namespace

Binary::Binary(FileSearch& search, Worker& worker, const CodeModule& module, Runners runners,
               const FoundFile& file)
    : search_(search),
      worker_(worker),
      runners_(std::move(runners)),
      folder_in_archive_(folder_in_archive(module)),
      writers_{file.writer},
      code_{.id = new_file_id(), .fd = duplicate(file.fd), .path = path_of(module)} {
  parts_.push_back({binary_member(module), {duplicate(file.fd), file.place, file.modified, file.origin}});
}

PathAuthors Binary::authors() const {
  PathAuthors authors{writers_, file().origin, writers_};
  if (file().origin != FileOrigin::kRecordedPath) {
    authors.users.insert(runners_.users.begin(), runners_.users.end());
    return authors;
  }
  // Root owns the files of an image, whoever made it.
  if (runners_.is_contained && authors.users.erase(0) != 0) authors.users.insert(kAnyone);
  return {authors.users, FileOrigin::kSourcePath, writers_};
}

SoughtFile Binary::sought(const DebugPath& place) const {
  if (place.base == DebugPath::Base::kDebugFolder)
    return {member_name("debug", place.path), std::string(kSystemDebugFolder) + place.path, authors()};
  return {member_name(folder_in_archive_ + "/linked", place.path), place.path, authors()};
}

// The search may have several files for a path. Each time that the worker asks, it gets the next.
Result<> Binary::add_debug_files() {
  std::map<std::string, size_t> times_asked;  // By member, like the next.
  std::map<std::string, FoundFile> given;
  std::vector<Error> withheld;
  code_.open_linked = [&](const DebugPath& place) {
    const SoughtFile wanted = sought(place);
    size_t skipped = times_asked[wanted.member]++;
    Result<FoundFile> file = search_.find(wanted, [&](const FoundFile&) { return skipped-- == 0; });
    if (!file && is_withheld(file.error())) withheld.push_back(file.error());
    return file ? duplicate((given[wanted.member] = std::move(*file)).fd) : Fd();
  };
  const Result<std::vector<DebugPath>> places = worker_.find_debug_files(code_);
  code_.open_linked = [this](const DebugPath& place) { return open_debug_file(place); };
  for (const DebugPath& place : WICK_TRY(places)) {
    auto file = given.extract(sought(place).member);
    if (!file) continue;
    writers_.insert(file.mapped().writer);
    parts_.push_back({file.key(), std::move(file.mapped())});
  }
  for (Error& error : withheld) search_.note(std::move(error));
  return {};
}

// If the binary is not at its recorded path, the file there may be of a later build.
Result<FoundFile> Binary::find_split(const SoughtFile& wanted) const {
  Result<FoundFile> alike =
      search_.find(wanted, [this](const FoundFile& found) { return found.origin == file().origin; });
  return alike ? std::move(alike) : search_.find(wanted, [](const FoundFile&) { return true; });
}

Fd Binary::open_debug_file(const DebugPath& place) {
  const SoughtFile wanted = sought(place);
  if (const auto part = std::ranges::find(parts_, wanted.member, &BinaryPart::member); part != parts_.end())
    return duplicate(part->file.fd);
  if (!place.path.ends_with(".dwo") && !place.path.ends_with(".dwp")) return {};
  Result<FoundFile> split = find_split(wanted);
  if (!split) {
    if (is_withheld(split.error())) search_.note(split.error());
    return {};
  }
  writers_.insert(split->writer);
  split_files_.push_back(wanted);
  return std::move(split->fd);
}

// The other build's id stays untold: knowing it is what gives a profile the right to a private binary.
Result<> Binary::check(const CodeModule& module) {
  facts_ = WICK_TRY(worker_.describe(code_, module.kernel_release));
  if (!module.build_id.empty() && facts_.build_id != module.build_id)
    return fail(facts_.build_id.empty() ? "it has no build id" : "it has another build id");
  if (!facts_.has_code) return fail("it holds no code");
  if (is_kernel(module)) {
    if (!facts_.is_of_release) return fail("it is from another kernel release");
    kernel_shift_ = module.kernel_start - kKernelLinkAddress + facts_.text_address;
  }
  WICK_CHECK(add_debug_files());
  if (!agrees_with(module)) return fail("its functions or lines are not where the profile has them");
  return {};
}

Result<std::unique_ptr<Binary>> Binary::find(FileSearch& search, Worker& worker, const CodeModule& module,
                                             const Runners& runners) {
  std::unique_ptr<Binary> found;
  std::string refusals;
  const auto accept = [&](const FoundFile& file) {
    std::unique_ptr<Binary> binary(new Binary(search, worker, module, runners, file));
    if (const Result<> checked = binary->check(module)) {
      found = std::move(binary);
    } else if (const std::string refusal =
                   fmt::format("; {} is not used: {}", printable(file.place), checked.error().message);
               refusals.find(refusal) == std::string::npos) {
      refusals += refusal;
    }
    return found != nullptr;
  };
  // In a mount namespace of its own, a process can give its program any path.
  const bool is_claim = module.build_id.empty() && runners.is_recorded && !is_kernel(module);
  const PathAuthors authors{is_claim ? runners.users : Users()};
  for (const std::string& path : paths_of(module)) {
    const Result<FoundFile> file = search.find({binary_member(module), path, authors}, accept);
    if (file) return found;
    if (is_withheld(file.error())) return Failure(file.error());
  }
  if (module.path == "[vdso]" && !module.build_id.empty()) {
    if (const std::optional<FoundFile> vdso = own_vdso(); vdso && accept(*vdso)) return found;
  }
  return Failure(missing(module, refusals));
}

bool Binary::agrees_with(const CodeModule& module) {
  std::vector<uint64_t> addresses;
  addresses.reserve(module.recorded_frames.size());
  for (const auto& [offset, recorded] : module.recorded_frames)
    addresses.push_back(address_of(offset).value_or(0));
  look_up(addresses);
  const auto disagreements = std::ranges::count_if(module.recorded_frames, [&](const auto& entry) {
    const std::optional<uint64_t> address = address_of(entry.first);
    if (!address) return true;
    const SourceFrame& recorded = entry.second;
    // Go leaves the type arguments out of a profile's names.
    const std::string name = recorded.function.substr(0, recorded.function.find('['));
    const std::vector<SourceFrame>& frames = frames_at(*address);
    if (frames.empty()) return !is_kernel(module);  // A vmlinux lacks the code of modules.
    return std::ranges::none_of(frames, [&](const SourceFrame& frame) {
      return (frame.function.starts_with(name) || frame.system_name == recorded.system_name) &&
             (frame.line == recorded.line || frame.line == 0 || recorded.line == 0);
    });
  });
  return disagreements * kFramesPerDisagreement <= module.recorded_frames.size();
}

void Binary::note_failure(const std::string& why) {
  search_.note({fmt::format("{} could only be read in part: {}", printable(file().place), why)});
}

std::optional<InstructionSet> Binary::instruction_set() const {
  if (facts_.machine == EM_X86_64) return InstructionSet::kX8664;
  if (facts_.machine == EM_AARCH64) return InstructionSet::kArm64;
  return std::nullopt;
}

std::optional<uint64_t> Binary::address_of(uint64_t offset) const {
  if (kernel_shift_) return offset + *kernel_shift_;
  const Segment* const segment = code_segment(facts_.segments, FileOffset{offset});
  return segment != nullptr ? std::optional(raw(segment->to_address(FileOffset{offset}))) : std::nullopt;
}

void Binary::look_up(std::span<const uint64_t> addresses) {
  std::vector<uint64_t> asked;
  std::vector<FileOffset> offsets;
  for (const uint64_t address : addresses) {
    const Segment* const segment = code_segment(facts_.segments, ElfAddress{address});
    if (!frames_.try_emplace(address).second || segment == nullptr) continue;
    asked.push_back(address);
    offsets.push_back(segment->to_offset(ElfAddress{address}));
  }
  if (asked.empty()) return;
  Result<FileSymbols> found = worker_.symbolize(code_, offsets);
  if (!found) return note_failure(found.error().message);
  if (found->reduced) note_failure("its DWARF is damaged, or takes too much memory or time");
  for (size_t i = 0; i < asked.size(); ++i) {
    std::vector<SourceFrame>& frames = frames_[asked[i]] = std::move(found->symbols[i].frames);
    std::erase_if(frames, std::mem_fn(&SourceFrame::is_made_up));
    for (const SourceFrame& frame : frames) sources_.insert(frame.file);
  }
}

const std::vector<SourceFrame>& Binary::frames_at(uint64_t address) {
  look_up({&address, 1});
  return frames_[address];
}

std::vector<FunctionBounds> Binary::bounds_at(std::span<const uint64_t> addresses) {
  Result<std::vector<FunctionBounds>> bounds = worker_.find_bounds(code_, addresses);
  if (!bounds) note_failure(bounds.error().message);
  return bounds ? std::move(*bounds) : std::vector<FunctionBounds>(addresses.size());
}

std::string Binary::bytes_at(uint64_t address, size_t size) {
  Result<std::string> bytes = worker_.loaded_bytes(code_, address, size);
  if (!bytes) note_failure(bytes.error().message);
  return std::move(bytes).value_or("");
}

std::optional<uint64_t> Binary::read_number(uint64_t address, uint32_t width) {
  const auto holds_it = [&](const auto& run) {
    return run.second.size() >= width && address - run.first <= run.second.size() - width;
  };
  auto run = data_.upper_bound(address);
  if (run == data_.begin() || !holds_it(*--run))
    run = data_.insert_or_assign(address, bytes_at(address, kDataRunBytes)).first;
  if (!holds_it(*run)) return std::nullopt;
  uint64_t number = 0;
  std::memcpy(&number, &run->second[address - run->first], width);
  return number;
}

PathAuthors authors_of_source(const std::string& source, const CodeModule& module, const Runners& runners,
                              const Binary* binary) {
  if (binary != nullptr && binary->has_named(source)) return binary->authors();
  PathAuthors authors{runners.users.empty() ? Users{kAnyone} : runners.users};
  if (module.path.starts_with('/')) authors.users.insert(owner_of_place(path_of(module)));
  return authors;
}

}  // namespace wick
