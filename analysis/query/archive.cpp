#include "analysis/query/archive.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/units.h"
#include "profile/pprof/pprof.h"

namespace wick {
namespace {

constexpr const char* kProfileMember = "profile.pb.gz";
constexpr std::string_view kZipMagic = "PK\3\4";
constexpr uint32_t kDeflateLevel = 3;  // Half the time of the default, for a few percent of the size.

Failure damaged(const std::string& path, std::string_view cause) {
  return fail(fmt::format("{}: the archive is damaged: {}", printable(path), cause),
              "copy it again, or make it again with `wick archive`");
}

}  // namespace

bool is_archive(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  const Result<Fd> file = open_file(path);
  std::string start(kZipMagic.size(), '\0');
  return file && ::pread(file->get(), start.data(), start.size(), 0) > 0 && start == kZipMagic;
}

Result<std::string> read_archived_profile(const std::string& path) {
  const Archive archive = WICK_TRY(Archive::open(path));
  const Fd profile = WICK_TRY(archive.unpack(kProfileMember, pprof_limits::kBytes));
  if (!profile) {
    return fail(fmt::format("{} is a zip file without a {}", printable(path), kProfileMember),
                "name a profile, or a file that `wick archive` wrote");
  }
  return read_all(profile.get(), pprof_limits::kBytes);
}

Result<Archive> Archive::open(const std::string& path) {
  int code = 0;
  if (zip* const handle = zip_open(path.c_str(), ZIP_RDONLY, &code))
    return Archive(path, std::shared_ptr<zip>(handle, zip_discard));
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  Failure failure = damaged(path, code == ZIP_ER_NOZIP ? "its end is missing" : zip_error_strerror(&error));
  zip_error_fini(&error);
  return failure;
}

Result<Fd> Archive::unpack(const std::string& member, uint64_t limit) const {
  zip_stat_t status;
  if (zip_stat(zip_.get(), member.c_str(), ZIP_FL_ENC_RAW, &status) != 0) return Fd();
  struct stat whole{};
  ::stat(path_.c_str(), &whole);
  const uint64_t packed = std::min<uint64_t>(status.comp_size, whole.st_size);
  limit = std::min(limit, std::max(archive_limits::kFloor, packed * archive_limits::kBytesPerByte));
  if (status.size > limit) {
    return fail(fmt::format("{}: {} unpacks to {}, and the limit is {}", printable(path_), printable(member),
                            format_size(status.size), format_size(limit)),
                "if you trust the archive, unzip it and give its directories to --source-path");
  }

  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(zip_.get(), status.index, 0),
                                                                zip_fclose);
  if (!file) return damaged(path_, zip_strerror(zip_.get()));
  Fd unpacked = WICK_TRY(memory_file({}));
  std::array<char, 65536> chunk;
  uint64_t left = status.size;
  while (const zip_int64_t size = zip_fread(file.get(), chunk.data(), chunk.size())) {
    if (size < 0) return damaged(path_, printable(member) + ": " + zip_file_strerror(file.get()));
    if (static_cast<uint64_t>(size) > left)
      return damaged(path_, printable(member) + " is longer than it says");
    left -= size;
    WICK_CHECK(write_all(unpacked.get(), {chunk.data(), static_cast<size_t>(size)}));
  }
  ::lseek(unpacked.get(), 0, SEEK_SET);
  return unpacked;
}

Result<uint64_t> ArchiveWriter::add(const std::string& member, int fd) {
  const auto size = static_cast<uint64_t>(::lseek(fd, 0, SEEK_END));
  void* const bytes = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (bytes == MAP_FAILED) return fail_errno("cannot read " + printable(member));
  members_.push_back({member, std::shared_ptr<void>(bytes, [size](void* at) { ::munmap(at, size); }), size});
  return size;
}

Result<std::string> ArchiveWriter::pack() const {
  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> buffer(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  std::unique_ptr<zip, decltype(&zip_discard)> file(zip_open_from_source(buffer.get(), ZIP_TRUNCATE, nullptr),
                                                    zip_discard);
  if (!file) return fail("cannot start the archive: out of memory");
  zip_source_keep(buffer.get());
  const auto failure = [&] {
    return fail(fmt::format("cannot pack the archive: {}", zip_strerror(file.get())));
  };

  const auto add = [&](const char* name, const void* bytes, uint64_t size, zip_int32_t method) {
    zip_source_t* const source = zip_source_buffer(file.get(), bytes, size, 0);
    const zip_int64_t index = zip_file_add(file.get(), name, source, 0);
    if (index < 0) zip_source_free(source);
    return index >= 0 && zip_set_file_compression(file.get(), index, method, kDeflateLevel) == 0 &&
           zip_file_set_external_attributes(file.get(), index, 0, ZIP_OPSYS_UNIX, (S_IFREG | 0644U) << 16) ==
               0;
  };
  if (!add(kProfileMember, pprof_.data(), pprof_.size(), ZIP_CM_STORE)) return failure();
  for (const Member& member : members_) {
    if (!add(member.name.c_str(), member.bytes.get(), member.size, ZIP_CM_DEFLATE)) return failure();
  }
  if (zip_close(file.get()) != 0) return failure();
  std::ignore = file.release();

  zip_stat_t status;
  zip_source_stat(buffer.get(), &status);
  std::string bytes(status.size, '\0');
  zip_source_open(buffer.get());
  zip_source_read(buffer.get(), bytes.data(), bytes.size());
  return bytes;
}

}  // namespace wick
