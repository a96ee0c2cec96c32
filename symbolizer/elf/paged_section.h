// A large compressed section that is inflated a piece at a time, as it is read.
//
// libdw needs each section at one address, and reads little of it. So the addresses are only reserved, and a
// handler for SIGSEGV fills the piece that is touched, going on from a saved state of the decoder. All
// sections together keep 8 MiB of pieces. The states take an eighth of a section's size, and 12 MiB at most.
//
// For a process with one thread. No system call may be given the bytes.
#pragma once

#include <csignal>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/result.h"
#include "symbolizer/elf/resumable_decoder.h"

namespace wick {

class PagedSection {
 public:
  static constexpr size_t kPieceBytes = 128 << 10;

  // Installs the handler. From then on open() takes sections of at least that size.
  static Result<> enable(size_t least_bytes = 8 << 20);

  // Decodes it once, which also checks it. Null if it is not to be paged, or is damaged. `stored` must
  // outlive the section.
  static std::unique_ptr<PagedSection> open(std::span<const uint8_t> stored, Compression format, size_t size);

  // Of all sections.
  static void release_pieces();

  ~PagedSection();

  [[nodiscard]] std::span<const uint8_t> bytes() const { return bytes_; }

 private:
  struct Checkpoint {
    size_t position = 0;
    std::vector<uint8_t> state;
  };

  PagedSection(std::unique_ptr<ResumableDecoder> decoder, std::span<uint8_t> bytes);

  static void on_fault(int signal, siginfo_t* fault, void* context);
  bool save_checkpoints();
  bool decode_next(uint8_t* piece);
  bool fill(size_t position);

  std::unique_ptr<ResumableDecoder> decoder_;
  std::span<uint8_t> bytes_;
  size_t position_ = 0;  // Of the decoder. Like a checkpoint's, it is the start of a piece.
  std::vector<Checkpoint> checkpoints_;
};

}  // namespace wick
