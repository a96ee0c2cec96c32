// `wick symbolize` with debug files on this machine.
#include "tests/cli/symbolize_fixture.h"

namespace wick::test {
namespace {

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
  EXPECT_THAT(outcome.out,
              HasSubstr(app_ + ": no debug file was found; " + app_ + " is from a different build\n"));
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
    EXPECT_EQ(module["why_not"], "its debug information does not cover the remaining addresses");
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

}  // namespace
}  // namespace wick::test
