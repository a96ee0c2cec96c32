#include "runtimes/perf_map/process_facts.h"

#include <fmt/core.h>
#include <poll.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/clock.h"
#include "symbolizer/locate/foreign_files.h"

namespace wick {
namespace {

using namespace std::chrono_literals;

// Start times are rounded, and so are the times of files.
constexpr auto kTimeSlack = 1s;

std::string read_text(const std::string& path) { return read_file(path, 1 << 20).value_or(""); }

// The main thread comes first.
void find_living_thread(ProcessFacts& facts) {
  std::error_code error;
  std::filesystem::directory_iterator task(fmt::format("/proc/{}/task", facts.id.pid), error);
  for (; !facts.root && task != std::filesystem::directory_iterator(); task.increment(error)) {
    facts.thread = "/proc/" + task->path().filename().string();
    facts.root = open_file(task->path() / "root", O_PATH).value_or(Fd());
  }
}

bool read_status(ProcessFacts& facts) {
  const std::string status = read_text(facts.thread + "/status");
  const auto field = [&](std::string_view key) {
    const size_t at = status.find(key);
    if (at == std::string::npos) return std::istringstream();
    const size_t start = at + key.size();
    return std::istringstream(status.substr(start, status.find('\n', start) - start));
  };
  pid_t pid = 0;
  uint32_t real = 0;
  if (!(field("\nTgid:") >> pid && field("\nUid:") >> real >> facts.uid &&
        field("\nGid:") >> real >> facts.gid))
    return false;
  facts.innermost_pid = pid;
  std::istringstream nested = field("\nNStgid:");
  for (pid_t inner = 0; nested >> inner;) facts.innermost_pid = inner;
  return pid == facts.id.pid;
}

void find_jitdump(ProcessFacts& facts) {
  const std::string jitdump = fmt::format("jit-{}.dump", facts.innermost_pid);
  std::ifstream maps(facts.thread + "/maps");
  for (std::string line; std::getline(maps, line);) {
    const size_t slash = line.rfind('/');
    if (slash == std::string::npos) continue;
    std::string_view name = std::string_view(line).substr(slash + 1);
    name = name.substr(0, name.rfind(" (deleted)"));
    if (name == jitdump) {
      char* dash = nullptr;
      const uint64_t start = std::strtoull(line.c_str(), &dash, 16);
      facts.jitdump =
          fmt::format("{}/map_files/{:x}-{:x}", facts.thread, start, std::strtoull(dash + 1, nullptr, 16));
    }
  }
}

}  // namespace

bool has_exited(const Fd& pidfd) {
  pollfd watched{.fd = pidfd.get(), .events = POLLIN};
  return !pidfd || ::poll(&watched, 1, 0) > 0;
}

bool ProcessFacts::could_have_written(const Fd& file) const {
  const std::optional<struct statx> status = cached_status(file);
  return status && S_ISREG(status->stx_mode) && status->stx_uid == uid &&
         status->stx_mtime.tv_sec >= (read_clock(CLOCK_REALTIME) - id.age() - kTimeSlack) / 1s;
}

std::optional<ProcessFacts> read_facts(const ProcessId& id, const Fd& pidfd) {
  const std::string folder = fmt::format("/proc/{}", id.pid);
  ProcessFacts facts{.id = id};
  const std::optional<ProcessId> now = ProcessId::of(id.pid);
  if (!now || now->start_ticks != id.start_ticks) return std::nullopt;
  find_living_thread(facts);
  if (!facts.root || !read_status(facts)) return std::nullopt;
  facts.name = read_text(folder + "/comm");
  if (facts.name.ends_with('\n')) facts.name.pop_back();
  find_jitdump(facts);
  // While it lives, its pid has named no other. One that is on its way out has lost its mappings.
  if (has_exited(pidfd) || !open_file(facts.thread + "/exe", O_PATH)) return std::nullopt;
  return facts;
}

}  // namespace wick
