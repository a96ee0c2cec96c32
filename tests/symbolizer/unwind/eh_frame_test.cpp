// Sections that no assembler writes, put together byte by byte.
#include <dwarf.h>
#include <gmock/gmock.h>

#include "symbolizer/unwind/cfi_rules.h"
#include "symbolizer/unwind/unwind_limits.h"
#include "tests/support/environment.h"
#include "tests/symbolizer/unwind/compiled_file.h"

namespace wick::test {
namespace {

using Data = std::vector<uint8_t>;

constexpr uint64_t kSectionAddress = 0x5000;
constexpr Segment kCode{FileOffset{0x1000}, ElfAddress{0x1000}, 0x1000, true};

Data operator+(Data left, const Data& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Data number(uint64_t value, size_t size) {
  Data bytes;
  for (; bytes.size() < size; value >>= 8) bytes.push_back(value & 0xff);
  return bytes;
}

class EhFrameBytes : public testing::Test {
 protected:
  void add_record(const Data& body) { bytes = std::move(bytes) + number(body.size(), 4) + body; }

  void add_cie(uint8_t encoding = DW_EH_PE_udata4) {
    cie = bytes.size();
    add_record(
        {0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, encoding, DW_CFA_def_cfa, 7, 8, DW_CFA_offset + 16, 1});
  }

  void add_fde(const Data& start_and_size, const Data& instructions) {
    fdes.push_back(bytes.size());
    add_record(number(bytes.size() + 4 - cie, 4) + start_and_size + Data{0} + instructions);
  }

  void add_fde(uint32_t start, uint32_t size, const Data& instructions) {
    add_fde(number(start, 4) + number(size, 4), instructions);
  }

  [[nodiscard]] Result<RuleMap> read(Segment code = kCode) const {
    return read_cfi_rules({bytes, ElfAddress{kSectionAddress}, known_fdes}, {&code, 1});
  }

  [[nodiscard]] std::string at(uint32_t offset) const { return describe(read().value().at(offset)); }

  Data bytes;
  size_t cie = 0;
  std::vector<uint32_t> fdes;
  std::vector<uint32_t> known_fdes;
};

TEST_F(EhFrameBytes, EveryPointerEncodingIsRead) {
  for (const auto& [format, size] : {std::pair{DW_EH_PE_absptr, 8},
                                     {DW_EH_PE_udata2, 2},
                                     {DW_EH_PE_udata4, 4},
                                     {DW_EH_PE_udata8, 8},
                                     {DW_EH_PE_sdata2, 2},
                                     {DW_EH_PE_sdata4, 4},
                                     {DW_EH_PE_sdata8, 8}}) {
    const bool relative = (format & DW_EH_PE_signed) != 0;
    bytes.clear();
    add_cie(relative ? format | DW_EH_PE_pcrel : format);
    add_fde(number(0x1100 - (relative ? kSectionAddress + bytes.size() + 8 : 0), size) + number(2, size), {});
    EXPECT_EQ(at(0x10ff) + " " + at(0x1101) + " " + at(0x1102), "none sp+8 none") << format;
  }
  for (const uint8_t format : {DW_EH_PE_uleb128, DW_EH_PE_sleb128}) {
    bytes.clear();
    add_cie(format);
    add_fde({0x80, 0x22, 2}, {});
    EXPECT_EQ(at(0x10ff) + " " + at(0x1101) + " " + at(0x1102), "none sp+8 none") << format;
  }
}

TEST_F(EhFrameBytes, LongLengthsAndACieWithoutAugmentationAreRead) {
  add_record({0, 0, 0, 0, 3, 0, 4, 0x78, 16, DW_CFA_def_cfa_sf, 7, 0x7f, DW_CFA_offset_extended, 16, 1});
  const Data body = number(bytes.size() + 12, 4) + number(0x1100, 8) + number(16, 8) +
                    Data{DW_CFA_advance_loc + 1, DW_CFA_def_cfa_offset_sf, 0x7e, DW_CFA_set_loc} +
                    number(0x1108, 8) +
                    Data{DW_CFA_GNU_args_size, 8, DW_CFA_GNU_negative_offset_extended, 6, 1};
  bytes = bytes + number(UINT32_MAX, 4) + number(body.size(), 8) + body;
  EXPECT_EQ(at(0x1103), "sp+8");
  EXPECT_EQ(at(0x1107), "sp+16");
  EXPECT_EQ(at(0x1108), "sp+16 bp@+8");
}

TEST_F(EhFrameBytes, ALaterFdeEndsTheOneItOverlapsAndAnEmptyOneDoesNot) {
  add_cie();
  add_fde(0x1110, 0x20, {DW_CFA_def_cfa_offset, 32});
  add_fde(0x1100, 0x20, {DW_CFA_def_cfa_offset, 16});
  add_fde(0x1108, 0, {DW_CFA_def_cfa_offset, 24});
  EXPECT_EQ(at(0x110f), "sp+16");
  EXPECT_EQ(at(0x1110), "sp+32");
  EXPECT_EQ(at(0x112f), "sp+32");
}

TEST_F(EhFrameBytes, AnFdeIsCutToItsSegment) {
  add_cie();
  add_fde(0x1ff0, UINT32_MAX, {});
  add_fde(0x3000, 16, {});
  EXPECT_EQ(at(0x1fff), "sp+8");
  EXPECT_EQ(at(0x2000), "none");
  EXPECT_EQ(at(0x3000), "none");
}

TEST_F(EhFrameBytes, ABadInstructionSpoilsOnlyTheRestOfItsFde) {
  for (const Data& bad : {Data{0x3f}, Data{DW_CFA_restore_state}, Data{DW_CFA_def_cfa_expression, 99},
                          Data(unwind_limits::kRememberedStates + 1, DW_CFA_remember_state)}) {
    bytes.clear();
    add_cie();
    add_fde(0x1100, 16, Data{DW_CFA_advance_loc + 4} + bad);
    add_fde(0x1110, 16, {});
    EXPECT_EQ(at(0x1103) + " " + at(0x1104) + " " + at(0x1110), "sp+8 unsupported sp+8");
  }
}

TEST_F(EhFrameBytes, TheIndexLetsTheScanRecoverFromABadLength) {
  add_cie();
  for (const uint32_t start : {0x1100, 0x1110, 0x1120}) add_fde(start, 16, {});
  bytes[fdes[1] + 2] = 0x7f;
  known_fdes = fdes;
  EXPECT_EQ(at(0x1100) + " " + at(0x1110) + " " + at(0x1120), "sp+8 none sp+8");
}

TEST_F(EhFrameBytes, AFewBytesCannotAskForEndlessRows) {
  add_cie();
  add_fde(0x1000, 1U << 31,
          {DW_CFA_def_cfa_expression, 11, DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and,
           DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus});
  const Result<RuleMap> rules = read({kCode.offset, kCode.address, 1U << 31, true});
  ASSERT_FALSE(rules);
  EXPECT_THAT(rules.error().message, testing::HasSubstr("rows"));
}

TEST_F(EhFrameBytes, CodeBeyond4GiBIsRefused) {
  const Result<RuleMap> rules = read({FileOffset{UINT32_MAX - 8}, kCode.address, 16, true});
  ASSERT_FALSE(rules);
  EXPECT_THAT(rules.error().message, testing::HasSubstr("4 GiB"));
}

}  // namespace
}  // namespace wick::test
