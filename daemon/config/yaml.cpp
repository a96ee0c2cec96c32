#include "daemon/config/yaml.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <utf8.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <vector>

#include "base/text.h"

namespace wick {
namespace {

using YAML::Mark;

constexpr size_t kMaxDepth = 16;
constexpr size_t kMaxExpandedBytes = size_t{8} << 20;
constexpr size_t kBytesPerNode = 96;
constexpr const char* kQuoteIt = "put the value in quotes";
constexpr const char* kSaveAsUtf8 = "save the file as UTF-8, without control characters";

Failure too_deep(const Mark& mark) {
  return fail_at(mark, fmt::format("nested more than {} levels deep", kMaxDepth),
                 "remove the extra brackets, or the alias that refers to its own parent");
}

Failure too_many(const Mark& mark) {
  return fail_at(mark, "too many values, counting those that aliases repeat", "remove some");
}

// yaml-cpp could decode UTF-16 itself, but normalized() has to see the text first.
std::string as_utf8(std::string_view bytes) {
  const bool is_big_endian = bytes.starts_with("\xfe\xff");
  if ((!is_big_endian && !bytes.starts_with("\xff\xfe")) || bytes.size() % 2 != 0) return std::string(bytes);
  std::u16string units;
  for (size_t i = 2; i < bytes.size(); i += 2)
    units +=
        static_cast<char16_t>(uint8_t(bytes[i + !is_big_endian]) << 8 | uint8_t(bytes[i + is_big_endian]));
  return utf8::utf16to8(units);
}

// The same lines in the form that yaml-cpp reads correctly. It does not end a comment at a lone CR, refuses a
// tab before a comment or on a blank line, and overlooks an open quote if a newline ends the text.
Result<std::string> normalized(const std::string& text) {
  const auto is_control = [](char c) { return absl::ascii_iscntrl(c) && c != '\t'; };
  std::string result;
  Mark mark;
  for (absl::string_view line :
       absl::StrSplit(absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}}), '\n')) {
    if (!utf8::is_valid(line.begin(), line.end()) || std::ranges::any_of(line, is_control))
      return fail_at(mark, "this is not UTF-8 text", kSaveAsUtf8);
    std::string indent(line.substr(0, line.find_first_not_of(" \t")));
    line.remove_prefix(indent.size());
    if (line.empty() || line[0] == '#') std::ranges::replace(indent, '\t', ' ');
    if (indent.find('\t') != std::string::npos)
      return fail_at(mark, "this line is indented with a tab", "indent with spaces, as YAML requires");
    result.append(indent).append(line.data(), line.size()).append("\n");
    ++mark.line;
  }
  absl::StripTrailingAsciiWhitespace(&result);
  return result;
}

// A first reading that builds nothing, since each of yaml-cpp's nodes takes some 500 bytes.
struct Survey : YAML::EventHandler {
  using Style = YAML::EmitterStyle::value;
  Mark document;
  Mark
      mark;  // Of the last value. The parser's own error for an unclosed quote points to the end of the file.
  size_t values = 0;

  void see(const Mark& at) {
    mark = at;
    ++values;
  }
  void OnDocumentStart(const Mark& at) override { document = at; }
  void OnNull(const Mark& at, YAML::anchor_t) override { see(at); }
  void OnAlias(const Mark& at, YAML::anchor_t) override { see(at); }
  void OnScalar(const Mark& at, const std::string&, YAML::anchor_t, const std::string&) override { see(at); }
  void OnSequenceStart(const Mark& at, const std::string&, YAML::anchor_t, Style) override { see(at); }
  void OnMapStart(const Mark& at, const std::string&, YAML::anchor_t, Style) override { see(at); }
  void OnDocumentEnd() override {}
  void OnSequenceEnd() override {}
  void OnMapEnd() override {}
};

