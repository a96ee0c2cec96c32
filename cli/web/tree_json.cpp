#include "cli/web/tree_json.h"

#include <fmt/format.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "profile/saturate.h"

namespace wick {
namespace {

struct TreeColumns {
  std::deque<std::string> names;
  std::vector<int64_t> up;
  std::vector<int64_t> frames;
  std::vector<std::vector<int64_t>> selves;
};

void append_array(std::string& text, const std::vector<int64_t>& values) {
  text += '[';
  for (const int64_t value : values) {
    const fmt::format_int digits(value);
    text.append(digits.data(), digits.size()).push_back(',');
  }
  text.back() = ']';
}

std::string to_text(const TreeColumns& columns) {
  std::string text = R"({"names":)" + nlohmann::json(columns.names).dump();
  constexpr size_t usual_bytes_a_number = 4;
  text.reserve(text.size() + usual_bytes_a_number * columns.up.size() * (2 + columns.selves.size()));
  append_array(text += R"(,"up":)", columns.up);
  append_array(text += R"(,"frames":)", columns.frames);
  text += R"(,"selves":[)";
  for (const std::vector<int64_t>& selves : columns.selves)
    append_array(text += text.ends_with('[') ? "" : ",", selves);
  return text + "]}";
}

template <typename Tree, typename Total>
TreeColumns columns_of(const Tree& tree, size_t sides, const Total& total_of) {
  const auto& nodes = tree.nodes();
  TreeColumns columns{.names = tree.names().names()};
  columns.up.reserve(nodes.size());
  columns.frames.reserve(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    columns.up.push_back(static_cast<int64_t>(i - nodes[i].parent));
    columns.frames.push_back(frame_number(nodes[i].call));
  }
  for (size_t side = 0; side < sides; ++side) {
    std::vector<int64_t>& selves = columns.selves.emplace_back(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      int64_t& above = selves[nodes[i].parent];
      selves[i] = total_of(i, side);
      if (i != 0) above = saturating_add(above, -std::max(selves[i], -INT64_MAX));
    }
  }
  return columns;
}

}  // namespace

std::string tree_json(const CallTree& tree, int64_t total) {
  const std::vector<CallTree::Node>& nodes = tree.nodes();
  TreeColumns columns =
      columns_of(tree, 1, [&](size_t i, size_t) { return i == 0 ? total : nodes[i].total; });
  // What the tree had to forget is not its caller's own.
  const Call light{static_cast<uint32_t>(columns.names.size()), CallKind::process};
  columns.names.emplace_back("[light calls]");
  std::vector<int64_t>& selves = columns.selves[0];
  for (size_t i = 0; i < nodes.size() && tree.uncertainty() != 0; ++i) {
    const int64_t forgotten = saturating_add(selves[i], -std::max(nodes[i].self, -INT64_MAX));
    if (forgotten == 0) continue;
    selves[i] = nodes[i].self;
    columns.up.push_back(static_cast<int64_t>(selves.size() - i));
    columns.frames.push_back(frame_number(light));
    selves.push_back(forgotten);
  }
  return to_text(columns);
}

std::string tree_json(const DiffTree& tree) {
  return to_text(
      columns_of(tree, 2, [&](size_t i, size_t side) { return tree.nodes()[i].totals[side].amount; }));
}

}  // namespace wick
