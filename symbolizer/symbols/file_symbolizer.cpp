#include "symbolizer/symbols/file_symbolizer.h"

#include <sys/mman.h>

#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/dwarf_index.h"
#include "symbolizer/symbols/plt.h"

namespace wick {
namespace {

bool has_dwarf(const ElfFile& file) { return file.section(".debug_info") || file.section(".zdebug_info"); }

void release(const ElfFile& file) {
  ::madvise(const_cast<uint8_t*>(file.bytes().data()), file.bytes().size(), MADV_DONTNEED);
}

}  // namespace

FileSymbolizer::FileSymbolizer(ElfFile file, const std::string& path, const OpenDebugPath& open,
                               SymbolDetail detail)
    : file_(std::move(file)),
      debug_file_(has_dwarf(file_) ? std::nullopt : find_debug_file(file_, path, open)),
      symbols_(debug_file_ && debug_file_->elf.section(".symtab") ? debug_file_->elf : file_) {
  const ElfFile& source = debug_file_ ? debug_file_->elf : file_;
  if (detail == SymbolDetail::kSymbolTablesOnly || !has_dwarf(source)) return;
  std::optional<DwarfImage> image = DwarfImage::open(source);
  if (!image) return;
  const DebugPath place = debug_file_ ? debug_file_->place : DebugPath{DebugPath::Base::kTargetRoot, path};
  shared_debug_file_ = find_shared_debug_file(source, place, open);
  dwarf_ = std::make_unique<DwarfIndex>(
      std::move(*image), shared_debug_file_ ? DwarfImage::open(shared_debug_file_->elf) : std::nullopt,
      file_.segments());
}

FileSymbolizer::~FileSymbolizer() = default;

Symbolized FileSymbolizer::symbolize(FileOffset offset) {
  const Segment* segment = code_segment(file_.segments(), offset);
  if (segment == nullptr) return {.address = raw(offset)};
  const ElfAddress address = segment->to_address(offset);

  std::vector<SourceFrame> frames;
  if (dwarf_) frames = dwarf_->frames_at(address);
  if (frames.empty()) frames.emplace_back();
  SourceFrame& outermost = frames.back();
  if (const std::string_view symbol = symbols_.find(address); !symbol.empty()) {
    outermost.function = demangle(symbol);
    outermost.system_name = symbol.substr(0, kMaxNameBytes);
  } else if (const std::string_view target = plt_target(file_, symbols_, address); !target.empty()) {
    constexpr std::string_view kSuffix = "@plt";
    constexpr size_t kRoom = kMaxNameBytes - kSuffix.size();
    outermost.function = demangle(target).substr(0, kRoom).append(kSuffix);
    outermost.system_name = std::string(target.substr(0, kRoom)).append(kSuffix);
  }

  if (outermost.function.empty()) frames.clear();
  if (frames.size() > kMaxFramesPerAddress) {
    frames.erase(frames.begin() + kMaxFramesPerAddress / 2, frames.end() - kMaxFramesPerAddress / 2);
  }
  return {raw(address), std::move(frames)};
}

void FileSymbolizer::release_pages() const {
  release(file_);
  if (debug_file_) release(debug_file_->elf);
  if (shared_debug_file_) release(shared_debug_file_->elf);
}

}  // namespace wick
