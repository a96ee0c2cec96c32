#include "symbolizer/unwind/arm64/frame_effects.h"

#include "bpf/unwind/machine.h"

namespace wick::arm64 {
namespace {

uint32_t field(uint32_t instruction, int lowest, int bits) {
  return instruction >> lowest & ((1U << bits) - 1);
}

int64_t signed_field(uint32_t instruction, int lowest, int bits) {
  return static_cast<int32_t>(instruction << (32 - lowest - bits)) >> (32 - bits);
}

bool bit(uint32_t instruction, int position) { return field(instruction, position, 1) != 0; }
uint32_t destination(uint32_t instruction) { return field(instruction, 0, 5); }
uint32_t base(uint32_t instruction) { return field(instruction, 5, 5); }

}  // namespace

Transfer transfer_of(uint32_t instruction) {
  using Kind = Transfer::Kind;
  const auto is = [&](uint32_t mask, uint32_t bits) { return (instruction & mask) == bits; };
  const auto distance = [&](int lowest, int bits) {
    return signed_field(instruction, lowest, bits) * kInstructionSize;
  };
  if (is(0xfc000000, 0x14000000)) return {Kind::kJump, distance(0, 26)};               // b
  if (is(0xfc000000, 0x94000000) || is(0xfefff000, 0xd63f0000)) return {Kind::kCall};  // bl, blr
  if (is(0xff000000, 0x54000000) || is(0x7e000000, 0x34000000)) return {Kind::kBranch, distance(5, 19)};
  if (is(0x7e000000, 0x36000000)) return {Kind::kBranch, distance(5, 14)};              // tbz
  if (instruction == 0xd65f03c0 || is(0xfffffbff, 0xd65f0bff)) return {Kind::kReturn};  // ret, retaa
  if (is(0xfe000000, 0xd6000000)) return {Kind::kComputedJump};
  if (is(0xffe0001f, 0xd4200000) || is(0xffff0000, 0)) return {Kind::kTrap};  // brk, udf
  return {is(0x18000000, 0) ? Kind::kUnknown : Kind::kNext};                  // SVE, SME or unallocated.
}

std::optional<int64_t> Frame::place_of(uint32_t base, int64_t offset) const {
  if (base == WICK_ARM64_SP && sp_) return *sp_ + offset;
  if (base == WICK_ARM64_FP && fp_place_) return *fp_place_ + offset;
  return std::nullopt;
}

Frame::CallersValue* Frame::tracked(uint32_t reg) {
  if (reg == WICK_ARM64_FP) return &fp_;
  return reg == WICK_ARM64_LR ? &lr_ : nullptr;
}

void Frame::write(uint32_t reg, std::optional<int64_t> place) {
  if (reg == WICK_ARM64_SP) sp_ = place;
  if (reg == WICK_ARM64_FP) fp_place_ = place;
  if (CallersValue* value = tracked(reg)) value->is_changed = true;
}

void Frame::write_unless_zero(uint32_t reg) {
  if (reg != WICK_ARM64_SP) write(reg);
}

// `slot` is given only for all 64 bits of the register.
void Frame::move(uint32_t reg, bool is_load, std::optional<int64_t> slot) {
  CallersValue* value = tracked(reg);
  if (value == nullptr) return;
  if (is_load) {
    write(reg);
    if (slot && slot == value->slot) *value = {};
  } else if (slot && !value->is_changed) {
    value->slot = slot;
  }
}

void Frame::execute_pair(uint32_t instruction) {
  const bool is_vector = bit(instruction, 26);
  const uint32_t size_bits = field(instruction, 30, 2);
  const int64_t size = int64_t{4} << (is_vector ? size_bits : size_bits / 2);
  const int64_t offset = signed_field(instruction, 15, 7) * size;
  const bool writes_back = bit(instruction, 23);
  const int64_t first = writes_back && !bit(instruction, 24) ? 0 : offset;
  const auto slot = [&](int64_t at) { return size == 8 ? place_of(base(instruction), at) : std::nullopt; };
  const std::optional<int64_t> moved = place_of(base(instruction), offset);
  if (!is_vector) {
    const std::optional<int64_t> second = slot(first + size);
    move(destination(instruction), bit(instruction, 22), slot(first));
    move(field(instruction, 10, 5), bit(instruction, 22), second);
  }
  if (writes_back) write(base(instruction), moved);
}

// With an immediate offset.
void Frame::execute_single(uint32_t instruction) {
  const bool is_scaled = bit(instruction, 24);
  const int64_t offset =
      is_scaled ? int64_t{field(instruction, 10, 12)} * 8 : signed_field(instruction, 12, 9);
  const bool writes_back = !is_scaled && bit(instruction, 10);
  const bool is_whole = field(instruction, 30, 2) == 3 && !bit(instruction, 23);
  const int64_t at = writes_back && !bit(instruction, 11) ? 0 : offset;
  const std::optional<int64_t> moved = place_of(base(instruction), offset);
  if (!bit(instruction, 26)) {
    move(destination(instruction), field(instruction, 22, 2) != 0,
         is_whole ? place_of(base(instruction), at) : std::nullopt);
  }
  if (writes_back) write(base(instruction), moved);
}

void Frame::execute_memory(uint32_t instruction) {
  const auto is = [&](uint32_t mask, uint32_t bits) { return (instruction & mask) == bits; };
  if (is(0x3a000000, 0x28000000)) {
    execute_pair(instruction);
  } else if (is(0x3b000000, 0x39000000) || is(0x3b200000, 0x38000000)) {
    execute_single(instruction);
  } else if (is(0xbe800000, 0x0c800000)) {  // Vector structures, with a base that moves on.
    write(base(instruction));
  } else if (!bit(instruction, 26)) {
    write_unless_zero(destination(instruction));
    if (is(0x3f000000, 0x08000000)) {  // Exclusives have a second register and a status.
      write_unless_zero(field(instruction, 10, 5));
      write_unless_zero(field(instruction, 16, 5));
    }
  }
}

void Frame::execute(uint32_t instruction) {
  const auto is = [&](uint32_t mask, uint32_t bits) { return (instruction & mask) == bits; };
  const uint32_t reg = destination(instruction);
  if (transfer_of(instruction).kind == Transfer::Kind::kCall) {
    write(WICK_ARM64_LR);
  } else if (is(0xbf800000, 0x91000000)) {  // add and sub with an immediate, which is also `mov x29, sp`.
    const int64_t amount = int64_t{field(instruction, 10, 12)} << (bit(instruction, 22) ? 12 : 0);
    write(reg, place_of(base(instruction), bit(instruction, 30) ? -amount : amount));
  } else if (is(0x3f000000, 0x11000000) || is(0x3f200000, 0x0b200000) ||
             (is(0x1f800000, 0x12000000) && !is(0x60000000, 0x60000000))) {  // The rest that can write sp.
    write(reg);
  } else if (is(0x0a000000, 0x08000000)) {
    execute_memory(instruction);
  } else if (is(0x1c000000, 0x10000000) || is(0x0e000000, 0x0a000000) ||  // Arithmetic.
             is(0xffe00000, 0xd5200000) ||                                // mrs
             is(0x5f20fc00, 0x1e200000) || is(0xbfe0ec00, 0x0e002c00)) {  // Out of a vector register.
    write_unless_zero(reg);
  }
  for (CallersValue* value : {&fp_, &lr_}) {
    if (sp_ && value->slot && *value->slot < *sp_) value->slot.reset();  // A signal would overwrite it.
  }
}

void Frame::meet(const Frame& other) {
  if (sp_ != other.sp_) sp_.reset();
  if (fp_place_ != other.fp_place_) fp_place_.reset();
  for (const auto value : {&Frame::fp_, &Frame::lr_}) {
    if ((this->*value).slot != (other.*value).slot) (this->*value).slot.reset();
    (this->*value).is_changed |= (other.*value).is_changed;
  }
}

std::optional<FrameState> Frame::as_row() const {
  const std::optional<int64_t> place = sp_ ? sp_ : fp_place_;
  if (!place || *place > 0 || (lr_.is_changed && !lr_.slot)) return std::nullopt;
  const auto saved = [](const CallersValue& value) {
    if (value.slot) return Saved{Saved::Kind::kAtCfa, *value.slot};
    return Saved{value.is_changed ? Saved::Kind::kUnknown : Saved::Kind::kUnchanged};
  };
  const Cfa cfa{.kind = Cfa::Kind::kRegister, .base = sp_ ? WICK_ARM64_SP : WICK_ARM64_FP, .offset = -*place};
  return FrameState{.cfa = cfa, .return_address = saved(lr_), .bp = saved(fp_)};
}

}  // namespace wick::arm64
