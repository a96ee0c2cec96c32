#include "symbolizer/symbols/file_symbolizer.h"

#include <fmt/core.h>

#include <utility>

#include "symbolizer/go/go_function.h"
#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/dwarf_index.h"
#include "symbolizer/symbols/go_frames.h"
#include "symbolizer/symbols/mini_debug_info.h"

namespace wick {
namespace {

constexpr size_t kMaxModuleNameBytes = 1024;

const ElfFile& with_most_symbols(const ElfFile& file, const std::optional<DebugFile>& debug_file) {
  return debug_file && debug_file->elf.section(".symtab") ? debug_file->elf : file;
}

}  // namespace

FileSymbolizer::FileSymbolizer(ElfFile file, const std::string& path, const OpenDebugPath& open,
                               SymbolDetail detail, bool is_debug_file)
    : file_(std::move(file)),
      path_(path),
      open_(open),
      is_debug_file_(is_debug_file),
      code_(is_debug_file ? file_.linked_code() : file_.code_segments()),
      debug_file_(is_debug_file ? std::nullopt : find_debug_file(file_, path, open)),
      mini_debug_info_(with_most_symbols(file_, debug_file_).section(".symtab")
                           ? std::nullopt
                           : open_mini_debug_info(file_)),
      symbols_(with_most_symbols(file_, debug_file_), mini_debug_info_ ? &*mini_debug_info_ : nullptr),
      go_(is_debug_file ? std::nullopt : find_go_module(file_)),
      dwarf_is_unopened_(detail == SymbolDetail::kFull) {}

FileSymbolizer::~FileSymbolizer() = default;

// Not before an address needs it: in a Go program none may, and its DWARF is compressed.
void FileSymbolizer::open_dwarf() {
  const ElfFile& source = debug_file_ ? debug_file_->elf : file_;
  std::optional<DwarfImage> image = source.has_dwarf() ? DwarfImage::open(source) : std::nullopt;
  if (!image) return;
  DebugPath place = debug_file_ ? debug_file_->place : DebugPath{.path = path_};
  if (const std::string id = is_debug_file_ ? file_.build_id() : ""; !id.empty()) place = build_id_path(id);
  shared_debug_file_ = find_shared_debug_file(source, place, open_);
  dwarf_ = std::make_unique<DwarfIndex>(
      std::move(*image), shared_debug_file_ ? DwarfImage::open(shared_debug_file_->elf) : std::nullopt,
      SplitDwarf(path_, open_), code_);
}

std::vector<SourceFrame> FileSymbolizer::named_frames_at(ElfAddress address) {
  std::vector<SourceFrame> frames;
  if (go_) frames = go_frames_at(*go_, address);
  if (!frames.empty()) return frames;

  if (std::exchange(dwarf_is_unopened_, false)) open_dwarf();
  const std::string_view symbol = symbols_.find(address);
  const std::string name = demangle(symbol);
  if (dwarf_) frames = dwarf_->frames_at(address, name);
  if (frames.empty()) frames.emplace_back();
  SourceFrame& outermost = frames.back();
  if (!symbol.empty()) {
    outermost.function = name;
    outermost.system_name = symbol.substr(0, kMaxNameBytes);
  } else if (const std::string_view target = is_debug_file_ ? "" : stubs_.target(address); !target.empty()) {
    constexpr std::string_view kSuffix = "@plt";
    constexpr size_t kRoom = kMaxNameBytes - kSuffix.size();
    outermost.function = demangle(target).substr(0, kRoom).append(kSuffix);
    outermost.system_name = std::string(target.substr(0, kRoom)).append(kSuffix);
  }
  if (outermost.function.empty()) frames.clear();
  return frames;
}

std::vector<SourceFrame> FileSymbolizer::nameless_frames_at(const Segment& segment, ElfAddress address) {
  const std::optional<FrameRange> range = range_without_symbol(address);
  if (!range) return {};
  // A signal trampoline's record starts one byte early, where a return address is looked up.
  if (range->is_signal_frame && address == range->start) {
    std::vector<SourceFrame> frames = named_frames_at(ElfAddress{raw(address) + 1});
    if (!frames.empty()) return frames;
  }
  const std::string module = path_.substr(path_.rfind('/') + 1, kMaxModuleNameBytes);
  return {{.function = fmt::format("{}+{:#x}", module, raw(segment.to_offset(range->start)))}};
}

std::optional<FrameRange> FileSymbolizer::range_without_symbol(ElfAddress address) {
  if (const std::optional<GoFunction> function = go_ ? GoFunction::at(*go_, address) : std::nullopt) {
    const uint32_t size = function->size();
    if (raw(address) - raw(function->entry()) < size) return FrameRange{function->entry(), size};
  }
  if (!frame_ranges_) frame_ranges_.emplace(file_);
  return frame_ranges_->find(address);
}

Symbolized FileSymbolizer::symbolize(FileOffset offset) {
  const Segment* segment = code_segment(code_, offset);
  if (segment == nullptr) return {.address = raw(offset)};
  const ElfAddress address = segment->to_address(offset);
  std::vector<SourceFrame> frames = named_frames_at(address);
  if (frames.empty() && !is_debug_file_) frames = nameless_frames_at(*segment, address);
  if (frames.size() > kMaxFramesPerAddress) {
    frames.erase(frames.begin() + kMaxFramesPerAddress / 2, frames.end() - kMaxFramesPerAddress / 2);
  }
  return {raw(address), std::move(frames)};
}

Symbolized FileSymbolizer::find_variable(FileOffset offset) {
  if (!variables_) variables_.emplace(with_most_symbols(file_, debug_file_));
  return variables_->find(file_.segments(), offset);
}

void FileSymbolizer::release_pages() const {
  PagedSection::release_pieces();
  file_.release_pages();
  if (debug_file_) debug_file_->elf.release_pages();
  if (shared_debug_file_) shared_debug_file_->elf.release_pages();
  if (const ElfFile* package = dwarf_ ? dwarf_->split().package() : nullptr) package->release_pages();
}

}  // namespace wick
