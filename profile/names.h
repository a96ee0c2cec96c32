// What the parts of a profile are called, the same in every view and filter.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace wick {

inline constexpr std::string_view kNoStackName = "[no stack]";
inline constexpr std::string_view kNoLabelName = "[none]";

// The last part of the mapping's path: "libc.so.6", "[kernel]".
std::string_view module_name(std::string_view path);
std::string module_name(const Profile& profile, const Location& location);

// In the module's file, and so the same in every process.
uint64_t offset_of(const Profile& profile, const Location& location);

// "libc.so.6+0x2724a", with that offset.
std::string address_name(const Profile& profile, const Location& location);

// The function of one of the location's lines, or address_name() if that has no name.
std::string function_name(const Profile& profile, const Location& location, const Line& line);

// Wick calls the kernel's mapping "[kernel]", and perf "[kernel.kallsyms]".
bool is_kernel_module(std::string_view path);
bool is_in_kernel(const Profile& profile, const Location& location);

// Whether the stack's leaf is in the kernel, or was before it was folded.
bool ends_in_kernel(const Profile& profile, StackId stack);

// A label's text, or its number in decimal.
std::string label_value(const Profile& profile, const Label& label);

// The first label of the set with this key, or null.
const Label* find_label(const Profile& profile, LabelSetId labels, std::string_view key);

// The keys that any of its label sets has, apart from those of sizes and exits.
std::set<std::string> label_keys(const Profile& profile);

// Empty, or 0, if the set has no such label.
const std::string& label_text(const Profile& profile, LabelSetId labels, std::string_view key);
int64_t label_number(const Profile& profile, LabelSetId labels, std::string_view key);

// The index of the first column of this name, whatever its unit.
std::optional<size_t> find_column(const Profile& profile, std::string_view name);

// The key that --by gives. After "label:" it can be a word that --by would take for something else.
std::string label_key(std::string_view by);

// The row of a sample in a table by "process", "thread" or the key of a label.
std::string label_row_name(const Profile& profile, const Sample& sample, const std::string& by);

}  // namespace wick
