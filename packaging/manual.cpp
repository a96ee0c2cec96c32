// The sections of wick(1) that describe the commands, one for each group.
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <utility>

#include "packaging/description.h"

namespace wick {
namespace {

// What stands between backquotes becomes bold.
std::string roff(const std::string& text) {
  std::string result = "\\&";  // A line that starts with a dot would be a request.
  bool bold = false;
  for (const char letter : absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}})) {
    if (letter == '`') {
      bold = !bold;
      result += bold ? "\\fB" : "\\fR";
    } else {
      result += letter == '\n' ? std::string("\n.br\n\\&") : std::string(1, letter);
    }
  }
  return result;
}

std::string bold(const std::string& text) { return "\\fB" + roff(text) + "\\fR"; }
std::string italic(const std::string& text) { return "\\fI" + roff(text) + "\\fR"; }

std::string heading(const Option& option) {
  if (is_positional(option)) return italic(option.names) + (is_repeatable(option) ? "..." : "");
  return bold(absl::StrJoin(names_of(option), ", ")) + (is_flag(option) ? "" : " " + italic(option.type));
}

std::string entry(const Option& option) {
  std::string text = option.help + ".";
  if (!option.choices.empty()) text += " One of `" + absl::StrJoin(option.choices, "`, `") + "`.";
  if (option.at_most) absl::StrAppend(&text, " From 1 to ", *option.at_most, ".");
  if (option.splits_at_commas) text += " Commas separate several.";
  if (!option.shown_default.empty()) text += " Default: `" + option.shown_default + "`.";
  if (!option.excludes.empty()) text += " Not with `" + absl::StrJoin(option.excludes, "` or `") + "`.";
  return ".TP\n" + heading(option) + "\n" + roff(text) + "\n";
}

bool is_filter(const Option& option) { return option.group == "Filters"; }

std::string synopsis(const Command& command) {
  std::string line = bold("wick " + command.name) + " [" + italic("OPTION") + "...]";
  if (std::ranges::any_of(command.options, is_filter)) line += " [" + italic("FILTER") + "...]";
  for (const Option& option : command.options) {
    if (option.is_required) {
      line += " " + (is_positional(option) ? heading(option)
                                           : bold(names_of(option).front()) + " " + italic(option.type));
    } else if (is_positional(option)) {
      line += std::string(option.takes_the_rest ? " [\\-\\- " : " [") + heading(option) + "]";
    }
  }
  return line;
}

}  // namespace

std::string describe_for_man(std::span<const Command> commands) {
  std::string page;
  std::string filters;  // Many commands share them, so they are listed once.
  std::string group;
  for (const Command& command : commands) {
    if (std::exchange(group, command.group) != command.group)
      page += ".SH " + absl::AsciiStrToUpper(command.group) + "\n";
    page += ".SS " + command.name + "\n" + synopsis(command) + "\n.PP\n" + roff(command.description) + ".\n";
    if (!command.footer.empty()) page += roff(command.footer) + "\n";
    for (const Option& option : command.options) {
      if (!is_filter(option)) {
        page += entry(option);
      } else if (filters.find(entry(option)) == std::string::npos) {
        filters += entry(option);
      }
    }
    for (const Example& example : command.examples)
      page += ".PP\n" + roff(example.purpose) + ":\n.IP\n" + bold(example.line) + "\n";
  }
  return page + ".SH FILTERS\n" + filters;
}

}  // namespace wick
