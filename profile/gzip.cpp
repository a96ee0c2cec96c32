#include "profile/gzip.h"

#define ZLIB_CONST
#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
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

// Sets `whole` to the number of unpacked bytes up to the end of the last member that passed its check.
Result<> inflate_members(std::string_view bytes, size_t limit, const TakePiece& take, size_t& whole) {
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) throw std::bad_alloc();
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  std::array<char, chunk_bytes> chunk;
  for (size_t total = 0;;) {
    refill(stream, bytes);
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    const size_t size = chunk.size() - stream.avail_out;
    total += size;
    if (total > limit) {
      return Failure(Error{fmt::format("it unpacks to more than the limit of {} bytes", limit),
                           "split the profile into shorter time ranges", EFBIG});
    }
    if (status == Z_BUF_ERROR) return fail("the gzip data is truncated", "copy or record the profile again");
    if (status != Z_OK && status != Z_STREAM_END) {
      return fail(
          fmt::format("the gzip data is damaged ({})", stream.msg != nullptr ? stream.msg : zError(status)),
          "copy or record the profile again");
    }
    take({chunk.data(), size});
    if (status == Z_STREAM_END) {
      whole = total;
      if (stream.avail_in == 0 && bytes.empty()) return {};
      inflateReset(&stream);
    }
  }
}

}  // namespace

// libdeflate is three times as fast as zlib, but cannot unpack a stream of unknown size.
std::string gzip(std::string_view bytes) {
  constexpr int level = 6;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const size_t most = libdeflate_gzip_compress_bound(compressor.get(), bytes.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(most);
  return {packed.get(),
          libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(), packed.get(), most)};
}

Result<> gunzip_in_pieces(std::string_view bytes, size_t limit, const TakePiece& take) {
  size_t whole = 0;
  return inflate_members(bytes, limit, take, whole);
}

Result<std::string> gunzip(std::string_view bytes, size_t limit) {
  std::string output;
  WICK_CHECK(gunzip_in_pieces(bytes, limit, [&output](std::string_view piece) { output += piece; }));
  return output;
}

Result<std::string> gunzip_whole_members(std::string_view bytes, size_t limit) {
  std::string output;
  size_t whole = 0;
  Result<> inflated =
      inflate_members(bytes, limit, [&output](std::string_view piece) { output += piece; }, whole);
  if (!inflated && inflated.error().code == EFBIG) return Failure(std::move(inflated.error()));
  output.resize(whole);
  return output;
}

}  // namespace wick
