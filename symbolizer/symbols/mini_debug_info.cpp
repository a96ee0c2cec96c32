#include "symbolizer/symbols/mini_debug_info.h"

#include <lzma.h>

#include <algorithm>
#include <vector>

namespace wick {
namespace {

// Symbol tables shrink to a tenth or so.
constexpr size_t kMaxGrowth = 64;
constexpr size_t kAlwaysInflatedBytes = 1 << 20;
constexpr size_t kMaxInflatedBytes = 128 << 20;
constexpr uint64_t kMaxDecoderBytes = 65 << 20;  // What `xz -9` asks for.

}  // namespace

std::optional<ElfFile> open_mini_debug_info(const ElfFile& file) {
  const std::optional<Section> section = file.section(".gnu_debugdata");
  if (!section) return std::nullopt;
  lzma_stream stream = LZMA_STREAM_INIT;
  lzma_ret state = lzma_stream_decoder(&stream, kMaxDecoderBytes, 0);
  stream.next_in = section->bytes.data();
  stream.avail_in = section->bytes.size();
  const size_t limit = std::min(kAlwaysInflatedBytes + section->bytes.size() * kMaxGrowth, kMaxInflatedBytes);
  std::vector<char> image;
  while (state == LZMA_OK && stream.total_out < limit) {
    image.resize(std::min(2 * stream.total_out + section->bytes.size(), limit));
    stream.next_out = reinterpret_cast<uint8_t*>(image.data()) + stream.total_out;
    stream.avail_out = image.size() - stream.total_out;
    state = lzma_code(&stream, LZMA_FINISH);
  }
  image.resize(stream.total_out);
  lzma_end(&stream);
  if (state != LZMA_STREAM_END) return std::nullopt;
  image.shrink_to_fit();
  Result<ElfFile> inner = ElfFile::from_image(std::move(image));
  return inner ? std::optional(std::move(*inner)) : std::nullopt;
}

}  // namespace wick
