// `wick symbolize` with debuginfod servers, real and misbehaving.
#include <net/if.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <atomic>
#include <thread>

#include "tests/cli/symbolize_fixture.h"

namespace wick::test {
namespace {

// Answers each request on a port of its own.
class MockServer {
 public:
  explicit MockServer(std::function<void(int)> answer) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof(address);
    EXPECT_EQ(::bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
    EXPECT_EQ(::listen(listener_.get(), 8), 0);
    ::getsockname(listener_.get(), reinterpret_cast<sockaddr*>(&address), &size);
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::jthread([this, answer = std::move(answer)] {
      while (const Fd client{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        ++requests;
        std::array<char, 4096> request;
        if (::read(client.get(), request.data(), request.size()) > 0) answer(client.get());
      }
    });
  }
  ~MockServer() { ::shutdown(listener_.get(), SHUT_RDWR); }

  static bool send(int client, const std::string& bytes) {
    return ::send(client, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
  }
  static void send_file(int client, const std::string& bytes, const std::string& headers = "") {
    send(client,
         fmt::format("HTTP/1.0 200 OK\r\n{}Content-Length: {}\r\n\r\n{}", headers, bytes.size(), bytes));
  }

  std::string url;
  std::atomic<int> requests = 0;

 private:
  Fd listener_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::jthread thread_;
};

// In a network of its own, which has only loopback: Debian's debuginfod listens on every address.
class SymbolizeFromServer : public Symbolize {
 protected:
  void SetUp() override {
    WICK_NEEDS_ROOT();
    network_ = open_file("/proc/thread-self/ns/net").value();
    ASSERT_EQ(::unshare(CLONE_NEWNET), 0);
    ifreq loopback{.ifr_ifrn = {"lo"}};
    loopback.ifr_flags = IFF_UP;
    ASSERT_EQ(::ioctl(Fd(::socket(AF_INET, SOCK_DGRAM, 0)).get(), SIOCSIFFLAGS, &loopback), 0);
    build();
    input_ = write_unnamed();
  }
  void TearDown() override {
    if (network_) ::setns(network_.get(), CLONE_NEWNET);
  }

  // The limit's failure must not be remembered as the answer.
  void expect_a_good_server_still_works() {
    const MockServer good([this](int client) { MockServer::send_file(client, bytes_of(debug_)); });
    EXPECT_EQ(module_after({"--debuginfod-url", good.url, "-o", out_, input_})["lines_added"], hot_size_);
  }

  Fd network_;
  std::string input_;
};

TEST_F(SymbolizeFromServer, DebiansDebuginfodGivesLlvmsFrames) {
  fs::remove(app_);
  Process server({"env", "-i", "DEBUGINFOD_URLS=", "DEBUGINFOD_CACHE_PATH=" + folder_ / "server-cache",
                  "debuginfod", "--port=8002", "--database=:memory:", "-vv", "-F", folder_ / "debug"});
  listed_urls_ = "http://127.0.0.1:8002";
  int attempt = 0;
  ASSERT_TRUE(eventually([&] {
    const std::string cache = fmt::format("DEBUGINFOD_CACHE_PATH={}/probe{}", folder_.path(), ++attempt);
    return run({"env", "-i", "DEBUGINFOD_URLS=" + listed_urls_, cache, "debuginfod-find", "debuginfo", id_})
               .status == 0;
  })) << server.err();

  const json refused = module_after({"--debuginfod", "--debuginfod-max-size", "1KiB", "-o", out_, input_}, 1);
  EXPECT_EQ(refused["why_not"], "its debug file is over the limit of 1 KiB");
  EXPECT_EQ(module_after({"--debuginfod", "-o", out_, input_})["lines_added"], hot_size_);
  EXPECT_GT(expect_llvms_frames(out_), 0);

  id_ = std::string(40, 'a');
  EXPECT_THAT(module_after({"--debuginfod", "-o", out_, write_unnamed()})["why_not"],
              HasSubstr("no server has"));
}

TEST_F(SymbolizeFromServer, IsAskedOnlyWhenToldAndNeeded) {
  const auto serve = [this](int client) { MockServer::send_file(client, bytes_of(debug_)); };
  const MockServer listed(serve);
  const MockServer named(serve);
  listed_urls_ = listed.url;
  EXPECT_EQ(module_after({"-o", out_, input_})["names_added"], 0);
  EXPECT_EQ(module_after({"--debuginfod", "--debug", debug_, "-o", out_, input_})["names_added"], hot_size_);
  EXPECT_EQ(module_after({"--debuginfod", "--debuginfod-url", named.url, "-o", out_, input_})["names_added"],
            hot_size_);
  EXPECT_EQ(listed.requests, 0);
  EXPECT_EQ(named.requests, 1);
}

TEST_F(SymbolizeFromServer, OneThatStallsCostsTheTimeLimitOnceForAllModules) {
  const MockServer stalling([](int client) {
    char byte = 0;
    while (::read(client, &byte, 1) > 0) continue;
  });
  const std::string id = std::exchange(id_, std::string(40, 'f'));
  const std::string second = folder_.write("second.pb.gz", encode_pprof(unnamed()));
  id_ = id;
  const Outcome outcome =
      symbolize({"--debuginfod-url", stalling.url, "--debuginfod-timeout", "1s", "-o", out_, input_, second});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("longer than the limit of 1s"));
  EXPECT_EQ(stalling.requests, 1);
  EXPECT_FALSE(profile_at(out_).samples.empty());
  expect_a_good_server_still_works();
}

TEST_F(SymbolizeFromServer, OneThatSendsTooMuchOrTheWrongFileIsRefused) {
  const std::string zeros(1 << 20, '\0');
  const MockServer endless([&](int client) {
    for (bool is_open = MockServer::send(client, "HTTP/1.0 200 OK\r\n\r\n"); is_open;)
      is_open = MockServer::send(client, zeros);
  });
  const MockServer bomb(
      [&](int client) { MockServer::send_file(client, gzip(zeros), "Content-Encoding: gzip\r\n"); });
  const MockServer wrong([&](int client) { MockServer::send_file(client, bytes_of("/usr/bin/true")); });
  const auto why_not = [&](const MockServer& server) {
    return module_after(
        {"--debuginfod-url", server.url, "--debuginfod-max-size", "512KiB", "-o", out_, input_},
        1)["why_not"];
  };
  EXPECT_THAT(why_not(endless), HasSubstr("its debug file is over the limit of 512 KiB"));
  EXPECT_THAT(why_not(bomb), HasSubstr("its debug file is over the limit of 512 KiB"));
  EXPECT_EQ(why_not(wrong), "the server sent a file that does not have its build id");
  expect_a_good_server_still_works();
}

// The server's answer comes after the files were read and before they are written, which is when to merge.
TEST_F(SymbolizeFromServer, AFileThatIsMergedMeanwhileStaysGoneAndItsSuccessorGetsTheNames) {
  fs::create_directory(folder_ / "profiles");
  const std::chrono::seconds minute(60);
  std::string bytes = encode_pprof(unnamed());
  const std::string window = folder_.write("profiles/" + profile_name(at(1000), minute), bytes);
  StoredProfile merged{.start = at(1000), .duration = minute, .detail = minute, .merges = 1};
  merged.sources_crc = add_sources(bytes, {1});
  const std::string successor = "profiles/" + profile_name(merged);
  const MockServer server([&](int client) {
    folder_.write(successor, bytes);
    fs::remove(window);
    MockServer::send_file(client, bytes_of(debug_));
  });
  EXPECT_EQ(module_after({"--debuginfod-url", server.url, "--in-place", folder_ / "profiles"})["lines_added"],
            hot_size_);
  EXPECT_FALSE(fs::exists(window));
  EXPECT_GT(expect_llvms_frames(folder_ / successor), 0);
}

}  // namespace
}  // namespace wick::test
