#include "summaries/folder.h"

#include <fmt/core.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "base/units.h"

namespace wick {
namespace {

std::string path_of(const std::string& folder) { return fmt::format("{}/{}", folder, kSummaryFolder); }

std::string name_of(uint32_t first, uint64_t seconds, uint32_t crc) {
  return fmt::format("{}-{}-{:08x}.summary", first, seconds, crc);
}

}  // namespace

std::string summary_name(const SummaryHead& head, std::string_view bytes) {
  WallTime end;
  for (const SummarizedFile& entry : head.files) end = std::max(end, entry.file.end());
  return name_of(number_of(second_of(head.files.front().file.start)), number_of(second_of(end)),
                 libdeflate_crc32(0, bytes.data(), bytes.size()));
}

std::optional<StoredSummary> parse_summary_name(std::string_view name) {
  std::string_view rest = name;
  const auto take = [&rest](uint32_t& number, int base) {
    if (!consume_number(rest, number, base) || rest.empty()) return false;
    rest.remove_prefix(1);
    return true;
  };
  uint32_t first = 0;
  uint32_t last = 0;
  uint32_t crc = 0;
  if (!take(first, 10) || !take(last, 10) || !take(crc, 16) || name != name_of(first, last, crc))
    return std::nullopt;
  return StoredSummary{std::string(name), {unix_second(first), unix_second(int64_t{last} + 1)}};
}

Result<Fd> open_summary_folder(const std::string& folder) {
  return open_file(path_of(folder), O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

std::vector<StoredSummary> list_summaries(const std::string& folder) {
  std::vector<StoredSummary> summaries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_of(folder), error); !error && entry != end(entry);
       entry.increment(error)) {
    std::optional<StoredSummary> summary = parse_summary_name(entry->path().filename().native());
    struct stat status{};
    if (!summary || ::lstat(entry->path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    summary->bytes = status.st_size;
    summary->modified = modified_at(status);
    summaries.push_back(std::move(*summary));
  }
  return summaries;
}

Result<Fd> open_summary(const std::string& folder, const std::string& name) {
  if (!parse_summary_name(name)) return fail_invalid("that is not the name of a summary");
  Fd file(::openat(WICK_TRY(open_summary_folder(folder)).get(), name.c_str(),
                   O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (!file) return fail_errno("cannot read " + printable(path_of(folder)) + "/" + name);
  return file;
}

ReadSummary summary_in_file(Fd file) {
  return [shared = std::make_shared<Fd>(std::move(file))](uint64_t offset,
                                                          uint64_t size) -> Result<std::string> {
    std::string bytes(size, '\0');
    const ssize_t read = ::pread(shared->get(), bytes.data(), size, static_cast<off_t>(offset));
    if (read < 0) return fail_errno("cannot read a summary");
    bytes.resize(read);
    return bytes;
  };
}

}  // namespace wick
