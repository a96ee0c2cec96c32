#include "base/task_name.h"

namespace wick {
namespace {

// Of what stands for the next byte: itself, \x or a set such as [!a-z].
size_t item_size(std::string_view glob) {
  if (glob.starts_with('\\') && glob.size() > 1) return 2;
  if (!glob.starts_with('[')) return 1;
  const size_t end = glob.find(']', glob.starts_with("[!") || glob.starts_with("[^") ? 3 : 2);
  return end == std::string_view::npos ? 1 : end + 1;
}

}  // namespace

std::string cut_name_glob(std::string_view glob) {
  size_t size = 0;
  for (size_t bytes = 0; bytes < kMostTaskNameBytes; ++bytes) {
    if (size == glob.size() || glob[size] == '*') return std::string(glob);
    size += item_size(glob.substr(size));
  }
  return std::string(glob.substr(0, size));
}

}  // namespace wick
