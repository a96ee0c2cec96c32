#include "symbolizer/locate/build_id_search.h"

#include <fmt/core.h>
#include <gelf.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

namespace fs = std::filesystem;

void keep_better(std::optional<IndexedFile>& best, const IndexedFile& other) {
  const auto worth = [](const IndexedFile& file) { return std::pair(file.has_dwarf, file.has_symbols); };
  if (!best || worth(other) > worth(*best)) best = other;
}

// Fails on what is not an ELF file with a build id.
Result<IndexedFile> index_file(const std::string& path) {
  const Result<ElfFile> elf = ElfFile::open(WICK_TRY(open_regular_file(path)));
  if (!elf) return fail(fmt::format("{}: {}", printable(path), elf.error().message));
  IndexedFile file{.path = path, .build_id = elf->build_id(), .code = elf->linked_code()};
  if (file.build_id.empty()) return fail(printable(path) + " has no build id");
  file.has_symbols = elf->section(".symtab").has_value();
  file.has_dwarf = elf->has_dwarf();
  // A debug file's .text has no bytes, and a program that is stripped to the bone has no sections.
  file.has_code = elf->section(".text") || !(file.has_symbols || file.has_dwarf);
  GElf_Ehdr header{};
  file.is_movable = gelf_getehdr(elf->handle(), &header) != nullptr && header.e_type == ET_DYN;
  return file;
}

}  // namespace

Result<BuildIdSearch> BuildIdSearch::scan(const std::vector<std::string>& paths) {
  BuildIdSearch search;
  for (const std::string& path : paths) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      search.scan_folder(path);
      continue;
    }
    const Result<IndexedFile> file = index_file(path);
    if (!file)
      return fail(file.error().message, "give --debug an ELF file with a build id, or a directory of them");
    search.files_.emplace(file->build_id, *file);
  }
  return search;
}

// Links to folders are not followed, so the walk ends.
void BuildIdSearch::scan_folder(const std::string& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
    if (std::error_code gone; entry->is_directory(gone) && !entry->is_symlink(gone)) {
      scan_folder(entry->path());
    } else if (const Result<IndexedFile> file = index_file(entry->path())) {
      files_.emplace(file->build_id, *file);
    } else if (file.error().code == EACCES) {
      problems_.push_back(file.error());
    }
  }
  if (error) problems_.push_back(fail_errno("cannot list " + printable(folder), {}, error.value()).value());
}

std::optional<IndexedFile> BuildIdSearch::binary(const std::string& build_id) const {
  std::optional<IndexedFile> best;
  for (auto [file, end] = files_.equal_range(build_id); file != end; ++file) {
    if (file->second.has_code) keep_better(best, file->second);
  }
  return best;
}

std::optional<IndexedFile> BuildIdSearch::debug_file(const std::string& build_id) const {
  std::optional<IndexedFile> best;
  for (auto [file, end] = files_.equal_range(build_id); file != end; ++file) keep_better(best, file->second);
  const Result<IndexedFile> installed =
      index_file(std::string(kSystemDebugFolder) + build_id_path(build_id).path);
  if (installed && installed->build_id == build_id) keep_better(best, *installed);
  return best && (best->has_dwarf || best->has_symbols) ? best : std::nullopt;
}

const Result<IndexedFile>& BuildIdSearch::download(const std::string& build_id) {
  if (const auto known = downloads_.find(build_id); known != downloads_.end()) return known->second;
  const auto check = [&](const std::string& path) -> Result<IndexedFile> {
    Result<IndexedFile> file = index_file(path);
    if (file && file->build_id == build_id) return file;
    ::unlink(path.c_str());  // The cache would answer with it from now on.
    return fail("the server sent a file that does not have its build id", "check the URL");
  };
  return downloads_.emplace(build_id, servers_->fetch(build_id).and_then(check)).first->second;
}

}  // namespace wick
