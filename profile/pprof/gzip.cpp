#include "profile/pprof/gzip.h"

#define ZLIB_CONST
#include <absl/cleanup/cleanup.h>
#include <endian.h>
#include <fmt/core.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <new>

namespace wick {
namespace {

constexpr int kGzipWindowBits = MAX_WBITS + 16;
constexpr size_t kChunkBytes = 65536;

// zlib counts in 32 bits, so it gets its input a piece at a time.
void refill(z_stream& stream, std::string_view& input) {
  if (stream.avail_in != 0) return;
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = std::min(input.size(), kChunkBytes);
  input.remove_prefix(stream.avail_in);
}

// Sets `whole` to the number of packed bytes up to the end of the last member that passed its check.
Result<> inflate_members(std::string_view bytes, size_t limit, const TakePiece& take, size_t& whole) {
  z_stream stream{};
  if (inflateInit2(&stream, kGzipWindowBits) != Z_OK) throw std::bad_alloc();
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  const size_t packed_size = bytes.size();
  std::array<char, kChunkBytes> chunk;
  for (size_t total = 0;;) {
    refill(stream, bytes);
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    const size_t size = chunk.size() - stream.avail_out;
    total += size;
    if (total > limit) {
      return fail(fmt::format("it unpacks to more than the limit of {} bytes", limit),
                  "split the profile into shorter time ranges", EFBIG);
    }
    if (status == Z_BUF_ERROR)
      return fail("the gzip data is truncated", "copy or record the profile again", ENODATA);
    if (status != Z_OK && status != Z_STREAM_END) {
      return fail(
          fmt::format("the gzip data is damaged ({})", stream.msg != nullptr ? stream.msg : zError(status)),
          "copy or record the profile again");
    }
    if (take) WICK_CHECK(take({chunk.data(), size}));
    if (status == Z_STREAM_END) {
      whole = packed_size - bytes.size() - stream.avail_in;
      if (stream.avail_in == 0 && bytes.empty()) return {};
      inflateReset(&stream);
    }
  }
}

// libdeflate is three times as fast as zlib, but must be told the size, and does not say what is damaged.
bool inflate_only_member(std::string_view bytes, std::string& output) {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  output.resize(unpacked_size(bytes));
  size_t used = 0;
  return libdeflate_gzip_decompress_ex(decompressor.get(), bytes.data(), bytes.size(), output.data(),
                                       output.size(), &used, nullptr) == LIBDEFLATE_SUCCESS &&
         used == bytes.size();
}

using Compressor = std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)>;

Compressor compressor_at(int level) {
  return {libdeflate_alloc_compressor(level), libdeflate_free_compressor};
}

std::string gzip_with(const Compressor& compressor, std::string_view bytes) {
  if (!compressor) throw std::bad_alloc();
  const size_t most = libdeflate_gzip_compress_bound(compressor.get(), bytes.size());
  const auto packed = std::make_unique_for_overwrite<char[]>(most);
  return {packed.get(),
          libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(), packed.get(), most)};
}

}  // namespace

std::string gzip(std::string_view bytes) { return gzip_with(compressor_at(6), bytes); }

std::string gzip_quickly(std::string_view bytes) {
  thread_local const Compressor compressor = compressor_at(1);
  return gzip_with(compressor, bytes);
}

Result<> gunzip_in_pieces(std::string_view bytes, size_t limit, const TakePiece& take) {
  size_t whole = 0;
  return inflate_members(bytes, limit, take, whole);
}

Result<std::string> gunzip(std::string_view bytes, size_t limit) {
  constexpr size_t kBestRatio = 1032;  // Of deflate.
  std::string output;
  if (unpacked_size(bytes) <= std::min(limit, bytes.size() * kBestRatio) &&
      inflate_only_member(bytes, output))
    return output;
  output.clear();
  WICK_CHECK(gunzip_in_pieces(bytes, limit, [&output](std::string_view piece) {
    output += piece;
    return Result<>();
  }));
  return output;
}

size_t unpacked_size(std::string_view bytes) {
  if (!is_gzip(bytes) || bytes.size() < sizeof(uint32_t)) return bytes.size();
  uint32_t size = 0;
  std::memcpy(&size, bytes.end() - sizeof(size), sizeof(size));
  return le32toh(size);
}

Result<std::string_view> whole_members(std::string_view bytes, size_t limit) {
  size_t whole = 0;
  Result<> inflated = inflate_members(bytes, limit, {}, whole);
  if (!inflated && inflated.error().code == EFBIG) return Failure(std::move(inflated.error()));
  return bytes.substr(0, whole);
}

}  // namespace wick
