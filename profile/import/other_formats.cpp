#include "profile/import/other_formats.h"

#include <algorithm>
#include <array>

#include "profile/import/lines.h"

namespace wick {
namespace {

using namespace std::string_view_literals;

using Marks = std::array<std::string_view, 6>;

struct OtherFormat {
  std::string_view name;
  Marks starts;  // It starts with one of these, if there are any,
  Marks holds;   // and is text with one of these near its start, if there are any.
  std::string_view fix;
  std::string_view proof;  // It has this too, where a folded stack could have the other marks.
};

constexpr Marks kJson{"{", "["};
constexpr std::string_view kUsePprof = "convert it: go tool pprof -proto PROGRAM FILE >converted.pb.gz";

// The first that matches counts. No mark of a binary format is a way to start a pprof file.
constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {"UTF-16 text", {"\xff\xfe", "\xfe\xff"}, {}, "convert it: iconv -f UTF-16 -t UTF-8 FILE >converted.txt"},
    {"a legacy pprof CPU profile, as gperftools writes",
     {"\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"sv, "\0\0\0\0\3\0\0\0"sv, "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\3"sv,
      "\0\0\0\0\0\0\0\3"sv},
     {},
     kUsePprof},
    {"a legacy pprof heap profile without function names", {"heap profile: ", "--- heapz "}, {}, kUsePprof},
    {"a legacy pprof profile without function names",
     {"--- contention", "--- mutex:", "--- threadz ", "goroutine profile: ", "threadcreate profile: "},
     {},
     kUsePprof},
    {"a jemalloc heap profile",
     {"heap_v2/"},
     {},
     "convert it: jeprof --collapsed PROGRAM FILE >converted.folded"},
    {"a Java Flight Recorder (JFR) recording",
     {"FLR\0"sv},
     {},
     "convert it with async-profiler's converter: jfrconv -o collapsed FILE converted.folded"},
    {"a Java thread dump",
     {},
     {"\nFull thread dump "},
     "convert it with FlameGraph's script: stackcollapse-jstack.pl FILE >converted.folded"},
    {"a Go execution trace",
     {"go 1."},
     {},
     "take a profile from it: go tool trace -pprof=sync FILE >converted.pb.gz, or with net, syscall or "
     "sched",
     " trace\0"sv},
    {"a cProfile (pstats) file",
     {"\xfb\xa9\3", "\xfb)\3", "{\xa9\3", "{)\3", "{(\3\0\0\0"sv},
     {},
     "estimate stacks from it: flameprof --format=log FILE >converted.folded"},
    {"a heaptrack recording",
     {"v 1"},
     {"\nX ", "\nx "},
     "convert it: heaptrack_print -F converted.folded FILE"},
    {"a gprof profile",
     {"gmon\1\0\0\0"sv},
     {},
     "it has no stacks to convert; read it with: gprof PROGRAM FILE"},
    {"a callgrind or cachegrind profile",
     {},
     {"# callgrind format", "\nevents: "},
     "it has no stacks to convert; read it with callgrind_annotate FILE, or with KCachegrind",
     "\nfn="},
    {"a massif heap profile",
     {"desc: "},
     {"\ntime_unit: "},
     "Wick knows no converter; read it with: ms_print FILE"},
    {"a V8 log from --prof",
     {"v8-version,"},
     {},
     "read it with node --prof-process FILE, or record again with node --cpu-prof"},
    {"a speedscope file",
     kJson,
     {"speedscope.app/file-format-schema"},
     R"jq(convert it: jq -r '.shared.frames as $f | .profiles[] | if .events then foreach .events[] as $e )jq"
     R"jq(([[], 0]; [if $e.type == "O" then .[0] + [$e.frame] else .[0][:-1] end, $e.at, .[0], )jq"
     R"jq($e.at - .[1]]; .[2:]) else [.samples, .weights] | transpose[] end | select(.[0] != []) | )jq"
     R"jq("\(.[0] | map($f[.].name) | join(";"))\t\(.[1])"' FILE >converted.folded)jq"},
    {"a Firefox Profiler (Gecko) profile",
     kJson,
     {R"("preprocessedProfileVersion")", R"("stackTable")", R"("stackwalk")", R"("recordedDuration")",
      R"("allocations":{"sites")"},
     "Wick knows no converter; open it in the Firefox Profiler, or give the profile that it was made from"},
    {"a Chrome trace",
     kJson,
     {R"("traceEvents")", R"("ph":)"},
     R"jq(convert its spans: jq -r '.traceEvents? // . | group_by([.pid, .tid])[] | map(if .ph == "X" and )jq"
     R"jq(.dur > 0 then [.ts, 1 / .dur, .name], [.ts + .dur, -1] elif .ph == "B" then [.ts, 0, .name] elif )jq"
     R"jq(.ph == "E" then [.ts, 0] else empty end) | sort_by(.[:2]) | foreach .[] as $e ([[], 0]; [if $e[2] )jq"
     R"jq(then .[0] + [$e[2]] else .[0][:-1] end, $e[0], .[0], $e[0] - .[1]]; select(.[2] != []) | )jq"
     R"jq("\(.[2] | join(";"))\t\(.[3])")' FILE >converted.folded)jq"},
    {"a V8 heap profile",
     kJson,
     {R"("selfSize")"},
     R"jq(convert it: jq -r 'def fold(p): (p + .callFrame.functionName) as $s | "\($s)\t\(.selfSize)", )jq"
     R"jq((.children[] | fold($s + ";")); .head | fold("")' FILE >converted.folded)jq"},
    {"a V8 heap snapshot",
     kJson,
     {R"("node_fields")"},
     "it has objects, and no stacks to convert; open it in Chrome's developer tools"},
    {"a stackprof profile",
     kJson,
     {R"("missed_samples")"},
     "convert it: stackprof --stackcollapse FILE >converted.folded"},
    {"bpftrace's output",
     {"Attaching ", "@["},
     {"@[\n"},
     "convert it with FlameGraph's script: stackcollapse-bpftrace.pl FILE >converted.folded"},
    {"DTrace's output",
     {},
     {"FUNCTION:NAME\n"},
     "convert it with FlameGraph's script: stackcollapse.pl FILE >converted.folded"},
    {"the output of perf report", {"#"}, {"\n# Overhead ", "\n# Children "}, "give the perf.data itself"},
    {"a flame graph from async-profiler",
     {"<!DOCTYPE html"},
     {"async-profiler"},
     "convert it: jfrconv -o collapsed FILE converted.folded"},
    {"an SVG image, such as a flame graph",
     {"<?xml", "<svg"},
     {"<svg"},
     "give the folded stacks or the profile that it was drawn from"},
    {"a web page",
     {"<!DOCTYPE html", "<!doctype html", "<html"},
     {},
     "open it in a browser, and give Wick a profile"},
    {"a program, a library or a core dump (ELF)",
     {"\177ELF"},
     {},
     "to profile a program, run: wick record -- FILE"},
    {"compressed with zstd",
     {"\x28\xb5\x2f\xfd"},
     {},
     "unpack it: zstd -dc FILE >unpacked; or if heaptrack wrote it: heaptrack_print -F converted.folded "
     "FILE"},
    {"compressed with xz", {"\xfd\x37zXZ"}, {}, "unpack it: xz -dc FILE >unpacked"},
    {"compressed with bzip2", {"BZh91AY&SY"}, {}, "unpack it: bzip2 -dc FILE >unpacked"},
});

