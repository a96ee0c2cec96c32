#include "runtimes/perf_map/map_search.h"

#include <absl/hash/hash.h>
#include <fmt/core.h>

#include <tuple>

#include "runtimes/perf_map/attach.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// A younger JVM may not have set its counters yet, or may not be ready to answer.
constexpr auto kTimeToShowOptions = 2s;
constexpr auto kTimeToAnswer = 10s;

// A JVM that no longer answers goes on reusing addresses.
constexpr auto kSnapshotLife = 30s;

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

uint64_t JitMaps::perf_map_bytes() const { return status_of(perf_map).stx_size; }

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

void MapSearch::note_lacks(const JvmOptions& options, bool may_attach) {
  maps_.lacks.clear();
  if (options.lacks_frame_pointer) maps_.lacks.push_back(kLacksFramePointer);
  if (maps_.perf_map || maps_.jitdump) return;
  if (maps_.vm == Vm::kNode) maps_.lacks.push_back(kLacksPerfMap);
  if (maps_.vm != Vm::kJvm) return;
  if (!may_attach) maps_.lacks.push_back(kLacksAttaching);
  const bool should_answer = options.accepts_attaching && !options.is_too_old;
  if (may_attach && id_.age() > (should_answer ? kTimeToAnswer : kTimeToShowOptions))
    maps_.lacks.push_back(kLacksSafeAttach);
}

JitMaps MapSearch::look(const Fd& pidfd, bool may_attach) {
  std::optional<ProcessFacts> living = read_facts(id_, pidfd);
  const bool is_alive = living.has_value();
  if (is_alive) facts_ = std::move(living);
  if (!facts_) return maps_;
  const ProcessFacts& process = *facts_;
  maps_.vm = process.vm;
  maps_.process_name = process.name;

  if (is_alive && !process.jitdump.empty()) keep(maps_.jitdump, process.jitdump.c_str(), false);
  const bool is_jvm = is_alive && process.vm == Vm::kJvm;
  const JvmOptions options = is_jvm ? read_jvm_options(process) : JvmOptions();
  const std::string name = fmt::format("perf-{}.map", process.innermost_pid);
  const std::shared_ptr<const CodeFile> before = maps_.perf_map;
  keep(maps_.perf_map, name.c_str(), true);
  if (maps_.perf_map != before) answered_.reset();

  // An agent keeps its own file up to date, and a request would write over it.
  const bool has_agent =
      maps_.jitdump || (is_jvm && maps_.perf_map && !answered_ && process.holds_open("/tmp/" + name));
  OpenedFiles asked = is_jvm && may_attach && !has_agent ? ask_for_perf_map(process, options) : OpenedFiles();
  const auto now = std::chrono::steady_clock::now();
  maps_.is_snapshot = static_cast<bool>(asked.readable);
  if (maps_.is_snapshot) {
    maps_.perf_map = as_code_file(std::move(asked), process);
    answered_ = now;
  } else if (is_alive && answered_ && now - *answered_ > kSnapshotLife) {
    maps_.perf_map.reset();
    answered_.reset();
  }
  if (is_alive) note_lacks(options, may_attach);
  return maps_;
}

}  // namespace wick
