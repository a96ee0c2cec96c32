#include "profile/pprof/packed_fields.h"

#include <fmt/core.h>

#include <protozero/pbf_reader.hpp>
#include <string>

#include "profile/pprof/gzip.h"
#include "profile/pprof/pprof.h"

namespace wick {
namespace {

// The number and size of the first field. The size is 0 if the field is not all there.
std::pair<uint32_t, size_t> first_field(std::string_view bytes) try {
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  if (!reader.next()) return {};
  const uint32_t number = reader.tag();
  reader.skip();
  return {number, bytes.size() - reader.length()};
} catch (const protozero::end_of_buffer_exception&) {
  return {};
}

}  // namespace

Result<> each_packed_field(std::string_view packed, size_t longest_field, const VisitField& visit) {
  std::string pending;
  WICK_CHECK(gunzip_in_pieces(packed, pprof_limits::kBytes, [&](std::string_view piece) {
    if (pending.size() > longest_field) return;
    pending += piece;
    std::string_view rest = pending;
    while (true) {
      const auto [number, size] = first_field(rest);
      if (size == 0) break;
      visit(number, rest.substr(0, size));
      rest.remove_prefix(size);
    }
    pending.erase(0, pending.size() - rest.size());
  }));
  if (pending.size() > longest_field) {
    return fail(fmt::format("it has a field longer than the limit of {} bytes", longest_field),
                "give a whole file written by wick or by another pprof tool");
  }
  if (!pending.empty()) throw protozero::end_of_buffer_exception();
  return {};
}

}  // namespace wick
