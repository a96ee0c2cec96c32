#include "base/account.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace wick {
namespace {

constexpr uid_t kUserWithoutAccount = 61002;

TEST(Accounts, AreFoundByNameOrNumberWithTheirGroups) {
  for (const char* const user : {"root", "0"}) {
    const Account account = find_account(user).value();
    EXPECT_EQ(account.name, "root");
    EXPECT_THAT(account.groups, testing::Contains(0));
  }
  EXPECT_EQ(find_group("root"), gid_t{0});
  EXPECT_EQ(primary_group(0), gid_t{0});
  EXPECT_TRUE(is_in_group(0, 0));
  EXPECT_EQ(user_text(0), "the user root");
}

TEST(Accounts, AUserWithoutOneIsInNoGroupAndIsNamedByNumber) {
  EXPECT_FALSE(find_account(std::to_string(kUserWithoutAccount)));
  EXPECT_EQ(find_group("no such group"), std::nullopt);
  EXPECT_EQ(primary_group(kUserWithoutAccount), std::nullopt);
  EXPECT_FALSE(is_in_group(kUserWithoutAccount, 0));
  EXPECT_EQ(user_text(kUserWithoutAccount), "the user 61002");
}

}  // namespace
}  // namespace wick
