// Requests and replies between a client and a server that both mean well.
#include <future>

#include "control/protocol.h"
#include "tests/daemon/control/served.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using Reply = ControlServer::Reply;
using ControlRequests = Served;

TEST_F(ControlRequests, CarryTheirFieldsAndTheVersion) {
  const auto reply = ask({{"request", "echo"}, {"since_ns", INT64_MAX}, {"error", "only a field"}});
  ASSERT_OK(reply);
  EXPECT_EQ(reply->fields,
            json({{"request", "echo"}, {"since_ns", INT64_MAX}, {"error", "only a field"}, {"version", 1}}));
  EXPECT_EQ(reply->body, "");
}

TEST_F(ControlRequests, GetBodiesOfAnySizeOnOneConnection) {
  ControlClient client = ControlClient::connect(path_).value();
  for (const size_t bytes : {5'000'000, 0, 1, 65'536, 65'537}) {
    const auto reply = client.request({{"request", "body"}, {"bytes", bytes}});
    ASSERT_OK(reply);
    EXPECT_TRUE(reply->body == pattern(bytes)) << bytes;
  }
}

TEST_F(ControlRequests, GetAHeaderThatListsAMonthOfProfiles) {
  const json profiles(43'200, json{{"name", "20260101T000000Z.pb.gz"}, {"bytes", 1}});
  handle("list", [&](const json&, const auto& respond) { respond(Reply{{{"profiles", profiles}}}); });
  EXPECT_EQ(ask({{"request", "list"}}).value().fields.at("profiles").size(), profiles.size());
}

TEST_F(ControlRequests, GetTheHandlersErrorWhole) {
  handle("read",
         [](const json&, const auto& respond) { respond(Failure(Error{"gone\xff", "list", ENOENT})); });
  const Error error = error_of(ask({{"request", "read"}}));
  EXPECT_EQ(error.message, "gone\ufffd");
  EXPECT_EQ(error.fix, "list");
  EXPECT_EQ(error.code, ENOENT);
}

TEST_F(ControlRequests, WithAMissingOrMistypedFieldGetAnError) {
  EXPECT_EQ(error_of(ask({{"request", "body"}})).message, "bad body request: key 'bytes' not found");
  EXPECT_THAT(error_of(ask({{"request", "body"}, {"bytes", "x"}})).message, HasSubstr("must be number"));
}

TEST_F(ControlRequests, WithAnUnknownNameAreToldTheKnownOnes) {
  EXPECT_EQ(error_of(ask({{"request", "nap"}})).fix, "use one of: admin, body, echo, hold");
}

TEST_F(ControlRequests, SentTogetherAreAnsweredInOrderAfterTheInputEnds) {
  RawClient client(path_);
  client.send(request_line("hold") + R"({"version":1,"request":"echo"})");
  client.end_input();
  ASSERT_TRUE(holds(1));
  on_loop([&] {
    held_[0](Reply{{{"turn", 1}}});
    held_[0](Reply{{{"turn", 2}}});
  });
  EXPECT_EQ(client.reply(), json::parse(R"({"version":1,"result":{"turn":1}})"));
  EXPECT_EQ(client.reply()["result"]["request"], "echo");
  EXPECT_EQ(client.reply(), nullptr);
}

TEST_F(ControlRequests, MayBeAnsweredAfterTheClientOrTheServerHasGone) {
  RawClient(path_).send(request_line("hold"));
  ASSERT_TRUE(holds(1));
  RawClient waiting(path_);
  waiting.send(request_line("hold"));
  ASSERT_TRUE(holds(2));
  on_loop([&] {
    held_[0](Reply{});
    server_.reset();
    held_[1](Reply{});
  });
  EXPECT_EQ(waiting.reply(), nullptr);
}

TEST_F(ControlRequests, ThatTimedOutDoNotAnswerTheNextOne) {
  ControlClient client = ControlClient::connect(path_, 1s).value();
  const Error error = error_of(client.request({{"request", "hold"}}));
  EXPECT_THAT(error.message, HasSubstr("did not answer for 1s"));
  EXPECT_EQ(error.code, ETIMEDOUT);
  ASSERT_TRUE(holds(1));
  auto next = std::async([&] { return client.request({{"request", "hold"}}); });
  const bool both_held = holds(2);
  on_loop([&] {
    for (size_t i = 0; i < held_.size(); ++i) held_[i](Reply{{{"turn", i}}});
  });
  EXPECT_TRUE(both_held);
  const auto reply = next.get();
  if (reply) {
    EXPECT_EQ(reply->fields.at("turn"), 1);
  } else {
    EXPECT_EQ(reply.error().code, ETIMEDOUT);
  }
}

TEST_F(ControlRequests, ReachARestartedServerThroughTheSameClient) {
  ControlClient client = ControlClient::connect(path_).value();
  serve();
  EXPECT_TRUE(client.request({{"request", "echo"}}));
}

TEST_F(ControlRequests, FailRatherThanReturnHalfOfAFileThatShrank) {
  handle("read", [](const json&, const auto& respond) {
    const Fd file = memory_file(pattern(200'000)).value();
    respond(Reply{{}, Fd(::dup(file.get()))});
    EXPECT_EQ(::ftruncate(file.get(), 100'000), 0);
  });
  EXPECT_THAT(error_of(ask({{"request", "read"}})).message, HasSubstr("before its reply was complete"));
}

TEST_F(ControlRequests, FailIfTheBodyIsNotARegularFile) {
  handle("read",
         [&](const json&, const auto& respond) { respond(Reply{{}, open_file(folder_.path()).value()}); });
  EXPECT_THAT(error_of(ask({{"request", "read"}})).message, HasSubstr("not a regular file"));
}

TEST(ControlClient, SaysSoWhenSomethingElseAnswers) {
  const std::vector<std::pair<std::string, int>> replies = {
      {"HTTP/1.1 400 Bad Request\r\n", EBADMSG},
      {"{\"version\":1}\n", EBADMSG},
      {"{\"version\":1,\"error\":7}\n", EBADMSG},
      {"{\"version\":1,\"result\":{},\"body_bytes\":-1}\n", EBADMSG},
      {"{\"version\":2,\"result\":{}}\n", EPROTONOSUPPORT}};
  for (const auto& [reply, code] : replies) {
    const TempDir folder;
    const SocketAddress address = SocketAddress::of(folder / "other").value();
    const Fd listener(::socket(AF_UNIX, SOCK_STREAM, 0));
    ASSERT_EQ(::bind(listener.get(), address.get(), sizeof(address)), 0);
    ASSERT_EQ(::listen(listener.get(), 1), 0);
    ControlClient client = ControlClient::connect(folder / "other").value();
    auto answer = std::async(std::launch::async, [&] { return client.request({{"request", "status"}}); });
    const Fd peer(::accept(listener.get(), nullptr, nullptr));
    char first = 0;
    EXPECT_EQ(::read(peer.get(), &first, 1), 1);
    EXPECT_TRUE(write_all(peer.get(), reply));
    EXPECT_EQ(error_of(answer.get()).code, code) << reply;
  }
}

}  // namespace
}  // namespace wick::test
