#include "cli/common/account.h"

#include <absl/strings/numbers.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>

#include "base/text.h"

namespace wick {

std::optional<FileOwner> sudo_user() {
  const auto read = [](const char* variable, uint32_t& id) {
    const char* const text = std::getenv(variable);
    return text != nullptr && absl::SimpleAtoi(text, &id);
  };
  FileOwner user;
  if (::geteuid() != 0 || !read("SUDO_UID", user.uid) || !read("SUDO_GID", user.gid)) return std::nullopt;
  return user;
}

// NOLINTBEGIN(concurrency-mt-unsafe): both run before the first thread starts.
Result<Account> find_account(const std::string& user) {
  const passwd* entry = ::getpwnam(user.c_str());
  if (uid_t uid = 0; entry == nullptr && absl::SimpleAtoi(user, &uid)) entry = ::getpwuid(uid);
  if (entry == nullptr)
    return fail("there is no user " + quote(user), "give a name or a number that `getent passwd` lists");
  Account account{entry->pw_name, entry->pw_uid, entry->pw_gid, {}, entry->pw_dir, entry->pw_shell};
  int count = NGROUPS_MAX;
  account.groups.resize(count);
  ::getgrouplist(account.name.c_str(), account.gid, account.groups.data(), &count);
  account.groups.resize(std::min(count, NGROUPS_MAX));
  return account;
}

bool become(const Account& account) {
  ::setenv("HOME", account.home.c_str(), 1);
  ::setenv("USER", account.name.c_str(), 1);
  ::setenv("LOGNAME", account.name.c_str(), 1);
  ::setenv("SHELL", account.shell.c_str(), 1);
  return ::setgroups(account.groups.size(), account.groups.data()) == 0 &&
         ::setresgid(account.gid, account.gid, account.gid) == 0 &&
         ::setresuid(account.uid, account.uid, account.uid) == 0;
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace wick
