// Whole call trees as JSON text, in columns, which a browser parses many times as fast as objects.
//
// {names, up, frames, selves}. Node 0 is above the roots, and node i's parent is i - up[i]. A frame is 8
// times a name's index, plus its CallKind. `selves` has an array for each side: the weight that is in no
// child.
#pragma once

#include <string>

#include "analysis/call_tree.h"
#include "analysis/diff_tree.h"

namespace wick {

inline uint32_t frame_number(const Call& call) { return 8 * call.name + static_cast<uint32_t>(call.kind); }

std::string tree_json(const CallTree& tree, int64_t total);
std::string tree_json(const DiffTree& tree);

}  // namespace wick
