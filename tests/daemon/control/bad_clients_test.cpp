// Clients that are slow, silent, garbled or too many.
#include <sys/resource.h>

#include "tests/daemon/control/served.h"

namespace wick::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using ControlBadClients = Served;

constexpr std::string_view kLargeBody = "{\"version\":1,\"request\":\"body\",\"bytes\":4000000}\n";

TEST_F(ControlBadClients, ThatStallHoldNobodyUp) {
  const RawClient silent(path_);
  RawClient halfway(path_);
  RawClient not_reading(path_);
  halfway.send(R"({"version":1,"requ)");
  not_reading.send(kLargeBody);
  EXPECT_EQ(not_reading.reply()["body_bytes"], 4'000'000);
  EXPECT_TRUE(ask({{"request", "echo"}}));
  halfway.send("est\":\"echo\"}\r\n");
  EXPECT_TRUE(halfway.reply().contains("result"));
}

TEST_F(ControlBadClients, ThatStallAreDroppedInTheEnd) {
  serve("no-such-group", 50ms);
  RawClient trickling(path_);
  RawClient not_reading(path_);
  not_reading.send(kLargeBody);
  EXPECT_TRUE(eventually([&] {
    trickling.send(" ");
    return trickling.hung_up() && not_reading.hung_up();
  }));
}

TEST_F(ControlBadClients, ThatLeaveDuringABodyRaiseNoSignal) {
  {
    RawClient leaving(path_);
    leaving.send(kLargeBody);
    leaving.reply();
  }
  RawClient(path_).send(kLargeBody);
  EXPECT_TRUE(ask({{"request", "body"}, {"bytes", 4'000'000}}));
}

TEST_F(ControlBadClients, ThatAreGarbledAreToldWhyAndMayTryAgain) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "not a JSON object"},
      {"status", "not a JSON object"},
      {"\xff\xfe{", "not a JSON object"},
      {"[1]", "not a JSON object"},
      {R"({"version":1e999})", "not a JSON object"},
      {R"({"request":"echo"})", "has no \"version\":1"},
      {R"({"version":2,"request":"echo"})", "protocol version 2, not 1"},
      {R"({"version":1,"request":5})", "has no name"},
      {R"({"version":1,"request":"echo","x":)" + std::string(30'000, '[') + std::string(30'000, ']') + "}",
       "nested more than"}};
  RawClient client(path_);
  for (const auto& [line, message] : cases) {
    client.send(line + "\n");
    EXPECT_THAT(client.reply()["error"].value("message", ""), HasSubstr(message)) << line.substr(0, 40);
  }
  client.send(request_line("echo"));
  EXPECT_TRUE(client.reply().contains("result"));
}

TEST_F(ControlBadClients, AreRefusedOneByteOver64KiB) {
  std::string line = R"({"version":1,"request":"admin"})";
  line.resize(65'536, ' ');
  RawClient client(path_);
  client.send(line + "\n");
  EXPECT_TRUE(client.reply().contains("result"));
  client.send(line + " \n");
  EXPECT_EQ(client.reply()["error"]["code"], EMSGSIZE);
  EXPECT_EQ(client.reply(), nullptr);
}

TEST_F(ControlBadClients, HearTheRefusalOfARequestTheyCouldNotFinishSending) {
  EXPECT_EQ(error_of(ask({{"request", "echo"}, {"pad", std::string(2'000'000, 'x')}})).message,
            "the request is larger than 64 KiB");
}

TEST_F(ControlBadClients, InACrowdPushOutTheStalestButNotOneThatAwaitsItsReply) {
  RawClient waiting(path_);
  waiting.send(request_line("hold"));
  ASSERT_TRUE(holds(1));
  std::vector<RawClient> crowd;
  while (crowd.size() < 2 * ControlServer::max_connections()) crowd.emplace_back(path_);
  EXPECT_TRUE(ask({{"request", "echo"}}));
  EXPECT_TRUE(crowd.front().hung_up());
  EXPECT_FALSE(crowd.back().hung_up());
  EXPECT_FALSE(waiting.hung_up());
}

TEST_F(ControlBadClients, CannotPileUpWorkByHangingUp) {
  for (size_t i = 0; i < ControlServer::kMaxUnanswered; ++i) RawClient(path_).send(request_line("hold"));
  ASSERT_TRUE(holds(ControlServer::kMaxUnanswered));
  for (int i = 0; i < 10; ++i) RawClient(path_).send(request_line("hold"));
  RawClient patient(path_);
  patient.send(request_line("echo"));
  for (int turn = 0; turn < 100; ++turn) on_loop([] {});
  on_loop([&] { held_[0](ControlServer::Reply{}); });
  EXPECT_TRUE(patient.reply().contains("result"));
  EXPECT_TRUE(holds(ControlServer::kMaxUnanswered));
}

TEST_F(ControlBadClients, InACrowdThatIsAllAtWorkEachWaitsItsTurn) {
  handle("slow", [this](const json& request, const auto& respond) {
    loop_->after(20ms, [request, respond] { respond(ControlServer::Reply{request}); });
  });
  rlimit before{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &before), 0);
  const rlimit few{1024, before.rlim_max};  // So that there are more clients than connections, too.
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &few), 0);
  std::vector<std::jthread> crowd;
  crowd.reserve(200);
  for (int i = 0; i < 200; ++i) {
    crowd.emplace_back([this, i] {
      const Result<ControlReply> reply = ask({{"request", "slow"}, {"client", i}});
      ASSERT_OK(reply);
      EXPECT_EQ(reply->fields["client"], i);
    });
  }
  crowd.clear();
  ::setrlimit(RLIMIT_NOFILE, &before);
}

TEST_F(ControlBadClients, AreServedOnceDescriptorsAreFreeAgain) {
  rlimit before{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &before), 0);
  std::optional<RawClient> client;
  on_loop([&] {
    client.emplace(path_);
    const rlimit none{0, before.rlim_max};
    ::setrlimit(RLIMIT_NOFILE, &none);
  });
  on_loop([] {});  // The loop meets the connection in this turn at the latest.
  on_loop([&] { ::setrlimit(RLIMIT_NOFILE, &before); });
  client->send(request_line("echo"));
  EXPECT_TRUE(client->reply().contains("result"));
}

}  // namespace
}  // namespace wick::test
