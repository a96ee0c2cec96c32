#include "symbolizer/elf/paged_section.h"

#include <gtest/gtest.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "tests/support/environment.h"

namespace wick::test {
namespace {

using Buffer = std::vector<uint8_t>;

class Paged : public testing::TestWithParam<Compression> {
 protected:
  // More than the pieces that are kept, with repeats that reach across them.
  static constexpr size_t kSize = (12 << 20) + 77;

  void SetUp() override {
    ASSERT_OK(PagedSection::enable(1 << 20));
    std::ranges::generate_n(plain_.begin(), 20000, std::ref(random_));
    for (size_t at = 20000; at < kSize; at += 100) {
      std::memcpy(&plain_[at], &plain_[at - 100 - random_() % 19000], std::min<size_t>(100, kSize - at));
      plain_[at] = random_();
    }
    uLongf size = stored_.size();
    if (GetParam() == Compression::kZlib) {
      ASSERT_EQ(compress2(stored_.data(), &size, plain_.data(), kSize, 1), Z_OK);
    } else {  // In two frames, as some linkers write it.
      constexpr size_t kFirst = 7'000'000;
      size = ZSTD_compress(stored_.data(), kSize, plain_.data(), kFirst, 1);
      size += ZSTD_compress(&stored_[size], kSize - size, &plain_[kFirst], kSize - kFirst, 1);
    }
    stored_.resize(size);
  }

  void TearDown() override { ASSERT_OK(PagedSection::enable(SIZE_MAX)); }

  std::mt19937 random_{1};
  Buffer plain_ = Buffer(kSize);
  Buffer stored_ = Buffer(kSize);
};

TEST_P(Paged, AnyPartReadsAsWhatWasCompressed) {
  const std::unique_ptr<PagedSection> section = PagedSection::open(stored_, GetParam(), kSize);
  ASSERT_TRUE(section);
  const uint8_t* bytes = section->bytes().data();
  ASSERT_EQ(std::memcmp(bytes, plain_.data(), kSize), 0);
  for (int i = 0; i < 100; ++i) {
    if (i == 50) PagedSection::release_pieces();
    const size_t at = random_() % kSize;
    ASSERT_EQ(std::memcmp(bytes + at, &plain_[at], std::min<size_t>(random_() % 200'000, kSize - at)), 0)
        << at;
  }
}

TEST_P(Paged, AWrongSizeOrACutStreamIsRefused) {
  EXPECT_FALSE(PagedSection::open(stored_, GetParam(), kSize - 1));
  EXPECT_FALSE(PagedSection::open(stored_, GetParam(), kSize + 1));
  EXPECT_FALSE(PagedSection::open(std::span(stored_).first(stored_.size() - 2), GetParam(), kSize));
}

TEST_P(Paged, AFaultElsewhereIsStillACrash) {
  const auto read_after_closing = [this] {
    const volatile uint8_t* byte = PagedSection::open(stored_, GetParam(), kSize)->bytes().data() + kSize / 2;
    return *byte;
  };
  EXPECT_EXIT(read_after_closing(), testing::KilledBySignal(SIGSEGV), "");
}

INSTANTIATE_TEST_SUITE_P(Formats, Paged, testing::Values(Compression::kZlib, Compression::kZstd),
                         [](const auto& test) { return test.param == Compression::kZlib ? "zlib" : "zstd"; });

}  // namespace
}  // namespace wick::test
