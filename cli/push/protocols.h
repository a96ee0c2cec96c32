// How each kind of store takes one profile in one HTTP request.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "cli/push/series.h"

namespace wick {

// The same whenever the same rows are sent, so that a store can tell a repeat.
using ProfileId = std::array<uint64_t, 2>;

struct Encoded {
  std::string body;
  size_t unpacked_bytes = 0;  // What a store's limit on size is about.
};

struct Protocol {
  std::string_view name;
  std::string_view path;
  std::vector<std::string> headers;
  Encoded (*encode)(const Series& series, const Profile& rows, const ProfileId& id);
  // Why a profile was not taken although the status says so. Empty if it was.
  std::string (*rejection)(std::string_view reply) = [](std::string_view) { return std::string(); };
  bool retries_by_otlp = false;
};

const Protocol& pyroscope_protocol();
const Protocol& parca_protocol();
const Protocol& otlp_protocol();

}  // namespace wick
