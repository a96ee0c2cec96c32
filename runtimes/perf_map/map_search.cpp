#include "runtimes/perf_map/map_search.h"

#include <absl/hash/hash.h>
#include <fmt/core.h>

#include <tuple>

#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

struct statx status_of(const std::shared_ptr<const CodeFile>& file) {
  return (file ? cached_status(file->located) : std::nullopt).value_or((struct statx){});
}

auto identity(const struct statx& status) {
  return std::tuple(status.stx_dev_major, status.stx_dev_minor, status.stx_ino);
}

std::shared_ptr<const CodeFile> as_code_file(OpenedFiles files, const ProcessFacts& process) {
  return std::make_shared<CodeFile>(CodeFile{.id = new_file_id(),
                                             .fd = std::move(files.readable),
                                             .uid = process.uid,
                                             .gid = process.gid,
                                             .located = std::move(files.located)});
}

}  // namespace

uint64_t JitMaps::version() const {
  uint64_t version = 0;
  for (const auto& file : {perf_map, jitdump}) {
    if (!file) continue;
    const struct statx status = status_of(file);
    version =
        absl::HashOf(version, file->id, status.stx_size, status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec);
  }
  return version;
}

// Anyone can put a link into /tmp, so a map that is one is not followed even inside the root.
void MapSearch::keep(std::shared_ptr<const CodeFile>& known, const char* path, bool is_in_root) {
  const ProcessFacts& process = *facts_;  // NOLINT(bugprone-unchecked-optional-access)
  OpenedFiles files = open_abandonably([&]() -> OpenedFiles {
    const Fd root = reach(process.root);
    Fd located = is_in_root ? Fd() : Fd(::open(path, O_PATH | O_CLOEXEC));
    if (!take_rights_of(process.uid, process.gid)) return {};
    if (is_in_root)
      located.reset(::openat(locate_in_root(root, "/tmp").get(), path, O_PATH | O_NOFOLLOW | O_CLOEXEC));
    if (!process.could_have_written(located)) return {};
    return {open_located(located), std::move(located)};
  });
  const std::optional<struct statx> found = cached_status(files.located);
  if (!files.readable || !found || (known && identity(*found) == identity(status_of(known)))) return;
  known = as_code_file(std::move(files), process);
}

JitMaps MapSearch::look(const Fd& pidfd) {
  std::optional<ProcessFacts> living = read_facts(id_, pidfd);
  const bool is_alive = living.has_value();
  if (is_alive) facts_ = std::move(living);
  if (!facts_) return maps_;
  const ProcessFacts& process = *facts_;
  maps_.process_name = process.name;

  if (is_alive && !process.jitdump.empty()) keep(maps_.jitdump, process.jitdump.c_str(), false);
  keep(maps_.perf_map, fmt::format("perf-{}.map", process.innermost_pid).c_str(), true);
  return maps_;
}

}  // namespace wick
