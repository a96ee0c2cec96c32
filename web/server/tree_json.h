// Whole call trees as JSON text, in columns, which a browser parses many times as fast as objects.
//
// {names, frames, up, selves}. Node 0 is above the roots, and node i's parent is i - up[i]. A frame is 8
// times a name's index, plus its CallKind. `selves` has a column for each side: the weight that is in no
// child.
//
// Most nodes follow their parent and have no weight of their own. So `up` and `selves` list only the values
// that are not 1 and 0, each after its node's distance from the node of the value before.
#pragma once

#include <string>

#include "analysis/reports/call_tree.h"
#include "analysis/reports/diff_tree.h"

namespace wick {

inline uint32_t frame_number(const Call& call) { return 8 * call.name + static_cast<uint32_t>(call.kind); }

// They append to `text`, since a tree can take tens of megabytes.
void append_tree_json(std::string& text, const CallTree& tree, int64_t total);
void append_tree_json(std::string& text, const DiffTree& tree);

}  // namespace wick
