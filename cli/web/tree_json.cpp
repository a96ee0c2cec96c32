#include "cli/web/tree_json.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "profile/saturate.h"

namespace wick {
namespace {

template <typename Value>
void append_array(std::string& text, size_t size, const Value& value_at) {
  text += '[';
  for (size_t i = 0; i < size; ++i) {
    const fmt::format_int digits(value_at(i));
    text.append(digits.data(), digits.size()).push_back(',');
  }
  text.back() = ']';
}

template <typename Tree, typename Total>
std::string columns(const Tree& tree, size_t sides, const Total& total_of) {
  const auto& nodes = tree.nodes();
  std::string text = R"({"names":)" + nlohmann::json(tree.names().names()).dump();
  append_array(text += R"(,"up":)", nodes.size(), [&](size_t i) { return i - nodes[i].parent; });
  append_array(text += R"(,"frames":)", nodes.size(), [&](size_t i) { return frame_number(nodes[i].call); });
  text += R"(,"selves":[)";
  for (size_t side = 0; side < sides; ++side) {
    std::vector<int64_t> selves(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i) {
      int64_t& above = selves[nodes[i].parent];
      selves[i] = total_of(i, side);
      if (i != 0) above = saturating_add(above, -std::max(selves[i], -INT64_MAX));
    }
    append_array(text += side == 0 ? "" : ",", nodes.size(), [&](size_t i) { return selves[i]; });
  }
  return text + "]}";
}

}  // namespace

std::string tree_json(const CallTree& tree, int64_t total) {
  return columns(tree, 1, [&](size_t i, size_t) { return i == 0 ? total : tree.nodes()[i].total; });
}

std::string tree_json(const DiffTree& tree) {
  return columns(tree, 2, [&](size_t i, size_t side) { return tree.nodes()[i].totals[side].amount; });
}

}  // namespace wick
