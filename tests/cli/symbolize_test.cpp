// `wick symbolize` on real binaries, with llvm-symbolizer for the right answer.
#include <net/if.h>
#include <netinet/in.h>
#include <re2/re2.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <atomic>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <thread>

#include "profile/gzip.h"
#include "profile/sources.h"
#include "tests/cli/command_fixture.h"

namespace wick::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

constexpr const char* source = R"(
static volatile long sink;
static inline __attribute__((always_inline)) void inner(long i) { sink += i * i; }
static inline __attribute__((always_inline)) void middle(long i) {
  inner(i);
  inner(i + 1);
}
__attribute__((noinline)) static void hot(long rounds) {
  for (long i = 0; i < rounds; ++i) middle(i);
}
int main(int argc, char** argv) {
  hot(argc * 100000000L);
  return argv == 0;
}
)";

std::string bytes_of(const std::string& path) { return read_file(path, SIZE_MAX).value(); }
Profile profile_at(const std::string& path) { return decode_pprof(bytes_of(path)).value(); }

std::string must(const Words& command, const std::string& input = "") {
  const Outcome outcome = run(command, input);
  EXPECT_EQ(outcome.status, 0) << command[0] << ": " << outcome.err;
  return outcome.out;
}

// The samples with every field of their mappings and locations, but no names.
std::multiset<std::string> all_but_names(Profile profile) {
  for (Location& location : profile.locations) location.lines.clear();
  return describe(profile, true);
}

class Symbolize : public CommandTest {
 protected:
  // Leaves `app_` stripped, and its debug file under a name that says nothing.
  void build(const std::string& name = "app", const Words& flags = {}) {
    app_ = folder_ / name;
    whole_ = app_ + ".whole";
    Words command = {"gcc", "-O2", "-g", "-o", whole_, folder_.write("app.c", source)};
    command.insert(command.end(), flags.begin(), flags.end());
    must(command);
    fs::create_directories(folder_ / "debug/deep");
    debug_ = folder_ / ("debug/deep/x" + name);
    must({"objcopy", "--only-keep-debug", whole_, debug_});
    must({"strip", "-o", app_, whole_});
    const std::string headers = must({"readelf", "-nlsW", whole_});
    ASSERT_TRUE(RE2::PartialMatch(headers, R"(Build ID: (\w+))", &id_));
    ASSERT_TRUE(RE2::PartialMatch(headers, R"(LOAD +0x(\w+) 0x(\w+) \w+ 0x(\w+) \w+ R E)", RE2::Hex(&offset_),
                                  RE2::Hex(&start_), RE2::Hex(&size_)));
    ASSERT_TRUE(
        RE2::PartialMatch(headers, R"(: (\w+) +(\d+) FUNC .* hot\S*\n)", RE2::Hex(&hot_), &hot_size_));
  }

  // A sample for each byte of hot(). Every other one is called as Wick calls a stripped function. With a
  // `load_address` the mapping is as other tools give it.
  [[nodiscard]] Profile unnamed(int64_t start = 1000, std::optional<uint64_t> load_address = {}) const {
    ProfileBuilder builder(example(start));
    Mapping mapping{builder.string(app_), builder.string(id_), start_, start_ + size_, offset_};
    if (load_address) {
      mapping.start = *load_address + start_ / 4096 * 4096;
      mapping.limit = *load_address + (start_ + size_ + 4095) / 4096 * 4096;
      mapping.file_offset = offset_ / 4096 * 4096;
    }
    for (uint64_t i = 0; i < hot_size_; ++i) {
      Location location{builder.mapping(mapping), load_address.value_or(0) + hot_ + i};
      if (i % 2 == 1) location.lines = {{builder.function({builder.string("app+0x1150")})}};
      builder.add({builder.stack({{builder.location(location)}}), 0, start + 5}, {{1, 1, 0}});
    }
    builder.profile().metadata.host = "web1";
    builder.profile().metadata.episodes = {{EpisodeKind::mark, at(start + 3), {}, "deployed"}};
    return builder.profile();
  }

  std::string write_unnamed() { return folder_.write("in.pb.gz", encode_pprof(unnamed())); }

