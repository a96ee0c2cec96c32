// The host's users and groups. Any thread may look them up.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace wick {

struct FileOwner {
  uid_t uid = 0;
  gid_t gid = 0;
};

// Who typed `sudo`, whichever user this process is now.
std::optional<uid_t> sudo_uid();

// Nothing unless this process is root's, by way of sudo.
std::optional<FileOwner> sudo_user();

struct Account {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string home;
  std::string shell;
};

// By name, or else by number.
Result<Account> find_account(const std::string& user);

std::optional<gid_t> find_group(const std::string& name);

// Nothing, and false, for a user without an account.
std::optional<gid_t> primary_group(uid_t user);
bool is_in_group(uid_t user, gid_t group);

// "the user alice", "the user 1234".
std::string user_text(uid_t user);

// Gives this process, which must have one thread, the account's ids and its HOME, USER, LOGNAME and SHELL.
// If false, errno says why.
bool become(const Account& account);

}  // namespace wick
