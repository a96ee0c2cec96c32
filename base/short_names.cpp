#include "base/short_names.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace wick {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr size_t kMaxKeptScopes = 8;
constexpr std::string_view kOpening = "<([{";
constexpr std::string_view kClosing = ">)]}";

bool is_word(char c) { return absl::ascii_isalnum(c) || c == '_'; }

// How many characters from `at` on are an operator, and so no brackets.
size_t operator_size(std::string_view name, size_t at) {
  const std::string_view rest = name.substr(at);
  const std::string_view before = name.substr(0, at);
  if (before.ends_with("operator") && (at == 8 || !is_word(name[at - 9]))) {
    if (rest.starts_with("<<") && rest.size() > 2 && is_word(rest[2])) return 1;  // operator<<int>
    for (const std::string_view symbol : {"()", "<=>", "<<", ">>", "<", ">"}) {
      if (rest.starts_with(symbol)) return symbol.size();
    }
  }
  if (rest.starts_with("->")) return 2;
  // In an expression, each operand has parentheses.
  for (const std::string_view symbol : {"<(", "<<(", "<=(", ">>(", ">=("}) {
    if (before.ends_with(')') && rest.starts_with(symbol)) return symbol.size() - 1;
  }
  return 0;
}

// For each opening bracket, the place of its partner, which is the end in a name that was cut. Else 0.
std::vector<size_t> partners_in(std::string_view name) {
  std::vector<size_t> partners(name.size());
  std::vector<size_t> open;
  for (size_t at = 0; at < name.size(); ++at) {
    if (const size_t size = operator_size(name, at); size != 0) {
      at += size - 1;
    } else if (kOpening.find(name[at]) != kNowhere) {
      open.push_back(at);
      partners[at] = name.size();
    } else if (!open.empty() && name[at] == kClosing[kOpening.find(name[open.back()])]) {
      partners[open.back()] = at;
      open.pop_back();
    }
  }
  return partners;
}

// Empties the brackets that follow a name, and lie within `depth` others of those. That leaves
// "(anonymous namespace)", a script's "<lambda>" and Rust's "<T as Trait>".
std::string fold(std::string_view name, char bracket, size_t depth) {
  const std::vector<size_t> partners = partners_in(name);
  std::vector<size_t> ends;
  std::string folded;
  for (size_t at = 0; at < name.size(); ++at) {
    folded += name[at];
    if (!ends.empty() && ends.back() == at) ends.pop_back();
    if (name[at] != bracket || at == 0 || partners[at] <= at + 1) continue;
    const char before = name[at - 1];
    const bool follows_name =
        bracket == '<' ? before != '.' : is_word(before) || before == '>' || before == ')';
    if (!follows_name) continue;
    if (ends.size() < depth) {
      ends.push_back(partners[at]);
    } else {
      folded += "…";
      at = partners[at] - 1;
    }
  }
  return folded;
}

// Where `text` stands outside all brackets.
std::vector<size_t> find_outside(std::string_view name, std::string_view text) {
  const std::vector<size_t> partners = partners_in(name);
  std::vector<size_t> places;
  for (size_t at = 0; at < name.size(); at = std::max(at, partners[at]) + 1) {
    if (name.substr(at).starts_with(text)) places.push_back(at);
  }
  return places;
}

std::string without_paths(std::string_view text) {
  std::string bare;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("::") && !bare.empty() && is_word(bare.back())) {
      while (!bare.empty() && is_word(bare.back())) bare.pop_back();
      ++at;
    } else {
      bare += text[at];
    }
  }
  return bare;
}

// A lambda is known by the function that holds it.
bool says_little(std::string_view scope) {
  return scope.find_first_of("{<$") == 0 || scope.starts_with("operator()");
}

}  // namespace

size_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

std::vector<std::string> shorter_names(std::string_view name) {
  if (name.find('<') == kNowhere && name.find("::") == kNowhere) return {};
  std::vector<std::string> forms;
  std::string last(name);
  const auto offer = [&](std::string form) {
    if (!form.empty() && count_characters(form) < count_characters(forms.empty() ? name : forms.back()))
      forms.push_back(form);
    last = std::move(form);
  };
  offer(fold(last, '<', 1));
  offer(fold(last, '<', 0));
  offer(fold(last, '(', 0));

  if (const size_t end = partners_in(last)[0]; last[0] == '<' && last.substr(end).starts_with(">::")) {
    const std::string type = without_paths(last.substr(1, end - 1));
    const std::string rest = last.substr(end + 1);
    const std::vector<size_t> as = find_outside(type, " as ");
    offer("<" + type + ">" + rest);
    offer(type.substr(0, as.empty() ? kNowhere : as[0]) + rest);
  }

  const std::string scoped = last;
  std::vector<size_t> scopes = find_outside(scoped, "::");
  std::erase_if(scopes, [&](size_t at) { return says_little(std::string_view(scoped).substr(at + 2)); });
  for (size_t i = scopes.size() - std::min(scopes.size(), kMaxKeptScopes); i < scopes.size(); ++i)
    offer("…" + scoped.substr(scopes[i]));
  if (!scopes.empty()) offer(scoped.substr(scopes.back() + 2));
  return forms;
}

std::string shorten_name(std::string_view name, size_t width) {
  std::string form(name);
  if (count_characters(name) <= width) return form;
  for (std::string& shorter : shorter_names(name)) {
    form = std::move(shorter);
    if (count_characters(form) <= width) break;
  }
  return form;
}

}  // namespace wick
