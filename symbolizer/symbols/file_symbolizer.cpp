#include "symbolizer/symbols/file_symbolizer.h"

#include <fmt/core.h>
#include <lzma.h>

#include <algorithm>
#include <utility>

#include "symbolizer/go/go_function.h"
#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/dwarf_index.h"

namespace wick {
namespace {

constexpr size_t kMaxModuleNameBytes = 1024;
// The calls in a damaged table can form a loop.
constexpr size_t kMaxInlinedCalls = 127;

// For MiniDebugInfo. Symbol tables shrink to a tenth or so.
constexpr size_t kMaxGrowth = 64;
constexpr size_t kAlwaysInflatedBytes = 1 << 20;
constexpr size_t kMaxInflatedBytes = 128 << 20;
constexpr uint64_t kMaxDecoderBytes = 65 << 20;  // What `xz -9` asks for.

// MiniDebugInfo, as Fedora and its kin ship it: in .gnu_debugdata, an xz-compressed ELF file whose symbol
// table has the functions that .dynsym lacks. Nothing if it is damaged or far larger than real ones are.
std::optional<ElfFile> open_mini_debug_info(const ElfFile& file) {
  const std::optional<Section> section = file.section(".gnu_debugdata");
  if (!section) return std::nullopt;
  lzma_stream stream = LZMA_STREAM_INIT;
  lzma_ret state = lzma_stream_decoder(&stream, kMaxDecoderBytes, 0);
  stream.next_in = section->bytes.data();
  stream.avail_in = section->bytes.size();
  const size_t limit = std::min(kAlwaysInflatedBytes + section->bytes.size() * kMaxGrowth, kMaxInflatedBytes);
  std::vector<char> image;
  while (state == LZMA_OK && stream.total_out < limit) {
    image.resize(std::min(2 * stream.total_out + section->bytes.size(), limit));
    stream.next_out = reinterpret_cast<uint8_t*>(image.data()) + stream.total_out;
    stream.avail_out = image.size() - stream.total_out;
    state = lzma_code(&stream, LZMA_FINISH);
  }
  image.resize(stream.total_out);
  lzma_end(&stream);
  if (state != LZMA_STREAM_END) return std::nullopt;
  image.shrink_to_fit();
  Result<ElfFile> inner = ElfFile::from_image(std::move(image));
  return inner ? std::optional(std::move(*inner)) : std::nullopt;
}

// From Go's own table, which a stripped program has too. The innermost inlined call comes first. Empty in
// padding, and in the C code of a program that uses cgo.
std::vector<SourceFrame> go_frames_at(const GoModule& module, ElfAddress address) {
  // A return address is looked up one byte early, and a signal handler's is the trampoline's entry.
  const ElfAddress next{raw(address) + 1};
  std::optional<GoFunction> function = GoFunction::at(module, next);
  if (function && function->entry() == next && function->is_signal_trampoline()) address = next;
  function = GoFunction::at(module, address);
  if (!function || function->name().empty()) return {};
  uint64_t offset = raw(address) - raw(function->entry());
  if (function->line_at(offset) < 0) return {};

  std::vector<SourceFrame> frames;
  const auto add_frame = [&](std::string_view name, uint32_t start_line) {
    frames.push_back({.function = std::string(name),
                      .system_name = std::string(name),
                      .file = std::string(function->file_at(offset)),
                      .line = static_cast<uint32_t>(std::max(function->line_at(offset), 0)),
                      .start_line = start_line});
  };
  while (frames.size() < kMaxInlinedCalls) {
    const std::optional<GoInlinedCall> call = function->inlined_call_at(offset);
    if (!call) break;
    add_frame(call->name, call->start_line);
    offset = call->call_offset;
  }
  add_frame(function->name(), function->start_line());
  return frames;
}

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
    if (outermost.system_name.starts_with("_Z") && outermost.system_name != symbol)
      outermost.compiled_as = outermost.system_name;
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
  // Of a stripped file's symbol without a size, such as musl's memcpy, only the first byte has the name.
  if (symbols_.find(ElfAddress{raw(range->start) + 1}).empty() && !symbols_.find(range->start).empty())
    return named_frames_at(range->start);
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
