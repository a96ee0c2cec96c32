#include "profile/pprof/pprof_parts.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <utility>

#include "base/units.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/pprof_fields.h"

namespace wick {
namespace {

using VisitField = std::function<Result<>(bool is_sample, std::string_view bytes)>;

Failure damaged() { return Failure(Error{"it is truncated or damaged", {}, EBADMSG}); }

Failure too_large(size_t limit) {
  return Failure(Error{"its names and addresses unpack to more than " + format_size(limit), {}, EFBIG});
}

// Also appends the varint's bytes to `field`.
bool read_varint(gzFile stream, std::string& field, uint64_t& value) {
  value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const int byte = gzgetc(stream);
    if (byte < 0) return false;
    field.push_back(static_cast<char>(byte));
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return true;
  }
  return false;
}

// protozero needs a whole message in memory, so the outermost fields are taken apart here.
Result<> each_field(int fd, size_t limit, const VisitField& visit) {
  constexpr uint64_t kVarint = 0;
  constexpr uint64_t kLengthDelimited = 2;
  const int own = ::lseek(fd, 0, SEEK_SET) == 0 ? ::fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
  if (own < 0) return fail_errno("read failed");
  gzFile stream = ::gzdopen(own, "rb");
  if (stream == nullptr) throw std::bad_alloc();
  const absl::Cleanup close = [stream] { ::gzclose(stream); };

  std::string field;
  for (uint64_t key = 0; read_varint(stream, field, key); field.clear()) {
    const uint64_t type = key & 7;
    uint64_t number = 0;
    if ((type != kVarint && type != kLengthDelimited) || !read_varint(stream, field, number))
      return damaged();
    if (type == kLengthDelimited) {
      if (number > limit) return damaged();
      const size_t header = field.size();
      field.resize(header + number);
      if (::gzfread(field.data() + header, 1, number, stream) != number) return damaged();
    }
    WICK_CHECK(visit(key >> 3 == static_cast<uint64_t>(ProfileField::kSample), field));
  }
  int status = Z_OK;
  ::gzerror(stream, &status);
  return status == Z_OK && field.empty() ? Result<>() : damaged();
}

}  // namespace

Result<> read_in_parts(int fd, const PartLimits& limits, const std::function<Result<>(Profile)>& visit) {
  std::string part;
  std::string samples;
  bool fits = true;
  WICK_CHECK(each_field(fd, limits.table_bytes, [&](bool is_sample, std::string_view field) -> Result<> {
    if (!is_sample && part.size() + field.size() > limits.table_bytes) return too_large(limits.table_bytes);
    if (is_sample && samples.size() + field.size() > limits.sample_bytes) fits = false;
    if (!is_sample || fits) (is_sample ? samples : part) += field;
    return {};
  }));

  const size_t tables = part.size();
  bool is_first = true;
  const auto hand_over = [&]() -> Result<> {
    Profile profile = WICK_TRY(decode_pprof(part));
    part.resize(tables);
    if (!std::exchange(is_first, false)) profile.metadata = {};
    return visit(std::move(profile));
  };
  const auto take_sample = [&](bool is_sample, std::string_view field) -> Result<> {
    if (!is_sample) return {};
    if (part.size() > tables && part.size() - tables + field.size() > limits.sample_bytes)
      WICK_CHECK(hand_over());
    part += field;
    return {};
  };
  if (fits) part += samples;
  std::string().swap(samples);
  if (!fits) WICK_CHECK(each_field(fd, limits.table_bytes, take_sample));
  return hand_over();
}

}  // namespace wick
