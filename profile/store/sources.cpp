#include "profile/store/sources.h"

#include <unistd.h>
#include <zlib.h>

#include <bit>

namespace wick {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr size_t kGzipHeaderBytes = 10;
constexpr size_t kGzipFlagsAt = 3;
constexpr char kGzipHasExtra = 4;

// RFC 1952's XLEN, and the header of the one subfield.
struct Extra {
  uint16_t bytes = 0;
  char id[2] = {'W', 'k'};
  uint16_t list_bytes = 0;
};

uint32_t crc_of(const Sources& sources) {
  return ::crc32_z(0, reinterpret_cast<const Bytef*>(sources.data()), sources.size() * sizeof(uint64_t));
}

bool read_at(int fd, void* to, size_t bytes, size_t offset) {
  return ::pread(fd, to, bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes);
}

}  // namespace

Result<Sources> read_sources(const StoredProfile& profile, int fd) {
  if (profile.merges == 0) {
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    return Sources{profile.start.time_since_epoch().count() + profile.duration.count() * kGoldenRatio};
  }
  if (Extra extra; read_at(fd, &extra, sizeof(extra), kGzipHeaderBytes)) {
    Sources sources(extra.list_bytes / sizeof(uint64_t));
    if (!sources.empty() &&
        read_at(fd, sources.data(), sources.size() * sizeof(uint64_t), kGzipHeaderBytes + sizeof(extra)) &&
        crc_of(sources) == profile.sources_crc) {
      return sources;
    }
  }
  return fail("its list of merged windows is damaged", {}, EBADMSG);
}

uint32_t add_sources(std::string& gzipped, const Sources& sources) {
  const auto list_bytes = static_cast<uint16_t>(sources.size() * sizeof(uint64_t));
  const Extra extra{.bytes = static_cast<uint16_t>(list_bytes + 4), .list_bytes = list_bytes};
  std::string field(reinterpret_cast<const char*>(&extra), sizeof(extra));
  field.append(reinterpret_cast<const char*>(sources.data()), list_bytes);
  gzipped[kGzipFlagsAt] |= kGzipHasExtra;
  gzipped.insert(kGzipHeaderBytes, field);
  return crc_of(sources);
}

Result<uint32_t> file_checksum(int fd) {
  std::vector<Bytef> chunk(65536);
  uint32_t crc = 0;
  for (off_t offset = 0;;) {
    const ssize_t size = TEMP_FAILURE_RETRY(::pread(fd, chunk.data(), chunk.size(), offset));
    if (size < 0) return fail_errno("read failed");
    if (size == 0) return crc;
    crc = ::crc32_z(crc, chunk.data(), size);
    offset += size;
  }
}

}  // namespace wick
