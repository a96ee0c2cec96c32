// A tree of calls that can forget its lightest, to stay within its memory.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <vector>

#include "analysis/reports/call_stacks.h"

namespace wick {

// A profile of differences has negative values.
inline int64_t magnitude(int64_t value) { return std::abs(std::max(value, -INT64_MAX)); }

struct CallNodes {
  // A node comes after its parent. Node 0 is above the roots.
  struct Node {
    uint32_t parent = 0;
    Call call;
    int64_t self = 0;
    int64_t total = 0;
    std::array<uint32_t, 2> first_children{};  // Most calls have no more, and so need no hashing.
  };

  // 0 if there is none, and it may not add one.
  uint32_t child(uint32_t parent, const Call& call, bool may_add = true);

  // These two give the nodes new ids. The first leaves at most so many.
  void keep_heaviest(size_t calls);
  void forget_up_to(int64_t total);

  std::vector<Node> nodes{1};
  size_t forgotten = 0;
  int64_t uncertainty = 0;  // The most that keep_heaviest() has taken from any one call.

 private:
  // Where the id of that child is kept. 0 if there is none yet.
  uint32_t& child_slot(uint32_t parent, const Call& call);

  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, CallKind>, uint32_t> later_children_;
};

}  // namespace wick
