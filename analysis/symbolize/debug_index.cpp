#include "analysis/symbolize/debug_index.h"

#include <fmt/core.h>
#include <gelf.h>

#include <filesystem>

#include "base/text.h"

namespace wick {
namespace {

namespace fs = std::filesystem;

void keep_better(std::optional<IndexedFile>& best, const IndexedFile& other) {
  const auto worth = [](const IndexedFile& file) { return std::pair(file.has_dwarf, file.has_symbols); };
  if (!best || worth(other) > worth(*best)) best = other;
}

}  // namespace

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

Result<DebugIndex> DebugIndex::scan(const std::vector<std::string>& paths) {
  DebugIndex index;
  for (const std::string& path : paths) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) {
      index.scan_folder(path);
      continue;
    }
    const Result<IndexedFile> file = index_file(path);
    if (!file)
      return fail(file.error().message, "give --debug an ELF file with a build id, or a folder of them");
    index.files_.emplace(file->build_id, *file);
  }
  return index;
}

// Links to folders are not followed, so the walk ends.
void DebugIndex::scan_folder(const std::string& folder) {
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

std::optional<IndexedFile> DebugIndex::binary(const std::string& build_id) const {
  std::optional<IndexedFile> best;
  for (auto [file, end] = files_.equal_range(build_id); file != end; ++file) {
    if (file->second.has_code) keep_better(best, file->second);
  }
  return best;
}

std::optional<IndexedFile> DebugIndex::debug_file(const std::string& build_id) const {
  std::optional<IndexedFile> best;
  for (auto [file, end] = files_.equal_range(build_id); file != end; ++file) keep_better(best, file->second);
  const Result<IndexedFile> installed =
      index_file(std::string(kSystemDebugFolder) + build_id_path(build_id).path);
  if (installed && installed->build_id == build_id) keep_better(best, *installed);
  return best && (best->has_dwarf || best->has_symbols) ? best : std::nullopt;
}

}  // namespace wick
