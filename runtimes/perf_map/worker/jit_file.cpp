#include "runtimes/perf_map/worker/jit_file.h"

#include <absl/cleanup/cleanup.h>
#include <sys/stat.h>

namespace wick {

std::string JitFile::read_ends(int fd) const {
  const size_t count = std::min<uint64_t>(read_, 256);
  FileBytes file(fd, read_, 0);
  std::string ends(file.at(0, count));
  return ends.append(file.at(read_ - count, count));
}

Result<> JitFile::catch_up(int fd, uint64_t size) {
  FileBytes file(fd, size, 256 << 10);
  if (read_ == 0 || read_ends(fd) != ends_) {
    *this = {};
    format_ = jitdump_format(file);
    if (!format_) format_ = perf_map_format();
  }
  const absl::Cleanup remember = [&] { ends_ = read_ends(fd); };
  for (const uint64_t stop = read_ + kMaxBytesAtOnce; read_ < size;) {
    if (read_ >= stop) return fail("its perf map is still being read", {}, EAGAIN);
    const uint64_t taken = WICK_TRY(format_->read(file, read_, ranges_));
    if (taken == 0) break;
    read_ += taken;
  }
  return {};
}

Result<std::vector<Symbolized>> JitFile::symbolize(int fd, std::span<const uint64_t> addresses) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) return fail_errno("cannot read its perf map");
  const auto size = static_cast<uint64_t>(status.st_size);
  if (size > kMaxBytes) return fail("its perf map has grown past 4 GiB", "restart the process");
  // A change that adds nothing has replaced something.
  const std::pair modified(status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  if (size == size_ && modified != modified_) read_ = 0;
  const Result<> caught_up = catch_up(fd, size);
  is_catching_up_ = !caught_up && caught_up.error().code == EAGAIN;
  size_ = size;
  modified_ = modified;
  WICK_CHECK(caught_up);

  FileBytes file(fd, read_, 0);
  std::vector<Symbolized> answers;
  for (const uint64_t address : addresses) {
    Symbolized& answer = answers.emplace_back(Symbolized{.address = address});
    const CodeRecord* record = ranges_.find(address);
    if (record == nullptr) continue;
    if (std::optional<SourceFrame> frame = format_->describe(file, *record, address))
      answer.frames.push_back(std::move(*frame));
  }
  return answers;
}

}  // namespace wick
