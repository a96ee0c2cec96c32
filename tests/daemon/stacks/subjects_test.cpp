#include "daemon/stacks/subjects.h"

#include <gtest/gtest.h>

#include "daemon/stacks/thinned_stalls.h"

namespace wick {
namespace {

using namespace std::string_view_literals;

wick_subject_record record_of(wick_subject_kind kind, std::string_view bytes, __u16 port = 0) {
  wick_subject_record record{.kind = static_cast<__u16>(kind), .port = port, .path_is_whole = 1};
  record.path_size = bytes.copy(record.path, sizeof(record.path));
  return record;
}

std::string file(std::string_view bytes) { return subject_in(record_of(WICK_SUBJECT_FILE, bytes)).file; }

std::string peer(wick_subject_kind kind, std::string_view bytes, __u16 port = 0) {
  return subject_in(record_of(kind, bytes, port)).peer;
}

TEST(Subjects, AFileIsItsPathFromTheRoot) {
  EXPECT_EQ(file("wal\0lib\0var\0"sv), "/var/lib/wal");
  EXPECT_EQ(file("as/given\0home\0"sv), "/home/as/given");
  EXPECT_EQ(file(""), "/");
}

TEST(Subjects, APathThatWasCutSaysSo) {
  wick_subject_record record = record_of(WICK_SUBJECT_FILE, "leaf\0deep\0"sv);
  record.path_is_whole = 0;
  EXPECT_EQ(subject_in(record).file, "...deep/leaf");
  EXPECT_EQ(subject_in(record).peer, "");
}

TEST(Subjects, AnInternetPeerIsItsAddressAndPort) {
  const auto ipv6 = "\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0\x07"sv;
  EXPECT_EQ(peer(WICK_SUBJECT_IPV4, "\xc0\0\x02\x01"sv, 5432), "192.0.2.1:5432");
  EXPECT_EQ(peer(WICK_SUBJECT_IPV4, "\xc0\0\x02\x01"sv), "192.0.2.1");
  EXPECT_EQ(peer(WICK_SUBJECT_IPV6, ipv6, 65535), "[2001:db8::7]:65535");
  EXPECT_EQ(peer(WICK_SUBJECT_IPV6, ipv6), "[2001:db8::7]");
  EXPECT_EQ(peer(WICK_SUBJECT_IPV6, "\0\0\0\0\0\0\0\0\0\0\xff\xff\xc0\0\x02\x01"sv, 80), "192.0.2.1:80");
}

TEST(Subjects, AUnixPeerIsItsPathOrAbstractName) {
  EXPECT_EQ(peer(WICK_SUBJECT_UNIX, "/run/db\0"sv), "/run/db");
  EXPECT_EQ(peer(WICK_SUBJECT_UNIX, std::string(108, 'x')), std::string(108, 'x'));
  EXPECT_EQ(peer(WICK_SUBJECT_UNIX, "\0a\0b\0\0\0"sv), "@a@b");
  EXPECT_EQ(peer(WICK_SUBJECT_UNIX, "\0\0"sv), "@");
}

TEST(Subjects, ThePeerOfAnAcceptedConnectionIsNoServer) {
  wick_subject_record record = record_of(WICK_SUBJECT_UNIX, "/run/db");
  EXPECT_TRUE(subject_in(record).peer_is_server);
  record.is_accepted = 1;
  EXPECT_FALSE(subject_in(record).peer_is_server);
}

Count count_at_one_place(uint64_t subject, bool is_thinned) {
  Count count{
      {.user_stack = 7, .subject = subject, .flags = static_cast<__u16>(is_thinned ? WICK_THINNED : 0)}};
  if (!is_thinned) count.stall = {.began = 1, .place = 7};
  if (subject != WICK_NO_SUBJECT) count.subject = std::make_shared<const WaitSubject>();
  return count;
}

TEST(Subjects, ThinnedStallsGetASubjectOnlyIfAllThatWereKeptHadIt) {
  for (const uint64_t second : {10, 11}) {
    const std::vector kept = {count_at_one_place(10, false), count_at_one_place(second, false),
                              count_at_one_place(second, false)};
    std::vector ended = kept;
    ended.push_back(count_at_one_place(WICK_NO_SUBJECT, true));
    ThinnedStalls().complete(ended, {});
    EXPECT_EQ(ended.back().subject != nullptr, second == 10);

    std::vector open = kept;
    const wick_open_count_record crowded{.key = {.flags = WICK_THINNED}, .stall = {.place = 7}};
    add_crowds(open, {&crowded, 1});
    ASSERT_EQ(open.size(), 4U);
    EXPECT_EQ(open.back().key.subject, second == 10 ? 10 : WICK_NO_SUBJECT);
  }
}

}  // namespace
}  // namespace wick
