#include "analysis/symbolize/module_lookup.h"

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "symbolizer/locate/foreign_files.h"
#include "symbolizer/worker/worker.h"

namespace wick {
namespace {

constexpr FileOffset kNowhere{UINT64_MAX};

// The ELF address at which `range` starts, if it is a mapping of `segment`.
std::optional<uint64_t> linked_start(const MappedRange& range, const Segment& segment, bool is_movable) {
  const uint64_t size = range.limit - range.start;
  if (range.start == raw(segment.address) && size <= segment.size) return range.start;
  for (const uint64_t page : {4096, 16384, 65536}) {
    const uint64_t first = raw(segment.address) / page * page;
    const uint64_t end = (raw(segment.address) + segment.size + page - 1) / page * page;
    if (!is_movable && range.start >= first && range.limit <= end) return range.start;
    if (is_movable && range.start % page == 0 && size == end - first) return first;
  }
  return std::nullopt;
}

// A debug file has lost the binary's offsets, so the place's mapping must clearly be one of its segments.
FileOffset offset_in(const IndexedFile& debug_file, const Place& place) {
  FileOffset found = kNowhere;
  for (const Segment& segment : debug_file.code) {
    const std::optional<uint64_t> start = linked_start(place.range, segment, debug_file.is_movable);
    const ElfAddress address{place.address - place.range.start + start.value_or(0)};
    if (start && segment.holds(address) && std::exchange(found, segment.to_offset(address)) != kNowhere)
      return kNowhere;
  }
  return found;
}

// The work on one module, with a worker of its own, so that all its memory is given back.
class ModuleReader {
 public:
  ModuleReader(BuildIdSearch& search, const std::string& path, const std::string& build_id,
               std::span<const Place> places)
      : search_(search),
        path_(absl::StripSuffix(path, " (deleted)")),
        build_id_(build_id),
        places_(places),
        debug_file_(search.debug_file(build_id)) {
    result_.frames.resize(places.size());
  }

