// wick's commands in the languages of man and of three shells. Each text goes into a template in this folder.
#pragma once

#include <absl/strings/str_split.h>

#include <span>
#include <string>
#include <vector>

#include "cli/common/command.h"

namespace wick {

std::string describe_for_man(std::span<const Command> commands);
std::string describe_for_bash(std::span<const Command> commands);
std::string describe_for_zsh(std::span<const Command> commands);
std::string describe_for_fish(std::span<const Command> commands);

inline std::vector<std::string> names_of(const Option& option) { return absl::StrSplit(option.names, ','); }
inline bool is_positional(const Option& option) { return !option.names.starts_with('-'); }
inline bool is_flag(const Option& option) {
  return std::holds_alternative<bool*>(option.variable) || !option.implied.empty();
}

inline bool is_repeatable(const Option& option) {
  return std::holds_alternative<std::vector<std::string>*>(option.variable) ||
         std::holds_alternative<std::vector<int>*>(option.variable);
}

}  // namespace wick