// The parser often notices a mistake one line late, so this quotes the last two that are more than a comment.
std::string lines_up_to(const Mark& mark, const std::string& text) {
  std::vector<std::string> lines = absl::StrSplit(text, '\n');
  lines.resize(mark.line + 1);
  std::erase_if(lines, [](auto& line) { return line.find_first_not_of(' ') == line.find('#'); });
  if (lines.empty()) return quote("");
  return (lines.size() > 1 ? quote(lines.end()[-2]) + " or " : "") + quote(lines.back());
}

Failure explain(const YAML::Exception& error, const Mark& last_value, const std::string& text) {
  namespace messages = YAML::ErrorMsg;
  if (error.msg == messages::EOF_IN_SCALAR)
    return fail_at(last_value, "a quote is never closed", "add the closing quote");
  if (error.msg == messages::END_OF_SEQ_FLOW || error.msg == messages::END_OF_MAP_FLOW) {
    return fail_at(last_value, "a bracket on this line or above is not closed",
                   "close it, and put values that contain any of []{}, in quotes");
  }
  if (error.msg.starts_with(messages::UNKNOWN_ANCHOR) || error.msg == messages::ALIAS_NOT_FOUND)
    return fail_at(error.mark, "YAML reads a value that starts with * as an alias", kQuoteIt);
  return fail_at(error.mark,
                 fmt::format("not valid YAML in {}: {}", lines_up_to(error.mark, text), printable(error.msg)),
                 "check the indentation, and the `: ` after each key");
}

// Aliases share their nodes, so only a walk finds what they expand to. It stops at the limits.
Result<> check_tree(const YAML::Node& node, size_t depth, size_t& bytes) {
  if (depth > kMaxDepth) return too_deep(node.Mark());
  bytes += kBytesPerNode + node.Scalar().size();
  if (bytes > kMaxExpandedBytes) return too_many(node.Mark());
  if (node.Tag().size() > 1 && node.Tag().starts_with('!'))
    return fail_at(node.Mark(), "unknown YAML tag " + quote(node.Tag()), kQuoteIt);
  std::map<std::string, int> key_lines;
  for (const auto& child : node) {
    if (node.IsMap()) {
      const YAML::Node& key = child.first;
      if (!key.IsScalar()) return fail_at(key.Mark(), "expected the name of a key", "write `key: value`");
      WICK_CHECK(check_tree(key, depth + 1, bytes));
      if (const auto [first, is_new] = key_lines.emplace(key.Scalar(), key.Mark().line + 1); !is_new) {
        return fail_at(key.Mark(),
                       fmt::format("{} is already set on line {}", quote(first->first), first->second),
                       "merge the two, or remove one");
      }
    }
    WICK_CHECK(check_tree(node.IsMap() ? child.second : child, depth + 1, bytes));
  }
  return {};
}

}  // namespace

Failure fail_at(const Mark& mark, std::string_view message, std::string fix) {
  return fail(fmt::format("{}: {}", mark.line + 1, message), std::move(fix));
}

Result<YAML::Node> parse_yaml(std::string_view bytes) {
  Survey survey;
  std::string text;
  try {
    text = WICK_TRY(normalized(as_utf8(bytes)));
    // YAML::Load ignores a second document, and YAML::LoadAll never returns from a stray comma.
    std::istringstream stream(text);
    if (YAML::Parser parser(stream); parser.HandleNextDocument(survey) && parser.HandleNextDocument(survey)) {
      return fail_at(
          survey.document, "a second YAML document starts in " + lines_up_to(survey.document, text),
          "remove any `---` between keys, and check the indentation and the `: ` after the key above");
    }
    if (survey.values * kBytesPerNode > kMaxExpandedBytes) return too_many(survey.mark);
    YAML::Node root = YAML::Load(text);
    size_t expanded_bytes = 0;
    WICK_CHECK(check_tree(root, 0, expanded_bytes));
    return root;
  } catch (const utf8::exception&) {
    return fail_at({}, "this is not valid UTF-16 text", kSaveAsUtf8);
  } catch (const YAML::DeepRecursion&) {
    return too_deep(survey.mark);
  } catch (const YAML::Exception& error) {
    return explain(error, survey.mark, text);
  }
}

}  // namespace wick
