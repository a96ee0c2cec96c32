#include "base/script_name.h"

#include <gtest/gtest.h>

namespace wick {
namespace {

TEST(ScriptName, KeepsPathsAndTags) {
  for (const char* name :
       {"", "a.py", "my app/a.py", "/srv/o'neil (old)/a=b#1.js", "<string>", "[eval]-wrapper",
        "<frozen importlib._bootstrap>", "node:internal/url", "file:///@shop/a.mjs"}) {
    EXPECT_EQ(script_name(name), name);
  }
}

TEST(ScriptName, DropsSourceTextAndThePrivatePartsOfAUrl) {
  for (const char* text : {"DATA:,key", "javascript:key", "user == 'key'", "f(key)", "return key", "a\nkey",
                           "/* key */", "<Expression 'key'>", "/a/.test(\"key\")"}) {
    EXPECT_EQ(script_name(text), kUnnamedScript) << text;
  }
  EXPECT_EQ(script_name("https://me:k?y@host:80/a.js#key"), "https://host:80/a.js");
  EXPECT_EQ(script_name("/src/a.vue?token=key"), "/src/a.vue");
}

}  // namespace
}  // namespace wick
