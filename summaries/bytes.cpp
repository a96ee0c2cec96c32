#include "summaries/bytes.h"

#include <zstd.h>

#include <memory>

namespace wick {

void put_packed(std::string& bytes, std::string_view plain, Packing packing) {
  const int level = packing == Packing::kQuick ? 1 : 6;
  std::string packed(ZSTD_compressBound(plain.size()), '\0');
  const size_t size = ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), level);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  put_text(bytes, std::string_view(packed).substr(0, size));
}

SummaryBytes SummaryBytes::unpack(std::string& buffer) {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context(ZSTD_createDCtx(),
                                                                                ZSTD_freeDCtx);
  const std::string_view packed = text();
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  if (size > kMostUnpacked) out_of_range();
  buffer.resize(size);
  if (ZSTD_decompressDCtx(context.get(), buffer.data(), size, packed.data(), packed.size()) != size)
    out_of_range();
  return SummaryBytes(buffer);
}

void SummaryBytes::out_of_range() { throw Malformed("a number is out of range"); }

Failure damaged_summary() {
  return fail("a summary is damaged, or from another version of Wick",
              "delete the directory .summaries beside the profiles; `wick index` or wickd makes it again",
              EBADMSG);
}

}  // namespace wick