  // Never with this machine's servers, proxies or cache. A sanitizer's symbolizer must not ask ours either.
  [[nodiscard]] Outcome symbolize(const Words& arguments) const {
    Words command = {"env", "-i", "DEBUGINFOD_URLS=" + listed_urls_, "LLVM_SYMBOLIZER_OPTS=--no-debuginfod",
                     "DEBUGINFOD_CACHE_PATH=" + folder_ / "cache"};
    command.insert(command.end(), {program_, "--socket", socket_, "symbolize"});
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command);
  }

  // The report's entry for the program.
  [[nodiscard]] json module_after(Words arguments, int status = 0) const {
    arguments.emplace_back("--json");
    const Outcome outcome = symbolize(arguments);
    EXPECT_EQ(outcome.status, status) << outcome.err;
    const json report = json::parse(outcome.out);
    for (const json& module : report["modules"]) {
      if (module["path"] == app_) return module;
    }
    return {};
  }

  // Compares each address of the program that has a line. Returns how many of them are in inlined calls.
  size_t expect_llvms_frames(const std::string& path,
                             uint64_t load_address = 0) const {  // NOLINT(*-nodiscard)
    const Profile profile = profile_at(path);
    size_t inlined = 0;
    std::string addresses;
    std::vector<Words> ours;
    for (const Location& location : profile.locations) {
      if (profile.strings[profile.mappings[location.mapping].file] != app_) continue;
      addresses += fmt::format("{:#x}\n", location.address - load_address);
      Words& frames = ours.emplace_back();
      for (const Line& line : location.lines) {
        const Function& function = profile.functions[line.function];
        if (line.line == 0) continue;
        frames.push_back(fmt::format("{} {}:{}", profile.strings[function.name],
                                     profile.strings[function.file], line.line));
      }
      inlined += frames.size() > 1;
    }
    std::vector<Words> theirs;
    const Words llvm = {"llvm-symbolizer-19", "--no-debuginfod", "--output-style=JSON", "--obj", whole_};
    for (const auto line : absl::StrSplit(must(llvm, addresses), '\n', absl::SkipEmpty())) {
      Words& frames = theirs.emplace_back();
      const json answer = json::parse(std::string(line));
      for (const json& frame : answer["Symbol"]) {
        const std::string name = frame["FunctionName"];
        if (frame["Line"] == 0) continue;
        frames.push_back(fmt::format("{} {}:{}", name.substr(0, name.find('.')),
                                     frame["FileName"].get<std::string>(), frame["Line"].get<int>()));
      }
    }
    EXPECT_EQ(ours, theirs);
    return inlined;
  }

  std::string app_, whole_, debug_, id_;
  uint64_t offset_ = 0, start_ = 0, size_ = 0, hot_ = 0, hot_size_ = 0;
  std::string out_ = folder_ / "out.pb.gz";
  std::string listed_urls_;
};

TEST_F(Symbolize, ARecordingOfAStrippedProgramGetsLlvmsFramesAndLosesNothing) {
  WICK_NEEDS_ROOT();
  build();
  const std::string recorded = folder_ / "recorded.pb.gz";
  ASSERT_EQ(wick({"record", "-o", recorded, "--", app_}).status, 0);
  EXPECT_THAT(wick({"top", recorded}).out, Not(HasSubstr("inner")));
  for (const bool has_binary : {true, false}) {
    if (!has_binary) fs::remove(app_);
    const json module = module_after({"--debug", debug_, "-o", out_, recorded});
    EXPECT_GT(module["names_added"], 2);
    EXPECT_THAT(module["files"], testing::Contains(debug_));
    EXPECT_GT(expect_llvms_frames(out_), 0);
    EXPECT_EQ(all_but_names(profile_at(out_)), all_but_names(profile_at(recorded)));
    EXPECT_EQ(profile_at(out_).metadata, profile_at(recorded).metadata);
  }
}

TEST_F(Symbolize, ADebugFileAloneServesEveryLayoutAndOtherToolsMappings) {
  const std::map<std::string, Words> layouts = {
      {"pie", {}}, {"fixed", {"-no-pie"}}, {"lld", {"-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"}}};
  for (const auto& [name, flags] : layouts) {
    build(name, flags);
    const uint64_t loaded = name == "fixed" ? 0 : 0x555555554000;
    for (const bool has_binary : {true, false}) {
      if (!has_binary) fs::remove(app_);
      for (const std::optional<uint64_t> base : {std::optional<uint64_t>(), std::optional(loaded)}) {
        SCOPED_TRACE(fmt::format("{}, binary {}, foreign {}", name, has_binary, base.has_value()));
        const std::string input = folder_.write("in.pb.gz", encode_pprof(unnamed(1000, base)));
        EXPECT_EQ(module_after({"--debug", folder_ / "debug", "-o", out_, input})["names_added"], hot_size_);
        EXPECT_GT(expect_llvms_frames(out_, base.value_or(0)), 0);
      }
    }
  }
}

TEST_F(Symbolize, FindsTheFileThatDwzShared) {
  build("other", {"-Dhot=hot_too"});
  const std::string other = debug_;
  build();
  must({"dwz", "-m", folder_ / "debug/shared", "-M", "/usr/lib/debug/.dwz/wick-test", debug_, other});
  const json module = module_after({"--debug", folder_ / "debug", "-o", out_, write_unnamed()});
  EXPECT_THAT(module["files"], testing::Contains(folder_ / "debug/shared"));
  EXPECT_GT(expect_llvms_frames(out_), 0);
}

