// The ways from a file's bytes to the PprofReader. A gzipped file is weighed before it is read.
#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"
#include "profile/pprof/pprof_reader.h"
#include "profile/pprof/wire.h"

namespace wick {
namespace {

using Rows = PprofReader::Rows;

constexpr size_t kMostUnpackedAtOnce = size_t{32} << 20;

Result<Profile> read_whole(PprofReader& reader) {
  WICK_CHECK(reader.read(reader.weight().samples()));
  return std::move(reader).finish();
}

Result<Profile> decode_plain(std::string_view bytes, Rows rows) {
  if (bytes.empty()) return invalid_pprof("it is empty");
  return catching([&] {
    check_limit(bytes.size(), pprof_limits::kBytes, "bytes");
    PprofReader reader(bytes, rows);
    return read_whole(reader);
  });
}

// Nothing if it is damaged, or if it takes a closer look to know that it fits into memory.
std::optional<Result<Profile>> decode_at_once(std::string_view packed, size_t unpacked_limit, Rows rows) {
  const Result<std::string> fields = gunzip(packed, unpacked_limit);
  if (!fields) return std::nullopt;
  return catching([&]() -> std::optional<Result<Profile>> {
    PprofReader reader(*fields, rows);
    if (reader.weight().at_most() > memory_limit(packed.size())) return std::nullopt;
    return read_whole(reader);
  });
}

}  // namespace

Result<Profile> decode_pprof_in_pieces(std::string_view bytes) {
  const Result<PprofWeight> weight = catching([&] { return weigh_packed(bytes); });
  if (!weight) {
    // Damaged gzip unpacks to anything until its checksum is reached, and is then the better reason.
    if (weight.error().code != EFBIG) WICK_CHECK(gunzip_in_pieces(bytes, pprof_limits::kBytes));
    return Failure(weight.error());
  }
  return catching([&]() -> Result<Profile> {
    std::string tables;
    tables.reserve(weight->table_bytes());
    WICK_CHECK(each_packed_field(bytes, [&](const OuterField& field) -> Result<> {
      if (field.name != ProfileField::kSample) tables += field.whole;
      return {};
    }));
    PprofReader reader(tables, Rows::kDistinct);
    WICK_CHECK(reader.read(weight->samples()));
    WICK_CHECK(each_packed_field(bytes, [&](const OuterField& field) -> Result<> {
      if (field.is_message(ProfileField::kSample)) reader.read_sample(field.payload);
      return {};
    }));
    return std::move(reader).finish();
  });
}

Result<Profile> decode_pprof(std::string_view bytes) {
  if (!is_gzip(bytes)) return decode_plain(bytes, Rows::kDistinct);
  std::optional<Result<Profile>> profile = decode_at_once(bytes, kMostUnpackedAtOnce, Rows::kDistinct);
  return profile ? std::move(*profile) : decode_pprof_in_pieces(bytes);
}

std::optional<Result<Profile>> decode_pprof_as_written(std::string_view bytes) {
  const size_t size = unpacked_size(bytes);
  if (size > kMostUnpackedAtOnce) return std::nullopt;
  return is_gzip(bytes) ? decode_at_once(bytes, size, Rows::kAsWritten)
                        : decode_plain(bytes, Rows::kAsWritten);
}

}  // namespace wick
