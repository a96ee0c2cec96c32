// What Debian's Ruby, PHP and Perl must not be taken for. Each script sleeps where its frames are to be seen.
#include <gmock/gmock.h>

#include <set>

#include "tests/e2e/runtime_checks.h"

namespace wick::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

// Each as "function@file", with the file's last part.
std::set<std::string> frames_in(const Words& command, const std::string& module) {
  std::set<std::string> frames;
  for (const NamedSample& sample : record(command).samples) {
    for (const NamedFrame& frame : frames_of(sample, module))
      frames.insert(frame.function + "@" + frame.file.substr(frame.file.rfind('/') + 1));
  }
  return frames;
}

TEST(ScriptNames, InRubyOneBodyHasEachOfItsClassesAndNoVariablesValue) {
  WICK_NEEDS_ROOT();
  const TempDir folder;
  for (const std::string name : {"1", "2", "3", "4", "5"}) folder.write(name + ".rb", "sleep 0.06\n");
  const auto frames = frames_in({"/usr/bin/ruby", "-e", R"(
    class A; end; class B; end
    [A, B].each { |k| k.class_eval { def go = sleep(0.06) }; k.new.go }
    Late = Class.new { @secret = "Hunter2"; def late = sleep(0.06) }; Late.new.late
    (1..5).each { load "#{ARGV[0]}/#{_1}.rb"; GC.start }
    numbers = (1..).each_slice(5000); 1000.times { numbers.next })",
                                 folder.path()},
                                "[ruby]");
  EXPECT_THAT(frames, IsSupersetOf({"A#go@-e", "B#go@-e", "Enumerable#each_slice@"}));
  // From 3.3 a class's name is kept apart from its variables.
  const bool has_own_place = run({"/usr/bin/ruby", "-e", "exit RUBY_VERSION >= '3.3'"}).status == 0;
  EXPECT_THAT(frames, Contains(has_own_place ? "Late#late@-e" : "late@-e"));
  for (const std::string name : {"1", "2", "3", "4", "5"})
    EXPECT_THAT(frames, Contains("<top (required)>@" + name + ".rb"));
}

TEST(ScriptNames, InPhpANameThatGoesToCallIsNotKept) {
  WICK_NEEDS_ROOT();
  const auto frames = frames_in({"/usr/bin/php", "-r", R"(
    class A { function __call($name, $arguments) { if ($arguments) usleep(60000); } }
    $a = new A; $name = "hunter2";
    Closure::fromCallable([$a, $name])(1);
    for ($i = 0; $i < 5000000; $i++) $a->$name();)"},
                                "[php]");
  EXPECT_THAT(frames, Contains(testing::StartsWith("A::__call@")));
  EXPECT_THAT(frames, Not(Contains(HasSubstr("hunter2"))));
}

TEST(ScriptNames, InPerlEachStatementHasItsOwnFile) {
  WICK_NEEDS_ROOT();
  const auto frames = frames_in({"/usr/bin/perl", "-e", R"(use utf8;
    sub nap { select undef, undef, undef, 0.06 }
    eval qq(#line 1 "/a/long/way/to/$_.pl"\nnap()) for 1 .. 3;
    "a" =~ /a(?{ nap() })/;
    größe();
    sub größe { my $first;
#line 500 "other.pl"
      nap() })"},
                                "[perl]");
  EXPECT_THAT(frames, IsSupersetOf({"<eval>@1.pl", "<eval>@2.pl", "<eval>@3.pl", "main::größe@other.pl"}));
  EXPECT_THAT(frames, Not(Contains("@")));
}

}  // namespace
}  // namespace wick::test
