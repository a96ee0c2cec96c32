#include "profile/gzip.h"

#define ZLIB_CONST
#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>

namespace wick {
namespace {

constexpr int gzip_window_bits = MAX_WBITS + 16;
constexpr size_t chunk_bytes = 65536;

// zlib counts in 32 bits, so it gets its input a piece at a time.
void refill(z_stream& stream, std::string_view& input) {
  if (stream.avail_in != 0) return;
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = std::min(input.size(), chunk_bytes);
  input.remove_prefix(stream.avail_in);
}

// Calls deflate or inflate once, and appends what it wrote to `output`.
int step(int (*function)(z_stream*, int), z_stream& stream, int flush, std::string& output) {
  std::array<char, chunk_bytes> chunk;
  stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
  stream.avail_out = chunk.size();
  const int status = function(&stream, flush);
  output.append(chunk.data(), chunk.size() - stream.avail_out);
  return status;
}

}  // namespace

std::string gzip(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzip_window_bits, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  const absl::Cleanup end = [&stream] { deflateEnd(&stream); };
  std::string output;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    refill(stream, bytes);
    status = step(deflate, stream, bytes.empty() ? Z_FINISH : Z_NO_FLUSH, output);
  }
  return output;
}

Result<std::string> gunzip(std::string_view bytes, size_t limit) {
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) throw std::bad_alloc();
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  std::string output;
  while (true) {
    refill(stream, bytes);
    const int status = step(inflate, stream, Z_NO_FLUSH, output);
    if (output.size() > limit) {
      return Failure(Error{fmt::format("it unpacks to more than the limit of {} bytes", limit),
                           "split the profile into shorter time ranges", EFBIG});
    }
    if (status == Z_STREAM_END) {
      if (stream.avail_in == 0 && bytes.empty()) return output;
      inflateReset(&stream);
    } else if (status == Z_BUF_ERROR) {
      return fail("the gzip data is truncated", "copy or record the profile again");
    } else if (status != Z_OK) {
      return fail(
          fmt::format("the gzip data is damaged ({})", stream.msg != nullptr ? stream.msg : zError(status)),
          "copy or record the profile again");
    }
  }
}

}  // namespace wick
