#include "symbolizer/worker/resident_pages.h"

#include <link.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <span>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "symbolizer/elf/paged_section.h"

namespace wick {
namespace {

// All that the signal handler uses. Only the limit changes once the timer runs.
struct Watched {
  Fd statm;
  Fd maps;
  std::vector<uintptr_t> own_mappings;  // The program's, where relocation has written to read-only pages.
  size_t own_bytes = 0;                 // What was resident after the last release.
  std::atomic<size_t> limit = SIZE_MAX;
};
Watched* watched = nullptr;

size_t take_number(std::string_view& text, int base) {
  size_t number = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number, base).ptr;
  text.remove_prefix(std::min<size_t>(end - text.data() + 1, text.size()));
  return number;
}

// Lines look like "7f39bfad2000-7f39c0ad3000 r--p 00001000 fd:01 1038   /usr/lib/libc.so.6".
template <typename Visitor>
void for_each_read_only_file_mapping(int maps, const Visitor& visit) {
  std::array<char, 4096> chunk;
  std::array<char, 96> start;  // Of a line, up to the path.
  size_t length = 0;
  for (off_t position = 0;;) {
    const ssize_t size = ::pread(maps, chunk.data(), chunk.size(), position);
    if (size <= 0) return;
    position += size;
    for (const char c : std::span(chunk).first(size)) {
      if (length < start.size()) start[length++] = c;
      if (c != '\n') continue;
      std::string_view line(start.data(), std::exchange(length, 0));
      const uintptr_t begin = take_number(line, 16);
      const uintptr_t end = take_number(line, 16);
      if (line.starts_with("r--p") && line.find('/') != std::string_view::npos) visit(begin, end);
    }
  }
}

void release(uintptr_t begin, uintptr_t end) {
  ::madvise(reinterpret_cast<void*>(begin), end - begin, MADV_DONTNEED);
}

void on_tick(int /*signal*/) {
  const int error = errno;
  const size_t resident = read_resident(watched->statm.get()).of_files;
  if (resident - std::min(resident, watched->own_bytes) > watched->limit) {
    for_each_read_only_file_mapping(watched->maps.get(), [](uintptr_t begin, uintptr_t end) {
      if (!std::ranges::binary_search(watched->own_mappings, begin)) release(begin, end);
    });
    watched->own_bytes = read_resident(watched->statm.get()).of_files;
  }
  errno = error;
}

}  // namespace

Resident read_resident(int statm) {
  std::array<char, 128> buffer;
  std::string_view text(buffer.data(), std::max<ssize_t>(::pread(statm, buffer.data(), buffer.size(), 0), 0));
  take_number(text, 10);
  const size_t page = ::getpagesize();
  return {take_number(text, 10) * page, take_number(text, 10) * page};
}

void release_program_pages() {
  const auto release_object = [](dl_phdr_info* object, size_t, void*) {
    const uintptr_t page = ::getpagesize();
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
      const uintptr_t begin = object->dlpi_addr + segment.p_vaddr;
      release(begin / page * page, (begin + segment.p_filesz) / page * page);
    }
    return 0;
  };
  ::dl_iterate_phdr(release_object, nullptr);
}

Result<> watch_file_pages() {
  static Watched state;
  watched = &state;
  state.statm = WICK_TRY(open_file("/proc/self/statm"));
  state.maps = WICK_TRY(open_file("/proc/self/maps"));
  for_each_read_only_file_mapping(state.maps.get(),
                                  [](uintptr_t begin, uintptr_t) { state.own_mappings.push_back(begin); });
  ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);  // One byte read would map 2 MiB.

  struct sigaction action{};
  action.sa_handler = on_tick;
  action.sa_flags = SA_RESTART;
  const itimerval every_tick{.it_interval = {.tv_usec = 1000}, .it_value = {.tv_usec = 1000}};
  if (::sigaction(SIGPROF, &action, nullptr) != 0 || ::setitimer(ITIMER_PROF, &every_tick, nullptr) != 0) {
    return fail_errno("cannot start the timer that limits mapped pages");
  }
  return PagedSection::enable();
}

void set_file_page_limit(size_t bytes) { watched->limit = bytes; }

}  // namespace wick
