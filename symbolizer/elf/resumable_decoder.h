// Inflates a stream in order, and can go back to a state that it has saved.
//
// zlib and zstd both work within memory that is given to them. So a state is a copy of that memory, which is
// good again at the same address.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

struct ZSTD_DCtx_s;

namespace wick {

enum class Compression : uint8_t { kZlib, kZstd };

class ResumableDecoder {
 public:
  // Null if the stream is damaged, or its window is over 8 MiB. `stored` must outlive the decoder.
  static std::unique_ptr<ResumableDecoder> open(std::span<const uint8_t> stored, Compression format);

  ResumableDecoder(const ResumableDecoder&) = delete;
  ResumableDecoder& operator=(const ResumableDecoder&) = delete;
  virtual ~ResumableDecoder();

  // Fills all of `out`, or fails.
  bool read(std::span<uint8_t> out);

  // Whether the stream ends here, with the right checksum.
  bool finish();

  [[nodiscard]] std::vector<uint8_t> save() const;
  bool restore(std::span<const uint8_t> state);

 protected:
  enum class Step : uint8_t { kGoesOn, kEnded, kFailed };

  ResumableDecoder(std::span<const uint8_t> stored, size_t memory_bytes);

  // Takes from the front of both.
  virtual Step step(std::span<const uint8_t>& in, std::span<uint8_t>& out) = 0;

  // For the library.
  [[nodiscard]] std::span<uint8_t> memory();

 private:
  struct Progress {
    std::span<const uint8_t> in;
    Step last = Step::kGoesOn;
  };

  Progress& progress();

  std::vector<uint8_t> state_;  // The progress, then the library's memory.
  ZSTD_DCtx_s* restorer_;       // States are kept compressed.
};

}  // namespace wick
