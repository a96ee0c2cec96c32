#include "symbolizer/worker/messages.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>

#include "symbolizer/symbols/demangle.h"
#include "symbolizer/symbols/file_symbolizer.h"
#include "symbolizer/worker/channel.h"
#include "symbolizer/worker/kernel_generation.h"

namespace wick {
namespace {

// Two rules, one bucket, and one row after the leading one.
Reply small_table() {
  return {.table = {{.index = 8, .buckets = 1}, {0, 0, 0, 0, 0, 0, 0, 0, 11, 12, 0, 1 << WICK_BUCKET_BITS}}};
}

Reply with_frames(std::vector<SourceFrame> frames) {
  return {.symbols = {.symbols = {{1, std::move(frames)}}}};
}

TEST(Replies, ATableThatPointsOutsideItselfIsRefused) {
  ASSERT_TRUE(decode_reply(encode(small_table())));
  const std::vector<void (*)(UnwindTable&)> damages = {
      [](UnwindTable& table) { table.layout.start = 4; },
      [](UnwindTable& table) { table.layout.index = UINT32_MAX; },
      [](UnwindTable& table) { table.layout.buckets = UINT32_MAX; },
      [](UnwindTable& table) { table.words[8] = 0; },
      [](UnwindTable& table) { table.words[9] = 13; },
      [](UnwindTable& table) { table.words[11] = 2 << WICK_BUCKET_BITS; },
  };
  for (size_t i = 0; i < damages.size(); ++i) {
    Reply reply = small_table();
    damages[i](reply.table);
    EXPECT_FALSE(decode_reply(encode(reply))) << i;
  }
}

TEST(Replies, NamesAreBoundedAndFreeOfControlCharacters) {
  const Reply reply = decode_reply(encode(with_frames({{"a\x1b[2J\n", std::string(10'000, 'x')}}))).value();
  EXPECT_EQ(reply.symbols.symbols.at(0).frames.at(0).function, "a?[2J?");
  EXPECT_EQ(reply.symbols.symbols.at(0).frames.at(0).system_name.size(), kMaxNameBytes);
}

TEST(Replies, TooManyFramesAreRefused) {
  EXPECT_TRUE(decode_reply(encode(with_frames(std::vector<SourceFrame>(kMaxFramesPerAddress)))));
  EXPECT_FALSE(decode_reply(encode(with_frames(std::vector<SourceFrame>(kMaxFramesPerAddress + 1)))));
}

TEST(Replies, AFunctionsReturnsAndTailCallsShareOneLimit) {
  Reply reply{.functions = {{.returns = std::vector<uint32_t>(kMaxReturns - 1), .memsets = {1}}}};
  EXPECT_TRUE(decode_reply(encode(reply)));
  reply.functions[0].memsets.push_back(2);
  EXPECT_FALSE(decode_reply(encode(reply)));
}

TEST(Replies, ABuildIdThatIsNotHexadecimalIsRefused) {
  EXPECT_FALSE(decode_reply(encode(Reply{.symbols = {.build_id = "../x"}})));
  EXPECT_FALSE(decode_reply(encode(Reply{.facts = ElfFacts{.build_id = "../x"}})));
}

TEST(Replies, OneThatIsCutShortOrGoesOnIsRefused) {
  const std::string whole = encode(with_frames({{"f"}}));
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(decode_reply(whole.substr(0, size))) << size;
  EXPECT_FALSE(decode_reply(whole + '\0'));
}

TEST(Replies, CodeBytesAndARequestsPathArriveUnchanged) {
  const std::string bytes = std::string(2 * kMaxNameBytes, '\n') + '\0';
  EXPECT_EQ(decode_reply(encode(Reply{.bytes = bytes})).value().bytes, bytes);
  EXPECT_EQ(decode_request(encode(Request{.path = bytes})).value().path, bytes);
}

TEST(Replies, NoChangedByteMakesDecodingCrash) {
  Reply reply = with_frames({{"f", "_Z1fv", "f.cpp", 3, 1}});
  reply.table = small_table().table;
  reply.error = Error{"message", "fix", 1};
  reply.facts = ElfFacts{"ab12", {{FileOffset{1}, ElfAddress{2}, 3}}, 62};
  reply.debug_files = {{DebugPath::Base::kDebugFolder, "/f.debug"}};
  reply.bounds = {{{1, 2, 3}, "f", {{1, 2, 3}}, {{4, 5, 6}}}};
  reply.bytes = "\xc3";
  const std::string whole = encode(reply);
  int refused = 0;
  for (size_t at = 0; at < whole.size(); ++at) {
    for (int value = 0; value < 256; ++value) {
      std::string changed = whole;
      changed[at] = static_cast<char>(value);
      refused += decode_reply(changed) ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(Channel, RefusesAnOversizedMessageAndDoesNotWaitForeverOnAShortOne) {
  for (const auto& [length, code] :
       {std::pair{"\xff\xff\xff\xff", EMSGSIZE}, {"\x01\x01\x01\x01", ETIMEDOUT}}) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
    Channel channel{Fd(ends[0])};
    const Fd other(ends[1]);
    ASSERT_TRUE(write_all(other.get(), length));
    channel.set_watch([](bool is_ready) { return is_ready ? Result<>() : fail("no answer", {}, ETIMEDOUT); });
    EXPECT_EQ(channel.receive().error().code, code);
  }
}

TEST(Channel, IsWatchedEvenIfBytesAreAlwaysReady) {
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  Channel channel{Fd(ends[0])};
  const Fd other(ends[1]);
  ASSERT_TRUE(write_all(other.get(), std::string_view("\x01\0\0\0x", 5)));
  channel.set_watch([](bool) { return Result<>(fail_errno("no answer", {}, ETIMEDOUT)); });
  const Result<std::string> received = channel.receive();
  ASSERT_FALSE(received);
  EXPECT_EQ(received.error().code, ETIMEDOUT);
}

TEST(KernelGeneration, FollowsModulesButNotUseCounts) {
  const auto of = kernel_code_fingerprint;
  const std::string_view modules = "ext4 1007616 1 - Live 0xffffffffc0a00000\n";
  EXPECT_EQ(of(modules), of("ext4 1007616 5 - Live 0xffffffffc0a00000\n"));
  EXPECT_NE(of(modules), of("ext4 1007616 1 - Live 0xffffffffc0b00000\n"));
  EXPECT_NE(of(modules), of("xfs 1007616 1 - Live 0xffffffffc0a00000\n"));
}

}  // namespace
}  // namespace wick
