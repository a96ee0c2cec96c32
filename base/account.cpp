#include "base/account.h"

#include <absl/strings/numbers.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "base/text.h"

namespace wick {

namespace {

std::optional<uint32_t> id_in(const char* variable) {
  const char* const text = ::secure_getenv(variable);
  uint32_t id = 0;
  return text != nullptr && absl::SimpleAtoi(text, &id) ? std::optional(id) : std::nullopt;
}

// `get` is getpwuid_r or one of its like. What `entry` points to lies in `texts`.
template <typename Key, typename Entry>
bool look_up(int (*get)(Key, Entry*, char*, size_t, Entry**), Key key, Entry& entry, std::string& texts) {
  Entry* found = nullptr;
  for (texts.resize(4096); get(key, &entry, texts.data(), texts.size(), &found) == ERANGE;)
    texts.resize(texts.size() * 2);
  return found != nullptr;
}

// Without its groups, which take longer to list.
std::optional<Account> account_by(auto get, auto key) {
  passwd entry{};
  if (std::string texts; look_up(get, key, entry, texts))
    return Account{entry.pw_name, entry.pw_uid, entry.pw_gid, {}, entry.pw_dir, entry.pw_shell};
  return std::nullopt;
}

std::vector<gid_t> groups_of(const Account& account) {
  int count = NGROUPS_MAX;
  std::vector<gid_t> groups(count);
  ::getgrouplist(account.name.c_str(), account.gid, groups.data(), &count);
  groups.resize(std::min(count, NGROUPS_MAX));
  return groups;
}

}  // namespace

std::optional<uid_t> sudo_uid() { return id_in("SUDO_UID"); }

std::optional<FileOwner> sudo_user() {
  const std::optional<uid_t> uid = sudo_uid();
  const std::optional<gid_t> gid = id_in("SUDO_GID");
  return ::geteuid() == 0 && uid && gid ? std::optional(FileOwner{*uid, *gid}) : std::nullopt;
}

Result<Account> find_account(const std::string& user) {
  std::optional<Account> account = account_by(::getpwnam_r, user.c_str());
  if (uid_t uid = 0; !account && absl::SimpleAtoi(user, &uid)) account = account_by(::getpwuid_r, uid);
  if (!account)
    return fail("there is no user " + quote(user), "give a name or a number that `getent passwd` lists");
  account->groups = groups_of(*account);
  return *account;
}

std::optional<gid_t> find_group(const std::string& name) {
  group entry{};
  std::string texts;
  return look_up(::getgrnam_r, name.c_str(), entry, texts) ? std::optional(entry.gr_gid) : std::nullopt;
}

std::optional<gid_t> primary_group(uid_t user) {
  const std::optional<Account> account = account_by(::getpwuid_r, user);
  return account ? std::optional(account->gid) : std::nullopt;
}

bool is_in_group(uid_t user, gid_t group) {
  const std::optional<Account> account = account_by(::getpwuid_r, user);
  return account && std::ranges::count(groups_of(*account), group) != 0;
}

std::string user_text(uid_t user) {
  const std::optional<Account> account = account_by(::getpwuid_r, user);
  return "the user " + (account ? printable(account->name) : std::to_string(user));
}

// NOLINTBEGIN(concurrency-mt-unsafe): the process has one thread.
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