  ModuleFrames run() && {
    find_binary();
    read();
    if (search_.has_servers() && may_gain_from_server()) {
      if (std::optional<IndexedFile> downloaded = download(build_id_)) {
        debug_file_ = std::move(downloaded);
        read();
      }
    }
    result_.why_not = why_not();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool has_dwarf() const { return has_lines_ || (debug_file_ && debug_file_->has_dwarf); }

  [[nodiscard]] std::string why_not() const {
    std::string details = absl::StrJoin(reasons_, "; ");
    if (result_.failure || is_unplaced_) return details;
    if (has_dwarf()) return "its debug information does not cover the remaining addresses";
    return fmt::format("{}{}{}", debug_file_ ? "its debug file has no DWARF" : "no debug file was found",
                       details.empty() ? "" : "; ", details);
  }

  // A stripped Go program has lines for its Go code, and not even names for its C code.
  [[nodiscard]] bool may_gain_from_server() const {
    if (debug_file_ && debug_file_->has_dwarf) return false;
    return !has_lines_ || std::ranges::any_of(result_.frames, [](const std::vector<SourceFrame>& frames) {
      return frames.empty() || frames.back().is_made_up();
    });
  }

  void note_failure(const Error& error) {
    reasons_.push_back(error.message);
    result_.failure = error;
  }

  void note_file(const std::string& path) {
    if (std::ranges::count(result_.files, path) == 0) result_.files.push_back(path);
  }

  std::optional<IndexedFile> download(const std::string& build_id) {
    const Result<IndexedFile>& file = search_.download(build_id);
    if (file) return *file;
    if (file.error().code != ENOENT) {
      note_failure(file.error());
    } else if (build_id == build_id_) {
      reasons_.push_back(file.error().message);
    }
    return std::nullopt;
  }

  // The worker asks for the module's debug file, and then for the one that dwz made it share with others.
  std::optional<Fd> open_linked(const DebugPath& wanted) {
    const std::optional<std::string> id = build_id_in(wanted);
    if (!id) return std::nullopt;
    std::optional<IndexedFile> file = *id == build_id_ ? debug_file_ : search_.debug_file(*id);
    if (!file && *id != build_id_ && search_.has_servers()) file = download(*id);
    if (!file) return std::nullopt;
    note_file(file->path);
    Result<Fd> opened = open_regular_file(file->path);
    return opened ? std::optional(std::move(*opened)) : std::nullopt;
  }

  // The files that a binary links to are opened with the rights of its owner.
  Result<> try_binary(const std::string& path) {
    std::error_code ignored;
    CodeFile file{.fd = WICK_TRY(open_regular_file(path)), .path = std::filesystem::absolute(path, ignored)};
    struct stat status{};
    if (::fstat(file.fd.get(), &status) != 0) return fail_errno("cannot read " + printable(path));
    file.uid = status.st_uid;
    file.gid = status.st_gid;
    file.id = new_file_id();
    const Result<FileSymbols> symbols = worker_.symbolize(file, {});
    if (!symbols) return fail(fmt::format("{}: {}", printable(path), symbols.error().message));
    if (symbols->build_id != build_id_) return fail(printable(path) + " is from a different build");
    binary_ = std::move(file);
    return {};
  }

  void find_binary() {
    if (const std::optional<IndexedFile> given = search_.binary(build_id_)) {
      if (const Result<> tried = try_binary(given->path); !tried) note_failure(tried.error());
    }
    if (binary_ || !path_.starts_with('/') || path_.find('\0') != std::string::npos) return;
    if (const Result<> tried = try_binary(path_); !tried && tried.error().code != ENOENT)
      reasons_.push_back(tried.error().message);
  }

  void read() {
    if (!binary_ && !debug_file_) return;
    if (const Result<> done = binary_ ? read_frames(*binary_) : read_debug_file(); !done)
      note_failure(done.error());
  }

  Result<> read_debug_file() {
    CodeFile file{.id = new_file_id(),
                  .fd = WICK_TRY(open_regular_file(debug_file_->path)),
                  .path = path_,
                  .uid = ::geteuid(),
                  .gid = ::getegid(),
                  .is_debug_file = true};
    return read_frames(file);
  }

  Result<> read_frames(CodeFile& file) {
    std::vector<FileOffset> offsets(places_.size());
    std::ranges::transform(places_, offsets.begin(), [&](const Place& place) {
      if (!place.is_in_range()) return kNowhere;
      return binary_ ? FileOffset{place.offset()} : offset_in(*debug_file_, place);
    });
    if (!binary_ && std::ranges::count(offsets, kNowhere) != 0 && !std::exchange(is_unplaced_, true))
      reasons_.emplace_back("a mapping matches no segment of the debug file, so the binary is needed too");
    note_file(binary_ ? file.path : debug_file_->path);
    // Not before the file has proved its build id, or another build's debug files would be downloaded.
    file.open_linked = [this](const DebugPath& wanted) { return open_linked(wanted); };
    worker_.forget(file.id);  // It was parsed without the debug file that there is now.
    FileSymbols symbols = WICK_TRY(worker_.symbolize(file, offsets));
    if (symbols.build_id != build_id_) return fail(printable(file.path) + " changed while it was read");
    for (size_t i = 0; i < offsets.size(); ++i) {
      std::vector<SourceFrame>& frames = symbols.symbols[i].frames;
      has_lines_ |= std::ranges::any_of(frames, [](const SourceFrame& frame) { return frame.line != 0; });
      if (!frames.empty()) result_.frames[i] = std::move(frames);
    }
    if (symbols.reduced) return fail("its DWARF is damaged, or takes too much memory or time");
    return {};
  }

  BuildIdSearch& search_;
  std::string path_;
  std::string build_id_;
  std::span<const Place> places_;
  std::optional<IndexedFile> debug_file_;
  std::optional<CodeFile> binary_;
  bool has_lines_ = false;
  bool is_unplaced_ = false;
  std::vector<std::string> reasons_;
  ModuleFrames result_;
  Worker worker_{options_for_binaries()};
};

}  // namespace

ModuleFrames look_up_module(BuildIdSearch& search, const std::string& path, const std::string& build_id,
                            std::span<const Place> places) {
  return ModuleReader(search, path, build_id, places).run();
}

}  // namespace wick
