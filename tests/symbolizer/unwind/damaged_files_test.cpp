// Whole files with wrong bytes. The standard library's assertions turn a read out of bounds into a failure.
#include <elf.h>
#include <gtest/gtest.h>

#include <random>

#include "tests/support/environment.h"
#include "tests/symbolizer/unwind/compiled_file.h"

namespace wick::test {
namespace {

TEST(ForeignFile, HasAnEmptyTable) {
  std::string image = contents_of(fixture("hello"));
  image[offsetof(Elf64_Ehdr, e_machine)] = static_cast<char>(EM_AARCH64);
  const Result<UnwindTable> table = compile_unwind_table(open_image(image).value());
  ASSERT_OK(table);
  EXPECT_EQ(table->layout.buckets, 0);
  EXPECT_EQ(describe(find_rule(*table, 0x1000)), "none");
}

TEST(DamagedFile, LosesOnlyTheFdeWhoseLengthIsWrong) {
  const CompiledFile intact(fixture("with_cfi"));
  const auto section = intact.elf().section(".eh_frame").value_or(Section{}).bytes;
  std::string image = contents_of(fixture("with_cfi"));
  const size_t first_fde = section.data() - intact.elf().bytes().data() + 4 + section[0];
  image[first_fde + 3] = 0x7f;
  const TempDir folder;
  const CompiledFile damaged(folder.write("damaged", image));
  EXPECT_NE(damaged.at("first_exit", -1), intact.at("first_exit", -1));
  EXPECT_EQ(damaged.at("indexed_sp"), "*(sp+8+r9*8)+8");
}

// Overwrites a few bytes, mostly near others that are not zero, since a small ELF file is largely padding.
void mutate(std::string& image, std::mt19937& random) {
  for (size_t left = 1 + random() % 12; left > 0;) {
    const size_t at = random() % (image.size() - 8);
    if (image[at] == 0) continue;
    image[at + random() % 8] = static_cast<char>(random() % 4 == 0 ? 0xff : random());
    --left;
  }
  if (random() % 16 == 0) image.resize(random() % image.size());
}

TEST(DamagedFile, GivesAnErrorOrASmallTableOfValidRules) {
  std::mt19937 random(7);
  for (const char* name : {"with_cfi_lld", "without_cfi", "hello", "hello_lld"}) {
    const std::string original = contents_of(fixture(name));
    int with_rules = 0;
    for (int round = 0; round < 1000; ++round) {
      std::string image = original;
      mutate(image, random);
      const Result<UnwindTable> table = open_image(image).and_then(compile_unwind_table);
      if (!table) continue;
      with_rules += table->layout.buckets > 0 ? 1 : 0;
      ASSERT_LT(table->words.size(), original.size()) << name << " round " << round;
      for (size_t offset = round % 29; offset < image.size(); offset += 29) {
        const wick_rule rule = find_rule(*table, offset);
        ASSERT_TRUE(rule.kind <= WICK_RULE_UNSUPPORTED && rule.cfa_register < WICK_REGISTERS &&
                    rule.index_register < WICK_REGISTERS && rule.ra_register < WICK_REGISTERS)
            << name << " round " << round;
      }
    }
    EXPECT_GT(with_rules, 500) << name;
  }
}

}  // namespace
}  // namespace wick::test
