#include "symbolizer/elf/resumable_decoder.h"

#define ZLIB_CONST
#include <zlib.h>
#define ZSTD_STATIC_LINKING_ONLY  // For a decoder in given memory. The shared library has those functions
                                  // too.
#include <zstd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <new>
#include <utility>

namespace wick {
namespace {

constexpr size_t kProgressBytes = 32;
constexpr size_t kMaxZstdStateBytes = 9 << 20;

class ZlibDecoder : public ResumableDecoder {
 public:
  // zlib takes 7 KiB at once, and 32 KiB for its window at the first output. The arena itself counts
  // that, so a saved state does too.
  explicit ZlibDecoder(std::span<const uint8_t> stored) : ResumableDecoder(stored, sizeof(Arena)) {
    Arena* arena = new (memory().data()) Arena{};
    arena->stream = {.zalloc = allocate, .zfree = [](void*, void*) {}, .opaque = arena};
    inflateInit(&arena->stream);  // A failure shows at the first step.
  }

 private:
  struct Arena {
    z_stream stream;
    size_t used;
    std::array<std::max_align_t, (48 << 10) / sizeof(std::max_align_t)> blocks;
  };

  static void* allocate(void* opaque, unsigned count, unsigned size) {
    Arena& arena = *static_cast<Arena*>(opaque);
    const size_t blocks = size_t{count} * size / sizeof(std::max_align_t) + 1;
    if (blocks > arena.blocks.size() - arena.used) return nullptr;
    return &arena.blocks[std::exchange(arena.used, arena.used + blocks)];
  }

  Step step(std::span<const uint8_t>& in, std::span<uint8_t>& out) override {
    z_stream& stream = std::launder(reinterpret_cast<Arena*>(memory().data()))->stream;
    stream.next_in = in.data();
    stream.avail_in = std::min<size_t>(in.size(), UINT_MAX);
    stream.next_out = out.data();
    stream.avail_out = std::min<size_t>(out.size(), UINT_MAX);
    const int status = inflate(&stream, Z_NO_FLUSH);
    in = in.subspan(stream.next_in - in.data());
    out = out.subspan(stream.next_out - out.data());
    if (status == Z_STREAM_END) return Step::kEnded;
    return status == Z_OK ? Step::kGoesOn : Step::kFailed;
  }
};

class ZstdDecoder : public ResumableDecoder {
 public:
  ZstdDecoder(std::span<const uint8_t> stored, size_t memory_bytes)
      : ResumableDecoder(stored, memory_bytes),
        stream_(ZSTD_initStaticDStream(memory().data(), memory_bytes)) {}

 private:
  Step step(std::span<const uint8_t>& in, std::span<uint8_t>& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_, &to, &from);
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    if (status == 0 && in.empty()) return Step::kEnded;  // There may be several frames.
    return ZSTD_isError(status) == 0 && from.pos + to.pos > 0 ? Step::kGoesOn : Step::kFailed;
  }

  ZSTD_DStream* stream_;
};

}  // namespace

std::unique_ptr<ResumableDecoder> ResumableDecoder::open(std::span<const uint8_t> stored,
                                                         Compression format) {
  if (format == Compression::kZlib) return std::make_unique<ZlibDecoder>(stored);
  const size_t bytes = ZSTD_estimateDStreamSize_fromFrame(stored.data(), stored.size());
  if (ZSTD_isError(bytes) != 0 || bytes > kMaxZstdStateBytes) return nullptr;
  return std::make_unique<ZstdDecoder>(stored, bytes);
}

ResumableDecoder::ResumableDecoder(std::span<const uint8_t> stored, size_t memory_bytes)
    : state_(kProgressBytes + memory_bytes), restorer_(ZSTD_createDCtx()) {
  static_assert(sizeof(Progress) <= kProgressBytes);
  new (state_.data()) Progress{stored, restorer_ != nullptr ? Step::kGoesOn : Step::kFailed};
}

ResumableDecoder::~ResumableDecoder() { ZSTD_freeDCtx(restorer_); }

std::span<uint8_t> ResumableDecoder::memory() { return std::span(state_).subspan(kProgressBytes); }

ResumableDecoder::Progress& ResumableDecoder::progress() {
  return *std::launder(reinterpret_cast<Progress*>(state_.data()));
}

bool ResumableDecoder::read(std::span<uint8_t> out) {
  Progress& now = progress();
  while (!out.empty() && now.last == Step::kGoesOn) now.last = step(now.in, out);
  return out.empty() && now.last != Step::kFailed;
}

bool ResumableDecoder::finish() {
  uint8_t more = 0;
  return !read({&more, 1}) && progress().last == Step::kEnded;
}

std::vector<uint8_t> ResumableDecoder::save() const {
  std::vector<uint8_t> saved(ZSTD_compressBound(state_.size()));
  const size_t size = ZSTD_compress(saved.data(), saved.size(), state_.data(), state_.size(), 1);
  saved.resize(ZSTD_isError(size) != 0 ? 0 : size);
  saved.shrink_to_fit();
  return saved;
}

bool ResumableDecoder::restore(std::span<const uint8_t> state) {
  return ZSTD_decompressDCtx(restorer_, state_.data(), state_.size(), state.data(), state.size()) ==
         state_.size();
}

}  // namespace wick
