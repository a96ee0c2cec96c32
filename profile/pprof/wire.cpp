#include "profile/pprof/wire.h"

#include <optional>
#include <string>

#include "profile/pprof/pprof.h"

namespace wick {
namespace {

constexpr const char* kGiveWholeFile = "give a complete file written by wick or by another pprof tool";

std::optional<OuterField> take_if_whole(std::string_view& bytes) try {
  return bytes.empty() ? std::nullopt : std::optional(take_field<ProfileField>(bytes));
} catch (const protozero::end_of_buffer_exception&) {
  return std::nullopt;
}

}  // namespace

void exceed_limit(size_t limit, std::string_view what) {
  throw Malformed(fmt::format("it has more than the limit of {} {}", limit, what));
}

Failure invalid_pprof(std::string_view reason) {
  return fail(fmt::format("not a valid pprof profile: {}", reason), kGiveWholeFile);
}

Result<> each_streamed_field(const std::function<Result<>(const TakePiece&)>& read, size_t longest_field,
                             const VisitField& visit) {
  std::string pending;
  const auto take_piece = [&](std::string_view piece) -> Result<> {
    std::string_view rest = pending += piece;
    while (const std::optional<OuterField> field = take_if_whole(rest)) WICK_CHECK(visit(*field));
    pending.erase(0, pending.size() - rest.size());
    if (pending.size() <= longest_field) return {};
    return fail(fmt::format("it has a field longer than the limit of {} bytes", longest_field),
                kGiveWholeFile);
  };
  WICK_CHECK(read(take_piece));
  if (!pending.empty()) throw protozero::end_of_buffer_exception();
  return {};
}

Result<> each_packed_field(std::string_view packed, const VisitField& visit) {
  const auto read = [&](const TakePiece& take) {
    return gunzip_in_pieces(packed, pprof_limits::kBytes, take);
  };
  return each_streamed_field(read, pprof_limits::kFieldBytes, visit);
}

}  // namespace wick
