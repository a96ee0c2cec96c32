#include "runtimes/description.h"

#include <utf8.h>

namespace wick {

std::string_view Description::bytes() {
  const size_t size = reader_.read<uint32_t>();
  width_ = reader_.read<uint32_t>();
  const Bytes text = reader_.take(size);
  reader_.take(-size % 8);
  return {reinterpret_cast<const char*>(text.data()), text.size()};
}

std::string Description::characters() {
  std::u16string units;
  for (std::string_view text = bytes(); !text.empty(); text = bytes()) {
    const size_t width = width_ == 2 ? 2 : 1;
    for (; text.size() >= width; text.remove_prefix(width))
      text.copy(reinterpret_cast<char*>(&units.append(1, 0).back()), width);
  }
  for (size_t i = 0; i < units.size(); ++i) {
    const bool is_pair = units[i] >> 10 == 0xd800 >> 10 && units[i + 1] >> 10 == 0xdc00 >> 10;
    const bool is_half = !is_pair && units[i] >> 11 == 0xd800 >> 11;  // As where a long text was cut.
    if (is_half) units[i] = u'\ufffd';
    if (is_pair) ++i;
  }
  std::string text;
  utf8::unchecked::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  return text;
}

}  // namespace wick
