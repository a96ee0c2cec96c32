// The socket's file, and who may use it.
#include <sys/stat.h>

#include <filesystem>

#include "control/protocol.h"
#include "tests/daemon/control/served.h"

namespace wick::test {
namespace {

using testing::HasSubstr;
using ControlAccess = Served;

struct stat status_of(const std::string& path) {
  struct stat status{};
  EXPECT_EQ(::stat(path.c_str(), &status), 0) << path;
  return status;
}

TEST_F(ControlAccess, MembersOfTheGroupMayOnlyRead) {
  WICK_NEEDS_ROOT();
  serve(kReaderGroup);
  EXPECT_EQ(status_of(path_).st_mode & 07777, 0660);
  std::vector<gid_t> many(1000, 7);
  many.push_back(kReaderGid);
  for (const User& member : {User{4001, kReaderGid, {}}, User{4001, 4001, many}}) {
    as_user(member, [&] {
      EXPECT_TRUE(ask({{"request", "echo"}}));
      EXPECT_EQ(error_of(ask({{"request", "admin"}})).code, EPERM);
    });
  }
  EXPECT_TRUE(ask({{"request", "admin"}}));
}

TEST_F(ControlAccess, OthersAreKeptOutByTheModeAndByTheirCredentials) {
  WICK_NEEDS_ROOT();
  serve(kReaderGroup);
  const User stranger{4001, 4001, {7}};
  as_user(stranger, [&] {
    const Error error = error_of(ControlClient::connect(path_));
    EXPECT_THAT(error.message, HasSubstr("no permission"));
    EXPECT_THAT(error.fix, HasSubstr("wick group"));
  });
  ASSERT_EQ(::chmod(path_.c_str(), 0666), 0);
  as_user(stranger, [&] {
    const Error error = error_of(ask({{"request", "echo"}}));
    EXPECT_EQ(error.code, EACCES);
    EXPECT_THAT(error.fix, HasSubstr("users group"));
  });
}

TEST_F(ControlAccess, WithoutTheGroupThereAreNoReaders) {
  WICK_NEEDS_ROOT();
  EXPECT_EQ(status_of(path_).st_mode & 07777, 0600);
  ASSERT_EQ(::chmod(path_.c_str(), 0666), 0);
  as_user({4001, 0, {0}}, [&] { EXPECT_EQ(error_of(ask({{"request", "echo"}})).code, EACCES); });
}

TEST_F(ControlAccess, OneReaderCannotPushOutAnotherNorKeepRootOut) {
  WICK_NEEDS_ROOT();
  serve(kReaderGroup);
  const RawClient root(path_);
  std::vector<RawClient> readers;
  as_user({4002, kReaderGid, {}}, [&] { readers.emplace_back(path_); });
  as_user({4001, kReaderGid, {}}, [&] {
    for (size_t i = 0; i < ControlServer::kMaxUnanswered; ++i) RawClient(path_).send(request_line("hold"));
    ASSERT_TRUE(holds(ControlServer::kMaxUnanswered));
    while (readers.size() < 2 * ControlServer::max_connections()) readers.emplace_back(path_);
  });
  EXPECT_TRUE(ask({{"request", "admin"}}));
  EXPECT_FALSE(root.hung_up());
  EXPECT_FALSE(readers.at(0).hung_up());
  EXPECT_TRUE(readers.at(1).hung_up());
}

class ControlSocketFile : public testing::Test {
 protected:
  auto listen() { return ControlServer::listen(*loop_, path_, "no-such-group"); }

  TempDir folder_;
  std::string path_ = folder_ / "control.sock";
  std::unique_ptr<EventLoop> loop_ = EventLoop::create().value();
};

TEST_F(ControlSocketFile, GetsFoldersThatReadersCanEnterWhateverTheUmask) {
  path_ = folder_ / "run/wick/control.sock";
  const mode_t before = ::umask(077);
  const auto server = listen();
  ::umask(before);
  ASSERT_OK(server);
  EXPECT_EQ(status_of(folder_ / "run").st_mode & 0777, 0755);
  EXPECT_EQ(status_of(folder_ / "run/wick").st_mode & 0777, 0755);
}

TEST_F(ControlSocketFile, GoesWithTheServerAndClientsAreToldHowToStartIt) {
  ASSERT_TRUE(listen());
  const Error error = error_of(ControlClient::connect(path_));
  EXPECT_EQ(error.message, "wickd is not running: there is no socket at " + path_);
  EXPECT_THAT(error.fix, HasSubstr("systemctl start wickd"));
}

TEST_F(ControlSocketFile, ThatIsStaleIsExplainedToClientsAndReplacedByAServer) {
  const SocketAddress address = SocketAddress::of(path_).value();
  ASSERT_EQ(::bind(Fd(::socket(AF_UNIX, SOCK_STREAM, 0)).get(), address.get(), sizeof(address)), 0);
  EXPECT_THAT(error_of(ControlClient::connect(path_)).message, HasSubstr("ended and left its socket"));
  const auto server = listen();
  ASSERT_OK(server);
  EXPECT_TRUE(ControlClient::connect(path_));
}

TEST_F(ControlSocketFile, OfALiveServerIsLeftAlone) {
  const auto first = listen();
  EXPECT_EQ(error_of(listen()).code, EADDRINUSE);
  EXPECT_TRUE(ControlClient::connect(path_));
}

TEST_F(ControlSocketFile, OfASuccessorOutlivesTheOldServer) {
  auto first = listen();
  std::filesystem::remove(path_);
  const auto second = listen();
  first.value().reset();
  EXPECT_TRUE(ControlClient::connect(path_));
}

TEST_F(ControlSocketFile, NeverReplacesAnotherKindOfFile) {
  folder_.write("control.sock", "precious");
  EXPECT_THAT(error_of(listen()).message, HasSubstr("is not a socket"));
  EXPECT_THAT(error_of(ControlClient::connect(path_)).message, HasSubstr("is not a socket"));
  EXPECT_EQ(read_file(path_, 100).value(), "precious");
}

TEST_F(ControlSocketFile, HasAPathOfAtMost107Bytes) {
  path_.resize(107, 'x');
  EXPECT_TRUE(listen());
  path_ += 'x';
  EXPECT_THAT(error_of(listen()).fix, HasSubstr("at most 107 bytes"));
  EXPECT_THAT(error_of(ControlClient::connect(path_)).fix, HasSubstr("at most 107 bytes"));
}

}  // namespace
}  // namespace wick::test
