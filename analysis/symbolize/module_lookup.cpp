#include "analysis/symbolize/module_lookup.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "analysis/symbolize/stand_in.h"
#include "base/text.h"
#include "symbolizer/worker/worker.h"

namespace wick {
namespace {

constexpr FileOffset kNowhere{UINT64_MAX};

// "abcdef" of "/.build-id/ab/cdef.debug".
std::optional<std::string> build_id_in(const std::string& path) {
  std::string id = absl::StrReplaceAll(path, {{"/.build-id/", ""}, {"/", ""}, {".debug", ""}});
  return path.starts_with("/.build-id/") && is_build_id(id) ? std::optional(std::move(id)) : std::nullopt;
}

std::string without_deleted(const std::string& path) {
  return std::string(absl::StripSuffix(path, " (deleted)"));
}

}  // namespace

// The work on one module, with a worker of its own, so that all its memory is given back.
class ModuleLookup::Reading {
 public:
  Reading(ModuleLookup& lookup, const std::string& path, const std::string& build_id,
          std::span<const Place> places)
      : lookup_(lookup),
        path_(without_deleted(path)),
        build_id_(build_id),
        places_(places),
        debug_file_(lookup.index_.debug_file(build_id)),
        worker_({.patience = std::chrono::seconds(20),
                 .timeout = std::chrono::minutes(5),
                 .memory_limit = size_t{16} << 30,
                 .cache_limit = size_t{16} << 30,
                 .supply_debug_file = [this](const std::string& wanted) { return supply(wanted); }}) {
    result_.frames.resize(places.size());
  }

  ModuleFrames run() && {
    find_binary();
    is_identified_ = true;
    read();
    if (lookup_.servers_ && may_gain_from_server()) {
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
    if (has_dwarf()) return "its debug information does not cover the rest";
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
    const Result<IndexedFile>& file = lookup_.download(build_id);
    if (file) return *file;
    if (file.error().code != ENOENT) {
      note_failure(file.error());
    } else if (build_id == build_id_) {
      reasons_.push_back(file.error().message);
    }
    return std::nullopt;
  }

  // The worker asks for the module's debug file, and then for the one that dwz made it share with others.
  Fd supply(const std::string& wanted) {
    const std::optional<std::string> id = build_id_in(wanted);
    if (!id || !is_identified_) return {};
    std::optional<IndexedFile> file = *id == build_id_ ? debug_file_ : lookup_.index_.debug_file(*id);
    if (!file && *id != build_id_ && lookup_.servers_) file = download(*id);
    if (!file) return {};
    note_file(file->path);
    return open_regular_file(file->path).value_or(Fd());
  }

  // The files that a binary links to are opened with the rights of its owner.
  Result<> try_binary(const std::string& path) {
    std::error_code ignored;
    CodeFile file{.fd = WICK_TRY(open_regular_file(path)), .path = std::filesystem::absolute(path, ignored)};
    struct stat status{};
    if (::fstat(file.fd.get(), &status) != 0) return fail_errno("cannot read " + printable(path));
    file.uid = status.st_uid;
    file.gid = status.st_gid;
    file.id = ++last_id_;
    const Result<FileSymbols> symbols = worker_.symbolize(file, {});
    if (!symbols) return fail(fmt::format("{}: {}", printable(path), symbols.error().message));
    if (symbols->build_id != build_id_) return fail(printable(path) + " is another build");
    binary_ = std::move(file);
    return {};
  }

  void find_binary() {
    if (const std::optional<IndexedFile> given = lookup_.index_.binary(build_id_)) {
      if (const Result<> tried = try_binary(given->path); !tried) note_failure(tried.error());
    }
    if (binary_ || !path_.starts_with('/') || path_.find('\0') != std::string::npos) return;
    if (const Result<> tried = try_binary(path_); !tried && tried.error().code != ENOENT)
      reasons_.push_back(tried.error().message);
  }

  void read() {
    if (!binary_ && !debug_file_) return;
    if (const Result<> done = binary_ ? read_binary(*binary_) : read_stand_in(*debug_file_); !done)
      note_failure(done.error());
  }

  Result<> read_binary(CodeFile& binary) {
    worker_.forget(binary.id);  // It was parsed without the debug file that there is now.
    std::vector<FileOffset> offsets;
    for (const Place& place : places_)
      offsets.push_back(place.is_in_range() ? FileOffset{place.offset()} : kNowhere);
    note_file(binary.path);
    return read_frames(binary, offsets);
  }

  Result<> read_stand_in(const IndexedFile& debug_file) {
    std::vector<FileOffset> offsets;
    for (const Place& place : places_) {
      const auto offset = place.is_in_range() ? offset_in_stand_in(debug_file, place) : std::nullopt;
      offsets.push_back(offset.value_or(kNowhere));
    }
    if (std::ranges::count(offsets, kNowhere) != 0 && !std::exchange(is_unplaced_, true))
      reasons_.emplace_back("a mapping fits no segment of the debug file, so the binary is needed too");
    const CodeFile stand_in{.id = ++last_id_,
                            .fd = WICK_TRY(make_stand_in(debug_file)),
                            .path = path_,
                            .uid = ::geteuid(),
                            .gid = ::getegid()};
    return read_frames(stand_in, offsets);
  }

  Result<> read_frames(const CodeFile& file, std::span<const FileOffset> offsets) {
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

  ModuleLookup& lookup_;
  std::string path_;
  std::string build_id_;
  std::span<const Place> places_;
  std::optional<IndexedFile> debug_file_;
  std::optional<CodeFile> binary_;
  uint64_t last_id_ = 0;
  bool is_identified_ = false;  // Until then the worker may be asking for another build's files.
  bool has_lines_ = false;
  bool is_unplaced_ = false;
  std::vector<std::string> reasons_;
  ModuleFrames result_;
  Worker worker_;
};

const Result<IndexedFile>& ModuleLookup::download(const std::string& build_id) {
  if (const auto known = downloads_.find(build_id); known != downloads_.end()) return known->second;
  const auto check = [&](const std::string& path) -> Result<IndexedFile> {
    Result<IndexedFile> file = index_file(path);
    if (file && file->build_id == build_id) return file;
    ::unlink(path.c_str());  // The cache would answer with it from now on.
    return fail("the server sent a file that does not have its build id", "check the URL");
  };
  return downloads_.emplace(build_id, servers_->fetch(build_id).and_then(check)).first->second;
}

ModuleFrames ModuleLookup::look_up(const std::string& path, const std::string& build_id,
                                   std::span<const Place> places) {
  return Reading(*this, path, build_id, places).run();
}

}  // namespace wick
