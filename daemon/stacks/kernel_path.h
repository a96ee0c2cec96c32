// A path as the kernel side sends it: its components, the last one first, each ending in a 0.
#pragma once

#include <string>
#include <string_view>

namespace wick {

// One that did not reach the root comes out relative.
template <typename Record>
std::string path_in(const Record& record) {
  std::string path;
  for (size_t at = 0; at < record.path_size;) {
    const std::string_view component(record.path + at);
    path.insert(0, component).insert(0, 1, '/');
    at += component.size() + 1;
  }
  return record.path_is_whole != 0 || path.empty() ? path : path.substr(1);
}

}  // namespace wick
