#include "profile/pprof/pprof_parts.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <utility>

#include "base/units.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/wire.h"

namespace wick {
namespace {

Failure damaged() { return fail("it is truncated or damaged", {}, EBADMSG); }

Failure too_large(size_t limit) {
  return fail("its names and addresses unpack to more than " + format_size(limit), {}, EFBIG);
}

Result<> gunzip_file_in_pieces(int fd, const TakePiece& take) {
  const int own = ::lseek(fd, 0, SEEK_SET) == 0 ? ::fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
  if (own < 0) return fail_errno("read failed");
  gzFile stream = ::gzdopen(own, "rb");
  if (stream == nullptr) throw std::bad_alloc();
  const absl::Cleanup close = [stream] { ::gzclose(stream); };

  std::string piece(65536, '\0');
  while (const size_t size = ::gzfread(piece.data(), 1, piece.size(), stream))
    WICK_CHECK(take({piece.data(), size}));
  int status = Z_OK;
  ::gzerror(stream, &status);
  return status == Z_OK ? Result<>() : damaged();
}

Result<> each_field(int fd, size_t longest, const VisitField& visit) try {
  return each_streamed_field([fd](const TakePiece& take) { return gunzip_file_in_pieces(fd, take); }, longest,
                             visit);
} catch (const protozero::exception&) {
  return damaged();
}

}  // namespace

Result<> read_in_parts(int fd, const PartLimits& limits, const std::function<Result<>(Profile)>& visit) {
  std::string part;
  std::string samples;
  bool fits = true;
  WICK_CHECK(each_field(fd, limits.table_bytes, [&](const OuterField& field) -> Result<> {
    const bool is_sample = field.name == ProfileField::kSample;
    if (!is_sample && part.size() + field.whole.size() > limits.table_bytes)
      return too_large(limits.table_bytes);
    if (is_sample && samples.size() + field.whole.size() > limits.sample_bytes) fits = false;
    if (!is_sample || fits) (is_sample ? samples : part) += field.whole;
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
  const auto take_sample = [&](const OuterField& field) -> Result<> {
    if (field.name != ProfileField::kSample) return {};
    if (part.size() > tables && part.size() - tables + field.whole.size() > limits.sample_bytes)
      WICK_CHECK(hand_over());
    part += field.whole;
    return {};
  };
  if (fits) part += samples;
  std::string().swap(samples);
  if (!fits) WICK_CHECK(each_field(fd, limits.table_bytes, take_sample));
  return hand_over();
}

}  // namespace wick
