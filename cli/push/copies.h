// The pusher's own copies of stored files, in its state folder.
//
// A merge adds windows up for good, and can come at any moment. So a file is sent from a copy, and the copy
// is kept until nothing that is still to be sent can be merged with it. No window is in two copies.
//
// A copy has its original's name, and is a line of JSON followed by pprof.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "profile/store/sources.h"

namespace wick {

// The options that decide which rows are in which part. A file is finished as it was begun.
struct RowOptions {
  std::vector<std::string> kept_labels;
  bool no_parked = false;
};

struct Copy {
  StoredProfile file;  // With the size of the copy.
  Sources windows;     // Of a merged file, those that no earlier copy had.
  RowOptions options;
};

class Copies {
 public:
  // Makes the folder. A damaged copy is reported, and stays only to show that there was one.
  static Result<Copies> open(std::string folder);

  // By name.
  [[nodiscard]] const std::map<std::string, Copy>& all() const { return copies_; }

  [[nodiscard]] bool was_damaged(const std::string& name) const { return damaged_.contains(name); }

  Result<> add(Copy copy, std::string_view pprof);

  // A damaged one fails with EBADMSG.
  [[nodiscard]] Result<Profile> read(const Copy& copy) const;

  template <typename Predicate>
  void remove_if(const Predicate& is_spent) {
    std::erase_if(copies_, [&](const auto& named) { return is_spent(named.second) && unlink(named.first); });
  }

  template <typename Predicate>
  void remove_damaged_if(const Predicate& is_spent) {
    std::erase_if(damaged_, [&](const std::string& name) { return is_spent(name) && unlink(name); });
  }

 private:
  [[nodiscard]] bool unlink(const std::string& name) const;

  std::string folder_;
  std::map<std::string, Copy> copies_;
  std::set<std::string> damaged_;
};

}  // namespace wick
