// A zip file with a profile and the files that annotating it needs. docs/reference/annotate.md gives the
// layout.
//
// Members are found by name and unpacked into memory, so no name in an archive ever becomes a path.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

struct zip;

namespace wick {

// For one member. Past the floor it must be in proportion to its packed size, which refuses zip bombs.
namespace archive_limits {
inline constexpr uint64_t kFloor = uint64_t{64} << 20;
inline constexpr uint64_t kBytesPerByte = 100;
}  // namespace archive_limits

// True of a regular file that starts like a zip file. A pipe is not opened.
bool is_archive(const std::string& path);

// The pprof bytes in an archive.
Result<std::string> read_archived_profile(const std::string& path);

class Archive {
 public:
  static Result<Archive> open(const std::string& path);

  // A file in memory. No descriptor if there is no such member.
  [[nodiscard]] Result<Fd> unpack(const std::string& member, uint64_t limit) const;

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  Archive(std::string path, std::shared_ptr<zip> handle) : path_(std::move(path)), zip_(std::move(handle)) {}

  std::string path_;
  std::shared_ptr<zip> zip_;
};

class ArchiveWriter {
 public:
  explicit ArchiveWriter(std::string pprof) : pprof_(std::move(pprof)) {}

  // Maps the file, so that thousands of members need no descriptors. Returns its size.
  Result<uint64_t> add(const std::string& member, int fd);

  // The zip file.
  [[nodiscard]] Result<std::string> pack() const;

 private:
  struct Member {
    std::string name;
    std::shared_ptr<void> bytes;
    uint64_t size = 0;
  };

  std::string pprof_;
  std::vector<Member> members_;
};

}  // namespace wick
