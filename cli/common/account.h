// The host's users: the one who typed `sudo`, and one to run a command as.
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

// Gives this process, which must have one thread, the account's ids and its HOME, USER, LOGNAME and SHELL.
// If false, errno says why.
bool become(const Account& account);

}  // namespace wick
