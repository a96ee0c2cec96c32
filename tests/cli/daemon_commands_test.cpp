// The commands that ask the daemon, against the real control server with fixed answers.
#include <absl/time/clock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "daemon/control/server.h"
#include "profile/store/stored_profile.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using Reply = ControlServer::Reply;

json stored(const std::string& name) {
  return {{"name", name}, {"start_ns", 1'000'000'000'000}, {"duration_ns", 60'000'000'000}, {"bytes", 2048}};
}

class DaemonCommand : public CommandTest {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    server_ = ControlServer::listen(*loop_, socket_).value();
  }

  void answer(const std::string& name, std::function<Result<Reply>(const json&)> reply) {
    server_->handle(
        name, ControlServer::Access::kRead,
        [reply = std::move(reply)](const json& request, const auto& respond) { respond(reply(request)); });
  }

  // Serves the socket until the command has ended.
  Outcome ask(const std::vector<std::string>& arguments) {
    Outcome outcome;
    std::jthread client([&] {
      outcome = wick(arguments);
      loop_->post([this] { loop_->stop(); });
    });
    loop_->run();
    client.join();
    return outcome;
  }

  std::unique_ptr<EventLoop> loop_ = EventLoop::create().value();
  std::unique_ptr<ControlServer> server_;
};

TEST_F(DaemonCommand, TopAddsStoredProfilesAndTheOpenWindowOfTheLastFiveMinutes) {
  const int64_t now = absl::ToUnixSeconds(absl::Now());
  const auto file = [](int64_t start) { return memory_file(encode_pprof(example(start))).value(); };
  answer("query", [&](const json& request) {
    EXPECT_GE(request.at("since_ns").get<int64_t>() / 1'000'000'000, now - 300);
    return Reply{{{"profiles", {stored("old"), stored("deleted"), stored("recent")}}}, file(now - 60)};
  });
  answer("read", [&](const json& request) -> Result<Reply> {
    if (request.at("name") == "deleted") return fail_errno("cannot open it", "", ENOENT);
    return Reply{json::object(), file(request.at("name") == "old" ? now - 330 : now - 120)};
  });
  const Outcome outcome = ask({"top", "--json"});
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(json::parse(outcome.out).at("total"), 2'000'000'000);
}

TEST_F(DaemonCommand, TopAsksAgainWhenAFileIsMergedAwayAndCountsNothingTwice) {
  // By the second query, a, b and what was the open window are one file.
  int queries = 0;
  answer("query", [&](const json&) {
    if (++queries > 1) return Reply{{{"profiles", {stored("merged")}}}};
    return Reply{{{"profiles", {stored("a"), stored("b")}}}, memory_file(encode_pprof(example())).value()};
  });
  answer("read", [&](const json& request) -> Result<Reply> {
    if (request.at("name") == "b") return fail_errno("cannot open it", "", ENOENT);
    Profile profile = example();
    for (int64_t& value : profile.values) value *= request.at("name") == "merged" ? 3 : 1;
    return Reply{json::object(), memory_file(encode_pprof(profile)).value()};
  });
  EXPECT_EQ(json::parse(ask({"top", "--json", "--since", "@1"}).out).at("total"), 3'000'000'000);
}

TEST_F(DaemonCommand, PullRemovesNothingWhoseCopyHasAnotherChecksumOrWhoseNameIsAPath) {
  const std::string name = profile_name(at(1000), std::chrono::seconds(60));
  answer("list", [&](const json&) { return Reply{{{"profiles", {stored("../out.pb.gz"), stored(name)}}}}; });
  answer("read", [&](const json&) { return Reply{json::object(), open_file(file_).value()}; });
  answer("checksum", [&](const json&) {
    return Reply{{{"crc32", 1}, {"bytes", std::filesystem::file_size(file_)}, {"device", 0}, {"inode", 0}}};
  });
  answer("remove", [](const json& request) {
    ADD_FAILURE() << request;
    return Reply{};
  });
  const Outcome outcome = ask({"pull", folder_ / "copy", "--move", "--json"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("checksum"));
  EXPECT_EQ(json::parse(outcome.out).at("failed"), 2);
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "copy"));
}

TEST_F(DaemonCommand, TopPointsToListWhenTheRangeHoldsNothing) {
  answer("query", [](const json&) { return Reply{{{"profiles", json::array()}}}; });
  const Outcome outcome = ask({"top"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("wick list"));
}

TEST_F(DaemonCommand, AnEmptyRangeSaysWhatTheStoreAndTheOpenWindowCover) {
  answer("query", [](const json& request) {
    if (request.at("since_ns") != 0) return Reply{{{"profiles", json::array()}}};
    return Reply{{{"profiles", {stored("a")}}}, memory_file(encode_pprof(example(1060))).value()};
  });
  EXPECT_THAT(ask({"top"}).err, HasSubstr("from 1970-01-01T00:16:40+00:00 to 1970-01-01T00:18:40+00:00\n"));
}

TEST_F(DaemonCommand, TopNamesAndSkipsADamagedFile) {
  answer("query", [](const json&) { return Reply{{{"profiles", {stored("bad"), stored("good")}}}}; });
  answer("read", [](const json& request) {
    const std::string bytes = request.at("name") == "bad" ? "text" : encode_pprof(example());
    return Reply{json::object(), memory_file(bytes).value()};
  });
  const Outcome outcome = ask({"top", "--json", "--since", "@1"});
  EXPECT_THAT(outcome.err, HasSubstr("skipped: bad: "));
  EXPECT_EQ(json::parse(outcome.out).at("total"), 1'000'000'000);
}

TEST_F(DaemonCommand, ListShowsARowAProfile) {
  answer("list", [](const json&) { return Reply{{{"profiles", {stored("a.pb.gz"), stored("b.pb.gz")}}}}; });
  EXPECT_EQ(ask({"list"}).out,
            "# 2 profiles, 4 KiB\n"
            "# START                     SECONDS      BYTES  DETAIL  KEPT  NAME\n"
            "1970-01-01T00:16:40+00:00      60.0       2048      1s  no    a.pb.gz\n"
            "1970-01-01T00:16:40+00:00      60.0       2048      1s  no    b.pb.gz\n");
  EXPECT_EQ(json::parse(ask({"list", "--json"}).out).at("profiles").at(1), stored("b.pb.gz"));
}

TEST_F(DaemonCommand, RotateAndReloadSayWhatTheyDid) {
  answer("rotate", [](const json&) { return Reply{{{"profile", stored("a.pb.gz")}}}; });
  answer("reload", [](const json&) { return Reply{{{"config", "/etc/w.yaml"}}}; });
  EXPECT_EQ(ask({"rotate"}).out, "stored a.pb.gz (1m, 2 KiB)\n");
  EXPECT_EQ(json::parse(ask({"rotate", "--json"}).out).at("profile"), stored("a.pb.gz"));
  EXPECT_EQ(ask({"reload"}).out, "reloaded /etc/w.yaml\n");
  EXPECT_EQ(json::parse(ask({"reload", "--json"}).out).at("config"), "/etc/w.yaml");
}

TEST_F(DaemonCommand, TheDaemonsErrorAndAnAnswerWithoutItsFieldsAreFailures) {
  answer("reload", [](const json&) { return fail("w.yaml:3: unknown key", "remove it"); });
  answer("rotate", [](const json&) { return Reply{json::object()}; });
  const Outcome outcome = ask({"reload"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.err, "wick: w.yaml:3: unknown key\n  fix: remove it\n");
  EXPECT_THAT(ask({"rotate"}).err, HasSubstr("same version"));
}

TEST_F(DaemonCommand, TheSocketOptionBeatsTheEnvironmentBeforeOrAfterTheCommand) {
  const std::string other = folder_ / "other.sock";
  EXPECT_THAT(ask({"--socket", other, "list"}).err, HasSubstr(other));
  EXPECT_THAT(ask({"list", "--socket", other}).err, HasSubstr(other));
}

}  // namespace
}  // namespace wick::test
