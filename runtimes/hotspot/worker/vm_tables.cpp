#include "runtimes/hotspot/worker/vm_tables.h"

#include <elf.h>

#include <algorithm>
#include <array>

#include "bpf/runtimes/hotspot/layout.h"
#include "runtimes/exports.h"

namespace wick {
namespace {

constexpr uint64_t kMaxRows = 4096;
constexpr size_t kLongestName = 128;
constexpr uint64_t kTypeBytes = 40;
constexpr uint64_t kTypeSize = 32;
constexpr uint64_t kFieldName = 8;
constexpr uint64_t kFieldAddress = 40;

// A pointer as the loader would leave it, if the file were loaded at address 0.
class Pointers {
 public:
  explicit Pointers(const ElfFile& file) : file_(file) {
    const std::optional<Section> section = file.section(".rela.dyn");
    for (ByteReader reader(section ? section->bytes : Bytes()); reader.remaining() >= sizeof(Elf64_Rela);) {
      const auto relocation = reader.read<Elf64_Rela>();
      if (ELF64_R_SYM(relocation.r_info) == 0)
        addends_.emplace_back(relocation.r_offset, relocation.r_addend);
    }
    if (!std::ranges::is_sorted(addends_)) std::ranges::sort(addends_);
  }

  [[nodiscard]] uint64_t at(uint64_t address) const {
    const auto found = std::ranges::lower_bound(addends_, address, {}, &Addend::first);
    return found != addends_.end() && found->first == address ? found->second
                                                              : number_at<uint64_t>(file_, address);
  }

  [[nodiscard]] std::string text_at(uint64_t address) const {
    const Bytes bytes = file_.bytes_at(ElfAddress{at(address)});
    const Bytes longest = bytes.first(std::min(bytes.size(), kLongestName));
    return {longest.begin(), std::ranges::find(longest, 0)};
  }

 private:
  using Addend = std::pair<uint64_t, uint64_t>;

  const ElfFile& file_;
  std::vector<Addend> addends_;
};

}  // namespace

VmTables read_vm_tables(const ElfFile& file) {
  const Pointers pointers(file);
  VmTables tables{.address = pointers.at(find_export(file, "gHotSpotVMStructs").address)};
  for (uint16_t row = 0; row < kMaxRows; ++row) {
    const uint64_t field = tables.address + uint64_t{row} * WICK_JVM_ROW_BYTES;
    if (pointers.at(field) == 0) break;
    tables.fields[pointers.text_at(field) + "::" + pointers.text_at(field + kFieldName)] = {
        row, pointers.at(field + kFieldAddress)};
  }
  const uint64_t types = pointers.at(find_export(file, "gHotSpotVMTypes").address);
  for (uint64_t type = types; type - types < kMaxRows * kTypeBytes && pointers.at(type) != 0;
       type += kTypeBytes)
    tables.sizes[pointers.text_at(type)] = number_at<uint64_t>(file, type + kTypeSize);
  return tables;
}

}  // namespace wick