template <typename Matches>
bool is_unmarked_or(const Marks& marks, const Matches& matches) {
  return marks[0].empty() ||
         std::ranges::any_of(marks, [&](std::string_view mark) { return !mark.empty() && matches(mark); });
}

// "main:790:17", and below it " 2: 175" or " 2.1: 175", which would pass for a folded stack.
bool is_llvm_sample(std::string_view start) {
  const std::vector<std::string_view> lines = lines_of(start);
  if (lines.size() < 2 || !lines[1].starts_with(' ')) return false;
  std::string_view body = lines[1];
  const std::string_view place = take_word(body);
  return std::ranges::count(lines[0], ':') >= 2 && decimal_of(lines[0].substr(lines[0].rfind(':') + 1)) &&
         place.ends_with(':') && decimal_of(place.substr(0, place.find_first_of(".:")));
}

}  // namespace

std::optional<Error> explain_other_format(std::string_view start, bool is_text) {
  if (is_text) start.remove_prefix(std::min(start.find_first_not_of(" \t\r\n"), start.size()));
  const auto starts = [start](std::string_view mark) { return start.starts_with(mark); };
  const auto holds = [=](std::string_view mark) {
    return is_text && start.find(mark) != std::string_view::npos;
  };
  for (const OtherFormat& format : kOtherFormats) {
    if (is_unmarked_or(format.starts, starts) && is_unmarked_or(format.holds, holds) &&
        start.find(format.proof) != std::string_view::npos)
      return Error{"it is " + std::string(format.name) + ", which Wick does not read",
                   std::string(format.fix)};
  }
  if (is_text && is_llvm_sample(start)) {
    return Error{
        "it is an LLVM sample profile, which Wick does not read",
        "give it to clang with -fprofile-sample-use=FILE, and give Wick the profile that it was made from"};
  }
  return std::nullopt;
}

}  // namespace wick
