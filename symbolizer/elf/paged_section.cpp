#include "symbolizer/elf/paged_section.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <new>

namespace wick {
namespace {

constexpr size_t kMaxCheckpointBytes = 12 << 20;

// What the handler uses. A fault comes only from code that reads a section, never from within these functions
// or malloc.
struct Paging {
  size_t least_bytes = SIZE_MAX;
  std::vector<PagedSection*> sections;
  std::array<uint8_t*, 64> pieces{};  // Those that are filled. The oldest is the next to go.
  size_t oldest = 0;
};
constinit Paging paging;

bool holds(std::span<const uint8_t> bytes, const void* address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(bytes.data()) < bytes.size();
}

size_t in_whole_pieces(size_t size) {
  return (size + PagedSection::kPieceBytes - 1) / PagedSection::kPieceBytes * PagedSection::kPieceBytes;
}

// Such addresses count towards no limit.
void* reserve(void* address, size_t size, int flags) {
  return ::mmap(address, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

void release(uint8_t*& piece) {
  if (piece != nullptr) reserve(std::exchange(piece, nullptr), PagedSection::kPieceBytes, MAP_FIXED);
}

}  // namespace

Result<> PagedSection::enable(size_t least_bytes) {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  if (::sigaction(SIGSEGV, &action, nullptr) != 0) return fail_errno("cannot handle page faults");
  paging.least_bytes = std::max<size_t>(least_bytes, 1);
  return {};
}

std::unique_ptr<PagedSection> PagedSection::open(std::span<const uint8_t> stored, Compression format,
                                                 size_t size) {
  if (size < paging.least_bytes) return nullptr;
  std::unique_ptr<ResumableDecoder> decoder = ResumableDecoder::open(stored, format);
  void* const start = decoder ? reserve(nullptr, in_whole_pieces(size), 0) : MAP_FAILED;
  if (start == MAP_FAILED) return nullptr;
  std::unique_ptr<PagedSection> section(
      new PagedSection(std::move(decoder), {static_cast<uint8_t*>(start), size}));
  return section->save_checkpoints() ? std::move(section) : nullptr;
}

void PagedSection::release_pieces() { std::ranges::for_each(paging.pieces, release); }

PagedSection::PagedSection(std::unique_ptr<ResumableDecoder> decoder, std::span<uint8_t> bytes)
    : decoder_(std::move(decoder)), bytes_(bytes) {
  paging.sections.push_back(this);
}

PagedSection::~PagedSection() {
  std::erase(paging.sections, this);
  std::ranges::replace_if(
      paging.pieces, [this](const uint8_t* piece) { return holds(bytes_, piece); }, nullptr);
  ::munmap(bytes_.data(), in_whole_pieces(bytes_.size()));
}

bool PagedSection::save_checkpoints() {
  const size_t spacing =
      std::max<size_t>(8, bytes_.size() / kMaxCheckpointBytes + 1);  // For a byte of state.
  std::vector<uint8_t> piece(kPieceBytes);
  for (size_t due = 0; position_ < bytes_.size();) {
    if (position_ >= due) {
      checkpoints_.push_back({position_, decoder_->save()});
      due = position_ + checkpoints_.back().state.size() * spacing;
    }
    if (!decode_next(piece.data())) return false;
  }
  return decoder_->finish();
}

bool PagedSection::decode_next(uint8_t* piece) {
  const size_t size = std::min(kPieceBytes, bytes_.size() - position_);
  position_ += kPieceBytes;
  return decoder_->read({piece, size});
}

bool PagedSection::fill(size_t position) {
  uint8_t* const piece = &bytes_[position];
  if (std::ranges::find(paging.pieces, piece) != paging.pieces.end()) return false;
  uint8_t*& slot = paging.pieces[paging.oldest++ % paging.pieces.size()];
  release(slot);
  if (::mprotect(piece, kPieceBytes, PROT_READ | PROT_WRITE) != 0) {
    if (const std::new_handler out_of_memory = std::get_new_handler()) out_of_memory();
    return false;
  }
  const Checkpoint& nearest =
      *std::prev(std::ranges::upper_bound(checkpoints_, position, {}, &Checkpoint::position));
  bool is_sound = true;
  if (position_ > position || position_ < nearest.position) {
    is_sound = decoder_->restore(nearest.state);
    position_ = nearest.position;
  }
  while (is_sound && position_ <= position) is_sound = decode_next(piece);
  slot = piece;
  if (!is_sound) release(slot);  // The file has changed.
  return is_sound;
}

void PagedSection::on_fault(int signal, siginfo_t* fault, void* context) {
  if (fault->si_code <= 0) __builtin_trap();  // Sent by a process, so it would not come again.
  const int error = errno;
  const auto* address = static_cast<const uint8_t*>(fault->si_addr);
  const auto found = std::ranges::find_if(
      paging.sections, [address](const PagedSection* section) { return holds(section->bytes_, address); });
  const bool is_filled = found != paging.sections.end() &&
                         (*found)->fill((address - (*found)->bytes_.data()) / kPieceBytes * kPieceBytes);
  // A real crash happens again on return, and the kernel ends a process that has its signal blocked.
  if (!is_filled) sigaddset(&static_cast<ucontext_t*>(context)->uc_sigmask, signal);
  errno = error;
}

}  // namespace wick
