#include "web/server/tree_json.h"

#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "analysis/reports/report.h"
#include "profile/saturate.h"

namespace wick {
namespace {

using Selves = std::vector<int64_t>;

// What a tree has beside its own nodes: leaves that come after them, all with the same call.
struct Additions {
  Call call;
  std::vector<uint32_t> parents;
};

void append_number(std::string& text, int64_t value) {
  const fmt::format_int digits(value);
  text.append(digits.data(), digits.size()).push_back(',');
}

void end_array(std::string& text) {
  if (text.ends_with(',')) text.pop_back();
  text += ']';
}

template <typename Value>
void append_unusual(std::string& text, size_t size, int64_t usual, const Value& value_at) {
  text += '[';
  size_t last = 0;
  for (size_t i = 0; i < size; ++i) {
    const int64_t value = value_at(i);
    if (value == usual) continue;
    append_number(text, static_cast<int64_t>(i - std::exchange(last, i)));
    append_number(text, value);
  }
  end_array(text);
}

template <typename Node>
void append_columns(std::string& text, const std::deque<std::string>& names, const std::vector<Node>& nodes,
                    const std::vector<Selves>& sides, const Additions& added = {}) {
  const size_t size = nodes.size() + added.parents.size();
  text += R"({"names":)" + json_text(names) + R"(,"frames":[)";
  constexpr size_t kAmpleBytesANode = 16;
  text.reserve(text.size() + kAmpleBytesANode * size);
  for (size_t i = 0; i < size; ++i)
    append_number(text, frame_number(i < nodes.size() ? nodes[i].call : added.call));
  end_array(text);
  append_unusual(text += R"(,"up":)", size, 1, [&](size_t i) {
    return static_cast<int64_t>(i - (i < nodes.size() ? nodes[i].parent : added.parents[i - nodes.size()]));
  });
  text += R"(,"selves":[)";
  for (const Selves& selves : sides) {
    append_unusual(text, size, 0, [&](size_t i) { return selves[i]; });
    text += ',';
  }
  end_array(text);
  text += '}';
}

template <typename Node, typename Total>
Selves selves_of(const std::vector<Node>& nodes, const Total& total_of) {
  Selves selves(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    int64_t& above = selves[nodes[i].parent];
    selves[i] = total_of(i);
    if (i != 0) above = saturating_add(above, -std::max(selves[i], -INT64_MAX));
  }
  return selves;
}

}  // namespace

void append_tree_json(std::string& text, const CallTree& tree, int64_t total) {
  const std::vector<CallTree::Node>& nodes = tree.nodes();
  std::vector<Selves> sides;
  Selves& selves =
      sides.emplace_back(selves_of(nodes, [&](size_t i) { return i == 0 ? total : nodes[i].total; }));
  // What the tree had to forget is not its caller's own.
  std::deque<std::string> names = tree.names().names();
  Additions light{.call = {static_cast<uint32_t>(names.size()), CallKind::kProcess}};
  names.emplace_back("[light calls]");
  for (uint32_t i = 0; i < nodes.size() && tree.uncertainty() != 0; ++i) {
    const int64_t forgotten = saturating_add(selves[i], -std::max(nodes[i].self, -INT64_MAX));
    if (forgotten == 0) continue;
    selves[i] = nodes[i].self;
    light.parents.push_back(i);
    selves.push_back(forgotten);
  }
  append_columns(text, names, nodes, sides, light);
}

void append_tree_json(std::string& text, const DiffTree& tree) {
  const std::vector<DiffTree::Node>& nodes = tree.nodes();
  std::vector<Selves> sides;
  for (const DiffTree::Side side : {DiffTree::kBase, DiffTree::kNow})
    sides.push_back(selves_of(nodes, [&](size_t i) { return nodes[i].totals[side].amount; }));
  append_columns(text, tree.names().names(), nodes, sides);
}

}  // namespace wick
