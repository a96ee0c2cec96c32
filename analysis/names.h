// What the parts of a profile are called, the same in every view and filter.
#pragma once

#include <string>
#include <string_view>

#include "profile/profile.h"

namespace wick {

inline constexpr std::string_view no_stack_name = "[no stack]";

// The last part of the mapping's path: "libc.so.6", "[kernel]".
std::string module_name(const Profile& profile, const Location& location);

// "libc.so.6+0x2724a", with the offset in the file, which is the same in every process.
std::string address_name(const Profile& profile, const Location& location);

// The function of one of the location's lines, or address_name() if that has no name.
std::string function_name(const Profile& profile, const Location& location, const Line& line);

// A label's text, or its number in decimal.
std::string label_value(const Profile& profile, const Label& label);

// The first label of the set with this key, or null.
const Label* find_label(const Profile& profile, LabelSetId labels, std::string_view key);

}  // namespace wick
