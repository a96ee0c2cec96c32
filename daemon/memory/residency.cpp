#include "daemon/memory/residency.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/fd.h"

namespace wick {

void check_residency(ProcessCheck& check) {
  constexpr uint64_t kPresent = uint64_t{1} << 63;
  constexpr uint64_t kFileOrShared = uint64_t{1} << 61;
  const auto page_size = static_cast<uint64_t>(::getpagesize());
  std::array<char, 32> path{};
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/{}/pagemap", check.tid);
  const Fd pagemap(::open(path.data(), O_RDONLY | O_CLOEXEC));
  check.was_read = true;
  const auto is_resident = [&](uint64_t address) {
    uint64_t entry = 0;
    const auto offset = static_cast<off_t>(address / page_size * sizeof(entry));
    check.was_read &= ::pread(pagemap.get(), &entry, sizeof(entry), offset) == sizeof(entry);
    return (entry & (kPresent | kFileOrShared)) == kPresent;
  };
  for (PageCheck& page : check.pages) {
    page.is_resident = is_resident(page.address);
    if (page.bytes > page_size) {
      page.is_resident = page.is_resident && is_resident(page.address + page.bytes / 2) &&
                         is_resident(page.address + page.bytes - 1);
    }
  }
}

}  // namespace wick