TEST_F(Symbolize, AnotherBuildIsNeverUsedWhateverItsName) {
  build();
  const std::string input = write_unnamed();
  const std::string id = id_;
  build("app", {"-O1"});
  fs::copy_file(whole_, app_, fs::copy_options::overwrite_existing);
  fs::create_directories(folder_ / ("debug/.build-id/" + id.substr(0, 2)));
  fs::copy_file(debug_, folder_ / fmt::format("debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2)));
  ASSERT_EQ(::mkfifo((folder_ / "debug/pipe").c_str(), 0600), 0);
  const Outcome outcome = symbolize({"--debug", folder_ / "debug", "-o", out_, input});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr(app_ + ": no debug file was found; " + app_ + " is another build\n"));
  EXPECT_THAT(outcome.out, HasSubstr("/lib/libc: the profile has no build id for it\n"));
  EXPECT_EQ(bytes_of(out_), bytes_of(input));
}

TEST_F(Symbolize, OnlyEverAddsKnowledge) {
  build();
  const std::string symbols = folder_ / "symbols";
  must({"strip", "--strip-debug", "-o", symbols, whole_});
  const std::string input = write_unnamed();
  const json named = module_after({"--debug", symbols, "--in-place", input});
  EXPECT_EQ(named["names_added"], hot_size_);
  EXPECT_EQ(named["without_line"], hot_size_);
  EXPECT_EQ(named["why_not"], "its debug file has no DWARF");

  const json lined = module_after({"--debug", debug_, "--in-place", input});
  EXPECT_EQ(lined["names_added"], 0);
  EXPECT_EQ(lined["lines_added"], hot_size_);
  EXPECT_GT(expect_llvms_frames(input), 0);
  const std::string complete = bytes_of(input);
  for (const std::string& again : {symbols, debug_}) {
    EXPECT_THAT(symbolize({"--debug", again, "--in-place", input}).out,
                HasSubstr("0 rewritten, 1 unchanged"));
    EXPECT_EQ(bytes_of(input), complete);
  }
}

TEST_F(Symbolize, TellsGapsInDwarfFromAMissingDebugFile) {
  build();
  ProfileBuilder builder(unnamed());
  const MappingId mapping = builder.profile().locations.back().mapping;
  builder.add({builder.stack({{builder.location({mapping, start_})}})}, {{1, 1, 0}});
  const std::string input = folder_.write("in.pb.gz", encode_pprof(builder.profile()));
  fs::copy_file(whole_, app_, fs::copy_options::overwrite_existing);
  for (const uint64_t added : {hot_size_, uint64_t{0}}) {
    const json module = module_after({"--in-place", input});
    EXPECT_EQ(module["lines_added"], added);
    EXPECT_EQ(module["without_line"], 1);
    EXPECT_EQ(module["why_not"], "its debug information does not cover the rest");
  }
}

TEST_F(Symbolize, InPlaceReachesTheDaemonsStore) {
  WICK_NEEDS_ROOT();
  build();
  const Process idle({"sleep", "300"});
  const json config = {{"socket", socket_},
                       {"storage", {{"directory", folder_ / "store"}}},
                       {"targets", {{"pids", {idle.pid()}}}}};
  const Process daemon({build_path("bin/wickd"), "--config", folder_.write("wickd.yaml", config.dump())});
  ASSERT_TRUE(eventually([&] { return wick({"status"}).status == 0; })) << daemon.err();
  const int64_t start = std::time(nullptr) - 120;
  const std::string stored = folder_.write(
      "store/profiles/" + profile_name(at(start), std::chrono::seconds(60)), encode_pprof(unnamed(start)));
  EXPECT_EQ(module_after({"--debug", debug_, "--in-place"})["lines_added"], hot_size_);
  EXPECT_GT(expect_llvms_frames(stored), 0);
  EXPECT_THAT(wick({"top", "--focus", "^hot$"}).out, HasSubstr("inner"));
}

TEST_F(Symbolize, KeepsWhatOnlyOtherToolsRead) {
  build();
  std::string plain = gunzip(encode_pprof(unnamed(1000, 0x7f0000000000)), SIZE_MAX).value();
  uint32_t strings = 0;
  for (protozero::pbf_reader fields(plain); fields.next(6); fields.skip()) ++strings;
  std::string foreign;
  protozero::pbf_writer writer(foreign);
  writer.add_string(6, "made by another tool");
  writer.add_uint64(13, strings);
  writer.add_string(99, "a field of the future");
  const std::string input = folder_.write("plain.pb", plain + foreign);
  EXPECT_EQ(module_after({"--debug", debug_, "--in-place", input})["lines_added"], hot_size_);
  EXPECT_THAT(bytes_of(input), HasSubstr(foreign));
  const std::string raw = must({"go", "tool", "pprof", "-symbolize=none", "-raw", input});
  EXPECT_THAT(raw, HasSubstr("Comment: made by another tool"));
  EXPECT_THAT(raw, HasSubstr("inner " + folder_ / "app.c:3"));
  EXPECT_THAT(raw, HasSubstr(id_ + " [FN][FL][LN][IN]"));
}

TEST_F(Symbolize, MergesARangeAndFiltersByTheNewNames) {
  build();
  fs::create_directory(folder_ / "many");
  for (const int64_t start : {1000, 1060, 1120})
    folder_.write(fmt::format("many/{}.pb.gz", start), encode_pprof(unnamed(start)));
  const Outcome outcome =
      symbolize({"--debug", debug_, "--since", "@1060", "--focus", "^hot$", "-o", out_, folder_ / "many"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(json::parse(wick({"top", "--json", out_}).out)["total"], 2 * hot_size_);
  EXPECT_GT(expect_llvms_frames(out_), 0);
}

TEST_F(Symbolize, InPlaceKeepsAMergedFilesHeaderModeAndOwnerAndGoesOnPastADamagedFile) {
  WICK_NEEDS_ROOT();
  build();
  fs::create_directories(folder_ / "store/profiles");
  const std::chrono::seconds minute(60);
  const Sources windows = {1, 2, 3};
  std::string bytes = encode_pprof(unnamed(7200));
  StoredProfile merged{.start = at(7200), .duration = minute, .detail = minute, .merges = 1};
  merged.sources_crc = add_sources(bytes, windows);
  const std::string path = folder_.write("store/profiles/" + profile_name(merged), bytes);
  ASSERT_EQ(::chown(path.c_str(), 1234, 4321), 0);
  ASSERT_EQ(::chmod(path.c_str(), 0640), 0);
  const std::string early =
      folder_.write("store/profiles/" + profile_name(at(1000), minute), encode_pprof(unnamed()));
  const std::string damaged =
      folder_.write("store/profiles/" + profile_name(at(7000), minute), bytes.substr(0, 99));

  const Outcome outcome = symbolize({"--debug", debug_, "--in-place", "--since", "@2000", folder_ / "store"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr(damaged + ": the gzip data is truncated"));
  EXPECT_GT(expect_llvms_frames(path), 0);
  EXPECT_EQ(read_sources(merged, open_file(path).value().get()), windows);
  EXPECT_EQ(all_but_names(profile_at(path)), all_but_names(unnamed(7200)));
  EXPECT_EQ(profile_at(path).metadata, unnamed(7200).metadata);
  EXPECT_EQ(must({"stat", "-c", "%u %g %a", path}), "1234 4321 640\n");
  EXPECT_EQ(bytes_of(early), encode_pprof(unnamed()));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_ / "store/profiles"), {}), 3);
}

TEST_F(Symbolize, AFileThatCannotBeRewrittenGainsNothingInTheReport) {
  WICK_NEEDS_ROOT();
  build();
  const std::string input = write_unnamed();
  const std::string program = folder_ / "wick";
  fs::copy_file(program_, program);
  must({"chmod", "-R", "a+rX,go-w", folder_.path()});
  const Outcome outcome = run({"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", program,
                               "symbolize", "--debug", debug_, "--in-place", input});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write " + input));
  EXPECT_THAT(outcome.out, testing::ContainsRegex(fmt::format(
                               "\n +0 +0 +{0} +{0} .*app: what was found could not be written", hot_size_)));
  EXPECT_EQ(bytes_of(input), encode_pprof(unnamed()));
}

TEST_F(Symbolize, WrongUsageIsExplained) {
  const std::vector<std::pair<Words, std::string>> cases = {
      {{file_}, "needs -o FILE or --in-place"},
      {{"--in-place", "-o", out_, file_}, "excludes"},
      {{"--in-place", "--comm", "app", file_}, "takes only --since and --until"},
      {{"--in-place", "-"}, "standard input"},
      {{"--in-place", "--debuginfod", file_}, "DEBUGINFOD_URLS names no server"},
      {{"--in-place", "--debuginfod-url", "nonsense", file_}, "is not a server's URL"},
      {{"--in-place", "--debuginfod-timeout", "0", file_}, "more than 0"},
  };
  for (const auto& [arguments, message] : cases) {
    const Outcome outcome = symbolize(arguments);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  const Outcome outcome = symbolize({"--debug", file_, "-o", out_, file_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("not an ELF file"));
  EXPECT_THAT(must({"ldd", program_}), Not(testing::ContainsRegex("debuginfod|curl")));
}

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
