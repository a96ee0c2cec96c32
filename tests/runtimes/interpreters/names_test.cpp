// What the functions of Ruby, PHP and Perl are called, and how their files are recognised.
#include <gmock/gmock.h>

#include "bpf/runtimes/perl/walk.h"
#include "symbolizer/elf/elf_file.h"
#include "tests/runtimes/interpreters/description.h"
#include "tests/support/environment.h"

namespace wick::test {
namespace {

using namespace std::string_view_literals;

SourceFrame ruby(std::string_view label, std::string_view method, std::string_view owner,
                 bool is_singleton = false, std::string_view path = "/app/shop.rb") {
  return MadeUpDescription()
      .number(0)
      .text(label)
      .number(3)
      .text(method)
      .text(path)
      .number(is_singleton ? 1 : 0)
      .text(owner)
      .named_by("[ruby]", 7);
}

TEST(RubyNames, AMethodHasItsClassAsInABacktrace) {
  EXPECT_EQ(ruby("sort", "sort", "Web::Shop"),
            (SourceFrame{"Web::Shop#sort", "Web::Shop#sort", "/app/shop.rb", 7, 3}));
  EXPECT_EQ(ruby("block (2 levels) in open", "open", "Shop", true).function, "block (2 levels) in Shop.open");
  EXPECT_EQ(MadeUpDescription().number(1).text("each").number(0).text("Array").named_by("[ruby]", 0),
            (SourceFrame{"Array#each", "Array#each", "", 0, 0}));
}

TEST(RubyNames, OperatorsAndLettersOfAnyAlphabetCount) {
  EXPECT_EQ(ruby("<=>", "<=>", "Café::Größe").function, "Café::Größe#<=>");
}

TEST(RubyNames, NoOtherTextOfTheProgramPassesForAClassOrAFile) {
  EXPECT_EQ(ruby("sort", "sort", "#<Class:0x00007f>::Shop").function, "sort");
  EXPECT_EQ(ruby("sort", "sort", "a secret").function, "sort");
  EXPECT_EQ(ruby("block in <class:Shop>", "<class:Shop>", "Shop").function, "block in <class:Shop>");
  EXPECT_EQ(ruby("sort", "sort", "Shop", false, "(eval at /app/shop.rb:3)").file, "<eval>");
  EXPECT_EQ(ruby("sort", "sort", "Shop", false, "password = 'x'").file, "[script]");
}

TEST(RubyNames, ATemplateHasTheSameNameAfterARestart) {
  const auto name = [](std::string_view label) { return ruby(label, label, "").function; };
  EXPECT_EQ(name("_app_views_items_show_html_erb___1234567890_4560"), "_app_views_items_show_html_erb");
  EXPECT_EQ(name("__tilt_1840"), "__tilt");
  EXPECT_EQ(name("sha_256"), "sha_256");
}

SourceFrame php(std::string_view function, std::string_view owner, std::string_view file = "/app/shop.php") {
  return MadeUpDescription().number(3).text(function).text(owner).text(file).named_by("[php]", 7);
}

TEST(PhpNames, ClosuresAndAnonymousClassesAreNamedAlikeInAllVersions) {
  EXPECT_EQ(php("sort", "Web\\Shop"),
            (SourceFrame{"Web\\Shop::sort", "Web\\Shop::sort", "/app/shop.php", 7, 3}));
  EXPECT_EQ(php("", "").function, "{main}");
  EXPECT_EQ(php("Web\\{closure}", "").function, "{closure:shop.php:3}");
  EXPECT_EQ(php("{closure:Web\\Shop::sort():3}", "Shop").function, "Shop::{closure:shop.php:3}");
  EXPECT_EQ(php("run", "class@anonymous\0/app/shop.php:3$0"sv).function, "class@anonymous::run");
}

TEST(PerlNames, ASubHasItsPackageAndOtherCodeItsKind) {
  const auto sub = [](std::string_view name) {
    return MadeUpDescription()
        .number(PERL_IN_SUB)
        .text("lib/Shop.pm")
        .number(3)
        .text(std::string(name) + std::string(2, 0))
        .text("Web::Shop\0\1"sv)
        .named_by("[perl]", 7);
  };
  EXPECT_EQ(sub("sort"), (SourceFrame{"Web::Shop::sort", "Web::Shop::sort", "lib/Shop.pm", 7, 3}));
  EXPECT_EQ(sub("gr\xf6\xdf").function, "Web::Shop::größ");
  EXPECT_EQ(sub("__ANON__").function, "Web::Shop::__ANON__[Shop.pm:3]");
  EXPECT_EQ(MadeUpDescription().number(PERL_IN_EVAL).text("(eval 812)").named_by("[perl]", 1),
            (SourceFrame{"<eval>", "<eval>", "<eval>", 1, 0}));
}

std::optional<wick_runtime_facts> detect(const std::string& path) {
  return runtime_parsers().detect(ElfFile::open(open_file(path).value()).value());
}

TEST(Detection, NamesAVersionThatCannotBeWalked) {
  const auto facts = detect(build_path("tests/runtimes/interpreters/unknown_ruby"));
  EXPECT_EQ(unknown_version_in(facts ? &*facts : nullptr), "Ruby 9.7");
  EXPECT_FALSE(detect("/bin/sh"));
}

TEST(Detection, FindsTheRarePartOfAStrippedEvaluator) {
  const wick_runtime_facts facts = detect("/usr/bin/php").value_or(wick_runtime_facts{});
  ASSERT_EQ(runtime_of_kind(facts.kind), runtime_of_module("[php]"));
  EXPECT_EQ(facts.unknown_version, 0U);
  EXPECT_GT(facts.evaluator.size[1], 1000U);
  EXPECT_LT(facts.evaluator.start[1], facts.evaluator.start[0]);  // The linker puts such parts first.
}

TEST(Detection, GoesByTheNamesThatDistributionsGive) {
  const auto module_of = [](std::string_view path) {
    const Runtime* const runtime = runtime_named_like(path);
    return runtime != nullptr ? runtime->module : "";
  };
  for (const char* file : {"php", "php8.2", "php-fpm8.2", "php-fpm83", "libphp8.2.so"})
    EXPECT_EQ(module_of(file), "[php]");
  for (const char* file : {"ruby3.1", "libruby-3.1.so.3.1.2"}) EXPECT_EQ(module_of(file), "[ruby]");
  for (const char* file : {"perl", "perl5.36.0", "libperl.so.5.36"}) EXPECT_EQ(module_of(file), "[perl]");
  for (const char* file : {"phpstorm", "perlin"}) EXPECT_EQ(module_of(file), "");
}

}  // namespace
}  // namespace wick::test
