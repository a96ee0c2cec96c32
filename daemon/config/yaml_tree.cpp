#include "daemon/config/yaml_tree.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <utf8.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <sstream>

#include "base/text.h"

namespace wick {
namespace {

using Kind = YamlNode::Kind;

constexpr size_t kMaxDepth = 16;
constexpr size_t kMaxTreeBytes = size_t{8} << 20;
constexpr const char* kQuoteIt = "put the value in quotes";

// Stops yaml-cpp, whose event handlers cannot return an error.
struct Refusal {
  Failure failure;
};

[[noreturn]] void refuse(int line, std::string_view message, std::string fix = {}) {
  throw Refusal{fail_at_line(line, message, std::move(fix))};
}

class TreeBuilder : public YAML::EventHandler {
 public:
  YamlNode take_root() { return std::move(root_); }
  [[nodiscard]] int last_line() const { return last_line_; }
  [[nodiscard]] int open_line() const { return open_.empty() ? last_line_ : open_.back().node.line; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (!std::exchange(started_, true)) return;
    refuse(mark.line + 1, "a second YAML document starts here",
           "remove any `---` between keys, and check the indentation and the `: ` after the key above");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(make(Kind::kNull, mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode node = make(Kind::kScalar, mark, tag);
    node.text = value;
    add(std::move(node), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = anchors_.find(anchor);
    if (target == anchors_.end()) refuse(mark.line + 1, "this alias refers to a value that contains it");
    YamlNode node = copy(target->second, open_.size());
    node.line = mark.line + 1;
    add(std::move(node), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({make(Kind::kList, mark, tag), anchor});
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({make(Kind::kMap, mark, tag), anchor});
  }
  void OnMapEnd() override { close(); }

 private:
  struct Collection {
    YamlNode node;
    YAML::anchor_t anchor;
    std::optional<YamlNode> key;  // Waiting for its value.
    std::map<std::string, int> key_lines;
  };

  void charge(size_t text_bytes, size_t depth) {
    if (depth > kMaxDepth) refuse(last_line_, fmt::format("nested more than {} levels deep", kMaxDepth));
    bytes_ += sizeof(YamlNode) + text_bytes;
    if (bytes_ > kMaxTreeBytes) refuse(last_line_, "too many values, counting those that aliases repeat");
  }

  YamlNode make(Kind kind, const YAML::Mark& mark, const std::string& tag = {}) {
    last_line_ = mark.line + 1;
    if (tag.size() > 1 && tag.starts_with('!'))
      refuse(last_line_, "unknown YAML tag " + quote(tag), kQuoteIt);
    charge(0, open_.size());
    return {.kind = kind, .line = last_line_};
  }

  YamlNode copy(const YamlNode& node, size_t depth) {
    charge(node.key.size() + node.text.size(), depth);
    YamlNode result{node.kind, node.line, node.key, node.text};
    for (const YamlNode& child : node.children) result.children.push_back(copy(child, depth + 1));
    return result;
  }

  void close() {
    Collection done = std::move(open_.back());
    open_.pop_back();
    add(std::move(done.node), done.anchor);
  }

  void add(YamlNode node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = copy(node, 0);
    if (open_.empty()) {
      root_ = std::move(node);
      return;
    }
    Collection& parent = open_.back();
    if (parent.node.kind == Kind::kMap && !parent.key) {
      if (node.kind != Kind::kScalar) refuse(node.line, "expected the name of a key", "write `key: value`");
      const auto [first, is_new] = parent.key_lines.emplace(node.text, node.line);
      if (!is_new) {
        refuse(node.line, fmt::format("{} is already set on line {}", quote(node.text), first->second),
               "merge the two, or remove one");
      }
      parent.key = std::move(node);
      return;
    }
    if (parent.key) {
      node.key = std::move(parent.key->text);
      node.line = parent.key->line;
      parent.key.reset();
    }
    parent.node.children.push_back(std::move(node));
  }

  bool started_ = false;
  int last_line_ = 1;
  size_t bytes_ = 0;
  YamlNode root_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, YamlNode> anchors_;
};

// What YAML forbids, and yaml-cpp lets through or reports obscurely. `content` is the line after `indent`.
Result<> check_line(int number, std::string_view indent, std::string_view content) {
  const auto is_control = [](char c) { return absl::ascii_iscntrl(c) && c != '\t'; };
  if (!utf8::is_valid(content.begin(), content.end()) || std::ranges::any_of(content, is_control)) {
    return fail_at_line(number, "this is not UTF-8 text",
                        "save the file as UTF-8, without control characters");
  }
  if (indent.find('\t') != std::string_view::npos) {
    return fail_at_line(number, "this line is indented with a tab", "indent with spaces, as YAML requires");
  }
  if (content.substr(0, content.find_first_of("#'\"")).find("\u00a0") != std::string_view::npos) {
    return fail_at_line(number, "this line has a no-break space (U+00A0)", "replace it with a plain space");
  }
  if (content.starts_with("```")) return fail_at_line(number, "this is a Markdown fence", "remove the line");
  return {};
}

// The same lines in the form that yaml-cpp reads correctly. It does not end a comment at a lone CR, refuses a
// tab before a comment or on a blank line, and overlooks an open quote if a newline ends the text.
Result<std::string> checked_lines(std::string_view text) {
  const std::string lines = absl::StrReplaceAll(std::string(text), {{"\r\n", "\n"}, {"\r", "\n"}});
  std::string result;
  int number = 0;
  for (const absl::string_view piece : absl::StrSplit(lines, '\n')) {
    const std::string_view line(piece.data(), piece.size());
    std::string indent(line.substr(0, line.find_first_not_of(" \t")));
    const std::string_view content = line.substr(indent.size());
    if (content.empty() || content.starts_with('#')) std::ranges::replace(indent, '\t', ' ');
    WICK_CHECK(check_line(++number, indent, content));
    result.append(indent).append(content).append("\n");
  }
  absl::StripTrailingAsciiWhitespace(&result);
  return result;
}

Failure explain(const YAML::Exception& exception, const TreeBuilder& builder) {
  const std::string& problem = exception.msg;
  const int line = exception.mark.line + 1;
  if (problem == YAML::ErrorMsg::EOF_IN_SCALAR) {
    return fail_at_line(builder.last_line(), "a quote is never closed", "add the closing quote");
  }
  if (problem == YAML::ErrorMsg::END_OF_SEQ_FLOW || problem == YAML::ErrorMsg::END_OF_MAP_FLOW) {
    return fail_at_line(builder.open_line(), "a bracket is not closed where it should be",
                        "close it, and put values that contain any of []{}, in quotes");
  }
  if (problem.starts_with(YAML::ErrorMsg::UNKNOWN_ANCHOR) || problem == YAML::ErrorMsg::ALIAS_NOT_FOUND) {
    return fail_at_line(line, "YAML takes a value that starts with * for an alias", kQuoteIt);
  }
  return fail_at_line(line, "not valid YAML: " + printable(problem),
                      "check the indentation, and the `: ` after each key, here and on the line before");
}

}  // namespace

Failure fail_at_line(int line, std::string_view message, std::string fix) {
  return fail(fmt::format("{}: {}", line, message), std::move(fix));
}

Result<YamlNode> parse_yaml(std::string_view text) {
  std::istringstream stream(WICK_TRY(checked_lines(text)));
  TreeBuilder builder;
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const Refusal& refusal) {
    return refusal.failure;
  } catch (const YAML::Exception& exception) {
    return explain(exception, builder);
  }
  return builder.take_root();
}

}  // namespace wick
